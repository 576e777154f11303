"""What becomes of an entry's score when its odds are multiplied, for each kind of score."""

import math
from collections.abc import Callable

import numpy as np

from ....state.compile.struct import Floats
from ..pipeline.ranking import HALF_SCORE

Multiply = Callable[[float, float], float]
"""From a score and a factor to a score. It keeps the order of scores."""

TOP_BAND = 3
"""A list of several tiers keeps each one's scores in a band of its own, one wide."""
# An item that is not similar at all stands just below one that is this similar.
_FAINT_SIMILARITY = 1e-3


def banded(score: float, band: int) -> float:
    return band + score / (1 + score)


def _unbanded(score: float) -> float:
    return (score - TOP_BAND) / (TOP_BAND + 1 - score)


def log_odds_of(score: float) -> float | None:
    """Of an entry of the default list; None if the network did not score it."""
    if score <= banded(0.5, TOP_BAND):
        return None
    return float(_unsqueezed(np.array(2 * _unbanded(score) - 1)))


def multiplied(scores: Floats, factors: Floats) -> Floats:
    """For the ranking's own scores, which are between 0 and 1."""
    log_odds = _unsqueezed(scores) + np.log(factors)
    squeezed: Floats = (1 + log_odds / (HALF_SCORE + np.abs(log_odds))) / 2
    return squeezed


def _unsqueezed(scores: Floats) -> Floats:
    log_odds: Floats = HALF_SCORE * (2 * scores - 1) / (1 - np.abs(2 * scores - 1))
    return log_odds


def multiply_ranked(score: float, by: float) -> float:
    if score <= banded(0.5, TOP_BAND):
        return score
    ranked = multiplied(np.array(2 * _unbanded(score) - 1), np.array(by))
    return banded((1 + float(ranked)) / 2, TOP_BAND)


def multiply_banded(score: float, by: float) -> float:
    """Each band below the top counts a tenth of the one above."""
    odds = (
        1 + _unbanded(score) / _FAINT_SIMILARITY if score > TOP_BAND else 10 ** (score - TOP_BAND)
    )
    odds *= by
    if odds > 1:
        return banded((odds - 1) * _FAINT_SIMILARITY, TOP_BAND)
    return TOP_BAND + math.log10(odds)


def multiply_plain(score: float, by: float) -> float:
    """A count, a cosine, or a rating, which may be below 0."""
    return score * by if score > 0 else score / by
