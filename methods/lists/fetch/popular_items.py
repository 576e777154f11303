"""The items with the most recent users, at a few half-lives.

Decay does not change their order as time passes. So the leaders follow the log item by item, when a
query next reads them, and all items are passed over only when too few leaders are left. A new
workspace starts from the leaders that another has left.
"""

import math
from typing import Any

import numpy as np

from ....state.compile.jit import inlined, inner
from ....state.compile.prefetch import prefetch, prefetch_each
from ....state.compile.struct import Codes, Flags, Floats, Ints, Struct
from ....state.derived.cursor import Cursor, is_behind, move_to_end, newly_retired
from ....state.reading.workspace import Workspace
from ....state.tables.adjacency import entries_of
from ....state.tables.fetcher import POPULAR_ITEMS, fetch, want
from .events import user_count
from .item_stats import (
    DECAY_RATES,
    DECAYED,
    HALF_LIVES,
    LAST_TIME,
    ItemStats,
    current_stats,
    drop_stats,
    group_size,
)
from .reader import Reader

RANKED_HALF_LIVES = tuple(map(list(HALF_LIVES).index, ("hour", "day", "week")))
LEADERS = 64
"""So many are read of each ranking."""
_ROOM = 2 * LEADERS
_RANKINGS = len(RANKED_HALF_LIVES)
_LAST_EVENTS = 1_024
_WRITES_BETWEEN_COPIES = 32
_RANKING_ARRAYS = "size", "is_complete", "item", "key"
_ITEMS_AHEAD, _TIMES_AHEAD = 4, 4
_FAR_BELOW, _ROUNDING, _LEAST_SHARE = 0.8, 1e-6, 1e-300


class PopularItems(Struct):
    """A ranking for each of `RANKED_HALF_LIVES`, at `ranking * _ROOM`, best first.

    Every item that is not in a ranking comes after its last.
    """

    stats: ItemStats
    ratings: Cursor
    interactions: Cursor
    size: Ints
    is_complete: Flags
    """By ranking: it has every item that anybody chose."""
    item: Codes
    key: Floats
    ceiling: Floats
    """At `item * _RANKINGS`: its keys are no higher. 0 if unknown.

    A view that is turned back keeps losing its leaders, and these make the next ones quick to find.
    """
    fetched_version: int
    """On a cluster, the workspace's version when the shards' rankings were last merged here."""

    def __init__(self, workspace: Workspace) -> None:
        self.stats = ItemStats()
        self.ratings = Cursor(workspace.ratings.log)
        self.interactions = Cursor(workspace.interactions.log)
        for cursor in self.ratings, self.interactions:
            cursor.seen, cursor.retired_seen = cursor.log.length, cursor.log.retired_length
        self.allocate(_RANKINGS, "size", "is_complete")
        self.allocate(_RANKINGS * _ROOM, "item", "key")
        self._workspace, self._next_copy = workspace, 0
        if workspace.generation and PopularItems in workspace.shared:
            self._start_from(*workspace.shared[PopularItems])

    def _start_from(self, positions: list[tuple[int, int]], arrays: dict[str, Any]) -> None:
        cursors = list(zip((self.ratings, self.interactions), positions, strict=True))
        if all(seen <= it.seen and retired <= it.retired_seen for it, (seen, retired) in cursors):
            for cursor, position in cursors:
                cursor.seen, cursor.retired_seen = position
            for name, array in arrays.items():
                getattr(self, name)[:] = array

    def leave_copy(self) -> None:
        """Now and then, after an update. A workspace that was turned back leaves none."""
        workspace = self._workspace
        if workspace.version >= self._next_copy and workspace.generation:
            positions = [(it.seen, it.retired_seen) for it in (self.ratings, self.interactions)]
            arrays = {name: getattr(self, name).copy() for name in _RANKING_ARRAYS}
            workspace.shared[PopularItems] = positions, arrays
            self._next_copy = workspace.version + _WRITES_BETWEEN_COPIES

    def ranked(self, ranking: int) -> tuple[Codes, Floats]:
        """Its leaders, and their keys."""
        items = leaders_of(self, ranking)
        return items, self.key[ranking * _ROOM :][: len(items)]

    def replace(self, ranking: int, items: Codes, keys: Floats) -> None:
        """Make the best of these its leaders."""
        best = items[np.lexsort((self._workspace.item_hash[items], keys))[::-1][:LEADERS]]
        self.item[ranking * _ROOM :][: len(best)], self.size[ranking] = best, len(best)

    def resize(self, items: int) -> None:
        self.grow(items * _RANKINGS, "ceiling")


@inlined
def leaders_of(popular: PopularItems, ranking: int) -> Codes:
    return popular.item[ranking * _ROOM : ranking * _ROOM + min(popular.size[ranking], LEADERS)]


@inner
def want_popular(popular: PopularItems, reader: Reader) -> None:
    """On a cluster, each shard ranks its own items."""
    workspace = reader.workspace
    if workspace.is_remote and popular.fetched_version != workspace.version:
        _forget_changed(popular)
        move_to_end(popular.ratings)
        move_to_end(popular.interactions)
        want(workspace.fetcher, POPULAR_ITEMS, 0, 0.0)


@inner
def _forget_changed(popular: PopularItems) -> int:
    changes = 0
    for cursor in popular.ratings, popular.interactions:
        if is_behind(cursor):
            for entry in range(cursor.seen, cursor.log.length):
                _forget(popular, cursor.log.item[entry])
            for entry in newly_retired(cursor):
                _forget(popular, cursor.log.item[entry])
            changes += cursor.log.length - cursor.seen + len(newly_retired(cursor))
    return changes


@inner
def update_popular(popular: PopularItems, reader: Reader) -> None:
    """Bring the rankings, and the cache of `stats`, up to the logs."""
    workspace = reader.workspace
    if workspace.is_remote:
        want_popular(popular, reader)
        if popular.fetched_version != workspace.version:
            fetch(workspace.fetcher, POPULAR_ITEMS, 0, 0.0)
        return
    changes = _forget_changed(popular)
    items = max(workspace.ratings.by_item.reach, workspace.interactions.by_item.reach)
    is_enough = changes <= _ROOM + items // 2
    for cursor in popular.ratings, popular.interactions:
        if is_enough:
            for entry in range(cursor.seen, cursor.log.length):
                _move(popular, reader, cursor.log.item[entry])
            for entry in newly_retired(cursor):
                _move(popular, reader, cursor.log.item[entry])
        move_to_end(cursor)
    has_room = False
    for ranking in range(_RANKINGS):
        if not (is_enough and (popular.size[ranking] >= LEADERS or popular.is_complete[ranking])):
            popular.size[ranking], popular.is_complete[ranking], has_room = 0, True, True
    if has_room:
        # Most leaders are among the last events, and few other items then need measuring.
        for log in workspace.ratings.log, workspace.interactions.log:
            for item in log.item[max(log.length - _LAST_EVENTS, 0) : log.length]:
                _enter(popular, reader, int(item))
        for item in range(items - 1, 0, -1):  # New items have high codes, and often lead.
            _expect(workspace, item)
            _enter(popular, reader, item)


@inlined
def _expect(workspace: Workspace, item: int) -> None:
    """Ask for the last entries of an item that comes soon, and then for their times."""
    for pairs in workspace.ratings, workspace.interactions:
        if pairs.count and item > 2 * _ITEMS_AHEAD:
            lists, far = pairs.by_item, item - 2 * _ITEMS_AHEAD
            prefetch(lists.entry, lists.start[far] + lists.size[far] - 1)
            prefetch_each(pairs.log.time, entries_of(lists, item - _ITEMS_AHEAD)[-_TIMES_AHEAD:])


@inlined
def _forget(popular: PopularItems, item: int) -> None:
    drop_stats(popular.stats, item)
    popular.ceiling[item * _RANKINGS : (item + 1) * _RANKINGS] = 0


@inner
def _move(popular: PopularItems, reader: Reader, item: int) -> None:
    for ranking in range(_RANKINGS):
        first, kept = ranking * _ROOM, ranking * _ROOM
        for place in range(first, first + popular.size[ranking]):
            other = popular.item[place]
            popular.item[kept], popular.key[kept] = other, popular.key[place]
            kept += other != item
        popular.size[ranking] = kept - first
    _enter(popular, reader, item)


@inlined
def _enter(popular: PopularItems, reader: Reader, item: int) -> None:
    """Put an item into the rankings where it belongs and is missing."""
    for ranking in range(_RANKINGS):
        size, ceiling = popular.size[ranking], popular.ceiling[item * _RANKINGS + ranking]
        if popular.is_complete[ranking]:
            _offer(popular, reader, ranking, item, -math.inf)
        elif size and (not ceiling or ceiling >= popular.key[ranking * _ROOM + size - 1]):
            _offer(popular, reader, ranking, item, popular.key[ranking * _ROOM + size - 1])


@inner
def _offer(popular: PopularItems, reader: Reader, ranking: int, item: int, least: float) -> None:
    """To a ranking that takes no key below `least`."""
    workspace, half_life, key = reader.workspace, RANKED_HALF_LIVES[ranking], -math.inf
    rate, first = DECAY_RATES[half_life], ranking * _ROOM
    if user_count(workspace, item):
        key = _ceiling_below(workspace, item, rate, least)
    if key == math.inf:
        if item in popular.item[first : first + popular.size[ranking]]:
            return
        row, key = current_stats(popular.stats, reader, item), -math.inf
        if row[DECAYED + half_life]:
            key = rate * row[LAST_TIME] + math.log(row[DECAYED + half_life])
            _insert(popular, workspace.item_hash, ranking, item, key)
    popular.ceiling[item * _RANKINGS + ranking] = key


@inner
def _ceiling_below(workspace: Workspace, item: int, rate: float, key: float) -> float:
    """Infinite if the item may reach this key. For most, the times of a user or two rule that out.

    It adds up the groups that `item_stats` would, as shares of what the key stands for.
    """
    reached = 0.0
    for pairs in workspace.ratings, workspace.interactions:
        entries, newer = entries_of(pairs.by_item, item), 0
        while newer < len(entries) and reached < 1:
            size, left = group_size(newer, len(entries)), len(entries) - newer
            time = pairs.log.time[entries[left - 1 - size // 2]]
            each = math.exp(min(rate * time - key, 0.0))
            if reached + each * left < _FAR_BELOW:
                size = left  # No older user counts for more.
            reached, newer = reached + each * size, newer + size
    if reached > 1 - 2 * _ROUNDING:
        return math.inf
    return key + math.log(reached + _LEAST_SHARE) + _ROUNDING


@inner
def _insert(popular: PopularItems, hashes: Ints, ranking: int, item: int, key: float) -> None:
    """Ties go by the ids' hashes."""
    first, items, keys = ranking * _ROOM, popular.item, popular.key
    place = end = first + popular.size[ranking]
    while place > first and (keys[place - 1], hashes[items[place - 1]]) < (key, hashes[item]):
        place -= 1
    if end - first == _ROOM:
        popular.is_complete[ranking] = False
    if place == end and not popular.is_complete[ranking]:
        return
    end = min(end + 1, first + _ROOM)
    for later in range(end - 1, place, -1):
        items[later], keys[later] = items[later - 1], keys[later - 1]
    items[place], keys[place], popular.size[ranking] = item, key, end - first
