"""Runs queries so that a slow one holds up no other, and outlives neither client nor deadline.

Every query starts on the quick lane. One that is still running after a short trial is stopped,
and begins again on the slow lane. That is safe because queries only read.
"""

import asyncio
import os
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from litestar.types import Receive

from ...methods.deadline import QueryStoppedError, limited
from ...methods.threads import on_threads
from ..service.queries.base import Answer
from .errors import RefusedError
from .lanes import Lane
from .limits import Limits

TRIAL_SECONDS = 0.02
STOP_POLL_SECONDS = 0.1
SLOW_NICENESS = 10


class QueryRunner:
    def __init__(self, limits: Limits, is_stopping: Callable[[], bool]) -> None:
        self._seconds, self._is_stopping = limits.query_seconds, is_stopping
        self._quick = Lane("queries", limits.threads, limits.queue)
        self._slow = Lane("slow queries", limits.threads, limits.slow_queue)
        # A bulk query leaves a core to the others.
        self._bulk_threads = max(limits.threads - 1, 1)

    async def run(self, query: Callable[[], Answer], receive: Receive) -> Answer:
        deadline = time.monotonic() + self._seconds
        try:
            return await self._quick.run(partial(_on_trial, query, deadline))
        except QueryStoppedError:
            return await self._run_slow(query, deadline, receive)

    async def run_bulk(self, query: Callable[[], Answer], receive: Receive) -> Answer:
        """For one that the model shares out among threads."""
        return await self.run(on_threads(self._bulk_threads)(query), receive)

    def slow_queries(self) -> int:
        """How many are running or waiting."""
        return len(self._slow.unfinished)

    def close(self) -> None:
        self._quick.close()
        self._slow.close()

    async def _run_slow(
        self, query: Callable[[], Answer], deadline: float, receive: Receive
    ) -> Answer:
        is_wanted = True

        def work() -> Answer:
            _lower_priority()
            with limited(None, lambda: not is_wanted):
                return query()

        self._require_time(deadline)
        answering = self._slow.run(work)
        leaving = asyncio.create_task(_disconnection(receive))
        awaited: list[asyncio.Future[Any]] = [answering, leaving]
        try:
            while not answering.done():
                if leaving.done():
                    raise RefusedError(499, "the client has gone")
                seconds = min(self._require_time(deadline), STOP_POLL_SECONDS)
                await asyncio.wait(awaited, timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
            return answering.result()
        finally:
            is_wanted = False
            answering.cancel()
            leaving.cancel()

    def _require_time(self, deadline: float) -> float:
        """The seconds that are left."""
        if self._is_stopping():
            raise RefusedError(503, "the service is stopping")
        if (left := deadline - time.monotonic()) <= 0:
            raise RefusedError(
                504,
                f"the query was stopped after {self._seconds:g} s; ask for less, "
                "or start the service with a longer --query-timeout",
            )
        return left


def _lower_priority() -> None:
    """That of this thread, which only Linux keeps apart from its process's.

    Otherwise a quick query that is woken onto this core waits for the scheduler's next tick.
    """
    if sys.platform == "linux":
        with suppress(OSError):  # It is lower already, or a sandbox does not allow it.
            usual = os.getpriority(os.PRIO_PROCESS, os.getpid())
            os.setpriority(os.PRIO_PROCESS, threading.get_native_id(), usual + SLOW_NICENESS)


def _on_trial(query: Callable[[], Answer], deadline: float) -> Answer:
    if time.monotonic() > deadline:
        raise QueryStoppedError
    trial_ends = None

    def is_over() -> bool:
        # Timed from the first slice, so that waiting for a write makes no query slow.
        nonlocal trial_ends
        now = time.monotonic()
        trial_ends = trial_ends or min(now + TRIAL_SECONDS, deadline)
        return now > trial_ends

    with limited(None, is_over):
        return query()


async def _disconnection(receive: Receive) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass
