import re

import numpy as np
import pytest
from sklearn.ensemble import ExtraTreesRegressor

import fqilib as fq

from .benchmarks import baseline
from .benchmarks.__main__ import SECTIONS, run


@pytest.mark.slow
@pytest.mark.parametrize("name", SECTIONS)
def test_the_benchmark_runs_at_a_tiny_size(name, tmp_path):
    run(name, tmp_path, tiny=True)
    report = (tmp_path / f"{name}.md").read_text("utf-8")
    assert "|---|" in report and not re.search(r"\bnan\b", report)


def test_the_baseline_computes_what_the_library_computes(car_sample):
    forests = baseline.fitted_q_iteration(car_sample, 0.95, 2, seed=0)
    q = fq.fitted_q_iteration(
        car_sample, 0.95, 2, regressor=ExtraTreesRegressor(50), random_state=0
    )
    np.testing.assert_allclose(baseline.values(forests, car_sample.states), q(car_sample.states))
