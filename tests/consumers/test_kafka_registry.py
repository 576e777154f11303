"""Avro on a real broker, as a follower and `peek` see it."""

import json
import shlex

import pytest
from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.serialization import MessageField, SerializationContext

from tests.support.following import following
from tests.support.registry import SmallRegistry
from tests.support.serving import until
from trustream.stream.records.registry import RegistrySettings

COLUMNS = {"customer_id": "long", "sku": "string", "stars": "int", "note": "string"}
FIELDS = {"user": "customer_id", "item": "sku", "rating": "stars"}


@pytest.fixture
def reviews(broker):
    """A topic of two reviews, and its registry."""
    fields = [{"name": name, "type": kind} for name, kind in COLUMNS.items()]
    schema = json.dumps({"type": "record", "name": "Review", "fields": fields})
    with SmallRegistry() as registry:
        client, topic = SchemaRegistryClient({"url": registry.url}), broker.topic()
        serialise = AvroSerializer(client, schema, conf={"subject.name.strategy.type": "TOPIC"})
        rows = [dict(zip(COLUMNS, (7, sku, 4, "\x9b2J"), strict=True)) for sku in "xy"]
        context = SerializationContext(topic, MessageField.VALUE)
        broker.write(topic, [serialise(row, context) for row in rows])
        yield topic, registry


def test_a_registry_that_is_down_stalls_the_topic_and_loses_nothing(broker, reviews, tmp_path):
    topic, registry = reviews
    registry.status = 503
    options = {"fields": FIELDS, "registry": RegistrySettings(registry.url)}
    with following(tmp_path, broker.address, topic, **options) as follower:
        until(lambda: "schema registry" in str(follower.status()), patience=60)
        assert follower.why_not_ready()
        assert follower.model.counts().ratings == 0
        registry.status = None
        assert follower.reach(2, topic=topic) == {("7", "x"): 4, ("7", "y"): 4}
        assert follower.model.rejects.total == 0


def test_peek_suggests_options_that_read_the_topic(broker, reviews, run):
    topic, registry = reviews
    command = ["peek", "--kafka", broker.address, "--topic", topic, "--registry", registry.url]
    first = run(*command, "-n", 1)
    assert first.out.count("Avro of schema 1") == 1
    assert "rejected: user is missing" in first.out
    assert "\x9b" not in first.out
    suggested = shlex.split(first.out.strip().splitlines()[-1])
    shown = run(*command, *suggested, "--json").json()[topic]
    assert shown["tally"] == {"read": 2, "passed_over": 0, "rejected": 0}
    assert shown["records"][1]["events"][0].items() >= {"user": "7", "item": "y"}.items()


def test_peek_names_a_topic_that_is_empty_or_missing(broker, run):
    assert "no records" in run("peek", "--kafka", broker.address, "--topic", broker.topic()).out
    missing = run("peek", "--kafka", broker.address, "--topic", "missing")
    assert (missing.code, "has no topic missing" in missing.err) == (1, True)
