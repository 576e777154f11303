"""What each kind of change does to the logs and markers, once the time rule has let it."""

import numpy as np

from ..compile.jit import brief_kernel, inlined, inner, kernel
from ..data import Data, has_ratings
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
from ..tables.markers import can_mark, is_earlier, link_to, mark
from ..tables.pairs import expect_entry
from .changes import (
    DELETE_ACTION,
    DELETE_EXACT,
    DELETE_PAIR,
    DELETE_RATING,
    DESCRIBE,
    FORGET,
    INTERACT,
    KEEP_DOCUMENT,
    KINDS,
    RATE,
    REPEATED,
    STORED,
    TRUNCATE,
    TRUST,
    WITHDRAW_ROW,
    Change,
    Changes,
)
from .precedence import (
    announce,
    interaction_key,
    is_covered,
    is_of_unknown_age,
    moment_key,
    order_of,
    removal_key,
    removed_at,
)
from .time_rule import judge, order_of_change, present_from, sets_a_value


def reserve(data: Data, changes: Changes, now: float) -> None:
    """Make room for what the changes will add, as far as that is known."""
    receipts = (changes["key"] != 0) | (changes["time"] >= present_from(data, now))
    # One more than each needs, since `has_room_for` asks for room in all of them.
    kinds = (np.bincount(changes["kind"], minlength=KINDS) + 1).tolist()
    deletes = kinds[DELETE_ACTION] + kinds[DELETE_PAIR] + kinds[DELETE_EXACT]
    data.reserve(
        ratings=kinds[RATE],
        interactions=kinds[INTERACT],
        trust=kinds[TRUST],
        deleted=sum(kinds[k] for k in (TRUST, DELETE_RATING, DELETE_PAIR, WITHDRAW_ROW, TRUNCATE)),
        expiring=deletes + _most_ties(data, changes[0]),
        forgotten=kinds[FORGET],
        receipts=int(np.count_nonzero(receipts)) + 1,
    )


@inlined
def _most_ties(data: Data, change: Change) -> int:
    """A delete leaves a marker for each interaction of its very moment."""
    is_delete = change["kind"] in (DELETE_ACTION, DELETE_PAIR, DELETE_EXACT)
    return int(data.interactions.log.user_mentions[change["user"]]) if is_delete else 0


@inlined
def has_room_for(data: Data, change: Change) -> bool:
    logs = has_room(data.ratings.log) & has_room(data.interactions.log) & has_room(data.trust.log)
    markers = can_mark(data.deleted, 1) & can_mark(data.forgotten, 1) & can_mark(data.receipts, 1)
    return bool(logs and markers and can_mark(data.expiring, 1 + _most_ties(data, change)))


@kernel
def record_events(data: Data, changes: Changes, now: float) -> int:
    """`record_one` for each. Returns how many there was room for."""
    for k in range(len(changes)):
        if not has_room_for(data, changes[k]):
            return k
        if k + LOOK_AHEAD < len(changes):
            _expect_slot(data, changes[k + LOOK_AHEAD])
        record_one(data, changes[k], now)
    return len(changes)


@brief_kernel
def record_lone(
    data: Data, space: Changes, encoded: tuple[int, int, int, int, float], since: float, now: float
) -> bool:
    """`record_one` for a queued event, whose change it writes in `space`. False without room."""
    change = space[0]
    change["kind"], change["user"], change["item"], change["value"], change["time"] = encoded
    change["partition"], change["is_undated"] = data.partition, False
    if not has_room_for(data, change):
        return False
    _expect_slot(data, change)
    pairs = data.interactions if change["kind"] == INTERACT else data.ratings
    expect_entry(pairs, change["user"], change["item"])
    data.queued_since = since
    record_one(data, change, now)
    data.queued_since = np.inf
    return True


@inlined
def _expect_slot(data: Data, change: Change) -> None:
    log = data.interactions.log if change["kind"] == INTERACT else data.ratings.log
    time = 0.0 if np.isnan(change["time"]) else change["time"]
    identity = identity_of(log, change["value"], time, change["key"])
    expect(log, change["user"], change["item"], identity)


@kernel
def record_one(data: Data, change: Change, now: float) -> None:
    """Writes the change's order and outcome, and its effect on the clocks, logs and markers."""
    kind = change["kind"]
    if kind == KEEP_DOCUMENT:
        return
    outcome = change["outcome"] = judge(data, change, now)
    is_addition = kind == INTERACT or sets_a_value(change)
    data.has_leftovers |= outcome != STORED or not is_addition
    if outcome == REPEATED:
        return
    if data.is_dry_run:
        if kind != DESCRIBE:
            announce(data, change)
        return
    advance_clocks(data, change)
    if kind == FORGET:
        _forget(data, change)
    elif not is_addition and kind != DESCRIBE:
        _delete(data, change)
    elif is_addition and outcome == STORED:
        put_entry(log_for(data, change), change, change["key"] if kind == INTERACT else 0)


@inlined
def advance_clocks(data: Data, change: Change) -> None:
    data.clock = max(data.clock, change["time"])
    if change["kind"] == INTERACT:
        data.interaction_clock = max(data.interaction_clock, change["time"])


@inlined
def log_for(data: Data, change: Change) -> Log:
    if change["kind"] == INTERACT:
        return data.interactions.log
    return data.trust.log if change["kind"] == TRUST else data.ratings.log


@inner
def put_entry(log: Log, change: Change, key: int) -> None:
    """Append an entry, and retire the one that it replaces."""
    user, item, value, time = change["user"], change["item"], change["value"], change["time"]
    slot, tag, old = probe(log, user, item, identity_of(log, value, time, key))
    append(log, user, item, value, time, change["partition"], key)
    log.slots[slot], change["entry"] = tag | log.length, log.length
    if old >= 0:
        retire(log, old)


@inner
def _delete(data: Data, change: Change) -> None:
    kind, order, key = change["kind"], order_of_change(change), removal_key(data, change)
    forgotten = data.forgotten_link[change["user"]]
    if forgotten and order[0] < data.forgotten.time[int(forgotten) - 1]:
        return
    if kind == DELETE_EXACT:
        _delete_interactions(data, change, True)
        mark(data.expiring, moment_key(data, change), data.user_hash[change["user"]], order)
        return
    if kind in (DELETE_ACTION, DELETE_PAIR):
        _delete_interactions(data, change, is_earlier(removed_at(data, key), order))
    if kind != DELETE_ACTION:
        log = log_for(data, change)
        old = probe(log, change["user"], change["item"], 0)[2]
        if old >= 0 and not is_earlier(order, order_of(log, old)):
            retire(log, old)
    # Ratings never expire, so where there are any, neither does what keeps a late one out.
    expires = kind == DELETE_ACTION or (kind == DELETE_PAIR and not has_ratings(data))
    mark(data.expiring if expires else data.deleted, key, data.user_hash[change["user"]], order)


@inner
def _delete_interactions(data: Data, change: Change, is_first_time: bool) -> None:
    """Of the delete's very moment it takes those that came before it, and marks each as seen.

    So one that comes after it stays, unless it is a resend; also if the delete is sent again.
    """
    log, order = data.interactions.log, order_of_change(change)
    link, is_exact = int(log.last_by_user[change["user"]]), change["kind"] == DELETE_EXACT
    while link:
        entry, link = link - 1, int(log.earlier_by_user[link - 1])
        if not (is_live(log, entry) and is_covered(log, entry, change)):
            continue
        came_before = is_exact or (is_first_time and log.partition[entry] <= order[1])
        if log.time[entry] < order[0] and not is_exact:
            retire(log, entry)
        elif log.time[entry] == order[0] and came_before:
            retire(log, entry)
            key = interaction_key(data, change, log.value[entry], log.key[entry])
            mark(data.expiring, key, data.user_hash[change["user"]], order)


@inner
def _forget(data: Data, change: Change) -> None:
    """O(the user's entries)."""
    mark(data.forgotten, change["value"], 0, order_of_change(change))
    data.forgotten_link[change["user"]] = link_to(data.forgotten, change["value"])
    for log in (data.ratings.log, data.interactions.log, data.trust.log):
        _erase_chain(log, change, False)
    _erase_chain(data.trust.log, change, True)


@inner
def _erase_chain(log: Log, change: Change, as_trustee: bool) -> None:
    """Erase the user's entries, retired or not, but for the live ones that are later."""
    earlier = log.earlier_by_item if as_trustee else log.earlier_by_user
    link = int((log.last_by_item if as_trustee else log.last_by_user)[change["user"]])
    while link:
        entry, link = link - 1, int(earlier[link - 1])
        partition = 0 if log.accumulates else int(log.partition[entry])
        is_later = is_earlier(order_of_change(change), (log.time[entry], partition))
        if not (is_later and is_live(log, entry) and not is_of_unknown_age(log, entry)):
            erase(log, entry)
