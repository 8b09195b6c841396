"""Rows to predict, arranged once so that many forests can answer them quickly."""

from functools import cached_property

import numpy as np
from numpy import ndarray

from . import lanes as v
from .lanes import WIDTH, aligned, kernel

N_MARKS = 128  # Quantiles that turn an input into a rough rank.


@kernel
def _widest(points: ndarray, rows: ndarray, marks: ndarray) -> int:
    """Return the input whose ranks vary most, among some 16 of the rows."""
    best, most = 0, -1
    for j in range(len(marks)):
        n = total = squares = 0
        for i in range(0, len(rows), len(rows) // 16):
            rank, step = 0, N_MARKS // 2
            while step:
                rank, step = rank + step * (marks[j, rank + step] < points[rows[i], j]), step // 2
            n, total, squares = n + 1, total + rank, squares + rank * rank
        if n * squares - total * total > most:
            best, most = j, n * squares - total * total
    return best


@kernel
def _select(keys: ndarray, rows: ndarray, k: int) -> None:
    """Move the k least keys to the front, and their rows with them: Hoare's method."""
    low, high = 0, len(keys) - 1
    while low < high:
        # An irregular choice of pivot, since the keys may come sorted or in cycles.
        pivot, i, j = keys[low + 2654435761 % (high - low + 1)], low, high
        while i <= j:
            while keys[i] < pivot:
                i += 1
            while keys[j] > pivot:
                j -= 1
            if i <= j:
                keys[i], keys[j], rows[i], rows[j] = keys[j], keys[i], rows[j], rows[i]
                i, j = i + 1, j - 1
        low, high = i if j < k else low, j if k < i else high


@kernel
def _halve(points: ndarray, marks: ndarray, order: ndarray, keys: ndarray, stops: ndarray) -> None:
    start, depth, stops[0] = 0, 0, len(order)
    while depth >= 0:
        rows = order[start : stops[depth]]
        if len(rows) <= WIDTH:
            start, depth = stops[depth], depth - 1
            continue
        axis, half = _widest(points, rows, marks), (len(rows) + WIDTH - 1) // WIDTH // 2 * WIDTH
        for i in range(len(rows)):
            keys[i] = points[rows[i], axis]
        _select(keys[: len(rows)], rows, half)
        depth += 1
        stops[depth] = start + half


def neighbour_order(points: ndarray) -> ndarray:
    """Order (n, d) points so that each run of ``WIDTH`` fills a small box, by halving them again
    and again, as in a k-d tree. The order affects speed alone."""
    order, n = np.arange(len(points)), len(points)
    if n > WIDTH:
        marks = np.sort(points[np.arange(N_MARKS) * n // N_MARKS].T.copy())
        points = np.array(points, order="C")  # One kind of array, so the kernels compile once.
        _halve(points, marks, order, np.empty(n), np.empty(64, np.int64))
    return order


@kernel
def _boxes(blocks: ndarray) -> ndarray:
    n_blocks, n_features, _ = blocks.shape
    boxes = np.zeros((2 * n_features, n_blocks + WIDTH))
    for i in range(n_blocks):
        for j in range(n_features):
            x = v.load(blocks, (i * n_features + j) * WIDTH)
            boxes[2 * j, i], boxes[2 * j + 1, i] = v.lowest(x), v.highest(x)
    return boxes


class Queries:
    """Points of shape (n, d), best given in ``neighbour_order``."""

    def __init__(self, points: ndarray) -> None:
        self.points = points

    @cached_property
    def blocks(self) -> ndarray:
        """The points as (n_blocks, d, WIDTH), with the last one repeated to fill its block."""
        n, d = self.points.shape
        rows = np.minimum(np.arange(-(-n // WIDTH) * WIDTH), n - 1)
        blocks = aligned(len(rows) // WIDTH, d, WIDTH)
        blocks[:] = self.points[rows].reshape(-1, WIDTH, d).swapaxes(1, 2)
        return blocks

    @cached_property
    def boxes(self) -> ndarray:
        """Rows 2 j and 2 j + 1 hold the least and the greatest of input j in each block. A margin
        lets a whole vector be read from any of them."""
        return _boxes(self.blocks)
