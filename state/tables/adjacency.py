"""Many growing lists in three shared columns: each user's items, say, or each item's users."""

import numpy as np

from ..compile.jit import inlined, inner, kernel
from ..compile.prefetch import prefetch
from ..compile.struct import Codes, Flags, Floats, Ints, Struct, Values, lengthened, zeros
from .fetcher import Fetcher, fetch, want

COLUMNS = ("other", "value", "entry")
HEADERS = ("start", "size", "total", "squares", "mean", "last_entry", "sorted_at")
"""By owner. A reader has its own copy of these, and shares the columns.

Lists of interactions are not tallied: all but `start` and `size` stay zero, and take no memory.
"""
# More free space means fewer repacks, but it fills with moved lists and so takes memory.
_FREE_SHARE, _SPARE_ELEMENTS = 0.2, 4_096


class Adjacency(Struct):
    """For each owner (say a user), the others (items) with their values and log entries.

    An owner's list is `start` to `start + size` of the three columns. A list that outgrows its
    capacity, or must change while a reader may be in it, moves to the free space from `top` on.
    """

    other: Codes
    value: Values
    entry: Codes
    top: int
    is_private: int
    """No reader has been given these columns."""
    packings: int
    """How often the columns have been replaced."""

    start: Ints
    size: Values
    total: Ints
    squares: Ints
    mean: Floats
    last_entry: Codes
    """No entry of the list is later."""
    sorted_at: Codes
    """The entries from this one on are at the end of the list, in the order of the log."""

    capacity: Values
    pending: Values
    must_move: Flags
    """These two are zero between calls."""

    owners: int
    """Owners whose list is not empty."""
    common: int
    """Added to the twin's (see `Listing`), the owners who have a list in both."""
    reach: int
    """No owner from this code on has had a list."""
    emptied: int
    """How often a list has lost its last element."""

    remote: int
    """0 unless the lists are on a cluster's shards. Then the headers are whole, and the columns
    are a cache: find a list by `start_of` or `start_of_newest`, which fetch it."""
    fetcher: Fetcher
    missing: Values
    """By owner: so many of the list's oldest elements are not in the columns."""

    def resize(self, owners: int) -> None:
        self.grow(owners, *HEADERS, "capacity", "pending", "must_move")

    def share(self, source: "Adjacency") -> bool:
        """Take the source's columns. True if it has new arrays, so that all headers were copied."""
        for name in COLUMNS:
            setattr(self, name, getattr(source, name))
        if self.packings == source.packings and len(self.size) == len(source.size):
            return False
        self.packings = source.packings
        for name in HEADERS:
            headers = getattr(source, name)
            setattr(self, name, lengthened(headers[: source.reach], len(headers)))
        return True

    def span(self, owner: int) -> slice:
        start = int(start_of(self, owner))
        return slice(start, start + int(self.size[owner]))

    def reserve(self, owners: Codes) -> None:
        """Make room for one more element for each mention of an owner."""
        if not make_room(self, owners):
            self.repack(owners)

    def repack(self, owners: Codes) -> None:
        """Copy all lists to new columns, with the room that `reserve` makes."""
        used = max(self.reach, int(owners.max(initial=0)) + 1)
        needed = self.size[:used].astype(np.int64)
        np.add.at(needed, owners, 1)
        capacity = needed + (needed + 7) // 8
        start, top = np.cumsum(capacity) - capacity, int(capacity.sum())
        for name in COLUMNS:
            old = getattr(self, name)
            new = zeros(int(top * (1 + _FREE_SHARE)) + _SPARE_ELEMENTS, old.dtype)
            _copy_lists(self, old.view(np.uint32), new.view(np.uint32), start)
            setattr(self, name, new)
        self.allocate(len(self.size), "start", "capacity")
        self.start[:used], self.capacity[:used] = start, capacity
        self.top, self.is_private, self.packings = top, True, self.packings + 1


@inlined
def start_of_newest(lists: Adjacency, owner: int, count: int) -> int:
    """Where the list starts, for one who reads no more than so many of its last elements."""
    if lists.remote and lists.missing[owner] > max(lists.size[owner] - count, 0):
        fetch(lists.fetcher, lists.remote, owner, float(max(lists.size[owner] - count, 0)))
    return int(lists.start[owner])


@inlined
def start_of(lists: Adjacency, owner: int) -> int:
    if lists.remote and lists.missing[owner]:
        fetch(lists.fetcher, lists.remote, owner, 0.0)
    return int(lists.start[owner])


@inlined
def want_newest(lists: Adjacency, owner: int, count: int) -> None:
    if lists.remote and lists.missing[owner] > max(lists.size[owner] - count, 0):
        want(lists.fetcher, lists.remote, owner, float(max(lists.size[owner] - count, 0)))


@inlined
def want_list(lists: Adjacency, owner: int) -> None:
    if lists.remote and lists.missing[owner]:
        want(lists.fetcher, lists.remote, owner, 0.0)


@inner
def want_lists(lists: Adjacency, owners: Codes) -> None:
    for owner in owners[: len(owners) if lists.remote else 0]:
        want_list(lists, owner)


@inlined
def newest_others(lists: Adjacency, owner: int, count: int) -> Codes:
    end = start_of_newest(lists, owner, count) + lists.size[owner]
    return lists.other[end - min(count, lists.size[owner]) : end]


@inlined
def newest_entries_of(lists: Adjacency, owner: int, count: int) -> Codes:
    end = start_of_newest(lists, owner, count) + lists.size[owner]
    return lists.entry[end - min(count, lists.size[owner]) : end]


@inlined
def others_of(lists: Adjacency, owner: int) -> Codes:
    start = start_of(lists, owner)
    return lists.other[start : start + lists.size[owner]]


@inlined
def values_of(lists: Adjacency, owner: int) -> Values:
    start = start_of(lists, owner)
    return lists.value[start : start + lists.size[owner]]


@inlined
def entries_of(lists: Adjacency, owner: int) -> Codes:
    start = start_of(lists, owner)
    return lists.entry[start : start + lists.size[owner]]


@inner
def total_size(lists: Adjacency, owners: Codes) -> int:
    size, total = lists.size, 0
    for k in range(len(owners)):
        total += size[owners[k]]
    return total


@inlined
def copy(source: np.ndarray, target: np.ndarray) -> None:
    for k in range(len(source)):
        target[k] = source[k]


@inlined
def expect_header(lists: Adjacency, owner: int, is_tallied: bool) -> None:
    """Say that the list will soon change."""
    prefetch(lists.start, owner)
    prefetch(lists.size, owner)
    prefetch(lists.pending, owner)
    if is_tallied:
        prefetch(lists.total, owner)
        prefetch(lists.squares, owner)
        prefetch(lists.mean, owner)
        prefetch(lists.last_entry, owner)


@inlined
def expect_push(lists: Adjacency, owner: int) -> None:
    """It reads the header, so `expect_header` should come well before."""
    end = lists.start[owner] + lists.size[owner]
    prefetch(lists.other, end)
    prefetch(lists.value, end)
    prefetch(lists.entry, end)


@inlined
def push(lists: Adjacency, owner: int, other: int, value: int, entry: int) -> None:
    """Add to the end of a list that has room."""
    size = lists.size[owner]
    place = lists.start[owner] + size
    lists.other[place], lists.value[place], lists.entry[place] = other, value, entry
    lists.size[owner] = size + 1
    if not size:
        lists.owners, lists.reach = lists.owners + 1, max(lists.reach, int(owner) + 1)


@kernel
def _copy_lists(lists: Adjacency, old: Codes, new: Codes, start: Ints) -> None:
    """Writes each list of the old column into the new one, at its new start."""
    for owner in range(len(start)):
        first = lists.start[owner]
        copy(old[first : first + lists.size[owner]], new[start[owner] :])


@inner
def move(lists: Adjacency, owner: int, capacity: int) -> bool:
    """Copy a list to the free space, and give it this capacity; False if no space is left."""
    top = lists.top
    if top + capacity > len(lists.other):
        return False
    copy(others_of(lists, owner), lists.other[top:])
    copy(values_of(lists, owner), lists.value[top:])
    copy(entries_of(lists, owner), lists.entry[top:])
    lists.start[owner], lists.capacity[owner], lists.top = top, capacity, top + capacity
    return True


@kernel
def make_room(lists: Adjacency, owners: Codes) -> bool:
    """Move the lists that these additions would overfill; False if free space runs out."""
    pending, fits = lists.pending, True
    for k in range(len(owners)):
        pending[owners[k]] += 1
    for k in range(len(owners)):
        owner = owners[k]
        needed = lists.size[owner] + pending[owner]
        pending[owner] = 0
        if fits and needed > lists.capacity[owner]:
            fits = move(lists, owner, needed + needed // 2 + 2)
    return fits


@inlined
def copy_header(source: Adjacency, target: Adjacency, owner: int, is_tallied: bool) -> None:
    target.start[owner], target.size[owner] = source.start[owner], source.size[owner]
    if not is_tallied:
        return
    target.total[owner], target.squares[owner] = source.total[owner], source.squares[owner]
    target.mean[owner], target.last_entry[owner] = source.mean[owner], source.last_entry[owner]
    target.sorted_at[owner] = source.sorted_at[owner]
