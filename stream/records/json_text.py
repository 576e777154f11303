"""JSON from outside, within limits that keep a hostile or careless text cheap."""

import re
from contextlib import suppress
from typing import Any

import msgspec
import numpy as np

MAX_EVENT_BYTES = 2**20
MAX_NESTING = 32
_COUNTED_TOGETHER_FROM = 64
JSON_ERRORS = (msgspec.MsgspecError, UnicodeError, RecursionError)

# The closing quote is optional, or a text that lacks it would be scanned again from every quote.
_STRING = re.compile(rb'"[^"\\]*+(?:\\.[^"\\]*+)*+"?', re.DOTALL)
_DEPTH_CHANGE = np.zeros(256, np.int8)
_DEPTH_CHANGE[list(b"[{")], _DEPTH_CHANGE[list(b"]}")] = 1, -1
_decode = msgspec.json.Decoder().decode


class TooLargeError(ValueError):
    pass


def read_json(text: bytes) -> Any:
    if text.count(b"{") + text.count(b"[") > MAX_NESTING and _nesting(text) > MAX_NESTING:
        raise ValueError(f"the JSON is nested more than {MAX_NESTING} deep")
    try:
        return _decode(text)
    except JSON_ERRORS as error:
        raise as_value_error(error) from None


def read_each(texts: list[bytes]) -> list[Any]:
    """`read_json` of each, without a look at the nesting of texts that have few brackets."""
    if len(texts) >= _COUNTED_TOGETHER_FROM and _most_brackets(texts) <= MAX_NESTING:
        with suppress(*JSON_ERRORS):
            return list(map(_decode, texts))
    return list(map(read_json, texts))


def require_small(size: int, what: str = "an event") -> None:
    if size > MAX_EVENT_BYTES:
        raise TooLargeError(f"{what} may have {MAX_EVENT_BYTES:,} bytes, and this has {size:,}")


def as_value_error(error: Exception) -> ValueError:
    if isinstance(error, RecursionError):
        return ValueError(f"the JSON is nested more than {MAX_NESTING} deep")
    if isinstance(error, UnicodeError):
        return ValueError("the JSON is not valid UTF-8")
    return ValueError(f"not valid JSON: {error}")


def _nesting(text: bytes) -> int:
    structure = np.frombuffer(_STRING.sub(b"", text), np.uint8)
    return int(_DEPTH_CHANGE[structure].cumsum(dtype=np.int32).max(initial=0))


def _most_brackets(texts: list[bytes]) -> int:
    """How many any one of them opens."""
    octets = np.frombuffer(b"".join(texts), np.uint8)
    brackets = np.flatnonzero((octets == ord("{")) | (octets == ord("[")))
    ends = np.fromiter(map(len, texts), np.int64, len(texts)).cumsum()
    return int(np.diff(brackets.searchsorted(ends), prepend=0).max())
