"""`boost`, `pin` and `quota` on every list, buying again, and reranking."""

import math
import random
from collections import Counter
from functools import partial

import pytest

from tests.oracles.rules import arranged
from trustream import Recommender, generate_shop
from trustream.methods.lists.rules.odds import log_odds_of

CHEAP, STOCKED = {"price": {"$lt": 12}}, {"in_stock": True}
CAMPAIGN = {"campaign": "xmas"}
UNSEEN = [f"unseen{k}" for k in range(6)]
ALL_RULES = {
    "boost": [{"where": CHEAP, "by": 3}, {"where": {"brand": "Brimwick"}, "by": 0.2}],
    "pin": {"140": 2, "unseen5": 12},
    "quota": [{"where": CAMPAIGN, "share": 0.1}],
}


@pytest.fixture(scope="module")
def model():
    model = Recommender(auto_tune=False)
    model.ingest(generate_shop(12_000, users=300, items=500))
    model.learn_many(
        [k % 30 for k in range(400)],
        [k % 41 + 1 for k in range(400)],
        [2, 4, 5, 3] * 100,
        [1.71e9] * 400,
    )
    model.apply({"type": "item", "item": item, "price": 99, **CAMPAIGN} for item in UNSEEN)
    model.apply({"type": "item", "item": "secret", "title": "Soon", "hidden": True, **CAMPAIGN})
    model.interact_one("7", "unseen0", "dislike", {"timestamp": 1.71e9})
    return model


@pytest.fixture(
    params=[
        "recommend",
        "visitor",
        "popular",
        "content",
        "paper",
        "similar",
        "together",
        "rated",
        "trending",
    ]
)
def ask(request, model):
    return {
        "recommend": partial(model.recommend, "7"),
        "visitor": model.recommend,
        "popular": partial(model.recommend, "7", method="popular"),
        "content": partial(model.recommend, "7", method="content"),
        "paper": partial(model.recommend, "7", method="item-cf"),
        "similar": partial(model.similar_items, "1"),
        "together": partial(model.similar_items, "1", kind="together"),
        "rated": partial(model.similar_items, "1", method="popular"),
        "trending": partial(model.trending, "month"),
    }[request.param]


def ids(entries):
    return [entry.item for entry in entries]


def is_cheap(entry):
    return entry.attributes.get("price", 99) < 12


def test_a_boost_multiplies_the_odds_and_two_multiply_together(model):
    boosts = [{"where": CHEAP, "by": 3}, {"where": STOCKED, "by": 0.5}]
    plain = {entry.item: log_odds_of(entry.score) for entry in model.recommend("7", 60)}
    boosted, factors = model.recommend("7", 30, boost=boosts), set()
    for entry in boosted:
        factor = (3 if is_cheap(entry) else 1) * (0.5 if entry.attributes["in_stock"] else 1)
        if entry.item in plain:
            gain = log_odds_of(entry.score) - plain[entry.item]
            assert gain == pytest.approx(math.log(factor), abs=1e-4)
            factors.add(factor)
    assert factors >= {0.5, 1.5}
    assert [entry.score for entry in boosted] == sorted((e.score for e in boosted), reverse=True)


def test_a_boost_of_trending_multiplies_its_counts(model):
    everything = model.trending("month", 1_000)
    expected = sorted(
        (-entry.score * (2.5 if is_cheap(entry) else 1), entry.item) for entry in everything
    )
    boosted = model.trending("month", 20, boost={"where": CHEAP, "by": 2.5})
    assert [(-entry.score, entry.item) for entry in boosted] == expected[:20]


@pytest.mark.parametrize("seed", range(40))
def test_any_rules_arrange_a_list_of_every_item_as_the_oracle_does(model, seed):
    rng = random.Random(seed)
    method, where = rng.choice(["popular", "popular", "item-cf"]), rng.choice([None, STOCKED])
    ask = partial(model.recommend, "7", method=method, where=where)
    everything, kinds = ask(n=1_000), [CHEAP, STOCKED, CAMPAIGN, {"brand": "Brimwick"}]
    rules = {
        "boost": [
            {"where": where, "by": rng.choice([1 / 1024, 0.5, 2, 64])}
            for where in rng.sample(kinds, rng.randrange(4))
        ],
        "pin": dict(zip(rng.sample(ids(everything), 2), rng.sample(range(1, 30), 2), strict=True)),
        "quota": [
            {"where": where, "share": rng.choice([0.1, 0.25, 0.5])}
            for where in rng.sample(kinds, rng.randrange(3))
        ],
        "max_per": rng.choice([{}, {"brand": 4}]),
    }
    assert ids(ask(n=60, **rules)) == arranged(everything, **rules)[:60]


def test_rules_follow_edits_of_the_items_and_of_themselves():
    model, boost = Recommender(auto_tune=False), {"where": {"sale": True}, "by": 9}
    model.apply({"type": "item", "item": item, "sale": item == "b"} for item in "abc")
    model.interact_many(range(6), list("aaabbc"))
    assert ids(model.trending(boost=boost)) == list("bac")
    model.apply({"type": "item", "item": "c", "sale": True})
    assert ids(model.trending(boost=boost)) == list("bca")
    boost["where"]["sale"] = False
    assert ids(model.trending(boost=boost)) == list("abc")


def test_a_title_is_not_repeated_unless_it_is_pinned():
    model, titles = Recommender(auto_tune=False), {"a": "Mug", "b": "Mug", "c": "Tea", "d": "Jam"}
    model.apply({"type": "item", "item": item, "title": title} for item, title in titles.items())
    model.interact_many(range(10), list("aaaabbbccd"))
    assert {*ids(model.recommend(n=3, pin={"d": 1}))} == {*"acd"}
    assert ids(model.recommend(n=2, pin={"a": 2, "b": 1})) == ["b", "a"]


def test_a_great_boost_fills_the_list_and_a_small_one_buries(ask):
    assert all(map(is_cheap, ask(n=3, boost=[{"where": CHEAP, "by": 1e6}])))
    assert not any(map(is_cheap, ask(n=5, boost=[{"where": CHEAP, "by": 1e-6}])))


def test_boosted_items_are_candidates_though_nobody_chose_them(model):
    boost = [{"where": CAMPAIGN, "by": 1e6}]
    assert {*ids(model.recommend("7", 10, boost=boost))} >= {*UNSEEN[1:]}
    assert {*ids(model.similar_items("1", 6, boost=boost))} == {*UNSEEN}


def test_pins_take_their_places_and_the_rest_keep_their_order(ask):
    listed = ask(pin={"unseen1": 1, "unseen2": 4, "nothing": 2})
    assert [listed[0].item, listed[3].item] == ["unseen1", "unseen2"]
    assert listed[3].reason.endswith("pinned to place 4")
    assert ids(listed[1:3] + listed[4:]) == ids(ask(n=8, exclude=["unseen1", "unseen2"]))


def test_a_pin_beyond_a_short_list_comes_last(ask):
    assert ids(ask(candidates=["unseen1"], pin={"unseen1": 7, "unseen2": 1})) == ["unseen1"]


def test_a_quota_holds_in_every_start_of_the_list(ask):
    listed = ask(n=20, quota=[{"where": CAMPAIGN, "share": 0.2}])
    for n in range(1, 21):
        assert sum(entry.item in UNSEEN for entry in listed[:n]) >= round(n / 5)
    assert len({*ids(listed)}) == 20


def test_a_quota_that_is_met_changes_nothing(ask):
    assert ask(quota=[{"where": {"price": {"$gt": 0}}, "share": 0.5}]) == ask()


def test_no_rule_lets_in_what_is_kept_out(model, ask):
    rules = {
        "boost": [{"where": CAMPAIGN, "by": 1e6}],
        "pin": {"secret": 1, "unseen0": 2, "unseen1": 3},
        "quota": [{"where": CAMPAIGN, "share": 1}],
    }
    assert not {"secret", "unseen1"} & {*ids(ask(exclude=["unseen1"], **rules))}
    assert all(map(is_cheap, ask(where=CHEAP, **rules)))
    assert "unseen0" not in ids(model.recommend("7", **rules))
    assert "unseen0" not in ids(model.trending(user="7", **rules))


@pytest.mark.parametrize("max_per", [None, {"brand": 3}])
def test_pages_join_up(ask, max_per):
    ask = partial(ask, max_per=max_per, **ALL_RULES)
    whole = ask(n=28)
    assert [entry for start in range(0, 28, 7) for entry in ask(n=7, offset=start)] == whole
    assert len({*ids(whole)}) == len(whole) > 12
    brands = Counter(entry.attributes.get("brand", entry.item) for entry in whole)
    assert not max_per or max(brands.values()) == 3


def test_explanations_name_the_rules(model):
    listed = model.recommend("7", explain=True, **ALL_RULES)
    parts = [{part.name: part.value for part in entry.parts} for entry in listed]
    assert "pin" in parts[1]
    assert "quota" in parts[4]
    boosted = [(e, own) for e, own in zip(listed, parts, strict=True) if "boosted by 3" in e.reason]
    assert boosted
    assert all(own["boost"] == pytest.approx(math.log(3)) for _, own in boosted)


def test_many_lists_take_rules(model):
    lists = model.recommend_many(["7", "8"], **ALL_RULES)
    assert lists == [model.recommend(user, **ALL_RULES) for user in "78"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"boost": "sale"}, "boost must be a list"),
        ({"boost": [{"where": CHEAP}]}, 'has "where" and "by"'),
        ({"boost": [{"where": CHEAP, "by": 0}]}, "by must be from"),
        ({"boost": [{"where": CHEAP, "by": math.nan}]}, "finite"),
        ({"boost": [{"where": CHEAP, "by": 2}] * 9}, "up to 8"),
        ({"boost": [{"where": {"prise": 1}, "by": 2}]}, "did you mean"),
        ({"quota": [{"where": {"prise": 1}, "share": 0.01}]}, "did you mean"),
        ({"quota": [{"where": CHEAP, "share": 20}]}, "at most 1"),
        ({"quota": [{"where": CHEAP, "share": 0.6}] * 2}, "add up to more"),
        ({"pin": ["1"]}, "pin must give places"),
        ({"pin": {"1": 0}}, "from 1"),
        ({"pin": {"1": 1, "2": 1}}, "two items have place 1"),
        ({"pin": {"1": 1}, "offset": 10_000}, "at most 10,000"),
        ({"repeats": "always"}, '"only"'),
        ({"segment": "x" * 65}, "segment"),
    ],
)
def test_a_bad_rule_is_named(model, options, message):
    with pytest.raises(ValueError, match=message):
        model.recommend("7", **options)


def test_buy_again_lists_what_was_bought_and_kept():
    model = Recommender(auto_tune=False)
    model.interact_many(["ann"] * 3, ["tea", "jam", "pot"], "view", [1, 2, 3])
    assert {*ids(model.recommend("ann", repeats="only"))} == {"tea", "jam", "pot"}
    model.interact_many(["ann", "ann", "bob"], ["tea", "jam", "cup"], "purchase", [4, 5, 6])
    model.interact_one("ann", "jam", "return", {"timestamp": 7})
    assert ids(model.recommend("ann", repeats="only", pin={"cup": 1})) == ["tea"]
    assert model.recommend("ann", repeats="only", candidates=["cup", "pot"]) == []
    assert model.recommend("nobody", repeats="only") == []


def test_rules_and_reranking_work_for_a_new_visitor_of_a_small_site():
    model = Recommender(auto_tune=False)
    model.apply({"type": "item", "item": item, "sale": item == "tea"} for item in ("tea", "jam"))
    model.interact_many(range(8), ["tea"] * 6 + ["jam"] * 2)
    assert ids(model.rerank(None, {"jam": 1, "tea": 1})) == ["tea", "jam"]
    assert ids(model.recommend(boost={"where": {"sale": True}, "by": 0.001})) == ["jam", "tea"]
    assert ids(model.recommend(boost={"where": {"sale": False}, "by": 1.01})) == ["tea", "jam"]


def test_trending_by_the_hour():
    model = Recommender(auto_tune=False)
    model.interact_many(["a", "b", "c", "d"], ["old", "old", "old", "new"], None, [1, 2, 3, 3_603])
    assert [(e.item, e.reason) for e in model.trending("hour")] == [
        ("new", "1 visitor in the last hour")
    ]


def test_reranking_drops_no_hit(model):
    hits = ["secret", "unseen0", "unknown", *map(str, range(1, 501)), "1"]
    listed = model.rerank("7", hits)
    assert sorted(ids(listed)) == sorted({*hits})
    assert ids(listed).index("unknown") < 100
    hidden, disliked = (ids(listed).index(item) for item in ("secret", "unseen0"))
    assert min(hidden, disliked) > 480
    assert (listed[hidden].title, listed[hidden].attributes) == (None, {})
    assert [entry.score for entry in listed] == sorted((e.score for e in listed), reverse=True)
    assert model.rerank("7", []) == model.rerank("7", {}) == []


def test_equal_hits_take_the_rankings_order_and_scores_count(model):
    liked = ids(model.recommend("7", 3, repeats=True))
    equal = dict.fromkeys(["unseen3", *liked[::-1]], 2.0)
    assert ids(model.rerank("7", equal)) == [*liked, "unseen3"]
    assert model.rerank("7", equal | {"unseen3": 200})[0].item == "unseen3"
    assert ids(model.rerank("7", {"x": -3, "y": -1, "z": -2})) == ["y", "z", "x"]
    assert ids(Recommender().rerank(None, ["z", "x", "y"])) == ["z", "x", "y"]


def test_a_hit_that_was_rated_well_keeps_its_place_and_one_rated_badly_comes_last():
    model = Recommender(auto_tune=False)
    model.learn_many(["ann", "ann", "bob"], ["good", "bad", "other"], [5, 1, 4])
    assert ids(model.rerank("ann", ["bad", "good", "other"])) == ["good", "other", "bad"]


def test_reranking_takes_rules(model):
    hits = [*map(str, range(100, 130)), "unknown", "unseen1", "secret"]
    rules = {"pin": {"unknown": 1, "secret": 2, "5": 4}, "quota": {"where": CAMPAIGN, "share": 0.2}}
    listed = model.rerank("7", hits, boost={"where": CHEAP, "by": 1e6}, explain=True, **rules)
    assert sorted(ids(listed)) == sorted(hits)
    assert [listed[place].item for place in (0, 2, -1)] == ["unknown", "unseen1", "secret"]
    assert is_cheap(listed[1])
    assert {"boost", "search"} <= {part.name for part in listed[1].parts}


@pytest.mark.parametrize("hits", ["sku", {"a", "b"}, {"a": "1"}, {"a": math.inf}, range(1_001)])
def test_bad_hits_are_refused(model, hits):
    with pytest.raises(ValueError, match="hit"):
        model.rerank("7", hits)
