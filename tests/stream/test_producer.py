import json
import time

import msgspec
import pytest
from kafka.partitioner.default import murmur2

from tests.support.following import producing
from tests.support.serving import until
from trustream.stream.events import Delete, Forget, Interaction, Item, Rating, Trust, parse_event
from trustream.stream.kafka.producer import CHUNK_RECORDS
from trustream.stream.table import RatingTable
from trustream.stream.values import Scale

SCALE = Scale(1, 5)


def send(broker, topic, events):
    with producing(broker.address, topic) as producer:
        return producer.send(events)


def test_each_event_is_one_record_keyed_by_its_subject_and_dated_now(broker):
    events = {
        b'["rating","196","242"]': Rating("196", "242", 3),
        b'["rating","196","242",881250949.0]': Rating("196", "242", 3, 881250949.0),
        b'["interaction","196","242","cart",5.5]': Interaction("196", "242", "cart", 5.5),
        '["delete","é","\\"",null]'.encode(): Delete("é", '"'),
        b'["forget","196"]': Forget("196"),
        b'["trust","196","22"]': Trust("196", "22", 0.5),
        b'["item","242","title","hidden"]': Item("242", title="Kolya", hidden=False),
    }
    start = time.time()
    assert send(broker, "created-by-sending", list(events.values())) == {0: 7}
    records = broker.read("created-by-sending")
    assert {r.key: parse_event(json.loads(r.value), SCALE) for r in records} == events
    assert all(start <= record.timestamp / 1000 <= time.time() for record in records)


def test_a_long_table_arrives_whole_in_order_and_where_kafka_would_put_it(broker):
    topic, count = broker.topic(3), 3 * CHUNK_RECORDS + 7
    users = [f"é{number}" * (1 + number % 4) for number in range(count)]
    table = RatingTable.of(users, ["x"] * count, [2.5] * count, range(count), SCALE)
    ends = send(broker, topic, [table])
    records = broker.read(topic)
    assert sum(ends.values()) == len(records) == count
    for partition in ends:
        own = [record for record in records if record.partition == partition]
        pairs = (msgspec.json.encode(json.loads(record.key)[:3]) for record in own)
        assert {(murmur2(pair) & 0x7FFFFFFF) % 3 for pair in pairs} == {partition}
        events = [parse_event(json.loads(record.value), SCALE) for record in own]
        numbers = sorted(int(event.timestamp) for event in events)
        assert events == [Rating(users[number], "x", 2.5, number) for number in numbers]


def test_changes_to_one_item_share_a_partition(broker):
    changes = [Item("x", title="T"), Item("x", hidden=True), Item("x", text=""), Item("x", tags=())]
    assert list(send(broker, broker.topic(7), changes).values()) == [4]


def test_added_partitions_are_written_to_within_seconds(broker):
    topic, events = broker.topic(), [Rating(f"u{n}", "x", 3) for n in range(30)]
    with producing(broker.address, topic) as producer:
        assert producer.send(events).keys() == {0}
        broker.admin.create_partitions({topic: 3})
        until(lambda: producer.send(events).keys() == {0, 1, 2}, patience=60)


def test_a_record_over_the_topics_limit_says_which_setting_to_raise(broker):
    with pytest.raises(OSError, match=r"too large for topic.*max\.message\.bytes"):
        send(broker, broker.topic(max_message_bytes=500), [Item("x", text="long " * 1_000)])


def test_an_event_too_large_for_kafka_is_refused_before_any_is_sent(broker):
    topic, tags = broker.topic(), tuple(f"{number}" + "\0" * 250 for number in range(1_000))
    with pytest.raises(ValueError, match="over 1,000,000 bytes"):
        send(broker, topic, [Rating("a", "x", 3), Item("x", tags=tags)])
    assert broker.read(topic) == []
