"""Errors of predicted ratings, the quality of lists, and confidence intervals."""

import math
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
from msgspec import Struct
from numpy.typing import ArrayLike
from scipy.special import stdtrit

from ...stream.table import Floats
from .dataset import Mask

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


def interval_of(samples: ArrayLike) -> Interval:
    """Student's t, from two samples or more."""
    values = np.asarray(samples, np.float64)
    mean, error = float(values.mean()), values.std(ddof=1) / math.sqrt(len(values))
    reach = float(stdtrit(len(values) - 1, 0.975) * error)
    return Interval(mean, mean - reach, mean + reach)


def _discount(place: int) -> float:
    return 1 / math.log2(place + 2)
