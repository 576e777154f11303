"""The protocol `replay`: every list knows all that came before its moment, and nothing else."""

import numpy as np
import polars as pl
import pytest

import trustream
from tests.support.interactions import HOUR, METHODS, START, observed, rows, source, visits
from trustream.stream.events import Item

STREAM = "ap@1 bq@2 ap@3 ax@4 by@4 cx@5 ay@6 ax@7"


def news(articles=150, readers=12, seed=0):
    """An article appears every hour, and is read within that hour."""
    rng = np.random.default_rng(seed)
    return [
        (f"u{user}", f"n{article}", START + HOUR * article + int(rng.integers(HOUR)))
        for article in range(articles)
        for user in rng.choice(80, readers, replace=False)
    ]


def test_a_model_that_can_learn_knows_all_before_a_moment_and_nothing_of_it():
    log = []

    class Online:
        def learn_one(self, user, item, y):
            log.append(user + item)

        def recommend(self, user, history, n):
            log.append(f"{user}:{''.join(history)}?")
            return ["x"]

    results = trustream.evaluate(source(rows(STREAM)), Online, "replay", test_share=0.5)
    assert " ".join(log) == "ap bq ap a:pp? b:q? ax by c:? cx a:ppx? ay a:ppxy?"
    assert (results[0]["count"], results[0]["hit_rate"]) == (5, 3 / 5)
    assert "Trained once" not in repr(results)


def test_a_model_that_cannot_is_trained_once_and_said_to_be():
    data = source(rows(STREAM))
    taught, asked, _ = observed(data, "replay", test_share=0.5)
    assert (taught, asked) == ("ap bq ap", "a:pp b:q c: a:ppx a:ppxy")
    results = trustream.evaluate(data, METHODS, "replay", test_share=0.5)
    assert results.report.replay.trained_once == ["own-decayed", "item-knn", "als"]
    assert "own items: own-decayed, item-knn, als." in repr(results)


def test_with_seen_items_barred_only_first_interactions_are_cases():
    _, asked, _ = observed(source(rows(STREAM)), "replay", test_share=0.5, seen=False)
    assert asked == "a:pp b:q c: a:ppx"


def test_a_dislike_is_no_case_and_makes_nothing_popular(lists):
    data = source(rows("ap@1 bp@2 cx@3 dx@4 ex@5 fp@6"), actions=[*"vv", *["dislike"] * 3, "v"])
    trustream.evaluate(data, ["popular", "recent-popular"], "replay", test_share=0.6)
    assert lists == {"popular": [["p"]], "recent-popular": [["p"]]}


def test_the_default_method_is_asked_at_the_events_time_with_the_events_before_it(monkeypatch):
    asked = []

    def recommend(model, user, n, at, **_):
        asked.append((user, (at - START) / 60, len(model.current_interactions())))
        return []

    monkeypatch.setattr(trustream.Recommender, "recommend", recommend)
    trustream.evaluate(source(rows(STREAM)), "itbcf-plus", "replay", test_share=0.5)
    assert asked == [("a", 4, 3), ("b", 4, 3), ("c", 5, 5), ("a", 6, 6), ("a", 7, 7)]


def test_a_described_item_can_be_listed_from_its_first_interaction_on(lists):
    data = source(rows("ap@1 bp@2 cx@3 dx@4"), Item("p", "Pen"), Item("x", "Ink"))
    trustream.evaluate(data, ["itbcf-plus", "popular"], "replay", test_share=0.5)
    for made in lists.values():
        assert list(map(set, made)) == [{"p"}, {"p", "x"}]


def test_no_list_depends_on_its_own_moment_or_a_later_one(lists):
    def lists_after_changing(part):
        items = np.random.default_rng(0).integers(10, size=(40, 5, 2)) * 2 + [0, 1]
        items[part] += 10
        trustream.evaluate(source(visits(items)[::-1]), METHODS, "replay", seen=True, n=30)
        return dict(lists)

    # The last visits are the cases, two for each user in turn.
    first, changed = lists_after_changing(np.s_[:0]), lists_after_changing(np.s_[20:, -1])
    for name in METHODS:
        assert first[name][:41] == changed[name][:41], name
    # On so few events, ALS gives everybody the same list.
    assert {name for name in METHODS if first[name] != changed[name]} >= set(METHODS) - {"als"}


def test_a_sample_of_the_cases_gets_the_lists_of_the_whole(lists, monkeypatch):
    monkeypatch.setattr("trustream.consumers.evaluation.plan.QUICK_CASES", 30)
    data, methods = source(news()), ["popular", "recent-popular"]
    assert trustream.evaluate(data, methods, "replay", cases=0)[0]["count"] == 360
    whole = dict(lists)
    assert "30 cases (of 360; --cases 0" in repr(trustream.evaluate(data, methods, "replay"))
    drawn = np.sort(np.random.default_rng(0).permutation(360)[:30])
    assert lists == {name: [whole[name][case] for case in drawn] for name in methods}


@pytest.mark.parametrize(
    ("text", "needs"),
    [("ap bq ax", "needs times"), ("ap@1 bq@1 cp@1 ax@2", "needs interactions before the split")],
)
def test_what_cannot_be_replayed_is_refused(text, needs):
    with pytest.raises(ValueError, match=f"the protocol replay {needs}"):
        trustream.evaluate(source(rows(text)), "popular", "replay", test_share=0.5)


def test_the_command_shows_the_simple_rules_by_default(run):
    pl.DataFrame(news(), ["user", "item", "timestamp"], orient="row").write_csv("news.csv")
    found = run("evaluate", "news.csv", "--protocol", "replay", "--json").json()["replay"]
    hits = {one["method"]: one["hit_rate"] for one in found["scores"]}
    assert list(hits) == ["itbcf-plus", "popular", "recent-popular", "item-knn", "als"]
    # Only an article's first reader is a surprise.
    assert hits["recent-popular"] == pytest.approx(11 / 12)
    assert hits["item-knn"] == 0
    assert (found["half_life_hours"], found["trained_once"]) == (0.25, ["item-knn", "als"])
    for one in found["scores"]:
        assert np.mean(found["curves"][one["method"]]) == pytest.approx(one["ndcg"])
    printed = run("evaluate", "news.csv", "--protocol", "replay", "--method", "recent-popular").out
    assert "The half-life of recent-popular is 15 minutes." in printed


@pytest.mark.parametrize("width", [1280, 375])
def test_the_page_draws_the_replay(browser, tmp_path, width):
    trustream.evaluate(source(news()), METHODS[1:], "replay").save(tmp_path / "report.html")
    page = browser.new_page(viewport={"width": width, "height": 800})
    page.goto((tmp_path / "report.html").as_uri())
    assert page.get_by_alt_text("Along the replay").evaluate("chart => chart.naturalWidth") > 0
    assert page.text_content("tr.best td") == "recent-popular"
    assert page.evaluate("document.documentElement.scrollWidth") == width
