"""Each of the offline stages' special rules, on a log or a value for which it matters."""

from types import SimpleNamespace

import numpy as np
import pytest

import fqilib as fq
from fqilib.fqi import layout_for
from fqilib.offline.behaviour import Behaviour, Support, _least
from fqilib.offline.estimate import Estimate
from fqilib.offline.evaluate import (
    Evaluation,
    _conclude,
    _visits,
    for_average,
    unless_hidden,
)
from fqilib.offline.flow import Flow, _inputs, flow_trees
from fqilib.offline.regress import best_leaf_size, boosted
from fqilib.offline.split import Folds
from fqilib.offline.survey import Survey
from fqilib.offline.values import Course, Values, fit_values

from .test_estimates import always, bandit, covers, half


def folds_of(log, gamma):
    return Folds.of(log, gamma, np.random.default_rng(0))


def test_folds_that_disagree_widen_the_interval():
    n, residuals = 400, np.random.default_rng(0).normal(size=400)
    plain = Evaluation(Estimate(residuals / n), np.full(n, 1 / n), Values(None, None, residuals))
    width = half(plain.estimate.interval)
    unsteady = for_average(plain, np.zeros(n), np.ones(n, bool)).estimate
    assert half(unsteady.interval) == pytest.approx(np.sqrt(2) * width, rel=0.01)
    better = for_average(plain, np.full(n, 0.5), np.zeros(n, bool)).estimate
    assert np.subtract(better.interval, plain.estimate.interval) == pytest.approx([0, 0.5])


@pytest.mark.parametrize(
    "size, noise, scale, withdrawn",
    [(3, 0.1, 1, True), (0.5, 0.01, 1, False), (3, 1, 1, False), (3, 0.1, 1e-12, False)],
)
def test_only_a_sure_and_material_misfit_withdraws_an_estimate(size, noise, scale, withdrawn):
    scatter = np.resize([0.1, -0.1], 100)  # Terms with a standard error of 1.
    folds = folds_of(bandit(scatter, 0 * scatter, scatter), 1)
    misfit = Estimate(scale * (size / 100 + noise * scatter))
    after = unless_hidden(folds, Evaluation(Estimate(scale * scatter), None, None), misfit)
    assert isinstance(after.estimate, Estimate) != withdrawn
    if size < 1:
        assert after.estimate.slack == pytest.approx([size, size])


def test_a_row_is_weighed_by_where_its_own_folds_policy_goes():
    # From state 0, action u leads to state 1 + u. Even folds go to state 1, and odd ones to 2.
    u = np.arange(600) % 2
    x, y = np.column_stack([0 * u, 1 + u]).ravel(), np.column_stack([1 + u, 0 * u]).ravel()
    log = fq.Transitions(x, np.where(x, 0, u.repeat(2)), 0 * x, y, x > 0, np.arange(600).repeat(2))
    folds = folds_of(log, 1)
    members = np.array([np.where(x, 0, k % 2) for k in range(6)])
    here = folds.own(members)
    course = Course(folds.blind, here, here, 1.0 * (here == log.actions), 8)
    visits = _visits(folds, course, members, 1.0 * x, np.random.default_rng(0))
    assert visits[x == 2 - folds.fold % 2].sum() == 0
    assert visits[x == 1 + folds.fold % 2].sum() == pytest.approx(1, abs=0.1)


def test_the_chain_finds_where_the_policy_goes_even_if_values_are_flat_and_noisy():
    x = np.random.default_rng(0).random(8000)
    folds = folds_of(fq.Transitions(x, 0 * x, 0 * x, 0.9 + x / 10), 0.9)
    flow = Flow(folds, np.ones(8000), 0 * x, flow_trees(8192, 8), np.random.default_rng(0))
    assert flow.visits(folds.starts, 0 * x)[x > 0.89].sum() == pytest.approx(9.11, abs=0.15)


def test_on_a_noisy_log_a_few_rows_do_not_make_a_loop():
    x = np.append(np.arange(400) % 2, [5, 5])  # State 5 was seen twice, and led to itself.
    folds = folds_of(fq.Transitions(x, 0 * x, x, x, x < 5), 1)
    flow = Flow(folds, np.ones(402), 1.0 * x, flow_trees(128, 8), np.random.default_rng(0))
    assert flow.visits(folds.starts, 0.0 * x).sum() < 1.1


def test_a_state_that_stayed_put_by_luck_is_no_trap():
    # In each of 150 states, a step ends the episode half of the time. Its number sets the reward.
    rng = np.random.default_rng(0)
    x, ends = np.arange(750) % 150, rng.random(750) < 0.5
    rewards = ends * rng.normal(size=150)[x]
    result = fq.evaluate_policy(fq.Transitions(x, 0 * x, rewards, x, ends), always(0), 1)
    assert covers(result.interval, rewards.sum() / ends.sum()) and half(result.interval) < 0.5


def test_without_such_luck_rare_states_keep_their_own_leaves():
    rows = [(s, 0, s == 29, s + 1, s == 29) for s in range(30)] * 4
    log = fq.Transitions(*zip(*rows, strict=True))
    survey = Survey.of(log, layout_for(log, "per-action"), 1, rng := np.random.default_rng(0))
    zeros = np.zeros((1, 120), int)
    visits = survey.evaluate(zeros, zeros, always(0), rng).visits
    assert visits.sum() == pytest.approx(15.5, rel=0.02)


def test_the_trend_that_the_chain_splits_on_leaves_out_counts():
    rng = np.random.default_rng(0)
    x = np.column_stack([rng.integers(10, size=500), rng.normal(size=(500, 2))])
    folds = folds_of(fq.Transitions(x, [0] * 500, [0] * 500, x + [1, 0, 0]), 0.5)
    here, there = _inputs(folds, x.sum(axis=1), rng)
    np.testing.assert_array_equal(here[:, 3], there[:, 3])


def test_a_log_of_few_episodes_still_fills_every_fold():
    x = np.arange(60)
    folds = folds_of(fq.Transitions(x, 0 * x, x, x + 1, episodes=x // 30), 0.5)
    assert np.bincount(folds.fold).tolist() == [10] * 6


def test_leaves_are_as_small_as_can_be_without_noise_and_large_with_it():
    rng = np.random.default_rng(0)
    x = rng.random(2000)
    folds = folds_of(bandit(x, 0 * x, x), 1)
    assert best_leaf_size(folds, folds.blind, np.sin(50 * x), rng)[0] == 2
    assert best_leaf_size(folds, folds.blind, x + rng.normal(size=2000), rng)[0] >= 128


def test_a_freak_use_of_an_action_gets_a_bounded_weight():
    x = np.arange(4000) % 2
    u = x * (np.arange(4000) % 4 == 1)
    u[0] = 1
    log, rng = bandit(x, u, u), np.random.default_rng(0)
    assert Behaviour.of(folds_of(log, 1), layout_for(log, "per-action"), rng).chance.min() > 0.1


def test_the_chain_keeps_up_with_a_push_along_many_measurements():
    rng = np.random.default_rng(0)
    x, starts = rng.normal(size=(4000, 12)), np.full(4000, 1 / 4000)
    folds = folds_of(fq.Transitions(x, 0 * starts, 0 * starts, 0.5 * x + 0.1), 0.5)
    visits = Flow(folds, 4000 * starts, x.sum(axis=1), flow_trees(8, 32), rng).visits(
        starts, 0 * starts
    )
    # The sum is 2.4 (1 - 2^-t) at step t, and the discounted total of that is 1.6.
    assert visits @ x.sum(axis=1) == pytest.approx(1.6 + 4 / 3 * x.sum(axis=1).mean(), rel=0.08)


def test_a_second_fit_recovers_the_effect_that_the_first_learned_by_heart():
    rng = np.random.default_rng(0)
    x, u = rng.normal(size=(2000, 5)), rng.integers(2, size=2000)
    y = 3 * np.sin(2 * x).sum(axis=1) + u
    log = bandit(x, u, y)
    folds, layout, qs, effects = folds_of(log, 1), layout_for(log, "per-action"), [], []
    for _ in range(3):
        qs = boosted(folds, layout, [y] * 6, rng, earlier=qs)[0]
        effects.append(np.mean([np.diff(q.of(x)) for q in qs]))
    assert effects[0] < 0.8 and effects[2] == pytest.approx(1, abs=0.1)


def test_luck_in_a_few_risky_states_does_not_set_actions_apart(monkeypatch):
    monkeypatch.setattr("fqilib.offline.regress.DOUBT", 0)
    for rng in map(np.random.default_rng, range(20)):
        x, u = rng.random((1000, 2)), rng.integers(2, size=1000)
        log = bandit(x, u, y := rng.normal(size=1000) * (x[:, 0] > 0.93))
        q = boosted(folds_of(log, 1), layout_for(log, "per-action"), [y] * 6, rng)[0][0]
        assert not np.diff(q.of(x)).any()


def test_an_action_that_is_used_everywhere_keeps_its_rarer_states():
    shares = np.linspace(0.05, 0.95, 4000)
    seen = shares[np.random.default_rng(0).random(4000) < shares]
    assert _least(shares, seen) < 0.2 < 0.4 < _least(np.append(shares, np.zeros(1000)), seen)


def test_the_usual_action_is_always_a_candidate():
    log = bandit([0] * 3, [0, 1, 2], [0.5, 0.45, 0.05])
    support = Support(fq.fitted_q_iteration(log, 1, 1), np.array([0.7, 0.7, 0.01]))
    handicaps = support.handicaps(np.zeros((1, 1)), np.ones((1, 3), bool))
    assert np.isfinite(handicaps).tolist() == [[True, False, True]]


def test_an_action_gets_no_credit_for_the_states_in_which_it_is_certain():
    # Action 1 is certain in the good half of 100 clinics. Elsewhere it is optional, and harmful.
    rng = np.random.default_rng(0)
    good, clinic = rng.integers(2, size=100), rng.integers(100, size=4000)
    u = good[clinic] | (rng.random(4000) < 0.4)
    log = bandit(clinic, u, 0.4 * good[clinic] - 0.15 * u + rng.normal(size=4000))
    assert fq.learn_policy(log, 1).policy(np.flatnonzero(good == 0)).mean() < 0.3


def test_forests_take_over_on_a_fine_table():
    rng = np.random.default_rng(0)
    best, x, u = rng.integers(2, size=500), np.arange(16_000) % 500, rng.integers(2, size=16_000)
    policy = fq.learn_policy(bandit(x, u, u == best[x]), 1).policy
    assert (policy(np.arange(500)) == best).mean() > 0.99


def test_over_many_steps_a_fainter_correction_is_allowed_for():
    def allowance(gamma):
        zeros, visits = np.zeros(100), np.full(100, 0.01)
        residuals = 0.1 + np.resize([1, -1], 100)
        folds = folds_of(fq.Transitions(zeros, zeros, residuals, zeros), gamma)
        values = Values(zeros, zeros, residuals)
        return _conclude(folds, values, visits, visits, {"outside": 0}).estimate.slack[1]

    assert [allowance(0), allowance(0.99)] == pytest.approx([0.025, 0.09], abs=0.002)


def test_a_tiny_log_is_taken_at_its_word():
    with pytest.warns(UserWarning, match="too small"):
        policy = fq.learn_policy(bandit([0, 0], [0, 1], [1, 3]), 1).policy
    assert policy.q([0]).tolist() == [[1, 3]]


def test_an_undiscounted_policy_does_not_dither():
    log = fq.collect(fq.LeftOrRight(), 1000, max_steps=3, random_state=0)
    assert (fq.learn_policy(log, 1).policy(np.arange(0.25, 10, 0.5)) == 2).all()


def test_stale_splits_do_not_end_the_iteration():
    # Quitting pays 1 anywhere, and going on for 30 steps pays 3. State 0 is by far the commonest,
    # and drowns the news of that prize for as long as other states share its leaf.
    rows = [(s, 1, 3 * (s == 29), s + 1, s == 29) for s in range(30)]
    rows += [(s, 0, 1, s, True) for s in range(30)]
    log = fq.Transitions(*zip(*rows * 12 + [rows[0], rows[30]] * 3000, strict=True))
    assert fq.learn_policy(log, 0.97).policy.q([0])[0, 1] == pytest.approx(3 * 0.97**29, rel=0.05)


@pytest.mark.parametrize("size, allowance", [(0.02, 0), (5, 2.5)])
def test_only_a_correction_that_stands_out_from_the_noise_is_allowed_for(size, allowance):
    zeros, visits, residuals = np.zeros(100), np.full(100, 0.01), size + np.resize([1, -1], 100)
    folds = folds_of(bandit(zeros, zeros, residuals), 1)
    estimate = _conclude(
        folds, Values(zeros, zeros, residuals), visits, visits, {"outside": 0}
    ).estimate
    assert estimate.slack == pytest.approx([0, allowance], abs=0.002)


def test_evaluation_goes_on_while_the_residuals_shrink(monkeypatch):
    # The value is 0 at every round, but each fit is better than the last until the sixth.
    rewards = np.resize([1.0, -1.0], 200)
    folds, rounds = folds_of(fq.Transitions(rewards, 0 * rewards, rewards, 0 * rewards), 1e-9), []

    def fit(folds, layout, targets, rng, earlier):
        rounds.append(share := min(len(rounds), 5) / 10)
        return [SimpleNamespace(of=lambda x: share * x)] * 6, 0

    monkeypatch.setattr("fqilib.offline.values.boosted", fit)
    zeros = np.zeros(200, int)
    fit_values(folds, Course(folds.blind, zeros, zeros, zeros + 1.0, 8), np.random.default_rng(0))
    assert len(rounds) == 8


def test_each_folds_iteration_leaves_out_its_own_episodes(monkeypatch):
    log, left_out = fq.collect(fq.LeftOrRight(), 60, random_state=0), []

    def watched(sample, *arguments, **options):
        left_out.append(~np.isin(log.states[:, 0], sample.states))
        return fq.iterate_q(sample, *arguments, **options)

    monkeypatch.setattr("fqilib.offline.learn.iterate_q", watched)
    fq.learn_policy(log, 0.75)
    assert (np.sum(left_out, axis=0) == 1).all()
    assert [len(set(log.episodes[rows])) for rows in left_out] == [10] * 6


def test_a_baseline_that_may_be_too_low_lowers_the_gain():
    flat = np.zeros(100)
    gain = Estimate(flat) - Estimate(flat, slack=np.array([0, 3]), limits=(-9, 9))
    assert gain.interval == (-3, 0)
