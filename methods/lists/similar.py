"""Items that the same people rated, and rated alike."""

import math

import numpy as np

from ...state.compile.jit import kernel
from ...state.compile.struct import Codes, Floats, Values
from ...state.derived.rows import open_row
from ...state.derived.similarity import correlation
from ...state.derived.sums import sums_at
from ...state.settings import TIE
from ...state.workspace import Workspace
from ..names import PAPER_METHODS
from .selection import Source
from .wording import counted, title_of

_BLENDED, _CORRELATION, _SHARED_RATERS = range(3)
# With this many shared raters, the overlap and the correlation each count half.
_HALF_OVERLAP = 3
_HALF_CORRELATION = 10


def rated_alike(workspace: Workspace, item: int, method: str | None) -> Source:
    """By the paper's similarity for its methods, by shared raters for `popular`, else blended."""
    measure = _SHARED_RATERS if method == "popular" else _BLENDED
    measure = _CORRELATION if method in PAPER_METHODS else measure
    centring = float(measure != _CORRELATION or workspace.settings.similarity == "pearson")
    scores, shared = np.zeros(len(workspace.items)), np.zeros(len(workspace.items), np.int32)
    _score(workspace, item, measure, centring, scores, shared)

    def reasons(items: Codes) -> list[str]:
        title = title_of(workspace, item)
        return [f"Shares {counted(n, 'rater')} with {title}" for n in shared[items].tolist()]

    return Source(scores, reasons, least=TIE)


@kernel
def _score(
    workspace: Workspace, item: int, measure: int, centring: float, scores: Floats, shared: Values
) -> None:
    by_item, low = workspace.ratings.by_item, workspace.low
    others, sums = open_row(workspace.item_rows, item)

    def squares_above_low(of: int) -> float:
        return float(by_item.squares[of] - 2 * low * by_item.total[of] + low**2 * by_item.size[of])

    for slot in range(len(others)):
        other, pair = int(others[slot]), sums_at(sums, slot)
        n, x, y, _, _, xy = pair
        if not n:
            continue
        means = centring * by_item.mean[item], centring * by_item.mean[other]
        agreement = correlation(pair, means[0], means[1], workspace.min_overlap)
        shared[other] = n
        if measure == _BLENDED:
            lengths = math.sqrt(squares_above_low(item) * squares_above_low(other))
            cosine = (xy - low * (x + y) + n * low**2) / max(lengths, 1.0)
            agreement *= n / (n + _HALF_CORRELATION)
            scores[other] = cosine * n / (n + _HALF_OVERLAP) * (1 + agreement) / 2
        else:
            scores[other] = n if measure == _SHARED_RATERS else agreement
