"""The events that bring a model in line with a change to a table's row."""

import re
from collections.abc import Callable
from typing import Any

from ..events import RATING_ACTION, Event, parse_event
from ..values import Scale, shown
from .changes import Change, Row
from .items import item_fields
from .mapper import Fields, Mapper
from .mapping import RecordMapping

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


class UnknownRowError(ValueError):
    """A change does not say which event its row stood for."""


class RowReader:
    def __init__(
        self, scale: Scale, mapping: RecordMapping, mapper: Mapper, notify: Callable[[str], None]
    ) -> None:
        self._scale, self._mapping, self._mapper, self._notify = scale, mapping, mapper, notify
        self._context = _CONTEXT & mapper.mentions

    def events(self, change: Change, key: Callable[[], Any], now: float | None) -> list[Event]:
        """`key` gives the record's key, which most changes do not need."""
        if change.operation == "message":
            return []
        if change.operation == "truncate":
            raise ValueError(f"{change.table} was truncated")
        if change.operation == "delete":
            written, removed = [], self._deleted(change, key)
        elif change.after is None:
            raise ValueError(f"the {change.operation} has no row")
        else:
            written = self._written(self._view(change.after, change, key), change, key)
            is_new = change.operation in ("snapshot", "insert")
            removed = [] if is_new else self._replaced(change, key, written)
        moment = change.seen_at or now
        events = [parse_event(_removal(fields), self._scale, moment) for fields in removed]
        for fields in written:
            if change.operation in ("update", "insert"):
                fields["timestamp"] = moment
            events.append(self._parsed(fields, moment))
        return events

    def names_its_row(self, document: Row, key: Any) -> bool:
        """Whether the key is that of a table's row, and not just a way to partition events."""
        if not isinstance(key, dict) or not key or not key.items() <= document.items():
            return False
        ids = {self._mapping.fields.get(name, name) for name in ("user", "item")}
        is_item = self._mapping.is_for_items or not ids <= document.keys()
        return key.keys() >= ids or not key.keys() <= ids or is_item

    def _parsed(self, fields: Fields, now: float | None) -> Event:
        try:
            return self._mapper.parsed(fields, self._scale, now)
        except ValueError:
            if isinstance(rating := fields.get("rating"), str) and _SHORT_BASE64.fullmatch(rating):
                raise ValueError(_without_scale("rating", rating)) from None
            raise

    def _view(self, row: Row, change: Change, key: Callable[[], Any]) -> Row:
        """The row, in which a path that was written for the whole record works too."""
        if not self._context:
            return row
        around = (change.envelope or {}) | {"after": row, "before": row}
        around |= {"payload": row | around, KEY: key() if KEY in self._context else None}
        return {name: around[name] for name in self._context if name in around} | row

    def _written(self, row: Row, change: Change, key: Callable[[], Any]) -> list[Fields]:
        written = []
        for fields in self._mapper.events(row, is_row=True):
            kind = self._kind(fields, key)
            if kind == "item":
                fields = item_fields(fields, row, self._mapping, self._mapper)
                self._warn_of_decimals(fields, change)
            elif kind == "rating" and self._is_unrated(fields, row):
                continue
            if not change.is_typed and "timestamp" in fields:
                fields["timestamp"] = self._mapper.column_time(fields["timestamp"])
            written.append(fields)
        return written

    def _is_unrated(self, fields: Fields, row: Row) -> bool:
        """Such as a review with no stars. A misspelt column, by contrast, is an error."""
        column = self._mapping.fields.get("rating", "rating").rpartition(".")[2]
        return fields.get("rating") is None and column in row

    def _kind(self, fields: Fields, key: Callable[[], Any]) -> str:
        """Settles the fields' type."""
        if fields.get("type") is None:
            if "action" in fields and fields.get("rating") is None:
                fields["type"] = "interaction"
            elif "trustee" in fields:
                fields["type"] = "trust"
            elif "user" not in fields and self._is_keyed_by_item(key()):
                fields["type"] = "item"
            else:
                fields["type"] = "rating"
        return str(fields["type"])

    def _is_keyed_by_item(self, key: Any) -> bool:
        column = self._mapping.fields.get("item", "item").rpartition(".")[2]
        return isinstance(key, dict) and key.keys() == {column}

    def _deleted(self, change: Change, key: Callable[[], Any]) -> list[Fields]:
        try:
            return self._stood_for(change.before, change, key)
        except UnknownRowError as error:
            advice = _FULL_ROWS.format(change.table)
            if change.envelope is None:
                advice = (
                    "set delete.tombstone.handling.mode=rewrite where the connector flattens its "
                    f"records, and {advice}"
                )
            raise UnknownRowError(
                f"the delete of row {shown(key())} does not say which {error} it was: {advice}"
            ) from None

    def _replaced(
        self, change: Change, key: Callable[[], Any], written: list[Fields]
    ) -> list[Fields]:
        """What the row stood for before an update, and does no longer."""
        try:
            earlier = self._stood_for(change.before, change, key)
        except UnknownRowError as error:
            self._notify(
                f"updates do not carry the old row, so one that changes which {error} a row is "
                f"leaves the old one in place: {_FULL_ROWS.format(change.table)}, and do not "
                "flatten the connector's records"
            )
            earlier = [] if written else self._identities(change.after or {}, change, key)
        kept = set(map(_identity, written))
        return [fields for fields in earlier if _identity(fields) not in kept]

    def _stood_for(self, row: Row | None, change: Change, key: Callable[[], Any]) -> list[Fields]:
        columns = key()
        by_key = self._identities(columns if isinstance(columns, dict) else {}, change, key)
        if by_key and not any(map(_unknown, by_key)):
            return by_key
        kind = by_key[0]["type"] if by_key else "event"
        if row is None:
            raise UnknownRowError(kind)
        not_in_key = _unknown(by_key[0]) if by_key else ["user", "item"]
        identities = self._identities(row, change, key)
        for fields in identities:
            ids = [fields.get(name) for name in not_in_key if name != "action"]
            if _unknown(fields) or (ids and all(value in _BLANKS for value in ids)):
                raise UnknownRowError(fields["type"])
        view = self._view(row, change, key)
        counted = set(map(_identity, self._written(view, change, key)))
        return [fields for fields in identities if _identity(fields) in counted]

    def _identities(self, row: Row, change: Change, key: Callable[[], Any]) -> list[Fields]:
        """The events that the row would stand for if no rule passed it over."""
        parts = self._mapper.split(self._view(row, change, key))
        found = [self._mapper.fields(part, is_row=True) for part in parts]
        return [fields for fields in found if fields and self._kind(fields, key) in _IDENTITY]

    def _warn_of_decimals(self, fields: Fields, change: Change) -> None:
        for name, value in () if change.is_typed else fields.items():
            if isinstance(value, str) and value.endswith("=") and _SHORT_BASE64.fullmatch(value):
                self._notify(_without_scale(name))


_FULL_ROWS = "make the database log whole rows (PostgreSQL: ALTER TABLE {} REPLICA IDENTITY FULL)"


def _without_scale(name: str, value: str | None = None) -> str:
    return (
        f"{name}{f' {value}' if value else ''} looks like a decimal in base64, with no schema to "
        "give its scale: set decimal.handling.mode=double on the connector, or give its digits "
        f"after the point, as in --field '{name}=decimal(COLUMN, `2`)'"
    )


def _identity(fields: Fields) -> tuple[str, ...]:
    kind = str(fields["type"])
    return kind, *(str(fields.get(name)) for name in _IDENTITY.get(kind, ()))


def _unknown(fields: Fields) -> list[str]:
    return [name for name in _IDENTITY[fields["type"]] if fields.get(name) in (None, "")]


def _removal(fields: Fields) -> Fields:
    kind = fields["type"]
    about = {name: fields.get(name) for name in _IDENTITY[kind]}
    if kind == "item":
        return about | {"type": "item", "deleted": True}
    if kind == "trust":
        return about | {"type": "trust", "value": 0}
    return {"type": "delete", "action": RATING_ACTION} | about
