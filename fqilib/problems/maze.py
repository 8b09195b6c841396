"""The two-dimensional maze of Ernst (2005), rebuilt from the paper's text."""

from typing import Any

import numpy as np
from numpy import ndarray

from .. import checks
from ..portable import jit
from .problem import Problem, Step, one_action_each

CELLS = 50  # The test grid has spacing 1 / CELLS.
SHAPES = ("disc", "square", "diamond")


@jit
def _step(
    states: ndarray, moves: ndarray, patches: ndarray, shape: int, continuous: bool
) -> tuple[ndarray, ndarray]:
    next_states, rewards = np.empty_like(states), np.zeros(len(states))
    for i in range(len(states)):
        for x, y, height, radius in patches:
            a, b = abs(states[i, 0] - x), abs(states[i, 1] - y)
            distance = (np.sqrt(a * a + b * b), max(a, b), a + b)[shape] / radius
            if continuous:
                rewards[i] += height * (1 - distance) if distance < 1 - 1e-9 else 0.0
            # The margin keeps grid points on a patch's edge inside it, however they were rounded.
            elif distance <= 1 + 1e-9:
                rewards[i] += height
        for j in range(2):
            next_states[i, j] = min(max(states[i, j] + moves[i, j], 0.0), 1.0)
    return next_states, rewards


class Maze(Problem):
    """A point that moves left, down, up or right in the unit square, clipped at the walls.

    An action is the pair added to the state. The reward depends on the state before the move,
    and is zero outside a few patches. Nothing is terminal: an episode is one step from a uniform
    random state, cut short.

    Parameters
    ----------
    reward
        ``"continuous"`` makes each patch a cone, and ``"discontinuous"`` a plateau.
    step_size
        The length of a move.
    heights, radii, centres
        One entry per patch.
    shape
        The patches' outline: ``"disc"``, ``"square"`` or ``"diamond"``.

    Examples
    --------
    >>> fq.Maze().step([[0.1, 0.0]], [[-0.2, 0.0]])
    (array([[0., 0.]]), array([1.]), array([False]))
    """

    gamma = 0.5
    episode_length = 1

    def __init__(
        self,
        reward: str = "continuous",
        *,
        step_size: float = 0.2,
        heights: Any = (2.0, 1.0),
        radii: Any = (0.2, 0.2),
        centres: Any = ((0.0, 0.0), (1.0, 1.0)),
        shape: str = "disc",
    ) -> None:
        checks.one_of("reward", reward, ("continuous", "discontinuous"))
        checks.one_of("shape", shape, SHAPES)
        heights, radii = checks.finite("heights", heights), checks.finite("radii", radii)
        centres = checks.finite("centres", centres)
        if centres.shape != (len(heights), 2) or not heights.shape == radii.shape == (
            len(heights),
        ):
            raise ValueError("heights, radii and centres need one entry each per reward patch.")
        if not (step_size > 0 and np.isfinite(step_size) and (radii > 0).all()):
            raise ValueError("step_size and radii must be positive numbers.")
        self.reward, self.shape, self.step_size = reward, shape, step_size
        self.actions = step_size * np.array([(-1.0, 0.0), (0.0, -1.0), (0.0, 1.0), (1.0, 0.0)])
        self._patches = np.column_stack([centres, heights, radii])

    def initial_states(self, n: int, rng: np.random.Generator) -> ndarray:
        return rng.random((n, 2))

    def step(self, states: Any, actions: Any, random_state: checks.Seed = None) -> Step:
        states = checks.state_rows(states, 2)
        moves, shape = one_action_each(actions, states.shape), SHAPES.index(self.shape)
        next_states, rewards = _step(
            states, moves, self._patches, shape, self.reward == "continuous"
        )
        return next_states, rewards, np.zeros(len(states), bool)

    def tabulate(self) -> tuple[ndarray, ndarray, ndarray, ndarray]:
        """Describe the 0.02 test grid for ``ExactSolution``. Moves stay on it, so this is exact."""
        if abs(self.step_size * CELLS - round(self.step_size * CELLS)) > 1e-9:
            raise ValueError(f"step_size {self.step_size} leaves the grid: use a multiple of 0.02.")
        lattice = np.indices((CELLS + 1, CELLS + 1)).reshape(2, -1).T
        reached = (lattice[:, None] + np.rint(self.actions * CELLS).astype(int)).clip(0, CELLS)
        successors = reached[..., :1] * (CELLS + 1) + reached[..., 1:]
        states = lattice / CELLS
        rewards = np.column_stack([self.step(states, action)[1] for action in self.actions])
        return states, rewards, np.ones(successors.shape), successors
