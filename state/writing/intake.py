"""A service's intake: giving events the times under which every replica will take them.

Nothing is applied here. An event with no time is dated now, or just after what it replaces if a
fast clock has dated that later. Known repeats are dropped, and so are events that can have no
effect: on a compacted topic they would displace the newer record.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import msgspec
import numpy as np

from ...stream.events import Event, Item
from ...stream.table import Table
from ..compile.jit import inlined, inner, kernel
from ..data import Data
from ..hashing import id_hash, mix
from ..tables.markers import Markers, Order, mark, marked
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
    Change,
    Changes,
    Piece,
)
from .effects import TICK
from .precedence import (
    barred_until,
    deleted_at,
    is_first_sight,
    is_fresh_forget,
    is_new_and_of_this_second,
    key_of,
    present_from,
    receipt_key,
    standing,
)

# These still remove whatever is older than they are.
_PARTLY_SUPERSEDED = (DELETE_ACTION, DELETE_PAIR, FORGET)
_MARKS_A_CHANGE = 4
# Beside the kinds of change, the kind of marker for a user's latest event.
_ANY_OF_USER = 101


class Dated(NamedTuple):
    events: list[Event | Table]
    superseded: int
    """How many of those that were sent a newer event has already overtaken."""


def dated(data: Data, pieces: list[Piece], now: float) -> Dated:
    rows = sum(len(piece.changes) for piece in pieces)
    events: list[Event | Table] = []
    earlier, item_times, item_ids = Markers(), dict[str, float](), dict[str, str | None]()
    earlier.reserve(_MARKS_A_CHANGE * rows)
    data.receipts.reserve(rows + 1)
    data.has_leftovers, superseded = True, 0
    for changes, given in pieces:
        _date_all(data, changes, earlier, now)
        if isinstance(given, list):
            _keep_row_updates(data, changes, given, item_ids)
            events += _dated_run(data, changes, given, item_times, now)
        else:
            is_new = changes["outcome"] == TAKEN
            events.append(replace(given, timestamps=changes["time"].copy())[is_new])
        superseded += int(np.count_nonzero(changes["outcome"] == SUPERSEDED))
    return Dated(events, superseded)


def item_order(data: Data, item: int, event: Item, order: Order, now: float) -> Order:
    """The order under which an item's event is applied: its own, or the last of its second."""
    if not _is_new_item_of_this_second(data, event, now):
        return order
    details = data.catalogue[item]
    orders = [order, details.deleted or order, *details.written.values()]
    return max(one for one in orders if one[0] < order[0] + 1)


def _is_new_item_of_this_second(data: Data, event: Item, now: float) -> bool:
    time = event.timestamp
    if time is None or time % 1 != 0 or time < present_from(data, now):
        return False
    data.receipts.reserve(1)
    content = id_hash(msgspec.json.encode(event, order="sorted").decode())
    return is_first_sight(data.receipts, content, float(time))


def _keep_row_updates(
    data: Data, changes: Changes, run: list[Event], last_ids: dict[str, str | None]
) -> None:
    """An item event that has the id of the item's last one is never a repeat."""
    for k, event in enumerate(run):
        if isinstance(event, Item):
            change = changes[k]
            if event.id == last_ids.get(event.item, data.catalogue[int(change["item"])].event_id):
                change["outcome"] = TAKEN
            if change["outcome"] == TAKEN:
                last_ids[event.item] = event.id


def _dated_run(
    data: Data, changes: Changes, run: list[Event], item_times: dict[str, float], now: float
) -> Iterator[Event | Table]:
    found = (changes[field].tolist() for field in ("kind", "time", "outcome"))
    for k, (event, kind, time, outcome) in enumerate(zip(run, *found, strict=True)):
        if outcome == REPEAT or (outcome == SUPERSEDED and kind not in _PARTLY_SUPERSEDED):
            continue
        if isinstance(event, Item):
            written = data.catalogue.written_at(data.items.find(event.item), event)
            latest = max([*written, item_times.get(event.item, -np.inf)])
            is_new = _is_new_item_of_this_second(data, event, now)
            if event.timestamp is None or (is_new and time < latest < time + 1):
                time = max(time, latest + TICK)
            elif written and time < min(written):
                changes["outcome"][k] = SUPERSEDED
                continue
            item_times[event.item] = max(time, item_times.get(event.item, time))
        yield event if time == event.timestamp else msgspec.structs.replace(event, timestamp=time)


@kernel
def _date_all(data: Data, changes: Changes, earlier: Markers, now: float) -> None:
    """`earlier` stands for the events of the same request, which are not yet applied."""
    for k in range(len(changes)):
        change = changes[k]
        if change["key"] and _has_receipt(data, change, earlier, now):
            change["outcome"] = REPEAT
        elif change["kind"] != DESCRIBE:
            _date_one(data, change, earlier, now)
            _note(data, change, earlier)
        if change["kind"] == DESCRIBE and np.isnan(change["time"]):
            change["time"] = now


@inner
def _has_receipt(data: Data, change: Change, earlier: Markers, now: float) -> bool:
    key, time = receipt_key(data, change), now if np.isnan(change["time"]) else change["time"]
    is_known = time <= marked(data.receipts, key)[0] or marked(earlier, key)[0] > -np.inf
    mark(earlier, key, 0, (now, 0))
    return bool(is_known)


@inner
def _date_one(data: Data, change: Change, earlier: Markers, now: float) -> None:
    time, kind = change["time"], change["kind"]
    latest = max(standing(data, change)[0], _latest_in_request(data, change, earlier))
    if np.isnan(time):
        # Interactions of one moment would be repeats of each other, and have no order.
        if kind == INTERACT:
            now = data.last_stamp = max(now, data.last_stamp + TICK)
            if latest >= now:
                latest = data.last_late_stamp = max(latest, data.last_late_stamp) + TICK
        change["time"] = max(now, latest + TICK)
        return
    is_lifted = is_new_and_of_this_second(data, change, now) and time <= latest < time + 1
    if latest >= time and (is_lifted or is_fresh_forget(data, change, now)):
        change["time"] = latest + TICK
    elif time < latest or (kind == INTERACT and time == barred_until(data, change)[0]):
        change["outcome"] = SUPERSEDED


@inlined
def _user_key(data: Data, user: int, kind: int) -> int:
    return mix(data.user_hash[user], kind)


@inner
def _latest_in_request(data: Data, change: Change, earlier: Markers) -> float:
    kind, user = change["kind"], change["user"]
    if kind == FORGET:
        return marked(earlier, _user_key(data, user, _ANY_OF_USER))[0]
    latest = deleted_at(data, earlier, change)[0]
    latest = max(latest, marked(earlier, _user_key(data, user, FORGET))[0])
    if kind == TRUST:
        latest = max(latest, marked(earlier, _user_key(data, change["item"], FORGET))[0])
    if kind in (DELETE_ACTION, DELETE_PAIR):
        latest = max(latest, marked(earlier, key_of(data, change, INTERACT))[0])
    return latest


@inner
def _note(data: Data, change: Change, earlier: Markers) -> None:
    kind, user, order = change["kind"], change["user"], (float(change["time"]), 0)
    mark(earlier, _user_key(data, user, _ANY_OF_USER), 0, order)
    if kind == FORGET:
        mark(earlier, _user_key(data, user, FORGET), 0, order)
        return
    # A rating overtakes the same events as its delete would.
    mark(earlier, key_of(data, change, DELETE_RATING if kind == RATE else kind), 0, order)
    if kind == TRUST:
        mark(earlier, _user_key(data, change["item"], _ANY_OF_USER), 0, order)
