"""What is being withheld, and unusual crowds that are not, as answers."""

import math
from collections.abc import Iterator

import numpy as np

from ...state.compile.jit import kernel
from ...state.compile.struct import Codes, Flags, Floats
from ...state.reading.workspace import Workspace, query_time
from ...state.settings import UNIT
from ...state.tables.adjacency import (
    entries_of,
    newest_entries_of,
    others_of,
    values_of,
    want_newest,
)
from ...stream.tabular import Rows
from ...stream.values import DAY
from ..answers import Suspect
from ..deadline import slices
from .accounts import is_verified
from .burst import FLOOD, SHARED, UNVERIFIED, is_member
from .crowds import NEWEST, NO_SOURCE, NOT_TAKEN_UP, SUDDEN_LINK, UNCONFIRMED_LINK
from .fingerprints import warn_of_proxies
from .guard import (
    Guard,
    find_withheld,
    guard_of,
    is_withheld_by,
    kept_mean,
    least_notable,
    want_withheld,
)
from .survey import MERE_CROWD, Survey, find_crowd, members_of, site_new_share

_FIRST_SLICE = 256
_REASONS = {
    "burst": "They came together, and not independently of each other",
    "unverified": "Their ratings are unverified, and the verified ones do not confirm them",
    "fingerprint": "They share fingerprints with newer accounts, which count for them",
    "unconfirmed-link": "New accounts that link it to {}, as established users do not",
    "sudden-link": "A sudden run of new accounts that came by {}, as earlier visitors did not",
    "not-taken-up": "A run of new accounts at an item that established users have not taken up",
    "crowd": "Far more new accounts than usual in a day",
}
_CAUSES_OF_MARKS = {SHARED: "fingerprint", UNVERIFIED: "unverified"}
_CAUSES_OF_VERDICTS = {
    UNCONFIRMED_LINK: "unconfirmed-link",
    SUDDEN_LINK: "sudden-link",
    NOT_TAKEN_UP: "not-taken-up",
    MERE_CROWD: "crowd",
}


def all_suspects(workspace: Workspace, days: float | None) -> list[Suspect]:
    """Newest first. With `days`, those that ended within so many of the stream's date."""
    since = -math.inf if days is None else query_time(workspace, math.nan) - days * DAY
    found, survey = [], workspace.derived(Survey)
    survey.usual_share = site_new_share(survey.crowds)
    for pairs in (workspace.ratings, workspace.interactions):
        guard = guard_of(workspace, pairs)
        items = np.flatnonzero(pairs.by_item.size > 1).astype(np.uint32)
        is_suspect = np.zeros(len(items), np.uint8)
        for part in slices(len(items), _FIRST_SLICE):
            workspace.trim()
            _sift(guard, survey, items[part], since, is_suspect[part])
        for item in items[is_suspect > 0].tolist():
            least = least_notable(min(pairs.by_item.size[item], FLOOD))
            found += suspects_of(guard, item, least)
            found += () if guard.are_ratings else _crowd_of(guard, survey, item)
    warn_of_proxies(workspace)
    recent = (one for one in found if one.end >= since)
    return Rows(sorted(recent, key=lambda one: (-one.end, one.item, one.kind)))


@kernel
def _sift(guard: Guard, survey: Survey, items: Codes, since: float, is_suspect: Flags) -> None:
    want_withheld(guard, items)
    for item in items:
        want_newest(guard.pairs.by_item, item, NEWEST)
    for k in range(len(items)):
        item = int(items[k])
        if guard.pairs.log.time[newest_entries_of(guard.pairs.by_item, item, 1)[0]] >= since:
            has_crowd = not guard.are_ratings and find_crowd(survey, item) > 0
            is_suspect[k] = has_crowd or find_withheld(guard, item) > 0


def suspects_of(guard: Guard, item: int, least: float = 1) -> list[Suspect]:
    """One item's bursts, oldest first, and then its other withheld users if they are `least`.

    Someone who fits two bursts is a member of the first.
    """
    guard.marks[:] = 0
    if not find_withheld(guard, item):
        return []
    size, found = int(guard.pairs.by_item.size[item]), []
    is_listed = np.zeros(size, np.uint8)
    for burst in range(guard.bursts.count):
        places = np.empty(guard.last[burst] - guard.first[burst], np.uint32)
        places = places[: _list_members(guard, burst, is_listed, places)]
        if len(places):
            found.append(_suspect(guard, item, places, "burst", float(guard.bursts.trust[burst])))
    for mark, cause in _CAUSES_OF_MARKS.items():
        marked = guard.first_mark + np.flatnonzero(guard.marks == mark)
        if len(marked) >= least:
            found.append(_suspect(guard, item, marked.astype(np.uint32), cause, 0.0))
    return found


def _crowd_of(guard: Guard, survey: Survey, item: int) -> Iterator[Suspect]:
    if verdict := find_crowd(survey, item):
        crowds, trust = survey.crowds, float(verdict == MERE_CROWD)
        places = np.empty(crowds.end - crowds.start, np.uint32)
        places = places[: members_of(crowds, item, places)]
        if len(places):
            yield _suspect(guard, item, places, _CAUSES_OF_VERDICTS[verdict], trust, crowds.source)


def _suspect(
    guard: Guard, item: int, places: Codes, cause: str, trust: float, source: int = NO_SOURCE
) -> Suspect:
    workspace, lists = guard.bursts.workspace, guard.pairs.by_item
    span, names, catalogue = lists.span(item), workspace.items.names, workspace.catalogue
    users = [workspace.users.names[user] for user in lists.other[span][places].tolist()]
    start, end = guard.pairs.log.time[lists.entry[span][places[[0, -1]]]].tolist()
    rating = shift = None
    if guard.are_ratings:
        rating = float(lists.value[span][places].mean()) / UNIT
        shift = (rating - kept_mean(guard) / UNIT) * len(users) / (len(users) + guard.kept)
    is_withheld = {
        "ratings": guard.are_ratings,
        "lists": cause != "crowd",
        "trending": cause == "fingerprint",
    }
    source_name = names[source] if source else None
    return Suspect(
        item=names[item],
        title=catalogue[item].title,
        kind="ratings" if guard.are_ratings else "interactions",
        start=start,
        end=end,
        users=users,
        trust=trust,
        rating=rating,
        shift=shift,
        cause=cause,
        withheld_from=tuple(name for name, is_so in is_withheld.items() if is_so),
        reason=_REASONS[cause].format(catalogue[source].title or source_name),
        source=source_name,
    )


@kernel
def _list_members(guard: Guard, burst: int, is_listed: Flags, places: Codes) -> int:
    count = 0
    for place in range(guard.first[burst], guard.last[burst]):
        if not is_listed[place] and is_withheld_by(guard, burst, place):
            is_listed[place], places[count] = True, place
            count += 1
    return count


def trust_at(guard: Guard, places: Codes) -> Floats:
    """Of these users of the item last examined: their burst's trust, or else 1."""
    trust = np.ones(len(places))
    if guard.bursts.count:
        _lower_trust(guard, places, trust)
    return trust


@kernel
def _lower_trust(guard: Guard, places: Codes, trust: Floats) -> None:
    lists, item, bursts = guard.pairs.by_item, guard.item, guard.bursts
    for k in range(len(places)):
        user, value = others_of(lists, item)[places[k]], float(values_of(lists, item)[places[k]])
        entry = entries_of(lists, item)[places[k]]
        time = guard.pairs.log.time[entry]
        for burst in range(bursts.count):
            if is_member(bursts, burst, user, time, value) and not is_verified(
                bursts.workspace, entry
            ):
                trust[k] = min(trust[k], bursts.trust[burst])
