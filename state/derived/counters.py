"""Per-(producer, item) correct/total counters, and trust pooled from them (equations 3 to 5).

A rating moves its user's mean, and with it the counters of every item that the user rated. Those
items are only marked stale; an item is counted again when a prediction needs it.
"""

import numpy as np

from ..compile.jit import inlined, inner, kernel
from ..compile.struct import Codes, Floats, Ints, Struct, Values
from ..settings import TIE, UNIT
from ..tables.adjacency import Adjacency, copy, others_of, values_of
from ..tables.fetcher import POOLED_COUNTERS, fetch
from ..tables.pairs import Pairs
from .closeness import BLOCK, Buckets, count_all_near, count_near, padded
from .cursor import Cursor, move_to_end, newly_retired

_STALE = -1
# Counting a whole item costs about as much as counting this many of its producers singly.
_WHOLE_ITEM = 24
_TOTAL_SHIFT = 32


class Counters(Struct):
    """`correct` runs parallel to the items' lists; `total` is an item's other raters."""

    ratings: Pairs
    reach: float
    """Two deviations, in hundredths, agree when they are less than this apart."""
    correct: Values
    counted_at: Ints
    """Where the item's list started when it was counted, or stale."""
    wanted: Values
    """Counters asked of the item since it went stale."""

    cursor: Cursor
    stamp: int
    marks: Ints
    """By user: the `stamp` of the last pass that dealt with them."""
    pooled: Ints
    """By user: total and correct, summed together in the high and low half of one number."""
    singled: Codes
    deviations: Floats
    buckets: Buckets

    def __init__(self, ratings: Pairs, epsilon: float) -> None:
        self.ratings, self.reach, self.buckets = ratings, (epsilon - TIE) * UNIT, Buckets()
        self.cursor = Cursor(ratings.log)

    def resize(self) -> None:
        users, items = len(self.ratings.by_user.size), len(self.ratings.by_item.size)
        self.allocate(users, "marks", "pooled", "singled")
        self.allocate(users + BLOCK, "deviations")
        self.buckets.resize(users)
        self.grow(items, "counted_at", fill=_STALE)
        self.grow(items, "wanted")

    def of(self, producer: int, item: int) -> tuple[int, int]:
        """(correct, total), or zeros for one who has not rated the item."""
        pair = np.array([producer], np.uint32), np.array([item], np.uint32)
        pool_trust(self, *pair, np.ones(1, np.int32), np.empty(1))
        total, correct = divmod(int(self.pooled[producer]), 1 << _TOTAL_SHIFT)
        return correct, total

    def reset(self) -> None:
        """Follow the items' lists to new arrays."""
        self.allocate(len(self.ratings.by_item.other), "correct")
        self.mark_all_stale()

    def mark_all_stale(self) -> None:
        self.counted_at.fill(_STALE)
        move_to_end(self.cursor)


@inner
def mark_stale(counters: Counters) -> None:
    """Mark the items of every user whose ratings have changed. O(those users' ratings)."""
    cursor = counters.cursor
    counters.stamp += 1
    for entry in range(cursor.seen, cursor.log.length):
        _mark_entry(counters, entry)
    for retired in newly_retired(cursor):
        _mark_entry(counters, retired)
    move_to_end(cursor)


@inner
def _mark_entry(counters: Counters, entry: int) -> None:
    ratings, counted_at, wanted = counters.ratings, counters.counted_at, counters.wanted
    user = ratings.log.user[entry]
    counted_at[ratings.log.item[entry]] = _STALE
    if counters.marks[user] != counters.stamp:
        counters.marks[user] = counters.stamp
        items = others_of(ratings.by_user, user)
        for k in range(len(items)):
            counted_at[items[k]], wanted[items[k]] = _STALE, 0


@inner
def deviations_of(by_user: Adjacency, by_item: Adjacency, item: int, deviations: Floats) -> Floats:
    """d(p, i) = r(p, i) - m(p) for each rater of the item, `padded` in `deviations`."""
    raters, values, mean = others_of(by_item, item), values_of(by_item, item), by_user.mean
    for k in range(len(raters)):
        deviations[k] = values[k] - mean[raters[k]]
    return padded(deviations, len(raters))


@inlined
def _correct_of(counters: Counters, item: int) -> Values:
    by_item = counters.ratings.by_item
    return counters.correct[by_item.start[item] : by_item.start[item] + by_item.size[item]]


@inner
def _count(counters: Counters, item: int) -> None:
    by_user, by_item = counters.ratings.by_user, counters.ratings.by_item
    deviations = deviations_of(by_user, by_item, item, counters.deviations)
    count_all_near(deviations, counters.reach, _correct_of(counters, item), counters.buckets)
    counters.counted_at[item] = by_item.start[item]


@inner
def _pool_singly(counters: Counters, item: int, total: int) -> None:
    """Count only the marked raters of a stale item."""
    by_user, by_item = counters.ratings.by_user, counters.ratings.by_item
    deviations, count = deviations_of(by_user, by_item, item, counters.deviations), 0
    raters = others_of(by_item, item)
    for place in range(len(raters)):
        counters.singled[np.uint64(count)] = place
        count += counters.marks[raters[place]] == counters.stamp
    for place in counters.singled[:count]:
        near = count_near(deviations, deviations[place], counters.reach)
        counters.pooled[raters[place]] += total + near


@kernel
def pool_trust(
    counters: Counters, producers: Codes, items: Codes, overlaps: Values, trust: Floats
) -> None:
    """Fill `trust` with each producer's sum(correct) / sum(total) over those of `items` they rated.

    `overlaps` says how many of the producers rated each item. O(the items' ratings).
    """
    if counters.ratings.by_item.remote:
        # Each shard pools over its own items, and `pooled` gets the sum.
        copy(producers, counters.singled)
        for k in range(len(items)):
            counters.wanted[items[k]] = overlaps[k]
        fetch(counters.ratings.by_item.fetcher, POOLED_COUNTERS, len(producers), 0.0)
    else:
        _pool(counters, producers, items, overlaps)
    for k in range(len(producers)):
        both = counters.pooled[producers[k]]
        trust[k] = (both & ((1 << _TOTAL_SHIFT) - 1)) / max(both >> _TOTAL_SHIFT, 1)


@inner
def _pool(counters: Counters, producers: Codes, items: Codes, overlaps: Values) -> None:
    mark_stale(counters)
    by_item = counters.ratings.by_item
    pooled, marks, counted_at = counters.pooled, counters.marks, counters.counted_at
    counters.stamp += 1
    stamp = counters.stamp
    for k in range(len(producers)):
        pooled[producers[k]], marks[producers[k]] = 0, stamp

    for k in range(len(items)):
        item = items[k]
        raters = others_of(by_item, item)
        total = (len(raters) - 1) << _TOTAL_SHIFT
        if counted_at[item] != by_item.start[item]:
            counters.wanted[item] += overlaps[k]
            if counters.wanted[item] < min(len(raters) // 2, _WHOLE_ITEM):
                _pool_singly(counters, item, total)
                continue
            _count(counters, item)
        # Adding to every rater, producer or not, is quicker than telling them apart.
        correct = _correct_of(counters, item)
        for place in range(len(raters)):
            pooled[raters[place]] += total + int(correct[place])
