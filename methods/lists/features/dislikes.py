"""How far the candidate resembles what the user disliked, by its users or its description."""

import math

import numpy as np

from ....state.compile.jit import inner
from ....state.compile.struct import Flags, Floats
from ..fetch.dislikes import MOST_DISLIKED_USERS, MOST_DISLIKES
from ..fetch.sample import MOST_CANDIDATES
from ..pipeline.feature_table import feature
from ..pipeline.query import Query, column
from ..pipeline.steps import Step

LIKE_A_DISLIKE = feature("like-a-dislike", 0, 1, prior=-4, is_fitted=False)

# Only what is nearly as close to the disliked item as any leader is gets pushed away.
_SHARPNESS = 4
_LEAST_USER_COSINE, _LEAST_TEXT_COSINE = 0.1, 0.4
# Gives each bit of a byte a byte of its own, so that one addition counts all eight.
_BITS_APART = np.unpackbits(np.arange(256, dtype=np.uint8), bitorder="little").view("<u8")


@inner
def _measure(step: "Dislikes", query: Query) -> None:
    dislikes, rows = query.sample.dislikes, query.candidates.rows
    if not dislikes.count:
        return
    _mark_users(step, query)
    for row in range(rows):
        _compare_users(step, query, row)
    for nth in range(dislikes.count):
        strength = dislikes.strength[nth]
        _raise(query, step.cosine[nth * rows :], strength, _LEAST_USER_COSINE)
        _raise(query, dislikes.text_cosine[nth * rows :], strength, _LEAST_TEXT_COSINE)


@inner
def _mark_users(step: "Dislikes", query: Query) -> None:
    dislikes, lists = query.sample.dislikes, query.sample.dislikes.lists
    step.likes[: dislikes.users.size], step.liked_by[:] = 0, 0
    for nth in range(dislikes.count):
        for place in range(lists.start[nth], lists.start[nth + 1]):
            is_liked = lists.weight[place] > 0
            step.likes[lists.local[place]] |= is_liked << nth
            step.liked_by[nth] += is_liked


@inner
def _compare_users(step: "Dislikes", query: Query, row: int) -> None:
    dislikes, lists, counts, users = (
        query.sample.dislikes,
        query.sample.dislikes.lists,
        np.uint64(0),
        0,
    )
    for place in range(lists.start[dislikes.count + row], lists.start[dislikes.count + row + 1]):
        is_liked = lists.weight[np.uint64(place)] > 0
        counts += _BITS_APART[step.likes[lists.local[np.uint64(place)]]] * np.uint64(is_liked)
        users += is_liked
    for nth in range(dislikes.count):
        shared = counts >> np.uint64(8 * nth) & np.uint64(0xFF)
        lengths = math.sqrt(max(users * step.liked_by[nth], 1.0))
        step.cosine[nth * query.candidates.rows + row] = shared / lengths


@inner
def _raise(query: Query, cosines: Floats, strength: float, least: float) -> None:
    degree, highest = column(query, LIKE_A_DISLIKE), least
    for row in range(query.candidates.leaders):
        highest = max(highest, cosines[row])
    for row in range(len(degree)):
        degree[row] = max(degree[row], strength * min(cosines[row] / highest, 1.0) ** _SHARPNESS)


class Dislikes(Step):
    run = _measure

    likes: Flags
    """By the local id of a user: a bit for each disliked item that they like."""
    liked_by: Floats
    """By dislike."""
    cosine: Floats
    """At `dislike * rows + row`."""

    def __init__(self) -> None:
        self.allocate(MOST_DISLIKED_USERS + 1, "likes")
        self.allocate(MOST_DISLIKES, "liked_by")
        self.allocate(MOST_DISLIKES * MOST_CANDIDATES, "cosine")
