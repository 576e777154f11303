"""`content`: what a user thought of the items that are described like this one."""

import numpy as np

from ...state.compile.jit import inner
from ...state.compile.struct import Floats
from ...state.reading.profile import Profile, items_of, values_in
from ...state.reading.workspace import Workspace
from ...state.settings import UNIT
from ..answers import Part
from ..method import (
    Estimate,
    Method,
    Reasons,
    fallback_reasons,
    mean_estimate,
    rated_neighbours_of,
    weighted_estimate,
)
from .tfidf import TfIdf, cosines, has_terms

MEAN_WEIGHT = 1.0
"""The user's mean weighs as much as this sum of cosines, so that a faint likeness moves little."""


@inner
def _estimate(method: "Content", profile: Profile, item: int, time: float) -> Estimate:
    workspace, cosine = method.workspace, method.cosine
    if not has_terms(method.tfidf, item):
        return mean_estimate(workspace, profile, item)
    rated = profile.ratings
    items, values, mean = items_of(rated), values_in(rated), rated.mean
    cosines(method.tfidf, item, items, cosine)
    weights, shift, support = MEAN_WEIGHT, 0.0, 0
    for k in range(len(items)):
        cosine[k] *= items[k] != item
        weights += cosine[k]
        shift += cosine[k] * (values[k] - mean)
        support += cosine[k] > 0
    return weighted_estimate(workspace, profile, item, mean, (shift, weights, support))


class Content(Method):
    estimate = _estimate

    tfidf: TfIdf
    cosine: Floats

    def __init__(self, workspace: Workspace, name: str) -> None:
        super().__init__(workspace, name)
        self.tfidf = workspace.derived(TfIdf)

    def prepare(self) -> None:
        self.tfidf.prepare()

    def resize(self, users: int, items: int) -> None:
        self.allocate(items, "cosine")

    def scores_like(self, item: int) -> Floats:
        """By item code, the cosine with this item."""
        return self.tfidf.scores(np.array([item], np.uint32), np.ones(1))

    def scores_for(self, profile: Profile) -> Floats:
        """By item code, the cosine with the user's profile. A rating below the middle repels."""
        workspace, (items, values, _) = self.workspace, profile.ratings.columns()
        return self.tfidf.scores(
            items, (values - workspace.low) / (workspace.high - workspace.low) - 0.5
        )

    def reasons(self, profile: Profile, item: int, found: Estimate) -> Reasons:
        workspace, (hundredths, _, fallback) = self.workspace, found
        if fallback:
            return fallback_reasons(found)
        mean = profile.ratings.mean
        parts = [Part("user-mean", mean / UNIT), Part("like-items", (hundredths - mean) / UNIT)]
        return parts, [], rated_neighbours_of(workspace, profile, self.cosine, self.cosine)
