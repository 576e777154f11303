"""Records share a key only where the later one makes the earlier one needless."""

from hypothesis import given
from hypothesis import strategies as st
from kafka.partitioner.default import murmur2

from trustream.stream.events import Interaction, Item, Rating, Trust
from trustream.stream.kafka.keys import RecordKeys
from trustream.stream.kafka.murmur import murmur2_of_each

NOW = 1_750_000_000.5


def test_live_edits_of_one_thing_leave_one_record():
    keys = RecordKeys()
    for step in range(1, 4):
        time = NOW + step
        edits = [Rating("a", "x", step, time), Trust("a", "b", 1 / step, time)]
        edits += [Item("x", timestamp=time, id=row, attributes={"n": step}) for row in (None, "7")]
        if step == 1:
            first = [keys.key(edit, time + 2) for edit in edits]
        assert [keys.key(edit, time + 2) for edit in edits] == first
    assert len(set(first)) == len(first)


def test_what_must_all_be_kept_shares_no_key():
    keys, times = RecordKeys(), (NOW, NOW + 1)
    events = [Interaction("a", "x", "view", time) for time in times]
    events += [Rating("a", "x", 3, time, "sent-twice") for time in times]
    events += [Item("x", timestamp=NOW, id=name, title="T") for name in ("e1", "e2")]
    assert len({keys.key(event, NOW + 1) for event in events}) == len(events)


def test_a_file_that_is_sent_again_adds_no_key():
    old = Rating("a", "x", 3, NOW - 1_000)
    assert RecordKeys().key(old, NOW) == RecordKeys().key(old, NOW + 50)


@given(st.lists(st.tuples(st.integers(0, 1), st.sampled_from([-900, -2, -1.5, -0.2, 0, 60]))))
def test_compaction_keeps_the_winner_whatever_the_producers_and_their_clocks(sends):
    producers, compacted, ranks = (RecordKeys(), RecordKeys()), {}, []
    for offset, (producer, skew) in enumerate(sends):
        event = Item("x", timestamp=NOW + skew, attributes={"price": offset})
        ranks.append((event.timestamp, offset))
        compacted[producers[producer].key(event, NOW)] = ranks[-1]
    assert max(compacted.values(), default=None) == max(ranks, default=None)


@given(st.lists(st.binary(max_size=40)))
def test_keys_are_hashed_as_kafka_does(keys):
    assert murmur2_of_each(keys).tolist() == list(map(murmur2, keys))
