"""The primary data: an append-only log of values about pairs, in which the newest one wins."""

import numpy as np

from .compile.jit import inlined, inner, kernel
from .compile.prefetch import prefetch
from .compile.struct import Codes, Flags, Floats, Ints, Struct, Values

CURRENT, RETIRED, ERASED = 0, 1, 2
DELETED = -(2**31)
"""The value of a delete marker, which keeps a late, older value from coming back."""
BLOCK = 1024
LOOK_AHEAD = 24
"""How many entries early a batch asks for a pair's slot."""
_MOST_LOAD = 0.8
COLUMNS = ("left", "right", "value", "time", "partition", "status")


class PairLog(Struct):
    """Ratings (user, item) or trust statements (user, trustee); an entry is an index into it.

    Entries stay where they are until `compact`, which starts a new epoch. Whatever is derived from
    the log catches up by reading the entries and the retirements added since it last looked.
    """

    length: int
    left: Codes
    right: Codes
    value: Values
    time: Floats
    partition: Values
    status: Flags

    retired_length: int
    retired: Codes
    """The journal: entries (never delete markers) in the order in which they stopped counting."""
    dead: int
    epoch: int
    is_whole: int
    """False from `clear` to `reindex`: if memory ran out in between, nothing may be stored."""

    slots: Codes
    """Open addressing from a pair to its latest entry + 1; the bits above hold part of the hash."""
    left_mentions: Values
    right_mentions: Values
    """Entries that are not erased, by code. An id with none is not stored."""

    newest: float
    """The latest time among the current values."""
    block_newest: Floats

    def __init__(self) -> None:
        self.erased_blocks: list[int] = []
        """The blocks in which entries were erased, which a store must write again."""
        self.reserve(1)

    def fit(self, lefts: int, rights: int) -> None:
        self.grow(lefts, "left_mentions")
        self.grow(rights, "right_mentions")

    def reserve(self, more: int) -> None:
        needed = self.length + more
        if needed > len(self.left):
            self._lengthen(needed)
        if needed > _MOST_LOAD * len(self.slots):
            self.reindex(needed)

    def erase(self, column: Codes, code: int, time: float, partition: int) -> None:
        """Erase the entries, current or not, with `code` in `column` and no later than this."""
        entries = np.flatnonzero(column[: self.length] == code)
        if len(entries):
            _erase(self, entries, time, partition)
            self.erased_blocks += set((entries // BLOCK).tolist())

    def compact(self) -> None:
        keep = self.status[: self.length] == CURRENT
        kept = {name: getattr(self, name)[: self.length][keep] for name in COLUMNS}
        length = len(kept["left"])
        self.clear(length)
        for name in COLUMNS:
            getattr(self, name)[:length] = kept.pop(name)
        self.length = length
        self.reindex()

    def clear(self, room: int) -> None:
        """Start a new epoch. The caller fills the columns, sets `length` and calls `reindex`."""
        self.length = self.retired_length = 0
        self.epoch, self.is_whole = self.epoch + 1, False
        self.erased_blocks = []
        self.allocate(0, *COLUMNS, "retired", "block_newest")
        self._lengthen(room)

    def reindex(self, room: int = 0) -> None:
        """Derive all else from the columns, in which the last entry of each pair is current."""
        self.allocate(1 << int(max(room, self.length, BLOCK) / _MOST_LOAD).bit_length(), "slots")
        self.block_newest.fill(-np.inf)
        self.left_mentions.fill(0)
        self.right_mentions.fill(0)
        self.dead, self.newest = 0, -np.inf
        if self.length:
            _reindex(self)
        self.is_whole = True

    def _lengthen(self, needed: int) -> None:
        capacity = BLOCK * (max(needed + needed // 8, 2 * len(self.left)) // BLOCK + 1)
        # Copying only what is in use leaves the rest of each array without memory.
        self.retired = self.retired[: self.retired_length]
        self.grow(capacity, *COLUMNS, "retired")
        self.grow(capacity // BLOCK, "block_newest", fill=-np.inf)


@inlined
def is_earlier(time: float, partition: int, other_time: float, other_partition: int) -> bool:
    """The stored order. A partition is read in order, so what ties with a stored event is later."""
    return time < other_time or (time == other_time and partition < other_partition)


@inlined
def _hash(left: int, right: int) -> int:
    mixed = ((int(left) * 1_640_531_513 + int(right)) & 0x7FFFFFFFFFFF) * 40_507
    return ((mixed ^ (mixed >> 29)) & 0xFFFFFFFF) * 1_779_033_703


@inlined
def expect(log: PairLog, left: int, right: int) -> None:
    """Say that the pair will soon be looked up."""
    prefetch(log.slots, (_hash(left, right) >> 30) & (len(log.slots) - 1))


@inlined
def _probe(log: PairLog, left: int, right: int) -> tuple[int, int, int]:
    """The pair's slot, the hash bits that go in it, and its latest entry or -1."""
    slots, mixed = log.slots, _hash(left, right)
    mask = len(slots) - 1
    slot, tag = (mixed >> 30) & mask, mixed & 0xFFFFFFFF & ~mask
    while slots[slot]:
        held = int(slots[slot])
        entry = (held & mask) - 1
        if held & ~mask == tag and log.left[entry] == left and log.right[entry] == right:
            return slot, tag, entry
        slot = (slot + 1) & mask
    return slot, tag, -1


@inner
def current_entry(log: PairLog, left: int, right: int) -> int:
    """The entry that holds the pair's current value, or -1."""
    entry = _probe(log, left, right)[2]
    return entry if entry >= 0 and is_live(log, entry) else -1


@inlined
def is_live(log: PairLog, entry: int) -> bool:
    return bool(log.status[entry] == CURRENT and log.value[entry] != DELETED)


@inner
def write(log: PairLog, left: int, right: int, value: int, time: float, partition: int) -> None:
    """Make this the pair's current value, unless it is late or a repeat. O(1)."""
    slot, tag, old = _probe(log, left, right)
    replaces = old >= 0 and log.status[old] == CURRENT
    if replaces:
        if is_earlier(time, partition, log.time[old], log.partition[old]):
            return
        if value == log.value[old] and time == log.time[old] and partition == log.partition[old]:
            return
    append(log, left, right, value, time, partition)
    log.slots[slot] = tag | log.length
    if replaces:
        retire(log, old)


@inlined
def append(log: PairLog, left: int, right: int, value: int, time: float, partition: int) -> None:
    entry = log.length
    log.length = entry + 1
    log.left[entry], log.right[entry], log.value[entry] = left, right, value
    log.time[entry], log.partition[entry], log.status[entry] = time, partition, CURRENT
    _count_in(log, entry)


@inlined
def _count_in(log: PairLog, entry: int) -> None:
    log.left_mentions[log.left[entry]] += 1
    log.right_mentions[log.right[entry]] += 1
    time = log.time[entry]
    if is_live(log, entry) and time > log.block_newest[entry // BLOCK]:
        log.block_newest[entry // BLOCK] = time
        log.newest = max(log.newest, time)


@inner
def retire(log: PairLog, entry: int) -> None:
    log.status[entry] = RETIRED
    log.dead += 1
    if log.value[entry] == DELETED:
        return
    log.retired[log.retired_length] = entry
    log.retired_length += 1
    block, time = entry // BLOCK, log.time[entry]
    if time < log.block_newest[block]:
        return
    newest = -np.inf
    for other in range(block * BLOCK, min(log.length, (block + 1) * BLOCK)):
        if log.time[other] > newest and is_live(log, other):
            newest = log.time[other]
            if newest == time:
                return
    log.block_newest[block] = newest
    if time == log.newest:
        for block in range(log.length // BLOCK + (log.length % BLOCK > 0)):
            newest = max(newest, log.block_newest[block])
        log.newest = newest


@inner
def erase_entry(log: PairLog, entry: int) -> None:
    if log.status[entry] == CURRENT:
        retire(log, entry)
    log.status[entry] = ERASED
    log.left_mentions[log.left[entry]] -= 1
    log.right_mentions[log.right[entry]] -= 1


@kernel
def _erase(log: PairLog, entries: Ints, time: float, partition: int) -> None:
    for entry in entries:
        is_later = is_earlier(time, partition, log.time[entry], log.partition[entry])
        if log.status[entry] != ERASED and not is_later:
            erase_entry(log, entry)


@kernel
def _reindex(log: PairLog) -> None:
    for entry in range(log.length - 1, -1, -1):
        if entry >= LOOK_AHEAD:
            expect(log, log.left[entry - LOOK_AHEAD], log.right[entry - LOOK_AHEAD])
        if log.status[entry] != ERASED:
            slot, tag, later = _probe(log, log.left[entry], log.right[entry])
            if later < 0:
                log.slots[slot] = tag | (entry + 1)
            else:
                log.status[entry] = RETIRED
            _count_in(log, entry)
        log.dead += log.status[entry] != CURRENT
