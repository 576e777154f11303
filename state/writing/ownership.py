"""Gives ratings and interactions to the users whose they are after all merges.

An entry that is not with its sender has that id's hash as its `sender`. Where it belongs follows
from the current merges, deletes and forgets alone, so their order of arrival does not matter.
"""

from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

import numpy as np

from ...stream.extras import EXTRAS
from ...stream.merges import ERASED, path_of
from ..compile.jit import brief_kernel
from ..data import Data
from ..hashing import id_hash
from ..tables.log import ACTION_BITS, Log, erase, has_room, link_row
from ..tables.markers import is_earlier, marked, order_at
from ..tables.merges import Sent
from .changes import CHANGE, INTERACT, RATE, Changes, action_code
from .effects import log_for, put_entry
from .precedence import barred_until, deleted_at, moment_key

_NO_ENTRY = -1


class _Found(NamedTuple):
    sent: Sent
    holder: str | None = None
    entry: int = _NO_ENTRY
    """Where it is live."""


def reassign(
    data: Data,
    user: str,
    items: Collection[int] | None,
    refused: dict[str, list[Sent]] | None = None,
) -> None:
    """Settle what may have passed this id: the events about these items, or about all.

    `refused` has, by id, the events that the time rule has just turned away. Those that this
    settles are taken out of it.
    """
    if items is not None and not items:
        return
    data.has_leftovers, holders = True, _with_those_merged_into(data, user)
    hidden: dict[str, list[Sent]] = {holder: [] for holder in holders}
    found = []
    for holder in holders:
        for sent in data.identity(holder).hidden:
            if items is None or data.items.find(sent.item) in items:
                found.append(_Found(sent))
            else:
                hidden[holder].append(sent)
    found += [one for holder in holders for one in _entries_of(data, holder, items)]
    # One that lost only to another id's event may yet count.
    for holder in holders:
        if refused and holder in refused:
            rivals = {_subject(one.sent) for one in found if one.sent.sender != holder}
            found = [_Found(sent) for sent in refused[holder] if _subject(sent) in rivals] + found
            refused[holder] = [sent for sent in refused[holder] if _subject(sent) not in rivals]
    winners, losers = _judged(data, found)

    staying = {id(one) for owner, one in winners if one.holder == owner}
    for one in found:
        if one.entry != _NO_ENTRY and id(one) not in staying:
            _erase(_log_of(data, one.sent), one.entry)
    for owner, one in winners:
        if one.holder != owner:
            _put(data, owner, one.sent)
    for owner, sent in losers:
        # A table's row could no longer be withdrawn.
        if not sent.revised and (sent.action is None or sent.time >= data.horizon):
            hidden.setdefault(owner, list(data.identity(owner).hidden)).append(sent)
    for holder, events in hidden.items():
        if events or data.identity(holder).hidden:
            data.set_identity(holder, data.identity(holder)._replace(hidden=tuple(events)))


def forgotten_at(data: Data, user: str) -> float:
    if not data.forgotten.length:
        return -np.inf
    return order_at(data.forgotten, int(data.forgotten_links([user])[0]))[0]


def sent_of(data: Data, sender: str, record: Any, extras: dict[str, float]) -> Sent:
    """From a change, or from an entry's fields by the same names."""
    number, action, key = int(record["value"]), None, int(record["key"])
    if record["kind"] == INTERACT:
        number, code = divmod(number, 1 << ACTION_BITS)
        action = data.actions.names[code]
    order, revised = (float(record["time"]), int(record["partition"])), float(record["revised"])
    about = sender, data.items.names[record["item"]], action, number
    extras = {name: value for name, value in extras.items() if value}
    return Sent(*about, *order, key if action or revised else 0, revised, extras)


def _with_those_merged_into(data: Data, user: str) -> list[str]:
    users = [user]
    for name in users:
        users += {link.user for link in data.identity(name).links} - {ERASED, *users}
    return users


def _entries_of(data: Data, holder: str, items: Collection[int] | None) -> Iterator[_Found]:
    """The live ones, and the inherited ones that this write has retired. It erases dead ones."""
    for kind, log in (RATE, data.ratings.log), (INTERACT, data.interactions.log):
        if not log.length:
            continue
        entries = log.entries_of(data.users.find(holder))
        if items is not None and len(entries):
            entries = entries[np.isin(log.item[entries], list(items))]
        names = ("item", "value", "time", "partition", "key", "revised", "sender", "retired_at")
        extras = list(filter(log.has, EXTRAS))
        columns = [getattr(log, name)[entries].tolist() for name in (*names, *extras)]
        for entry, *values in zip(entries.tolist(), *columns, strict=True):
            record = dict(zip((*names, *extras), values, strict=True)) | {"kind": kind}
            is_inherited = record["sender"] != 0
            sender = data.merges.name_by_hash.get(record["sender"], ERASED)
            own_extras = {name: record[name] for name in extras}
            sent = sent_of(data, sender if is_inherited else holder, record, own_extras)
            if not record["retired_at"]:
                yield _Found(sent, holder, entry)
            elif is_inherited and record["retired_at"] > log.sealed_retired and not sent.revised:
                _erase(log, entry)
                yield _Found(sent)
            elif is_inherited or _path_of(data, sent) != [holder]:
                _erase(log, entry)  # Or it would outlast the erasure of its owner.


def _path_of(data: Data, sent: Sent) -> list[str]:
    return path_of(sent.sender, sent.time, lambda name: data.identity(name).links)


def _subject(sent: Sent) -> tuple[Any, ...]:
    """A user has one entry for each."""
    if sent.action is None:
        return (sent.item,)
    return sent.item, sent.key or (sent.action, sent.number, sent.time)


def _order(sent: Sent) -> tuple[float, int]:
    return abs(sent.revised) or sent.time, sent.partition


def _judged(
    data: Data, found: list[_Found]
) -> tuple[list[tuple[str, _Found]], list[tuple[str, Sent]]]:
    """With their owners: the events that count, and those that another id's event overrules."""
    # Of one sender's events about one subject the newest is left. On a tie that is the one still
    # with its sender, which has only just come.
    in_order = sorted(found, key=lambda one: (_order(one.sent), one.holder == one.sent.sender))
    newest = {(one.sent.sender, _subject(one.sent)): one for one in in_order}
    rivals: dict[tuple[Any, ...], list[_Found]] = {}
    losers = []
    for one in newest.values():
        sent, path = one.sent, _path_of(data, one.sent)
        if [one.holder] != path:
            is_erased = ERASED in path or any(sent.time <= forgotten_at(data, it) for it in path)
            if is_erased or _is_deleted(data, sent.sender, sent):
                continue
            if any(_is_deleted(data, name, sent) for name in path[1:] if name != sent.sender):
                losers.append((path[-1], sent))
                continue
        rivals.setdefault((path[-1], _subject(sent)), []).append(one)
    winners = []
    for (owner, _), some in rivals.items():
        some.sort(key=lambda one: (_order(one.sent), one.sent.sender == owner, one.sent.sender))
        winners.append((owner, some[-1]))
        losers += [(owner, one.sent) for one in some[:-1]]
    return winners, losers


def _log_of(data: Data, sent: Sent) -> Log:
    return data.ratings.log if sent.action is None else data.interactions.log


def _change_of(data: Data, user: str, sent: Sent) -> Changes:
    kind, value = RATE, sent.number
    if sent.action is not None:
        kind, value = INTERACT, value << ACTION_BITS | action_code(data, sent.action)
    changes = np.zeros(1, CHANGE)
    pair = data.users.add(user), data.items.add(sent.item)
    fields = ["kind", "user", "item", "value", "time", "partition", "key", "revised"]
    values = kind, *pair, value, sent.time, sent.partition, sent.key, sent.revised
    for name, given in zip(fields, values, strict=True):
        changes[name] = given
    data.resize()
    return changes


def _is_deleted(data: Data, user: str, sent: Sent) -> bool:
    has_deletes = data.deleted.length or data.expiring.length
    return bool(has_deletes and _is_covered(data, _change_of(data, user, sent)))


def _put(data: Data, owner: str, sent: Sent) -> None:
    log, changes = _log_of(data, sent), _change_of(data, owner, sent)
    while not _append(data, changes):
        data.reserve()
    columns = sent.extras | ({} if sent.sender == owner else {"sender": id_hash(sent.sender)})
    for name, value in columns.items():
        getattr(log, name)[log.length - 1] = value
        data.note_extra(log, name)


@brief_kernel
def _is_covered(data: Data, changes: Changes) -> bool:
    """Whether its user has deleted it. Arrival cannot settle a tie here, so the delete wins."""
    change = changes[0]
    order = abs(change["revised"]) or float(change["time"]), int(change["partition"])
    barred = deleted_at(data, change) if change["revised"] else barred_until(data, change)
    if change["kind"] != INTERACT:
        return not is_earlier(barred, order)
    exact = marked(data.expiring, moment_key(data, change))
    return bool(change["time"] <= barred[0] or change["time"] == exact[0])


@brief_kernel
def _append(data: Data, changes: Changes) -> bool:
    """Writes the entry, unless its log lacks the room."""
    change = changes[0]
    log = log_for(data, change)
    if not has_room(log):
        return False
    put_entry(log, change, change["key"])
    if change["revised"]:
        log.has_rows, log.revised[log.length - 1] = True, change["revised"]
        link_row(log, log.length - 1)
    return True


@brief_kernel
def _erase(log: Log, entry: int) -> None:
    """Retires the entry, and writes it among the log's erased ones."""
    erase(log, entry)
