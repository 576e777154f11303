"""How often each item was rated in a stretch of stream time.

Nothing here runs when an event arrives: a window catches up with the log when it is next read.
"""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
from sortedcontainers import SortedList

from ...state.compile.jit import kernel
from ...state.compile.struct import Ints, Struct, Values
from ...state.derived.cursor import Cursor, move_to_end, newly_retired
from ...state.log import BLOCK, Log, is_live
from ...state.workspace import Workspace
from ...stream.values import DAY

SPANS = {"day": DAY, "week": 7 * DAY, "month": 30 * DAY}


class Timeline:
    """Finds the blocks of the log that hold ratings of a given time, late ones included."""

    def __init__(self, workspace: Workspace) -> None:
        self._log, self._indexed = workspace.ratings.log, 0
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
    """Counts, by item, the current ratings with a time after `start` and up to `end`."""

    log: Log
    counts: Values
    start: float
    end: float
    cursor: Cursor

    def __init__(self, workspace: Workspace, span: float) -> None:
        self.log, self._state, self._span = workspace.ratings.log, workspace, span
        self._timeline, self.cursor = workspace.derived(Timeline), Cursor(self.log)
        self.end = -np.inf

    def ending(self, end: float) -> Values:
        """The counts for the span up to this time."""
        start = end - self._span
        if len(self.counts) < self._state.room[1]:
            self.grow(self._state.room[1], "counts")
        if abs(end - self.end) > self._span / 2:
            self.counts.fill(0)
            move_to_end(self.cursor)
            self._sweep(start, end, 1)
        else:
            _catch_up(self)
            self._sweep(self.end, end, 1)
            self._sweep(self.start, start, -1)
        self.start, self.end = start, end
        return self.counts

    def _sweep(self, old: float, new: float, sign: int) -> None:
        """Add `sign` for each rating that an edge passes, or take it back if the edge recedes."""
        if old != new:
            start, end = min(old, new), max(old, new)
            blocks = np.fromiter(self._timeline.blocks(start, end), np.int64)
            _count_blocks(self, blocks, start, end, sign if old < new else -sign)


@kernel
def _catch_up(window: Window) -> None:
    log, counts = window.log, window.counts
    for entry in newly_retired(window.cursor):
        if entry < window.cursor.seen and window.start < log.time[entry] <= window.end:
            counts[log.item[entry]] -= 1
    for entry in range(window.cursor.seen, log.length):
        if window.start < log.time[entry] <= window.end and is_live(log, entry):
            counts[log.item[entry]] += 1
    move_to_end(window.cursor)


@kernel
def _count_blocks(window: Window, blocks: Ints, start: float, end: float, sign: int) -> None:
    log, counts = window.log, window.counts
    time, item = log.time, log.item
    for block in blocks:
        for entry in range(block * BLOCK, min((block + 1) * BLOCK, log.length)):
            if start < time[entry] <= end and is_live(log, entry):
                counts[item[entry]] += sign
