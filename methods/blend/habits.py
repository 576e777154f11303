"""Three corrections to the blend that are not fitted, each from the way the user rates.

All are in standard units.
"""

from ...state.compile.jit import inner, summing
from ..lists.fetch.ratings.sample import FEW_FAVOURITES
from .evidence import Evidence, fade_at
from .side import Side, squash

# The pull toward the user's usual values gives up a little squared error for much absolute error.
_PULL, _PULL_REACH, _PULL_POWER = 0.25, 0.3, 3
_STEADY_POWER, _HALF_STEADY = 3, 3

# An item is as much a stranger to the user's favourites as kin, at this mean likeness to them.
_HALF_COSINE, _HALF_AFFINITY = 0.05, 0.1
# The affinities of an item with this many raters are half believed.
_HALF_RATERS = 10


@inner
def taste_shift(evidence: Evidence) -> float:
    """Someone who has only named a few favourites has shown a taste, more than a generous nature.

    So with a few dislikes. No fit can find this: people seldom rate what is not to their taste.
    """
    rated, sample = evidence.rated, evidence.sample
    if not 0 < rated.size < FEW_FAVOURITES:
        return 0.0
    quarter, total, affinity = (sample.high - sample.low) / 4, 0, 0.0
    for k in range(rated.size):
        if sample.rated.partner[k] == sample.item:
            return 0.0
        total, affinity = total + int(sample.rated.given[k]), affinity + rated.affinity[k]
    mean = total / rated.size
    fondness = fade_at(sample.high - mean, quarter) - fade_at(mean - sample.low, quarter)
    if not fondness:
        return 0.0
    if sample.described and sample.is_described:
        cosine = 0.0
        for k in range(rated.size):
            cosine += sample.cosine[k]
        kinship = squash(cosine / sample.described, _HALF_COSINE) - 0.5
    else:
        kinship = squash(affinity / rated.size, _HALF_AFFINITY) - 0.5
        kinship *= squash(evidence.raters.size, _HALF_RATERS)
    telling = squash(rated.size, 1) * fade_at(rated.size, FEW_FAVOURITES) * evidence.variety
    return fondness * kinship * telling


@summing
def pull(rated: Side, estimate: float) -> float:
    """A part of one mean-shift step, from the estimate toward the user's nearest ratings."""
    value, weights, shift = rated.value, 1.0, 0.0
    for k in range(rated.size):
        gap = value[k] - estimate
        weight = 1 / (1 + (gap * (1 / _PULL_REACH)) ** 2) ** _PULL_POWER
        weights, shift = weights + weight, shift + weight * gap
    return _PULL * shift / weights


@inner
def steady_shift(rated: Side, estimate: float) -> float:
    """Toward the one rating that the user gives everything, if there is one."""
    for k in range(1, rated.size):
        if rated.fetched.given[k] != rated.fetched.given[0]:
            return 0.0
    repeats = max(rated.size - 1.0, 0.0)
    return float(squash(repeats**_STEADY_POWER, _HALF_STEADY) * (rated.value[0] - estimate))
