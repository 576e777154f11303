"""The further columns of a table of items. Text cells get the type that their column shows."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

import polars as pl

from ..table import Floats
from ..values import DAY
from .cells import NULL_WORDS, TRUTHS, to_list
from .times import SPREADSHEET_DAY_OF_1970, TimeReader

# A few words among prices, such as "on request", do not make the prices text.
LEAST_SHARE_OF_NUMBERS = 0.75
_CURRENCY_OR_SPACE = r"^[$€£¥]|[$€£¥]$| "
# By the decimal mark.
_NUMBERS = {
    ".": r"^[-+]?(\d{1,15}|\d{1,3}(,\d{3})+)?(\.\d+)?([eE][-+]\d{1,2})?$",
    ",": r"^[-+]?(\d{1,15}|\d{1,3}(\.\d{3})+)(,\d+)?$",
}
_CODE = r"^0\d"
_ISO_DATE = r"^\d{4}-\d\d-\d\d"
_DATE = r"^(\d{1,4}[-./ ]\w{1,3}[-./ ]\d{1,4}|\w{3} \d{1,2}, \d{4})"
# Such as "release date", "created at" and "added", but not "sales to date" or "units added".
_NAME_OF_A_DATE = re.compile(
    r".*\b(?<!\bto )(date|datetime|timestamp)\b.*|(release|launch|start|end|expiry)date"
    r"|date(added|created)|\w+(ed|es) (at|on)|(available|valid) (from|since|until)"
    r"|(last )?(added|created|updated|modified|released|published|launched|listed|expires|expiry)"
)
# From 1906 to 2099, since a smaller number may be a year.
_SPREADSHEET_DAYS = (2_200, 73_050)


def attribute_values(
    table: pl.DataFrame, times: TimeReader, from_text: bool
) -> dict[str, list[Any]]:
    if not from_text:
        # A float32's 4.1 would be 4.0999999.
        table = table.with_columns(pl.col(pl.Float32).cast(pl.String).cast(pl.Float64))
        local = pl.selectors.datetime(time_zone=None).dt.replace_time_zone
        zoned = local(times.zone.key, ambiguous="earliest", non_existent="null")
        return table.with_columns(zoned).to_dict(as_series=False)
    distinct = {column.name: column.drop_nulls().unique(maintain_order=True) for column in table}
    mark = _decimal_mark(pl.concat([pl.Series(dtype=pl.String), *distinct.values()]))
    found = table.to_dict(as_series=False)
    for name, texts in distinct.items():
        if (
            values := _truths(texts)
            or _as_dates_if_days(name, _numbers(texts, mark), times)
            or _lists(texts)
            or _times(texts, times)
        ):
            found[name] = list(map(dict(zip(texts, values, strict=True)).get, found[name]))
    return found


def _truths(texts: pl.Series) -> list[Any] | None:
    words = texts.str.to_lowercase()
    return list(map(TRUTHS.get, words)) if words.is_in(list(TRUTHS)).all() else None


def _bare(texts: pl.Series) -> pl.Series:
    return texts.str.normalize("NFKC").str.replace_all(_CURRENCY_OR_SPACE, "")


def _decimal_mark(texts: pl.Series) -> str | None:
    point, comma = (_bare(texts).str.contains(pattern).sum() for pattern in _NUMBERS.values())
    return None if point == comma else "." if point > comma else ","


def _numbers(texts: pl.Series, usual_mark: str | None) -> list[Any] | None:
    """A column that could have either decimal mark, as in 1.200, has that of the other columns."""
    is_null, bare = texts.is_in(NULL_WORDS), _bare(texts)
    mark = _decimal_mark(texts) or usual_mark
    if bare.str.contains(_CODE).any() or (not mark and bare.str.contains(r"\d,\d").any()):
        return None
    plain = bare.str.replace_all("." if mark == "," else ",", "", literal=True).str.replace(
        ",", "."
    )
    is_number = bare.str.contains(_NUMBERS[mark or "."])
    numbers = plain.cast(pl.Float64, strict=False).set(~is_number, None)
    if numbers.count() < LEAST_SHARE_OF_NUMBERS * len(texts.filter(~is_null)):
        return None
    return [
        text if number is None else int(number) if number.is_integer() else number
        for text, number in zip(texts.set(is_null, None), numbers, strict=True)
    ]


def _as_dates_if_days(name: str, values: list[Any] | None, times: TimeReader) -> list[Any] | None:
    """A spreadsheet saves a date that has lost its format as a number of days, such as 45322."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", name).strip().lower()
    if not values or not _NAME_OF_A_DATE.fullmatch(words):
        return values
    days = pl.Series(
        [None if isinstance(value, str) else value for value in values], dtype=pl.Float64
    )
    # Counts of days since 1970, as databases have them, are all smaller.
    if not (days.is_between(*_SPREADSHEET_DAYS).all() and (days >= SPREADSHEET_DAY_OF_1970).any()):
        return values
    dates = iter(_moments(times.spreadsheet_days(days.drop_nulls())))
    return [value if day is None else next(dates) for value, day in zip(values, days, strict=True)]


def _lists(texts: pl.Series) -> list[Any] | None:
    if not texts.str.contains(r'^(\[|\{($|[^"]|"[^"]*"[,}]))').all():
        return None
    lists = list(map(to_list, texts))
    return None if None in lists else lists


def _times(texts: pl.Series, times: TimeReader) -> list[Any] | None:
    """ISO 8601 in UTC is a time as it stands. Dates that leave a doubt stay text."""
    is_ready = times.zone.key == "UTC" and texts.str.contains(_ISO_DATE).all()
    if texts.str.contains(_DATE).all() and not is_ready:
        with suppress(ValueError):
            return _moments(times.dates(texts))
    return None


def _moments(seconds: Floats) -> list[Any]:
    moments = [datetime.fromtimestamp(each, UTC) for each in seconds]
    return moments if (seconds % DAY).any() else [moment.date() for moment in moments]
