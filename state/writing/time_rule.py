"""The time rule: which time an event gets, and whether it is stored, superseded or a repeat.

About one thing the newest time wins, and on a tie the later event. An event with no time, and one
that is dated "now" too coarsely to say, is put after what it is up against. `judge` is the whole
rule, for a write and for a service's dry run alike.
"""

import math

import numpy as np

from ...stream.values import DAY
from ..compile.jit import brief_kernel, inlined, inner
from ..data import Data
from ..hashing import mix, mix_in
from ..tables.log import count_of, identity_of, probe
from ..tables.markers import Markers, Order, is_earlier, later, link_to, mark, marked
from .changes import (
    DELETE_ACTION,
    DELETE_EXACT,
    DELETE_PAIR,
    DESCRIBE,
    FORGET,
    INTERACT,
    RATE,
    REPEATED,
    STORED,
    SUPERSEDED,
    TRUST,
    Change,
)
from .precedence import (
    barred_until,
    content_of,
    deleted_at,
    forgotten_until,
    interaction_key,
    latest_entry,
    latest_rival,
    moment_key,
    receipt_key,
    removal_key,
    removed_at,
)

PRESENT_SECONDS = 5.0
"""A sender that dates an event no further back than this means "now"."""
RECEIPT_SECONDS = 7 * DAY
"""How long an id is remembered: after its event's time, or if it had none, after its arrival."""
TICK = 1e-6
"""Puts one event just after another."""
FROM_A_TOPIC = math.inf
"""In place of the present, for events that every replica must take in the same way."""


@inner
def judge(data: Data, change: Change, now: float) -> int:
    """The outcome. It writes the change's order, and remembers its id."""
    has_no_time = np.isnan(change["time"])
    if has_no_time:
        change["is_undated"] = True
        give_time(data, change, now)
    if change["key"] and _has_receipt(data, change):
        return REPEATED
    keeps_its_time = has_no_time or change["kind"] in (DESCRIBE, DELETE_EXACT)
    if not keeps_its_time and change["time"] >= present_from(data, now):
        _place_in_the_present(data, change)
    if change["key"]:
        # The newest time so far may be years ago, and leap to the present before a resend.
        since = max(change["time"], now if has_no_time and now != FROM_A_TOPIC else -np.inf)
        receipts = data.announced if data.is_dry_run else data.receipts
        mark(receipts, receipt_key(data, change), 0, (since + RECEIPT_SECONDS, 0))
    if change["kind"] == DESCRIBE:
        return STORED  # Field by field, in `descriptions.py`.
    if change["kind"] == DELETE_EXACT:
        return STORED  # It is up against nothing newer.
    if change["kind"] == INTERACT:
        return _judge_interaction(data, change)
    return _judge_replacement(data, change)


@inlined
def order_of_change(change: Change) -> Order:
    return float(change["time"]), int(change["partition"])


@inlined
def sets_a_value(change: Change) -> bool:
    return bool(change["kind"] == RATE or (change["kind"] == TRUST and change["value"] != 0))


@inlined
def present_from(data: Data, now: float) -> float:
    return min(now, data.queued_since) - PRESENT_SECONDS


@inlined
def after(data: Data, own: Order, rival: Order) -> Order:
    """An order that beats the rival for good, so that a resend of that cannot undo this event.

    A higher partition does it. A dry run's events go to a topic, which can carry only a time.
    """
    return later(own, (rival[0] + TICK, own[1]) if data.is_dry_run else (rival[0], rival[1] + 1))


@inlined
def _put_after(data: Data, change: Change, rival: Order) -> None:
    change["time"], change["partition"] = after(data, order_of_change(change), rival)


@inner
def give_time(data: Data, change: Change, now: float) -> None:
    """In a service the present. Elsewhere the newest time so far, so that history can be loaded."""
    # The start of the second, so that an event dated in whole seconds can still follow it.
    change["time"] = now if data.is_dry_run else min(data.clock, np.floor(now))
    if change["kind"] == INTERACT:
        _date_interaction(data, change, now)
    elif change["kind"] != DESCRIBE:
        _put_after(data, change, latest_rival(data, change))


@inner
def _date_interaction(data: Data, change: Change, now: float) -> None:
    """Each gets a moment of its own, or it would be a repeat of the last."""
    barred, last = barred_until(data, change)[0], data.interaction_clock
    if barred >= now:
        last = max(last, data.last_late_stamp)
    elif data.is_dry_run or now < last:
        # Following someone else's fast clock would mute this user's events dated now.
        last = max(now, data.last_stamp)
    change["time"] = max(change["time"], last, barred) + TICK
    if barred < now:
        data.last_stamp = max(data.last_stamp, change["time"])
    elif data.is_dry_run:
        data.last_late_stamp = change["time"]


@inner
def _has_receipt(data: Data, change: Change) -> bool:
    """A resend repeats the time or has none. With a later time of its own it is a new event."""
    key = receipt_key(data, change)
    until = max(marked(data.receipts, key)[0], marked(data.announced, key)[0])
    return bool(change["time"] + (0.0 if change["is_undated"] else RECEIPT_SECONDS) <= until)


@inner
def _place_in_the_present(data: Data, change: Change) -> None:
    """A forget, or an event dated in whole seconds, may have to follow one that is dated later."""
    time, kind = float(change["time"]), change["kind"]
    is_of_this_second = time % 1 == 0 and (change["key"] != 0 or _is_new(data, change))
    # A forget dated now, and not seen before, reaches even what a fast clock has dated later.
    is_forget = kind == FORGET and time > barred_until(data, change)[0]
    if not (is_of_this_second or is_forget):
        return
    rival = latest_rival(data, change)
    if kind == INTERACT and time <= rival[0] < time + 1:
        change["time"] = rival[0] + TICK
    elif is_forget or time <= rival[0] < time + 1:
        _put_after(data, change, rival)


@inner
def _is_new(data: Data, change: Change) -> bool:
    is_action = change["kind"] in (INTERACT, DELETE_ACTION)
    value = count_of(change["value"]) if is_action else change["value"]
    return is_first_sight(data.receipts, mix_in(receipt_key(data, change), value), change["time"])


@brief_kernel
def is_first_sight(receipts: Markers, content: int, time: float) -> bool:
    """Writes a receipt of the event as it was sent, for as long as its time is the present."""
    key = mix(content, int(time))
    is_first = marked(receipts, key)[0] == -np.inf
    mark(receipts, key, 0, (time + PRESENT_SECONDS, 0))
    return bool(is_first)


@inner
def _judge_interaction(data: Data, change: Change) -> int:
    """Interactions accumulate. Only one with the same id replaces another."""
    log, order, deleted = data.interactions.log, order_of_change(change), deleted_at(data, change)
    # A forget leaves nothing by which to tell a resend, so it wins a tie.
    if order[0] <= forgotten_until(data, change)[0] or is_earlier(order, deleted):
        return SUPERSEDED
    value, key = change["value"], change["key"]
    if data.expiring.length and not data.is_dry_run:
        # Only within one partition does an interaction surely come after its exact delete.
        exact = marked(data.expiring, moment_key(data, change))
        if exact[0] == order[0] and exact[1] != order[1]:
            return SUPERSEDED
        deleted = later(deleted, exact)
    may_be_marked = order[0] == deleted[0] or data.is_dry_run != 0
    if may_be_marked and removed_at(data, interaction_key(data, change, value, key))[0] > -np.inf:
        return REPEATED
    old = probe(log, change["user"], change["item"], identity_of(log, value, order[0], key))[2]
    is_repeat = old >= 0 and (change["is_undated"] != 0 or order[0] <= log.time[old])
    return REPEATED if is_repeat else STORED


@inner
def _judge_replacement(data: Data, change: Change) -> int:
    """For ratings, trust, deletes and forgets. A superseded removal still takes what is older."""
    order, barred = order_of_change(change), barred_until(data, change)
    held = latest_entry(data, change)
    if is_earlier(order, later(barred, held)):
        return SUPERSEDED
    if order[0] > max(barred[0], held[0]):
        return STORED
    return REPEATED if _repeats_the_last(data, change, held) else STORED


@inner
def _repeats_the_last(data: Data, change: Change, held: Order) -> bool:
    """On a tie: whether the last word on its subject was the very same."""
    kind, order, key = change["kind"], order_of_change(change), removal_key(data, change)
    is_forgotten = _is_tied(data, order, forgotten_until(data, change))
    if kind == FORGET or is_forgotten:
        return bool(kind == FORGET and is_forgotten and held[0] == -np.inf)
    link, announced = link_to(data.announced, key), data.announced
    if link and announced.time[link - 1] == order[0] and kind != DELETE_PAIR:
        return bool(announced.owner[link - 1] == content_of(change))
    if sets_a_value(change):
        log = data.trust.log if kind == TRUST else data.ratings.log
        old = probe(log, change["user"], change["item"], 0)[2]
        return bool(_is_tied(data, order, held) and log.value[old] == change["value"])
    is_again = _is_tied(data, order, removed_at(data, key))
    return bool(is_again and (kind == DELETE_ACTION or (held[0] == -np.inf and not link)))


@inlined
def _is_tied(data: Data, order: Order, other: Order) -> bool:
    """A dry run cannot know the partition, but a resend goes to that of its original."""
    return bool(order[0] == other[0] and (data.is_dry_run != 0 or order[1] == other[1]))
