"""Changes to a table's rows, as Debezium reports them, whether flattened or not."""

from base64 import b64encode
from collections.abc import Callable
from contextlib import suppress
from itertools import repeat
from typing import Any, NamedTuple

from .json_text import read_json
from .logical_types import Typed, TypedRow, scaled_decimal
from .paths import UNAVAILABLE

MARKERS = frozenset(("op", "__op", "__deleted"))
"""A document with none of these is not a change, unless its key shows it to be a row."""
_SOURCE_NAMES = ("db", "schema", "table")
_OPERATIONS = {
    "r": "snapshot",
    "c": "insert",
    "u": "update",
    "d": "delete",
    "t": "truncate",
    "m": "message",
}
# How Debezium says `UNAVAILABLE` in a column of text, bytes, hstore, or an array of any of several.
_BYTES = UNAVAILABLE.encode()
_UNAVAILABLE_FORMS = (
    *(UNAVAILABLE, _BYTES, b64encode(_BYTES).decode(), {UNAVAILABLE: UNAVAILABLE}),
    f'{{"{UNAVAILABLE}":"{UNAVAILABLE}"}}',
    *([UNAVAILABLE], list(_BYTES), ["b68a35a7-17ad-35b3-af2a-ae46edb4545a"]),
)
_MONGO_TYPES: dict[str, Callable[[Any], Any]] = {
    **dict.fromkeys(("$oid", "$date", "$uuid"), lambda value: value),
    **dict.fromkeys(("$numberInt", "$numberLong"), int),
    **dict.fromkeys(("$numberDouble", "$numberDecimal"), float),
}
# The fields that may hold a time, the finest first, with their ticks a second.
_TICKS = (("ts_us", 1e6), ("ts_ms", 1e3))
_TOO_MANY_TICKS = 2**63

Row = dict[str, Any]


class Capture(NamedTuple):
    """One change to one table."""

    operation: str
    """A value of `_OPERATIONS`, or `write` for a flattened row that does not say."""
    before: Row | None
    after: Row | None
    made_at: float | None = None
    """When the database made it."""
    seen_at: float | None = None
    """When the connector saw it. Unlike `made_at`, this differs within one transaction."""
    is_typed: bool = False
    table: str = ""
    envelope: Row | None = None


def source_of(envelope: Row | None) -> str:
    """The table's whole name, where a record gives it."""
    source = envelope and envelope.get("source")
    return ".".join(map(str, map(source.get, _SOURCE_NAMES))) if isinstance(source, dict) else ""


def as_capture(document: Row) -> Capture | None:
    operation = document.get("op")
    if operation in ("r", "c", "u", "d", "t", "m") and _is_envelope(document):
        source = document.get("source")
        source = source if isinstance(source, dict) else {}
        is_typed = isinstance(document, Typed)
        before = _row(document.get("before"), None, is_typed)
        return Capture(
            _OPERATIONS[str(operation)],
            before,
            _row(document.get("after"), before, is_typed),
            made_at(document),
            seen_at(document),
            is_typed,
            str(source.get("table") or ""),
            document,
        )
    is_flattened = "__deleted" in document or "__op" in document or type(document) is TypedRow
    return flattened(document) if is_flattened else None


def flattened(document: Row) -> Capture:
    """The row alone, to which the connector may have added fields that start with `__`."""
    is_typed = isinstance(document, Typed)
    columns = {name: value for name, value in document.items() if not name.startswith("__")}
    row = _row(columns, None, is_typed)
    operation = _OPERATIONS.get(str(document.get("__op")), "write")
    if str(document.get("__deleted")).lower() == "true":
        operation = "delete"
    before, after = (row, None) if operation == "delete" else (None, row)
    times = _seconds(document, "__source_"), _seconds(document, "__")
    table = str(document.get("__table") or "")
    return Capture(operation, before, after, *times, is_typed, table, document)


def new_rows(documents: list[Row]) -> list[Row] | None:
    """The rows, if every document is the envelope of an insert or of a snapshot's row."""
    operations = list(map(dict.get, documents, repeat("op")))
    if operations.count("c") + operations.count("r") < len(documents):
        return None
    rows: list[Any] = list(map(dict.get, documents, repeat("after")))
    return rows if set(map(type, rows)) == {dict} else None


def made_at(envelope: Row) -> float | None:
    source = envelope.get("source")
    return _seconds(source, "") if isinstance(source, dict) else None


def seen_at(envelope: Row) -> float | None:
    return _seconds(envelope, "")


def _is_envelope(document: Row) -> bool:
    return "after" in document or "before" in document or isinstance(document.get("source"), dict)


def _row(given: Any, before: Row | None, is_typed: bool) -> Row | None:
    if isinstance(given, str):
        given = _from_mongodb(read_json(given.encode()))  # Its documents come as text.
    if not isinstance(given, dict):
        return None
    row: Row = given
    if left_out := [name for name, value in row.items() if value in _UNAVAILABLE_FORMS]:
        earlier = {name: (before or {}).get(name) for name in left_out}
        row = row | {name: UNAVAILABLE if it is None else it for name, it in earlier.items()}
    if not is_typed and dict in map(type, row.values()):
        row = {name: scaled_decimal(value) for name, value in row.items()}
    return row


def _from_mongodb(value: Any) -> Any:
    """Without the objects in which its JSON wraps ids, times and numbers."""
    if isinstance(value, list):
        return list(map(_from_mongodb, value))
    if not isinstance(value, dict):
        return value
    plain = {name: _from_mongodb(inner) for name, inner in value.items()}
    for name in plain.keys() & _MONGO_TYPES.keys():
        with suppress(TypeError, OverflowError):
            return _MONGO_TYPES[name](plain[name])
    return plain


def _seconds(fields: Row, prefix: str) -> float | None:
    for name, per_second in _TICKS:
        if type(ticks := fields.get(prefix + name)) is int and 0 < ticks < _TOO_MANY_TICKS:
            return ticks / per_second
    return None
