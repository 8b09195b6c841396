"""The fitted Q iteration loop, and the rules that stop it."""

import math
import warnings
from collections.abc import Callable, Iterator
from itertools import count
from typing import Any

import numpy as np
from numpy import ndarray
from sklearn.exceptions import ConvergenceWarning
from tqdm import tqdm

from . import checks
from .forest import ExtraTrees, Frozen
from .qfunction import Layout, QFunction, fit_copy, seeded_copy
from .transitions import Transitions, distinct, read_actions

MAX_ACTIONS = 200


def progress_bar(total: int | None, label: str, progress: bool | None) -> tqdm:
    """A bar that appears after two seconds: on a terminal if ``progress`` is None."""
    disable = None if progress is None else not progress
    return tqdm(total=total, desc=label, delay=2, leave=False, disable=disable)


def layout_for(sample: Transitions, model: str, actions: Any = None) -> Layout:
    """Check a sample, a kind of model and its candidate actions against each other."""
    if not isinstance(sample, Transitions):
        raise TypeError(f"The sample must be a Transitions, but is a {type(sample).__name__}.")
    checks.one_of("model", model, ("per-action", "joint"))
    candidates = sample.action_set
    if actions is not None:
        if model != "joint":
            raise ValueError('actions= needs model="joint": a per-action model uses those logged.')
        given = read_actions(actions)
        same_kind = (given.dtype.kind == "U") == (candidates.dtype.kind == "U")
        if not len(given) or given.shape[1:] != candidates.shape[1:] or not same_kind:
            raise ValueError(f"actions= must list actions like the sample's {candidates[0]!r}.")
        candidates = distinct(given)[0]
    if len(candidates) > MAX_ACTIONS:
        raise ValueError(
            f"There are {len(candidates):,} distinct actions, and the limit is {MAX_ACTIONS}. If "
            "the action is a continuous quantity, round it to a few levels, or give "
            'fitted_q_iteration model="joint" and a short list of candidates in actions=.'
        )
    return Layout(candidates, model == "joint", sample.states.shape[1], sample.columns)


def _checked_regressor(regressor: Any, refit: str, layout: Layout, n: int) -> Any:
    """Return the regressor, if it suits the other options and the machine's memory."""
    checks.one_of("refit", refit, ("every", "doubling"))
    regressor = ExtraTrees() if regressor is None else regressor
    if isinstance(regressor, type) or not hasattr(regressor, "predict"):
        raise TypeError(f"regressor must be a scikit-learn regressor instance, not {regressor!r}.")
    if refit == "doubling" and type(regressor) is not ExtraTrees:
        raise TypeError(
            f'refit="doubling" freezes the trees of fqilib.ExtraTrees, and cannot freeze '
            f'{type(regressor).__name__}. Use refit="every" with this regressor.'
        )
    n_actions = len(layout.actions)
    n_inputs = layout.width + layout.joint * layout.action_inputs.shape[1]
    needed = 8.0 * n * (2 * n_actions + 2 * n_inputs * (1 + (n_actions if layout.joint else 1)))
    if isinstance(regressor, ExtraTrees):
        needed += regressor.bytes_needed(n)
        needed += (refit == "doubling") * 4 * n * regressor.n_estimators * (n_actions + 7)
    checks.fits_in_memory(needed, f"Learning from {n:,} rows with {n_actions} actions")
    return regressor


def bellman_targets(sample: Transitions, gamma: float, future: ndarray) -> ndarray:
    """Return r + gamma V(x') for each row, given V(x'). Nothing follows a terminal row."""
    return sample.rewards + gamma * np.where(sample.terminal, 0.0, future)


def _all_different(targets: ndarray) -> ndarray:
    """Part equal targets by a trace, so that trees split their rows. They may differ later."""
    return targets + 1e-12 * (abs(targets).max() or 1) * (np.arange(len(targets)) * 0.618034 % 1)


def iterate_q(
    sample: Transitions,
    gamma: float,
    n_iterations: int | None = None,
    *,
    regressor: Any = None,
    model: str = "per-action",
    actions: Any = None,
    backup: Callable[[ndarray], ndarray] | None = None,
    refit: str = "every",
    random_state: checks.Seed = None,
) -> Iterator[QFunction]:
    """Yield the fitted Q-functions for horizons 1, 2, 3, ...

    Each is a regression of r + gamma * max Q(x', u') on (x, u), where Q is the one before. The
    second term is left out on terminal rows. Earlier functions are not kept.

    Parameters
    ----------
    sample
        The four-tuples.
    gamma
        The discount factor, in [0, 1].
    n_iterations
        Where to stop. ``None`` goes on for ever.
    regressor
        Any scikit-learn regressor or pipeline; it is copied for each fit. The default is
        ``ExtraTrees()``.
    model
        ``"per-action"`` fits one regressor per action on x. ``"joint"`` fits one on (x, u).
    actions
        For the joint model, the candidates to maximise over. The default is the sample's actions.
    backup
        Replaces the maximum. It maps Q at all the next states, shape (n, n_actions), to their
        values, shape (n,). Use it to evaluate a fixed policy or to rule actions out.
    refit
        ``"every"`` grows new trees at each iteration, as the papers do. ``"doubling"`` grows them
        at N = 1, 2, 4, 8, ..., and in between changes only the values in their leaves. Those trees
        also split rows with equal targets. It is much faster, converges between regrowths, and
        needs ``ExtraTrees``.
    random_state
        Gives every fit a seed of its own, in place of any that the regressor has. With ``None``,
        a regressor that has a seed keeps it. This reaches every ``random_state`` among the
        regressor's parameters, including a splitter's, but no other source of chance.

    Examples
    --------
    >>> loop = fq.Transitions([0], ["stay"], [1], [0], terminal=False)
    >>> [q([0]).item() for q in fq.iterate_q(loop, gamma=0.5, n_iterations=3)]
    [1.0, 1.5, 1.75]
    """
    gamma, layout = checks.discount(gamma), layout_for(sample, model, actions)
    if n_iterations is not None:
        checks.whole("n_iterations", n_iterations)
    regressor = _checked_regressor(regressor, refit, layout, len(sample))
    # Inputs are the same at every iteration, so they are prepared once.
    groups, following = layout.training_sets(sample), layout.every_action(sample.next_states)
    rng, reseed = np.random.default_rng(random_state), random_state is not None

    def sequence() -> Iterator[QFunction]:
        targets = sample.rewards.copy()
        frozen: list[Frozen] = []
        for k in count(1):
            if refit == "every" or k == 1:
                models = [fit_copy(regressor, X, targets[rows], rng, reseed) for rows, X in groups]
            else:
                if k.bit_count() == 1:
                    frozen.clear()
                    y = _all_different(targets)
                    for rows, X in groups:
                        frozen.append(Frozen.grown(seeded_copy(regressor, rng, reseed), X, y[rows]))
                models = [f.refill(targets[g[0]]) for f, g in zip(frozen, groups, strict=True)]
            q = QFunction(layout, models, k)
            yield q
            if k == n_iterations:
                return
            values = q.at(following)
            del q, models  # Lets the old trees go before the new ones grow.
            future = values.max(axis=1) if backup is None else backup(values)
            targets = bellman_targets(sample, gamma, future)
            if not np.isfinite(targets).all():
                raise FloatingPointError(
                    f"The iteration diverged: the targets after step {k} are not finite. Use a "
                    "regressor that averages its targets, such as ExtraTrees."
                )

    return sequence()


def horizon_for(max_loss: float, gamma: float, reward_bound: float) -> int:
    """Return the least N at which the bound of 2005 eq. 9 is at most ``max_loss``.

    The bound is 2 gamma^N B_r / (1 - gamma)^2. It covers the loss from stopping at N, and not
    the loss from regression error.

    Parameters
    ----------
    max_loss
        The loss that is acceptable, in the units of a return.
    gamma, reward_bound
        The discount factor, below 1, and B_r, a bound on the absolute rewards.

    Examples
    --------
    >>> fq.horizon_for(0.016, gamma=0.5, reward_bound=2)
    10
    """
    if checks.discount(gamma) == 1:
        raise ValueError("With gamma = 1, no horizon can be worked out. Give n_iterations.")
    if not (max_loss > 0 and 0 <= reward_bound < math.inf):
        raise ValueError("max_loss must be positive, and reward_bound finite and not negative.")
    if 2 * gamma * reward_bound <= max_loss * (1 - gamma) ** 2:
        return 1
    return math.ceil(math.log(max_loss * (1 - gamma) ** 2 / (2 * reward_bound), gamma) - 1e-9)


def fitted_q_iteration(
    sample: Transitions,
    gamma: float,
    n_iterations: int | None = None,
    *,
    max_loss: float | None = None,
    tolerance: float | None = None,
    progress: bool | None = None,
    **options: Any,
) -> QFunction:
    """Run fitted Q iteration until a stopping rule fires, and return the last Q-function.

    Parameters
    ----------
    sample, gamma
        The four-tuples and the discount factor.
    n_iterations
        Stop at this horizon N.
    max_loss
        Stop at ``horizon_for(max_loss, gamma, B_r)``, with B_r the largest absolute reward.
    tolerance
        Stop once Q changes by less than this at every (x, u) of the sample. Refitted random
        trees may never settle, so this rule gives up with a warning at the horizon set by the
        other two or, without them, at twice the horizon that exact iteration would need.
    progress
        Whether a run of over two seconds shows a bar. By default it does on a terminal; pass
        ``True`` in a notebook.
    **options
        ``regressor``, ``model``, ``actions``, ``backup``, ``refit`` and ``random_state``, as in
        ``iterate_q``.

    Examples
    --------
    >>> loop = fq.Transitions([0], ["stay"], [1], [0], terminal=False)
    >>> fq.fitted_q_iteration(loop, gamma=0.9, tolerance=1e-6)([0]).round(4)
    array([[10.]])
    """
    qs = iterate_q(sample, gamma, **options)
    reward_bound = float(abs(sample.rewards).max())
    if tolerance is not None and not tolerance > 0:
        raise ValueError(f"tolerance must be positive, but got {tolerance!r}.")
    limits = [] if n_iterations is None else [checks.whole("n_iterations", n_iterations)]
    if max_loss is not None:
        limits.append(horizon_for(max_loss, gamma, reward_bound))
    if not limits and tolerance is None:
        raise ValueError("Give a stopping rule: n_iterations, max_loss or tolerance.")
    limit = min(limits) if limits else 2 * horizon_for(tolerance or 0, gamma, reward_bound)

    previous, probe = np.zeros(len(sample)), None
    with progress_bar(limit, "fitted Q iteration", progress) as bar:
        while True:
            q = next(qs)
            bar.update()
            if tolerance is not None:
                if options.get("actions") is None:
                    probe = probe or q.layout.own_action(sample.states, sample.action_index)
                else:
                    probe = probe or q.layout.every_action(sample.states)
                current = q.at(probe).T
                change, previous = abs(current - previous).max(), current
                if change < tolerance:
                    return q
                if q.n_iterations == limit:
                    message = f"Q still changed by {change:.3g} at iteration {limit}, the last."
                    warnings.warn(message, ConvergenceWarning, stacklevel=2)
            if q.n_iterations == limit:
                return q
            del q
