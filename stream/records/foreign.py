"""Formats of change that we do not read. Taken for plain records, a delete would be an insert."""

from typing import Any

from .debezium import as_capture

# By a field that is rare elsewhere: the format, and what else all its records have.
_FORMATS = {
    "metadata": ("AWS DMS", ("metadata.operation", "data")),
    "isDdl": ("Canal", ("table", "type")),
    "database": ("Maxwell", ("table", "type", "data")),
    "operationType": ("MongoDB's own change streams", ("documentKey",)),
    "dynamodb": ("DynamoDB Streams", ("eventName",)),
    "source_metadata": ("Google Datastream", ("payload",)),
    "op_type": ("Oracle GoldenGate", ("op_ts",)),
}
SIGNS = frozenset(_FORMATS)
"""A record with none of these fields is of none of the formats."""


def refuse_foreign(record: dict[str, Any]) -> None:
    for sign in SIGNS.intersection(record):
        name, paths = _FORMATS[sign]
        if all(_has(record, *path.split(".")) for path in paths):
            raise ValueError(
                f"this is a change in the format of {name}, which trustream does not read; "
                "have Debezium report the table, or send plain events"
            )


def refuse_changes(record: dict[str, Any]) -> None:
    """For a file, which has no keys by which to follow a row."""
    refuse_foreign(record)
    inner = record.get("payload")
    if as_capture(inner if isinstance(inner, dict) else record):
        raise ValueError("these are Debezium's changes, which are read from a topic and not a file")


def _has(record: Any, name: str, *inner: str) -> bool:
    return isinstance(record, dict) and name in record and (not inner or _has(record[name], *inner))
