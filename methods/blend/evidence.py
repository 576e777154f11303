"""The features of `features`, from a pair's sample alone.

With mu and sigma the mean and the spread of all ratings, a prediction is

    mu + sigma (y + pull),   y = taste + the sum of each term times the gate's weight for it

Signals say how much evidence there is and how noisy, but not which way it points.
"""

import math

from ...state.compile.jit import inlined, inner
from ...state.compile.struct import Floats, Struct
from ..lists.fetch.ratings.sample import (
    BARE_ITEM,
    MOST_RATED,
    PRIOR,
    THIN_ITEM,
    THIN_USER,
    GroupBias,
    PairSample,
)
from . import features
from .features import Group, View
from .side import Side, relate, squash, standardise, summarise, weighted_sums, weights_of
from .weighing import weigh_by_age, weigh_items, weigh_like_items, weigh_plausible, weigh_users

VIEW_PRIOR = 2
"""A view's terms are shrunk as if it had this much more weight, at the side's plain means."""
# The spread of all ratings starts from this many, a quarter of the scale from their mean.
_SPREAD_PRIOR = 10
# The sizes at which signals are one half.
_HALF_WEIGHT, _HALF_TERM, _HALF_OFF_CENTRE, _HALF_DENSITY = 4, 0.4, 1, 0.3
_SKEW_SCALE = 0.25

_VIEWS_OF_RATED = (
    features.SIMILAR_ITEMS,
    features.CO_RATED,
    features.CLOSE_ITEMS,
    features.LIKE_ITEMS,
    features.RECENT_CO_RATED,
    features.LAST_SECONDS,
    features.LAST_MINUTE,
    features.THIS_SITTING,
    features.THIS_SEASON,
)
_VIEWS_OF_RATERS = features.PLAUSIBLE, features.SIMILAR_USERS, features.CLOSE_USERS


class Evidence(Struct):
    """Predictions for one user share the user's side."""

    sample: PairSample
    mean: float
    spread: float
    """Of all ratings, in hundredths."""
    variety: float
    """0 while all ratings are the same, which then show neither skew nor taste; soon near 1."""
    rated: Side
    raters: Side
    user_reads: int
    time: float
    """What `rated` was weighed for."""
    nearness: Floats
    """Of each of the user's ratings to the query's time."""

    terms: Floats
    signals: Floats

    def __init__(self, sample: PairSample) -> None:
        self.sample, self.rated, self.raters = sample, Side(sample.rated), Side(sample.raters)
        self.allocate(MOST_RATED, "nearness")
        self.allocate(features.TERM_COUNT, "terms")
        self.allocate(features.SIGNAL_COUNT, "signals")


@inlined
def fade_at(size: float, limit: float) -> float:
    return max(1 - size / limit, 0.0)


@inner
def gather(evidence: Evidence, time: float) -> None:
    """Fill `terms` and `signals` from the sample."""
    sample, rated, raters = evidence.sample, evidence.rated, evidence.raters
    terms, signals = evidence.terms, evidence.signals
    evidence.mean = mean = sample.total / sample.count
    scatter = max(sample.squares - mean * sample.total, 0.0)
    prior = _SPREAD_PRIOR * ((sample.high - sample.low) / 4) ** 2
    evidence.spread = math.sqrt((scatter + prior) / (sample.count + _SPREAD_PRIOR))
    evidence.variety = squash(scatter, prior)

    _prepare_rated(evidence, time)
    _prepare_raters(evidence)
    relate(rated, sample.item_size, sample.users + 1, sample.item_size / max(sample.compared, 1))
    relate(raters, rated.size, sample.items + 1, 1.0)
    weigh_items(rated, evidence.nearness)
    weigh_users(raters)
    weigh_plausible(raters, sample.is_compared, rated, sample.count)
    _consult_content(evidence)
    _consult_circle(evidence)
    _read_views(evidence)

    user_bias, item_bias = terms[features.RATED.residual], terms[features.RATERS.residual]
    summarise(rated, features.RATED_SUMMARY, sample.item_size, item_bias, terms, signals)
    summarise(raters, features.RATERS_SUMMARY, rated.size, user_bias, terms, signals)
    for signal, view in (
        (features.USER_BIAS_SIZE, features.RATED),
        (features.ITEM_BIAS_SIZE, features.RATERS),
        (features.CLOSE_ITEMS_SIZE, features.CLOSE_ITEMS),
        (features.LAST_MINUTE_SIZE, features.LAST_MINUTE),
    ):
        signals[signal] = squash(abs(terms[view.residual]), _HALF_TERM)
    pairs = sample.users * sample.items
    signals[features.DENSITY] = squash(sample.count, _HALF_DENSITY * pairs)
    signals[features.UNCOMPARED] = 1 - (sample.compared + 1) / (raters.size + 1)
    middle = ((sample.low + sample.high) / 2 - mean) / evidence.spread
    off_centre = user_bias + item_bias - middle
    signals[features.OFF_CENTRE] = squash(abs(off_centre), _HALF_OFF_CENTRE)
    terms[features.SKEW] = _SKEW_SCALE * off_centre * evidence.variety


@inner
def _prepare_rated(evidence: Evidence, time: float) -> None:
    sample, rated = evidence.sample, evidence.rated
    if evidence.user_reads != sample.user_reads:
        standardise(rated, evidence.mean, evidence.spread)
        evidence.user_reads, evidence.time = sample.user_reads, math.nan
    if evidence.time != time:
        evidence.time = time
        for k in range(rated.size):
            evidence.nearness[k] = abs(time - sample.rated_at[k])
        weigh_by_age(rated, evidence.nearness)


@inner
def _prepare_raters(evidence: Evidence) -> None:
    sample, raters, total = evidence.sample, evidence.raters, 0
    standardise(raters, evidence.mean, evidence.spread)
    if 0 < raters.size < sample.item_size:
        # Giving the draw the mean of them all takes most of the chance out of it.
        for k in range(raters.size):
            total += int(sample.raters.given[k])
        error = (total / raters.size - sample.item_mean) / evidence.spread
        for k in range(raters.size):
            raters.value[k] -= error


@inner
def _consult_content(evidence: Evidence) -> None:
    """Weigh the user's items by their likeness to this one. It fades as the item gains ratings."""
    sample = evidence.sample
    fade = sample.is_described * fade_at(sample.item_size, THIN_ITEM)
    weigh_like_items(evidence.rated, sample.item, sample.cosine, fade)
    fade = sample.is_described * fade_at(sample.item_size, BARE_ITEM)
    _read_group(evidence, features.LOOKALIKES, sample.lookalikes, fade)


@inner
def _consult_circle(evidence: Evidence) -> None:
    """Weigh the item's raters by the user's trust in them. It fades as the user rates more."""
    sample, weight = evidence.sample, weights_of(evidence.raters, features.CIRCLE)
    fade = sample.has_circle * fade_at(evidence.rated.size, THIN_USER)
    for k in range(len(weight)):
        weight[k] = sample.trust[k] * fade
    _read_group(evidence, features.TRUSTEES, sample.trustees, fade)


@inner
def _read_group(evidence: Evidence, group: Group, bias: GroupBias, fade: float) -> None:
    evidence.terms[group.mean] = fade * bias.shift / (bias.weight + 1) / evidence.spread
    evidence.signals[group.weight] = fade * squash(bias.weight, _HALF_WEIGHT)


@inner
def _read_views(evidence: Evidence) -> None:
    rated, raters = evidence.rated, evidence.raters
    residual, expectation = _read_plain_view(evidence, rated, features.RATED)
    for view in _VIEWS_OF_RATED:
        _read_view(evidence, rated, view, residual, expectation, VIEW_PRIOR)
    residual, expectation = _read_plain_view(evidence, raters, features.RATERS)
    for view in _VIEWS_OF_RATERS:
        _read_view(evidence, raters, view, residual, expectation, VIEW_PRIOR)
    # Against the shrunk bias, so that a trustee counts even as the item's only rater.
    item_bias = evidence.terms[features.RATERS.residual]
    _read_view(evidence, raters, features.CIRCLE, item_bias, expectation, VIEW_PRIOR)


@inner
def _read_plain_view(evidence: Evidence, side: Side, view: View) -> tuple[float, float]:
    """Every rating weighs alike. Returns the mean residual and expectation, before shrinking."""
    weights_of(side, view)[:] = 1.0
    _read_view(evidence, side, view, 0.0, 0.0, PRIOR)
    unshrunk = (side.size + PRIOR) / max(side.size, 1)
    return unshrunk * evidence.terms[view.residual], unshrunk * evidence.terms[view.expectation]


@inner
def _read_view(
    evidence: Evidence, side: Side, view: View, residual: float, expectation: float, prior: int
) -> None:
    """How far the view's weighted means lie from the given ones."""
    weights, residuals, expectations = weighted_sums(side, weights_of(side, view))
    shrunk = 1 / (weights + prior)
    evidence.terms[view.residual] = (residuals - weights * residual) * shrunk
    evidence.terms[view.expectation] = (expectations - weights * expectation) * shrunk
    evidence.signals[view.weight] = squash(weights, _HALF_WEIGHT)
