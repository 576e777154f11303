"""The first half of the default ranking: a user's latest liked items, and who else liked them."""

import math

import numpy as np

from ...state.adjacency import entries_of, others_of, values_of
from ...state.compile.jit import inlined, inner
from ...state.compile.struct import Codes, Floats, Ints, Struct, Values
from ...state.profile import Profile, items_of, time_at, values_in
from ...state.workspace import Workspace
from .ranking_constants import DISLIKED_UP_TO, MOST_NEIGHBOURS, PROFILE, Constants
from .selection import top

_BINS = 128


def likings(workspace: Workspace) -> Floats:
    """How much praise a rating is, from 0 to 1, by its hundredths above the scale's bottom."""
    steps = int(workspace.high - workspace.low)
    above = np.arange(steps + 1) / steps - DISLIKED_UP_TO
    return np.sqrt(np.maximum(above, 0) / (1 - DISLIKED_UP_TO))


class Neighbours(Struct):
    workspace: Workspace
    constants: Constants
    liking: Floats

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

    def __init__(self, workspace: Workspace, constants: Constants) -> None:
        self.workspace, self.constants, self.liking = (
            workspace,
            constants,
            workspace.derived(likings),
        )
        self.allocate(PROFILE, "profile", "profile_value", "recency")
        self.allocate(MOST_NEIGHBOURS, "users", "similarity")
        self.allocate(_BINS, "bin_users", "bin_ratings")

    def prepare(self) -> None:
        users, items = self.workspace.room
        if len(self.overlap) < users or len(self.scores) <= items:
            self.allocate(users, "overlap")
            self.allocate(max(users, items) + 1, "found", "scores", "ties")


@inner
def find_neighbours(near: Neighbours, asked: Profile, time: float) -> None:
    _find_profile(near, asked)
    found = _sum_overlaps(near, time)
    constants, size, lot = (
        near.constants,
        near.workspace.ratings.by_user.size,
        near.workspace.user_lot,
    )
    others, overlap, scores, ties, count = near.found, near.overlap, near.scores, near.ties, 0
    for k in range(found):
        other = others[k]
        if other != asked.user:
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
    constants, items = near.constants, near.workspace.ratings.by_item.owners
    budget = max(constants.neighbour_budget, constants.budget_by_item * items)
    return neighbours >= (constants.fewest_neighbours if ratings >= budget else MOST_NEIGHBOURS)


@inner
def _shortlist(near: Neighbours, count: int) -> int:
    """Keep the found users in the fewest top bins of score that are enough, to sort only those."""
    others, scores, ties, size = (
        near.found,
        near.scores,
        near.ties,
        near.workspace.ratings.by_user.size,
    )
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
def _find_profile(near: Neighbours, asked: Profile) -> None:
    items, values, low = items_of(asked.ratings), values_in(asked.ratings), int(near.workspace.low)
    places, times, ties, liked = near.found, near.scores, near.ties, 0
    for k in range(len(items)):
        places[liked], times[liked] = k, time_at(asked.ratings, k)
        ties[liked] = values[k] + near.workspace.item_lot[items[k]] / 2.0**63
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
    constants, by_item, low = (
        near.constants,
        near.workspace.ratings.by_item,
        int(near.workspace.low),
    )
    liking, time, overlap, found = (
        near.liking,
        near.workspace.ratings.log.time,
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
