"""Reading bounded stretches of other users' histories, and adding up what they hold."""

import numpy as np
from numpy.typing import NDArray

from ...state.compile.jit import inlined, inner
from ...state.compile.prefetch import prefetch
from ...state.compile.struct import Codes, Flags, Ints, Struct
from ...state.pairs import Pairs
from ...state.workspace import Workspace
from .events import Events, combined, weight_of
from .holders import Holders, Slots

Singles = NDArray[np.float32]

SLOTS = 2**15
"""More than the items that one query can meet."""
COLUMNS = 16
REACH = 1_024
"""An event further than this from the end of a history is not looked for."""
MOST_RUNS = 640
MOST_EVENTS = 23_000
_BLOCK = 16
"""The codes in a line of the processor's cache."""
_PREFETCHED_LINES = 4


class Tally(Struct):
    """Gives each item that a query meets a slot, from 1 on, with a row of sums."""

    size: int
    """The next slot."""
    slot_of: Slots
    item: Codes
    sums: Singles
    """At `slot * COLUMNS + column`."""
    kept_at: Codes
    """By slot: one past the item's last place in the `Runs`."""

    def __init__(self, workspace: Workspace) -> None:
        self.allocate(SLOTS, "item", "kept_at")
        self.allocate(SLOTS * COLUMNS, "sums")


def tally_for(workspace: Workspace) -> Tally:
    tally = workspace.derived(Tally)
    if len(tally.slot_of) < workspace.room[1]:
        tally.allocate(workspace.room[1], "slot_of")
    return tally


@inner
def clear_tally(tally: Tally) -> None:
    slot_of = tally.slot_of
    for item in tally.item[: tally.size]:
        slot_of[item] = 0
    tally.sums[: tally.size * COLUMNS] = 0
    tally.kept_at[: tally.size] = 0
    tally.size = 1


@inlined
def meet(tally: Tally, slot_of: Slots, items: Codes, item: int) -> np.uint32:
    """The item's slot. `slot_of` and `items` are the tally's."""
    size, is_new = tally.size, slot_of[item] == 0
    slot = np.uint32(size if is_new else slot_of[item])
    slot_of[item], items[np.uint64(size)], tally.size = slot, item, size + is_new
    return slot


@inlined
def prefetch_history(pairs: Pairs, user: int) -> None:
    """Ask for the user's newest events."""
    lists = pairs.by_user
    start, last = lists.start[user], lists.start[user] + lists.size[user] - 1
    for line in range(_PREFETCHED_LINES):
        prefetch(lists.other, max(last - line * _BLOCK, start))
    prefetch(lists.value, last)


@inner
def last_place_of(pairs: Pairs, user: int, item: int) -> int:
    """The index in the `by_user` columns of the user's newest event for the item, or -1."""
    others, start = pairs.by_user.other, pairs.by_user.start[user]
    end = start + pairs.by_user.size[user]
    start = max(start, end - REACH)
    while end - start >= _BLOCK:
        matches = 0
        for step in range(_BLOCK):  # Vectorises, as a loop with an exit would not.
            matches |= others[np.uint64(end - _BLOCK + step)] == item
        if matches:
            break
        end -= _BLOCK
    for place in range(end - 1, start - 1, -1):
        if others[np.uint64(place)] == item:
            return place
    return -1


class Runs(Struct):
    """Stretches of users' ratings or interactions, copied end to end, each from old to new."""

    count: int
    start: Ints
    """By run, and one more for the end of the last."""
    source: Ints
    """Add it to a place here to get the event's index in the `by_user` columns."""
    anchor: Ints
    """The place of the item through which the user was found, or else of their newest event."""
    are_ratings: Flags

    slot: Slots
    weight: Singles
    """The user's weight for the item, at its newest place in the run; 0 at the others."""
    returns: Flags
    """The run has the item again later."""

    def __init__(self, workspace: Workspace) -> None:
        self.allocate(MOST_RUNS + 1, "start", "source", "anchor", "are_ratings")
        self.allocate(MOST_EVENTS, "slot", "weight", "returns")


@inner
def add_run(runs: Runs, tally: Tally, events: Events, user: int, anchor: int, span: int) -> None:
    """Up to `span` events, two thirds of them after the user's event for the anchor item."""
    lists, run = events.pairs.by_user, runs.count
    start = lists.start[user]
    end = start + lists.size[user]
    place = last_place_of(events.pairs, user, anchor)
    place = end - 1 if place < 0 else place
    end = min(end, max(place + span * 2 // 3, start + span))
    start = max(start, end - span)
    for index in range(start, end, _BLOCK):
        prefetch(lists.value, index)
        prefetch(lists.other, index)
    prefetch(lists.entry, place)
    first = runs.start[run]
    source = start - first
    runs.count, runs.start[run + 1], runs.source[run] = run + 1, end - source, source
    runs.anchor[run], runs.are_ratings[run] = place - source, events.are_ratings

    others, values = lists.other, lists.value
    weights, are_ratings, low = events.weights, events.are_ratings, events.low
    slots, weight, returns = runs.slot, runs.weight, runs.returns
    slot_of, items, kept_at = tally.slot_of, tally.item, tally.kept_at
    for index in range(end - 1, start - 1, -1):
        at, slot = np.uint32(index - source), meet(tally, slot_of, items, others[np.uint64(index)])
        own_weight = weight_of(weights, are_ratings, low, values[np.uint64(index)])
        is_repeat = kept_at[slot] > first
        kept = np.uint32(kept_at[slot] - 1 if is_repeat else at)
        slots[at], returns[at], weight[at], kept_at[slot] = slot, is_repeat, 0.0, kept + 1
        weight[kept] = combined(float(weight[kept]), float(np.float32(own_weight)))


@inlined
def events_of_run(holders: Holders, runs: Runs, run: int) -> Events:
    return holders.ratings if runs.are_ratings[run] else holders.interactions


@inlined
def time_in(holders: Holders, runs: Runs, run: int, place: int) -> float:
    pairs = events_of_run(holders, runs, run).pairs
    return float(pairs.log.time[pairs.by_user.entry[np.uint64(runs.source[run] + place)]])
