"""The body of an HTTP post to checked events."""

import codecs
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import msgspec

from ..events import Event, parse_event
from ..table import Table
from ..values import Scale
from .json_text import (
    JSON_ERRORS,
    TooLargeError,
    as_value_error,
    read_each,
    read_json,
    require_small,
)
from .tables import TABLE_FROM, as_table, column_reader, gather_tables

MAX_BODY_EVENTS = 100_000
# Larger events are built one at a time, so that what they hold beside the event is freed at once.
SMALL_EVENT_BYTES = 1_024


class _AnyObject(msgspec.Struct, gc=False):
    """Decoding this checks an object's syntax and builds nothing of it."""


_objects = msgspec.json.Decoder(list[_AnyObject])
_elements = msgspec.json.Decoder(list[msgspec.Raw])
_ARRAY = re.compile(rb"\s*\[")
_NOT_AN_OBJECT = re.compile(r"Expected `object`, got `(\w+)` - at `\$\[(\d+)\]`")


def decode_body(body: bytes, scale: Scale, now: float | None = None) -> Sequence[Event | Table]:
    """One event or an array of them. The `ValueError` names the first bad event and its field.

    An event with no time takes `now`, and without that stays untimed. Too many events, or one
    that is too large, give a `TooLargeError`.
    """
    body = body.removeprefix(codecs.BOM_UTF8)
    texts = _split(body) if _ARRAY.match(body) else [body]
    if len(texts) >= TABLE_FROM and max(map(len, texts)) <= SMALL_EVENT_BYTES:
        with suppress(ValueError):
            column = column_reader(read_each(list(map(bytes, texts))))
            if column and (table := as_table(column, scale, now)):
                return [table]
    events: list[Event] = []
    for text in texts:
        try:
            require_small(len(text))
            events.append(parse_event(read_json(bytes(text)), scale, now))
        except ValueError as error:
            kind = TooLargeError if isinstance(error, TooLargeError) else ValueError
            raise kind(f"event {len(events)}: {error}") from None
    return list(gather_tables(events))


def _split(body: bytes) -> list[Any]:
    try:
        if len(_objects.decode(body)) > MAX_BODY_EVENTS:
            raise TooLargeError(f"send at most {MAX_BODY_EVENTS:,} events at once")
        return _elements.decode(body)
    except JSON_ERRORS as error:
        if found := _NOT_AN_OBJECT.match(str(error)):
            kind, position = found[1].replace("array", "a nested array"), found[2]
            raise ValueError(f"event {position}: an event must be an object, not {kind}") from None
        raise as_value_error(error) from None
