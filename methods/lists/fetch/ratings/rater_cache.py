"""What other users share with one user. Each is read once, however many items are predicted."""

import numpy as np
from numpy.typing import NDArray

from .....state.compile.jit import inlined, inner
from .....state.compile.prefetch import prefetch, prefetch_span
from .....state.compile.struct import Codes, Floats, Ints, Struct, Values
from .....state.derived.similarity import correlation
from .....state.derived.sums import (
    accumulate,
    add_level,
    in_steps,
    level_word,
    reciprocal_of,
    step_for,
    words_for,
)
from .....state.reading.workspace import Workspace
from .....state.tables.adjacency import others_of, values_of, want_list
from .sample import MOST_RATED, MOST_RATERS, RatingList

BUDGET = 70_000
"""How many ratings the raters who are compared for one prediction may have in all."""
LONGEST_LIST = 5_000
_REMEMBERED_RATINGS, _REMEMBERED_RATERS = 4 * BUDGET, 16 * MOST_RATERS
_LOOK_AHEAD = 2
_MOST_LEVELS = 62
"""The sums of `MOST_RATERS` have a step only on a scale with fewer values than this."""


class RaterCache(Struct):
    """It remembers each rater until `forget_user`."""

    workspace: Workspace
    slot: NDArray[np.uint16]
    """By item: its place in the user's ratings + 1, or 0."""
    slotted_count: int
    slotted: Codes
    """The items that have a slot."""
    own_value: Values
    """By slot."""
    step: int
    """That of the sums: see `sums`."""

    first_number: int
    next_number: int
    number: Ints
    """By user. Those from `first_number` on are remembered, in that order, in the next three."""
    end: Codes
    pearson: Floats
    overlap: Values
    shared_slot: NDArray[np.uint16]
    shared: Ints
    """The raters' ratings of the user's items: each a `level_word`, or with no step its value."""

    memory: Codes
    """For each rater of the last `read_histories`, where they are remembered."""
    unread: Codes
    by_level: Ints
    """It is zero between calls."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace, self.first_number, self.next_number = workspace, 1, 1
        self.allocate(MOST_RATERS + 1, "memory", "unread")
        self.allocate(MOST_RATED + 1, "slotted", "own_value")
        self.allocate(_REMEMBERED_RATERS + 1, "end", "pearson", "overlap")
        self.allocate(_REMEMBERED_RATINGS + 1, "shared_slot", "shared")
        self.allocate(_MOST_LEVELS * (MOST_RATED + 1), "by_level")

    def resize(self, users: int, items: int) -> None:
        self.grow(users, "number")
        self.grow(items, "slot")


@inner
def forget_user(cache: RaterCache) -> None:
    for item in cache.slotted[: cache.slotted_count]:
        cache.slot[item] = 0
    cache.slotted_count, cache.first_number = 0, cache.next_number


@inner
def read_histories(cache: RaterCache, rated: RatingList, own_mean: float, raters: Codes) -> None:
    """Fill `memory`. On large data the lists are not in the cache, so each is asked for early."""
    _make_room(cache, rated)
    lists, unread, count = cache.workspace.ratings.by_user, cache.unread, 0
    for rater in raters:
        unread[np.uint64(count)] = rater
        count += cache.number[rater] < cache.first_number
    for rater in unread[:count]:
        want_list(lists, rater)
        prefetch(lists.start, rater)
        prefetch(lists.mean, rater)
    first = _ratings_remembered(cache)
    for k in range(count):
        ahead = unread[min(k + _LOOK_AHEAD, count - 1)]
        prefetch_span(lists.other, lists.start[ahead], lists.start[ahead] + lists.size[ahead])
        prefetch_span(lists.value, lists.start[ahead], lists.start[ahead] + lists.size[ahead])
        _read_history(cache, unread[k], own_mean)
    new, reciprocal = cache.shared[first : _ratings_remembered(cache)], reciprocal_of(cache.step)
    if reciprocal:
        for k in range(len(new)):
            new[k] = level_word(in_steps(new[k], reciprocal))
    for k, rater in enumerate(raters):
        cache.memory[k] = _memory_of(cache, rater)


@inlined
def _memory_of(cache: RaterCache, rater: int) -> int:
    """From 1 on."""
    return int(cache.number[np.uint64(rater)] - cache.first_number + 1)


@inlined
def _ratings_remembered(cache: RaterCache) -> int:
    return int(cache.end[cache.next_number - cache.first_number])


@inner
def _make_room(cache: RaterCache, rated: RatingList) -> None:
    if not cache.slotted_count:
        for k in range(rated.size):
            cache.slot[rated.partner[k]], cache.slotted[k] = k + 1, rated.partner[k]
            cache.own_value[k + 1] = rated.given[k]
        cache.slotted_count, cache.step = rated.size, step_for(cache.workspace.ratings, MOST_RATERS)
    remembered = cache.next_number - cache.first_number
    is_full = _ratings_remembered(cache) + BUDGET > _REMEMBERED_RATINGS
    if is_full or remembered + MOST_RATERS > _REMEMBERED_RATERS:
        cache.first_number = cache.next_number


@inner
def _pick_shared(cache: RaterCache, rater: int, first: int) -> int:
    """Remember the rater's ratings of the user's items, from place `first` on. Returns how many."""
    lists, count = cache.workspace.ratings.by_user, 0
    items, given = others_of(lists, rater), values_of(lists, rater)
    slots, values = cache.shared_slot[first:], cache.shared[first:]
    for k in range(len(items)):
        # Writing each one, and moving on only past those that are shared, leaves no branch.
        slot = cache.slot[items[k]]
        slots[np.uint64(count)], values[np.uint64(count)] = slot, given[k]
        count += slot > 0
    return count


@inner
def _read_history(cache: RaterCache, rater: int, own_mean: float) -> None:
    """Remember what the rater shares with the user, and how the two correlate."""
    cache.number[rater] = cache.next_number
    cache.next_number += 1
    lists, memory = cache.workspace.ratings.by_user, _memory_of(cache, rater)
    first = cache.end[memory - 1]
    slots, values = cache.shared_slot[first:], cache.shared[first:]
    count, x_sum, y_sum, xx, yy, xy = _pick_shared(cache, rater, first), 0, 0, 0, 0, 0
    for k in range(count):
        x, y = int(cache.own_value[slots[k]]), int(values[k])
        x_sum, y_sum, xx, yy, xy = x_sum + x, y_sum + y, xx + x * x, yy + y * y, xy + x * y
    sums = float(count), float(x_sum), float(y_sum), float(xx), float(yy), float(xy)
    cache.end[memory], cache.overlap[memory] = first + count, count
    least = cache.workspace.min_overlap
    cache.pearson[memory] = correlation(sums, own_mean, lists.mean[rater], least)


@inner
def sum_by_slot(cache: RaterCache, given: Values, words: Ints) -> None:
    """The sums of an item against each slot. `given` is its rating by each rater last read."""
    slots, reciprocal, levels = cache.slotted_count + 1, reciprocal_of(cache.step), 0
    words[: words_for(cache.step) * slots] = 0
    for k in range(len(given)):
        start, end = cache.end[cache.memory[k] - 1], cache.end[cache.memory[k]]
        if reciprocal:
            level = in_steps(int(given[k]), reciprocal)
            by_slot, levels = cache.by_level[level * slots :], levels | 1 << level
            for place in range(start, end):
                by_slot[cache.shared_slot[place]] += cache.shared[place]
        else:
            for place in range(start, end):
                accumulate(
                    words, 0, cache.shared_slot[place], 1, int(given[k]), cache.shared[place]
                )
    for level in range(_MOST_LEVELS):
        if levels >> level & 1:
            by_slot = cache.by_level[level * slots : (level + 1) * slots]
            add_level(words, level, by_slot)
            by_slot[:] = 0
