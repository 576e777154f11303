"""The search's second step: what others did just after and before the profile's latest items."""

import math

import numpy as np

from ....state.compile.jit import inner
from ....state.compile.prefetch import prefetch
from ..events import Events, weight_of
from ..histories import COLUMNS, Tally, last_place_of, meet
from ..holders import Holders, cell_of, events_of_row, read_holders
from ..taste import Taste
from .crowd import Crowd
from .features import Feature

HOLDERS_BY_SEED = (300, 100, 50, 50, 50, 50, 50, 50)
_STEPS_BEFORE, _STEPS_AFTER = 5, 7
_SEED_DECAY = 0.7
_HOLDERS_PRIOR, _HOLDERS_POWER = 5, 0.75
# What follows an item says something even where the holder disliked it, though too little to be
# offered for that alone: such a holder adds nothing to BEFORE_RECENT and AFTER_IN_CONTEXT.
_LEAST_HOLDER_WEIGHT = 0.3
_LEAST_CONTEXT, _LEAST_OVERLAP = 0.08, 0.3
_EARLIER_SEEDS_CONTEXT = 0.25


@inner
def add_sequels(tally: Tally, taste: Taste, holders: Holders, crowd: Crowd) -> None:
    for seed in range(min(taste.seeds, len(HOLDERS_BY_SEED))):
        slot = taste.seed[seed]
        item = tally.item[slot]
        count = read_holders(holders, item, HOLDERS_BY_SEED[seed])
        share = taste.weight[slot] * _SEED_DECAY**seed / (count + _HOLDERS_PRIOR) ** _HOLDERS_POWER
        _prefetch_histories(holders)
        for row in range(count):
            events, user = events_of_row(holders, row), holders.user[row]
            place = last_place_of(events.pairs, user, item)
            if place < 0:
                continue
            liking = max(holders.weight[row], 0.0) / crowd.usual_weight
            weight = (
                _LEAST_HOLDER_WEIGHT + (1 - _LEAST_HOLDER_WEIGHT) * liking
            ) / crowd.usual_weight
            fans_share = share if liking else 0.0
            context = _add_before(tally, taste, events, user, place, weight, seed, fans_share)
            number = crowd.roll.table[cell_of(crowd.roll.table, crowd.roll.user, user)]
            context *= _LEAST_OVERLAP + (
                crowd.overlap[number] / crowd.best_overlap if number else 0
            )
            context *= _EARLIER_SEEDS_CONTEXT / seed if seed else 1.0
            _add_after(tally, events, user, place, weight, seed, share, context * (liking > 0))


@inner
def _prefetch_histories(holders: Holders) -> None:
    for row in range(holders.count):
        lists, user = events_of_row(holders, row).pairs.by_user, holders.user[row]
        prefetch(lists.start, user)
        prefetch(lists.size, user)
    for row in range(holders.count):
        lists, user = events_of_row(holders, row).pairs.by_user, holders.user[row]
        last = lists.start[user] + lists.size[user] - 1
        prefetch(lists.other, last)
        prefetch(lists.value, last)


@inner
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
    lists, sums, context = events.pairs.by_user, tally.sums, _LEAST_CONTEXT
    others, values, slot_of, items = lists.other, lists.value, tally.slot_of, tally.item
    weights, are_ratings, low = events.weights, events.are_ratings, events.low
    for step in range(1, min(_STEPS_BEFORE, place - lists.start[user]) + 1):
        at = np.uint64(place - step)
        if others[at] != others[place]:
            slot = meet(tally, slot_of, items, others[at])
            gain = weight * max(weight_of(weights, are_ratings, low, values[at]), 0.0) / step
            context += taste.latest[slot] / math.sqrt(step)
            sums[slot * COLUMNS + Feature.BEFORE_RECENT] += share * gain
            if not seed:
                sums[slot * COLUMNS + Feature.SOON_BEFORE] += gain
    return context


@inner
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
    lists, sums = events.pairs.by_user, tally.sums
    others, values, slot_of, items = lists.other, lists.value, tally.slot_of, tally.item
    weights, are_ratings, low = events.weights, events.are_ratings, events.low
    for step in range(1, min(_STEPS_AFTER + 1, lists.start[user] + lists.size[user] - place)):
        at = np.uint64(place + step)
        row = meet(tally, slot_of, items, others[at]) * COLUMNS
        gain = weight * max(weight_of(weights, are_ratings, low, values[at]), 0.0)
        sums[row + Feature.AFTER_RECENT] += share * gain / math.sqrt(step + seed)
        sums[row + Feature.AFTER_IN_CONTEXT] += context * gain / step
        if not seed:
            sums[row + Feature.SOON_AFTER] += gain / step
            sums[row + Feature.NEXT] += gain if step == 1 else 0.0
