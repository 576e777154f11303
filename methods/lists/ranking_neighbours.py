"""The first half of the default ranking: a user's latest liked items, and who else liked them."""

import math
from hashlib import blake2b

import numpy as np

from ...state.adjacency import entries_of, others_of, values_of
from ...state.compile.jit import inlined, inner
from ...state.compile.struct import Codes, Floats, Ints, Struct, Values
from ...state.state import State
from ...state.vocabulary import Vocabulary
from .ranking_constants import DISLIKED_UP_TO, MOST_NEIGHBOURS, PROFILE, Constants
from .selection import top

_LOT_BYTES = 6
_BINS = 128


def likings(state: State) -> Floats:
    """How much praise a rating is, from 0 to 1, by its hundredths above the scale's bottom."""
    steps = int(state.high - state.low)
    above = np.arange(steps + 1) / steps - DISLIKED_UP_TO
    return np.sqrt(np.maximum(above, 0) / (1 - DISLIKED_UP_TO))


class _Lots(Struct):
    """A hash of each id, from 0 to 1. It settles ties at a cut, where codes would go by arrival."""

    lot: Floats

    def __init__(self, ids: Vocabulary) -> None:
        self._ids, self._drawn = ids, 0

    def draw(self, room: int) -> None:
        names = self._ids.names
        if len(names) > self._drawn:
            if room > len(self.lot):
                self.grow(room, "lot")
            self.lot[self._drawn : len(names)] = [
                int.from_bytes(blake2b(name.encode(), digest_size=_LOT_BYTES).digest())
                / 256**_LOT_BYTES
                for name in names[self._drawn :]
            ]
            self._drawn = len(names)


class Neighbours(Struct):
    state: State
    constants: Constants
    liking: Floats
    user_lots: _Lots
    item_lots: _Lots

    profile_size: int
    profile: Codes
    """The latest liked items, newest first."""
    profile_value: Values
    recency: Floats
    profile_start: float
    """The time of the profile's oldest item."""

    count: int
    users: Codes
    """The most similar first."""
    similarity: Floats
    """As a share of the first's."""

    overlap: Floats
    """By user; zero between calls."""
    found: Codes
    scores: Floats
    ties: Floats
    bin_users: Ints
    bin_ratings: Ints

    def __init__(self, state: State, constants: Constants) -> None:
        self.state, self.constants, self.liking = state, constants, state.derived(likings)
        self.user_lots, self.item_lots = _Lots(state.users), _Lots(state.items)
        self.allocate(PROFILE, "profile", "profile_value", "recency")
        self.allocate(MOST_NEIGHBOURS, "users", "similarity")
        self.allocate(_BINS, "bin_users", "bin_ratings")

    def prepare(self) -> None:
        users, items = self.state.room
        self.user_lots.draw(users)
        self.item_lots.draw(items)
        if len(self.overlap) < users or len(self.scores) <= items:
            self.allocate(users, "overlap")
            self.allocate(max(users, items) + 1, "found", "scores", "ties")


@inner
def find_neighbours(near: Neighbours, user: int, time: float) -> None:
    _find_profile(near, user)
    found = _sum_overlaps(near, time)
    constants, size, lot = near.constants, near.state.ratings.by_left.size, near.user_lots.lot
    others, overlap, scores, ties, count = near.found, near.overlap, near.scores, near.ties, 0
    for k in range(found):
        other = others[k]
        if other != user:
            others[count], ties[count] = other, lot[other]
            scores[count] = overlap[other] / math.sqrt(size[other] + constants.activity)
            count += 1
        overlap[other] = 0.0

    users, ratings, near.count = near.users, 0, 0
    count = top(scores[: _shortlist(near, count)], ties, users)
    highest = scores[users[0]] if count else 0.0
    for k in range(count):
        if _are_enough(near, k, ratings):
            break
        near.similarity[k], users[k] = scores[users[k]] / highest, others[users[k]]
        ratings += size[users[k]]
        near.count = k + 1


@inlined
def _are_enough(near: Neighbours, neighbours: int, ratings: int) -> bool:
    constants, items = near.constants, near.state.ratings.by_right.owners
    budget = max(constants.neighbour_budget, constants.budget_by_item * items)
    return neighbours >= (constants.fewest_neighbours if ratings >= budget else MOST_NEIGHBOURS)


@inner
def _shortlist(near: Neighbours, count: int) -> int:
    """Keep the found users in the fewest top bins of score that are enough, to sort only those."""
    others, scores, ties, size = near.found, near.scores, near.ties, near.state.ratings.by_left.size
    bin_users, bin_ratings, highest = near.bin_users, near.bin_ratings, 0.0
    for k in range(count):
        highest = max(highest, scores[k])
    density = (_BINS - 1) / highest if count else 0.0
    for place in range(_BINS):
        bin_users[place] = bin_ratings[place] = 0
    for k in range(count):
        own_bin = np.uint32(scores[k] * density)
        bin_users[own_bin] += 1
        bin_ratings[own_bin] += size[others[k]]
    lowest, users, ratings, kept = _BINS, 0, 0, 0
    while lowest and not _are_enough(near, users, ratings):
        lowest -= 1
        users, ratings = users + bin_users[lowest], ratings + bin_ratings[lowest]
    for k in range(count):
        others[kept], scores[kept], ties[kept] = others[k], scores[k], ties[k]
        kept += scores[k] * density >= lowest
    return kept


@inner
def _find_profile(near: Neighbours, user: int) -> None:
    ratings, low = near.state.ratings, int(near.state.low)
    items, values = others_of(ratings.by_left, user), values_of(ratings.by_left, user)
    entries, time = entries_of(ratings.by_left, user), ratings.log.time
    places, times, ties, liked = near.found, near.scores, near.ties, 0
    for k in range(len(items)):
        places[liked], times[liked] = k, time[entries[k]]
        ties[liked] = values[k] + near.item_lots.lot[items[k]]
        liked += near.liking[values[k] - low] > 0

    profile = near.profile
    near.profile_size = top(times[:liked], ties, profile)
    for k in range(near.profile_size):
        place, moment = places[profile[k]], times[profile[k]]
        # Ratings of the same moment share the middle of their ranks.
        twice_rank = -1
        for other in range(liked):
            twice_rank += (times[other] > moment) + (times[other] >= moment)
        near.recency[k] = 1 / (1 + twice_rank / 2 / near.constants.half_rank)
        profile[k], near.profile_value[k], near.profile_start = items[place], values[place], moment


@inner
def _sum_overlaps(near: Neighbours, now: float) -> int:
    """Fill `overlap`, and `found` with the users who have any. Sums run in the profile's order."""
    constants, by_item, low = near.constants, near.state.ratings.by_right, int(near.state.low)
    liking, time, overlap, found = (
        near.liking,
        near.state.ratings.log.time,
        near.overlap,
        near.found,
    )
    era, seconds, budget, count = constants.era, constants.era_seconds, constants.rater_budget, 0
    for k in range(near.profile_size):
        item = near.profile[k]
        raters, values = others_of(by_item, item), values_of(by_item, item)
        # An item past the budget is read only while the user is all that has been found.
        if len(raters) <= budget:
            budget -= len(raters)
        elif count > 1:
            continue
        entries = entries_of(by_item, item)
        weight = liking[near.profile_value[k] - low] * near.recency[k]
        weight /= float(len(raters)) ** constants.rarity
        for place in range(len(raters)):
            rater, like = raters[place], liking[np.uint32(values[place] - low)]
            same_era = seconds / (seconds + abs(time[entries[place]] - now))
            found[np.uint64(count)] = rater
            count += (overlap[rater] == 0) & (like > 0)
            overlap[rater] += weight * like * (1 + era * same_era)
    return count
