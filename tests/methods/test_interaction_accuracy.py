"""Lists from public interaction data, under the protocols of the manual."""

import pytest

from benchmarks.interaction_scores import scores_on

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("name", "method", "cases", "measure", "expected"),
    [
        ("amazon-beauty", "popular", 22_363, "hit_rate", 0.0135),
        ("ml-1m-sequences", "popular", 6_040, "hit_rate", 0.0363),
        ("diginetica", "own-frequent", 60_858, "mrr", 0.1397),
        ("gowalla", "popular", 29_858, "recall", 0.0416),
        ("online-retail", "own-frequent", 2_010, "ndcg", 0.2813),
    ],
)
def test_every_case_counts_and_the_peers_stay_as_measured(
    data, name, method, cases, measure, expected
):
    [(asked, scores)] = scores_on(data / name, [method])
    assert (asked, getattr(scores, measure)) == (cases, pytest.approx(expected, abs=1e-4))
