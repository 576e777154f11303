"""Rules that anyone could write in an afternoon. A recommender has to beat them to be of use."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from ...stream.table import Floats, InteractionTable
from .dataset import (
    Integers,
    Mask,
    count_before,
    counts_of,
    distinct_pairs,
    is_first_of,
    pair_codes,
)
from .decayed_counts import DecayedCounts, best_half_life
from .trials import Question, Trial

BASKET_DECAY = 0.9
MEAN_WEIGHT = 3.0
"""How much everybody's mean frequency counts beside the user's own."""
NEIGHBOURS = 100
# The plain cosine, at 0.5, fills lists with items that have one user.
_ASYMMETRY = 0.7
# Bounds on the work of item-kNN: a user's newest items, and an item's newest users.
_MOST_ITEMS, _MOST_USERS = 200, 1_000
_BLOCK = 1_000


class Popular:
    """Items by their number of users. The other rules fill their lists from it."""

    learns_online = True

    def __init__(self, trial: Trial) -> None:
        """It reads none of the trial's cases."""
        self.trial, self.names = trial, trial.train.items.names
        self.code_of = {name: code for code, name in enumerate(self.names)}
        self._id_order = _places_by_id(self.names)
        self._is_candidate = np.full(len(self.names), trial.candidates is None)
        self._is_candidate[self.codes_of(trial.candidates or ())] = True
        self._pairs, self._later_pairs = distinct_pairs(trial.train), set[int]()
        self.users = np.bincount(self._pairs % len(self.names), minlength=len(self.names))
        self._most_popular: list[str] = []

    def learn(self, events: InteractionTable) -> None:
        self.count(events, self._are_first(events))

    def count(self, events: InteractionTable, is_first: Mask) -> None:
        """`is_first` marks a user's first interaction with an item."""
        np.add.at(self.users, events.items.codes[is_first], 1)
        self._most_popular = []

    def listed(self, question: Question, n: int) -> list[str]:
        barred = self.trial.barred(question)
        enough = n + len(barred)
        items = chain(self.ranked(question.without_dislikes(), enough), self._popular(enough))
        return list(islice(_unseen(items, barred), n))

    def ranked(self, question: Question, n: int) -> list[str]:
        """The rule's own choice, which may be short."""
        return []

    def best(self, scores: NDArray[np.number], n: int) -> list[str]:
        """From scores by code. Only those above zero count."""
        codes = np.flatnonzero((scores > 0) & self._is_candidate)
        if len(codes) > n:
            codes = codes[scores[codes] >= np.partition(scores[codes], -n)[-n]]
        codes = codes[np.lexsort((self._id_order[codes], -scores[codes]))[:n]]
        return [self.names[code] for code in codes.tolist()]

    def is_candidate(self, item: str) -> bool:
        return self.trial.candidates is None or bool(self._is_candidate[self.code_of[item]])

    def codes_of(self, items: Iterable[str]) -> Integers:
        return np.array([self.code_of[item] for item in items if item in self.code_of], np.int64)

    def _popular(self, n: int) -> Iterator[str]:
        """A generator, so that nothing is sorted for a list that is full without it."""
        if len(self._most_popular) < n:
            self._most_popular = self.best(self.users, n)
        yield from self._most_popular

    def _are_first(self, events: InteractionTable) -> Mask:
        pairs = pair_codes(events)
        is_first: Mask = self._pairs.searchsorted(pairs) == self._pairs.searchsorted(pairs, "right")
        for row in np.flatnonzero(is_first).tolist():
            is_first[row] = (pair := int(pairs[row])) not in self._later_pairs
            self._later_pairs.add(pair)
        return is_first


class RecentPopular(Popular):
    """Items by their users, each of whom counts half as much for every half-life since they came.

    Where seen items may be listed, a user who comes back counts again.
    """

    def __init__(self, trial: Trial) -> None:
        super().__init__(trial)
        train = trial.train[~np.isnan(trial.train.timestamps)]
        train = train[np.argsort(train.timestamps, kind="stable")]
        counted = train if trial.allows_seen else train[is_first_of(pair_codes(train))]
        self.half_life = best_half_life(counted, trial.asks_at_own_time)
        self._counts = DecayedCounts(counted, self.half_life)

    def count(self, events: InteractionTable, is_first: Mask) -> None:
        super().count(events, is_first)
        self._counts.extend(events if self.trial.allows_seen else events[is_first])

    def ranked(self, question: Question, n: int) -> list[str]:
        return self.best(self._counts.at(np.inf if question.at is None else question.at), n)


class OwnFrequent(Popular):
    """The user's items by their number of interactions, the newer first."""

    def ranked(self, question: Question, n: int) -> list[str]:
        own = Counter(question.history[::-1]).most_common()
        return [item for item, _ in own if self.is_candidate(item)][:n]


class OwnDecayed(Popular):
    """The user's frequency of an item, decayed by basket, plus a few times everybody's mean."""

    learns_online = False

    def __init__(self, trial: Trial) -> None:
        super().__init__(trial)
        train = trial.train[np.lexsort((trial.train.timestamps, trial.train.users.codes))]
        weights = _basket_weights(train.users.codes, train.timestamps)
        users = len(train.users.uses()) or 1
        self._base = MEAN_WEIGHT * np.bincount(train.items.codes, weights, len(self.names)) / users

    def ranked(self, question: Question, n: int) -> list[str]:
        steps = len(question.history)
        times = np.arange(steps, dtype=np.float64) if question.times is None else question.times
        weights = _basket_weights(np.zeros(steps, np.int64), times)
        scores, is_known = self._base.copy(), [item in self.code_of for item in question.history]
        np.add.at(scores, self.codes_of(question.history), weights[is_known])
        return self.best(scores, n)


class ItemKnn(Popular):
    """The sum, over the user's items, of each one's cosine with its nearest neighbours.

    The cosine is Aiolli's asymmetric one, and a user with k items counts 1 / sqrt(k) in it.
    """

    learns_online = False

    def __init__(self, trial: Trial) -> None:
        super().__init__(trial)
        newest_first = trial.train[::-1]
        pairs = newest_first[is_first_of(pair_codes(newest_first))]
        self._neighbours, self._cosines = _nearest(
            pairs[count_before(pairs.users.codes) < _MOST_ITEMS]
        )

    def ranked(self, question: Question, n: int) -> list[str]:
        return self.best(self.scores(question), n)

    def scores(self, question: Question) -> Floats:
        own = self.codes_of(islice(dict.fromkeys(question.history[::-1]), _MOST_ITEMS))
        neighbours, cosines = self._neighbours[own].ravel(), self._cosines[own].ravel()
        return np.bincount(neighbours, cosines, len(self.names)).astype(np.float64, copy=False)


SIMPLE_RULES: dict[str, type[Popular]] = {
    "popular": Popular,
    "recent-popular": RecentPopular,
    "own-frequent": OwnFrequent,
    "own-decayed": OwnDecayed,
    "item-knn": ItemKnn,
}


def without_idle_rules(methods: Iterable[str], trial: Trial) -> list[str]:
    """Leaves out the rules that have nothing to add to `popular` in this trial."""
    idle = set() if trial.allows_seen else {"own-frequent", "own-decayed"}
    if not np.ptp(trial.train.timestamps) > 0 and not trial.later:
        idle.add("recent-popular")
    return [name for name in methods if name not in idle]


def _unseen(items: Iterable[str], barred: set[str]) -> Iterator[str]:
    """Adds what it yields to `barred`, so that no item comes twice."""
    for item in items:
        if item not in barred:
            barred.add(item)
            yield item


def _places_by_id(names: Sequence[str]) -> Integers:
    """Ties go by id, which says nothing of the test, and not by code, which may."""
    return np.argsort(np.argsort(np.array(names, object)))


def _basket_weights(users: Integers, times: Floats) -> Floats:
    """For rows sorted by user and time: 1 in a user's last basket, and less for each before it."""
    baskets = np.cumsum(np.diff(times, prepend=times[:1]) > 0)
    last_rows = np.searchsorted(users, users, "right") - 1
    weights: Floats = np.power(BASKET_DECAY, baskets[last_rows] - baskets)
    return weights


def _nearest(pairs: InteractionTable) -> tuple[Integers, NDArray[np.float32]]:
    """By item, its neighbours and their cosines, padded with zeros. `pairs` are newest first."""
    users, items, sizes = pairs.users.codes, pairs.items.codes, counts_of(pairs.items)
    shape = len(sizes), len(pairs.users.names)
    # The users who are asked stand for all of the item's.
    asked, size = count_before(items) < _MOST_USERS, sizes[items]
    weights = size ** (1 - _ASYMMETRY) / np.minimum(size, _MOST_USERS)
    weights /= np.sqrt(counts_of(pairs.users))[users]
    by_item = csr_array((weights[asked], (items[asked], users[asked])), shape)
    by_user = csr_array((size ** (_ASYMMETRY - 1), (users, items)), shape[::-1])
    id_order = _places_by_id(pairs.items.names)
    neighbours = np.zeros((len(sizes), NEIGHBOURS), np.int32)
    cosines = np.zeros(neighbours.shape, np.float32)
    for start in range(0, len(sizes), _BLOCK):
        block = by_item[start : start + _BLOCK] @ by_user
        ends = block.indptr[1:-1]
        rows = zip(np.split(block.indices, ends), np.split(block.data, ends), strict=True)
        for item, (others, alike) in enumerate(rows, start):
            alike = np.where(others == item, 0, alike).astype(np.float32)
            if len(others) > NEIGHBOURS:
                near = np.flatnonzero(alike >= np.partition(alike, -NEIGHBOURS)[-NEIGHBOURS])
                near = near[np.lexsort((id_order[others[near]], -alike[near]))[:NEIGHBOURS]]
                others, alike = others[near], alike[near]
            neighbours[item, : len(others)], cosines[item, : len(others)] = others, alike
    return neighbours, cosines
