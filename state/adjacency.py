"""The current values of a log, grouped by one side of the pair."""

import numpy as np

from .compile.jit import inlined, inner, kernel
from .compile.struct import Codes, Floats, Ints, Struct, Values
from .log import PairLog, is_live

_HOLE = 2**32 - 1
_COLUMNS = ("other", "value", "entry")


class Lists(Struct):
    """For each owner (say a user), the others (items) with their values and log entries.

    An owner's list is `start` to `start + size` of the three columns, in the order of the log.
    A list that outgrows its capacity moves to the free space from `top` on.
    """

    other: Codes
    value: Values
    entry: Codes
    top: int

    start: Ints
    size: Values
    capacity: Values
    total: Ints
    squares: Ints
    mean: Floats
    last_entry: Codes
    """No entry of the list is later."""
    pending: Values
    """Zero between calls."""

    owners: int
    """Owners whose list is not empty."""
    reach: int
    """No owner from this code on has had a list."""

    def fit(self, owners: int) -> None:
        self.grow(owners, "start", "size", "capacity", "total", "squares", "mean")
        self.grow(owners, "last_entry", "pending")

    def span(self, owner: int) -> slice:
        start = int(self.start[owner])
        return slice(start, start + int(self.size[owner]))

    def reserve(self, owners: Codes) -> None:
        """Make room for one more element for each mention of an owner."""
        if make_room(self, owners):
            return
        needed = self.size.astype(np.int64)
        np.add.at(needed, owners, 1)
        capacity = needed + (needed + 7) // 8
        start = np.cumsum(capacity) - capacity
        self.top = int(capacity.sum())
        for name in _COLUMNS:
            old = getattr(self, name)
            new = np.empty(self.top + self.top // 3 + 4096, old.dtype)
            _repack(self, old.view(np.uint32), new.view(np.uint32), start)
            setattr(self, name, new)
        self.start, self.capacity = start, capacity.astype(np.int32)


@inlined
def others_of(lists: Lists, owner: int) -> Codes:
    return lists.other[lists.start[owner] : lists.start[owner] + lists.size[owner]]


@inlined
def values_of(lists: Lists, owner: int) -> Values:
    return lists.value[lists.start[owner] : lists.start[owner] + lists.size[owner]]


@inlined
def entries_of(lists: Lists, owner: int) -> Codes:
    return lists.entry[lists.start[owner] : lists.start[owner] + lists.size[owner]]


@inner
def total_size(lists: Lists, owners: Codes) -> int:
    size, total = lists.size, 0
    for k in range(len(owners)):
        total += size[owners[k]]
    return total


@inlined
def copy(source: np.ndarray, target: np.ndarray) -> None:
    for k in range(len(source)):
        target[k] = source[k]


@kernel
def _repack(lists: Lists, old: Codes, new: Codes, start: Ints) -> None:
    for owner in range(len(start)):
        first = lists.start[owner]
        copy(old[first : first + lists.size[owner]], new[start[owner] :])


@kernel
def make_room(lists: Lists, owners: Codes) -> bool:
    """Move the lists that these additions would overfill; False if free space runs out."""
    pending, fits = lists.pending, True
    for k in range(len(owners)):
        pending[owners[k]] += 1
    for k in range(len(owners)):
        owner = owners[k]
        needed = lists.size[owner] + pending[owner]
        pending[owner] = 0
        if fits and needed > lists.capacity[owner]:
            capacity, top = needed + needed // 2 + 2, lists.top
            fits = top + capacity <= len(lists.other)
            if fits:
                copy(others_of(lists, owner), lists.other[top:])
                copy(values_of(lists, owner), lists.value[top:])
                copy(entries_of(lists, owner), lists.entry[top:])
                lists.start[owner], lists.capacity[owner] = top, capacity
                lists.top = top + capacity
    return fits


@inlined
def _tally(lists: Lists, owner: int, value: int, sign: int) -> None:
    lists.total[owner] += sign * value
    lists.squares[owner] += sign * value * value


@inner
def add_entries(lists: Lists, log: PairLog, owners: Codes, others: Codes, first: int) -> None:
    """Append the live entries from `first` on. `owners` and `others` are columns of the log."""
    for entry in range(first, log.length):
        if is_live(log, entry):
            owner, value = owners[entry], int(log.value[entry])
            size = lists.size[owner]
            place = lists.start[owner] + size
            lists.other[place], lists.value[place], lists.entry[place] = others[entry], value, entry
            lists.size[owner], lists.last_entry[owner] = size + 1, entry
            if not size:
                lists.owners, lists.reach = lists.owners + 1, max(lists.reach, owner + 1)
            _tally(lists, owner, value, 1)
            lists.mean[owner] = lists.total[owner] / (size + 1)


@inner
def remove_entries(lists: Lists, owners: Codes, retired: Codes, listed: int) -> None:
    """Take out the retired entries below `listed`, closing each list's holes in one pass."""
    tail = lists.pending
    for entry in retired:
        if entry < listed:
            owner = owners[entry]
            entries = entries_of(lists, owner)
            low, high = 0, len(entries)
            while low < high:
                middle = (low + high) // 2
                low, high = (middle + 1, high) if entries[middle] < entry else (low, middle)
            others_of(lists, owner)[low] = _HOLE
            tail[owner] = max(tail[owner], len(entries) - low)
            _tally(lists, owner, int(values_of(lists, owner)[low]), -1)
    other, value, listed_entry = lists.other, lists.value, lists.entry
    for entry in retired:
        owner = owners[entry]
        if tail[owner]:
            end = lists.start[owner] + lists.size[owner]
            kept = end - tail[owner]
            for place in range(kept, end):
                other[kept], value[kept] = other[place], value[place]
                listed_entry[kept] = listed_entry[place]
                kept += other[place] != _HOLE
            size = kept - lists.start[owner]
            lists.size[owner], tail[owner] = size, 0
            lists.mean[owner] = lists.total[owner] / max(size, 1)
            lists.owners -= size == 0
