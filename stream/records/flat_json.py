"""JSON objects that are all alike and hold no others, read straight to columns.

Most topics and bulk posts are such, and a dict for each object would take twice as long.
"""

from collections.abc import Sequence
from functools import lru_cache
from operator import attrgetter
from typing import Any

import msgspec

from .json_text import JSON_ERRORS, MAX_EVENT_BYTES
from .tables import Column

MAX_FIELDS = 64
_Scalar = str | int | float | bool | None
_read_flat = msgspec.json.Decoder(dict[str, _Scalar]).decode


def flat_columns(texts: Sequence[Any]) -> Column | None:
    """None unless each text is an object with the same fields as the first, all of them scalars."""
    try:
        if max(map(len, texts)) > MAX_EVENT_BYTES:
            return None
        names = tuple(_read_flat(texts[0]))
        if len(names) > MAX_FIELDS:
            return None
        decoder, getters = _reader_of(names)
        objects = list(map(decoder.decode, texts))
    except (*JSON_ERRORS, TypeError, ValueError):  # A tombstone is None, and has no length.
        return None
    return lambda name: list(map(getters[name], objects)) if name in getters else None


@lru_cache(maxsize=64)
def _reader_of(names: tuple[str, ...]) -> tuple[msgspec.json.Decoder[Any], dict[str, Any]]:
    # JSON allows names that Python does not.
    name_of = {f"field_{number}": name for number, name in enumerate(names)}
    fields: list[Any] = [(field, _Scalar) for field in name_of]
    flat = msgspec.defstruct("Flat", fields, rename=name_of, forbid_unknown_fields=True, gc=False)
    return msgspec.json.Decoder(flat), {name: attrgetter(field) for field, name in name_of.items()}
