"""Round 3, second part: the histories of the most similar users, the neighbours."""

import math

import numpy as np

from ....state.compile.jit import inner
from ....state.compile.prefetch import prefetch, prefetch_span
from ....state.compile.struct import Codes, Floats, Ints, Struct
from ....state.reading.workspace import want_user
from ..top_k import find_best
from .histories import (
    LOOK_AHEAD,
    MOST_EVENTS,
    MOST_HISTORIES,
    Histories,
    entries_of_history,
    plan_history,
    prefetch_header,
    prefetch_history,
    read_history,
)
from .local_ids import LocalIds
from .overlap import MOST_OVERLAPPING, Overlap
from .own_items import OwnItems
from .reader import Reader, events_of, share_of

MOST_NEIGHBOURS = MOST_HISTORIES // 2
EVENT_BUDGET, BROAD_EVENT_BUDGET, RATED_EVENT_BUDGET = 6_000, 14_000, 22_000
SPAN = 200
MOST_SHARED = 3
MOSTLY = 2 / 3
"""Above this `basket_share`, the order of a history means little."""
# Finding a history costs about as much as reading this many of its events.
_EVENTS_PER_HISTORY = 8
_CHECKED_FOR_BASKETS = 32
# People rate dozens of items at a sitting, so ratings get more times, and all in a history.
_TIMED, _TIMED_WITH_RATINGS = 32, 64
_STEPS_BEFORE, _STEPS_AFTER = 8, 40
_NEWEST_OWN = 32


class Neighbours(Struct):
    """The arrays are by history. A user with ratings and interactions has two."""

    histories: Histories
    """Weights are at least 0, and in units of the overlap's `usual_weight`."""
    user: Codes
    """A local id."""
    similarity: Floats
    """As a share of the first's."""
    age: Floats
    """The seconds between its anchor and the query."""
    log_length: float
    """The mean logarithm of their whole histories' lengths."""
    basket_share: float
    """How often an anchor has the time of the event beside it."""

    timed: int
    """The first so many have times near the newest items that they share with the user."""
    shared_count: Ints
    shared_place: Ints
    """At `history * MOST_SHARED`: where it first has each of these."""
    time: Floats
    """By place."""

    budget: int
    chosen_count: int
    chosen: Codes
    keys: Ints
    first_place: Ints
    """Scratch."""

    def __init__(self) -> None:
        self.histories = Histories()
        self.allocate(MOST_HISTORIES, "user", "similarity", "age")
        self.allocate(_TIMED_WITH_RATINGS, "shared_count")
        self.allocate(_TIMED_WITH_RATINGS * MOST_SHARED + 1, "shared_place")
        self.allocate(MOST_EVENTS, "time")
        self.allocate(MOST_NEIGHBOURS, "chosen")
        self.allocate(MOST_OVERLAPPING + 1, "keys")
        self.allocate(_NEWEST_OWN + 2, "first_place")


@inner
def choose_neighbours(near: Neighbours, own: OwnItems, overlap: Overlap, reader: Reader) -> None:
    budget = BROAD_EVENT_BUDGET if own.is_broad else EVENT_BUDGET
    near.budget = share_of(reader, RATED_EVENT_BUDGET if own.ratings else budget)
    similarity = overlap.similarity[: overlap.users.size]
    near.chosen_count = find_best(similarity, overlap.best_similarity, near.keys, near.chosen)
    _want_histories(reader, near.chosen[: near.chosen_count], overlap.users.code, near.budget)


@inner
def read_neighbours(
    near: Neighbours, own: OwnItems, overlap: Overlap, items: LocalIds, reader: Reader
) -> None:
    """Of those that `choose_neighbours` chose."""
    histories = near.histories
    _plan(near, overlap, reader, near.budget)
    for nth in range(histories.count):
        times = events_of(reader, histories.are_ratings[nth]).pairs.log.time
        anchor = histories.anchor[nth] - histories.start[nth]
        prefetch(times, entries_of_history(histories, reader, nth)[anchor])
        read_history(histories, items, reader, nth)
    weight, scale = histories.weight, np.float32(1 / overlap.usual_weight)
    for place in range(histories.start[histories.count]):
        weight[place] = max(weight[place], np.float32(0)) * scale
    _read_anchor_times(near, reader)
    near.timed = min(histories.count, _TIMED_WITH_RATINGS if own.ratings else _TIMED)
    for nth in range(near.timed):
        entries = entries_of_history(histories, reader, nth)
        prefetch_span(entries, 0, len(entries))
        _find_shared(near, own, nth)
    for nth in range(near.timed):
        _read_times(near, reader, nth)


@inner
def _plan(near: Neighbours, overlap: Overlap, reader: Reader, budget: int) -> None:
    histories, codes, log_lengths = near.histories, overlap.users.code, 0.0
    similarity, chosen = overlap.similarity, near.chosen[: near.chosen_count]
    for rank, user in enumerate(chosen):
        if histories.start[histories.count] + _EVENTS_PER_HISTORY * histories.count >= budget:
            break
        for events in reader.ratings, reader.interactions:
            pairs, code, nth = events.pairs, codes[user], histories.count
            if pairs.count:
                prefetch_header(pairs, codes[chosen[min(rank + 2 * LOOK_AHEAD, len(chosen) - 1)]])
                prefetch_history(pairs, codes[chosen[min(rank + LOOK_AHEAD, len(chosen) - 1)]])
            if pairs.count and pairs.by_user.size[code]:
                near.user[nth] = user
                near.similarity[nth] = similarity[user] / overlap.best_similarity
                log_lengths += math.log(pairs.by_user.size[code])
                plan_history(histories, events, code, overlap.anchor[user], SPAN)
                prefetch(pairs.by_user.entry, histories.offset[nth] + histories.anchor[nth])
    near.log_length = log_lengths / max(histories.count, 1)


@inner
def _want_histories(reader: Reader, chosen: Codes, codes: Codes, budget: int) -> None:
    """On a cluster: of as many users as the budget will reach."""
    workspace = reader.workspace
    for user in chosen[: len(chosen) if workspace.is_remote else 0]:
        if budget > 0:
            want_user(workspace, codes[user])
            for pairs in workspace.ratings, workspace.interactions:
                budget -= min(pairs.by_user.size[codes[user]], SPAN)


@inner
def _read_anchor_times(near: Neighbours, reader: Reader) -> None:
    histories, checked, tied = near.histories, 0, 0
    for nth in range(histories.count):
        times = events_of(reader, histories.are_ratings[nth]).pairs.log.time
        entries = entries_of_history(histories, reader, nth)
        anchor = histories.anchor[nth] - histories.start[nth]
        near.age[nth] = abs(times[entries[anchor]] - reader.time)
        if nth < _CHECKED_FOR_BASKETS and len(entries) > 1:
            checked += 1
            tied += times[entries[anchor - 1 if anchor else 1]] == times[entries[anchor]]
    near.basket_share = tied / max(checked, 1)


@inner
def _find_shared(near: Neighbours, own: OwnItems, nth: int) -> None:
    histories, first_place, count = near.histories, near.first_place, 0
    first_place[:] = -1
    for place in range(histories.start[nth + 1] - 1, histories.start[nth] - 1, -1):
        first_place[np.uint64(min(histories.item[np.uint64(place)], _NEWEST_OWN + 1))] = place
    for item in range(1, min(own.size, _NEWEST_OWN) + 1):
        near.shared_place[nth * MOST_SHARED + count] = first_place[item]
        count += (first_place[item] >= 0) & (own.weight[item] > 0)
        if count == MOST_SHARED:
            break
    near.shared_count[nth] = count


@inner
def timed_places(near: Neighbours, nth: int, shared: int) -> tuple[int, int]:
    """The start and end of the places that have times, around one of a history's shared items."""
    start, end = near.histories.start[nth], near.histories.start[nth + 1]
    if near.histories.are_ratings[nth]:
        return start, end
    place = near.shared_place[nth * MOST_SHARED + shared]
    return max(place - _STEPS_BEFORE, start), min(place + _STEPS_AFTER, end)


@inner
def _read_times(near: Neighbours, reader: Reader, nth: int) -> None:
    histories, first, last = near.histories, MOST_EVENTS, 0
    for shared in range(near.shared_count[nth]):
        start, end = timed_places(near, nth, shared)
        first, last = min(first, start), max(last, end)
    pairs, offset = events_of(reader, histories.are_ratings[nth]).pairs, histories.offset[nth]
    times, entries = pairs.log.time, pairs.by_user.entry
    for place in range(first, last):
        near.time[np.uint64(place)] = times[entries[np.uint64(offset + place)]]
