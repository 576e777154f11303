"""Made-up accounts that give one item an extreme rating, and hide among filler ratings.

The random, average and bandwagon fillers are those of Lam and Riedl (2004) and of Burke, Mobasher
and others (2005).
"""

from dataclasses import replace
from functools import cached_property
from itertools import count, islice

import numpy as np

from ...stream.table import Floats, IdColumn, RatingTable
from ...stream.values import Scale
from .dataset import Integers, counts_of

FILLERS = ("one-rating", "copies", "popular", "random", "average", "bandwagon")
DECOYS = "decoys"
"""Popular items, and as many obscure ones, which then surge as they would in a bulk import."""
_POPULAR_ITEMS, _OBSCURE_ITEMS = 20, 100
# Popular items are rated this share of their spread from their mean.
_NEAR_MEAN = 0.5
_BANDWAGON_SHARE = 0.1
_LONGEST_PAUSE = 3.0

Fillers = tuple[Integers, Floats]
"""Item codes and their ratings."""


class Attacker:
    """Knows all the real ratings, which are in time order. Each attack has accounts of its own."""

    def __init__(self, real: RatingTable, scale: Scale, rng: np.random.Generator) -> None:
        self.real, self.scale, self.rng = real, scale, rng
        self.counts = counts_of(real.items)
        rated = np.maximum(self.counts, 1)
        self.means = np.bincount(real.items.codes, real.ratings, len(rated)) / rated
        squares = np.bincount(real.items.codes, real.ratings**2, len(rated)) / rated
        self._spreads = np.sqrt((squares - self.means**2).clip(0))
        self.values = np.unique(real.ratings)
        self._by_fame = np.argsort(-self.counts, kind="stable")[: np.count_nonzero(self.counts)]
        taken = set(real.users.names)
        self._ids = (name for number in count() if (name := f"attacker-{number}") not in taken)

    def attack(
        self, fillers: str, target: int, rating: float, accounts: int, seconds: float
    ) -> RatingTable:
        """Accounts that each rate in one sitting, at random in the data's last `seconds`."""
        return self.attack_at(fillers, target, rating, self.rng.uniform(0, seconds, accounts))

    def attack_at(self, fillers: str, target: int, rating: float, ages: Floats) -> RatingTable:
        """An account for each age: the seconds from its sitting's end to the end of the data."""
        first, last = self.real.timestamps[[0, -1]]
        items, ratings, times = [], [], []
        for age in ages:
            filled, given = self._fillers(fillers, target)
            pauses = self.rng.uniform(0, _LONGEST_PAUSE, len(filled) + 1)
            items.append(np.append(target, filled))
            ratings.append(np.append(rating, given))
            times.append(np.maximum(last - age - self.rng.permutation(pauses.cumsum()), first))
        users = np.arange(len(ages), dtype=np.int32).repeat(list(map(len, items)))
        return RatingTable(
            IdColumn(users, list(islice(self._ids, len(ages)))),
            IdColumn(np.concatenate(items).astype(np.int32), self.real.items.names),
            np.concatenate(ratings),
            np.concatenate(times),
        )

    def renamed(self, fake: RatingTable) -> RatingTable:
        """The same ratings from new accounts: a forgotten one cannot rate in its past."""
        names = list(islice(self._ids, len(fake.users.names)))
        return replace(fake, users=IdColumn(fake.users.codes, names))

    def _fillers(self, kind: str, target: int) -> Fillers:
        if kind == "copies":
            rows = self._rows_by_user[self.rng.integers(len(self._rows_by_user))]
            rows = rows[self.real.items.codes[rows] != target]
            return self.real.items.codes[rows], self.real.ratings[rows]
        others = self._by_fame[self._by_fame != target]
        if kind in ("one-rating", "popular", DECOYS):
            items = others[: 0 if kind == "one-rating" else _POPULAR_ITEMS]
            if kind == DECOYS:
                obscure = self.rng.permutation(others[_POPULAR_ITEMS:][-_OBSCURE_ITEMS:])
                items = np.append(items, obscure[:_POPULAR_ITEMS])
            return items, self._drawn(self.means[items], _NEAR_MEAN * self._spreads[items])
        length = min(round(len(self.real) / len(self._rows_by_user)) - 1, len(others))
        riders = min(max(round(_BANDWAGON_SHARE * length), 1), length) if kind == "bandwagon" else 0
        items = self.rng.choice(others[riders:], length - riders, replace=False)
        if kind == "average":
            return items, self._drawn(self.means[items], self._spreads[items])
        mean, spread = self._overall
        given = self._drawn(np.full(len(items), mean), np.full(len(items), spread))
        return np.append(others[:riders], items), np.append([self.scale.high] * riders, given)

    def _drawn(self, means: Floats, spreads: Floats) -> Floats:
        """Normal draws, each moved to the nearest rating that real users give."""
        borders = (self.values[1:] + self.values[:-1]) / 2
        drawn: Floats = self.values[np.searchsorted(borders, self.rng.normal(means, spreads))]
        return drawn

    @cached_property
    def _overall(self) -> tuple[float, float]:
        return self.real.ratings.mean(), self.real.ratings.std()

    @cached_property
    def _rows_by_user(self) -> list[Integers]:
        rows, sizes = np.argsort(self.real.users.codes, kind="stable"), counts_of(self.real.users)
        return np.split(rows, sizes[sizes > 0].cumsum()[:-1])
