"""How events change the logs and markers. About one thing the newest wins; on a tie, the later."""

import math

import numpy as np

from ...stream.values import DAY
from ..compile.jit import brief_kernel, inlined, inner, kernel
from ..data import Data, try_to_seal
from ..tables.log import (
    LOOK_AHEAD,
    Log,
    append,
    erase,
    expect,
    has_room,
    identity_of,
    is_live,
    probe,
    retire,
)
from ..tables.markers import Order, can_mark, is_earlier, later, link_to, mark, marked
from ..tables.pairs import expect_entry
from .changes import (
    DELETE_ACTION,
    DELETE_PAIR,
    DELETE_RATING,
    DESCRIBE,
    FORGET,
    INTERACT,
    RATE,
    REPEAT,
    SUPERSEDED,
    TAKEN,
    TRUST,
    WITHDRAW_ROW,
    Change,
    Changes,
)
from .precedence import (
    barred_until,
    is_covered,
    is_fresh_forget,
    is_new_and_of_this_second,
    is_of_unknown_age,
    key_of,
    order_of,
    present_from,
    receipt_key,
    standing,
)

RECEIPT_SECONDS = 7 * DAY
"""How long an id is remembered: after its event's time, or if it had none, after its arrival."""
TICK = 1e-6
"""Puts one event just after another."""
FROM_A_TOPIC = math.inf
"""In place of the present, for events that every replica must take in the same way."""
UNRECORDED, RECORDED, SEALED = range(3)
"""How far `record_and_seal` got."""
_LEAVE_A_MARKER = (TRUST, DELETE_RATING, DELETE_ACTION, DELETE_PAIR, WITHDRAW_ROW)


def record(data: Data, changes: Changes, now: float) -> None:
    """Apply the changes, and fill in their times and outcomes."""
    done = _record_all(data, changes, now)
    if done < len(changes):
        reserve(data, changes[done:], now)
        _record_all(data, changes[done:], now)


def reserve(data: Data, changes: Changes, now: float) -> None:
    may_leave_a_receipt = (changes["key"] != 0) | (changes["time"] >= present_from(data, now))
    # One more than each needs, since the kernel asks for room in all of them.
    kinds = (np.bincount(changes["kind"], minlength=WITHDRAW_ROW + 1) + 1).tolist()
    data.reserve(
        ratings=kinds[RATE],
        interactions=kinds[INTERACT],
        trust=kinds[TRUST],
        deleted=sum(kinds[kind] for kind in _LEAVE_A_MARKER),
        forgotten=kinds[FORGET],
        receipts=int(np.count_nonzero(may_leave_a_receipt)) + 1,
    )


@inlined
def has_room_for_one(data: Data) -> bool:
    logs = has_room(data.ratings.log) and has_room(data.interactions.log)
    markers = can_mark(data.deleted) and can_mark(data.forgotten) and can_mark(data.receipts)
    return logs and has_room(data.trust.log) and markers


@kernel
def _record_all(data: Data, changes: Changes, now: float) -> int:
    """Returns how many there was room for."""
    for k in range(len(changes)):
        if not has_room_for_one(data):
            return k
        if k + LOOK_AHEAD < len(changes):
            _expect_slot(data, changes[k + LOOK_AHEAD])
        record_one(data, changes[k], now)
    return len(changes)


@inlined
def _expect_slot(data: Data, change: Change) -> None:
    log = data.interactions.log if change["kind"] == INTERACT else data.ratings.log
    time = 0.0 if np.isnan(change["time"]) else change["time"]
    identity = identity_of(log, change["value"], time, change["key"])
    expect(log, change["user"], change["item"], identity)


@brief_kernel
def record_and_seal(
    data: Data,
    space: Changes,
    encoded: tuple[int, int, int, int, float],
    now: float,
    company: int,
    keep_seconds: float,
) -> int:
    """A whole write of one event, as far as it goes without Python. `space` holds one change."""
    change = space[0]
    change["kind"], change["user"], change["item"], change["value"], change["time"] = encoded
    change["key"], change["partition"] = 0, data.partition
    if not has_room_for_one(data):
        return UNRECORDED
    _expect_slot(data, change)
    pairs = data.interactions if change["kind"] == INTERACT else data.ratings
    expect_entry(pairs, change["user"], change["item"])
    record_one(data, change, now)
    return (
        SEALED if not data.has_leftovers and try_to_seal(data, company, keep_seconds) else RECORDED
    )


@inner
def record_one(data: Data, change: Change, now: float) -> None:
    kind, arrival = change["kind"], -np.inf
    if np.isnan(change["time"]):
        _date(data, change, now)
        # The newest time so far may be years ago, and leap to the present before a resend.
        if now != FROM_A_TOPIC:
            arrival = now
    elif change["time"] >= present_from(data, now) and kind != DESCRIBE:
        _place_in_the_present(data, change, now)
    order = float(change["time"]), int(change["partition"])

    outcome = TAKEN
    if change["key"] and order[0] <= marked(data.receipts, receipt_key(data, change))[0]:
        outcome = REPEAT
    else:
        data.clock = max(data.clock, order[0])
        if change["key"]:
            until = max(order[0], arrival) + RECEIPT_SECONDS
            mark(data.receipts, receipt_key(data, change), 0, (until, 0))
        if kind == FORGET:
            _forget(data, change, order)
        elif kind == INTERACT:
            outcome = _interact(data, change, order)
        elif kind == RATE or (kind == TRUST and change["value"]):
            outcome = _set(data, change, order)
        elif kind != DESCRIBE:
            outcome = _delete(data, change, order)
    change["outcome"] = outcome
    if outcome != TAKEN:
        data.has_leftovers = True


@inner
def _date(data: Data, change: Change, now: float) -> None:
    """The newest time so far, but not one ahead of the present, unless it takes that to win."""
    # The start of the second, so that an event dated in whole seconds can still follow it.
    change["time"] = min(data.clock, np.floor(now))
    if change["kind"] == INTERACT:
        _date_interaction(data, change, now)
    elif change["kind"] != DESCRIBE:
        _put_after(change, standing(data, change))


@inner
def _place_in_the_present(data: Data, change: Change, now: float) -> None:
    """A forget, or an event dated in whole seconds, may have to follow one that is dated later."""
    time = float(change["time"])
    # If it has an id, that will show it to be a repeat.
    may_follow = time % 1 == 0 if change["key"] else is_new_and_of_this_second(data, change, now)
    is_forget = is_fresh_forget(data, change, now)
    if not (may_follow or is_forget):
        return
    latest = standing(data, change)
    if is_forget:
        _put_after(change, latest)
    elif time <= latest[0] < time + 1:
        if change["kind"] == INTERACT:
            change["time"] = latest[0] + TICK
        elif is_earlier((time, int(change["partition"])), latest):
            _put_after(change, latest)


@inner
def _date_interaction(data: Data, change: Change, now: float) -> None:
    """Each gets a moment of its own, or it would be a repeat of the last."""
    barred, last = barred_until(data, change)[0], data.interaction_clock
    if barred < now < last:
        # Following someone else's fast clock would mute this user's events dated now.
        last = max(now, data.last_stamp)
    change["time"] = max(change["time"], last, barred) + TICK
    if barred < now:
        data.last_stamp = max(data.last_stamp, change["time"])


@inlined
def _put_after(change: Change, order: Order) -> None:
    """A higher partition wins the tie for good, so that a resent event cannot undo this one."""
    own = float(change["time"]), int(change["partition"])
    change["time"], change["partition"] = later(own, (order[0], order[1] + 1))


@inner
def _set(data: Data, change: Change, order: Order) -> int:
    log = data.trust.log if change["kind"] == TRUST else data.ratings.log
    if is_earlier(order, barred_until(data, change)):
        return SUPERSEDED
    slot, tag, old = probe(log, change["user"], change["item"], 0)
    if old >= 0 and is_earlier(order, order_of(log, old)):
        return SUPERSEDED
    if old >= 0 and log.value[old] == change["value"] and order == order_of(log, old):
        return REPEAT
    replace_entry(log, change, slot, tag, old)
    return TAKEN


@inner
def _interact(data: Data, change: Change, order: Order) -> int:
    log, time = data.interactions.log, order[0]
    data.interaction_clock = max(data.interaction_clock, time)
    if time <= barred_until(data, change)[0]:
        return SUPERSEDED
    identity = identity_of(log, change["value"], time, change["key"])
    slot, tag, old = probe(log, change["user"], change["item"], identity)
    # Of two counts for one interaction the higher stands, whichever came first.
    if old >= 0 and (change["key"] or change["value"] <= log.value[old]):
        return REPEAT
    replace_entry(log, change, slot, tag, old)
    return TAKEN


@inner
def replace_entry(log: Log, change: Change, slot: int, tag: int, old: int) -> None:
    user, item, key = change["user"], change["item"], change["key"] if log.accumulates else 0
    append(log, user, item, change["value"], change["time"], change["partition"], key)
    log.slots[slot] = tag | log.length
    if old >= 0:
        retire(log, old)


@inner
def _delete(data: Data, change: Change, order: Order) -> int:
    kind, data.has_leftovers = change["kind"], True
    forgotten = data.forgotten_link[change["user"]]
    if forgotten and order[0] < data.forgotten.time[int(forgotten) - 1]:
        return SUPERSEDED
    mark(data.deleted, key_of(data, change, kind), data.user_hash[change["user"]], order)
    if kind in (DELETE_ACTION, DELETE_PAIR):
        _clear_chain(data.interactions.log, change, order, False)
    if kind != DELETE_ACTION:
        log = data.trust.log if kind == TRUST else data.ratings.log
        old = probe(log, change["user"], change["item"], 0)[2]
        if old >= 0 and is_earlier(order, order_of(log, old)):
            return SUPERSEDED
        if old >= 0:
            retire(log, old)
    return TAKEN


@inner
def _forget(data: Data, change: Change, order: Order) -> None:
    """O(the user's entries)."""
    data.has_leftovers = True
    mark(data.forgotten, change["value"], 0, order)
    data.forgotten_link[change["user"]] = link_to(data.forgotten, change["value"])
    for log in (data.ratings.log, data.interactions.log, data.trust.log):
        _clear_chain(log, change, order, False)
    _clear_chain(data.trust.log, change, order, True)


@inner
def _clear_chain(log: Log, change: Change, order: Order, as_trustee: bool) -> None:
    """Take out the user's entries that the change covers. A forget erases them, retired or not."""
    earlier = log.earlier_by_item if as_trustee else log.earlier_by_user
    link = int((log.last_by_item if as_trustee else log.last_by_user)[change["user"]])
    while link:
        entry, link = link - 1, int(earlier[link - 1])
        # Interactions accumulate, so one of the same moment can only be a repeat.
        is_later = log.time[entry] > order[0]
        if not log.accumulates:
            is_later = is_earlier(order, (log.time[entry], int(log.partition[entry])))
        outlasts_a_forget = is_later and is_live(log, entry) and not is_of_unknown_age(log, entry)
        if change["kind"] == FORGET and not outlasts_a_forget:
            erase(log, entry)
        elif is_live(log, entry) and not is_later and is_covered(log, entry, change):
            retire(log, entry)
