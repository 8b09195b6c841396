"""Gradient boosting with several outputs, stopped by cross-validation."""

from collections.abc import Sequence

import numpy as np
from numpy import ndarray

from ..portable import compiler
from . import oblivious
from .lookup import Cells, Lookup, Points
from .oblivious import DEPTH, N_CUTS, RIDGE, Boosted, choose, extend, find, tally
from .threads import side_by_side

jit = compiler(oblivious.__file__)

N_TRIED = 16  # Inputs tried in one tree.
WINDOW = 4096  # The most rows that choose a tree's splits. All rows set its values.
RATE = 0.15  # The share of its Newton step that a leaf takes.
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


def trends(X: ndarray, slopes: ndarray, columns: ndarray, n_outputs: int) -> ndarray:
    """Return up to four linear scores of points (n, d), along which the slopes change most. The
    first rows are enough to tell, so they should come in random order."""
    some = X[: 4 * WINDOW].T.copy()
    scales = np.where(np.ptp(some, axis=1) > 0, some.std(axis=1), np.inf)
    some = (some - some.mean(axis=1, keepdims=True)) / scales[:, None]
    return _directions(some, slopes, columns, n_outputs) / scales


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


def scores_of(ratios: ndarray) -> ndarray:
    """Undo the power in ``chances``: nearly the logarithm."""
    for _ in range(6):
        ratios = np.sqrt(ratios)
    return 64 * (ratios - 1)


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
def _step(
    leaves: ndarray, columns: ndarray, rows: ndarray, scores: ndarray, values: ndarray
) -> None:
    """Set a tree's values from the training rows, and add them to the scores of all rows."""
    sums = np.zeros((*values.shape, 2))
    tally(leaves[: len(rows)].astype(np.uint16), columns, rows, sums)
    for leaf in range(len(values)):
        for c in range(values.shape[1]):
            values[leaf, c] = RATE * sums[leaf, c, 0] / (sums[leaf, c, 1] + RIDGE)
    for i in range(len(scores)):
        for c in range(scores.shape[1]):
            scores[i, c] += values[leaves[i], columns[i] + c]


class _Run:
    """One model as it grows. Its training rows come first, shuffled, and then the others."""

    def __init__(
        self, points: Points, y: ndarray, columns: ndarray, weights: ndarray, train: ndarray,
        first: ndarray, classify: bool, rng: np.random.Generator, coded: Sequence[Cells],
    ) -> None:  # fmt: skip
        self.order = np.append(rng.permutation(np.flatnonzero(train)), np.flatnonzero(~train))
        X = points.X[self.order]
        self.y, self.columns, self.weights = (a[self.order] for a in (y, columns, weights))
        self.n, self.classify, self.rng = int(train.sum()), classify, rng
        self.scores = np.tile(first, (len(X), 1)) if classify else first[self.columns, None]
        self.rows = np.empty((self.n, self.scores.shape[1], 2))
        _derive(self.y, self.weights, self.scores, classify, self.rows)
        fits = trends(X[: self.n], self.rows[:, :, 0].copy(), self.columns, len(first))
        self.directions = np.vstack([points.labels, fits])
        self.inputs = extend(X, self.directions)
        self.trees: list[tuple[ndarray, ...]] = [
            (np.zeros(DEPTH, np.int64), np.zeros(DEPTH), np.tile(first, (2**DEPTH, 1)))
        ]
        self.lookups = [Lookup(cells, self.order, len(first)) for cells in coded]
        self.tables: list[tuple] = [()]  # After each round.

    def grow(self) -> None:
        size, leaves = min(-(-self.n // 2), WINDOW), np.empty(len(self.y), np.uint8)
        for _ in range(ROUND):
            for lookup in self.lookups:
                lookup.refit(self.columns, self.rows, self.scores)
                _derive(self.y, self.weights, self.scores, self.classify, self.rows)
            features, cuts, values = tree = tuple(map(np.empty_like, self.trees[0]))
            start = int(self.rng.integers(self.n - size + 1))
            window = slice(start, start + size)
            tried = self.rng.permutation(len(self.inputs))[:N_TRIED]
            choose(
                self.inputs, start, self.columns[window], self.rows[window], values.shape[1], tried,
                self.rng.integers(size, size=N_CUTS), features, cuts,
            )  # fmt: skip
            find(self.inputs, features, cuts, leaves)
            _step(leaves, self.columns, self.rows, self.scores, values)
            _derive(self.y, self.weights, self.scores, self.classify, self.rows)
            self.trees.append(tree)
        self.tables.append(tuple(lookup.table for lookup in self.lookups))

    def loss(self) -> float:
        """Sum the loss over the held-out rows."""
        y, scores = self.y[self.n :], self.scores[self.n :]
        if not self.classify:
            return (self.weights[self.n :] * np.square(y - scores[:, 0])).sum()
        return -scores_of(chances(scores)[np.arange(len(y)), y.astype(int)]).sum()

    def model(self, n_rounds: int) -> Boosted:
        features, cuts, values = map(
            np.array, zip(*self.trees[: 1 + n_rounds * ROUND], strict=True)
        )
        return Boosted(self.directions, features, cuts, values, self.tables[n_rounds])


def boost(
    points: Points, y: Sequence[ndarray], trains: ndarray, first: ndarray, rng: np.random.Generator,
    columns: ndarray | None = None, weights: ndarray | None = None,
) -> tuple[list[Boosted], float]:  # fmt: skip
    """Fit one model to each mask of ``trains``, and return them with their held-out loss.

    Model k starts from the outputs ``first[k]`` and has the targets ``y[k]``. With ``columns``, row
    i tells about output ``columns[i]`` alone, by weighted squared error. Without, the targets are
    class numbers, and ``chances`` of the outputs are their probabilities. All models stop at the
    number of trees that is best for the rows that they leave out. If the residuals there still go
    with some input's cells, the models start again with a ``Lookup`` for them.
    """
    X, classify, seeds = points.X, columns is None, rng.spawn(len(trains))
    columns = np.zeros(len(X), np.int64) if columns is None else columns
    weights = np.ones(len(X)) if weights is None else weights

    def fit(coded: Sequence[Cells]) -> tuple[list[Boosted], float]:
        runs = side_by_side(
            lambda k: _Run(
                points, y[k], columns, weights, trains[k], first[k], classify, seeds[k], coded
            ),
            len(trains),
        )
        losses, best = [sum(run.loss() for run in runs)], 0
        tiny = 1e-16 * losses[0]
        while len(losses) <= min(best + PATIENCE, MAX_ROUNDS):
            side_by_side(lambda k: runs[k].grow(), len(runs))
            losses.append(sum(run.loss() for run in runs))
            if losses[-1] < 0.999 * losses[best] and losses[best] > tiny:
                best = len(losses) - 1
        best = max(int(np.argmin(losses)), not classify)  # A weak lead still beats none.
        return [run.model(best) for run in runs], losses[best]

    models, loss = fit([])
    if not points.cells:
        return models, loss
    rows = np.zeros((len(X), first.shape[1] if classify else 1, 2))
    for model, target, train in zip(models, y, trains, strict=True):
        scores, held = model(X[~train]), rows[~train]
        scores = scores if classify else np.take_along_axis(scores, columns[~train, None], 1)
        _derive(target[~train], weights[~train], scores, classify, held)
        rows[~train] = held
    coded = points.unexplained(trains.argmin(axis=0), columns, first.shape[1], rows)
    return fit(coded) if coded else (models, loss)
