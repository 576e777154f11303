"""The further fields that a rating or an interaction may have."""

import os
import re
from collections.abc import Callable, Iterable, Mapping
from hashlib import blake2b
from typing import Any

from .values import shown, to_id, to_number, to_text

MAX_SEGMENT_LENGTH = 64
MAX_SEGMENTS = 1_000
MAX_FINGERPRINT_LENGTH = 1_000
MAX_REVENUE = 1e12
FINGERPRINT_KEY = "TRUSTREAM_FINGERPRINT_KEY"
"""The environment variable with the key under which fingerprints are hashed."""
_HASHED = re.compile(r"hash:([0-7][0-9a-f]{15})")


def to_verified(value: Any) -> bool:
    if isinstance(value, Iterable) or value not in (True, False):
        raise ValueError(f"verified must be true or false, not {shown(value)}")
    return bool(value)


def to_fingerprint(value: Any) -> str:
    if isinstance(value, str):
        return to_text(value, "fingerprint", MAX_FINGERPRINT_LENGTH)
    return to_id(value, "fingerprint")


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


def fingerprint_hash(fingerprint: str) -> int:
    """63 bits and never 0. One that `written_hash` has written is not hashed again."""
    if hashed := _HASHED.fullmatch(fingerprint):
        return int(hashed[1], 16) or 1
    key = blake2b(os.fsencode(os.getenv(FINGERPRINT_KEY, ""))).digest()
    return int.from_bytes(blake2b(fingerprint.encode(), key=key, digest_size=8).digest()) >> 1 or 1


def written_hash(hashed: int) -> str:
    """A fingerprint as exports and the service's own topic have it."""
    return f"hash:{hashed:016x}"
