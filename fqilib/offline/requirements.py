"""Refuse a log that cannot be learned from as it stands, and say what to change."""

import numpy as np
import pandas as pd

from .. import checks
from ..fqi import layout_for
from ..qfunction import Layout
from ..transitions import Transitions
from .learn import MAX_ITERATIONS, NEGLIGIBLE
from .regress import best_leaf_size, boosted, forests
from .split import N_FOLDS, Folds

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


def require_order(folds: Folds) -> None:
    """Refuse episodes whose rows would lead to one another, but only in another order.

    Such an episode leaves each state as often as it enters it, but for the first and the last. With
    rows missing, not all of them will, and they are accepted unless they clearly run backwards.
    """
    log, episodes, inner = folds.log, folds.episodes, ~np.roll(folds.first, -1)
    broken = np.bincount(episodes, inner & ~folds.linked) > 0
    if not broken.any():
        return
    going, (here, there) = ~log.terminal, folds.keys
    visits = pd.Series(np.append(np.ones(len(log)), -np.ones(going.sum())))
    keys = [np.append(episodes, episodes[going]), np.append(here, there[going])]
    whole = visits.groupby(keys).sum().abs().groupby(level=0).sum().to_numpy() <= 2
    backwards = (inner & (np.roll(there, -1) == here)).sum() > 1.5 * folds.linked.sum() + 10
    if backwards or (broken & whole).sum() > max(0.9 * broken.sum(), 4):
        raise ValueError(
            f"In {broken.sum():,} of {len(broken):,} episodes, the next states show that "
            "the rows are not in time order, so the first state is unknown. Is the table newest "
            "first? Sort it, or pass time= to from_frame."
        )


def require_deadline_in_state(folds: Folds, layout: Layout, rng: np.random.Generator) -> None:
    """Refuse episodes that all end at one step, unless the state shows when that step has come."""
    steps = pd.Series(folds.episodes).groupby(folds.episodes).cumcount().to_numpy()
    last, ended = steps == steps.max(), 1.0 * folds.log.terminal
    if steps.max() == 0 or last.sum() < 10 or not ended[last].all():
        return
    size, misses = best_leaf_size(folds, layout, ended, rng)[0], []
    targets, rows = [ended] * N_FOLDS, np.flatnonzero(last)
    for qs, _ in boosted(folds, layout, targets, rng), forests(folds, layout, targets, size, rng):
        chances = folds.held_out([q.of for q in qs], folds.log.states[rows], rows)
        misses.append((1 - chances[np.arange(len(rows)), folds.log.action_index[rows]]).sum())
    if min(misses) > max(8, len(rows) / 5):
        raise ValueError(
            f"All {len(rows):,} episodes that reach step {steps.max() + 1} end there, but the "
            "state does not show the step, so a deadline would look like a risk. Add the step "
            "column to state=. If those episodes were only cut short, do not mark them as terminal."
        )
