"""What a result says, and which way of valuing a rule it comes from."""

import numpy as np
import pandas as pd
import pytest

import fqilib as fq

from .test_estimates import always, bandit

RNG = np.random.default_rng(0)
X, U, NOISE = RNG.random((600, 2)), RNG.integers(2, size=600), RNG.normal(size=600)
WORSE, UNCLEAR = "appears to be worse", "does not show"


@pytest.mark.parametrize("effect, verdict", [(1, []), (0, [UNCLEAR]), (-1, [WORSE])])
def test_the_report_says_which_way_the_gain_points(effect, verdict):
    text = " ".join(fq.evaluate_policy(bandit(X, U, effect * U + NOISE), always(1), 1).notes)
    assert [words for words in (WORSE, UNCLEAR) if words in text] == verdict
    assert "shuffling" not in text


def test_a_narrow_interval_on_a_large_value_keeps_its_digits():
    result = fq.evaluate_policy(bandit(X, U, 5000 + NOISE), always(1), 1)
    assert "{:,.2f} to {:,.2f}".format(*result.interval) in repr(result)


def test_of_many_actions_the_most_used_are_shown():
    u = np.arange(600) % 24
    names = np.array([f"drug {j}." for j in range(12)])[np.where(u < 12, u, 11)]
    text = repr(fq.evaluate_policy(bandit(X, names, NOISE), always("drug 5."), 1))
    assert text.count("drug ") == 8 and "drug 11." in text and "drug 5." in text


def test_an_unknown_action_counts_for_no_logged_one():
    with pytest.warns(UserWarning, match="No estimate"):
        result = fq.evaluate_policy(bandit(X, U, NOISE), lambda x: np.where(x[:, 0] < 0.5, 1, 7), 1)
    assert result.actions.recommended.tolist() == [0, (X[:, 0] < 0.5).mean()]


def test_choice_is_the_share_of_states_with_several_candidates():
    result = fq.learn_policy(bandit(X, U, NOISE), 1, allowed=lambda x: {1: x[:, 0] < 0.3})
    assert result.coverage["choice"] == pytest.approx((X[:, 0] < 0.3).mean(), abs=0.02)


def test_importance_is_ranked_and_does_not_depend_on_the_order_of_the_log():
    x = np.column_stack([X[:, 0], np.arange(600)])
    log = fq.Transitions(x, U, NOISE, x, True, episodes=np.arange(600))
    shares = fq.evaluate_policy(log, lambda x: 1 * (x[:, 1] < 300), 1).importance
    assert shares.index.tolist() == [1, 0] and shares[1] == pytest.approx(0.5, abs=0.1)


def test_a_rule_may_refuse_a_shuffled_state():
    table = {(0, 0): 0, (1, 1): 1}
    log = bandit(np.round(X[:, [0, 0]]), U, NOISE)
    result = fq.evaluate_policy(log, lambda x: [table[tuple(row)] for row in x], 1)
    assert result.importance.isna().all() and np.isfinite(result.value)


def test_the_logged_behaviour_may_lack_an_estimate_too():
    x = X[:, 0]
    with pytest.warns(UserWarning, match="No estimate"):
        result = fq.evaluate_policy(fq.Transitions(x, U, NOISE, x + 5), always(1), 0.9)
    assert np.isnan(result.logged_value) and "for the logged behaviour: for" in result.notes[1]


@pytest.mark.parametrize("n_episodes, length", [(23, 10), (33, 3)])
def test_too_few_episodes_or_too_few_rows_are_too_small(n_episodes, length):
    episodes = np.arange(n_episodes).repeat(length)
    log = fq.Transitions(0 * episodes, 0 * episodes, episodes, 0 * episodes, episodes=episodes)
    with pytest.warns(UserWarning, match="too small"):
        assert not any("logged behaviour:" in note for note in fq.learn_policy(log, 0.5).notes)


def test_on_its_own_log_a_policy_keeps_its_mask_and_its_gamma():
    # Waiting a step pays 3 in place of 1. That is worth it at gamma = 0.9, but not at 0.2.
    rows = [(0, 0, 1, 0, True), (0, 1, 0, 1, False), (1, 0, 3, 1, True), (1, 1, 9, 1, True)]
    log = fq.Transitions(*zip(*rows * 50, strict=True))
    policy = fq.learn_policy(log, 0.9, allowed=lambda x: {1: x[:, 0] == 0}).policy
    assert fq.evaluate_policy(log, policy, 0.2).value == pytest.approx((0.6 + 3) / 2, abs=0.01)


def test_on_another_log_a_policy_is_not_learned_again():
    policy = fq.learn_policy(bandit(X, U, 1.0 * U), 1).policy
    assert fq.evaluate_policy(bandit(X, U, -1.0 * U), policy, 1).value == pytest.approx(-1)


def test_a_rule_is_matched_to_the_rows_of_interleaved_episodes():
    frame = pd.DataFrame({"id": np.arange(600) % 200, "x": X[:, 0].round(), "u": U})
    frame["r"], frame["y"] = 1.0 * (frame.x == frame.u), frame.x.shift(-200, fill_value=0)
    names = dict(state="x", action="u", reward="r", next_state="y", episode="id", terminal=False)
    log = fq.Transitions.from_frame(frame, **names)
    result = fq.evaluate_policy(
        log[np.argsort(np.arange(600) % 3, kind="stable")], lambda s: s.x, 0
    )
    assert result.value == pytest.approx(1)
