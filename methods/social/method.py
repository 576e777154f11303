"""The methods that weigh an item's raters by the trust that reaches them."""

import numpy as np

from ...state.compile.jit import inner
from ...state.compile.struct import Codes, Floats
from ...state.derived.similarity import profile_similarities
from ...state.reading.profile import Profile
from ...state.reading.workspace import Workspace
from ...state.settings import UNIT
from ...state.tables.adjacency import others_of, values_of
from ..answers import Part
from ..method import (
    Estimate,
    Method,
    Reasons,
    WeightedSums,
    fallback_reasons,
    mean_estimate,
    producers_of,
    weighted_estimate,
)
from .circle import Circle, has_edges, weigh
from .edges import ACCURACY, SIMILARITY, STATED
from .reputation import Reputation, weigh_globally

_EDGES = {"web-of-trust": STATED, "inferred-trust": SIMILARITY, "local-trust": ACCURACY}


@inner
def _trusted_ratings(
    workspace: Workspace, profile: Profile, item: int, weight: Floats
) -> WeightedSums:
    """Each rating is moved by the gap between the two users' means, if both have such a habit."""
    by_user, by_item = workspace.ratings.by_user, workspace.ratings.by_item
    raters, values = others_of(by_item, item), values_of(by_item, item)
    size, mean = by_user.size, by_user.mean
    weights, total, support = 0.0, 0.0, 0
    for k in range(len(raters)):
        have_habits = (profile.ratings.size > 0) & (size[raters[k]] > 1)
        total += weight[k] * (values[k] + have_habits * (profile.ratings.mean - mean[raters[k]]))
        weights += weight[k]
        support += weight[k] > 0
    return total, weights, support


@inner
def _trusted_estimate(
    workspace: Workspace, profile: Profile, item: int, weight: Floats
) -> Estimate:
    sums = _trusted_ratings(workspace, profile, item, weight)
    return weighted_estimate(workspace, profile, item, 0.0, sums)


class Social(Method):
    weight: Floats
    """Follows the list of the item last asked about."""

    def resize(self, users: int, items: int) -> None:
        self.allocate(users, "weight")

    def circle(self, profile: Profile) -> tuple[Codes, Floats]:
        """Everyone in whom the user has some trust, and how much."""
        raise NotImplementedError

    def reasons(self, profile: Profile, item: int, found: Estimate) -> Reasons:
        workspace, (hundredths, _, fallback) = self.workspace, found
        if fallback:
            return fallback_reasons(found)
        by_item, mean = workspace.ratings.by_item, profile.ratings.mean
        parts = [Part("user-mean", mean / UNIT)] if profile.ratings.size else []
        parts.append(Part("trusted-users", (hundredths - mean) / UNIT))
        raters = by_item.other[by_item.span(item)]
        similarity, overlap = np.empty(len(raters)), np.empty(len(raters), np.int32)
        profile_similarities(
            workspace.user_rows, profile, raters, workspace.min_overlap, 0, similarity, overlap
        )
        return parts, producers_of(workspace, item, similarity, self.weight, self.weight), []


@inner
def _propagated_estimate(
    method: "Propagated", profile: Profile, item: int, time: float
) -> Estimate:
    workspace = method.workspace
    raters = others_of(workspace.ratings.by_item, item)
    if not len(raters) or not has_edges(method.reach, profile):
        return mean_estimate(workspace, profile, item)
    weigh(method.reach, profile, raters, method.weight)
    return _trusted_estimate(workspace, profile, item, method.weight)


class Propagated(Social):
    """`web-of-trust`, `inferred-trust` and `local-trust`, which differ in their edges."""

    estimate = _propagated_estimate

    reach: Circle

    def __init__(self, workspace: Workspace, name: str) -> None:
        super().__init__(workspace, name)
        self.reach = Circle(workspace, _EDGES[name])

    def resize(self, users: int, items: int) -> None:
        super().resize(users, items)
        self.reach.resize(users)

    def circle(self, profile: Profile) -> tuple[Codes, Floats]:
        return self.reach.of(profile)


@inner
def _global_estimate(method: "GlobalTrust", profile: Profile, item: int, time: float) -> Estimate:
    workspace = method.workspace
    raters = others_of(workspace.ratings.by_item, item)
    weigh_globally(method.sums, workspace, profile.user, raters, method.weight)
    return _trusted_estimate(workspace, profile, item, method.weight)


class GlobalTrust(Social):
    estimate = _global_estimate

    sums: Reputation

    def __init__(self, workspace: Workspace, name: str) -> None:
        super().__init__(workspace, name)
        self.sums = Reputation(workspace)

    def resize(self, users: int, items: int) -> None:
        super().resize(users, items)
        self.sums.resize(users)

    def circle(self, profile: Profile) -> tuple[Codes, Floats]:
        everyone = np.arange(len(self.workspace.users), dtype=np.uint32)
        weigh_globally(self.sums, self.workspace, profile.user, everyone, self.weight)
        trusted = np.flatnonzero(self.weight[: len(everyone)])
        return everyone[trusted], self.weight[trusted]
