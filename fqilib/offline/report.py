"""The result of valuing a policy, and every sentence that it prints."""

import textwrap
import warnings
from dataclasses import dataclass, field
from html import escape
from math import floor, isnan, log10, nan
from typing import Any

import pandas as pd
from numpy import ndarray

from .describe import action_shares
from .estimate import Estimate
from .evaluate import MIN_EFFECTIVE, Evaluation
from .policy import Policy
from .split import MIN_EPISODES, MIN_ROWS, N_FOLDS
from .survey import Survey

N_SHOWN = 8  # The most actions that a result prints.
CAUSES = {
    "small": f"the log is too small. An estimate needs {MIN_EPISODES} episodes and {MIN_ROWS} "
    "rows. If the episodes are few but long, give next states, and name each row as an episode.",
    "endless": "as far as the log shows, its episodes may never end. Use a smaller gamma.",
    "untried": "for {:.0%} of its time it would take an action that the log does not take in such "
    "states. Follow the logged practice there, or log a trial of that action.",
    "outside": "for {:.0%} of its time it would be in states beyond those where the log has "
    "decisions. Log longer episodes, use a smaller gamma, or mark the last step as terminal if "
    "nothing follows it.",
    "thin": "its value would rest on the equivalent of {:.0f} episodes, and an interval needs "
    f"{MIN_EFFECTIVE}. Log more episodes that act as it does.",
    "hidden": "the state does not predict the future. From the same state, early and late steps of "
    "an episode lead to returns that differ by {:.3g} or more. Add the step, or a summary of the "
    "episode so far, to the state.",
}


@dataclass(repr=False)
class PolicyResult:
    """A policy, and an estimate of its value from a log.

    Attributes
    ----------
    policy
        The ``Policy``, or the rule that was given to ``evaluate_policy``.
    value, interval
        The expected return from the first states, and a 95% interval. NaN if the log cannot say.
    logged_value, logged_interval
        The same for the behaviour in the log.
    gain_interval
        A 95% interval for ``value - logged_value``.
    coverage
        Three shares: ``"agreement"``, of the rows in which the log took the policy's action;
        ``"supported"``, of the policy's discounted time for which the log has evidence; and, for a
        ``Policy``, ``"choice"``, of the rows in which it had more than one action to choose from.
    leaf_size, n_iterations
        The n_min that suits the log, and the N of the policy's Q-function (0 for another rule).
    actions
        A DataFrame with a row for each logged action: the share of the log's states in which it was
        ``logged``, and in which it is ``recommended``.
    importance
        A Series with the state columns, those that matter most first: the share of the policy's
        choices that change when that column is shuffled. NaN if a mask or rule refuses such states.
    notes
        Sentences on how the estimate was made, and what to beware of.

    Examples
    --------
    >>> log = fq.collect(fq.LeftOrRight(), n_episodes=400, random_state=0)
    >>> result = fq.learn_policy(log, gamma=0.75)
    >>> result.interval[0] > result.logged_value
    True
    """

    policy: Any
    leaf_size: int
    n_iterations: int
    value: float = nan
    interval: tuple[float, float] = (nan, nan)
    logged_value: float = nan
    logged_interval: tuple[float, float] = (nan, nan)
    gain_interval: tuple[float, float] = (nan, nan)
    coverage: dict[str, float] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    actions: pd.DataFrame = field(default_factory=pd.DataFrame)
    importance: pd.Series = field(default_factory=pd.Series)

    def _rows(self) -> list[tuple[str, str, str]]:
        rows = [
            ("Policy", self.value, self.interval),
            ("Logged behaviour", self.logged_value, self.logged_interval),
            ("Gain", self.value - self.logged_value, self.gain_interval),
        ]
        if not (rows := [row for row in rows if not isnan(row[1])]):
            return []
        digits = max(0, 3 - floor(log10(max(abs(x) for row in rows for x in row[2]) or 1)))
        if width := rows[0][2][1] - rows[0][2][0]:
            digits = max(digits, min(1 - floor(log10(width)), 4))
        return [("", "Expected return", "95% interval")] + [
            (name, f"{value:z,.{digits}f}", f"{low:z,.{digits}f} to {high:z,.{digits}f}")
            for name, value, (low, high) in rows
        ]

    def _tables(self) -> list[list[tuple[str, str, str]]]:
        top = self.actions.loc[self.actions.max(axis=1).nlargest(N_SHOWN).index]
        shares = [(str(name), f"{a:.0%}", f"{b:.0%}") for name, a, b in top.itertuples()]
        return [
            rows for rows in (self._rows(), [("Action", "Logged", "Recommended"), *shares]) if rows
        ]

    def __repr__(self) -> str:
        tables = ["\n".join(f"{a:<17}{b:>16}   {c}" for a, b, c in rows) for rows in self._tables()]
        return "\n\n".join([*tables, "\n".join(textwrap.fill(note, 80) for note in self.notes)])

    def _repr_html_(self) -> str:
        html = ""
        for rows in self._tables():
            html += '<table class="dataframe tex2jax_ignore mathjax_ignore">'
            for i, row in enumerate(rows):
                tag = "td" if i else "th"
                html += f"<tr>{''.join(f'<{tag}>{escape(cell)}</{tag}>' for cell in row)}</tr>"
            html += "</table>"
        plain = '<p class="tex2jax_ignore mathjax_ignore">{}</p>'
        return html + "".join(plain.format(escape(note)) for note in self.notes)


def report(
    survey: Survey, policy: Any, evaluation: Evaluation, actions: ndarray, importance: pd.Series,
    remarks: list[str], learned: bool,
) -> PolicyResult:  # fmt: skip
    """Put the estimates into words. ``actions`` are the policy's at the log's states."""
    log, own, logged = survey.folds.log, evaluation.estimate, survey.logged.estimate
    result = PolicyResult(policy, survey.leaf_size, 0, importance=importance)
    result.actions = action_shares(log, actions)
    agreement, notes = float((actions == log.action_index).mean()), result.notes
    result.coverage = {"agreement": agreement, "supported": float(1 - evaluation.unseen)}
    if isinstance(policy, Policy):
        shown = log.columns.decode(log.states) if log.columns else log.states
        result.n_iterations = policy.q.n_iterations
        result.coverage["choice"] = float((policy.candidates(shown).sum(axis=1) > 1).mean())
    unit, starts = ("rows", "states") if log.episodes is None else ("episodes", "first states")
    notes.append(
        f"Returns are from the {starts} of {survey.folds.first.sum():,} {unit}, with gamma = "
        f"{survey.folds.gamma:g}. "
        + (
            f"Each of {N_FOLDS} folds judged a policy learned from the others."
            if learned
            else "A rule that was fitted to this log's rewards will look better than it is."
        )
    )
    if isinstance(logged, Estimate):
        result.logged_value, result.logged_interval = logged.value, logged.interval
    elif logged.cause != "small":
        cause = CAUSES[logged.cause].format(logged.amount)
        notes.append(f"No estimate for the logged behaviour: {cause}")
    if isinstance(own, Estimate):
        result.value, result.interval = own.value, own.interval
        notes.append(
            f"The log took the policy's action in {agreement:.0%} of rows. The estimate rests on "
            f"the equivalent of {evaluation.effective:,.0f} {unit}."
        )
    else:
        notes.append(f"No estimate for the policy: {CAUSES[own.cause].format(own.amount)}")
        warnings.warn(notes[-1], stacklevel=3)
    if isinstance(own, Estimate) and isinstance(logged, Estimate):
        low, high = result.gain_interval = (own - logged).interval
        if high < 0:
            notes.append("This policy appears to be worse than the logged behaviour.")
        elif low <= 0:
            notes.append("The log does not show that this policy beats the logged behaviour.")
    if len(strongest := importance[importance >= 0.005].head(3)):
        listed = ", ".join(f"{name!r} ({share:.0%})" for name, share in strongest.items())
        notes.append(f"Columns whose shuffling changes the most choices: {listed}.")
    notes += [f"{remark}." for remark in remarks]
    return result
