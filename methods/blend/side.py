"""One of the two lists that `itbcf-plus` reads: the user's ratings, or the item's.

A "partner" is the other end of a rating in the list, and is compared with the "target": the user's
items with the item asked about, the item's raters with the user. Ratings are in standard units,
their distance from the mean of all ratings divided by the spread of all ratings.
"""

import math

from ...state.adjacency import Adjacency
from ...state.compile.jit import inlined, inner, summing
from ...state.compile.struct import Codes, Floats, Struct, Values
from ...state.settings import TIE

PRIOR = 3
"""A bias is shrunk as if it had this many more ratings, all at the mean."""
HALF_OVERLAP = 25
"""A similarity from this many shared ratings counts half."""


class Side(Struct):
    """The arrays follow the list."""

    size: int
    value: Floats
    expected: Floats
    """The partner's bias, from its other ratings. The residual is `value - expected`."""
    partner_size: Floats
    pearson: Floats
    overlap: Values
    similarity: Floats
    """Pearson's, shrunk by the overlap."""
    affinity: Floats
    """The correlation of being rated at all, whatever the value; 0 where it is negative."""

    weights: Floats
    """A row for each view of the list."""

    def fit(self, longest: int, views: int) -> None:
        self.allocate(longest, "value", "expected", "partner_size", "pearson")
        self.allocate(longest, "overlap", "similarity", "affinity")
        self.allocate(longest * views, "weights")


@inlined
def squash(size: float, half: float) -> float:
    """Rises from 0 toward 1, and is 1/2 at `half`."""
    return size / (size + half)


@inlined
def weights_of(side: Side, view: int) -> Floats:
    return side.weights[view * side.size : (view + 1) * side.size]


@inner
def read_side(
    side: Side,
    own: Adjacency,
    partners: Codes,
    values: Values,
    target: int,
    mean: float,
    spread: float,
    uncounted: bool,
) -> None:
    """Fill the side from a list, given its `pearson` and `overlap`. `own` has the partners' lists.

    `uncounted` says that the ratings are a visitor's, and so are not in the partners' own totals.
    """
    side.size = len(partners)
    value, expected, partner_size = side.value, side.expected, side.partner_size
    sizes, totals = own.size, own.total
    for k in range(len(partners)):
        partner_size[k], expected[k] = sizes[partners[k]], totals[partners[k]]
        if partners[k] == target:  # The pair is already rated: nothing is its own neighbour.
            side.pearson[k] = side.overlap[k] = 0
    if uncounted:
        for k in range(len(partners)):
            partner_size[k], expected[k] = partner_size[k] + 1, expected[k] + values[k]
    unit = 1 / spread
    for k in range(len(partners)):
        value[k] = (values[k] - mean) * unit
        others = expected[k] - values[k] - (partner_size[k] - 1) * mean
        expected[k] = others * unit / (partner_size[k] - 1 + PRIOR)


@inner
def compare(side: Side, target_size: int, population: int) -> None:
    pearson, overlap, sizes = side.pearson, side.overlap, side.partner_size
    similarity, affinity = side.similarity, side.affinity
    for k in range(side.size):
        shrunk = pearson[k] * squash(overlap[k], HALF_OVERLAP)
        similarity[k] = shrunk if abs(shrunk) > TIE else 0.0
    own_variance = (target_size + PRIOR) * (population - target_size)
    for k in range(side.size):
        beyond_chance = max(overlap[k] * float(population) - sizes[k] * target_size, 0.0)
        variance = (sizes[k] + PRIOR) * (population - sizes[k])
        affinity[k] = beyond_chance / math.sqrt(variance * own_variance)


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
def read_trends(
    side: Side, target_size: int, target_bias: float, terms: Floats, signals: Floats
) -> None:
    """Write the side's three terms and five signals that belong to no view.

    The terms are ridge regressions of the residuals e: on the partners' biases b, on their
    similarities s, and on their fame f, which is a partner's share of its and the target's ratings.
    """
    value, expected, sizes = side.value, side.expected, side.partner_size
    pearson, overlap = side.pearson, side.overlap
    e = ee = b = bb = eb = s = ss = es = f = ff = ef = 0.0
    for k in range(side.size):
        residual, bias = value[k] - expected[k], expected[k]
        sim = pearson[k] * squash(overlap[k], 5)
        fame = squash(sizes[k], target_size + 1)
        e, ee = e + residual, ee + residual * residual
        b, bb, eb = b + bias, bb + bias * bias, eb + residual * bias
        s, ss, es = s + sim, ss + sim * sim, es + residual * sim
        f, ff, ef = f + fame, ff + fame * fame, ef + residual * fame
    n, each = side.size, 1 / max(side.size, 1)
    ee, bb, eb = ee - e * e * each, bb - b * b * each, eb - e * b * each
    terms[0] = eb / (bb + 4) * (target_bias - b * each)
    terms[1] = (es - e * s * each) / (ss - s * s * each + 0.5)
    fame_gap = squash(target_size, target_size + 1) - f * each
    terms[2] = (ef - e * f * each) / (ff - f * f * each + 1) * fame_gap
    signals[0], signals[1], signals[2] = squash(n, 30), squash(n, 200), f * each
    signals[3], signals[4] = squash(ee + 1, n + 1), squash(ee + 2 * eb + bb + 0.2, n + 0.2)
