"""A log together with its lists for both sides."""

import math

from .adjacency import Lists, add_entries, make_room, remove_entries
from .compile.jit import kernel
from .compile.struct import Codes, Struct
from .log import BLOCK, PairLog, is_live


class Pairs(Struct):
    """Writing touches only the log. `settle` brings the lists up to it before a read."""

    log: PairLog
    by_left: Lists
    by_right: Lists
    listed: int
    retired_listed: int

    count: int
    total: int
    squares: float
    step: int
    """Every value so far is a multiple of it, between `lowest` and `highest`."""
    lowest: int
    highest: int

    def __init__(self) -> None:
        self.log, self.by_left, self.by_right = PairLog(), Lists(), Lists()

    def fit(self, lefts: int, rights: int) -> None:
        self.log.fit(lefts, rights)
        self.by_left.fit(lefts)
        self.by_right.fit(rights)

    def reserve(self, lefts: Codes, rights: Codes) -> None:
        self.by_left.reserve(lefts)
        self.by_right.reserve(rights)

    def settle(self) -> None:
        if not update_lists(self):
            log, new = self.log, slice(self.listed, self.log.length)
            self.reserve(log.left[new], log.right[new])
            update_lists(self)

    def compact_if_wasteful(self) -> bool:
        """Drop the dead entries once they are half of the log: O(1) an event over time."""
        log = self.log
        if log.dead <= BLOCK or 2 * log.dead <= log.length:
            return False
        log.compact()
        self.by_left, self.by_right = Lists(), Lists()
        self.fit(len(log.left_mentions), len(log.right_mentions))
        self.listed = self.retired_listed = self.count = self.total = 0
        self.squares = 0.0
        return True


@kernel
def update_lists(pairs: Pairs) -> bool:
    """Apply what the log has gained; False if the lists first need `Pairs.reserve`."""
    log, first = pairs.log, pairs.listed
    retired = log.retired[pairs.retired_listed : log.retired_length]
    if len(retired):
        remove_entries(pairs.by_left, log.left, retired, first)
        remove_entries(pairs.by_right, log.right, retired, first)
        for entry in retired:
            if entry < first:
                pairs.count -= 1
                pairs.total -= log.value[entry]
                pairs.squares -= float(log.value[entry]) ** 2
        pairs.retired_listed = log.retired_length
    if not (
        make_room(pairs.by_left, log.left[first : log.length])
        and make_room(pairs.by_right, log.right[first : log.length])
    ):
        return False
    add_entries(pairs.by_left, log, log.left, log.right, first)
    add_entries(pairs.by_right, log, log.right, log.left, first)
    for entry in range(first, log.length):
        if is_live(log, entry):
            value = int(log.value[entry])
            pairs.count += 1
            pairs.total += value
            pairs.squares += value * value
            pairs.lowest, pairs.highest = min(pairs.lowest, value), max(pairs.highest, value)
            if not pairs.step or value % pairs.step:
                pairs.step = math.gcd(pairs.step, value)
    pairs.listed = log.length
    return True
