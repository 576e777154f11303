"""What those whom the user trusts have liked."""

import sys
from typing import NamedTuple, cast

import numpy as np

from ....state.compile.jit import kernel
from ....state.compile.struct import Codes, Floats, Values
from ....state.reading.profile import Profile
from ....state.reading.workspace import Scratch, Workspace
from ....state.settings import TIE
from ....state.tables.adjacency import others_of, values_of, want_lists
from ...method import method_named
from ...social.circle import Circle
from ...social.method import Social
from ..popular import appeal
from .events import TOP_RATING_WEIGHT, rating_events

NEAR_USERS, NEAR_RATINGS = 128, 100
"""A default list reads the newest ratings of the near circle's most trusted users."""


class _Likings(Scratch):
    """What a circle's ratings add up to."""

    workspace: Workspace
    found: Codes
    scores: Floats
    likers: Values
    """These two are by item, and zero between calls."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace, self.near = workspace, Circle.near(workspace)

    def resize(self, users: int, items: int) -> None:
        self.near.resize(users)
        self.allocate(items + 1, "found", "scores", "likers")


class CircleLikes(NamedTuple):
    items: Codes
    scores: Floats
    """The weighted mean liking among the trusted users, times the item's appeal."""
    users: Values
    """How many of them like it."""


def liked_by_circle(workspace: Workspace, profile: Profile, method: str) -> CircleLikes:
    """For a trust method, which reads all the ratings of its whole circle."""
    users, weights = cast(Social, method_named(workspace, method)).circle(profile)
    return _liked_by(workspace, users, weights, sys.maxsize)


def liked_by_near_circle(workspace: Workspace, profile: Profile) -> CircleLikes:
    """For the default list, at a bounded cost. Best first."""
    users, weights = workspace.derived(_Likings).near.most_trusted(profile, NEAR_USERS)
    found = _liked_by(workspace, users, weights, NEAR_RATINGS)
    order = np.lexsort((workspace.item_hash[found.items], -found.scores.round(9)))
    return CircleLikes(found.items[order], found.scores[order], found.users[order])


def _liked_by(
    workspace: Workspace, users: Codes, weights: Floats, most_ratings: int
) -> CircleLikes:
    likings, by_value = workspace.derived(_Likings), workspace.derived(rating_events).weights
    items = likings.found[: _add_up(likings, users, weights, most_ratings, by_value)].copy()
    scores, likers = likings.scores[items], likings.likers[items]
    likings.scores[items] = likings.likers[items] = 0
    return CircleLikes(items[scores > TIE], scores[scores > TIE], likers[scores > TIE])


@kernel
def _add_up(
    likings: _Likings, users: Codes, weights: Floats, most_ratings: int, by_value: Floats
) -> int:
    """`by_value` has the weights of ratings. Returns how many items were found."""
    workspace, found, scores = likings.workspace, likings.found, likings.scores
    by_user, low, total, count = workspace.ratings.by_user, int(workspace.low), 0.0, 0
    want_lists(by_user, users)
    for k in range(len(users)):
        items, values = others_of(by_user, users[k]), values_of(by_user, users[k])
        total += weights[k]
        for at in range(max(len(items) - most_ratings, 0), len(items)):
            gain = weights[k] * by_value[values[at] - low] / TOP_RATING_WEIGHT
            if gain > 0:
                found[count], count = items[at], count + (scores[items[at]] == 0)
                scores[items[at]] += gain
                likings.likers[items[at]] += 2 * values[at] > workspace.low + workspace.high
    for item in found[:count]:
        scores[item] *= appeal(workspace, item) / total
    return count
