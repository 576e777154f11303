"""Timing, and running a measurement in a process of its own."""

import gc
import multiprocessing
import resource
import statistics
import sys
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from typing import Any

REPEATS = 5


def seconds(work: Callable[..., Any], *args: Any, **options: Any) -> float:
    started = time.perf_counter()
    work(*args, **options)
    return time.perf_counter() - started


def median_seconds(work: Callable[..., Any], calls: Iterable[tuple], limit: float = 3) -> float:
    """The median time of a call. It stops early, after at least three, once `limit` is spent."""
    times, deadline = [], time.perf_counter() + limit
    for args in calls:
        times.append(seconds(work, *args))
        if len(times) >= 3 and time.perf_counter() > deadline:
            break
    return statistics.median(times)


def side_by_side(*works: Callable[[], Any], repeats: int = REPEATS) -> list[float]:
    """The median time of each. They take turns, so that a slow spell of the machine hits all."""
    rounds = []
    for _ in range(repeats):
        gc.collect()
        rounds.append([seconds(work) for work in works])
    return [statistics.median(times) for times in zip(*rounds, strict=True)]


def _process_bytes(field: str) -> int:
    with open("/proc/self/status") as status:  # noqa: PTH123
        return next(int(line.split()[1]) * 1024 for line in status if field in line)


def resident_bytes() -> int:
    return _process_bytes("VmRSS") if sys.platform == "linux" else peak_bytes()


def peak_bytes() -> int:
    if sys.platform == "linux":
        # getrusage would report the parent's peak, which a child inherits.
        return _process_bytes("VmHWM")
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def in_new_process(work: Callable[..., Any], *args: Any) -> tuple[Any, int]:
    """The result, and the peak memory of the process that computed it."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_with_peak, work, args).result()


def _with_peak(work: Callable[..., Any], args: tuple) -> tuple[Any, int]:
    return work(*args), peak_bytes()


def duration(time: float) -> str:
    unit, size = next(pair for pair in (("s", 1), ("ms", 1e-3), ("µs", 0)) if time >= pair[1])
    return f"{figure(time / (size or 1e-6))} {unit}"


def figure(number: float) -> str:
    """Two digits below ten, whole numbers above."""
    return f"{number:,.0f}" if number >= 9.95 else f"{number:.2g}"
