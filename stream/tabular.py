"""Answers and events as the rows of a table: for data frames, notebooks and the prompt."""

from collections.abc import Iterable, Sequence
from dataclasses import fields, make_dataclass
from functools import cache
from html import escape
from itertools import islice
from typing import Any, TypeVar

from msgspec import Struct, structs

SHOWN_ROWS = 20
_LONGEST_CELL = 60
# Jupyter would typeset whatever stands between two dollar signs in a title.
_TABLE = '<table class="tex2jax_ignore mathjax_ignore">'


@cache
def _dataclass_fields(kind: type[Struct]) -> dict[str, Any]:
    named = [(field.name, field.type) for field in structs.fields(kind)]
    return {field.name: field for field in fields(make_dataclass(kind.__name__, named))}


class _AsDataclass:
    def __get__(self, row: object, kind: type[Struct]) -> dict[str, Any]:
        return _dataclass_fields(kind)


class Row(Struct):
    """It passes for a dataclass, which is what pandas and polars make a frame's row of."""

    __dataclass_fields__ = _AsDataclass()

    def __repr__(self) -> str:
        """One line, unless it holds tables, which cannot stand within a line."""
        plain, lists = _plain_and_lists(self)
        if not any(isinstance(rows, Rows) for rows in lists.values()):
            return super().__repr__()
        tables = (f"{name}:\n{as_text(rows, len(rows))}" for name, rows in lists.items())
        return "\n\n".join([as_text([plain], 1), *tables])

    def _repr_html_(self) -> str:
        """Its plain fields, and then a table for each list of rows."""
        plain, lists = _plain_and_lists(self)
        tables = (f"<p>{name}</p>{as_html(rows, len(rows))}" for name, rows in lists.items())
        return as_html([plain], 1) + "".join(tables)


AnyRow = TypeVar("AnyRow", bound=Row)


class Rows(list[AnyRow]):
    """A list that prints as a table."""

    def __repr__(self) -> str:
        return as_text(self, len(self))

    def _repr_html_(self) -> str:
        return as_html(self, len(self))

    def _repr_pretty_(self, printer: Any, is_cycle: bool) -> None:
        printer.text(repr(self))


def as_text(rows: Iterable[Any], count: int) -> str:
    """The first rows, in aligned columns."""
    cells = _cells(rows)
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    lines = ["  ".join(map(str.ljust, line, widths)).rstrip() for line in cells]
    return "\n".join([*lines, *_footer(count)])


def as_html(rows: Iterable[Any], count: int) -> str:
    lines = (
        "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in line)
        for number, line in enumerate(_cells(rows))
        for tag in ["td" if number else "th"]
    )
    table = "".join(f"<tr>{line}</tr>" for line in lines)
    return f"{_TABLE}{table}</table>" + "".join(f"<p>{line}</p>" for line in _footer(count))


def _plain_and_lists(row: Row) -> tuple[dict[str, Any], dict[str, list[Row]]]:
    values = structs.asdict(row)
    lists = {name: value for name, value in values.items() if _holds_rows(value)}
    return {name: value for name, value in values.items() if name not in lists}, lists


def _holds_rows(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(row, Row) for row in value)


def _cells(rows: Iterable[Any]) -> list[Sequence[str]]:
    """A header and the first rows, without the columns that are empty in all of them."""
    first = (
        structs.asdict(row) if isinstance(row, Row) else row for row in islice(rows, SHOWN_ROWS)
    )
    shown = [{name: _cell(value) for name, value in row.items()} for row in first]
    names = list(dict.fromkeys(name for row in shown for name in row))
    names = [name for name in names if any(row.get(name) for row in shown)]
    return [names, *([row.get(name, "") for name in names] for row in shown)] if shown else []


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.0f}" if abs(value) >= 1e4 else f"{value:.4g}"
    if isinstance(value, tuple | list):
        value = ", ".join(map(str, value))
    text = "" if value is None or value == {} else str(value)
    # A title must not steer the terminal or break the table's lines.
    text = "".join(char if char.isprintable() else " " for char in text[: _LONGEST_CELL + 1])
    return text if len(text) <= _LONGEST_CELL else f"{text[: _LONGEST_CELL - 1]}…"


def _footer(count: int) -> list[str]:
    return [f"({count:,} rows)"] if count > SHOWN_ROWS or not count else []
