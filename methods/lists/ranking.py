"""The default ranking: what a user's neighbours liked, and what they went on to rate next.

The neighbours are weighted by a ridge regression that rebuilds the user's profile from their
ratings, so that ten neighbours who say the same count as little more than one.
docs/recommendations.md has the formulas.
"""

import math

import numpy as np

from ...state.adjacency import entries_of, others_of, values_of
from ...state.compile.jit import inlined, inner, kernel, summing
from ...state.compile.struct import Codes, Flags, Floats, Struct, Values
from ...state.derived.rows import ABSENT
from ...state.profile import Profile, items_of, time_at, values_in
from ...state.settings import TIE
from ...state.vocabulary import NOBODY
from ...state.workspace import Workspace
from .popular import appeal
from .ranking_constants import ANCHORS, MOST_NEIGHBOURS, PROFILE, Constants
from .ranking_neighbours import Neighbours, find_neighbours
from .selection import Source
from .wording import counted, title_of

_SOLVER_STEPS = 2
_NEVER = 2**62
# Items outside the profile write to a spare place, which saves a branch in the hottest loop.
_ROW = PROFILE + 1
# Keeps weights that cancel to float noise from being scaled up to 1.
_LEAST_TOTAL_WEIGHT = 1e-6


class Ranking(Struct):
    """Work space for one workspace. `scores` and the reasons hold until the next query."""

    near: Neighbours
    items: int

    scores: Floats
    importance: Floats
    """What an error on each item costs the regression."""
    target: Floats
    """The profile to rebuild, times the importance."""
    profile_place: Flags
    """By item: its place in the profile, or PROFILE."""

    shared_value: Values
    shared_at: Codes
    """At `_ROW * neighbour + place`: their rating of a profile item or ABSENT, and its index."""
    weight: Floats
    penalty: Floats
    diagonal: Floats
    residual: Floats
    direction: Floats

    gain: Floats
    times: Floats
    closeness: Floats
    """These three follow one neighbour's list."""
    row_of: Values
    """By item; zero between calls."""

    def __init__(self, workspace: Workspace) -> None:
        self.near = Neighbours(workspace, Constants())
        self.allocate(MOST_NEIGHBOURS * _ROW, "shared_value", "shared_at")
        self.allocate(MOST_NEIGHBOURS, "weight", "penalty", "diagonal", "residual", "direction")

    def source(self, profile: Profile, time: float) -> Source:
        workspace = self.near.workspace
        self.near.prepare()
        if len(self.scores) < (room := workspace.room[1]):
            self.allocate(room, "scores", "importance", "target", "profile_place")
            self.allocate(room, "gain", "times", "closeness", "row_of")
        _score(self, profile, time, len(workspace.items))
        return Source(self.scores, self._reasons)

    def _reasons(self, items: Codes) -> list[str]:
        workspace = self.near.workspace
        fans, links = np.empty((2, len(items)), np.int32)
        _find_links(self, items, np.zeros(PROFILE * (len(items) + 1), np.int32), fans, links)
        return [
            _reason(workspace, *pair) for pair in zip(fans.tolist(), links.tolist(), strict=True)
        ]


def _reason(workspace: Workspace, fans: int, link: int) -> str:
    if not fans:
        return "Rated by similar users"
    liked = f"Liked by {counted(fans, 'similar user')}"
    return liked if link == NOBODY else f"{liked} who also liked {title_of(workspace, link)}"


@kernel
def _score(ranking: Ranking, profile: Profile, time: float, items: int) -> None:
    near, ranking.items = ranking.near, items
    workspace, constants, scores = near.workspace, near.constants, ranking.scores
    find_neighbours(near, profile, time)
    _set_target(ranking, profile)
    _set_equations(ranking)
    _solve(ranking)

    total_weight, total_similarity = _LEAST_TOTAL_WEIGHT, 0.0
    for k in range(near.count):
        total_weight += abs(ranking.weight[k])
        total_similarity += near.similarity[k] ** 2
    for item in range(items):
        scores[item] = 0.0
    for k in range(near.count):
        weight, share = ranking.weight[k] / total_weight, constants.ridge_share
        voice = share * max(weight, 0.0) + (1 - share) * near.similarity[k] ** 2 / total_similarity
        _add_neighbour(ranking, k, weight, constants.sequel * voice)

    size, quality = workspace.ratings.by_item.size, constants.quality
    popularity = constants.popularity / max(workspace.ratings.by_user.owners, 1)
    for item in range(items):
        liked = appeal(workspace, item)
        score = (scores[item] + popularity * size[item] * liked) * (1 + quality * liked)
        scores[item] = score if scores[item] > TIE else 0.0


@inner
def _set_target(ranking: Ranking, profile: Profile) -> None:
    near, importance, target = ranking.near, ranking.importance, ranking.target
    constants, ratings, low = near.constants, near.workspace.ratings, int(near.workspace.low)
    size, profile_place = ratings.by_item.size, ranking.profile_place
    for item in range(ranking.items):
        importance[item] = 1 / math.sqrt(math.sqrt(max(size[item], 1)))
        target[item], profile_place[item] = 0.0, PROFILE
    for place in range(near.profile_size):
        profile_place[near.profile[place]] = place

    items, values = items_of(profile.ratings), values_in(profile.ratings)
    for k in range(len(items) if near.count else 0):
        item, like, recency = items[k], near.liking[values[k] - low], 0.0
        if profile_place[item] < PROFILE:
            recency = near.recency[profile_place[item]]
        elif time_at(profile.ratings, k) == near.profile_start:
            recency = near.recency[near.profile_size - 1]
        importance[item] *= constants.rated_importance
        wanted = like * (recency + constants.old_target) if like else -constants.dislike_target
        target[item] = importance[item] * wanted


@summing
def _set_equations(ranking: Ranking) -> None:
    """The right side and the diagonal of the normal equations; notes the shared ratings too."""
    near, importance, target = ranking.near, ranking.importance, ranking.target
    by_user, liking, low = near.workspace.ratings.by_user, near.liking, int(near.workspace.low)
    shared_value, shared_at = ranking.shared_value, ranking.shared_at
    profile_place, total = ranking.profile_place, 0.0
    for place in range(near.count * _ROW):
        shared_value[place] = ABSENT
    for k in range(near.count):
        items, values = others_of(by_user, near.users[k]), values_of(by_user, near.users[k])
        right_side = squares = 0.0
        for at in range(len(items)):
            item, like = items[at], liking[np.uint32(values[at] - low)]
            right_side += like * target[item]
            squares += like * like * importance[item]
            cell = np.uint32(_ROW * k + int(profile_place[item]))
            shared_value[cell], shared_at[cell] = values[at], at
        ranking.residual[k], ranking.diagonal[k] = right_side, squares
        total += squares
    penalty = near.constants.ridge * total / max(near.count, 1)
    for k in range(near.count):
        ranking.penalty[k] = penalty / math.sqrt(near.similarity[k])
        ranking.diagonal[k] += ranking.penalty[k]


@summing
def _solve(ranking: Ranking) -> None:
    """Conjugate gradients, preconditioned by the diagonal, straight over the rating lists."""
    near, importance, rebuilt = ranking.near, ranking.importance, ranking.scores
    by_user, liking, low = near.workspace.ratings.by_user, near.liking, int(near.workspace.low)
    weight, residual, direction = ranking.weight, ranking.residual, ranking.direction
    last_error = np.inf
    for k in range(near.count):
        weight[k] = direction[k] = 0.0
    for step in range(_SOLVER_STEPS):
        error = curvature = 0.0
        for k in range(near.count):
            error += residual[k] ** 2 / ranking.diagonal[k]
        if error == 0:
            return
        for item in range(ranking.items):
            rebuilt[item] = 0.0
        for k in range(near.count):
            along = residual[k] / ranking.diagonal[k] + error / last_error * direction[k]
            direction[k] = along
            curvature += ranking.penalty[k] * along * along
            items, values = others_of(by_user, near.users[k]), values_of(by_user, near.users[k])
            for at in range(len(items)):
                rebuilt[items[at]] += along * liking[np.uint32(values[at] - low)]
        for item in range(ranking.items):
            curvature += importance[item] * rebuilt[item] ** 2
            rebuilt[item] *= importance[item]

        length, last_error = error / curvature, error
        for k in range(near.count):
            weight[k] += length * direction[k]
        for k in range(near.count if step + 1 < _SOLVER_STEPS else 0):
            items, values = others_of(by_user, near.users[k]), values_of(by_user, near.users[k])
            product = ranking.penalty[k] * direction[k]
            for at in range(len(items)):
                product += rebuilt[items[at]] * liking[np.uint32(values[at] - low)]
            residual[k] -= length * product


@inner
def _add_neighbour(ranking: Ranking, k: int, weight: float, voice: float) -> None:
    """Add what they liked to the scores: more for what they rated just after a shared item."""
    near, gain = ranking.near, ranking.gain
    by_user, liking, low = near.workspace.ratings.by_user, near.liking, int(near.workspace.low)
    items, values = others_of(by_user, near.users[k]), values_of(by_user, near.users[k])
    entries, time = entries_of(by_user, near.users[k]), near.workspace.ratings.log.time
    times = ranking.times[: len(items)]
    for at in range(len(items)):
        gain[at], times[at] = weight, time[entries[at]]

    anchors = 0
    for place in range(near.profile_size):
        if ranking.shared_value[_ROW * k + place] != ABSENT:
            anchor = times[ranking.shared_at[_ROW * k + place]]
            strength = voice * near.recency[place] / near.recency[0]
            strength *= liking[near.profile_value[place] - low]
            _favour_near(ranking, times, anchor, strength)
            anchors += 1
            if anchors == ANCHORS:
                break

    scores = ranking.scores
    for at in range(len(items)):
        scores[items[at]] += gain[at] * liking[np.uint32(values[at] - low)]


@summing
def _favour_near(ranking: Ranking, times: Floats, anchor: float, strength: float) -> None:
    """Raise `gain` by each time's closeness to the anchor; earlier times count for less."""
    gain, closeness, constants = ranking.gain, ranking.closeness, ranking.near.constants
    # The pause until the next rating is in whole seconds, since a float's minimum is slow.
    pause = _NEVER
    for at in range(len(times)):
        pause = min(pause, int(times[at] - anchor) if times[at] > anchor else _NEVER)
    seconds = constants.sequel_seconds + constants.pace * (pause % _NEVER)
    before, apart = constants.prequel, 0.0
    for at in range(len(times)):
        gap = times[at] - anchor
        close = seconds / (seconds + abs(gap))
        apart += 1 - close
        closeness[at] = close * (1.0 if gap > 0 else before if gap < 0 else (1 + before) / 2)
    # Where a whole history has one time, as without timestamps, closeness says nothing.
    strength *= apart / len(times)
    for at in range(len(times)):
        gain[at] += strength * closeness[at]


@kernel
def _find_links(ranking: Ranking, items: Codes, both: Values, fans: Values, links: Values) -> None:
    """For each item, the profile item that its fans among the neighbours share most tellingly.

    `fans` gets how many liked both; where there is no such link, how many liked the item.
    `both` is zeros: PROFILE counts of all neighbours' likes, then as many for each item's fans.
    """
    near, row_of = ranking.near, ranking.row_of
    by_user, middle = (
        near.workspace.ratings.by_user,
        int((near.workspace.low + near.workspace.high) // 2),
    )
    for at in range(len(items)):
        row_of[items[at]], fans[at], links[at] = at + 1, 0, NOBODY
    for k in range(near.count):
        shared = ranking.shared_value[_ROW * k :]
        _count_likes(shared, middle, both)
        rated, values = others_of(by_user, near.users[k]), values_of(by_user, near.users[k])
        for at in range(len(rated)):
            row = row_of[rated[at]]
            if row and values[at] > middle:
                fans[row - 1] += 1
                _count_likes(shared, middle, both[PROFILE * row :])
    for at in range(len(items)):
        row_of[items[at]], best = 0, 0.0
        for place in range(near.profile_size):
            count = both[PROFILE * (at + 1) + place]
            telling = count * count / max(both[place], 1)
            if telling > best and near.profile_value[place] > middle:
                best, fans[at], links[at] = telling, count, near.profile[place]


@inlined
def _count_likes(values: Values, middle: int, counts: Values) -> None:
    for place in range(PROFILE):
        counts[place] += values[place] > middle
