"""Turning a workspace's view back: to an earlier time, or to how it would be without some events.

The events are retired in the view's own journal, as deletes are in the writer's. So every read, and
every cache that follows the log, finds just what it would in a model that never had them. Only the
catalogue and the trust statements stay as they are now.
"""

from functools import singledispatch
from typing import NamedTuple

import numpy as np

from ....state.compile.jit import inlined, inner, kernel
from ....state.compile.struct import Codes, Floats, Ints, lengthened, zeros
from ....state.reading.workspace import Workspace
from ....state.tables.adjacency import COLUMNS, Adjacency, entries_of, others_of
from ....state.tables.log import Log, is_live
from ....state.tables.pairs import Pairs
from ....state.tables.vocabulary import NOBODY
from .events import last_place_of

_SAMPLED_TIMES = 4_096
_MOST_TIED = 2_000_000
_NO_CODES = np.empty(0, np.uint32)


class Entries(NamedTuple):
    """Of one log, in order of time."""

    entry: Codes
    time: Floats


def newest_entries(pairs: Pairs, count: int) -> Entries:
    """At least the `count` newest current ones, or all; and every one that ties with them.

    It stops short of a time that millions share.
    """
    log = pairs.log
    sampled = np.sort(log.time[: log.length : max(log.length // _SAMPLED_TIMES, 1)])[::-1]
    reach = max(2 * count * len(sampled) // max(log.length, 1), 8) * 5 // 8
    while True:
        since = sampled[reach] if reach < len(sampled) else -np.inf
        entries = _entries_since(log, since)
        if len(entries) >= min(count, pairs.count):
            break
        reach *= 2
    if len(entries) > _MOST_TIED:
        entries = _entries_since(log, np.nextafter(since, np.inf))
    entries = entries[np.argsort(log.time[entries], kind="stable")]
    return Entries(entries, log.time[entries])


def _entries_since(log: Log, since: float) -> Codes:
    entries = zeros(log.length, _NO_CODES.dtype)
    return entries[: _find_since(log, since, entries)]


@kernel
def _find_since(log: Log, since: float, entries: Codes) -> int:
    """Writes the current entries of this time or later, and counts them."""
    count = 0
    for entry in range(log.length):
        if log.time[entry] >= since and is_live(log, entry):
            entries[count] = entry
            count += 1
    return count


class Past:
    """It spends the workspace, which no later query gets."""

    def __init__(self, workspace: Workspace, reach: int, until: float = np.inf) -> None:
        """It begins just before `until`. `rewind` can take out `reach` more events of each kind."""
        workspace.discard()
        self._workspace, self._kinds = workspace, (workspace.ratings, workspace.interactions)
        self.newest: list[Entries] = []
        """For the ratings and the interactions: those within reach that are still in the view."""
        for pairs in self._kinds:
            log = pairs.log
            if pairs.count:
                _own_journal(log)
                _own_columns(pairs.by_item)
                pairs.by_item.allocate(len(pairs.by_item.size), "pending")
                if until <= log.newest:
                    _rewind(pairs, workspace.user_hash, _entries_since(log, until), until)
            self.newest.append(newest_entries(pairs, reach + 1))
        for kind, newest in enumerate(self.newest):
            self._keep(kind, newest)

    def rewind(self, time: float) -> None:
        """Leave only the events before this time."""
        for kind, pairs in enumerate(self._kinds):
            entries, times = self.newest[kind]
            kept = int(times.searchsorted(time))
            if kept < len(entries):
                _rewind(pairs, self._workspace.user_hash, entries[kept:], time)
                self._keep(kind, Entries(entries[:kept], times[:kept]))

    def hide(self, pairs: Pairs, entries: Codes) -> None:
        """Take out these current events, of any time."""
        if len(entries):
            if not pairs.by_user.is_private:
                _own_columns(pairs.by_user)
                self._workspace.share_with_profiles()
            _hide(pairs, self._workspace.user_hash, entries)
            kind = self._kinds.index(pairs)
            is_left = pairs.log.retired_at[self.newest[kind].entry] == 0
            self._keep(kind, Entries(*(column[is_left] for column in self.newest[kind])))

    def _keep(self, kind: int, newest: Entries) -> None:
        self.newest[kind], log = newest, self._kinds[kind].log
        log.newest = newest.time[-1] if len(newest.time) else _newest_time(log)
        self._workspace.version += 1


@singledispatch
def past_of(workspace: Workspace, reach: int, until: float) -> Past:
    return Past(workspace, reach, until)


@singledispatch
def newest_times(workspace: Workspace, count: int) -> Floats:
    """Those of the `newest_entries` of both kinds, in order."""
    kinds = workspace.ratings, workspace.interactions
    return np.sort(np.concatenate([newest_entries(pairs, count).time for pairs in kinds]))


def _own_columns(lists: Adjacency) -> None:
    """A view shares its columns with the writer, who spares them until it has replaced one."""
    own = Adjacency()
    for name in (*COLUMNS, "start", "size", "reach"):
        setattr(own, name, getattr(lists, name))
    own.repack(_NO_CODES)
    for name in (*COLUMNS, "start", "is_private"):
        setattr(lists, name, getattr(own, name))


def _own_journal(log: Log) -> None:
    log.retired = lengthened(log.retired[: log.retired_length], log.length)
    # Not a copy: the writer's has the events that it has retired since this view.
    log.allocate(log.length, "retired_at")
    log.retired_at[log.retired[: log.retired_length]] = np.arange(log.retired_length) + 1


@kernel
def _newest_time(log: Log) -> float:
    newest = -np.inf
    for entry in range(log.length):
        if is_live(log, entry):
            newest = max(newest, log.time[entry])
    return newest


@kernel
def _rewind(pairs: Pairs, user_hash: Ints, entries: Codes, time: float) -> None:
    """It takes only the last of a user's events, and so writes to no column of `by_user`."""
    first = pairs.log.retired_length
    for k in range(len(entries) - 1, -1, -1):
        user = pairs.log.user[entries[k]]
        while (
            pairs.by_user.size[user] and pairs.log.time[entries_of(pairs.by_user, user)[-1]] >= time
        ):
            _take_out(pairs, user_hash, user, pairs.by_user.size[user] - 1)
    _close_gaps(pairs, pairs.log.retired[first : pairs.log.retired_length])


@kernel
def _hide(pairs: Pairs, user_hash: Ints, entries: Codes) -> None:
    for entry in entries:
        user = pairs.log.user[entry]
        place = pairs.by_user.size[user] - 1
        while entries_of(pairs.by_user, user)[place] != entry:
            place -= 1
        _take_out(pairs, user_hash, user, place)
    _close_gaps(pairs, entries)


@inner
def _take_out(pairs: Pairs, user_hash: Ints, user: int, place: int) -> None:
    """The event at this place in the user's list. It may leave a gap in the item's."""
    log, by_user, start = pairs.log, pairs.by_user, pairs.by_user.start[user]
    entry, item = entries_of(by_user, user)[place], others_of(by_user, user)[place]
    end = start + by_user.size[user]
    # An item lists each user once, by their newest event.
    if not log.accumulates:
        _unlist(pairs, user_hash, entry, -1)
    elif last_place_of(pairs, item, start + place + 1, end) < 0:
        earlier = last_place_of(pairs, item, start, start + place)
        _unlist(pairs, user_hash, entry, int(by_user.entry[earlier]) if earlier >= 0 else -1)
    for at in range(start + place, end - 1):
        _copy(by_user, at + 1, at)
    _shorten(by_user, user, log, entry)
    log.retired[log.retired_length], log.retired_at[entry] = entry, log.retired_length + 1
    log.retired_length, pairs.count = log.retired_length + 1, pairs.count - 1
    if not log.accumulates:
        pairs.total -= int(log.value[entry])
        pairs.squares -= int(log.value[entry]) ** 2


@inner
def _unlist(pairs: Pairs, user_hash: Ints, entry: int, earlier: int) -> None:
    """The user's earlier entry takes over in the item's list. With -1 they leave a gap."""
    lists, log, item = pairs.by_item, pairs.log, pairs.log.item[entry]
    start = lists.start[item]
    old = _place_by_order(pairs, user_hash, entry, start, start + lists.size[item])
    if earlier < 0:
        lists.other[old] = NOBODY
        lists.pending[item] = max(lists.pending[item], start + lists.size[item] - old)
        return
    new = _place_by_order(pairs, user_hash, earlier, start, old)
    _shift_up(lists.other[new : old + 1], log.user[earlier])
    _shift_up(lists.value[new : old + 1], log.value[earlier])
    _shift_up(lists.entry[new : old + 1], earlier)


@inner
def _close_gaps(pairs: Pairs, entries: Codes) -> None:
    """Once for each of their items, whose `pending` says how far from the end its gaps reach."""
    lists, log = pairs.by_item, pairs.log
    for entry in entries:
        item = log.item[entry]
        end = lists.start[item] + lists.size[item]
        kept = end - lists.pending[item]
        for at in range(kept, end):
            if lists.other[at] == NOBODY:
                _shorten(lists, item, log, lists.entry[at])
            else:
                _copy(lists, at, kept)
                kept += 1
        lists.pending[item] = 0


@inner
def _place_by_order(pairs: Pairs, user_hash: Ints, entry: int, low: int, high: int) -> int:
    """Where the entry belongs in this part of an item's list. Most are near its end."""
    log, entries, step = pairs.log, pairs.by_item.entry, 1
    while low < high:
        middle = max(high - step, (low + high) // 2)
        if _comes_before(log, user_hash, entries[middle], entry):
            low = middle + 1
        else:
            high, step = middle, min(2 * step, high)
    return high


@inlined
def _comes_before(log: Log, user_hash: Ints, one: int, other: int) -> bool:
    if log.time[one] != log.time[other]:
        return bool(log.time[one] < log.time[other])
    return bool(user_hash[log.user[one]] < user_hash[log.user[other]])


@inner
def _shorten(lists: Adjacency, owner: int, log: Log, entry: int) -> None:
    size, value = lists.size[owner] - 1, int(log.value[entry])
    lists.size[owner], lists.owners = size, lists.owners - (size == 0)
    if not log.accumulates:
        lists.total[owner] -= value
        lists.squares[owner] -= value * value
        lists.mean[owner] = lists.total[owner] / max(size, 1)


@inlined
def _shift_up(column: np.ndarray, first: int) -> None:
    for at in range(len(column) - 1, 0, -1):
        column[np.uint64(at)] = column[np.uint64(at - 1)]
    column[0] = first


@inlined
def _copy(lists: Adjacency, source: int, target: int) -> None:
    lists.other[target], lists.value[target] = lists.other[source], lists.value[source]
    lists.entry[target] = lists.entry[source]
