"""Scores for a list that need no shared ratings: a circle's taste, and like descriptions."""

from typing import cast

import numpy as np

from ...state.adjacency import others_of, values_of
from ...state.compile.jit import kernel
from ...state.compile.struct import Codes, Floats, Values
from ...state.state import State
from ..content.method import Content
from ..content.tfidf import TfIdf, cosines
from ..method import method_named
from ..social.method import Social
from .popular import appeal
from .ranking_neighbours import likings
from .selection import Source
from .wording import counted, title_of


def liked_by_circle(state: State, user: int, method: str, fallback: str | None) -> Source:
    """The trust-weighted mean liking among those whom the user trusts, times the item's appeal."""
    users, weights = cast(Social, method_named(state, method)).circle(user)
    scores, fans = np.zeros(len(state.items)), np.zeros(len(state.items), np.int32)
    _score_circle(state, users.astype(np.uint32), weights, state.derived(likings), scores, fans)

    def reasons(items: Codes) -> list[str]:
        return [
            f"Liked by {counted(count, 'trusted user')}" if count else "Rated by trusted users"
            for count in fans[items].tolist()
        ]

    return Source(scores, reasons, fallback)


@kernel
def _score_circle(
    state: State, users: Codes, weights: Floats, liking: Floats, scores: Floats, fans: Values
) -> None:
    by_user, low, total = state.ratings.by_left, int(state.low), 0.0
    for k in range(len(users)):
        items, values = others_of(by_user, users[k]), values_of(by_user, users[k])
        total += weights[k]
        for at in range(len(items)):
            scores[items[at]] += weights[k] * liking[values[at] - low]
            fans[items[at]] += 2 * values[at] > state.low + state.high
    for item in range(len(scores) if total else 0):
        scores[item] *= appeal(state, item) / total


def described_like_favourites(state: State, user: int, fallback: str | None) -> Source:
    """The cosine with the user's profile. The reason names the liked item that is most alike."""
    content, by_user = _content(state), state.ratings.by_left
    span = by_user.span(user)
    liked = by_user.other[span][2 * by_user.value[span] > state.low + state.high]
    liked = np.array(sorted(liked.tolist(), key=state.items.names.__getitem__), np.uint32)
    cosine = np.empty(len(liked))

    def reason(item: int) -> str:
        _cosines(content.tfidf, item, liked, cosine)
        return _described_like(state, int(liked[cosine.round(9).argmax()]))

    return Source(
        content.scores_for(user), lambda items: list(map(reason, items.tolist())), fallback
    )


def described_alike(state: State, item: int, fallback: str | None) -> Source:
    reason = _described_like(state, item)
    return Source(_content(state).scores_like(item), lambda items: [reason] * len(items), fallback)


def _content(state: State) -> Content:
    return cast(Content, method_named(state, "content"))


def _described_like(state: State, item: int) -> str:
    return f"Described like {title_of(state, item)}"


@kernel
def _cosines(tfidf: TfIdf, item: int, others: Codes, cosine: Floats) -> None:
    cosines(tfidf, item, others, cosine)
