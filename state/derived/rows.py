"""Running co-rating sums, a row at a time: one user against all users, or one item against all.

In a row `ids[slot]` is a partner, and `sums_at(sums, slot)` the sums over the ratings that the two
share, which may be none. "Across" is the other side: the items of a user's row, the users of an
item's.
"""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from ..compile.jit import inlined, inner
from ..compile.prefetch import prefetch
from ..compile.struct import Codes, Floats, Ints, Struct, Values, reserved
from ..tables.adjacency import Adjacency, copy, entries_of, others_of, total_size, values_of
from ..tables.fetcher import ROW_OF_ITEM, ROW_OF_USER, fetch
from ..tables.log import Log
from ..tables.pairs import Pairs
from .sums import WIDE, RowSums, accumulate, reciprocal_of, step_for, words_for

ABSENT = -(2**31)


class RowCache(Struct):
    """Rows in a ring of fixed size, where the newest overwrite the oldest.

    A row remembers how much of the log and its journal it has seen, and adds or subtracts only the
    rest when it is next opened. One that was overwritten is built again from the lists.
    """

    ratings: Pairs
    own: Adjacency
    across: Adjacency
    log: Log
    is_by_user: int

    ring: Ints
    ring_ids: Codes
    """The same memory: a row is its ids, two to a word, and then its sums."""
    head: int
    """Words handed out so far. A row's place counts the same way, and wraps around the ring."""
    place: Ints
    """0 for no row, so that the places of ten million ids need no setting up."""
    length: Values
    capacity: Values
    step: Values
    seen: Codes
    retired_seen: Codes
    rent: Ints
    """Work spent on doing without the row."""
    demand: Values
    """How many times a batch under way asks for the row."""

    spare_ids: Codes
    spare_words: Ints
    """Room for the longest row, used while one is built or outgrows its place."""
    picked: Ints
    picked_means: Floats
    """Work space for the sums and means of chosen partners."""
    position: Ints
    base: int
    opened: int
    """`position[partner] - base` is the partner's slot in the row last opened."""
    every_id: Codes
    probe: Values
    """By across code; ABSENT between calls."""

    hits: int
    misses: int

    def __init__(self, ratings: Pairs, is_by_user: bool) -> None:
        self.ratings, self.log, self.is_by_user = ratings, ratings.log, is_by_user
        sides = ratings.by_user, ratings.by_item
        self.own, self.across = sides if is_by_user else sides[::-1]

    def start_ring(self, size: int) -> None:
        """Forget all rows, and keep this many bytes of them from now on."""
        self.ring = reserved(size // 8, np.int64)
        self.ring_ids = self.ring.view(np.uint32)
        self.allocate(len(self.place), "place")
        self.head, self.opened = 1, -1

    def resize(self) -> None:
        owners = len(self.own.size)
        if owners > len(self.place):
            self.every_id = np.arange(owners, dtype=np.uint32)
        self.grow(owners, "length", "capacity", "step", "seen", "retired_seen")
        self.grow(owners, "rent", "demand", "place", "position")
        self.grow(len(self.across.size), "probe", fill=ABSENT)
        self.allocate(owners, "spare_ids", "picked_means")
        self.allocate(WIDE * owners, "spare_words", "picked")

    @contextmanager
    def expecting(self, owners: Codes) -> Iterator[None]:
        """Say whose rows a batch will want, so that those which pay are built at once."""
        np.add.at(self.demand, owners, np.int32(1))
        try:
            yield
        finally:
            self.demand[owners] = 0

    @property
    def bytes_used(self) -> int:
        return 8 * min(self.head - 1, len(self.ring))


@inlined
def is_cached(rows: RowCache, owner: int) -> bool:
    return bool(rows.place[owner] >= max(1, rows.head - len(rows.ring)))


@inlined
def _ring_row(rows: RowCache, owner: int) -> tuple[Codes, Ints]:
    start, capacity = rows.place[owner] % len(rows.ring), rows.capacity[owner]
    return rows.ring_ids[2 * start : 2 * start + capacity], rows.ring[start + (capacity + 1) // 2 :]


@inlined
def slot_of(rows: RowCache, partner: int) -> int:
    """The partner's slot in the row last opened, or a negative number."""
    return int(rows.position[partner] - rows.base)


@inner
def open_row(rows: RowCache, owner: int) -> tuple[Codes, RowSums]:
    """The owner's current row, itself among the partners; valid until another is opened.

    Costs the row's length, the owner's list, and one step for each co-rating that is new to it.
    """
    if rows.own.remote:  # The shards' parts of it are added up in the spare row.
        length = fetch(
            rows.own.fetcher, ROW_OF_USER if rows.is_by_user else ROW_OF_ITEM, owner, 0.0
        )
        return rows.spare_ids[:length], (rows.spare_words, 0)
    log, step = rows.log, step_for(rows.ratings, rows.own.size[owner])
    is_kept = _is_worth_updating(rows, owner, step)
    rows.hits += is_kept
    rows.misses += not is_kept
    row = _update(rows, owner) if is_kept else _build(rows, owner, step)
    rows.seen[owner], rows.retired_seen[owner] = log.length, log.retired_length
    return row


@inlined
def _co_ratings(rows: RowCache, owner: int) -> int:
    return total_size(rows.across, others_of(rows.own, owner))


@inner
def _is_worth_updating(rows: RowCache, owner: int, step: int) -> bool:
    if not is_cached(rows, owner) or rows.step[owner] not in (0, step):
        return False
    retirements = rows.log.retired_length - rows.retired_seen[owner]
    return bool(not retirements or retirements < _co_ratings(rows, owner))


@inner
def _update(rows: RowCache, owner: int) -> tuple[Codes, RowSums]:
    (ids, words), step = _ring_row(rows, owner), int(rows.step[owner])
    length = int(rows.length[owner])
    if rows.opened != owner:
        rows.base += len(rows.position)
        position, base = rows.position, rows.base
        for slot in range(length):
            position[ids[slot]] = base + slot
            prefetch(words, words_for(step) * slot)
    _subtract_retired(rows, owner, words, reciprocal_of(step))
    if rows.seen[owner] < rows.log.length:
        ids, words, length = _add(rows, owner, ids, (words, step), length, rows.seen[owner])
    rows.opened = owner
    if length > rows.capacity[owner]:
        _keep(rows, owner, length, step)
    else:
        rows.length[owner] = length
    return ids[:length], (words, step)


@inner
def _build(rows: RowCache, owner: int, step: int) -> tuple[Codes, RowSums]:
    rows.base += len(rows.position)
    ids, words, length = _add(rows, owner, rows.spare_ids, (rows.spare_words, step), 0, 0)
    _keep(rows, owner, length, step)
    return ids[:length], (words, step)


@inner
def _add(
    rows: RowCache, owner: int, ids: Codes, sums: RowSums, length: int, seen: int
) -> tuple[Codes, Ints, int]:
    """Add the co-ratings from entry `seen` on. A row that outgrows its place moves to the spare."""
    own, across, position, base = rows.own, rows.across, rows.position, rows.base
    words, step = sums
    links, link_values = others_of(own, owner), values_of(own, owner)
    link_entries, reciprocal = entries_of(own, owner), reciprocal_of(step)
    for k in range(len(links)):
        link, x = links[k], int(link_values[k])
        if across.last_entry[link] < seen:
            continue
        partners, values = others_of(across, link), values_of(across, link)
        entries, since = entries_of(across, link), seen if link_entries[k] < seen else 0
        for at in range(_first_since(across, link, since), len(entries)):
            if entries[at] < since:
                continue
            slot = position[partners[at]] - base
            if slot < 0:
                if length == len(ids):
                    ids, words = _to_spare(rows, ids, words, step)
                slot, length = length, length + 1
                ids[slot], position[partners[at]] = partners[at], base + slot
                for word in range(words_for(step)):
                    words[words_for(step) * slot + word] = 0
            accumulate(words, reciprocal, slot, 1, x, int(values[at]))
    return ids, words, length


@inlined
def _first_since(lists: Adjacency, owner: int, since: int) -> int:
    """The first place in the list whose entry is `since` or later."""
    if not since:
        return 0
    entries = entries_of(lists, owner)
    place = len(entries)
    if since >= lists.sorted_at[owner]:
        while place and entries[place - 1] >= since:
            place -= 1
        return place
    limit = np.uint32(since)
    for at in range(len(entries)):
        place = min(place, at if entries[at] >= limit else len(entries))
    return place


@inner
def _to_spare(rows: RowCache, ids: Codes, words: Ints, step: int) -> tuple[Codes, Ints]:
    copy(ids, rows.spare_ids)
    copy(words[: words_for(step) * len(ids)], rows.spare_words)
    return rows.spare_ids, rows.spare_words


@inner
def _keep(rows: RowCache, owner: int, length: int, step: int) -> None:
    """Copy the spare row into the ring, with room to grow: more if it has outgrown a place."""
    ring, width = len(rows.ring), words_for(step)
    capacity = length + (length if is_cached(rows, owner) else length // 8) + 16
    needed = width * capacity + (capacity + 1) // 2
    rows.place[owner], rows.opened = 0, -1
    if needed > ring:
        return
    if rows.head % ring + needed > ring:
        rows.head += ring - rows.head % ring
    rows.place[owner], rows.capacity[owner], rows.length[owner] = rows.head, capacity, length
    rows.step[owner], rows.opened = step, owner
    rows.head += needed
    ids, words = _ring_row(rows, owner)
    copy(rows.spare_ids[:length], ids)
    copy(rows.spare_words[: width * length], words)


@inner
def _subtract_retired(rows: RowCache, owner: int, words: Ints, reciprocal: int) -> None:
    """Take out the co-ratings that the row has counted and that have lost a rating since."""
    own, across, log, probe = rows.own, rows.across, rows.log, rows.probe
    owner_of, link_of = (log.user, log.item) if rows.is_by_user else (log.item, log.user)
    seen = rows.seen[owner]
    retired = log.retired[rows.retired_seen[owner] : log.retired_length]
    if not len(retired):
        return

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
                    slot = slot_of(rows, partners[k])
                    accumulate(words, reciprocal, slot, -1, x, int(values[k]))

    for entry in retired:
        x = int(probe[link_of[entry]])
        if entry < seen and x != ABSENT:
            slot = slot_of(rows, owner_of[entry])
            accumulate(words, reciprocal, slot, -1, x, int(log.value[entry]))

    for link in links:
        probe[link] = ABSENT
    for entry in retired:
        probe[link_of[entry]] = ABSENT
