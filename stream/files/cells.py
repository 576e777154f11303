"""What a cell of a table says: an id, a number, a list of tags, or nothing."""

import ast
import csv
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import msgspec
import polars as pl

from ..events import Event
from ..values import shown, to_id
from .columns import Layout

NO_GENRES = ("", "(no genres listed)", "unknown")
DUMPED_NULLS = ("\\N", "NULL")
# These may also be a name.
NULL_WORDS = (*DUMPED_NULLS, "null", "NA", "N/A", "n/a", "NaN", "nan", "None")
SPREADSHEET_ERRORS = ("#N/A", "#REF!", "#VALUE!", "#DIV/0!", "#NAME?", "#NUM!", "#NULL!")
TRUTHS = dict.fromkeys(("true", "t", "yes", "y"), True) | dict.fromkeys(
    ("false", "f", "no", "n"), False
)
NUMBER = r"[-+]?(\d+([.,]\d*)?|\.\d+)([eE][-+]?\d+)?"
# Whole numbers as dataframes and spreadsheets dress them: 7.0 and 8,874.
_DRESSED = r"(?:-?(?:0|[1-9]\d*)\.0+|[1-9]\d{0,2}(?:[,\u00a0\u202f]\d{3})+)"
_ROUNDED = r"\d[.,]\d+E\+\d+"
# An apostrophe keeps a spreadsheet from running an id as a formula, and us from reading it as a
# number or as nothing. Export writes one before the ids that match, and reading takes it off again.
_NO_IDS = "|".join(map(re.escape, NULL_WORDS + SPREADSHEET_ERRORS))
NEEDS_APOSTROPHE = rf"^'*(?:[-=+@]|(?:{_DRESSED}|{_ROUNDED}|{_NO_IDS})$)"
WHOLE_NUMBER = rf"^(?:-?\d+|{_DRESSED})$"


class Block(NamedTuple):
    """Rows as a reader found them: a `line` column, and one for each field and extra."""

    layout: Layout
    cells: pl.DataFrame
    from_text: bool = False
    """Whether the cells were in a text file, where numbers, names and nulls look alike."""
    others: Sequence[tuple[int, Event]] = ()
    """Checked events that are no rows, each with the number of rows before it."""


def is_number(text: str) -> bool:
    return re.fullmatch(NUMBER, text) is not None


def to_list(text: str) -> Any:
    """A list as PostgreSQL, JSON or Python writes it, or None."""
    if text.startswith("{") and text.endswith("}"):
        with suppress(csv.Error):
            return next(csv.reader([text[1:-1]], escapechar="\\", skipinitialspace=True), [])
    if text.startswith("[") and text.endswith("]"):
        for parse in (msgspec.json.decode, ast.literal_eval):
            with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                return parse(text)
        return [part.strip() for part in text[1:-1].split(",")]
    return None


def split_tags(text: str) -> Any:
    """A written list; or between bars; or, where there is none, between commas or semicolons."""
    tags = to_list(text)
    if tags is None:
        tags = map(str.strip, re.split(r"\|" if "|" in text else "[,;]", text))
    return [tag for tag in tags if tag not in NO_GENRES + DUMPED_NULLS]


def id_from_text(text: str, name: str, among_numbers: bool) -> str:
    """Among whole numbers 7.0 is the id 7, but among ids such as 7.1 it is a name."""
    if re.fullmatch(_ROUNDED, text):
        raise ValueError(f"{name} {text} was rounded by a spreadsheet; save the column as text")
    if text in SPREADSHEET_ERRORS:
        raise ValueError(f"{name} is {text}, the error of a spreadsheet's formula")
    if text.startswith("'") and re.match(NEEDS_APOSTROPHE, text):
        text = text[1:]
    return to_id(re.sub(r"\.0+$|[,\s]", "", text) if among_numbers else text, name)


def given(value: Any, name: str) -> Any:
    if value is None:
        raise ValueError(f"{name} is missing")
    return value


def number(value: Any, name: str) -> Any:
    """The number that a text spells, with a decimal point or comma. Others stay as they are."""
    if not isinstance(given(value, name), str):
        return value
    if not is_number(value):
        raise ValueError(f"{name} must be a number, not {shown(value)}")
    if re.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}", value):
        raise ValueError(
            f"the comma in {name} {value} could mark decimals or thousands; use a point"
        )
    return float(value.replace(",", "."))


def without_null_words(column: pl.Series, may_be_names: bool) -> pl.Series:
    words = column.is_in(NULL_WORDS)
    if not words.any():
        return column
    if may_be_names and not column.filter(~words).str.contains(f"^{NUMBER}$").all():
        words = column.is_in(DUMPED_NULLS)
    return column.set(words.fill_null(False), None)
