"""A front-end workspace's ratings or interactions: every header, and the lists last fetched.

The log has two parts. Its entries up to `length` only name the users and items that have changed,
for the caches that follow a log. From `_JOURNAL` on it holds the fetched events, and the lists'
columns are the log's own, so that a list is a stretch of entries.
"""

import numpy as np

from ..state.compile.jit import kernel
from ..state.compile.struct import Codes, Floats, Ints, Values, lengthened
from ..state.tables.adjacency import HEADERS, Adjacency
from ..state.tables.fetcher import Fetcher
from ..state.tables.log import EXTRA_ENTRIES
from ..state.tables.pairs import Pairs
from .directory import ShardFacts
from .errors import NoRoomError, SnapshotGoneError
from .parcels import with_actions
from .shard_reads import Columns

EVENT_BYTES = 24
_JOURNAL = 1 << 21
"""More than a fit takes out of its view."""
_SUMS = "size", "total", "squares", "mean"
_SHARD_SHIFT = 32


class ListCache:
    def __init__(
        self, pairs: Pairs, fetcher: Fetcher, questions: tuple[int, int], room: int
    ) -> None:
        """Its `room`, in events, takes memory only as it is used."""
        self.pairs, self.clearings, self._top = pairs, 0, _JOURNAL
        log, self._sides = pairs.log, (pairs.by_user, pairs.by_item)
        log.allocate(_JOURNAL + room, "user", "item", "value", "time", "key")
        pairs.by_user.allocate(_JOURNAL + room, "entry")
        for lists, question, other in zip(
            self._sides, questions, (log.item, log.user), strict=True
        ):
            lists.remote, lists.fetcher = question, fetcher
            lists.other, lists.value, lists.entry = other, log.value, pairs.by_user.entry

    @property
    def events(self) -> int:
        return self._top - _JOURNAL

    def has_room_to_note(self, changes: int) -> bool:
        return self.pairs.log.length + changes <= _JOURNAL // 8

    def resize(self, source: Pairs) -> None:
        """Make room for the source's ids and further fields."""
        pairs, log = self.pairs, self.pairs.log
        for lists, theirs in zip(self._sides, (source.by_user, source.by_item), strict=True):
            lists.grow(len(theirs.size), *HEADERS, "missing")
        pairs.grow(len(source.by_item.size), "users_by_then")
        pairs.grow(len(source.by_item.size), "asked_time", fill=np.nan)
        for extra in filter(source.log.has, EXTRA_ENTRIES):
            if not log.has(extra):
                log.allocate(len(log.user), extra)
                log.note_extra(extra)

    def start_over(self, source: Pairs) -> None:
        """With all the source's headers. No cache that followed the log may be used again."""
        for lists, theirs in zip(self._sides, (source.by_user, source.by_item), strict=True):
            for name in _SUMS:
                setattr(lists, name, lengthened(getattr(theirs, name), len(theirs.size)))
        self.pairs.log.length = 0
        self.pairs.asked_time.fill(np.nan)
        self.clear()

    def copy_headers(self, source: Pairs, users: Codes, items: Codes) -> None:
        sides = zip(self._sides, (source.by_user, source.by_item), (users, items), strict=True)
        for lists, theirs, owners in sides:
            for name in _SUMS[: 1 if source.log.accumulates else None]:
                getattr(lists, name)[owners] = getattr(theirs, name)[owners]

    def note_changed(self, users: Codes, items: Codes) -> None:
        """Call it once their headers are current."""
        log = self.pairs.log
        start, log.length = log.length, log.length + max(len(users), len(items))
        if log.length > _JOURNAL:
            raise ValueError("too many events share one time for a cluster to fit on them")
        for lists, column, owners in zip(
            self._sides, (log.user, log.item), (users, items), strict=True
        ):
            column[start : log.length], column[start : start + len(owners)] = 0, owners
            lists.missing[owners] = lists.size[owners]
        self.pairs.asked_time[items] = np.nan

    def clear(self) -> None:
        for lists in self._sides:
            np.copyto(lists.missing, lists.size)
        self._top, self.clearings = _JOURNAL, self.clearings + 1

    def joined(self, shards: list[ShardFacts], parts: dict[int, Columns]) -> Columns:
        """Events from several shards, end to end and in the front end's codes."""
        log, translated = self.pairs.log, []
        for shard, given in parts.items():
            facts, part = shards[shard], dict(given)
            for name, codes in ("user", facts.users), ("item", facts.items):
                if name in part:
                    part[name] = codes.front_codes(part[name])
            if log.accumulates:
                part["value"] = with_actions(part["value"], facts.actions)
            if "entry" in part:
                part["key"] = part.pop("entry").astype(np.int64) | shard << _SHARD_SHIFT
            for extra in filter(log.has, EXTRA_ENTRIES):
                part.setdefault(extra, np.zeros(len(part["time"]), EXTRA_ENTRIES[extra][0]))
            translated.append(part)
        return {name: np.concatenate([it[name] for it in translated]) for name in translated[0]}

    def add(self, columns: Columns, order: Ints) -> Codes:
        """Keep these of the events. Returns their entries."""
        log, start, end = self.pairs.log, self._top, self._top + len(order)
        if end > len(log.user):
            raise NoRoomError
        for name, column in columns.items():
            getattr(log, name)[start:end] = column.take(order)
        self._top, entries = end, self.pairs.by_user.entry[start:end]
        entries[:] = np.arange(start, end, dtype=np.uint32)
        return entries

    def add_lists(
        self,
        lists: Adjacency,
        owners: Codes,
        firsts: Values,
        sizes: Values,
        columns: Columns,
        hashes: Ints,
    ) -> None:
        """`sizes` has a row for each shard's parts of the lists. `hashes` break ties."""
        wanted, is_by_user = lists.size[owners] - firsts, lists is self.pairs.by_user
        if (sizes.sum(axis=0) != wanted).any():
            raise SnapshotGoneError("a user was erased during the query")
        order, ends = np.empty(len(columns["time"]), np.int64), sizes.sum(axis=1).cumsum()
        heads, others = ends - sizes.sum(axis=1), columns["item" if is_by_user else "user"]
        _merge(sizes.ravel(), heads, ends, columns["time"], others, hashes, order)
        start, entries = self._top, self.add(columns, order)
        owner_column = self.pairs.log.user if is_by_user else self.pairs.log.item
        owner_column[start : start + len(entries)] = np.repeat(owners, wanted)
        lists.start[owners] = start + wanted.cumsum() - wanted - firsts
        lists.missing[owners] = firsts

    def on_shards(self, entries: Codes) -> tuple[Ints, Codes]:
        """In a fit: the shard of each fetched event, and its entry there."""
        shards, theirs = np.divmod(self.pairs.log.key[entries], 1 << _SHARD_SHIFT)
        return shards, theirs.astype(np.uint32)


@kernel
def _merge(
    sizes: Values, heads: Ints, ends: Ints, times: Floats, others: Codes, hashes: Ints, order: Ints
) -> None:
    """Writes the `order` that makes one list of each owner's parts, which start at `heads`."""
    shards, done = len(heads), 0
    owners = len(sizes) // shards
    for owner in range(owners):
        left = 0
        for shard in range(shards):
            ends[shard] = heads[shard] + sizes[shard * owners + owner]
            left += sizes[shard * owners + owner]
        for _ in range(left):
            best = -1
            for shard in range(shards):
                at, rival = heads[shard], heads[max(best, 0)]
                if at < ends[shard] and (
                    best < 0
                    or times[at] < times[rival]
                    or (times[at] == times[rival] and hashes[others[at]] < hashes[others[rival]])
                ):
                    best = shard
            order[done], done = heads[best], done + 1
            heads[best] += 1
