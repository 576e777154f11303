"""The lists of the method `content`, which compares the whole catalogue."""

from typing import cast

import numpy as np

from ...state.compile.jit import kernel
from ...state.compile.struct import Codes, Floats
from ...state.reading.profile import Profile
from ...state.reading.workspace import Workspace
from ..content.method import Content
from ..content.tfidf import TfIdf, cosines
from ..method import method_named
from .reasons.wording import title_of
from .rules.filters import Filter
from .rules.paging import Tier, tier_of


def described_like_favourites(allowed: Filter, profile: Profile) -> Tier:
    """The cosine with the user's profile. The reason names the liked item that is most alike."""
    workspace = allowed.workspace
    content, (items, values, _) = _content(workspace), profile.ratings.columns()
    liked = items[2 * values > workspace.low + workspace.high]
    liked = np.array(sorted(liked.tolist(), key=workspace.items.names.__getitem__), np.uint32)
    cosine = np.empty(len(liked))

    def reason(item: int) -> str:
        _cosines(content.tfidf, item, liked, cosine)
        return _described_like(workspace, int(liked[cosine.round(9).argmax()]))

    return tier_of(
        allowed, content.scores_for(profile), lambda items: list(map(reason, items.tolist()))
    )


def described_alike(allowed: Filter, item: int) -> Tier:
    workspace = allowed.workspace
    reason = _described_like(workspace, item)
    return tier_of(
        allowed, _content(workspace).scores_like(item), lambda items: [reason] * len(items)
    )


def _content(workspace: Workspace) -> Content:
    return cast(Content, method_named(workspace, "content"))


def _described_like(workspace: Workspace, item: int) -> str:
    return f"Described like {title_of(workspace, item)}"


@kernel
def _cosines(tfidf: TfIdf, item: int, others: Codes, cosine: Floats) -> None:
    cosines(tfidf, item, others, cosine)
