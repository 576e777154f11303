"""How far items resemble those that a user disliked, by who holds them and by description."""

import math

import numpy as np

from ...state.compile.jit import inner
from ...state.compile.struct import Codes, Flags, Floats
from ...state.reading.workspace import Scratch, Workspace
from ..content.tfidf import TfIdf, cosines, has_terms
from .histories import Tally
from .holders import Holders, keep_fans, read_holders
from .taste import Taste

MOST_JUDGED = 192
MOST_DISLIKES = 8
PENALTY = 4.0
"""What an aversion of 1 takes off the logarithm of a score."""
_NEWEST_ITEMS = 32
_HOLDERS = 128
_LEAST_STRENGTH = 0.02
_HALF_RANK = 7.0
# Only what is nearly as close to the disliked item as anything is gets pushed away.
_SHARPNESS = 4
_LEAST_HOLDER_COSINE, _LEAST_TEXT_COSINE = 0.1, 0.4
# Gives each bit of a byte a byte of its own, so that one addition counts all eight.
_BITS_APART = np.unpackbits(np.arange(256, dtype=np.uint8), bitorder="little").view("<u8")


class Aversion(Scratch):
    tfidf: TfIdf
    dislikes: int
    disliked: Codes
    strength: Floats
    fans: Floats
    """By dislike."""

    likes: Flags
    """By user: a bit for each disliked item that they like. It is zero between calls."""
    fan: Codes
    """The users who have a bit."""
    cosine: Floats
    """At `judged item * MOST_DISLIKES + dislike`."""
    text_cosine: Floats
    degree: Floats
    """By judged item, from 0 to 1."""

    def __init__(self, workspace: Workspace) -> None:
        self.tfidf = workspace.derived(TfIdf)
        self.allocate(MOST_DISLIKES, "disliked", "strength", "fans")
        self.allocate(MOST_DISLIKES * (_HOLDERS + 1), "fan")
        self.allocate(MOST_JUDGED * MOST_DISLIKES, "cosine")
        self.allocate(MOST_JUDGED, "text_cosine", "degree")

    def resize(self, users: int, items: int) -> None:
        self.allocate(users, "likes")


@inner
def judge(
    aversion: Aversion, taste: Taste, tally: Tally, holders: Holders, items: Codes, yardsticks: int
) -> None:
    """Set each item's `degree`. Closeness is measured against the first `yardsticks` items."""
    aversion.degree[: len(items)] = 0
    _choose_dislikes(aversion, taste, tally)
    if not aversion.dislikes:
        return
    marked = _mark_fans(aversion, holders)
    for k in range(len(items)):
        _compare_holders(aversion, holders, items[k], aversion.cosine[k * MOST_DISLIKES :])
    for user in aversion.fan[:marked]:
        aversion.likes[user] = 0
    for dislike in range(aversion.dislikes):
        by_holders = aversion.cosine[dislike::MOST_DISLIKES]
        _raise(aversion, dislike, by_holders[: len(items)], yardsticks, _LEAST_HOLDER_COSINE)
        if aversion.tfidf.terms.count and has_terms(aversion.tfidf, aversion.disliked[dislike]):
            by_text = aversion.text_cosine[: len(items)]
            cosines(aversion.tfidf, aversion.disliked[dislike], items, by_text)
            _raise(aversion, dislike, by_text, yardsticks, _LEAST_TEXT_COSINE)


@inner
def _choose_dislikes(aversion: Aversion, taste: Taste, tally: Tally) -> None:
    """The strongest among the newest items. Beside many likes, a dislike counts for less."""
    disliked, strength, count = aversion.disliked, aversion.strength, 0
    for slot in range(1, min(taste.size, _NEWEST_ITEMS) + 1):
        recency = _HALF_RANK / (_HALF_RANK + taste.rank[slot])
        dislike = min(max(-taste.weight[slot], 0.0), 1.0)
        own = dislike**2 * recency / (recency + taste.recent_total)
        if own > _LEAST_STRENGTH and (count < MOST_DISLIKES or own > strength[count - 1]):
            count = min(count + 1, MOST_DISLIKES)
            place = count - 1
            while place and strength[place - 1] < own:
                disliked[place], strength[place] = disliked[place - 1], strength[place - 1]
                place -= 1
            disliked[place], strength[place] = tally.item[slot], own
    aversion.dislikes = count


@inner
def _mark_fans(aversion: Aversion, holders: Holders) -> int:
    """Returns the length of `fan`."""
    marked = 0
    for dislike in range(aversion.dislikes):
        read_holders(holders, aversion.disliked[dislike], _HOLDERS)
        aversion.fans[dislike] = keep_fans(holders)
        for user in holders.user[: holders.count]:
            aversion.likes[user] |= 1 << dislike
            aversion.fan[marked], marked = user, marked + 1
    return marked


@inner
def _compare_holders(aversion: Aversion, holders: Holders, item: int, cosine: Floats) -> None:
    counts, fans = np.uint64(0), 0
    for row in range(read_holders(holders, item, _HOLDERS)):
        is_fan = holders.weight[row] > 0
        counts += _BITS_APART[aversion.likes[holders.user[row]]] * np.uint64(is_fan)
        fans += is_fan
    for dislike in range(aversion.dislikes):
        shared = counts >> np.uint64(8 * dislike) & np.uint64(0xFF)
        cosine[dislike] = shared / math.sqrt(max(fans * aversion.fans[dislike], 1.0))


@inner
def _raise(aversion: Aversion, dislike: int, cosine: Floats, yardsticks: int, least: float) -> None:
    highest = least
    for k in range(yardsticks):
        highest = max(highest, cosine[k])
    for k in range(len(cosine)):
        degree = aversion.strength[dislike] * min(cosine[k] / highest, 1.0) ** _SHARPNESS
        aversion.degree[k] = max(aversion.degree[k], degree)
