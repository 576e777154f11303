"""Stopping a long query between two slices of its work."""

import time
from collections.abc import Callable, Iterator
from contextvars import ContextVar

from ..state.reading.stopped import QueryStoppedError as QueryStoppedError

_SLICE_SECONDS = 0.004
_MOST_GROWTH = 4


class limited:  # noqa: N801  (It reads as a function in a `with`.)
    """Within it, this thread's queries stop after `seconds`, or once `is_cancelled()`."""

    def __init__(
        self, seconds: float | None, is_cancelled: Callable[[], bool] | None = None
    ) -> None:
        self._seconds, self._is_cancelled = seconds, is_cancelled

    def __enter__(self) -> None:
        self._start, self._outer = time.monotonic(), _LIMIT.get()
        self._token = _LIMIT.set(self)

    def __exit__(self, *exception: object) -> None:
        _LIMIT.reset(self._token)

    def check(self) -> None:
        if self._outer:
            self._outer.check()
        if self._is_cancelled and self._is_cancelled():
            raise QueryStoppedError("the query was cancelled")
        if self._seconds is not None and time.monotonic() - self._start > self._seconds:
            raise QueryStoppedError(f"the query took longer than its {self._seconds:g} s")


_LIMIT = ContextVar[limited | None]("limit", default=None)


def check_deadline() -> None:
    """Call it between whole steps: the workspace is kept."""
    if limit := _LIMIT.get():
        limit.check()


def slices(length: int, first: int = 1) -> Iterator[slice]:
    """Cut work into pieces of a few milliseconds each, and check the deadline between them."""
    start, size = 0, first
    while start < length:
        if start:
            check_deadline()
        began = time.perf_counter()
        yield slice(start, start + size)
        growth = _SLICE_SECONDS / max(time.perf_counter() - began, 1e-9)
        start, size = start + size, max(int(size * min(growth, _MOST_GROWTH)), 1)
