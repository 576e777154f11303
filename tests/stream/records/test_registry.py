"""Records written by confluent-kafka's own serialisers."""

import base64
import io
import json
import sys
import uuid
from datetime import UTC, datetime
from decimal import Decimal
from functools import cache

import fastavro
import pytest
from confluent_kafka.schema_registry import Schema, SchemaReference, SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.schema_registry.confluent import meta_pb2
from confluent_kafka.schema_registry.confluent.type import decimal_pb2
from confluent_kafka.schema_registry.json_schema import JSONSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufSerializer
from confluent_kafka.serialization import MessageField, SerializationContext
from google.protobuf import (
    descriptor_pool,
    message_factory,
    text_format,
    timestamp_pb2,
    wrappers_pb2,
)
from google.protobuf.descriptor_pb2 import FileDescriptorProto
from hypothesis import given
from hypothesis import strategies as st

from tests.support.records import NOW, SCALE, decoded, events_of, reason_for, records
from tests.support.registry import SmallRegistry
from trustream.stream.events import Interaction, Rating
from trustream.stream.records.decode import RecordDecoder
from trustream.stream.records.formats import DocumentReader
from trustream.stream.records.registry import RegistryDownError, RegistrySettings

CONTEXT = SerializationContext("clicks", MessageField.VALUE)
BY_TOPIC = {"subject.name.strategy.type": "TOPIC"}
NOON = datetime(2024, 1, 1, 12, tzinfo=UTC)
GOOD = {"user": "a", "item": "x", "rating": 4.5}
FIELDS = {"user": "string", "item": "string", "rating": "double"}

COMMON_PROTO = """
name: "shop/common.proto" package: "shop" syntax: "proto3"
message_type { name: "Visitor" field { name: "id" number: 1 type: TYPE_INT64 } }
enum_type { name: "Kind" value { name: "VIEW" number: 0 } value { name: "BUY" number: 1 } }
"""
CLICK_PROTO = f"""
name: "shop/click.proto" package: "shop" syntax: "proto3"
dependency: ["shop/common.proto", "{timestamp_pb2.DESCRIPTOR.name}",
  "{wrappers_pb2.DESCRIPTOR.name}",
  "{decimal_pb2.DESCRIPTOR.name}", "{meta_pb2.DESCRIPTOR.name}"]
message_type {{
  name: "Review"
  field {{ name: "user" number: 1 type: TYPE_STRING }}
  field {{ name: "item" number: 2 type_name: ".google.protobuf.Int32Value" }}
  field {{ name: "rating" number: 3 type_name: ".confluent.type.Decimal" }}
}}
message_type {{
  name: "Visit"
  field {{ name: "user_id" number: 1 type: TYPE_INT64 }}
  field {{ name: "visitor" number: 2 type: TYPE_STRING }}
  field {{ name: "sku" number: 3 type: TYPE_STRING }}
  field {{ name: "at" number: 4 type: TYPE_INT64 }}
  field {{ name: "quantity" number: 5 type: TYPE_INT32 }}
  field {{ name: "kind" number: 6 type_name: ".shop.Kind" }}
}}
message_type {{
  name: "Web"
  nested_type {{
    name: "Click"
    field {{ name: "visitor" number: 1 type_name: ".shop.Visitor" }}
    field {{ name: "skus" number: 2 type: TYPE_STRING label: LABEL_REPEATED }}
    field {{ name: "kind" number: 3 type_name: ".shop.Kind" }}
    field {{ name: "at" number: 4 type_name: ".google.protobuf.Timestamp" }}
    field {{ name: "price" number: 5 type: TYPE_FLOAT }}
  }}
}}
"""


@pytest.fixture
def registry():
    with SmallRegistry() as running:
        running.client = SchemaRegistryClient({"url": running.url})
        running.settings = RegistrySettings(running.url)
        yield running


def avro_schema(fields, name="Event", **more):
    fields = [{"name": field, "type": kind} for field, kind in fields.items()]
    return {"type": "record", "name": name, "fields": fields} | more


def avro(registry, fields, record, references=()):
    schema = Schema(json.dumps(avro_schema(fields)), "AVRO", list(references))
    return AvroSerializer(registry.client, schema, conf=BY_TOPIC)(record, CONTEXT)


@cache
def shop_messages():
    for text in (COMMON_PROTO, CLICK_PROTO):
        descriptor_pool.Default().Add(text_format.Parse(text, FileDescriptorProto()))
    return descriptor_pool.Default()


def protobuf(registry, name, **fields):
    kind = message_factory.GetMessageClass(shop_messages().FindMessageTypeByName(name))
    return ProtobufSerializer(kind, registry.client, BY_TOPIC)(kind(**fields), CONTEXT)


def test_avro_is_read_as_its_schema_evolves_and_each_schema_is_fetched_once(registry):
    old = avro(registry, FIELDS | {"rating": "int"}, GOOD | {"rating": 4})
    at = ["null", {"type": "long", "logicalType": "timestamp-micros"}]
    new = avro(registry, {"timestamp": at} | FIELDS, GOOD | {"timestamp": NOON})
    registry.requests.clear()
    expected = [Rating("a", "x", 4, NOW), Rating("a", "x", 4.5, NOON.timestamp())]
    assert events_of(*[old, new] * 20, registry=registry.settings) == expected * 20
    assert registry.requests == ["/schemas/ids/1", "/schemas/ids/2"]


def test_avro_references_and_logical_types(registry):
    visitor = avro_schema({"id": {"type": "string", "logicalType": "uuid"}}, "shop.Visitor")
    registry.client.register_schema("a visitor/", Schema(json.dumps(visitor), "AVRO"))
    decimal = {"type": "bytes", "logicalType": "decimal", "precision": 30}
    fields = {"who": "shop.Visitor", "item": decimal, "rating": decimal | {"scale": 1}}
    user, item = uuid.UUID(int=7), 10**29 + 1
    record = {"who": {"id": user}, "item": Decimal(item), "rating": Decimal("3.5")}
    value = avro(registry, fields, record, [SchemaReference("shop.Visitor", "a visitor/", 1)])
    events = events_of(value, registry=registry.settings, fields={"user": "who.id"})
    assert events == [Rating(str(user), str(item), 3.5, NOW)]


def test_a_debezium_envelope_in_avro_has_its_times_converted_before_and_after(registry):
    day = {"type": "int", "connect.name": "io.debezium.time.Date"}
    row = avro_schema(FIELDS | {"timestamp": day}, "Value")
    fields = {"before": ["null", row], "after": ["null", "Value"], "op": "string"}
    record = {"before": None, "after": GOOD | {"timestamp": 19_723}, "op": "r"}
    [event] = events_of(avro(registry, fields, record), registry=registry.settings)
    event = event.event
    assert (event.rating, event.timestamp) == (4.5, NOON.replace(hour=0).timestamp())


def test_a_deep_record_of_a_recursive_avro_schema_is_rejected(registry):
    shallow = avro(registry, {"next": ["null", "Event"]} | FIELDS, GOOD | {"next": None})
    assert events_of(shallow, registry=registry.settings) == [Rating("a", "x", 4.5, NOW)]
    deep = shallow[:5] + b"\2" * 500_000
    assert "not valid Avro" in reason_for(deep, registry=registry.settings)


def test_protobuf_with_imports_nested_messages_and_fields_at_their_default(registry):
    click = {"visitor": {"id": 2**60 + 1}, "skus": ["x", "y"], "at": NOON, "price": 19.99}
    values = [protobuf(registry, "shop.Web.Click", **click, kind=kind) for kind in (0, 1)]
    fields = {"user": "visitor.id", "item": "skus", "action": "kind", "timestamp": "at"}
    mapping = {"fields": fields, "each": "skus", "actions": {"VIEW": "view", "BUY": "purchase"}}
    assert events_of(*values, registry=registry.settings, **mapping) == [
        Interaction(str(2**60 + 1), item, action, NOON.timestamp())
        for action in ("view", "purchase")
        for item in "xy"
    ]
    assert DocumentReader(registry.settings).read(values[0])["price"] == 19.99


def test_protobuf_wrappers_and_decimals(registry):
    fields = {"user": "a", "item": {"value": 0}, "rating": {"value": bytes([45]), "scale": 1}}
    value = protobuf(registry, "shop.Review", **fields)
    assert events_of(value, registry=registry.settings) == [Rating("a", "0", 4.5, NOW)]


def test_framed_json_is_read_with_or_without_the_registry(registry):
    schema = json.dumps({"title": "Review", "type": "object"})
    value = JSONSerializer(schema, registry.client, conf=BY_TOPIC)(GOOD, CONTEXT)
    expected = [Rating("a", "x", 4.5, NOW)]
    assert events_of(value, registry=registry.settings) == expected
    assert events_of(b"\0\0\0\0\7" + json.dumps(GOOD).encode()) == expected


@pytest.mark.parametrize(
    ("extra", "module"), [("avro", "fastavro"), ("protobuf", "google.protobuf")]
)
def test_without_its_extra_a_format_waits_and_rejects_nothing(registry, monkeypatch, extra, module):
    values = {"avro": avro(registry, FIELDS, GOOD), "protobuf": protobuf(registry, "shop.Review")}
    monkeypatch.setitem(sys.modules, module, None)
    monkeypatch.delitem(sys.modules, f"trustream.stream.records.{extra}", raising=False)
    with pytest.raises(ConnectionError, match=f"the extra `{extra}`"):
        decoded(values[extra], registry=registry.settings)


def test_a_rejected_record_is_kept_as_json_so_that_a_forget_finds_its_user(registry):
    record = {"user": 123_456, "item": "x", "rating": 9.0}
    value = avro(registry, FIELDS | {"user": "long"}, record)
    wrapped = json.dumps({"schema": {"doc": "long" * 999}, "payload": record}).encode()
    reader = DocumentReader(registry.settings)
    assert json.loads(reader.as_json(value)) == json.loads(reader.as_json(wrapped)) == record
    assert reader.as_json(value[:7]) == value[:7]


def test_avro_without_a_registry_says_what_is_needed(registry):
    assert "--registry" in reason_for(avro(registry, FIELDS, GOOD))


@pytest.mark.parametrize("status", [404, 429, 500, 503])
def test_a_registry_that_is_down_rejects_nothing(registry, status):
    batch = records([avro(registry, FIELDS, GOOD)])
    decoder = RecordDecoder(SCALE, registry=registry.settings)
    registry.status = status
    with pytest.raises(RegistryDownError, match=f"{registry.url} gave no schema"):
        decoder.decode(batch)
    registry.status = None
    assert decoder.decode(batch).events == [Rating("a", "x", 4.5, NOW)]


def test_a_registry_that_is_gone_is_down():
    with SmallRegistry() as registry:
        registry.client = SchemaRegistryClient({"url": registry.url})
        value = avro(registry, FIELDS, GOOD)
    with pytest.raises(RegistryDownError, match="cannot reach"):
        decoded(value, registry=RegistrySettings(registry.url))


def test_records_of_a_schema_that_does_not_exist_are_rejected_after_one_request(registry):
    result = decoded(*[b"\0\0\0\0\x63abc"] * 5, GOOD, registry=registry.settings)
    assert len(result.events) == len(registry.requests) == 1
    assert "has no /schemas/ids/99" in result.rejected[4]


@pytest.mark.parametrize(
    ("login", "header"),
    [
        ({"username": "me", "password": "pw"}, f"Basic {base64.b64encode(b'me:pw').decode()}"),
        ({"token": "pw"}, "Bearer pw"),
    ],
)
def test_login(registry, login, header):
    value, registry.login = avro(registry, FIELDS, GOOD), header
    with pytest.raises(PermissionError, match="TRUSTREAM_REGISTRY_PASSWORD"):
        decoded(value, registry=registry.settings)
    settings = RegistrySettings(registry.url, **login)
    assert events_of(value, registry=settings) == [Rating("a", "x", 4.5, NOW)]
    assert "pw" not in repr(settings)


@pytest.mark.parametrize("url", ["registry:8081", "file:///x", "http://me:secret@registry"])
def test_a_bad_address_is_refused_without_showing_a_password(url):
    with pytest.raises(ValueError, match="registry") as refusal:
        RegistrySettings(url)
    assert "secret" not in str(refusal.value)


def test_broken_bytes_are_rejected_and_never_crash(registry):
    good = [avro(registry, FIELDS, GOOD), protobuf(registry, "shop.Web.Click", skus=["x"], at=NOON)]
    decoder = RecordDecoder(SCALE, registry=registry.settings)

    @given(st.sampled_from(good), st.integers(5, 20), st.binary(max_size=30))
    def check(value, length, rest):
        result = decoder.decode(records([value[:length] + rest]))
        assert len(result.events) + len(result.rejected) == 1

    check()


def test_proto3s_unset_ids_times_and_counts_are_absent(registry):
    fields = {"user": "user_id || visitor", "item": "sku", "timestamp": "at", "count": "quantity"}
    options = {"fields": fields | {"action": "kind"}, "registry": registry.settings}
    values = [protobuf(registry, "shop.Visit", sku="x", **more) for more in ({"visitor": "v"}, {})]
    result = decoded(*values * 20, **options)
    assert result.events == [Interaction("v", "x", "view", NOW)] * 20
    assert result.rejected[1].startswith("user is missing")
    options |= {"fields": {"item": "sku"}, "constants": {"type": "item"}}
    [item] = events_of(values[1], **options, attributes=["quantity"])
    assert item.attributes == {"quantity": 0}


def test_avros_union_of_references_with_a_float(registry):
    kinds = {
        "shop.Stars": (FIELDS, GOOD),
        "shop.Product": (
            {"type": "string", "item": "string", "price": ["null", "float"]},
            {"type": "item", "item": "x", "price": 49.99},
        ),
    }
    for name, (fields, _) in kinds.items():
        registry.client.register_schema(name, Schema(json.dumps(avro_schema(fields, name)), "AVRO"))
    references = [SchemaReference(name, name, 1) for name in kinds]
    union = Schema(json.dumps(list(kinds)), "AVRO", references)
    frame = registry.client.register_schema("clicks-value", union).to_bytes(5)
    schema = [avro_schema(fields, name) for name, (fields, _) in kinds.items()]
    values = []
    for name, (_, record) in kinds.items():
        fastavro.schemaless_writer(out := io.BytesIO(), schema, (name, record))
        values.append(frame + out.getvalue())
    rating, item = events_of(*values, registry=registry.settings)
    assert (rating, item.attributes) == (Rating("a", "x", 4.5, NOW), {"price": 49.99})


def test_connects_timestamp_is_in_the_mappings_zone_in_avro_as_in_json(registry):
    name = "org.apache.kafka.connect.data.Timestamp"
    kind = {"type": "long", "logicalType": "timestamp-millis", "connect.name": name}
    record = GOOD | {"timestamp": int(NOON.timestamp() * 1000)}
    schema = {"type": "struct", "fields": [{"field": "timestamp", "name": name}]}
    values = (
        avro(registry, FIELDS | {"timestamp": kind}, record),
        {"schema": schema, "payload": record},
    )
    events = events_of(*values, registry=registry.settings, timezone="America/New_York")
    assert events == [Rating("a", "x", 4.5, NOON.timestamp() + 5 * 3_600)] * 2
