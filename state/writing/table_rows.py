"""How the changes to a table's rows reach the logs.

An entry that came from a row has the row's hash as its key, and the time at which its change was
reported as `revised`. One row's changes are in one partition, so they come in order. Between rows,
and against other events, `revised` decides; against a forget, the entry's own time does.

A row with no time of its own keeps that of its insert. If the insert was not seen, or was erased,
its age is unknown, and every forget of its user covers it.
"""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from ...stream.events import PARTITION_STRIDE, Event, Item
from ...stream.mirror import RowDelete, RowEvent, RowTable
from ...stream.table import Table
from ..compile.jit import inlined, inner, kernel
from ..compile.struct import Flags, Floats
from ..data import Company, Data
from ..hashing import mix
from ..tables.log import Log, identity_of, is_live, link_row, probe, retire, row_bucket
from ..tables.markers import is_earlier, mark, marked
from ..tables.vocabulary import NOBODY
from .changes import (
    CHANGE,
    DELETE_RATING,
    INTERACT,
    RATE,
    TAKEN,
    TRUST,
    WITHDRAW_ROW,
    Change,
    Changes,
    encoded,
    pieces_of,
)
from .effects import FROM_A_TOPIC, has_room_for_one, replace_entry, reserve
from .precedence import (
    OF_NO_ROW,
    deleted_at,
    forgotten_until,
    is_of_unknown_age,
    key_of,
    order_of,
    pair_key,
)

# Beside the kinds of change, the kind of marker for a topic's last truncate.
_TRUNCATE = 102


def record_rows(
    data: Data, events: Sequence[RowEvent | RowDelete], partition: int, company: Company
) -> None:
    changes = np.array([_change(data, event, partition) for event in events], CHANGE)
    revised = np.array([event.revised for event in events])
    replaces = np.array([isinstance(one, RowDelete) or one.replaces for one in events], np.uint8)
    undated = np.array([isinstance(one, RowEvent) and one.is_undated for one in events], np.uint8)
    _record_all(data, changes, revised, replaces, undated, company)


def record_row_table(data: Data, rows: RowTable, partition: int, company: Company) -> None:
    changes = np.concatenate(
        [piece.changes for piece in pieces_of(data, [rows.table], partition)], dtype=CHANGE
    )
    changes["key"] = rows.rows
    replaces = np.zeros(len(changes), np.uint8)
    _record_all(data, changes, rows.revised, replaces, rows.is_undated.view(np.uint8), company)


def _record_all(
    data: Data, changes: Changes, revised: Floats, replaces: Flags, undated: Flags, company: Company
) -> None:
    data.resize(company)
    data.has_leftovers = True
    done = 0
    while (done := _record_rows(data, changes, revised, replaces, undated, done)) < len(changes):
        reserve(data, changes[done:], FROM_A_TOPIC)


def truncate(data: Data, revised: float, partition: int) -> list[Item]:
    """Retire the topic's rows, and return the deletes of the items that it described. O(data)."""
    topic = partition // PARTITION_STRIDE
    data.reserve(deleted=2)
    data.has_leftovers = True
    _truncate(data, revised, topic)
    return [
        Item(data.items.names[item], timestamp=revised, deleted=True)
        for item, details in data.catalogue.details.items()
        if any(
            time <= revised and writer // PARTITION_STRIDE == topic
            for time, writer in details.written.values()
        )
    ]


def after_truncate(
    data: Data, events: Iterable[Event | Table], partition: int
) -> Iterator[Event | Table]:
    """An item from before the topic's last truncate may come after it, from another partition."""
    truncated = None
    for event in events:
        yield event
        if isinstance(event, Item) and event.timestamp is not None:
            truncated = truncated or _truncated_at(data, partition // PARTITION_STRIDE)
            if event.timestamp < truncated:
                yield Item(event.item, timestamp=truncated, deleted=True)


def _change(data: Data, event: RowEvent | RowDelete, partition: int) -> tuple[float, ...]:
    if isinstance(event, RowDelete):
        return WITHDRAW_ROW, NOBODY, NOBODY, 0, event.revised, event.row, partition, TAKEN
    time = event.revised if event.event.timestamp is None else event.event.timestamp
    return *encoded(data, event.event), time, event.row, partition, TAKEN


@kernel
def _record_rows(
    data: Data, changes: Changes, revised: Floats, replaces: Flags, undated: Flags, start: int
) -> int:
    """Returns how many there was room for. A change that was broken off can be taken again."""
    for k in range(start, len(changes)):
        if not has_room_for_one(data):
            return k
        change = changes[k]
        topic = change["partition"] // PARTITION_STRIDE
        row = mix(change["key"], topic) or 1
        has_known_age = not undated[k] or _keep_date(data, change, row)
        if replaces[k]:
            is_delete = change["kind"] == WITHDRAW_ROW
            for log in (data.ratings.log, data.interactions.log, data.trust.log):
                if not _withdraw(data, log, row, is_delete):
                    return k
        if change["kind"] == DELETE_RATING or (change["kind"] == TRUST and not change["value"]):
            _delete_if_of_no_row(data, change, revised[k])
        elif change["kind"] != WITHDRAW_ROW and revised[k] >= _truncated_at(data, topic):
            change["key"] = row
            _write(data, change, revised[k], has_known_age)
    return len(changes)


@inner
def _keep_date(data: Data, change: Change, row: int) -> bool:
    """Give the change the time that its row has for this user, if any. True if that is its age."""
    for log in (data.ratings.log, data.interactions.log, data.trust.log):
        link = int(log.last_by_row[row_bucket(log, row)])
        while link:
            entry, link = link - 1, int(log.earlier_by_row[link - 1])
            if log.key[entry] == row and log.user[entry] == change["user"] and is_live(log, entry):
                change["time"] = log.time[entry]
                return not is_of_unknown_age(log, entry)
    return False


@inner
def _truncated_at(data: Data, topic: int) -> float:
    return marked(data.deleted, mix(topic, _TRUNCATE))[0]


@inner
def _withdraw(data: Data, log: Log, row: int, is_delete: bool) -> bool:
    """Retire the row's entries, and unlink the dead ones on the way. False if out of room.

    A deleted row goes on barring what it had overtaken, which may yet come from another partition.
    """
    bucket, later_entry = row_bucket(log, row), -1
    link = int(log.last_by_row[bucket])
    while link:
        entry, link = link - 1, int(log.earlier_by_row[link - 1])
        if log.key[entry] == row and is_live(log, entry):
            if is_delete and not log.accumulates:
                if not has_room_for_one(data):
                    return False
                _mark_deleted(data, log, entry)
            retire(log, entry)
        if is_live(log, entry):
            later_entry = entry
        elif later_entry < 0:
            log.last_by_row[bucket] = link
        else:
            log.earlier_by_row[later_entry] = link
    return True


@inlined
def _mark_deleted(data: Data, log: Log, entry: int) -> None:
    other_hashes = data.user_hash if log.is_between_users else data.item_hash
    user_hash = data.user_hash[log.user[entry]]
    kind = TRUST if log.is_between_users else DELETE_RATING
    key = pair_key(user_hash, other_hashes[log.item[entry]], kind)
    mark(data.deleted, key, user_hash, order_of(log, entry))


@inner
def _write(data: Data, change: Change, revised: float, has_known_age: bool) -> None:
    kind, time, partition = change["kind"], float(change["time"]), int(change["partition"])
    forgotten, deleted = forgotten_until(data, change), deleted_at(data, data.deleted, change)
    if not has_known_age and forgotten[0] > -np.inf:
        return
    if kind == INTERACT:
        log, is_barred = data.interactions.log, time <= max(forgotten[0], deleted[0])
        data.interaction_clock = max(data.interaction_clock, time)
    else:
        log = data.ratings.log if kind == RATE else data.trust.log
        is_forgotten = is_earlier((time, partition), forgotten)
        is_barred = is_forgotten or is_earlier((revised, partition), deleted)
    data.clock = max(data.clock, time)
    identity = identity_of(log, change["value"], time, change["key"])
    slot, tag, old = probe(log, change["user"], change["item"], identity)
    is_rival = old >= 0 and log.key[old] != change["key"]
    if is_barred or (is_rival and is_earlier((revised, partition), order_of(log, old))):
        return
    replace_entry(log, change, slot, tag, old)
    entry = log.length - 1
    log.key[entry], log.has_rows = change["key"], True
    log.revised[entry] = revised if has_known_age else -revised
    link_row(log, entry)


@inner
def _delete_if_of_no_row(data: Data, change: Change, revised: float) -> None:
    """Such as the same rating, loaded from a file before the topic was followed."""
    is_trust, order = change["kind"] == TRUST, (revised, int(change["partition"]))
    if is_earlier(order, forgotten_until(data, change)):
        return
    key = key_of(data, change, OF_NO_ROW + (TRUST if is_trust else RATE))
    mark(data.deleted, key, data.user_hash[change["user"]], order)
    log = data.trust.log if is_trust else data.ratings.log
    old = probe(log, change["user"], change["item"], 0)[2]
    if old >= 0 and not log.revised[old] and not is_earlier(order, order_of(log, old)):
        retire(log, old)


@kernel
def _truncate(data: Data, revised: float, topic: int) -> None:
    mark(data.deleted, mix(topic, _TRUNCATE), 0, (revised, 0))
    for log in (data.ratings.log, data.interactions.log, data.trust.log):
        for entry in range(log.length):
            is_covered = 0 < abs(log.revised[entry]) <= revised and is_live(log, entry)
            if is_covered and log.partition[entry] // PARTITION_STRIDE == topic:
                retire(log, entry)
