"""Writes ratings in forms that the readers take back unchanged."""

from typing import IO

import polars as pl

from ..table import IdColumn, RatingTable
from ..values import shown
from .cells import NEEDS_APOSTROPHE


def write_ratings(table: RatingTable, out: IO[bytes], form: str) -> None:
    """`form` is csv, jsonl or parquet. Times are Unix seconds."""
    frame = pl.DataFrame(
        {
            "user": _ids(table.users, form),
            "item": _ids(table.items, form),
            "rating": table.ratings,
            "timestamp": pl.Series(table.timestamps, nan_to_null=True),
        }
    )
    if (frame["timestamp"] % 1 == 0).all():
        frame = frame.cast({"timestamp": pl.Int64})
    if form == "parquet":
        frame.lazy().cast({"user": pl.String, "item": pl.String}).sink_parquet(out)
    elif form == "jsonl":
        frame.write_ndjson(out)
    else:
        frame.write_csv(out, quote_style="non_numeric")


def _ids(ids: IdColumn, form: str) -> pl.Series:
    names = pl.Series(ids.names, dtype=pl.String)
    if form == "csv":
        fragile = names.str.contains(r"^\s|\s$|\r").arg_true().to_numpy()
        for code in fragile[pl.Series(fragile).is_in(pl.Series(ids.codes).implode())][:1]:
            raise ValueError(
                f"CSV would lose the white space in the id {shown(ids.names[code])}; "
                "export as jsonl or parquet"
            )
        names = names.str.replace(f"({NEEDS_APOSTROPHE})", "'$1")
    return names.cast(pl.Categorical).gather(ids.codes)
