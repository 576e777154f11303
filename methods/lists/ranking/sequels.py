"""The search's second step: what others did just after and before the profile's latest items."""

import numpy as np

from ....state.compile.jit import inlined, inner
from ....state.compile.prefetch import prefetch
from ....state.compile.struct import Ints
from ....state.settings import TIE
from ..events import Events, weight_of
from ..histories import Tally, add_to_sums, last_place_of, prefetch_header, prefetch_history
from ..holders import Holders, events_of_row, read_holders
from ..roll import enrol
from ..taste import Taste
from .crowd import Crowd
from .features import Feature, only

HOLDERS_BY_SEED = (250, 80, 40, 40, 30, 30, 30)
_STEPS_BEFORE, _STEPS_AFTER = 5, 7
_RANK_DECAY = 0.7
_HOLDERS_PRIOR, _HOLDERS_POWER = 5, 0.75
# What follows an item says something even where the holder disliked it, though too little to be
# offered for that alone: such a holder adds nothing to BEFORE_RECENT and AFTER_IN_CONTEXT.
_LEAST_HOLDER_WEIGHT = 0.3
_LEAST_CONTEXT, _LEAST_OVERLAP = 0.08, 0.3
_EARLIER_SEEDS_CONTEXT = 0.25
_INVERSE = 1 / np.arange(_STEPS_AFTER + len(HOLDERS_BY_SEED)).clip(1)
_INVERSE_ROOT = np.sqrt(_INVERSE)


@inner
def add_sequels(tally: Tally, taste: Taste, holders: Holders, crowd: Crowd, places: Ints) -> None:
    """`places` is scratch."""
    roll, unit, best_overlap = crowd.roll, crowd.usual_weight, max(crowd.best_overlap, TIE)
    for seed in range(min(taste.seeds, len(HOLDERS_BY_SEED))):
        slot = taste.seed[seed]
        count = read_holders(holders, tally.item[slot], HOLDERS_BY_SEED[seed])
        rank = taste.rank[slot] - taste.rank[taste.seed[0]]
        share = taste.weight[slot] * _RANK_DECAY**rank / (count + _HOLDERS_PRIOR) ** _HOLDERS_POWER
        _find_places(holders, tally.item[slot], places)
        for row in range(count):
            events, user, place = events_of_row(holders, row), holders.user[row], places[row]
            if place < 0:
                continue
            liking = max(holders.weight[row], 0.0) / unit
            weight = (_LEAST_HOLDER_WEIGHT + (1 - _LEAST_HOLDER_WEIGHT) * liking) / unit
            fans_share = share if liking else 0.0
            context = _add_before(tally, taste, events, user, place, weight, seed, fans_share)
            overlap = crowd.overlap[roll.number_of[user]]
            context *= _LEAST_OVERLAP + overlap / best_overlap if liking else 0.0
            context *= _EARLIER_SEEDS_CONTEXT / max(rank, _EARLIER_SEEDS_CONTEXT)
            _add_after(tally, events, user, place, weight, seed, share, context)


@inner
def _find_places(holders: Holders, item: int, places: Ints) -> None:
    """Each pass asks for the memory that the next one reads, so that the waits overlap."""
    for row in range(holders.count):
        prefetch_header(events_of_row(holders, row).pairs, holders.user[row])
    for row in range(holders.count):
        prefetch_history(events_of_row(holders, row).pairs, holders.user[row])
    for row in range(holders.count):
        pairs = events_of_row(holders, row).pairs
        places[row] = last_place_of(pairs, holders.user[row], item)
        prefetch(pairs.by_user.value, places[row] - _STEPS_BEFORE)
        prefetch(pairs.by_user.value, places[row] + _STEPS_AFTER)
        prefetch(pairs.by_user.other, places[row] - _STEPS_BEFORE)


@inlined
def _add_before(
    tally: Tally,
    taste: Taste,
    events: Events,
    user: int,
    place: int,
    weight: float,
    seed: int,
    share: float,
) -> float:
    """Returns the context: how much of the profile's latest items these steps hold."""
    lists, context, size = events.pairs.by_user, _LEAST_CONTEXT, tally.size
    others, values = lists.other, lists.value
    gains = only(Feature.BEFORE_RECENT) * share + only(Feature.SOON_BEFORE) * (seed == 0)
    weights, are_ratings, low = events.weights, events.are_ratings, events.low
    for step in range(1, min(_STEPS_BEFORE, place - lists.start[user]) + 1):
        at = np.uint64(place - step)
        if others[at] != others[place]:
            slot, size = enrol(tally.slot_of, tally.item, size, others[at])
            liking = max(weight_of(weights, are_ratings, low, values[at]), 0.0)
            context += taste.latest[slot] * _INVERSE_ROOT[step]
            add_to_sums(tally, slot, gains * (weight * liking * _INVERSE[step]))
    tally.size = size
    return context


@inlined
def _add_after(
    tally: Tally,
    events: Events,
    user: int,
    place: int,
    weight: float,
    seed: int,
    share: float,
    context: float,
) -> None:
    lists = events.pairs.by_user
    by_inverse = only(Feature.AFTER_IN_CONTEXT) * context + only(Feature.SOON_AFTER) * (seed == 0)
    others, values, size = lists.other, lists.value, tally.size
    weights, are_ratings, low = events.weights, events.are_ratings, events.low
    for step in range(1, min(_STEPS_AFTER + 1, lists.start[user] + lists.size[user] - place)):
        at = np.uint64(place + step)
        slot, size = enrol(tally.slot_of, tally.item, size, others[at])
        gains = only(Feature.AFTER_RECENT) * (share * _INVERSE_ROOT[step + seed])
        gains += by_inverse * _INVERSE[step] + only(Feature.NEXT) * (seed == 0 and step == 1)
        liking = max(weight_of(weights, are_ratings, low, values[at]), 0.0)
        add_to_sums(tally, slot, gains * (weight * liking))
    tally.size = size
