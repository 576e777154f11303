"""JSON from Kafka records and HTTP bodies to checked events.

Many plain ratings are checked at once, as columns. That path only ever accepts: whatever it
cannot take goes through `parse_event`, so the verdicts do not depend on how records are batched.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any, Literal

import msgspec
import numpy as np

from ..events import Delete, Event, Rating, parse_event, parse_events
from ..table import Floats, IdColumn, RatingTable, in_seconds, out_of_range, rating_column
from ..values import Scale, to_id

MAX_NESTING = 32
# Fewer ratings than this are quicker one by one than as columns.
TABLE_FROM = 24

_JSON_ERRORS = (msgspec.MsgspecError, UnicodeError, RecursionError)


@dataclass
class Records:
    """Records of one partition, as columns. Times are Unix milliseconds, or negative for none."""

    offsets: list[int] = field(default_factory=list)
    times: list[int] = field(default_factory=list)
    keys: list[bytes | None] = field(default_factory=list)
    values: list[bytes | None] = field(default_factory=list)


def _plain_rating(names: Mapping[str, str]) -> Any:
    fields: list[Any] = [
        ("user", str | int),
        ("item", str | int),
        ("rating", float),
        ("timestamp", float, np.nan),
        ("type", Literal["rating"], "rating"),
    ]
    # msgspec would skip an unknown field without checking it as the full parser does.
    return msgspec.defstruct("Plain", fields, rename=names, forbid_unknown_fields=True, gc=False)


_plain_ratings = msgspec.json.Decoder(list[_plain_rating({})])  # type: ignore[misc]
_elements = msgspec.json.Decoder(list[msgspec.Raw])


def has_more_events(body: bytes, limit: int) -> bool:
    """Counts an array's elements without building them, which takes seconds for a full body."""
    try:
        return body.count(b"{") > limit and len(_elements.decode(body)) > limit
    except _JSON_ERRORS:
        return False


def decode_body(body: bytes, scale: Scale, now: float) -> Sequence[Event | RatingTable]:
    """One event or an array of them. The `ValueError` names the first bad event and its field."""
    try:
        if len(plain := _plain_ratings.decode(body)) >= TABLE_FROM:
            return [_checked_table(plain, scale, now)]
    except (*_JSON_ERRORS, ValueError):
        pass
    document = _read_json(body)
    return parse_events(document if isinstance(document, list) else [document], scale, now)


class RecordDecoder:
    """`names` holds the topic's name for each field that it names differently."""

    def __init__(self, scale: Scale, names: Mapping[str, str]) -> None:
        self._scale, self._names = scale, names
        self._decode_plain = msgspec.json.Decoder(_plain_rating(names)).decode

    def decode(self, records: Records) -> tuple[list[Event | RatingTable], dict[int, str]]:
        """The good records' events in order, and why each bad record, by its row, was rejected."""
        if len(records.values) >= TABLE_FROM and (table := self._as_table(records)):
            return [table], {}
        events: list[Event] = []
        reasons = {}
        for row, record in enumerate(zip(records.keys, records.values, records.times, strict=True)):
            try:
                events += self.decode_one(*record)
            except ValueError as error:
                reasons[row] = str(error)
        return list(_gather_ratings(events)), reasons

    def decode_one(self, key: bytes | None, value: bytes | None, time_ms: int) -> list[Event]:
        """All the events of a record, or a `ValueError` and none."""
        now = time_ms / 1000 if time_ms >= 0 else None
        if value is None:
            return [_tombstone(key, now)]
        document = _read_json(value)
        if isinstance(document, list):
            return parse_events(map(self._renamed, document), self._scale, now)
        return [parse_event(self._renamed(document), self._scale, now)]

    def _renamed(self, fields: Any) -> Any:
        if not self._names or not isinstance(fields, dict):
            return fields
        return {name: value for name, value in fields.items() if name not in self._names} | {
            ours: fields[theirs] for ours, theirs in self._names.items() if theirs in fields
        }

    def _as_table(self, records: Records) -> RatingTable | None:
        if min(records.times) < 0 or None in records.values:
            return None
        try:
            plain = list(map(self._decode_plain, records.values))  # type: ignore[arg-type]
            return _checked_table(plain, self._scale, np.array(records.times) / 1000)
        except (*_JSON_ERRORS, ValueError):
            return None


def _read_json(text: bytes) -> Any:
    try:
        document = msgspec.json.decode(text)
        if text.count(b"{") + text.count(b"[") <= MAX_NESTING or _is_shallow(document):
            return document
    except RecursionError:
        pass
    except UnicodeError:
        raise ValueError("the JSON is not valid UTF-8") from None
    except msgspec.MsgspecError as error:
        raise ValueError(f"not valid JSON: {error}") from None
    raise ValueError(f"the JSON is nested more than {MAX_NESTING} deep")


def _is_shallow(document: Any) -> bool:
    level = [document] if isinstance(document, dict | list) else []
    for _ in range(MAX_NESTING):
        level = [
            inner
            for outer in level
            for inner in (outer.values() if isinstance(outer, dict) else outer)
            if isinstance(inner, dict | list)
        ]
    return not level


def _tombstone(key: bytes | None, now: float | None) -> Delete:
    try:
        match _read_json(key or b""):
            case ["rating", user, item]:
                return Delete(to_id(user, "user"), to_id(item, "item"), now)
    except ValueError:
        pass
    raise ValueError('a tombstone whose key is not ["rating", user, item]')


def _checked_table(plain: list[Any], scale: Scale, now: float | Floats) -> RatingTable:
    times = in_seconds(np.array([rating.timestamp for rating in plain]))
    if out_of_range(times, now).any():
        raise ValueError("a timestamp is out of range")
    with np.errstate(over="ignore"):
        ratings = rating_column(np.array([rating.rating for rating in plain]), scale)
    return RatingTable(*_id_columns(plain), ratings, np.where(np.isnan(times), now, times))


def _gather_ratings(events: list[Event]) -> Iterator[Event | RatingTable]:
    """Turn long runs of ratings into tables, which the model takes in much faster."""
    for kind, group in groupby(events, type):
        run: list[Any] = list(group)
        if kind is Rating and len(run) >= TABLE_FROM:
            times = np.array([rating.timestamp for rating in run], np.float64)
            yield RatingTable(*_id_columns(run), np.array([rating.rating for rating in run]), times)
        else:
            yield from run


def _id_columns(ratings: list[Any]) -> tuple[IdColumn, IdColumn]:
    users, items = [rating.user for rating in ratings], [rating.item for rating in ratings]
    return IdColumn.of(users), IdColumn.of(items)
