"""The constants of the default ranking, which are the same for all data and every scale."""

import json
from pathlib import Path

from ...state.compile.struct import Struct

FITTED = Path(__file__).with_name("ranking.json")
"""Written by scripts/fit_ranking.py."""

PROFILE = 32
"""How many of a user's latest liked items find their neighbours."""
ANCHORS = 3
"""How many shared items mark the place in a neighbour's history where the user now stands."""
MOST_NEIGHBOURS = 128
DISLIKED_UP_TO = 0.4
"""A rating no higher on the scale than this is no praise at all: 2 of 1 to 5, or 2 of 0.5 to 5."""


class Constants(Struct):
    """docs/recommendations.md has the formulas that these go into."""

    half_rank: float
    rarity: float
    era: float
    era_seconds: float
    activity: float
    old_target: float
    dislike_target: float
    rated_importance: float
    ridge: float
    ridge_share: float
    sequel: float
    sequel_seconds: float
    pace: float
    prequel: float
    popularity: float
    quality: float

    rater_budget: int
    """Ratings read to find the neighbours."""
    fewest_neighbours: int
    neighbour_budget: int
    budget_by_item: int
    """Beyond the fewest, neighbours are taken until they have this many ratings, in all and for
    each rated item: a larger catalogue needs more to cover it, and costs more to scan anyway."""

    def __init__(self) -> None:
        self.rater_budget, self.fewest_neighbours = 300_000, 32
        self.neighbour_budget, self.budget_by_item = 5_000, 3
        for name, value in json.loads(FITTED.read_text()).items():
            setattr(self, name, value)
