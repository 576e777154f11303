"""Reads the files of one table, each in the format that its content tells, or one data frame."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from io import BufferedReader
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

import polars as pl

from ..records.layout import Layout
from ..source import Source
from ..values import listed
from . import delimited, json_events
from .cells import Block, Rows
from .collector import Collector
from .columns import Columns
from .frames import as_polars, blocks_of, read_typed
from .json_objects import Objects
from .opening import Faults, File, Lines, opened
from .options import Options
from .orders import OrderFiller
from .times import TimeReader

_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"
_OLD_EXCEL = b"\xd0\xcf\x11\xe0"
_TAR = re.compile(rb".{256}\0ustar", re.DOTALL)


class Part(NamedTuple):
    file: File
    name: str
    """Stands for the file in messages."""

    @property
    def partition(self) -> dict[str, str | None]:
        """The columns that a warehouse writes as folders, such as `month=1/`."""
        pairs = (map(unquote, pair) for pair in re.findall(r"([^/\\=]+)=([^/\\]*)[/\\]", self.name))
        return {column: None if value == _NO_VALUE else value for column, value in pairs}


def read_files(parts: Sequence[Part], name: str, options: Options) -> Source:
    reader = _Reader(options)
    return reader.source(name, reader.blocks_of_files(parts))


def read_frame(frame: Any, options: Options) -> Source:
    reader, name = _Reader(options), "the data frame"
    return reader.source(name, reader.blocks_of_frame(frame, name))


class _Reader:
    def __init__(self, options: Options) -> None:
        self._options, self._faults = options, Faults(options.skip_bad)
        self._outcomes: Counter[str] = Counter()
        self._times = TimeReader(options.date_format, options.mapping.timezone, self._faults)
        self._columns = Columns(options)

    def source(self, name: str, blocks: Iterator[Block]) -> Source:
        collector = Collector(self._options, self._times, self._faults, self._outcomes)
        with self._faults.naming():
            rows = 0
            for block in blocks:
                rows += len(block.cells) + len(block.others)
                self._options.report(f"Reading {name}: {rows:,} rows")
                collector.add(block)
            self._faults.name = name
            return collector.source(name, self._columns.found.as_options())

    def blocks_of_frame(self, frame: Any, name: str) -> Iterator[Block]:
        first = self._faults.begin(name)
        self._faults.count_in("row")
        yield from self._blocks(read_typed(as_polars(frame), first), {})

    def blocks_of_files(self, parts: Sequence[Part]) -> Iterator[Block]:
        before: Layout | None = None
        for part in parts:
            first, layout = self._faults.begin(part.name), None
            self._columns = Columns(self._options, earlier=self._columns.sample)
            with opened(part.file) as binary:
                for block in self._blocks(self._read(binary, part, first), part.partition):
                    layout = block.layout if block.layout.fields else layout
                    yield block
            if before and layout and before.fields.keys() != layout.fields.keys():
                raise ValueError(
                    f"it has {listed(layout.fields)}, but {parts[0].name} has "
                    f"{listed(before.fields)}, so they are not one table; name the files to read"
                )
            before = before or layout

    def _read(self, binary: BufferedReader, part: Part, first: int) -> Iterator[Rows | Objects]:
        columns, faults, start = self._columns, self._faults, binary.peek(512)
        if start.startswith(_OLD_EXCEL):
            raise ValueError("this is a spreadsheet; save it as CSV")
        if _TAR.match(start):
            raise ValueError("this is a tar archive; unpack it, and name its folder")
        if start.startswith(b"PAR1"):
            faults.count_in("row")
            is_on_disk = isinstance(part.file, Path) and isinstance(binary, BufferedReader)
            content: Any = part.file if is_on_disk else binary.read()
            return read_typed(pl.scan_parquet(content, glob=False), first)
        lines = Lines(binary, self._options.encoding, first)
        if columns.ordered in delimited.SEQUENCES:
            return delimited.read_sequences(lines, columns, part.file.name)
        if json_events.is_document(lines.peek()):
            faults.count_in("event")
            return json_events.read_document(lines, columns, faults)
        if json_events.has_objects(lines.peek()):
            return json_events.read_lines(lines, columns, faults)
        return delimited.read_delimited(lines, columns, part.file.name, faults)

    def _blocks(
        self, found: Iterable[Rows | Objects], partition: dict[str, str | None]
    ) -> Iterator[Block]:
        objects = json_events.ObjectReader(self._columns, self._times, self._faults, self._outcomes)
        orders = OrderFiller(self._columns)
        for some in found:
            if isinstance(some, Objects):
                yield from objects.blocks(some.with_fields(partition) if partition else some)
            else:
                further = {
                    name: pl.lit(it) for name, it in partition.items() if name not in some.frame
                }
                rows = some._replace(frame=orders.filled(some.frame).with_columns(**further))
                yield from blocks_of(rows, self._columns, objects)
