"""The number to alert on: how many recent bursts are being discounted."""

import threading
import time
from contextlib import suppress

from ...methods.deadline import QueryStoppedError, limited
from ...methods.recommender import Recommender

RECENT_DAYS = 7
LEAST_PAUSE_SECONDS = 1.0
TIME_SHARE = 0.02


class SuspectCount:
    """Counts on a thread of its own, since that passes over all items: a report never waits."""

    def __init__(self, model: Recommender, stopping: threading.Event) -> None:
        self.latest: int | None = None
        self._model, self._stopping = model, stopping
        self.thread = threading.Thread(target=self._keep_counting, name="suspects", daemon=True)

    def _keep_counting(self) -> None:
        pause = last_cost = 0.0
        while not self._stopping.wait(pause):
            start = time.thread_time()
            with (
                suppress(QueryStoppedError, MemoryError, OSError),
                limited(None, self._stopping.is_set),
            ):
                recent = self._model.suspects(RECENT_DAYS)
                self.latest = sum(bool(suspect.withheld_from) for suspect in recent)
            cost = time.thread_time() - start
            # One slow count, such as the one that compiles, must not silence the next for minutes.
            pause = max(min(cost, last_cost) / TIME_SHARE, LEAST_PAUSE_SECONDS)
            last_cost = cost
