"""Reads one file of any format, which its content tells, or one data frame."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from typing import IO, Any

import polars as pl

from ..source import Source
from ..values import Scale
from . import delimited, json_events
from .cells import Block
from .collector import collect
from .columns import Columns
from .frames import as_polars, read_typed
from .opening import Faults, File, Lines, errors_naming, opened
from .rows import RowChecker
from .times import TimeReader

_OLD_EXCEL = b"\xd0\xcf\x11\xe0"


@dataclass(frozen=True)
class Options:
    """The keywords of `read_source`."""

    scale: Scale | None = None
    columns: str | None = None
    date_format: str | None = None
    encoding: str | None = None
    report: Callable[[str], None] = lambda _: None
    timezone: str | None = None
    unrated: Sequence[str] = ()
    action: str | None = None
    skip_bad: bool = False


def read_file(file: File, name: str, options: Options) -> Source:
    """`name` stands for the file in messages."""
    with ExitStack() as stack:
        with errors_naming(name):
            reader = _Reader(name, options)
            unit, blocks = reader.blocks(stack.enter_context(opened(file)), file.name)
        return reader.source(unit, blocks)


def read_frame(frame: Any, options: Options) -> Source:
    reader = _Reader("the data frame", options)
    return reader.source("row", read_typed(as_polars(frame), reader.columns))


class _Reader:
    def __init__(self, name: str, options: Options) -> None:
        self._name, self._options = name, options
        self._faults = Faults(options.skip_bad)
        self._times = TimeReader(options.date_format, options.timezone, self._faults)
        self.columns = Columns(options.columns)

    def blocks(self, binary: IO[bytes], file_name: str) -> tuple[str, Iterator[Block]]:
        """What the format's row numbers count, and its blocks."""
        start = binary.read(4)
        binary.seek(0)
        if start == _OLD_EXCEL:
            raise ValueError("this is a spreadsheet; save it as CSV")
        if start == b"PAR1":
            return "row", read_typed(pl.scan_parquet(binary.read()), self.columns)
        lines = Lines(binary, self._options.encoding)
        json = json_events.JsonReader(self.columns, self._times, self._faults)
        if self.columns.ordered in delimited.SEQUENCES:
            return "line", delimited.read_sequences(lines, self.columns, file_name)
        if json_events.is_document(lines.peek()):
            return "event", json.read_document(lines)
        if json_events.has_objects(lines.peek()):
            return "line", json.read_lines(lines)
        return "line", delimited.read_delimited(lines, self.columns, file_name, self._faults)

    def source(self, unit: str, blocks: Iterator[Block]) -> Source:
        name, options = self._name, self._options
        with errors_naming(name, unit):
            check = RowChecker(self._times, self._faults, options.unrated, options.action)
            return collect(self._reported(blocks), name, unit, options.scale, check, self._faults)

    def _reported(self, blocks: Iterator[Block]) -> Iterator[Block]:
        rows = 0
        for block in blocks:
            rows += len(block.cells) + len(block.others)
            self._options.report(f"Reading {self._name}: {rows:,} rows")
            yield block
