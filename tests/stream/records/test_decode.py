import json
import tracemalloc

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.records import NOW, SCALE, decoded, events_of, reason_for, records
from trustream.stream.events import Interaction, Rating, parse_events
from trustream.stream.kafka.keys import RecordKeys
from trustream.stream.records.body import decode_body
from trustream.stream.records.decode import RecordDecoder
from trustream.stream.records.json_text import MAX_EVENT_BYTES, MAX_NESTING, TooLargeError
from trustream.stream.records.tables import TABLE_FROM
from trustream.stream.replay import each_event
from trustream.stream.table import InteractionTable, RatingTable
from trustream.stream.values import MAX_AHEAD

GOOD = {"user": 7, "item": "x", "rating": 4, "timestamp": 881250949}
GOOD_EVENT = Rating("7", "x", 4, 881250949)
CLICK = {"user": 7, "item": "x", "action": "Cart", "id": "e1"}
FIELDS = [*GOOD, "type", "action", "count", "id", "event_id", "op", "who"]
MAPPINGS = [
    {},
    {"fields": {"user": "who"}},
    {"fields": {"user": "who || user", "id": ""}},
    {"fields": {"action": "type"}},
    {"fields": {"rating": "count", "timestamp": ""}},
    {"constants": {"action": "like"}},
    {"constants": {"type": "interaction", "count": 2}},
]

values = st.one_of(
    st.sampled_from([None, True, "", "7", "007", "1998-01-01", "x" * 257, [], 1, 2, 10**400]),
    st.sampled_from(["rating", "Rating", "delete", "interaction", "view", "c"]),
    st.sampled_from([0.494, 0.495, 5.005, 2.675, NOW * 1000, NOW * 10**9 - 1, -3e9, 7.0]),
    st.sampled_from([NOW + MAX_AHEAD, NOW + MAX_AHEAD + 1]),
    st.integers() | st.floats() | st.text(max_size=3),
)


def varied(events):
    return st.builds(
        lambda event, changed, dropped: {
            name: value for name, value in (event | changed).items() if name != dropped
        },
        events,
        st.dictionaries(st.sampled_from(FIELDS), values, max_size=2),
        st.sampled_from([None, None, *FIELDS]),
    )


@st.composite
def crowds(draw):
    """Many of one event, and then one that is a little different."""
    usual = st.sampled_from([GOOD, CLICK, GOOD | {"who": "b"}, CLICK | {"who": "b"}])
    many = draw(usual | varied(usual))
    return [*[many] * TABLE_FROM, draw(varied(st.just(many)))]


@settings(max_examples=600)
@given(crowds(), st.sampled_from(MAPPINGS))
def test_a_records_verdict_is_the_same_alone_and_in_a_crowd(crowd, mapping):
    many, last = decoded(crowd[0], **mapping), decoded(crowd[-1], **mapping)
    together = decoded(*crowd, **mapping)
    assert together.events == many.events * TABLE_FROM + last.events
    reasons = [*many.rejected.values()] * TABLE_FROM + [*last.rejected.values()]
    assert list(together.rejected.values()) == reasons


@settings(max_examples=300)
@given(crowds(), st.sampled_from([None, NOW]))
def test_a_body_gives_what_the_parser_gives(crowd, now):
    body = json.dumps(crowd).encode()
    try:
        expected = parse_events(crowd, SCALE, now)
    except ValueError as error:
        with pytest.raises(ValueError, match=f"{str(error).partition(':')[0]}: |JSON"):
            decode_body(body, SCALE, now)
    else:
        if not any(word in body for word in (b"NaN", b"Infinity")):
            assert list(each_event(decode_body(body, SCALE, now))) == expected


@pytest.mark.parametrize(("event", "kind"), [(GOOD, RatingTable), (CLICK, InteractionTable)])
def test_many_events_become_a_table_even_beside_a_bad_one(event, kind):
    for values in ([event] * TABLE_FROM, [event] * TABLE_FROM + [b"?"]):
        [table] = RecordDecoder(SCALE).decode(records(values)).events
        assert isinstance(table, kind)


def test_mapped_names_replace_ours():
    theirs = {"userId": 7, "item": "x", "rating": 4, "at": 881250949, "user": {"name": "other"}}
    fields = {"user": "userId", "timestamp": "at"}
    assert events_of(*[theirs] * TABLE_FROM, fields=fields) == [GOOD_EVENT] * TABLE_FROM
    assert reason_for(GOOD, fields=fields) == "user is missing: the record has no userId"


@pytest.mark.parametrize("count", [1, TABLE_FROM])
def test_untimed_events_stay_untimed_where_nothing_dates_them(count):
    expected = [Interaction("7", "x", "cart", None, "e1")] * count
    events = RecordDecoder(SCALE).decode(records([CLICK] * count, time_ms=-1)).events
    assert list(each_event(events)) == expected
    body = json.dumps([CLICK] * count).encode("utf-8-sig")
    assert list(each_event(decode_body(body, SCALE))) == expected


def test_nesting_is_limited_but_brackets_in_text_are_not():
    def nested(depth):
        return json.dumps(GOOD | {"extra": json.loads("[" * depth + "]" * depth)}).encode()

    assert decode_body(nested(MAX_NESTING - 1), SCALE) == [GOOD_EVENT]
    assert decode_body(json.dumps(GOOD | {"x": '\\"[' * 99}).encode(), SCALE) == [GOOD_EVENT]
    with pytest.raises(ValueError, match="nested more than 32 deep"):
        decode_body(nested(MAX_NESTING), SCALE)
    crowd = [*[nested(MAX_NESTING - 1)] * 99, nested(MAX_NESTING), nested(1)]
    assert decoded(*crowd).rejected == {99: "the JSON is nested more than 32 deep"}


@pytest.mark.parametrize("name", ["", "a b", 'a"b', "\\", "é", "field_0", "__class__"])
def test_a_further_field_of_a_crowd_may_have_any_name(name):
    assert events_of(*[{name: 1} | GOOD] * TABLE_FROM) == [GOOD_EVENT] * TABLE_FROM


HUGE = json.dumps(GOOD)[:-1].encode() + b', "x": [' + b"[]," * MAX_EVENT_BYTES + b"1]}"


@pytest.mark.parametrize(
    ("body", "error", "words"),
    [
        (HUGE, TooLargeError, "event 0: an event may have 1,048,576 bytes"),
        (b"[%b,%b]" % (json.dumps(GOOD).encode(), HUGE), TooLargeError, "event 1: "),
        (b"[" + b"1," * MAX_EVENT_BYTES + b"1]", ValueError, "event 0: an event must be an object"),
    ],
    ids=["alone", "in an array", "not objects"],
)
def test_a_huge_event_is_refused_without_being_built(body, error, words):
    tracemalloc.start()
    with pytest.raises(error, match=words):
        decode_body(body, SCALE)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(body) / 10


def test_a_huge_record_is_rejected():
    assert "a record may have 1,048,576 bytes" in reason_for(HUGE)


@pytest.mark.parametrize("count", [1, TABLE_FROM])
def test_an_edit_dated_in_whole_seconds_follows_what_that_second_already_holds(count):
    def times(event, key=None):
        batch = records([event] * count, NOW * 1000 + 750, key)
        return {each.timestamp for each in each_event(RecordDecoder(SCALE).decode(batch).events)}

    assert times(GOOD | {"timestamp": NOW}) == {NOW + 0.75}
    assert times({"type": "forget", "user": 7, "timestamp": NOW}) == {NOW + 0.75}
    assert times(GOOD | {"timestamp": NOW - 1}) == {NOW - 1}
    assert times(CLICK | {"timestamp": NOW}) == {NOW}
    assert times(GOOD | {"timestamp": NOW}, key=b'["rating","7","x"]') == {NOW + 0.75}
    ours = RecordKeys().key(Rating("7", "x", 4, float(NOW)), NOW + 0.75)
    assert times(GOOD | {"timestamp": NOW}, key=ours) == {NOW}
