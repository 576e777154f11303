"""What `itbcf-plus` knows about a pair: terms to add up, and the signals that set their weights.

Most come from views. A view weighs the ratings of one side, and gives two terms (how the weighted
residuals and expectations differ from the side's plain means) and a signal (how much weight
there is). docs/default-method.md has every formula.
"""

import math

from ...state.adjacency import Adjacency, others_of, total_size, values_of
from ...state.compile.jit import inlined, inner, kernel, summing
from ...state.compile.struct import Codes, Floats, Struct
from ...state.derived.similarity import profile_similarities, similarities
from ...state.profile import Profile, items_of, time_at, values_in
from ...state.workspace import Workspace
from ..content.tfidf import TfIdf, cosines, has_terms, like_items
from ..paper.levels import TrustLevel, trust_of_raters
from ..social.circle import Circle, has_edges, weigh
from .side import PRIOR, Side, compare, read_side, read_trends, squash, weighted_sums, weights_of

# The views of the user's ratings, and then those of the item's.
OWN, SIMILAR, CO_RATED, CLOSE, LIKE, RECENT_CO_RATED, RECENT = range(7)
SECONDS = (8.0, 60.0, 1_000.0, 5_000_000.0)
RATERS = RECENT + len(SECONDS)
PLAUSIBLE, SIMILAR_USERS, CLOSE_USERS, CIRCLE, VIEWS = range(RATERS + 1, RATERS + 6)

# Where the terms and signals are. Both begin with one for each view, and for each of two groups.
TRUSTEES, LOOKALIKES = VIEWS, VIEWS + 1
EXPECTED = USER_SIGNALS = VIEWS + 2
USER_TRENDS, ITEM_TRENDS, SKEW = (EXPECTED + VIEWS + k for k in (0, 3, 6))
ITEM_SIGNALS, SIZES = USER_SIGNALS + 5, USER_SIGNALS + 10
_SIZED = (OWN, RATERS, CLOSE, RECENT + 1)
"""The views whose first term's size is a signal too."""
OFF_CENTRE, DENSITY, SIGNALS = (SIZES + len(_SIZED) + k for k in range(3))

_VIEW_PARTS = (
    "user-bias",
    *["item-neighbours"] * 3,
    "like-items",
    "item-neighbours",
    *["recent-ratings"] * len(SECONDS),
    *["item-bias"] * 2,
    *["user-neighbours"] * 2,
    "trust-circle",
)
TERMS = (
    *((part, False) for part in (*_VIEW_PARTS, "trust-circle", "like-items")),
    *((part, True) for part in _VIEW_PARTS),
    *(("user-bias", False), ("item-neighbours", False), ("user-bias", True)),
    *(("item-bias", False), ("user-neighbours", False), ("item-bias", True)),
    ("skew", True),
)
"""Each term's part of an explanation, and whether its weight may be negative."""

VIEW_PRIOR = 2
"""A view's terms are shrunk as if it had this much more weight, at the side's plain means."""
THIN_USER, THIN_ITEM, BARE_ITEM = 50, 100, 8
"""Trust statements and item details fade out, and then cost nothing, at this many ratings."""


class Evidence(Struct):
    workspace: Workspace
    uses_trust: int
    trust: TrustLevel
    circle: Circle
    tfidf: TfIdf

    mean: float
    spread: float
    """Of all ratings, in hundredths."""
    rated: Side
    raters: Side
    age: Floats
    """The squared seconds between the query and each of the user's ratings."""
    cosine: Floats
    ties: Floats
    """How closely each member of a group is tied to the user or the item."""

    terms: Floats
    signals: Floats

    def __init__(self, workspace: Workspace, trust_level: str | None) -> None:
        self.workspace, self.uses_trust = workspace, trust_level is not None
        self.trust, self.circle = TrustLevel(workspace, trust_level or "tbcf"), Circle(workspace)
        self.tfidf, self.rated, self.raters = workspace.derived(TfIdf), Side(), Side()
        self.allocate(len(TERMS), "terms")
        self.allocate(SIGNALS, "signals")

    def fit(self, users: int, items: int) -> None:
        self.trust.fit(users, items)
        self.circle.fit(users)
        self.rated.fit(items, RATERS)
        self.raters.fit(users, VIEWS - RATERS)
        self.allocate(items, "age", "cosine")
        self.allocate(max(users, items), "ties")


@inlined
def view_weights(evidence: Evidence, view: int) -> Floats:
    if view < RATERS:
        return weights_of(evidence.rated, view)
    return weights_of(evidence.raters, view - RATERS)


@inlined
def _fade(ratings: int, limit: float) -> float:
    return max(1 - ratings / limit, 0.0)


@kernel
def gather(evidence: Evidence, profile: Profile, item: int, time: float) -> None:
    """Fill `terms` and `signals`. There must be ratings. O(the two lists) given the sums."""
    workspace, rated, raters = evidence.workspace, evidence.rated, evidence.raters
    ratings, terms, signals = workspace.ratings, evidence.terms, evidence.signals
    evidence.mean = mean = ratings.total / ratings.count
    scatter = max(ratings.squares - mean * ratings.total, 0.0)
    # Until there are many ratings, their spread is taken to be near a quarter of the scale.
    variance = (scatter + 10 * ((workspace.high - workspace.low) / 4) ** 2) / (ratings.count + 10)
    evidence.spread = spread = math.sqrt(variance)

    _read_sides(evidence, profile, item)
    _weigh_rated(evidence, profile, time)
    _weigh_raters(evidence, profile, item)
    _consult_content(evidence, profile, item)
    _consult_circle(evidence, profile, item)
    _read_views(evidence, rated, OWN, RATERS)
    _read_views(evidence, raters, RATERS, VIEWS)

    read_trends(rated, raters.size, terms[RATERS], terms[USER_TRENDS:], signals[USER_SIGNALS:])
    read_trends(raters, rated.size, terms[OWN], terms[ITEM_TRENDS:], signals[ITEM_SIGNALS:])
    for k in range(len(_SIZED)):
        signals[SIZES + k] = squash(abs(terms[_SIZED[k]]), 0.4)
    signals[DENSITY] = squash(ratings.count, 0.3 * ratings.by_user.owners * ratings.by_item.owners)
    off_centre = (mean - (workspace.low + workspace.high) / 2) / spread + terms[OWN] + terms[RATERS]
    signals[OFF_CENTRE] = squash(abs(off_centre), 1)
    # Ratings that are all the same have no skew.
    terms[SKEW] = 0.25 * off_centre * scatter / ((ratings.count + 10) * variance)


@inner
def _read_sides(evidence: Evidence, profile: Profile, item: int) -> None:
    workspace, rated, raters = evidence.workspace, evidence.rated, evidence.raters
    by_user, by_item = workspace.ratings.by_user, workspace.ratings.by_item
    items, users = items_of(profile.ratings), others_of(by_item, item)
    least, is_visit = workspace.min_overlap, not profile.has_stored_ratings
    if len(items):
        similarities(workspace.item_rows, item, items, least, 0, rated.pearson, rated.overlap)
    if len(users):
        rows = workspace.user_rows
        profile_similarities(rows, profile, users, least, 0, raters.pearson, raters.overlap)
    mean, spread = evidence.mean, evidence.spread
    read_side(rated, by_item, items, values_in(profile.ratings), item, mean, spread, is_visit)
    read_side(raters, by_user, users, values_of(by_item, item), profile.user, mean, spread, False)
    compare(rated, len(users), by_user.owners + 1 + is_visit)
    compare(raters, len(items), max(by_item.owners, len(items)) + 1)


@inner
def _weigh_rated(evidence: Evidence, profile: Profile, time: float) -> None:
    side, age = evidence.rated, evidence.age
    size, similarity, affinity = side.size, side.similarity, side.affinity
    for k in range(size):
        age[k] = (time - time_at(profile.ratings, k)) ** 2

    weight = view_weights(evidence, SIMILAR)
    for k in range(size):
        weight[k] = 30 * max(similarity[k], 0.0) ** 3
    weight = view_weights(evidence, CO_RATED)
    for k in range(size):
        weight[k] = 5 * affinity[k] ** 2
    weight = view_weights(evidence, CLOSE)
    for k in range(size):
        weight[k] = 5 * max(affinity[k] + 0.7 * similarity[k], 0.0) ** 4
    weight = view_weights(evidence, RECENT_CO_RATED)
    for k in range(size):
        weight[k] = 10 * affinity[k] ** 2 * 300 / (300 + math.sqrt(age[k]))
    for place in range(len(SECONDS)):
        weight, reach = view_weights(evidence, RECENT + place), SECONDS[place] ** 2
        for k in range(size):
            weight[k] = squash(reach, age[k])


@inner
def _weigh_raters(evidence: Evidence, profile: Profile, item: int) -> None:
    side, ratings = evidence.raters, evidence.workspace.ratings
    size, similarity, affinity = side.size, side.similarity, side.affinity
    similar, close = view_weights(evidence, SIMILAR_USERS), view_weights(evidence, CLOSE_USERS)
    for k in range(size):
        similar[k] = 30 * max(similarity[k], 0.0) ** 3
    for k in range(size):
        close[k] = 2 * max(affinity[k] + 0.7 * similarity[k], 0.0) ** 2
    if evidence.uses_trust and size and evidence.rated.size:
        trust = trust_of_raters(evidence.trust, item)
        for k in range(size):
            # As if one other rater agreed, so that an item's only rater is trusted.
            believed = (trust[k] * (size - 1) + 1) / size
            similar[k], close[k] = similar[k] * believed, close[k] * believed

    # Real users choose items roughly by popularity, so their overlap with this user is foreseeable.
    # A profile filled at random, as in a shilling attack, falls short of it.
    items = items_of(profile.ratings)
    chance = total_size(ratings.by_item, items) / ratings.count
    weight, sizes, overlap = view_weights(evidence, PLAUSIBLE), side.partner_size, side.overlap
    crowding = chance / max(len(items), 1)
    for k in range(size):
        room = 1 + chance + crowding * sizes[k]
        met, foreseen = 0.8 * (overlap[k] + 1) * room, chance * sizes[k] + room
        weight[k] = squash(met**4, foreseen**4)


@inner
def _consult_content(evidence: Evidence, profile: Profile, item: int) -> None:
    """Weigh the user's items by their likeness to this one, and find how like items are rated."""
    ratings, tfidf = evidence.workspace.ratings, evidence.tfidf
    weight, cosine, ties = view_weights(evidence, LIKE), evidence.cosine, evidence.ties
    items = items_of(profile.ratings)
    fade = has_terms(tfidf, item) * _fade(evidence.raters.size, THIN_ITEM)
    if fade:
        cosines(tfidf, item, items, cosine)
    for k in range(len(items)):
        weight[k] = (items[k] != item) * 4 * fade * cosine[k] ** 2

    evidence.terms[LOOKALIKES] = evidence.signals[LOOKALIKES] = 0.0
    fade = has_terms(tfidf, item) * _fade(evidence.raters.size, BARE_ITEM)
    if fade:
        others, likeness = like_items(tfidf, item)
        for k in range(len(others)):
            ties[k] = (others[k] != item) * 10 * likeness[k] ** 4
        _read_group(evidence, LOOKALIKES, ratings.by_item, others, fade)


@inner
def _consult_circle(evidence: Evidence, profile: Profile, item: int) -> None:
    """Weigh the item's raters by the user's trust in them, and find how the trustees rate."""
    workspace, circle, weight = evidence.workspace, evidence.circle, view_weights(evidence, CIRCLE)
    evidence.terms[TRUSTEES] = evidence.signals[TRUSTEES] = 0.0
    fade = has_edges(circle, profile) * _fade(evidence.rated.size, THIN_USER)
    if fade:
        weigh(circle, profile, others_of(workspace.ratings.by_item, item), weight)
        trustees = others_of(workspace.trust.by_user, profile.user)
        weigh(circle, profile, trustees, evidence.ties)
        _read_group(evidence, TRUSTEES, workspace.ratings.by_user, trustees, fade)
    for k in range(len(weight)):
        weight[k] *= fade


@summing
def _read_group(
    evidence: Evidence, term: int, lists: Adjacency, members: Codes, fade: float
) -> None:
    """The bias of a group of users or items, who count by their `ties` and their ratings."""
    ties, sizes, means = evidence.ties, lists.size, lists.mean
    weights = shift = 0.0
    for k in range(len(members)):
        weight = ties[k] * squash(sizes[members[k]], PRIOR)
        weights += weight
        shift += weight * (means[members[k]] - evidence.mean)
    evidence.terms[term] = fade * shift / (weights + 1) / evidence.spread
    evidence.signals[term] = fade * squash(weights, 4)


@inner
def _read_views(evidence: Evidence, side: Side, first: int, end: int) -> None:
    """The first view of a side weighs every rating alike, and the others are set against it."""
    terms, signals, alike = evidence.terms, evidence.signals, view_weights(evidence, first)
    for k in range(len(alike)):
        alike[k] = 1.0
    usual_residual = usual_expected = 0.0
    for view in range(first, end):
        weights, residuals, expected = weighted_sums(side, view_weights(evidence, view))
        if view == CIRCLE:
            # Against the shrunk bias, so that a trustee counts even as the item's only rater.
            usual_residual = terms[RATERS]
        shrunk = 1 / (weights + (PRIOR if view == first else VIEW_PRIOR))
        terms[view] = (residuals - weights * usual_residual) * shrunk
        terms[EXPECTED + view] = (expected - weights * usual_expected) * shrunk
        signals[view] = squash(weights, 4)
        if view == first and weights:
            usual_residual, usual_expected = residuals / weights, expected / weights
