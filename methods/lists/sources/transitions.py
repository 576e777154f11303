"""What others did just after and just before the user's latest items."""

import numpy as np

from ....state.compile.jit import inlined, inner
from ....state.settings import TIE
from ..fetch.transitions import STEPS_AFTER, USERS_BY_SEED
from ..pipeline.query import Query
from ..pipeline.scores import Score, add_gains, only, scores, sums_of_block
from ..pipeline.steps import Step

NEXT, SOON_AFTER, SOON_BEFORE, AFTER_IN_CONTEXT, AFTER_RECENT, BEFORE_RECENT = scores(
    # Directly after the last seed, shortly after it, and shortly before it.
    Score("next", 0, is_share=False, high=5, spread=1),
    Score("soon-after", 0.6, is_share=False, high=5.5, spread=2),
    Score("soon-before", 0.25, is_share=False, high=5.5, spread=2),
    # Shortly after a seed, among those whose earlier steps and taste are like the user's.
    Score("after-in-context", 0.3, is_support=True),
    # Around each of the last seven seeds, with decay.
    Score("after-recent", 0.6),
    Score("before-recent", 0.25, is_support=True),
)

_RANK_DECAY = 0.7
_USERS_PRIOR, _USERS_POWER = 5, 0.75
# What follows an item says something even where the user disliked it, though too little to be
# offered for that alone: such a user adds nothing to the two scores that are support.
_LEAST_USER_WEIGHT = 0.3
_LEAST_CONTEXT, _LEAST_OVERLAP = 0.08, 0.3
_EARLIER_SEEDS_CONTEXT = 0.25
_INVERSE = 1 / np.arange(STEPS_AFTER + len(USERS_BY_SEED)).clip(1)
_INVERSE_ROOT = np.sqrt(_INVERSE)


@inner
def _add_transitions(step: Step, query: Query) -> None:
    own, overlap, users = query.sample.own, query.sample.overlap, query.sample.transitions.users
    unit, best_share = overlap.usual_weight, max(overlap.best_share, TIE)
    for seed in range(users.count):
        item, count = own.seed[seed], users.start[seed + 1] - users.start[seed]
        rank = own.rank[item] - own.rank[own.seed[0]]
        share = own.weight[item] * _RANK_DECAY**rank / (count + _USERS_PRIOR) ** _USERS_POWER
        for row in range(users.start[seed], users.start[seed + 1]):
            liking = max(users.weight[row], 0.0) / unit
            weight = (_LEAST_USER_WEIGHT + (1 - _LEAST_USER_WEIGHT) * liking) / unit
            context = _add_before(query, row, weight, seed, share if liking else 0.0)
            context *= (_LEAST_OVERLAP + overlap.share[users.local[row]] / best_share) * (
                liking > 0
            )
            context *= _EARLIER_SEEDS_CONTEXT / max(rank, _EARLIER_SEEDS_CONTEXT)
            _add_after(query, row, weight, seed, share, context)


@inlined
def _add_before(query: Query, row: int, weight: float, seed: int, share: float) -> float:
    """Returns the context: how much of the user's latest items these steps hold."""
    steps, own, sums = query.sample.transitions, query.sample.own, sums_of_block(query.scores, NEXT)
    gains = only(BEFORE_RECENT) * share + only(SOON_BEFORE) * (seed == 0)
    context, start = _LEAST_CONTEXT, steps.start[row]
    for step in range(start, steps.middle[row]):
        item, distance = steps.item[np.uint64(step)], np.uint64(step - start + 1)
        is_other = item != own.seed[seed]
        context += own.latest[item] * _INVERSE_ROOT[distance] * is_other
        liking = steps.weight[np.uint64(step)] * is_other
        add_gains(sums, item, gains * (weight * liking * _INVERSE[distance]))
    return context


@inlined
def _add_after(
    query: Query, row: int, weight: float, seed: int, share: float, context: float
) -> None:
    steps, sums = query.sample.transitions, sums_of_block(query.scores, NEXT)
    by_inverse = only(AFTER_IN_CONTEXT) * context + only(SOON_AFTER) * (seed == 0)
    middle = steps.middle[row]
    for step in range(middle, steps.start[row + 1]):
        at, distance = np.uint64(step), step - middle + 1
        gains = only(AFTER_RECENT) * (share * _INVERSE_ROOT[np.uint64(distance + seed)])
        gains += by_inverse * _INVERSE[np.uint64(distance)]
        gains += only(NEXT) * ((seed == 0) & (distance == 1))
        add_gains(sums, steps.item[at], gains * (weight * steps.weight[at]))


class Transitions(Step):
    run = _add_transitions
