"""Left or Right, a noisy problem from Ernst, Geurts and Wehenkel (JMLR, 2005)."""

from typing import Any

import numpy as np
from numpy import ndarray

from .. import checks
from .problem import Problem, Step, one_action_each

LENGTH, LEFT_PRIZE, RIGHT_PRIZE = 10.0, 50.0, 100.0


def _normal_below(z: ndarray) -> ndarray:
    """The standard normal distribution function, by series, since exp is not portable."""
    x, places = np.unique(z.clip(-8, 8), return_inverse=True)
    odd, even, integral, exponential = x, np.ones(len(x)), 0 * x, 0 * x
    for k in range(1, 150):
        integral, exponential = integral + odd, exponential + even
        odd, even = odd * x * x / (2 * k + 1), even * x * x / (2 * k)
    below = 0.5 + integral / exponential / np.sqrt(2 * np.pi)
    return np.maximum.accumulate(below.clip(0, 1))[places].reshape(z.shape)


class LeftOrRight(Problem):
    """A point on [0, 10] that moves by -2 or 2, plus standard normal noise.

    Leaving on the left pays 50 and on the right 100, and ends the episode. Episodes start at a
    uniform random state.

    Examples
    --------
    >>> fq.LeftOrRight().step([[9.9]], [2], random_state=0)[1]
    array([100.])
    """

    gamma = 0.75

    def __init__(self) -> None:
        self.actions = np.array([-2.0, 2.0])

    def initial_states(self, n: int, rng: np.random.Generator) -> ndarray:
        return LENGTH * rng.random((n, 1))

    def step(self, states: Any, actions: Any, random_state: checks.Seed = None) -> Step:
        x = checks.state_rows(states, 1)[:, 0]
        noise = np.random.default_rng(random_state).standard_normal(len(x))
        x = x + one_action_each(actions, x.shape) + noise
        rewards = LEFT_PRIZE * (x < 0) + RIGHT_PRIZE * (x > LENGTH)
        return x[:, None], rewards, rewards != 0

    def tabulate(self) -> tuple[ndarray, ndarray, ndarray, None]:
        """Describe the problem for ``ExactSolution``, rounding states to multiples of 0.02."""
        x = np.arange(501) / 50
        edges = np.concatenate([[0], (x[1:] + x[:-1]) / 2, [LENGTH]])
        below = _normal_below(edges - (x[:, None] + self.actions)[..., None])
        rewards = LEFT_PRIZE * below[..., 0] + RIGHT_PRIZE * (1 - below[..., -1])
        return x[:, None], rewards, np.diff(below), None
