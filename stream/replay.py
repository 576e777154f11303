"""A source's events in time order, in batches, flat out or at a set pace."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any, TypeVar

import msgspec
import numpy as np
from numpy.typing import NDArray

from .events import Event
from .source import Source
from .table import Floats, InteractionTable, RatingTable, Table

Batch = Sequence[Event | Table]
AnyTable = TypeVar("AnyTable", RatingTable, InteractionTable)
BATCH_SIZE = 10_000
# A paced replay wakes at most this often, so that a high rate is not sent one event at a time.
TICK = 0.005


def in_time_order(table: AnyTable) -> AnyTable:
    """The rows stably sorted by time."""
    times = _filled(table.timestamps)
    return replace(table, timestamps=times)[np.argsort(times, kind="stable")]


def size_of(batch: Batch) -> int:
    return sum(len(part) if isinstance(part, Table) else 1 for part in batch)


def each_event(batch: Batch) -> Iterator[Event]:
    for part in batch:
        yield from part if isinstance(part, Table) else (part,)


def check_pace(speed: float | None, rate: float | None) -> None:
    if speed is not None and rate is not None:
        raise ValueError("give --speed or --rate, not both")
    for flag, pace in (("--speed", speed), ("--rate", rate)):
        if pace is not None and not 0 < pace < math.inf:
            raise ValueError(f"{flag} must be a number above 0, not {pace:g}")


def batches(
    source: Source,
    *,
    speed: float | None = None,
    rate: float | None = None,
    size: int = BATCH_SIZE,
    clock: Callable[[], float] = time.monotonic,
    sleep: Callable[[float], object] = time.sleep,
) -> Iterator[Batch]:
    """Yield the events in time order, at most `size` at once, each no sooner than it is due.

    `speed` keeps their gaps, that many times faster; `rate` is events a second. Every event is due
    at a fixed offset from the start, so a slow receiver or a late wake-up causes no drift.
    `sleep` may be a `threading.Event().wait`: the replay ends when it returns true.
    """
    order, times = _timeline(source)
    due = _due_times(times, speed, rate)

    def paced() -> Iterator[Batch]:
        start, sent = clock(), 0
        while sent < len(order):
            ready = len(order) if due is None else int(due.searchsorted(clock() - start, "right"))
            if ready > sent:
                rows = slice(sent, min(ready, sent + size))
                yield _batch(source, order[rows], times[rows])
                sent = rows.stop
            if due is not None and ready <= sent < len(order):
                wait = float(due[sent]) - (clock() - start)
                if sleep(min(max(wait, TICK), 60)):
                    return

    return paced()


def _filled(times: Floats) -> Floats:
    """An event with no time takes the newest before it, or the earliest of all if none is."""
    missing = np.isnan(times)
    if missing.all() or not missing.any():
        return times
    return np.where(missing, np.fmax(np.fmax.accumulate(times), np.nanmin(times)), times)


def _timeline(source: Source) -> tuple[NDArray[np.int32], Floats]:
    """The events' numbers in time order, and their times.

    Ratings are numbered first, then interactions, then the others.
    """
    times = np.concatenate([source.ratings.timestamps, source.interactions.timestamps])
    numbers = np.arange(len(times), dtype=np.int32)
    if source.is_interaction is not None:
        numbers[np.argsort(source.is_interaction, kind="stable")] = numbers.copy()
        times = times[numbers]
    positions = np.array([position for position, _ in source.others], np.intp)
    other_times = np.array([event.timestamp for _, event in source.others], np.float64)
    numbers = np.insert(numbers, positions, np.arange(len(numbers), len(source)))
    times = _filled(np.insert(times, positions, other_times))
    if not (times[1:] < times[:-1]).any():
        return numbers, times
    numbers = numbers[np.argsort(times, kind="stable")]
    times.sort()
    return numbers, times


def _due_times(times: Floats, speed: float | None, rate: float | None) -> Floats | None:
    """Seconds from the start of the replay at which each event is due."""
    check_pace(speed, rate)
    if rate is not None:
        return np.arange(len(times)) / rate
    if speed is None:
        return None
    if np.isnan(times).any():
        raise ValueError("these events have no timestamps, so no gaps to keep; use --rate")
    return (times - times[:1]) / speed


def _batch(source: Source, numbers: NDArray[Any], times: Floats) -> Batch:
    """Runs of ratings and of interactions as tables, with the other events between them."""
    rows = len(source.ratings) + len(source.interactions)
    parts: list[Event | Table] = []
    start = 0
    for end in [*np.flatnonzero(numbers >= rows).tolist(), len(numbers)]:
        if end > start:
            parts += _tables(source, numbers[start:end], times[start:end])
        if end < len(numbers):
            _, event = source.others[numbers[end] - rows]
            moment = None if math.isnan(times[end]) else float(times[end])
            parts.append(msgspec.structs.replace(event, timestamp=moment))
        start = end + 1
    return parts


def _tables(source: Source, numbers: NDArray[Any], times: Floats) -> Iterator[Table]:
    """No rating replaces an interaction, nor the reverse, so each kind can go as one table."""
    rated = numbers < len(source.ratings)
    if rated.any():
        yield replace(source.ratings[numbers[rated]], timestamps=times[rated])
    if not rated.all():
        rows = numbers[~rated] - len(source.ratings)
        yield replace(source.interactions[rows], timestamps=times[~rated])
