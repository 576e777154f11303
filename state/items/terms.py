"""The terms of each item and the items of each term."""

from typing import Self

import numpy as np

from ..compile.jit import inlined, inner, kernel
from ..compile.struct import Codes, Flags, Floats, Ints, Struct, Values
from ..hashing import table_length
from ..tables.adjacency import Adjacency, others_of, push
from .words import TermCounts

_STALE_KEPT = 4_096


class Terms(Struct):
    """In both sets of lists the value is the term's frequency in the item."""

    by_item: Adjacency
    by_term: Adjacency
    """Highest tier first. An element counts only if its entry is the item's `edition`."""
    edition: Codes
    tier: Flags
    """By item: the zero bits that end its id's hash. One item in 2**t reaches tier t, so the
    start of a term's list is a sample that the order of arrival does not change."""

    key: Ints
    item_count: Values
    log_items: Floats
    """By term: its hash, the number of items that have it, and that number's logarithm."""
    table: Codes
    """Terms + 1, by their hash."""
    distinct: int
    count: int
    stale: int
    version: int

    def __init__(self) -> None:
        self.by_item, self.by_term = Adjacency(), Adjacency()

    def resize(self, items: int) -> None:
        self.by_item.resize(items)
        self.grow(items, "edition", "tier")

    @property
    def is_wasteful(self) -> bool:
        return self.stale > self.count + _STALE_KEPT

    def replace(self, items: Codes, hashes: Ints, counts: list[TermCounts]) -> None:
        """Give these items, whose ids have these hashes, these terms. Costs their terms."""
        self.tier[items] = np.bitwise_count(~hashes & (hashes - 1))
        order = np.argsort(~self.tier[items], kind="stable")
        items, counts = items[order], list(map(counts.__getitem__, order.tolist()))
        keys, frequencies = np.concatenate(counts).reshape(-1, 2).T
        _clear(self, items)
        owners = np.repeat(items, np.fromiter(map(len, counts), np.intp) // 2)
        self._add(owners, keys.copy(), frequencies.astype(np.int32))

    def renumbered(self, codes: Codes) -> Self:
        """A copy without the waste, in which each item has the code that `codes` gives it."""
        new, lists = type(self)(), self.by_item
        new.resize(len(codes))
        if self.count:
            items = np.flatnonzero(lists.size)
            items = items[np.argsort(~self.tier[items], kind="stable")]
            sizes, new.tier[codes[items]] = lists.size[items], self.tier[items]
            firsts = lists.start[items] - (sizes.cumsum() - sizes)
            places = np.repeat(firsts, sizes) + np.arange(self.count)
            owners = np.repeat(codes[items], sizes)
            new._add(owners, self.key[lists.other[places]], lists.value[places])
        return new

    def _add(self, items: Codes, keys: Ints, frequencies: Values) -> None:
        terms, done = np.empty(len(keys), np.uint32), 0
        while (done := _find_terms(self, keys, terms, done)) < len(keys):
            self._double()
        self.by_item.reserve(items)
        self.by_term.reserve(terms)
        _push_all(self, items, terms, frequencies)

    def _double(self) -> None:
        room = len(self.table) or table_length(0)
        self.grow(room, "key", "item_count", "log_items")
        self.by_term.resize(room)
        self.allocate(2 * room, "table")
        known, self.distinct = self.key[: self.distinct], 0
        _find_terms(self, known, np.empty(len(known), np.uint32), 0)


@inner
def sample_size(index: Terms, term: int, most: int) -> int:
    """How much of the term's list to read for about `most` of its items, or down to half that."""
    lowest = 0
    while index.item_count[term] > most << lowest:
        lowest += 1
    return _reaching(index.tier, others_of(index.by_term, term), lowest)


@inlined
def _reaching(tier: Flags, items: Codes, lowest: int) -> int:
    """How many of a term's items are of this tier or higher."""
    low, high = 0, len(items)
    while low < high:
        middle = (low + high) // 2
        if tier[items[middle]] >= lowest:
            low = middle + 1
        else:
            high = middle
    return low


@kernel
def _find_terms(index: Terms, keys: Ints, terms: Codes, first: int) -> int:
    """Number the keys from `first` on, until there is no room for a new one; returns how far."""
    table, mask = index.table, len(index.table) - 1
    for k in range(first, len(keys)):
        if index.distinct == len(index.key):
            return k
        slot = keys[k] & mask
        while table[slot] and index.key[int(table[slot]) - 1] != keys[k]:
            slot = (slot + 1) & mask
        if not table[slot]:
            index.key[index.distinct] = keys[k]
            table[slot] = index.distinct = index.distinct + 1
        terms[k] = table[slot] - 1
    return len(keys)


@kernel
def _clear(index: Terms, items: Codes) -> None:
    """Empties the items' lists, and makes their elements in the terms' lists stale."""
    lists = index.by_item
    for item in items:
        for term in others_of(lists, item):
            index.item_count[term] -= 1
            index.log_items[term] = np.log(max(index.item_count[term], 1))
        size = int(lists.size[item])
        index.count, index.stale = index.count - size, index.stale + size
        lists.owners -= int(size > 0)
        lists.size[item] = 0
        index.edition[item] += 1


@kernel
def _push_all(index: Terms, items: Codes, terms: Codes, frequencies: Values) -> None:
    """Adds each pair of item and term to both sets of lists, which have room for it."""
    for k in range(len(items)):
        item, term = items[k], terms[k]
        push(index.by_item, item, term, frequencies[k], 0)
        push(index.by_term, term, item, frequencies[k], index.edition[item])
        _raise_last(index, term)
        index.item_count[term] += 1
        index.log_items[term] = np.log(index.item_count[term])
    index.count += len(items)
    index.version += 1


@inlined
def _raise_last(index: Terms, term: int) -> None:
    """Move the end of a term's list up to its tier, by one swap for each tier that it passes."""
    lists, tier = index.by_term, index.tier
    items, start = others_of(lists, term), lists.start[term]
    place = len(items) - 1
    while place and tier[items[place - 1]] < tier[items[place]]:
        ahead = _reaching(tier, items[:place], int(tier[items[place - 1]]) + 1)
        a, b = start + ahead, start + place
        lists.other[a], lists.other[b] = lists.other[b], lists.other[a]
        lists.value[a], lists.value[b] = lists.value[b], lists.value[a]
        lists.entry[a], lists.entry[b] = lists.entry[b], lists.entry[a]
        place = ahead
