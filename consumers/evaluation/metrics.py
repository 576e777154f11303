"""Errors of predicted ratings, the quality of lists, and confidence intervals."""

import math
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
from msgspec import Struct
from numpy.typing import ArrayLike

from ...stream.table import Floats
from .dataset import Integers, Mask

COLD = 5
"""A user or an item is cold while it has fewer ratings than this."""


class Predictions(NamedTuple):
    rating: Floats
    covered: Mask
    """Where the method had more to go on than a mean."""


class Errors(Struct):
    """Over `count` ratings. The figures are None where there are no ratings."""

    count: int
    mae: float | None = None
    rmse: float | None = None
    coverage: float | None = None


class Interval(Struct):
    """A mean with its 95% confidence interval."""

    mean: float
    low: float
    high: float


class Lead(Struct):
    """How far the best method is ahead of the next, on the same test cases."""

    over: str
    by: float
    interval: Interval | None
    """None if the cases are all one user's."""


def errors_of(predicted: Predictions, actual: Floats, rows: Mask | slice = slice(None)) -> Errors:
    error = predicted.rating[rows] - actual[rows]
    if not len(error):
        return Errors(0)
    mae, rmse = float(np.abs(error).mean()), math.sqrt(np.square(error).mean())
    return Errors(len(error), mae, rmse, float(predicted.covered[rows].mean()))


def mean_errors(splits: Sequence[Errors]) -> Errors:
    """Each split that has ratings counts the same, as is usual for folds."""
    figures = [(split.mae, split.rmse, split.coverage) for split in splits if split.count]
    if not figures:
        return Errors(0)
    return Errors(sum(split.count for split in splits), *np.array(figures).mean(axis=0).tolist())


def ndcg(listed: Sequence[str], relevant: Collection[str], n: int) -> float:
    """Binary gains, against an ideal list of min(n, relevant) hits."""
    gain = sum(_discount(place) for place, item in enumerate(listed[:n]) if item in relevant)
    return gain / sum(map(_discount, range(min(n, len(relevant)))))


def recall(listed: Sequence[str], relevant: Collection[str]) -> float:
    return sum(item in relevant for item in listed) / len(relevant)


def reciprocal_rank(listed: Sequence[str], relevant: Collection[str]) -> float:
    return next((1 / place for place, item in enumerate(listed, 1) if item in relevant), 0.0)


def lead_of(over: str, by: float, differences: Floats, users: Integers) -> Lead:
    """From each case's part in the lead. One user's cases count as one draw, not as many."""
    _, groups = np.unique(users, return_inverse=True)
    sums = np.bincount(groups, differences - differences.mean())
    if len(sums) < 2:
        return Lead(over, by, None)
    return Lead(over, by, interval_of(by + sums * len(sums) / len(differences)))


def interval_of(samples: ArrayLike) -> Interval:
    """Student's t, from two samples or more."""
    from scipy.special import stdtrit

    values = np.asarray(samples, np.float64)
    mean, error = float(values.mean()), values.std(ddof=1) / math.sqrt(len(values))
    reach = float(stdtrit(len(values) - 1, 0.975) * error)
    return Interval(mean, mean - reach, mean + reach)


def _discount(place: int) -> float:
    return 1 / math.log2(place + 2)
