"""A second opinion on a policy, from replaying it on the nearest logged transitions.

A ``Flow`` moves each arrival to the logged rows near it. That erases a drift of less than a leaf a
step, such as a cart's towards the end of its track. A replay carries over how far the state was
from the row that stood in for it. It is too rough to be the estimate, but it sees such a drift.
"""

from collections.abc import Callable

import numpy as np
from numpy import ndarray
from scipy.spatial import KDTree

from .split import Folds

N_EPISODES, N_ROWS = 100, 20_000  # Replays, and the most rows of one action that they draw on.
FAR = 0.3  # A replay is rough, so it is outside only when past a column's range by this share.


def replay(
    folds: Folds, choose: Callable[[ndarray], ndarray], rng: np.random.Generator
) -> tuple[ndarray, float] | None:
    """Return the returns of some replayed episodes, and the share of their discounted time that
    they spend far outside the log. Return None if no column can drift unseen."""
    log, going = folds.log, folds.onward > 0
    X, Y, low, high = log.states, log.next_states, log.states.min(axis=0), log.states.max(axis=0)
    # Counts and labels move in steps that the log shows. Only a measurement can creep.
    if not (going.any() and folds.measured.any()):
        return None
    scales = np.where(high > low, X.std(axis=0), 1)
    # How much of a gap survives one step: the correlation of a column with its next value.
    kept = folds.measured * (1 - np.square((Y - X)[going] / scales).mean(axis=0) / 2).clip(min=0)
    groups = [np.flatnonzero(log.action_index == j) for j in range(len(log.action_set))]
    groups = [rng.permutation(rows)[:N_ROWS] for rows in groups]
    finders = [KDTree(X[rows] / scales) for rows in groups]
    states, weight = X[rng.choice(np.flatnonzero(folds.first), N_EPISODES)], 1.0
    returns, running = np.full(N_EPISODES, folds.level), np.arange(N_EPISODES)
    time = outside = 0.0
    for _ in range(1000):
        far = (np.maximum(low - states, states - high) > FAR * (high - low)).any(axis=1)
        time, outside = time + weight * len(far), outside + weight * far.sum()
        rows, actions = np.empty(len(states), np.int64), choose(states.clip(low, high)).clip(min=0)
        for j in np.unique(actions):
            # One of the three nearest rows, so that a noisy outcome is not repeated for ever.
            ranks = np.arange(len(groups[j][:3])) + 1
            near = finders[j].query(states[actions == j] / scales, ranks, eps=1)[1]
            picks = rng.integers(len(ranks), size=len(near))
            rows[actions == j] = groups[j][near[np.arange(len(near)), picks]]
        returns[running] += weight * folds.surprises[rows]
        states = (Y[rows] + kept * (states - X[rows]))[going[rows]]
        running, weight = running[going[rows]], weight * folds.gamma
        if weight * len(running) < N_EPISODES / 100:
            break
    return returns, outside / time
