"""Reading bounded parts of other users' histories."""

import numpy as np

from ....state.compile.jit import inlined, inner
from ....state.compile.prefetch import prefetch, prefetch_span
from ....state.compile.struct import Codes, Flags, Ints, Singles, Struct, Values
from ....state.tables.adjacency import start_of, want_list
from ....state.tables.log import action_of
from ....state.tables.pairs import Pairs
from .events import Events, combined, last_place_of, weight_of, weight_unless_undone
from .local_ids import MOST_ITEMS, LocalIds, Locals, assign
from .reader import Reader, events_of

MOST_HISTORIES = 640
MOST_EVENTS = 23_000
REACH = 1_024
"""An event further than this from the end of a history is not looked for."""
LOOK_AHEAD = 8
"""How many users early a history is asked for."""
_PREFETCHED_EVENTS = 192


class Histories(Struct):
    """Parts of users' ratings or interactions, copied end to end, each from old to new.

    An item's events in one history are summed up at the newest of their places.
    """

    count: int
    start: Ints
    """By history, and one more for the end of the last."""
    offset: Ints
    """Add it to a place here to get the event's index in the state's `by_user` columns."""
    anchor: Ints
    """The place of the item through which the user was found, or else of their newest event."""
    are_ratings: Flags

    item: Locals
    value: Values
    weight: Singles
    """The user's weight for the item, at its newest place; 0 at the others."""
    action: Codes
    """At the newest place: the action that has that weight."""
    is_followed_up: Flags
    """The user came back to the item later."""

    undone: Ints
    """Scratch, at the newest place."""
    repeat: Codes
    """Scratch: the places in one history whose items come again later."""
    newest_place: Codes
    """Scratch, by local id: one past the item's newest place so far."""

    def __init__(self) -> None:
        self.allocate(MOST_HISTORIES + 1, "start", "offset", "anchor", "are_ratings")
        self.allocate(MOST_EVENTS, "item", "value", "weight", "action", "is_followed_up", "undone")
        self.allocate(MOST_EVENTS, "repeat")
        self.allocate(MOST_ITEMS, "newest_place")


@inner
def clear_histories(histories: Histories, items: LocalIds) -> None:
    """Call it before the local ids start anew."""
    histories.count = 0
    histories.newest_place[: items.size] = 0


@inlined
def prefetch_header(pairs: Pairs, user: int) -> None:
    """Ask for what `prefetch_history` reads."""
    want_list(pairs.by_user, user)
    prefetch(pairs.by_user.start, user)
    prefetch(pairs.by_user.size, user)


@inlined
def prefetch_history(pairs: Pairs, user: int) -> None:
    """Ask for the items of the user's newest events."""
    lists = pairs.by_user
    end = lists.start[user] + lists.size[user]
    prefetch_span(lists.other, end - min(lists.size[user], _PREFETCHED_EVENTS), end)


@inlined
def recent_place_of(pairs: Pairs, user: int, item: int) -> int:
    """The index in the `by_user` columns of the user's newest event for the item, or -1."""
    start = start_of(pairs.by_user, user)
    end = start + pairs.by_user.size[user]
    return last_place_of(pairs, item, max(start, end - REACH), end)


@inner
def plan_history(histories: Histories, events: Events, user: int, anchor: int, span: int) -> None:
    """Add up to `span` events, two thirds of them after the user's event for the anchor item.

    It only asks for their memory. Planning all histories before reading any lets the waits overlap.
    """
    lists, nth = events.pairs.by_user, histories.count
    start = start_of(lists, user)
    end = start + lists.size[user]
    place = recent_place_of(events.pairs, user, anchor)
    place = end - 1 if place < 0 else place
    end = min(end, max(place + span * 2 // 3, start + span))
    start = max(start, end - span)
    prefetch_span(lists.other, start, end)
    prefetch_span(lists.value, start, end)
    offset = start - histories.start[nth]
    histories.count, histories.start[nth + 1], histories.offset[nth] = nth + 1, end - offset, offset
    histories.anchor[nth], histories.are_ratings[nth] = place - offset, events.are_ratings


@inner
def read_history(histories: Histories, items: LocalIds, reader: Reader, nth: int) -> None:
    """Fill in a planned one. Its items get local ids from new to old."""
    events = events_of(reader, histories.are_ratings[nth])
    start, end, offset = histories.start[nth], histories.start[nth + 1], histories.offset[nth]
    lists, size = events.pairs.by_user, items.size
    weights, are_ratings, low, repeats = events.weights, events.are_ratings, events.low, 0
    for place in range(end - 1, start - 1, -1):
        at, source = np.uint64(place), np.uint64(offset + place)
        value = lists.value[source]
        item, size = assign(items.local, items.code, size, lists.other[source])
        histories.item[at], histories.value[at] = item, value
        histories.weight[at] = weight_of(weights, are_ratings, low, value)
        histories.action[at], histories.is_followed_up[at] = action_of(value), False
        # Earlier histories lie before this one. Repeats are only noted, which needs no branch.
        newest = histories.newest_place[item]
        histories.newest_place[item] = max(newest, np.uint32(place + 1))
        histories.repeat[np.uint64(repeats)], repeats = place, repeats + (newest > place)
    items.size = size
    if events.has_neutral_actions:
        for place in range(start, end):
            histories.undone[place] = weight_unless_undone(events, histories.value[place], 0)[1]
    for place in histories.repeat[:repeats]:
        _add_to_newest(histories, events, place)


@inlined
def _add_to_newest(histories: Histories, events: Events, place: int) -> None:
    """Sum up an interaction at its item's newest place, after all the later ones."""
    at = np.uint64(place)
    newest = np.uint64(histories.newest_place[histories.item[at]] - 1)
    later, weight = histories.weight[newest], histories.weight[at]
    if events.has_neutral_actions:
        weight, histories.undone[newest] = weight_unless_undone(
            events, histories.value[at], histories.undone[newest]
        )
    kept = combined(later, float(np.float32(weight)))
    histories.weight[at], histories.weight[newest] = 0.0, kept
    histories.is_followed_up[at] = later > 0
    histories.action[newest] = histories.action[newest if kept == later else at]


@inlined
def entries_of_history(histories: Histories, reader: Reader, nth: int) -> Codes:
    """Its events' entries in the log."""
    entries = events_of(reader, histories.are_ratings[nth]).pairs.by_user.entry
    offset = histories.offset[nth]
    return entries[offset + histories.start[nth] : offset + histories.start[nth + 1]]
