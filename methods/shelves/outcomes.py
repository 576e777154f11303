"""What each user has done since an experiment began. One pass over the interactions."""

from bisect import bisect_right
from functools import singledispatch
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...state.hashing import id_hash
from ...state.reading.view import View
from ...state.tables.log import ACTION_BITS, Log
from ...stream.actions import usual_name
from ...stream.table import Floats
from ..deadline import check_deadline

Mask = NDArray[np.bool_]
_RETURNS = ("return", "refund")
# What rounding leaves of a full refund.
_NOTHING = 1e-9


class Outcomes(NamedTuple):
    """By user."""

    hashes: NDArray[np.uint64]
    """Of the id that picks their variant."""
    converted: Mask
    revenue: Floats


def entries_between(log: Log, start: float, end: float) -> NDArray[Any]:
    times, is_live = log.time[: log.length], log.liveness(log.length, log.retired_length)
    return np.flatnonzero((times > start) & (times <= end) & is_live)


@singledispatch
def outcomes_between(view: View, start: float, end: float, goal: str) -> Outcomes:
    """Of the users with any interaction after `start`, up to `end`, in the order of their codes."""
    log = view.interactions.log
    entries = entries_between(log, start, end)
    actions = log.value[entries] & (1 << ACTION_BITS) - 1
    check_deadline()

    def entries_of(*wanted: str) -> NDArray[Any]:
        is_wanted = [_usual(name) in wanted for name in view.actions.names]
        return entries.compress(np.array(is_wanted)[actions])

    size = len(view.user_hash)
    users = np.flatnonzero(np.bincount(log.user[entries], minlength=size))
    buyers, is_kept, spent = _net_purchases(log, entries_of("purchase"), entries_of(*_RETURNS))
    achievers = (
        buyers[is_kept] if _usual(goal) == "purchase" else log.user[entries_of(_usual(goal))]
    )
    return Outcomes(
        _first_ids(view, entries)[users].astype(np.uint64),
        np.bincount(achievers, minlength=size)[users] > 0,
        np.bincount(buyers, spent, size)[users].astype(np.float64),
    )


def first_id(view: View, user: str, start: float) -> int:
    """The hash of the id that picks the user's variant: that of their first event after `start`.

    So a visitor who logs in stays in the variant that they have seen. O(log their events).
    """
    log, lists = view.interactions.log, view.interactions.by_user
    if not log.has_sender:
        return id_hash(user)
    entries = lists.entry[lists.span(view.users.find(user))]
    first = bisect_right(entries, start, key=log.time.__getitem__)
    if first == len(entries):
        return id_hash(user)
    end = bisect_right(entries, log.time[entries[first]], key=log.time.__getitem__)
    return min(sender or id_hash(user) for sender in log.sender[entries[first:end]].tolist())


def _first_ids(view: View, entries: NDArray[Any]) -> NDArray[np.int64]:
    """`first_id` by user, for those who have any of these entries."""
    log, hashes = view.interactions.log, view.user_hash.copy()
    if log.has_sender:
        users = log.user[entries]
        entries = entries[np.isin(users, users[log.sender[entries] != 0])]
        users, senders = log.user[entries], log.sender[entries]
        senders = np.where(senders != 0, senders, hashes[users])
        order = np.lexsort((senders, log.time[entries], users))
        merged, firsts = np.unique(users[order], return_index=True)
        hashes[merged] = senders[order[firsts]]
    return hashes


def _usual(action: str) -> str:
    return usual_name(action) or action


def _net_purchases(
    log: Log, bought: NDArray[Any], returned: NDArray[Any]
) -> tuple[NDArray[Any], Mask, Floats]:
    """By user and item that was bought: the user, whether any is kept, and the revenue left.

    A return takes back its own revenue, or else the price paid. One of an earlier order takes none.
    """
    pairs, places = np.unique(_pairs(log, bought), return_inverse=True)
    first_bought = np.full(len(pairs), np.inf)
    np.minimum.at(first_bought, places, log.time[bought])
    units = np.bincount(places, log.value[bought] >> ACTION_BITS, len(pairs))
    paid = np.bincount(places, log.revenue[bought], len(pairs))

    returned = returned[np.isin(_pairs(log, returned), pairs)]
    places = pairs.searchsorted(_pairs(log, returned))
    is_after = log.time[returned] >= first_bought[places]
    returned, places = returned[is_after], places[is_after]
    counts, stated = log.value[returned] >> ACTION_BITS, np.abs(log.revenue[returned])
    refunds = np.where(stated > 0, stated, counts * paid[places] / units[places])
    left = paid - np.bincount(places, refunds, len(pairs))
    has_revenue = left > _NOTHING * np.abs(paid)
    is_kept = np.where(paid != 0, has_revenue, units > np.bincount(places, counts, len(pairs)))
    return pairs >> 32, is_kept, np.where(has_revenue, left, 0.0)


def _pairs(log: Log, entries: NDArray[Any]) -> NDArray[np.int64]:
    return np.asarray(log.user[entries].astype(np.int64) << 32 | log.item[entries])
