"""Learn a policy for each fold, and average them into the one that is returned."""

from dataclasses import dataclass, replace

import numpy as np
from numpy import ndarray

from ..forest import side_by_side
from ..fqi import bellman_targets, iterate_q
from ..qfunction import Layout
from ..transitions import Transitions
from .behaviour import Behaviour
from .mask import Mask, permitted
from .policy import Policy
from .regress import average, beats, boosted, forests, trees
from .split import N_FOLDS, Folds

MAX_ITERATIONS = 5000
NEGLIGIBLE = 1e-3  # A discount that ends the iteration.
# Undiscounted, dithering looks as good as collecting a reward. So with gamma = 1, learning
# discounts by this much over an episode of the usual length. The estimate does not.
HASTE = 0.02


@dataclass(frozen=True)
class Learned:
    """The policy, and the folds' own, of which it is the average."""

    policy: Policy
    members: list[Policy]


def _iterate(
    folds: Folds, train: ndarray, handicaps: ndarray, leaf_size: int, rng: np.random.Generator
) -> tuple[ndarray, int]:
    """Run fitted Q iteration on some rows. Return the next targets of all rows, and their N."""
    log, gamma, level = folds.log, folds.gamma, folds.level
    # Values are learned relative to a level that moves with any constant added to them all.
    if gamma == 1:
        gamma, level = 1 - HASTE * log.terminal.mean(), log.rewards[log.terminal].min()
    rewards = log.rewards - level * (1 - folds.onward)
    arrays = log.states, log.action_index, rewards, log.next_states, log.terminal
    sample, marks = Transitions(*(a[train] for a in arrays)), np.asfortranarray(handicaps[train])
    recent, settled = [np.zeros(len(sample))] * 2, set()

    def backup(values: ndarray) -> ndarray:
        recent[:] = recent[1], (values - marks).max(axis=1) * ~sample.terminal
        return recent[1]

    for q in iterate_q(
        sample, gamma, MAX_ITERATIONS, regressor=trees(leaf_size), backup=backup, refit="doubling",
        random_state=rng,
    ):  # fmt: skip
        n = q.n_iterations
        if n > 2 and n * abs(recent[1] - recent[0]).max() <= np.ptp(recent[1]) / 100:
            settled.add((n - 1).bit_length())
        # Frozen trees may settle only because their splits are stale, so two forests must.
        if len(settled) == 2 or gamma**n <= NEGLIGIBLE:
            break
    future = (q.of(log.next_states) - handicaps).max(axis=1) * (gamma / folds.gamma)
    return bellman_targets(log, folds.gamma, future + level), n + 1


def learn(
    folds: Folds, layout: Layout, behaviour: Behaviour, allowed: Mask, leaf_size: int,
    noise: float, rng: np.random.Generator,
) -> Learned:  # fmt: skip
    """``noise`` is the scatter of a target. Each action is marked down by its standard error."""
    log, seeds = folds.log, rng.spawn(N_FOLDS)
    supports = [replace(s, caution=float(noise / np.sqrt(len(log)))) for s in behaviour.supports]
    runs = [(log.rewards, 1)] * N_FOLDS
    if folds.onward.any():
        flags = np.ones((len(log), len(layout.actions)), bool)
        flags[~log.terminal] = permitted(allowed, layout, log.next_states[~log.terminal])

        def run(k: int) -> tuple[ndarray, int]:
            handicaps = supports[k].handicaps(log.next_states, flags)
            return _iterate(folds, folds.trains[k], handicaps, leaf_size, seeds[k])

        runs = side_by_side(run, N_FOLDS)
    # The last regression decides the actions, and the held-out rows decide how it is made.
    targets, lengths = zip(*runs, strict=True)
    # An action that was a foregone conclusion says more about its state than about itself.
    doubts = 1 - behaviour.chance
    qs, error = boosted(folds, layout, targets, rng, doubts / (doubts.mean() or 1))
    rivals, their_error = forests(folds, layout, targets, leaf_size, rng)
    qs = rivals if beats(their_error, error, len(log)) or not folds.large_enough else qs
    support = replace(supports[0], model=average([s.model for s in supports]))
    members = [Policy(q, s, allowed, {}) for q, s in zip(qs, supports, strict=True)]
    origin = {"log": log.digest(), "gamma": folds.gamma}
    return Learned(Policy(average(qs, max(lengths)), support, allowed, origin), members)
