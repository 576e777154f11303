"""Tests the model on events just before it learns them, within a share of the service's time."""

import random
import time
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import suppress
from itertools import accumulate

from ...methods.deadline import QueryStoppedError, limited
from ...methods.recommender import Recommender
from ...stream.events import Interaction, Rating
from ...stream.replay import Batch
from ...stream.table import Table
from .live_error import LiveError
from .live_hits import LiveHits

# Scoring may take this share of the time, and save up this many seconds of it while idle.
TIME_SHARE = 0.03
MOST_SAVED_SECONDS = 0.05
# A service that is not ready yet has better uses for its time.
MOST_SECONDS_IN_A_BACKLOG = 0.002


class LiveScoring:
    """Scores every event while there is time, and else a random sample. It keeps no ids.

    `observe` is called under the model's lock. The reports can be read from any thread.
    """

    def __init__(self, model: Recommender, time_share: float = TIME_SHARE) -> None:
        self.error, self.hits = LiveError(model), LiveHits(model)
        self._time_share = time_share
        self._seconds_left = MOST_SAVED_SECONDS
        self._last_call = time.perf_counter()
        self._random = random.Random(0)

    def observe(self, events: Batch, is_backlog: bool = False) -> None:
        start = time.perf_counter()
        earned = (start - self._last_call) * self._time_share
        self._last_call = start
        most = MOST_SECONDS_IN_A_BACKLOG if is_backlog else MOST_SAVED_SECONDS
        self._seconds_left = min(self._seconds_left + earned, most)
        if self._seconds_left <= 0:
            return
        deadline = start + self._seconds_left
        # With a slow method, one answer alone could hold up the write. A shard may be missing.
        with suppress(QueryStoppedError, OSError), limited(2 * MOST_SAVED_SECONDS):
            for event in in_random_order(events, self._random):
                if isinstance(event, Rating):
                    self.error.score(event)
                else:
                    self.hits.score(event)
                if time.perf_counter() >= deadline:
                    break
        self._seconds_left = deadline - time.perf_counter()


def in_random_order(events: Batch, source: random.Random) -> Iterator[Rating | Interaction]:
    """A lazy Fisher-Yates shuffle, so that a few draws from a large table cost little."""
    parts = [part for part in events if isinstance(part, Rating | Interaction | Table)]
    starts = [0, *accumulate(len(part) if isinstance(part, Table) else 1 for part in parts)]
    swapped: dict[int, int] = {}
    for last in reversed(range(starts[-1])):
        drawn = source.randint(0, last)
        position, swapped[drawn] = swapped.get(drawn, drawn), swapped.get(last, last)
        index = bisect_right(starts, position) - 1
        part, row = parts[index], position - starts[index]
        if isinstance(part, Table):
            yield from part[row : row + 1]
        else:
            yield part
