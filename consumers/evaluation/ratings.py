"""The protocols that score predicted ratings: prequential, hold-out, and sweeps over hold-outs."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from msgspec import Struct

from ...stream.table import Floats, IdColumn
from .contenders import Arena
from .dataset import Integers, count_before, counts_of, untimed
from .metrics import COLD, Errors, Lead, Predictions, errors_of, lead_of, mean_errors
from .splits import Split

_CURVE_POINTS = 20
_EPSILON_SHARES = (0.05, 0.1, 0.2, 0.3, 0.45, 0.6, 0.8)
_THRESHOLDS = {
    "item-threshold": (0.0, 0.2, 0.4, 0.6, 0.8, 0.9, 1.0),
    "trust-threshold": (0.0, 0.1, 0.3, 0.5, 0.6, 0.7, 0.8, 0.9),
}


class Scores(Struct):
    method: str
    overall: Errors
    cold_users: Errors
    cold_items: Errors
    lead: Lead | None
    """In RMSE. Only the best method has one."""


class PrequentialScores(Scores):
    curve: list[tuple[int, float]]
    """The stream in equal parts: where each ends, and the MAE within it."""


class HoldOutScores(Scores):
    default_time: Errors
    """With every query at the newest training rating's time, instead of its own."""
    splits: dict[str, Errors]


class SweepPoint(Struct):
    setting: str
    value: float
    method: str
    errors: Errors


def prequential(arena: Arena, methods: Sequence[str]) -> list[PrequentialScores]:
    ratings = arena.data.ratings
    earlier = count_before(ratings.users.codes), count_before(ratings.items.codes)
    edges = np.unique(np.linspace(0, len(ratings), _CURVE_POINTS + 1).astype(int))
    scores, misses = [], {}
    for name in methods:
        predicted = arena.stream(name)
        misses[name] = predicted.rating - ratings.ratings
        sums = np.add.reduceat(np.abs(misses[name]), edges[:-1])
        curve = list(zip(edges[1:].tolist(), (sums / np.diff(edges)).tolist(), strict=True))
        overall, users, items = _by_warmth(predicted, ratings.ratings, *earlier)
        scores.append(PrequentialScores(name, overall, users, items, None, curve))
    _mark_best(scores, misses, ratings.users.codes)
    return scores


def hold_out(arena: Arena, methods: Sequence[str], splits: Sequence[Split]) -> list[HoldOutScores]:
    found: dict[str, list[tuple[Errors, ...]]] = {name: [] for name in methods}
    misses: dict[str, list[Floats]] = {name: [] for name in methods}
    with arena.progress("Hold-out", len(splits) * len(methods)) as advance:
        for split in splits:
            train, test = split.train, split.test
            known = (
                counts_of(train.users)[test.users.codes],
                counts_of(train.items)[test.items.codes],
            )
            for name, contender in arena.trained(methods, train):
                predicted = at_default = contender.predict(test)
                if not np.isnan(test.timestamps).all():
                    at_default = contender.predict(untimed(test))
                groups = _by_warmth(predicted, test.ratings, *known)
                found[name].append((*groups, errors_of(at_default, test.ratings)))
                misses[name].append(predicted.rating - test.ratings)
                advance(1)
    scores = []
    for name, rows in found.items():
        overall, users, items, default_time = map(mean_errors, zip(*rows, strict=True))
        each = {split.name: row[0] for split, row in zip(splits, rows, strict=True)}
        scores.append(HoldOutScores(name, overall, users, items, None, default_time, each))
    # Folds that were read apart code their users apart.
    tested = IdColumn.of([user for split in splits for user in split.test.users])
    _mark_best(scores, {name: np.concatenate(misses[name]) for name in methods}, tested.codes)
    return scores


def split_errors(arena: Arena, methods: Sequence[str], split: Split) -> list[Errors]:
    return [
        errors_of(contender.predict(split.test), split.test.ratings)
        for _, contender in arena.trained(methods, split.train)
    ]


def sweep(
    arena: Arena,
    methods: Sequence[str],
    splits: Sequence[Split],
    setting: str,
    values: Sequence[float] = (),
) -> list[SweepPoint]:
    """Hold-out errors as one setting changes and the others stay."""
    low, high = arena.data.scale
    usual = _THRESHOLDS.get(setting) or [round(s * (high - low), 3) for s in _EPSILON_SHARES]
    points = []
    with arena.progress(f"Sweeping {setting}", len(values or usual)) as advance:
        for value in values or usual:
            changed = with_setting(arena, setting, value)
            by_split = [split_errors(changed, methods, split) for split in splits]
            for name, errors in zip(methods, zip(*by_split, strict=True), strict=True):
                points.append(SweepPoint(setting, value, name, mean_errors(errors)))
            advance(1)
    return points


def with_setting(arena: Arena, setting: str, value: float) -> Arena:
    return replace(arena, settings=arena.settings | {setting.replace("-", "_"): value})


def rmse_of(scores: Scores) -> float:
    return scores.overall.rmse or 0.0


def _mark_best(scores: Sequence[Scores], misses: dict[str, Floats], users: Integers) -> None:
    if len(scores) > 1:
        best, second, *_ = sorted(scores, key=rmse_of)
        low, high = rmse_of(best), rmse_of(second)
        # To first order, a root moves by the change in its square over twice itself.
        of_best, of_second = (
            misses[one.method] ** 2 / (2 * rmse_of(one) or 1) for one in (best, second)
        )
        best.lead = lead_of(second.method, high - low, of_second - of_best, users)


def _by_warmth(
    predicted: Predictions, actual: Floats, of_user: Integers, of_item: Integers
) -> tuple[Errors, Errors, Errors]:
    """Errors overall, for cold users and for cold items, given the ratings known of each."""
    return (
        errors_of(predicted, actual),
        errors_of(predicted, actual, of_user < COLD),
        errors_of(predicted, actual, of_item < COLD),
    )
