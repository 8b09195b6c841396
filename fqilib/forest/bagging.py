"""Bagged CART trees: the 2003 paper's other learners, on the same nodes as Extra-Trees.

Each input is sorted once. A split keeps every one of those orders, so no node has to sort again.
"""

from typing import Self

import numpy as np
from numba import uint64
from numpy import ndarray

from .. import checks
from .estimator import ExtraTrees
from .grow import NODE
from .lanes import inlined, kernel, pointer
from .threads import side_by_side


@inlined
def _best_cut(
    X: ndarray, y: ndarray, weights: ndarray, orders: ndarray, start: int, stop: int, first: int
) -> tuple[int, int, float]:
    """Return the input to cut, where its right side starts and the cut; or 0, 0 and the mean."""
    rows = pointer(orders)
    total, spread, base = 0.0, 0.0, y[rows[start]]
    for i in range(start, stop):
        total, spread = total + weights[rows[i]], spread + weights[rows[i]] * (y[rows[i]] - base)
    best, mean, feature, middle = 0.0, base + spread / total, 0, 0
    for turn in range(len(X)):
        j = (first + turn) % len(X)  # Of equally good inputs, none always wins.
        shift, left, excess = j * orders.shape[1], 0.0, 0.0
        for i in range(shift + start, shift + stop - 1):
            row = rows[i]
            left, excess = left + weights[row], excess + weights[row] * (y[row] - mean)
            if excess * excess > best * left * (total - left) and X[j, row] < X[j, rows[i + 1]]:
                best, feature, middle = excess * excess / (left * (total - left)), j, i + 1 - shift
    if not middle:
        return 0, 0, mean
    low, high = X[feature, orders[feature, middle - 1]], X[feature, orders[feature, middle]]
    return feature, middle, low / 2 + high / 2 if low / 2 + high / 2 < high else low


@kernel
def _grow(X: ndarray, y: ndarray, weights: ndarray, orders: ndarray, nodes: ndarray) -> int:
    """Write a fully grown tree into ``nodes``, and return their number."""
    n = orders.shape[1]
    waiting, n_nodes, spare, rows = [(0, 0, n)], 1, orders[0].copy(), pointer(orders)
    while waiting:
        at, start, stop = waiting.pop()
        j, middle, value = _best_cut(X, pointer(y), pointer(weights), orders, start, stop, at // 2)
        node = nodes[at]
        node.value, node.feature, node.child = value, j, n_nodes if middle else 0
        if not middle:
            continue
        for other in range(len(X)):
            if other != j:
                kept, moved = other * n + start, 0
                for i in range(kept, other * n + stop):
                    rows[kept] = spare[uint64(moved)] = row = rows[i]
                    right = X[j, row] > value
                    kept, moved = kept + 1 - right, moved + right
                for i in range(moved):
                    rows[kept + i] = spare[i]
        waiting.append((n_nodes, start, middle))
        waiting.append((n_nodes + 1, middle, stop))
        n_nodes += 2
    return n_nodes


class Bagging(ExtraTrees):
    """An average of unpruned CART trees. With ``bootstrap``, each resamples the rows."""

    min_samples_leaf = 1

    def __init__(
        self, n_estimators: int = 50, *, bootstrap: bool = True, random_state: checks.Seed = None
    ) -> None:
        self.n_estimators, self.bootstrap, self.random_state = n_estimators, bootstrap, random_state

    def grow(self, X: ndarray, y: ndarray) -> Self:
        columns, targets, n = X.T.copy(), np.array(y, float), len(X)
        orders = columns.argsort(axis=1, kind="stable").astype(np.uint32)
        rngs = np.random.default_rng(self.random_state).spawn(self.n_estimators)

        def tree(k: int) -> ndarray:
            drawn = rngs[k].integers(n, size=n) if self.bootstrap else np.arange(n)
            weights = 1.0 * np.bincount(drawn, minlength=n)
            used = np.compress((weights > 0).take(orders.ravel()), orders).reshape(len(columns), -1)
            nodes = np.empty(2 * used.shape[1], NODE)
            return nodes[: _grow(columns, targets, weights, used, nodes)]

        self.n_features_in_ = len(columns)
        self.groves_ = ExtraTrees.of(side_by_side(tree, len(rngs)), len(columns)).groves_
        return self
