"""The benchmarks' splits give away nothing of the test, and the simple rules score as measured."""

import numpy as np
import pytest

from benchmarks import accuracy
from benchmarks.interaction_scores import scores_on
from benchmarks.interaction_trials import BENCHMARKS, FIXED_TIME, trial_of


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "measured"),
    [
        ("deskdrop", [0.6733, 0.4690]),
        ("taobao", [0.2636, 0.1306]),
        ("tafeng", [0.4252, 0.1286]),
        ("citeulike-warm", [0.3760, 0.1526]),
        ("citeulike-cold", [0.4336, 0.1829]),
        ("discovery-june", [0.0749]),
        ("discovery-november", [0.0785]),
    ],
)
def test_the_simple_rule_scores_as_measured(data, name, measured):
    [(_, scores)] = scores_on(data, name, BENCHMARKS[name].rules[:1])
    found = [getattr(scores, field) for field in BENCHMARKS[name].measures.values()]
    assert found == pytest.approx(measured, abs=0.001)


def test_cold_articles_have_text_and_no_pairs(data):
    trial = trial_of(data, "citeulike-cold")
    cold = set(trial.candidates)
    assert len(cold) == len(trial.items) // 5
    assert not cold & set(trial.train.items)
    assert all(case.wanted <= cold for case in trial.cases)


def test_discovery_knows_no_title_of_a_product_that_is_still_to_come(data):
    trial = trial_of(data, "discovery-june")
    assert {item.item for item in trial.items} == set(trial.train.items)
    assert any(case.wanted - set(trial.train.items) for case in trial.cases)


def test_one_time_for_all_changes_nothing_else(data):
    untimed, timed = (trial_of(data, f"citeulike-no-text{end}") for end in ("", "-one-time"))
    assert np.isnan(untimed.train.timestamps).all()
    assert (timed.train.timestamps == FIXED_TIME).all()
    assert list(untimed.train.items) == list(timed.train.items)
    assert [case.wanted for case in untimed.cases] == [case.wanted for case in timed.cases]


def test_a_row_is_rerun_alone_and_its_peers_only_when_asked(tmp_path, monkeypatch):
    page, ran = tmp_path / "accuracy.md", []
    for name in "accuracy.md", "manipulation.md", "paper.md":
        (tmp_path / name).write_text("<!-- measured: kinds-of-site -->\n<!-- end -->\n")

    def figures_on(name, methods, skip_idle):
        ran.append(methods)
        return 9, {one: [len(ran) + 0.5 * (one == "item-knn")] for one in methods}

    monkeypatch.setattr(accuracy, "DOCS", tmp_path)
    monkeypatch.setattr(accuracy, "figures_on", figures_on)
    for name, with_peers in (
        ("tafeng", False),
        ("taobao", False),
        ("tafeng", False),
        ("taobao", True),
    ):
        accuracy.rewrite_row(name, with_peers)
    assert ran[2] == ["itbcf-plus"]
    assert page.read_text().splitlines()[-4:-2] == [
        "| taobao | 9 | HR@10 / NDCG@10 | 4.0000 | 4.5000 (`item-knn`) | 4.0000 | 4.0000 |",
        "| tafeng | 9 | HR@10 / NDCG@10 | 3.0000 | 1.5000 (`item-knn`) | 1.0000 | 1.0000 |",
    ]
