"""Item details: titles, tags, text, and which items are hidden."""

from collections import defaultdict
from itertools import takewhile
from typing import Self

import msgspec
import numpy as np

from ..stream.events import ITEM_FIELDS, Item
from .compile.struct import Codes, Flags, Struct
from .markers import Order
from .terms import Terms, terms_of

_ITEMS_AT_ONCE = 4_096


class Details(msgspec.Struct, array_like=True, gc=False):
    """Never changed once made: a reader or a store may hold it."""

    title: str | None = None
    tags: tuple[str, ...] = ()
    text: str | None = None
    hidden: bool = False
    written: dict[str, Order] = {}
    """The order of the event that set each field: the newest wins, field by field."""


_NO_DETAILS = Details()


class Catalogue(Struct):
    """By item code. Queries read it as it is, so change only that of `Data.own_catalogue`."""

    hidden: Flags
    described: Flags
    terms: Terms
    version: int

    def __init__(self) -> None:
        self.details: dict[int, Details] = {}
        self.tagged: dict[str, set[int]] = defaultdict(set)
        """Items by case-folded tag."""
        self.terms = Terms()
        self._versions: dict[int, int] = {}
        self._unindexed: dict[int, None] = {}

    @classmethod
    def of(cls, details: dict[int, Details]) -> Self:
        catalogue = cls._unindexed_of(details, max(details, default=0) + 1)
        catalogue.index_text()
        return catalogue

    @classmethod
    def _unindexed_of(cls, details: dict[int, Details], items: int) -> Self:
        catalogue = cls()
        catalogue.fit(items)
        for item, about in details.items():
            catalogue._put(item, about)
        return catalogue

    def renumbered(self, codes: Codes) -> Self:
        """A copy in which each item has the code that `codes` gives it. No text is read again."""
        details = {int(codes[item]): about for item, about in self.details.items()}
        new = self._unindexed_of(details, int(codes.max(initial=0)) + 1)
        new.terms, new._unindexed = self.terms.renumbered(codes), {}
        return new

    def copy(self) -> Self:
        new = self.renumbered(np.arange(len(self.hidden), dtype=np.uint32))
        new.version, new._versions = self.version, self._versions.copy()
        return new

    def fit(self, items: int) -> None:
        if items > len(self.hidden):
            self.grow(items, "hidden", "described")
        if items > len(self.terms.edition):
            self.terms.fit(items)

    def __getitem__(self, item: int) -> Details:
        return self.details.get(item, _NO_DETAILS)

    def written_at(self, item: int, event: Item) -> list[float]:
        """When each field that the event sets was last set."""
        written = self[item].written
        return [written.get(field, (-np.inf,))[0] for field in _fields_set_by(event)]

    def update(self, item: int, event: Item, order: Order) -> None:
        """Call `index_text` after the last update. An event with no time always takes effect."""
        old, changes = self[item], {}
        written = old.written.copy()
        for field in _fields_set_by(event):
            last = written.get(field)
            if last is None or order >= last:
                changes[field], written[field] = getattr(event, field), order
            if last is not None and order <= last and event.timestamp is None:
                changes[field], written[field] = getattr(event, field), (last[0], last[1] + 1)
        self._put(item, msgspec.structs.replace(old, written=written, **changes))

    def _put(self, item: int, details: Details) -> None:
        old = self[item]
        for tag in {tag.casefold() for tag in old.tags}:
            self.tagged[tag].remove(item)
            if not self.tagged[tag]:
                del self.tagged[tag]
        for tag in details.tags:
            self.tagged[tag.casefold()].add(item)
        if (old.title, old.tags, old.text) != (details.title, details.tags, details.text):
            self._unindexed[item] = None
        self.details[item], self.hidden[item], self.described[item] = details, details.hidden, True
        self.version += 1
        self._versions.pop(item, None)
        self._versions[item] = self.version

    def index_text(self) -> None:
        edited, self._unindexed = list(self._unindexed), {}
        for start in range(0, len(edited), _ITEMS_AT_ONCE):
            details = {item: self[item] for item in edited[start : start + _ITEMS_AT_ONCE]}
            self.terms.replace(
                {item: terms_of(it.title, it.tags, it.text) for item, it in details.items()}
            )
        if self.terms.is_wasteful:
            self.terms = self.terms.renumbered(np.arange(len(self.hidden), dtype=np.uint32))

    def changed_since(self, version: int) -> list[int]:
        """The items edited after the catalogue had this version. O(those items)."""
        versions = self._versions
        return list(takewhile(lambda item: versions[item] > version, reversed(versions)))


def _fields_set_by(event: Item) -> list[str]:
    return [field for field in ITEM_FIELDS if getattr(event, field) is not None]
