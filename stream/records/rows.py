"""The events that bring a model in line with a change to a table's row."""

from typing import Any

import numpy as np

from ..events import RATING_ACTION, Event, Interaction, Item, Rating, Trust, parse_event
from ..mirror import Mirrored, RowDelete, RowEvent, RowItem, RowTable, Truncate
from ..table import Floats
from ..values import MAX_AHEAD, Scale, shown, to_id
from .debezium import Capture, Row, made_at, seen_at, source_of
from .decimals import DecimalCheck
from .items import item_fields
from .logical_types import Typed
from .mapper import Fields, Mapper
from .mapping import EVENT_ID, RecordMapping
from .paths import UNAVAILABLE, is_unknown
from .row_keys import RowKeys, number_from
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
_EARLIEST_REVISION = 1.0
_OF_OLD_ROWS = ("snapshot", "update")


Events = list[Event | Mirrored]


class BadRowError(ValueError):
    """A row's new version is no event. `events` take back what the old one stood for."""

    def __init__(self, cause: object, events: Events) -> None:
        super().__init__(str(cause))
        self.events = events


class RowReader:
    def __init__(self, scale: Scale, mapping: RecordMapping, mapper: Mapper) -> None:
        self._scale, self._mapping, self._mapper = scale, mapping, mapper
        self._context = _CONTEXT & mapper.mentions
        self.keys, self._decimals = RowKeys(mapping, mapper), DecimalCheck(mapping, mapper)
        self.sources: list[str] = []
        """The tables that the topic has had rows of. A change names one by its place here."""

    def events(self, capture: Capture, key: Any, now: float | None) -> Events:
        revised = capture.seen_at or now or capture.made_at or _EARLIEST_REVISION
        if now and revised > now + MAX_AHEAD:
            revised = now  # Or nothing could follow it.
        if capture.operation == "message":
            return []
        source = self._number_of_source(capture.envelope)
        if capture.operation == "truncate":
            return [Truncate(revised, source)]
        if capture.operation == "delete":
            return self._removals(capture, key, [], revised)
        if capture.after is None:
            raise ValueError(f"the {capture.operation} has no row; have whole rows sent")
        is_edit = capture.operation not in ("snapshot", "insert")
        view, if_present = self._view(capture.after, capture, key), False
        if UNAVAILABLE in view.values() and not self._mapper.is_skipped(view):
            if_present = self._mapper.may_be_skipped(view)
            is_item = self._mapping.is_for_items and not self._mapping.each
            is_unreadable = not is_item and self._mapper.needs_what_is_left_out(view)
            if if_present or is_unreadable:
                self._advise("an update leaves out a long value that the mapping reads", capture)
            if is_unreadable:
                return []
        try:
            written = self._written(capture.after, capture, key)
            changes = [self._change(it, capture, key, revised, now) for it in written]
        except ValueError as error:
            removals = self._removals(capture, key, [], revised) if is_edit else []
            raise BadRowError(error, removals) from None
        for at, change in enumerate(changes):
            if isinstance(change, RowEvent | RowItem):
                change.source, change.if_present = source, if_present and not at
            if isinstance(change, RowEvent):
                change.replaces &= is_edit and not at
        removals = self._removals(capture, key, written, revised) if is_edit else []
        return removals + changes

    def _change(
        self, fields: Fields, capture: Capture, key: Any, revised: float, now: float | None
    ) -> Event | Mirrored:
        row = capture.after or {}
        number = self.keys.number_of(key, row)
        own_number = number or _number_of_event(fields)
        is_undated = fields.get("timestamp") is None and capture.operation in _OF_OLD_ROWS
        if fields.get("timestamp") is None:
            fields = fields | {"timestamp": min(capture.made_at or revised, now or revised)}
        event = self._mapper.parsed(fields, self._scale, now)
        if isinstance(event, Item):
            event.timestamp = revised
            return RowItem(self._number_of_item_row(key, row), revised, event)
        if not isinstance(event, Rating | Interaction | Trust):
            return event
        # PostgreSQL must log old rows for any key but the primary one. Flattening drops them.
        is_primary = capture.before is None and "after" in (capture.envelope or ())
        is_line = not is_primary and self.keys.is_an_order(key, row)
        return RowEvent(own_number, revised, event, bool(number), is_undated, is_line=is_line)

    def _number_of_source(self, envelope: Row | None) -> int:
        if (name := source_of(envelope)) and name not in self.sources:
            self.sources.append(name)
        return self.sources.index(name) if name else 0

    def _number_of_item_row(self, key: Any, row: Row) -> int:
        is_followed = not (self._mapping.each or self.keys.is_the_item(key))
        return (self.keys.number_of(key, row) or 0) if is_followed else 0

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
        if not mapped or len(kinds) > 1 or (numbers := self.keys.numbers_of(keys, rows[0])) is None:
            return None
        is_typed = issubclass(kinds.pop(), Typed)
        has_one_source = len(set(map(source_of, envelopes))) == 1
        if not (has_one_source and (is_typed or self._decimals.is_clear(rows[0]))):
            return None
        is_undated = np.zeros(len(rows), np.bool_)

        def column(name: str) -> list[Any] | None:
            values = None if name in ("type", "id") else mapped(name)
            if name != "timestamp":
                return values
            if values is None or None in values:
                values = values or [None] * len(rows)
                is_undated[:] = list(map(_is_undated_snapshot, values, envelopes))
                values = list(map(_own_time_or, values, envelopes, revised, nows))
            return values if is_typed else list(map(self._mapper.column_time, values))

        seen = np.array(list(map(seen_at, envelopes)), np.float64)
        revised = np.where(seen <= nows + MAX_AHEAD, seen, nows)
        if not nows.all() or theirs(EVENT_ID) or theirs("trustee"):
            return None
        table = as_table(column, self._scale, nows)
        return (
            RowTable(numbers, revised, table, is_undated, self._number_of_source(envelopes[0]))
            if table
            else None
        )

    def _removals(
        self, capture: Capture, key: Any, written: list[Fields], revised: float
    ) -> Events:
        """What a row stood for before an update or a delete, and does no longer."""
        columns = capture.after or capture.before or {}
        row = self.keys.number_of(key, columns)
        if row and written and written[0]["type"] != "item" and not self._has_moved(capture):
            return []
        earlier, kind = self._stood_for(capture, key), self._kind_of_table(capture, key)
        if kind == "item" and (row := self._number_of_item_row(key, columns)) and written:
            return []
        if earlier is None:
            self._complain(capture, key, kind, is_resolved=bool(row))
            earlier = [] if written else self._identities(capture.after or {}, capture, key)
        kept = set(map(_identity, written))
        gone = [it for it in earlier if _identity(it) not in kept and not _unknown(it)]
        removals: list[Any] = [
            (fields, parse_event(_removal(fields), self._scale, revised))
            for fields in gone
            if fields["type"] != "interaction"
        ]
        if kind == "item":
            items = [item for _, item in removals] or [None] * bool(row)
            return [RowItem(row or 0, revised, item) for item in items]
        events: Events = []
        if not row:
            numbers = set(map(_number_of_event, earlier)) - set(map(_number_of_event, written))
            events += [RowDelete(number, revised) for number in sorted(numbers)]
        elif self.keys.is_an_order(key, columns) and (item := self._line_of(capture, key)):
            events += [RowDelete(row, revised, item)]
        elif not written:
            events += [RowDelete(row, revised)]
        return events + [RowEvent(row or _number_of_event(it), revised, e) for it, e in removals]

    def _line_of(self, capture: Capture, key: Any) -> str | None:
        """The item that an order's line had, if the change says."""
        for fields in self._identities(capture.before or capture.after or {}, capture, key):
            if fields.get("item") not in _BLANKS:
                return to_id(fields["item"], "item")
        return None

    def _has_moved(self, capture: Capture) -> bool:
        before, after = capture.before or {}, capture.after or {}
        return bool(before) and any(before.get(it) != after.get(it) for it in self.keys.id_columns)

    def _complain(self, capture: Capture, key: Any, kind: str, is_resolved: bool) -> None:
        """About a change that does not say what its row stood for."""
        if capture.operation != "delete":
            if not is_resolved:
                self._advise(f"an update that moves a row leaves its old {kind} in place", capture)
        elif is_resolved:
            found = f"deletes give only a key, which finds the {kind}s that came through this topic"
            self._advise(f"{found}, and no others", capture)
        else:
            cause = f"the delete of row {shown(key)} does not say which {kind} it was"
            raise ValueError(f"{cause}: {_cure(capture)}")

    def _advise(self, trouble: str, capture: Capture) -> None:
        self._mapper.notify(f"{trouble}: {_cure(capture)}")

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
        try:
            written = identities if is_item else self._written(capture.before, capture, key)
        except ValueError:
            return []  # It was rejected.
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
        if not capture.is_typed:
            self._decimals.refuse(row)
        for fields in self._mapper.events(view, is_row=True):
            kind = self._kind(fields, key)
            if kind == "item":
                fields = {
                    name: value
                    for name, value in fields.items()
                    if (name in row or name not in view) and not is_unknown(value)
                }
                fields = item_fields(
                    fields | {"timestamp": None}, view, self._mapping, self._mapper
                )
            elif self._is_null("user", fields, view):
                self._mapper.notify("passing over rows that have no user")
                continue
            elif kind == "rating" and self._is_null("rating", fields, view):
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

    def _is_null(self, name: str, fields: Fields, row: Row) -> bool:
        """As in a guest's order, or a review with no stars. A misspelt column is an error."""
        is_in_row = (
            not self._mapper.lacks(row, name) if name in self._mapping.fields else name in row
        )
        return fields.get(name) is None and is_in_row

    def _kind(self, fields: Fields, key: Any) -> str:
        """Settles the fields' type."""
        if fields.get("type") is None:
            if "action" in fields and fields.get("rating") is None:
                fields["type"] = "interaction"
            elif "trustee" in fields:
                fields["type"] = "trust"
            elif "user" not in fields and self.keys.is_the_item(key):
                fields["type"] = "item"
            else:
                fields["type"] = "rating"
        fields["type"] = kind = str(fields["type"])
        return kind


def _cure(capture: Capture) -> str:
    table = capture.table or "its name"
    cure = f"have whole rows logged (PostgreSQL: ALTER TABLE {table} REPLICA IDENTITY FULL)"
    flatten = ", and flatten records with delete.tombstone.handling.mode=rewrite"
    return cure + flatten * (capture.envelope is None)


def _is_undated_snapshot(time: Any, envelope: Row) -> bool:
    return time is None and envelope["op"] == "r"


def _own_time_or(time: Any, envelope: Row, revised: float, now: float) -> Any:
    return float(min(made_at(envelope) or revised, now)) if time is None else time


def _number_of_event(fields: Fields) -> int:
    """Stands in for the key of a row that has none."""
    moment = fields.get("timestamp") if fields["type"] == "interaction" else None
    return number_from((_identity(fields), str(moment)))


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
