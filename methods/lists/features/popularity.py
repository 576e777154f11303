"""How many people chose the candidate: ever, and lately."""

import math

import numpy as np

from ....state.compile.jit import inner
from ..fetch.item_stats import DECAY_RATES, DECAYED, HALF_LIVES, LAST_TIME, USERS
from ..fetch.sample import Sample, stats_of
from ..pipeline.feature_table import feature
from ..pipeline.logarithm import quick_exp, quick_log
from ..pipeline.query import Query, column
from ..pipeline.steps import Step

POPULARITY = feature("popularity", -3, 5)
OVER_PROFILE = feature("popularity-over-profile", -6, 5)
OVER_LAST = feature("popularity-over-last", -6, 6)
PROFILE_POPULARITY = feature("profile-popularity", -2, 5)
"""Logarithms: its users against an average item's, the seeds' and the last seed's; and the seeds'
against an average item's."""
LAST_USERS = feature("last-holders", 0, 6)
RECENT = tuple(feature(f"recent-users-{name}", -7, 0.5) for name in HALF_LIVES)
"""The logarithm of its decayed users, against the most popular item's."""
TRAFFIC = feature("traffic-day", -1, 7)
"""The logarithm of the most popular item's, at the half-life of a day."""

_DAY = list(HALF_LIVES).index("day")
_USERS_PRIOR = 0.5
# One user a minute ago is no trend.
_DECAYED_PRIOR = 0.4
_MOST_LAST_USERS = 250


@inner
def _measure(step: Step, query: Query) -> None:
    sample, own, rows = query.sample, query.sample.own, query.candidates.rows
    of_profile = _popularity_of_seeds(sample)
    last_users = sample.user_count[own.seed[0]] if own.seeds else 0.0
    column(query, PROFILE_POPULARITY)[:] = of_profile
    column(query, LAST_USERS)[:] = math.log1p(min(last_users, _MOST_LAST_USERS))
    popularity, log_last = column(query, POPULARITY), math.log(last_users + _USERS_PRIOR)
    over_profile, over_last = column(query, OVER_PROFILE), column(query, OVER_LAST)
    for row in range(rows):
        popularity[row] = stats_of(sample, row)[USERS] + _USERS_PRIOR
    for row in range(rows):
        log_users = quick_log(popularity[row])
        popularity[row], over_last[row] = log_users - sample.log_usual_users, log_users - log_last
        over_profile[row] = popularity[row] - of_profile
    for half_life, recent in enumerate(RECENT):
        _measure_recent(query, half_life, recent)
    column(query, TRAFFIC)[:] = math.log(sample.most_decayed[_DAY] + _DECAYED_PRIOR)


@inner
def _popularity_of_seeds(sample: Sample) -> float:
    own, mean = sample.own, 0.0
    for item in own.seed[: own.seeds]:
        mean += math.log(sample.user_count[item]) * own.recent[item] / own.seed_total
    return mean - sample.log_usual_users


@inner
def _measure_recent(query: Query, half_life: int, recent: int) -> None:
    sample, values = query.sample, column(query, recent)
    for row in range(len(values)):
        age = max(sample.stream_time - stats_of(sample, row)[LAST_TIME], 0.0)
        values[row] = -DECAY_RATES[half_life] * age
    for row in range(len(values)):
        values[row] = quick_exp(values[row])
    most = sample.most_decayed[half_life]
    for row in range(len(values)):
        values[row] *= stats_of(sample, row)[DECAYED + half_life]
        # At an earlier time, today's most popular items may have had no users yet.
        most = max(most, values[row] * (row < query.candidates.leaders))
    prior, scale = np.float32(_DECAYED_PRIOR), np.float32(1 / (most + _DECAYED_PRIOR))
    for row in range(len(values)):
        values[row] = quick_log((values[row] + prior) * scale)


class Popularity(Step):
    run = _measure
