"""The methods that weigh an item's raters by the trust that reaches them."""

import copy

import numpy as np

from ...state.adjacency import others_of, values_of
from ...state.compile.jit import inner
from ...state.compile.struct import Codes, Floats
from ...state.derived.similarity import similarities
from ...state.settings import UNIT
from ...state.state import State
from ...state.vocabulary import NOBODY
from ..answers import Part
from ..method import Estimate, Method, Reasons, fallback_reasons, mean_estimate, producers_of
from ..names import NO_FALLBACK
from .circle import Circle, has_edges, weigh
from .edges import ACCURACY, SIMILARITY, STATED
from .reputation import Reputation, weigh_globally

_EDGES = {"web-of-trust": STATED, "inferred-trust": SIMILARITY, "local-trust": ACCURACY}


@inner
def _trusted_estimate(state: State, user: int, item: int, weight: Floats) -> Estimate:
    """Resnick's formula. Where either side has no habit to correct for, a rating stands as is."""
    by_user, by_item = state.ratings.by_left, state.ratings.by_right
    raters, values = others_of(by_item, item), values_of(by_item, item)
    size, mean = by_user.size, by_user.mean
    weights, total, support = 0.0, 0.0, 0
    for k in range(len(raters)):
        have_habits = (size[user] > 0) & (size[raters[k]] > 1)
        total += weight[k] * (values[k] + have_habits * (mean[user] - mean[raters[k]]))
        weights += weight[k]
        support += weight[k] > 0
    return (total / weights, support, NO_FALLBACK) if support else mean_estimate(state, user, item)


class Social(Method):
    weight: Floats
    """Follows the list of the item last asked about."""

    def fit(self, users: int, items: int) -> None:
        self.allocate(users, "weight")

    def circle(self, user: int) -> tuple[Codes, Floats]:
        """Everyone in whom the user has some trust, and how much."""
        raise NotImplementedError

    def reasons(self, user: int, item: int, found: Estimate) -> Reasons:
        state, (hundredths, _, fallback) = self.state, found
        if fallback:
            return fallback_reasons(found)
        by_user, by_item = state.ratings.by_left, state.ratings.by_right
        mean = float(by_user.mean[user]) if by_user.size[user] else 0.0
        parts = [Part("user-mean", mean / UNIT)] if by_user.size[user] else []
        parts.append(Part("trusted-users", (hundredths - mean) / UNIT))
        raters = by_item.other[by_item.span(item)]
        similarity, overlap = np.empty(len(raters)), np.empty(len(raters), np.int32)
        similarities(state.user_rows, user, raters, state.min_overlap, 0, similarity, overlap)
        return parts, producers_of(state, item, similarity, self.weight, self.weight), []


@inner
def _propagated_estimate(method: "Propagated", user: int, item: int, time: float) -> Estimate:
    state = method.state
    raters = others_of(state.ratings.by_right, item)
    if not len(raters) or not has_edges(method.reach, user):
        return mean_estimate(state, user, item)
    weigh(method.reach, user, raters, method.weight)
    return _trusted_estimate(state, user, item, method.weight)


class Propagated(Social):
    """`web-of-trust`, `inferred-trust` and `local-trust`, which differ in their edges."""

    estimate = _propagated_estimate

    reach: Circle

    def __init__(self, state: State, name: str) -> None:
        super().__init__(state, name)
        self.reach = Circle(state, _EDGES[name])

    def fit(self, users: int, items: int) -> None:
        super().fit(users, items)
        self.reach.fit(users)

    def circle(self, user: int) -> tuple[Codes, Floats]:
        return self.reach.of(user)


@inner
def _global_estimate(method: "GlobalTrust", user: int, item: int, time: float) -> Estimate:
    state = method.state
    raters = others_of(state.ratings.by_right, item)
    weigh_globally(method.sums, state, user, raters, method.weight)
    return _trusted_estimate(state, user, item, method.weight)


class GlobalTrust(Social):
    estimate = _global_estimate

    sums: Reputation

    def __init__(self, state: State, name: str) -> None:
        super().__init__(state, name)
        self._kept = Reputation(state)

    def prepare(self) -> None:
        super().prepare()
        # A visitor's ratings are taken back without a trace, so only a copy may see them.
        is_visited = self.state.user_rows.frozen
        self.sums = copy.deepcopy(self._kept) if is_visited else self._kept
        weigh_globally(self.sums, self.state, NOBODY, np.empty(0, np.uint32), self.weight)

    def fit(self, users: int, items: int) -> None:
        super().fit(users, items)
        self._kept.fit(users)

    def circle(self, user: int) -> tuple[Codes, Floats]:
        everyone = np.arange(len(self.state.users), dtype=np.uint32)
        weigh_globally(self.sums, self.state, user, everyone, self.weight)
        trusted = np.flatnonzero(self.weight[: len(everyone)])
        return everyone[trusted], self.weight[trusted]
