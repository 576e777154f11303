"""Threads that do the work of requests, so that the event loop only reads and writes sockets."""

import asyncio
import threading
import time
from collections import deque
from collections.abc import Callable
from queue import SimpleQueue
from typing import Any, TypeVar

from .errors import RefusedError

Outcome = TypeVar("Outcome")
Settle = Callable[[Any], None]

BRIEF_SECONDS = 0.0001
TEND_SECONDS = 0.001


class Lane:
    """Threads behind one bounded queue. Only the event loop's thread may call it.

    Waking a thread costs more than a prediction does. So the jobs of one turn of the loop wake one
    thread, which hands their outcomes back together. It calls in another after any job that was
    not brief, and while it is stuck in one, a timer sees to the jobs before and behind it.
    """

    def __init__(self, name: str, threads: int, queue: int) -> None:
        self.unfinished = 0
        self._name, self._threads, self._room = name, threads, threads + queue
        self._waiting = deque[tuple[Callable[[], Any], asyncio.Future[Any]]]()
        self._done = deque[tuple[asyncio.Future[Any], Settle, Any]]()
        self._bell = SimpleQueue[bool]()
        self._started, self._last_start = 0, 0.0
        self._is_ring_due = self._is_tending_due = False

    def run(self, work: Callable[[], Outcome]) -> asyncio.Future[Outcome]:
        if self.unfinished >= self._room:
            raise RefusedError(503, f"too many {self._name} are waiting; try again shortly")
        if not self._started:
            self._loop = asyncio.get_running_loop()
        if self._started <= self.unfinished and self._started < self._threads:
            threading.Thread(target=self._serve, name=self._name, daemon=True).start()
            self._started += 1
        self.unfinished += 1
        future = self._loop.create_future()
        self._waiting.append((work, future))
        if not self._is_ring_due:
            self._is_ring_due = True
            self._loop.call_soon(self._end_turn)
        return future

    def close(self) -> None:
        """Let each thread end after the jobs that are queued."""
        for _ in range(self._started):
            self._bell.put(False)

    def _end_turn(self) -> None:
        self._is_ring_due = False
        if self.unfinished > 1:
            self._tend_soon()
        self._ring()

    def _tend_soon(self) -> None:
        if not self._is_tending_due:
            self._is_tending_due = True
            self._loop.call_later(TEND_SECONDS, self._tend)

    def _tend(self) -> None:
        self._is_tending_due = False
        self._settle()
        if self._waiting or self._done:
            self._tend_soon()
        if time.perf_counter() - self._last_start > TEND_SECONDS / 2:
            for _ in range(min(len(self._waiting), self._threads) - self._bell.qsize()):
                self._bell.put(True)

    def _ring(self) -> None:
        if self._waiting and self._bell.empty():
            self._bell.put(True)

    def _settle(self) -> None:
        while self._done:
            future, settle, outcome = self._done.popleft()
            self.unfinished -= 1
            if not future.cancelled():
                settle(outcome)

    # On the lane's threads

    def _serve(self) -> None:
        while self._bell.get():
            while self._waiting:
                start = self._last_start = time.perf_counter()
                self._do_next()
                if time.perf_counter() - start > BRIEF_SECONDS and self._waiting:
                    self._hand_back()
                    self._ring()
            self._hand_back()

    def _do_next(self) -> None:
        try:
            work, future = self._waiting.popleft()
        except IndexError:
            return  # Another thread took it.
        try:
            self._done.append((future, future.set_result, None if future.cancelled() else work()))
        except Exception as error:
            self._done.append((future, future.set_exception, error))

    def _hand_back(self) -> None:
        if self._done and not self._loop.is_closed():
            self._loop.call_soon_threadsafe(self._settle)
