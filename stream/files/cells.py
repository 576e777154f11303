"""From columns of cells to checked events. A value is checked once, however often it occurs."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ..events import Event, parse_event
from ..table import IdColumn, RatingTable
from ..values import shown, to_id
from .collector import ANY_RATING, Block
from .opening import RowError, checked
from .times import TimeReader

T = TypeVar("T")

NO_GENRES = ("", "(no genres listed)", "unknown")
_YES_OR_NO = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
# Whole numbers as dataframes and spreadsheets dress them: 7.0 and 8,874.
_DRESSED = r"(?:-?(?:0|[1-9]\d*)\.0+|[1-9]\d{0,2}(?:[,\u00a0\u202f]\d{3})+)"
_ROUNDED = r"\d[.,]\d+E\+\d+"
# An apostrophe keeps a spreadsheet from running an id as a formula, and us from reading it as a
# number. Export writes one before the ids that match, and reading takes it off again.
NEEDS_APOSTROPHE = rf"^'*(?:[-=+@]|{_DRESSED}$|{_ROUNDED}$)"
_WHOLE_NUMBER = re.compile(rf"-?\d+|{_DRESSED}")
_IS_ROUNDED = re.compile(_ROUNDED)


def is_number(text: str) -> bool:
    return re.fullmatch(r"[-+]?(\d+([.,]\d*)?|\.\d+)([eE][-+]?\d+)?", text) is not None


def split_tags(text: str) -> list[str]:
    """Between bars; where there is none, between commas or semicolons."""
    marks = r"\|" if "|" in text else "[,;]"
    return [tag for tag in map(str.strip, re.split(marks, text)) if tag not in NO_GENRES]


def block_of(kind: str, frame: pl.DataFrame, times: TimeReader, from_text: bool) -> Block:
    """Check a frame that has a `line` column and one for each field.

    `from_text` says that ids were cells of a text file, where numbers and text look alike.
    """
    lines = frame["line"].to_numpy()
    ids = {
        field: _ids(frame[field], lines, from_text)
        for field in ("user", "item", "trustee")
        if field in frame
    }
    timestamps = np.full(len(frame), np.nan)
    if "timestamp" in frame:
        timestamps = times.read(frame["timestamp"], lines)
    if frame.schema.get("type") == pl.String:
        removals = frame["type"].str.to_lowercase().is_in(["delete", "forget"]).arg_true()
        for row in removals.head(1):
            raise RowError(
                int(lines[row]), "a table holds only ratings; put removals in JSON Lines"
            )
    if kind == "rating":
        codes, values = _coded(frame["rating"], lines)
        ratings = np.array(_each(_rating, values, codes, lines), np.float64)[codes]
        return Block(RatingTable(ids["user"], ids["item"], ratings, timestamps), lines)
    frame = frame.with_columns(
        *(pl.Series(field, list(column), pl.String) for field, column in ids.items()),
        timestamp=pl.Series(timestamps, nan_to_null=True),
        type=pl.lit(kind),
    )
    events = [checked(row["line"], _event, row) for row in frame.iter_rows(named=True)]
    return Block.of(events, lines)


def _event(fields: dict[str, Any]) -> Event:
    if isinstance(fields.get("tags"), str):
        fields["tags"] = split_tags(fields["tags"])
    if "hidden" in fields:
        fields["hidden"] = _YES_OR_NO.get(str(fields["hidden"]).lower(), fields["hidden"])
    if "value" in fields:
        fields["value"] = _number(fields["value"], "value")
    return parse_event(fields, ANY_RATING)


def _coded(column: pl.Series, lines: NDArray[Any]) -> tuple[NDArray[np.int32], list[Any]]:
    """The column's distinct values, and each row's index among them."""
    if column.has_nulls():
        raise RowError(lines[column.is_null().arg_true()[0]], f"{column.name} is missing")
    distinct = column.unique(maintain_order=True)
    codes = column.replace_strict(distinct, np.arange(len(distinct)), return_dtype=pl.Int32)
    return codes.to_numpy().astype(np.int32, copy=False), distinct.to_list()


def _each(
    check: Callable[[Any], T], values: list[Any], codes: NDArray[np.int32], lines: NDArray[Any]
) -> list[T]:
    results: list[T] = []
    try:
        for value in values:
            results.append(check(value))
    except ValueError as error:
        raise RowError(lines[np.argmax(codes == len(results))], error) from None
    return results


def _ids(column: pl.Series, lines: NDArray[Any], from_text: bool) -> IdColumn:
    codes, values = _coded(column, lines)
    check: Callable[[Any], str] = partial(to_id, name=column.name)
    if from_text and re.search(r"[.,'\u00a0\u202f]", "".join(values)):
        # Among whole numbers 7.0 is the id 7, but among ids such as 7.1 it is a name.
        whole = all(map(_WHOLE_NUMBER.fullmatch, values))
        check = partial(_id_from_text, name=column.name, whole=whole)
    names = IdColumn.of(_each(check, values, codes, lines))
    return names[codes]


def _id_from_text(text: str, name: str, whole: bool) -> str:
    if _IS_ROUNDED.fullmatch(text):
        raise ValueError(f"{name} {text} was rounded by a spreadsheet; save the column as text")
    if text.startswith("'") and re.match(NEEDS_APOSTROPHE, text):
        text = text[1:]
    return to_id(re.sub(r"\.0+$|[,\s]", "", text) if whole else text, name)


def _rating(value: Any) -> float:
    return ANY_RATING.rating(_number(value, "rating"))


def _number(value: Any, name: str) -> Any:
    if not isinstance(value, str):
        return value
    if not is_number(value):
        raise ValueError(f"{name} must be a number, not {shown(value)}")
    if re.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}", value):
        raise ValueError(
            f"the comma in {name} {value} could mark decimals or thousands; use a point"
        )
    return float(value.replace(",", "."))
