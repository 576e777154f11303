"""The types of event. Each class has its fields, its checks, and its key in a topic.

`state/writing/changes.py` turns each into a change to the tables. A `Document` needs nothing there.
"""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Self, TypeVar, get_args

import msgspec

from .attributes import Attribute, parse_attributes
from .extras import EXTRAS, RATING_EXTRAS, extras_in
from .shelves import LISTS, MAX_SHELF_BYTES, METRICS, to_choice, to_object, to_variants
from .tabular import Row
from .values import Scale, shown, to_id, to_json, to_number, to_text, to_time

MAX_TITLE_LENGTH = 1_000
MAX_TEXT_LENGTH = 100_000
MAX_TAGS = 1_000
MAX_TAG_LENGTH = 256
MAX_COUNT = 1_000_000
MAX_DOCUMENT_BYTES = 512_000
PARTITION_STRIDE = 1 << 16
"""A model knows a Kafka partition as its topic's number times this, plus its own."""
DEFAULT_ACTION = "view"
RATING_ACTION = "rating"
"""What a delete names to remove the rating alone. No interaction may have it."""
ITEM_FIELDS = ("title", "tags", "text", "hidden")
_OF_EVERY_EVENT = ("type", "timestamp", "id", "undated")
_NOT_ATTRIBUTES = frozenset((*_OF_EVERY_EVENT, "item", "user", *ITEM_FIELDS))

Fields = Mapping[str, Any]
Key = tuple[str | int | None, ...]


class _Event(Row, tag_field="type", tag=str.lower, omit_defaults=True, kw_only=True, gc=False):
    """Timestamps are Unix seconds; None leaves the time to whoever applies the event.

    An `id` is the sender's name for the event, which makes it safe to send again.
    """

    undated: bool | None = None
    """It has an id, and got its time on the way. So a resend may come with another time."""

    def subject(self) -> Key:
        """What it is about. Events with one subject share a partition, and so keep their order."""
        raise NotImplementedError

    def key(self) -> Key:
        """What it sets. Of events with one key and one time, the last makes the others needless."""
        return self.subject()


class Rating(_Event):
    user: str
    item: str
    rating: float
    timestamp: float | None = None
    id: str | None = None
    verified: bool | None = None
    fingerprint: str | None = None

    @classmethod
    def parse(cls, fields: Fields, scale: Scale) -> Self:
        pair, rating = _pair_in(fields), scale.rating(fields["rating"])
        return cls(*pair, rating, **extras_in(fields, RATING_EXTRAS))

    def subject(self) -> Key:
        return "rating", self.user, self.item


class Interaction(_Event):
    """Something that a user did with an item, `count` times."""

    user: str
    item: str
    action: str
    timestamp: float | None = None
    id: str | None = None
    count: int = 1
    verified: bool | None = None
    fingerprint: str | None = None
    segment: str | None = None
    revenue: float | None = None
    """Of the whole event, whatever its count."""

    @classmethod
    def parse(cls, fields: Fields, scale: Scale) -> Self:
        pair, count = _pair_in(fields), to_repeats(fields.get("count"))
        return cls(*pair, to_action(fields.get("action")), count=count, **extras_in(fields, EXTRAS))

    def subject(self) -> Key:
        return "rating", self.user, self.item

    def key(self) -> Key:
        count = [self.count] if self.count > 1 else []
        return "interaction", self.user, self.item, self.action, *count


class Delete(_Event):
    """Removes the user's rating of the item and interactions with it, or those of one action."""

    user: str
    item: str
    timestamp: float | None = None
    id: str | None = None
    action: str | None = None
    exact: bool = False
    """Removes only the action's interactions at exactly this time, and none that is older."""

    @classmethod
    def parse(cls, fields: Fields, scale: Scale) -> Self:
        pair, action, exact = _pair_in(fields), fields.get("action"), fields.get("exact")
        action = None if action is None else to_id(action, "action").casefold()
        if not isinstance(exact, bool | None):
            raise ValueError(f"exact must be true or false, not {shown(exact)}")
        if exact and (action in (None, RATING_ACTION) or fields.get("timestamp") is None):
            raise ValueError("exact needs the action and the timestamp of an interaction")
        return cls(*pair, action=action, exact=bool(exact))

    def subject(self) -> Key:
        return "rating", self.user, self.item

    def key(self) -> Key:
        return "delete exact" if self.exact else "delete", self.user, self.item, self.action


class Forget(_Event):
    user: str
    timestamp: float | None = None
    id: str | None = None

    @classmethod
    def parse(cls, fields: Fields, scale: Scale) -> Self:
        return cls(to_id(fields["user"], "user"))

    def subject(self) -> Key:
        return "forget", self.user


class Merge(_Event):
    """Gives `user` all that another id did up to its time.

    With `erased` there is no user: it stands in a topic for a merge into one who was forgotten.
    """

    from_: str = msgspec.field(name="from")
    user: str = ""
    timestamp: float | None = None
    id: str | None = None
    erased: bool = False

    @classmethod
    def parse(cls, fields: Fields, scale: Scale) -> Self:
        if fields.get("erased") is True and not fields.get("user"):
            return cls(to_id(fields["from"], "from"), erased=True)
        return cls(to_id(fields["from"], "from"), to_id(fields["user"], "user"))

    def subject(self) -> Key:
        return "merge", self.from_

    def key(self) -> Key:
        return "merge", self.from_, self.user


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

    @classmethod
    def parse(cls, fields: Fields, scale: Scale) -> Self:
        event = cls(to_id(fields["item"], "item"), deleted=fields.get("deleted") is True)
        if event.deleted:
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

    def subject(self) -> Key:
        return "item", self.item

    def key(self) -> Key:
        """It names the details that it sets, so that compaction keeps events that set others."""
        own = [name for name in ITEM_FIELDS if getattr(self, name) is not None]
        further = [f"attributes.{name}" for name in sorted(self.attributes or ())]
        return *self.subject(), *own, *further, *(["deleted"] if self.deleted else [])


class Trust(_Event):
    """How far `user` trusts `trustee`, from 0 to 1. Zero withdraws the statement."""

    user: str
    trustee: str
    value: float = 1.0
    timestamp: float | None = None
    id: str | None = None

    @classmethod
    def parse(cls, fields: Fields, scale: Scale) -> Self:
        user, trustee = to_id(fields["user"], "user"), to_id(fields["trustee"], "trustee")
        value = to_number(fields.get("value", 1.0), "value")
        if not 0 <= value <= 1:
            raise ValueError(f"value must be from 0 to 1, not {value:g}")
        return cls(user, trustee, round(value * 100) / 100)

    def subject(self) -> Key:
        return "trust", self.user, self.trustee


class Document(_Event):
    """A JSON object that belongs to no user. A state keeps the newest of each subject, for good."""

    @property
    def content(self) -> dict[str, Any]:
        raise NotImplementedError


class Fit(Document):
    """The ranking's fitted weights and their report. Only the model itself sends one."""

    fit: dict[str, Any]
    timestamp: float | None = None
    id: str | None = None

    @classmethod
    def parse(cls, fields: Fields, scale: Scale) -> Self:
        return cls(_to_document(fields["fit"], "fit"))

    def subject(self) -> Key:
        return ("fit",)

    @property
    def content(self) -> dict[str, Any]:
        return self.fit


class Shelf(Document):
    """A named list with its options. `variants` make it an experiment, which `metric` decides.

    A user has converted once they do the action `goal`.
    """

    name: str
    list: str = LISTS[0]
    options: dict[str, Any] = msgspec.field(default_factory=dict)
    variants: dict[str, dict[str, Any]] | None = None
    goal: str = "purchase"
    metric: str = METRICS[0]
    deleted: bool = False
    timestamp: float | None = None
    id: str | None = None

    @classmethod
    def parse(cls, fields: Fields, scale: Scale) -> Self:
        # `since` is in a listed shelf, which may be edited and sent back.
        given = to_object(fields, "a shelf", ("type", *cls.__struct_fields__, "since"))
        given = {name: value for name, value in given.items() if value is not None}
        event = cls(to_id(given["name"], "name"), deleted=given.get("deleted", False))
        if not isinstance(event.deleted, bool):
            raise ValueError(f"deleted must be true or false, not {shown(event.deleted)}")
        if event.deleted:
            return event
        event.list = to_choice(given.get("list", event.list), "list", LISTS)
        event.metric = to_choice(given.get("metric", event.metric), "metric", METRICS)
        event.goal = to_id(given.get("goal", event.goal), "goal").casefold()
        if event.goal == RATING_ACTION:
            raise ValueError("goal must be an interaction's action, such as purchase or click")
        parts = {"options": to_object(given.get("options", {}), "options")}
        parts["variants"] = to_variants(given["variants"]) if "variants" in given else {}
        parts = _to_document(parts, "a shelf", MAX_SHELF_BYTES)
        event.options, event.variants = parts["options"], parts["variants"] or None
        return event

    def subject(self) -> Key:
        return "shelf", self.name

    @property
    def content(self) -> dict[str, Any]:
        """Variants are pairs, since their order counts. A deleted shelf has no content."""
        variants = [[name, variant] for name, variant in (self.variants or {}).items()]
        own = {name: getattr(self, name) for name in ("list", "options", "goal", "metric")}
        return {} if self.deleted else own | {"variants": variants}


SentEvent = Rating | Interaction | Delete | Forget | Merge | Item | Trust | Shelf
"""What anyone may send."""
Event = SentEvent | Fit
AnyEvent = TypeVar("AnyEvent", bound=Event)
Types = Mapping[str, type[Event]]
SENT_TYPES: Types = {kind.__struct_config__.tag: kind for kind in get_args(SentEvent)}
ALL_TYPES: Types = {kind.__struct_config__.tag: kind for kind in get_args(Event)}


def parse_event(
    fields: Any, scale: Scale, now: float | None = None, types: Types = SENT_TYPES
) -> Event:
    """Check one event given as a mapping; the `ValueError` names the field at fault.

    `now` is a Kafka record's time, which an event with no time of its own gets. A time is never
    changed. Further fields are an item's attributes, and are ignored on other events.
    """
    if type(fields) is not dict and not isinstance(fields, Mapping):
        raise ValueError(f"an event must be an object, not {shown(fields)}")
    given_time, given_id = fields.get("timestamp"), fields.get("id")
    timestamp = now if given_time is None else to_time(given_time, now)
    event_id = None if given_id is None else to_id(given_id, "id")
    is_interaction = fields.get("action") is not None and fields.get("rating") is None
    name = fields.get("type", "interaction" if is_interaction else "rating")
    if not isinstance(name, str) or name not in types:
        *others, last = SENT_TYPES
        raise ValueError(f"type must be {', '.join(others)} or {last}, not {shown(name)}")
    try:
        event = types[name].parse(fields, scale)
    except KeyError as missing:
        raise ValueError(f"{missing.args[0]} is missing") from None
    event.timestamp, event.id = timestamp, event_id
    if event_id and timestamp is not None and (given_time is None or fields.get("undated") is True):
        event.undated = True
    return event


def parse_events(
    events: Iterable[Any], scale: Scale, now: float | None = None, types: Types = SENT_TYPES
) -> list[Event]:
    """Check every event; the `ValueError` names the first bad one, counting from 0."""
    parsed: list[Event] = []
    for fields in events:
        try:
            parsed.append(parse_event(fields, scale, now, types))
        except ValueError as error:
            raise ValueError(f"event {len(parsed)}: {error}") from None
    return parsed


def dated_at(event: AnyEvent, time: float) -> AnyEvent:
    """A copy with this time. One that had an id and no time goes on saying so."""
    undated = True if event.id and event.timestamp is None else event.undated
    return msgspec.structs.replace(event, timestamp=time, undated=undated)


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


def _pair_in(fields: Fields) -> tuple[str, str]:
    return to_id(fields["user"], "user"), to_id(fields["item"], "item")


def _further_fields(fields: Fields) -> Iterator[tuple[Any, Any]]:
    """Those beside the item's own, and those under `attributes`, where an `Item` has them."""
    for name, value in fields.items():
        if name == "attributes" and isinstance(value, Mapping):
            yield from (field for field in value.items() if field[0] not in ITEM_FIELDS)
        elif name not in _NOT_ATTRIBUTES:
            yield name, value


def _to_document(value: Any, name: str, most_bytes: int = MAX_DOCUMENT_BYTES) -> dict[str, Any]:
    """As it would come back from a topic."""
    try:
        text = to_json(value)
        content = msgspec.json.decode(text, type=dict[str, Any])
    except (TypeError, ValueError, RecursionError, msgspec.MsgspecError):
        raise ValueError(f"{name} must be a JSON object") from None
    if len(text) > most_bytes:
        raise ValueError(f"{name} may have {most_bytes:,} bytes, and has {len(text):,}")
    return content
