"""What stays of something that is gone: a hash and a time, which keep late events out."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ..compile.jit import inlined, inner, kernel
from ..compile.struct import Codes, Floats, Ints, Struct, Values
from ..hashing import MOST_LOAD, table_length
from .blocks import BLOCK, Blocks

MARKER = np.dtype([("key", "<i8"), ("owner", "<i8"), ("time", "<f8"), ("partition", "<i4")])
_COLUMNS = ("key", "owner", "time", "partition")
_LEAST_TO_TIDY = 4_096

Order = tuple[float, int]
"""An event's time and partition. A partition is read in order, so on a tie the later event wins."""


class Markers(Struct, Blocks):
    """The latest order of each key, at about 36 bytes. Rows are added, and blanked for a forget."""

    length: int
    sealed_length: int
    """The length at the end of the last whole write."""
    key: Ints
    owner: Ints
    """The id hash of the user whose marker it is."""
    time: Floats
    partition: Values
    slots: Codes
    """Open addressing to a key's last row + 1."""

    def __init__(self, records: NDArray[Any] | None = None) -> None:
        super().__init__()
        if records is not None:
            for name in _COLUMNS:
                setattr(self, name, records[name].copy())
            self.length = self.sealed_length = len(records)
        self._tidy_at = 2 * self.length + _LEAST_TO_TIDY
        self.reserve(1)

    def reserve(self, more: int) -> None:
        needed = self.length + max(more, 1)
        if needed > len(self.key):
            self.grow(max(needed + needed // 8, 2 * len(self.key), 256), *_COLUMNS)
        if needed > MOST_LOAD * len(self.slots):
            self.allocate(table_length(needed), "slots")
            if self.length:
                _fill_slots(self)

    def records(self, chosen: Any) -> NDArray[Any]:
        records = np.empty(len(self.key[chosen]), MARKER)
        for name in _COLUMNS:
            records[name] = getattr(self, name)[chosen]
        return records

    def current(self, since: float = -np.inf) -> NDArray[Any]:
        """The sealed markers that still say something, from this time on."""
        keys = self.key[: self.sealed_length]
        rows = np.sort(len(keys) - 1 - np.unique(keys[::-1], return_index=True)[1])
        return self.records(rows[(keys[rows] != 0) & (self.time[rows] >= since)])

    def tidied(self, since: float = -np.inf) -> Self:
        """Itself, or a copy of `current` where that is much smaller: O(1) a marker over time."""
        if self.length < self._tidy_at:
            return self
        current, self._tidy_at = self.current(since), 2 * self.length
        if 3 * len(current) >= 2 * self.length:
            return self
        new = type(self)(current)
        new.first_block = self.first_block + self.length // BLOCK + 1
        return new

    def blank(self, until: dict[int, Order]) -> None:
        """Drop the markers of these owners, up to each one's order."""
        owned = np.flatnonzero(np.isin(self.owner[: self.length], list(until))).tolist()
        rows = [row for row in owned if order_at(self, row + 1) <= until[int(self.owner[row])]]
        self.rewritten.update(row // BLOCK for row in rows)
        for name in _COLUMNS:
            getattr(self, name)[rows] = 0


@inlined
def is_earlier(order: Order, other: Order) -> bool:
    return bool(order[0] < other[0] or (order[0] == other[0] and order[1] < other[1]))


@inlined
def later(order: Order, other: Order) -> Order:
    return other if is_earlier(order, other) else order


@inlined
def can_mark(markers: Markers, more: int) -> bool:
    length = markers.length + more
    return bool(length <= len(markers.key) and length <= MOST_LOAD * len(markers.slots))


@inlined
def _slot_of(markers: Markers, key: int) -> int:
    slots = markers.slots
    slot = key & (len(slots) - 1)
    while slots[slot] and markers.key[int(slots[slot]) - 1] != key:
        slot = (slot + 1) & (len(slots) - 1)
    return slot


@inner
def link_to(markers: Markers, key: int) -> int:
    """The key's row + 1, or 0."""
    if not markers.length:
        return 0
    return int(markers.slots[_slot_of(markers, key)])


@inlined
def order_at(markers: Markers, link: int) -> Order:
    if not link:
        return -np.inf, 0
    return float(markers.time[int(link) - 1]), int(markers.partition[int(link) - 1])


@inlined
def marked(markers: Markers, key: int) -> Order:
    """The key's order, which is before all others if it has none."""
    return order_at(markers, link_to(markers, key))


@inner
def mark(markers: Markers, key: int, owner: int, order: Order) -> None:
    """Adds a row, unless the key has a later order, or this very one."""
    slot, row = _slot_of(markers, key), markers.length
    link = int(markers.slots[slot])
    known = order_at(markers, link)
    if is_earlier(known, order) or (known == order and markers.owner[link - 1] != owner):
        markers.key[row], markers.owner[row] = key, owner
        markers.time[row], markers.partition[row] = order
        markers.slots[slot] = markers.length = row + 1


@kernel
def find_links(markers: Markers, keys: Ints, links: Codes) -> None:
    """Writes `link_to` each key in `links`."""
    for k in range(len(keys)):
        links[k] = link_to(markers, keys[k])


@kernel
def _fill_slots(markers: Markers) -> None:
    """Reads the keys, and writes the slots."""
    for row in range(markers.length):
        if markers.key[row]:
            markers.slots[_slot_of(markers, markers.key[row])] = row + 1
