"""Reading bounded samples of items' users."""

import numpy as np

from ....state.compile.jit import inner
from ....state.compile.prefetch import prefetch_span
from ....state.compile.struct import Codes, Ints, Singles, Struct
from ....state.tables.adjacency import start_of_newest, want_list, want_newest
from ....state.tables.log import action_of
from ...bursts.burst import FLOOD, holders_before
from ...bursts.guard import before_floods, is_suspect
from .events import (
    Events,
    around,
    choice_in_history,
    user_count,
    users_up_to,
    want_users_up_to,
    weight_of,
)
from .local_ids import LocalIds, Locals
from .reader import Reader, has_withheld

MOST_USERS = 600
"""Of one item."""
_FURTHER = 4
"""On a cluster, a search back through a list fetches so many times what it has passed."""
_MOST_IDLE = 65_536
"""How far back active users are sought, past such as a mailing's impressions."""


class ItemUsers(Struct):
    """Lists of users, end to end. Each has its raters first, and each kind from new to old."""

    count: int
    start: Ints
    """By list, and one more for the end of the last."""
    first_visitor: Ints
    """By list: where its raters end."""

    user: Codes
    local: Locals
    """Filled by `find_local_ids`."""
    weight: Singles
    distance: Singles
    """From the query's time, as a share of all the item's users."""
    places: Ints
    """Scratch: places in an item's list."""
    oldest: int
    """The place of the user who was read last."""

    def __init__(self, lists: int, users: int) -> None:
        self.allocate(lists + 1, "start", "first_visitor")
        # Each kind of event rounds its share of a list up.
        self.allocate(users + lists + 1, "user", "local", "weight", "distance")
        self.allocate(MOST_USERS + 1, "places")


@inner
def read_users(lists: ItemUsers, reader: Reader, item: int, most: int) -> None:
    """Add a list of the `most` nearest to the query's time, which are usually the newest."""
    nth, total = lists.count, user_count(reader.workspace, item)
    middle = _read(lists, lists.start[nth], reader, reader.ratings, item, most, total)
    end = _read(lists, middle, reader, reader.interactions, item, most, total)
    lists.count, lists.first_visitor[nth], lists.start[nth + 1] = nth + 1, middle, end
    if reader.interactions.has_neutral_actions:
        for row in range(middle, end if reader.workspace.is_remote else middle):
            if not lists.weight[row]:
                want_list(reader.interactions.pairs.by_user, lists.user[row])
        for row in range(middle, end):
            if not lists.weight[row]:
                lists.weight[row] = choice_in_history(reader.interactions, lists.user[row], item)[0]


@inner
def read_active_users(lists: ItemUsers, reader: Reader, item: int, most: int) -> None:
    """The same, with earlier visitors in place of those who were only shown it, or took it back.

    Impressions outnumber all other events, and would leave no room in the sample.
    """
    read_users(lists, reader, item, most)
    events = reader.interactions
    if not events.has_neutral_actions:
        return
    row, end = lists.first_visitor[lists.count - 1], lists.start[lists.count]
    for source in range(row, end):
        lists.user[row], lists.distance[row] = lists.user[source], lists.distance[source]
        lists.weight[row] = weight = lists.weight[source]
        row += weight != 0
    if row < end:
        found = _find_places(lists.places[: end - row], reader, events, item, lists.oldest, True)
        by_item, now = events.pairs.by_item, users_up_to(events.pairs, item, reader.time)
        for place in lists.places[:found]:
            at = by_item.start[item] + place  # `_find_places` has read it.
            lists.user[row] = user = by_item.other[at]
            lists.distance[row] = abs(place - now) / by_item.size[item]
            lists.weight[row] = weight_of(events.weights, False, 0, by_item.value[at])
            row += user != reader.asker
        lists.start[lists.count] = row


@inner
def _read(
    lists: ItemUsers, row: int, reader: Reader, events: Events, item: int, most: int, total: int
) -> int:
    """Write this kind's share of the users from `row` on. Returns the next free row."""
    by_item = events.pairs.by_item
    size = int(by_item.size[item])
    if not size:
        return row
    now = users_up_to(events.pairs, item, reader.time)
    start, end = around(now, (most * size + total - 1) // total, size)
    first, others, values = (
        start_of_newest(by_item, item, size - start),
        by_item.other,
        by_item.value,
    )
    weights, are_ratings, low = events.weights, events.are_ratings, events.low
    user, weight, distance = lists.user, lists.weight, lists.distance
    asker, step, has_suspects, wanted = reader.asker, 1 / size, events.has_suspects, end - start
    if has_suspects:
        wanted = _find_places(lists.places[:wanted], reader, events, item, end, False)
        first = by_item.start[item]  # It may have been fetched anew.
    place = end
    for nth in range(wanted):
        place = lists.places[nth] if has_suspects else end - 1 - nth
        source, target = np.uint64(first + place), np.uint64(row)
        user[target], distance[target] = others[source], abs(place - now) * step
        weight[target] = weight_of(weights, are_ratings, low, values[source])
        row += others[source] != asker
    lists.oldest = place
    return row


@inner
def _find_places(
    places: Ints, reader: Reader, events: Events, item: int, end: int, only_active: bool
) -> int:
    """Fill `places`, reaching back past suspects so that they crowd nobody out of the sample.

    A flood has more members than are marked, so it is passed over whole.
    """
    by_item, place, found, has_suspects = events.pairs.by_item, end, 0, events.has_suspects != 0
    size, first = int(by_item.size[item]), int(by_item.start[item])
    may_be_flooded = has_suspects and size > FLOOD and has_withheld(reader, events, item)
    flood_start = flood_end = 0
    if events.flood_start <= events.flood_end:
        flood_start = holders_before(events.pairs, item, events.flood_start, False)
        flood_end = holders_before(events.pairs, item, events.flood_end, True)
    for _ in range(len(places) + (_MOST_IDLE if only_active else FLOOD)):
        if flood_start < place <= flood_end and 2 * (flood_end - flood_start) > FLOOD:
            place = flood_start
        place = (before_floods(events.guard, place) if may_be_flooded else place) - 1
        if place < 0 or found == len(places):
            break
        if by_item.remote and by_item.missing[item] > place:
            first = start_of_newest(by_item, item, _FURTHER * (size - place))
        if only_active and not events.weights[action_of(by_item.value[first + place])]:
            continue
        places[found] = place
        found += not (has_suspects and is_suspect(events.guard, by_item.other[first + place]))
    return found


@inner
def find_local_ids(lists: ItemUsers, users: LocalIds) -> None:
    """Users who have none yet get 0."""
    local, user, local_of = lists.local, lists.user, users.local
    for row in range(lists.start[lists.count]):
        local[row] = local_of[user[row]]


@inner
def prefetch_users(reader: Reader, item: int, most: int) -> None:
    """Ask for the newest, which `read_users` usually takes."""
    for events in reader.ratings, reader.interactions:
        lists = events.pairs.by_item
        if events.pairs.count:
            want_newest(lists, item, most * _FURTHER if events.has_suspects else most)
            want_users_up_to(events.pairs, item, reader.time)
            end = lists.start[item] + lists.size[item]
            prefetch_span(lists.other, end - min(most, lists.size[item]), end)
            prefetch_span(lists.value, end - min(most, lists.size[item]), end)


@inner
def want_idle_users(reader: Reader, items: Codes, most: int) -> None:
    """On a cluster: the histories that `read_users` will look into, for all these items at once."""
    events, lists = reader.interactions, reader.interactions.pairs.by_item
    for item in items[: len(items) if lists.remote and events.has_neutral_actions else 0]:
        end = start_of_newest(lists, item, most) + lists.size[item]
        for at in range(end - min(most, lists.size[item]), end):
            if not events.weights[action_of(lists.value[at])]:
                want_list(events.pairs.by_user, lists.other[at])
