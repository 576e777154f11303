"""Writes ratings and interactions in forms that the readers take back unchanged."""

from collections.abc import Sequence
from typing import IO

import numpy as np
import polars as pl

from ..table import IdColumn, Table
from ..values import shown
from .cells import NEEDS_APOSTROPHE

BLOCK_ROWS = 500_000


def write_tables(tables: Sequence[Table], out: IO[bytes], form: str) -> None:
    """All their rows in time order. `form` is csv, jsonl or parquet. Times are Unix seconds."""
    filled = [table for table in tables if len(table)] or tables[:1]
    frame = pl.concat([_frame(table, form) for table in filled], how="diagonal")
    frame = frame.sort("timestamp", maintain_order=True)
    if (frame["timestamp"] % 1 == 0).all():
        frame = frame.cast({"timestamp": pl.Int64})
    if form == "parquet":
        frame.lazy().cast({pl.selectors.categorical(): pl.String}).sink_parquet(out)
        return
    for start in range(0, len(frame) or 1, BLOCK_ROWS):
        write_text(frame.slice(start, BLOCK_ROWS), out, form, is_first=start == 0)


def write_text(rows: pl.DataFrame, out: IO[bytes], form: str, is_first: bool) -> None:
    if form == "jsonl":
        text = rows.write_ndjson()
    else:
        text = rows.write_csv(include_header=is_first, quote_style="non_numeric")
    # Written from here, a closed pipe or a full disk is the usual OSError.
    out.write(text.encode())


def _frame(table: Table, form: str) -> pl.DataFrame:
    columns = {
        name: _ids(column, form) if isinstance(column, IdColumn) else column
        for name, column in table.fields().items()
    }
    return pl.DataFrame(columns, nan_to_null=True)


def _ids(ids: IdColumn, form: str) -> pl.Series:
    names = pl.Series(ids.names, dtype=pl.String)
    if form == "csv":
        used = names.filter(np.bincount(ids.codes, minlength=len(names)) > 0)
        for name in used.filter(used.str.contains(r"^\s|\s$|\r")).head(1):
            raise ValueError(
                f"CSV would lose the white space in the id {shown(name)}; "
                "export as jsonl or parquet"
            )
        names = names.str.replace(f"({NEEDS_APOSTROPHE})", "'$1")
    return names.replace("", None).cast(pl.Categorical).gather(ids.codes)
