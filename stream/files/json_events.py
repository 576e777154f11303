"""Records as JSON (one a line, in one array, or in an array under one key), and those to blocks."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import date
from types import NoneType
from typing import Any

import msgspec
import numpy as np
import polars as pl

from ..events import DEFAULT_ACTION, Event, parse_event
from ..extras import EXTRAS
from ..records.conversion import to_words
from ..records.foreign import refuse_changes
from ..records.layout import Layout
from ..records.mapper import Mapper, are_two_ids
from ..records.mapping import KINDS
from ..records.names import rank, simplified
from ..records.paths import FieldPath
from ..records.sample import SAMPLE_VALUES
from ..values import shown, to_id
from .cells import Block, Rows
from .columns import Columns
from .json_objects import Objects, Record, one_a_line
from .opening import Faults, Lines
from .scales import ANY_RATING
from .times import TimeReader

ROW_TYPES = ("rating", "interaction")
_ROW_FIELDS = ("user", "item", "rating", "timestamp", "action", "count")
_IDS = ("user", "item", "session", "id", "from")
_NUMBERS = ("rating", "timestamp", "count", "revenue")
_DTYPES = {str: pl.String, int: pl.Int64, float: pl.Float64}
_decode_values = msgspec.json.Decoder().decode_lines


def is_document(start: str) -> bool:
    """An array, an object over several lines, or one whose first value is an array of objects."""
    return re.match(r'\[\s*[{\]]|\{\s*\n|\{\s*"[^"]*"\s*:\s*\[\s*(\{|$)', start) is not None


def has_objects(start: str) -> bool:
    return re.search(r'^\s*\{\s*"[^"]', start, re.MULTILINE) is not None


def read_document(lines: Lines, columns: Columns, faults: Faults) -> Iterator[Objects]:
    first = lines.number
    yield _objects(enumerate(_decoded(lines.rest(), columns), first), faults)


def read_lines(lines: Lines, columns: Columns, faults: Faults) -> Iterator[Objects]:
    for first, text in lines.blocks():
        numbers, objects = range(first, lines.number), None
        with suppress(msgspec.DecodeError, RecursionError):
            objects = one_a_line(text, numbers, columns.sample.values)
        if objects is None or _unwrapped(objects.at(0), columns) != [objects.at(0)]:
            values = (
                (line, record)
                for line, one in zip(numbers, text.split("\n"), strict=False)
                for record in faults.checked(line, _decoded, one, columns) or ()
            )
            objects = _objects(values, faults)
        yield objects


def _objects(values: Iterator[tuple[int, Any]], faults: Faults) -> Objects:
    lines, records = [], []
    for line, value in values:
        if isinstance(value, dict):
            lines.append(line)
            records.append(value)
        else:
            faults.add([line], f"an event must be an object, not {shown(value)}")
    return Objects(np.array(lines, np.int64), records)


def _decoded(text: str, columns: Columns) -> list[Any]:
    """The records of any number of JSON values."""
    try:
        values = _decode_values(text)
    except (msgspec.DecodeError, RecursionError) as error:
        raise ValueError(
            f"expected one JSON object a line, or one array of them ({error})"
        ) from None
    return [record for value in values for record in _unwrapped(value, columns)]


def _unwrapped(value: Any, columns: Columns) -> list[Any]:
    """An array's elements, also where it is the one array of objects in an object of no ids."""
    if isinstance(value, dict) and "type" not in value and not columns.mapping.each:
        arrays = [v for v in value.values() if isinstance(v, list) and v and isinstance(v[0], dict)]
        names = [simplified(name) for name in value]
        has_ids = any(rank(field, name) for field in ("user", "session", "item") for name in names)
        if len(arrays) == 1 and not has_ids:
            return arrays[0]
    return value if isinstance(value, list) else [value]


class ObjectReader:
    """Ratings, interactions and items become rows, as in a table. Other events are parsed."""

    def __init__(
        self, columns: Columns, times: TimeReader, faults: Faults, outcomes: Counter[str]
    ) -> None:
        self._columns, self._times, self._faults, self._outcomes = columns, times, faults, outcomes
        self._mapper = Mapper(columns.mapping, lambda notice: None)

    def blocks(self, objects: Objects, table: Rows | None = None) -> Iterator[Block]:
        """The rows of a `table` are never events of ours, whatever their columns are called."""
        mapping, from_text = self._columns.mapping, bool(table and table.from_text)
        if len(objects.lines) and not table:
            refuse_changes(objects.at(0))
        if mapping.each or mapping.skip_if:
            objects = self._parts(objects)
        types = self._types(objects, self._columns.named.get("type", "" if table else "type"))
        layout = self._layout(objects, ~types.is_in(KINDS[2:] if self._columns else KINDS))
        paths = layout.fields if table else self._with_own_fields(layout)
        if mapping.actions and layout.kind in ROW_TYPES:
            objects = self._translated(objects, paths)
            types, paths = self._types(objects, "type"), paths | {"action": "action"}
            paths |= {"from": "from"} if "from" in paths else {}
        is_stated = types.is_in(KINDS)
        if layout.kind != "item" and "action" not in layout.fields:
            for at in (~is_stated & (types != "")).arg_true():
                cause = f"type must be one of {', '.join(KINDS)}, not {shown(types[at])}"
                self._faults.add([objects.lines[at]], cause)
        if layout.kind == "item" and not is_stated.all():
            yield self._items(objects.only(~is_stated), layout, from_text)
            objects, types = objects.only(is_stated), types.filter(is_stated)
            layout, paths = (
                Layout("rating", {}),
                {name: name for name in (*_ROW_FIELDS, "id", *EXTRAS)},
            )
        yield self._events(objects, types, layout, paths)._replace(from_text=from_text)

    def _parts(self, objects: Objects) -> Objects:
        lines, parts, id_path = [], [], self._columns.named.get("id")
        for at, line in enumerate(objects.lines):
            found = self._faults.checked(line, self._mapper.parts, objects.at(at))
            self._outcomes["passed_over"] += found == []
            for suffix, part in found or ():
                own_id = id_path and suffix and FieldPath(id_path).read(part)
                lines.append(line)
                parts.append(part | {id_path: f"{own_id}{suffix}"} if own_id else part)
        return Objects(np.array(lines, np.int64), parts)

    def _types(self, objects: Objects, path: str) -> pl.Series:
        constant = self._columns.mapping.constants.get("type")
        usual = constant if constant in ("delete", "forget") else ""
        return self._column(objects, "type", path).cast(pl.String).fill_null(usual)

    def _layout(self, objects: Objects, is_untyped: pl.Series) -> Layout:
        """Of the records that do not say what they are."""
        sample = self._columns.sample
        untyped = objects if is_untyped.all() else objects.only(is_untyped)
        if not sample.values:
            sample.add_records(map(untyped.at, range(min(len(untyped.lines), SAMPLE_VALUES))))
        known = {steps[0] for steps in sample.steps.values()}
        for name in objects.names(is_untyped):
            if name not in known or sample.values.get(name) == {}:
                values = [it for it in untyped.values(name) or () if it is not None] or [None]
                sample.add_records(({name: it} for it in values[:SAMPLE_VALUES]), are_whole=False)
        if not sample.values:
            return Layout("rating", {})
        # A rare value, such as a cancelled order's state, may change what a column is taken for.
        for name in self._columns.layout().unused:
            sample.add_column(name, untyped.values(name) or ())
        return self._columns.layout()

    def _with_own_fields(self, layout: Layout) -> dict[str, str]:
        """Our names hold in records that say what they are, unless the layout rules them out."""
        names, paths = self._columns.sample.values, layout.fields
        if paths.get("timestamp", "timestamp") == "timestamp":
            self._times.doubts_numbers = False
        is_ours = paths.get("user") == "user" and layout.kind in ROW_TYPES
        if is_ours and "id" in names and "id" not in paths.values():
            paths.setdefault("id", "id")
        own = (*_ROW_FIELDS, "id") if paths.get("user", "user") == "user" else _ROW_FIELDS
        free = {"count"} - set(paths.values())
        every = [*own, *(name for name in EXTRAS if name not in self._columns.named)]
        return {name: name for name in every if name not in names or name in free} | paths

    def _translated(self, objects: Objects, paths: dict[str, str]) -> Objects:
        """With our `type` and `action`, and without the records that `actions` passes over."""
        lines, records = [], []
        names = self._values(objects, paths.get("action", "type"))
        ratings = self._values(objects, paths.get("rating", ""))
        users, others = (self._values(objects, paths.get(name, "")) for name in ("user", "from"))
        for at, line in enumerate(objects.lines):
            is_rating = names[at] is None and ratings[at] is not None
            ours = "rating" if is_rating else self._mapper.meaning_of(names[at])
            if ours in ("", "merge") and "from" in paths:
                ours = "merge" if are_two_ids(users[at], others[at]) else ""
            if ours:
                kind, action = (ours, None) if ours in KINDS else ("interaction", ours)
                lines.append(line)
                read = {"from": others[at]} if "from" in paths else {}  # It may depend on the type.
                records.append(objects.at(at) | {"type": kind, "action": action} | read)
        self._outcomes["passed_over"] += len(objects.lines) - len(lines)
        return Objects(np.array(lines, np.int64), records)

    def _items(self, objects: Objects, layout: Layout, from_text: bool) -> Block:
        attributes: list[Record] = [{} for _ in objects.lines]
        for name, path in layout.attributes.items():
            for at, value in enumerate(self._values(objects, path)):
                if value is not None:
                    attributes[at][name] = value
        return Block(layout, self._cells(objects, layout.cells), from_text, attributes)

    def _events(
        self, objects: Objects, types: pl.Series, layout: Layout, paths: dict[str, str]
    ) -> Block:
        kinds = types.set(~types.is_in(KINDS), layout.kind)
        is_row = kinds.is_in(ROW_TYPES)
        rows = objects if is_row.all() else objects.only(is_row)
        is_rating, is_interaction = (types.filter(is_row) == kind for kind in ROW_TYPES)
        action = pl.col("action").cast(pl.String)
        cells = self._cells(rows, {"rating": "", "action": ""} | paths).with_columns(
            rating=pl.when(~is_interaction).then("rating"),
            action=pl.when(is_interaction)
            .then(action.fill_null(layout.action or DEFAULT_ACTION))
            .when(~is_rating)
            .then(action),
        )
        others = [] if rows is objects else list(self._others(objects, kinds, ~is_row, paths))
        return Block(
            replace(layout, kind="rating") if layout.kind == "trust" else layout,
            cells,
            others=others,
        )

    def _others(
        self, objects: Objects, kinds: pl.Series, chosen: pl.Series, paths: dict[str, str]
    ) -> Iterator[tuple[int, Event]]:
        """Each with the number of rows before it."""
        some = objects.only(chosen)
        mapped = {name: self._values(some, it) for name, it in paths.items() if it != name}
        times = self._column(some, "timestamp", paths.get("timestamp", ""))
        seconds = pl.Series(self._times.read(times, some.lines), nan_to_null=True)
        for at, place in enumerate(chosen.arg_true()):
            fields = {name: it for name, it in some.at(at).items() if name not in paths.values()}
            fields |= {name: it for name, it in some.at(at).items() if paths.get(name) == name}
            fields |= {name: of[at] for name, of in mapped.items() if of[at] is not None}
            if paths.get("action") == "type":
                fields.pop("action", None)
            fields |= {"type": kinds[place], "timestamp": seconds[at]}
            event = self._faults.checked(some.lines[at], parse_event, fields, ANY_RATING)
            if event and some.lines[at] not in self._faults.causes:
                yield place - at, event

    def _cells(self, objects: Objects, paths: dict[str, str]) -> pl.DataFrame:
        columns = [self._column(objects, field, path) for field, path in paths.items()]
        return pl.DataFrame([*columns, pl.Series("line", objects.lines)])

    def _values(self, objects: Objects, path: str) -> list[Any]:
        return self._values_if_any(objects, path) or [None] * len(objects.lines)

    def _values_if_any(self, objects: Objects, path: str) -> list[Any] | None:
        sample = self._columns.sample
        if not path or path.isidentifier() or sample.steps.get(path) == (path,):
            return objects.values(path) if path else None
        read = FieldPath(path).read
        numbered = enumerate(objects.lines)
        return [self._faults.checked(line, read, objects.at(at)) for at, line in numbered]

    def _column(self, objects: Objects, field: str, path: str) -> pl.Series:
        """Values of several types become text."""
        values = self._values_if_any(objects, path)
        if values is None:
            return pl.Series(field, dtype=pl.String).clear(len(objects.lines))
        values = list(map(to_words, values)) if field in ("title", "text") else values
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


def _text(value: Any) -> str | None:
    if value is None or isinstance(value, str):
        return value
    return value.isoformat() if isinstance(value, date) else msgspec.json.encode(value).decode()
