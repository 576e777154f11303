"""Scores for a list that need no shared ratings: a circle's taste, and like descriptions."""

from typing import cast

import numpy as np

from ...state.adjacency import others_of, values_of
from ...state.compile.jit import kernel
from ...state.compile.struct import Codes, Floats, Values
from ...state.profile import Profile
from ...state.settings import TIE
from ...state.workspace import Workspace
from ..content.method import Content
from ..content.tfidf import TfIdf, cosines
from ..method import method_named
from ..social.method import Social
from .events import TOP_RATING_WEIGHT, rating_events
from .popular import appeal
from .selection import Offer, Selection, offer
from .wording import counted, title_of


def liked_by_circle(
    selection: Selection, profile: Profile, method: str, fallback: str | None
) -> Offer:
    """The trust-weighted mean liking among those whom the user trusts, times the item's appeal."""
    workspace = selection.workspace
    users, weights = cast(Social, method_named(workspace, method)).circle(profile)
    # Only the pages that the circle's items are on get written.
    scores, fans = np.zeros(len(workspace.items)), np.zeros(len(workspace.items), np.int32)
    items, liking = np.empty(len(scores), np.uint32), workspace.derived(rating_events).weights
    count = _score_circle(workspace, users.astype(np.uint32), weights, liking, scores, fans, items)
    items = items[:count][selection.allowed(items[:count]) & (scores[items[:count]] > TIE)]

    def reasons(listed: Codes) -> list[str]:
        return [
            f"Liked by {counted(count, 'trusted user')}" if count else "Rated by trusted users"
            for count in fans[listed].tolist()
        ]

    return Offer(items, scores[items], reasons, fallback)


@kernel
def _score_circle(
    workspace: Workspace,
    users: Codes,
    weights: Floats,
    liking: Floats,
    scores: Floats,
    fans: Values,
    found: Codes,
) -> int:
    by_user, low, total, count = workspace.ratings.by_user, int(workspace.low), 0.0, 0
    for k in range(len(users)):
        items, values = others_of(by_user, users[k]), values_of(by_user, users[k])
        total += weights[k]
        for at in range(len(items)):
            gain = weights[k] * liking[values[at] - low] / TOP_RATING_WEIGHT
            if gain > 0:
                found[count], count = items[at], count + (scores[items[at]] == 0)
                scores[items[at]] += gain
                fans[items[at]] += 2 * values[at] > workspace.low + workspace.high
    for item in found[:count]:
        scores[item] *= appeal(workspace, item) / total
    return count


def described_like_favourites(selection: Selection, profile: Profile) -> Offer:
    """The cosine with the user's profile. The reason names the liked item that is most alike."""
    workspace = selection.workspace
    content, (items, values, _) = _content(workspace), profile.ratings.columns()
    liked = items[2 * values > workspace.low + workspace.high]
    liked = np.array(sorted(liked.tolist(), key=workspace.items.names.__getitem__), np.uint32)
    cosine = np.empty(len(liked))

    def reason(item: int) -> str:
        _cosines(content.tfidf, item, liked, cosine)
        return _described_like(workspace, int(liked[cosine.round(9).argmax()]))

    return offer(
        selection, content.scores_for(profile), lambda items: list(map(reason, items.tolist()))
    )


def described_alike(selection: Selection, item: int) -> Offer:
    workspace = selection.workspace
    reason = _described_like(workspace, item)
    return offer(
        selection, _content(workspace).scores_like(item), lambda items: [reason] * len(items)
    )


def _content(workspace: Workspace) -> Content:
    return cast(Content, method_named(workspace, "content"))


def _described_like(workspace: Workspace, item: int) -> str:
    return f"Described like {title_of(workspace, item)}"


@kernel
def _cosines(tfidf: TfIdf, item: int, others: Codes, cosine: Floats) -> None:
    cosines(tfidf, item, others, cosine)
