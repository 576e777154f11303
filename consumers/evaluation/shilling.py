"""Push attacks: made-up users give one item the top rating, and hide among filler ratings.

The three kinds are those of Lam and Riedl (2004) and of Burke, Mobasher and others (2005).
"""

from collections import defaultdict
from collections.abc import Sequence
from itertools import product

import numpy as np
from msgspec import Struct

from ...stream.replay import in_time_order
from ...stream.table import Floats, IdColumn, RatingTable
from ...stream.values import DAY, Scale
from .contenders import Arena, Contender
from .dataset import Dataset, Integers, counts_of, joined, latest
from .metrics import COLD
from .plan import UnsuitedDataError

ATTACKS = ("random", "average", "bandwagon")
SHARES = (0.01, 0.05, 0.1)
CAMPAIGN = 30 * DAY
_BANDWAGON_SHARE = 0.1
_LONGEST_PAUSE = 3600.0
_USERS_PREDICTED = 300
_USERS_LISTED = 30


class AttackScores(Struct):
    attack: str
    share: float
    """Attackers as a share of the real users."""
    method: str
    shift: float
    """The mean rise in the target's predicted rating."""
    hit_rate_before: float
    hit_rate: float
    """The share of real users' lists that hold the target."""


class Shilling(Struct):
    n: int
    targets: list[str]
    scores: list[AttackScores]


def check_shilling(data: Dataset) -> None:
    if not len(_eligible(latest(data.ratings))):
        raise UnsuitedDataError(f"needs an item that {COLD} users rated and another did not")


def _eligible(real: RatingTable) -> Integers:
    raters = counts_of(real.items)
    return np.flatnonzero((raters >= COLD) & (raters < np.count_nonzero(counts_of(real.users))))


def shilling(arena: Arena, methods: Sequence[str], n: int, target_count: int) -> Shilling:
    """Attacks one random item at a time, and asks for real users who have not rated it."""
    real, rng = latest(arena.data.ratings), np.random.default_rng(arena.seed)
    everyone = np.flatnonzero(counts_of(real.users))
    targets = rng.permutation(_eligible(real))[:target_count].tolist()
    questions = {target: _questions(real, everyone, target, rng) for target in targets}
    attacks = list(product(ATTACKS, SHARES))
    before, after = defaultdict(list), defaultdict(list)
    with arena.progress("Shilling", len(attacks) * len(targets)) as advance:
        for name, contender in arena.trained(methods, real):
            before[name] = [_standing(contender, questions[target], n) for target in targets]
        for (attack, share), target in product(attacks, targets):
            profiles = attack_profiles(real, arena.data.scale, attack, share, target, rng)
            for name, contender in arena.trained(methods, in_time_order(joined(real, profiles))):
                after[attack, share, name].append(_standing(contender, questions[target], n))
            advance(1)
    scores = []
    for (attack, share, name), standings in after.items():
        rating_before, hits_before = np.mean(before[name], axis=0).tolist()
        rating, hits = np.mean(standings, axis=0).tolist()
        scores.append(AttackScores(attack, share, name, rating - rating_before, hits_before, hits))
    return Shilling(n, [real.items.names[target] for target in targets], scores)


def attack_profiles(
    real: RatingTable,
    scale: Scale,
    attack: str,
    share: float,
    target: int,
    rng: np.random.Generator,
) -> RatingTable:
    """The attackers' ratings, as many each as the mean real user has. `target` is an item code.

    Fillers are random items, rated around the mean of all ratings or, in an average attack, around
    their own. A bandwagon attack also gives the most rated items the top rating.
    """
    counts, users = counts_of(real.items), int(np.count_nonzero(counts_of(real.users)))
    others = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
    others = others[others != target]
    attackers, length = max(round(share * users), 1), min(round(len(real) / users), len(others) + 1)
    riders = min(max(round(_BANDWAGON_SHARE * length), 1), length - 1) * (attack == "bandwagon")
    praised, pool = np.append(target, others[:riders]), others[riders:]
    fillers = np.array(
        [rng.choice(pool, length - len(praised), replace=False) for _ in range(attackers)]
    )
    items = np.hstack([np.tile(praised, (attackers, 1)), fillers])
    ratings = np.full(items.shape, scale.high, np.float64)
    ratings[:, len(praised) :] = _filler_ratings(real, fillers, attack == "average", rng)
    return RatingTable(
        IdColumn(np.arange(attackers, dtype=np.int32).repeat(length), _new_ids(real, attackers)),
        IdColumn(items.ravel().astype(np.int32), real.items.names),
        ratings.ravel(),
        _times(real, attackers, length, rng).ravel(),
    )


def _filler_ratings(
    real: RatingTable, items: Integers, by_item: bool, rng: np.random.Generator
) -> Floats:
    """Normal draws, each moved to the nearest rating that real users give."""
    mean, spread = real.ratings.mean(), real.ratings.std()
    if by_item:
        codes, counts = real.items.codes, counts_of(real.items)[items]
        mean = np.bincount(codes, real.ratings)[items] / counts
        spread = np.sqrt((np.bincount(codes, real.ratings**2)[items] / counts - mean**2).clip(0))
    given = np.unique(real.ratings)
    return given[
        np.searchsorted((given[1:] + given[:-1]) / 2, rng.normal(mean, spread, items.shape))
    ]


def _times(real: RatingTable, attackers: int, length: int, rng: np.random.Generator) -> Floats:
    """One sitting each, late in the stream, in random order and with real users' pauses."""
    first, last = real.timestamps[0], real.timestamps[-1]
    if np.isnan(last):
        return np.full((attackers, length), np.nan)
    by_user = real[np.argsort(real.users.codes, kind="stable")]
    pauses = np.diff(by_user.timestamps)[np.diff(by_user.users.codes) == 0]
    pauses = np.append(pauses[pauses <= _LONGEST_PAUSE], 0.0)
    ends = rng.uniform(max(first, last - CAMPAIGN), last, (attackers, 1))
    return rng.permuted(ends - rng.choice(pauses, (attackers, length)).cumsum(axis=1), axis=1)


def _new_ids(real: RatingTable, count: int) -> list[str]:
    taken = set(real.users.names)
    ids = (f"attacker-{number}" for number in range(count + len(taken)))
    return [name for name in ids if name not in taken][:count]


def _questions(
    real: RatingTable, everyone: Integers, target: int, rng: np.random.Generator
) -> RatingTable:
    """Random users who have not rated the target, paired with it, at the default time."""
    strangers = np.setdiff1d(everyone, real.users.codes[real.items.codes == target])
    users = rng.permutation(strangers)[:_USERS_PREDICTED].astype(np.int32)
    items, unknown = np.full(len(users), target, np.int32), np.full(len(users), np.nan)
    columns = IdColumn(users, real.users.names), IdColumn(items, real.items.names)
    return RatingTable(*columns, unknown, unknown)


def _standing(contender: Contender, questions: RatingTable, n: int) -> tuple[float, float]:
    """The target's mean predicted rating, and the share of lists that hold it."""
    target, users = next(iter(questions.items)), questions.users.codes[:_USERS_LISTED].tolist()
    hits = sum(target in contender.top(user, n, np.nan) for user in users)
    return float(contender.predict(questions).rating.mean()), hits / len(users)
