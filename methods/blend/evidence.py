"""Reading a pair's two sides, and from them the features of `features`.

docs/reference/default-method.md has every formula.
"""

import math

from ...state.compile.jit import inlined, inner, kernel, summing
from ...state.compile.struct import Codes, Floats, Struct
from ...state.reading.profile import Profile, items_of, time_at, values_in
from ...state.reading.workspace import Workspace
from ...state.tables.adjacency import Adjacency, copy, others_of, values_of
from ..bursts.guard import Guard, find_bursts, guard_of, keep_all, kept_mean
from ..content.tfidf import TfIdf, cosines, has_terms, like_items
from ..social.circle import Circle, has_edges, weigh
from ..social.edges import statements_of
from . import features
from .acquaintances import forget_user
from .comparison import Comparison, compare, draw_raters
from .features import Group, View
from .side import (
    MOST_RATED,
    MOST_RATERS,
    PRIOR,
    Side,
    partners_of,
    relate,
    squash,
    standardise,
    summarise,
    weighted_sums,
    weights_of,
)
from .weighing import weigh_by_age, weigh_items, weigh_like_items, weigh_plausible, weigh_users

VIEW_PRIOR = 2
"""A view's terms are shrunk as if it had this much more weight, at the side's plain means."""
THIN_USER, THIN_ITEM, BARE_ITEM = 50, 100, 8
"""Trust statements and item details fade out, and then cost nothing, at this many ratings."""
# The spread of all ratings starts from this many, a quarter of the scale from their mean.
_SPREAD_PRIOR = 10
# The sizes at which signals are one half.
_HALF_WEIGHT, _HALF_TERM, _HALF_OFF_CENTRE, _HALF_DENSITY = 4, 0.4, 1, 0.3
_SKEW_SCALE = 0.25
_LOOKALIKE_SCALE, _LOOKALIKE_POWER = 10, 4
_NOT_READ = -1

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
    """Call `prepare` before a query. Its predictions for one user then share the user's side."""

    workspace: Workspace
    uses_trust: int
    guard: Guard
    comparison: Comparison
    circle: Circle
    tfidf: TfIdf

    mean: float
    spread: float
    """Of all ratings, in hundredths."""
    variety: float
    """0 while all ratings are the same, which then show neither skew nor taste; soon near 1."""
    rated: Side
    raters: Side
    version: int
    user: int
    time: float
    """What `rated` was read for."""
    nearness: Floats
    """Of each of the user's ratings to the query's time."""
    cosine: Floats
    ties: Floats
    """How closely each member of a group is tied to the user or the item."""

    terms: Floats
    signals: Floats

    def __init__(self, workspace: Workspace, uses_trust: bool) -> None:
        self.workspace, self.uses_trust = workspace, uses_trust
        self.guard, self.comparison = guard_of(workspace, workspace.ratings), Comparison(workspace)
        self.circle, self.tfidf = Circle.near(workspace), workspace.derived(TfIdf)
        self.rated, self.raters = Side(MOST_RATED), Side(MOST_RATERS)
        self.allocate(MOST_RATED, "nearness", "cosine")
        self.allocate(features.TERM_COUNT, "terms")
        self.allocate(features.SIGNAL_COUNT, "signals")

    def resize(self, users: int, items: int) -> None:
        self.comparison.known.resize(users, items)
        self.circle.resize(users)
        self.allocate(max(users, items), "ties")

    def prepare(self) -> None:
        self.version = _NOT_READ
        self.tfidf.prepare()


@inlined
def fade_at(size: float, limit: float) -> float:
    return max(1 - size / limit, 0.0)


@kernel
def gather(evidence: Evidence, profile: Profile, item: int, time: float) -> None:
    """Fill `terms` and `signals`. There must be ratings."""
    workspace, rated, raters = evidence.workspace, evidence.rated, evidence.raters
    ratings, terms, signals = workspace.ratings, evidence.terms, evidence.signals
    evidence.mean = mean = ratings.total / ratings.count
    scatter = max(ratings.squares - mean * ratings.total, 0.0)
    prior = _SPREAD_PRIOR * ((workspace.high - workspace.low) / 4) ** 2
    evidence.spread = math.sqrt((scatter + prior) / (ratings.count + _SPREAD_PRIOR))
    evidence.variety = squash(scatter, prior)

    _read_sides(evidence, profile, item, time)
    weigh_items(rated, evidence.nearness)
    weigh_users(raters)
    weigh_plausible(raters, evidence.comparison.is_compared, rated, ratings.count)
    _consult_content(evidence, item)
    _consult_circle(evidence, profile)
    _read_views(evidence)

    user_bias, item_bias = terms[features.RATED.residual], terms[features.RATERS.residual]
    summarise(rated, features.RATED_SUMMARY, evidence.guard.kept, item_bias, terms, signals)
    summarise(raters, features.RATERS_SUMMARY, rated.size, user_bias, terms, signals)
    for signal, view in (
        (features.USER_BIAS_SIZE, features.RATED),
        (features.ITEM_BIAS_SIZE, features.RATERS),
        (features.CLOSE_ITEMS_SIZE, features.CLOSE_ITEMS),
        (features.LAST_MINUTE_SIZE, features.LAST_MINUTE),
    ):
        signals[signal] = squash(abs(terms[view.residual]), _HALF_TERM)
    pairs = ratings.by_user.owners * ratings.by_item.owners
    signals[features.DENSITY] = squash(ratings.count, _HALF_DENSITY * pairs)
    signals[features.UNCOMPARED] = 1 - (evidence.comparison.count + 1) / (raters.size + 1)
    middle = ((workspace.low + workspace.high) / 2 - mean) / evidence.spread
    off_centre = user_bias + item_bias - middle
    signals[features.OFF_CENTRE] = squash(abs(off_centre), _HALF_OFF_CENTRE)
    terms[features.SKEW] = _SKEW_SCALE * off_centre * evidence.variety


@inner
def _read_sides(evidence: Evidence, profile: Profile, item: int, time: float) -> None:
    rated, raters, guard = evidence.rated, evidence.raters, evidence.guard
    ratings, version = evidence.workspace.ratings, evidence.workspace.version
    if evidence.version != version or evidence.user != profile.user:
        _read_rated(evidence, profile)
        evidence.version, evidence.user, evidence.time = version, profile.user, math.nan
    if evidence.time != time:
        evidence.time, unread = time, profile.ratings.size - rated.size
        for k in range(rated.size):
            evidence.nearness[k] = abs(time - time_at(profile.ratings, unread + k))
        weigh_by_age(rated, evidence.nearness)
    if evidence.uses_trust:
        find_bursts(guard, item)
    else:
        keep_all(guard, item)
    item_mean = kept_mean(guard)
    _read_raters(evidence, item, item_mean)
    compare(evidence.comparison, profile, rated, raters, item, item_mean)
    unseen = guard.kept / max(evidence.comparison.count, 1)
    relate(rated, item, guard.kept, ratings.by_user.owners + 1, unseen)
    relate(raters, profile.user, rated.size, ratings.by_item.owners + 1, 1.0)


@inner
def _read_rated(evidence: Evidence, profile: Profile) -> None:
    """The user's newest ratings."""
    side, ratings = evidence.rated, evidence.workspace.ratings
    side.size = min(profile.ratings.size, MOST_RATED)
    unread = profile.ratings.size - side.size
    copy(items_of(profile.ratings)[unread:], side.partner)
    copy(values_in(profile.ratings)[unread:], side.given)
    stored = max(ratings.by_user.size[profile.user] - unread, 0)
    standardise(side, ratings.by_item, stored, evidence.mean, evidence.spread)
    forget_user(evidence.comparison.known)


@inner
def _read_raters(evidence: Evidence, item: int, item_mean: float) -> None:
    """The item's ratings that are not withheld, or some of the newest, drawn by lot."""
    side, ratings = evidence.raters, evidence.workspace.ratings
    users, values = others_of(ratings.by_item, item), values_of(ratings.by_item, item)
    partner, given, value = side.partner, side.given, side.value
    places, total = draw_raters(evidence.comparison, evidence.guard), 0
    for k in range(len(places)):
        partner[k], given[k] = users[places[k]], values[places[k]]
    for k in range(len(places)):
        total += int(given[k])
    side.size = len(places)
    standardise(side, ratings.by_user, side.size, evidence.mean, evidence.spread)
    if 0 < side.size < evidence.guard.kept:
        # Giving the sample the mean of them all takes most of the chance out of it.
        error = (total / side.size - item_mean) / evidence.spread
        for k in range(side.size):
            value[k] -= error


@inner
def _consult_content(evidence: Evidence, item: int) -> None:
    """Weigh the user's items by their likeness to this one, and find how like items are rated."""
    tfidf, rated, ties = evidence.tfidf, evidence.rated, evidence.ties
    fade = has_terms(tfidf, item) * fade_at(evidence.guard.kept, THIN_ITEM)
    if fade:
        cosines(tfidf, item, partners_of(rated), evidence.cosine)
    weigh_like_items(rated, item, evidence.cosine, fade)

    fade = has_terms(tfidf, item) * fade_at(evidence.guard.kept, BARE_ITEM)
    others = partners_of(rated)[:0]
    if fade:
        others, likeness = like_items(tfidf, item)
        for k in range(len(others)):
            ties[k] = (others[k] != item) * _LOOKALIKE_SCALE * likeness[k] ** _LOOKALIKE_POWER
    _read_group(evidence, features.LOOKALIKES, evidence.workspace.ratings.by_item, others, fade)


@inner
def _consult_circle(evidence: Evidence, profile: Profile) -> None:
    """Weigh the item's raters by the user's trust in them, and find how the trustees rate."""
    workspace, circle, raters = evidence.workspace, evidence.circle, evidence.raters
    weight, trustees = weights_of(raters, features.CIRCLE), partners_of(raters)[:0]
    fade = has_edges(circle, profile) * fade_at(evidence.rated.size, THIN_USER)
    if fade:
        weigh(circle, profile, partners_of(raters), weight)
        trustees = statements_of(circle.edges, profile.user)[0]
        weigh(circle, profile, trustees, evidence.ties)
    for k in range(len(weight)):
        weight[k] *= fade
    _read_group(evidence, features.TRUSTEES, workspace.ratings.by_user, trustees, fade)


@summing
def _read_group(
    evidence: Evidence, group: Group, lists: Adjacency, members: Codes, fade: float
) -> None:
    """The bias of a group of users or items, who count by their `ties` and their ratings."""
    ties, sizes, means = evidence.ties, lists.size, lists.mean
    weights = shift = 0.0
    for k in range(len(members)):
        weight = ties[k] * squash(sizes[members[k]], PRIOR)
        weights += weight
        shift += weight * (means[members[k]] - evidence.mean)
    evidence.terms[group.mean] = fade * shift / (weights + 1) / evidence.spread
    evidence.signals[group.weight] = fade * squash(weights, _HALF_WEIGHT)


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
