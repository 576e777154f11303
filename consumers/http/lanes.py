"""Threads that do the work of requests, so that the event loop only reads and writes sockets."""

import asyncio
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from queue import SimpleQueue
from typing import Any, TypeVar

from .errors import RefusedError

Outcome = TypeVar("Outcome")
Settle = Callable[[Any], None]
Bell = SimpleQueue[bool]
"""Wakes one thread: to work, or with False to end."""

BRIEF_SECONDS = 0.00015
TEND_SECONDS = 0.003


class Lane:
    """Threads behind one bounded queue. Only the event loop's thread may call it.

    Waking a thread costs more than a prediction does, and two that take turns at the GIL wake each
    other all the time. So while jobs are brief, one thread does them all and hands their outcomes
    back together. Others are called in once a job takes longer, by a timer if need be.
    """

    def __init__(self, name: str, threads: int, queue: int) -> None:
        self.unfinished = 0
        self._name, self._threads, self._room = name, threads, threads + queue
        self._waiting = deque[tuple[Callable[[], Any], asyncio.Future[Any]]]()
        self._done = deque[tuple[asyncio.Future[Any], Settle, Any]]()
        self._bells: list[Bell] = []
        self._asleep: list[Bell] = []
        """The last to fall asleep is woken first: its memory is still in the processor's cache."""
        self._last_start, self._was_brief = 0.0, False
        self._is_turn_open = self._is_tending_due = False

    def run(self, work: Callable[[], Outcome]) -> asyncio.Future[Outcome]:
        if self.unfinished >= self._room:
            raise RefusedError(503, f"too many {self._name} are waiting; try again shortly")
        if len(self._bells) <= self.unfinished and len(self._bells) < self._threads:
            self._add_thread()
        self.unfinished += 1
        future = self._loop.create_future()
        self._waiting.append((work, future))
        if not self._is_turn_open:
            self._is_turn_open = True
            self._loop.call_soon(self._end_turn)
        return future

    def close(self) -> None:
        """Let each thread end after the jobs that it has begun on."""
        for bell in self._bells:
            bell.put(False)

    def _add_thread(self) -> None:
        self._loop, bell = asyncio.get_running_loop(), Bell()
        threading.Thread(target=self._serve, args=[bell], name=self._name, daemon=True).start()
        self._bells.append(bell)
        self._asleep.insert(0, bell)

    def _end_turn(self) -> None:
        self._is_turn_open = False
        if self.unfinished > 1:
            self._tend_soon()
        are_all_asleep = len(self._asleep) == len(self._bells)
        if not self._was_brief or (not are_all_asleep and self._is_held_up()):
            self._wake(len(self._waiting))
        elif are_all_asleep and self._waiting:
            self._last_start = time.perf_counter()
            self._wake(1)

    def _is_held_up(self) -> bool:
        return time.perf_counter() - self._last_start > BRIEF_SECONDS

    def _tend_soon(self) -> None:
        if not self._is_tending_due:
            self._is_tending_due = True
            self._loop.call_later(TEND_SECONDS, self._tend)

    def _tend(self) -> None:
        """Sees to outcomes that were held back, and to jobs behind one that is taking long."""
        self._is_tending_due = False
        self._settle()
        if self._waiting or self._done:
            self._tend_soon()
        if self._is_held_up():
            self._wake(len(self._waiting))

    def _settle(self) -> None:
        while self._done:
            future, settle, outcome = self._done.popleft()
            self.unfinished -= 1
            if not future.cancelled():
                settle(outcome)

    def _wake(self, count: int) -> None:
        """From any thread."""
        with suppress(IndexError):
            for _ in range(count):
                self._asleep.pop().put(True)

    # On the lane's threads

    def _serve(self, bell: Bell) -> None:
        while bell.get():
            while self._waiting:
                start = self._last_start = time.perf_counter()
                self._do_next()
                self._was_brief = time.perf_counter() - start < BRIEF_SECONDS
                if self._waiting and not self._was_brief:
                    self._wake(len(self._waiting) - 1)
                    # Behind a longer queue the timer does it, and interrupts the work less often.
                    if len(self._waiting) <= self._threads:
                        self._hand_back()
            self._asleep.append(bell)
            if self._waiting:  # It came while this thread still counted as awake.
                self._wake(1)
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
