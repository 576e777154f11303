"""Telling the records of Debezium, Kafka Connect and a schema registry from plain events."""

from contextlib import suppress

import msgspec

from ...stream.records.debezium import as_capture

REGISTRY_FRAME = b"\0"


def is_wrapped(value: bytes) -> bool:
    """We never write to a topic of such records: its other readers would fail on ours."""
    if value.startswith(REGISTRY_FRAME):
        return True
    with suppress(ValueError, RecursionError):
        fields = msgspec.json.decode(value, type=dict)
        return fields.keys() >= {"schema", "payload"} or as_capture(fields) is not None
    return False


def is_connect_key(key: bytes) -> bool:
    """A flattened row shows by its key alone whose it is."""
    return key.startswith((b"{", b"Struct{", REGISTRY_FRAME))


def not_ours(topic: str) -> PermissionError:
    return PermissionError(
        f"topic {topic} holds another system's records, so our events are not written to it; "
        "give another --post-topic"
    )
