"""Comparing the user with the item's raters, and the item with the user's items, at bounded cost.

Both come from one pass over the lists of some raters: their ratings of the user's items. Where
those are all the raters, the cached rows of sums give the same result, and on small data sooner.

Of too many raters, those with the lowest lots are taken. The popular items in a list then have
mostly the same ones, and each is read once.
"""

import numpy as np
from numpy.typing import NDArray

from ...state.adjacency import others_of, values_of
from ...state.compile.jit import inlined, inner, summing
from ...state.compile.prefetch import prefetch, prefetch_span
from ...state.compile.struct import Codes, Flags, Floats, Ints, Struct, Values
from ...state.derived.similarity import correlate, correlation, profile_similarities, similarities
from ...state.derived.sums import WIDE, accumulate, overlap_at, reciprocal_of, step_for, words_for
from ...state.profile import Profile
from ...state.workspace import Workspace
from ..bursts.guard import FLOOD, Guard, drawn_places
from .side import Side, partners_of

MOST_RATED, MOST_RATERS = 1_024, 640
"""How many ratings each side reads."""
BUDGET = 70_000
"""How many ratings the compared raters may have in all."""
_AIM = 15 / 16
"""A draw by lot aims at this share of its limit, so that it seldom has to be cut off."""
_HIGHEST_LOT = 2**63 - 1
_LONGEST_LIST = 5_000
# Rows of sums beat the pass while there are few users and items, and a row is quick to build.
_MOST_IDS_FOR_ROWS, _DEAREST_ROW = 4_000, 2 * BUDGET
_REMEMBERED_RATINGS, _REMEMBERED_RATERS = 4 * BUDGET, 16 * MOST_RATERS
_LOOK_AHEAD = 2


class Comparison(Struct):
    """It remembers each rater until `forget_profile`, so that a list's items share the work."""

    workspace: Workspace
    drawn_share: float
    """Of all lots: those that the raters were drawn from."""
    count: int
    is_compared: Flags
    """By place in the raters' side."""
    compared: Codes
    """Those places."""
    strangers: Codes

    slot: NDArray[np.uint16]
    """By item: its place in the user's side + 1, or 0."""
    slotted_count: int
    slotted: Codes
    """The items that have a slot."""
    own_value: Values
    """By slot."""

    first_number: int
    next_number: int
    number: Ints
    """By user. Those from `first_number` on are remembered, in that order, in the next three."""
    end: Ints
    pearson: Floats
    overlap: Values
    shared_slot: NDArray[np.uint16]
    shared_value: Values
    """The remembered raters' ratings of the user's items. Each one's stop at its `end`."""

    words: Ints
    means: Floats

    def __init__(self, workspace: Workspace) -> None:
        self.workspace, self.first_number, self.next_number = workspace, 1, 1
        self.allocate(MOST_RATERS + 1, "is_compared", "compared", "strangers")
        self.allocate(MOST_RATED + 1, "slotted", "own_value", "means")
        self.allocate(_REMEMBERED_RATERS + 1, "end", "pearson", "overlap")
        self.allocate(_REMEMBERED_RATINGS + 1, "shared_slot", "shared_value")
        self.allocate(WIDE * (MOST_RATED + 1), "words")

    def fit(self, users: int, items: int) -> None:
        self.grow(users, "number")
        self.grow(items, "slot")


@inner
def forget_profile(comparison: Comparison) -> None:
    for item in comparison.slotted[: comparison.slotted_count]:
        comparison.slot[item] = 0
    comparison.slotted_count, comparison.first_number = 0, comparison.next_number


@inner
def draw_raters(comparison: Comparison, guard: Guard) -> Codes:
    """The places of the raters to read, in the list of the item that the guard last examined."""
    pool = min(guard.kept, FLOOD)
    comparison.drawn_share = 1.0 if pool <= MOST_RATERS else _AIM * MOST_RATERS / pool
    highest = _highest_lot(comparison.drawn_share)
    return drawn_places(guard, comparison.workspace.user_lot, highest)[:MOST_RATERS]


@inlined
def _highest_lot(share: float) -> int:
    """That of the last user within this share of all."""
    return int(share * 2.0**63) if share < 1 else _HIGHEST_LOT


@inner
def compare(
    comparison: Comparison, profile: Profile, rated: Side, raters: Side, item: int, mean: float
) -> None:
    """Fill `pearson` and `overlap` of both sides. `mean` is the item's, in hundredths."""
    workspace, least = comparison.workspace, comparison.workspace.min_overlap
    _choose_raters(comparison, raters)
    by_user, by_item = workspace.ratings.by_user, workspace.ratings.by_item
    is_whole = comparison.count == by_item.size[item] and rated.size == profile.ratings.size
    is_small = by_user.owners + by_item.owners <= _MOST_IDS_FOR_ROWS
    if not (rated.size and raters.size):
        for side in (rated, raters):
            for k in range(side.size):
                side.pearson[k] = side.overlap[k] = 0
    elif is_whole and is_small and rated.partner_sizes <= _DEAREST_ROW:
        items, users = partners_of(rated), partners_of(raters)
        similarities(workspace.item_rows, item, items, least, 0, rated.pearson, rated.overlap)
        rows = workspace.user_rows
        profile_similarities(rows, profile, users, least, 0, raters.pearson, raters.overlap)
    else:
        _compare_users(comparison, rated, raters, profile.ratings.mean)
        _compare_items(comparison, rated, raters, mean)


@summing
def _choose_raters(comparison: Comparison, raters: Side) -> None:
    """Those with the lowest lots, whose lists fit in the budget. The newest are cut off first."""
    sizes, lots, total = raters.partner_size, comparison.workspace.user_lot, 0.0
    for k in range(raters.size):
        total += sizes[k] * (sizes[k] <= _LONGEST_LIST)
    share = 1.0 if total <= BUDGET else comparison.drawn_share * _AIM * BUDGET / total
    highest, count, spent = _highest_lot(share), 0, 0
    for k in range(raters.size):
        is_drawn = (sizes[k] <= _LONGEST_LIST) & (lots[raters.partner[k]] <= highest)
        spent += int(sizes[k]) * is_drawn
        comparison.is_compared[k] = is_compared = is_drawn & (spent <= BUDGET)
        comparison.compared[np.uint64(count)] = k
        count += is_compared
    comparison.count = count


@inlined
def _memory_of(comparison: Comparison, rater: int) -> int:
    """From 1 on; less if the rater is not remembered."""
    return int(comparison.number[rater] - comparison.first_number + 1)


@inner
def _compare_users(comparison: Comparison, rated: Side, raters: Side, own_mean: float) -> None:
    if not comparison.slotted_count:
        for k in range(rated.size):
            comparison.slot[rated.partner[k]], comparison.slotted[k] = k + 1, rated.partner[k]
            comparison.own_value[k + 1] = rated.given[k]
        comparison.slotted_count = rated.size
    remembered = comparison.next_number - comparison.first_number
    is_full = comparison.end[remembered] + BUDGET > _REMEMBERED_RATINGS
    if is_full or remembered + MOST_RATERS > _REMEMBERED_RATERS:
        comparison.first_number = comparison.next_number
    _meet_strangers(comparison, raters, own_mean)
    raters.pearson[: raters.size], raters.overlap[: raters.size] = 0, 0
    for k in comparison.compared[: comparison.count]:
        memory = _memory_of(comparison, raters.partner[k])
        raters.pearson[k] = comparison.pearson[memory]
        raters.overlap[k] = comparison.overlap[memory]


@inner
def _meet_strangers(comparison: Comparison, raters: Side, own_mean: float) -> None:
    """On large data their lists are not in the processor's cache, so each is asked for early."""
    lists, strangers, count = comparison.workspace.ratings.by_user, comparison.strangers, 0
    for k in comparison.compared[: comparison.count]:
        strangers[np.uint64(count)] = rater = raters.partner[k]
        count += _memory_of(comparison, rater) < 1
    for rater in strangers[:count]:
        prefetch(lists.start, rater)
        prefetch(lists.mean, rater)
    for k in range(count):
        ahead = strangers[min(k + _LOOK_AHEAD, count - 1)]
        prefetch_span(lists.other, lists.start[ahead], lists.start[ahead] + lists.size[ahead])
        prefetch_span(lists.value, lists.start[ahead], lists.start[ahead] + lists.size[ahead])
        _meet(comparison, strangers[k], own_mean)


@inner
def _pick_shared(comparison: Comparison, rater: int, first: int) -> int:
    """Remember the rater's ratings of the user's items, from place `first` on. Returns how many."""
    lists, count = comparison.workspace.ratings.by_user, 0
    items, given = others_of(lists, rater), values_of(lists, rater)
    slots, values = comparison.shared_slot[first:], comparison.shared_value[first:]
    for k in range(len(items)):
        # Writing each one, and moving on only past those that are shared, leaves no branch.
        slot = comparison.slot[items[k]]
        slots[np.uint64(count)], values[np.uint64(count)] = slot, given[k]
        count += slot > 0
    return count


@inner
def _meet(comparison: Comparison, rater: int, own_mean: float) -> None:
    """Remember what the rater shares with the user, and how the two correlate."""
    comparison.number[rater] = comparison.next_number
    comparison.next_number += 1
    workspace, memory = comparison.workspace, _memory_of(comparison, rater)
    first = comparison.end[memory - 1]
    slots, values = comparison.shared_slot[first:], comparison.shared_value[first:]
    count = _pick_shared(comparison, rater, first)
    x_sum = y_sum = xx = yy = xy = 0
    for k in range(count):
        x, y = int(comparison.own_value[slots[k]]), int(values[k])
        x_sum, y_sum, xx, yy, xy = x_sum + x, y_sum + y, xx + x * x, yy + y * y, xy + x * y
    sums = float(count), float(x_sum), float(y_sum), float(xx), float(yy), float(xy)
    comparison.end[memory], comparison.overlap[memory] = first + count, count
    mean = workspace.ratings.by_user.mean[rater]
    comparison.pearson[memory] = correlation(sums, own_mean, mean, workspace.min_overlap)


@inner
def _compare_items(comparison: Comparison, rated: Side, raters: Side, mean: float) -> None:
    workspace, words = comparison.workspace, comparison.words
    step = step_for(workspace.ratings, comparison.count)
    reciprocal = reciprocal_of(step)
    words[: words_for(step) * (rated.size + 1)] = 0
    for k in comparison.compared[: comparison.count]:
        memory = _memory_of(comparison, raters.partner[k])
        shared = slice(comparison.end[memory - 1], comparison.end[memory])
        slots, values = comparison.shared_slot[shared], comparison.shared_value[shared]
        _add_rater(words, reciprocal, int(raters.given[k]), slots, values)
    sums, means = (words[words_for(step) :], step), comparison.means[: rated.size]
    for k in range(rated.size):
        means[k] = workspace.ratings.by_item.mean[rated.partner[k]]
        rated.overlap[k] = overlap_at(sums, k)
    correlate(sums, mean, means, workspace.min_overlap, rated.pearson)


@inner
def _add_rater(
    words: Ints, reciprocal: int, x: int, slots: NDArray[np.uint16], values: Values
) -> None:
    for k in range(len(slots)):
        accumulate(words, reciprocal, int(slots[k]), 1, x, int(values[k]))
