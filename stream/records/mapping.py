"""How the records of a topic or a file name what our events need."""

from typing import Any, get_args

from msgspec import Struct

from ..events import ITEM_FIELDS, SentEvent
from ..extras import EXTRAS
from ..values import shown, to_id, zone_named
from .paths import DOTTED, FieldPath

KINDS = ("rating", "interaction", "delete", "forget", "item", "trust", "merge", "shelf")
FIELDS = (
    *("type", "user", "session", "item", "rating", "action", "count", "timestamp", "id"),
    *("title", "tags", "text", "hidden", "deleted", "trustee", "value"),
)
ALL_FIELDS = (*FIELDS, *EXTRAS, "from")
"""With those under whose names an item may have attributes."""
EVENT_ID = "event_id"
"""Where a mapped topic's event has its id. There `id` is often a row's, which its edits share."""
OTHER_NAMES = "*"
SESSION_PREFIX = "session:"
"""A session stands in for a missing user. This keeps session 7 apart from user 7."""


class RecordMapping(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """With nothing given, records are our own events."""

    fields: dict[str, str] = {}
    """For a field of ours, or an item's attribute, their name or a path. Empty to ignore it."""
    constants: dict[str, Any] = {}
    actions: dict[str, str] = {}
    """For their name of an event, our action or type. Empty to pass such records over."""
    skip_if: str | None = None
    """A condition on which a record is passed over."""
    each: str | None = None
    """The path of a list, each element of which is an event."""
    timezone: str | None = None
    """The zone of times that name none."""
    attributes: list[str] | None = None
    """Which further fields of an item are kept as its attributes. By default all."""
    rows: bool = False
    """Each record is a table's row, named by its key, although nothing in it says so."""

    def __post_init__(self) -> None:
        self._check_names()
        for text in filter(None, (*self.fields.values(), self.skip_if)):
            FieldPath(text)
        if self.each is not None and not DOTTED.fullmatch(self.each):
            raise ValueError(f"each must be names with dots between them, not {shown(self.each)}")
        for ours in filter(None, self.actions.values()):
            to_id(ours, "action")
        if self.constants.get("type", "item") not in KINDS:
            raise ValueError(f"type must be one of {', '.join(KINDS)}")
        if self.timezone is not None:
            zone_named(self.timezone)

    def _check_names(self) -> None:
        for ours in (*self.fields, *self.constants):
            if ours not in ALL_FIELDS and not self.is_for_items:
                raise ValueError(
                    f"events have no field {shown(ours)}, only {', '.join(ALL_FIELDS)}; "
                    "for an item's attribute, add --constant type=item"
                )
            if ours in self.fields and ours in self.constants:
                raise ValueError(f"{ours} is given both as a field and as a constant")
        for first, second in (("user", "item"), ("user", "trustee"), ("item", "rating")):
            if self.fields.get(first, first) == self.fields.get(second, second) != "":
                raise ValueError(f"{first} and {second} need different names; add a --field")

    @property
    def is_for_items(self) -> bool:
        """Whether it maps a table of items and nothing else."""
        given = {*self.fields, *self.constants}
        if "type" in given:
            return self.constants.get("type") == "item"
        has_details = not given.isdisjoint(ITEM_FIELDS) or self.attributes is not None
        is_keyed_by_item = self.fields.get("item", "").rpartition(".")[2] == "id"
        return not given & {"user", "session", "rating", "action"} and (
            has_details or is_keyed_by_item
        )

    def as_options(self) -> list[str]:
        """The arguments of a command that give this mapping."""
        pairs = {"--field": self.fields, "--constant": self.constants, "--map-action": self.actions}
        given = [(flag, f"{name}={it}") for flag in pairs for name, it in pairs[flag].items()]
        given += [("--attribute", name) for name in self.attributes or ()]
        single = {"--each": self.each, "--skip-if": self.skip_if, "--timezone": self.timezone}
        given += [(flag, text) for flag, text in single.items() if text is not None]
        return [part for option in given for part in option]

    @property
    def renames(self) -> dict[str, str] | None:
        """Their names for our fields, if an event written under those is read back as it was."""
        if self != RecordMapping(self.fields, timezone=self.timezone):
            return None
        if "session" in self.fields or self.fields.get("from"):
            return None
        if not self.fields:
            return {}
        names = {"id": EVENT_ID} | self.fields
        if not all(
            ours in ALL_FIELDS and FieldPath(theirs).is_name for ours, theirs in names.items()
        ):
            return None
        for kind in get_args(SentEvent):
            theirs = [names.get(ours, ours) for ours in ("type", *kind.__struct_fields__)]
            if len(set(filter(None, theirs))) < len(theirs):
                return None
        return names
