"""Run ``learn_policy`` on one log of a family, and set the result beside the truth."""

import warnings
from typing import Any

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.model_selection import KFold

import fqilib as fq

from .design import DESIGN
from .family import OneStep, Rule
from .unseen import UNSEEN

FAMILIES = DESIGN | UNSEEN


def baseline(log: fq.Transitions, rule: Rule) -> float:
    """A cross-fitted doubly robust estimate on scikit-learn's histogram boosting."""
    x, u, r, chosen = log.states, log.actions, log.rewards, rule(log.states)
    options = {"early_stopping": True, "random_state": 0}
    codes, scores = np.eye(len(log.action_set)), np.empty(len(log))
    for train, test in KFold(5, shuffle=True, random_state=0).split(x):
        q = HistGradientBoostingRegressor(**options).fit(np.c_[x, codes[u]][train], r[train])
        habit = HistGradientBoostingClassifier(**options).fit(x[train], u[train])
        chance = habit.predict_proba(x[test])[np.arange(len(test)), u[test]].clip(min=0.01)
        fitted = q.predict(np.c_[x, codes[chosen]][test])
        scores[test] = fitted + (u == chosen)[test] / chance * (r[test] - fitted)
    return scores.mean()


def trial(name: str, seed: int, compare: bool = False) -> dict[str, Any]:
    """With ``compare``, both estimators also value the policy on a second, independent log."""
    family = FAMILIES[name]
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "No estimate")
        result = fq.learn_policy(family.log(seed), family.gamma)
        (low, high), truth = result.interval, family.value(result.policy)
        row = {"family": name, "truth": truth, "error": result.value - truth}
        row |= {"covers": low <= truth <= high, "half": (high - low) / 2}
        row |= {"claims": result.gain_interval[0] > 0}
        if compare and isinstance(family, OneStep):
            second = family.log(seed + 40)
            row["ours"] = fq.evaluate_policy(second, result.policy, family.gamma).value - truth
            row["theirs"] = baseline(second, result.policy) - truth
    return row
