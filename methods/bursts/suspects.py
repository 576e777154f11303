"""The bursts that are being withheld, as answers."""

import math

import numpy as np

from ...state.compile.jit import kernel
from ...state.compile.struct import Codes, Flags, Floats
from ...state.reading.workspace import Workspace, query_time
from ...state.settings import UNIT
from ...state.tables.adjacency import entries_of, others_of, values_of
from ...stream.tabular import Rows
from ...stream.values import DAY
from ..answers import Suspect
from ..deadline import slices
from .burst import is_member
from .guard import Guard, find_bursts, guard_of, is_withheld_by, kept_mean
from .stretches import LEAST_ROWS

_FIRST_SLICE = 256


def all_suspects(workspace: Workspace, days: float | None) -> list[Suspect]:
    """Newest first. With `days`, those that ended within so many of the stream's date."""
    since = -math.inf if days is None else query_time(workspace, math.nan) - days * DAY
    found = []
    for pairs in (workspace.ratings, workspace.interactions):
        guard = guard_of(workspace, pairs)
        items = np.flatnonzero(pairs.by_item.size >= LEAST_ROWS).astype(np.uint32)
        has_bursts = np.zeros(len(items), np.uint8)
        for part in slices(len(items), _FIRST_SLICE):
            _sift(guard, items[part], since, has_bursts[part])
        for item in items[has_bursts > 0].tolist():
            found += [suspect for suspect in suspects_of(guard, item) if suspect.end >= since]
    return Rows(sorted(found, key=lambda suspect: (-suspect.end, suspect.item, suspect.kind)))


@kernel
def _sift(guard: Guard, items: Codes, since: float, has_bursts: Flags) -> None:
    for k in range(len(items)):
        newest = guard.pairs.log.time[entries_of(guard.pairs.by_item, items[k])[-1]]
        has_bursts[k] = newest >= since and find_bursts(guard, items[k]) > 0


def suspects_of(guard: Guard, item: int) -> list[Suspect]:
    """One item's, oldest first. Someone who fits two bursts is a member of the first."""
    if not (count := find_bursts(guard, item)):
        return []
    workspace, lists, found = guard.bursts.workspace, guard.pairs.by_item, []
    span, has_ratings = lists.span(item), guard.pairs is workspace.ratings
    is_listed = np.zeros(lists.size[item], np.uint8)
    for burst in range(count):
        places = np.empty(guard.last[burst] - guard.first[burst], np.uint32)
        places = places[: _list_members(guard, burst, is_listed, places)]
        if not len(places):
            continue
        users = [workspace.users.names[user] for user in lists.other[span][places].tolist()]
        start, end = guard.pairs.log.time[lists.entry[span][places[[0, -1]]]].tolist()
        rating = shift = None
        if has_ratings:
            rating = float(lists.value[span][places].mean()) / UNIT
            shift = (rating - kept_mean(guard) / UNIT) * len(users) / (len(users) + guard.kept)
        name, title = workspace.items.names[item], workspace.catalogue[item].title
        kind, trust = "ratings" if has_ratings else "interactions", float(guard.bursts.trust[burst])
        found.append(Suspect(name, title, kind, start, end, users, trust, rating, shift))
    return found


@kernel
def _list_members(guard: Guard, burst: int, is_listed: Flags, places: Codes) -> int:
    count = 0
    for place in range(guard.first[burst], guard.last[burst]):
        if not is_listed[place] and is_withheld_by(guard, burst, place):
            is_listed[place], places[count] = True, place
            count += 1
    return count


def trust_at(guard: Guard, places: Codes) -> Floats:
    """Of these holders of the item last examined: their burst's trust, or else 1."""
    trust = np.ones(len(places))
    if guard.bursts.count:
        _lower_trust(guard, places, trust)
    return trust


@kernel
def _lower_trust(guard: Guard, places: Codes, trust: Floats) -> None:
    lists, item, bursts = guard.pairs.by_item, guard.item, guard.bursts
    for k in range(len(places)):
        user, value = others_of(lists, item)[places[k]], float(values_of(lists, item)[places[k]])
        time = guard.pairs.log.time[entries_of(lists, item)[places[k]]]
        for burst in range(bursts.count):
            if is_member(bursts, burst, user, time, value):
                trust[k] = min(trust[k], bursts.trust[burst])
