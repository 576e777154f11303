"""Writes users' lists as a table, a row for each result, without holding them all in memory."""

import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO

import polars as pl

from ..methods.answers import Recommendation
from ..stream.files.cells import NEEDS_APOSTROPHE
from ..stream.files.export import write_text

ListsByUser = dict[str, list[Recommendation]]

_COLUMNS = pl.Schema(
    {
        "user": pl.String,
        "rank": pl.Int32,
        "item": pl.String,
        "score": pl.Float64,
        "rating": pl.Float64,
        "title": pl.String,
        "reason": pl.String,
    }
)
_FORMULA = r"^(\s*[-=+@])"


def write_lists(parts: Iterable[ListsByUser], out: IO[bytes], form: str, first_rank: int) -> None:
    """`form` is csv, jsonl or parquet."""
    frames = _frames(parts, first_rank)
    if form == "parquet":
        # Polars appends to no Parquet file, but can stream one from many.
        with tempfile.TemporaryDirectory() as folder:
            for number, frame in enumerate(frames):
                frame.write_ipc(Path(folder, f"{number:09}"), compression="lz4")
            pl.scan_ipc(sorted(Path(folder).iterdir())).sink_parquet(out)
        return
    for number, frame in enumerate(frames):
        write_text(_for_spreadsheets(frame) if form == "csv" else frame, out, form, number == 0)


def _frames(parts: Iterable[ListsByUser], first_rank: int) -> Iterator[pl.DataFrame]:
    """At least one, so that a model with no users still gives the columns."""
    is_empty = True
    for part in parts:
        rows = [
            (user, rank, entry.item, entry.score, entry.rating, entry.title, entry.reason)
            for user, entries in part.items()
            for rank, entry in enumerate(entries, first_rank)
        ]
        yield pl.DataFrame(rows, _COLUMNS, orient="row")
        is_empty = False
    if is_empty:
        yield pl.DataFrame(schema=_COLUMNS)


def _for_spreadsheets(frame: pl.DataFrame) -> pl.DataFrame:
    """Ids are written as `export` writes them, and no text can be run as a formula."""
    ids = frame.with_columns(pl.col("user", "item").str.replace(f"({NEEDS_APOSTROPHE})", "'$1"))
    return ids.with_columns(pl.col(pl.String).str.replace(_FORMULA, "'$1"))
