import pickle
import random
import time
from datetime import UTC, date, datetime
from decimal import Decimal

import msgspec
import numpy as np
import pytest

from trustream import Recommender
from trustream.stream import attributes
from trustream.stream.attributes import MAX_ATTRIBUTES, MAX_VALUE_LENGTH
from trustream.stream.events import Item, parse_event
from trustream.stream.kafka.keys import RecordKeys
from trustream.stream.values import Scale

SCALE = Scale(1, 5)


def about(item="x", **fields):
    return {"type": "item", "item": item, **fields}


def listed(model):
    return {entry.item for entry in model.trending()}


@pytest.mark.parametrize(
    ("given", "kept"),
    [
        (4.5, 4.5),
        (Decimal("4.50"), 4.5),
        (np.int64(3), 3),
        (2**63 + 1, 2**63 + 1),
        (np.True_, True),
        ("é", "é"),
        (["a", None, 7], ("a", 7)),
        (np.array(["a"]), ("a",)),
        (date(2020, 1, 2), "2020-01-02"),
        (datetime(2999, 1, 2, tzinfo=UTC), "2999-01-02T00:00:00+00:00"),
        (np.datetime64("2020-01-02T03:04:05", "ns"), "2020-01-02T03:04:05"),
        (None, None),
        (float("nan"), None),
        ("x" * (MAX_VALUE_LENGTH + 1), None),
        ("\ud800", None),
        (10**400, None),
    ],
    ids=lambda value: type(value).__name__,
)
def test_a_further_field_is_an_attribute_that_survives_encoding(given, kept):
    event = parse_event(about(field=given), SCALE)
    assert event.attributes == {"field": kept}
    assert type(event.attributes["field"]) is type(kept)
    assert parse_event(msgspec.json.decode(msgspec.json.encode(event)), SCALE) == event


def test_a_field_that_cannot_be_an_attribute_is_left_out_with_a_warning(caplog, monkeypatch):
    monkeypatch.setattr(attributes, "_warned_of", set())
    fields = about(title="T", box={"w": 1}, vector=[0.5], raw=b"x") | {"$ref": 1, 7: 1}
    assert parse_event(fields, SCALE) == Item(
        "x", "T", attributes=dict.fromkeys(["box", "vector", "raw"])
    )
    assert "'box' is left out" in caplog.text
    for _ in range(2):
        parse_event(about(**{f"variant{k}": {} for k in range(500)}), SCALE)
    assert len(caplog.records) == attributes.MAX_WARNINGS


@pytest.mark.parametrize("flag", [1, "true", "True", "1"])
def test_a_delete_is_not_taken_for_an_attribute(flag):
    with pytest.raises(ValueError, match="deleted must be true or false"):
        parse_event(about(deleted=flag), SCALE)


def test_too_many_attributes_are_refused():
    with pytest.raises(ValueError, match="more than 1,000 attributes"):
        parse_event(about(**{f"a{k}": k for k in range(MAX_ATTRIBUTES + 1)}), SCALE)


def test_records_that_set_different_things_have_different_keys():
    events = about(a=1), about(b=1), about(a=1, b=None), about(deleted=True), about()
    assert len({RecordKeys().key(parse_event(event, SCALE), 0) for event in events}) == len(events)


def test_a_delete_that_lacks_its_user_deletes_no_item():
    with pytest.raises(ValueError, match="user is missing"):
        parse_event({"type": "delete", "item": "x"}, SCALE)


def test_a_deleted_item_keeps_its_ratings_and_is_in_no_list_until_described_again():
    model = Recommender()
    model.apply(about(title="X", price=2, timestamp=10))
    model.learn_many(["ann", "ann"], ["x", "y"], [5, 4], [11, 11])
    assert [entry.attributes for entry in model.trending() if entry.item == "x"] == [{"price": 2}]
    model.delete_item("x")
    model.apply(about(title="late", timestamp=10.5))
    model.learn_one("bob", "x", 3)
    details = model.item_details("x")
    assert (details.deleted, details.title, details.attributes) == (True, None, {})
    assert details.ratings == 2
    assert listed(model) == listed(pickle.loads(pickle.dumps(model))) == {"y"}
    model.apply(about())
    assert listed(model) == {"x", "y"}


@pytest.mark.parametrize("seed", range(20))
def test_the_newest_wins_field_by_field_in_any_order(seed):
    chance = random.Random(seed)
    choices = {"title": "AB", "price": [1, 2.5, None], "sizes": [("s",), (), None]}
    events, expected = [], None
    for moment in range(1, 9):
        fields = {name: chance.choice(of) for name, of in choices.items() if chance.random() < 0.4}
        is_delete = chance.random() < 0.25
        events.append(
            about(timestamp=moment, deleted=True)
            if is_delete
            else about(timestamp=moment, **fields)
        )
        expected = None if is_delete else (expected or {}) | fields
    model = Recommender()
    for event in chance.sample(events * 2, 2 * len(events)):
        model.apply(event)
    for one in (model, pickle.loads(pickle.dumps(model))):
        details = one.item_details("x")
        found = details.attributes | ({"title": details.title} if details.title else {})
        assert details.deleted == (expected is None)
        assert found == {
            name: value for name, value in (expected or {}).items() if value is not None
        }


@pytest.mark.parametrize("is_posted", [False, True])
def test_a_rows_id_makes_no_update_a_repeat_while_a_true_repeat_is_dropped(is_posted):
    model = Recommender()

    def stock_after(*events):
        parsed = [parse_event(event, SCALE) for event in events]
        model.ingest(model.date(parsed, time.time()).events if is_posted else parsed)
        return model.item_details("x").attributes["stock"]

    assert [stock_after(about(id=17, stock=stock)) for stock in (1, 0, 1)] == [1, 0, 1]
    assert stock_after(about(id=17, stock=0), about(id=17, stock=1)) == 1
    assert stock_after(about(id="a", stock=5), about(id="b", stock=6)) == 6
    assert stock_after(about(id="a", stock=5)) == 6
