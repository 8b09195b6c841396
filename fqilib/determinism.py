"""Tell whether a sample can have come from a deterministic system."""

import numpy as np
import pandas as pd
from numpy import ndarray
from scipy.spatial import KDTree

from .transitions import Transitions

N_ROWS, N_PROBES = 8000, 4000  # Enough rows of one action to search, and to search from.
FAR = 32  # The nearest neighbour is compared with this one.
REASON = "Selection would mistake noise for error."


def _outcomes(sample: Transitions, rows: ndarray) -> ndarray:
    ended = sample.terminal[rows, None]
    return np.hstack([sample.rewards[rows, None], ended, sample.next_states[rows] * ~ended])


def _refuse_repeats(sample: Transitions) -> None:
    """Refuse a sample in which one state and action have two outcomes."""
    # Hashing one column rules out most rows far faster than sorting them all.
    rows = np.flatnonzero(pd.Series(sample.states[:, 0]).duplicated(keep=False))
    inputs = np.column_stack([sample.states[rows], sample.action_index[rows]])
    order = np.lexsort(inputs.T)
    rows, inputs = rows[order], inputs[order]
    outcomes = _outcomes(sample, rows)
    differ = ~np.isclose(outcomes[1:], outcomes[:-1], rtol=1e-12, atol=0).all(axis=1)
    if (clash := differ & (inputs[1:] == inputs[:-1]).all(axis=1)).any():
        i = clash.argmax()
        raise ValueError(
            f"The system is not deterministic: rows {rows[i]} and {rows[i + 1]} have the same "
            f"state and action but different outcomes. {REASON}"
        )


def _refuse_scatter(sample: Transitions, rows: ndarray) -> None:
    """Refuse rows of one action whose outcomes draw no closer as their states do.

    Without noise, the mean gap between two outcomes shrinks in proportion to the distance, even
    across jumps. Noise is clear if the gap shrinks more slowly than the distance's fourth root.
    """
    points = pd.DataFrame(sample.states[rows]).rank().to_numpy()
    probes = np.arange(0, len(rows), -(-len(rows) // N_PROBES))
    distances, others = KDTree(points).query(points[probes], [2, FAR + 1])
    closer = distances[:, 0].sum() / (distances[:, 1].sum() or 1)
    outcomes = _outcomes(sample, rows)
    near, far = (abs(outcomes[other] - outcomes[probes]) for other in others.T)
    excess = near - np.sqrt(np.sqrt(closer)) * far
    noisy = excess.mean(axis=0) * np.sqrt(len(probes)) > 3 * excess.std(axis=0)
    if 0 < closer < 0.6 and noisy.any():
        what = ["rewards", "endings", "next states"][min(noisy.argmax(), 2)]
        raise ValueError(
            f"The system is not deterministic: under action {sample.actions[rows[0]].tolist()!r}, "
            f"the {what} of the closest states differ about as much as those of states "
            f"{1 / closer:.0f} times as far apart. {REASON}"
        )


def require_deterministic(sample: Transitions) -> None:
    """Raise if the sample is clearly noisy. Noise can hide in a sparse one."""
    _refuse_repeats(sample)
    for action in np.flatnonzero(np.bincount(sample.action_index) > 8 * FAR):
        rows = np.flatnonzero(sample.action_index == action)
        _refuse_scatter(sample, rows[:: -(-len(rows) // N_ROWS)])
