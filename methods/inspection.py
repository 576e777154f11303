"""Plain questions about the data: what is in it, and single similarities, counters and trust."""

import heapq
import random
from bisect import bisect_right
from collections.abc import Iterator
from functools import singledispatch
from itertools import islice
from typing import Any

import numpy as np
from msgspec import structs

from ..state.compile.jit import kernel
from ..state.compile.struct import Codes, Flags
from ..state.data import Data
from ..state.derived.similarity import similarities
from ..state.reading.extra_columns import extras_at
from ..state.reading.totals import totals_of
from ..state.reading.workspace import Workspace, is_known
from ..state.settings import UNIT
from ..state.state import State
from ..state.tables.log import ACTION_BITS, action_of, count_of
from ..state.tables.pairs import Pairs
from ..state.tables.vocabulary import NOBODY
from ..stream.events import Event, Merge, Trust
from ..stream.table import InteractionTable, RatingTable
from ..stream.tabular import Rows
from .answers import Counts, ItemDetails, PastEvent
from .bursts.guard import find_withheld, guard_of, kept_mean
from .deadline import check_deadline
from .method import method_named
from .paper.neighbourhood import Neighbourhood

_IDS_IN_A_RUN, _MERGED_AT_ONCE = 16_384, 256


def similarity(workspace: Workspace, first: str, second: str, of_users: bool) -> float:
    rows = workspace.user_rows if of_users else workspace.item_rows
    ids = workspace.users if of_users else workspace.items
    partner, found = np.array([ids.find(second)], np.uint32), np.zeros(1)
    cosine, overlap = int(workspace.settings.similarity == "cosine"), np.zeros(1, np.int32)
    similarities(rows, ids.find(first), partner, workspace.min_overlap, cosine, found, overlap)
    return float(found[0])


def counters(workspace: Workspace, producer: str, item: str) -> tuple[int, int]:
    return workspace.counters.of(workspace.users.find(producer), workspace.items.find(item))


def trust(workspace: Workspace, producer: str, item: str) -> float:
    method = method_named(workspace, "itbcf-cb")
    assert isinstance(method, Neighbourhood)
    return method.trust.of_producer(workspace.users.find(producer), workspace.items.find(item))


def has_rated(workspace: Workspace, user: str, item: str) -> bool:
    by_user = workspace.ratings.by_user
    return workspace.items.find(item) in by_user.other[by_user.span(workspace.users.find(user))]


def ratings_of(workspace: Workspace, user: str, items: list[str]) -> list[float | None]:
    by_user = workspace.ratings.by_user
    span = by_user.span(workspace.users.find(user))
    given = dict(
        zip(by_user.other[span].tolist(), (by_user.value[span] / UNIT).tolist(), strict=True)
    )
    return [given.get(workspace.items.find(item)) for item in items]


def _rows_of(pairs: Pairs, user: int, most: int | None = None) -> Iterator[tuple[int, int, float]]:
    """Item, value and time of the user's entries; or of the newest `most`, and those that tie."""
    lists = pairs.by_user
    span = lists.span(user)
    times = pairs.log.time[lists.entry[span]]
    first = 0 if most is None or most >= len(times) else times.searchsorted(times[-most - 1])
    columns = lists.other[span], lists.value[span], times
    return zip(*(column[first:].tolist() for column in columns), strict=True)


def history(workspace: Workspace, user: str, n: int | None, offset: int) -> list[PastEvent]:
    code, end = workspace.users.find(user), None if n is None else offset + n
    names, catalogue, actions = workspace.items.names, workspace.catalogue, workspace.actions.names
    past = [
        PastEvent(names[item], catalogue[item].title, value / UNIT, time)
        for item, value, time in _rows_of(workspace.ratings, code, end)
    ]
    past += [
        PastEvent(
            names[item], catalogue[item].title, None, time, actions[action_of(v)], count_of(v)
        )
        for item, v, time in _rows_of(workspace.interactions, code, end)
    ]
    past.sort(key=lambda one: (-one.timestamp, one.item, one.action or "", one.count))
    return Rows(past[offset:end])


def events_of(workspace: Workspace, user: str) -> list[Event]:
    """The events that would bring back the user, and the trust from and to them."""
    code, users = workspace.users.find(user), workspace.users.names
    rated, done = workspace.ratings.by_user, workspace.interactions.by_user
    own: list[Any] = [
        *_ratings_at(workspace, rated.entry[rated.span(code)]),
        *_interactions_at(workspace, done.entry[done.span(code)]),
    ]
    events: list[Event] = sorted(own, key=_place_in_history, reverse=True)
    statements = workspace.trust
    given, received = (
        lists.entry[lists.span(code)] for lists in (statements.by_user, statements.by_item)
    )
    log = statements.log
    for entry in dict.fromkeys([*given.tolist(), *received.tolist()]):
        pair = users[log.user[entry]], users[log.item[entry]]
        events.append(Trust(*pair, int(log.value[entry]) / UNIT, float(log.time[entry])))
    return events


def merges_of(data: Data, user: str) -> list[Merge]:
    """Those into the user, and from them."""
    ids = sorted({user, *data.merges.merged_into.get(user, ())})
    links = ((name, link) for name in ids for link in data.identity(name).links if link.user)
    return [Merge(name, link.user, link.time) for name, link in links if user in (name, link.user)]


def _place_in_history(event: Any) -> tuple[float, str, str, int]:
    return -event.timestamp, event.item, getattr(event, "action", ""), getattr(event, "count", 1)


def item_details(workspace: Workspace, item: str) -> ItemDetails:
    code = workspace.items.find(item)
    details = workspace.catalogue[code]
    raters, visitors = (
        guard_of(workspace, pairs) for pairs in (workspace.ratings, workspace.interactions)
    )
    find_withheld(raters, code)
    find_withheld(visitors, code)
    return ItemDetails(
        item,
        details.title,
        details.tags,
        details.hidden,
        ratings=raters.kept,
        mean=kept_mean(raters) / UNIT if raters.kept else None,
        visitors=visitors.kept,
        attributes=details.attributes.copy(),
        deleted=details.is_deleted,
        withheld_ratings=int(workspace.ratings.by_item.size[code]) - raters.kept,
        withheld_visitors=int(workspace.interactions.by_item.size[code]) - visitors.kept,
    )


def _known_items(workspace: Workspace) -> Codes:
    flags = np.zeros(len(workspace.items), np.uint8)
    _flag_known(workspace, flags)
    return np.flatnonzero(flags).astype(np.uint32)


@kernel
def _flag_known(workspace: Workspace, flags: Flags) -> None:
    """Writes `is_known` of each item in `flags`."""
    for item in range(NOBODY + 1, len(flags)):
        flags[item] = is_known(workspace, item)


def _active_users(workspace: Workspace) -> Codes:
    size = workspace.ratings.by_user.size + workspace.interactions.by_user.size
    return np.flatnonzero(size).astype(np.uint32)


class _SortedIds:
    """Ids in short sorted runs, so that no sort holds the GIL for long, and a write spoils few."""

    def __init__(self, workspace: Workspace, of_users: bool) -> None:
        self._workspace, self._of_users, self._version = workspace, of_users, -1
        self._ids = workspace.users if of_users else workspace.items
        self._by_code: dict[int, list[str]] = {}
        self._sorted: dict[int, list[str]] = {}
        self._is_listed = b""

    def page(self, n: int | None, after: str | None) -> list[str]:
        if self._version != self._workspace.version:
            self._catch_up()
        tails = (
            map(run.__getitem__, range(bisect_right(run, after or ""), len(run)))
            for run in self._sorted.values()
        )
        names, find, is_listed = heapq.merge(*tails), self._ids.find, self._is_listed
        page: list[str] = []
        while (n is None or len(page) < n) and (some := list(islice(names, _MERGED_AT_ONCE))):
            page += [name for name in some if is_listed[find(name)]]
            check_deadline()
        return page[:n]

    def _catch_up(self) -> None:
        workspace, size = self._workspace, len(self._ids)
        for start in range(0, size, _IDS_IN_A_RUN):
            names = self._ids.names[start : min(start + _IDS_IN_A_RUN, size)]
            if names != self._by_code.get(start):
                check_deadline()
                self._by_code[start], self._sorted[start] = names, sorted(names)
        is_listed = np.zeros(size, np.uint8)
        is_listed[_active_users(workspace) if self._of_users else _known_items(workspace)] = 1
        self._is_listed, self._version = is_listed.tobytes(), workspace.version


def page_of_ids(
    workspace: Workspace, of_users: bool, n: int | None, after: str | None
) -> list[str]:
    return workspace.derived(_SortedIds, of_users).page(n, after)


def sample_users(workspace: Workspace, n: int, source: random.Random) -> list[str]:
    codes = _active_users(workspace)
    drawn = source.sample(range(len(codes)), min(n, len(codes)))
    return [workspace.users.names[code] for code in codes[drawn]]


def counts(workspace: Workspace, state: State) -> Counts:
    caches = [
        rows for one in state.readers.workspaces.copy() for rows in (one.user_rows, one.item_rows)
    ]
    return Counts(
        **structs.asdict(totals_of(workspace)),
        cache_bytes=sum(cache.bytes_used for cache in caches),
        cache_hits=sum(cache.hits for cache in caches),
        cache_misses=sum(cache.misses for cache in caches),
    )


def _live_entries(pairs: Pairs) -> Codes:
    log = pairs.log
    return np.flatnonzero(log.liveness(log.length, log.retired_length)).astype(np.uint32)


@singledispatch
def current_ratings(workspace: Workspace) -> RatingTable:
    return _ratings_at(workspace, _live_entries(workspace.ratings))


def _ratings_at(workspace: Workspace, live: Codes) -> RatingTable:
    log = workspace.ratings.log
    users, items = workspace.users.column(log.user[live]), workspace.items.column(log.item[live])
    extras = extras_at(workspace, log, live)
    return RatingTable(users, items, log.value[live] / UNIT, log.time[live], extras)


@singledispatch
def current_interactions(workspace: Workspace) -> InteractionTable:
    return _interactions_at(workspace, _live_entries(workspace.interactions))


def _interactions_at(workspace: Workspace, live: Codes) -> InteractionTable:
    log = workspace.interactions.log
    users, items = workspace.users.column(log.user[live]), workspace.items.column(log.item[live])
    counts, actions = np.divmod(log.value[live], 1 << ACTION_BITS)
    done = workspace.actions.column(actions.astype(np.uint32))
    extras = extras_at(workspace, log, live)
    return InteractionTable(users, items, done, log.time[live], counts, extras=extras)
