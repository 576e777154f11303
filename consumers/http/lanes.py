"""Threads that do the work of requests, so that the event loop only reads and writes sockets."""

import asyncio
import threading
from collections.abc import Callable
from queue import SimpleQueue
from typing import Any, TypeVar

from .errors import RefusedError

Outcome = TypeVar("Outcome")


class Lane:
    """Threads behind one bounded queue. It is used from the event loop's thread alone."""

    def __init__(self, name: str, threads: int, queue: int) -> None:
        self._name, self._threads, self._room = name, threads, threads + queue
        self._jobs: SimpleQueue[tuple[Callable[[], Any], asyncio.Future[Any]] | None]
        self._jobs = SimpleQueue()
        self._started = self.unfinished = 0

    def run(self, work: Callable[[], Outcome]) -> asyncio.Future[Outcome]:
        if self.unfinished >= self._room:
            raise RefusedError(503, f"too many {self._name} are waiting; try again shortly")
        self.unfinished += 1
        if self._started < min(self.unfinished, self._threads):
            threading.Thread(target=self._serve, name=self._name, daemon=True).start()
            self._started += 1
        future = asyncio.get_running_loop().create_future()
        self._jobs.put((work, future))
        return future

    def close(self) -> None:
        """Let each thread end after the jobs that are queued."""
        for _ in range(self._started):
            self._jobs.put(None)

    def _serve(self) -> None:
        while job := self._jobs.get():
            self._do(*job)
            del job  # It may hold a large body.

    def _do(self, work: Callable[[], Any], future: asyncio.Future[Any]) -> None:
        try:
            settle, outcome = future.set_result, None if future.cancelled() else work()
        except Exception as error:
            settle, outcome = future.set_exception, error
        if not (loop := future.get_loop()).is_closed():
            loop.call_soon_threadsafe(self._finish, future, settle, outcome)

    def _finish(
        self, future: asyncio.Future[Any], settle: Callable[[Any], None], outcome: Any
    ) -> None:
        self.unfinished -= 1
        if not future.cancelled():
            settle(outcome)
