"""Threads that do the work of requests, so that the event loop only reads and writes sockets."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

from .errors import RefusedError

Outcome = TypeVar("Outcome")


class Lane:
    """Threads behind one bounded queue."""

    def __init__(self, name: str, threads: int, queue: int) -> None:
        self.unfinished: set[Future[Any]] = set()
        self._name, self._room = name, threads + queue
        self._threads = ThreadPoolExecutor(threads, name)

    def run(self, work: Callable[[], Outcome]) -> asyncio.Future[Outcome]:
        if len(self.unfinished) >= self._room:
            raise RefusedError(503, f"too many {self._name} are waiting; try again shortly")
        try:
            job = self._threads.submit(work)
        except RuntimeError as error:  # There is no room for another thread.
            raise MemoryError from error
        self.unfinished.add(job)
        job.add_done_callback(self.unfinished.discard)
        return asyncio.wrap_future(job)

    def close(self) -> None:
        """Let each thread end after the job that it has begun on."""
        self._threads.shutdown(wait=False, cancel_futures=True)
