"""The events that bring a model in line with a change to a table's row."""

import re
from collections.abc import Callable, Collection
from hashlib import blake2b
from operator import itemgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..events import RATING_ACTION, Delete, Event, Fit, Forget, Item, parse_event
from ..mirror import Mirrored, RowDelete, RowEvent, RowTable, Truncate
from ..table import Floats
from ..values import MAX_AHEAD, Scale, shown
from .debezium import Capture, Row, each_seen_at, made_at
from .items import item_fields
from .logical_types import Typed, TypedRow
from .mapper import Fields, Mapper
from .mapping import EVENT_ID, RecordMapping
from .tables import as_table, column_reader

KEY = "__key"
"""The name by which a path reaches the record's key."""
_CONTEXT = frozenset((KEY, "after", "before", "payload", "source", "op", "ts_ms", "ts_us"))
# What says which rating, interaction, item or statement an event is about.
_IDENTITY = {
    "rating": ("user", "item"),
    "interaction": ("user", "item", "action"),
    "item": ("item",),
    "trust": ("user", "trustee"),
}
# What Debezium puts in a NOT NULL column whose old value PostgreSQL did not log.
_BLANKS = (None, 0, "", "00000000-0000-0000-0000-000000000000")
_SHORT_BASE64 = re.compile(r"([\w+/]{4})?[\w+/]{2}[\w+/=]=")
_ROW_ID = re.compile(r"(review|rating)?_?id", re.IGNORECASE)
_STRUCT_FIELD = re.compile(r"[{,](\w+)=")
_EARLIEST_REVISION = 1.0
_OF_OLD_ROWS = ("snapshot", "update")


class RowReader:
    def __init__(
        self, scale: Scale, mapping: RecordMapping, mapper: Mapper, notify: Callable[[str], None]
    ) -> None:
        self._scale, self._mapping, self._mapper, self._notify = scale, mapping, mapper, notify
        self._context = _CONTEXT & mapper.mentions
        self._user_columns = mapper.columns_of("user")
        self._item_columns = mapper.columns_of("item") | mapper.columns_of("trustee")
        self._id_columns = self._user_columns | self._item_columns

    def is_row(self, key: Any, document: Row | None) -> bool:
        """Whether a record with no sign of Debezium in it, or a tombstone, is about a row.

        Events are often keyed by what many of them share, such as a session. Taken for rows, they
        would replace each other.
        """
        if self._mapping.rows or isinstance(key, TypedRow):
            return True
        if self._mapper.is_plain or not isinstance(key, dict) or not key:
            return False
        if document is not None and not key.items() <= document.items():
            return False
        if self._mapping.is_for_items or any(map(_ROW_ID.fullmatch, key)):
            return True
        is_pair = not self._user_columns.isdisjoint(key) and not self._item_columns.isdisjoint(key)
        return is_pair and "rating" in self._mapping.fields

    def events(self, capture: Capture, key: Any, now: float | None) -> list[Event | Mirrored]:
        revised = capture.seen_at or now or capture.made_at or _EARLIEST_REVISION
        if now and revised > now + MAX_AHEAD:
            revised = now  # Or nothing could follow it.
        if capture.operation in ("message", "truncate"):
            return [Truncate(revised)] if capture.operation == "truncate" else []
        if capture.after is None and capture.operation != "delete":
            raise ValueError(f"the {capture.operation} has no row")
        after = None if capture.operation == "delete" else capture.after
        written = [] if after is None else self._written(after, capture, key)
        row = self._number_of(key, after or capture.before or {}, written)
        is_edit = capture.operation not in ("snapshot", "insert")
        events = self._removals(capture, key, row, written, revised) if is_edit else []
        for fields in written:
            number = row or _number_of_event(fields)
            is_undated = fields.get("timestamp") is None and capture.operation in _OF_OLD_ROWS
            if fields.get("timestamp") is None:
                fields["timestamp"] = min(capture.made_at or revised, now or revised)
            event = self._parsed(fields, now)
            if isinstance(event, Item):
                event.timestamp = revised
            if isinstance(event, Item | Forget | Delete | Fit):
                events.append(event)
            else:
                events.append(RowEvent(number, revised, event, is_edit and bool(row), is_undated))
                is_edit = False
        return events

    def as_table(
        self, envelopes: list[Row], rows: list[Row], keys: list[Any], nows: Floats
    ) -> RowTable | None:
        """What `events` gives, for new rows that are all good ratings or interactions."""
        mapping = self._mapping
        is_simple = not self._context and {"type", "id", "trustee"}.isdisjoint(
            mapping.fields | mapping.constants
        )
        if not (is_simple and (theirs := column_reader(rows))):
            return None
        mapped = self._mapper.columns(theirs, rows, are_rows=True)
        kinds = set(map(type, envelopes))
        if not mapped or len(kinds) > 1 or (numbers := self._numbers_of(keys)) is None:
            return None
        is_typed = issubclass(kinds.pop(), Typed)
        is_undated = np.zeros(len(rows), np.bool_)

        def column(name: str) -> list[Any] | None:
            values = None if name in ("type", "id") else mapped(name)
            if name != "timestamp":
                return values
            if values is None or None in values:
                values = values or [None] * len(rows)
                is_undated[:] = list(map(_is_undated_snapshot, values, envelopes))
                values = list(map(_own_time_or, values, envelopes, revised, nows))
            return values if is_typed else self._mapper.column_times(values)

        seen = each_seen_at(envelopes)
        revised = np.where(seen <= nows + MAX_AHEAD, seen, nows)
        if not nows.all() or theirs(EVENT_ID) or theirs("trustee"):
            return None
        table = as_table(column, self._scale, nows)
        return RowTable(numbers, revised, table, is_undated) if table else None

    def _numbers_of(self, keys: list[Any]) -> NDArray[np.int64] | None:
        """`_number_of` each key, where all have the same columns and name one row."""
        if set(map(type, keys)) - {dict, Typed, TypedRow} or len(set(map(tuple, keys))) > 1:
            return None
        return None if not keys[0] or self._is_shared(keys[0]) else _hashes(keys)

    def _number_of(self, key: Any, row: Row, written: list[Fields]) -> int | None:
        """None where the key does not name one row: the table has none, or is keyed otherwise."""
        if not isinstance(key, dict):
            columns = self._columns_in(key, row)
            return None if key is None or (columns and self._is_shared(columns)) else _hash(key)
        is_item = bool(written) and written[0]["type"] == "item"
        return None if self._is_shared(key) and not is_item else _hash(sorted(key.items()))

    def _columns_in(self, key: Any, row: Row) -> list[str]:
        """Those that a key was made of, if it is one bare value or Kafka Connect's text."""
        if isinstance(key, str) and key.startswith("Struct{"):
            return _STRUCT_FIELD.findall(key)
        ids = (name for name in row if name in self._id_columns or name.lower().endswith("id"))
        return [name for name in ids if str(row[name]) == str(key)]

    def _is_shared(self, columns: Collection[str]) -> bool:
        """Such as the user alone, by which a connector may be told to partition its records."""
        is_one_side = set(columns) <= self._user_columns or set(columns) <= self._item_columns
        return is_one_side and not (self._mapping.rows or self._mapping.each)

    def _removals(
        self, capture: Capture, key: Any, row: int | None, written: list[Fields], revised: float
    ) -> list[Event | Mirrored]:
        """What a row stood for before an update or a delete, and does no longer."""
        is_replaced = bool(row and written) and written[0]["type"] != "item"
        if is_replaced and not self._has_moved(capture):
            return []
        earlier = self._stood_for(capture, key)
        kind = self._kind_of_table(capture, key)
        if earlier is None:
            self._complain(capture, key, kind, is_resolved=bool(row) and kind != "item")
            earlier = [] if written else self._identities(capture.after or {}, capture, key)
        events: list[Event | Mirrored] = []
        if row and not written and kind != "item":
            events.append(RowDelete(row, revised))
        kept = set(map(_identity, written))
        rewritten = set() if row else set(map(_number_of_event, written))
        for fields in earlier:
            if not row and kind != "item" and _number_of_event(fields) not in rewritten:
                events.append(RowDelete(_number_of_event(fields), revised))
            if _identity(fields) in kept or _unknown(fields) or fields["type"] == "interaction":
                continue
            removal: Any = parse_event(_removal(fields), self._scale, revised)
            number = row or _number_of_event(fields)
            events.append(removal if kind == "item" else RowEvent(number, revised, removal))
        return events

    def _has_moved(self, capture: Capture) -> bool:
        before, after = capture.before, capture.after or {}
        return bool(
            before and any(before.get(name) != after.get(name) for name in self._id_columns)
        )

    def _complain(self, capture: Capture, key: Any, kind: str, is_resolved: bool) -> None:
        """About a change that does not say what its row stood for."""
        advice = (
            "have whole rows logged (PostgreSQL: ALTER TABLE "
            f"{capture.table or 'its name'} REPLICA IDENTITY FULL)"
        )
        if capture.envelope is None:
            advice += ", and flatten records with delete.tombstone.handling.mode=rewrite"
        if capture.operation != "delete":
            if not is_resolved:
                self._notify(f"an update that moves a row leaves its old {kind} in place: {advice}")
        elif is_resolved:
            self._notify(
                f"deletes give only a key, which finds the {kind}s that came through this topic. "
                f"If some came from elsewhere, {advice}"
            )
        else:
            raise ValueError(
                f"the delete of row {shown(key)} does not say which {kind} it was: {advice}"
            )

    def _stood_for(self, capture: Capture, key: Any) -> list[Fields] | None:
        """None if neither the old row nor the key says."""
        by_key = self._identities(key if isinstance(key, dict) else {}, capture, key)
        not_in_key = _unknown(by_key[0]) if by_key else ["user", "item"]
        if not not_in_key and by_key[0]["type"] != "interaction":
            return by_key
        if capture.before is None:
            return None if not_in_key else by_key
        identities = self._identities(capture.before, capture, key)
        for fields in identities:
            ids = [fields.get(name) for name in not_in_key if name != "action"]
            if _unknown(fields) or (ids and all(value in _BLANKS for value in ids)):
                return None
        is_item = bool(identities) and identities[0]["type"] == "item"
        written = identities if is_item else self._written(capture.before, capture, key)
        return [fields for fields in written if fields["type"] in _IDENTITY]

    def _kind_of_table(self, capture: Capture, key: Any) -> str:
        row = capture.after or capture.before or (key if isinstance(key, dict) else {})
        found = self._identities(row, capture, key)
        return str(found[0]["type"]) if found else "event"

    def _identities(self, row: Row, capture: Capture, key: Any) -> list[Fields]:
        """The events that the row would stand for if no rule passed it over."""
        parts = self._mapper.split(self._view(row, capture, key))
        found = [self._mapper.fields(part, is_row=True) for part in parts]
        return [fields for fields in found if fields and self._kind(fields, key) in _IDENTITY]

    def _written(self, row: Row, capture: Capture, key: Any) -> list[Fields]:
        written, view = [], self._view(row, capture, key)
        for fields in self._mapper.events(view, is_row=True):
            kind = self._kind(fields, key)
            if kind == "item":
                fields = {name: fields[name] for name in fields if name in row or name not in view}
                fields = item_fields(
                    fields | {"timestamp": None}, view, self._mapping, self._mapper
                )
                self._warn_of_decimals(fields, capture)
            elif kind == "rating" and fields.get("rating") is None and self._is_unrated(view):
                continue
            if not capture.is_typed and "timestamp" in fields:
                fields["timestamp"] = self._mapper.column_time(fields["timestamp"])
            written.append(fields)
        return written

    def _view(self, row: Row, capture: Capture, key: Any) -> Row:
        """The row, in which a path that was written for the whole record works too."""
        if not self._context:
            return row
        around = (capture.envelope or {}) | {"after": row, "before": row}
        around |= {"payload": row | around, KEY: key}
        return {name: around[name] for name in self._context if name in around} | row

    def _is_unrated(self, row: Row) -> bool:
        """Such as a review with no stars. A misspelt column, by contrast, is an error."""
        if "rating" in self._mapping.fields:
            return not self._mapper.lacks(row, "rating")
        return "rating" in row

    def _kind(self, fields: Fields, key: Any) -> str:
        """Settles the fields' type."""
        if fields.get("type") is None:
            if "action" in fields and fields.get("rating") is None:
                fields["type"] = "interaction"
            elif "trustee" in fields:
                fields["type"] = "trust"
            elif (
                "user" not in fields and isinstance(key, dict) and key.keys() <= self._item_columns
            ):
                fields["type"] = "item"
            else:
                fields["type"] = "rating"
        fields["type"] = kind = str(fields["type"])
        return kind

    def _parsed(self, fields: Fields, now: float | None) -> Event:
        try:
            return self._mapper.parsed(fields, self._scale, now)
        except ValueError:
            if isinstance(rating := fields.get("rating"), str) and _SHORT_BASE64.fullmatch(rating):
                raise ValueError(self._without_scale("rating")) from None
            raise

    def _warn_of_decimals(self, fields: Fields, capture: Capture) -> None:
        for name, value in () if capture.is_typed else fields.items():
            if isinstance(value, str) and value.endswith("=") and _SHORT_BASE64.fullmatch(value):
                self._notify(self._without_scale(name))

    def _without_scale(self, name: str) -> str:
        column = self._mapping.fields.get(name, name)
        return (
            f"{name} looks like a decimal in base64, with no schema to give its scale: set "
            "decimal.handling.mode=double on the connector, or give its digits after the point, "
            f"as in --field '{name}=decimal({column}, `2`)'"
        )


def _is_undated_snapshot(time: Any, envelope: Row) -> bool:
    return time is None and envelope["op"] == "r"


def _own_time_or(time: Any, envelope: Row, revised: float, now: float) -> Any:
    return float(min(made_at(envelope) or revised, now)) if time is None else time


def _hash(value: Any) -> int:
    """63 bits, and never zero."""
    return int.from_bytes(blake2b(ascii(value).encode(), digest_size=8).digest()) >> 1 or 1


def _hashes(keys: list[Row]) -> NDArray[np.int64]:
    """`_hash(sorted(key.items()))` of each, where all have the same columns."""
    names = sorted(keys[0])
    pairs = (f"({name!a}, ".replace("%", "%%") + "%a)" for name in names)
    template = f"[{', '.join(pairs)}]".encode()
    rows = zip(*(map(itemgetter(name), keys) for name in names), strict=True)
    digests = b"".join([blake2b(template % row, digest_size=8).digest() for row in rows])
    numbers: NDArray[np.int64] = (np.frombuffer(digests, ">u8") >> 1).astype(np.int64)
    return numbers.clip(1)


def _number_of_event(fields: Fields) -> int:
    """Stands in for the key of a row that has none."""
    moment = fields.get("timestamp") if fields["type"] == "interaction" else None
    return _hash((_identity(fields), str(moment)))


def _identity(fields: Fields) -> tuple[str, ...]:
    kind = str(fields["type"])
    return kind, *(str(fields.get(name)) for name in _IDENTITY.get(kind, ()))


def _unknown(fields: Fields) -> list[str]:
    return [name for name in _IDENTITY.get(fields["type"], ()) if fields.get(name) in (None, "")]


def _removal(fields: Fields) -> Fields:
    kind = fields["type"]
    about = {name: fields.get(name) for name in _IDENTITY[kind]}
    if kind == "item":
        return about | {"type": "item", "deleted": True}
    if kind == "trust":
        return about | {"type": "trust", "value": 0}
    return about | {"type": "delete", "action": RATING_ACTION}
