"""Reading bounded stretches of other users' histories, and adding up what they hold."""

import numpy as np

from ...state.compile.jit import inlined, inner
from ...state.compile.lanes import LANES, Lanes, lanes_at, put_lanes
from ...state.compile.prefetch import prefetch, prefetch_span
from ...state.compile.struct import Codes, Flags, Ints, Singles, Struct, Values
from ...state.reading.workspace import Scratch, Workspace
from ...state.tables.adjacency import copy
from ...state.tables.pairs import Pairs
from .events import Events, combined, weight_of
from .holders import Holders
from .roll import Slots, enrol

SLOTS = 2**15
"""More than the items that one query can meet."""
COLUMNS = LANES
REACH = 1_024
"""An event further than this from the end of a history is not looked for."""
MOST_RUNS = 640
MOST_EVENTS = 23_000
LOOK_AHEAD = 8
"""How many users early a history is asked for."""
_BLOCK = 64
_PREFETCHED_EVENTS = 192


class Tally(Scratch):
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

    def resize(self, users: int, items: int) -> None:
        self.allocate(items, "slot_of")


@inner
def clear_tally(tally: Tally) -> None:
    slot_of = tally.slot_of
    for item in tally.item[: tally.size]:
        slot_of[item] = 0
    tally.sums[: tally.size * COLUMNS] = 0
    tally.kept_at[: tally.size] = 0
    tally.size = 1


@inlined
def meet(tally: Tally, item: int) -> np.uint32:
    """The item's slot."""
    slot, tally.size = enrol(tally.slot_of, tally.item, tally.size, item)
    return slot


@inlined
def sums_of(tally: Tally, slot: int | np.uint32) -> Lanes:
    return lanes_at(tally.sums, int(slot) * COLUMNS)


@inlined
def add_to_sums(tally: Tally, slot: int | np.uint32, gains: Lanes) -> None:
    put_lanes(tally.sums, int(slot) * COLUMNS, sums_of(tally, slot) + gains)


@inlined
def prefetch_header(pairs: Pairs, user: int) -> None:
    """Ask for what `prefetch_history` reads."""
    prefetch(pairs.by_user.start, user)
    prefetch(pairs.by_user.size, user)


@inlined
def prefetch_history(pairs: Pairs, user: int) -> None:
    """Ask for the items of the user's newest events."""
    lists = pairs.by_user
    end = lists.start[user] + lists.size[user]
    prefetch_span(lists.other, end - min(lists.size[user], _PREFETCHED_EVENTS), end)


@inner
def last_place_of(pairs: Pairs, user: int, item: int) -> int:
    """The index in the `by_user` columns of the user's newest event for the item, or -1."""
    others, start = pairs.by_user.other, pairs.by_user.start[user]
    end = start + pairs.by_user.size[user]
    start = max(start, end - REACH)
    while end > start:
        block, steps = others[max(end - _BLOCK, start) : end], np.uint32(0)
        for step in range(len(block)):  # Vectorises, as a loop with an exit would not.
            steps = max(steps, np.uint32((step + 1) * (block[step] == np.uint32(item))))
        end -= len(block)
        if steps:
            return int(end + steps - 1)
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
    value: Values
    weight: Singles
    """The user's weight for the item, at its newest place in the run; 0 at the others."""
    returns: Flags
    """The run has the item again later."""

    def __init__(self, workspace: Workspace) -> None:
        self.allocate(MOST_RUNS + 1, "start", "source", "anchor", "are_ratings")
        self.allocate(MOST_EVENTS, "slot", "value", "weight", "returns")


@inner
def place_run(runs: Runs, events: Events, user: int, anchor: int, span: int) -> None:
    """Up to `span` events, two thirds of them after the user's event for the anchor item.

    It only asks for their memory. Placing all runs before reading any lets the waits overlap.
    """
    lists, run = events.pairs.by_user, runs.count
    start = lists.start[user]
    end = start + lists.size[user]
    place = last_place_of(events.pairs, user, anchor)
    place = end - 1 if place < 0 else place
    end = min(end, max(place + span * 2 // 3, start + span))
    start = max(start, end - span)
    prefetch_span(lists.other, start, end)
    prefetch_span(lists.value, start, end)
    source = start - runs.start[run]
    runs.count, runs.start[run + 1], runs.source[run] = run + 1, end - source, source
    runs.anchor[run], runs.are_ratings[run] = place - source, events.are_ratings


@inner
def read_run(runs: Runs, tally: Tally, holders: Holders, run: int) -> None:
    """Its items are met from new to old."""
    events = events_of_run(holders, runs, run)
    first, end, source = runs.start[run], runs.start[run + 1], runs.source[run]
    lists, size = events.pairs.by_user, tally.size
    copy(lists.value[source + first : source + end], runs.value[first:])
    for place in range(end - 1, first - 1, -1):
        item = lists.other[np.uint64(source + place)]
        runs.slot[np.uint64(place)], size = enrol(tally.slot_of, tally.item, size, item)
    tally.size, weights, low = size, events.weights, events.low
    if events.are_ratings:
        runs.returns[first:end] = False
        for place in range(first, end):
            at = np.uint64(place)
            runs.weight[at] = weight_of(weights, True, low, runs.value[at])
    else:
        for place in range(end - 1, first - 1, -1):
            weight = weight_of(weights, False, low, runs.value[np.uint64(place)])
            _weigh_interaction(runs, tally, place, first, weight)


@inlined
def _weigh_interaction(runs: Runs, tally: Tally, place: int, first: int, weight: float) -> None:
    """`first` is the start of the run, whose later places have been weighed."""
    at = np.uint64(place)
    newest = int(tally.kept_at[runs.slot[at]]) - 1
    is_repeat, kept = newest >= first, np.uint32(max(newest, place))
    runs.returns[at], runs.weight[at], tally.kept_at[runs.slot[at]] = is_repeat, 0.0, kept + 1
    runs.weight[kept] = combined(float(runs.weight[kept]), float(np.float32(weight)))


@inlined
def events_of_run(holders: Holders, runs: Runs, run: int) -> Events:
    return holders.ratings if runs.are_ratings[run] else holders.interactions


@inlined
def anchor_index(runs: Runs, run: int) -> int:
    """In the `by_user` columns."""
    return int(runs.source[run] + runs.anchor[run])


@inlined
def time_in(holders: Holders, runs: Runs, run: int, place: int) -> float:
    pairs = events_of_run(holders, runs, run).pairs
    return float(pairs.log.time[pairs.by_user.entry[np.uint64(runs.source[run] + place)]])
