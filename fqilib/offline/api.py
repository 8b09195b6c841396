"""The two ways in: learn a policy from a log and value it, or value the caller's own."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy import ndarray

from .. import checks
from ..fqi import progress_bar
from ..transitions import Transitions
from .describe import importance
from .evaluate import Evaluation, for_average
from .learn import Learned, learn
from .mask import Mask, follow, permitted
from .policy import Policy
from .report import PolicyResult, report
from .requirements import check
from .survey import Survey


def _along(log: Transitions, rules: list[Callable[[ndarray], ndarray]]) -> ndarray:
    """Return each rule's actions at each row's state, and at its next state unless terminal."""
    actions = np.empty((2, len(rules), len(log)), np.int64)
    for k, rule in enumerate(rules):
        actions[:, k] = rule(log.states)
        if not log.terminal.all():
            actions[1, k, ~log.terminal] = rule(log.next_states[~log.terminal])
    return actions


def _assess(
    survey: Survey, learned: Learned, policy: Policy, rng: np.random.Generator
) -> tuple[Evaluation, ndarray]:
    """Value each fold's policy on the rows that it never saw, and so the average ``policy``."""
    log, rows = survey.folds.log, range(len(survey.folds.log))
    here, there = _along(log, [member.choose for member in learned.members])
    q, own, theirs = policy.q.of(log.states), policy.choose(log.states), survey.folds.own(here)
    gains = q[rows, own] - q[rows, theirs]
    return for_average(survey.evaluate(here, there, policy.choose, rng), gains, own != theirs), own


def learn_policy(
    log: Transitions,
    gamma: float,
    *,
    allowed: Mask = None,
    random_state: checks.Seed = 0,
    progress: bool | None = None,
) -> PolicyResult:
    """Learn a policy from a log, and estimate its value from the same log.

    All rows serve both ends, but no row judges a policy that was learned from it. The policy uses
    only actions that the log takes in similar states. If the log cannot say what it is worth, the
    value is NaN, and a warning and a note give the cause.

    Parameters
    ----------
    log
        At most 2,000,000 transitions and 200 distinct actions. If it has no episodes, each row
        counts as one, and the value is an average over the rows' states.
    gamma
        The discount factor. It may be 1 if episodes come to an end, even if some are cut short.
    allowed
        Takes n states, as a DataFrame if the log came from one. Returns a dict from action to n
        flags, in which an action that is left out is allowed; or flags of shape (n, n_actions)
        in the order of ``log.action_set``.
    random_state, progress
        As in ``fitted_q_iteration``, but seeded by default.

    Returns
    -------
    PolicyResult
        The policy, its value and the logged behaviour's, with intervals and notes.

    Examples
    --------
    >>> log = fq.collect(fq.LeftOrRight(), n_episodes=400, random_state=0)
    >>> result = fq.learn_policy(log, gamma=0.75, allowed=lambda x: {2: x[:, 0] < 7})
    >>> result.policy([8.0])
    array([-2.])
    """
    layout, rng = check(log, gamma), np.random.default_rng(random_state)
    permitted(allowed, layout, log.states)  # A faulty mask should fail before the long work.
    with progress_bar(3, "learning and valuing", progress) as bar:
        s = Survey.of(log, layout, gamma, rng)
        bar.update()
        learned = learn(s.folds, layout, s.behaviour, allowed, s.leaf_size, s.noise, rng)
        bar.update()
        evaluation, actions = _assess(s, learned, learned.policy, rng)
    columns = importance(s.folds.log, layout, learned.policy.choose, rng)
    return report(s, learned.policy, evaluation, actions, columns, log.remarks, learned=True)


def evaluate_policy(
    log: Transitions,
    rule: Any,
    gamma: float,
    *,
    random_state: checks.Seed = 0,
    progress: bool | None = None,
) -> PolicyResult:
    """Estimate from a log what a rule is worth, beside the logged behaviour.

    A rule that was fitted to the rewards of this same log will look better than it is. The
    exception is a ``Policy``, which knows its log, and is then valued as ``learn_policy`` does it.

    Parameters
    ----------
    log, gamma, random_state, progress
        As in ``learn_policy``.
    rule
        A ``Policy``, or any function from n states to n actions. It gets a DataFrame of the state
        columns if the log came from one, and else an array of shape (n, d).

    Returns
    -------
    PolicyResult
        Its ``policy`` is the rule.

    Examples
    --------
    >>> log = fq.collect(fq.LeftOrRight(), n_episodes=400, random_state=0)
    >>> result = fq.evaluate_policy(log, lambda x: np.full(len(x), 2), gamma=0.75)
    >>> result.gain_interval[0] > 0
    True
    """
    layout, rng = check(log, gamma), np.random.default_rng(random_state)
    unknown: set[str] = set()
    choose = partial(follow, rule, layout, unknown)
    here, there = _along(log.in_order(), [choose])
    with progress_bar(2, "valuing", progress) as bar:
        s = Survey.of(log, layout, gamma, rng)
        bar.update()
        if learned := isinstance(rule, Policy) and rule.origin.get("log") == log.digest():
            folds = replace(s.folds, gamma=rule.origin["gamma"])
            again = learn(folds, layout, s.behaviour, rule.allowed, s.leaf_size, s.noise, rng)
            evaluation = _assess(s, again, rule, rng)[0]
        else:
            evaluation = s.evaluate(here, there, choose, rng)
    columns = importance(s.folds.log, layout, choose, rng)
    names = f"{', '.join(sorted(unknown)[:5])}, and the log has {layout.actions.tolist()}"
    remarks = [f"The rule takes {names}"] * bool(unknown) + log.remarks
    return report(s, rule, evaluation, here[0], columns, remarks, learned)
