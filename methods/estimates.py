"""Running a method over one pair or many, with or without learning each after it is predicted."""

import os
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from ..state.compile.jit import kernel
from ..state.compile.struct import Codes, Flags, Floats, Ints, Struct, Values
from ..state.state import State, learn
from ..stream.table import RatingTable
from .method import Estimate, Method, estimate, method_named, to_rating

# A second thread starts with a copy of the ratings and no rows, which only a long batch pays for.
_LEAST_FOR_TWO_THREADS = 4_000
_MOST_RATINGS_COPIED_A_ROW = 5
_MOST_RATINGS_COPIED = 4_000_000
# Predictions get dearer as ratings arrive, so the earlier part of a stream is the longer one.
_EARLIER_SHARE = 0.61


class Estimates(NamedTuple):
    rating: Floats
    support: Values
    fallback: Flags
    """Places in `FALLBACKS`; 0 is none."""


class _Batch(Struct):
    """Pairs to estimate. If it has `values`, each is learned after its estimate."""

    users: Codes
    items: Codes
    times: Floats
    values: Values
    rating: Floats
    support: Values
    fallback: Flags

    def __init__(self, users: Codes, items: Codes, times: Floats) -> None:
        self.users, self.items, self.times = users, items, times
        self.allocate(len(users), "rating", "support", "fallback")

    def estimates(self) -> Estimates:
        return Estimates(self.rating, self.support, self.fallback)


@kernel
def estimate_one(method: Method, user: int, item: int, time: float) -> Estimate:
    """With a time of NaN the query is at the newest current rating."""
    if np.isnan(time):
        ratings = method.state.ratings
        time = ratings.log.newest if ratings.count else method.state.clock
    return estimate(method, user, item, time)


@kernel
def _run(method: Method, batch: _Batch, rows: Ints) -> None:
    state = method.state
    for row in rows:
        user, item, time = batch.users[row], batch.items[row], batch.times[row]
        hundredths, batch.support[row], batch.fallback[row] = estimate_one(method, user, item, time)
        batch.rating[row] = to_rating(state, hundredths)
        if len(batch.values):
            learn(state, user, item, batch.values[row], time)


def _run_rows(method: Method, batch: _Batch, rows: Ints) -> None:
    state = method.state
    with state.user_rows.expecting(batch.users[rows]), state.item_rows.expecting(batch.items[rows]):
        _run(method, batch, rows)


def estimate_many(method: Method, users: Codes, items: Codes, times: Floats) -> Estimates:
    batch, state = _Batch(users, items, times), method.state
    # One user's pairs in a row keep that user's sums in the processor's cache.
    rows = np.argsort(users, kind="stable")
    if _pays_to_split(state, len(users)):
        # Most work is done once an item, so the threads share none.
        is_odd, twin = items[rows] % 2 == 1, method_named(state.twin(), method.name)
        _run_in_two(batch, twin, rows[is_odd], method, rows[~is_odd])
    else:
        _run_rows(method, batch, rows)
    return batch.estimates()


def estimate_then_learn(method: Method, table: RatingTable) -> Estimates:
    """Each pair is estimated from the ratings before it, and then learned."""
    state, name = method.state, method.name
    users, items, values, times = state.encode(table)
    batch = _Batch(users, items, times)
    batch.values, rows = values, np.arange(len(users))
    if _pays_to_split(state, len(users)):
        # A copy predicts the earlier part, while the state learns it at once and goes on.
        twin, split = state.twin(), int(_EARLIER_SHARE * len(users))
        twin.reserve(users[:split], items[:split])
        state.record((users[:split], items[:split], values[:split], times[:split]), state.partition)
        state.reserve(users[split:], items[split:])
        earlier, later = method_named(twin, name), method_named(state, name)
        _run_in_two(batch, earlier, rows[:split], later, rows[split:])
    else:
        state.reserve(users, items)
        _run_rows(method_named(state, name), batch, rows)
    return batch.estimates()


def _pays_to_split(state: State, rows: int) -> bool:
    most = min(rows * _MOST_RATINGS_COPIED_A_ROW, _MOST_RATINGS_COPIED)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return rows >= _LEAST_FOR_TWO_THREADS and state.ratings.log.length <= most and cores != 1


def _run_in_two(batch: _Batch, twin: Method, its_rows: Ints, method: Method, rows: Ints) -> None:
    with ThreadPoolExecutor(1) as pool:
        other_thread = pool.submit(_run_rows, twin, batch, its_rows)
        _run_rows(method, batch, rows)
        other_thread.result()
    twin.state.release()
