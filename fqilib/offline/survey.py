"""Everything that can be said of a log before a policy is chosen."""

from dataclasses import dataclass, replace

import numpy as np
from numpy import ndarray

from .. import checks
from ..fqi import bellman_targets, layout_for
from ..qfunction import Layout
from ..transitions import Transitions
from .behaviour import Behaviour
from .estimate import Estimate
from .evaluate import Evaluation, evaluate, evaluate_logged, unless_hidden
from .learn import MAX_ITERATIONS, NEGLIGIBLE
from .regress import best_leaf_size
from .split import N_FOLDS, Folds
from .values import Course

MAX_ROWS = 2_000_000


def check(log: Transitions, gamma: float) -> Layout:
    """Refuse a log past the limits, or whose returns are not defined."""
    layout, gamma = layout_for(log, "per-action"), checks.discount(gamma)
    if len(log) > MAX_ROWS:
        raise ValueError(f"The log has {len(log):,} rows, and the limit is {MAX_ROWS:,}.")
    size = len(log) * N_FOLDS * (800 + 40 * len(layout.actions) + 16 * layout.width)
    checks.fits_in_memory(size, f"Learning from {len(log):,} rows")
    if not log.terminal.any() and gamma**MAX_ITERATIONS > NEGLIGIBLE:
        raise ValueError(
            f"With gamma = {gamma:g}, rewards over {MAX_ITERATIONS:,} steps ahead still count, and "
            "no row of the log is terminal. Mark the endings, or use a smaller gamma."
        )
    return layout


@dataclass(frozen=True)
class Survey:
    """The folds, the logged behaviour and its value, and the leaf size and noise of a target."""

    layout: Layout
    folds: Folds
    behaviour: Behaviour
    logged: Evaluation
    misfit: Estimate
    leaf_size: int
    noise: float

    @classmethod
    def of(
        cls, log: Transitions, layout: Layout, gamma: float, rng: np.random.Generator
    ) -> "Survey":
        folds = Folds.of(log, float(gamma), rng)
        behaviour = Behaviour.of(folds, layout, rng)
        if folds.log.propensities is not None:
            folds = replace(folds, weights=behaviour.chance / folds.log.propensities)
        logged, misfit = evaluate_logged(folds, behaviour, rng)
        # The logged behaviour's values stand in for any policy's, to give targets as noisy.
        targets = bellman_targets(folds.log, folds.gamma, logged.values.there)
        leaf_size, error = best_leaf_size(folds, layout, targets, rng)
        noise = min(np.sqrt(error), logged.values.residuals.std())
        return cls(layout, folds, behaviour, logged, misfit, leaf_size, noise)

    def evaluate(self, here: ndarray, there: ndarray, rng: np.random.Generator) -> Evaluation:
        """Value the policy that takes these actions at each row's state and next state."""
        odds = (self.folds.log.action_index == here) * self.folds.weights / self.behaviour.chance
        course = Course(self.layout, here, there, odds, self.leaf_size)
        return unless_hidden(evaluate(self.folds, self.behaviour, course, rng), self.misfit)
