"""The two experiments of Chang, Hsiao and Lu, repeated over seeds, and their claims put to test."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from ...methods.names import TRUST_MODES
from ...stream.table import Floats, RatingTable
from .contenders import Arena
from .dataset import Dataset, Integers, Mask, count_before, latest
from .metrics import Interval, interval_of
from .plan import UnsuitedDataError
from .ratings import split_errors
from .splits import random_split

LEVELS = ("tbcf", "itbcf")
METHODS = (*(f"{level}-{mode}" for level in LEVELS for mode in TRUST_MODES), "user-cf")


class Shape(NamedTuple):
    users: int
    items: int
    ratings: int

    @property
    def sparsity(self) -> float:
        return 1 - self.ratings / (self.users * self.items)


# The paper prints 416 items for the fourth, but its ratings and its sparsity of 0.8841 need 246.
TABLE_1 = (
    Shape(207, 269, 3216),
    Shape(221, 284, 4802),
    Shape(231, 289, 6663),
    Shape(217, 246, 6190),
    Shape(191, 180, 4737),
    Shape(178, 178, 4602),
    Shape(165, 175, 5085),
)


class Outcome(Struct):
    data: str
    users: int
    items: int
    ratings: int
    sparsity: float
    mae: dict[str, Interval]
    gain: dict[str, Interval]
    """By mode, TBCF's MAE less ITBCF's on the same split."""


class Claim(Struct):
    experiment: int
    claim: str
    difference: Interval
    """In MAE, paired by seed. It is above 0 if the claim is true."""
    verdict: str


class Paper(Struct):
    seeds: int
    subsets: list[Outcome]
    whole: Outcome
    claims: list[Claim]


def check_paper(data: Dataset, seeds: Sequence[int]) -> None:
    ratings = latest(data.ratings)
    for seed, shape in product(seeds, TABLE_1):
        subset(ratings, shape, seed)


def paper(arena: Arena, seeds: Sequence[int]) -> Paper:
    """Each seed draws its own subsets and splits."""
    ratings = latest(arena.data.ratings)
    arena = replace(arena, data=replace(arena.data, items=[], trust=[]))

    def maes(table: RatingTable, test_share: float, seed: int) -> list[float | None]:
        split = random_split(table, test_share, seed)
        return [errors.mae for errors in split_errors(arena, METHODS, split)]

    small, large = [], []
    with arena.progress("The paper's experiments", len(seeds)) as advance:
        for seed in seeds:
            small.append([maes(subset(ratings, shape, seed), 0.1, seed) for shape in TABLE_1])
            large.append(maes(ratings, 0.2, seed))
            advance(1)
    of_subsets, of_whole = np.array(small), np.array(large)
    subsets = [
        _outcome(f"Data {place + 1}", shape, of_subsets[:, place])
        for place, shape in enumerate(TABLE_1)
    ]
    users, items = (len(np.unique(ids.codes)) for ids in (ratings.users, ratings.items))
    whole = _outcome("All", Shape(users, items, len(ratings)), of_whole)
    return Paper(len(seeds), subsets, whole, list(claims(of_subsets, of_whole)))


def subset(ratings: RatingTable, shape: Shape, seed: int) -> RatingTable:
    """Random users and items, with their ratings thinned at random to the shape's number.

    The paper does not say how it drew its own. Here the chance of being drawn goes with a power of
    the number of ratings: the lowest power that gives enough.
    """
    rng = np.random.default_rng([seed, *shape])
    users, items = ratings.users.codes, ratings.items.codes
    user_fame, item_fame = (np.log(np.bincount(codes).clip(1)) for codes in (users, items))
    user_luck, item_luck = rng.gumbel(size=len(user_fame)), rng.gumbel(size=len(item_fame))
    for power in np.arange(-1, 4, 0.05):
        user_keys, item_keys = power * user_fame + user_luck, power * item_fame + item_luck
        # Each side is drawn from those that meet the other, so that all have a rating.
        first_users = _best(user_keys, users, shape.users)
        of_items = _best(item_keys, items[first_users[users]], shape.items)[items]
        rows = np.flatnonzero(of_items & _best(user_keys, users[of_items], shape.users)[users])
        if len(rows) >= shape.ratings:
            rows = rng.permutation(rows)
            spare = (count_before(users[rows]) > 0) & (count_before(items[rows]) > 0)
            return ratings[np.sort(rows[np.argsort(spare, kind="stable")[: shape.ratings]])]
    raise UnsuitedDataError(
        f"needs {shape.users} users with {shape.ratings:,} ratings of"
        f" {shape.items} items; run it on ml-100k"
    )


def claims(of_subsets: Floats, of_whole: Floats) -> Iterator[Claim]:
    """From MAE by (seed, subset, method) and by (seed, method)."""
    small = dict(zip(METHODS, np.moveaxis(of_subsets, -1, 0), strict=True))
    pooled = {name: mae.mean(axis=1) for name, mae in small.items()}
    large = dict(zip(METHODS, of_whole.T, strict=True))
    gains = {mode: _gain(small, mode) for mode in TRUST_MODES}

    for level in LEVELS:
        mae = np.mean([small[f"{level}-{mode}"] for mode in TRUST_MODES], axis=0)
        yield _claim(1, f"{level.upper()} errs less on sparser data", -_rise_with_sparsity(mae))
    yield from _best_mode(1, pooled, "tbcf", "ft")
    yield from _best_mode(1, pooled, "itbcf", "cb")
    yield from _pooling_helps(1, pooled)
    mean_gain = np.mean(list(gains.values()), axis=0)
    yield _claim(1, "ITBCF gains more on sparser data", _rise_with_sparsity(mean_gain))
    for mode in "ft", "wt":
        lead = (gains["cb"] - gains[mode]).mean(axis=1)
        yield _claim(1, f"ITBCF gains more with cb than with {mode}", lead)
    yield from _pooling_helps(2, large)
    for level in LEVELS:
        yield from _best_mode(2, large, level, "ft")


def _pooling_helps(experiment: int, mae: dict[str, Floats]) -> Iterator[Claim]:
    for mode in TRUST_MODES:
        yield _claim(experiment, f"itbcf-{mode} beats tbcf-{mode}", _gain(mae, mode))


def _best_mode(experiment: int, mae: dict[str, Floats], level: str, mode: str) -> Iterator[Claim]:
    best = f"{level}-{mode}"
    for rival in (f"{level}-{other}" for other in TRUST_MODES if other != mode):
        yield _claim(experiment, f"{best} beats {rival}", mae[rival] - mae[best])


def _claim(experiment: int, text: str, differences: Floats) -> Claim:
    found = interval_of(differences)
    verdict = "holds" if found.low > 0 else "reversed" if found.high < 0 else "not shown"
    return Claim(experiment, text, found, verdict)


def _gain(mae: dict[str, Floats], mode: str) -> Floats:
    return mae[f"tbcf-{mode}"] - mae[f"itbcf-{mode}"]


def _rise_with_sparsity(by_subset: Floats) -> Floats:
    """For each seed, how far a fitted line rises from the densest subset to the sparsest."""
    sparsity = np.array([shape.sparsity for shape in TABLE_1])
    rise: Floats = np.polyfit(sparsity, by_subset.T, 1)[0] * np.ptp(sparsity)
    return rise


def _outcome(name: str, shape: Shape, by_seed: Floats) -> Outcome:
    mae = dict(zip(METHODS, by_seed.T, strict=True))
    intervals = {method: interval_of(values) for method, values in mae.items()}
    gains = {mode: interval_of(_gain(mae, mode)) for mode in TRUST_MODES}
    return Outcome(name, *shape, shape.sparsity, intervals, gains)


def _best(keys: Floats, among: Integers, count: int) -> Mask:
    """By code, whether it is one of the `count` with the highest keys."""
    candidates = np.flatnonzero(np.bincount(among))
    return np.isin(np.arange(len(keys)), candidates[np.argsort(-keys[candidates])[:count]])
