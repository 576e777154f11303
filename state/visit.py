"""Ratings that count for one query and are then taken back, leaving no trace."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from .compile.jit import kernel
from .compile.struct import Codes, Values
from .derived.counters import mark_stale
from .log import append, current_entry, erase_entry
from .pairs import update_lists
from .state import State


@contextmanager
def visiting(state: State, user: int, ratings: dict[int, int], time: float) -> Iterator[None]:
    """Let the user, or NOBODY, have these hundredths by item too, and then take them back.

    Where the user has a stored rating of an item, that one stands.
    """
    items = np.fromiter(ratings, np.uint32, len(ratings))
    state.reserve(np.full(len(items), user, np.uint32), items)
    pairs = state.ratings
    length, value_range = pairs.log.length, (pairs.step, pairs.lowest, pairs.highest)
    state.user_rows.frozen = state.item_rows.frozen = True
    try:
        _begin_visit(state, user, items, np.fromiter(ratings.values(), np.int32), time)
        yield
    finally:
        _end_visit(state, length)
        pairs.step, pairs.lowest, pairs.highest = value_range
        state.user_rows.frozen = state.item_rows.frozen = False


@kernel
def _begin_visit(state: State, user: int, items: Codes, values: Values, time: float) -> None:
    log = state.ratings.log
    for k in range(len(items)):
        if current_entry(log, user, items[k]) < 0:
            append(log, user, items[k], values[k], time, state.partition)
    update_lists(state.ratings)
    state.version += 1


@kernel
def _end_visit(state: State, length: int) -> None:
    ratings, log, counters = state.ratings, state.ratings.log, state.counters
    retired_length, dead = log.retired_length, log.dead
    for entry in range(length, log.length):
        erase_entry(log, entry)
    update_lists(ratings)
    mark_stale(counters)
    log.length, log.retired_length, log.dead = length, retired_length, dead
    ratings.listed, ratings.retired_listed = length, retired_length
    counters.seen, counters.retired_seen = length, retired_length
    state.version += 1
