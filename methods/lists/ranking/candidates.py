"""The search's last step: a rough score for every item met, and the cut to the best."""

import math

import numpy as np

from ....state.compile.jit import inner, kernel
from ....state.compile.lanes import lane_sum, lanes_at, larger, put_lanes
from ....state.compile.struct import Codes, Flags, Floats, Ints, Singles, Struct
from ..best import find_best, highest_of
from ..histories import COLUMNS, SLOTS, Tally, sums_of
from ..selection import Selection, is_allowed
from ..taste import MOST_OWN, Taste
from .features import FEATURES, Feature
from .neighbours import RETURNS, Neighbours
from .network import ROWS_AT_ONCE

CANDIDATES = 100
LEADERS = 48
"""The best without any filter. Features are relative to them, so filters move no score."""
MOST_ARRIVALS = 2
MOST_ROWS = LEADERS + CANDIDATES + MOST_ARRIVALS
DESCRIBED = RETURNS + 1
"""The tally's column for what a like description adds to the rough score."""
BARRED, ALLOWED, AS_THE_STREAM = range(3)
"""What a query says of repeats."""

ROUGH_WEIGHTS: dict[int, float] = {
    Feature.SOON_AFTER: 0.6,
    Feature.SOON_BEFORE: 0.25,
    Feature.AFTER_IN_CONTEXT: 0.3,
    Feature.AFTER_RECENT: 0.6,
    Feature.BEFORE_RECENT: 0.25,
    Feature.NEIGHBOURS: 0.4,
    Feature.CLOSEST_NEIGHBOURS: 0.35,
    Feature.REGRESSION: 0.8,
    Feature.FOLLOWS_LATEST: 0.5,
    Feature.FOLLOWS_SEVERAL: 0.25,
    Feature.SAME_SITTING: 0.15,
}
"""Each sum is first divided by its highest value."""
_WEIGHTS = np.array([ROUGH_WEIGHTS.get(column, 0.0) for column in range(COLUMNS)], np.float32)
_WEIGHTS[DESCRIBED] = 1.0
_OWN_WEIGHT, _HALF_OWN_AGE = 3.0, 8
USUAL_REPEATS = 0.06
"""Where users come back less often than this, the user's own items are held back."""
_ACTION_PRIOR = 0.2
_SPARE_CANDIDATES = 28
_LEAST_SUM = 1e-12
_LEAST_ROUGH = 1e-6


class Candidates(Struct):
    """The rows are the leaders, and then the other allowed candidates."""

    readiness: Floats
    """By slot, for the user's own items: from 0, barred, to 1, offered without reserve."""
    offers_own: int
    highest: Singles
    """By column."""
    rough: Floats
    """By slot; 0 for an item that is not offered, or that has a row."""
    best_rough: float
    keys: Ints
    best: Codes

    leaders: int
    rows: int
    slot: Codes
    item: Codes
    is_allowed: Flags
    share: Floats
    """Of the best rough score."""
    features: Singles
    """At `row * FEATURES + feature`."""

    def __init__(self) -> None:
        self.allocate(MOST_OWN + 1, "readiness")
        self.allocate(COLUMNS, "highest")
        self.allocate(SLOTS, "rough", "keys")
        self.allocate(CANDIDATES + _SPARE_CANDIDATES, "best")
        self.allocate(MOST_ROWS, "slot", "item", "is_allowed", "share")
        self.allocate((MOST_ROWS + ROWS_AT_ONCE) * FEATURES, "features")


@inner
def choose_candidates(
    chosen: Candidates,
    tally: Tally,
    taste: Taste,
    near: Neighbours,
    selection: Selection,
    repeats: int,
) -> None:
    _set_readiness(chosen, taste, near, repeats)
    _score_roughly(chosen, tally, taste)
    rough = chosen.rough[: tally.size]
    best_rough = highest_of(rough)
    best = chosen.best[: find_best(rough, best_rough, chosen.keys, chosen.best)]
    chosen.best_rough, chosen.leaders, chosen.rows = best_rough, min(len(best), LEADERS), 0
    allowed = _add_rows(chosen, tally, selection, best, CANDIDATES)
    if allowed < CANDIDATES and len(best) == len(chosen.best):
        # A narrow filter: only now is it worth asking of every item.
        keep_allowed(chosen, tally, selection)
        best = best[: find_best(rough, best_rough, chosen.keys, best[: CANDIDATES - allowed])]
        _add_rows(chosen, tally, selection, best, len(best))


@inner
def _add_rows(
    chosen: Candidates, tally: Tally, selection: Selection, slots: Codes, most: int
) -> int:
    """Returns how many of them are allowed."""
    allowed = 0
    for slot in slots:
        row, item = chosen.rows, tally.item[slot]
        is_offered = is_allowed(selection, item)
        if allowed < most and (is_offered or row < chosen.leaders):
            chosen.slot[row], chosen.item[row], chosen.is_allowed[row] = slot, item, is_offered
            chosen.share[row] = chosen.rough[slot] / chosen.best_rough
            chosen.rows, allowed, chosen.rough[slot] = row + 1, allowed + is_offered, 0.0
    return allowed


@kernel
def keep_allowed(chosen: Candidates, tally: Tally, selection: Selection) -> None:
    rough, items = chosen.rough, tally.item
    for slot in range(tally.size):
        if rough[slot] and not is_allowed(selection, items[slot]):
            rough[slot] = 0.0


@inner
def _set_readiness(chosen: Candidates, taste: Taste, near: Neighbours, repeats: int) -> None:
    """Unless the query says, it follows how often others came back after the same action."""
    votes, chosen.offers_own = near.votes, False
    overall = (near.repeats * votes + 1 - taste.size / max(taste.events, 1)) / (votes + 1)
    for slot in range(1, taste.size + 1):
        action, readiness = taste.last_action[slot], 1.0
        if repeats == BARRED or taste.is_rated[slot] or taste.weight[slot] < 0:
            readiness = 0.0
        elif repeats == AS_THE_STREAM:
            returns = near.action_returns[action] + _ACTION_PRIOR * overall
            rate = returns / (near.action_share[action] + _ACTION_PRIOR)
            readiness = min(rate / USUAL_REPEATS, 1.0) ** 2
        chosen.readiness[slot] = readiness
        chosen.offers_own |= readiness > 0


@inner
def _score_roughly(chosen: Candidates, tally: Tally, taste: Taste) -> None:
    sums, rough, highest = tally.sums, chosen.rough, larger(sums_of(tally, 0), _LEAST_SUM)
    for slot in range(1, tally.size):
        if slot > taste.size or chosen.readiness[slot]:
            highest = larger(highest, sums_of(tally, slot))
    put_lanes(chosen.highest, 0, highest)
    chosen.highest[DESCRIBED] = 1.0
    scales = lanes_at(_WEIGHTS, 0) / lanes_at(chosen.highest, 0)
    for slot in range(1, tally.size):
        row, total = np.uint32(slot) * COLUMNS, lane_sum(sums_of(tally, slot) * scales)
        support = sums[row + Feature.NEIGHBOURS] + sums[row + Feature.AFTER_IN_CONTEXT]
        support += sums[row + Feature.BEFORE_RECENT] + sums[row + DESCRIBED]
        rough[np.uint64(slot)] = max(float(total), _LEAST_ROUGH) * (support > 0)
    for slot in range(1, taste.size + 1):
        habit = taste.habit[slot] / taste.habit_total / (1 + taste.last_age[slot] / _HALF_OWN_AGE)
        own = _OWN_WEIGHT * math.sqrt(habit) * (taste.weight[slot] > 0)
        rough[slot] = rough[slot] + own * chosen.readiness[slot] if chosen.readiness[slot] else 0.0
