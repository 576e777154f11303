"""The values that events are made of (ids, ratings, times), checked one at a time."""

import math
import re
import reprlib
import time
from collections.abc import Iterable
from datetime import UTC, date, datetime, tzinfo
from decimal import Decimal
from numbers import Integral, Real
from typing import Any, NamedTuple, Self
from zoneinfo import ZoneInfo

import msgspec

MAX_ID_LENGTH = 256
# Keeps sums of squared hundredths inside int64 for two million co-ratings of one pair.
MAX_RATING = 10_000
DAY = 86_400.0
MAX_AHEAD = 300.0
"""The seconds by which a time may be ahead of the clock."""
# From which size a number is in nanoseconds, microseconds or milliseconds, and how many of them
# make a second. Each size is 1973 in its own unit, and the year 5138 in the next.
TIME_UNITS = ((1e17, 1e9), (1e14, 1e6), (1e11, 1e3))
EARLIEST_TIME = datetime(1900, 1, 1, tzinfo=UTC).timestamp()
# By a float's size in bytes, the whole number from which it cannot tell neighbours apart.
INEXACT_FROM = {2: 2**11, 4: 2**24, 8: 2**53}

shown = reprlib.repr


def listed(names: Iterable[str]) -> str:
    return ", ".join(map(shown, list(names)[:20]))


def with_plain_minus(text: str) -> str:
    """`-2` for the ways in which spreadsheets and ledgers write it, such as `(2)` and `2-`."""
    return re.sub(r"^(?:\u2212(.+)|\((\D{0,4}\d[^()]*)\)|([\d.,]*\d)-)$", r"-\1\2\3", text)


def to_number(value: Any, name: str) -> float:
    """A finite float. Booleans and text are not numbers."""
    if type(value) in (float, int) or (
        isinstance(value, Real | Decimal) and not isinstance(value, bool)
    ):
        try:
            if math.isfinite(value):
                return float(value)
        except OverflowError:
            raise ValueError(f"{name} is too large") from None
    raise ValueError(f"{name} must be a finite number, not {shown(value)}")


def to_text(value: Any, name: str, max_length: int) -> str:
    if not isinstance(value, str):
        raise ValueError(f"{name} must be text, not {shown(value)}")
    if len(value) > max_length:
        raise ValueError(f"{name} is longer than {max_length:,} characters")
    if not value.isascii():
        try:
            value.encode()
        except UnicodeEncodeError:
            raise ValueError(f"{name} is not valid Unicode") from None
    return str(value)


def to_id(value: Any, name: str = "id") -> str:
    """The id as a string: `7`, `7.0` and `"7"` are one id, and `"007"` is another."""
    if type(value) is str:
        if 0 < len(value) <= MAX_ID_LENGTH and value.isascii():
            return value
    elif type(value) is int and -(2**64) < value < 2**64:
        return str(value)
    if not isinstance(value, str):
        if isinstance(value, bool) or not isinstance(value, Real) or not _is_whole(value):
            raise ValueError(f"{name} must be text or a whole number, not {shown(value)}")
        inexact_from = INEXACT_FROM.get(getattr(value, "itemsize", 8), INEXACT_FROM[8])
        if not isinstance(value, Integral) and abs(float(value)) >= inexact_from:
            raise ValueError(f"{name} {value:.0f} has lost digits as a float; give it as text")
        value = str(int(value) if isinstance(value, Integral) else math.floor(value))
    if not value:
        raise ValueError(f"{name} is empty")
    return to_text(value, name, MAX_ID_LENGTH)


def _is_whole(value: Any) -> bool:
    return isinstance(value, Integral) or float(value).is_integer()


def to_count(value: Any, name: str = "n") -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or value < 0:
        raise ValueError(f"{name} must be a whole number, 0 or more, not {shown(value)}")
    return min(int(value), 2**62)


def to_time(value: Any, now: float | None = None, zone: tzinfo = UTC) -> float:
    """Unix seconds from seconds to nanoseconds, ISO 8601 or a datetime (in `zone` if it has none).

    A time more than `MAX_AHEAD` after `now`, by default the local clock, is refused.
    """
    if isinstance(value, str):
        value = _read_time_text(value)
    if isinstance(value, date):
        moment = value if isinstance(value, datetime) else datetime(*value.timetuple()[:3])
        seconds = moment.replace(tzinfo=moment.tzinfo or zone).timestamp()
    else:
        seconds = to_number(value, "timestamp")
        for size, per_second in TIME_UNITS:
            if seconds >= size:
                seconds /= per_second
                break
    if seconds > (time.time() if now is None else now) + MAX_AHEAD:
        written = value if isinstance(value, date) else shown(value)
        raise ValueError(
            f"timestamp {written} is more than {MAX_AHEAD / 60:g} minutes ahead; "
            "the likely cause is a local time given without its time zone"
        )
    if seconds < EARLIEST_TIME:
        raise ValueError(f"timestamp {shown(value)} is before 1900")
    return seconds


def zone_named(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise ValueError(
            f"there is no time zone {shown(name)}; give a name such as Europe/Paris"
        ) from None


def _read_time_text(text: str) -> float | datetime:
    try:
        return float(text)
    except ValueError:
        try:
            return datetime.fromisoformat(text)
        except ValueError:
            raise ValueError(
                f"timestamp must be Unix time or ISO 8601, not {shown(text)}"
            ) from None


class Scale(NamedTuple):
    """The lowest and the highest rating."""

    low: float
    high: float

    @classmethod
    def of(cls, bounds: Any) -> Self:
        try:
            low, high = (round(to_number(bound, "scale"), 2) for bound in bounds)
        except (TypeError, ValueError):
            raise ValueError(f"scale must be two numbers, not {shown(bounds)}") from None
        if not -MAX_RATING <= low < high <= MAX_RATING:
            raise ValueError(
                f"scale must run from low to high within ±{MAX_RATING:,}, not {low:g} to {high:g}"
            )
        return cls(low, high)

    def rating(self, value: Any) -> float:
        """The rating rounded to two decimals. One outside the scale is refused."""
        rating = to_number(value, "rating")
        if abs(rating) <= 2 * MAX_RATING:
            rating = round(rating * 100) / 100
        if not self.low <= rating <= self.high:
            raise ValueError(f"rating {rating:g} is outside the scale {self}")
        return rating

    def __str__(self) -> str:
        return f"{self.low:g} to {self.high:g}"


def refuse_series_of_scores(hits: Any) -> None:
    """A pandas Series is read as a column of ids, which would lose the ids in its index."""
    if not (hasattr(hits, "keys") and hasattr(hits, "dtype")):
        return
    if hits.dtype.kind == "f" or (hits.dtype.kind in "iu" and hits.index.dtype.kind == "O"):
        raise ValueError("a Series may hold hits or their scores: give list(it) or dict(it)")


def _as_builtin(value: Any) -> Any:
    """What Python callers give that JSON does not know: arrays, columns and their scalars."""
    if isinstance(value, date):
        return value.isoformat()
    if hasattr(value, "tolist"):
        is_time = getattr(getattr(value, "dtype", None), "kind", "") == "M"
        # Nanoseconds would come as a bare number.
        return (value.astype("datetime64[us]") if is_time else value).tolist()
    if hasattr(value, "keys"):
        return dict(value)
    if isinstance(value, Iterable):
        return list(value)
    raise ValueError(f"{shown(value)} cannot be sent as JSON")


to_json = msgspec.json.Encoder(enc_hook=_as_builtin, decimal_format="number").encode
