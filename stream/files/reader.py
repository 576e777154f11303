"""Reads one file of any format, which its content tells."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from typing import IO

import polars as pl

from ..source import Source
from ..values import Scale
from . import json_events
from .cells import block_of
from .collector import Block, Collector
from .columns import Columns
from .delimited import read_delimited
from .opening import File, Lines, errors_naming, opened
from .times import TimeReader

PARQUET_BLOCK_ROWS = 500_000
_OLD_EXCEL = b"\xd0\xcf\x11\xe0"


@dataclass(frozen=True)
class Options:
    scale: Scale | None = None
    columns: str | None = None
    date_format: str | None = None
    encoding: str | None = None
    report: Callable[[str], None] = lambda _: None


def read_file(file: File, name: str, options: Options) -> Source:
    """`name` stands for the file in messages."""
    collector = Collector(options.scale)
    with ExitStack() as stack:
        with errors_naming(name):
            unit, blocks = _blocks(stack.enter_context(opened(file)), file.name, options)
        with errors_naming(name, unit):
            for block in blocks:
                collector.add(block)
                options.report(f"Reading {name}: {len(collector):,} events")
            return collector.source(name)


def _blocks(binary: IO[bytes], file_name: str, options: Options) -> tuple[str, Iterator[Block]]:
    """What the format's row numbers count, and its blocks."""
    columns, times = Columns(options.columns), TimeReader(options.date_format)
    start = binary.read(4)
    binary.seek(0)
    if start == _OLD_EXCEL:
        raise ValueError("this is a spreadsheet; save it as CSV")
    if start == b"PAR1":
        return "row", _read_parquet(binary.read(), columns, times)
    lines = Lines(binary, options.encoding)
    if json_events.is_array(lines.peek()):
        return "event", json_events.read_array(lines, columns)
    if json_events.has_objects(lines.peek()):
        return "line", json_events.read_lines(lines, columns)
    frames = read_delimited(lines, columns, file_name)
    return "line", (block_of(kind, frame, times, from_text=True) for kind, frame in frames)


def _read_parquet(content: bytes, columns: Columns, times: TimeReader) -> Iterator[Block]:
    table = pl.scan_parquet(content)
    layout = columns.of_header(table.collect_schema().names())
    table = table.select(**{field: pl.nth(at) for field, at in layout.positions.items()})
    table = table.cast({pl.selectors.categorical() | pl.selectors.enum(): pl.String})
    for field, dtype in table.collect_schema().items():
        plain = dtype.is_numeric() or dtype in (pl.String, pl.Null, pl.Date, pl.Datetime)
        if not plain and field not in ("tags", "hidden", "type"):
            raise ValueError(f"the {field} column holds {dtype}, not text, numbers or times")
    for start in range(0, table.select(pl.len()).collect().item(), PARQUET_BLOCK_ROWS):
        frame = table.slice(start, PARQUET_BLOCK_ROWS).collect().with_row_index("line", start + 1)
        yield block_of(layout.kind, frame, times, from_text=False)
