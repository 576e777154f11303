"""Events as JSON: one a line, all in one array, or in an array under one key."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from types import NoneType
from typing import Any

import msgspec
import numpy as np
import polars as pl

from ..events import DEFAULT_ACTION, Event, parse_event
from ..values import shown, to_id
from .cells import Block, split_tags
from .columns import EXTRA, Columns, Layout
from .json_objects import Objects, Record, one_a_line
from .opening import Faults, Lines
from .scales import ANY_RATING
from .times import TimeReader

ROW_TYPES = ("rating", "interaction")
TYPES = (*ROW_TYPES, "delete", "forget", "item", "trust")
_ROW_FIELDS = ("user", "item", "rating", "timestamp", "action", "count")
_IDS = ("user", "item", "session", "id")
_NUMBERS = ("rating", "timestamp", "count")
_DTYPES = {str: pl.String, int: pl.Int64, float: pl.Float64}
_decode_values = msgspec.json.Decoder().decode_lines


def is_document(start: str) -> bool:
    """An array, an object over several lines, or one whose first value is an array of objects."""
    return re.match(r'\[\s*[{\]]|\{\s*\n|\{\s*"[^"]*"\s*:\s*\[\s*(\{|$)', start) is not None


def has_objects(start: str) -> bool:
    return re.search(r'^\s*\{\s*"[^"]', start, re.MULTILINE) is not None


class JsonReader:
    """Ratings and interactions become rows, as in a table. Other events are parsed one by one."""

    def __init__(self, columns: Columns, times: TimeReader, faults: Faults) -> None:
        self._columns, self._times, self._faults = columns, times, faults
        self._names: dict[str, None] = {}
        """The keys so far of the records that do not say what they are."""
        self._keys: dict[str, str] = {}
        """The file's key for each field and extra of a row."""

    def read_document(self, lines: Lines) -> Iterator[Block]:
        yield self._block(self._objects(enumerate(_decoded(lines.rest()), 1)))

    def read_lines(self, lines: Lines) -> Iterator[Block]:
        for first, text in lines.blocks():
            yield self._block(self._records(text, range(first, lines.number)))

    def _records(self, text: str, lines: range) -> Objects:
        with suppress(msgspec.DecodeError, RecursionError):
            objects = one_a_line(text, lines, self._names)
            if _unwrapped(objects.at(0)) == [objects.at(0)]:
                return objects
        return self._objects(
            (line, record)
            for line, one in zip(lines, text.split("\n"), strict=False)
            for record in self._faults.checked(line, _decoded, one) or ()
        )

    def _objects(self, values: Iterator[tuple[int, Any]]) -> Objects:
        lines, records = [], []
        for line, value in values:
            if isinstance(value, dict):
                lines.append(line)
                records.append(value)
            else:
                self._faults.add([line], f"an event must be an object, not {shown(value)}")
        return Objects(np.array(lines, np.uint32), records)

    def _block(self, objects: Objects) -> Block:
        types = self._column(objects, "type", "type").cast(pl.String).fill_null("")
        layout = self._layout(objects.names(~types.is_in(TYPES[2:] if self._columns else TYPES)))
        is_stated = types.is_in(TYPES)
        if layout.kind != "item" and self._keys.get("action") != "type":
            for at in (~is_stated & (types != "")).arg_true():
                cause = f"type must be one of {', '.join(TYPES)}, not {shown(types[at])}"
                self._faults.add([objects.lines[at]], cause)
        kinds = types.set(~is_stated, layout.kind)
        is_row = kinds.is_in(ROW_TYPES)
        others = [
            (at - earlier, int(objects.lines[at]), self._fields(layout, kinds[at], objects.at(at)))
            for earlier, at in enumerate((~is_row).arg_true())
        ]
        rows = objects.only(is_row) if others else objects
        keys = {"rating": "", "action": ""} | self._keys
        cells = pl.DataFrame([self._column(rows, *named) for named in keys.items()])
        is_rating, is_interaction = (types.filter(is_row) == kind for kind in ROW_TYPES)
        action = pl.col("action").cast(pl.String)
        cells = cells.with_columns(
            line=pl.Series(rows.lines),
            rating=pl.when(~is_interaction).then("rating"),
            action=pl.when(is_interaction)
            .then(action.fill_null(DEFAULT_ACTION))
            .when(~is_rating)
            .then(action),
        )
        return Block(layout, cells, others=list(self._events(others)))

    def _layout(self, untyped_names: Iterable[str]) -> Layout:
        self._names |= dict.fromkeys(untyped_names)
        names = list(self._names)
        layout = self._columns.of_header(names) if names else Layout("rating", [], {}, {})
        keys = {field: names[at] for field, at in layout.positions.items() if field != "type"}
        if keys.get("timestamp", "timestamp") == "timestamp":
            self._times.doubts_numbers = False
        own = (*_ROW_FIELDS, "id") if keys.get("user", "user") == "user" else _ROW_FIELDS
        # Our own keys hold in records that say what they are, unless `--columns` rules them out.
        free = {"id", "count"} - set(keys.values())
        own_keys = {key: key for key in own if key not in names or key in free}
        self._keys = own_keys | keys | {EXTRA + name: name for name in layout.extras}
        if "id" in own_keys and "id" in names and layout.kind in ROW_TYPES:
            return replace(layout, positions=layout.positions | {"id": names.index("id")})
        return layout

    def _column(self, objects: Objects, field: str, key: str) -> pl.Series:
        """Values of several types become text."""
        values = objects.values(key)
        if values is None:
            return pl.Series(field, dtype=pl.String).clear(len(objects.lines))
        kinds = set(map(type, values)) - {NoneType} or {str}
        kind, *more = {float} if kinds == {int, float} and field in _NUMBERS else kinds
        if kind in _DTYPES and not more:
            with suppress(OverflowError, TypeError):
                return pl.Series(field, values, _DTYPES[kind])
        if field in _IDS:
            values = [
                value if value in (None, "") else self._faults.checked(line, to_id, value, field)
                for line, value in zip(objects.lines, values, strict=True)
            ]
        return pl.Series(field, map(_text, values), pl.String)

    def _fields(self, layout: Layout, kind: str, record: Record) -> Record:
        """The record under our names."""
        ours = {key: field for field, key in self._keys.items() if not field.startswith(EXTRA)}
        fields = {ours.get(key, key): value for key, value in record.items()} | {"type": kind}
        if record.get("type", kind) != kind:
            fields.setdefault("attributes", {"type": record["type"]})  # the item's own type
        if layout.kind == kind and isinstance(fields.get("tags"), str):
            fields["tags"] = split_tags(fields["tags"])
        return fields

    def _events(self, others: list[tuple[int, int, Any]]) -> Iterator[tuple[int, Event]]:
        lines = pl.Series([line for _, line, _ in others], dtype=pl.UInt32).to_numpy()
        times = pl.Series(
            [_text(fields.get("timestamp")) for *_, fields in others], dtype=pl.String
        )
        seconds = pl.Series(self._times.read(times, lines), nan_to_null=True)
        for (before, line, fields), moment in zip(others, seconds, strict=True):
            event = self._faults.checked(
                line, parse_event, fields | {"timestamp": moment}, ANY_RATING
            )
            if event and line not in self._faults.causes:
                yield before, event


def _decoded(text: str) -> list[Any]:
    """The records of any number of JSON values."""
    try:
        values = _decode_values(text)
    except (msgspec.DecodeError, RecursionError) as error:
        raise ValueError(
            f"expected one JSON object a line, or one array of them ({error})"
        ) from None
    return [record for value in values for record in _unwrapped(value)]


def _unwrapped(value: Any) -> list[Any]:
    """An array's elements, also where it is the one array of objects in an object of no ids."""
    if isinstance(value, dict) and not {"user", "item", "type"} & value.keys():
        arrays = [v for v in value.values() if isinstance(v, list) and v and isinstance(v[0], dict)]
        if len(arrays) == 1 and Columns(None).by_name(list(value)) is None:
            return arrays[0]
    return value if isinstance(value, list) else [value]


def _text(value: Any) -> str | None:
    return value if value is None or isinstance(value, str) else msgspec.json.encode(value).decode()
