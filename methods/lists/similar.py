"""Items that the same people chose or rated alike, from a bounded sample of those people.

With n shared users in the sample, an item's score is

    ratings        cosine x n / (n + 3) x (1 + pearson x n / (n + 10)) / 2
    interactions   cosine x n / (n + 3)
"""

import math

import numpy as np

from ...state.compile.jit import inlined, inner, kernel
from ...state.compile.struct import Codes, Floats, Struct
from ...state.derived.similarity import correlation
from ...state.reading.workspace import Workspace
from ...state.settings import TIE
from ..bursts.crowds import NO_SOURCE
from .fetch.co_users import MOST_ASKED, CoUsers, fetch_co_users
from .fetch.histories import Histories
from .fetch.local_ids import MOST_ITEMS
from .fetch.reader import reader_for
from .fetch.screening import MOST_FETCHES, best_items, screen
from .reasons.links import Links
from .reasons.wording import counted, title_of
from .rules.filters import Filter, is_allowed
from .rules.paging import Tier

# With this many shared users, the overlap and the correlation each count half.
_HALF_OVERLAP = 3
_HALF_CORRELATION = 10
# The sums for each item. X is the rating of the item that was asked about, and Y that of the other.
_RATERS, _X, _Y, _XX, _YY, _XY, _VISITORS, _STRENGTH = range(8)
# Over all asked items: the score, and of the one that adds most, what a reason says.
_SCORE, _BEST, _SOURCE, _SHARED, _IS_EXACT, _IS_RATED = range(8, 14)
_FIELDS = 16


class Similar(Struct):
    found: CoUsers
    low: float
    min_overlap: int
    sums: Floats
    """At `local id * _FIELDS`."""
    used: int
    """The local ids that have sums."""
    listed: int
    listed_item: Codes
    listed_score: Floats
    """From 0 to 1."""

    def __init__(self, workspace: Workspace) -> None:
        self.found, self.low, self.min_overlap = (
            CoUsers(workspace),
            workspace.low,
            workspace.min_overlap,
        )
        self.allocate(MOST_ITEMS, "listed_item", "listed_score")
        self.allocate(MOST_ITEMS * _FIELDS, "sums")


def chosen_alike(allowed: Filter, items: Codes, is_guarded: bool) -> Tier:
    """Each item's scores are added up."""
    workspace, asked = allowed.workspace, items[-MOST_ASKED:]
    reader_for(workspace, np.inf, is_guarded)
    similar, links = workspace.derived(Similar), workspace.derived(Links)
    _find_similar(similar, allowed, asked)

    def reasons(listed: Codes) -> list[str]:
        rows = similar.sums.reshape(-1, _FIELDS)[similar.found.sample.items.local[listed]].tolist()
        if workspace.interactions.count:
            links.find(listed, np.ones(len(asked) + 1), 1.0)
        return [
            _shared_raters(workspace, row) if row[_IS_RATED] else links.reason(place, False)
            for place, row in enumerate(rows)
        ]

    size = similar.listed
    return Tier(similar.listed_item[:size], similar.listed_score[:size] * len(asked), reasons)


def _shared_raters(workspace: Workspace, sums: list[float]) -> str:
    at_least, title = (
        "" if sums[_IS_EXACT] else "at least ",
        title_of(workspace, int(sums[_SOURCE])),
    )
    return f"Shares {at_least}{counted(int(sums[_SHARED]), 'rater')} with {title}"


@kernel
def _find_similar(similar: Similar, allowed: Filter, asked: Codes) -> None:
    """If one of the best is suspect, the search is made again without the accounts behind it."""
    screening, screening.count = similar.found.sample.screening, 0
    for source in asked:
        screen(screening, int(source), NO_SOURCE, 1.0)
    for fetches in range(1, MOST_FETCHES + 1):
        _search(similar, allowed, asked)
        if fetches == MOST_FETCHES:
            return
        known = screening.count
        best = best_items(screening, similar.listed_item, similar.listed_score[: similar.listed])
        for source in asked:
            for item in best:
                screen(screening, int(item), int(source), 1.0)
        if screening.count == known:
            return


@inner
def _search(similar: Similar, allowed: Filter, asked: Codes) -> None:
    items, sums, count = similar.found.sample.items, similar.sums, 0
    sums[: similar.used * _FIELDS] = 0
    fetch_co_users(similar.found, asked)
    for nth in range(len(asked)):
        _compare_with(similar, nth)
    for item in range(1, items.size):
        score = sums[item * _FIELDS + _SCORE]
        if score > TIE and is_allowed(allowed, items.code[item]):
            similar.listed_item[count] = items.code[item]
            similar.listed_score[count], count = score / len(asked), count + 1
    similar.listed, similar.used = count, items.size


@inner
def _compare_with(similar: Similar, asked: int) -> None:
    found, histories = similar.found, similar.found.sample.neighbours.histories
    raters, strength = 0, 0.0
    for nth in range(found.first_history[asked], found.first_history[asked + 1]):
        anchor = histories.anchor[nth]
        if histories.item[anchor] != asked + 1:
            continue
        if histories.are_ratings[nth]:
            _add_rater(similar.sums, histories, nth)
            raters += 1
        elif histories.weight[anchor] > 0:
            _add_visitor(similar.sums, histories, nth)
            strength += histories.weight[anchor]
    _score(similar, asked, raters, strength)


@inner
def _add_rater(sums: Floats, histories: Histories, nth: int) -> None:
    x = float(histories.value[histories.anchor[nth]])
    for place in range(histories.start[nth], histories.start[nth + 1]):
        row = int(histories.item[np.uint64(place)]) * _FIELDS
        y = float(histories.value[np.uint64(place)])
        sums[row + _RATERS] += 1
        sums[row + _X] += x
        sums[row + _Y] += y
        sums[row + _XX] += x * x
        sums[row + _YY] += y * y
        sums[row + _XY] += x * y


@inner
def _add_visitor(sums: Floats, histories: Histories, nth: int) -> None:
    """A visitor counts by the weaker of their weights for the two items."""
    items, weights, own = histories.item, histories.weight, histories.weight[histories.anchor[nth]]
    for place in range(histories.start[nth], histories.start[nth + 1]):
        row, weight = int(items[np.uint64(place)]) * _FIELDS, weights[np.uint64(place)]
        sums[row + _VISITORS] += weight > 0
        sums[row + _STRENGTH] += min(max(weight, 0.0), own)


@inner
def _score(similar: Similar, asked: int, raters: int, strength: float) -> None:
    """Add to each item's score, note the asked item that adds most, and clear the sums."""
    found, items = similar.found, similar.found.sample.items
    all_raters, visitors = found.kept_raters[asked], found.kept_visitors[asked]
    rated_share = all_raters / max(all_raters + visitors, 1.0)
    is_exact = found.are_whole[asked] > 0 and raters == found.raters[asked + 1]
    for item in range(1, items.size):
        sums = similar.sums[item * _FIELDS : (item + 1) * _FIELDS]
        rated = chosen = 0.0
        if sums[_RATERS]:
            rated = rated_share * _by_ratings(similar, sums, asked, item, all_raters / raters)
        if sums[_VISITORS]:
            chosen = _by_interactions(sums, visitors, found.visitors[item], strength)
            chosen *= 1 - rated_share
        sums[_SCORE] += rated + chosen
        if rated + chosen > sums[_BEST] + TIE:
            sums[_BEST], sums[_SOURCE] = rated + chosen, items.code[asked + 1]
            sums[_IS_RATED], sums[_SHARED], sums[_IS_EXACT] = (
                rated > chosen,
                sums[_RATERS],
                is_exact,
            )
        sums[:_SCORE] = 0


@inlined
def _by_ratings(similar: Similar, sums: Floats, asked: int, other: int, unseen: float) -> float:
    """A sampled rater stands for `unseen` of the asked item's."""
    found, low = similar.found, similar.low
    n, x, y, xy = sums[_RATERS], sums[_X], sums[_Y], sums[_XY]
    scale = min(unseen, found.raters[other] / n)
    lengths = math.sqrt(found.kept_squares[asked] * found.squares[other])
    cosine = min(scale * (xy - low * (x + y) + n * low**2) / max(lengths, 1.0), 1.0)
    pair = n, x, y, sums[_XX], sums[_YY], xy
    agreement = correlation(pair, found.kept_mean[asked], found.mean[other], similar.min_overlap)
    agreement *= n / (n + _HALF_CORRELATION)
    return float(cosine * n / (n + _HALF_OVERLAP) * (1 + agreement) / 2)


@inlined
def _by_interactions(sums: Floats, visitors: float, others: float, strength: float) -> float:
    """Given the visitors of both items, and the sampled ones' weights for the asked one."""
    n, shared = sums[_VISITORS], min(visitors * sums[_STRENGTH] / strength, others)
    return float(shared / math.sqrt(max(visitors, 1.0) * others) * n / (n + _HALF_OVERLAP))
