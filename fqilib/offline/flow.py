"""A log as a finite Markov chain, on which values flow backwards and visits flow forwards."""

from collections.abc import Callable

import numpy as np
from numpy import ndarray

from ..forest import ExtraTrees, Frozen, extend, trends
from .regress import trees
from .split import Folds, ranked

MAX_GAMMA = 0.9999  # Keeps the equations solvable where episodes never end.


def solve(step: Callable[[ndarray], ndarray], source: ndarray, tolerance: float) -> ndarray:
    """Solve x = source + step(x), for a linear ``step`` that contracts.

    Plain iteration needs some 1 / (1 - gamma) steps. This is the generalised conjugate residual
    method over stretches of four, written out because SciPy's solvers sum through BLAS.
    """
    x, residual = np.zeros(len(source)), source.copy()
    enough = tolerance * tolerance * np.square(source).sum()
    done: list[tuple[ndarray, ndarray]] = []
    while np.square(residual).sum() > enough and len(done) < 250:
        move, ahead = residual, step(residual)
        for _ in range(3):
            move, ahead = move + ahead, step(ahead)
        effect = residual - ahead
        for old_move, old_effect in done:
            overlap = (effect * old_effect).sum()
            move, effect = move - overlap * old_move, effect - overlap * old_effect
        size = np.sqrt(np.square(effect).sum())
        done.append((move := move / size, effect := effect / size))
        length = (residual * effect).sum()
        x, residual = x + length * move, residual - length * effect
    return x


def flow_trees(leaf_size: int, n_trees: int) -> ExtraTrees:
    """Leaves follow the noise in the log, within limits: tiny ones can be loops with no way out,
    and huge ones hide where the policy goes."""
    size = min(max(leaf_size, 8), 128)
    return trees(size, n_trees, min_samples_leaf=size // 4 if size > 8 else 1)


def _inputs(folds: Folds, guide: ndarray, rng: np.random.Generator) -> list[ndarray]:
    """Return what the trees see of the states and the next states: ranks, and the guide's trend.

    A leaf is wide in each of many measurements. Without their linear score to split on, the chain
    would lose part of every step that the policy takes along all of them at once.
    """
    log = folds.log
    if folds.measured.sum() < 2 or not folds.onward.any():
        return folds.ranks
    rows = rng.permutation(len(log))
    slopes, only = (guide - guide.mean())[rows, None], np.zeros(len(log), np.int64)
    trend = trends(log.states[rows], slopes, only, 1) * folds.measured
    scores = ranked(*(extend(x, trend)[-1:].T for x in (log.states, log.next_states)))
    return [np.c_[x, z] for x, z in zip(folds.ranks, scores, strict=True)]


class Flow:
    """From any state, the chain goes on as does one of the log's rows in a similar state.

    Similar means sharing a leaf of a frozen forest, grown to predict ``guide``, a rough value of
    each row's state. Within a leaf, a row is drawn in proportion to its ``odds``, which may be 0.
    Arrays that go in and out have an entry for every row of the log.
    """

    def __init__(
        self, folds: Folds, odds: ndarray, guide: ndarray, forest: ExtraTrees,
        rng: np.random.Generator,
    ) -> None:  # fmt: skip
        self.rows = rows = np.flatnonzero(odds)
        self.odds, self.onward = odds[rows], folds.onward[rows].clip(max=MAX_GAMMA)
        self.states, following = _inputs(folds, guide, rng)
        # Where the guide is flat, a trace of noise keeps the trees splitting.
        targets = guide[rows] - guide.mean() + 1e-3 * (guide.std() or 1) * rng.random(len(rows))
        self.forest = Frozen.grown(forest.set_params(random_state=rng), self.states[rows], targets)
        self.there = self.forest.leaves(following)
        self.ahead = self.there.take(rows, axis=1)
        self.totals = self.forest.pool(self.forest.rows, self.odds).clip(min=1e-300)

    def _average(self, values: ndarray, leaves: ndarray) -> ndarray:
        table = self.forest.pool(self.forest.rows, self.odds * values) / self.totals
        return self.forest.read(leaves, table)

    def _spread(self, arrivals: ndarray, leaves: ndarray) -> ndarray:
        table = self.forest.pool(leaves, arrivals) / self.totals
        return self.odds * self.forest.read(self.forest.rows, table)

    def smooth(self, values: ndarray) -> ndarray:
        """Return the mean of the values over the rows like each one that has odds."""
        return self._average(values[self.rows], self.forest.rows)

    def values(self, rewards: ndarray) -> ndarray:
        """Return the chain's return from each next state."""
        own = solve(lambda x: self.onward * self._average(x, self.ahead), rewards[self.rows], 1e-3)
        return self._average(own, self.there)

    def entries(self, starts: ndarray, later: ndarray) -> ndarray:
        """Return the chance of taking each row first, when the chain is entered at the rows' states
        with the weights ``starts``, and at their next states with the weights ``later``."""
        entries, used = np.zeros(len(starts)), np.flatnonzero(starts)
        entries[self.rows] = self._spread(later, self.there)
        entries[self.rows] += self._spread(starts[used], self.forest.leaves(self.states[used]))
        return entries

    def visits(self, starts: ndarray, later: ndarray) -> ndarray:
        """Return each row's discounted visits, from the same entry on."""
        visits = self.entries(starts, later)
        visits[self.rows] = solve(
            lambda x: self._spread(self.onward * x, self.ahead), visits[self.rows], 1e-7
        )
        return visits.clip(min=0)
