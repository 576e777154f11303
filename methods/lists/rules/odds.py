"""What becomes of an entry's score when its odds are multiplied, for each kind of score."""

import math

import numpy as np

from ....state.compile.jit import brief_kernel, inlined
from ....state.compile.struct import Floats

PLAIN, BANDED, RANKED = range(3)
"""A count, a cosine or a rating; a band, one wide, for each tier; bands led by the ranking."""
TOP_BAND = 3
BANDS = {None: TOP_BAND, "trust": 2, "shared-users": 2, "content": 1, "popular": 0}
"""By a tier's fallback."""
LEAST_RANKED = TOP_BAND + 1 / 3
"""What the network has scored stands above this."""
HALF_SCORE = 5.0
# An item that is not similar at all stands just below one that is this similar.
_FAINT_SIMILARITY = 1e-3


@inlined
def banded(score: float, band: int) -> float:
    return band + score / (1 + score)


@inlined
def squeezed(log_odds: float) -> float:
    """The network's score, between 0 and 1."""
    return (1 + log_odds / (HALF_SCORE + abs(log_odds))) / 2


@inlined
def _unbanded(score: float) -> float:
    return (score - TOP_BAND) / (TOP_BAND + 1 - score)


@inlined
def unsqueezed(score: float) -> float:
    return HALF_SCORE * (2 * score - 1) / (1 - abs(2 * score - 1))


def log_odds_of(score: float) -> float | None:
    """Of an entry of the default list; None if the network did not score it."""
    return unsqueezed(2 * _unbanded(score) - 1) if score > LEAST_RANKED else None


@brief_kernel
def multiply_squeezed(scores: Floats, factors: Floats) -> None:
    for k in range(len(scores)):
        scores[k] = squeezed(unsqueezed(scores[k]) + np.log(factors[k]))


@brief_kernel
def multiplied(kind: int, score: float, by: float) -> float:
    """It keeps the order of scores."""
    if by == 1 or (kind == RANKED and score <= LEAST_RANKED):
        return score
    if kind == PLAIN:
        return score * by if score > 0 else score / by
    if kind == RANKED:
        log_odds = unsqueezed(2 * _unbanded(score) - 1) + math.log(by)
        return banded((1 + squeezed(log_odds)) / 2, TOP_BAND)
    if score > TOP_BAND:
        odds = by * (1 + _unbanded(score) / _FAINT_SIMILARITY)
    else:
        # Each band below the top counts a tenth of the one above.
        odds = by * 10 ** (score - TOP_BAND)
    if odds > 1:
        return banded((odds - 1) * _FAINT_SIMILARITY, TOP_BAND)
    return TOP_BAND + math.log10(odds)
