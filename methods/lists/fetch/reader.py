"""What every read of one query shares: whom and when it is for, and whom it leaves out."""

import numpy as np

from ....state.compile.jit import brief_kernel, inlined, inner, kernel
from ....state.compile.struct import Codes, Struct
from ....state.reading.workspace import Workspace
from ....state.tables.adjacency import start_of_newest, want_list, want_newest
from ....state.tables.log import action_of
from ....state.tables.vocabulary import NOBODY
from ...bursts.burst import FLOOD
from ...bursts.crowds import Crowds
from ...bursts.guard import (
    find_shared,
    find_withheld,
    kept_count,
    kept_mean,
    want_withheld,
    withheld_between,
)
from ...bursts.stretches import spread_place
from .events import (
    ActionTable,
    Events,
    choice_in_history,
    rating_events,
    users_up_to,
    want_users_up_to,
)

_MOST_LOOKED_UP = 512
"""Of more users than this in a window, the share who were only shown an item is estimated."""


class Reader(Struct):
    workspace: Workspace
    ratings: Events
    interactions: Events
    crowds: Crowds
    asker: int
    """The user who is left out, as nobody is their own neighbour."""
    time: float
    is_guarded: int
    """Whether anybody is withheld."""
    sample_share: float
    """The default list reads this share of each of its budgets: see `scoring/sample_share.py`."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace, self.actions = workspace, ActionTable(workspace)
        self.ratings, self.interactions = workspace.derived(rating_events), self.actions.events
        self.crowds = workspace.derived(Crowds)


def reader_for(workspace: Workspace, time: float, is_guarded: bool = True) -> Reader:
    """The workspace's reader, ready for a query."""
    reader = workspace.derived(Reader)
    reader.actions.follow()
    _start_query(reader, float(time), is_guarded)
    return reader


@brief_kernel
def _start_query(reader: Reader, time: float, is_guarded: bool) -> None:
    reader.asker, reader.time, reader.is_guarded = NOBODY, time, is_guarded
    for events in reader.ratings, reader.interactions:
        events.has_suspects, events.flood_start, events.flood_end = False, np.inf, -np.inf


@inlined
def share_of(reader: Reader, budget: int) -> int:
    return int(budget * reader.sample_share)


@inlined
def events_of(reader: Reader, are_ratings: int) -> Events:
    return reader.ratings if are_ratings else reader.interactions


@inner
def has_withheld(reader: Reader, events: Events, item: int) -> bool:
    """If so, the guard holds them."""
    is_guarded = reader.is_guarded and events.pairs.by_item.size[item]
    return bool(is_guarded and find_withheld(events.guard, item))


@inner
def kept_visitors(reader: Reader, item: int) -> int:
    """How many users interacted with the item, but for those withheld."""
    if has_withheld(reader, reader.interactions, item):
        return kept_count(reader.interactions.guard)
    return int(reader.workspace.interactions.by_item.size[item])


@kernel
def kept_ratings(reader: Reader, item: int) -> tuple[int, float]:
    """The number of the item's ratings and their mean in hundredths, but for those withheld."""
    by_item, guard = reader.workspace.ratings.by_item, reader.ratings.guard
    if has_withheld(reader, reader.ratings, item):
        return kept_count(guard), kept_mean(guard)
    return int(by_item.size[item]), float(by_item.mean[item])


@kernel
def kept_between(reader: Reader, item: int, start: float, end: float) -> tuple[int, int]:
    """`users_between` for the raters and for the visitors, less those who are withheld."""
    return (
        _kept_between(reader, reader.ratings, item, start, end),
        _kept_between(reader, reader.interactions, item, start, end),
    )


@kernel
def counted_between(reader: Reader, item: int, start: float, end: float) -> tuple[int, int]:
    """The same for `trending`, where a crowd counts, though each fingerprint only once."""
    return (
        _counted_between(reader.ratings, item, start, end),
        _counted_between(reader.interactions, item, start, end),
    )


@inner
def want_guards(reader: Reader, items: Codes) -> None:
    if reader.workspace.is_remote:
        want_withheld(reader.ratings.guard, items)
        want_withheld(reader.interactions.guard, items)


@kernel
def want_between(reader: Reader, items: Codes, start: float) -> None:
    """On a cluster: what `counted_between` will read of these items."""
    for item in items[: len(items) if reader.workspace.is_remote else 0]:
        for events in reader.ratings, reader.interactions:
            want_users_up_to(events.pairs, item, start)
            if events.pairs.log.has_fingerprint:
                want_newest(events.pairs.by_item, item, FLOOD)


@inner
def _counted_between(events: Events, item: int, start: float, end: float) -> int:
    count = users_between(events, item, start, end)
    if count and find_shared(events.guard, item):
        count = max(count - withheld_between(events.guard, start, end), 0)
    return count


@inner
def _kept_between(reader: Reader, events: Events, item: int, start: float, end: float) -> int:
    count = users_between(events, item, start, end)
    if count and has_withheld(reader, events, item):
        count = max(count - withheld_between(events.guard, start, end), 0)
    return count


@inner
def users_between(events: Events, item: int, start: float, end: float) -> int:
    """The item's users whose newest event for it is after `start` and up to `end`.

    Those who in that time were only shown it, or took back what they did, do not count.
    """
    first = users_up_to(events.pairs, item, start) if start > -np.inf else 0
    count = users_up_to(events.pairs, item, end) - first
    if not (count and events.has_neutral_actions):
        return count
    lists, picks, active = events.pairs.by_item, min(count, _MOST_LOOKED_UP), 0
    first += start_of_newest(lists, item, lists.size[item] - first)
    users, values = lists.other, lists.value
    for pick in range(picks if lists.remote else 0):
        place = first + spread_place(pick, picks, count)
        if not events.weights[action_of(values[place])]:
            want_list(events.pairs.by_user, users[place])
    for pick in range(picks):
        place = first + spread_place(pick, picks, count)
        if events.weights[action_of(values[place])]:
            active += 1
        else:
            active += choice_in_history(events, users[place], item)[1] > start
    return count * active // picks
