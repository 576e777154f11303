"""What descriptions add to the ranking: much where holders are few, and a way in for new items."""

from ....state.compile.jit import inner
from ....state.compile.struct import Codes, Floats, Struct
from ....state.reading.workspace import Workspace
from ..described import (
    Likeness,
    closest_model,
    cosine_of,
    model_on_taste,
    most_alike,
    search_described,
)
from ..histories import COLUMNS, Tally, meet
from ..taste import Taste
from .candidates import DESCRIBED, MOST_ARRIVALS

_FEW_USERS = 40
_LEAST_THINNESS = 0.2
_DESCRIBED_CANDIDATES = 32
_ROUGH_WEIGHT = 4.0
_SCORE_WEIGHT = 15.0
_ARRIVALS_COMPARED = 8
_LEAST_ARRIVAL_COSINE = 0.4
_BEST_ARRIVAL_PLACE, _WORST_ARRIVAL_PLACE = 4, 8
"""How many leaders stay ahead of an arrival with a cosine of 1, and of one with the least."""


class Content(Struct):
    likeness: Likeness
    thinness: float
    """0 where many users share an item with the profile, and more as they get fewer."""
    best: Codes

    arrivals: int
    arrival: Codes
    """Items that nobody holds yet, and that are much like what the user likes."""
    arrival_cosine: Floats

    def __init__(self, workspace: Workspace) -> None:
        self.likeness = workspace.derived(Likeness)
        self.allocate(_DESCRIBED_CANDIDATES, "best")
        self.allocate(MOST_ARRIVALS, "arrival", "arrival_cosine")


@inner
def add_described(content: Content, tally: Tally, taste: Taste, crowd: int) -> None:
    """`crowd` is the number of users who were found to share an item with the profile."""
    likeness, content.thinness, content.arrivals = content.likeness, 0.0, 0
    model_on_taste(likeness, taste, tally)
    if not likeness.models:
        return
    content.thinness = max(_FEW_USERS / (_FEW_USERS + crowd) - _LEAST_THINNESS, 0.0)
    search_described(likeness, content.thinness == 0)
    for item in content.best[: most_alike(likeness, True, content.best)]:
        slot = meet(tally, item)
        gain = _ROUGH_WEIGHT * content.thinness * max(cosine_of(likeness, item), 0.0)
        tally.sums[slot * COLUMNS + DESCRIBED] = gain
    for item in content.best[: most_alike(likeness, False, content.best[:_ARRIVALS_COMPARED])]:
        cosine = max(cosine_of(likeness, item), closest_model(likeness, item)[1])
        is_new = not tally.slot_of[item]
        if is_new and cosine >= _LEAST_ARRIVAL_COSINE and content.arrivals < MOST_ARRIVALS:
            content.arrival[content.arrivals] = item
            content.arrival_cosine[content.arrivals] = cosine
            content.arrivals += 1


@inner
def bonus_of(content: Content, item: int) -> float:
    if not content.thinness:
        return 0.0
    return _SCORE_WEIGHT * content.thinness * cosine_of(content.likeness, item)


@inner
def leaders_ahead_of(content: Content, arrival: int) -> int:
    share = (1 - content.arrival_cosine[arrival]) / (1 - _LEAST_ARRIVAL_COSINE)
    return _BEST_ARRIVAL_PLACE + int(share * (_WORST_ARRIVAL_PLACE - _BEST_ARRIVAL_PLACE) + 0.5)
