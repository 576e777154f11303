import json
import time

import pytest
from kafka.partitioner.default import murmur2

from trustream.stream.events import Delete, Forget, Item, Rating, Trust, parse_event
from trustream.stream.kafka.producer import CHUNK_RECORDS, EventProducer
from trustream.stream.kafka.settings import KafkaSettings
from trustream.stream.table import RatingTable
from trustream.stream.values import Scale

SCALE = Scale(1, 5)


def send(broker, topic, events):
    with EventProducer(KafkaSettings(broker.address, topic)) as producer:
        return producer.send(events)


def test_each_event_is_one_record_keyed_by_its_subject_and_dated_now(broker):
    events = {
        b'["rating","196","242"]': Rating("196", "242", 3, 881250949),
        '["rating","é","\\""]'.encode(): Delete("é", '"'),
        b'["forget","196"]': Forget("196"),
        b'["trust","196","22"]': Trust("196", "22", 0.5),
        b'["item","242","title","hidden"]': Item("242", title="Kolya", hidden=False),
    }
    start = time.time()
    assert send(broker, "created-by-sending", list(events.values())) == {0: 5}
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
        assert {(murmur2(record.key) & 0x7FFFFFFF) % 3 for record in own} == {partition}
        events = [parse_event(json.loads(record.value), SCALE) for record in own]
        numbers = sorted(int(event.timestamp) for event in events)
        assert events == [Rating(users[number], "x", 2.5, number) for number in numbers]


def test_changes_to_one_item_share_a_partition(broker):
    changes = [Item("x", title="T"), Item("x", hidden=True), Item("x", text=""), Item("x", tags=())]
    assert list(send(broker, broker.topic(7), changes).values()) == [4]


def test_a_failed_delivery_is_an_error(broker):
    with pytest.raises(OSError, match="MessageSizeTooLarge"):
        send(broker, broker.topic(max_message_bytes=500), [Item("x", text="long " * 1_000)])


def test_an_event_too_large_for_kafka_is_refused_before_any_is_sent(broker):
    topic, tags = broker.topic(), tuple(f"{number}" + "\0" * 250 for number in range(1_000))
    with pytest.raises(ValueError, match="over 1,000,000 bytes"):
        send(broker, topic, [Rating("a", "x", 3), Item("x", tags=tags)])
    assert broker.read(topic) == []


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"servers": "http://localhost:9092"}, "HOST:PORT"),
        ({"servers": "localhost:99999"}, "HOST:PORT"),
        ({"topic": "my ratings"}, "topic's name"),
        ({"fields": {"userId": "user"}}, "no field 'userId'"),
        ({"fields": {"user": ""}}, "user=userId"),
        ({"fields": {"user": "item"}}, "different names"),
        ({"username": "reader"}, "TRUSTREAM_KAFKA_PASSWORD"),
        ({"sasl_mechanism": "plain"}, "must be one of"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(ValueError, match=message):
        KafkaSettings(**{"servers": "localhost:9092"} | settings)
