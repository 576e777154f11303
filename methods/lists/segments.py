"""What a segment, such as a country, likes: its own trending list, and its pull on a ranking.

A segment's counts come from its newest events, so their cost is bounded. They start from the
counts of the whole, which decide until the segment has users enough to differ.
"""

import math
from functools import singledispatch
from typing import NamedTuple

import numpy as np

from ...state.compile.jit import kernel
from ...state.compile.struct import Codes, Floats
from ...state.hashing import segment_code
from ...state.reading.profile import Profile
from ...state.reading.workspace import Workspace
from ...state.tables.log import ACTION_BITS
from ..answers import Part, Recommendation
from .fetch.reader import Reader, counted_between, reader_for, users_between, want_between
from .fetch.windows import window_at
from .reasons.wording import counted
from .rules.filters import Filter
from .rules.paging import ROUND, Tier
from .trending import most_chosen

MOST_EVENTS = 20_000
"""Of a segment's events in a window, so many of the newest count."""
_HEAD_START = 3.0
"""In users of the segment: what the leader of the whole starts with, and others in proportion."""
_PRIOR_USERS = 2.0
_MOST_LIFT, _TELLING_LIFT = 30.0, 2.0
_NOMINEES = 48
_MOST_COUNTS_KEPT = 8


class Counts(NamedTuple):
    """A segment's users by item, in its events after `start` and up to `end`."""

    items: Codes
    """Sorted."""
    users: Floats
    start: float
    end: float

    def of(self, items: Codes) -> Floats:
        if not len(self.items):
            return np.zeros(len(items))
        places = np.minimum(self.items.searchsorted(items), len(self.items) - 1)
        return np.where(self.items[places] == items, self.users[places], 0.0)


class Segment:
    """One segment's entries of the log, by time. It catches up with the log when it is read."""

    def __init__(self, workspace: Workspace, name: str) -> None:
        self._workspace, self.name, self._code = workspace, name, segment_code(name)
        self._entries, self._times = np.empty(0, np.uint32), np.empty(0)
        self._size = self._seen = self._retired_seen = self._retired = 0
        self._kept: dict[tuple[int, int], tuple[Codes, Floats, float]] = {}

    @property
    def share(self) -> float:
        """Of all interactions."""
        return self.events() / max(self._workspace.interactions.count, 1)

    def events(self) -> int:
        self._catch_up()
        return self._size - self._retired

    def counted_times(self, start: float, end: float) -> tuple[Floats, float]:
        """Of the events that `counts` would count; and the time up to which it would count none."""
        self._catch_up()
        entries, cut = self._newest(*self._times[: self._size].searchsorted([start, end], "right"))
        return self._workspace.interactions.log.time[entries], cut

    def counts(self, start: float, end: float) -> Counts:
        self._catch_up()
        first, last = self._times[: self._size].searchsorted([start, end], "right").tolist()
        if (first, last) not in self._kept:
            if len(self._kept) == _MOST_COUNTS_KEPT:
                self._kept.clear()
            self._kept[first, last] = self._count(first, last)
        items, users, cut = self._kept[first, last]
        return Counts(items, users, max(start, cut), end)

    def _catch_up(self) -> None:
        log = self._workspace.interactions.log
        if not log.has_segment or (self._seen, self._retired_seen) == (
            log.length,
            log.retired_length,
        ):
            return
        new = self._seen + np.flatnonzero(log.segment[self._seen : log.length] == self._code)
        retired = log.retired[self._retired_seen : log.retired_length]
        gone = np.count_nonzero(log.segment[retired] == self._code)
        self._seen, self._retired_seen = log.length, log.retired_length
        if len(new) or gone:
            self._retired += int(gone)
            self._kept.clear()
        if len(new):
            self._add(new.astype(np.uint32), log.time[new])

    def _add(self, entries: Codes, times: Floats) -> None:
        old, size = self._size, self._size + len(entries)
        if size > len(self._entries):
            room = size + size // 4
            self._entries, self._times = (
                np.resize(self._entries, room),
                np.resize(self._times, room),
            )
        self._entries[old:size], self._times[old:size], self._size = entries, times, size
        moved = slice(int(self._times[:old].searchsorted(times.min(), "right")), size)
        order = self._times[moved].argsort(kind="stable")
        self._entries[moved], self._times[moved] = (
            self._entries[moved][order],
            self._times[moved][order],
        )

    def _newest(self, first: int, last: int) -> tuple[Codes, float]:
        """Also the time up to which events were left out. Those of one time stay together."""
        log, cut, reach = self._workspace.interactions.log, -np.inf, 2 * MOST_EVENTS
        entries = self._live(max(first, last - reach), last)
        while len(entries) <= MOST_EVENTS and reach < last - first:
            reach *= 2
            entries = self._live(max(first, last - reach), last)
        if len(entries) > MOST_EVENTS:
            cut = float(np.nextafter(log.time[entries[-MOST_EVENTS]], -np.inf))
            entries = self._live(int(self._times[:last].searchsorted(cut, "right")), last)
        return entries, cut

    def _count(self, first: int, last: int) -> tuple[Codes, Floats, float]:
        log, (entries, cut) = self._workspace.interactions.log, self._newest(first, last)
        strengths = self._workspace.derived(Reader).interactions.weights
        entries = entries[strengths[log.value[entries] & (1 << ACTION_BITS) - 1] > 0]
        pairs = np.sort(log.item[entries].astype(np.int64) << 32 | log.user[entries])
        items, users = np.unique(pairs[np.diff(pairs, prepend=-1) != 0] >> 32, return_counts=True)
        return items.astype(np.uint32), users.astype(float), cut

    def _live(self, first: int, last: int) -> Codes:
        log, entries = self._workspace.interactions.log, self._entries[first:last]
        if not self._retired:
            return entries
        retired_at = log.retired_at[entries]
        live: Codes = entries[(retired_at == 0) | (retired_at > log.retired_length)]
        return live


def segment_named(workspace: Workspace, name: str | None) -> Segment | None:
    """None for a name that no event has had, so that askers cannot fill the memory."""
    if name is None or segment_code(name) not in workspace.segments:
        return None
    return workspace.derived(new_segment, name)


@singledispatch
def new_segment(workspace: Workspace, name: str) -> Segment:
    return Segment(workspace, name)


class Taste:
    """How a segment differs from the whole, up to a time. The workspace's reader is started."""

    def __init__(
        self, workspace: Workspace, segment: Segment, profile: Profile, time: float
    ) -> None:
        self._reader, self._name = workspace.derived(Reader), segment.name
        self._counts, self._share = segment.counts(-np.inf, time), segment.share
        self._hashes = workspace.item_hash
        # A history already tells much of what the segment would.
        self._power = 1 if profile.ratings.size + profile.interactions.size else 2

    def favourites(self, allowed: Filter) -> Codes:
        items, users, _, _ = self._counts
        is_allowed = allowed.marks(items)
        items, users = items[is_allowed], users[is_allowed]
        if len(items) > _NOMINEES:
            may_lead = users >= np.partition(users, -_NOMINEES)[-_NOMINEES]
            items, users = items[may_lead], users[may_lead]
        best: Codes = items[np.lexsort((self._hashes[items], -users))[:_NOMINEES]]
        return best

    def lifts(self, items: Codes) -> Floats:
        """Each item's users in the segment, over those that its size would lead one to expect."""
        own, whole = _users(self._reader, self._counts, items)
        lifts = (own + _PRIOR_USERS) / (whole * self._share + _PRIOR_USERS)
        clipped: Floats = np.clip(lifts**self._power, 1 / _MOST_LIFT, _MOST_LIFT)
        return clipped

    def explained(self, tier: Tier) -> Tier:
        """The tier, with entries that say what the segment did for them."""

        def amend(items: Codes, entries: list[Recommendation]) -> None:
            assert tier.amend
            tier.amend(items, entries)
            for entry, lift in zip(entries, self.lifts(items).tolist(), strict=True):
                if lift >= _TELLING_LIFT:
                    entry.reason += f"; a favourite in {self._name}"
                if entry.parts is not None:
                    entry.parts = [Part("segment", math.log(lift)), *entry.parts]

        return tier._replace(amend=amend)


def most_chosen_in(
    segment: Segment, allowed: Filter, span: str, time: float, n: int, least: int
) -> Tier:
    """By the segment's users in the window, and a head start from everybody's."""
    workspace, reader = allowed.workspace, reader_for(allowed.workspace, time)
    window, whole = window_at(workspace, span, time), most_chosen(allowed, span, time, n, least)
    counts = segment.counts(window.start, window.end)
    if not len(counts.items):
        return whole
    for_each_user = _HEAD_START / max(int(window.counts.max()), 1)
    when = "" if span == "all" else f" in the last {span}"

    def best(n: int) -> tuple[Codes, Floats]:
        assert whole.again
        items = np.union1d(whole.again(n)[0], counts.items[allowed.marks(counts.items)])
        scores = counts.of(items) + for_each_user * window.counts[items]
        # Withheld users can only lower a score, so only the leaders need a look.
        looked_at = n
        while True:
            floor = np.partition(scores, -looked_at)[-looked_at] if looked_at < len(items) else 0
            leading = items[scores >= floor]
            kept = _users(reader, counts, leading)[0]
            kept += for_each_user * _kept(reader, leading, window.start, window.end)[0]
            if not floor or np.count_nonzero(kept >= floor) >= n:
                return leading, kept
            looked_at *= 2

    def reasons(items: Codes) -> list[str]:
        own = _users(reader, counts, items)[0].astype(int).tolist()
        return [
            f"{counted(users, 'visitor')} in {segment.name}{when}"
            if users
            else f"{usual}, elsewhere"
            for users, usual in zip(own, whole.reasons(items), strict=True)
        ]

    return Tier(*best(min(max(n, 1), ROUND)), reasons, again=best)


def _users(reader: Reader, counts: Counts, items: Codes) -> tuple[Floats, Floats]:
    """In the segment, and in all. Those who are withheld are taken to be the segment's."""
    kept, withheld = _kept(reader, items, counts.start, counts.end)
    return np.maximum(counts.of(items) - withheld, 0), kept


def _kept(reader: Reader, items: Codes, start: float, end: float) -> tuple[Floats, Floats]:
    kept, withheld = np.empty(len(items)), np.empty(len(items))
    _count_kept(reader, items, float(start), float(end), kept, withheld)
    return kept, withheld


@kernel
def _count_kept(
    reader: Reader, items: Codes, start: float, end: float, kept: Floats, withheld: Floats
) -> None:
    want_between(reader, items, start)
    for k in range(len(items)):
        raters, visitors = counted_between(reader, items[k], start, end)
        kept[k] = raters + visitors
        withheld[k] = users_between(reader.interactions, items[k], start, end) - visitors
