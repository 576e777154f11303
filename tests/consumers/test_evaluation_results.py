"""`trustream.evaluate` with the caller's models, and how its results show."""

import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from river import reco

import trustream
from trustream.consumers.evaluation import glossary
from trustream.consumers.evaluation.metrics import interval_of, lead_of
from trustream.consumers.evaluation.plan import INTERACTION_PEERS, PEERS
from trustream.consumers.evaluation.sections import sections_of
from trustream.methods.names import METHODS

CHEAP = ["user-cf", "popular", "biases"]


@pytest.fixture(scope="module")
def films():
    return trustream.generate(1_500, users=50, items=80)


@pytest.fixture(scope="module")
def results(films):
    return trustream.evaluate(films, CHEAP)


class Memory:
    """Right about every rating that it has learned, and 1 for all others."""

    def __init__(self):
        self.known = {}

    def learn_one(self, user, item, y):
        self.known[user, item] = y

    def predict_one(self, user, item):
        return self.known.get((user, item), 1)


class TestOwnModels:
    def test_none_learns_a_rating_before_it_is_asked_for(self, films):
        given, latest = Memory(), {(one.user, one.item): one for one in films.ratings}
        assert len(latest) == len(films.ratings)
        stream, folds = trustream.evaluate(films, [given], ["prequential", "hold-out"], repeats=3)
        blind = (films.ratings.ratings - 1).mean()
        assert (stream["method"], stream["mae"]) == ("Memory", pytest.approx(blind))
        assert folds["mae"] == pytest.approx(blind, abs=0.1)
        assert not given.known

    def test_a_recommender_gives_its_settings_and_not_what_it_has_learned(self, films):
        mine = trustream.Recommender(method="user-cf", min_overlap=4)
        mine.learn_many(*films.ratings.columns())
        own = trustream.evaluate(films, {"mine": mine})
        named = trustream.evaluate(films, "user-cf", settings={"min_overlap": 4})
        assert [row | {"method": "user-cf"} for row in own] == named

    def test_a_river_model_takes_part_in_every_usual_protocol(self, films):
        found = trustream.evaluate(films, ["biases", reco.Baseline()])
        own, biases = (
            [row for row in found if row["method"] == name] for name in ("Baseline", "biases")
        )
        assert own[1]["rmse"] == pytest.approx(biases[1]["rmse"], abs=0.15)
        assert own[2]["recall"] > 0

    def test_an_item_listed_twice_scores_once(self, films):
        def repeating(times):
            class Mine:
                def fit(self, ratings):
                    self.items = ratings["item"].unique().sort().to_list()

                def recommend(self, user, history, n):
                    return [int(item) for item in self.items for _ in range(times)]

            return trustream.evaluate(films, Mine, "top-n")[0]

        assert repeating(3) == repeating(1)
        assert repeating(1)["recall"] > 0

    @pytest.mark.parametrize(
        ("methods", "cause"),
        [
            ([object()], r"needs object to have learn_one\(\)"),
            ([Memory(), Memory()], "two models are named Memory"),
            ({"biases": Memory()}, "biases is a built-in method"),
            ([type("Mute", (Memory,), {"predict_one": lambda *_: None})], "must give a number"),
        ],
    )
    def test_a_mistake_is_named(self, films, methods, cause):
        with pytest.raises(ValueError, match=cause):
            trustream.evaluate(films, methods, "prequential")


def test_a_protocol_is_refused_before_any_other_runs(films):
    class Untouched(Memory):
        def learn_one(self, user, item, y):
            pytest.fail("a protocol ran")

    with pytest.raises(ValueError, match="the protocol paper needs 207 users"):
        trustream.evaluate(films, Untouched, ["prequential", "paper"])


class TestLead:
    def test_with_a_case_for_each_user_it_is_students_interval(self):
        parts = np.array([0.1, 0.5, -0.2, 0.4])
        found, expected = lead_of("b", 0.2, parts, np.arange(4)).interval, interval_of(parts)
        assert (found.low, found.high) == pytest.approx((expected.low, expected.high))

    def test_more_cases_from_the_same_users_do_not_narrow_it(self):
        parts, users = np.array([0.1, 0.5, -0.2, 0.4]), np.arange(4)
        few, many = (lead_of("b", 0.2, parts.repeat(k), users.repeat(k)) for k in (1, 50))
        assert many.interval.low == pytest.approx(few.interval.low)
        assert lead_of("b", 0.2, parts, np.zeros(4, int)).interval is None

    def test_in_rmse_it_agrees_with_a_bootstrap_over_users(self, films):
        class Constant(Memory):
            def predict_one(self, user, item):
                return 3.5

        report = trustream.evaluate(films, [Memory, Constant], "prequential").report
        worse, best = report.prequential
        values, users = films.ratings.ratings, films.ratings.users.codes
        draws = np.random.default_rng(0).integers(50, size=(4_000, 50))
        sizes, *squares = (
            np.bincount(users, one)[draws].sum(axis=1)
            for one in (None, (values - 1) ** 2, (values - 3.5) ** 2)
        )
        leads = np.sqrt(squares[0] / sizes) - np.sqrt(squares[1] / sizes)
        assert (worse.lead, best.lead.over) == (None, "Memory")
        assert best.lead.by == worse.overall.rmse - best.overall.rmse
        width = best.lead.interval.high - best.lead.interval.low
        assert width == pytest.approx(np.ptp(np.quantile(leads, [0.025, 0.975])), rel=0.25)


@pytest.mark.parametrize("frame_of", [pd.DataFrame, pl.DataFrame])
def test_results_become_a_frame_in_one_step(results, frame_of):
    frame = frame_of(results)
    assert frame.shape[0] == 9
    assert list(frame["rmse"][:3]) == sorted(one.overall.rmse for one in results.report.prequential)
    assert frame["ndcg"][6] == max(one.ndcg for one in results.report.top_n.scores)


def test_printed_results_name_the_best_and_explain_each_measure_once(results):
    text = repr(results)
    for first, second in results[0:2], results[3:5], results[6:8]:
        assert f"Best: {first['method']}, ahead of {second['method']} by" in text
    for measure in "MAE", "RMSE", "Coverage", "nDCG", "Recall", "Catalogue coverage":
        assert text.count(f"\n{measure}: ") == 1
    assert "MRR" not in text


def test_every_method_and_peer_has_a_description():
    assert glossary.METHODS.keys() == {*METHODS, *PEERS, *INTERACTION_PEERS}


def test_cold_users_and_cold_items_each_get_a_table(results):
    sections = {section.title: section for section in sections_of(results.report)}
    for side in "users", "items":
        cold = [(getattr(one, f"cold_{side}").rmse, one.method) for one in results.report.hold_out]
        assert [(row[2], row[0]) for row in sections[f"Hold-out: cold {side}"].rows] == sorted(cold)


def test_without_cold_users_there_is_no_table_of_them():
    train = pl.DataFrame({"user": "a", "item": list("pqrst"), "rating": [1, 2, 3, 4, 5]})
    test = pl.DataFrame({"user": ["a"], "item": ["x"], "rating": [4]})
    report = trustream.evaluate(train, "biases", test=test).report
    assert [one.title for one in sections_of(report)] == ["Hold-out", "Hold-out: cold items"]


def test_a_lead_that_could_be_chance_is_called_so(results):
    verdicts = [section.verdict for section in sections_of(results.report) if section.verdict]
    doubts = [("could be chance" in verdict, "interval -" in verdict) for verdict in verdicts]
    assert set(doubts) == {(True, True), (False, False)}


@pytest.mark.parametrize("width", [1280, 320])
def test_the_page_marks_the_best_row_and_speaks_only_of_what_it_has(
    results, browser, tmp_path, width
):
    results.save(tmp_path / "report.html")
    page = browser.new_page(viewport={"width": width, "height": 800})
    page.goto((tmp_path / "report.html").as_uri())
    best = page.locator("tr.best td:first-child")
    assert best.all_text_contents() == [row["method"] for row in results[::3]]
    assert best.first.evaluate("cell => getComputedStyle(cell).fontWeight") == "600"
    assert page.evaluate("document.documentElement.scrollWidth") == width
    assert not {"Whiskers", "shift", "matplotlib"} & set(page.text_content("footer").split())


@pytest.mark.parametrize("width", [1280, 320])
def test_the_page_describes_its_methods_and_has_whole_tables_and_charts(
    results, browser, tmp_path, width
):
    results.save(tmp_path / "report.html")
    page = browser.new_page(viewport={"width": width, "height": 800})
    page.goto((tmp_path / "report.html").as_uri())
    assert page.locator("h2", has_text="cold").count() > 1
    for table in page.locator("table").all():
        headings = table.locator("th").all_text_contents()
        assert len(set(headings)) == len(headings)
        assert all(table.locator("td").all_text_contents())
        fits = table.evaluate("table => table.offsetWidth <= table.parentElement.clientWidth")
        assert fits or len(headings) > 4, "only a wide table may scroll"
    explained = [line.partition(":")[0] for line in page.locator("li").all_text_contents()]
    assert [explained.count(method) for method in CHEAP] == [1, 1, 1]
    assert page.locator("img").evaluate("chart => chart.naturalWidth") > 0


def test_the_page_is_whole_without_matplotlib(results, monkeypatch):
    with_charts = results._repr_html_()
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    without = results._repr_html_()
    assert (with_charts.count("<img"), without.count("<img")) == (1, 0)
    assert without.count("<td") == with_charts.count("<td")
    assert without.count("<span class=bar>") == 9
    assert "the extra <code>plots</code>" in without


def test_optional_packages_are_imported_only_when_used():
    program = "import sys, trustream; trustream.evaluate; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert not {"matplotlib", "implicit", "pandas"} & set(loaded)
