"""Comparing the user with the item's raters, and the item with the user's items, at bounded cost.

Both come from one pass over the lists of some raters: their ratings of the user's items. Where
those are all the raters, the cached rows of sums give the same result, and on small data sooner.

Of too many raters, those with the lowest id hashes are taken. The popular items in a list then have
mostly the same ones, and each is read once.
"""

import numpy as np

from .....state.compile.jit import inner, summing
from .....state.compile.struct import Codes, Floats, Ints, Struct, Values
from .....state.derived.similarity import correlate, profile_similarities, similarities
from .....state.derived.sums import WIDE, overlap_at, words_for
from .....state.reading.profile import Profile
from .....state.reading.workspace import Workspace
from ....bursts.burst import FLOOD
from ....bursts.guard import Guard, drawn_places, kept_places, salted
from .rater_cache import BUDGET, LONGEST_LIST, RaterCache, read_histories, sum_by_slot
from .sample import MOST_RATED, MOST_RATERS, PairSample, RatingList, partners_of

_AIMED_RATERS, _AIMED_RATINGS = 600, 54_000
"""What a draw by id hash aims at: less than its limit, so that it seldom has to be cut off."""
_HASHES = 2.0**63
# Rows of sums beat the pass while there are few users and items, and a row is quick to build.
_MOST_IDS_FOR_ROWS, _DEAREST_ROW = 4_000, 2 * BUDGET


class Comparison(Struct):
    workspace: Workspace
    cache: RaterCache
    drawn_share: float
    """Of all id hashes: those that the raters were drawn from."""
    salt: int
    """Of the draws. It comes from the asker's items, so no id is drawn for everyone."""
    place: Codes
    rater: Codes
    given: Values
    """Of each compared rater."""

    words: Ints
    means: Floats

    def __init__(self, workspace: Workspace) -> None:
        self.workspace, self.cache = workspace, RaterCache(workspace)
        self.allocate(MOST_RATERS + 1, "place", "rater", "given")
        self.allocate(MOST_RATED, "means")
        self.allocate(WIDE * (MOST_RATED + 1), "words")


@inner
def draw_raters(comparison: Comparison, guard: Guard) -> Codes:
    """The places of the raters to read, in the list of the item that the guard last examined."""
    pool = min(guard.kept, FLOOD)
    if pool <= MOST_RATERS:
        comparison.drawn_share = 1.0
        return kept_places(guard, MOST_RATERS)
    comparison.drawn_share = _AIMED_RATERS / pool
    highest = int(comparison.drawn_share * _HASHES)
    return drawn_places(guard, comparison.salt, highest)[:MOST_RATERS]


@inner
def compare(comparison: Comparison, profile: Profile, sample: PairSample) -> None:
    """Fill `pearson` and `overlap` of both lists."""
    workspace, least = comparison.workspace, comparison.workspace.min_overlap
    rated, raters, item = sample.rated, sample.raters, sample.item
    _choose_raters(comparison, sample)
    by_user, by_item = workspace.ratings.by_user, workspace.ratings.by_item
    is_whole = sample.compared == by_item.size[item] and rated.size == profile.ratings.size
    is_small = by_user.owners + by_item.owners <= _MOST_IDS_FOR_ROWS and not workspace.is_remote
    if not (rated.size and raters.size):
        for ratings in (rated, raters):
            for k in range(ratings.size):
                ratings.pearson[k] = ratings.overlap[k] = 0
    elif is_whole and is_small and rated.partner_sizes <= _DEAREST_ROW:
        items, users = partners_of(rated), partners_of(raters)
        similarities(workspace.item_rows, item, items, least, 0, rated.pearson, rated.overlap)
        rows = workspace.user_rows
        profile_similarities(rows, profile, users, least, 0, raters.pearson, raters.overlap)
    else:
        _compare_users(comparison, sample, profile.ratings.mean)
        _compare_items(comparison, sample)
    _leave_out(rated, item)
    _leave_out(raters, profile.user)


@inner
def _leave_out(ratings: RatingList, target: int) -> None:
    """If the pair is already rated, nothing is its own neighbour."""
    partner, pearson, overlap = ratings.partner, ratings.pearson, ratings.overlap
    for k in range(ratings.size):
        is_other = partner[k] != target
        pearson[k], overlap[k] = pearson[k] * is_other, overlap[k] * is_other


@summing
def _choose_raters(comparison: Comparison, sample: PairSample) -> None:
    """Those whose lists fit in the budget. If a draw passes it, the newest are cut off."""
    raters, is_compared = sample.raters, sample.is_compared
    sizes, total, count = raters.partner_size, 0.0, 0
    for k in range(raters.size):
        is_compared[k] = is_short = sizes[k] <= LONGEST_LIST
        total, count = total + sizes[k] * is_short, count + is_short
    if total > BUDGET:
        highest = int(comparison.drawn_share * _AIMED_RATINGS / total * _HASHES)
        for k in range(raters.size):
            id_hash = comparison.workspace.user_hash[raters.partner[k]]
            is_compared[k] &= salted(id_hash, comparison.salt) <= highest
        total, count = 0.0, 0
        for k in range(raters.size):
            total, count = total + sizes[k] * is_compared[k], count + int(is_compared[k])
    newest = raters.size - 1
    while total > BUDGET:
        total -= sizes[newest] * is_compared[newest]
        count -= int(is_compared[newest])
        is_compared[newest], newest = False, newest - 1
    sample.compared = count


@inner
def _compare_users(comparison: Comparison, sample: PairSample, own_mean: float) -> None:
    cache, rated, raters, count = comparison.cache, sample.rated, sample.raters, 0
    for k in range(raters.size):
        at = np.uint64(count)
        comparison.place[at], comparison.rater[at] = k, raters.partner[k]
        comparison.given[at] = raters.given[k]
        count += int(sample.is_compared[k])
    read_histories(cache, rated, own_mean, comparison.rater[:count])
    raters.pearson[: raters.size], raters.overlap[: raters.size] = 0, 0
    for k in range(count):
        place, memory = comparison.place[k], cache.memory[k]
        raters.pearson[place], raters.overlap[place] = cache.pearson[memory], cache.overlap[memory]


@inner
def _compare_items(comparison: Comparison, sample: PairSample) -> None:
    workspace, rated, step = comparison.workspace, sample.rated, comparison.cache.step
    sum_by_slot(comparison.cache, comparison.given[: sample.compared], comparison.words)
    sums, means = (comparison.words[words_for(step) :], step), comparison.means[: rated.size]
    for k in range(rated.size):
        means[k] = workspace.ratings.by_item.mean[rated.partner[k]]
        rated.overlap[k] = overlap_at(sums, k)
    correlate(sums, sample.item_mean, means, workspace.min_overlap, rated.pearson)
