"""Tables as frames of polars: Parquet and data frames to such frames, and those to blocks."""

import re
from collections.abc import Iterator
from typing import Any

import polars as pl

from ..records.conversion import TRUTHS, is_number
from ..records.layout import Layout
from ..records.names import rank, simplified
from ..records.paths import FieldPath, as_object
from ..records.sample import SAMPLE_VALUES
from .cells import NULL_WORDS, Block, Rows
from .columns import Columns
from .json_events import ObjectReader
from .json_objects import Objects

BLOCK_ROWS = 500_000
_ANY_TYPE = ("tags", "text", "hidden", "deleted", "type", "verified", "row_time")
_QUOTED_NUMBER = re.compile(r"'-?[\d.]+'")


def read_typed(table: pl.LazyFrame, first: int) -> Iterator[Rows]:
    """`first` is the number of the first row."""
    table = table.cast({pl.selectors.categorical() | pl.selectors.enum(): pl.String})
    for name, dtype in table.collect_schema().items():
        if isinstance(dtype, pl.Decimal):
            # A whole one is a database's id.
            table = table.cast({name: pl.Float64 if dtype.scale else pl.Int128})
    for start in range(0, table.select(pl.len()).collect().item(), BLOCK_ROWS):
        frame = table.slice(start, BLOCK_ROWS).collect()
        yield Rows(frame, pl.int_range(len(frame), eager=True) + first + start)


def as_polars(frame: Any) -> pl.LazyFrame:
    """Column by column, since polars' own way from pandas needs pyarrow."""
    if isinstance(frame, pl.DataFrame | pl.LazyFrame):
        return frame.lazy()
    return pl.LazyFrame([_series(str(name), column) for name, column in frame.items()])


def _series(name: str, column: Any) -> pl.Series:
    if getattr(column.dtype, "tz", None):
        return pl.Series(name, column.dt.tz_convert(None).to_numpy()).dt.replace_time_zone("UTC")
    if column.dtype.kind in "fM" or (column.dtype.kind in "iub" and not column.hasnans):
        return pl.Series(name, column.to_numpy())
    return pl.Series(name, column.astype(object).where(column.notna(), None).tolist(), strict=False)


def blocks_of(rows: Rows, columns: Columns, objects: ObjectReader) -> Iterator[Block]:
    """Columns are picked by name. A mapping that does more has each row made a record."""
    frame, mapping = rows.frame, columns.mapping
    paths = [mapping.skip_if or "", *columns.named.values()]
    if not (mapping.each or mapping.skip_if or mapping.actions or "type" in columns.named):
        _add_to_sample(frame, columns, rows.from_text)
        layout = columns.layout()
        paths = [*layout.fields.values(), *layout.attributes.values()]
        if all(path in frame for path in paths):
            yield _picked(rows, layout)
            return
    records = frame.to_dicts()
    for text in paths if rows.from_text else ():
        if text and (text is mapping.skip_if or not _only_picks(text, frame)):
            _read_cells(records, FieldPath(text))
    yield from objects.blocks(Objects(rows.lines.to_numpy(), records), rows)


def _add_to_sample(frame: pl.DataFrame, columns: Columns, from_text: bool) -> None:
    for column in frame:
        known, name = len(columns.sample.values.get(column.name, ())), simplified(column.name)
        values: Any = column.head(SAMPLE_VALUES).drop_nulls()
        holds_json = not columns.ordered and _holds_json(values)
        if column.dtype.is_nested() or column.dtype.is_object() or holds_json:
            columns.sample.add_records(({column.name: it} for it in values.to_list()), False)
            continue
        # A rare value may change what a column is taken for, unless its name leaves no doubt.
        is_plain = any(rank(field, name) > 1 for field in ("user", "item", "rating", "timestamp"))
        if known < SAMPLE_VALUES and not (is_plain and len(values)):
            values = column.drop_nulls().unique(maintain_order=True).head(SAMPLE_VALUES)
        nulls = NULL_WORDS if from_text else ()
        columns.sample.add_column(
            column.name, (v for v in values.to_list() if v == v and v not in nulls)
        )


def _holds_json(values: pl.Series) -> bool:
    return values.dtype == pl.String and any(as_object(text) != text for text in values[:1])


def _picked(rows: Rows, layout: Layout) -> Block:
    frame, types = rows.frame, [name for name in rows.frame.columns if simplified(name) == "type"]
    paths = layout.cells | ({"type": types[0]} if types and layout.kind != "item" else {})
    cells = pl.DataFrame({field: frame[path] for field, path in paths.items()})
    for field, dtype in cells.schema.items():
        is_plain = dtype.is_numeric() or dtype in (pl.String, pl.Null, pl.Date, pl.Datetime)
        if not (is_plain or field in _ANY_TYPE):
            raise ValueError(f"the {field} column holds {dtype}, not text, numbers or times")
    further = pl.DataFrame({name: frame[path] for name, path in layout.attributes.items()})
    # A float32's 4.1 would be 4.0999999.
    further = further.with_columns(pl.col(pl.Float32).cast(pl.String).cast(pl.Float64))
    attributes = [
        {name: value for name, value in row.items() if value is not None and value == value}
        for row in further.iter_rows(named=True)
    ]
    return Block(layout, cells.with_columns(line=rows.lines), rows.from_text, attributes)


def _only_picks(text: str, frame: pl.DataFrame) -> bool:
    return simplified(text) in map(simplified, frame.columns) or FieldPath(text).only_picks


def _read_cells(records: list[dict[str, Any]], path: FieldPath) -> None:
    """Give an expression the numbers and booleans that it would find in a topic's records."""
    wants_numbers = not _QUOTED_NUMBER.search(path.text)
    for name in path.mentions & (records[0].keys() if records else set()):
        for record in records:
            if not isinstance(cell := record[name], str):
                continue
            if cell in NULL_WORDS or (cell.lower() in TRUTHS and f"'{cell}'" not in path.text):
                record[name] = TRUTHS.get(cell.lower())
            elif wants_numbers and is_number(cell) and not re.match(r"0\d|\d{16}", cell):
                number = float(cell.replace(",", "."))
                record[name] = int(number) if number.is_integer() else number
