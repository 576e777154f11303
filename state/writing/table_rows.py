"""How the changes to a table's rows reach the logs.

An entry that came from a row has the row's hash as its key, and the time at which its change was
reported as `revised`. One row's changes are in one partition, so they come in order. Between rows,
and against other events, `revised` decides; against a forget, the entry's own time does.

A row with no time of its own keeps that of its insert. If the insert was not seen, or was erased,
its age is unknown, and every forget of its user covers it.
"""

import numpy as np

from ...stream.events import PARTITION_STRIDE
from ..compile.jit import inlined, inner, kernel
from ..data import Data
from ..hashing import mix
from ..tables.log import Log, identity_of, is_live, link_row, probe, retire, row_bucket
from ..tables.markers import can_mark, is_earlier, mark, marked
from ..tables.vocabulary import NOBODY
from .changes import (
    DELETE_RATING,
    DESCRIBE,
    FURTHER_TABLES,
    INTERACT,
    PARTITIONS_A_TABLE,
    RATE,
    REPLACES_LINE,
    TRUNCATE,
    TRUST,
    WITHDRAW_ROW,
    Change,
    Changes,
)
from .effects import has_room_for, log_for, put_entry
from .precedence import (
    OF_NO_ROW,
    deleted_at,
    forgotten_until,
    is_of_unknown_age,
    key_of,
    order_of,
    pair_key,
)

# Beside the kinds of change, the kind of marker for a table's last truncate.
_TRUNCATED = 102


@kernel
def record_rows(data: Data, changes: Changes, now: float) -> int:
    """Writes the logs and markers. Returns how many there was room for.

    A change that was broken off can be taken again.
    """
    data.has_leftovers = True
    for k in range(len(changes)):
        change = changes[k]
        if not has_room_for(data, change):
            return k
        kind, revised = change["kind"], change["revised"]
        table = table_of(change["partition"])
        if kind == TRUNCATE:
            _truncate(data, revised, table)
            continue
        row = mix(change["key"], change["partition"] // PARTITION_STRIDE) or 1
        if kind == DESCRIBE or (change["if_present"] and not _is_present(data, row)):
            continue
        has_known_age = not change["is_undated"] or _keep_date(data, change, row)
        if change["replaces"]:
            item = change["item"] if change["replaces"] == REPLACES_LINE else NOBODY
            for log in (data.ratings.log, data.interactions.log, data.trust.log):
                if not _withdraw(data, log, row, item, kind == WITHDRAW_ROW):
                    return k
        if kind == DELETE_RATING or (kind == TRUST and not change["value"]):
            _delete_if_of_no_row(data, change, revised)
        elif kind != WITHDRAW_ROW and revised >= truncated_at(data, table):
            _write(data, change, row, has_known_age)
    return len(changes)


@inlined
def table_of(partition: int) -> int:
    """A number for the table whose row an entry came from. A topic's first has the topic's."""
    if partition % PARTITION_STRIDE < FURTHER_TABLES:
        return partition // PARTITION_STRIDE
    return -(partition // PARTITIONS_A_TABLE)


@inner
def _is_present(data: Data, row: int) -> bool:
    for log in (data.ratings.log, data.interactions.log, data.trust.log):
        link = int(log.last_by_row[row_bucket(log, row)])
        while link:
            if log.key[link - 1] == row and is_live(log, link - 1):
                return True
            link = int(log.earlier_by_row[link - 1])
    return False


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
def truncated_at(data: Data, table: int) -> float:
    return marked(data.deleted, mix(table, _TRUNCATED))[0]


@inner
def _withdraw(data: Data, log: Log, row: int, item: int, is_delete: bool) -> bool:
    """Retire the row's entries, or an item's of them, and unlink the dead. False if out of room.

    A deleted row goes on barring what it had overtaken, which may yet come from another partition.
    """
    bucket, later_entry = row_bucket(log, row), -1
    link = int(log.last_by_row[bucket])
    while link:
        entry, link = link - 1, int(log.earlier_by_row[link - 1])
        is_meant = log.key[entry] == row and (item == NOBODY or log.item[entry] == item)
        if is_meant and is_live(log, entry):
            if is_delete and not log.accumulates:
                if not can_mark(data.deleted, 1):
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
def _write(data: Data, change: Change, row: int, has_known_age: bool) -> None:
    time, revised, partition = float(change["time"]), change["revised"], int(change["partition"])
    forgotten, deleted = forgotten_until(data, change), deleted_at(data, change)
    if not has_known_age and forgotten[0] > -np.inf:
        return
    if change["kind"] == INTERACT:
        is_barred = time <= max(forgotten[0], deleted[0])
        data.interaction_clock = max(data.interaction_clock, time)
    else:
        is_forgotten = is_earlier((time, partition), forgotten)
        is_barred = is_forgotten or is_earlier((revised, partition), deleted)
    data.clock, log = max(data.clock, time), log_for(data, change)
    identity = identity_of(log, change["value"], time, row)
    old = probe(log, change["user"], change["item"], identity)[2]
    is_rival = old >= 0 and log.key[old] != row
    if is_barred or (is_rival and is_earlier((revised, partition), order_of(log, old))):
        return
    put_entry(log, change, row)
    log.has_rows, log.revised[log.length - 1] = True, revised if has_known_age else -revised
    link_row(log, log.length - 1)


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


@inner
def _truncate(data: Data, revised: float, table: int) -> None:
    """Retire the table's rows. O(the data)."""
    mark(data.deleted, mix(table, _TRUNCATED), 0, (revised, 0))
    for log in (data.ratings.log, data.interactions.log, data.trust.log):
        for entry in range(log.length):
            is_covered = 0 < abs(log.revised[entry]) <= revised and is_live(log, entry)
            if is_covered and table_of(log.partition[entry]) == table:
                retire(log, entry)
