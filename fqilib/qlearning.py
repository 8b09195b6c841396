"""The 2003 paper's baseline: Q-learning on a regular grid."""

from typing import Any

import numpy as np
from numpy import ndarray

from . import checks
from .fqi import layout_for
from .portable import jit
from .qfunction import QFunction
from .transitions import Transitions


@jit
def _learn(
    table: ndarray, cells: ndarray, actions: ndarray, rewards: ndarray, next_cells: ndarray,
    terminal: ndarray, gamma: float, alpha: float,
) -> None:  # fmt: skip
    for i in range(len(cells)):
        best = table[next_cells[i], 0]
        for j in range(1, table.shape[1]):
            best = max(best, table[next_cells[i], j])
        target = rewards[i] + (0.0 if terminal[i] else gamma * best)
        table[cells[i], actions[i]] += alpha * (target - table[cells[i], actions[i]])


@jit
def _cells(states: ndarray, bounds: ndarray, n_cells: int) -> ndarray:
    cells = np.zeros(len(states), np.int64)
    for j in range(len(bounds)):
        low, high = bounds[j]
        for i in range(len(states)):
            place = (states[i, j] - low) / (high - low) * n_cells
            cells[i] = cells[i] * n_cells + int(min(max(0.0, place), n_cells - 1))
    return cells


class _Grid:
    """One value per cell of a box. States outside the box belong to the nearest cell."""

    def __init__(self, bounds: ndarray, n_cells: int, values: ndarray) -> None:
        self.bounds, self.n_cells, self.values = bounds, n_cells, values

    def cell(self, states: ndarray) -> ndarray:
        return _cells(states, self.bounds, self.n_cells)

    def predict(self, states: ndarray) -> ndarray:
        return self.values[self.cell(states)]


def grid_q_learning(
    sample: Transitions, gamma: float, *, bounds: Any, n_cells: int, alpha: float = 0.1
) -> QFunction:
    """Run Q-learning once through the sample, in order, starting from Q = 0.

    Parameters
    ----------
    sample, gamma
        The four-tuples and the discount factor.
    bounds
        Shape (d, 2): the lowest and highest value of each state variable.
    n_cells
        The number of cells along each axis.
    alpha
        The share of the gap between Q and its target that one update closes.

    Returns
    -------
    QFunction
        The table, which is constant within each cell.

    Examples
    --------
    >>> sample = fq.Transitions([0.2, 0.3], ["go", "go"], [1, 1], [0, 0], terminal=True)
    >>> fq.grid_q_learning(sample, 0.9, bounds=[(0, 1)], n_cells=2, alpha=0.5)([0.1, 0.9])
    array([[0.75],
           [0.  ]])
    """
    layout, gamma = layout_for(sample, "per-action"), checks.discount(gamma)
    bounds, n_actions = checks.finite("bounds", bounds), len(layout.actions)
    if bounds.shape != (layout.width, 2) or not (bounds[:, 0] < bounds[:, 1]).all():
        raise ValueError(f"bounds must be {layout.width} pairs (low, high) with low < high.")
    if not 0 < alpha <= 1:
        raise ValueError(f"alpha must be in (0, 1], but got {alpha!r}.")
    size = checks.whole("n_cells", n_cells) ** layout.width
    checks.fits_in_memory(8 * size * n_actions, f"A grid of {size:,} cells")
    table = np.zeros((size, n_actions))
    grids = [_Grid(bounds, n_cells, table[:, j]) for j in range(n_actions)]
    cells, next_cells = grids[0].cell(sample.states), grids[0].cell(sample.next_states)
    _learn(
        table, cells, sample.action_index, sample.rewards, next_cells, sample.terminal, gamma, alpha
    )
    return QFunction(layout, grids, n_iterations=1)
