"""The sums that the sources made, each under its own name, and the search score."""

import numpy as np

from ....state.compile.jit import inner
from ....state.compile.lanes import LANES
from ....state.compile.struct import Flags, Ints
from .. import sources  # noqa: F401  (They fill the table of scores.)
from ..pipeline.feature_table import feature
from ..pipeline.logarithm import quick_log
from ..pipeline.query import Query, column
from ..pipeline.scores import SCORES, sums_of_block
from ..pipeline.steps import Step

_FEATURE_OF_SCORE = {
    place: feature(score.name, score.low, score.high, score.spread)
    for place, score in enumerate(SCORES)
    if score
}
SEARCH_SCORE = feature("search-score", -6, 0)
"""The logarithm of its share of the best."""
_LEAST_SHARE = 0.003
_LEAST_BEST = 1e-3


@inner
def _measure(step: "Search", query: Query) -> None:
    chosen, scores = query.candidates, query.scores
    items = chosen.item[: chosen.rows]
    for k, score in enumerate(step.score):
        values, sums = column(query, step.feature[k]), sums_of_block(scores, score)[score % LANES :]
        scale = np.float32(1) / scores.highest[score] if step.is_share[k] else np.float32(1)
        for row in range(len(items)):
            values[row] = sums[np.uint64(int(items[row]) * LANES)] * scale
    values, best = column(query, SEARCH_SCORE), max(chosen.best_search_score, _LEAST_BEST)
    for row in range(len(items)):
        values[row] = quick_log(np.float32(chosen.search_score[items[row]] / best + _LEAST_SHARE))


class Search(Step):
    run = _measure

    score: Ints
    feature: Ints
    is_share: Flags

    def __init__(self) -> None:
        self.score = np.array(list(_FEATURE_OF_SCORE), np.int64)
        self.feature = np.array(list(_FEATURE_OF_SCORE.values()), np.int64)
        self.is_share = np.array([score.is_share for score in SCORES if score], np.uint8)
