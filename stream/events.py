"""The five kinds of event, and the one parser that checks them."""

from collections.abc import Iterable, Mapping
from typing import Any

from msgspec import Struct

from .values import Scale, shown, to_id, to_number, to_text, to_time

MAX_TITLE_LENGTH = 1_000
MAX_TEXT_LENGTH = 100_000
MAX_TAGS = 1_000
MAX_TAG_LENGTH = 256


class _Event(Struct, tag_field="type", tag=str.lower, omit_defaults=True, gc=False):
    """Timestamps are Unix seconds; None leaves the time to whoever applies the event."""


class Rating(_Event):
    user: str
    item: str
    rating: float
    timestamp: float | None = None


class Delete(_Event):
    user: str
    item: str
    timestamp: float | None = None


class Forget(_Event):
    user: str
    timestamp: float | None = None


class Item(_Event):
    """Details of an item. A field left as None keeps its current value."""

    item: str
    title: str | None = None
    tags: tuple[str, ...] | None = None
    text: str | None = None
    hidden: bool | None = None
    timestamp: float | None = None


class Trust(_Event):
    """How far `user` trusts `trustee`, from 0 to 1. Zero withdraws the statement."""

    user: str
    trustee: str
    value: float = 1.0
    timestamp: float | None = None


Event = Rating | Delete | Forget | Item | Trust
ITEM_FIELDS = ("title", "tags", "text", "hidden")


def parse_event(fields: Any, scale: Scale, now: float | None = None) -> Event:
    """Check one event given as a mapping; the `ValueError` names the field at fault.

    A service passes `now`, the time of arrival or of the Kafka record: an event with no time, or
    one less than a day ahead, gets that time. Fields that the event does not use are ignored.
    """
    if type(fields) is not dict and not isinstance(fields, Mapping):
        raise ValueError(f"an event must be an object, not {shown(fields)}")
    timestamp = now
    if (given := fields.get("timestamp")) is not None:
        timestamp = to_time(given, now) if now is None else min(to_time(given, now), now)
    try:
        match fields.get("type", "rating"):
            case "rating":
                user, item = to_id(fields["user"], "user"), to_id(fields["item"], "item")
                return Rating(user, item, scale.rating(fields["rating"]), timestamp)
            case "delete":
                user, item = to_id(fields["user"], "user"), to_id(fields["item"], "item")
                return Delete(user, item, timestamp)
            case "forget":
                return Forget(to_id(fields["user"], "user"), timestamp)
            case "item":
                return _parse_item(fields, timestamp)
            case "trust":
                return _parse_trust(fields, timestamp)
            case other:
                raise ValueError(
                    f"type must be rating, delete, forget, item or trust, not {shown(other)}"
                )
    except KeyError as missing:
        raise ValueError(f"{missing.args[0]} is missing") from None


def parse_events(events: Iterable[Any], scale: Scale, now: float | None = None) -> list[Event]:
    """Check every event; the `ValueError` names the first bad one, counting from 0."""
    parsed: list[Event] = []
    for fields in events:
        try:
            parsed.append(parse_event(fields, scale, now))
        except ValueError as error:
            raise ValueError(f"event {len(parsed)}: {error}") from None
    return parsed


def _parse_item(fields: Mapping[str, Any], timestamp: float | None) -> Item:
    event = Item(to_id(fields["item"], "item"), timestamp=timestamp)
    title, tags, text, hidden = map(fields.get, ITEM_FIELDS)
    if title is not None:
        event.title = to_text(title, "title", MAX_TITLE_LENGTH)
    if text is not None:
        event.text = to_text(text, "text", MAX_TEXT_LENGTH)
    if tags is not None:
        if not isinstance(tags, list | tuple) or len(tags) > MAX_TAGS:
            raise ValueError(f"tags must be a list of at most {MAX_TAGS:,} texts")
        event.tags = tuple(dict.fromkeys(to_text(tag, "tag", MAX_TAG_LENGTH) for tag in tags))
    if hidden is not None and not isinstance(hidden, bool):
        raise ValueError(f"hidden must be true or false, not {shown(hidden)}")
    event.hidden = hidden
    return event


def _parse_trust(fields: Mapping[str, Any], timestamp: float | None) -> Trust:
    user, trustee = to_id(fields["user"], "user"), to_id(fields["trustee"], "trustee")
    value = to_number(fields.get("value", 1.0), "value")
    if not 0 <= value <= 1:
        raise ValueError(f"value must be from 0 to 1, not {value:g}")
    return Trust(user, trustee, round(value * 100) / 100, timestamp)
