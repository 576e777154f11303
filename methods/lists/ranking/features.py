"""The features of a candidate. The kernels, the fit and the stored constants share this table.

docs/reference/recommendations.md says what each one measures.
"""

from enum import IntEnum
from typing import Self

import numpy as np

from ....state.compile.jit import inlined
from ....state.compile.lanes import LANES, Lanes, lanes_at


class Feature(IntEnum):
    """Numbered in order. A value outside its range counts as the nearer end.

    A share with a `spread` is given as log(1 + spread x share), with the share's sign. Shares below
    1 / spread then all look much the same.
    """

    low: float
    high: float
    spread: float

    def __new__(cls, low: float, high: float, spread: float = 0) -> Self:
        number = len(cls.__members__)
        feature = int.__new__(cls, number)
        feature._value_, feature.low, feature.high, feature.spread = number, low, high, spread
        return feature

    @property
    def label(self) -> str:
        return self.name.lower().replace("_", "-")

    # What others did just after and before the profile's latest items.
    NEXT = 0, 5, 1
    SOON_AFTER = 0, 5.5, 2
    SOON_BEFORE = 0, 5.5, 2
    AFTER_IN_CONTEXT = 0, 4, 30
    AFTER_RECENT = 0, 4, 30
    BEFORE_RECENT = 0, 4, 30
    # What the neighbours hold.
    NEIGHBOURS = 0, 4, 30
    CLOSEST_NEIGHBOURS = 0, 4, 30
    REGRESSION = -2.5, 4, 30
    SAME_ERA = 0, 4, 30
    FOLLOWS_LATEST = 0, 4, 30
    FOLLOWS_SEVERAL = 0, 4, 30
    SAME_SITTING = 0, 4, 30
    NEIGHBOUR_COUNT = 0, 6, 1
    SEARCH_SCORE = -6, 0
    # Who holds the candidate.
    HOLDERS_ALIKE = 0, 4.5, 20
    SHARED_HOLDERS = 0, 4.5, 200
    COHERENCE = 0, 4.5, 20
    # The candidate alone.
    POPULARITY = -3, 5
    POPULARITY_OVER_PROFILE = -6, 5
    POPULARITY_OVER_LAST = -6, 6
    SHORT_TREND = -4, 4
    LONG_TREND = -4, 4
    IDLENESS = 0, 1
    MEAN_RATING = -0.35, 0.25
    # The user's own past with it.
    OWN = 0, 1
    OWN_COUNT = 0, 3.5
    OWN_STRENGTH = -2, 2
    OWN_IS_LAST = 0, 1
    OWN_LAST_AGE = 0, 4.5, 1
    OWN_FIRST_AGE = 0, 4.5, 1
    OWN_LATELY = 0, 1
    OWN_HABIT = 0, 3.1, 20
    OTHERS_RETURN = 0, 2.5, 5
    # The profile: the same for all candidates.
    PROFILE_ITEMS = 0, 7
    PROFILE_MOMENTS = 0, 7
    PROFILE_REPEATS = 0, 0.8
    PROFILE_RATED = 0, 1
    PROFILE_UNTIMED = 0, 1
    PROFILE_POPULARITY = -2, 5
    LAST_BASKET = 0, 6
    LAST_HOLDERS = 0, 6
    # The stream, as the neighbours show it.
    NEIGHBOURS_FOUND = 0, 6
    BEST_OVERLAP = 0, 2
    HISTORY_LENGTH = 0.5, 5.7
    SIMULTANEOUS = 0, 1
    STREAM_REPEATS = 0, 0.35
    STREAM_STUTTER = 0, 0.25


FEATURES = len(Feature)
"""A multiple of `LANES`, since a candidate's features are read and written as whole lanes."""
LOWS = np.array([feature.low for feature in Feature], np.float32)
HIGHS = np.array([feature.high for feature in Feature], np.float32)
SPREADS = np.array([feature.spread for feature in Feature], np.float32)
_ONE_IN_EACH_LANE = np.identity(LANES, np.float32).ravel()


@inlined
def only(feature: Feature) -> Lanes:
    """A row of sums with 1 for this feature, which must be among the first `LANES`."""
    return lanes_at(_ONE_IN_EACH_LANE, feature.value * LANES)
