"""A forest whose splits are fixed. It is then a fixed weighted average of its targets.

*Leaves* are arrays of shape (n_trees, n) that say where each of n points falls in each tree, and a
*table* of shape (n_trees, n_leaves) holds one number for each leaf. A table may instead have one
line for each distinct grouping of the training rows, since leaves are numbered as those reach them.
"""

from functools import cached_property
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy import ndarray
from scipy.sparse import csr_array

from .. import checks
from .estimator import ExtraTrees
from .lanes import WIDTH, kernel
from .queries import Queries, neighbour_order
from .threads import in_slices
from .walk import find_leaves


@kernel
def _number(found: ndarray, numbers: ndarray) -> None:
    """Replace nodes by their leaves' numbers. A leaf that has -1 gets its tree's next one."""
    for tree in range(len(found)):
        nodes, known, n = found[tree], numbers[tree], 0
        for i in range(len(nodes)):
            if known[nodes[i]] < 0:
                known[nodes[i]], n = n, n + 1
            nodes[i] = known[nodes[i]]


@kernel
def _pool(leaves: ndarray, values: ndarray, sizes: ndarray, table: ndarray) -> None:
    for tree in range(len(leaves)):
        places, sums = leaves[tree], table[tree]
        sums[:] = 0
        for i in range(len(values)):
            sums[places[i]] += values[i]
        for leaf in range(sizes.shape[1]):
            sums[leaf] /= sizes[tree, leaf]


@kernel
def _read(leaves: ndarray, table: ndarray, lines: ndarray, start: int, totals: ndarray) -> None:
    for tree in range(0, len(leaves), 2):  # Two at a time is a third faster.
        places, values = leaves[tree, start:], table[lines[tree]]
        if tree + 1 < len(leaves):
            next_places, next_values = leaves[tree + 1, start:], table[lines[tree + 1]]
            for i in range(len(totals)):
                totals[i] = totals[i] + values[places[i]] + next_values[next_places[i]]
        else:
            for i in range(len(totals)):
                totals[i] += values[places[i]]


class Frozen:
    """A forest whose splits are fixed, so that it is a fixed weighted average of its targets.

    Parameters
    ----------
    forest
        A fitted ``ExtraTrees``.
    X
        The inputs that it was fitted to, shape (n, d).

    Examples
    --------
    >>> X = [[0.0], [1.0], [5.0]]
    >>> frozen = fq.Frozen(fq.ExtraTrees(random_state=0).fit(X, [0, 1, 2]), X)
    >>> frozen.weights([[0.5]]).toarray()
    array([[0.6, 0.4, 0. ]])
    >>> frozen.refill([10, 20, 30]).predict([[0.5]])
    array([14.])
    """

    def __init__(self, forest: ExtraTrees, X: Any) -> None:
        if not hasattr(forest, "groves_"):
            raise ValueError("forest is not fitted, or is not an fqilib.ExtraTrees.")
        X = checks.state_rows(X, forest.n_features_in_)
        self.settings, self.groves, self.trees = forest.get_params(), forest.groves_, forest.trees()
        self.n_leaves = (max(map(len, self.trees)) + 1) // 2
        self.numbers = np.full((len(self.trees), 2 * self.n_leaves), -1, np.int32)
        self._known: WeakKeyDictionary[Queries, ndarray] = WeakKeyDictionary()
        self.width, self.rows = X.shape[1], self.leaves(X)
        if 2 * np.count_nonzero(self.numbers >= 0) < forest.n_nodes_:
            raise ValueError("X leaves a leaf empty. Give the rows that the forest was fitted to.")
        # Trees that group the rows alike, as fully grown ones do, can share a line of a table.
        seen: dict[bytes, int] = {}
        self.lines = np.array([seen.setdefault(row.tobytes(), len(seen)) for row in self.rows])
        self.groupings = self.rows[np.unique(self.lines, return_index=True)[1]]
        self.sizes = self.pool(self.groupings, np.ones(len(X))).clip(min=1)

    def leaves(self, points: ndarray) -> ndarray:
        """Return the leaves of points of shape (n, d)."""
        order, places = neighbour_order(points), np.empty(len(points), np.int64)
        places[order] = np.arange(len(points))
        return self.locate(Queries(points[order])).take(places, axis=1)

    def locate(self, queries: Queries) -> ndarray:
        """Return the leaves of prepared queries, and remember them while the queries last."""
        if queries not in self._known:
            blocks = queries.blocks
            found = np.zeros((len(self.trees), len(blocks) * WIDTH), np.uint32)
            in_slices(
                lambda part: find_leaves(self.groves, blocks[part], found, part.start * WIDTH),
                len(blocks),
                blocks.size * len(found),
            )
            in_slices(lambda part: _number(found[part], self.numbers[part]), len(found), found.size)
            self._known[queries] = found
        return self._known[queries]

    def pool(self, leaves: ndarray, values: ndarray, sizes: ndarray | None = None) -> ndarray:
        """Return the table of the sums of the values in each leaf, over ``sizes`` if given."""
        table = np.empty((len(leaves), self.n_leaves))
        sizes = np.empty((len(table), 0)) if sizes is None else sizes
        in_slices(
            lambda part: _pool(leaves[part], values, sizes[part], table[part]),
            len(table),
            leaves.size // 8,
        )
        return table

    def read(self, leaves: ndarray, table: ndarray) -> ndarray:
        """Return each point's entry in the table, averaged over the trees."""
        totals = np.zeros(leaves.shape[1])
        lines = self.lines if len(table) < len(leaves) else np.arange(len(leaves))
        in_slices(
            lambda part: _read(leaves, table, lines, part.start, totals[part]),
            len(totals),
            leaves.size // 8,
        )
        return totals / len(leaves)

    def weights(self, points: Any) -> csr_array:
        """Return the sparse matrix, shape (m, n), that takes the targets to the predictions at m
        ``points``. Its rows sum to 1."""
        leaves = self.leaves(checks.state_rows(points, self.width))
        sizes = self.sizes[self.lines[:, None], leaves]
        n_entries = sizes.sum(axis=0).clip(max=self.rows.shape[1]).sum()
        checks.fits_in_memory(16 * n_entries, "The weights of such large leaves")

        def members(leaves: ndarray, shares: ndarray) -> csr_array:
            places = leaves.T + self.n_leaves * np.arange(len(leaves))
            starts = np.arange(len(places) + 1) * len(leaves)
            arrays = shares.T.ravel(), places.ravel(), starts
            return csr_array(arrays, shape=(len(places), self.n_leaves * len(leaves)))

        rows = members(self.rows, np.ones(self.rows.shape))
        return members(leaves, 1 / (len(leaves) * sizes)) @ rows.T

    def refill(self, targets: Any) -> ExtraTrees:
        """Return the forest that averages these n ``targets`` in its leaves."""
        targets, n = checks.finite("targets", targets), self.rows.shape[1]
        if targets.shape != (n,):
            raise ValueError(f"There are {n:,} rows, but targets has shape {targets.shape}.")
        forest = _Refilled(**self.settings)
        forest.frozen, forest.targets, forest.n_features_in_ = self, targets, self.width
        return forest


class _Refilled(ExtraTrees):
    """It shares the frozen splits, and writes out nodes of its own only if asked for them."""

    frozen: Frozen
    targets: ndarray

    @cached_property
    def table(self) -> ndarray:
        return self.frozen.pool(self.frozen.groupings, self.targets, self.frozen.sizes)

    @cached_property
    def groves_(self) -> list[tuple[ndarray, ndarray]]:  # type: ignore[override]
        frozen, forest = self.frozen, ExtraTrees.of(self.frozen.trees, self.n_features_in_)
        for tree, numbers, line in zip(forest.trees(), frozen.numbers, frozen.lines, strict=True):
            np.copyto(
                tree["value"], self.table[line, numbers[: len(tree)]], where=tree["child"] == 0
            )
        return forest.groves_

    def __sklearn_clone__(self) -> ExtraTrees:
        return ExtraTrees(**self.get_params())

    def grow(self, X: ndarray, y: ndarray) -> Any:
        raise TypeError("These trees are frozen. Fit sklearn.base.clone(forest) instead.")

    def at(self, queries: Queries) -> ndarray:
        return self.frozen.read(self.frozen.locate(queries), self.table)[: len(queries.points)]

    def __reduce__(self) -> tuple:
        state = {"groves_": self.groves_, "n_features_in_": self.n_features_in_}
        return ExtraTrees, (), self.get_params() | state
