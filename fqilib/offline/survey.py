"""Everything that can be said of a log before a policy is chosen."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy import ndarray

from ..fqi import bellman_targets
from ..qfunction import Layout
from ..transitions import Transitions
from .behaviour import Behaviour
from .estimate import Estimate
from .evaluate import Evaluation, evaluate, evaluate_logged, unless_hidden, with_replay
from .regress import best_leaf_size
from .replay import replay
from .requirements import require_deadline_in_state, require_order
from .split import Folds
from .values import Course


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
        require_order(folds)
        require_deadline_in_state(folds, layout, rng.spawn(1)[0])
        behaviour = Behaviour.of(folds, layout, rng)
        if folds.log.propensities is not None:
            folds = replace(folds, weights=behaviour.chance / folds.log.propensities)
        logged, misfit = evaluate_logged(folds, behaviour, rng)
        # The logged behaviour's values stand in for any policy's, to give targets as noisy.
        targets = bellman_targets(folds.log, folds.gamma, logged.values.there)
        leaf_size, error = best_leaf_size(folds, layout, targets, rng)
        noise = min(np.sqrt(error), logged.values.residuals.std())
        return cls(layout, folds, behaviour, logged, misfit, leaf_size, noise)

    def evaluate(
        self,
        here: ndarray,
        there: ndarray,
        choose: Callable[[ndarray], ndarray],
        rng: np.random.Generator,
    ) -> Evaluation:
        """Value the policy that takes these actions at each row's state and next state. They
        have shape (1, n), or (N_FOLDS, n) if each fold has a policy of its own. ``choose`` gives
        its action in any state."""
        folds, own = self.folds, self.folds.own(here)
        odds = (folds.log.action_index == own) * folds.weights / self.behaviour.chance
        # Where staying put is luck, some state's few rows will all have stayed. They are no loop.
        leaf_size = max(self.leaf_size, 32 * folds.lingers)
        course = Course(self.layout, own, folds.own(there), odds, leaf_size)
        evaluation = evaluate(folds, self.behaviour, course, here, rng)
        evaluation = with_replay(evaluation, replay(folds, choose, rng))
        return unless_hidden(folds, evaluation, self.misfit)
