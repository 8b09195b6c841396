import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fqilib as fq

CLEAN = """unit,t,wear,load,do,gain,end
a,0,0.5,low,run,1.5,no
a,1,1.5,high,fix,-2,no
a,2,0.25,low,,,
b,0,3.5,high,run,4,no
b,1,4.5,high,run,-9,yes
c,0,9.5,low,run,-8,yes
"""
NAMES = dict(
    state=["wear", "load"], action="do", reward="gain", terminal="end", episode="unit", time="t"
)


def read(text=CLEAN, **changes):
    return fq.Transitions.from_frame(pd.read_csv(io.StringIO(text)), **NAMES | changes)


def contents(log):
    arrays = (log.states, log.actions, log.rewards, log.next_states, log.terminal, log.episodes)
    return [array.tolist() for array in arrays]


def test_rows_are_linked_within_episodes():
    log = read()
    assert log.states.tolist() == [[0.5, 0, 1], [1.5, 1, 0], [3.5, 1, 0], [4.5, 1, 0], [9.5, 0, 1]]
    assert log.next_states[:3, 0].tolist() == [1.5, 0.25, 4.5]
    assert log.actions.tolist() == ["run", "fix", "run", "run", "run"]
    assert log.terminal.tolist() == [False, False, False, True, True]
    assert "Rows left out: 1 (only a state" in repr(log)


@given(st.permutations(CLEAN.splitlines()[1:]))
def test_the_order_of_rows_does_not_matter_when_there_is_a_time(rows):
    assert contents(read("\n".join([CLEAN.splitlines()[0], *rows]))) == contents(read())


@given(st.lists(st.integers(0, 5), min_size=1, max_size=30))
def test_interleaved_episodes_are_never_linked(units):
    frame = pd.DataFrame({"unit": units, "row": range(len(units)), "u": 0, "r": 1})
    log = fq.Transitions.from_frame(
        frame, state=["unit", "row"], action="u", reward="r", episode="unit", terminal=True
    )
    assert len(log) == len(units) and log.terminal.sum() == len(set(units))
    assert (log.states[:, 0] == log.next_states[:, 0]).all()
    assert (log.states[:, 1] < log.next_states[:, 1])[~log.terminal].all()


@pytest.mark.parametrize(
    "edits",
    [
        {",no": ",0", ",yes": ",1"},
        {",no": ",FALSE", ",yes": ",True"},
        {",no": ", No ", ",yes": ",YES"},
        {"b,0": ",,,,,,\nb,0"},
        {"b,0": " , , , , , , \nb,0"},
        {"low,,,": "low, , ,no"},
        {"a,2,": "a,,"},
        {"wear,load": "Wear, LOAD "},
        {",run": ", run", ",fix": ", fix"},
        {"run,4": "RUN,4", "run,-9": " run ,-9", "3.5,high": "3.5,High "},
        {",0,": ",9 Jan 2024,", ",1,": ",10 Jan 2024,", ",2,": ",1 Feb 2024,"},
        {",0,": ",9 May 2024,", ",1,": ",June 3 2024,", ",2,": ",1 Feb 2025,"},
        {",0,": ",02/01/2024,", ",1,": ",13/01/2024,", ",2,": ",01/02/2024,"},
        {",0,": ",2024-01-09,", ",1,": ",2024-01-10,", ",2,": ",2024-02-01,"},
    ],
)
def test_tables_as_people_type_them_read_like_the_clean_one(edits):
    text = CLEAN
    for old, new in edits.items():
        text = text.replace(old, new)
    assert contents(read(text)) == contents(read())


@pytest.mark.parametrize("options", [{"dtype": str}, {"dtype_backend": "numpy_nullable"}])
def test_column_types_do_not_matter(options):
    frame = pd.read_csv(io.StringIO(CLEAN), **options)
    assert contents(fq.Transitions.from_frame(frame, **NAMES)) == contents(read())


@pytest.mark.parametrize(
    "old, new, message",
    [
        (",", ";", r"no column 'wear'.*unit;t;wear.*separator"),
        ("unit,t", "Pump log,,,,,,\nunit,t", r"no column 'wear'.*Pump log.*title"),
        ("run,4,", "run,,", "'gain', row 3.*blank"),
        ("4,no", "4,", "'end', row 3.*blank"),
        ("4,no", "4,maybe", "'end', row 3.*'maybe' is not a flag"),
        ("3.5", '"3,5"', "'wear', row 3.*'3,5'.*decimal commas"),
        ("3.5", "?", "'wear', row 3.*text where a number"),
        ("3.5", "inf", "'wear', row 3.*not a finite"),
        ("1.5,no", '"1,5",no', "'gain', row 0.*decimal commas"),
        ("run,4", "None,4", "'do', row 3.*keep_default_na"),
        ("b,1", "B,1", "'unit', row 4.*case or spaces"),
        ("b,1", ",1", "'unit', row 4.*blank"),
        ("4,no", "4,yes", "'end', row 4.*after a terminal row"),
        ("b,1", "b,0", "'t', row 4.*twice"),
        ("b,1", "b,", "'t', row 4.*blank"),
    ],
)
def test_errors_name_the_column_the_row_and_the_cause(old, new, message):
    with pytest.raises(ValueError, match=message):
        read(CLEAN.replace(old, new))


def test_ambiguous_dates_are_refused():
    text = CLEAN.replace(",0,", ",01/02/2024,").replace(",1,", ",02/01/2024,")
    with pytest.raises(ValueError, match="order is unclear"):
        read(text.replace(",2,", ",03/01/2024,"))


def test_the_end_of_an_episode_is_never_guessed():
    with pytest.raises(ValueError, match="Say which episode ends are terminal"):
        read(terminal=None)
    assert read(terminal=True).terminal.tolist() == [False, True, False, True, True]
    with pytest.warns(UserWarning, match="Rows left out: 2 .*cut-short"):
        assert read(terminal=False).terminal.tolist() == [False] * 3


def test_a_flag_on_a_closing_row_ends_the_episode():
    assert read(CLEAN.replace("low,,,", "low,,,yes")).terminal[1]


def test_next_state_columns_may_be_blank_on_terminal_rows_only():
    frame = pd.DataFrame({"x": ["a", "b"], "u": [2.5, -1], "r": 1, "y": ["c", None], "end": [0, 1]})
    names = dict(state="x", action="u", reward="r", next_state="y")
    log = fq.Transitions.from_frame(frame, terminal="end", **names)
    assert log.next_states[0].tolist() == [0, 0, 1] and log.actions.tolist() == [2.5, -1]
    with pytest.raises(ValueError, match="'y', row 1.*blank"):
        fq.Transitions.from_frame(frame, terminal=False, **names)


def test_whole_number_actions_stay_whole_beside_a_closing_row():
    assert read(CLEAN.replace("run", "3").replace("fix", "7")).actions.dtype.kind == "i"


def test_queries_are_matched_by_name_and_checked():
    log = read()
    q = fq.fitted_q_iteration(log, 0.9, 3, random_state=0)
    query = pd.DataFrame({"note": "x", "load": ["low", "high"], "wear": [0.5, 1.5]})
    np.testing.assert_array_equal(q(query), q(log.states[:2]))
    np.testing.assert_array_equal(q(query.iloc[0]), q({"wear": 0.5, "load": "low"}))
    with pytest.raises(ValueError, match="'load', row 1.*'medium' is an unknown category"):
        q(query.assign(load=["low", "medium"]))
    with pytest.raises(ValueError, match="as a DataFrame"):
        q([0.5, 0, 1])
    with pytest.raises(ValueError, match="no column 'wear'"):
        q(query.drop(columns="wear"))


@pytest.mark.parametrize("n", [1, 2, 32, 33, 700])
def test_categories_survive_encoding(n):
    frame = pd.DataFrame({"x": [f"kind {i}" for i in range(n)], "u": 0, "r": 0})
    log = fq.Transitions.from_frame(
        frame, state="x", action="u", reward="r", next_state="x", terminal=True
    )
    assert log.columns.decode(log.states).x.tolist() == frame.x.tolist()


def states_of(states):
    return fq.Transitions(states, [0] * len(states), [0] * len(states), states)


@pytest.mark.parametrize("n, width", [(32, 32), (33, 6), (1000, 10)])
def test_many_labels_are_coded_in_binary(n, width):
    assert states_of(pd.DataFrame({"x": [f"no. {i}" for i in range(n)]})).states.shape[1] == width


def test_an_identifier_or_a_repeated_name_is_no_state():
    with pytest.raises(ValueError, match="1,001 different labels"):
        states_of(pd.DataFrame({"x": [f"no. {i}" for i in range(1001)]}))
    with pytest.raises(ValueError, match="named twice"):
        fq.Transitions.from_frame(
            pd.DataFrame({"x": [1]}), state=["x", "x"], action="x", reward="x", terminal=True
        )


def test_a_blank_is_flagged_and_stands_at_the_median():
    log = states_of(pd.DataFrame({"x": [1, None, 2, 90]}))
    assert log.states[1].tolist() == [2, 1]


def test_a_mask_sees_a_fraction_in_a_column_of_counts():
    columns = states_of(pd.DataFrame({"x": [1, 2]})).columns
    assert columns.decode(columns.read({"x": 1.5})).x.tolist() == [1.5]
