"""Records captured from Debezium 3.7 on PostgreSQL 15, and made-up ones of the same form.

The tables, of which only `reviews` has REPLICA IDENTITY FULL:

    reviews, plain (id PRIMARY KEY, user_id, product_id, stars numeric(2,1), created_at)
    likes (user_id, product_id, day date, PRIMARY KEY (user_id, product_id))
    products (id PRIMARY KEY, name, tags, price numeric(8,2), weight numeric, in_stock, ...)

Each was read by four connectors: `wrapped` and `bare` give the envelope with and without its
schema; `flat` gives rows with their schema, and a delete only as a tombstone; `rewritten` gives
bare rows with `__deleted`, and decimals as text.
"""

import json
import pickle
from datetime import UTC, datetime
from itertools import permutations
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.records import NOW, SCALE, as_bytes, decoded, reason_for
from trustream import Recommender
from trustream.stream.events import Forget, Interaction, Rating, parse_event
from trustream.stream.mirror import RowTable
from trustream.stream.records.decode import RecordDecoder, Records
from trustream.stream.records.mapping import RecordMapping
from trustream.stream.records.tables import TABLE_FROM

CAPTURED = json.loads((Path(__file__).parents[2] / "fixtures" / "debezium.json").read_text())
FORMS = ["wrapped", "bare", "flat", "rewritten"]
PAIR = {"user": "user_id", "item": "product_id"}
REVIEWS = PAIR | {"rating": "stars", "timestamp": "created_at"}
# The captured times are moved into the past, since a model refuses times ahead of its clock.
SHIFT_MS = CAPTURED["records"][0][1] - NOW * 1000


def january(day, hour=0):
    return datetime(2024, 1, day, hour, tzinfo=UTC).timestamp()


def as_written(document):
    if document is None:
        return None
    payload = document.get("payload", document)
    if payload and "ts_us" in payload:
        payload = payload | {"ts_us": payload["ts_us"] - SHIFT_MS * 1000}
    if "schema" in document:
        return as_bytes({"schema": CAPTURED["schemas"][document["schema"]], "payload": payload})
    return as_bytes(payload)


def each_step(form, table, model, fields, **mapping):
    """Applies one captured record at a time, and gives what the decoder made of it."""
    if form == "bare" and "rating" in fields:
        fields = fields | {"rating": "decimal(stars, `1`)"}
    decoder = RecordDecoder(SCALE, RecordMapping(fields, **mapping))
    for topic, time_ms, key, value in CAPTURED["records"]:
        if topic == f"{form}.{table}":
            written = [time_ms - SHIFT_MS], [as_written(key)], [as_written(value)]
            result = decoder.decode(Records([0], *written))
            assert not result.rejected
            model.ingest(result.events, 0)
            yield result


def held(model, kind):
    return [
        event
        for user in sorted(model.users(100))
        for event in model.export_user(user)
        if isinstance(event, kind)
    ]


def ratings(model):
    return {(event.user, event.item): event.rating for event in held(model, Rating)}


@pytest.fixture
def model():
    return Recommender(scale=SCALE)


@pytest.mark.parametrize("form", FORMS)
def test_the_ratings_follow_the_table(form, model):
    states = [ratings(model) for _ in each_step(form, "reviews", model, REVIEWS)]
    states = [now for was, now in zip([None, *states], states, strict=False) if now != was]
    first, second, third = ("1", "tea"), ("2", "pot"), ("3", "cup")
    # Flattening drops a truncate.
    ending = [{second: 2, third: 4}] if form in ("flat", "rewritten") else [{}, {third: 4}]
    assert states == [
        {first: 4.5},
        {first: 4.5, ("2", "tea"): 2},
        {first: 4.5, ("2", "tea"): 2, third: 5},
        {first: 1.5, ("2", "tea"): 2, third: 5},
        {first: 1.5, second: 2, third: 5},  # The item was changed.
        {first: 1.5, second: 2},  # The key was changed, which is a delete and an insert.
        {first: 1.5, second: 2, third: 5},
        {second: 2, third: 5},
        *ending,
    ]
    assert held(model, Rating)[-1].timestamp == january(3)


@pytest.mark.parametrize("form", FORMS)
def test_a_delete_that_gives_only_its_key_finds_its_rating(form, model):
    model.learn_one("0", "x", 3)
    notices = [text for step in each_step(form, "plain", model, REVIEWS) for text in step.notices]
    assert ratings(model) == {("0", "x"): 3, ("1", "tea"): 1}
    [notice] = notices
    assert "REPLICA IDENTITY FULL" in notice


@pytest.mark.parametrize("form", FORMS)
def test_a_like_that_is_taken_back_and_given_again_counts_once_with_its_date(form, model):
    mapping = {"fields": PAIR | {"timestamp": "day"}, "constants": {"action": "like"}}
    counts = [model.counts().interactions for _ in each_step(form, "likes", model, **mapping)]
    assert (counts[:3], counts[-1]) == ([1, 2, 1], 2)
    assert held(model, Interaction)[0].timestamp == january(1)


@pytest.mark.parametrize("form", FORMS)
def test_the_items_follow_their_table(form, model):
    fields = {"item": "id", "title": "name"}
    fields |= {"bare": {"price": "decimal(price, `2`)"}}.get(form, {})
    fields |= {"rewritten": {"price": "to_number(price)"}}.get(form, {})
    kept = ["price", "in_stock", "type", "description"]
    steps = each_step(form, "products", model, fields, attributes=kept)
    next(steps), next(steps)
    long = {"description": "leaf "}  # An update that does not change it leaves it out.
    tea = model.item_details("tea")
    assert (tea.title, list(tea.tags)) == ("Green tea", ["drinks", "green"])
    assert tea.attributes == {"price": 4.5, "in_stock": True, "type": "drink"} | long
    assert model.item_details("cup").attributes == {"price": 12}
    assert not any(step.notices for step in steps)
    tea = model.item_details("tea")
    assert tea.attributes == {"in_stock": False, "type": "drink"} | long
    assert model.item_details("cup").deleted


def test_every_further_column_is_an_attribute(model):
    next(each_step("wrapped", "products", model, {"item": "id"}, timezone="Europe/Paris"))
    attributes = model.item_details("tea").attributes
    assert (attributes["weight"], attributes["added"]) == (0.25, "2024-01-01T00:00:00+01:00")
    assert "id" not in attributes


@pytest.mark.parametrize("form", ["wrapped", "bare"])
def test_a_clock_time_is_in_the_mappings_zone_and_an_instant_is_not(form, model):
    for table, hour in (("reviews", 11), ("plain", 12)):
        step = next(each_step(form, table, model, REVIEWS, timezone="Europe/Paris"))
        assert int(step.events[0].event.timestamp) == january(1, hour)


@pytest.mark.parametrize("prefix", ["after.", "payload.after."])
def test_a_path_into_the_envelope_works_for_deletes_too(prefix, model):
    fields = {ours: prefix + theirs for ours, theirs in REVIEWS.items()}
    counts = [len(ratings(model)) for _ in each_step("wrapped", "reviews", model, fields)]
    assert counts == [1, 2, 3, 3, 3, 2, 2, 3, 2, 2, 0, 1]


@pytest.mark.parametrize("count", [1, TABLE_FROM])
@pytest.mark.parametrize(
    ("fields", "odd"),
    [
        (REVIEWS, {"stars": "LQ=="}),
        (REVIEWS, {"user_id": "Bw=="}),
        (REVIEWS, {"product_id": "AYag"}),
        ({"item": "id"}, {"price": "AYY8"}),
    ],
)
def test_a_decimal_with_no_schema_is_not_guessed(fields, odd, count):
    row = {"id": 1, "user_id": "Anna", "product_id": "SKU1", "stars": 4, "created_at": NOW}
    assert not decoded(*[{"op": "c", "after": row}] * count, key={"id": 1}, fields=fields).rejected
    result = decoded(*[{"op": "c", "after": row | odd}] * count, key={"id": 1}, fields=fields)
    assert (result.events, len(result.rejected)) == ([], count)
    assert "decimal.handling.mode=double" in result.rejected[0]
    assert f"decimal({next(iter(odd))}" in result.rejected[0]


def change(model, op, before=None, after=None, key=None, second=0, **mapping):
    envelope = {"op": op, "before": before, "after": after, "ts_ms": (NOW - 99 + second) * 1000}
    result = decoded(envelope, key=key, **mapping)
    assert not result.rejected
    model.ingest(result.events, 0)


ROW = {"id": 1, "user": "a", "item": "x", "rating": 4, "timestamp": january(1), "type": "text"}


def test_a_flattened_row_that_is_marked_deleted_is_a_delete(model):
    row = {"user": "a", "item": "x", "rating": 4}
    for first in (row, row | {"__deleted": "false"}):
        model.ingest(decoded(first).events, 0)
        assert ratings(model) == {("a", "x"): 4}
        model.ingest(decoded(row | {"__deleted": "true"}).events, 0)
        assert ratings(model) == {}


@pytest.mark.parametrize("tombstone", [None, b"null"])
def test_a_row_with_no_sign_of_debezium_is_known_by_its_key(tombstone, model):
    row, options = {"review_id": 1, "by": "a", "item": "x", "stars": 4}, {"key": {"review_id": 1}}
    options["fields"] = {"user": "by", "rating": "stars"}
    model.ingest(decoded(*[row] * 30, row | {"item": "y"}, **options).events, 0)
    assert ratings(model) == {("a", "y"): 4}
    model.ingest(decoded(tombstone, **options).events, 0)
    assert ratings(model) == {}


def test_a_delete_with_the_old_row_reaches_a_rating_that_came_from_a_file(model):
    model.ingest([Rating("a", "x", 4, january(1))])
    change(model, "d", before=ROW, key={"id": 1})
    model.ingest([Rating("a", "x", 4, january(1))])
    assert ratings(model) == {}


def test_deleting_a_review_spares_the_one_that_replaced_it(model):
    change(model, "c", after=ROW, key={"id": 1})
    change(model, "c", after=ROW | {"id": 2, "rating": 2}, key={"id": 2}, second=1)
    change(model, "d", before=ROW, key={"id": 1}, second=2)
    assert ratings(model) == {("a", "x"): 2}


@pytest.mark.parametrize("key", [{"id": 1}, None])
def test_a_second_snapshot_counts_nothing_twice_and_brings_what_was_missed(key, model):
    purchase = {"id": 1, "user": "a", "item": "x", "action": "purchase"}
    for second, rating in enumerate((4, 2)):
        change(model, "r", after=ROW | {"rating": rating}, key=key, second=second)
        change(model, "r", after=purchase, key=key, second=second)
    assert (ratings(model), model.counts().interactions) == ({("a", "x"): 2}, 1)


def test_a_second_snapshot_does_not_revive_a_forgotten_user(model):
    change(model, "r", after=ROW, key={"id": 1})
    model.ingest([Forget("a", NOW - 90)])
    change(model, "r", after=ROW, key={"id": 1}, second=50)
    assert ratings(model) == {}


UNDATED = {
    "rating": {"user": "a", "item": "x", "rating": 4},
    "interaction": {"user": "a", "item": "x", "action": "purchase"},
    "trust": {"user": "b", "trustee": "a"},
}


@pytest.mark.parametrize("kind", UNDATED)
@pytest.mark.parametrize("key", [{"id": 1}, None])
@pytest.mark.parametrize("operations", ["cr", "rr", "cu", "ru", "-r", "-u"])
@pytest.mark.parametrize("forget_is_read", ["in time", "last"])
def test_a_row_with_no_time_does_not_revive_a_forgotten_user(
    kind, key, operations, forget_is_read, model
):
    """A dash is a record that compaction has removed."""
    row, (first, then), forget = UNDATED[kind], operations, [Forget("a", NOW - 90)]
    if first != "-":
        change(model, first, after=row, key=key)
    model.ingest(forget if forget_is_read == "in time" else [])
    change(model, then, row if then == "u" else None, row, key, second=50)
    model.ingest(forget if forget_is_read == "last" else [])
    assert list(model.export_user("a")) == []


@pytest.mark.parametrize("kind", UNDATED)
@pytest.mark.parametrize("key", [{"id": 1}, None])
@pytest.mark.parametrize("forget_is_read", ["in time", "last"])
def test_a_row_inserted_after_a_forget_counts_and_keeps_its_date(kind, key, forget_is_read, model):
    row, forget = UNDATED[kind], [Forget("a", NOW - 90)]
    edited = (
        row | {"rating": {"rating": 2}, "interaction": {"count": 2}, "trust": {"value": 0.5}}[kind]
    )
    model.ingest(forget if forget_is_read == "in time" else [])
    change(model, "c", after=row, key=key, second=20)
    change(model, "r", after=row, key=key, second=30)
    change(model, "u", row, edited, key, second=40)
    model.ingest(forget if forget_is_read == "last" else [])
    assert list(model.export_user("a")) == [
        parse_event(edited | {"type": kind, "timestamp": NOW - 79}, SCALE)
    ]


def test_a_forget_reaches_a_whole_snapshot_with_no_times_after_a_restart(model, tmp_path):
    rows = [UNDATED["rating"] | {"id": n, "item": n} for n in range(TABLE_FROM)]
    values = [as_bytes({"op": "r" if row["id"] else "c", "after": row}) for row in rows]
    keys = [as_bytes({"id": row["id"]}) for row in rows]
    records = Records([0] * len(rows), [NOW * 1000] * len(rows), keys, values)
    [table] = RecordDecoder(SCALE).decode(records).events
    model.ingest([table], 0)
    model.save(tmp_path)
    model = Recommender.load(tmp_path)
    model.ingest([Forget("a", NOW - 90)])
    assert ratings(model) == {("a", "0"): 4}
    model.ingest([table], 0)
    assert ratings(model) == {("a", "0"): 4}


@pytest.mark.parametrize("edit", [{"status": "removed"}, {"rating": None}])
@pytest.mark.parametrize(("key", "before"), [({"id": 1}, None), (None, ROW)])
def test_a_row_that_no_longer_counts_is_taken_back(edit, key, before, model):
    rule = {"skip_if": "status == 'removed'"}
    change(model, "c", after=ROW, key=key, **rule)
    change(model, "u", before, ROW | edit, key, 1, **rule)
    assert ratings(model) == {}
    change(model, "u", before and ROW | edit, ROW, key, 2, **rule)
    assert ratings(model) == {("a", "x"): 4}


@pytest.mark.parametrize("key", [{"user": "a"}, "a", b"a", b"Struct{user=a}"])
def test_rows_that_share_a_key_do_not_replace_each_other(key, model):
    other = ROW | {"id": 2, "item": "y"}
    change(model, "c", after=ROW, key=key)
    change(model, "c", after=other, key=key)
    change(model, "u", other, other | {"rating": 1}, key, 1)
    assert ratings(model) == {("a", "x"): 4, ("a", "y"): 1}
    change(model, "d", other | {"rating": 1}, None, key, 2)
    assert ratings(model) == {("a", "x"): 4}


@pytest.mark.parametrize("key", [b"1", b"Struct{id=1}"])
def test_a_primary_key_as_text_names_its_row_although_the_user_has_that_number(key, model):
    change(model, "c", after=ROW | {"user": 1}, key=key)
    assert ratings(model) == {("1", "x"): 4}
    change(model, "d", {"id": 1, "user": 0, "item": "", "rating": 0}, None, key, 1)
    assert ratings(model) == {}


def test_an_item_that_is_inserted_again_before_its_tombstone_reaches_kafka_stays(model):
    def row(name, ms_ago):
        return {"id": "x", "name": name, "__op": "c", "__ts_ms": NOW * 1000 - ms_ago}

    values = row("first", 30), None, row("second", 20), row("third", 10)
    events = decoded(*values, key={"id": "x"}, fields={"item": "id", "title": "name"}).events
    model.ingest(events, 0)
    assert model.item_details("x").title == "third"


@pytest.mark.parametrize(
    ("text", "tags"),
    [('["tea, green", 7]', ("tea, green", "7")), ("[]", ()), ("[new]|tea", ("[new]", "tea"))],
)
def test_tags_may_be_a_json_column(text, tags, model):
    change(model, "c", after={"id": "x", "tags": text}, key={"id": "x"}, fields={"item": "id"})
    assert model.item_details("x").tags == tags


@pytest.mark.parametrize("field", ["rating", "count"])
def test_events_that_are_keyed_by_their_order_are_not_rows(field, model):
    events = [{"order": 1, "user": "a", "item": item, "action": "buy", "n": 2} for item in "xy"]
    options = {"key": {"order": 1}, "fields": {field: "n"}}
    model.ingest(decoded(*events, **options).events, 0)
    assert len(model.history("a")) == 2
    assert "--rows" in reason_for(None, **options)


def test_the_lines_of_an_order_follow_their_row(model):
    mapping = {"each": "lines", "fields": {"item": "lines"}, "constants": {"action": "purchase"}}
    order = {"user": "a", "lines": ["x", "y"]}
    change(model, "c", after=order, key={"id": 1}, **mapping)
    change(model, "c", after=order, key={"id": 2}, **mapping)
    change(model, "u", after=order | {"lines": ["y", "z"]}, key={"id": 1}, second=1, **mapping)
    assert sorted(event.item for event in held(model, Interaction)) == list("xyyz")
    change(model, "d", key={"id": 2}, second=2, **mapping)
    assert sorted(event.item for event in held(model, Interaction)) == list("yz")


def test_a_delete_that_cannot_be_resolved_says_what_to_change():
    envelope = {"op": "d", "before": {"id": 1, "sku": ""}, "source": {"table": "products"}}
    reason = reason_for(envelope, fields={"item": "sku", "title": "name"})
    assert "does not say which item" in reason
    assert "ALTER TABLE products REPLICA IDENTITY FULL" in reason


def test_a_row_that_is_rejected_no_longer_stands_for_its_old_event(model):
    change(model, "c", after=ROW, key={"id": 1})
    result = decoded({"op": "u", "after": ROW | {"rating": 77}}, key={"id": 1})
    model.ingest(result.events, 0)
    assert (ratings(model), len(result.rejected)) == ({}, 1)


def test_an_item_lasts_while_any_row_has_it_in_whatever_order_partitions_are_read(tmp_path):
    def row(number, sku, title):
        return {"id": number, "sku": sku, "name": title}, {"id": number}

    def gone(number):
        return None, {"id": number}

    # A key is changed twice within a millisecond, and one of a shirt's two sizes is deleted.
    partitions = [
        [(0, *row(1, "tea", "Old")), (5, *gone(1)), (5, *row(7, "shirt", "S")), (8, *gone(7))],
        [(5, *row(2, "tea", "Old")), (5, *gone(2)), (6, *row(8, "shirt", "S"))],
        [(5, *row(3, "tea", "Old")), (6, *row(3, "tea", "Tea")), (1, *row(9, "cup", "C"))],
        [(2, *row(4, "pot", "P")), (9, *row(4, "jug", "P"))],
    ]
    for order in permutations(range(len(partitions))):
        model = Recommender()
        decoder = RecordDecoder(SCALE, RecordMapping({"item": "sku", "title": "name"}))
        for partition in order:
            for ms, value, key in partitions[partition]:
                events = decoder.decode_one(as_bytes(key), as_bytes(value), NOW * 1000 + ms)
                model.ingest(events, partition)
                model = pickle.loads(pickle.dumps(model)) if order[0] == 3 else model
        listed = {entry.item: entry.title for entry in model.recommend()}
        assert listed == {"tea": "Tea", "shirt": "S", "cup": "C", "jug": "P"}


@pytest.mark.parametrize(("body", "expected"), [("fine", {("a", "x"): 2}), ("spam", {})])
def test_a_condition_on_a_long_value_that_is_left_out_holds_as_before(body, expected, model):
    rule = {"skip_if": "contains(body, 'spam') || rating == `1`", "key": {"id": 1}}
    change(model, "c", after=ROW | {"body": body}, **rule)
    unchanged = ROW | {"body": "__debezium_unavailable_value"}
    change(model, "u", after=unchanged | {"rating": 2}, second=1, **rule)
    assert ratings(model) == expected
    change(model, "u", after=unchanged | {"rating": 1}, second=2, **rule)
    assert ratings(model) == {}


def test_an_orders_long_list_that_is_left_out_keeps_its_lines(model):
    mapping = {"each": "lines", "fields": {"item": "lines"}, "constants": {"action": "purchase"}}
    change(model, "c", after={"user": "a", "lines": [1, 2]}, key={"id": 1}, **mapping)
    unchanged = {"user": "a", "lines": list(b"__debezium_unavailable_value")}
    change(model, "u", after=unchanged, key={"id": 1}, second=1, **mapping)
    assert sorted(event.item for event in held(model, Interaction)) == ["1", "2"]


def test_mongodbs_documents_and_deletes(model):
    document = {"_id": {"$oid": "5f"}, "name": "Tea", "stock": {"$numberLong": "7"}}
    options = {"key": {"id": '{"$oid": "5f"}'}, "fields": {"item": "_id", "title": "name"}}
    change(model, "c", after=json.dumps(document), **options)
    assert model.item_details("5f").attributes == {"stock": 7}
    change(model, "d", second=1, **options)
    assert model.item_details("5f").deleted


NAMES = st.sampled_from([*ROW, "action", "trustee", "tags", "lines", "__deleted", "scale", "value"])
anything = st.recursive(
    st.sampled_from([None, True, 0, 3, -1, 10**30, 1e300, "", "a", "item", "true", "LQ==", "{}"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(NAMES, inner, max_size=2),
    max_leaves=3,
)
odd_rows = anything | st.dictionaries(NAMES, anything, max_size=3).map(ROW.__or__)
ODD_MAPPINGS = [
    {},
    {"fields": {"type": "type"}, "rows": True, "timezone": "Asia/Tokyo"},
    {"fields": {"item": "id"}},
    {"fields": {"item": "lines"}, "each": "lines", "actions": {"a": "delete"}},
    {"fields": {"user": "__key.id", "rating": "decimal(rating, `1`)"}, "skip_if": "tags > `1`"},
]


@settings(max_examples=400)
@given(st.sampled_from("rcudt"), odd_rows, odd_rows, anything, st.sampled_from(ODD_MAPPINGS))
def test_an_odd_record_is_read_passed_over_or_rejected(op, before, after, key, mapping):
    for value in ({"op": op, "before": before, "after": after, "source": key}, after):
        result = decoded(value, key=key, **mapping)
        assert bool(result.events or result.rejected) + result.passed == 1


@pytest.mark.parametrize(
    ("mapping", "last", "is_table"),
    [
        ({"fields": REVIEWS}, {}, True),
        ({"fields": REVIEWS}, {"created_at": 19_000}, True),
        ({"fields": REVIEWS}, {"created_at": "2024-01-31T10:00:00Z"}, True),
        ({"fields": PAIR | {"rating": "stars"}}, {"timestamp": NOW - 7}, True),
        ({"fields": PAIR, "constants": {"action": "like"}}, {}, True),
        ({"fields": PAIR | {"action": "type", "count": "id"}}, {}, True),
        ({"fields": REVIEWS}, {"stars": None}, False),
        ({"fields": REVIEWS}, {"stars": 77}, False),
        ({"fields": REVIEWS}, {"user_id": {"scale": 0, "value": "Bw=="}}, False),
    ],
)
def test_many_new_rows_at_once_are_taken_as_they_are_one_by_one(mapping, last, is_table):
    rows = [
        {"id": n, "user_id": n % 7, "product_id": f"p{n}", "stars": 1 + n % 5, "type": "Buy"}
        | {"created_at": (NOW - n) * 10**6}
        for n in range(1, TABLE_FROM + 1)
    ]
    rows[-1] |= last
    seen = [{"ts_ms": NOW * 1000 - 5}, {"ts_us": (NOW + 999) * 10**6}, {}]
    values = [
        as_bytes({"op": "cr"[n % 2], "after": row, "source": {"ts_ms": n * 10**9}} | seen[n % 3])
        for n, row in enumerate(rows)
    ]
    keys = [as_bytes({"id": row["id"]}) for row in rows]
    delete = as_bytes({"op": "d", "before": None, "source": {}})

    def read(size):
        decoder, model = RecordDecoder(SCALE, RecordMapping(**mapping)), Recommender(scale=SCALE)
        events = []
        for part in (slice(at, at + size) for at in range(0, len(rows), size)):
            batch = Records([0] * size, [NOW * 1000] * size, keys[part], values[part])
            events += decoder.decode(batch).events
        model.ingest(events + decoder.decode_one(keys[3], delete, NOW * 1000 + 1), 0)
        return events, [*model.current_ratings(), *model.current_interactions()]

    (singly, expected), (together, found) = read(1), read(len(rows))
    assert found == expected
    assert "p4" not in {event.item for event in found} != set()
    assert isinstance(together[0], RowTable) == is_table
    if is_table:
        assert together[0].revised.tolist() == [event.revised for event in singly]


@pytest.mark.parametrize(
    "key_of", [lambda n: {"id": n}, lambda n: {"z%s": f"é'{n}", "a": n / 2, "%": None}]
)
@pytest.mark.parametrize("seen", [{"ts_ms": NOW * 1000 - 5}, {"ts_us": NOW * 10**6, "ts_ms": 7}])
def test_a_row_has_the_same_number_and_revision_alone_and_in_a_crowd(key_of, seen):
    row = {"user_id": 1, "product_id": "p", "stars": 3, "created_at": NOW * 1000}
    value = as_bytes({"op": "c", "after": row} | seen)
    keys = [as_bytes(key_of(n)) for n in range(TABLE_FROM)]
    decoder = RecordDecoder(SCALE, RecordMapping(REVIEWS))
    crowd = Records([0] * TABLE_FROM, [NOW * 1000] * TABLE_FROM, keys, [value] * TABLE_FROM)
    [together] = decoder.decode(crowd).events
    singly = [event for key in keys for event in decoder.decode_one(key, value, NOW * 1000)]
    assert together.rows.tolist() == [event.row for event in singly]
    assert together.revised.tolist() == [event.revised for event in singly]
