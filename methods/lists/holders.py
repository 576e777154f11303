"""Reading a bounded sample of the users who hold an item: who rated it, or interacted with it."""

import numpy as np

from ...state.compile.jit import brief_kernel, inlined, inner, kernel
from ...state.compile.prefetch import prefetch_span
from ...state.compile.struct import Codes, Floats, Ints, Struct
from ...state.reading.workspace import Workspace
from ...state.tables.adjacency import others_of
from ...state.tables.vocabulary import NOBODY
from ..bursts.guard import (
    FLOOD,
    before_floods,
    clear_suspects,
    find_bursts,
    is_suspect,
    kept_count,
    kept_mean,
    screen,
    withheld_between,
)
from ..bursts.stretches import prefetch_sample
from .events import (
    Events,
    Strengths,
    around,
    holder_count,
    holders_between,
    holders_up_to,
    rating_events,
    weight_in_history,
    weight_of,
)
from .popular import shrunk

MOST_HOLDERS = 600


class Holders(Struct):
    """The last sample: raters first, and each kind from new to old."""

    workspace: Workspace
    ratings: Events
    interactions: Events
    asker: int
    """The user who is left out, as nobody is their own neighbour."""
    time: float
    is_guarded: int
    """Whether bursts are looked for."""

    count: int
    raters: int
    user: Codes
    weight: Floats
    distance: Floats
    """From the query's time, as a share of all the item's holders."""
    unsuspected: Ints
    """Scratch: places in an item's list."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace, self.strengths = workspace, Strengths(workspace)
        self.ratings, self.interactions = workspace.derived(rating_events), self.strengths.events
        # Each kind rounds its share up.
        self.allocate(MOST_HOLDERS + 1, "user", "weight", "distance", "unsuspected")


def holders_for(workspace: Workspace, time: float, is_guarded: bool = True) -> Holders:
    """The workspace's reader, ready for a query."""
    holders = workspace.derived(Holders)
    holders.strengths.follow()
    _start_query(holders, float(time), is_guarded)
    return holders


@brief_kernel
def _start_query(holders: Holders, time: float, is_guarded: bool) -> None:
    holders.asker, holders.time, holders.is_guarded = NOBODY, time, is_guarded
    holders.ratings.has_suspects = holders.interactions.has_suspects = False


@inner
def screen_item(holders: Holders, item: int) -> bool:
    """If the item has a burst, its members are left out of what this query goes on to read."""
    has_burst = False
    for events in holders.ratings, holders.interactions:
        if _has_bursts(holders, events, item):
            if not events.has_suspects:
                clear_suspects(events.guard)
            events.has_suspects = has_burst = screen(events.guard, item)
    return has_burst


@inner
def prefetch_screening(holders: Holders, item: int) -> None:
    for events in holders.ratings, holders.interactions:
        if holders.is_guarded and events.pairs.count and not events.guard.is_quiet[item]:
            prefetch_sample(events.pairs, item)


@inner
def _has_bursts(holders: Holders, events: Events, item: int) -> bool:
    """If so, the guard holds them."""
    is_guarded = holders.is_guarded and events.pairs.by_item.size[item]
    return bool(is_guarded and find_bursts(events.guard, item))


@inner
def believed(holders: Holders, item: int) -> tuple[int, float]:
    """The item's number of holders and its shrunk mean rating, without its bursts."""
    raters, mean = believed_ratings(holders, item)
    visitors, guard = holders.workspace.interactions.by_item.size[item], holders.interactions.guard
    if _has_bursts(holders, holders.interactions, item):
        visitors = kept_count(guard)
    return int(raters + visitors), shrunk(holders.workspace, raters * mean, raters)


@kernel
def believed_ratings(holders: Holders, item: int) -> tuple[int, float]:
    """Their number, and their mean in hundredths."""
    by_item, guard = holders.workspace.ratings.by_item, holders.ratings.guard
    if _has_bursts(holders, holders.ratings, item):
        return kept_count(guard), kept_mean(guard)
    return int(by_item.size[item]), float(by_item.mean[item])


@kernel
def believed_between(holders: Holders, item: int, start: float, end: float) -> tuple[int, int]:
    """The raters and the visitors with a time after `start` and up to `end`."""
    return (
        _believed_between(holders, holders.ratings, item, start, end),
        _believed_between(holders, holders.interactions, item, start, end),
    )


@inner
def _believed_between(holders: Holders, events: Events, item: int, start: float, end: float) -> int:
    count = holders_between(events.pairs, item, start, end)
    if count and _has_bursts(holders, events, item):
        count -= withheld_between(events.guard, start, end)
    return count


@inner
def read_holders(holders: Holders, item: int, most: int) -> int:
    """Take the `most` nearest to the query's time, which are usually the newest."""
    total, holders.count = holder_count(holders.workspace, item), 0
    _read(holders, holders.ratings, item, most, total)
    holders.raters = holders.count
    _read(holders, holders.interactions, item, most, total)
    if holders.interactions.has_neutral_actions:
        # An item's list has each user's newest event, but an impression replaces no purchase.
        for row in range(holders.raters, holders.count):
            if not holders.weight[row]:
                user = holders.user[row]
                holders.weight[row] = weight_in_history(holders.interactions, user, item)
    return holders.count


@inner
def _read(holders: Holders, events: Events, item: int, most: int, total: int) -> None:
    lists = events.pairs.by_item
    size = int(lists.size[item])
    if not size:
        return
    now = holders_up_to(events.pairs, item, holders.time)
    start, end = around(now, (most * size + total - 1) // total, size)
    first, others, values = lists.start[item], lists.other, lists.value
    weights, are_ratings, low = events.weights, events.are_ratings, events.low
    user, weight, distance = holders.user, holders.weight, holders.distance
    count, asker, step = holders.count, holders.asker, 1 / size
    has_suspects, unsuspected = events.has_suspects, holders.unsuspected
    wanted = (
        _find_unsuspected(holders, events, item, end, end - start) if has_suspects else end - start
    )
    for nth in range(wanted):
        place = unsuspected[nth] if has_suspects else end - 1 - nth
        at, row = np.uint64(first + place), np.uint64(count)
        user[row], distance[row] = others[at], abs(place - now) * step
        weight[row] = weight_of(weights, are_ratings, low, values[at])
        count += others[at] != asker
    holders.count = count


@inner
def _find_unsuspected(holders: Holders, events: Events, item: int, end: int, most: int) -> int:
    """Reaches back past suspects, so that they do not crowd others out of the sample.

    A flood has more members than are marked, so it is passed over whole.
    """
    users, place, found = others_of(events.pairs.by_item, item), end, 0
    may_be_flooded = len(users) > FLOOD and _has_bursts(holders, events, item)
    for _ in range(most + FLOOD):
        place = (before_floods(events.guard, place) if may_be_flooded else place) - 1
        if place < 0 or found == most:
            break
        holders.unsuspected[found] = place
        found += not is_suspect(events.guard, users[place])
    return found


@inlined
def events_of_row(holders: Holders, row: int) -> Events:
    return holders.ratings if row < holders.raters else holders.interactions


@inner
def keep_fans(holders: Holders) -> int:
    """Leave only those with a weight above 0, whatever their kind. Returns how many they are."""
    user, weight, distance, fans = holders.user, holders.weight, holders.distance, 0
    for row in range(holders.count):
        kept, liking = np.uint64(fans), weight[row]
        user[kept], weight[kept], distance[kept] = user[row], liking, distance[row]
        fans += liking > 0
    holders.count = fans
    return fans


@inner
def prefetch_holders(holders: Holders, item: int, most: int) -> None:
    """Ask for the newest, which `read_holders` usually takes."""
    for events in holders.ratings, holders.interactions:
        lists = events.pairs.by_item
        if events.pairs.count:
            end = lists.start[item] + lists.size[item]
            prefetch_span(lists.other, end - min(most, lists.size[item]), end)
            prefetch_span(lists.value, end - min(most, lists.size[item]), end)
