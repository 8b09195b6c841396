"""Boosted trees, and the tables that they fall back on."""

import numpy as np
import pandas as pd
import pytest

import fqilib as fq
from fqilib.forest import Points, boost, chances, storage
from fqilib.forest.lookup import Cells, Lookup

from .logs.trial import trial

TRAINS = np.arange(3000) % 3 != np.arange(3)[:, None]


@pytest.mark.parametrize(
    "truth, most",
    [
        (lambda x: x.sum(axis=1) / 3, 0.02),
        (lambda x: 1.0 * (x[:, 0] * x[:, 1] > 0), 0.05),
        (lambda x: 0 * x[:, 0], 0.005),
    ],
)
def test_boosting_fits_slants_and_interactions_but_not_noise(truth, most):
    rng = np.random.default_rng(0)
    X, queries = rng.normal(size=(2, 3000, 9))
    y = truth(X) + 0.3 * rng.normal(size=3000)
    models, loss = boost(Points(X), [y] * 3, TRAINS, np.zeros((3, 1)), rng, np.zeros(3000, int))
    assert np.square(models[0](queries)[:, 0] - truth(queries)).mean() < most
    misses = [model(X[~t])[:, 0] - y[~t] for model, t in zip(models, TRAINS, strict=True)]
    assert loss == pytest.approx(np.square(misses).sum())


def test_boosting_finds_class_probabilities():
    rng = np.random.default_rng(0)
    X, table = rng.integers(2, size=(3000, 1)), np.array([[0.7, 0.3, 0], [0.1, 0.3, 0.6]])
    y = (table[X[:, 0]].cumsum(axis=1) < rng.random((3000, 1))).sum(axis=1)
    model = boost(Points(1.0 * X), [1.0 * y] * 3, TRAINS, np.zeros((3, 3)), rng)[0][0]
    np.testing.assert_allclose(chances(model(np.array([[0.0], [1.0]]))), table, atol=0.04)


def fit(X, y, trains=TRAINS):
    rng, columns = np.random.default_rng(0), np.zeros(len(X), int)
    return boost(Points(X), [y] * 3, trains, np.zeros((3, 1)), rng, columns)[0][0]


def with_noise(x, effect, size=1.0):
    rng = np.random.default_rng(0)
    return np.column_stack([x, rng.normal(size=(3000, 4))]), effect + size * rng.normal(size=3000)


@pytest.mark.parametrize(
    "x, effect, size, most",
    [
        (np.arange(3000) // 10 * 1.0, lambda x: np.sin(x * x), 1, 0.2),
        (np.arange(3000) / 3000, lambda x: np.sin(700 * x), 1, 0.3),
        (np.arange(3000) / 3000, lambda x: np.sin(120 * x), 2.5, 0.4),
    ],
    ids=["code", "fast cycle", "faint cycle"],
)
def test_an_effect_too_rough_for_trees_is_looked_up(x, effect, size, most):
    X, y = with_noise(x, effect(x), size)
    model = fit(X, y)
    assert [table.feature for table in model.tables] == [0]
    assert np.square(model(X)[:, 0] - effect(x)).mean() < most
    np.testing.assert_array_equal(storage.unpack(*storage.pack(model), 5)(X), model(X))
    np.testing.assert_allclose(model.scaled(0.5)(X), model(X) / 2)


def test_what_the_rows_of_an_episode_share_is_not_looked_up():
    x = np.arange(3000) // 10 * 1.0
    assert fit(*with_noise(x, np.sin(x * x)), x % 3 != np.arange(3)[:, None]).tables == ()


def test_a_code_that_is_the_whole_state_is_no_gain_over_many_steps():
    assert not any(trial("codes", seed)["claims"] for seed in range(4))


def test_a_code_that_comes_twice_is_looked_up_once():
    x = np.arange(3000) // 10 * 1.0
    X, y = with_noise(x, np.sin(x * x))
    assert len(fit(np.column_stack([X, 7 * x % 301]), y).tables) == 1


def test_a_table_cannot_read_past_its_inputs():
    x = np.arange(3000) // 10 * 1.0
    shape, data = storage.pack(fit(*with_noise(x, np.sin(x * x))))
    with pytest.raises(ValueError, match="impossible"):
        storage.unpack(shape | {"tables": [(99, shape["tables"][0][1])]}, data, 5)


def test_a_label_that_drives_action_and_reward_is_no_gain(tmp_path):
    rng = np.random.default_rng(0)
    shop = rng.integers(600, size=5000)
    rich = shop * shop % 7 < 2
    states = pd.DataFrame(rng.normal(size=(5000, 2))).assign(shop=[f"s{i}" for i in shop])
    offered, rewards = rng.random(5000) < 0.2 + 0.6 * rich, rich + rng.normal(size=5000)
    log = fq.Transitions(states, offered, rewards, states, terminal=True)
    result = fq.evaluate_policy(log, lambda x: np.ones(len(x), bool), 1)
    assert result.gain_interval[0] < 0 < result.gain_interval[1]
    policy = fq.learn_policy(log, 1).policy
    policy.save(tmp_path / "p")
    np.testing.assert_array_equal(fq.load_policy(tmp_path / "p").q(states), policy.q(states))


def test_a_row_counts_by_its_weight():
    y, weights = np.arange(3000) % 2.0, 1 + np.arange(3000) % 2 * 2.0
    rng, X, columns = np.random.default_rng(0), np.zeros((3000, 1)), np.zeros(3000, int)
    models, loss = boost(Points(X), [y] * 3, TRAINS, np.zeros((3, 1)), rng, columns, weights)
    assert models[0](X[:1]).item() == pytest.approx(0.75, abs=0.01)
    assert loss == pytest.approx(1500 * (0.75**2 + 3 * 0.25**2), rel=0.001)


def test_boosting_takes_one_round_at_least_and_stops_at_an_exact_fit():
    X, y = with_noise(np.arange(3000) % 2, 0)
    assert len(fit(X, y).values) == 6
    assert len(fit(X[:, :1].copy(), X[:, 0]).values) < 180


def test_a_lone_outlier_is_held_back():
    x = 1.0 * (np.arange(3000) % 10 == 0)
    X, y = np.column_stack([x, np.arange(3000) % 5 == 0]), 1.0 * x
    X[1], y[1] = (1, 0), 11
    assert fit(X, y)(X[1:2]).item() < 10


def test_the_last_of_many_inputs_is_tried():
    X = np.random.default_rng(0).normal(size=(3000, 24))
    y = 1.0 * (X[:, -1] * X[:, -2] > 0)
    assert np.square(fit(X, y)(X)[:, 0] - y).mean() < 0.1


def test_a_sorted_table_is_fitted_as_well_as_a_shuffled_one():
    X = np.random.default_rng(0).random((60_000, 1))
    trains, errors = np.arange(60_000) % 3 != np.arange(3)[:, None], []
    for x in X, np.sort(X, axis=0):
        errors.append(np.square(fit(x, np.sin(9 * x[:, 0]), trains)(x) - np.sin(9 * x)).mean())
    assert errors[1] < 1.5 * errors[0]


def test_a_far_lower_score_is_a_far_lower_chance():
    assert 0 < chances(np.array([[0.0, -200]]))[0, 1] < 1e-18


@pytest.mark.parametrize("n_outputs, share", [(1, 5 / 6), (2, 1 / 3)])
def test_a_cell_of_five_rows_keeps_most_of_a_shared_effect_but_little_of_an_actions(
    n_outputs, share
):
    zeros = np.zeros(5, np.int64)
    lookup, scores = Lookup(Cells(0, np.empty(0), zeros), np.arange(5), n_outputs), np.zeros((5, 1))
    for _ in range(30):
        lookup.refit(zeros, np.stack([1 - scores, np.ones((5, 1))], axis=2), scores)
    assert scores == pytest.approx(share)
