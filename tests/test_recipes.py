"""The code that readers copy: the reference's recipes, and the chapter on their own data."""

import re
import subprocess
import sys

import gymnasium
import nbformat
import numpy as np
import pandas as pd
import pytest

import fqilib as fq

from .conftest import ROOT


def recipe(name):
    names = {"fq": fq, "np": np, "pd": pd}
    text = (ROOT / "chapters/api.md").read_text("utf-8")
    exec(re.search(rf"```python\n(def {name}\(.*?)```", text, re.S)[1], names)
    return names[name]


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_minari_data_set(tmp_path, monkeypatch):
    import minari
    from minari.data_collector import EpisodeBuffer

    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    env, buffers = gymnasium.make("CartPole-v1"), []
    sample = fq.collect(env, 6, max_steps=20, random_state=0)
    for number in range(6):
        e = sample[sample.episodes == number]
        seen, cut = np.vstack([e.states, e.next_states[-1:]]), np.arange(len(e)) == 19
        steps = dict(actions=e.actions, rewards=e.rewards, terminations=e.terminal, truncations=cut)
        buffers.append(EpisodeBuffer(number, observations=seen, **steps))
    minari.create_dataset_from_buffers("cartpole/random-v0", buffers, env)
    log = recipe("from_minari")(minari.load_dataset("cartpole/random-v0"))
    assert 0 < log.terminal.sum() < 6
    for name in ("states", "actions", "rewards", "next_states", "terminal", "episodes"):
        np.testing.assert_array_equal(getattr(log, name), getattr(sample, name))


def test_a_two_stage_trial():
    # A makes a response likelier. Responders then gain 1 by repeating a drug, others by changing.
    rng, n = np.random.default_rng(0), 1500
    wide = pd.DataFrame({"id": range(n), "age": rng.integers(20, 80, n)})
    wide["drug1"], wide["drug2"] = rng.choice(["A", "B"], (2, n))
    wide["response"] = rng.random(n) < np.where(wide.drug1 == "A", 0.7, 0.3)
    wide["outcome"] = 2 * wide.response + (wide.response == (wide.drug1 == wide.drug2))
    wide["outcome"] += rng.normal(size=n)
    result = fq.learn_policy(recipe("from_trial")(wide), 1)
    assert result.interval[0] < 2.4 < result.interval[1] < 2.7
    query = {
        "stage": [1, 2, 2],
        "age": 50,
        "previous": [None, "A", "A"],
        "response": [None, True, False],
    }
    assert result.policy(query).tolist() == ["A", "A", "B"]


@pytest.mark.slow
def test_the_chapter_runs_as_a_script_on_another_table(tmp_path):
    rng, n = np.random.default_rng(0), 1500
    frame = pd.DataFrame(
        {"city": rng.choice(["Oslo", "oslo ", "Lima"], n), "income": rng.random(n)}
    )
    frame["offer"] = rng.integers(3, size=n)
    frame["spent"] = 1.0 * (frame.offer == (frame.city == "Lima")) + rng.normal(0, 0.2, n)
    frame.assign(income=frame.income.mask(frame.income < 0.1)).to_csv(
        tmp_path / "a.csv", index=False
    )
    notebook = nbformat.read(ROOT / "chapters/own_data.ipynb", as_version=4)
    cells = [cell.source for cell in notebook.cells if cell.cell_type == "code"]
    cells[0] = cells[0].replace("book.Pumps().csv()", "'a.csv'")
    cells[1] = "state, gamma = ['city', 'income'], 1\n"
    cells[1] += "columns = dict(action='offer', reward='spent', terminal=True)"
    shown = subprocess.check_output(
        [sys.executable, "-c", "\n".join(cells)], cwd=tmp_path, text=True
    )
    values = re.findall(r"^Policy +(\S+)", shown, re.M)
    assert [float(value) for value in values[:2]] == pytest.approx([1, 1], abs=0.05)
