import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from trustream.stream.events import Rating, Trust, parse_events
from trustream.stream.records.body import decode_body
from trustream.stream.records.decode import RecordDecoder, Records
from trustream.stream.records.json_text import MAX_NESTING
from trustream.stream.records.mapping import RecordMapping
from trustream.stream.records.tables import TABLE_FROM
from trustream.stream.replay import each_event
from trustream.stream.table import RatingTable
from trustream.stream.values import MAX_AHEAD, Scale

SCALE, NOW = Scale(0.5, 5), 1_700_000_000
GOOD = {"user": 7, "item": "x", "rating": 4, "timestamp": 881250949}
GOOD_EVENT = Rating("7", "x", 4, 881250949)

values = st.one_of(
    st.sampled_from([None, True, "", "7", "007", "rating", "delete", "1998-01-01", "x" * 257, []]),
    st.sampled_from(
        [
            0.494,
            0.495,
            5.005,
            2.675,
            NOW + MAX_AHEAD,
            NOW + MAX_AHEAD + 1,
            NOW * 1e3,
            NOW * 1e6,
            NOW * 1e9,
            -3e9,
            7.0,
        ]
    ),
    st.integers(),
    st.floats(),
    st.text(max_size=3),
)
nearly_good = st.builds(
    lambda changed, dropped: {k: v for k, v in (GOOD | changed).items() if k != dropped},
    st.dictionaries(st.sampled_from([*GOOD, "type", "extra"]), values, max_size=2),
    st.sampled_from([None, None, None, "timestamp", "item"]),
)


def records(documents, time_ms=NOW * 1000):
    count = len(documents)
    texts = [json.dumps(document).encode() for document in documents]
    return Records(list(range(count)), [time_ms] * count, [None] * count, texts)


@given(nearly_good)
def test_a_verdict_is_the_same_alone_among_plain_ratings_and_in_a_body(event):
    decoder, crowd = RecordDecoder(SCALE), [*[GOOD] * TABLE_FROM, event]
    alone, reason, *_ = decoder.decode(records([event]))
    together, reasons, *_ = decoder.decode(records(crowd))
    assert list(each_event(together)) == [GOOD_EVENT] * TABLE_FROM + alone
    assert list(reasons.values()) == list(reason.values())
    body = json.dumps(crowd).encode()
    if reason:
        with pytest.raises(ValueError, match=f"event {TABLE_FROM}: |JSON"):
            decode_body(body, SCALE, NOW)
    else:
        assert list(each_event(decode_body(body, SCALE, NOW))) == parse_events(crowd, SCALE, NOW)


@pytest.mark.parametrize("extra", [{}, {"user": {"name": "unrelated"}}])
def test_mapped_names_replace_ours_and_many_ratings_become_a_table(extra):
    theirs = {"userId": 7, "item": "x", "rating": 4, "at": 881250949} | extra
    decoder = RecordDecoder(SCALE, RecordMapping({"user": "userId", "timestamp": "at"}))
    [table], *_ = decoder.decode(records([theirs] * TABLE_FROM))
    assert isinstance(table, RatingTable)
    assert list(table) == [GOOD_EVENT] * TABLE_FROM
    assert decoder.decode(records([GOOD])).rejected == {
        0: "user is missing: the record has no userId"
    }


def test_a_record_with_no_time_leaves_the_time_open():
    untimed = records([{"user": "a", "item": "x", "rating": 1}] * TABLE_FROM, time_ms=-1)
    events, *_ = RecordDecoder(SCALE).decode(untimed)
    assert {event.timestamp for event in each_event(events)} == {None}


def test_nesting_is_limited_but_brackets_in_text_are_not():
    def nested(depth):
        return json.dumps(GOOD | {"extra": json.loads("[" * depth + "]" * depth)}).encode()

    assert decode_body(nested(MAX_NESTING - 1), SCALE, NOW) == [GOOD_EVENT]
    assert decode_body(json.dumps(GOOD | {"x": "[" * 99}).encode(), SCALE, NOW) == [GOOD_EVENT]
    with pytest.raises(ValueError, match="nested more than 32 deep"):
        decode_body(nested(MAX_NESTING), SCALE, NOW)


def test_a_name_may_serve_two_kinds_of_event():
    trust = {"type": "trust", "user": 7, "trustee": 8, "value": 0.5}
    events = [{"user": 7, "item": "x", "value": 4}, trust]
    decoded, *_ = RecordDecoder(SCALE, RecordMapping({"rating": "value"})).decode(records(events))
    assert decoded == [Rating("7", "x", 4, NOW), Trust("7", "8", 0.5, NOW)]
