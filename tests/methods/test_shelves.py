"""Named shelves: set by events, checked when set, and the same on every replica."""

import itertools
import pickle
from collections import Counter
from decimal import Decimal

import msgspec
import numpy as np
import pandas as pd
import pytest

from trustream import Recommender, read_source
from trustream.methods.calls import shelving
from trustream.methods.durable import DurableRecommender
from trustream.methods.shelves.options import parameters_of
from trustream.state.storage.database import backup
from trustream.stream.shelves import LISTS
from trustream.stream.table import parse_python_events

OLD_AND_NEW = {"old": {"share": 0.2, "external": True}, "new": {"share": 0.8}}


def shelf(name="home", **fields):
    return {"type": "shelf", "name": name, **fields}


@pytest.fixture
def model():
    model = Recommender(auto_tune=False)
    model.apply({"type": "item", "item": k, "price": k, "even": k % 2 == 0} for k in range(12))
    pairs = [(user, item) for user in range(12) for item in range(user // 2, user + 1)]
    model.interact_many(*zip(*pairs, strict=True), "view", range(len(pairs)))
    return model


def test_a_shelf_is_its_list_with_its_options(model):
    cheap = {"n": 3, "where": {"price": {"$lt": 9}}}
    model.apply(shelf(options=cheap | {"repeats": False}))
    model.apply(shelf("=alike/é", list="similar_items", options=cheap))
    model.apply(shelf("hot", list="trending", options=cheap | {"window": "week"}))
    assert model.shelf("home", 4) == model.recommend(4, repeats=False, **cheap) != []
    assert model.shelf("=alike/é", item=4) == model.similar_items(4, **cheap) != []
    assert model.shelf("hot", item=4, session=[1]) == model.trending("week", **cheap) != []
    assert model.shelf("home").variant is None
    with pytest.raises(ValueError, match="give it the item"):
        model.shelf("=alike/é")


def test_a_shelf_reranks_the_hits_that_it_is_given(model):
    rules, hits = {"boost": {"where": {"even": True}, "by": 50}, "pin": {"9": 1}}, [3, 9, 4, "new"]
    model.apply(shelf("search", list="rerank", options=rules))
    assert model.shelf("search", 4, hits=hits) == model.rerank(4, hits, **rules)
    assert [it.item for it in model.shelf("search", hits=hits)][:2] == ["9", "4"]
    with pytest.raises(ValueError, match="give it the hits"):
        model.shelf("search", 4)
    for name, value in {"where": {"even": True}, "exclude": [3], "n": 2, "offset": 2}.items():
        with pytest.raises(ValueError, match=f"takes no {name}"):
            model.shelf("search", 4, hits=hits, **{name: value})
    assert len(model.shelf("search", 4, hits=hits, offset=0, exclude=[])) == len(hits)


def test_its_options_may_come_from_a_frame_or_a_database(model):
    items, cheap = np.arange(3), {"price": {"$lt": Decimal("3.5")}}
    model.apply(shelf(options={"exclude": items[1:], "pin": {items[0]: items[1]}, "where": cheap}))
    assert [it.item for it in model.shelf("home")] == ["0", "3"]


def test_whoever_asks_can_only_narrow_its_filters(model):
    model.apply(shelf(list="trending", options={"where": {"even": True}, "exclude": ["2"]}))
    shown = model.shelf("home", where={"price": {"$lt": 9}}, exclude=4)
    assert {it.item for it in shown} == {"0", "6", "8"}
    assert len(model.shelf("home", where={}, exclude=[])) == 5


def test_users_are_split_as_set_and_keep_their_variant(model):
    model.apply(shelf(list="trending", options={"n": 1}, variants=OLD_AND_NEW))
    shown = [model.shelf("home", user) for user in range(100, 700)]
    kinds = Counter((it.variant, it.external, len(it)) for it in shown)
    assert kinds.keys() == {("old", True, 0), ("new", False, 1)}
    assert kinds["old", True, 0] == pytest.approx(120, abs=30)
    model.interact_many(range(100, 700), [1] * 600)
    assert [model.shelf("home", user).variant for user in range(100, 700)] == [
        it.variant for it in shown
    ]
    assert model.experiment("home").variants[0].users == kinds["old", True, 0]
    assert model.shelf("home").variant == "old"


def test_a_variant_changes_the_list_and_the_options_that_it_names(model):
    other = {"list": "trending", "options": {"repeats": None, "window": "day"}}
    model.apply(shelf(options={"n": 2, "repeats": True}, variants={"a": {}, "b": other}))
    for user in range(12):
        shown = model.shelf("home", user)
        lists = {
            "a": model.recommend(user, 2, repeats=True),
            "b": model.trending("day", 2, user=user),
        }
        assert shown == lists[shown.variant]


def test_the_newest_wins_in_any_order():
    events = [
        shelf(timestamp=1, options={"n": 1}),
        shelf(timestamp=2, deleted=True),
        shelf(timestamp=3, variants={"a": {}, "b": {}}),
        shelf(timestamp=3, variants={"b": {}, "a": {}}),
    ]
    found = set()
    for order in itertools.permutations(events):
        (model := Recommender()).apply(order)
        found.add(msgspec.json.encode(model.shelves()))
    assert len(found) == 1
    (model := Recommender()).apply(events[1::-1])
    assert model.shelves() == []


def test_only_a_change_starts_its_experiment_anew(model):
    model.apply(shelf(variants=OLD_AND_NEW))
    model.interact_one("ann", 1)
    (listed,) = model.shelves()
    model.apply({"type": "shelf", **msgspec.to_builtins(listed)})
    assert sum(variant.users for variant in model.experiment("home").variants) == 1
    listed.options["n"] = 3
    model.apply({"type": "shelf", **msgspec.to_builtins(listed)})
    assert sum(variant.users for variant in model.experiment("home").variants) == 0


def test_of_one_post_the_last_event_wins(model):
    model.apply(shelf())
    events = parse_python_events([shelf(deleted=True), shelf()], model.scale)
    model.ingest(model.date(events, 1e9).events)
    assert [it.since > 1e9 for it in model.shelves()] == [True]


def test_it_is_read_from_a_file_and_outlasts_rebuilding_a_restart_and_a_backup(tmp_path):
    lines = [{"user": "a", "item": "x", "rating": 3}, shelf(variants=OLD_AND_NEW), shelf("gone")]
    (tmp_path / "events.jsonl").write_bytes(msgspec.json.Encoder().encode_lines(lines))
    with DurableRecommender(tmp_path / "state") as stored:
        model, first_data = stored.model, stored.model.state.data
        model.ingest(read_source(tmp_path / "events.jsonl", scale=(1, 5)))
        stored.commit()
        model.delete_shelf("gone")
        model.interact_many(range(50), ["x"] * 50, "purchase", revenue=range(50))
        expected = model.experiment("home")
        model.learn_many(["a"] * 3_000, ["x"] * 3_000, [2] * 3_000, range(3_000))
        assert model.state.data is not first_data
        stored.commit()
    backup(tmp_path / "state", tmp_path / "copy")
    for one in (model, pickle.loads(pickle.dumps(model)), Recommender.load(tmp_path / "copy")):
        assert [it.name for it in one.shelves()] == ["home"]
        assert one.experiment("home") == expected
        one.forget_user(49)
        assert sum(variant.revenue for variant in one.experiment("home").variants) == sum(range(49))


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"name": ""}, "name is empty"),
        ({"list": "best"}, "list must be one of"),
        ({"option": {"n": 1}}, "no field 'option'"),
        ({"options": [1]}, "options must be an object"),
        ({"options": {"size": 1}}, "recommend has no option 'size'"),
        ({"options": {"user": "ann"}}, "has no option 'user'"),
        ({"options": {"n": -1}}, "n must be"),
        ({"options": {"n": 1_001}}, "at most 1,000"),
        ({"options": {"method": "magic"}}, "method must be"),
        ({"options": {"where": {"price": {"$near": 1}}}}, "near"),
        ({"options": {"where": {"prize": 1}}}, "prize"),
        ({"options": {"exclude": ["x" * 200] * 400}}, "64,000 bytes"),
        ({"variants": {"a": {}}}, "2 to 10 variants"),
        ({"variants": {"a": {"share": 0.5}, "b": {"share": 0.6}}}, "add up to 1"),
        ({"variants": {"a": {"share": 50}, "b": {}}}, "variant 'a': share"),
        ({"variants": {"a": {"n": 3}, "b": {}}}, "no field 'n'"),
        ({"variants": {"a": {"external": True, "options": {"n": 1}}, "b": {}}}, "no options"),
        ({"variants": {"a": {}, "b": {"options": {"window": "day"}}}}, "variant 'b'"),
        ({"metric": "profit"}, "metric must be"),
        ({"deleted": "yes"}, "deleted must be"),
    ],
)
def test_a_bad_shelf_is_refused_and_changes_nothing(model, fields, message):
    model.apply(shelf())
    before = model.shelves()
    with pytest.raises(ValueError, match=message):
        model.apply([shelf("other"), shelf() | fields])
    assert model.shelves() == before


def test_unknown_shelves_and_too_many(model, monkeypatch):
    monkeypatch.setattr(shelving, "MAX_SHELVES", 2)
    model.apply([shelf("a"), shelf("b")])
    with pytest.raises(ValueError, match="'c' is one too many"):
        model.apply(shelf("c"))
    model.apply([shelf("a", deleted=True), shelf("c")])
    with pytest.raises(ValueError, match="there is no shelf 'a'"):
        model.shelf("a")
    with pytest.raises(ValueError, match="no variants"):
        model.experiment("b")


@pytest.mark.parametrize("name", LISTS)
def test_any_value_of_any_option_is_refused_when_set_or_makes_a_list(model, name):
    values = [True, -1, 0.5, 2**70, "", "x", [], [None], [[1]], [{}], {}, {"x": None}, {"1": [1]}]
    for option, value in itertools.product(parameters_of(name), values):
        (event,) = parse_python_events(shelf(list=name, options={option: value}), model.scale)
        try:
            model.ingest([event])
        except ValueError:
            continue
        assert isinstance(model.shelf("home", 4, item=4, hits=[1]), list)


@pytest.mark.parametrize("unit", ["D", "ns"])
def test_a_time_in_its_filter_may_come_from_numpy(model, unit):
    model.apply([{"type": "item", "item": k, "added": f"2023-01-0{k}"} for k in (1, 2, 3)])
    model.apply(shelf(options={"where": {"added": {"$gte": np.datetime64("2023-01-03", unit)}}}))
    assert [it.item for it in model.shelf("home")] == ["3"]


def test_scores_in_a_series_are_not_taken_for_hits(model):
    assert {it.item for it in model.rerank(4, pd.Series([3, 9]))} == {"3", "9"}
    for scores in pd.Series({"a": 3, "b": 9}), pd.Series({1: 3.0, 2: 9.0}):
        with pytest.raises(ValueError, match="hits or their scores"):
            model.rerank(4, scores)
