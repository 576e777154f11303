"""How many users rated or chose each item in a stretch of stream time, and which items lead.

Nothing here runs when an event arrives: a window catches up with the logs when it is next read.
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import singledispatch

import numpy as np
from sortedcontainers import SortedList

from ....state.compile.jit import inlined, kernel
from ....state.compile.struct import Codes, Flags, Ints, Struct, Values
from ....state.derived.cursor import Cursor, move_to_end, newly_retired
from ....state.reading.workspace import Workspace, is_known
from ....state.tables.blocks import BLOCK
from ....state.tables.log import Log
from ....stream.values import DAY
from ..rules.filters import Filter, is_allowed
from ..top_k import lowest_of_best
from .reader import Reader, users_between

SPANS = {"all": np.inf, "hour": DAY / 24, "day": DAY, "week": 7 * DAY, "month": 30 * DAY}
_GROUP = 64
_HASH_BITS = 32


class Timeline:
    """Finds the blocks of the log that hold events of a given time, late ones included."""

    def __init__(self, workspace: Workspace, log: Log) -> None:
        self._log, self._indexed = log, 0
        # Grouped by a bound on the time that a block spans, so that a search knows where to stop.
        self._by_width: dict[int, SortedList] = defaultdict(SortedList)

    def blocks(self, start: float, end: float) -> Iterator[int]:
        """Every block that may hold a time after `start` and up to `end`."""
        self._index_full_blocks()
        for width, blocks in self._by_width.items():
            for _, oldest, block in blocks.irange((start, np.inf), (end + width, np.inf)):
                if oldest <= end:
                    yield block
        yield self._indexed

    def _index_full_blocks(self) -> None:
        first, full = self._indexed, self._log.length // BLOCK
        if full > first:
            times = self._log.time[first * BLOCK : full * BLOCK].reshape(-1, BLOCK)
            bounds = zip(times.max(axis=1).tolist(), times.min(axis=1).tolist(), strict=True)
            for block, (newest, oldest) in enumerate(bounds, first):
                width = 16 ** (int(newest - oldest).bit_length() // 4 + 1)
                self._by_width[width].add((newest, oldest, block))
            self._indexed = full


class Window(Struct):
    """Counts, by item, its `users_between` `start` and `end`."""

    workspace: Workspace
    reader: Reader
    start: float
    end: float
    ratings: Cursor
    interactions: Cursor

    counts: Values
    ceiling: Ints
    """By group of `_GROUP` items: the highest `_key` of those that have a count."""
    stale: int
    stale_item: Codes
    is_stale: Flags
    is_stale_group: Flags

    def __init__(self, workspace: Workspace, span: float) -> None:
        self.workspace, self.span, self._version = workspace, span, -1
        self.reader = workspace.derived(Reader)
        self.ratings = Cursor(workspace.ratings.log)
        self.interactions = Cursor(workspace.interactions.log)
        self.start = self.end = -np.inf

    def move_to(self, end: float) -> None:
        """Cover the span up to this time. A span without end has every event, whatever the time."""
        workspace, is_endless = self.workspace, self.span == np.inf
        start, end = (-np.inf, np.inf) if is_endless else (end - self.span, end)
        if (workspace.version, end) == (self._version, self.end):
            return
        if len(self.counts) < (room := workspace.room[1]):
            self.grow(room, "counts", "stale_item", "is_stale")
            self.grow(room // _GROUP + 1, "ceiling", "is_stale_group")
        self._count(start, end)
        self._version = workspace.version
        _set_ceilings(self)

    def _count(self, start: float, end: float) -> None:
        """It leaves the items whose counts may have changed in `stale_item`."""
        is_far = self._version < 0 or (end != self.end and abs(end - self.end) > self.span / 2)
        if not is_far and end != self.end:
            for cursor in self.ratings, self.interactions:
                self._mark_passed(cursor.log, self.start, start)
                self._mark_passed(cursor.log, self.end, end)
        self.start, self.end = start, end
        _recount(self, len(self.workspace.items) if is_far else 0)

    def _mark_passed(self, log: Log, old: float, new: float) -> None:
        """The items of the events that an edge passes."""
        if log.length:
            start, end = min(old, new), max(old, new)
            blocks = self.workspace.derived(Timeline, log).blocks(start, end)
            _mark_blocks(self, log, np.fromiter(blocks, np.int64), start, end)

    def leaders(self, allowed: Filter, depth: int, least: int) -> Codes:
        """In no order, the `depth` allowed items with the highest counts, of `least` or more."""
        allowed.restrict_if_narrow()
        items, size = np.empty(depth, np.uint32), len(self.workspace.items)
        keys = np.empty(2 * depth, np.int64)
        return items[: _find_leaders(self, allowed, size, least, keys, items)]


@singledispatch
def new_window(workspace: Workspace, span: float) -> Window:
    return Window(workspace, span)


def window_at(workspace: Workspace, name: str, time: float) -> Window:
    window = workspace.derived(new_window, SPANS[name])
    window.reader.actions.follow()
    window.move_to(time)
    return window


@inlined
def _mark(window: Window, item: int) -> None:
    if not window.is_stale[item]:
        window.is_stale[item], window.stale_item[window.stale] = True, item
        window.stale += 1


@kernel
def _mark_blocks(window: Window, log: Log, blocks: Ints, start: float, end: float) -> None:
    for block in blocks:
        for entry in range(block * BLOCK, min((block + 1) * BLOCK, log.length)):
            if start < log.time[entry] <= end:
                _mark(window, log.item[entry])


@kernel
def _recount(window: Window, first_items: int) -> None:
    """Those marked, those with new or retired events, and so many of the first."""
    start, end = window.start, window.end
    for item in range(first_items):
        _mark(window, item)
    for cursor in window.ratings, window.interactions:
        if not first_items:
            for entry in newly_retired(cursor):
                _mark(window, cursor.log.item[entry])
            for entry in range(cursor.seen, cursor.log.length):
                _mark(window, cursor.log.item[entry])
        move_to_end(cursor)
    for item in window.stale_item[: window.stale]:
        window.counts[item] = users_between(window.reader.ratings, item, start, end)
        window.counts[item] += users_between(window.reader.interactions, item, start, end)


@kernel
def _set_ceilings(window: Window) -> None:
    stale, window.stale = window.stale_item[: window.stale], 0
    for item in stale:
        window.is_stale[item], window.is_stale_group[item // _GROUP] = False, True
    for item in stale:
        group, ceiling = item // _GROUP, 0
        if window.is_stale_group[group]:
            for other in range(group * _GROUP, min((group + 1) * _GROUP, len(window.counts))):
                ceiling = max(ceiling, _key(window, other) if window.counts[other] else 0)
            window.ceiling[group], window.is_stale_group[group] = ceiling, False


@inlined
def _key(window: Window, item: int) -> int:
    tie = window.workspace.item_hash[item] >> (63 - _HASH_BITS)
    return int(int(window.counts[item]) << _HASH_BITS | tie)


@kernel
def _find_leaders(
    window: Window, allowed: Filter, size: int, least: int, keys: Ints, items: Codes
) -> int:
    """The first walk finds the last leader's key, and the second gathers the items down to it."""
    lowest, count, depth, found = least << _HASH_BITS, 0, len(items), 0
    places = len(allowed.choices) if allowed.is_restricted else size
    for is_gathering in False, True:
        for first in range(0, places, _GROUP):
            may_skip = lowest >> _HASH_BITS > 0 and not allowed.is_restricted
            if may_skip and window.ceiling[first // _GROUP] < lowest:
                continue
            for place in range(first, min(first + _GROUP, places)):
                item = int(allowed.choices[place]) if allowed.is_restricted else place
                key = _key(window, item)
                if key < lowest or not (
                    is_known(window.workspace, item) and is_allowed(allowed, item)
                ):
                    continue
                if is_gathering and found < depth:
                    items[found], found = item, found + 1
                elif not is_gathering:
                    keys[count], count = key, count + 1
                    if count == len(keys):
                        lowest, count = lowest_of_best(keys, depth), depth
        if count > depth:
            lowest, count = lowest_of_best(keys[:count], depth), depth
    return found
