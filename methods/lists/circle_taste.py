"""Scores for a list that come from the ratings of those whom the user trusts."""

import sys
from typing import cast

from ...state.compile.jit import kernel
from ...state.compile.struct import Codes, Floats, Values
from ...state.reading.profile import Profile
from ...state.reading.workspace import Scratch, Workspace
from ...state.settings import TIE
from ...state.tables.adjacency import others_of, values_of
from ..method import method_named
from ..social.circle import Circle
from ..social.method import Social
from .events import TOP_RATING_WEIGHT, rating_events
from .popular import appeal
from .selection import Offer, Selection
from .wording import counted

NEAR_USERS, NEAR_RATINGS = 128, 100
"""A default list reads the newest ratings of the near circle's most trusted users."""


class _Likings(Scratch):
    """What a circle's ratings add up to."""

    workspace: Workspace
    found: Codes
    scores: Floats
    fans: Values
    """These two are by item, and zero between calls."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace, self.near = workspace, Circle.near(workspace)

    def resize(self, users: int, items: int) -> None:
        self.near.resize(users)
        self.allocate(items + 1, "found", "scores", "fans")


def liked_by_circle(selection: Selection, profile: Profile, method: str) -> Offer:
    """For a trust method, which reads all the ratings of its whole circle."""
    users, weights = cast(Social, method_named(selection.workspace, method)).circle(profile)
    return _liked_by(selection, users, weights, sys.maxsize, None)


def liked_by_near_circle(selection: Selection, profile: Profile) -> Offer:
    """The default list's fallback, at a bounded cost."""
    near = selection.workspace.derived(_Likings).near
    return _liked_by(selection, *near.most_trusted(profile, NEAR_USERS), NEAR_RATINGS, "trust")


def _liked_by(
    selection: Selection, users: Codes, weights: Floats, most_ratings: int, fallback: str | None
) -> Offer:
    """The weighted mean liking among these users, times the item's appeal."""
    workspace = selection.workspace
    likings, by_value = workspace.derived(_Likings), workspace.derived(rating_events).weights
    items = likings.found[: _add_up(likings, users, weights, most_ratings, by_value)].copy()
    scores, fans = likings.scores[items], likings.fans[items]
    likings.scores[items] = likings.fans[items] = 0
    is_offered = selection.allowed(items) & (scores > TIE)

    def reasons(listed: Codes) -> list[str]:
        fans_of = dict(zip(items.tolist(), fans.tolist(), strict=True))
        return [
            f"Liked by {counted(count, 'trusted user')}" if count else "Rated by trusted users"
            for count in map(fans_of.__getitem__, listed.tolist())
        ]

    return Offer(items[is_offered], scores[is_offered], reasons, fallback)


@kernel
def _add_up(
    likings: _Likings, users: Codes, weights: Floats, most_ratings: int, by_value: Floats
) -> int:
    """`by_value` has the weights of ratings. Returns how many items were found."""
    workspace, found, scores = likings.workspace, likings.found, likings.scores
    by_user, low, total, count = workspace.ratings.by_user, int(workspace.low), 0.0, 0
    for k in range(len(users)):
        items, values = others_of(by_user, users[k]), values_of(by_user, users[k])
        total += weights[k]
        for at in range(max(len(items) - most_ratings, 0), len(items)):
            gain = weights[k] * by_value[values[at] - low] / TOP_RATING_WEIGHT
            if gain > 0:
                found[count], count = items[at], count + (scores[items[at]] == 0)
                scores[items[at]] += gain
                likings.fans[items[at]] += 2 * values[at] > workspace.low + workspace.high
    for item in found[:count]:
        scores[item] *= appeal(workspace, item) / total
    return count
