"""The default ranking on samples of the public interaction benchmarks."""

import pytest

from benchmarks.interaction_scores import scores_on
from benchmarks.interaction_trials import BENCHMARKS


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "measured"),
    [
        ("amazon-beauty", [0.1193, 0.0792]),
        ("diginetica", [0.5455, 0.2048]),
        ("online-retail", [0.3353]),
    ],
)
def test_accuracy_stays_as_measured(data, name, measured):
    [(_, scores)] = scores_on(data, name, ["itbcf-plus"], cases=4_000)
    found = [getattr(scores, field) for field in BENCHMARKS[name].measures.values()]
    assert found == pytest.approx(measured, abs=0.002)
