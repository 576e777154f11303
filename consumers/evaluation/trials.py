"""The protocols for interactions: what is learned, what is asked, and what is right."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...stream.events import Item
from ...stream.table import Floats, InteractionTable
from .dataset import (
    Integers,
    Mask,
    count_before,
    counts_of,
    distinct_pairs,
    is_first_of,
    pair_codes,
    rows_by_user,
)
from .plan import UnsuitedDataError

SESSION_GAP = 30 * 60
"""A longer pause, in seconds, ends a session."""
LEAST_BASKETS = 3
# With fewer repeats than this in training, a stream is one whose users do not come back.
_LEAST_REPEAT_SHARE = 0.01
_NEEDS_NEW_ITEM = "needs a test item that is new to its user, or --seen"


class Question(NamedTuple):
    """All that a method is told of a test case."""

    user: str | None
    """None for an anonymous session."""
    history: NDArray[Any]
    """Item ids, oldest first: the user's in training, or the session's so far."""
    at: float | None = None
    actions: NDArray[Any] | None = None
    """What a session did with each of its items, where that is known."""
    times: Floats | None = None
    """Those of a user's history."""
    is_liked: Mask | None = None
    """Which steps of a user's history speak for their item."""
    exclude: Collection[str] = ()
    known: int = 0
    """How many of the trial's `later` events have happened by now."""

    def without_dislikes(self) -> "Question":
        if self.is_liked is None or self.times is None:
            return self
        history, times = self.history[self.is_liked], self.times[self.is_liked]
        return self._replace(history=history, times=times, is_liked=None)


class Case(NamedTuple):
    question: Question
    wanted: set[str]
    asker: int
    """The cases of one user are not independent, which intervals allow for."""


@dataclass(frozen=True)
class Trial:
    train: InteractionTable
    """All that may be learned before the first case."""
    cases: Sequence[Case]
    allows_seen: bool
    later: InteractionTable | None = None
    """In a replay, the events to learn between the cases. Ids have the codes of `train`."""
    asks_at_own_time: bool = False
    """Whether a case is the next thing that happens after its question's time."""
    items: Sequence[Item] = ()
    """Details of items that may be listed, even if nobody has interacted with them."""
    candidates: Sequence[str] | None = None
    """The only items to rank."""
    sets_repeats: bool = True
    """Whether a recommender is told `allows_seen`, or has to judge repeats by itself."""

    def barred(self, question: Question) -> set[str]:
        return {*question.exclude, *(() if self.allows_seen else question.history)}

    def sampled(self, most: int, seed: int) -> "Trial":
        drawn = np.sort(np.random.default_rng(seed).permutation(len(self.cases))[:most])
        return replace(self, cases=[self.cases[place] for place in drawn])


@dataclass(frozen=True)
class Splitter:
    """Makes trials from interactions that are in stream order."""

    events: InteractionTable
    is_liked: Mask
    """Only these rows are right answers: a dislike is not."""
    seen: bool | None = None

    def next_item(self) -> Trial:
        users = self.events.users
        is_last = count_before(users.codes) == counts_of(users)[users.codes] - 1
        is_last &= counts_of(users)[users.codes] > 1
        trial = self.for_users(is_last, "a user with two interactions", at_own_time=True)
        in_time_order = sorted(trial.cases, key=lambda case: case.question.at or 0)
        return replace(trial, cases=in_time_order, asks_at_own_time=True)

    def replay(self, share: float) -> Trial:
        """Each of the newest interactions, asked at its time, knowing all that came before it."""
        events = self.events
        start = int(np.searchsorted(events.timestamps, self._cut(share)))
        train, allows_seen = events[:start], self._allows_seen(events[:start])
        is_case = self.is_liked if allows_seen else self.is_liked & is_first_of(pair_codes(events))
        rows = start + np.flatnonzero(is_case[start:])
        if not start:
            raise UnsuitedDataError("needs interactions before the split")
        if not len(rows):
            raise UnsuitedDataError(_NEEDS_NEW_ITEM)
        cases = _ReplayCases(events, self.is_liked, start, rows)
        return Trial(train, cases, allows_seen, events[start:], asks_at_own_time=True)

    def next_basket(self) -> Trial:
        """A basket is what one user did at one time."""
        users, baskets = self.events.users.codes, _runs(self.events, 0)
        first, last = np.full(users.max() + 1, len(users)), np.zeros(users.max() + 1, np.int64)
        np.minimum.at(first, users, baskets)
        np.maximum.at(last, users, baskets)
        is_last = (baskets == last[users]) & ((last - first + 1)[users] >= LEAST_BASKETS)
        return self.for_users(is_last, f"a user with {LEAST_BASKETS} baskets")

    def time_split(self, share: float) -> Trial:
        is_late = self.events.timestamps >= self._cut(share)
        return self.for_users(is_late, "a user with interactions on both sides of the split")

    def unordered(self, share: float, seed: int) -> Trial:
        """A random share of each user's items, with every interaction with them."""
        _, rows, pairs = np.unique(pair_codes(self.events), return_index=True, return_inverse=True)
        shuffled = np.random.default_rng(seed).permutation(len(rows))
        users = self.events.users.codes[rows[shuffled]]
        is_drawn = np.zeros(len(rows), np.bool_)
        is_drawn[shuffled] = count_before(users) < np.floor(share * np.bincount(users))[users]
        needs = f"a user with {np.ceil(1 / share):g} items"
        return replace(self, seen=False).for_users(is_drawn[pairs], needs)

    def session(self, share: float) -> Trial:
        """Every step of the sessions that start after the cut, of which nothing is learned."""
        events, cut = self.events, self._cut(share)
        sessions = _runs(events, SESSION_GAP)
        is_early = events.timestamps < cut
        rows = np.flatnonzero(~np.isin(sessions, sessions[is_early]) & self.is_liked)
        rows = rows[np.argsort(sessions[rows], kind="stable")]
        items = np.array(events.items.names, object)[events.items.codes[rows]]
        actions = np.array(events.actions.names, object)[events.actions.codes[rows]]
        users, cases = events.users.codes[rows].tolist(), []
        for step, steps_before in enumerate(count_before(sessions[rows]).tolist()):
            if steps_before:
                so_far = slice(step - steps_before, step)
                question = Question(None, items[so_far], actions=actions[so_far])
                cases.append(Case(question, {items[step]}, users[step]))
        return self._trial(events[is_early], cases, "a session of two interactions after the split")

    def for_users(self, is_test: Mask, needs: str, at_own_time: bool = False) -> Trial:
        """A case for each user who is on both sides."""
        train, test = self.events[~is_test], self.events[is_test & self.is_liked]
        wanted = defaultdict(set)
        for user, item in zip(test.users.codes.tolist(), test.items, strict=True):
            wanted[user].add(item)
        names, learned, cases = np.array(train.items.names, object), rows_by_user(train), []
        liked = self.is_liked[~is_test]
        for user in sorted(wanted):
            if len(rows := learned[user]):
                history, times = names[train.items.codes[rows]], train.timestamps[rows]
                at = float(times[-1]) if at_own_time else None
                question = Question(train.users.names[user], history, at, None, times, liked[rows])
                cases.append(Case(question, wanted[user], user))
        return self._trial(train, cases, needs)

    def _trial(self, train: InteractionTable, cases: list[Case], needs: str) -> Trial:
        if not (cases and len(train)):
            raise UnsuitedDataError(f"needs {needs}")
        allows_seen = self._allows_seen(train)
        if not allows_seen:
            for case in cases:
                case.wanted.difference_update(case.question.history)
            cases = [case for case in cases if case.wanted]
        if not cases:
            raise UnsuitedDataError(_NEEDS_NEW_ITEM)
        return Trial(train, cases, allows_seen)

    def _allows_seen(self, train: InteractionTable) -> bool:
        return _has_repeats(train) if self.seen is None else self.seen

    def _cut(self, share: float) -> float:
        times: Floats = self.events.timestamps
        return float(times[min(int((1 - share) * len(times)), len(times) - 1)])


class _ReplayCases(Sequence[Case]):
    """Each is made when it is read: of the millions that a stream may have, few are asked."""

    def __init__(self, events: InteractionTable, liked: Mask, start: int, rows: Integers) -> None:
        self._events, self._liked, self._start, self._rows = events, liked, start, rows
        self._rows_by_user = rows_by_user(events)
        self._names = np.array(events.items.names, object)

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, place: Any) -> Any:
        events, row = self._events, int(self._rows[place])
        user, at = int(events.users.codes[row]), float(events.timestamps[row])
        known = int(np.searchsorted(events.timestamps, at))
        own = self._rows_by_user[user][: np.searchsorted(self._rows_by_user[user], known)]
        question = Question(
            events.users.names[user],
            self._names[events.items.codes[own]],
            at,
            times=events.timestamps[own],
            is_liked=self._liked[own],
            known=known - self._start,
        )
        return Case(question, {self._names[events.items.codes[row]]}, user)


def comes_in_baskets(events: InteractionTable) -> bool:
    """Whether a user's usual moment has two interactions or more."""
    return bool(2 * (_runs(events, 0).max() + 1) <= len(events))


def _runs(events: InteractionTable, gap: float) -> Integers:
    """For each row, the number of its run: one user's rows with no pause longer than `gap`."""
    order = np.argsort(events.users.codes, kind="stable")
    is_new = (np.diff(events.users.codes[order]) != 0) | (np.diff(events.timestamps[order]) > gap)
    runs = np.empty(len(events), np.int64)
    runs[order] = np.append(0, is_new.cumsum())
    return runs


def _has_repeats(train: InteractionTable) -> bool:
    return len(distinct_pairs(train)) <= (1 - _LEAST_REPEAT_SHARE) * len(train)
