"""Timing, and running a measurement in a process of its own."""

import gc
import multiprocessing
import os
import statistics
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

REPEATS = 5


def seconds(work: Callable[..., Any], *args: Any, **options: Any) -> float:
    started = time.perf_counter()
    work(*args, **options)
    return time.perf_counter() - started


def side_by_side(*works: Callable[[], Any], repeats: int = REPEATS) -> list[float]:
    """The median time of each. They take turns, so that a slow spell of the machine hits all."""
    rounds = []
    for _ in range(repeats):
        gc.collect()
        rounds.append([seconds(work) for work in works])
    return [statistics.median(times) for times in zip(*rounds, strict=True)]


def median_seconds(work: Callable[..., Any], calls: Iterable[tuple]) -> float:
    return statistics.median(seconds(work, *args) for args in calls)


def _process_bytes(kind: str) -> int:
    status = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) * 1024 for line in status if kind in line)


def resident_bytes() -> int:
    return _process_bytes("VmRSS")


def peak_bytes() -> int:
    """getrusage would report the parent's peak, which a child inherits."""
    return _process_bytes("VmHWM")


@contextmanager
def on_cores(cores: int | None) -> Iterator[None]:
    """Processes started within it get only this many cores, or all."""
    every_core = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(every_core)[:cores])
    try:
        yield
    finally:
        os.sched_setaffinity(0, every_core)


def in_new_process(work: Callable[..., Any], *args: Any, cores: int | None = None) -> Any:
    """The result, from a process with memory of its own."""
    with on_cores(cores), ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(work, *args).result()


def duration(time: float) -> str:
    unit, size = next(pair for pair in (("s", 1), ("ms", 1e-3), ("µs", 0)) if time >= pair[1])
    return f"{figure(time / (size or 1e-6))} {unit}"


def figure(number: float) -> str:
    """Two digits below ten, whole numbers above."""
    return f"{number:,.0f}" if number >= 9.95 else f"{number:.2g}"
