"""A forest whose splits are fixed. It is then a fixed weighted average of its targets.

*Leaves* are arrays of shape (n_trees, n) that say where each of n points falls in each tree, and a
*table* of shape (n_trees, n_leaves) holds one number for each leaf.
"""

from copy import copy
from functools import cached_property
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy import ndarray

from .estimator import ExtraTrees
from .lanes import WIDTH, kernel
from .queries import Queries, neighbour_order
from .threads import in_slices
from .walk import find_leaves


@kernel
def _pool(leaves: ndarray, values: ndarray, table: ndarray) -> None:
    for tree in range(len(leaves)):
        places, sums = leaves[tree], table[tree]
        for i in range(len(values)):
            sums[places[i]] += values[i]


@kernel
def _read(leaves: ndarray, table: ndarray, start: int, totals: ndarray) -> None:
    for tree in range(len(leaves)):
        places, values = leaves[tree, start:], table[tree]
        for i in range(len(totals)):
            totals[i] += values[places[i]]


class Frozen:
    """The splits of a fitted forest, and the leaves of the rows ``X`` that it was grown on."""

    def __init__(self, forest: ExtraTrees, X: ndarray) -> None:
        self.settings, self.trees, self.n_leaves = forest.get_params(), [], 0
        for tree in forest.trees():
            tree, leaf = tree.copy(), tree["child"] == 0
            tree["value"][leaf] = np.arange(n_leaves := leaf.sum())
            self.trees.append(tree)
            self.n_leaves = max(self.n_leaves, n_leaves)
        self._known: WeakKeyDictionary[Queries, ndarray] = WeakKeyDictionary()
        self.width, self.rows = X.shape[1], self.leaves(X)
        self.sizes = self.pool(self.rows, np.ones(len(X))).clip(min=1)

    def leaves(self, points: ndarray) -> ndarray:
        """Return the leaves of points of shape (n, d)."""
        order = neighbour_order(points)
        return self.locate(Queries(points[order])).take(np.argsort(order), axis=1)

    def locate(self, queries: Queries) -> ndarray:
        """Return the leaves of prepared queries, and remember them while the queries last."""
        if queries not in self._known:
            blocks = queries.blocks
            found = np.empty((len(self.trees), len(blocks) * WIDTH), np.uint32)
            in_slices(
                lambda part: find_leaves(self.trees[part], blocks, found[part]),
                len(found),
                found.size,
            )
            self._known[queries] = found
        return self._known[queries]

    def pool(self, leaves: ndarray, values: ndarray) -> ndarray:
        """Return the table of the sums of the values in each leaf."""
        table = np.zeros((len(leaves), self.n_leaves))
        in_slices(
            lambda part: _pool(leaves[part], values, table[part]), len(table), leaves.size // 8
        )
        return table

    def read(self, leaves: ndarray, table: ndarray) -> ndarray:
        """Return each point's entry in the table, averaged over the trees."""
        totals = np.zeros(leaves.shape[1])
        in_slices(
            lambda part: _read(leaves, table, part.start, totals[part]),
            len(totals),
            leaves.size // 8,
        )
        return totals / len(leaves)

    def refill(self, targets: ndarray) -> ExtraTrees:
        """Return the forest with these targets averaged in its leaves."""
        forest = _Refilled(**self.settings)
        forest.frozen, forest.targets, forest.n_features_in_ = self, targets, self.width
        return forest


class _Refilled(ExtraTrees):
    """It shares the frozen splits, and writes out nodes of its own only if asked for them."""

    frozen: Frozen
    targets: ndarray

    @cached_property
    def table(self) -> ndarray:
        return self.frozen.pool(self.frozen.rows, self.targets) / self.frozen.sizes

    @cached_property
    def groves_(self) -> list[tuple[ndarray, ndarray]]:  # type: ignore[override]
        trees = [copy(tree) for tree in self.frozen.trees]
        for tree, values in zip(trees, self.table, strict=True):
            leaf = tree["child"] == 0
            tree["value"][leaf] = values[: leaf.sum()]
        return ExtraTrees.of(trees, self.n_features_in_).groves_

    def grow(self, X: ndarray, y: ndarray) -> Any:
        self.__class__ = ExtraTrees  # type: ignore[assignment]
        return self.grow(X, y)

    def at(self, queries: Queries) -> ndarray:
        return self.frozen.read(self.frozen.locate(queries), self.table)[: len(queries.points)]

    def __reduce__(self) -> tuple:
        state = {"groves_": self.groves_, "n_features_in_": self.n_features_in_}
        return ExtraTrees, (), self.get_params() | state
