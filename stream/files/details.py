"""A table of items: a type for each attribute, and one item from the rows that share its id."""

import re
from collections.abc import Container, Iterable
from contextlib import suppress
from datetime import UTC, datetime
from itertools import chain
from typing import Any

import polars as pl
from msgspec.structs import replace

from ..attributes import MAX_ELEMENTS, as_amount, comparable, is_amount_name, words_of
from ..events import MAX_TAGS, Item
from ..records.contents import DATE, is_contact, time_grain
from ..records.conversion import TRUTHS, to_list
from ..table import Floats
from ..values import DAY, listed, with_plain_minus
from .cells import DUMPED_NULLS, NULL_WORDS
from .times import SPREADSHEET_DAY_OF_1970, TimeReader

# A few remarks among numbers, such as "on request", do not make the numbers text.
LEAST_SHARE_OF_NUMBERS = 0.75
# By the decimal mark.
_NUMBERS = {
    ".": r"^[-+]?(\d{1,15}|\d{1,3}(,\d{3})+)?(\.\d+)?([eE][-+]\d{1,2})?$",
    ",": r"^[-+]?(\d{1,15}|\d{1,3}(\.\d{3})+)(,\d+)?$",
}
_MAYBE_A_NUMBER = r"^\D{0,7}\d[\d.,'\s]*([eE][-+]\d+)?\D{0,7}$"
_CODE = r"^0\d"
_SIZE_OR_CODE = re.compile(r".*\d.*|[A-Z/]+|x*[sml]")
_ISO_DATE = r"^\d{4}-\d\d-\d\d"
# Such as "release date", "created at" and "added", but not "sales to date" or "units added".
_NAME_OF_A_DATE = re.compile(
    r".*\b(?<!\bto )(date|datetime|timestamp)\b.*|(release|launch|start|end|expiry)date"
    r"|date(added|created)|\w+(ed|es) (at|on)|(available|valid) (from|since|until)"
    r"|(last )?(added|created|updated|modified|released|published|launched|listed|expires|expiry)"
)
_NAME_OF_STOCK = re.compile(r"stock|quantity|qty|inventory")
# Not "out of stock" or "low stock amount", whose 0 says something else.
_NAME_OF_AVAILABILITY = re.compile(
    r"(variant |is )?(in ?stock|available|quantity|qty|(stock|inventory)( (quantity|qty|level))?)"
)
# As a value, or as the name of a flag. Schema.org's values are addresses.
_SOLD_OUT = re.compile(r"(is |https? schema org )?(sold ?out|out ?of ?stock|unavailable)")
# From 1906 to 2099, since a smaller number may be a year.
_SPREADSHEET_DAYS = (2_200, 73_050)

Attributes = dict[str, Any]


def read_attributes(
    rows: list[Attributes], times: TimeReader, from_text: bool, notes: list[str]
) -> None:
    """Give the rows' values their types, in place. `notes` is told of what is left out."""
    columns: dict[str, list[str]] = {}
    for row in rows:
        for name, value in list(row.items()):
            if from_text and value in DUMPED_NULLS:
                del row[name]
            elif isinstance(value, datetime) and value.tzinfo is None:
                row[name] = value.replace(tzinfo=times.zone)
            elif from_text and isinstance(value, str):
                columns.setdefault(name, []).append(value)
    cells = {name: pl.Series(texts, dtype=pl.String) for name, texts in columns.items()}
    distinct = {name: column.unique(maintain_order=True) for name, column in cells.items()}
    mark = _decimal_mark(pl.concat([pl.Series(dtype=pl.String), *distinct.values()]))
    for name, texts in distinct.items():
        numbers = _numbers(name, texts, cells[name], mark, notes)
        if (
            values := _truths(texts)
            or _as_dates_if_days(name, numbers, times)
            or _lists(texts)
            or _times(texts, times)
        ):
            value_of = dict(zip(texts, values, strict=True))
            for row in rows:
                if isinstance(text := row.get(name), str) and (value := value_of[text]) is None:
                    del row[name]
                elif isinstance(text, str):
                    row[name] = value


def without_contacts(rows: list[Attributes], asked_for: Container[str], notes: list[str]) -> None:
    """A column that is not personal as a whole may still hold someone's address here and there."""
    found: dict[str, None] = {}
    for row in rows:
        for name in [name for name in row if name not in asked_for and is_contact(row[name])]:
            found[name] = None
            del row[name]
    if found:
        notes.append(f"E-mail addresses and phone numbers in {listed(found)} are left out.")


def _truths(texts: pl.Series) -> list[Any] | None:
    words = texts.str.to_lowercase()
    is_truth = words.is_in(list(TRUTHS))
    is_all = is_truth.any() and (is_truth | texts.is_in(NULL_WORDS)).all()
    return list(map(TRUTHS.get, words)) if is_all else None


def _bare(texts: pl.Series) -> pl.Series:
    return texts.str.normalize("NFKC").str.replace_all(" ", "", literal=True)


def _decimal_mark(texts: pl.Series) -> str | None:
    point, comma = (_bare(texts).str.contains(pattern).sum() for pattern in _NUMBERS.values())
    return None if point == comma else "." if point > comma else ","


def _numbers(
    name: str, texts: pl.Series, cells: pl.Series, usual_mark: str | None, notes: list[str]
) -> list[Any] | None:
    """A column that could have either decimal mark, as in 1.200, has that of the other columns."""
    if texts.is_in(NULL_WORDS).all():
        return [None] * len(texts)
    if cells.str.contains(_MAYBE_A_NUMBER).sum() < cells.is_in(NULL_WORDS).not_().sum() / 2:
        return None
    if texts.str.contains(r"^[(\u2212]|-$").any():
        texts = pl.Series(map(with_plain_minus, texts))
    bare, mark = _bare(texts), _decimal_mark(texts) or usual_mark
    if bare.str.contains(_CODE).any():
        return None
    plain = bare.str.replace_all("." if mark == "," else ",", "", literal=True)
    is_number = bare.str.contains(_NUMBERS[mark or "."]) & (bool(mark) | ~bare.str.contains(","))
    numbers = plain.str.replace(",", ".").cast(pl.Float64, strict=False).set(~is_number, None)
    values = [
        as_amount(name, text) if it is None else int(it) if it.is_integer() else it
        for text, it in zip(texts.to_list(), numbers.to_list(), strict=True)
    ]
    remarks = [it for it in values if isinstance(it, str) and it not in NULL_WORDS]
    filled = cells.filter(~cells.is_in(NULL_WORDS))
    left_out = filled.is_in(remarks).sum()
    has_many = left_out > (1 - LEAST_SHARE_OF_NUMBERS) * len(filled)
    may_be_text = has_many or any(map(_SIZE_OR_CODE.fullmatch, remarks))
    if left_out == len(filled) or (may_be_text and not is_amount_name(name)):
        return None
    if remarks:
        notes.append(f"{name} holds numbers, so {listed(remarks[:3])} is left out ({left_out:,}x).")
    return [None if isinstance(value, str) else value for value in values]


def _as_dates_if_days(name: str, values: list[Any] | None, times: TimeReader) -> list[Any] | None:
    """A spreadsheet saves a date that has lost its format as a number of days, such as 45322."""
    if not values or not any(values) or not _NAME_OF_A_DATE.fullmatch(words_of(name)):
        return values
    days = pl.Series(values, dtype=pl.Float64)
    # Counts of days since 1970, as databases have them, are all smaller.
    if not (days.is_between(*_SPREADSHEET_DAYS).all() and (days >= SPREADSHEET_DAY_OF_1970).any()):
        return values
    dates = iter(_moments(times.spreadsheet_days(days.drop_nulls())))
    return [None if day is None else next(dates) for day in days]


def _lists(texts: pl.Series) -> list[Any] | None:
    if not texts.str.contains(r'^(\[|\{($|[^"]|"[^"]*"[,}]))').all():
        return None
    lists = list(map(to_list, texts))
    return None if None in lists else lists


def _times(texts: pl.Series, times: TimeReader) -> list[Any] | None:
    """ISO 8601 in UTC is a time as it stands. Dates that leave a doubt stay text."""
    is_ready = times.zone.key == "UTC" and texts.str.contains(_ISO_DATE).all()
    if texts.str.contains(f"^{DATE}").all() and not is_ready:
        with suppress(ValueError):
            return _moments(times.dates(texts))
    return None


def _moments(seconds: Floats) -> list[Any]:
    moments = [datetime.fromtimestamp(each, UTC) for each in seconds]
    return moments if (seconds % DAY).any() else [moment.date() for moment in moments]


def one_for_each_id(items: Iterable[Item]) -> list[Item]:
    rows_of: dict[str, list[Item]] = {}
    for item in items:
        if item not in (rows := rows_of.setdefault(item.item, []))[-1:]:
            rows.append(item)
    has_repeats = any(len(rows) > 1 for rows in rows_of.values())
    columns = _columns(chain(*rows_of.values()) if has_repeats else ())
    flags = {name for name, values in columns.items() if all(it in (0, 1) for it in values)}
    flags = {name for name in flags if not re.search("quantity|qty", name.lower())}
    joined = (_joined(rows, flags) if len(rows) > 1 else rows[0] for rows in rows_of.values())
    # Details hold from the start, whenever their rows were written.
    return [replace(item, timestamp=None) for item in joined]


def _by_time(rows: list[Item], reverse: bool = False) -> list[Item]:
    """Rows of the same time keep their order, and so do all if one has no time."""
    if any(row.timestamp is None for row in rows):
        return rows
    return sorted(rows, key=lambda row: row.timestamp or 0, reverse=reverse)


def _columns(rows: Iterable[Item]) -> dict[str, list[Any]]:
    columns: dict[str, list[Any]] = {}
    for row in rows:
        for name, value in (row.attributes or {}).items():
            if value is not None:
                columns.setdefault(name, []).append(value)
    return columns


def _joined(rows: list[Item], flags: set[str]) -> Item:
    """Rows that differ in something like a size are variants. In others the latest holds."""
    current = [row for row in rows if not row.deleted]
    columns = _columns(current)
    states = flags.union(*map(_signs_of_selling_out, current))
    dated = (name for name in columns if _NAME_OF_A_DATE.fullmatch(words_of(name)))
    states |= {name for name in dated if time_grain(columns[name])}
    if not any(
        len({*values}) > 1 and not (name in states or is_amount_name(name) or _is_time(values[0]))
        for name, values in columns.items()
    ):
        rows = _by_time(rows)
        current = [row for row in rows if not row.deleted]
        if rows[-1].deleted:
            return rows[-1]
        details = {
            name: value
            for row in current
            for name in ("title", "tags", "text", "hidden")
            if (value := getattr(row, name)) is not None
        }
        last = {name: values[-1] for name, values in _columns(current).items()}
        return replace(rows[-1], attributes=last or None, **details)
    tags = [*dict.fromkeys(tag for row in current for tag in row.tags or ())]
    hidden = [row.hidden for row in current if row.hidden is not None]
    # Else a filter would pass the item for a size or a price that cannot be had.
    if on_sale := [row for row in current if not _signs_of_selling_out(row)]:
        signs = {name for row in current for name in _signs_of_selling_out(row)}
        columns = {name: of for name, of in columns.items() if name not in signs}
        columns |= _columns(on_sale)
    latest = _by_time(current, reverse=True)
    return Item(
        rows[0].item,
        title=next((row.title for row in latest if row.title), None),
        tags=tuple(tags[:MAX_TAGS]) or None,
        text=next((row.text for row in latest if row.text), None),
        hidden=all(hidden) if hidden else None,
        attributes={name: _of_variants(name, of, name in flags) for name, of in columns.items()},
    )


def _signs_of_selling_out(row: Item) -> set[str]:
    """The attributes which say that it is sold out, in words, by a flag or by its stock."""
    signs, amounts = set(), {}
    for name, value in (row.attributes or {}).items():
        if isinstance(value, int | float) and _NAME_OF_AVAILABILITY.fullmatch(words_of(name)):
            amounts[name] = value
        elif _SOLD_OUT.fullmatch(words_of(name if value == 1 else str(value))):
            signs.add(name)
    return signs if any(it > 0 for it in amounts.values()) else signs | amounts.keys()


def _is_time(value: Any) -> bool:
    return isinstance(value, str) and comparable(value) != value


def _of_variants(name: str, values: list[Any], is_flag: bool) -> Any:
    """A flag holds if it does for any. Stock adds up, a price is the lowest, the rest are lists."""
    if is_flag:
        return max(values)
    if all(isinstance(value, int | float) for value in values):
        if _NAME_OF_STOCK.search(name.lower()):
            return sum(values)
        if is_amount_name(name) or float in map(type, values):
            return min(values)
    if all(map(_is_time, values)):
        return min(values, key=comparable)
    if len({*values}) == 1 or _is_time(values[0]):
        return values[0]
    each = (it for value in values for it in (value if isinstance(value, tuple) else [value]))
    return tuple(dict.fromkeys(it if type(it) is int else str(it) for it in each))[:MAX_ELEMENTS]
