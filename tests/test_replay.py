"""The second opinion that comes from replaying a policy on the nearest logged rows."""

import gymnasium
import numpy as np
import pytest

import fqilib as fq
from fqilib.offline.estimate import Estimate
from fqilib.offline.evaluate import Evaluation, with_replay
from fqilib.offline.replay import replay

from .test_estimates import always, covers
from .test_precautions import folds_of

RNG = np.random.default_rng(0)
X, Y = RNG.random((2, 1000))


def replayed(states, rewards, next_states, gamma=0.9):
    """Replay episodes that all start from the first state."""
    zeros = np.zeros(len(states), int)
    log = fq.Transitions(states, zeros, rewards, next_states, False, zeros)
    return replay(folds_of(log, gamma), always(0), np.random.default_rng(0))


@pytest.mark.parametrize("push, outside", [(0.35, False), (0.7, True)])
def test_a_replay_is_outside_only_when_well_past_the_log(push, outside):
    assert (replayed(X, X, 0.7 * X + push, 0.99)[1] > 0.02) == outside


def test_a_replay_carries_no_gap_in_a_column_that_is_drawn_afresh():
    # The gaps would add up from step to step, as in a random walk, and lead out of the log.
    x, y = np.random.default_rng(0).random((2, 300, 6))
    assert replayed(x, x[:, 0], y, 0.99)[1] == 0


def test_a_replay_does_not_repeat_one_lucky_row():
    x = np.append(0.5, X)
    returns, _ = replayed(x, 1.0 * (x == 0.5), x)
    assert returns.mean() == pytest.approx(10 / 3, abs=0.3)


def test_a_replay_does_not_depend_on_a_columns_unit():
    x = np.column_stack([X, Y])
    small, large = (replayed(x * unit, X, x[::-1] * unit)[0] for unit in ([1, 1], [1, 1024]))
    np.testing.assert_array_equal(small, large)


@pytest.mark.parametrize("x", [np.arange(1000.0), np.arange(1000) % 20 / 7], ids=["count", "level"])
def test_counts_and_levels_need_no_replay(x):
    assert replayed(x, X, x[::-1]) is None


def test_a_replay_sees_a_drift_that_is_smaller_than_a_leaf():
    # The cart creeps by 0.005 a step, and the episode ends past 1. From 0.5 that takes 100 steps.
    x = np.append(0.5, np.random.default_rng(0).random(200))
    log = fq.Transitions(x, 0 * x, 1 + 0 * x, x + 0.005, x > 0.995, episodes=0 * x)
    returns, _ = second = replay(folds_of(log, 0.99), always(0), np.random.default_rng(0))
    assert returns.mean() == pytest.approx(100 * (1 - 0.99**100), rel=0.03)
    plain = Evaluation(Estimate(np.ones(100)), None, None)
    assert with_replay(plain, second).estimate.interval == pytest.approx((returns.mean(), 100))
    assert with_replay(plain, (np.resize([0.0, 180], 100), 0)) is plain


@pytest.mark.slow
def test_cartpoles_slow_drift_is_within_the_interval():
    env = gymnasium.make("CartPole-v1")
    result = fq.learn_policy(fq.collect(env, 500, random_state=0), 0.99)
    truth = fq.discounted_returns(env, result.policy, 20, gamma=0.99, random_state=0).mean()
    assert covers(result.interval, truth) and result.gain_interval[0] > 30


def test_a_count_beside_a_measurement_carries_no_gap():
    # The log has every tenth count, so a step of 4 leads back to the same row.
    count = np.append(0, np.arange(1000) // 10 * 10)
    x = np.column_stack([count, np.append(0.5, X)])
    assert replayed(x, 0 * count, x + [[4, 0]], 0.999)[1] == 0
