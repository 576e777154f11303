"""What a cell of a table says: an id or nothing. And the forms in which rows are passed on."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import polars as pl

from ..events import Event
from ..records.conversion import NUMBER
from ..records.layout import Layout
from ..values import to_id

DUMPED_NULLS = ("\\N", "NULL")
# These may also be a name.
NULL_WORDS = (*DUMPED_NULLS, "null", "NA", "N/A", "n/a", "NaN", "nan", "None")
SPREADSHEET_ERRORS = ("#N/A", "#REF!", "#VALUE!", "#DIV/0!", "#NAME?", "#NUM!", "#NULL!")
# Whole numbers as dataframes and spreadsheets dress them: 7.0 and 8,874.
_DRESSED = r"(?:-?(?:0|[1-9]\d*)\.0+|[1-9]\d{0,2}(?:[,\u00a0\u202f]\d{3})+)"
_ROUNDED = r"\d[.,]\d+E\+\d+"
# An apostrophe keeps a spreadsheet from running an id as a formula, and us from reading it as a
# number or as nothing. Export writes one before the ids that match, and reading takes it off again.
_NO_IDS = "|".join(map(re.escape, NULL_WORDS + SPREADSHEET_ERRORS))
NEEDS_APOSTROPHE = rf"^'*(?:[-=+@]|(?:{_DRESSED}|{_ROUNDED}|{_NO_IDS})$)"
WHOLE_NUMBER = rf"^(?:-?\d+|{_DRESSED})$"


class Rows(NamedTuple):
    """Rows as a file has them, under its own names."""

    frame: pl.DataFrame
    lines: pl.Series
    from_text: bool = False
    """Whether the cells were in a text file, where numbers, names and nulls look alike."""


class Block(NamedTuple):
    """Rows under our names, not yet checked. `cells` has `line`, and a column for each field."""

    layout: Layout
    cells: pl.DataFrame
    from_text: bool = False
    attributes: Sequence[dict[str, Any]] = ()
    """Of each row, if it describes an item and the table has any."""
    others: Sequence[tuple[int, Event]] = ()
    """Checked events that are no rows, each with the number of rows before it."""


def id_from_text(text: str, name: str, among_numbers: bool) -> str:
    """Among whole numbers 7.0 is the id 7, but among ids such as 7.1 it is a name."""
    if re.fullmatch(_ROUNDED, text):
        raise ValueError(f"{name} {text} was rounded by a spreadsheet; save the column as text")
    if text in SPREADSHEET_ERRORS:
        raise ValueError(f"{name} is {text}, the error of a spreadsheet's formula")
    if text.startswith("'") and re.match(NEEDS_APOSTROPHE, text):
        text = text[1:]
    return to_id(re.sub(r"\.0+$|[,\s]", "", text) if among_numbers else text, name)


def without_null_words(column: pl.Series, may_be_names: bool) -> pl.Series:
    words = column.is_in(NULL_WORDS)
    if not words.any():
        return column
    if may_be_names and not column.filter(~words).str.contains(f"^{NUMBER}$").all():
        words = column.is_in(DUMPED_NULLS)
    return column.set(words.fill_null(False), None)
