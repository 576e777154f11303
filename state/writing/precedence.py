"""What an event is up against: the markers that bar it, and the entries that it would replace."""

import numpy as np

from ..compile.jit import brief_kernel, inlined, inner
from ..data import Data
from ..hashing import mix, mix_in
from ..tables.log import Log, action_of, count_of, is_live, probe
from ..tables.markers import Markers, Order, later, mark, marked, order_at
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

PRESENT_SECONDS = 5.0
"""A sender that dates an event no further back than this means "now"."""
OF_NO_ROW = 200
"""Added to a kind of change, the kind of marker that bars it unless it comes from a table's row."""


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


@inner
def deleted_at(data: Data, markers: Markers, change: Change) -> Order:
    """The latest of the markers that cover the change's subject."""
    kind = change["kind"]
    if kind == TRUST:
        return marked(markers, key_of(data, change, TRUST))
    order = marked(markers, key_of(data, change, DELETE_PAIR))
    if kind in (INTERACT, DELETE_ACTION):
        return later(order, marked(markers, key_of(data, change, DELETE_ACTION)))
    return later(order, marked(markers, key_of(data, change, DELETE_RATING)))


@inner
def forgotten_until(data: Data, change: Change) -> Order:
    order = order_at(data.forgotten, data.forgotten_link[change["user"]])
    if change["kind"] == TRUST:
        order = later(order, order_at(data.forgotten, data.forgotten_link[change["item"]]))
    return order


@inner
def barred_until(data: Data, change: Change) -> Order:
    """The latest forget or delete that covers the change."""
    order = forgotten_until(data, change)
    if data.deleted.length:
        order = later(order, deleted_at(data, data.deleted, change))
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
def standing(data: Data, change: Change) -> Order:
    """The order that the change must pass in order to take its whole effect."""
    kind, order = change["kind"], barred_until(data, change)
    if kind in (RATE, DELETE_RATING, DELETE_PAIR, TRUST):
        log = data.trust.log if kind == TRUST else data.ratings.log
        entry = probe(log, change["user"], change["item"], 0)[2]
        if entry >= 0:
            order = later(order, order_of(log, entry))
    if kind in (DELETE_ACTION, DELETE_PAIR, FORGET):
        order = later(order, _latest_in_chain(data.interactions.log, change, False))
    if kind == FORGET:
        order = later(order, _latest_in_chain(data.ratings.log, change, False))
        order = later(order, _latest_in_chain(data.trust.log, change, False))
        order = later(order, _latest_in_chain(data.trust.log, change, True))
    return order


@inner
def is_fresh_forget(data: Data, change: Change, now: float) -> bool:
    """A forget dated now, and not seen before, reaches even what a fast clock has dated later."""
    time = change["time"]
    is_present = change["kind"] == FORGET and time >= now - PRESENT_SECONDS
    return bool(is_present and time > barred_until(data, change)[0])


@inner
def is_new_and_of_this_second(data: Data, change: Change, now: float) -> bool:
    """Its time stands for any moment of that second, so it follows what the second holds so far."""
    time, is_action = change["time"], change["kind"] in (INTERACT, DELETE_ACTION)
    if time % 1 != 0 or time < present_from(data, now):
        return False
    value = count_of(change["value"]) if is_action else change["value"]
    return is_first_sight(data.receipts, mix_in(receipt_key(data, change), value), time)


@inlined
def present_from(data: Data, now: float) -> float:
    return min(now, data.queued_since) - PRESENT_SECONDS


@brief_kernel
def is_first_sight(receipts: Markers, content: int, time: float) -> bool:
    """Remembers the event, as it was sent, for as long as its time counts as the present."""
    key = mix(content, int(time))
    is_first = marked(receipts, key)[0] == -np.inf
    mark(receipts, key, 0, (time + PRESENT_SECONDS, 0))
    return bool(is_first)
