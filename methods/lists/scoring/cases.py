"""Drawing a fit's cases from a model's own events. Hashes draw them, so the events alone decide.

With times, a case is a recent basket, asked for as of just before it. Without, some of a user's
events are hidden and asked for.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain, repeat, zip_longest
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ....state.compile.jit import kernel
from ....state.compile.struct import Codes, Floats, Ints, Values
from ....state.hashing import mix
from ....state.reading.workspace import Workspace, query_time
from ....state.tables.adjacency import want_lists
from ....state.tables.log import ACTION_BITS
from ....stream.actions import usual_name
from ....stream.events import DEFAULT_ACTION
from ...bursts.survey import site_new_share
from ..fetch.events import Events
from ..fetch.past import Past
from ..fetch.reader import reader_for
from ..fetch.screening import Screening, is_withheld
from .examples import Case
from .schedule import are_untimed

LARGE_STATE = 2_000_000
"""With more events, a case costs several times as much. So half as many are drawn, more recent."""
MOST_RECENT = 100_000
_RECENT_SHARE, _LEAST_RECENT = 0.2, 10_000
"""The recent events are this share, or this many as long as that leaves half."""
_MOST_RECENT_SHARE = 0.6
_LEAST_TIMED = 200
_FEW_CASES, _YOUNG_SHARE = 500, 0.8
"""With fewer, as from large baskets, this share of the events is recent, and no visit is spared."""
_LIKED_FROM = 0.75
"""A share of the scale."""
_RATINGS_AHEAD = 10
_HIDDEN_SHARE, _MOST_HIDDEN = 0.2, 24
_UNTIMED_POWER = 2
"""Without times, an action is drawn and weighed by this power of its strength.

A view that is torn from its session can hardly be foreseen, while a purchase follows from views.
"""
_RATED_BASKET_SHARE, _FURTHER_HIDINGS = 0.4, 2
"""Where raters are too few to give the other cases, their latest ratings are hidden again."""
_USER_SHARE, _LEAST_USER_CASES = 0.005, 4
"""No user gives more of the cases, so that one busy account cannot steer a fit."""
# Cases are asked in the ways that sites ask. One in so many is asked: at the time of the newest
# event and not its own; without repeats; with its basket begun as a session.
_AT_DEFAULT_TIME, _WITHOUT_REPEATS, _BEGUN = 2, 3, 5
_BEGUN_ITEMS = 3
_NEW_USERS = 7
"""One in so many first visits is a case: there is little to learn from them."""
_ACTION_MASK = (1 << ACTION_BITS) - 1

Mask = NDArray[np.bool_]


class Draw(NamedTuple):
    user: int
    time: float
    wanted: Codes
    weight: float
    hash: int
    """It makes the case's further choices."""
    is_basket: bool = False


class CaseDrawer:
    """It turns the workspace's view back as it goes."""

    def __init__(self, workspace: Workspace, past: Past, most: int) -> None:
        self._workspace, self._past = workspace, past
        self._is_large = workspace.ratings.count + workspace.interactions.count > LARGE_STATE
        self._most = most // 2 if self._is_large else most
        self._reader = reader = reader_for(workspace, np.inf)
        self._is_withheld = partial(is_withheld, Screening(reader), site_new_share(reader.crowds))
        is_rated = workspace.ratings.count > workspace.interactions.count
        self._main = (
            reader.ratings if is_rated and not workspace.settings.goal else reader.interactions
        )
        self._strengths = _wanted_strengths(workspace, reader.interactions)
        self.users: list[int] = []
        """Of the cases so far."""

    def cases(self) -> Iterator[Case]:
        for draw in self._draws():
            if case := self._case(draw):
                self.users.append(draw.user)
                yield case

    def _draws(self) -> Iterator[Draw]:
        """Each is yielded once the view is without it."""
        since = self._start_of_recent()
        if since is None:
            yield from self._hide(self._any_of_one_strength, self._most)
        elif self._main.are_ratings and not self._is_large:
            # Most raters are long gone, and their lists are asked for with an earlier `at`.
            baskets = int(_RATED_BASKET_SHARE * self._most)
            yield from self._hide(self._latest, self._most - baskets)
            yield from self._rewind(self._recent(since, baskets))
            for _ in range(_FURTHER_HIDINGS):
                yield from self._hide(self._latest, self._most - len(self.users))
        else:
            draws = self._recent(since, self._most)
            if len(draws) < min(_FEW_CASES, self._most):
                since = self._start_of_recent(_YOUNG_SHARE) or since
                draws = self._recent(since, self._most, new_users=1)
            yield from self._rewind(draws)

    def _rewind(self, draws: list[Draw]) -> Iterator[Draw]:
        for draw in draws:
            self._past.rewind(draw.time)
            yield draw

    def _has_withheld(self, events: Events, entries: Codes) -> bool:
        return any(self._is_withheld(events, entry) for entry in entries.tolist())

    def _worth(self, events: Events, values: Values) -> Floats:
        """The strength of each event as a right answer, or 0."""
        workspace = self._workspace
        if not events.are_ratings:
            return self._strengths.take(values & _ACTION_MASK)
        is_liked = values >= workspace.low + _LIKED_FROM * (workspace.high - workspace.low)
        return np.where(is_liked, 0.0 if workspace.settings.goal else events.weights[-1], 0.0)

    def _start_of_recent(self, share: float = _RECENT_SHARE) -> float | None:
        """None if the newest events have no times to tell them apart by."""
        count = self._workspace.ratings.count + self._workspace.interactions.count
        times = np.sort(np.concatenate([newest.time for newest in self._past.newest]))
        size = min(int(max(share * count, min(_LEAST_RECENT, count / 2))), MOST_RECENT)
        size = size // 2 if self._is_large else size
        if min(size, len(times)) < _LEAST_TIMED:
            return None
        recent = times[times >= times[-size:][0]]
        if len(recent) > _MOST_RECENT_SHARE * count:  # An import with one time for all.
            recent = recent[recent > recent[0]]
        return None if len(recent) < _LEAST_TIMED or are_untimed(recent) else float(recent[0])

    def _recent(self, since: float, most: int, new_users: int = _NEW_USERS) -> list[Draw]:
        """From new to old. Each strength of action gets about the same number."""
        by_strength = [
            *self._baskets(self._reader.ratings, self._past.newest[0].entry, since),
            *self._baskets(self._reader.interactions, self._past.newest[1].entry, since),
        ]
        draws, by_user = list[Draw](), Counter[int]()
        most_by_user = max(_USER_SHARE * self._most, _LEAST_USER_CASES)
        for events, entry, hashed in filter(None, chain.from_iterable(zip_longest(*by_strength))):
            user = int(events.pairs.log.user[entry])
            has_room = by_user[user] < most_by_user
            if has_room and (draw := self._basket(events, entry, hashed, new_users)):
                by_user[user] += 1
                draws.append(draw)
            if len(draws) == most:
                break
        return sorted(draws, key=lambda draw: (-draw.time, draw.hash))

    def _baskets(
        self, events: Events, entries: Codes, since: float
    ) -> Iterator[Iterator[tuple[Events, int, int]]]:
        """For each strength: the strongest entries of some baskets, in order of their hashes."""
        log, workspace = events.pairs.log, self._workspace
        entries = entries[log.time[entries] >= since]
        worth = self._worth(events, log.value[entries])
        entries, worth = entries[worth > 0], worth[worth > 0]
        hashes = _mixed(workspace.user_hash[log.user[entries]], log.time[entries].view(np.int64))
        order = np.lexsort((workspace.item_hash[log.item[entries]], -worth, hashes))
        firsts = order[np.diff(hashes[order], prepend=-1) != 0]
        for strength in np.unique(worth[firsts]):
            chosen = firsts[worth[firsts] == strength][: _NEW_USERS * self._most]
            want_lists(events.pairs.by_user, log.user[entries[chosen[: self._most]]])
            yield zip(repeat(events), entries[chosen].tolist(), hashes[chosen].tolist())

    def _basket(self, events: Events, entry: int, hashed: int, new_users: int) -> Draw | None:
        """What the user chose at the time of this event, or liked among their next few ratings."""
        log, lists = events.pairs.log, events.pairs.by_user
        user, time = int(log.user[entry]), float(log.time[entry])
        span = lists.span(user)
        times = log.time[lists.entry[span]]
        if times[0] == time and hashed % new_users:
            return None
        start, end = times.searchsorted(time), times.searchsorted(time, "right")
        chosen = slice(start, max(end, start + _RATINGS_AHEAD * events.are_ratings))
        worth = self._worth(events, lists.value[span][chosen])
        if self._has_withheld(events, lists.entry[span][chosen][worth > 0]):
            return None
        return Draw(
            user, time, lists.other[span][chosen][worth > 0], float(worth.max()), hashed, True
        )

    def _hide(
        self, choose: Callable[[slice, Floats, int], tuple[Ints, Mask]], most: int
    ) -> list[Draw]:
        """`choose` gives the places in a user's history to ask for, and all those to hide."""
        events, draws, hidden = self._main, list[Draw](), [np.empty(0, np.uint32)]
        lists, times = events.pairs.by_user, events.pairs.log.time
        users = np.flatnonzero(lists.size > 1)
        hashes = _mixed(self._workspace.user_hash[users], np.zeros(len(users), np.int64))
        first = _lowest(hashes, _NEW_USERS * most)
        want_lists(lists, users[first[: 2 * most]].astype(np.uint32))
        for user, hashed in zip(users[first].tolist(), hashes[first].tolist(), strict=True):
            span = lists.span(user)
            worth, entries = self._worth(events, lists.value[span]), lists.entry[span]
            if len(draws) == most:
                break
            if not worth.any():
                continue
            places, is_hidden = choose(span, worth, hashed)
            places = places[worth[places] > 0]
            if len(places) and not self._has_withheld(events, entries[places]):
                is_latest = choose == self._latest
                time = times[entries[is_hidden.argmax() - 1]] if is_latest else np.nan
                weight = worth[places[0]] ** (1 if events.are_ratings else _UNTIMED_POWER)
                draws.append(Draw(user, time, lists.other[span][places], weight, hashed))
                hidden.append(entries[is_hidden])
        self._past.hide(events.pairs, np.concatenate(hidden))
        return draws

    def _latest(self, span: slice, worth: Floats, hashed: int) -> tuple[Ints, Mask]:
        is_hidden = np.arange(len(worth)) >= len(worth) - _hidden_count(len(worth), hashed)
        return np.flatnonzero(is_hidden), is_hidden

    def _any_of_one_strength(self, span: slice, worth: Floats, hashed: int) -> tuple[Ints, Mask]:
        """Stronger events on the same items are hidden too: a purchase gives away a view."""
        events, strengths = self._main, np.unique(worth[worth > 0])
        items, values = events.pairs.by_user.other[span], events.pairs.by_user.value[span]
        bounds = (strengths**_UNTIMED_POWER).cumsum()
        strength = strengths[bounds.searchsorted(hashed // 11 % 1_000 / 1_000 * bounds[-1])]
        places = np.flatnonzero((worth == strength) | events.are_ratings)
        places = _shuffled(places, self._workspace.item_hash[items[places]], hashed)
        places, is_hidden = (
            places[: _hidden_count(len(places), hashed)],
            np.zeros(len(items), np.bool_),
        )
        if len(places) and not events.are_ratings:
            weights = events.weights[values & _ACTION_MASK]
            is_hidden = (weights > weights[places[0]]) & _are_among(items, items[places])
        is_hidden[places] = True
        return places, is_hidden

    def _case(self, draw: Draw) -> Case | None:
        workspace, session = self._workspace, []
        wanted = np.unique(draw.wanted) if len(draw.wanted) > 1 else draw.wanted
        is_at_default = draw.is_basket and draw.hash % _AT_DEFAULT_TIME == 0
        time = query_time(workspace, np.nan if is_at_default else draw.time)
        is_begun = draw.is_basket and draw.hash % _BEGUN == 0 and not self._main.are_ratings
        if is_begun and len(wanted) > _BEGUN_ITEMS:
            wanted = _shuffled(wanted, workspace.item_hash[wanted], draw.hash)
            [view] = self._reader.actions.codes_of([DEFAULT_ACTION])
            session = [(workspace.items.names[item], view) for item in wanted[:_BEGUN_ITEMS]]
            wanted = wanted[_BEGUN_ITEMS:]
        profile = workspace.profile(workspace.users.names[draw.user], None, session, time)
        repeats = None if draw.hash % _WITHOUT_REPEATS else False
        if repeats is False:
            wanted = wanted[~_are_among(wanted, profile.interactions.columns()[0])]
        return Case(profile, time, repeats, wanted, draw.weight) if len(wanted) else None


def _wanted_strengths(workspace: Workspace, events: Events) -> Floats:
    """By action; 0 for one that is no right answer."""
    if not (goal := workspace.settings.goal):
        return events.weights.clip(0)
    strengths = np.zeros(len(events.weights))
    for code in range(1, len(workspace.actions)):
        name = workspace.actions.names[code] or ""
        strengths[code] = (usual_name(name) or name) == (usual_name(goal) or goal)
    return strengths


def _hidden_count(events: int, hashed: int) -> int:
    """Rounded by the hash, or a rare action, such as each user's one purchase, would all go."""
    return min(int(_HIDDEN_SHARE * events + hashed // 101 % 100 / 100), _MOST_HIDDEN)


def _lowest(hashes: Ints, count: int) -> Ints:
    """Their places, in order."""
    places = np.argpartition(hashes, count) if count < len(hashes) else np.arange(len(hashes))
    return places[:count][np.argsort(hashes[places[:count]])]


def _are_among(items: Codes, others: Codes) -> Mask:
    """`np.isin`, which takes ten times as long on arrays this short."""
    found: Mask = (items[:, None] == others).any(axis=1)
    return found


def _shuffled(values: NDArray[Any], hashes: Ints, seed: int) -> NDArray[Any]:
    return values[np.argsort(_mixed(hashes, np.full(len(hashes), seed)), kind="stable")]


def _mixed(first: Ints, second: Ints) -> Ints:
    hashes = np.empty(len(first), np.int64)
    _mix_all(first, second, hashes)
    return hashes


@kernel
def _mix_all(first: Ints, second: Ints, hashes: Ints) -> None:
    for k in range(len(hashes)):
        hashes[k] = mix(first[k], second[k]) & (2**62 - 1)
