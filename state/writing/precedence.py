"""What an event is up against: the markers that bar it, and the entries that it would replace.

All of it only reads. In a dry run the request's earlier events count too, as `announce` noted them.
"""

import numpy as np

from ..compile.jit import inlined, inner
from ..data import Data
from ..hashing import mix, mix_in
from ..tables.log import Log, action_of, count_of, is_live, probe, time_bits
from ..tables.markers import Order, later, mark, marked, order_at
from .changes import (
    DELETE_ACTION,
    DELETE_PAIR,
    DELETE_RATING,
    FORGET,
    INTERACT,
    RATE,
    TRUST,
    Change,
)

OF_NO_ROW = 200
"""Added to a kind of change, the kind of marker that bars it unless it comes from a table's row."""
ANY_OF_USER = 101
"""Beside the kinds of change, the kind of marker for a user's latest announced event."""


@inlined
def order_of(log: Log, entry: int) -> Order:
    time = abs(log.revised[entry]) if log.has_rows and log.revised[entry] else log.time[entry]
    return float(time), int(log.partition[entry])


@inlined
def is_of_unknown_age(log: Log, entry: int) -> bool:
    """Its row may be far older than its time, and so older than any forget."""
    return bool(log.has_rows and log.revised[entry] < 0)


@inlined
def pair_key(user_hash: int, other_hash: int, kind: int) -> int:
    return mix_in(mix(user_hash, other_hash), kind)


@inner
def key_of(data: Data, change: Change, kind: int) -> int:
    """Names the change's pair, for markers of this kind. It depends on ids, not on codes."""
    other_hash = data.user_hash if change["kind"] == TRUST else data.item_hash
    key = pair_key(data.user_hash[change["user"]], other_hash[change["item"]], kind)
    return (
        mix_in(key, data.action_hash[action_of(change["value"])]) if kind == DELETE_ACTION else key
    )


@inlined
def receipt_key(data: Data, change: Change) -> int:
    """The lines of one order may share an id, and so may a review and its edits.

    So an id names an event only together with its pair, and its action or value.
    """
    kind = change["kind"]
    subject = key_of(data, change, DELETE_ACTION if kind == INTERACT else kind)
    if kind in (RATE, TRUST):
        subject = mix(subject, change["value"])
    return mix_in(mix_in(subject, kind), change["key"])


@inlined
def interaction_key(data: Data, change: Change, value: int, key: int) -> int:
    """Names one interaction of the change's pair and time: by its id, or its action and count."""
    content = key or mix(data.action_hash[action_of(value)], count_of(value))
    return mix_in(key_of(data, change, INTERACT), mix_in(content, time_bits(change["time"])))


@inlined
def moment_key(data: Data, change: Change) -> int:
    """Names the change's pair, action and time, for the marker of an exact delete."""
    return mix_in(key_of(data, change, DELETE_ACTION), time_bits(change["time"]))


@inlined
def removal_key(data: Data, change: Change) -> int:
    """The key of the marker that a delete leaves. A rating overtakes what its delete would."""
    return key_of(data, change, DELETE_RATING if change["kind"] == RATE else change["kind"])


@inlined
def user_key(data: Data, user: int, kind: int) -> int:
    return mix(data.user_hash[user], kind)


@inner
def removed_at(data: Data, key: int) -> Order:
    order = later(marked(data.deleted, key), marked(data.expiring, key))
    return later(order, marked(data.announced, key))


@inner
def deleted_at(data: Data, change: Change) -> Order:
    """The latest of the deletes that cover the change's subject."""
    kind = change["kind"]
    if not data.deleted.length + data.expiring.length + data.announced.length:
        return -np.inf, 0
    if kind == TRUST:
        return removed_at(data, key_of(data, change, TRUST))
    part = DELETE_ACTION if kind in (INTERACT, DELETE_ACTION) else DELETE_RATING
    whole = removed_at(data, key_of(data, change, DELETE_PAIR))
    return later(whole, removed_at(data, key_of(data, change, part)))


@inlined
def _forgotten_at(data: Data, user: int) -> Order:
    order = order_at(data.forgotten, data.forgotten_link[user])
    if data.is_dry_run:
        order = later(order, marked(data.announced, user_key(data, user, FORGET)))
    return order


@inner
def forgotten_until(data: Data, change: Change) -> Order:
    order = _forgotten_at(data, change["user"])
    return later(order, _forgotten_at(data, change["item"])) if change["kind"] == TRUST else order


@inner
def barred_until(data: Data, change: Change) -> Order:
    """The latest forget or delete that covers the change."""
    order = later(forgotten_until(data, change), deleted_at(data, change))
    if data.deleted.length:
        order = later(order, marked(data.deleted, key_of(data, change, OF_NO_ROW + change["kind"])))
    return order


@inlined
def is_covered(log: Log, entry: int, change: Change) -> bool:
    """Whether a delete or a forget is about this entry of its user's."""
    if change["kind"] == FORGET:
        return True
    is_action = change["kind"] == DELETE_PAIR or action_of(log.value[entry]) == change["value"]
    return bool(log.item[entry] == change["item"] and is_action)


@inner
def _latest_in_chain(log: Log, change: Change, as_trustee: bool) -> Order:
    earlier = log.earlier_by_item if as_trustee else log.earlier_by_user
    link = int((log.last_by_item if as_trustee else log.last_by_user)[change["user"]])
    order = -np.inf, 0
    while link:
        if is_live(log, link - 1) and is_covered(log, link - 1, change):
            order = later(order, order_of(log, link - 1))
        link = int(earlier[link - 1])
    return order


@inner
def latest_entry(data: Data, change: Change) -> Order:
    """The latest of the entries that the change would replace or remove."""
    kind, order = change["kind"], (-np.inf, 0)
    if kind in (RATE, DELETE_RATING, DELETE_PAIR, TRUST):
        log = data.trust.log if kind == TRUST else data.ratings.log
        entry = probe(log, change["user"], change["item"], 0)[2]
        if entry >= 0:
            order = order_of(log, entry)
    if kind in (DELETE_ACTION, DELETE_PAIR):
        order = later(order, _latest_in_chain(data.interactions.log, change, False))
        order = later(order, marked(data.announced, key_of(data, change, INTERACT)))
    if kind == FORGET:
        order = marked(data.announced, user_key(data, change["user"], ANY_OF_USER))
        for log in (data.ratings.log, data.interactions.log, data.trust.log):
            order = later(order, _latest_in_chain(log, change, False))
        order = later(order, _latest_in_chain(data.trust.log, change, True))
    return order


@inlined
def latest_rival(data: Data, change: Change) -> Order:
    """The order that the change must reach in order to take its whole effect."""
    return later(barred_until(data, change), latest_entry(data, change))


@inlined
def content_of(change: Change) -> int:
    return mix(change["kind"], change["value"])


@inner
def announce(data: Data, change: Change) -> None:
    """Writes up to three markers in `announced`, which stand for the effect of the change."""
    kind, user, announced = change["kind"], change["user"], data.announced
    order = float(change["time"]), int(change["partition"])
    mark(announced, user_key(data, user, FORGET if kind == FORGET else ANY_OF_USER), 0, order)
    mark(announced, removal_key(data, change), content_of(change), order)
    if kind == TRUST:
        mark(announced, user_key(data, change["item"], ANY_OF_USER), 0, order)
    elif kind == DELETE_PAIR:
        mark(announced, key_of(data, change, DELETE_RATING), 0, order)
    elif kind == INTERACT:
        mark(announced, interaction_key(data, change, change["value"], change["key"]), 0, order)
