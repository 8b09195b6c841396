"""Two ways to fit a value for each action, once for each fold: boosted trees, and forests."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy import ndarray

from ..forest import ExtraTrees, boost, side_by_side
from ..qfunction import Layout, Probe, QFunction, fit_copy
from .split import N_FOLDS, Folds

EVIDENCE = 8  # One model beats another if it saves the squared error of this many rows.
DOUBT = 0.075  # Differences between actions are scaled by this if they could be luck.


def beats(error: float, other: float, n_rows: int) -> bool:
    """Say whether one held-out error is lower than another by more than luck."""
    return other - error >= EVIDENCE * other / n_rows


class BoostedQ(QFunction):
    """A sum of boosted ``models``. One that has a single output adds it to every action."""

    def of(self, states: ndarray) -> ndarray:
        total = np.zeros((len(states), len(self.actions)))
        for model in self.models:
            total += model(states)
        return total

    def at(self, probe: Probe) -> ndarray:
        values = np.empty(probe.shape)
        for j, rows, queries in probe.parts:
            (values[:, j] if values.ndim == 2 else values)[rows] = self.of(queries.points)[:, j]
        return values


def boosted(
    folds: Folds,
    layout: Layout,
    targets: Sequence[ndarray],
    rng: np.random.Generator,
    focus: Any = 1.0,
    earlier: Sequence[QFunction] = (),
) -> tuple[list[QFunction], float]:
    """Fit ``targets[k]`` for each fold k. Return the models and their held-out squared error.

    What all actions share is fitted first, and then each action's departure from it. A rare action
    thereby borrows the shape of the common ones, and departs from it only on evidence. The rows
    count by ``focus`` in that second fit.

    The first fit learns some of each row's action effect by heart, which the second then misses.
    So the departures of any ``earlier`` models are taken out of its targets.
    """
    X, trains, weights, taken = folds.log.states, folds.trains, folds.weights, folds.taken(layout)
    common = targets
    if earlier and len(layout.actions) > 1:
        at = np.arange(len(X)), taken
        common = side_by_side(lambda k: targets[k] - earlier[k].models[1](X)[at], N_FOLDS)
    means = np.array([[y[train].mean()] for y, train in zip(common, trains, strict=True)])
    shared, error = boost(folds.points, common, trains, means, rng, 0 * taken, weights)
    if len(layout.actions) == 1:
        return [BoostedQ(layout, [model], 0) for model in shared], error
    rest = side_by_side(lambda k: targets[k] - shared[k](X)[:, 0], N_FOLDS)
    zeros = np.zeros((N_FOLDS, len(layout.actions)))
    focus = focus * weights
    own = boost(folds.points, rest, trains, zeros, rng, taken, focus)[0]
    misses, moves = folds.own(np.array(rest)), folds.held_out(own, X)[np.arange(len(X)), taken]
    # The saving in squared error must be two of its standard errors. Its size alone says little
    # where a few rows hold most of the error, as with rare deaths.
    savings = focus * moves * (2 * misses - moves)
    factor = 1 if savings.mean() * np.sqrt(len(X)) > 2 * savings.std() else DOUBT
    misses -= factor * moves
    qs: list[QFunction] = [
        BoostedQ(layout, [shared[k], own[k].scaled(factor)], 0) for k in range(N_FOLDS)
    ]
    return qs, (weights * misses * misses).sum()


def trees(leaf_size: int, n_trees: int = 12, **options: int) -> ExtraTrees:
    """The forest of one fold."""
    return ExtraTrees(n_trees, max_features=16, min_samples_split=leaf_size, **options)


def forests(
    folds: Folds, layout: Layout, targets: Sequence[ndarray], leaf_size: int,
    rng: np.random.Generator,
) -> tuple[list[QFunction], float]:  # fmt: skip
    """Like ``boosted``, with a forest for each action, for as many folds as there are targets."""
    X, taken, seeds = folds.log.states, folds.taken(layout), rng.spawn(len(targets))

    def fit(k: int) -> tuple[QFunction, float]:
        y, held = targets[k], ~folds.trains[k]
        groups = [~held & (taken == j) for j in range(len(layout.actions))]
        models = [fit_copy(trees(leaf_size), X[rows], y[rows], seeds[k], True) for rows in groups]
        q = QFunction(layout, models, 0)
        misses = y[held] - q.at(layout.own_action(X[held], taken[held]))
        return q, (folds.weights[held] * np.square(misses)).sum()

    qs, errors = zip(*side_by_side(fit, len(targets)), strict=True)
    return list(qs), sum(errors)


def best_leaf_size(
    folds: Folds, layout: Layout, targets: ndarray, rng: np.random.Generator
) -> tuple[int, float]:
    """Return the n_min among 2, 8, 32, ... at which forests stop improving, and their mean squared
    error there. Two folds of a large log are enough to tell."""
    n_folds, size, least = 2 if len(targets) > 10_000 else N_FOLDS, 2, np.inf
    while (error := forests(folds, layout, [targets] * n_folds, size, rng)[1]) < least:
        size, least = 4 * size, error
    return size // 4, least / max((~folds.trains[:n_folds]).sum(), 1)


def average(qs: Sequence[QFunction], n_iterations: int = 0) -> QFunction:
    """Return the mean of the folds' models, as one model."""
    layout = qs[0].layout
    if isinstance(qs[0], BoostedQ):
        terms = [model.scaled(1 / len(qs)) for q in qs for model in q.models]
        return BoostedQ(layout, terms, n_iterations)
    by_action = zip(*(q.models for q in qs), strict=True)
    joined = [[tree for model in models for tree in model.trees()] for models in by_action]
    return QFunction(layout, [ExtraTrees.of(part, layout.width) for part in joined], n_iterations)
