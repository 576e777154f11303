"""Values as tables and other people's records write them, to the values of our events.

Files and topics both convert by these. An attribute's amounts are read in `attributes`.
"""

import ast
import csv
import math
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import msgspec

from ..actions import usual_name
from ..attributes import as_amount
from ..events import to_repeats
from ..extras import to_extra
from ..values import shown, to_number, with_plain_minus

NUMBER = r"[-+]?(\d+([.,]\d*)?|\.\d+)([eE][-+]?\d+)?"
TRUTHS = dict.fromkeys(("true", "t", "yes", "y"), True) | dict.fromkeys(
    ("false", "f", "no", "n"), False
)
_FLAGS = TRUTHS | {"1": True, "0": False, "1.0": True, "0.0": False}
_NO_TAGS = (None, "", "\\N", "NULL", "null", "(no genres listed)", "unknown")
_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}([,\s]\d{3})+")


def is_number(text: str) -> bool:
    return re.fullmatch(NUMBER, text) is not None


def given(value: Any, name: str) -> Any:
    if value is None:
        raise ValueError(f"{name} is missing")
    return value


def number(value: Any, name: str) -> Any:
    """The number that a text spells, with a decimal point or comma. Others stay as they are."""
    if not isinstance(given(value, name), str):
        return value
    if not is_number(value := with_plain_minus(value)):
        raise ValueError(f"{name} must be a number, not {shown(value)}")
    if re.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}", value):
        raise ValueError(
            f"the comma in {name} {value} could mark decimals or thousands; use a point"
        )
    return float(value.replace(",", "."))


def signed_count(value: Any) -> int:
    """Negative for a cancellation, and zero where nothing happened. 12.5 hours count as 13."""
    if isinstance(value, str) and _THOUSANDS.fullmatch(value := with_plain_minus(value)):
        value = re.sub(r"[,\s]", "", value)
    count = 1.0 if value is None else to_number(number(value, "count"), "count")
    return int(math.copysign(to_repeats(math.ceil(abs(count))), count)) if count else 0


def cancellation_of(action: str) -> str:
    """The action that a negative count of this one stands for."""
    usual = usual_name(action)
    if usual in ("return", "refund", "remove_from_cart"):
        return action
    return "remove_from_cart" if usual == "cart" else "return"


def to_flag(value: Any) -> Any:
    """True or False for what spells one. Others stay as they are."""
    return _FLAGS.get(str(value).lower(), value)


def extra(name: str, value: Any) -> Any:
    """A further field of a rating or an interaction, checked; None for none."""
    if name == "verified":
        value = to_flag(value)
    elif name == "revenue" and isinstance(value, str) and value:
        value = number(as_amount("price", value), name)
    return to_extra(name, value)


def is_extra(name: str, value: Any) -> bool:
    try:
        extra(name, value)
    except ValueError:
        return False
    return True


def to_words(value: Any) -> Any:
    """A title or a text, which may come as a number or as a list of paragraphs."""
    if isinstance(value, list) and all(isinstance(part, str) for part in value):
        return " ".join(value)
    return str(value) if type(value) is int else value


def to_list(text: str) -> Any:
    """A list as PostgreSQL, JSON or Python writes it, or None."""
    if text.startswith("{") and text.endswith("}"):
        with suppress(csv.Error):
            return next(csv.reader([text[1:-1]], escapechar="\\", skipinitialspace=True), [])
    if text.startswith("[") and text.endswith("]"):
        with suppress(ValueError, RecursionError, msgspec.DecodeError):
            return msgspec.json.decode(text)
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return ast.literal_eval(text)
        return [part.strip() for part in text[1:-1].split(",")]
    return None


def to_tags(value: Any) -> Any:
    """A list; a written one; or text between bars or line ends, or else commas or semicolons."""
    if isinstance(value, str):
        parts = re.split(r"[|\n]" if "|" in value or "\n" in value.strip() else "[,;]", value)
        written = to_list(value.strip())
        value = list(map(str.strip, parts)) if written is None else written
    elif type(value) is int:
        value = [value]
    if not isinstance(value, list | tuple):
        return value
    return [str(tag) if type(tag) is int else tag for tag in value if tag not in _NO_TAGS]


_DETAILS: dict[str, Callable[[Any], Any]] = {"tags": to_tags, "title": to_words, "text": to_words}
_DETAILS |= {"hidden": to_flag, "deleted": to_flag}


def with_details(item: dict[str, Any]) -> dict[str, Any]:
    """An item's fields, with its own details converted."""
    return item | {name: to(item[name]) for name, to in _DETAILS.items() if name in item}
