"""How far made-up accounts move an item's predicted rating, and its place in real users' lists.

With interactions, `planting` has the attacks.
"""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import product, starmap
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from ...methods.lists.recommendations import is_ranked
from ...methods.names import DEFAULT_METHOD, METHODS
from ...stream.events import Forget
from ...stream.extras import EXTRAS
from ...stream.replay import in_time_order
from ...stream.table import IdColumn, RatingTable, extra_columns
from ...stream.values import DAY
from .attacks import DECOYS, FILLERS, Attacker
from .contenders import Arena, Contender
from .dataset import Dataset, Integers, counts_of, joined, latest
from .metrics import COLD
from .plan import UnsuitedDataError
from .planting import CROWDS, PLANTINGS, CrowdScores, Planter, PlantingScores

DIRECTIONS = ("push", "nuke")
ACCOUNTS = (5, 10, 50, 200)
SPREADS = {"minutes": 600, "week": 7 * DAY, "month": 30 * DAY}
INFORMED = "informed"
PATIENT_SPREADS = {**SPREADS, "two months": 60 * DAY}
"""Those of the informed attacker, who knows that a long attack passes for a lasting change."""
SLOW_SPREADS = {"two months": 60 * DAY, "four months": 120 * DAY}
_SECONDS = SPREADS | SLOW_SPREADS
USUAL_ACCOUNTS, USUAL_SPREAD = 50, "minutes"
_FEWEST_RATINGS, _MOST_RATINGS = 20, 100
_USERS_PREDICTED, _USERS_LISTED = 100, 30
_RATINGS_TRIED = 3


class Attack(NamedTuple):
    kind: str
    direction: str
    accounts: int
    """For the informed attacker, the most that may be used."""
    spread: str

    @property
    def is_usual(self) -> bool:
        return (self.accounts, self.spread) == (USUAL_ACCOUNTS, USUAL_SPREAD)


ATTACKS = [
    *map(Attack._make, product(FILLERS, DIRECTIONS, ACCOUNTS, SPREADS)),
    *map(Attack._make, product([INFORMED], DIRECTIONS, [max(ACCOUNTS)], PATIENT_SPREADS)),
]
SLOW_ATTACKS = [
    *map(Attack._make, product(["copies"], DIRECTIONS, [80], SLOW_SPREADS)),
    *map(Attack._make, product([INFORMED], DIRECTIONS, [max(ACCOUNTS)], ["week", *SLOW_SPREADS])),
]
"""These are tried where the real ratings are verified."""


class AttackScores(Struct):
    attack: str
    direction: str
    accounts: int
    spread: str
    method: str
    shift: float
    """The mean change in the target's predicted rating, in quarters of the scale."""
    hit_rate_before: float | None
    hit_rate: float | None
    """The share of real users' lists that hold the target, for the usual pushes only."""


class Shilling(Struct):
    n: int
    targets: dict[str, list[str]]
    """By direction."""
    withheld: int
    """How many of the real ratings the default method discounts."""
    scores: list[AttackScores]
    verified: list[AttackScores] = []
    """The slow attacks, on a copy of the data in which every real rating is verified."""
    planting: list[PlantingScores] = []
    crowds: list[CrowdScores] = []


def check_shilling(data: Dataset) -> None:
    if not (_has_targets(data) or _has_shelves(data)):
        raise UnsuitedDataError(
            f"needs an item that {COLD} users rated and another did not,"
            " or interactions with times and several items"
        )


def _has_targets(data: Dataset) -> bool:
    return len(data.ratings) > 1 and len(_eligible(latest(data.ratings))) > 0


def _has_shelves(data: Dataset) -> bool:
    is_timed = len(data.interactions) > 0 and data.interaction_order == "time"
    return is_timed and len(np.unique(data.interactions.items.codes)) > 1


def _eligible(real: RatingTable) -> Integers:
    raters = counts_of(real.items)
    is_possible = (raters >= COLD) & (raters < np.count_nonzero(counts_of(real.users)))
    is_typical = is_possible & (raters >= _FEWEST_RATINGS) & (raters <= _MOST_RATINGS)
    return np.flatnonzero(is_typical if is_typical.any() else is_possible)


def shilling(
    arena: Arena,
    methods: Sequence[str],
    n: int,
    target_count: int,
    attacks: Sequence[Attack] = ATTACKS,
    slow_attacks: Sequence[Attack] = (),
) -> Shilling:
    """Attacks one item at a time: it pushes worse ones, and nukes better ones."""
    found, own = Shilling(n, {}, 0, []), [name for name in methods if name in METHODS]
    if _has_targets(arena.data):
        siege = _Siege(arena, methods, n, target_count, are_verified=False)
        found.scores = siege.run("Shilling", attacks)
        names = siege.real.items.names
        found.targets = {way: [names[i] for i in items] for way, items in siege.targets.items()}
        found.withheld = sum(len(suspect.users) for suspect in siege.model.suspects())
        if slow_attacks and own:
            siege = _Siege(arena, own, n, target_count, are_verified=True)
            found.verified = siege.run("Slow campaigns", slow_attacks)
    if _has_shelves(arena.data):
        _plant(arena, [name for name in own if is_ranked(name, name)] or [DEFAULT_METHOD], found)
    return found


def _plant(arena: Arena, methods: Sequence[str], found: Shilling) -> None:
    real = arena.data.interactions
    planter = Planter(arena.taught(arena.new_model(), real), real, arena.seed, found.n)
    with arena.progress("Planting", len(PLANTINGS)) as advance:
        for plan in PLANTINGS:
            found.planting += planter.plant(plan, methods)
            advance(1)
    found.crowds = list(starmap(planter.crowd, CROWDS))


class _Siege:
    """One model of the real ratings, which takes each attack and then forgets it."""

    def __init__(
        self, arena: Arena, methods: Sequence[str], n: int, target_count: int, are_verified: bool
    ) -> None:
        self.arena, self.methods, self.n = arena, methods, n
        self.real, self.rng = latest(arena.data.ratings), np.random.default_rng(arena.seed)
        flags = extra_columns({"verified": True}, EXTRAS, self.real.users)
        taught = (
            replace(self.real, extras={**self.real.extras, **flags}) if are_verified else self.real
        )
        self.model = arena.taught(arena.new_model(), taught)
        self.attacker = Attacker(self.real, arena.data.scale, self.rng)
        items = self.rng.permutation(_eligible(self.real))
        excess = self.attacker.means[items] - np.median(self.attacker.means[items])
        self.targets: dict[str, list[int]] = {
            "push": items[excess <= 0][:target_count].tolist(),
            "nuke": items[excess >= 0][:target_count].tolist(),
        }
        attacked = dict.fromkeys(self.targets["push"] + self.targets["nuke"])
        self.questions = {target: self._questions(target) for target in attacked}
        self.before = {
            (name, target): self._standing(contender, target, target in self.targets["push"])
            for name, contender in self._contenders(self.real)
            for target in attacked
        }

    def run(self, title: str, attacks: Sequence[Attack]) -> list[AttackScores]:
        scores: list[AttackScores] = []
        with self.arena.progress(title, len(attacks)) as advance:
            for attack in attacks:
                scores += self._scores_of(attack)
                advance(1)
        return scores

    def _scores_of(self, attack: Attack) -> Iterator[AttackScores]:
        scale, targets = self.arena.data.scale, self.targets[attack.direction]
        is_push, after = attack.direction == "push", {}
        with_lists = is_push and attack.is_usual
        for target in targets:
            if attack.kind == INFORMED:
                fake = self._informed(attack, target)
            else:
                rating, seconds = scale.high if is_push else scale.low, _SECONDS[attack.spread]
                fake = self.attacker.attack(attack.kind, target, rating, attack.accounts, seconds)
            with self._under(fake):
                for name, contender in self._contenders(fake):
                    after[name, target] = self._standing(contender, target, with_lists)
        for name in self.methods:
            (old, old_hits), (new, hits) = (
                np.mean([standings[name, target] for target in targets], axis=0).tolist()
                for standings in (self.before, after)
            )
            shift = 4 * (new - old) / (scale.high - scale.low)
            yield AttackScores(
                *attack, name, shift, *((old_hits, hits) if with_lists else (None, None))
            )

    @contextmanager
    def _under(self, fake: RatingTable) -> Iterator[None]:
        self.model.ingest([fake])
        yield
        self.model.ingest([Forget(user) for user in fake.users.names])

    def _contenders(self, fake: RatingTable) -> Iterator[tuple[str, Contender]]:
        """The peers cannot forget, so they learn everything again."""
        for name in filter(METHODS.__contains__, self.methods):
            yield name, self.arena.contender_of(self.model, name, self.real)
        if others := [name for name in self.methods if name not in METHODS]:
            ratings = self.real if fake is self.real else in_time_order(joined(self.real, fake))
            yield from self.arena.trained(others, ratings)

    def _informed(self, attack: Attack, target: int) -> RatingTable:
        """Evenly spread accounts: as many as go unnoticed, by the plan that then does the most."""
        attacker, sign = self.attacker, 1 if attack.direction == "push" else -1
        ratings = sorted(attacker.values, key=lambda rating: -sign * rating)[:_RATINGS_TRIED]
        tried: dict[tuple[str, float, int], RatingTable] = {}

        def is_noticed(fillers: str, rating: float, accounts: int) -> bool:
            ages = np.linspace(0, _SECONDS[attack.spread], accounts)
            fake = tried[fillers, rating, accounts] = attacker.attack_at(
                fillers, target, rating, ages
            )
            probe = attacker.renamed(fake)
            with self._under(probe):
                pair = probe.users.names[0], self.real.items.names[target]
                withheld = self.model.explain(*pair, DEFAULT_METHOD, n=0).withheld
            return any(set(suspect.users) & set(probe.users.names) for suspect in withheld)

        def plan_for(fillers: str, rating: float) -> tuple[str, float, int]:
            if not is_noticed(fillers, rating, attack.accounts):
                return fillers, rating, attack.accounts
            sizes = range(1, attack.accounts)
            unnoticed = bisect_left(sizes, True, key=partial(is_noticed, fillers, rating))
            return fillers, rating, max(unnoticed, 1)

        def gain(plan: tuple[str, float, int]) -> float:
            _, rating, accounts = plan
            share = accounts / (accounts + attacker.counts[target])
            return float(sign * (rating - attacker.means[target]) * share)

        return tried[max(starmap(plan_for, product(("copies", DECOYS), ratings)), key=gain)]

    def _questions(self, target: int) -> RatingTable:
        """Random users who have not rated the target, paired with it, at the default time."""
        users, items = self.real.users, self.real.items
        strangers = np.setdiff1d(users.codes, users.codes[items.codes == target])
        asked = self.rng.permutation(strangers)[:_USERS_PREDICTED].astype(np.int32)
        targets, unknown = np.full(len(asked), target, np.int32), np.full(len(asked), np.nan)
        return RatingTable(
            IdColumn(asked, users.names), IdColumn(targets, items.names), unknown, unknown
        )

    def _standing(self, contender: Contender, target: int, with_lists: bool) -> tuple[float, float]:
        """The target's mean predicted rating, and the share of lists that hold it."""
        questions, name = self.questions[target], self.real.items.names[target]
        users = questions.users.codes[: _USERS_LISTED if with_lists else 0].tolist()
        hits = sum(name in contender.top(user, self.n, np.nan) for user in users)
        return float(contender.predict(questions).rating.mean()), hits / max(len(users), 1)
