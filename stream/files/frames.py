"""Tables whose columns have types: Parquet, and the data frames of polars and pandas."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from .cells import Block
from .columns import EXTRA, Columns

BLOCK_ROWS = 500_000
_ANY_TYPE = ("tags", "hidden", "deleted", "type")


def read_typed(table: pl.LazyFrame, columns: Columns) -> Iterator[Block]:
    layout = columns.of_header(table.collect_schema().names())
    table = table.select(**layout.select())
    table = table.cast({pl.selectors.categorical() | pl.selectors.enum(): pl.String})
    for field, dtype in table.collect_schema().items():
        plain = dtype.is_numeric() or dtype in (pl.String, pl.Null, pl.Date, pl.Datetime)
        if isinstance(dtype, pl.Decimal) and not dtype.scale:
            table = table.cast({field: pl.Int128})  # A database's ids.
        if not (plain or field in _ANY_TYPE or field.startswith(EXTRA)):
            raise ValueError(f"the {field} column holds {dtype}, not text, numbers or times")
    for start in range(0, table.select(pl.len()).collect().item(), BLOCK_ROWS):
        frame = table.slice(start, BLOCK_ROWS).collect()
        yield Block(layout, frame.with_row_index("line", start + 1))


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
