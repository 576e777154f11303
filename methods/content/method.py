"""`content`: what a user thought of the items that are described like this one."""

import numpy as np

from ...state.adjacency import others_of, values_of
from ...state.compile.jit import inner
from ...state.compile.struct import Floats
from ...state.settings import UNIT
from ...state.state import State
from ..answers import Part
from ..method import Estimate, Method, Reasons, fallback_reasons, mean_estimate, rated_neighbours_of
from ..names import NO_FALLBACK
from .tfidf import TfIdf, cosines, has_terms

MEAN_WEIGHT = 1.0
"""The user's mean weighs as much as this sum of cosines, so that a faint likeness moves little."""


@inner
def _estimate(method: "Content", user: int, item: int, time: float) -> Estimate:
    state, cosine = method.state, method.cosine
    if not has_terms(method.tfidf, item):
        return mean_estimate(state, user, item)
    by_user = state.ratings.by_left
    items, values, mean = others_of(by_user, user), values_of(by_user, user), by_user.mean[user]
    cosines(method.tfidf, item, items, cosine)
    weights, shift, support = MEAN_WEIGHT, 0.0, 0
    for k in range(len(items)):
        cosine[k] *= items[k] != item
        weights += cosine[k]
        shift += cosine[k] * (values[k] - mean)
        support += cosine[k] > 0
    if not support:
        return mean_estimate(state, user, item)
    return mean + shift / weights, support, NO_FALLBACK


class Content(Method):
    estimate = _estimate

    tfidf: TfIdf
    cosine: Floats

    def __init__(self, state: State, name: str) -> None:
        super().__init__(state, name)
        self.tfidf = state.derived(TfIdf)

    def prepare(self) -> None:
        super().prepare()
        self.tfidf.prepare()

    def fit(self, users: int, items: int) -> None:
        self.allocate(items, "cosine")

    def scores_like(self, item: int) -> Floats:
        """By item code, the cosine with this item."""
        return self.tfidf.scores(np.array([item], np.uint32), np.ones(1))

    def scores_for(self, user: int) -> Floats:
        """By item code, the cosine with the user's profile. A rating below the middle repels."""
        state, by_user = self.state, self.state.ratings.by_left
        items, values = by_user.other[by_user.span(user)], by_user.value[by_user.span(user)]
        return self.tfidf.scores(items, (values - state.low) / (state.high - state.low) - 0.5)

    def reasons(self, user: int, item: int, found: Estimate) -> Reasons:
        state, (hundredths, _, fallback) = self.state, found
        if fallback:
            return fallback_reasons(found)
        mean = float(state.ratings.by_left.mean[user])
        parts = [Part("user-mean", mean / UNIT), Part("like-items", (hundredths - mean) / UNIT)]
        return parts, [], rated_neighbours_of(state, user, self.cosine, self.cosine)
