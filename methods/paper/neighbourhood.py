"""The paper's eleven methods: Resnick's formula with different weights (equations 6 to 10)."""

from ...state.compile.jit import inner, summing
from ...state.compile.struct import Codes, Floats, Values
from ...state.derived.similarity import profile_similarities, similarities
from ...state.reading.profile import Profile, items_of, values_in
from ...state.reading.workspace import Workspace
from ...state.settings import TIE, UNIT
from ...state.tables.adjacency import others_of, values_of
from ..answers import Neighbour, Part
from ..method import (
    Estimate,
    Method,
    Reasons,
    WeightedSums,
    fallback_reasons,
    mean_estimate,
    producers_of,
    rated_neighbours_of,
    weighted_estimate,
)
from ..names import TRUST_LEVELS
from .levels import TrustLevel, trust_of_raters


@summing
def _deviations(partners: Codes, values: Values, means: Floats, weight: Floats) -> WeightedSums:
    """The partners' deviations from their own means, which are by code."""
    weights = shift = 0.0
    support = 0
    for k in range(len(partners)):
        weights += weight[k]
        shift += weight[k] * (values[k] - means[partners[k]])
        support += weight[k] > 0
    return shift, weights, support


@inner
def _estimate(method: "Neighbourhood", profile: Profile, item: int, time: float) -> Estimate:
    workspace = method.workspace
    if not profile.ratings.size or not workspace.ratings.by_item.size[item]:
        return mean_estimate(workspace, profile, item)
    if method.item_based:
        mean, sums = workspace.ratings.by_item.mean[item], _by_items(method, profile, item)
    else:
        mean, sums = profile.ratings.mean, _by_users(method, profile, item)
    return weighted_estimate(workspace, profile, item, mean, sums)


@inner
def _by_items(method: "Neighbourhood", profile: Profile, item: int) -> WeightedSums:
    workspace, rated = method.workspace, items_of(profile.ratings)
    found = method.cosine, method.similarity, method.overlap
    similarities(workspace.item_rows, item, rated, workspace.min_overlap, *found)
    _weigh_by_similarity(method, rated, item)
    means = workspace.ratings.by_item.mean
    return _deviations(rated, values_in(profile.ratings), means, method.weight)


@inner
def _by_users(method: "Neighbourhood", profile: Profile, item: int) -> WeightedSums:
    workspace, ratings, weight = method.workspace, method.workspace.ratings, method.weight
    raters = others_of(ratings.by_item, item)
    found = method.cosine, method.similarity, method.overlap
    profile_similarities(workspace.user_rows, profile, raters, workspace.min_overlap, *found)
    if _weigh_by_similarity(method, raters, profile.user) and method.uses_trust:
        trust, least, harmonic = trust_of_raters(method.trust, item), method.least, method.harmonic
        for k in range(len(raters)):
            combined = 2 * weight[k] * trust[k] / max(weight[k] + trust[k], TIE)
            weight[k] = (combined if harmonic else weight[k]) if trust[k] > least else 0.0
    values = values_of(ratings.by_item, item)
    return _deviations(raters, values, ratings.by_user.mean, weight)


@inner
def _weigh_by_similarity(method: "Neighbourhood", partners: Codes, itself: int) -> int:
    """Returns how many partners have a weight."""
    similarity, weight, count = method.similarity, method.weight, 0
    for k in range(len(partners)):
        counts = (similarity[k] > TIE) & (partners[k] != itself)
        weight[k] = similarity[k] if counts else 0.0
        count += counts
    return count


class Neighbourhood(Method):
    estimate = _estimate

    item_based: int
    cosine: int
    uses_trust: int
    harmonic: int
    least: float
    """A producer needs more trust than this."""
    trust: TrustLevel

    similarity: Floats
    overlap: Values
    weight: Floats

    def __init__(self, workspace: Workspace, name: str) -> None:
        super().__init__(workspace, name)
        level, _, mode = name.partition("-")
        self.item_based, self.uses_trust = level == "item", level in TRUST_LEVELS
        self.cosine = not self.uses_trust and workspace.settings.similarity == "cosine"
        self.harmonic = mode != "ft"
        self.least = 0 if mode == "wt" else workspace.settings.trust_threshold + TIE
        self.trust = TrustLevel(workspace, level if self.uses_trust else "tbcf")

    def resize(self, users: int, items: int) -> None:
        self.allocate(items if self.item_based else users, "similarity", "overlap", "weight")
        if self.uses_trust:
            self.trust.resize(users, items)

    def reasons(self, profile: Profile, item: int, found: Estimate) -> Reasons:
        workspace, (hundredths, _, fallback) = self.workspace, found
        if fallback:
            return fallback_reasons(found)
        if self.item_based:
            mean = float(workspace.ratings.by_item.mean[item])
            parts = [
                Part("item-mean", mean / UNIT),
                Part("item-neighbours", (hundredths - mean) / UNIT),
            ]
            return parts, [], rated_neighbours_of(workspace, profile, self.similarity, self.weight)
        mean = profile.ratings.mean
        parts = [
            Part("user-mean", mean / UNIT),
            Part("user-neighbours", (hundredths - mean) / UNIT),
        ]
        trust = self.trust.of_raters(item) if self.uses_trust else None
        producers = producers_of(workspace, item, self.similarity, trust, self.weight)
        return parts, producers, self._pool(item) if self.uses_trust else []

    def _pool(self, item: int) -> list[Neighbour]:
        """The other items that trust was pooled over, most similar first."""
        workspace = self.workspace
        neighbours = (
            Neighbour(workspace.items.names[other], workspace.catalogue[other].title, similarity)
            for other, similarity in self.trust.pool_of(item).items()
            if other != item
        )
        return sorted(neighbours, key=lambda one: (-round(one.similarity, 12), one.item))
