"""One of the two lists that `itbcf-plus` weighs: the user's ratings, or the item's.

Ratings are in standard units: their distance from the mean of all ratings, divided by the spread
of all ratings. `RatingList` says what a partner and a target are.
"""

import math

import numpy as np

from ...state.compile.jit import inlined, inner, summing
from ...state.compile.struct import LINE_BYTES, Floats, Struct
from ...state.settings import TIE
from ..lists.fetch.ratings.sample import PRIOR, RatingList
from .features import VIEWS, Summary, View

_ROW_STEP = LINE_BYTES // np.dtype(float).itemsize
"""Each view's weights start on a line of the processor's cache."""
# A similarity from this many shared ratings counts half: as a weight, and in a regression.
_HALF_OVERLAP, _HALF_OVERLAP_OF_SLOPE = 25, 5
# The ridge of each regression: as much spread again, with no slope.
_BIAS_RIDGE, _SIMILARITY_RIDGE, _FAME_RIDGE = 4, 0.5, 1
_SOME_RATINGS, _MANY_RATINGS = 30, 200
# Each measure of noise starts from this many ratings, with a variance of 1.
_RESIDUAL_NOISE_PRIOR, _RATING_NOISE_PRIOR = 1, 0.2


class Side(Struct):
    """The arrays follow the ratings that are read, from old to new."""

    fetched: RatingList
    size: int
    value: Floats
    expected: Floats
    """The partner's bias, from its other ratings. The residual is `value - expected`."""

    similarity: Floats
    """Pearson's, shrunk by the overlap."""
    affinity: Floats
    """The correlation of being rated at all, whatever the value; 0 where it is negative."""

    weights: Floats
    """A row for each view."""

    def __init__(self, fetched: RatingList) -> None:
        self.fetched, longest = fetched, len(fetched.partner)
        self.allocate(longest, "value", "expected", "similarity", "affinity")
        self.allocate(longest * len(VIEWS), "weights")


@inlined
def squash(size: float, half: float) -> float:
    """Rises from 0 toward 1, and is 1/2 at `half`."""
    return size / (size + half)


@inlined
def weights_of(side: Side, view: View) -> Floats:
    start = view.row * ((side.size + _ROW_STEP - 1) // _ROW_STEP * _ROW_STEP)
    return side.weights[start : start + side.size]


@summing
def standardise(side: Side, mean: float, spread: float) -> None:
    """Fill `value` and `expected`."""
    given, sizes, totals = side.fetched.given, side.fetched.partner_size, side.fetched.partner_total
    side.size, value, expected, unit = side.fetched.size, side.value, side.expected, 1 / spread
    for k in range(side.size):
        value[k] = (given[k] - mean) * unit
        others = totals[k] - given[k] - (sizes[k] - 1) * mean
        expected[k] = others * unit / (sizes[k] - 1 + PRIOR)


@inner
def relate(side: Side, target_size: int, population: int, unseen: float) -> None:
    """Fill `similarity` and `affinity`. Each shared rating counted stands for `unseen` in all."""
    pearson, overlap, sizes = side.fetched.pearson, side.fetched.overlap, side.fetched.partner_size
    similarity, affinity = side.similarity, side.affinity
    for k in range(side.size):
        shrunk = pearson[k] * squash(overlap[k], _HALF_OVERLAP)
        similarity[k] = shrunk if abs(shrunk) > TIE else 0.0
    own_variance = (target_size + PRIOR) * float(population - target_size)
    for k in range(side.size):
        shared = min(overlap[k] * unseen, sizes[k])
        beyond_chance = max(shared * population - sizes[k] * target_size, 0.0)
        variance = (sizes[k] + PRIOR) * (population - sizes[k])
        affinity[k] = beyond_chance / math.sqrt(max(variance * own_variance, 1.0))


@summing
def weighted_sums(side: Side, weight: Floats) -> tuple[float, float, float]:
    """The sums of the weights, of the weighted residuals and of the weighted expectations."""
    value, expected = side.value, side.expected
    weights = values = expectations = 0.0
    for k in range(side.size):
        weights += weight[k]
        values += weight[k] * value[k]
        expectations += weight[k] * expected[k]
    return weights, values - expectations, expectations


@summing
def summarise(
    side: Side, into: Summary, target_size: int, target_bias: float, terms: Floats, signals: Floats
) -> None:
    """The terms are ridge regressions of the residuals e: on the partners' biases b, on their
    similarities s, and on their fame f, which is a partner's share of its and the target's ratings.
    """
    value, expected, sizes = side.value, side.expected, side.fetched.partner_size
    pearson, overlap = side.fetched.pearson, side.fetched.overlap
    e = ee = b = bb = eb = s = ss = es = f = ff = ef = 0.0
    for k in range(side.size):
        residual, bias = value[k] - expected[k], expected[k]
        sim = pearson[k] * squash(overlap[k], _HALF_OVERLAP_OF_SLOPE)
        fame = squash(sizes[k], target_size + 1)
        e, ee = e + residual, ee + residual * residual
        b, bb, eb = b + bias, bb + bias * bias, eb + residual * bias
        s, ss, es = s + sim, ss + sim * sim, es + residual * sim
        f, ff, ef = f + fame, ff + fame * fame, ef + residual * fame
    n, each = side.size, 1 / max(side.size, 1)
    ee, bb, eb = ee - e * e * each, bb - b * b * each, eb - e * b * each
    fame_gap = squash(target_size, target_size + 1) - f * each
    terms[into.bias_slope] = eb / (bb + _BIAS_RIDGE) * (target_bias - b * each)
    terms[into.similarity_slope] = (es - e * s * each) / (ss - s * s * each + _SIMILARITY_RIDGE)
    terms[into.fame_slope] = (ef - e * f * each) / (ff - f * f * each + _FAME_RIDGE) * fame_gap
    signals[into.has_some] = squash(n, _SOME_RATINGS)
    signals[into.has_many] = squash(n, _MANY_RATINGS)
    signals[into.fame] = f * each
    prior = _RESIDUAL_NOISE_PRIOR
    signals[into.residual_noise] = squash(ee + prior, n + prior)
    signals[into.rating_noise] = squash(
        ee + 2 * eb + bb + _RATING_NOISE_PRIOR, n + _RATING_NOISE_PRIOR
    )
