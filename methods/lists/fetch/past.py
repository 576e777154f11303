"""Turning a workspace's view back: to an earlier time, or to how it would be without some events.

The events are retired in the view's own journal, as deletes are in the writer's. So every read, and
every cache that follows the log, finds just what it would in a model that never had them. Only the
catalogue and the trust statements stay as they are now.
"""

from typing import NamedTuple

import numpy as np

from ....state.compile.jit import inner, kernel
from ....state.compile.struct import Codes, Floats, Ints, lengthened
from ....state.reading.workspace import Workspace
from ....state.tables.adjacency import COLUMNS, Adjacency, entries_of, others_of
from ....state.tables.log import Log, is_live
from ....state.tables.pairs import Pairs
from .events import last_place_of

_SAMPLED_TIMES = 4_096


class Entries(NamedTuple):
    """Of one log, in order of time."""

    entry: Codes
    time: Floats


def newest_entries(pairs: Pairs, count: int) -> Entries:
    """At least the `count` newest current ones, or all; and every one that ties with them."""
    log = pairs.log
    sampled = np.sort(log.time[: log.length : max(log.length // _SAMPLED_TIMES, 1)])[::-1]
    reach = max(2 * count * len(sampled) // max(log.length, 1), 8) * 5 // 8
    while True:
        since = sampled[reach] if reach < len(sampled) else -np.inf
        entries = np.empty(_find_since(log, since, np.empty(0, np.uint32)), np.uint32)
        if len(entries) >= min(count, pairs.count):
            break
        reach *= 2
    _find_since(log, since, entries)
    entries = entries[np.argsort(log.time[entries], kind="stable")]
    return Entries(entries, log.time[entries])


@kernel
def _find_since(log: Log, since: float, entries: Codes) -> int:
    """Count the current entries of this time or later, and fill `entries` as far as it goes."""
    count = 0
    for entry in range(log.length):
        if log.time[entry] >= since and is_live(log, entry):
            if count < len(entries):
                entries[count] = entry
            count += 1
    return count


class Past:
    """It spends the workspace, which no later query gets."""

    def __init__(self, workspace: Workspace, reach: int) -> None:
        """`rewind` can take out up to `reach` events of each kind."""
        workspace.discard()
        self._workspace, self._kinds = workspace, (workspace.ratings, workspace.interactions)
        self.newest = [newest_entries(pairs, reach + 1) for pairs in self._kinds]
        """For the ratings and the interactions: those within reach that are still in the view."""
        for pairs in self._kinds:
            if pairs.count:
                log = pairs.log
                log.retired = lengthened(log.retired[: log.retired_length], log.length)
                # Not a copy: the writer's has the events that it has retired since this view.
                log.allocate(log.length, "retired_at")
                log.retired_at[log.retired[: log.retired_length]] = (
                    np.arange(log.retired_length) + 1
                )
                _own_columns(pairs.by_item)

    def rewind(self, time: float) -> None:
        """Leave only the events before this time."""
        for kind, pairs in enumerate(self._kinds):
            entries, times = self.newest[kind]
            kept = int(times.searchsorted(time))
            if kept < len(entries):
                _rewind(pairs, self._workspace.user_hash, entries[kept:], time)
                self._keep(kind, Entries(entries[:kept], times[:kept]))
        self._workspace.version += 1

    def hide(self, pairs: Pairs, entries: Codes) -> None:
        """Take out these current events, of any time."""
        if len(entries):
            _own_columns(pairs.by_user)
            self._workspace.share_with_profiles()
            _hide(pairs, self._workspace.user_hash, entries)
            kind = self._kinds.index(pairs)
            is_left = pairs.log.retired_at[self.newest[kind].entry] == 0
            self._keep(kind, Entries(*(column[is_left] for column in self.newest[kind])))
            self._workspace.version += 1

    def _keep(self, kind: int, newest: Entries) -> None:
        self.newest[kind], log = newest, self._kinds[kind].log
        log.newest = newest.time[-1] if len(newest.time) else _newest_time(log)


def _own_columns(lists: Adjacency) -> None:
    """A view shares its columns with the writer."""
    end = int((lists.start[: lists.reach] + lists.size[: lists.reach]).max(initial=0))
    for name in COLUMNS:
        setattr(lists, name, lengthened(getattr(lists, name)[:end], end))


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
    for k in range(len(entries) - 1, -1, -1):
        user = pairs.log.user[entries[k]]
        while (
            pairs.by_user.size[user] and pairs.log.time[entries_of(pairs.by_user, user)[-1]] >= time
        ):
            _take_out(pairs, user_hash, user, pairs.by_user.size[user] - 1)


@kernel
def _hide(pairs: Pairs, user_hash: Ints, entries: Codes) -> None:
    for entry in entries:
        user = pairs.log.user[entry]
        _take_out(pairs, user_hash, user, _place_of(pairs.by_user, user, entry))


@inner
def _take_out(pairs: Pairs, user_hash: Ints, user: int, place: int) -> None:
    """The event at this place in the user's list."""
    log, by_user, start = pairs.log, pairs.by_user, pairs.by_user.start[user]
    entry, item = entries_of(by_user, user)[place], others_of(by_user, user)[place]
    is_listed = last_place_of(pairs, item, start + place + 1, start + by_user.size[user]) < 0
    _remove(by_user, user, place, not log.accumulates)
    if is_listed:
        _remove(pairs.by_item, item, _place_of(pairs.by_item, item, entry), not log.accumulates)
        # An item lists each user once, by their newest event.
        earlier = last_place_of(pairs, item, start, start + place) if log.accumulates else -1
        if earlier >= 0:
            _insert(pairs, user_hash, item, by_user.entry[earlier])
    log.retired[log.retired_length], log.retired_at[entry] = entry, log.retired_length + 1
    log.retired_length, pairs.count = log.retired_length + 1, pairs.count - 1
    if not log.accumulates:
        pairs.total -= int(log.value[entry])
        pairs.squares -= int(log.value[entry]) ** 2


@inner
def _place_of(lists: Adjacency, owner: int, entry: int) -> int:
    entries, place = entries_of(lists, owner), lists.size[owner] - 1
    while entries[place] != entry:
        place -= 1
    return int(place)


@inner
def _remove(lists: Adjacency, owner: int, place: int, has_sums: bool) -> None:
    start, size = lists.start[owner], lists.size[owner] - 1
    value = int(lists.value[start + place])
    for at in range(start + place, start + size):
        _copy(lists, at + 1, at)
    lists.size[owner], lists.owners = size, lists.owners - (size == 0)
    if has_sums:
        lists.total[owner] -= value
        lists.squares[owner] -= value * value
        lists.mean[owner] = lists.total[owner] / max(size, 1)


@inner
def _insert(pairs: Pairs, user_hash: Ints, item: int, entry: int) -> None:
    """Into an item's list that has just lost an element: by time, and then by the user's hash."""
    lists, log, start = pairs.by_item, pairs.log, pairs.by_item.start[item]
    at, order = start + lists.size[item], (log.time[entry], user_hash[log.user[entry]])
    while at > start and (log.time[lists.entry[at - 1]], user_hash[lists.other[at - 1]]) > order:
        _copy(lists, at - 1, at)
        at -= 1
    lists.other[at], lists.value[at], lists.entry[at] = log.user[entry], log.value[entry], entry
    lists.owners += lists.size[item] == 0
    lists.size[item] += 1


@inner
def _copy(lists: Adjacency, source: int, target: int) -> None:
    lists.other[target], lists.value[target] = lists.other[source], lists.value[source]
    lists.entry[target] = lists.entry[source]
