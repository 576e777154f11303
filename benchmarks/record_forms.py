"""A rating as different producers write it.

Each form gives a function from a rating to a record's value and key, the least that a program does
to decode a value, and the options with which we read the topic.
"""

import io
import json

import fastavro

from trustream.stream.records.registry import RegistrySettings

COLUMNS = {"user": "user_id", "item": "product_id", "rating": "stars", "timestamp": "rated_at"}
AVRO_SCHEMA = {
    "type": "record",
    "name": "Review",
    "fields": [
        {"name": "user_id", "type": "string"},
        {"name": "product_id", "type": "string"},
        {"name": "stars", "type": "double"},
        {"name": "rated_at", "type": "long"},
    ],
}
FRAME_BYTES = 5


def _row(rating):
    values = rating.user, rating.item, rating.rating, int(rating.timestamp * 1000)
    return dict(zip(COLUMNS.values(), values, strict=True))


def _json(document):
    return json.dumps(document, separators=(",", ":")).encode()


def _flat(topic, registry):
    def encode(number, rating):
        value = {name: getattr(rating, name) for name in COLUMNS}
        return _json(value), _json(["rating", rating.user, rating.item])

    return encode, json.loads, {}


def _debezium(topic, registry):
    """The envelope of an insert in PostgreSQL, without the schema wrapper."""

    def encode(number, rating):
        now = int(rating.timestamp * 1000)
        source = {"version": "3.7.1.Final", "connector": "postgresql", "name": "shop", "ts_ms": now}
        source |= {"snapshot": "false", "db": "shop", "sequence": f'[null,"{number}"]'}
        source |= {"schema": "public", "table": "reviews", "txId": number, "lsn": number}
        change = {"before": None, "after": {"id": number} | _row(rating), "source": source}
        return _json(change | {"transaction": None, "op": "c", "ts_ms": now}), _json({"id": number})

    return encode, json.loads, {"fields": COLUMNS}


def _avro(topic, registry):
    subject = f"/subjects/{topic}-value/versions"
    _, registered = registry.answer(subject, {}, {"schema": json.dumps(AVRO_SCHEMA)})
    frame, schema = registered["id"].to_bytes(FRAME_BYTES), fastavro.parse_schema(AVRO_SCHEMA)

    def encode(number, rating):
        fastavro.schemaless_writer(value := io.BytesIO(), schema, _row(rating))
        return frame + value.getvalue(), rating.user.encode()

    def decode(value):
        return fastavro.schemaless_reader(io.BytesIO(value[FRAME_BYTES:]), schema)

    return encode, decode, {"fields": COLUMNS, "registry": RegistrySettings(registry.url)}


FORMS = {"flat JSON": _flat, "Debezium JSON": _debezium, "Avro": _avro}
