"""Items that the same people chose or rated alike, from a bounded sample of those people."""

import math

import numpy as np

from ...state.compile.jit import inlined, inner, kernel
from ...state.compile.struct import Codes, Floats, Ints, Struct
from ...state.derived.similarity import correlation
from ...state.reading.workspace import Workspace
from ...state.settings import TIE
from ..bursts.guard import kept_squares
from .best import find_best
from .histories import (
    COLUMNS,
    LOOK_AHEAD,
    Runs,
    Tally,
    clear_tally,
    meet,
    place_run,
    prefetch_header,
    prefetch_history,
    read_run,
)
from .holders import (
    Holders,
    believed,
    believed_ratings,
    events_of_row,
    holders_for,
    read_holders,
    screen_item,
)
from .links import Link, Links
from .selection import Offer, Selection, is_allowed
from .wording import counted, title_of

MOST_ITEMS = 16
"""Of a cart, so many of the last items are searched from."""
HOLDER_BUDGET = 300
EVENT_BUDGET = 12_000
SPAN = 100
# With this many shared users, the overlap and the correlation each count half.
_HALF_OVERLAP = 3
_HALF_CORRELATION = 10
_OFTEN = 3
_SCREENED = 12
# The tally's columns. X is the rating of the item that was asked about, and Y that of the other.
_RATERS, _X, _Y, _XX, _YY, _XY, _VISITORS, _STRENGTH, _SCORE, _BEST, _SOURCE, _SHARED = range(12)
_IS_EXACT, _IS_RATED = 12, 13


class Similar(Struct):
    holders: Holders
    tally: Tally
    runs: Runs
    sums: Floats
    """By the tally's slots, whose own sums are not precise enough."""

    used: int
    """The slots that have sums."""
    offered: int
    offered_item: Codes
    offered_score: Floats
    keys: Ints
    best: Codes

    def __init__(self, workspace: Workspace) -> None:
        derived = workspace.derived
        self.holders, self.tally, self.runs = derived(Holders), derived(Tally), derived(Runs)
        self.allocate(len(self.tally.item), "offered_item", "offered_score", "keys")
        self.allocate(len(self.tally.sums), "sums")
        self.allocate(_SCREENED, "best")


def chosen_alike(selection: Selection, items: Codes, is_guarded: bool) -> Offer:
    """Each item's scores are added up."""
    workspace, tally = selection.workspace, selection.workspace.derived(Tally)
    holders_for(workspace, np.inf, is_guarded)
    similar, links = workspace.derived(Similar), workspace.derived(Links)
    _find_similar(similar, selection, items[-MOST_ITEMS:])

    def reason(item: int, link: Link | None) -> str:
        sums = similar.sums[int(tally.slot_of[item]) * COLUMNS :]
        title, shared = title_of(workspace, int(sums[_SOURCE])), int(sums[_SHARED])
        if sums[_IS_RATED] or link is None:
            at_least = "" if sums[_IS_EXACT] else "at least "
            return f"Shares {at_least}{counted(shared, 'rater')} with {title}"
        often = "Often" if shared >= _OFTEN else "Sometimes"
        return f"{often} {links.participle(link) or 'chosen'} with {title}"

    def reasons(listed: Codes) -> list[str]:
        if not workspace.interactions.count:
            return [reason(item, None) for item in listed.tolist()]
        return list(map(reason, listed.tolist(), links.of(listed, np.empty(0), 1.0)))

    offered = slice(similar.offered)
    return Offer(similar.offered_item[offered], similar.offered_score[offered], reasons)


@kernel
def _find_similar(similar: Similar, selection: Selection, items: Codes) -> None:
    """If a burst stands behind one of the best, the search is made again without its members."""
    for item in items:
        screen_item(similar.holders, item)
    _search(similar, selection, items)
    scores, best, has_burst = similar.offered_score[: similar.offered], similar.best, False
    for place in best[: find_best(scores, float(len(items)), similar.keys, best)]:
        has_burst |= screen_item(similar.holders, similar.offered_item[place])
    if has_burst:
        _search(similar, selection, items)


@inner
def _search(similar: Similar, selection: Selection, items: Codes) -> None:
    tally, sums = similar.tally, similar.sums
    sums[: similar.used * COLUMNS] = 0
    clear_tally(tally)
    similar.runs.count = 0
    for item in items:
        _compare_with(similar, item, HOLDER_BUDGET // len(items), EVENT_BUDGET // len(items))
    count = 0
    for slot in range(1, tally.size):
        score = sums[slot * COLUMNS + _SCORE]
        if score > TIE and is_allowed(selection, tally.item[slot]):
            similar.offered_item[count], similar.offered_score[count] = tally.item[slot], score
            count += 1
    similar.offered, similar.used = count, tally.size


@inner
def _compare_with(similar: Similar, item: int, most_holders: int, most_events: int) -> None:
    holders, tally, runs = similar.holders, similar.tally, similar.runs
    first_run, own = runs.count, meet(tally, item)
    is_exact = _place_runs(runs, holders, item, most_holders, most_events)
    raters, visitors, strength = 0, 0, 0.0
    for run in range(first_run, runs.count):
        read_run(runs, tally, holders, run)
        if runs.slot[runs.anchor[run]] != own:
            continue
        if runs.are_ratings[run]:
            _add_rater(similar.sums, runs, run)
            raters += 1
        elif runs.weight[runs.anchor[run]] > 0:
            _add_visitor(similar.sums, runs, run)
            visitors, strength = visitors + 1, strength + runs.weight[runs.anchor[run]]
    is_exact &= raters == holders.workspace.ratings.by_item.size[item]
    _score(similar, item, raters, strength, is_exact)


@inner
def _place_runs(
    runs: Runs, holders: Holders, item: int, most_holders: int, most_events: int
) -> bool:
    """Raters and visitors each get their share of the events. False if a history is cut short."""
    count = read_holders(holders, item, most_holders)
    first, are_whole = runs.start[runs.count], True
    for row in range(count):
        prefetch_header(events_of_row(holders, row).pairs, holders.user[row])
    for row in range(count):
        events, user = events_of_row(holders, row), holders.user[row]
        budget = most_events * holders.raters // count if events.are_ratings else most_events
        if runs.start[runs.count] - first < budget:
            ahead = min(row + LOOK_AHEAD, count - 1)
            prefetch_history(events_of_row(holders, ahead).pairs, holders.user[ahead])
            place_run(runs, events, user, item, SPAN)
            are_whole &= events.pairs.by_user.size[user] <= SPAN
    return are_whole


@inner
def _add_rater(sums: Floats, runs: Runs, run: int) -> None:
    x = float(runs.value[runs.anchor[run]])
    for place in range(runs.start[run], runs.start[run + 1]):
        row, y = int(runs.slot[np.uint64(place)]) * COLUMNS, float(runs.value[np.uint64(place)])
        sums[row + _RATERS] += 1
        sums[row + _X] += x
        sums[row + _Y] += y
        sums[row + _XX] += x * x
        sums[row + _YY] += y * y
        sums[row + _XY] += x * y


@inner
def _add_visitor(sums: Floats, runs: Runs, run: int) -> None:
    """A visitor counts by the weaker of their weights for the two items."""
    slots, weights, own = runs.slot, runs.weight, runs.weight[runs.anchor[run]]
    for place in range(runs.start[run], runs.start[run + 1]):
        row, weight = int(slots[np.uint64(place)]) * COLUMNS, weights[np.uint64(place)]
        sums[row + _VISITORS] += weight > 0
        sums[row + _STRENGTH] += min(max(weight, 0.0), own)


@inner
def _score(similar: Similar, item: int, raters: int, strength: float, is_exact: bool) -> None:
    """Adds to each slot's score, notes the item that adds most, and clears the sums."""
    tally, workspace = similar.tally, similar.holders.workspace
    (all_raters, mean), holders = believed_ratings(similar.holders, item), similar.holders
    squares = _squares_above_low(workspace, item)
    if all_raters < workspace.ratings.by_item.size[item]:
        squares = kept_squares(holders.ratings.guard, workspace.low)
    visitors = believed(holders, item)[0] - all_raters
    rated_share = all_raters / max(all_raters + visitors, 1)
    for slot in range(1, tally.size):
        sums, other = similar.sums[slot * COLUMNS : (slot + 1) * COLUMNS], tally.item[slot]
        rated = chosen = 0.0
        if sums[_RATERS]:
            rated = rated_share * _by_ratings(
                workspace, sums, other, all_raters / raters, mean, squares
            )
        if sums[_VISITORS]:
            chosen = (1 - rated_share) * _by_interactions(
                workspace, sums, other, visitors, strength
            )
        sums[_SCORE] += rated + chosen
        if rated + chosen > sums[_BEST] + TIE:
            sums[_BEST], sums[_SOURCE], sums[_IS_EXACT] = rated + chosen, item, is_exact
            sums[_IS_RATED] = rated > chosen
            sums[_SHARED] = sums[_RATERS] if rated > chosen else sums[_VISITORS]
        sums[:_SCORE] = 0


@inlined
def _by_ratings(
    workspace: Workspace, sums: Floats, other: int, unseen: float, mean: float, squares: float
) -> float:
    """A sampled rater stands for `unseen` of the item's. `mean` and `squares` are of them all."""
    by_item, low = workspace.ratings.by_item, workspace.low
    n, x, y, xy = sums[_RATERS], sums[_X], sums[_Y], sums[_XY]
    scale = min(unseen, by_item.size[other] / n)
    lengths = math.sqrt(squares * _squares_above_low(workspace, other))
    cosine = min(scale * (xy - low * (x + y) + n * low**2) / max(lengths, 1.0), 1.0)
    pair = n, x, y, sums[_XX], sums[_YY], xy
    agreement = correlation(pair, mean, by_item.mean[other], workspace.min_overlap)
    agreement *= n / (n + _HALF_CORRELATION)
    return float(cosine * n / (n + _HALF_OVERLAP) * (1 + agreement) / 2)


@inlined
def _squares_above_low(workspace: Workspace, item: int) -> float:
    by_item, low = workspace.ratings.by_item, workspace.low
    return float(
        by_item.squares[item] - 2 * low * by_item.total[item] + low**2 * by_item.size[item]
    )


@inlined
def _by_interactions(
    workspace: Workspace, sums: Floats, other: int, visitors: int, strength: float
) -> float:
    size, n = workspace.interactions.by_item.size, sums[_VISITORS]
    shared = min(visitors * sums[_STRENGTH] / strength, size[other])
    return float(
        shared / math.sqrt(float(max(visitors, 1)) * size[other]) * n / (n + _HALF_OVERLAP)
    )
