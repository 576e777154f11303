"""The primary data: an append-only log of what users said of items, or did with them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..compile.jit import brief_kernel, inlined, inner, kernel
from ..compile.prefetch import prefetch
from ..compile.struct import Codes, Flags, Floats, Ints, Struct, Values
from ..hashing import MOST_LOAD, mix, table_length
from .blocks import BLOCK, Blocks

LOOK_AHEAD = 24
"""How many entries early a batch asks for a slot."""
ACTION_BITS = 11
"""An interaction's value is its count, and below that this many bits of its action's code."""

_FIELDS = [
    ("user", "<u4"),
    ("item", "<u4"),
    ("value", "<i4"),
    ("time", "<f8"),
    ("partition", "<i4"),
]
ENTRY, KEYED_ENTRY = np.dtype(_FIELDS), np.dtype([*_FIELDS, ("key", "<i8")])
ROW_ENTRY = np.dtype([("key", "<i8"), ("revised", "<f8")])
"""What an entry has besides, if it came from a table's row."""
_EXTRAS = {
    "verified": "u1",
    "fingerprint": "<i8",
    "segment": "<u4",
    "revenue": "<f8",
    "sender": "<i8",
}
EXTRA_ENTRIES = {name: np.dtype([(name, kind)]) for name, kind in _EXTRAS.items()}
"""The further fields. Each is stored on its own, and only once an entry has it."""
COLUMNS = (*(name for name, _ in _FIELDS), *_EXTRAS, "key", "retired_at", "retired")
"""The arrays that a reader shares with the writer."""
_CHAINS = ("earlier_by_user", "earlier_by_item", "earlier_by_row")
_WRITERS_COLUMNS = ("is_erased", "erased", "revised", *_CHAINS)


class Log(Struct, Blocks):
    """Ratings, interactions, or trust statements, whose "item" is the trustee.

    An entry is an index into the columns, which never change. Whatever is derived from the log
    catches up by reading the entries and the retirements that were added since it last looked.
    """

    accumulates: int
    """A pair may have many entries, as interactions do. Otherwise it has at most one."""
    is_between_users: int

    length: int
    user: Codes
    item: Codes
    value: Values
    time: Floats
    partition: Values
    key: Ints
    """A hash of the entry's row or of an interaction's id, or 0."""
    revised: Floats
    """When its row's change was reported, negated if the row's age is unknown; 0 for no row."""
    has_rows: int

    # The further fields, which are 0 where an entry has none
    verified: Flags
    fingerprint: Ints
    """A keyed hash."""
    segment: Codes
    """A `segment_code`."""
    revenue: Floats
    sender: Ints
    """The hash of the id that sent it, if a merge has given it to another."""
    has_verified: int
    """False only if no entry has the field. It may stay true when all that had it are gone."""
    has_fingerprint: int
    has_segment: int
    has_revenue: int
    has_sender: int

    retired_length: int
    retired: Codes
    """The journal: entries in the order in which they stopped counting."""
    retired_at: Codes
    """By entry: the journal's length once it had retired, or 0."""
    erased_length: int
    erased: Codes
    """The retired entries of forgotten users, which a store must overwrite."""
    erased_seen: int
    """How many of those have had their ids looked at."""
    is_erased: Flags

    sealed_length: int
    sealed_retired: int
    """The two lengths at the end of the last whole write."""

    slots: Codes
    """Open addressing to an entry + 1; the bits above it hold part of the hash."""
    last_by_user: Codes
    earlier_by_user: Codes
    """A chain through each user's entries, live or not. Links are an entry + 1."""
    last_by_item: Codes
    earlier_by_item: Codes
    """The same for trustees."""
    last_by_row: Codes
    earlier_by_row: Codes
    """A chain through the entries whose rows share a bucket."""
    user_mentions: Values
    item_mentions: Values
    """Entries that are not erased, by code. An id with none is dropped."""

    newest: float
    """The latest time among the live entries."""
    block_newest: Floats
    oldest: float
    """No live entry is earlier."""
    block_oldest: Floats
    dead_blocks: int
    """This many blocks at the start have no live entry."""

    def __init__(self, accumulates: bool = False, is_between_users: bool = False) -> None:
        super().__init__()
        self.first_journal_block = 0
        self.accumulates, self.is_between_users = accumulates, is_between_users
        self.newest, self.oldest = -np.inf, np.inf
        self.dtype = KEYED_ENTRY if accumulates else ENTRY

    def has(self, extra: str) -> bool:
        return bool(getattr(self, f"has_{extra}"))

    def note_extra(self, extra: str) -> None:
        setattr(self, f"has_{extra}", True)

    def note_extras_of(self, other: "Log") -> None:
        for extra in filter(other.has, EXTRA_ENTRIES):
            self.note_extra(extra)

    def resize(self, users: int, items: int) -> None:
        self.grow(users, "user_mentions", "last_by_user")
        self.grow(items, "item_mentions", "last_by_item")

    def reserve(self, more: int) -> None:
        needed = self.length + max(more, 1)
        if needed > len(self.user):
            capacity = BLOCK * (max(needed + needed // 8, 2 * len(self.user)) // BLOCK + 1)
            self.grow(capacity, *COLUMNS, *_WRITERS_COLUMNS)
            self.grow(capacity // BLOCK, "block_newest", fill=-np.inf)
            self.grow(capacity // BLOCK, "block_oldest", fill=np.inf)
        if needed > MOST_LOAD * len(self.slots):
            self.allocate(table_length(needed), "slots", "last_by_row")
            self.fill_slots()

    def drop_indexes(self) -> None:
        """After this, only the entries and the journal can be read."""
        self.allocate(0, "slots", "last_by_row", "retired_at", "is_erased", "erased", *_CHAINS)

    def liveness(self, length: int, retired_length: int) -> NDArray[np.bool_]:
        """By entry, whether it was live when the log and its journal had these lengths."""
        was_live = np.ones(length, np.bool_)
        was_live[self.retired[:retired_length]] = False
        return was_live

    def entries(self, chosen: Any, dtype: np.dtype[Any] | None = None) -> NDArray[Any]:
        """The entries that a slice or an array of places chooses, as records."""
        records = np.empty(len(self.user[chosen]), dtype or self.dtype)
        for name in records.dtype.names or ():
            records[name] = getattr(self, name)[chosen]
        return records

    def entries_of(self, user: int) -> Codes:
        """The user's entries that are not erased, oldest first. Only the writer can ask."""
        entries = np.empty(self.user_mentions[user], np.uint32)
        _follow_chain(self, user, entries)
        return entries

    def extend(self, records: NDArray[Any]) -> None:
        """Add entries to a new log that has room for them. Call `index` after the last."""
        self.fill(self.length, records)
        self.length += len(records)

    def fill(self, start: int, records: NDArray[Any]) -> None:
        """Write the columns that the records have, in a new log."""
        self.has_rows |= records.dtype == ROW_ENTRY
        span = slice(start, start + len(records))
        for name in records.dtype.names or ():
            if records[name].any():  # Pages of zeros that are never written take no memory.
                getattr(self, name)[span] = records[name]

    def index(self, retired: Codes) -> None:
        """Derive all but the slots from the columns and the journal. An erased entry has user 0."""
        if self.length:
            self.retired[: len(retired)], self.retired_length = retired, len(retired)
            self.retired_at[retired] = np.arange(1, len(retired) + 1)
            _index(self)

    def fill_slots(self) -> None:
        if self.length:
            _fill_slots(self)


@inlined
def action_of(value: int) -> int:
    return value & ((1 << ACTION_BITS) - 1)


@inlined
def count_of(value: int) -> int:
    return value >> ACTION_BITS


@inlined
def is_live(log: Log, entry: int) -> bool:
    """As of the journal that this log has, which for a reader may be behind the writer's."""
    return bool(log.retired_at[entry] == 0 or log.retired_at[entry] > log.retired_length)


@inlined
def has_room(log: Log) -> bool:
    return bool(log.length < len(log.user) and log.length + 1 <= MOST_LOAD * len(log.slots))


@inlined
def time_bits(time: float) -> int:
    return int(np.float64(time + 0.0).view(np.int64))  # Adding 0 turns -0 into 0.


@inlined
def identity_of(log: Log, value: int, time: float, key: int) -> int:
    """What tells a pair's entries apart: nothing, or else an id, or else the value and time."""
    if not log.accumulates:
        return 0
    return int(key) if key else mix(value, time_bits(time))


@inlined
def _identity_at(log: Log, entry: int) -> int:
    if not log.accumulates:
        return 0
    return identity_of(log, log.value[entry], log.time[entry], log.key[entry])


@inlined
def _hash(user: int, item: int, identity: int) -> int:
    return mix(int(user) << 31 ^ int(item), identity)


@inlined
def expect(log: Log, user: int, item: int, identity: int) -> None:
    """Say that this will soon be looked up."""
    prefetch(log.slots, (_hash(user, item, identity) >> 31) & (len(log.slots) - 1))


@inner
def probe(log: Log, user: int, item: int, identity: int) -> tuple[int, int, int]:
    """The slot for such an entry, the hash bits that go in it, and the live entry or -1."""
    slots, mixed = log.slots, _hash(user, item, identity)
    mask = len(slots) - 1
    slot, tag = (mixed >> 31) & mask, (mixed << 1) & 0xFFFFFFFF & ~mask
    while slots[slot]:
        held = int(slots[slot])
        entry = (held & mask) - 1
        is_pair = held & ~mask == tag and log.user[entry] == user and log.item[entry] == item
        if is_pair and _identity_at(log, entry) == identity:
            return slot, tag, entry if is_live(log, entry) else -1
        slot = (slot + 1) & mask
    return slot, tag, -1


@inner
def append(
    log: Log, user: int, item: int, value: int, time: float, partition: int, key: int
) -> None:
    """The caller puts the new length in the entry's slot."""
    entry = log.length
    log.length = entry + 1
    log.user[entry], log.item[entry], log.value[entry], log.time[entry] = user, item, value, time
    # Pages of zeros that are never written take no memory.
    if partition:
        log.partition[entry] = partition
    if key:
        log.key[entry] = key
    _count_in(log, entry)


@inlined
def _count_in(log: Log, entry: int) -> None:
    user, item, time, block = log.user[entry], log.item[entry], log.time[entry], entry // BLOCK
    log.user_mentions[user] += 1
    log.item_mentions[item] += 1
    log.earlier_by_user[entry], log.last_by_user[user] = log.last_by_user[user], entry + 1
    if log.is_between_users:
        log.earlier_by_item[entry], log.last_by_item[item] = log.last_by_item[item], entry + 1
    if is_live(log, entry):
        log.block_newest[block] = max(log.block_newest[block], time)
        log.block_oldest[block] = min(log.block_oldest[block], time)
        log.newest, log.oldest = max(log.newest, time), min(log.oldest, time)


@inlined
def row_bucket(log: Log, row: int) -> int:
    return row & (len(log.last_by_row) - 1)


@inlined
def link_row(log: Log, entry: int) -> None:
    bucket = row_bucket(log, log.key[entry])
    log.earlier_by_row[entry], log.last_by_row[bucket] = log.last_by_row[bucket], entry + 1


@inner
def retire(log: Log, entry: int) -> None:
    log.retired[log.retired_length] = entry
    log.retired_length += 1
    log.retired_at[entry] = log.retired_length
    block, time = entry // BLOCK, log.time[entry]
    if time < log.block_newest[block]:
        return
    newest = -np.inf
    for other in range(min(log.length, (block + 1) * BLOCK) - 1, block * BLOCK - 1, -1):
        if log.time[other] > newest and is_live(log, other):
            newest = log.time[other]
            if newest == time:
                return
    log.block_newest[block] = newest
    if time == log.newest:
        for block in range((log.length + BLOCK - 1) // BLOCK):
            newest = max(newest, log.block_newest[block])
        log.newest = newest


@inner
def erase(log: Log, entry: int) -> None:
    if is_live(log, entry):
        retire(log, entry)
    if not log.is_erased[entry]:
        log.is_erased[entry], log.erased[log.erased_length] = True, entry
        log.erased_length += 1
        log.user_mentions[log.user[entry]] -= 1
        log.item_mentions[log.item[entry]] -= 1


@inner
def retire_before(log: Log, time: float, most: int) -> bool:
    """False if it stopped after about `most`. Looks only into the blocks that have such entries."""
    if log.oldest >= time:
        return True
    oldest_of_all, before = np.inf, log.retired_length
    for block in range(log.dead_blocks, (log.length + BLOCK - 1) // BLOCK):
        if log.block_oldest[block] < time:
            if log.retired_length - before > most:
                return False
            oldest = np.inf
            for entry in range(block * BLOCK, min(log.length, (block + 1) * BLOCK)):
                if is_live(log, entry) and log.time[entry] < time:
                    retire(log, entry)
                elif is_live(log, entry):
                    oldest = min(oldest, log.time[entry])
            log.block_oldest[block] = oldest
        oldest_of_all = min(oldest_of_all, log.block_oldest[block])
        if oldest_of_all == np.inf and block < log.length // BLOCK:
            log.dead_blocks = block + 1
    log.oldest = oldest_of_all
    return True


@brief_kernel
def _follow_chain(log: Log, user: int, entries: Codes) -> None:
    """Writes the user's entries that are not erased, from the end."""
    link, left = int(log.last_by_user[user]), len(entries)
    while left:
        if not log.is_erased[link - 1]:
            left -= 1
            entries[left] = link - 1
        link = int(log.earlier_by_user[link - 1])


@kernel
def _index(log: Log) -> None:
    """Reads the columns, and writes the chains, mentions and time bounds."""
    for entry in range(log.length):
        if log.user[entry]:
            _count_in(log, entry)
        else:
            log.is_erased[entry] = True


@kernel
def _fill_slots(log: Log) -> None:
    """Reads the live entries, and writes the slots and the chains of rows."""
    for entry in range(log.length):
        ahead = entry + LOOK_AHEAD
        if ahead < log.length:
            expect(log, log.user[ahead], log.item[ahead], _identity_at(log, ahead))
        if is_live(log, entry):
            slot, tag, _ = probe(log, log.user[entry], log.item[entry], _identity_at(log, entry))
            log.slots[slot] = tag | (entry + 1)
            if log.has_rows and log.revised[entry]:
                link_row(log, entry)
