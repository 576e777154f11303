"""Putting the tests of `crowds` to an item with no list at hand, for `suspects`."""

import numpy as np

from ...state.compile.jit import inner, kernel
from ...state.compile.struct import Codes, Values
from ...state.reading.workspace import Scratch, Workspace
from ...state.tables.adjacency import newest_others, others_of, want_lists
from ...stream.values import DAY
from .accounts import is_new, update_accounts
from .burst import holders_before
from .crowds import (
    LEAST_LINK,
    NEWEST,
    NO_SOURCE,
    NOT_TAKEN_UP,
    PEERS,
    Crowds,
    is_member,
    judge_link,
    judge_uptake,
    time_at,
    usual_new_share,
)
from .stretches import LEAST_SURPRISE, WEEK

MERE_CROWD = NOT_TAKEN_UP + 1
"""A verdict that withholds nobody: so many visitors, at so many times an old item's usual pace."""
_LEAST_CROWD, _CROWD_PACE = 50, 8
_ASKED_ACCOUNTS, _ASKED_EVENTS = 16, 16


class Survey(Scratch):
    crowds: Crowds
    usual_share: float
    """Set it to `site_new_share` first."""
    shared: Values
    last_user: Codes
    """Scratch, by item: how many of the asked accounts visited it, and the last of them."""
    met: Codes

    def __init__(self, workspace: Workspace) -> None:
        self.crowds = workspace.derived(Crowds)
        self.allocate(_ASKED_ACCOUNTS * _ASKED_EVENTS, "met")

    def resize(self, users: int, items: int) -> None:
        self.grow(items, "shared", "last_user")


def site_new_share(crowds: Crowds) -> float:
    """`usual_new_share` of the most visited items, which stand in for a list's best."""
    sizes, hashes = crowds.pairs.by_item.size, crowds.accounts.workspace.item_hash
    visited = np.flatnonzero(sizes)
    if len(visited) > PEERS:
        visited = visited[sizes[visited] >= np.partition(sizes[visited], -PEERS)[-PEERS]]
    busiest = visited[np.lexsort((hashes[visited], sizes[visited]))[-PEERS:]]
    return usual_new_share(crowds, busiest.astype(np.uint32))


@kernel
def find_crowd(survey: Survey, item: int) -> int:
    """The verdict, which `crowds` then holds, or 0. A link that may be chance is not reported."""
    crowds = survey.crowds
    update_accounts(crowds.accounts)
    source = _main_source(survey, item)
    verdict = judge_link(crowds, source, item) if source != NO_SOURCE else 0
    if verdict and crowds.surprise >= LEAST_SURPRISE:
        return verdict
    if judge_uptake(crowds, survey.usual_share, item):
        return NOT_TAKEN_UP
    return MERE_CROWD if _is_unusual(crowds, item) else 0


@inner
def _main_source(survey: Survey, item: int) -> int:
    """The other item that most of its newest new accounts visited; of several, the largest."""
    pairs, accounts, asked, met = survey.crowds.pairs, survey.crowds.accounts, 0, 0
    want_lists(pairs.by_user, newest_others(pairs.by_item, item, NEWEST))
    for user in newest_others(pairs.by_item, item, NEWEST)[::-1]:
        if asked < _ASKED_ACCOUNTS and is_new(accounts, user):
            asked += 1
            for other in others_of(pairs.by_user, user)[-_ASKED_EVENTS:]:
                if other != item and survey.last_user[other] != user:
                    survey.met[met], survey.last_user[other], met = other, user, met + 1
                    survey.shared[other] += 1
    source, best = NO_SOURCE, (LEAST_LINK, 0, 0)
    for other in survey.met[:met]:
        size, id_hash = int(pairs.by_item.size[other]), int(accounts.workspace.item_hash[other])
        if (int(survey.shared[other]), size, id_hash) > best:
            source, best = int(other), (int(survey.shared[other]), size, id_hash)
        survey.shared[other] = survey.last_user[other] = 0
    return source


@inner
def _is_unusual(crowds: Crowds, item: int) -> bool:
    """Whether a crowd, most of it new accounts, came within a day of the item's newest visitors."""
    pairs, users = crowds.pairs, others_of(crowds.pairs.by_item, item)
    if len(users) < _LEAST_CROWD:
        return False
    middle = time_at(pairs, item, len(users) - _LEAST_CROWD // 2)
    start = holders_before(pairs, item, middle - DAY, False)
    end, age = holders_before(pairs, item, middle + DAY, True), middle - time_at(pairs, item, 0)
    if age < WEEK or end - start < max(_LEAST_CROWD, _CROWD_PACE * start * 2 * DAY / age):
        return False
    crowds.source, crowds.start, crowds.end, new = NO_SOURCE, start, end, 0
    for user in users[end - _LEAST_CROWD : end]:
        new += is_new(crowds.accounts, user)
    return 2 * new > _LEAST_CROWD


@kernel
def members_of(crowds: Crowds, item: int, places: Codes) -> int:
    """Fill in the places of the last verdict's accounts in the item's list. Returns how many."""
    users, count = others_of(crowds.pairs.by_item, item), 0
    for place in range(crowds.start, crowds.end):
        if is_member(crowds, users[place], crowds.source):
            places[count], count = place, count + 1
    return count
