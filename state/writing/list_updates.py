"""Keeping one side's lists equal to the log, and in an order that the entries alone decide.

A list runs from old to new, and ties go by the other id's hash. So "the newest 200" is a slice,
and is the same whatever order the events came in.
"""

import math

from ..compile.jit import inlined, inner
from ..compile.struct import Codes, Floats, Ints, Struct
from ..tables.adjacency import (
    Adjacency,
    entries_of,
    expect_header,
    expect_push,
    make_room,
    move,
    others_of,
    push,
    values_of,
)
from ..tables.log import LOOK_AHEAD, Log, action_of, count_of, is_live

IN_PLACE, A_LITTLE, ANY_AMOUNT = -1, 8_192, 2**62
"""How many elements an update may copy, so that readers keep the lists that they are in.

In place it copies none and disturbs them. A little is quicker than waiting for a query to end.
"""

_HOLE = 2**32 - 1
# A hash's lowest bits give way to what tells apart one moment's interactions with one item: the
# action's stage, so that a view comes before its purchase, and below that a hash.
_HASH_BITS = 14
_ACTION_TIE = (1 << _HASH_BITS + 3) - 1


class Listing(Struct):
    """The changes that one side has yet to take in, and the space to sort them."""

    log: Log
    lists: Adjacency
    twin: Adjacency
    """The same side's lists of interactions, if these are of ratings, and the other way round."""
    is_by_user: int
    other_hash: Ints
    action_hash: Ints
    action_stage: Ints
    newest: float
    """No listed entry is later. It spares events that come in order a look at their lists."""

    added_count: int
    added: Codes
    removed_count: int
    removed: Codes
    owners: Codes
    """Those of the added entries, while `update` is at them. Both sides share the array."""
    unplaced: int
    """How many of `owners` the lists last had no room for; -1 if they had."""

    entry: Codes
    time: Floats
    rank: Ints
    order: Codes
    spare_order: Codes

    def __init__(self, log: Log, lists: Adjacency, is_by_user: bool) -> None:
        self.log, self.lists, self.is_by_user = log, lists, is_by_user
        self.twin, self.newest, self.unplaced = Adjacency(), -math.inf, -1

    @property
    def has_work(self) -> bool:
        return self.added_count + self.removed_count > 0

    def resize(self, owners: Codes) -> None:
        self.owners, changes = owners, len(owners)
        self.allocate(changes, "added", "removed")
        self.allocate(changes, "entry", "time", "rank", "order", "spare_order")


@inlined
def _owner_column(listing: Listing) -> Codes:
    return listing.log.user if listing.is_by_user else listing.log.item


@inlined
def _other_column(listing: Listing) -> Codes:
    return listing.log.item if listing.is_by_user else listing.log.user


@inner
def _rank_of(listing: Listing, entry: int) -> int:
    """What orders the entries of one moment."""
    log, hashed = listing.log, int(listing.other_hash[_other_column(listing)[entry]])
    if not log.accumulates:
        return hashed
    value = log.value[entry]
    tie = int(listing.action_hash[action_of(value)]) ^ int(count_of(value))
    stage = int(listing.action_stage[action_of(value)])
    return hashed & ~_ACTION_TIE | stage << _HASH_BITS | tie & (1 << _HASH_BITS) - 1


@inlined
def _is_before(listing: Listing, entry: int, other: int) -> bool:
    time, other_time = listing.log.time[entry], listing.log.time[other]
    if time != other_time:
        return bool(time < other_time)
    return _rank_of(listing, entry) < _rank_of(listing, other)


@inlined
def _goes_last(listing: Listing, owner: int, entry: int) -> bool:
    if listing.log.time[entry] > listing.newest:
        return True
    listed = entries_of(listing.lists, owner)
    return not len(listed) or _is_before(listing, listed[-1], entry)


@inner
def _place_for(listing: Listing, entries: Codes, entry: int) -> int:
    """How many of the sorted entries are before this one. It looks near the end first."""
    high, step = len(entries), 1
    while high >= step and not _is_before(listing, entries[high - step], entry):
        high, step = high - step, 2 * step
    low = max(high - step + 1, 0)
    while low < high:
        middle = (low + high) // 2
        if _is_before(listing, entries[middle], entry):
            low = middle + 1
        else:
            high = middle
    return low


@inner
def has_room_for(listing: Listing, entries: Codes) -> bool:
    """Writes their `owners`, and moves the lists that they would overfill."""
    owner_of, owners = _owner_column(listing), listing.owners[: len(entries)]
    for k in range(len(entries)):
        owners[k] = owner_of[entries[k]]
    listing.unplaced = -1 if make_room(listing.lists, owners) else len(entries)
    return listing.unplaced < 0


@inner
def update(listing: Listing, most_copied: int) -> bool:
    """Take in the changes. False if that would copy too much, or the lists must be repacked."""
    listing.unplaced = -1
    if not listing.added_count + listing.removed_count:
        return True
    _trim(listing)
    if not has_room_for(listing, listing.added[: listing.added_count]):
        return False
    is_watched = most_copied != IN_PLACE and not listing.lists.is_private
    if is_watched and not _step_aside(listing, most_copied):
        return False
    _remove(listing)
    _add(listing)
    listing.added_count = listing.removed_count = 0
    return True


@inner
def _trim(listing: Listing) -> None:
    """Entries expire from the start of a list. Starting it later moves nothing under a reader."""
    lists, owner_of = listing.lists, _owner_column(listing)
    for entry in listing.removed[: listing.removed_count]:
        owner = owner_of[entry]
        while lists.size[owner] and not is_live(listing.log, lists.entry[lists.start[owner]]):
            lists.start[owner] += 1
            lists.capacity[owner] -= 1
            _shorten(listing, owner, lists.size[owner] - 1)


@inlined
def _was_trimmed(listing: Listing, owner: int, entry: int) -> bool:
    listed = entries_of(listing.lists, owner)
    return not len(listed) or _is_before(listing, entry, listed[0])


@inlined
def _shorten(listing: Listing, owner: int, size: int) -> None:
    lists = listing.lists
    lists.size[owner] = size
    if not size:
        lists.owners, lists.emptied = lists.owners - 1, lists.emptied + 1
        lists.common -= _has_twin_list(listing, owner)


@inner
def _step_aside(listing: Listing, most_copied: int) -> bool:
    """Move the lists that would change anywhere but at their ends, so that readers keep theirs."""
    lists, owner_of, elements = listing.lists, _owner_column(listing), 0
    added, removed = listing.added[: listing.added_count], listing.removed[: listing.removed_count]
    for entry in removed:
        if not _was_trimmed(listing, owner_of[entry], entry):
            elements += _note_move(lists, owner_of[entry])
    for entry in added:
        if not _goes_last(listing, owner_of[entry], entry):
            elements += _note_move(lists, owner_of[entry])
    has_moved = elements <= most_copied
    for entries in (removed, added):
        for entry in entries:
            owner = owner_of[entry]
            is_due = has_moved and lists.must_move[owner] > 0
            if is_due and not move(lists, owner, lists.capacity[owner]):
                has_moved, listing.unplaced = False, listing.added_count
            lists.must_move[owner] = False
    return has_moved


@inlined
def _note_move(lists: Adjacency, owner: int) -> int:
    if lists.must_move[owner]:
        return 0
    lists.must_move[owner] = True
    return int(lists.size[owner])


@inlined
def _has_twin_list(listing: Listing, owner: int) -> bool:
    return bool(listing.twin.owners > 0 and listing.twin.size[owner] > 0)


@inlined
def _tally(lists: Adjacency, owner: int, value: int, sign: int) -> None:
    lists.total[owner] += sign * value
    lists.squares[owner] += sign * value * value
    lists.mean[owner] = lists.total[owner] / max(lists.size[owner], 1)


@inner
def _remove(listing: Listing) -> None:
    """Make a hole for each removed entry, and then close each list's holes in one pass."""
    lists, log, owner_of = listing.lists, listing.log, _owner_column(listing)
    removed, tail = listing.removed[: listing.removed_count], lists.pending
    for entry in removed:
        owner = owner_of[entry]
        if _was_trimmed(listing, owner, entry):
            continue
        entries = entries_of(lists, owner)
        for place in range(_place_for(listing, entries, entry), len(entries)):
            if entries[place] == entry:
                others_of(lists, owner)[place] = _HOLE
                tail[owner] = max(tail[owner], len(entries) - place)
                break
    for entry in removed:
        owner = owner_of[entry]
        if tail[owner]:
            _close_holes(listing, owner, tail[owner])
            tail[owner] = 0
        if not log.accumulates:
            _tally(lists, owner, int(log.value[entry]), -1)


@inner
def _close_holes(listing: Listing, owner: int, tail: int) -> None:
    lists = listing.lists
    other, value, entry = lists.other, lists.value, lists.entry
    start = lists.start[owner]
    end = start + lists.size[owner]
    kept = end - tail
    for place in range(kept, end):
        other[kept], value[kept], entry[kept] = other[place], value[place], entry[place]
        kept += other[place] != _HOLE
    _shorten(listing, owner, kept - start)


@inner
def _add(listing: Listing) -> None:
    """Append each entry, and then sort the lists that this has put out of order."""
    lists, log, other_of = listing.lists, listing.log, _other_column(listing)
    added, owners, unsorted = listing.added, listing.owners, lists.pending
    for k in range(listing.added_count):
        if k + LOOK_AHEAD < listing.added_count:
            expect_header(lists, owners[k + LOOK_AHEAD], not log.accumulates)
            expect_push(lists, owners[k + LOOK_AHEAD // 2])
        entry, owner = added[k], owners[k]
        value = int(log.value[entry])
        if unsorted[owner] or not _goes_last(listing, owner, entry):
            unsorted[owner] += 1
        listing.newest = max(listing.newest, log.time[entry])
        if not lists.size[owner]:
            lists.common += _has_twin_list(listing, owner)
        push(lists, owner, other_of[entry], value, entry)
        if not log.accumulates:
            lists.last_entry[owner] = entry
            _tally(lists, owner, value, 1)
    for owner in owners[: listing.added_count]:
        if unsorted[owner]:
            _merge_tail(listing, owner, unsorted[owner])
            unsorted[owner] = 0
            if not log.accumulates:
                lists.sorted_at[owner] = log.length


@inner
def _merge_tail(listing: Listing, owner: int, tail: int) -> None:
    """Sort a list's last elements, and merge them with the sorted ones before them."""
    lists, log, other_of = listing.lists, listing.log, _other_column(listing)
    others, values = others_of(lists, owner), values_of(lists, owner)
    entries = entries_of(lists, owner)
    head = len(entries) - tail
    for k in range(tail):
        entry = entries[head + k]
        listing.entry[k], listing.order[k] = entry, k
        listing.time[k], listing.rank[k] = log.time[entry], _rank_of(listing, entry)
    order = _sorted_order(listing, tail)
    for k in range(tail - 1, -1, -1):
        entry = listing.entry[order[k]]
        place = _place_for(listing, entries[:head], entry)
        for old in range(head - 1, place - 1, -1):
            new = old + k + 1
            others[new], values[new], entries[new] = others[old], values[old], entries[old]
        head, new = place, place + k
        others[new], values[new], entries[new] = other_of[entry], log.value[entry], entry


@inner
def _sorted_order(listing: Listing, size: int) -> Codes:
    """A merge sort by time and rank. numba's own sort allocates, and is slow to compile."""
    time, rank = listing.time, listing.rank
    order, merged, width = listing.order, listing.spare_order, 1
    while width < size:
        for first in range(0, size, 2 * width):
            middle, end = min(first + width, size), min(first + 2 * width, size)
            left, right = first, middle
            while left < middle and right < end:
                a, b = order[left], order[right]
                is_right = (time[b] < time[a]) | ((time[b] == time[a]) & (rank[b] < rank[a]))
                merged[left + right - middle] = b if is_right else a
                left, right = left + 1 - int(is_right), right + int(is_right)
            for rest in range(left, middle):
                merged[rest + right - middle] = order[rest]
            for rest in range(right, end):
                merged[rest] = order[rest]
        order, merged, width = merged, order, 2 * width
    return order
