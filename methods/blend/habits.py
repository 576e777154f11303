"""Three corrections to the blend that are not fitted, each from the way the user rates.

All are in standard units.
"""

from ...state.compile.jit import inner, summing
from ..content.tfidf import cosines, has_terms
from .evidence import Evidence, fade_at
from .side import Side, partners_of, squash

# The pull toward the user's usual values gives up a little squared error for much absolute error.
_PULL, _PULL_REACH, _PULL_POWER = 0.25, 0.3, 3
_STEADY_POWER, _HALF_STEADY = 3, 3

_FEW_FAVOURITES = 16
# An item is as much a stranger to the user's favourites as kin, at this mean likeness to them.
_HALF_COSINE, _HALF_AFFINITY = 0.05, 0.1
# The affinities of an item with this many raters are half believed.
_HALF_RATERS = 10


@inner
def taste_shift(evidence: Evidence, item: int) -> float:
    """Someone who has only named a few favourites has shown a taste, more than a generous nature.

    So with a few dislikes. No fit can find this: people seldom rate what is not to their taste.
    """
    rated, workspace, tfidf = evidence.rated, evidence.workspace, evidence.tfidf
    if not 0 < rated.size < _FEW_FAVOURITES:
        return 0.0
    quarter, total, affinity, described = (workspace.high - workspace.low) / 4, 0, 0.0, 0
    for k in range(rated.size):
        if rated.partner[k] == item:
            return 0.0
        total, affinity = total + int(rated.given[k]), affinity + rated.affinity[k]
        described += has_terms(tfidf, rated.partner[k])
    mean = total / rated.size
    fondness = fade_at(workspace.high - mean, quarter) - fade_at(mean - workspace.low, quarter)
    if not fondness:
        return 0.0
    if described and has_terms(tfidf, item):
        cosines(tfidf, item, partners_of(rated), evidence.cosine)
        cosine = 0.0
        for k in range(rated.size):
            cosine += evidence.cosine[k]
        kinship = squash(cosine / described, _HALF_COSINE) - 0.5
    else:
        kinship = squash(affinity / rated.size, _HALF_AFFINITY) - 0.5
        kinship *= squash(evidence.raters.size, _HALF_RATERS)
    telling = squash(rated.size, 1) * fade_at(rated.size, _FEW_FAVOURITES) * evidence.variety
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
        if rated.given[k] != rated.given[0]:
            return 0.0
    repeats = max(rated.size - 1.0, 0.0)
    return float(squash(repeats**_STEADY_POWER, _HALF_STEADY) * (rated.value[0] - estimate))
