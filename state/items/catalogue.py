"""Item details: titles, tags, text, attributes, and which items are hidden or deleted."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import repeat, takewhile
from typing import Any, Self

import msgspec
import numpy as np
from msgspec.structs import replace

from ...stream.attributes import Attribute
from ...stream.events import ITEM_FIELDS, Item
from ..compile.struct import Codes, Flags, Ints, Struct
from ..tables.markers import Order
from .terms import Terms
from .words import Description, TermCounts, count_terms

ReadAhead = Mapping[Description, TermCounts]

_ITEMS_AT_ONCE = 8_192
_NEVER = (-np.inf, 0)
_MENTION = ""
"""Stands in as the field of an event that sets none."""


class Details(msgspec.Struct, array_like=True, gc=False):
    """Never changed once made: a reader or a store may hold it."""

    title: str | None = None
    tags: tuple[str, ...] = ()
    text: str | None = None
    hidden: bool = False
    written: dict[str, Order] = {}
    """The order of the event that set each field: the newest wins, field by field."""
    attributes: dict[str, Attribute] = {}
    deleted: Order | None = None
    """The order of the last delete, which keeps older events out."""
    event_id: str | None = None
    """The last event's. One that shares it is never a repeat: it may be the id of a table's row."""

    @property
    def description(self) -> Description:
        return self.title, self.tags, self.text

    @property
    def is_deleted(self) -> bool:
        return self.deleted is not None and not self.written


_NO_DETAILS = Details()


class Catalogue(Struct):
    """By item code. Queries read it as it is, so change only that of `Data.own_catalogue`."""

    hidden: Flags
    """Hidden or deleted."""
    described: Flags
    terms: Terms
    version: int

    def __init__(self) -> None:
        self.details: dict[int, Details] = {}
        self.field_uses: dict[str, int] = {}
        """By field or attribute, the items whose events set it, if only to null."""
        self.terms, self._shares_terms = Terms(), False
        self._versions: dict[int, int] = {}
        self._unindexed: dict[int, None] = {}

    @classmethod
    def of(cls, details: dict[int, Details], items: int = 0) -> Self:
        """Call `index_text` next."""
        catalogue = cls()
        catalogue.resize(max(items, max(details, default=0) + 1))
        for item, about in details.items():
            catalogue._put(item, about)
        return catalogue

    def renumbered(self, codes: Codes) -> Self:
        """A copy in which each item has the code that `codes` gives it. No text is read again."""
        details = {int(codes[item]): about for item, about in self.details.items()}
        new = self.of(details, int(codes.max(initial=0)) + 1)
        new.terms, new._unindexed = self.terms.renumbered(codes), {}
        return new

    def copy(self) -> Self:
        """It shares the terms until it has to change them."""
        new = type(self)()
        new.hidden, new.described = self.hidden.copy(), self.described.copy()
        new.details, new.field_uses = self.details.copy(), self.field_uses.copy()
        new.version, new._versions = self.version, self._versions.copy()
        new.terms, new._shares_terms = self.terms, True
        new._unindexed = self._unindexed.copy()
        return new

    def _own_terms(self) -> Terms:
        if self._shares_terms:
            self.terms, self._shares_terms = self.terms.duplicate(), False
        return self.terms

    def resize(self, items: int) -> None:
        if items > len(self.hidden):
            self.grow(items, "hidden", "described")
        if items > len(self.terms.edition):
            self._own_terms().resize(items)

    def __getitem__(self, item: int) -> Details:
        return self.details.get(item, _NO_DETAILS)

    def of_each(self, items: Iterable[int]) -> Iterator[Details]:
        return map(self.details.get, items, repeat(_NO_DETAILS))

    def written_at(self, item: int, event: Item) -> list[float]:
        """When each field that the event sets was last set or deleted."""
        details = self[item]
        deleted = details.deleted or _NEVER
        fields = [*details.written, _MENTION] if event.deleted else _fields_set_by(event)
        return [details.written.get(field, deleted)[0] for field in fields]

    def update(self, item: int, event: Item, order: Order) -> None:
        """Call `index_text` after the last update. An event with no time always takes effect."""
        self._put(item, (_deleted if event.deleted else _described)(self[item], event, order))

    def _put(self, item: int, details: Details) -> None:
        old = self[item]
        if old.written.keys() != details.written.keys():
            self._count_fields(old, details)
        if old.description != details.description:
            self._unindexed[item] = None
        self.details[item], is_deleted = details, details.is_deleted
        self.hidden[item], self.described[item] = details.hidden or is_deleted, not is_deleted
        self.version += 1
        self._versions.pop(item, None)
        self._versions[item] = self.version

    def _count_fields(self, old: Details, new: Details) -> None:
        uses = self.field_uses
        for field in new.written:
            uses[field] = uses.get(field, 0) + 1
        for field in old.written:
            uses[field] -= 1
            if not uses[field]:
                del uses[field]

    def index_text(self, item_hash: Ints, ahead: ReadAhead | None = None) -> None:
        edited, self._unindexed, ahead = list(self._unindexed), {}, ahead or {}
        for start in range(0, len(edited), _ITEMS_AT_ONCE):
            items = edited[start : start + _ITEMS_AT_ONCE]
            descriptions = [self.details[item].description for item in items]
            unread = count_terms(one for one in descriptions if one not in ahead)
            counts = [ahead[one] if one in ahead else next(unread) for one in descriptions]
            self._own_terms().replace(np.array(items, np.uint32), item_hash[items], counts)
        if self.terms.is_wasteful:
            self.terms = self.terms.renumbered(np.arange(len(self.hidden), dtype=np.uint32))

    def changed_since(self, version: int) -> list[int]:
        """The items edited after the catalogue had this version. O(those items)."""
        versions = self._versions
        return list(takewhile(lambda item: versions[item] > version, reversed(versions)))


def read_ahead(events: Iterable[object]) -> ReadAhead:
    """The terms of the items that these events describe, found before the writer takes its lock.

    An item that keeps some of its older words is read again when it is indexed.
    """
    descriptions = dict.fromkeys(
        (event.title, event.tags or (), event.text)
        for event in events
        if isinstance(event, Item) and (event.title or event.text)
    )
    return dict(zip(descriptions, count_terms(descriptions), strict=True))


def _fields_set_by(event: Item) -> dict[str, Any]:
    fields = {name: value for name in ITEM_FIELDS if (value := getattr(event, name)) is not None}
    return fields | (event.attributes or {}) or {_MENTION: None}


def _following(last: Order, event: Item, order: Order) -> Order:
    """The event's order, which is put after `last` if the event has no time of its own."""
    return (last[0], last[1] + 1) if event.timestamp is None and order <= last else order


def _described(old: Details, event: Item, order: Order) -> Details:
    written, attributes, changes = old.written.copy(), old.attributes.copy(), {}
    deleted = old.deleted or _NEVER
    for field, value in _fields_set_by(event).items():
        last = written.get(field, deleted)
        if (own_order := _following(last, event, order)) < last:
            continue
        written[field] = own_order
        if field in ITEM_FIELDS:
            changes[field] = value
        elif value is None:
            attributes.pop(field, None)
        else:
            attributes[field] = value
    return replace(old, written=written, attributes=attributes, event_id=event.id, **changes)


def _deleted(old: Details, event: Item, order: Order) -> Details:
    """What was written later stays."""
    deleted = old.deleted or _NEVER
    order = _following(max([deleted, *old.written.values()]), event, order)
    if order < deleted:
        return old
    written = {field: last for field, last in old.written.items() if last > order}
    kept = {field: getattr(old, field) for field in ITEM_FIELDS if field in written}
    attributes = {name: value for name, value in old.attributes.items() if name in written}
    return Details(**kept, written=written, attributes=attributes, deleted=order, event_id=event.id)
