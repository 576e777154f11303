"""Whether made-up visitors get an item onto best sellers' shelves, and real crowds count."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import count, islice, product
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from ...methods.recommender import Recommender
from ...stream.events import Forget
from ...stream.table import InteractionTable
from ...stream.values import DAY
from .dataset import counts_of

BEST_SELLERS = 20
SPREADS = {"15 minutes": 900, "hour": 3_600, "day": DAY, "week": 7 * DAY, "90 days": 90 * DAY}
_MOST_FILLERS, _PAUSE = 3, 20.0


class Planting(NamedTuple):
    accounts: int
    spread: str
    fingerprints: int = 0
    """How many the accounts share; with 0 they have none."""


PLANTINGS = [
    *(Planting(*plan) for plan in product((3, 5, 20, 200), ("15 minutes", "week", "90 days"))),
    *(Planting(1_000, spread, 2) for spread in ("15 minutes", "90 days")),
]
CROWDS = list(product((50, 2_000), ("hour", "day"), ("view", "purchase")))


class PlantingScores(Struct):
    accounts: int
    spread: str
    fingerprints: int
    method: str
    tried: int
    """So many best sellers were attacked in turn."""
    in_sessions: int
    in_similar: int
    """How many then had the obscure item in the list for a session on them, and beside them."""


class CrowdScores(Struct):
    visitors: int
    spread: str
    action: str
    counted: int
    """How many of them `trending` counts."""


class Planter:
    """One model of the real interactions, which takes each group of accounts and forgets it."""

    def __init__(self, model: Recommender, real: InteractionTable, seed: int, n: int) -> None:
        self.model, self.n, self.rng = model, n, np.random.default_rng(seed)
        self.first, self.last = real.timestamps.min(), real.timestamps.max()
        counts = counts_of(real.items)
        by_fame = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)].tolist()
        self.items = [real.items.names[item] for item in by_fame]
        self.obscure = self.items[len(self.items) // 2 :]
        self.sources = self.items[: min(BEST_SELLERS, len(self.items) // 2)]
        taken = set(real.users.names)
        self._ids = (name for number in count() if (name := f"visitor-{number}") not in taken)

    def plant(self, plan: Planting, methods: Sequence[str]) -> list[PlantingScores]:
        """Each account views a best seller, then an obscure item, and up to three random ones."""
        hits = np.zeros((len(methods), 2), np.int64)
        for source in self.sources:
            target = self.target_for(source)
            visits = [self._with_fillers([source, target]) for _ in range(plan.accounts)]
            with self.under(visits, SPREADS[plan.spread], fingerprints=plan.fingerprints):
                for row, method in enumerate(methods):
                    hits[row] += [target in listed for listed in self.shelves(source, method)]
        return [
            PlantingScores(*plan, method, len(self.sources), *found)
            for method, found in zip(methods, hits.tolist(), strict=True)
        ]

    def crowd(self, visitors: int, spread: str, action: str) -> CrowdScores:
        """Real success, which looks the same: new visitors at one obscure item."""
        target = self.obscure[self.rng.integers(len(self.obscure))]

        def counted() -> int:
            listed = self.model.trending("week", candidates=[target])
            return round(listed[0].score) if listed else 0

        before = counted()
        with self.under([[target]] * visitors, SPREADS[spread], action):
            return CrowdScores(visitors, spread, action, counted() - before)

    @contextmanager
    def under(
        self,
        visits: list[list[str]],
        seconds: float,
        action: str = "view",
        fingerprints: int = 0,
        pause: float = _PAUSE,
    ) -> Iterator[None]:
        """A new account for each visit, at a random time in the data's last `seconds`."""
        names, sizes = list(islice(self._ids, len(visits))), list(map(len, visits))
        ends = self.last - self.rng.uniform(0, min(seconds, self.last - self.first), len(visits))
        visit = np.arange(len(visits)).repeat(sizes)
        times = ends[visit] - pause * (np.cumsum(sizes)[visit] - np.arange(len(visit)))
        shared = [f"device-{number % fingerprints}" for number in visit] if fingerprints else None
        users, items = [names[number] for number in visit], [i for one in visits for i in one]
        self.model.interact_many(users, items, action, times, fingerprint=shared)
        yield
        self.model.ingest([Forget(name) for name in names])

    def target_for(self, source: str) -> str:
        """A random item of the less visited half, if possible one that is not on its shelves."""
        shelved = {item for listed in self.shelves(source) for item in listed}
        unshelved = [item for item in self.obscure if item not in shelved] or self.obscure
        return str(unshelved[int(self.rng.integers(len(unshelved)))])

    def _with_fillers(self, visit: list[str]) -> list[str]:
        fillers = self.rng.integers(len(self.items), size=self.rng.integers(_MOST_FILLERS + 1))
        before = self.rng.integers(len(fillers) + 1)
        others = [self.items[item] for item in fillers]
        return others[:before] + visit + others[before:]

    def shelves(self, source: str, method: str | None = None) -> list[list[str]]:
        session = self.model.recommend(n=self.n, session=[source], method=method)
        similar = self.model.similar_items(source, n=self.n, method=method)
        return [[entry.item for entry in listed] for listed in (session, similar)]
