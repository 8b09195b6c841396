"""Fitted Q evaluation: a model of what a fixed policy is worth in each state."""

from dataclasses import dataclass

import numpy as np
from numpy import ndarray

from ..forest import side_by_side
from ..fqi import bellman_targets
from ..qfunction import Layout, QFunction
from .flow import Flow, flow_trees
from .regress import boosted
from .split import N_FOLDS, Folds

MAX_ROUNDS = 12


@dataclass(frozen=True)
class Course:
    """A policy as the log meets it.

    Attributes
    ----------
    here, there
        The number of its action in ``layout``, at each row's state and at its next state.
    odds
        One over the chance of the row's action if the policy would take it too, and else 0.
    leaf_size
        The n_min that suits the noise in the log.
    """

    layout: Layout
    here: ndarray
    there: ndarray
    odds: ndarray
    leaf_size: int


@dataclass(frozen=True)
class Values:
    """For each row, by models that did not see it: V(x), V(x') and the Bellman residual."""

    here: ndarray
    there: ndarray
    residuals: ndarray


def fit_values(folds: Folds, course: Course, rng: np.random.Generator) -> Values:
    """In each round a ``Flow`` carries the present Bellman residuals over the whole horizon, and
    boosting fits the corrected targets. They end when, over two rounds, the value has moved by less
    than its noise and the residuals have stopped shrinking. Long horizons often pause for one."""
    log, rows, seeds = folds.log, np.arange(len(folds.log)), rng.spawn(N_FOLDS)
    # For each fold: Q(x, u), V(x) and V(x').
    parts, past = [np.full((3, len(log)), folds.level)] * N_FOLDS, [(np.inf, np.inf)] * 2
    qs: list[QFunction] = []

    def corrected(k: int) -> ndarray:
        (own, here, there), odds = parts[k], folds.trains[k] * course.odds
        if folds.onward.any() and odds.any():
            flow = Flow(folds, odds, here, flow_trees(course.leaf_size, 8), seeds[k])
            there = there + flow.values(bellman_targets(log, folds.gamma, there) - own)
        return bellman_targets(log, folds.gamma, there)

    def read(k: int) -> ndarray:
        now, then = qs[k].of(log.states), qs[k].of(log.next_states)
        own = now[rows, folds.taken(course.layout)]
        return np.array([own, now[rows, course.here], then[rows, course.there]])

    for _ in range(MAX_ROUNDS if folds.onward.any() else 1):
        qs = boosted(folds, course.layout, side_by_side(corrected, N_FOLDS), rng, earlier=qs)[0]
        parts = side_by_side(read, N_FOLDS)
        own, here, there = np.array(parts)[folds.fold, :, rows].T
        residuals, value = bellman_targets(log, folds.gamma, there) - own, here[folds.first].mean()
        scatter = residuals.std()
        noise = scatter / (1 - folds.onward).mean() / np.sqrt(len(log))
        if abs(value - past[-2][0]) <= noise and scatter >= 0.99 * past[-2][1]:
            break
        past.append((value, scatter))
    return Values(here, there, residuals)
