"""One item's details, and how an event changes them: field by field, the newest wins."""

import math
from typing import Any

import msgspec
from msgspec.structs import replace

from ...stream.attributes import Attribute
from ...stream.events import ITEM_FIELDS, Item
from ..tables.markers import Order
from .words import Description

_NEVER = (-math.inf, 0)
_MENTION = ""
"""Stands in as the field of an event that sets none."""


class Details(msgspec.Struct, array_like=True, gc=False):
    """Never changed once made: a reader or a store may hold it. New fields go at the end."""

    title: str | None = None
    tags: tuple[str, ...] = ()
    text: str | None = None
    hidden: bool = False
    written: dict[str, Order] = {}
    """The order of the event that set each field."""
    attributes: dict[str, Attribute] = {}
    deleted: Order | None = None
    """The order of the last delete, which keeps older events out."""
    event_id: str | None = None
    """The last event's. One that shares it is never a repeat: it may be the id of a table's row."""
    lost_own_fields: bool = False
    """A delete took more than attributes, so attributes alone do not bring the item back."""
    loaded_at: float = -math.inf
    """Where it first came with no time: just after every item that was known by then."""
    lost_attributes: tuple[str, ...] = ()
    """The names of those that a delete took, which filters may go on naming."""
    rows: dict[int, Order] | None = None
    """The rows of a database's table that have the item, with the order of their last change."""

    @property
    def description(self) -> Description:
        return self.title, self.tags, self.text

    @property
    def is_empty(self) -> bool:
        return not self.written and self.deleted is None

    @property
    def is_deleted(self) -> bool:
        if self.lost_own_fields:
            return self.written.keys().isdisjoint((*ITEM_FIELDS, _MENTION))
        return self.deleted is not None and not self.written

    @property
    def added_at(self) -> float:
        return max(min(self.written.values())[0], self.loaded_at) if self.written else -math.inf

    def rivals_of(self, event: Item) -> list[Order]:
        """When each field that the event sets or deletes was last set or deleted."""
        fields = [*self.written, _MENTION] if event.deleted else _fields_set_by(event)
        return [self.written.get(field, self.deleted or _NEVER) for field in fields]

    def after(self, event: Item, order: Order) -> "Details":
        return (_deleted if event.deleted else _described)(self, event, order)


def _fields_set_by(event: Item) -> dict[str, Any]:
    fields = {name: value for name in ITEM_FIELDS if (value := getattr(event, name)) is not None}
    return fields | (event.attributes or {}) or {_MENTION: None}


def _described(old: Details, event: Item, order: Order) -> Details:
    written, attributes, deleted = old.written.copy(), old.attributes.copy(), old.deleted or _NEVER
    changes: dict[str, Any] = {}
    for field, value in _fields_set_by(event).items():
        if order < deleted and field in ITEM_FIELDS:
            changes["lost_own_fields"] = True  # As if it had come before the delete.
        if order < written.get(field, deleted):
            continue
        written[field] = order
        if field in ITEM_FIELDS:
            changes[field] = value
        elif value is None:
            attributes.pop(field, None)
        else:
            attributes[field] = value
    if old.deleted:
        changes["lost_attributes"] = _lost(
            (*old.lost_attributes, *(event.attributes or ())), written
        )
    return replace(old, written=written, attributes=attributes, event_id=event.id, **changes)


def _deleted(old: Details, event: Item, order: Order) -> Details:
    """What was written later stays."""
    if order < (old.deleted or _NEVER):
        return old
    written = {field: last for field, last in old.written.items() if last > order}
    has_lost = any(field in old.written and field not in written for field in ITEM_FIELDS)
    return Details(
        **{field: getattr(old, field) for field in ITEM_FIELDS if field in written},
        written=written,
        attributes={name: value for name, value in old.attributes.items() if name in written},
        deleted=order,
        event_id=event.id,
        lost_own_fields=old.lost_own_fields or has_lost,
        lost_attributes=_lost((*old.lost_attributes, *old.written), written),
        rows=old.rows,
    )


def _lost(names: tuple[str, ...], written: dict[str, Order]) -> tuple[str, ...]:
    return tuple(sorted(set(names).difference(written, ITEM_FIELDS, [_MENTION])))
