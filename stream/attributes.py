"""The attributes of an item: further fields of its events, which lists can be filtered by."""

import logging
import math
import re
import sys
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, date, datetime
from decimal import Decimal
from functools import lru_cache
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any

from .values import shown, to_text

if TYPE_CHECKING:
    from price_parser import Price

MAX_ATTRIBUTES = 1_000
MAX_NAME_LENGTH = 256
MAX_VALUE_LENGTH = 2_048
MAX_ELEMENTS = 1_000
MAX_WARNINGS = 100

Scalar = bool | int | float | str
Attribute = Scalar | tuple[int | str, ...]
"""A time is ISO 8601 text, which every format carries unchanged."""

_ISO_TIME = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d.*)?", re.ASCII)
_LONGEST_AMOUNT = 32
_AMOUNT_NAME = re.compile(
    r".*(price|cost|amount|msrp|rrp|\bfee|weight|stock|quantity|qty|\brating)s?( [a-z]{3})?"
)
_AMOUNT = re.compile(r"(-?)([^\d\s-]{0,6}+)\s*+(-?)(\d(?:[.,'\s]?\d)*+)\s*+([^\d.,'\s]\D{0,5})?")
_DECIMAL = re.compile(r"-?(0|[1-9]\d{0,14})(\.\d+)?", re.ASCII)
_STORABLE_INTEGERS = range(-(2**63), 2**64)
_warned_of: set[str] = set()


def parse_attributes(fields: Iterable[tuple[Any, Any]]) -> dict[str, Attribute | None]:
    """None removes an attribute. A record may carry more than we can use, which is no fault."""
    attributes: dict[str, Attribute | None] = {}
    for given, value in fields:
        try:
            name = _to_name(given)
            # A value that cannot be kept still ends the one before it.
            attributes[name] = None
            attributes[name] = _to_attribute(as_amount(name, value))
        except ValueError as error:
            _warn_once(shown(given), str(error))
        except TypeError:
            _warn_once(shown(given), "it is not a number, text, boolean, time or list of text")
        if len(attributes) > MAX_ATTRIBUTES:
            raise ValueError(f"an item event has more than {MAX_ATTRIBUTES:,} attributes")
    return attributes


def as_amount(name: str, value: Any) -> Any:
    """Text such as `14,00 kr` as its number, and under a name such as `price` also `9.50`."""
    if type(value) is not str or len(value) > _LONGEST_AMOUNT:
        return value
    if not (found := _AMOUNT.fullmatch(value.strip())):
        return value
    sign, before, later_sign, digits, after = found.groups("")
    if before or after:
        if not _is_currency((before + after).strip(" .")):
            return value
    elif not is_amount_name(name) or re.match(r"0\d|\d{16}", digits):
        return value
    is_plain = not (before or after) and _DECIMAL.fullmatch(digits)
    amount = float(digits) if is_plain else _price_in(digits).amount_float
    if amount is None:
        return value
    amount = -amount if sign or later_sign else amount
    return int(amount) if amount.is_integer() else amount


@lru_cache(maxsize=4_096)
def _is_currency(mark: str) -> bool:
    return (_price_in(f"1 {mark} ").currency or "").strip(" .") == mark


def _price_in(text: str) -> "Price":
    from price_parser import Price  # Most streams have no price in text.

    return Price.fromstring(text)


@lru_cache(maxsize=4_096)
def is_amount_name(name: str) -> bool:
    return _AMOUNT_NAME.fullmatch(words_of(re.sub(r"\(.*\)", "", name))) is not None


def words_of(name: str) -> str:
    """`in stock` for `inStock`, `in_stock` and `In stock?`."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", name).strip().lower()


def to_scalar(value: Any) -> Scalar | None:
    """None for what stands for no value, such as NaN; `TypeError` for any other kind."""
    if isinstance(value, str):
        return to_text(value, "the text", MAX_VALUE_LENGTH)
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, int | Integral) and int(value) in _STORABLE_INTEGERS:
        return int(value)
    if isinstance(value, float | Real | Decimal):
        with suppress(OverflowError):
            return float(value) if math.isfinite(value) else None
        raise ValueError("the number is too large")
    if isinstance(value, date):
        is_missing = value != value  # pandas's NaT
        return None if is_missing else value.isoformat()
    if getattr(value, "shape", None) == () and value.dtype.kind in "bM":  # numpy's
        return to_scalar(value.astype("M8[us]").item() if value.dtype.kind == "M" else value.item())
    raise TypeError


def comparable(value: Scalar) -> Scalar:
    """A time as Unix seconds, in UTC if it names no zone; anything else as it is."""
    if isinstance(value, str) and _ISO_TIME.fullmatch(value):
        with suppress(ValueError):
            moment = datetime.fromisoformat(value)
            return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    return value


def _to_name(name: Any) -> str:
    if not isinstance(name, str) or not name or name.startswith("$"):
        raise ValueError("a name must be text that does not start with $")
    return sys.intern(to_text(name, "the name", MAX_NAME_LENGTH))


def _to_attribute(value: Any) -> Attribute | None:
    if not isinstance(value, list | tuple) and getattr(value, "ndim", 0) != 1:
        return to_scalar(value)
    if len(value) > MAX_ELEMENTS:
        raise ValueError(f"the list has more than {MAX_ELEMENTS:,} elements")
    return tuple(_to_element(element) for element in value if element is not None)


def _to_element(value: Any) -> int | str:
    element = to_scalar(value)
    if isinstance(element, bool) or not isinstance(element, int | str):
        raise TypeError
    return element


def _warn_once(name: str, reason: str) -> None:
    """Fields may be named by ids, which must not fill the log."""
    if len(_warned_of) < MAX_WARNINGS and name not in _warned_of:
        _warned_of.add(name)
        logging.getLogger("trustream").warning("An item's field %s is left out: %s.", name, reason)
