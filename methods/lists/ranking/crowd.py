"""The search's first step: the users who share the profile's items, and how much they share."""

import math

from ....state.compile.jit import inner
from ....state.compile.struct import Codes, Floats, Ints, Struct
from ....state.settings import TIE
from ..best import highest_of
from ..events import holder_count
from ..histories import Tally
from ..holders import MOST_HOLDERS, Holders, keep_fans, prefetch_holders, read_holders
from ..links import LINKABLE
from ..roll import Roll, clear_roll, enrol
from ..taste import MOST_SEEDS, Taste

HOLDER_BUDGET, WIDE_HOLDER_BUDGET = 3_000, 8_000
MASKED_SEEDS = LINKABLE
_LEAST_HOLDERS = 16
_MOST_USERS = WIDE_HOLDER_BUDGET + MOST_SEEDS * (_LEAST_HOLDERS + 1)
# Seeds with few holders leave some of their share unspent, so each may take more than its own.
_OVERDRAFT = 1.5
_RARITY = 0.4
_ERA_WEIGHT, _HALF_ERA_DISTANCE = 2.0, 0.125
# Events without times may be in no order, so that the latest say no more than the others.
_LATEST_WEIGHT, _UNTIMED_LATEST_WEIGHT = 0.5, 0.1
_ACTIVITY_PRIOR = 10


class Crowd(Struct):
    """By the user's number in the roll; number 0 has zeros."""

    roll: Roll
    overlap: Floats
    """The share of the profile that they hold; rare and recent items count for more."""
    latest_overlap: Floats
    similarity: Floats
    damping: Floats
    """1 / sqrt(their number of events + a prior)."""
    anchor: Codes
    """The newest of the profile's items that they hold."""
    shared: Codes
    """A bit for each of the first `MASKED_SEEDS` seeds."""

    seed_holders: Ints
    """By seed: how many of its holders are read."""
    seed_weight: Floats
    """By seed: its weight for each holder read."""
    best_overlap: float
    best_similarity: float
    usual_weight: float
    """The mean of the holders' positive weights: others' events are measured against it."""

    def __init__(self) -> None:
        self.roll = Roll(_MOST_USERS)
        self.allocate(_MOST_USERS + 1, "overlap", "latest_overlap", "similarity", "damping")
        self.allocate(_MOST_USERS + 1, "anchor", "shared")
        self.allocate(MOST_SEEDS, "seed_holders", "seed_weight")


@inner
def find_crowd(crowd: Crowd, taste: Taste, tally: Tally, holders: Holders) -> None:
    size = crowd.roll.size
    crowd.overlap[:size], crowd.latest_overlap[:size], crowd.shared[:size] = 0, 0, 0
    clear_roll(crowd.roll)
    _share_out_budget(crowd, taste, tally, holders)
    recent_total = latest_total = weight_total = 0.0
    fans = 0
    for seed in range(taste.seeds):
        slot, most = taste.seed[seed], crowd.seed_holders[seed]
        item, recent = tally.item[slot], taste.recent[slot]
        rarity = float(holder_count(holders.workspace, item)) ** -_RARITY
        recent_total += recent * rarity
        latest_total += taste.latest[slot] * rarity
        crowd.seed_weight[seed] = recent / most / taste.recent_total
        read_holders(holders, item, most)
        fans += keep_fans(holders)
        weight_total += _add_fans(crowd, taste, holders, seed, item, rarity)
    crowd.usual_weight = weight_total / fans if fans else 1.0
    latest_weight = _UNTIMED_LATEST_WEIGHT if taste.is_untimed else _LATEST_WEIGHT
    latest_scale = latest_weight / max(latest_total * crowd.usual_weight, TIE)
    _measure(crowd, holders, recent_total * crowd.usual_weight, latest_scale)


@inner
def _share_out_budget(crowd: Crowd, taste: Taste, tally: Tally, holders: Holders) -> None:
    budget = WIDE_HOLDER_BUDGET if taste.is_broad else HOLDER_BUDGET
    weight_left = taste.recent_total
    for seed in range(taste.seeds):
        item, recent = tally.item[taste.seed[seed]], taste.recent[taste.seed[seed]]
        share = _OVERDRAFT * recent / max(weight_left, _OVERDRAFT * recent)
        most = max(_LEAST_HOLDERS, min(MOST_HOLDERS, int(budget * share + TIE)))
        crowd.seed_holders[seed] = most = min(most, holder_count(holders.workspace, item))
        budget, weight_left = max(budget - most, 0), weight_left - recent
        prefetch_holders(holders, item, most)


@inner
def _add_fans(
    crowd: Crowd, taste: Taste, holders: Holders, seed: int, item: int, rarity: float
) -> float:
    """Returns the sum of their weights."""
    roll, slot = crowd.roll, taste.seed[seed]
    # A profile of one moment may come from data without times, where holders are in no order.
    era = _ERA_WEIGHT if taste.moments > 1 and not taste.is_untimed else 0.0
    recent, latest = taste.recent[slot] * rarity / (1 + era / 3), taste.latest[slot] * rarity
    bit, size, total = 1 << seed if seed < MASKED_SEEDS else 0, roll.size, 0.0
    for row in range(holders.count):
        number, size = enrol(roll.number_of, roll.user, size, holders.user[row])
        weight = holders.weight[row]
        same_era = _HALF_ERA_DISTANCE / (_HALF_ERA_DISTANCE + holders.distance[row])
        crowd.overlap[number] += recent * weight * (1 + era * same_era)
        crowd.latest_overlap[number] += latest * weight
        crowd.shared[number] |= bit
        total += weight
    crowd.anchor[roll.size : size], roll.size = item, size
    return total


@inner
def _measure(crowd: Crowd, holders: Holders, recent_total: float, latest_scale: float) -> None:
    users, size = crowd.roll.user, crowd.roll.size
    overlap, latest_overlap = crowd.overlap, crowd.latest_overlap
    damping, similarity = crowd.damping, crowd.similarity
    damping[:size] = _ACTIVITY_PRIOR
    for events in holders.ratings, holders.interactions:
        sizes = events.pairs.by_user.size
        if events.pairs.count:
            for number in range(1, size):
                damping[number] += sizes[users[number]]
    to_share = 1 / max(recent_total, TIE)
    for number in range(size):
        overlap[number] *= to_share
        damping[number] = 1 / math.sqrt(damping[number])
        both = overlap[number] + latest_scale * latest_overlap[number]
        similarity[number] = both * damping[number]
    crowd.best_overlap = highest_of(overlap[:size])
    crowd.best_similarity = highest_of(similarity[:size])
