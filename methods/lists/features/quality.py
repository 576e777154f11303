"""What people make of the candidate once they meet it."""

import numpy as np

from ....state.compile.jit import inner
from ..fetch.item_stats import BUYERS, MEAN_RATING, PASSED_OVER, RATINGS, SAMPLED, STRENGTH, USERS
from ..fetch.sample import stats_of
from ..pipeline.feature_table import feature
from ..pipeline.logarithm import quick_log
from ..pipeline.query import Query, column
from ..pipeline.steps import Step
from ..popular import shrunk

RATING = feature("mean-rating", -0.35, 0.25)
"""Its mean against that of all ratings, as a share of the scale."""
CONVERSION = feature("conversion", -2, 2)
ENGAGEMENT = feature("engagement", -1, 1)
"""Logarithms: the share of its newest visitors who bought it, and the mean strength of what they
did, each against the leaders'."""
NEGLECT = feature("passed-over", 0, 4, 1, prior=-1)
"""The users who disliked it or were only shown it, for each who chose it."""

_VISITORS_PRIOR = 8
_LEAST_RATE = 0.01


@inner
def _measure(step: Step, query: Query) -> None:
    sample, rating, neglect = query.sample, column(query, RATING), column(query, NEGLECT)
    for row in range(query.candidates.rows):
        stats = stats_of(sample, row)
        mean = shrunk(stats[MEAN_RATING], stats[RATINGS], sample.usual_rating)
        rating[row] = (mean - sample.usual_rating) / sample.rating_range
        neglect[row] = stats[PASSED_OVER] / (stats[USERS] + _VISITORS_PRIOR)
    _measure_rate(query, CONVERSION, BUYERS)
    _measure_rate(query, ENGAGEMENT, STRENGTH)


@inner
def _measure_rate(query: Query, rate: int, field: int) -> None:
    values, total, visitors = column(query, rate), 0.0, 0.0
    for row in range(query.candidates.leaders):
        stats = stats_of(query.sample, row)
        total, visitors = total + stats[field], visitors + stats[SAMPLED]
    usual = total / max(visitors, 1.0)
    for row in range(len(values)):
        stats = stats_of(query.sample, row)
        own = (stats[field] + _VISITORS_PRIOR * usual) / (stats[SAMPLED] + _VISITORS_PRIOR)
        values[row] = (own + _LEAST_RATE) / (usual + _LEAST_RATE)
    for row in range(len(values)):
        values[row] = quick_log(np.float32(values[row]))


class Quality(Step):
    run = _measure
