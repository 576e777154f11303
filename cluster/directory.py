"""What the front end knows of the shards' events: whose they are, and each list's header.

It keeps those in its own `Data`, as lists with no elements.
"""

import copy
import math
from collections import deque
from typing import NamedTuple

import numpy as np

from ..state.compile.struct import Codes, Ints, lengthened
from ..state.data import Data
from ..state.reading.view import View
from ..state.tables.adjacency import Adjacency
from ..state.tables.pairs import Pairs
from ..state.tables.vocabulary import NOBODY, Vocabulary
from ..state.writing.changes import action_code
from ..state.writing.erasure import unmentioned
from ..stream.table import IdColumn
from .reports import Changed, Names, Report, Totals, kinds_of

_REMEMBERED_WRITES, _REMEMBERED_CODES = 4_096, 1 << 18
_NO_CODES = np.empty(0, np.uint32)


class CodeMap:
    """Between the front end's codes of users or items, and one shard's. NOBODY if it has none."""

    def __init__(self) -> None:
        self.to_front, self.to_shard = np.zeros(1, np.uint32), np.zeros(1, np.uint32)
        self._replaced: tuple[Codes, Codes, CodeMap] | None = None
        """The shard's codes and ours that the next map wrote over in the shared arrays; and it."""

    def with_names(self, known: Names, ids: Vocabulary) -> "CodeMap":
        """Itself, unless an id has come back under a new code. Queries under way keep the old."""
        if not known.names:
            return self
        codes = ids.add_column(IdColumn(np.arange(len(known.names), dtype=np.int32), known.names))
        before, new = self.front_codes(known.codes), self
        if (is_replaced := (before != NOBODY) & (before != codes)).any():
            new = copy.copy(self)
            self._replaced = known.codes[is_replaced], before[is_replaced], new
        new.to_front = _with_room(new.to_front, int(known.codes[-1]))
        new.to_shard = _with_room(new.to_shard, int(codes.max()))
        new.to_front[known.codes], new.to_shard[codes] = codes, known.codes
        return new

    def front_codes(self, codes: Codes) -> Codes:
        found, later, undone = self.to_front.take(codes, mode="clip"), self, []
        while later._replaced:
            theirs, ours, later = later._replaced
            undone.append((theirs, ours))
        for theirs, ours in reversed(undone):
            is_replaced = np.isin(codes, theirs)
            found[is_replaced] = ours[theirs.searchsorted(codes[is_replaced])]
        return found

    def shard_codes(self, codes: Codes) -> Codes:
        return self.to_shard.take(codes, mode="clip")


def _with_room(codes: Codes, code: int) -> Codes:
    """Its last place stays NOBODY, and stands for all codes beyond."""
    return codes if code + 1 < len(codes) else lengthened(codes, code + code // 4 + 2)


class ShardFacts(NamedTuple):
    """One shard's, as of one write."""

    users: CodeMap
    items: CodeMap
    actions: Ints
    """By its code of each: the front end's."""
    totals: tuple[Totals, ...]


class Touched(NamedTuple):
    """The front end's codes of the lists that have changed, in the ratings or the interactions."""

    kind: int
    users: Codes
    items: Codes


class Directory:
    """It starts from a report of everything from each shard, and then follows their writes."""

    def __init__(self, data: Data, shards: int) -> None:
        self.data, self.reports = data, 0
        self.shards = [
            ShardFacts(CodeMap(), CodeMap(), np.empty(0, np.int64), ()) for _ in range(shards)
        ]
        self._segments: list[dict[int, str]] = [{}] * shards
        self._recent: deque[list[Touched]] = deque(maxlen=_REMEMBERED_WRITES)
        self._recent_codes = 0
        for pairs in kinds_of(data):
            for lists in pairs.by_user, pairs.by_item:
                lists.allocate(len(lists.size), "size", "total", "squares", "mean")
                lists.owners = lists.common = 0
            pairs.log.user_mentions[:], pairs.log.item_mentions[:] = 0, 0

    def follow(self, reports: list[Report]) -> None:
        """Call it within a write, whose seal shows the result to queries."""
        data = self.data
        self.shards = [
            facts._replace(
                users=facts.users.with_names(report.users, data.users),
                items=facts.items.with_names(report.items, data.items),
            )
            for facts, report in zip(self.shards, reports, strict=True)
        ]
        self._follow_actions(reports)
        self._follow_segments(reports)
        data.resize()
        self.shards, touched = take_changes(data, self.shards, [it.kinds for it in reports])
        for kind, users, items in touched:
            pairs = kinds_of(data)[kind]
            # So that the ids stay in the vocabularies for as long as they have an event.
            pairs.log.user_mentions[users] = pairs.by_user.size[users]
            pairs.log.item_mentions[items] = pairs.by_item.size[items]
        # A shard may have put an event just after a delete, of which the front end knows nothing.
        data.interaction_clock = max(data.interaction_clock, data.interactions.log.newest)
        data.clock = max(data.clock, data.interaction_clock, data.ratings.log.newest)
        self._remember(touched)

    def touched_since(self, reports: int) -> list[Touched] | None:
        """After it had taken so many. None if that is too long ago."""
        if self.reports - reports > len(self._recent):
            return None
        return [it for back in range(reports - self.reports, 0) for it in self._recent[back]]

    def without_events(self, touched: list[Touched] | None) -> dict[str, list[int]]:
        """Among these ids, or among all: those that nothing mentions any more."""
        data, gone = self.data, {}
        for side in "users", "items":
            if touched is None:
                codes = np.arange(len(getattr(data, side)), dtype=np.uint32)
            else:
                codes = np.concatenate([_NO_CODES, *(getattr(it, side) for it in touched)])
            if unused := unmentioned(data, side, codes):
                gone[side] = sorted(set(unused))
        return gone

    def _remember(self, touched: list[Touched]) -> None:
        self.reports, self.last_touched = self.reports + 1, touched
        self._recent.append(touched)
        self._recent_codes += sum(len(it.users) + len(it.items) for it in touched)
        if self._recent_codes > _REMEMBERED_CODES:
            self._recent.clear()
            self._recent_codes = 0

    def _follow_actions(self, reports: list[Report]) -> None:
        lister, shards = self.data.interaction_lister, []
        was_used, lister.action_uses[:] = lister.action_uses > 0, 0
        for facts, report in zip(self.shards, reports, strict=True):
            pairs = zip(report.actions, report.action_uses.tolist(), strict=True)
            codes = [action_code(self.data, name) if uses else NOBODY for name, uses in pairs]
            np.add.at(lister.action_uses, codes, report.action_uses)
            shards.append(facts._replace(actions=np.array(codes)))
        lister.has_unused_action |= bool((was_used & (lister.action_uses == 0)).any())
        self.shards = shards

    def _follow_segments(self, reports: list[Report]) -> None:
        for shard, report in enumerate(reports):
            if report.segments is not None:
                self._segments[shard] = report.segments
        segments = {code: name for some in self._segments for code, name in some.items()}
        if segments != self.data.segments:
            self.data.segments = segments


def take_changes(
    held: Data | View, shards: list[ShardFacts], changes: list[list[Changed | None]]
) -> tuple[list[ShardFacts], list[Touched]]:
    """Write what each shard reports into the headers. Returns their facts as they then are."""
    kinds, touched, after = kinds_of(held), [], []
    for facts, changed_kinds in zip(shards, changes, strict=True):
        totals = dict(enumerate(facts.totals))
        for kind, changed in enumerate(changed_kinds):
            if changed:
                pairs, twin = kinds[kind], kinds[1 - kind]
                users = facts.users.front_codes(changed.users.owners)
                items = facts.items.front_codes(changed.items.owners)
                _set(
                    pairs.by_user,
                    twin.by_user,
                    users,
                    _sums(pairs.by_user, users) + changed.users.sums,
                )
                _set(pairs.by_item, twin.by_item, items, changed.items.sums)
                touched.append(Touched(kind, users, items))
                totals[kind] = changed.totals
        after.append(facts._replace(totals=tuple(totals.values())))
    for kind in {it.kind for it in touched}:
        _add_up(kinds[kind], [facts.totals[kind] for facts in after])
        kinds[kind].by_user.reach, kinds[kind].by_item.reach = len(held.users), len(held.items)
    return after, touched


def _sums(lists: Adjacency, owners: Codes) -> Ints:
    return np.array([lists.size[owners], lists.total[owners], lists.squares[owners]])


def _set(lists: Adjacency, twin: Adjacency, owners: Codes, sums: Ints) -> None:
    size, total, squares = sums
    gained = (size > 0).astype(int) - (lists.size[owners] > 0)
    lists.owners += int(gained.sum())
    lists.common += int(gained @ (twin.size[owners] > 0))
    lists.size[owners] = size
    if total.any() or lists.total[owners].any() or squares.any() or lists.squares[owners].any():
        lists.total[owners], lists.squares[owners] = total, squares
        lists.mean[owners] = total / np.maximum(size, 1)


def _add_up(pairs: Pairs, totals: list[Totals]) -> None:
    counts, sums, squares, steps, lowest, highest, newest, extras = zip(*totals, strict=True)
    pairs.count, pairs.total, pairs.squares = sum(counts), sum(sums), sum(squares)
    pairs.step, pairs.lowest, pairs.highest = math.gcd(*steps), min(lowest), max(highest)
    pairs.log.newest = max(newest)
    for extra in set().union(*extras):
        pairs.log.note_extra(extra)
