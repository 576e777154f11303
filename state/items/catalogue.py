"""The details of all items, with arrays of them for kernels and an index of their words."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import repeat, takewhile
from typing import Self

import numpy as np

from ..compile.struct import Codes, Flags, Floats, Ints, Struct
from .details import Details
from .terms import Terms
from .words import TermCounts, count_terms

NewTerms = Iterable[tuple[list[int], list[TermCounts]]]
"""Some items at a time, and the terms of each."""

_ITEMS_AT_ONCE = 8_192
_NO_DETAILS = Details()


class Catalogue(Struct):
    """By item code. Queries read it as it is, so only `writing/sealing.py` updates one."""

    hidden: Flags
    """Hidden or deleted."""
    described: Flags
    added_at: Floats
    """The time of the item's oldest current field; minus infinity if it has none."""
    last_added_at: float
    terms: Terms
    version: int

    def __init__(self) -> None:
        self.details: dict[int, Details] = {}
        self.field_uses: dict[str, int] = {}
        """By field or attribute, the items that have had it set, if only to null."""
        self.item_of_row: dict[int, int] = {}
        self.terms, self._shares_terms, self.last_added_at = Terms(), False, -np.inf
        self._versions: dict[int, int] = {}

    def renumbered(self, codes: Codes) -> Self:
        """A copy in which each item has the code that `codes` gives it. No text is read again."""
        new = type(self)()
        new.resize(int(codes.max(initial=0)) + 1)
        new.terms = self.terms.renumbered(codes)
        for item, details in self.details.items():
            new._put(int(codes[item]), details)
        return new

    def copy(self) -> Self:
        """It shares the terms until it has to change them."""
        new = type(self)()
        for name in ("hidden", "described", "added_at", "details", "field_uses", "_versions"):
            setattr(new, name, getattr(self, name).copy())
        new.item_of_row = self.item_of_row.copy()
        new.version, new.last_added_at = self.version, self.last_added_at
        new.terms, new._shares_terms = self.terms, True
        return new

    def _own_terms(self) -> Terms:
        if self._shares_terms:
            self.terms, self._shares_terms = self.terms.duplicate(), False
        return self.terms

    def resize(self, items: int) -> None:
        if items > len(self.hidden):
            self.grow(items, "hidden", "described")
            self.grow(items, "added_at", fill=-np.inf)
        if items > len(self.terms.edition):
            self._own_terms().resize(items)

    def __getitem__(self, item: int) -> Details:
        return self.details.get(item, _NO_DETAILS)

    def of_each(self, items: Iterable[int]) -> Iterator[Details]:
        return map(self.details.get, items, repeat(_NO_DETAILS))

    def terms_of(self, edited: Mapping[int, Details]) -> NewTerms:
        """Those of the items whose words would change. The text is read as they are asked for."""
        items = [item for item, new in edited.items() if new.description != self[item].description]
        parts = (items[at : at + _ITEMS_AT_ONCE] for at in range(0, len(items), _ITEMS_AT_ONCE))
        return ((part, list(count_terms(edited[k].description for k in part))) for part in parts)

    def is_quick_to_take(self, edited: Mapping[int, Details]) -> bool:
        """Whether `update` would cost only what changes, and no pass over all terms."""
        has_words = any(new.description != self[item].description for item, new in edited.items())
        return not (has_words and (self._shares_terms or self.terms.is_wasteful))

    def update(self, edited: Mapping[int, Details], terms: NewTerms, item_hash: Ints) -> None:
        for items, counts in terms:
            if self.terms.is_wasteful:
                same_codes = np.arange(len(self.hidden), dtype=np.uint32)
                self.terms, self._shares_terms = self.terms.renumbered(same_codes), False
            self._own_terms().replace(np.array(items, np.uint32), item_hash[items], counts)
        for item, details in edited.items():
            self._put(item, details)

    def _put(self, item: int, details: Details) -> None:
        old, is_deleted, added_at = self[item], details.is_deleted, details.added_at
        if old.written.keys() != details.written.keys() or details.lost_attributes:
            self._count_fields(old, details)
        if old.rows or details.rows:
            for row in old.rows or ():
                if self.item_of_row.get(row) == item:
                    del self.item_of_row[row]
            self.item_of_row |= dict.fromkeys(details.rows or (), item)
        self.details[item], self.added_at[item] = details, added_at
        self.hidden[item], self.described[item] = details.hidden or is_deleted, not is_deleted
        if details.is_empty:
            del self.details[item]
            self.described[item] = False
        self.last_added_at = max(self.last_added_at, added_at)
        self.version += 1
        self._versions.pop(item, None)
        self._versions[item] = self.version

    def _count_fields(self, old: Details, new: Details) -> None:
        uses = self.field_uses
        for field in (*new.written, *new.lost_attributes):
            uses[field] = uses.get(field, 0) + 1
        for field in (*old.written, *old.lost_attributes):
            uses[field] -= 1
            if not uses[field]:
                del uses[field]

    def changed_since(self, version: int) -> list[int]:
        """The items edited after the catalogue had this version. O(those items)."""
        versions = self._versions
        return list(takewhile(lambda item: versions[item] > version, reversed(versions)))
