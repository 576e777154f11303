"""Scores for a list that need no shared ratings: a circle's taste, and like descriptions."""

from typing import cast

import numpy as np

from ...state.adjacency import others_of, values_of
from ...state.compile.jit import kernel
from ...state.compile.struct import Codes, Floats, Values
from ...state.profile import Profile
from ...state.workspace import Workspace
from ..content.method import Content
from ..content.tfidf import TfIdf, cosines
from ..method import method_named
from ..social.method import Social
from .popular import appeal
from .ranking_neighbours import likings
from .selection import Source
from .wording import counted, title_of


def liked_by_circle(
    workspace: Workspace, profile: Profile, method: str, fallback: str | None
) -> Source:
    """The trust-weighted mean liking among those whom the user trusts, times the item's appeal."""
    users, weights = cast(Social, method_named(workspace, method)).circle(profile)
    scores, fans = np.zeros(len(workspace.items)), np.zeros(len(workspace.items), np.int32)
    _score_circle(
        workspace, users.astype(np.uint32), weights, workspace.derived(likings), scores, fans
    )

    def reasons(items: Codes) -> list[str]:
        return [
            f"Liked by {counted(count, 'trusted user')}" if count else "Rated by trusted users"
            for count in fans[items].tolist()
        ]

    return Source(scores, reasons, fallback)


@kernel
def _score_circle(
    workspace: Workspace,
    users: Codes,
    weights: Floats,
    liking: Floats,
    scores: Floats,
    fans: Values,
) -> None:
    by_user, low, total = workspace.ratings.by_user, int(workspace.low), 0.0
    for k in range(len(users)):
        items, values = others_of(by_user, users[k]), values_of(by_user, users[k])
        total += weights[k]
        for at in range(len(items)):
            scores[items[at]] += weights[k] * liking[values[at] - low]
            fans[items[at]] += 2 * values[at] > workspace.low + workspace.high
    if not total:
        return
    for item in range(len(scores)):
        scores[item] *= appeal(workspace, item) / total


def described_like_favourites(
    workspace: Workspace, profile: Profile, fallback: str | None
) -> Source:
    """The cosine with the user's profile. The reason names the liked item that is most alike."""
    content, (items, values, _) = _content(workspace), profile.ratings.columns()
    liked = items[2 * values > workspace.low + workspace.high]
    liked = np.array(sorted(liked.tolist(), key=workspace.items.names.__getitem__), np.uint32)
    cosine = np.empty(len(liked))

    def reason(item: int) -> str:
        _cosines(content.tfidf, item, liked, cosine)
        return _described_like(workspace, int(liked[cosine.round(9).argmax()]))

    return Source(
        content.scores_for(profile), lambda items: list(map(reason, items.tolist())), fallback
    )


def described_alike(workspace: Workspace, item: int, fallback: str | None) -> Source:
    reason = _described_like(workspace, item)
    return Source(
        _content(workspace).scores_like(item), lambda items: [reason] * len(items), fallback
    )


def _content(workspace: Workspace) -> Content:
    return cast(Content, method_named(workspace, "content"))


def _described_like(workspace: Workspace, item: int) -> str:
    return f"Described like {title_of(workspace, item)}"


@kernel
def _cosines(tfidf: TfIdf, item: int, others: Codes, cosine: Floats) -> None:
    cosines(tfidf, item, others, cosine)
