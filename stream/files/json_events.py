"""Events as JSON: one a line, or all in one array."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, Literal

import msgspec
import numpy as np

from ..events import Event, parse_event
from .collector import ANY_RATING, Block, table_of
from .columns import Columns
from .opening import Lines, checked

SAMPLE_RECORDS = 100


def is_array(start: str) -> bool:
    return re.match(r"\[\s*[{\]]", start) is not None


def has_objects(start: str) -> bool:
    return re.search(r'^\s*\{\s*"[^"]', start, re.MULTILINE) is not None


def read_array(lines: Lines, columns: Columns) -> Iterator[Block]:
    records = _decoded(lines.rest())
    if records:
        yield _Keys(records[:SAMPLE_RECORDS], columns).block(enumerate(records, 1))


def read_lines(lines: Lines, columns: Columns) -> Iterator[Block]:
    keys = None
    for first, text in lines.blocks():
        if keys is None:
            sample = list(islice(_records(text, first), SAMPLE_RECORDS))
            keys = checked(sample[0][0], _Keys, [fields for _, fields in sample], columns)
        yield keys.only_ratings(text, first) or keys.block(_records(text, first))


def _records(text: str, first: int) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(text.split("\n"), first):
        if line.strip():
            record = checked(number, _decoded, line)
            for fields in record if isinstance(record, list) else [record]:
                yield number, fields


def _decoded(text: str) -> Any:
    try:
        return msgspec.json.decode(text)
    except (msgspec.DecodeError, RecursionError) as error:
        raise ValueError(
            f"expected one JSON object a line, or one array of them ({error})"
        ) from None


class _Keys:
    """The file's own names for the fields, as its first records show them."""

    def __init__(self, sample: list[Any], columns: Columns) -> None:
        # The first record may leave out a field that others like it have, such as the time.
        records = [record for record in sample if isinstance(record, dict)]
        alike = (list(record) for record in records if record.keys() >= records[0].keys())
        names = max(alike, key=len, default=[])
        if columns or (names and "type" not in names):
            layout = columns.of_header(names)
            self._kind = layout.kind
            self._keys = {field: names[at] for field, at in layout.positions.items()}
            self._keys.pop("type", None)  # Only that very key says what an event is.
        else:
            self._kind, self._keys = "rating", {}
        row = msgspec.defstruct(
            "Row",
            [
                ("user", str | int),
                ("item", str | int),
                ("rating", float),
                ("timestamp", float | str | None, None),
                ("type", Literal["rating"], "rating"),
            ],
            rename=self._keys,
            gc=False,
        )
        self._decoder = msgspec.json.Decoder(row)

    def only_ratings(self, text: str, first: int) -> Block | None:
        """The fast way, for a block with one good rating on every line."""
        try:
            table = table_of(self._decoder.decode_lines(text))
        except (ValueError, RecursionError):
            return None
        whole = len(table) == text.count("\n")
        return Block(table, first + np.arange(len(table))) if whole else None

    def block(self, records: Iterable[tuple[int, Any]]) -> Block:
        events, numbers = [], []
        for number, fields in records:
            events.append(checked(number, self._event, fields))
            numbers.append(number)
        return Block.of(events, numbers)

    def _event(self, fields: Any) -> Event:
        if isinstance(fields, dict):
            renamed = {field: fields[key] for field, key in self._keys.items() if key in fields}
            fields = {"type": "rating" if "rating" in fields else self._kind, **fields, **renamed}
        return parse_event(fields, ANY_RATING)
