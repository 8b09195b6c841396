"""The library as a whole: its layers, its documentation and the README's example."""

import ast
import doctest
import re
from importlib.util import resolve_name

import numpy as np
import pandas as pd
import pytest

import fqilib as fq

from .conftest import ROOT

# A module may import only from those before it.
LAYERS = ["checks", "portable", "tables", "forest", "problems", "transitions", "qfunction"]
LAYERS += [
    "simulate",
    "exact",
    "fqi",
    "qlearning",
    "error",
    "determinism",
    "concise",
    "offline",
    "book",
]


def readme_example():
    return re.search(r"```python\n(.*?)```", (ROOT / "README.md").read_text("utf-8"), re.S)[1]


def test_the_readme_example(capsys):
    exec(readme_example(), {})
    assert capsys.readouterr().out.strip() == readme_example().rsplit("# ", 1)[1].strip()


@pytest.mark.parametrize("name", fq.__all__)
def test_every_public_name_is_in_the_reference_with_an_example_that_works(
    name, monkeypatch, tmp_path
):
    monkeypatch.chdir(tmp_path)
    assert f":: fqilib.{name}\n" in (ROOT / "chapters/api.md").read_text("utf-8")
    runner = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE)
    for example in doctest.DocTestFinder().find(getattr(fq, name), globs=dict(fq=fq, np=np, pd=pd)):
        runner.run(example)
    assert runner.tries > 0 and runner.failures == 0


def test_imports_point_one_way():
    for path in (ROOT / "fqilib").rglob("*.py"):
        parts = path.relative_to(ROOT).with_suffix("").parts
        if parts[1] == "__init__":
            continue
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.level:
                module = resolve_name("." * node.level + (node.module or ""), ".".join(parts[:-1]))
                layer = f"{module}.{node.names[0].name}".split(".")[1]
                assert LAYERS.index(layer) <= LAYERS.index(parts[1]), f"{path} imports {layer}"
