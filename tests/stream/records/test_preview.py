import pytest

from tests.support.records import SCALE, records
from trustream.stream.records.mapping import RecordMapping
from trustream.stream.records.preview import Tally, preview

REVIEW = {"id": 1, "customer_id": 7, "sku": "x", "stars": 4, "created_at": 1704110400123456}
VISIT = {"type": "track", "messageId": "m", "anonymousId": "v", "userId": None}
TRACKED = [
    VISIT | {"event": "Product Viewed", "properties": {"product_id": "x", "value": 80}},
    VISIT | {"event": "Product Removed", "properties": {"product_id": "x"}},
    VISIT | {"event": "Signed Up", "userId": "a"},
    VISIT | {"event": "Order Completed", "userId": "a", "properties": {"products": [{"sku": "x"}]}},
]


def previewed(values, **mapping):
    return preview([(0, records(values))], SCALE, RecordMapping(**mapping), None)


@pytest.mark.parametrize(
    ("values", "expected", "tally"),
    [
        (
            [{"op": "r", "before": None, "after": REVIEW, "source": {"ts_ms": 1}}],
            RecordMapping(
                {"user": "customer_id", "item": "sku", "rating": "stars", "timestamp": "created_at"}
            ),
            Tally(read=1),
        ),
        (
            [{"id": "x", "name": "Tea", "category": "drinks", "price": 4.5}],
            RecordMapping({"item": "id", "title": "name", "tags": "category"}, {"type": "item"}),
            Tally(read=1),
        ),
        (
            [{"user": {"id": 7}, "product": {"id": "x", "name": "Tea"}}],
            RecordMapping({"user": "user.id", "item": "product.id"}, {"action": "view"}),
            Tally(read=1),
        ),
        (
            TRACKED,
            RecordMapping(
                {
                    "user": "userId || anonymousId",
                    "item": "properties.product_id || properties.products.sku",
                    "action": "event",
                    "id": "messageId",
                },
                actions={
                    "Product Viewed": "view",
                    "Product Removed": "remove_from_cart",
                    "Signed Up": "",
                    "Order Completed": "purchase",
                },
                each="properties.products",
            ),
            Tally(read=3, passed_over=1),
        ),
    ],
    ids=["reviews", "products", "nested", "analytics"],
)
def test_a_suggested_mapping_reads_the_records(values, expected, tally):
    shown = previewed(values)
    assert shown.tally == Tally(rejected=len(values))
    assert (shown.suggestion, shown.suggestion_tally) == (expected, tally)


def test_nothing_is_suggested_where_nothing_is_needed_or_known():
    assert previewed([{"user": "a", "item": "x", "rating": 1}]).suggestion is None
    shown = previewed([{"a": 1}, b"\xff", None, [1], {"op": "c", "after": "?"}])
    assert shown.suggestion is None
    assert [reading.format for reading in shown.records[:3]] == ["JSON", "unreadable", "tombstone"]
    assert shown.tally == Tally(rejected=5)


def test_google_analytics_gets_its_finer_time_and_both_ids():
    event = {"event_date": "20240102", "event_timestamp": 1704153600123456, "user_id": None}
    event |= {"event_name": "view_item", "user_pseudo_id": "1.2", "items": [{"item_id": "x"}]}
    suggestion = previewed([event, event | {"event_name": "Order Updated"}]).suggestion
    assert suggestion.fields == {
        "user": "user_id || user_pseudo_id",
        "item": "items.item_id",
        "action": "event_name",
        "timestamp": "event_timestamp",
    }
    assert suggestion.actions == {"view_item": "view", "Order Updated": ""}
