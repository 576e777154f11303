"""Running co-rating sums, a row at a time: one user against all users, or one item against all.

A row is sparse: `ids[slot]` is a partner, and `sums_at(sums, slot)` the sums over the ratings that
the two share. "Across" is the other side: the items of a user's row, the users of an item's.
"""

import numpy as np

from .jit import inlined, inner
from .lists import Lists, copy, entries_of, others_of, total_size, values_of
from .log import PairLog
from .pairs import Pairs
from .prefetch import prefetch
from .struct import Codes, Ints, Struct, Values, reserved
from .sums import WIDE, RowSums, accumulate, reciprocal_of, step_for, words_for

ABSENT = -(2**31)


class RowCache(Struct):
    """Rows in a ring of fixed size, where the newest overwrite the oldest.

    A row remembers how much of the log and its journal it has seen, and adds or subtracts only the
    rest when it is next opened. One that was overwritten is built again from the lists.
    """

    ratings: Pairs
    own: Lists
    across: Lists
    log: PairLog
    owns_left: int

    ring: Ints
    ring_ids: Codes
    """The same memory: a row is its ids, two to a word, and then its sums."""
    head: int
    """Words handed out so far. A row's place counts the same way, and wraps around the ring."""
    place: Ints
    length: Values
    capacity: Values
    step: Values
    seen: Codes
    retired_seen: Codes
    rent: Ints
    """Work spent on doing without the row."""

    spare_ids: Codes
    spare_words: Ints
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
        self.ratings, self.log, self.owns_left = ratings, ratings.log, owns_left
        self.ring = reserved(budget_bytes // 8, np.int64)
        self.ring_ids = self.ring.view(np.uint32)
        self.reset()

    def reset(self) -> None:
        sides = self.ratings.by_left, self.ratings.by_right
        self.own, self.across = sides if self.owns_left else sides[::-1]
        self.place.fill(-1)
        self.head, self.opened = 0, -1

    def fit(self) -> None:
        owners = len(self.own.size)
        self.grow(owners, "length", "capacity", "step", "seen", "retired_seen", "rent")
        self.grow(owners, "place", "position", fill=-1)
        self.grow(len(self.across.size), "probe", fill=ABSENT)
        self.allocate(owners, "spare_ids")
        self.allocate(WIDE * owners, "spare_words")

    @property
    def bytes_used(self) -> int:
        return 8 * min(self.head, len(self.ring))


@inlined
def is_cached(rows: RowCache, owner: int) -> bool:
    return bool(rows.place[owner] >= max(0, rows.head - len(rows.ring)))


@inlined
def _ring_row(rows: RowCache, owner: int) -> tuple[Codes, Ints]:
    start, capacity = rows.place[owner] % len(rows.ring), rows.capacity[owner]
    return rows.ring_ids[2 * start : 2 * start + capacity], rows.ring[start + (capacity + 1) // 2 :]


@inner
def open_row(rows: RowCache, owner: int) -> tuple[Codes, RowSums]:
    """The owner's current row, itself among the partners; valid until another is opened.

    Costs the row's length, the owner's list, and one step for each co-rating that is new to it.
    """
    own, across, log = rows.own, rows.across, rows.log
    step = step_for(rows.ratings, own.size[owner])
    retirements = log.retired_length - rows.retired_seen[owner]
    cached = is_cached(rows, owner) and rows.step[owner] in (0, step)
    if cached and retirements:
        cached = retirements < total_size(across, others_of(own, owner))
    rows.hits += cached
    rows.misses += not cached

    ids, words, length, seen = rows.spare_ids, rows.spare_words, 0, 0
    in_ring = cached and not rows.frozen
    if cached:
        length, seen, step = int(rows.length[owner]), int(rows.seen[owner]), int(rows.step[owner])
        ids, words = _ring_row(rows, owner)
        if rows.frozen:
            ids, words = _to_spare(rows, ids[:length], words, step)
    position, reciprocal = rows.position, reciprocal_of(step)
    if not cached or rows.opened != owner:
        rows.base += len(position)
        base = rows.base
        for slot in range(length):
            position[ids[slot]] = base + slot
            prefetch(words, words_for(step) * slot)
    base = rows.base
    if cached and retirements:
        _subtract_retired(rows, owner, words, reciprocal)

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
                    ids, words = _to_spare(rows, ids, words, step)
                    in_ring = False
                slot, length = length, length + 1
                ids[slot], position[partners[at]] = partners[at], base + slot
                for word in range(words_for(step)):
                    words[words_for(step) * slot + word] = 0
            accumulate(words, reciprocal, slot, 1, x, int(values[at]))

    rows.opened = -1
    if not rows.frozen and (in_ring or _admit(rows, owner, length, step)):
        rows.length[owner], rows.step[owner], rows.opened = length, step, owner
        rows.seen[owner], rows.retired_seen[owner] = log.length, log.retired_length
    return ids[:length], (words, step)


@inner
def _to_spare(rows: RowCache, ids: Codes, words: Ints, step: int) -> tuple[Codes, Ints]:
    copy(ids, rows.spare_ids)
    copy(words[: words_for(step) * len(ids)], rows.spare_words)
    return rows.spare_ids, rows.spare_words


@inner
def _admit(rows: RowCache, owner: int, length: int, step: int) -> bool:
    """Copy the spare row into the ring, with room to grow."""
    capacity, longest = length + length // 8 + 16, len(rows.spare_ids)
    if is_cached(rows, owner):
        # It has outgrown one place, and each that it leaves behind is waste.
        capacity = longest if 4 * length > longest else 2 * length + 16
    capacity = min(capacity, longest)
    ring, needed = len(rows.ring), (capacity + 1) // 2 + words_for(step) * capacity
    rows.place[owner] = -1
    if needed > ring:
        return False
    if rows.head % ring + needed > ring:
        rows.head += ring - rows.head % ring
    rows.place[owner], rows.capacity[owner] = rows.head, capacity
    rows.head += needed
    ids, words = _ring_row(rows, owner)
    copy(rows.spare_ids[:length], ids)
    copy(rows.spare_words[: words_for(step) * length], words)
    return True


@inner
def _subtract_retired(rows: RowCache, owner: int, words: Ints, reciprocal: int) -> None:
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
                    slot = position[partners[k]] - base
                    accumulate(words, reciprocal, slot, -1, x, int(values[k]))

    for entry in retired:
        x = int(probe[link_of[entry]])
        if entry < seen and x != ABSENT:
            slot = position[owner_of[entry]] - base
            accumulate(words, reciprocal, slot, -1, x, int(log.value[entry]))

    for link in links:
        probe[link] = ABSENT
    for entry in retired:
        probe[link_of[entry]] = ABSENT
