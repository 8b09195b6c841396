import numpy as np
import pandas as pd
import pytest

import fqilib as fq

GOOD = dict(
    states=[[0, 1], [2, 3], [4, 5]],
    actions=[0, 1, 0],
    rewards=[1, 2, 3],
    next_states=[[2, 3], [4, 5], [6, 7]],
    terminal=[False, False, True],
)


@pytest.mark.parametrize(
    "change, message",
    [
        ({"states": [[0, 1], [np.nan, 3], [4, 5]]}, "states holds NaN in row 1"),
        ({"next_states": [[0, 1], [2, 3], [4, np.inf]]}, "next_states holds an infinite.*row 2"),
        ({"rewards": [1, None, 3]}, "rewards holds NaN in row 1"),
        ({"rewards": ["a", "b", "c"]}, "rewards must be .* real numbers"),
        ({"states": np.arange(3).astype("datetime64[D]")}, "dates"),
        ({"rewards": [1j, 2, 3]}, "complex"),
        ({"rewards": [[1], [2], [3]]}, r"rewards must have shape \(n,\)"),
        ({"actions": [0, np.nan, 1]}, "actions holds NaN in row 1"),
        ({"actions": ["a", "b", np.nan]}, "actions holds NaN or None in row 2"),
        ({"actions": [0, 1]}, "actions has 2 rows, but states has 3"),
        ({"next_states": [1, 2, 3]}, "share a shape"),
        ({"terminal": [0, 2, 1]}, "terminal.*row 1"),
        ({"terminal": [True]}, "terminal has 1 rows"),
        ({"episodes": [0, None, 1]}, "episodes.*row 1"),
        ({"propensities": [1, 0, 0.5]}, "propensities.*row 1"),
        ({name: [] for name in GOOD}, "empty"),
    ],
)
def test_bad_input_names_its_cause(change, message):
    with pytest.raises(ValueError, match=message):
        fq.Transitions(**GOOD | change)


def test_a_sample_cannot_change_after_its_check():
    rewards = np.ones(3)
    sample = fq.Transitions(**GOOD | {"rewards": rewards})
    rewards[0] = np.nan
    assert sample.rewards[0] == 1
    with pytest.raises(ValueError, match="read-only"):
        sample.rewards[0] = np.nan


@pytest.mark.parametrize("rows", [[0, 2], slice(None, None, 2), np.array([True, False, True])])
def test_a_subset_keeps_its_own_rows_and_actions(rows):
    subset = fq.Transitions(**GOOD)[rows]
    assert subset.rewards.tolist() == [1, 3]
    assert subset.action_set.tolist() == [0]


def test_an_empty_subset_is_refused():
    with pytest.raises(ValueError, match="empty"):
        fq.Transitions(**GOOD)[[]]


def test_vector_actions_are_sorted_as_numpy_sorts_them():
    actions = np.random.default_rng(0).integers(3, size=(50, 3))
    sample = fq.Transitions(np.zeros(50), actions, np.zeros(50), np.zeros(50))
    np.testing.assert_array_equal(sample.action_set, np.unique(actions, axis=0))
    np.testing.assert_array_equal(sample.action_set[sample.action_index], actions)


def test_states_given_as_frames_are_matched_by_name():
    states = pd.DataFrame(GOOD["states"], columns=["a", "b"])
    sample = fq.Transitions(**GOOD | {"states": states, "next_states": states[["b", "a"]]})
    np.testing.assert_array_equal(sample.next_states, sample.states)
    q = fq.fitted_q_iteration(sample, 0.5, 2, random_state=0)
    np.testing.assert_array_equal(q(states[["b", "a"]]), q(sample.states))


def test_joining_keeps_episodes_apart_and_in_time_order():
    a, b = (fq.collect(fq.LeftOrRight(), 5, random_state=seed) for seed in (0, 1))
    b = b[b.episodes > 1]
    joined = fq.Transitions.join(iter([a[::-1], b, a])).in_order()
    np.testing.assert_array_equal(joined.states, np.vstack([a.states, b.states, a.states]))
    np.testing.assert_array_equal(
        joined.episodes, np.r_[a.episodes, b.episodes + 3, a.episodes + 8]
    )
    assert not joined.rewards.flags.writeable


def test_joining_merges_actions_and_treats_loose_rows_as_episodes():
    loose = fq.Transitions(**GOOD | {"actions": ["go", "go", "go"]})
    linked = fq.Transitions(**GOOD | {"actions": ["a", "a", "waiting"]}, episodes=[7, 7, 7])
    joined = fq.Transitions.join([loose, linked])
    assert joined.episodes.tolist() == [0, 1, 2, 3, 3, 3]
    assert joined.action_set[joined.action_index].tolist() == ["go"] * 3 + ["a", "a", "waiting"]
    assert fq.Transitions.join([loose, loose]).episodes is None


@pytest.mark.parametrize(
    "change, message",
    [
        ({"states": [1, 2, 3], "next_states": [1, 2, 3]}, "number of state variables"),
        ({"actions": ["a", "b", "a"]}, "kind of action"),
        ({"propensities": [0.5] * 3}, "propensities"),
        ({name: pd.DataFrame(GOOD[name]) for name in ("states", "next_states")}, "columns"),
    ],
)
def test_unlike_samples_are_not_joined(change, message):
    good = fq.Transitions(**GOOD)
    with pytest.raises(ValueError, match=f"Samples 0 and 2 differ in .*{message}"):
        fq.Transitions.join([good, good, fq.Transitions(**GOOD | change)])


@pytest.mark.parametrize("samples", [[], [GOOD], fq.Transitions(**GOOD)])
def test_only_a_list_of_samples_is_joined(samples):
    with pytest.raises(TypeError, match="list of one or more"):
        fq.Transitions.join(samples)


def test_counts_of_mended_rows_add_up_on_joining_and_do_not_pass_to_a_subset():
    sample = fq.Transitions(**GOOD)
    sample.dropped, sample.completed = {"wholly empty": 2}, 3
    joined = fq.Transitions.join([sample, sample, sample[:1]])
    assert (joined.dropped, joined.completed) == ({"wholly empty": 4}, 6)
