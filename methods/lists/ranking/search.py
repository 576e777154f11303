"""The default ranking in one kernel: search, cut, measure and score."""

import math

import numpy as np

from ....state.compile.jit import inner, kernel
from ....state.compile.struct import Codes, Floats
from ....state.reading.profile import Profile, items_of
from ....state.reading.workspace import Scratch, Workspace
from ..aversion import PENALTY, Aversion, judge
from ..best import find_best
from ..described import likeness_for
from ..histories import Runs, Tally
from ..holders import Holders, prefetch_screening, screen_item
from ..selection import Selection, is_allowed
from ..taste import MOST_OWN, Taste, read_taste
from .candidates import AS_THE_STREAM, MOST_ROWS, Candidates, choose_candidates
from .constants import Constants, default_constants
from .content import Content, add_described, bonus_of, leaders_ahead_of
from .crowd import Crowd, find_crowd
from .evidence import Evidence, measure
from .neighbours import Neighbours, add_neighbours
from .network import Network, score_rows
from .sequels import add_sequels

_MOST_SEARCHES = 3
_SCREENED_BEST = 12
_ARRIVAL_GAP = 1e-3
_HALF_SCORE = 5.0


class Search(Scratch):
    """What it finds holds until the workspace's next list."""

    holders: Holders
    tally: Tally
    taste: Taste
    crowd: Crowd
    near: Neighbours
    content: Content
    chosen: Candidates
    evidence: Evidence
    aversion: Aversion
    network: Network

    score: Floats
    held_back: Floats
    described: Floats
    """By row: the score, and two of its terms beside the network's."""
    offered: int
    offered_item: Codes
    offered_score: Floats
    """The allowed candidates, with their scores squeezed between 0 and 1."""
    best: Codes
    discounted: int
    discounted_item: Codes
    """The items that were found to have a burst."""

    def __init__(self, workspace: Workspace) -> None:
        derived, tuned = workspace.derived, workspace.settings.ranking
        self.holders, self.tally, self.taste = derived(Holders), derived(Tally), derived(Taste)
        self.crowd, self.near = Crowd(), Neighbours(derived(Runs))
        self.content, self.aversion = Content(workspace), derived(Aversion)
        self.chosen, self.evidence = Candidates(), Evidence(self.crowd)
        self.network = Network(
            Constants.from_json(tuned) if tuned else default_constants(), MOST_ROWS
        )
        self.allocate(MOST_ROWS, "score", "held_back", "described", "offered_item", "offered_score")
        self.allocate(_SCREENED_BEST, "best")
        self.allocate(1 + _MOST_SEARCHES * _SCREENED_BEST, "discounted_item")

    def resize(self, users: int, items: int) -> None:
        self.crowd.roll.resize(users)


def search_for(workspace: Workspace) -> Search:
    likeness_for(workspace)
    return workspace.derived(Search)


@kernel
def rank(search: Search, profile: Profile, selection: Selection, repeats: int) -> None:
    """If a burst stands behind one of the best, the search is made again without its members."""
    search.discounted = 0
    for attempt in range(_MOST_SEARCHES):
        read_taste(search.taste, search.tally, search.holders, profile)
        if repeats == AS_THE_STREAM:
            _bar_oldest(search, profile, selection)
        if search.taste.seeds:
            _screen(search, search.tally.item[search.taste.seed[0]])
        _search(search, selection, repeats)
        discounted = search.discounted
        if attempt + 1 < _MOST_SEARCHES:
            scores, best = search.offered_score[: search.offered], search.best
            best = best[: find_best(scores, 1.0, search.chosen.keys, best)]
            for place in best:
                prefetch_screening(search.holders, search.offered_item[place])
            for place in best:
                _screen(search, search.offered_item[place])
        if search.discounted == discounted:
            return


@inner
def _bar_oldest(search: Search, profile: Profile, selection: Selection) -> None:
    """Items too far back to be in the taste would otherwise pass for new to the user."""
    if profile.interactions.size + profile.ratings.size > MOST_OWN:
        for item in items_of(profile.interactions):
            if not search.tally.slot_of[item]:
                selection.barred[item] = selection.stamp


@inner
def _screen(search: Search, item: int) -> None:
    for known in search.discounted_item[: search.discounted]:
        if known == item:
            return
    if screen_item(search.holders, item):
        search.discounted_item[search.discounted] = item
        search.discounted += 1


@inner
def _search(search: Search, selection: Selection, repeats: int) -> None:
    holders, tally, taste, chosen = search.holders, search.tally, search.taste, search.chosen
    find_crowd(search.crowd, taste, tally, holders)
    add_sequels(tally, taste, holders, search.crowd, chosen.keys)
    add_neighbours(search.near, tally, taste, holders, search.crowd)
    add_described(search.content, tally, taste, search.crowd.roll.size - 1)
    choose_candidates(chosen, tally, taste, search.near, selection, repeats)
    if chosen.rows:
        discounted = search.discounted_item[: search.discounted]
        measure(
            search.evidence, chosen, tally, taste, holders, search.crowd, search.near, discounted
        )
        judge(search.aversion, taste, tally, holders, chosen.item[: chosen.rows], chosen.leaders)
    _score(search)
    _offer(search, selection)


@inner
def _score(search: Search) -> None:
    chosen = search.chosen
    score_rows(search.network, chosen.features, search.score[: chosen.rows])
    for row in range(chosen.rows):
        slot = chosen.slot[row]
        search.held_back[row] = math.log(chosen.readiness[slot]) if slot <= search.taste.size else 0
        search.described[row] = bonus_of(search.content, chosen.item[row])
        terms = search.held_back[row] + search.described[row]
        terms -= PENALTY * search.aversion.degree[row]
        search.score[row] += terms


@inner
def _offer(search: Search, selection: Selection) -> None:
    chosen, content, search.offered = search.chosen, search.content, 0
    for row in range(chosen.rows):
        if chosen.is_allowed[row]:
            _add_offer(search, chosen.item[row], search.score[row])
    for arrival in range(content.arrivals):
        if is_allowed(selection, content.arrival[arrival]):
            ahead = _nth_best(search.score[: chosen.leaders], leaders_ahead_of(content, arrival))
            _add_offer(search, content.arrival[arrival], ahead - _ARRIVAL_GAP * (arrival + 1))


@inner
def _add_offer(search: Search, item: int, score: float) -> None:
    search.offered_item[search.offered] = item
    search.offered_score[search.offered] = (1 + score / (_HALF_SCORE + abs(score))) / 2
    search.offered += 1


@inner
def _nth_best(scores: Floats, n: int) -> float:
    """Or the worst, if there are fewer. Equal scores count once."""
    found = np.inf
    for _ in range(n):
        below = -np.inf
        for score in scores:
            below = score if below < score < found else below
        found = below if below > -np.inf else found
    return found if len(scores) else 0.0
