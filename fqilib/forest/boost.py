"""Gradient boosting with several outputs, stopped by cross-validation.

Each tree is *oblivious*: all nodes of one level ask the same question, so a point's leaf is the
binary number that its answers spell. A leaf holds a value for every output. Beside the inputs, the
trees may split on a few linear scores, which lets them follow a slanted boundary.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numba import uint64
from numpy import ndarray

from ..portable import jit
from .threads import side_by_side

DEPTH = 5
N_CUTS = 15  # Cuts tried on an input, at the values of random rows.
N_TRIED = 16  # Inputs tried in one tree.
WINDOW = 4096  # The most rows that choose a tree's splits. All rows set its values.
RATE, RIDGE = 0.15, 10.0  # A leaf moves by RATE * sum of residuals / (RIDGE + sum of weights).
ROUND, PATIENCE, MAX_ROUNDS = 5, 4, 120  # Trees between checks; checks with no progress; all.


@jit
def _directions(X: ndarray, slopes: ndarray, columns: ndarray, n_outputs: int) -> ndarray:
    """Regress each output's slopes on standardised inputs (d, n). Return the strongest fits."""
    d, n = X.shape
    gram, moments = np.zeros((d, d)), np.zeros((n_outputs, d))
    for i in range(n):
        x = X[:, i].copy()
        for j in range(d):
            for k in range(d):
                gram[j, k] += x[j] * x[k]
        for c in range(slopes.shape[1]):
            for k in range(d):
                moments[columns[i] + c, k] += slopes[i, c] * x[k]
    fits, strengths = np.zeros((n_outputs, d)), np.zeros(n_outputs)
    for c in range(n_outputs):
        for _ in range(50):  # Coordinate descent, because a solver would bring in BLAS.
            for j in range(d):
                gap = moments[c, j] - RIDGE * fits[c, j]
                for k in range(d):
                    gap -= gram[j, k] * fits[c, k]
                fits[c, j] += gap / (gram[j, j] + RIDGE)
        for j in range(d):
            strengths[c] -= fits[c, j] * moments[c, j]
    kept = np.zeros((min(n_outputs, d - 1, 4), d))
    for row in range(len(kept)):
        best = strengths.argmin()
        strengths[best] = np.inf
        for j in range(d):
            kept[row, j] = fits[best, j]
    return kept


@jit
def _extend(X: ndarray, directions: ndarray) -> ndarray:
    """Turn points (n, d) into rows of inputs, followed by rows of scores."""
    n, d = X.shape
    inputs = np.zeros((d + len(directions), n))
    for i in range(n):
        for j in range(d):
            inputs[j, i] = X[i, j]
    for k in range(len(directions)):
        for j in range(d):
            for i in range(n):
                inputs[d + k, i] += directions[k, j] * inputs[j, i]
    return inputs


@jit
def _find(inputs: ndarray, features: ndarray, cuts: ndarray, leaves: ndarray) -> None:
    leaves[:] = 0
    for level in range(len(features)):
        x, cut = inputs[features[level]], cuts[level]
        for i in range(len(leaves)):
            leaves[i] = 2 * leaves[i] + (x[i] > cut)


@jit
def _predict(inputs: ndarray, features: ndarray, cuts: ndarray, values: ndarray) -> ndarray:
    n, width = inputs.shape[1], values.shape[2]
    totals, leaves = np.zeros((n, width)), np.empty(n, np.uint8)
    for tree in range(len(values)):
        _find(inputs, features[tree], cuts[tree], leaves)
        for i in range(n):
            for c in range(width):
                totals[i, c] += values[tree, leaves[i], c]
    return totals


@jit
def chances(scores: ndarray) -> ndarray:
    """Like softmax over each row, with (1 + z / 64)^64 for exp, whose last bit is not portable."""
    result = np.empty_like(scores)
    for i in range(len(scores)):
        top, total = -np.inf, 0.0
        for c in range(scores.shape[1]):
            top = max(top, scores[i, c])
        for c in range(scores.shape[1]):
            power = 1 + max(scores[i, c] - top, -32.0) / 64
            for _ in range(6):
                power *= power
            result[i, c] = power
            total += power
        for c in range(scores.shape[1]):
            result[i, c] /= total
    return result


@jit
def _derive(y: ndarray, weights: ndarray, scores: ndarray, classify: bool, out: ndarray) -> None:
    """Write minus the slope of each row's loss, and its curvature, to ``out[:, :, 0]`` and 1."""
    if classify:
        p = chances(scores[: len(out)])
        for i in range(len(out)):
            for c in range(p.shape[1]):
                out[i, c, 0], out[i, c, 1] = (c == y[i]) - p[i, c], p[i, c] * (1 - p[i, c])
    else:
        for i in range(len(out)):
            out[i, 0, 0], out[i, 0, 1] = weights[i] * (y[i] - scores[i, 0]), weights[i]


@jit
def _tally(cells: ndarray, columns: ndarray, rows: ndarray, sums: ndarray) -> None:
    """Add each row's pairs of slope and curvature to its cell, from its column on."""
    width, stride, pairs, flat = 2 * rows.shape[1], sums[0].size, rows.ravel(), sums.ravel()
    if width == 2:
        for i in range(len(cells)):
            at = uint64(cells[i] * stride + 2 * columns[i])
            flat[at] += pairs[2 * i]
            flat[at + uint64(1)] += pairs[2 * i + 1]
    else:
        for i in range(len(cells)):
            to, source = flat[cells[i] * stride :], pairs[i * width :]
            for c in range(width):
                to[c] += source[c]


@jit
def _choose(
    inputs: ndarray, start: int, columns: ndarray, rows: ndarray, n_outputs: int, tried: ndarray,
    picks: ndarray, features: ndarray, cuts: ndarray,
) -> None:  # fmt: skip
    """Write one tree's questions, level by level, using the window of rows from ``start``."""
    n, n_bins = len(rows), N_CUTS + 1
    edges, bins = np.empty((len(tried), N_CUTS)), np.zeros((len(tried), n), np.uint8)
    for j in range(len(tried)):
        x, counts = inputs[tried[j], start:], bins[j]
        for k in range(N_CUTS):
            edge, place = x[picks[k]], k
            while place and edges[j, place - 1] > edge:
                edges[j, place] = edges[j, place - 1]
                place -= 1
            edges[j, place] = edge
            for i in range(n):
                counts[i] += x[i] > edge
    leaves, cells = np.zeros(n, np.uint16), np.empty(n, np.uint16)
    for level in range(len(features)):
        sums, best = np.empty((n_bins << level, n_outputs, 2)), (-1.0, 0, 0)
        for j in range(len(tried)):
            for i in range(n):
                cells[i] = (bins[j, i] << level) + leaves[i]
            sums[:] = 0
            _tally(cells, columns, rows, sums)
            below = sums.reshape(n_bins, -1)
            for k in range(1, n_bins):
                for c in range(below.shape[1]):
                    below[k, c] += below[k - 1, c]
            for k in range(N_CUTS):
                gain = 0.0
                for c in range(0, below.shape[1], 2):
                    g, h = below[k, c], below[k, c + 1] + RIDGE
                    other_g, other_h = below[N_CUTS, c] - g, below[N_CUTS, c + 1] - h + 2 * RIDGE
                    gain += (g * g * other_h + other_g * other_g * h) / (h * other_h)
                if gain > best[0]:
                    best = (gain, j, k)
        _, j, k = best
        features[level], cuts[level] = tried[j], edges[j, k]
        for i in range(n):
            leaves[i] = 2 * leaves[i] + (bins[j, i] > k)


@jit
def _step(
    leaves: ndarray, columns: ndarray, rows: ndarray, scores: ndarray, values: ndarray
) -> None:
    """Set a tree's values from the training rows, and add them to the scores of all rows."""
    sums = np.zeros((*values.shape, 2))
    _tally(leaves[: len(rows)].astype(np.uint16), columns, rows, sums)
    for leaf in range(len(values)):
        for c in range(values.shape[1]):
            values[leaf, c] = RATE * sums[leaf, c, 0] / (sums[leaf, c, 1] + RIDGE)
    for i in range(len(scores)):
        for c in range(scores.shape[1]):
            scores[i, c] += values[leaves[i], columns[i] + c]


@dataclass(frozen=True)
class Boosted:
    """A sum of oblivious trees. Calling it on points (n, d) gives shape (n, n_outputs)."""

    directions: ndarray  # (n_scores, d)
    features: ndarray  # (n_trees, depth); scores are numbered after the inputs.
    cuts: ndarray  # (n_trees, depth)
    values: ndarray  # (n_trees, 2^depth, n_outputs)

    def __call__(self, X: ndarray) -> ndarray:
        return _predict(_extend(X, self.directions), self.features, self.cuts, self.values)

    @property
    def n_outputs(self) -> int:
        return self.values.shape[2]

    def scaled(self, factor: float) -> "Boosted":
        """Return this model times a factor."""
        return replace(self, values=factor * self.values)


class _Run:
    """One model as it grows. Its training rows come first, shuffled, and then the others."""

    def __init__(
        self, X: ndarray, y: ndarray, columns: ndarray, weights: ndarray, train: ndarray,
        first: ndarray, classify: bool, rng: np.random.Generator,
    ) -> None:  # fmt: skip
        self.order = np.append(rng.permutation(np.flatnonzero(train)), np.flatnonzero(~train))
        X, self.y, self.columns, self.weights = (a[self.order] for a in (X, y, columns, weights))
        self.n, self.classify, self.rng = int(train.sum()), classify, rng
        self.scores = np.tile(first, (len(X), 1)) if classify else first[self.columns, None]
        self.rows = np.empty((self.n, self.scores.shape[1], 2))
        _derive(self.y, self.weights, self.scores, classify, self.rows)
        some = X[: min(self.n, 4 * WINDOW)].T.copy()
        scales = np.where(np.ptp(some, axis=1) > 0, some.std(axis=1), np.inf)
        some = (some - some.mean(axis=1, keepdims=True)) / scales[:, None]
        slopes = self.rows[:, :, 0].copy()
        self.directions = _directions(some, slopes, self.columns, len(first)) / scales
        self.inputs = _extend(X, self.directions)
        self.trees: list[tuple[ndarray, ...]] = [
            (np.zeros(DEPTH, np.int64), np.zeros(DEPTH), np.tile(first, (2**DEPTH, 1)))
        ]

    def grow(self) -> None:
        size, leaves = min(-(-self.n // 2), WINDOW), np.empty(len(self.y), np.uint8)
        for _ in range(ROUND):
            features, cuts, values = tree = tuple(map(np.empty_like, self.trees[0]))
            start = int(self.rng.integers(self.n - size + 1))
            window = slice(start, start + size)
            tried = self.rng.permutation(len(self.inputs))[:N_TRIED]
            _choose(
                self.inputs, start, self.columns[window], self.rows[window], values.shape[1], tried,
                self.rng.integers(size, size=N_CUTS), features, cuts,
            )  # fmt: skip
            _find(self.inputs, features, cuts, leaves)
            _step(leaves, self.columns, self.rows, self.scores, values)
            _derive(self.y, self.weights, self.scores, self.classify, self.rows)
            self.trees.append(tree)

    def loss(self) -> float:
        """Sum the loss over the held-out rows. Six square roots stand in for a logarithm."""
        y, scores = self.y[self.n :], self.scores[self.n :]
        if not self.classify:
            return (self.weights[self.n :] * np.square(y - scores[:, 0])).sum()
        p = chances(scores)[np.arange(len(y)), y.astype(int)]
        for _ in range(6):
            p = np.sqrt(p)
        return (1 - p).sum()

    def model(self, n_rounds: int) -> Boosted:
        parts = zip(*self.trees[: 1 + n_rounds * ROUND], strict=True)
        return Boosted(self.directions, *map(np.array, parts))


def boost(
    X: ndarray, y: Sequence[ndarray], trains: ndarray, first: ndarray, rng: np.random.Generator,
    columns: ndarray | None = None, weights: ndarray | None = None,
) -> tuple[list[Boosted], float]:  # fmt: skip
    """Fit one model to each mask of ``trains``, and return them with their held-out loss.

    Model k starts from the outputs ``first[k]`` and has the targets ``y[k]``. With ``columns``, row
    i tells about output ``columns[i]`` alone, by weighted squared error. Without, the targets are
    class numbers, and ``chances`` of the outputs are their probabilities. All models stop at the
    number of trees that is best for the rows that they leave out.
    """
    classify, seeds = columns is None, rng.spawn(len(trains))
    columns = np.zeros(len(X), np.int64) if columns is None else columns
    weights = np.ones(len(X)) if weights is None else weights
    runs = side_by_side(
        lambda k: _Run(X, y[k], columns, weights, trains[k], first[k], classify, seeds[k]),
        len(trains),
    )
    losses, best = [sum(run.loss() for run in runs)], 0
    while len(losses) <= min(best + PATIENCE, MAX_ROUNDS):
        side_by_side(lambda k: runs[k].grow(), len(runs))
        losses.append(sum(run.loss() for run in runs))
        if losses[-1] < 0.999 * losses[best] and losses[best] > 1e-16 * losses[0]:
            best = len(losses) - 1
    best = max(int(np.argmin(losses)), not classify)  # A weak lead still beats none.
    return [run.model(best) for run in runs], losses[best]
