"""Similar items by a named method, from all their shared ratings."""

import numpy as np

from ...state.compile.jit import kernel
from ...state.compile.struct import Codes, Floats, Values
from ...state.derived.rows import open_row
from ...state.derived.similarity import correlation
from ...state.derived.sums import sums_at
from ...state.reading.workspace import Workspace
from ..deadline import check_deadline
from .reasons.wording import counted, title_of
from .rules.filters import Filter
from .rules.paging import Tier, tier_of


def rated_alike(allowed: Filter, items: Codes, by_count: bool) -> Tier:
    """By the number of shared raters, or else by the paper's similarity; summed over the items."""
    workspace = allowed.workspace
    centring = float(workspace.settings.similarity == "pearson")
    scores = np.zeros(len(workspace.items))
    shared, source = np.zeros(len(scores), np.int32), np.zeros(len(scores), np.uint32)
    for item in items.tolist():
        check_deadline()
        _add(workspace, item, by_count, centring, scores, shared, source)

    def reasons(listed: Codes) -> list[str]:
        return [
            f"Shares {counted(count, 'rater')} with {title_of(workspace, item)}"
            for count, item in zip(shared[listed].tolist(), source[listed].tolist(), strict=True)
        ]

    return tier_of(allowed, scores, reasons)


@kernel
def _add(
    workspace: Workspace,
    item: int,
    by_count: bool,
    centring: float,
    scores: Floats,
    shared: Values,
    source: Codes,
) -> None:
    """`shared` keeps the most raters that each shares with one item, and `source` that item."""
    mean = workspace.ratings.by_item.mean
    others, sums = open_row(workspace.item_rows, item)
    for slot in range(len(others)):
        other, pair = int(others[slot]), sums_at(sums, slot)
        count, means = pair[0], (centring * mean[item], centring * mean[other])
        if count > shared[other]:
            shared[other], source[other] = count, item
        if count:
            agreement = correlation(pair, means[0], means[1], workspace.min_overlap)
            scores[other] += count if by_count else agreement
