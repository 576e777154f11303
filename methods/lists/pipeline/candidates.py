"""Choosing the items to score: the best by a rough search score, and those that sources name."""

import numpy as np

from ....state.compile.jit import inlined, inner, kernel
from ....state.compile.lanes import LANES, lane_sum, lanes_at, larger, put_lanes
from ....state.compile.struct import Codes, Flags, Floats, Ints, Struct
from ..fetch.local_ids import MOST_ITEMS, LocalIds, local_id
from ..fetch.sample import MOST_CANDIDATES
from ..rules.filters import Filter, is_allowed
from ..rules.repeats import Repeats, readiness_of
from ..top_k import find_best, highest_of
from .scores import Scores, sums_of_block

SEARCH_CANDIDATES = 100
LEADERS = 48
"""The best without any filter. Features are relative to them, so filters move no score."""
POPULAR, CONTENT, TRUST, SEARCH = range(1, 5)
"""An item's origin: the most personal of the ways in which it was found."""
_MOST_NOMINEES = MOST_CANDIDATES - LEADERS - SEARCH_CANDIDATES
_SPARE_CANDIDATES = 28
_LEAST_SUM = 1e-12
LEAST_SEARCH_SCORE = 1e-6


class Candidates(Struct):
    """The rows are the leaders, then the search's other allowed candidates, then the nominees."""

    rows: int
    leaders: int
    item: Codes
    """By row: the local id."""
    code: Codes
    is_allowed: Flags

    search_score: Floats
    """By local id; 0 for an item that the search does not offer."""
    best_search_score: float
    origin: Flags
    has_row: Flags
    """By local id."""
    nominees: int
    nominee: Codes
    nominee_origin: Flags
    """By the state's code. Ties go by local id, so what a filter chooses is numbered last."""

    rest: Floats
    """By local id: the search scores of the items without a row."""
    keys: Ints
    best: Codes

    def __init__(self) -> None:
        self.allocate(MOST_CANDIDATES, "item", "code", "is_allowed", "nominee", "nominee_origin")
        self.allocate(MOST_ITEMS, "search_score", "origin", "has_row", "rest", "keys")
        self.allocate(SEARCH_CANDIDATES + _SPARE_CANDIDATES, "best")


@inner
def clear_candidates(chosen: Candidates, used: int) -> None:
    """`used` is the number of local ids that the last list had."""
    chosen.origin[:used], chosen.has_row[:used] = 0, 0
    chosen.rows = chosen.nominees = 0


@inlined
def note_origin(chosen: Candidates, item: int, origin: int) -> None:
    chosen.origin[item] = max(chosen.origin[item], origin)


@inner
def add_nominee(chosen: Candidates, code: int, origin: int) -> None:
    if chosen.nominees < _MOST_NOMINEES:
        chosen.nominee[chosen.nominees], chosen.nominee_origin[chosen.nominees] = code, origin
        chosen.nominees += 1


@inner
def choose_candidates(
    chosen: Candidates, scores: Scores, items: LocalIds, repeats: Repeats, allowed: Filter
) -> None:
    for nth in range(chosen.nominees):
        note_origin(chosen, local_id(items, chosen.nominee[nth]), chosen.nominee_origin[nth])
    scores.used = items.size
    _score_search(chosen, scores, items.size, repeats)
    rest = chosen.rest[: items.size]
    chosen.best_search_score = highest = highest_of(rest)
    best = chosen.best[: find_best(rest, highest, chosen.keys, chosen.best)]
    chosen.leaders = min(len(best), LEADERS)
    missing = SEARCH_CANDIDATES - _add_best(chosen, items, allowed, best, SEARCH_CANDIDATES)
    if missing and len(best) == len(chosen.best):
        # A narrow filter: only now is it worth asking of every item.
        keep_allowed(chosen, items, allowed)
        best = best[: find_best(rest, highest, chosen.keys, best[:missing])]
        _add_best(chosen, items, allowed, best, missing)
    for code in chosen.nominee[: chosen.nominees]:
        if not chosen.has_row[items.local[code]]:
            add_row(chosen, items.local[code], code, True)


@inner
def _add_best(chosen: Candidates, items: LocalIds, allowed: Filter, best: Codes, most: int) -> int:
    """Returns how many of those that it added are allowed."""
    count = 0
    for item in best:
        is_offered = is_allowed(allowed, items.code[item])
        if count < most and (is_offered or chosen.rows < chosen.leaders):
            add_row(chosen, item, items.code[item], is_offered)
            count += is_offered
    return count


@inlined
def add_row(chosen: Candidates, item: int, code: int, is_offered: bool) -> None:
    row, chosen.rows = chosen.rows, chosen.rows + 1
    chosen.item[row], chosen.code[row], chosen.is_allowed[row] = item, code, is_offered
    chosen.has_row[item], chosen.rest[item] = True, 0.0


@kernel
def keep_allowed(chosen: Candidates, items: LocalIds, allowed: Filter) -> None:
    """Among the rest."""
    rest = chosen.rest
    for item in range(items.size):
        if rest[item] and not is_allowed(allowed, items.code[item]):
            rest[item] = 0.0


@inner
def _score_search(chosen: Candidates, scores: Scores, size: int, repeats: Repeats) -> None:
    """A fixed mix of the sums, each divided by its highest value, and the bonus."""
    total, support = chosen.search_score, chosen.rest
    total[:size], support[:size] = 0, 0
    for first in range(0, scores.blocks * LANES, LANES):
        sums = sums_of_block(scores, first)
        highest = larger(lanes_at(sums, 0), _LEAST_SUM)
        for item in range(1, size):
            if readiness_of(repeats, item):
                highest = larger(highest, lanes_at(sums, item * LANES))
        put_lanes(scores.highest, first, highest)
        weights = lanes_at(scores.search_weight, first) / highest
        is_support = lanes_at(scores.is_support, first)
        for item in range(1, size):
            lanes = lanes_at(sums, item * LANES)
            total[np.uint64(item)] += lane_sum(lanes * weights)
            support[np.uint64(item)] += lane_sum(lanes * is_support)
    for item in range(size):
        is_supported = support[item] > 0
        total[item] = max(total[item], LEAST_SEARCH_SCORE) * is_supported + scores.bonus[item]
        chosen.origin[item] = max(chosen.origin[item], SEARCH * is_supported)
    for item in range(1, repeats.size + 1):
        total[item] *= readiness_of(repeats, item) > 0
    for item in range(size):
        chosen.rest[item] = total[item]
