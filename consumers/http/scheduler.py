"""Runs quick queries on the event loop, and all others on a thread, where they hold nothing up."""

import asyncio
import time
from collections.abc import Callable, Hashable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from ...methods.recommender import Recommender
from ..service.service import Service

Answer = TypeVar("Answer")

QUICK_SECONDS = 0.01
QUICK_RUNS_NEEDED = 10
# Events leave work to the next query, so after this many none is trusted to be quick.
MANY_EVENTS = 2_000
LOCK_WAIT_SECONDS = 0.002


class Scheduler:
    """A hand-over to a thread costs more than a prediction does, so it is avoided where it can be.

    A kind of query runs on the loop only while its recent runs were all quick and the model is
    free. One thread is enough for the rest: the model's lock lets one query run at a time.
    """

    def __init__(self, service: Service) -> None:
        self._service = service
        self._thread = ThreadPoolExecutor(1, "queries")
        self._waiting = 0
        self._quick_runs: dict[Hashable, int] = {}
        self._events_at_last_run: dict[Hashable, int] = {}

    async def run(self, kind: Hashable, query: Callable[[Recommender], Answer]) -> Answer:
        """A query of kind None always goes to the thread."""
        lock = self._service.model.lock
        if (
            kind is not None
            and self._quick_runs.get(kind, 0) >= QUICK_RUNS_NEEDED
            and self._service.events - self._events_at_last_run[kind] < MANY_EVENTS
            and lock.acquire(timeout=0 if self._waiting else LOCK_WAIT_SECONDS)
        ):
            try:
                return self._timed(kind, query)
            finally:
                lock.release()
        self._waiting += 1
        try:
            loop = asyncio.get_running_loop()
            return await loop.run_in_executor(self._thread, self._locked, kind, query)
        finally:
            self._waiting -= 1

    def _locked(self, kind: Hashable, query: Callable[[Recommender], Answer]) -> Answer:
        with self._service.model.lock:
            return self._timed(kind, query)

    def _timed(self, kind: Hashable, query: Callable[[Recommender], Answer]) -> Answer:
        start = time.perf_counter()
        answer = query(self._service.model)
        quick = time.perf_counter() - start < QUICK_SECONDS
        self._events_at_last_run[kind] = self._service.events
        self._quick_runs[kind] = self._quick_runs.get(kind, 0) + 1 if quick else 0
        return answer
