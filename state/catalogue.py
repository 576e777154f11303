"""Item details: titles, tags, text, and which items are hidden."""

from collections import defaultdict
from itertools import takewhile

import msgspec

from ..stream.events import ITEM_FIELDS, Item
from .compile.struct import Flags, Struct


class Details(msgspec.Struct, array_like=True, gc=False):
    title: str | None = None
    tags: tuple[str, ...] = ()
    text: str | None = None
    hidden: bool = False
    written: dict[str, tuple[float, int]] = {}
    """The time and partition of the event that set each field: the newest wins, field by field."""


_NO_DETAILS = Details()


class Catalogue(Struct):
    """By item code."""

    hidden: Flags
    described: Flags
    version: int

    def __init__(self) -> None:
        self.details: dict[int, Details] = {}
        self.tagged: dict[str, set[int]] = defaultdict(set)
        """Items by case-folded tag."""
        self._versions: dict[int, int] = {}

    def __getitem__(self, item: int) -> Details:
        return self.details.get(item, _NO_DETAILS)

    def update(self, item: int, event: Item, time: float, partition: int) -> None:
        old, order = self[item], (time, partition)
        changes = {
            field: value
            for field in ITEM_FIELDS
            if (value := getattr(event, field)) is not None
            and order >= old.written.get(field, order)
        }
        written = old.written | dict.fromkeys(changes, order)
        self.put(item, msgspec.structs.replace(old, written=written, **changes))

    def put(self, item: int, details: Details) -> None:
        for tag in {tag.casefold() for tag in self[item].tags}:
            self.tagged[tag].remove(item)
            if not self.tagged[tag]:
                del self.tagged[tag]
        for tag in details.tags:
            self.tagged[tag.casefold()].add(item)
        self.details[item], self.hidden[item], self.described[item] = details, details.hidden, True
        self.version += 1
        self._versions.pop(item, None)
        self._versions[item] = self.version

    def changed_since(self, version: int) -> list[int]:
        """The items edited after the catalogue had this version. O(those items)."""
        versions = self._versions
        return list(takewhile(lambda item: versions[item] > version, reversed(versions)))
