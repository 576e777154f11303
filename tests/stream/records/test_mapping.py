import json
import pickle
import tomllib
from datetime import UTC, datetime

import msgspec
import pytest

from tests.support.records import NOW, decoded, events_of, reason_for
from trustream.stream.events import Delete, Forget, Interaction, Item, Rating, Trust
from trustream.stream.records.mapping import RecordMapping

NOON = datetime(2024, 7, 1, 12, tzinfo=UTC).timestamp()
TRACKED = {
    "type": "track",
    "event": "Product Viewed",
    "messageId": "m1",
    "anonymousId": "visitor",
    "userId": None,
    "properties": {"product_id": 7, "rating": 4.2},
    "context": {"bot": False},
    "timestamp": "2024-07-01T12:00:00.000Z",
}
TRACKING = {
    "fields": {
        "user": "userId || anonymousId",
        "item": "properties.product_id",
        "action": "event",
        "id": "messageId",
    },
    "actions": {"Product Viewed": "view", "Order Completed": "purchase", "Scrolled": ""},
    "skip_if": "context.bot",
}


def test_nested_analytics_events():
    known = TRACKED | {"userId": 12, "event": "Order Completed", "rating": 4}
    assert events_of(TRACKED, known, **TRACKING) == [
        Interaction("visitor", "7", "view", NOON, "m1"),
        Interaction("12", "7", "purchase", NOON, "m1"),
    ]


def test_records_passed_over_are_counted_apart_from_rejects():
    others = [{"context": {"bot": True}}, {"event": "Scrolled"}, *[{"event": "Signed Up"}] * 2]
    broken = TRACKED | {"properties": []}
    result = decoded(*(TRACKED | other for other in others), broken, **TRACKING)
    assert (result.events, result.passed) == ([], 4)
    assert result.rejected == {4: "item is missing: the record has no properties.product_id"}
    assert result.notices == ["passing over events named 'Signed Up', which `actions` lacks"]


def test_their_names_may_mean_any_type_and_usual_actions_need_no_entry():
    actions = {"rated": "rating", "gone": "forget", "undo": "delete", "7": "cart"}
    names = ["rated", "gone", "undo", 7, "view"]
    values = [{"type": name, "user": "a", "item": "x", "stars": "4"} for name in names]
    assert events_of(*values, fields={"action": "type", "rating": "stars"}, actions=actions) == [
        Rating("a", "x", 4, NOW),
        Forget("a", NOW),
        Delete("a", "x", NOW),
        Interaction("a", "x", "cart", NOW),
        Interaction("a", "x", "view", NOW),
    ]
    assert events_of(values[0], actions={"*": "click"}) == [Interaction("a", "x", "click", NOW)]


def test_an_order_gives_an_event_for_each_line_or_none():
    lines = [{"id": "x", "quantity": 2}, {"id": "post", "quantity": 0}, {"id": "y", "quantity": 1}]
    mapping = {
        "each": "order.lines",
        "fields": {"user": "customer", "item": "order.lines.id", "count": "quantity"},
        "constants": {"action": "purchase"},
        "skip_if": "quantity < `1`",
    }
    order = {"id": 9, "customer": "a", "order": {"lines": lines}}
    assert events_of(order, **mapping) == [
        Interaction("a", "x", "purchase", NOW, "9#0", 2, undated=True),
        Interaction("a", "y", "purchase", NOW, "9#2", undated=True),
    ]
    assert decoded(order | {"order": {"lines": []}}, **mapping).passed == 1
    assert "item is missing" in reason_for(order | {"order": {"lines": [*lines, {}]}}, **mapping)
    assert "10,000" in reason_for(order | {"order": {"lines": [1] * 10_001}}, **mapping)


@pytest.mark.parametrize("name", ["user-id", "user.id", "@user", "user id", "1"])
def test_a_field_needs_no_quotes_whatever_its_name(name):
    record = {name: "a", "item": "x", "rating": 1}
    assert events_of(record, fields={"user": name}) == [Rating("a", "x", 1, NOW)]


def test_a_path_can_reach_the_key():
    record, expected = {"item": "x", "rating": 1}, [Rating("a", "x", 1, NOW)]
    assert events_of(record, key=b"a", fields={"user": "__key"}) == expected
    assert events_of(record, key={"id": "a"}, fields={"user": "__key.id"}) == expected


@pytest.mark.parametrize(
    "moment", ["2024-07-01 14:00", "2024-07-01T12:00Z", NOON, str(int(NOON)), NOON * 1000]
)
def test_the_time_zone_is_for_times_that_name_none(moment):
    record = {"user": "a", "item": "x", "rating": 1, "timestamp": moment}
    assert events_of(record, timezone="Europe/Paris") == [Rating("a", "x", 1, NOON)]


def test_a_reviews_own_id_does_not_make_its_edit_a_repeat():
    review = {"id": 5, "by": "a", "item": "x", "rating": 1}
    assert events_of(review, fields={"user": "by"}) == [Rating("a", "x", 1, NOW)]
    assert events_of(review, fields={"user": "by", "id": "id"})[0].id == "5"


def test_events_written_under_the_renames_are_read_back():
    fields = {"user": "by", "rating": "value", "title": "name", "timestamp": "at"}
    names = RecordMapping(fields).renames
    events = [
        Rating("a", "x", 1, NOON, "1"),
        Interaction("a", "x", "cart", NOON, "2", 3),
        Delete("a", "x", NOON, "3", "cart"),
        Item("x", title="X", timestamp=NOON, id="4"),
        Trust("a", "b", timestamp=NOON),
    ]
    written = [
        {names.get(name, name): value for name, value in msgspec.to_builtins(event).items()}
        for event in events
    ]
    assert events_of(*written, fields=fields) == events
    for rich in (TRACKING, {"fields": {"user": "a.b"}}, {"fields": {"user": "timestamp"}}):
        assert RecordMapping(**rich).renames is None


def test_a_misspelt_time_is_noticed():
    result = decoded(*[{"user": "a", "item": "x", "rating": 1}] * 30, fields={"timestamp": "tiem"})
    assert result.notices == ["records with no tiem take Kafka's time"]


def test_a_wrapper_from_any_source_with_its_decimals_and_times():
    connect = "org.apache.kafka.connect.data."
    columns = [
        {"field": "rating", "name": connect + "Decimal", "parameters": {"scale": "2"}},
        {"field": "timestamp", "name": connect + "Timestamp"},
    ]
    payload = {"user": "a", "item": "x", "rating": "AcI=", "timestamp": int(NOON * 1000)}
    schema = {"type": "struct", "fields": columns}
    wrapped = [{"schema": schema, "payload": payload}, {"payload": payload, "schema": schema}]
    for fields in ({}, {"user": "payload.user"}):
        assert events_of(*wrapped * 20, fields=fields) == [Rating("a", "x", 4.5, NOON)] * 40
    assert "Kafka Connect" in reason_for({"schema": {"type": "struct"}, "payload": payload})


def test_a_mapping_loads_from_toml_and_can_be_sent_to_a_process():
    text = "skip_if = 'context.bot'\nfields.user = 'a.b'\nactions.'Order Completed' = 'purchase'"
    mapping = msgspec.convert(tomllib.loads(text), RecordMapping)
    assert pickle.loads(pickle.dumps(mapping)) == mapping
    assert mapping.actions == {"Order Completed": "purchase"}


@pytest.mark.parametrize(
    ("mapping", "words"),
    [
        ({"fields": {"userId": "user"}}, "no field 'userId'"),
        ({"fields": {"user": "item"}}, "different names"),
        ({"fields": {"user": "a[", "item": "b"}}, "JMESPath"),
        ({"fields": {"user": "lower(a)"}}, "no function lower"),
        ({"fields": {"action": "a"}, "constants": {"action": "view"}}, "both"),
        ({"constants": {"type": "review"}}, "type must be"),
        ({"skip_if": "bot == true"}, "backticks"),
        ({"skip_if": 'event == "page"'}, "single quotes"),
        ({"skip_if": "stars < 3"}, "backticks"),
        ({"skip_if": "(" * 900}, "JMESPath"),
        ({"each": "lines[]"}, "dots"),
        ({"timezone": "Paris"}, "Europe/Paris"),
        ({"timezone": "../x"}, "no time zone"),
    ],
)
def test_a_mistake_is_refused_at_the_start(mapping, words):
    with pytest.raises(ValueError, match=words):
        RecordMapping(**mapping)


@pytest.mark.parametrize("each", [None, "properties.products"])
def test_page_calls_are_passed_over_and_an_order_gives_a_purchase_for_each_product(each):
    page = {"type": "page", "anonymousId": "visitor", "properties": {"url": "/"}}
    products = {"products": [{"product_id": 1}, {"product_id": 2}]}
    order = TRACKED | {"event": "Order Completed", "properties": products}
    item = "properties.products.product_id || " * bool(each) + "properties.product_id"
    fields = TRACKING["fields"] | {"item": item}
    result = decoded(page, page, TRACKED, order, **TRACKING | {"fields": fields, "each": each})
    assert (result.passed, result.rejected) == (2, {})
    done = [(event.action, event.item) for event in result.events]
    assert done == [("view", "7"), ("purchase", "1"), ("purchase", "2")]


def test_counts_are_read_as_in_files():
    values = [{"by": "a", "item": "x", "count": count} for count in (12.5, "1,200", -2, 0)]
    events = events_of(*values, fields={"user": "by"}, constants={"action": "purchase"})
    done = [(event.action, event.count) for event in events]
    assert done == [("purchase", 13), ("purchase", 1200), ("return", 2)]


@pytest.mark.parametrize("day", ["20240701", 20240701])
def test_a_day_written_as_one_number_is_not_in_1970(day):
    values = [{"user": "a", "item": "x", "rating": 1, "day": day}] * 30
    assert (
        events_of(*values, fields={"timestamp": "day"}) == [Rating("a", "x", 1, NOON - 43_200)] * 30
    )


def test_an_items_prices_are_numbers_and_a_persons_details_stay_out():
    record = {"id": "x", "price": "9.50", "rrp": "14,00 kr", "size": "42", "seller": "a@b.example"}
    result = decoded(record | {"Phone": 5550100}, fields={"item": "id"})
    kept = {name: it for name, it in result.events[0].attributes.items() if it is not None}
    assert (kept, len(result.notices)) == ({"price": 9.5, "rrp": 14, "size": "42"}, 2)
    [item] = events_of(record, fields={"item": "id"}, attributes=["seller"])
    assert item.attributes == {"seller": "a@b.example"}


def test_an_outboxs_json_may_be_inside_a_string():
    event, expected = {"user": "a", "item": "x", "rating": 1}, [Rating("a", "x", 1, NOW)]
    assert events_of(json.dumps(event)) == expected
    assert events_of({"schema": {"type": "string"}, "payload": json.dumps(event)}) == expected
    fields = {name: f"payload.{name}" for name in event} | {"user": "payload.by || payload.user"}
    assert events_of({"id": 1, "payload": json.dumps(event)}, fields=fields) == expected


ROW = {"user": "a", "item": "x", "rating": 1}


@pytest.mark.parametrize("count", [1, 30])
@pytest.mark.parametrize(
    ("name", "path", "record"),
    [
        ("AWS DMS", "data", {"data": ROW, "metadata": {"operation": "delete"}}),
        ("Maxwell", "data", {"database": "shop", "table": "t", "type": "delete", "data": ROW}),
        ("Canal", "data[0]", {"data": [ROW], "isDdl": False, "table": "t", "type": "DELETE"}),
        ("MongoDB", "fullDocument", {"operationType": "delete", "documentKey": {"_id": 1}}),
    ],
)
def test_another_format_of_changes_is_refused_by_its_name(name, path, record, count):
    result = decoded(*[record] * count, fields={field: f"{path}.{field}" for field in ROW})
    assert (result.events, len(result.rejected)) == ([], count)
    assert name in result.rejected[0]
