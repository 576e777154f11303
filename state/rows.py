"""Running co-rating sums, a row at a time: one user against all users, or one item against all.

A row is sparse: `ids[slot]` is a partner, and `sums[SUMS * slot:]` starts with n, x, y, xx, yy, xy
over the ratings that the two share, x being the row's own. Below, "across" is the other side: the
items of a user's row, the users of an item's.
"""

import numpy as np

from .jit import inlined, inner
from .lists import Lists, copy, entries_of, others_of, total_size, values_of
from .log import PairLog
from .pairs import Pairs
from .struct import Codes, Ints, Struct, Values, reserved

SUMS = 6
SLOT_BYTES = 4 + 8 * SUMS
ABSENT = -(2**31)


class RowCache(Struct):
    """Rows in a ring of fixed size, where the newest overwrite the oldest.

    A row remembers how much of the log and its journal it has seen, and adds or subtracts only the
    rest when it is next opened. One that was overwritten is built again from the lists.
    """

    own: Lists
    across: Lists
    log: PairLog
    owns_left: int

    ring_ids: Codes
    ring_sums: Ints
    head: int
    """Slots handed out so far. A row's place counts the same way, and wraps around the ring."""
    place: Ints
    length: Values
    capacity: Values
    seen: Codes
    retired_seen: Codes
    rent: Ints
    """Work spent on doing without the row."""

    spare_ids: Codes
    spare_sums: Ints
    """Room for the longest row, used while one is built or outgrows its place."""
    position: Ints
    base: int
    opened: int
    """`position[partner] - base` is the partner's slot in the row last opened, or negative."""
    probe: Values
    """By across code; ABSENT between calls."""

    frozen: int
    """Set while the log holds entries that will be taken back, which no cached row may see."""
    hits: int
    misses: int

    def __init__(self, ratings: Pairs, owns_left: bool, budget_bytes: int) -> None:
        self.owns_left = owns_left
        self.ring_ids = reserved(budget_bytes // SLOT_BYTES, np.uint32)
        self.ring_sums = reserved(SUMS * len(self.ring_ids), np.int64)
        self.reset(ratings)

    def reset(self, ratings: Pairs) -> None:
        sides = ratings.by_left, ratings.by_right
        self.own, self.across = sides if self.owns_left else sides[::-1]
        self.log = ratings.log
        self.place.fill(-1)
        self.head, self.opened = 0, -1

    def fit(self) -> None:
        owners = len(self.own.size)
        self.grow(owners, "length", "capacity", "seen", "retired_seen", "rent")
        self.grow(owners, "place", "position", fill=-1)
        self.grow(len(self.across.size), "probe", fill=ABSENT)
        self.allocate(owners, "spare_ids")
        self.allocate(SUMS * owners, "spare_sums")

    @property
    def bytes_used(self) -> int:
        return SLOT_BYTES * min(self.head, len(self.ring_ids))


@inlined
def is_cached(rows: RowCache, owner: int) -> bool:
    return bool(rows.place[owner] >= max(0, rows.head - len(rows.ring_ids)))


@inlined
def _ring_row(rows: RowCache, owner: int) -> tuple[Codes, Ints]:
    start = rows.place[owner] % len(rows.ring_ids)
    end = start + rows.capacity[owner]
    return rows.ring_ids[start:end], rows.ring_sums[SUMS * start : SUMS * end]


@inlined
def _accumulate(sums: Ints, slot: int, sign: int, x: int, y: int) -> None:
    at = np.uint64(SUMS * slot)
    sums[at] += sign
    sums[at + np.uint64(1)] += sign * x
    sums[at + np.uint64(2)] += sign * y
    sums[at + np.uint64(3)] += sign * x * x
    sums[at + np.uint64(4)] += sign * y * y
    sums[at + np.uint64(5)] += sign * x * y


@inner
def _copy_row(ids: Codes, sums: Ints, length: int, to_ids: Codes, to_sums: Ints) -> None:
    copy(ids[:length], to_ids)
    copy(sums[: SUMS * length], to_sums)


@inner
def open_row(rows: RowCache, owner: int) -> tuple[Codes, Ints]:
    """The owner's current row, itself among the partners; valid until another is opened.

    Costs the row's length, the owner's list, and one step for each co-rating that is new to it.
    """
    own, across, log = rows.own, rows.across, rows.log
    ids, sums, length, seen = rows.spare_ids, rows.spare_sums, 0, 0
    unseen_retirements = log.retired_length - rows.retired_seen[owner]
    cached = is_cached(rows, owner) and (
        unseen_retirements == 0 or unseen_retirements < total_size(across, others_of(own, owner))
    )
    in_ring = cached and not rows.frozen
    if cached:
        length, seen = int(rows.length[owner]), int(rows.seen[owner])
        ids, sums = _ring_row(rows, owner)
        if rows.frozen:
            _copy_row(ids, sums, length, rows.spare_ids, rows.spare_sums)
            ids, sums = rows.spare_ids, rows.spare_sums
    rows.hits += cached
    rows.misses += not cached

    position = rows.position
    if not cached or rows.opened != owner:
        rows.base += len(position)
        base = rows.base
        for slot in range(length):
            position[ids[slot]] = base + slot
    base = rows.base
    if cached and unseen_retirements:
        _subtract_retired(rows, owner, sums)

    links, link_values = others_of(own, owner), values_of(own, owner)
    link_entries, last_entry = entries_of(own, owner), across.last_entry
    partners, values, entries = across.other, across.value, across.entry
    for k in range(len(links) if seen < log.length else 0):
        link = links[k]
        if last_entry[link] < seen:
            continue
        x, first = int(link_values[k]), across.start[link]
        # A co-rating is new if either of its two ratings is.
        since = seen if link_entries[k] < seen else 0
        for place in range(first + across.size[link] - 1, first - 1, -1):
            at = np.uint64(place)
            if entries[at] < since:
                break
            slot = position[partners[at]] - base
            if slot < 0:
                if length == len(ids):
                    _copy_row(ids, sums, length, rows.spare_ids, rows.spare_sums)
                    ids, sums, in_ring = rows.spare_ids, rows.spare_sums, False
                slot, length = length, length + 1
                ids[slot], position[partners[at]] = partners[at], base + slot
                for field in range(SUMS):
                    sums[SUMS * slot + field] = 0
            _accumulate(sums, slot, 1, x, int(values[at]))

    rows.opened = -1
    if not rows.frozen and (in_ring or _admit(rows, owner, length)):
        rows.length[owner], rows.opened = length, owner
        rows.seen[owner], rows.retired_seen[owner] = log.length, log.retired_length
    return ids[:length], sums[: SUMS * length]


@inner
def _admit(rows: RowCache, owner: int, length: int) -> bool:
    """Copy the spare row into the ring, with room to grow."""
    ring = len(rows.ring_ids)
    capacity = min(length + length // 2 + 16, len(rows.spare_ids))
    rows.place[owner] = -1
    if capacity > ring:
        return False
    if rows.head % ring + capacity > ring:
        rows.head += ring - rows.head % ring
    rows.place[owner], rows.capacity[owner] = rows.head, capacity
    rows.head += capacity
    ids, sums = _ring_row(rows, owner)
    _copy_row(rows.spare_ids, rows.spare_sums, length, ids, sums)
    return True


@inner
def _subtract_retired(rows: RowCache, owner: int, sums: Ints) -> None:
    """Take out the co-ratings that the row has counted and that have lost a rating since."""
    own, across, log, probe = rows.own, rows.across, rows.log, rows.probe
    owner_of, link_of = (log.left, log.right) if rows.owns_left else (log.right, log.left)
    position, base, seen = rows.position, rows.base, rows.seen[owner]
    retired = log.retired[rows.retired_seen[owner] : log.retired_length]

    # The probe gets the owner's ratings as the row last saw them.
    links = others_of(own, owner)
    for k in range(len(links)):
        if entries_of(own, owner)[k] < seen:
            probe[links[k]] = values_of(own, owner)[k]
    for entry in retired:
        if entry < seen and owner_of[entry] == owner:
            link, x = link_of[entry], int(log.value[entry])
            probe[link] = x
            partners, values = others_of(across, link), values_of(across, link)
            entries = entries_of(across, link)
            for k in range(len(partners)):
                if entries[k] < seen:
                    _accumulate(sums, position[partners[k]] - base, -1, x, int(values[k]))

    for entry in retired:
        x = int(probe[link_of[entry]])
        if entry < seen and x != ABSENT:
            _accumulate(sums, position[owner_of[entry]] - base, -1, x, int(log.value[entry]))

    for link in links:
        probe[link] = ABSENT
    for entry in retired:
        probe[link_of[entry]] = ABSENT
