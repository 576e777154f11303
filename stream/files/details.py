"""The further columns of a table of items. Text cells get the type that their column shows."""

from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

import polars as pl

from ..values import DAY
from .cells import NULL_WORDS, TRUTHS, to_list
from .times import TimeReader

# A few words among prices, such as "on request", do not make the prices text.
LEAST_SHARE_OF_NUMBERS = 0.75
_CURRENCY_OR_SPACE = r"^[$€£¥]|[$€£¥]$| "
_WITH_POINT = r"^[-+]?(\d{1,15}|\d{1,3}(,\d{3})+)?(\.\d+)?([eE][-+]?\d{1,2})?$"
_WITH_COMMA = r"^[-+]?(\d{1,15}|\d{1,3}(\.\d{3})+)(,\d+)?$"
_CODE = r"^0\d"
_ISO_DATE = r"^\d{4}-\d\d-\d\d"
_DATE = r"^(\d{1,4}[-./ ]\w{1,3}[-./ ]\d{1,4}|\w{3} \d{1,2}, \d{4})"


def attribute_values(column: pl.Series, times: TimeReader) -> list[Any]:
    cells, texts = column.to_list(), column.drop_nulls().unique(maintain_order=True)
    values = _truths(texts) or _numbers(texts) or _lists(texts) or _times(texts, times)
    return list(map(dict(zip(texts, values, strict=True)).get, cells)) if values else cells


def _truths(texts: pl.Series) -> list[Any] | None:
    words = texts.str.to_lowercase()
    return list(map(TRUTHS.get, words)) if words.is_in(list(TRUTHS)).all() else None


def _numbers(texts: pl.Series) -> list[Any] | None:
    is_null = texts.is_in(NULL_WORDS)
    bare = texts.str.normalize("NFKC").str.replace_all(_CURRENCY_OR_SPACE, "")
    with_point, with_comma = bare.str.contains(_WITH_POINT), bare.str.contains(_WITH_COMMA)
    could_be_either = (
        with_point.equals(with_comma) and bare.filter(with_point).str.contains(",").any()
    )
    if could_be_either or bare.str.contains(_CODE).any():
        return None
    if with_comma.sum() > with_point.sum():
        plain = bare.str.replace_all(".", "", literal=True).str.replace(",", ".")
        numbers = plain.cast(pl.Float64, strict=False).set(~with_comma, None)
    else:
        numbers = (
            bare.str.replace_all(",", "").cast(pl.Float64, strict=False).set(~with_point, None)
        )
    if numbers.count() < LEAST_SHARE_OF_NUMBERS * len(texts.filter(~is_null)):
        return None
    return [
        text if number is None else int(number) if number.is_integer() else number
        for text, number in zip(texts.set(is_null, None), numbers, strict=True)
    ]


def _lists(texts: pl.Series) -> list[Any] | None:
    if not texts.str.contains(r'^(\[|\{($|[^"]|"[^"]*"[,}]))').all():
        return None
    lists = list(map(to_list, texts))
    return None if None in lists else lists


def _times(texts: pl.Series, times: TimeReader) -> list[Any] | None:
    """ISO 8601 in UTC is a time as it stands. Dates that leave a doubt stay text."""
    if texts.str.contains(_DATE).all() and not (
        times.is_utc and texts.str.contains(_ISO_DATE).all()
    ):
        with suppress(ValueError):
            seconds = times.dates(texts)
            moments = [datetime.fromtimestamp(each, UTC) for each in seconds]
            return moments if (seconds % DAY).any() else [moment.date() for moment in moments]
    return None
