"""A source's events in time order, in batches, flat out or at a set pace."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from hashlib import blake2b
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from .events import Event, Item, Trust, dated_at
from .source import Source
from .table import Floats, IdColumn, InteractionTable, RatingTable, Table

Batch = Sequence[Event | Table]
AnyTable = TypeVar("AnyTable", RatingTable, InteractionTable)
BATCH_SIZE = 10_000
# A paced replay wakes at most this often, so that a high rate is not sent one event at a time.
TICK = 0.005
# Interactions of one moment would have no order, and identical ones would count once.
UNDATED_GAP = 1e-6
_ODD_NUMBER = np.uint64(0x9E3779B97F4A7C15)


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


def between(source: Source, start: float | None, end: float | None) -> Source:
    """The events from `start` up to, but not at, `end`. Undated details at the head all stay."""
    if start is None and end is None:
        return source
    numbers, ordered = _timeline(source)
    if np.isnan(ordered).any():
        raise ValueError("these events have no timestamps, so --from and --until cannot cut them")
    times = np.empty(len(source))
    times[numbers] = ordered
    kept = (times >= (-math.inf if start is None else start)) & (
        times < (math.inf if end is None else end)
    )
    ratings, rows = len(source.ratings), len(source.ratings) + len(source.interactions)
    in_file = _file_order(source)
    before = np.append(0, kept[in_file].cumsum())
    others: list[tuple[int, Event]] = []
    for number, (position, event) in enumerate(source.others, rows):
        if position == 0 and event.timestamp is None and isinstance(event, Item | Trust):
            others.append((0, event))
        elif kept[number]:
            others.append((int(before[position]), _dated(event, times[number])))
    done = slice(ratings, rows)
    return replace(
        source,
        ratings=replace(source.ratings, timestamps=times[:ratings])[kept[:ratings]],
        interactions=replace(source.interactions, timestamps=times[done])[kept[done]],
        is_interaction=(in_file >= ratings)[kept[in_file]],
        others=others,
    )


def batches(
    source: Source,
    *,
    speed: float | None = None,
    rate: float | None = None,
    size: int = BATCH_SIZE,
    undated_from: float | None = None,
    clock: Callable[[], float] = time.monotonic,
    sleep: Callable[[float], object] = time.sleep,
) -> Iterator[Batch]:
    """Yield the events in time order, at most `size` at once, each no sooner than it is due.

    `speed` keeps their gaps, that many times faster; `rate` is events a second. Every event is due
    at a fixed offset from the start, so a slow receiver or a late wake-up causes no drift.
    `sleep` may be a `threading.Event().wait`: the replay ends when it returns true.

    If nothing has a time, the receiver dates the events, or they follow one another from
    `undated_from`. Interactions then get ids, so that a second replay adds none.
    """
    order, times = _timeline(source)
    due = _due_times(times, speed, rate)
    if np.isnan(times[:1]).any():
        source = replace(source, interactions=_identified(source.interactions))
        if undated_from is not None:
            source = replace(source, interactions=replace(source.interactions, undated=True))
            times = undated_from + UNDATED_GAP * np.arange(len(times))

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


def _identified(table: InteractionTable) -> InteractionTable:
    """Each row's id is a digest of the rows up to it, so a file that has grown repeats its ids."""
    if table.ids is not None or not len(table):
        return table
    rows = np.arange(len(table), dtype=np.int32)
    digests = rows.astype(np.uint64) << np.uint64(32) | table.counts.astype(np.uint64)
    for column in (table.users, table.items, table.actions):
        of_names = b"".join(blake2b(name.encode(), digest_size=8).digest() for name in column.names)
        digests = (digests ^ np.frombuffer(of_names, "<u8")[column.codes]) * _ODD_NUMBER
        digests ^= digests >> np.uint64(32)
    ids = [f"{digest:x}-{row}" for row, digest in enumerate(digests.cumsum().tolist())]
    return replace(table, ids=IdColumn(rows, ids))


def _filled(times: Floats, gap: float = 0) -> Floats:
    """An event with no time takes the newest before it, or the earliest of all if none is.

    Such events are `gap` apart, and those at the head stay before the earliest.
    """
    missing = np.isnan(times)
    if missing.all() or not missing.any():
        return times
    newest = np.fmax(np.fmax.accumulate(times), np.nanmin(times))
    steps = missing.cumsum() - missing.argmin()
    steps -= np.arange(len(times)) < missing.argmin()
    return np.where(missing, newest + gap * steps, times)


def _file_order(source: Source) -> NDArray[np.int32]:
    """The numbers of the ratings and interactions, as the file mixes them."""
    numbers = np.arange(len(source.ratings) + len(source.interactions), dtype=np.int32)
    if source.is_interaction is not None and len(source.ratings) and len(source.interactions):
        numbers[np.argsort(source.is_interaction, kind="stable")] = numbers.copy()
    return numbers


def _dated(event: Event, time: float) -> Event:
    return event if math.isnan(time) else dated_at(event, float(time))


def _timeline(source: Source) -> tuple[NDArray[np.int32], Floats]:
    """The events' numbers in time order, and their times.

    Ratings are numbered first, then interactions, then the others.
    """
    numbers = _file_order(source)
    times = np.concatenate([source.ratings.timestamps, source.interactions.timestamps])[numbers]
    gap = UNDATED_GAP if np.isnan(source.interactions.timestamps).any() else 0
    positions = np.array([position for position, _ in source.others], np.intp)
    other_times = np.array([event.timestamp for _, event in source.others], np.float64)
    numbers = np.insert(numbers, positions, np.arange(len(numbers), len(source)))
    times = _filled(np.insert(times, positions, other_times), gap)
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
            parts.append(_dated(event, times[end]))
        start = end + 1
    return parts


def _tables(source: Source, numbers: NDArray[Any], times: Floats) -> Iterator[Table]:
    """No rating replaces an interaction, nor the reverse, so each kind can go as one table."""
    rated = numbers < len(source.ratings)
    if rated.any():
        yield replace(source.ratings[numbers[rated]], timestamps=times[rated])
    if not rated.all():
        table = source.interactions[numbers[~rated] - len(source.ratings)]
        # A receiver goes through all of a column's names, and the file has one for every row.
        ids = table.ids and IdColumn.of(list(table.ids))
        yield replace(table, timestamps=times[~rated], ids=ids)
