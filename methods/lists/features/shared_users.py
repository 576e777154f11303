"""Who else chose the candidate. Looking back from it reaches more users than the neighbours are."""

import math

import numpy as np

from ....state.compile.jit import inlined, inner
from ....state.compile.struct import Floats, Ints, Values
from ..bits import count_bits
from ..fetch.local_ids import Locals
from ..fetch.overlap import MASKED_SEEDS, MOST_OVERLAPPING
from ..fetch.own_items import is_own
from ..fetch.sample import MOST_CANDIDATES, USERS_A_CANDIDATE
from ..pipeline.feature_table import feature
from ..pipeline.query import Query, column
from ..pipeline.steps import Step

USERS_ALIKE = feature("holders-alike", 0, 4.5, 20)
"""Its users' similarity to the user, against the best leader's."""
ITEM_KNN = feature("shared-holders", 0, 4.5, 200)
SESSION_KNN = feature("shared-with-latest", 0, 4.5, 200)
"""Its mean squared cosine with the seeds by shared users, and the same for the latest seeds."""
COHERENCE = feature("coherence", 0, 4.5, 20)
"""How far its users are those of the other leaders."""

_SAMPLE_PRIOR = 3
_TINY = 1e-12


@inner
def _measure(step: "SharedUsers", query: Query) -> None:
    chosen, overlap, own = query.candidates, query.sample.overlap, query.sample.own
    alike, coherence = column(query, USERS_ALIKE), column(query, COHERENCE)
    users, start, pushed = step.user, step.start, step.pushed
    _weigh_seeds(step, query)
    pushed[: overlap.users.size] = 0
    for row in range(chosen.rows):
        _read_back(step, query, row)
        step.push[row] = 0.0
        if row < chosen.leaders and not is_own(own, chosen.item[row]):
            share = chosen.search_score[chosen.item[row]] / chosen.best_search_score
            step.push[row] = share / math.sqrt(_sampled(query, row))
            for user in users[start[row] : start[row + 1]]:
                pushed[user] += step.push[row]
    best_alike = best_coherence = _TINY
    for row in range(chosen.rows):
        total, push = 0.0, step.push[row]
        for user in users[start[row] : start[row + 1]]:
            total += (pushed[user] - push) * overlap.damping[user]
        coherence[row] = total / math.sqrt(_sampled(query, row))
        if push:
            best_alike = max(best_alike, alike[row])
            best_coherence = max(best_coherence, coherence[row])
    for row in range(chosen.rows):
        alike[row] /= best_alike
        coherence[row] /= best_coherence


@inlined
def _sampled(query: Query, row: int) -> int:
    start = query.sample.candidate_users.start
    return int(start[row + 1] - start[row] + _SAMPLE_PRIOR)


@inner
def _weigh_seeds(step: "SharedUsers", query: Query) -> None:
    own, users_read, latest_total = query.sample.own, query.sample.overlap.seed_users, 0.0
    step.recent[:], step.latest[:] = 0, 0
    for item in own.seed[: own.seeds]:
        latest_total += own.latest[item]
    for seed in range(min(own.seeds, MASKED_SEEDS)):
        step.recent[seed] = own.recent[own.seed[seed]] / own.seed_total / users_read[seed]
        step.latest[seed] = own.latest[own.seed[seed]] / latest_total / users_read[seed]


@inner
def _read_back(step: "SharedUsers", query: Query, row: int) -> None:
    """Note the candidate's users who like a seed, and measure what needs no other candidate."""
    lists, overlap, users = query.sample.candidate_users, query.sample.overlap, step.user
    first = end = step.start[row]
    alike, both = 0.0, step.both
    for place in range(lists.start[row], lists.start[row + 1]):
        user = lists.local[np.uint64(place)]
        alike += overlap.similarity[user] * max(lists.weight[np.uint64(place)], 0.0)
        users[np.uint64(end)], end = user, end + (user > 0)
    step.start[row + 1] = end
    if end == first:
        return
    both[:] = 0
    for place in range(first, end):
        count_bits(overlap.seed_bits[users[np.uint64(place)]], both, 0)
    recent = latest = 0.0
    for seed in range(min(query.sample.own.seeds, MASKED_SEEDS)):
        recent += step.recent[seed] * (both[seed] * both[seed])
        latest += step.latest[seed] * (both[seed] * both[seed])
    sampled = _sampled(query, row)
    column(query, USERS_ALIKE)[row] = alike / sampled
    column(query, ITEM_KNN)[row] = recent / sampled
    column(query, SESSION_KNN)[row] = latest / sampled


class SharedUsers(Step):
    run = _measure

    user: Locals
    start: Ints
    """Each candidate's users who like a seed, end to end."""
    push: Floats
    """By row: its weight as a leader."""
    pushed: Floats
    """By user: the weights of the leaders that they chose."""
    both: Values
    recent: Floats
    latest: Floats
    """By seed: how many of one candidate's users like it, and its weights for each user read."""

    def __init__(self) -> None:
        self.allocate(MOST_CANDIDATES * (USERS_A_CANDIDATE + 1) + 1, "user")
        self.allocate(MOST_CANDIDATES + 1, "start", "push")
        self.allocate(MOST_OVERLAPPING + 1, "pushed")
        self.allocate(MASKED_SEEDS, "both", "recent", "latest")
