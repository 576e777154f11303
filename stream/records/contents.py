"""What a column's values say of it, whatever its name. Each function takes distinct values."""

import re
import time
from collections.abc import Callable, Collection
from datetime import date, datetime
from functools import lru_cache
from itertools import islice
from typing import Any

from ..actions import usual_name
from ..attributes import words_of
from ..values import DAY, TIME_UNITS
from .conversion import NUMBER, to_flag

NO_TIME, MAYBE_A_DAY, A_DAY, A_MOMENT = range(4)
DATE = r"(\d{1,4}[-./ ](\d{1,2}|[A-Za-z]{3,9})[-./ ]\d{1,4}|[A-Za-z]{3,9} \d{1,2}, \d{4})"

_CLOCK = re.compile(r"\d\d?:\d\d")
_NO_CLOCK = re.compile(r"[T ]00:00(:00(\.0+)?)?\D*$")
_OTHER_DATE = re.compile(
    r".{0,20}(19|20)\d\d\W{1,2}\d\d?:\d\d.{0,50}|.{0,12}\d\d:\d\d.{0,12} (19|20)\d\d"
    r"|(19|20)\d\d(-[01]\d|\d{4}T\d+Z?)|\d\d?-[A-Za-z]{3}-\d\d"
)
"""Such as `Mon, 07 Jan 2013 07:35`, which needs a pattern to be read."""
_YEAR_1992 = 7e8
# A spreadsheet's days of this century, and dates such as 20240131.
_DAYS_AS_NUMBERS = ((36_526, 55_000), (1990_01_01, 2100_01_01))
_VERDICTS = "true|false|yes|no|[tyn]|[a-f][-+]?|(dis)?liked?|up|down|good|bad|positive|negative"
_RATING = re.compile(
    rf"{NUMBER}\s*(/\s*\d+|%|stars?|out of .*)?|[★☆*⭐]+|{_VERDICTS}", re.IGNORECASE
)
_UNDONE = re.compile(r"\b(cancell?ed|refunded|returned|void(ed)?|deleted|failed|declined)\b")
_LONGEST_STATE = 30
EMAIL = re.compile(r"[\w+-]@[\w-]+(\.[\w-]+)*\.(?!png|jpe?g|gif|webp|svg|avif)[a-z]{2,}\b", re.I)
_PHONE = re.compile(
    r"'?\+\d[\d ().-]{7,18}\d|(1[ -])?\(?\d{3}\)?[ .-]\d{3}[ .-]\d{4}"
    r"|0\d{2,4} \d{3,4} ?\d{3,4}|0\d([ .]\d\d){4}"
)
# Names and street addresses have no form by which to know them.
_PERSONAL_NAME = re.compile(
    r"(.* )?(e ?mail|(tele)?phone|fax|address|street|password|iban|ssn|birth ?(day|date)?)"
    r"( ?(address|number|no|line)? ?\d?)|(.* )?(mobile|card) (number|no)|billing .*"
    r"|(.* )?(first|last|sur|shipping|customer|buyer|recipient|contact) ?name|buyer|mobile"
    r"|(shipping|ship( to)?|delivery|customer|buyer) (name|(zip|post(al)?) ?code|zip|city|company)"
)


def share(values: Collection[Any], holds: Callable[[Any], object]) -> float:
    return sum(map(bool, map(holds, values))) / len(values) if values else 0.0


def time_grain(values: Collection[Any]) -> int:
    """One of the constants above, for most of the values."""
    grains = sorted(map(_grain, islice(values, 25)))
    middle = grains[len(grains) // 2] if grains else NO_TIME
    return grains[-1] if middle == A_DAY else middle


def _grain(value: Any) -> int:
    if isinstance(value, date):
        return A_MOMENT if isinstance(value, datetime) else A_DAY
    text = str(value)
    if re.fullmatch(rf"{DATE}([T ,].*)?", text) and re.search(r"(19|20)\d\d|/", text):
        return A_MOMENT if _CLOCK.search(text) and not _NO_CLOCK.search(text) else A_DAY
    if not re.fullmatch(NUMBER, text):
        return MAYBE_A_DAY if _OTHER_DATE.fullmatch(text) else NO_TIME
    number, latest = float(text.replace(",", ".")), time.time() + DAY
    if any(_YEAR_1992 < number / unit < latest for unit in (1, *dict(TIME_UNITS).values())):
        return A_MOMENT
    return MAYBE_A_DAY if any(low <= number < high for low, high in _DAYS_AS_NUMBERS) else NO_TIME


def are_clock_times(values: Collection[Any]) -> bool:
    return share(values, lambda value: isinstance(value, str) and _CLOCK.match(value)) > 0.5


def could_be_ratings(values: Collection[Any]) -> bool:
    return share(values, lambda value: _RATING.fullmatch(str(value))) >= 0.5


def usual_actions(values: Collection[Any]) -> list[str]:
    """The usual name of each that has one."""
    return [name for value in values if isinstance(value, str) and (name := usual_name(value))]


def undone_states(values: Collection[Any]) -> list[str]:
    """Such as `wc-cancelled`, among the states of an order."""
    states = (it for it in values if isinstance(it, str) and len(it) <= _LONGEST_STATE)
    return [state for state in states if _UNDONE.search(words_of(state))]


def are_ever_set(values: Collection[Any]) -> bool:
    return any(to_flag(value) is not False for value in values)


def is_contact(value: Any) -> bool:
    """Whether it is a phone number, or holds an e-mail address."""
    if isinstance(value, list | tuple):
        return any(map(is_contact, value))
    return isinstance(value, str) and bool(
        ("@" in value and EMAIL.search(value)) or _PHONE.fullmatch(value)
    )


@lru_cache(maxsize=4_096)
def is_personal_name(name: str) -> bool:
    spellings = name, name.partition("(")[0]
    return any(_PERSONAL_NAME.fullmatch(words_of(spelling)) for spelling in spellings)
