"""The further fields that a rating or an interaction may have."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from .values import shown, to_id, to_number, to_text

MAX_SEGMENT_LENGTH = 64
MAX_SEGMENTS = 1_000
MAX_FINGERPRINT_LENGTH = 1_000
MAX_REVENUE = 1e12


def to_verified(value: Any) -> bool:
    if isinstance(value, Iterable) or value not in (True, False):
        raise ValueError(f"verified must be true or false, not {shown(value)}")
    return bool(value)


def to_fingerprint(value: Any) -> str:
    if isinstance(value, str):
        return to_text(value, "fingerprint", MAX_FINGERPRINT_LENGTH)
    try:
        return to_id(value, "fingerprint")
    except ValueError:  # That error would quote it.
        raise ValueError("fingerprint must be text, or a whole number that is exact") from None


def to_segment(value: Any) -> str:
    return to_text(to_id(value, "segment"), "segment", MAX_SEGMENT_LENGTH)


def to_revenue(value: Any) -> float:
    if abs(revenue := to_number(value, "revenue")) > MAX_REVENUE:
        raise ValueError(f"revenue must be within {MAX_REVENUE:,.0f} of zero, not {revenue:g}")
    return revenue


CHECKS: dict[str, Callable[[Any], Any]] = {
    "verified": to_verified,
    "fingerprint": to_fingerprint,
    "segment": to_segment,
    "revenue": to_revenue,
}
EXTRAS = tuple(CHECKS)
"""Those of an interaction."""
RATING_EXTRAS = ("verified", "fingerprint")


def to_extra(name: str, value: Any) -> Any:
    """The checked value. None stands for all that says nothing: false, zero, "" and NaN."""
    if value is None or (isinstance(value, str | float) and (value == "" or value != value)):
        return None
    return CHECKS[name](value) or None


def extras_in(fields: Mapping[Any, Any] | None, names: tuple[str, ...]) -> dict[str, Any]:
    if not fields or fields.keys().isdisjoint(names):
        return {}
    return {name: to_extra(name, fields[name]) for name in names if name in fields}
