"""The paper's eleven methods: Resnick's formula with different weights (equations 6 to 10)."""

from ...state.adjacency import Lists, others_of, values_of
from ...state.compile.jit import inner, summing
from ...state.compile.struct import Floats, Values
from ...state.derived.similarity import similarities
from ...state.settings import TIE, UNIT
from ...state.state import State
from ..answers import Neighbour, Part
from ..method import (
    Estimate,
    Method,
    Reasons,
    fallback_reasons,
    mean_estimate,
    producers_of,
    rated_neighbours_of,
)
from ..names import NO_FALLBACK, TRUST_LEVELS
from .levels import TrustLevel, trust_of_raters


@summing
def resnick(own: Lists, across: Lists, owner: int, target: int, weight: Floats) -> Estimate:
    """The owner's mean plus the weighted deviations of those who rated the target.

    `weight` follows the target's list. With the sides swapped this is item-based.
    """
    partners, values, mean = others_of(across, target), values_of(across, target), own.mean
    weights = shift = 0.0
    support = 0
    for k in range(len(partners)):
        weights += weight[k]
        shift += weight[k] * (values[k] - mean[partners[k]])
        support += weight[k] > 0
    return mean[owner] + (shift / weights if support else 0.0), support, NO_FALLBACK


@inner
def _estimate(method: "Neighbourhood", user: int, item: int, time: float) -> Estimate:
    state = method.state
    rows, owner, target = state.user_rows, user, item
    if method.item_based:
        rows, owner, target = state.item_rows, item, user
    partners = others_of(rows.across, target)
    if not len(partners) or not rows.own.size[owner]:
        return mean_estimate(state, user, item)

    similarity, weight = method.similarity, method.weight
    similarities(
        rows, owner, partners, state.min_overlap, method.cosine, similarity, method.overlap
    )
    candidates = 0
    for k in range(len(partners)):
        counts = (similarity[k] > TIE) & (partners[k] != owner)
        weight[k] = similarity[k] if counts else 0.0
        candidates += counts
    if candidates and method.uses_trust:
        trust, least, harmonic = trust_of_raters(method.trust, item), method.least, method.harmonic
        for k in range(len(partners)):
            combined = 2 * weight[k] * trust[k] / max(weight[k] + trust[k], TIE)
            weight[k] = (combined if harmonic else weight[k]) if trust[k] > least else 0.0

    found = resnick(rows.own, rows.across, owner, target, weight)
    return found if found[1] else mean_estimate(state, user, item)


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

    def __init__(self, state: State, name: str) -> None:
        super().__init__(state, name)
        level, _, mode = name.partition("-")
        self.item_based, self.uses_trust = level == "item", level in TRUST_LEVELS
        self.cosine = not self.uses_trust and state.settings.similarity == "cosine"
        self.harmonic = mode != "ft"
        self.least = 0 if mode == "wt" else state.settings.trust_threshold + TIE
        self.trust = TrustLevel(state, level if self.uses_trust else "tbcf")

    def fit(self, users: int, items: int) -> None:
        self.allocate(items if self.item_based else users, "similarity", "overlap", "weight")
        if self.uses_trust:
            self.trust.fit(users, items)

    def reasons(self, user: int, item: int, found: Estimate) -> Reasons:
        state, (hundredths, _, fallback) = self.state, found
        if fallback:
            return fallback_reasons(found)
        if self.item_based:
            mean = float(state.ratings.by_right.mean[item])
            parts = [
                Part("item-mean", mean / UNIT),
                Part("item-neighbours", (hundredths - mean) / UNIT),
            ]
            return parts, [], rated_neighbours_of(state, user, self.similarity, self.weight)
        mean = float(state.ratings.by_left.mean[user])
        parts = [
            Part("user-mean", mean / UNIT),
            Part("user-neighbours", (hundredths - mean) / UNIT),
        ]
        trust = self.trust.of_raters(item) if self.uses_trust else None
        producers = producers_of(state, item, self.similarity, trust, self.weight)
        return parts, producers, self._pool(item) if self.uses_trust else []

    def _pool(self, item: int) -> list[Neighbour]:
        """The other items that trust was pooled over, most similar first."""
        state = self.state
        neighbours = (
            Neighbour(state.items.names[other], state.catalogue[other].title, similarity)
            for other, similarity in self.trust.pool_of(item).items()
            if other != item
        )
        return sorted(neighbours, key=lambda one: (-round(one.similarity, 12), one.item))
