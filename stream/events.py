"""The six kinds of event, and the one parser that checks them."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from .attributes import Attribute, parse_attributes
from .tabular import Row
from .values import Scale, shown, to_id, to_number, to_text, to_time

MAX_TITLE_LENGTH = 1_000
MAX_TEXT_LENGTH = 100_000
MAX_TAGS = 1_000
MAX_TAG_LENGTH = 256
MAX_COUNT = 1_000_000
PARTITION_STRIDE = 1 << 16
"""A model knows a Kafka partition as its topic's number times this, plus its own."""
DEFAULT_ACTION = "view"
RATING_ACTION = "rating"
"""What a delete names to remove the rating alone. No interaction may have it."""


class _Event(Row, tag_field="type", tag=str.lower, omit_defaults=True, gc=False):
    """Timestamps are Unix seconds; None leaves the time to whoever applies the event.

    An `id` is the sender's name for the event, which makes it safe to send again.
    """


class Rating(_Event):
    user: str
    item: str
    rating: float
    timestamp: float | None = None
    id: str | None = None


class Interaction(_Event):
    """Something that a user did with an item, `count` times."""

    user: str
    item: str
    action: str
    timestamp: float | None = None
    id: str | None = None
    count: int = 1


class Delete(_Event):
    """Removes the user's rating of the item and interactions with it, or those of one action."""

    user: str
    item: str
    timestamp: float | None = None
    id: str | None = None
    action: str | None = None


class Forget(_Event):
    user: str
    timestamp: float | None = None
    id: str | None = None


class Item(_Event):
    """Details of an item. A field left as None keeps its value; an attribute of None is removed.

    `deleted` removes all details, and keeps the item out of lists until it is described again.
    """

    item: str
    title: str | None = None
    tags: tuple[str, ...] | None = None
    text: str | None = None
    hidden: bool | None = None
    timestamp: float | None = None
    id: str | None = None
    attributes: dict[str, Attribute | None] | None = None
    deleted: bool = False


class Trust(_Event):
    """How far `user` trusts `trustee`, from 0 to 1. Zero withdraws the statement."""

    user: str
    trustee: str
    value: float = 1.0
    timestamp: float | None = None
    id: str | None = None


Event = Rating | Interaction | Delete | Forget | Item | Trust
ITEM_FIELDS = ("title", "tags", "text", "hidden")
_NOT_ATTRIBUTES = frozenset(("type", "item", "user", "timestamp", "id", *ITEM_FIELDS))


def parse_event(fields: Any, scale: Scale, now: float | None = None) -> Event:
    """Check one event given as a mapping; the `ValueError` names the field at fault.

    `now` is a Kafka record's time, which an event with no time of its own gets. A time is never
    changed. Further fields are an item's attributes, and are ignored on other events.
    """
    if type(fields) is not dict and not isinstance(fields, Mapping):
        raise ValueError(f"an event must be an object, not {shown(fields)}")
    given_time, given_id, action = fields.get("timestamp"), fields.get("id"), fields.get("action")
    timestamp = now if given_time is None else to_time(given_time, now)
    event_id = None if given_id is None else to_id(given_id, "id")
    is_interaction = action is not None and fields.get("rating") is None
    try:
        match fields.get("type", "interaction" if is_interaction else "rating"):
            case "rating":
                user, item = to_id(fields["user"], "user"), to_id(fields["item"], "item")
                return Rating(user, item, scale.rating(fields["rating"]), timestamp, event_id)
            case "interaction":
                user, item = to_id(fields["user"], "user"), to_id(fields["item"], "item")
                count = to_repeats(fields.get("count"))
                return Interaction(user, item, to_action(action), timestamp, event_id, count)
            case "delete":
                user, item = to_id(fields["user"], "user"), to_id(fields["item"], "item")
                action = None if action is None else to_id(action, "action").casefold()
                return Delete(user, item, timestamp, event_id, action)
            case "forget":
                return Forget(to_id(fields["user"], "user"), timestamp, event_id)
            case "item":
                return _parse_item(fields, timestamp, event_id)
            case "trust":
                return _parse_trust(fields, timestamp, event_id)
            case other:
                raise ValueError(
                    "type must be rating, interaction, delete, forget, item or trust,"
                    f" not {shown(other)}"
                )
    except KeyError as missing:
        raise ValueError(f"{missing.args[0]} is missing") from None


def to_action(value: Any) -> str:
    """An action's name in lower case; a view if there is none."""
    action = DEFAULT_ACTION if value is None else to_id(value, "action").casefold()
    if action == RATING_ACTION:
        raise ValueError("rating is missing")
    return action


def to_repeats(value: Any) -> int:
    """An interaction's count; 1 if there is none."""
    count = 1 if value is None else to_number(value, "count")
    if count % 1 or not 1 <= count <= MAX_COUNT:
        raise ValueError(f"count must be a whole number from 1 to {MAX_COUNT:,}, not {count:g}")
    return int(count)


def parse_events(events: Iterable[Any], scale: Scale, now: float | None = None) -> list[Event]:
    """Check every event; the `ValueError` names the first bad one, counting from 0."""
    parsed: list[Event] = []
    for fields in events:
        try:
            parsed.append(parse_event(fields, scale, now))
        except ValueError as error:
            raise ValueError(f"event {len(parsed)}: {error}") from None
    return parsed


def _parse_item(fields: Mapping[str, Any], timestamp: float | None, event_id: str | None) -> Item:
    event = Item(to_id(fields["item"], "item"), timestamp=timestamp, id=event_id)
    if fields.get("deleted") is True:
        event.deleted = True
        return event
    if str(deleted := fields.get("deleted")).lower() in ("true", "1"):
        raise ValueError(f"deleted must be true or false, not {shown(deleted)}")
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
    event.attributes = parse_attributes(_further_fields(fields)) or None
    return event


def _further_fields(fields: Mapping[str, Any]) -> Iterator[tuple[Any, Any]]:
    """Those beside the item's own, and those under `attributes`, where an `Item` has them."""
    for name, value in fields.items():
        if name == "attributes" and isinstance(value, Mapping):
            yield from (field for field in value.items() if field[0] not in ITEM_FIELDS)
        elif name not in _NOT_ATTRIBUTES:
            yield name, value


def _parse_trust(fields: Mapping[str, Any], timestamp: float | None, event_id: str | None) -> Trust:
    user, trustee = to_id(fields["user"], "user"), to_id(fields["trustee"], "trustee")
    value = to_number(fields.get("value", 1.0), "value")
    if not 0 <= value <= 1:
        raise ValueError(f"value must be from 0 to 1, not {value:g}")
    return Trust(user, trustee, round(value * 100) / 100, timestamp, event_id)
