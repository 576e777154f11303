"""Events as JSON: one a line, all in one array, or in an array under one key."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import Any

import msgspec
import polars as pl

from ..events import DEFAULT_ACTION, Event, parse_event
from ..values import shown, to_id
from .cells import Block, split_tags
from .columns import EXTRA, Columns, Layout
from .opening import Faults, Lines
from .scales import ANY_RATING
from .times import TimeReader

SAMPLE_RECORDS = 100
ROW_TYPES = ("rating", "interaction")
TYPES = (*ROW_TYPES, "delete", "forget", "item", "trust")
_ROW_FIELDS = ("user", "item", "rating", "timestamp", "action", "count")
_IDS = ("user", "item", "session", "id")
# What polars makes of a value that is neither text nor a whole number, in a column of text.
_NO_TEXT = r"^(true$|false$|[\[{]|-?\d+\.\d+$)"
_decode_values = msgspec.json.Decoder().decode_lines

Records = list[tuple[int, Any]]
"""Each with its line, or with its number in a document."""


def is_document(start: str) -> bool:
    """An array, an object over several lines, or one whose first value is an array of objects."""
    return re.match(r'\[\s*[{\]]|\{\s*\n|\{\s*"[^"]*"\s*:\s*\[\s*(\{|$)', start) is not None


def has_objects(start: str) -> bool:
    return re.search(r'^\s*\{\s*"[^"]', start, re.MULTILINE) is not None


class JsonReader:
    """Ratings and interactions become rows, as in a table. Other events are parsed one by one."""

    def __init__(self, columns: Columns, times: TimeReader, faults: Faults) -> None:
        self._columns, self._times, self._faults = columns, times, faults
        self._keys: dict[str, str] = {}
        """The file's key for each field and extra of a row."""

    def read_document(self, lines: Lines) -> Iterator[Block]:
        records = list(enumerate(_decoded(lines.rest()), 1))
        yield self._block(self._layout(records[:SAMPLE_RECORDS]), records)

    def read_lines(self, lines: Lines) -> Iterator[Block]:
        layout = None
        for first, text in lines.blocks():
            sample = list(islice(self._records(text, first), SAMPLE_RECORDS))
            layout = layout or self._layout(sample)
            block = self._only_rows(layout, text, first, sample)
            yield block or self._block(layout, list(self._records(text, first)))

    def _records(self, text: str, first: int) -> Iterator[tuple[int, Any]]:
        for number, line in enumerate(re.finditer(r".*\n", text), first):
            for record in self._faults.checked(number, _decoded, line[0]) or ():
                yield number, record

    def _layout(self, sample: Records) -> Layout:
        """By the keys of the first records that do not say what they are."""
        records = [record for _, record in sample if isinstance(record, dict)]
        untyped = [
            r for r in records if r.get("type") not in (TYPES[2:] if self._columns else TYPES)
        ]
        names = list(dict.fromkeys(key for record in untyped for key in record))
        layout = self._columns.of_header(names) if names else Layout("rating", [], {}, {})
        keys = {field: names[at] for field, at in layout.positions.items() if field != "type"}
        if keys.get("timestamp", "timestamp") == "timestamp":
            self._times.doubts_numbers = False
        own = (*_ROW_FIELDS, "id") if keys.get("user", "user") == "user" else _ROW_FIELDS
        # Our own keys hold wherever they first appear, unless `--columns` has ruled them out.
        own_keys = {key: key for key in own if key not in names or key in ("id", "count")}
        self._keys = own_keys | keys | {EXTRA + name: name for name in layout.extras}
        if "id" in own and "id" in names and layout.kind in ROW_TYPES:
            return replace(layout, positions=layout.positions | {"id": names.index("id")})
        return layout

    def _only_rows(self, layout: Layout, text: str, first: int, sample: Records) -> Block | None:
        """The fast way, for a block with a row on every line and the types of its first ones."""
        records = [record for _, record in sample if isinstance(record, dict)]
        if layout.kind not in ROW_TYPES:
            return None
        schema = {
            key: _dtype({type(record.get(key)) for record in records}, field in _IDS)
            for field, key in (self._keys | {"type": "type"}).items()
        }
        with suppress(pl.exceptions.PolarsError):
            frame = pl.read_ndjson(text.encode(), schema=schema)
            used = {field: key for field, key in self._keys.items() if _is_used(field, frame[key])}
            ids = frame.select(key for field, key in used.items() if field in _IDS)
            texts = ids.select(pl.selectors.string().str.contains(_NO_TEXT).any())
            kinds = set(frame["type"].unique())
            if len(frame) == text.count("\n") and not any(map(pl.Series.any, texts)):
                cells = frame.select(**used).with_row_index("line", first)
                if kinds <= {None} or (len(kinds) == 1 and _is_complete(kinds.pop(), cells)):
                    return Block(layout, cells)
        return None

    def _block(self, layout: Layout, records: Records) -> Block:
        rows, others = [], []
        for line, record in records:
            kind = self._faults.checked(line, self._type, layout, record)
            if kind in ROW_TYPES:
                row = self._faults.checked(line, self._row, record)
                rows += [(line, *row)] if row else []
            elif kind:
                others.append((len(rows), line, self._fields(layout, kind, record)))
        schema = {"line": pl.UInt32, **dict.fromkeys(self._keys, pl.String)}
        cells = pl.DataFrame(rows, schema, orient="row")
        return Block(layout, cells, others=list(self._events(others)))

    def _type(self, layout: Layout, record: Any) -> str:
        if not isinstance(record, dict):
            raise ValueError(f"an event must be an object, not {shown(record)}")
        if record.get("type") in TYPES:
            return str(record["type"])
        if "type" in record and layout.kind != "item" and self._keys.get("action") != "type":
            raise ValueError(f"type must be one of {', '.join(TYPES)}, not {shown(record['type'])}")
        return layout.kind

    def _row(self, record: dict[str, Any]) -> list[str | None]:
        row = {field: record.get(key) for field, key in self._keys.items()}
        if record.get("type") == "interaction":
            row |= {"rating": None, "action": row["action"] or DEFAULT_ACTION}
        elif record.get("type") == "rating":
            row["action"] = None
        return [
            to_id(row[field], field)
            if field in _IDS and row[field] not in (None, "")
            else _text(row[field])
            for field in self._keys
        ]

    def _fields(self, layout: Layout, kind: str, record: dict[str, Any]) -> dict[str, Any]:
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


def _dtype(types: set[type], is_id: bool) -> Any:
    """Polars refuses a value that does not fit, except in a column of text."""
    types -= {type(None)}
    if not types:
        return pl.Null
    if types <= {int, float}:
        return pl.Int64 if is_id else pl.Float64
    return pl.String


def _is_used(field: str, column: pl.Series) -> bool:
    return column.dtype != pl.Null or field in ("user", "item", "rating") or field[0] == EXTRA


def _is_complete(kind: Any, cells: pl.DataFrame) -> bool:
    """Whether every row has what its stated type needs, and nothing of the other type."""
    has_action = "action" in cells and not cells["action"].has_nulls()
    if kind == "interaction":
        return has_action and cells["rating"].count() == 0
    return bool(kind == "rating" and not cells["rating"].has_nulls())
