"""The candidate's age, and whether it is gaining users or losing them."""

import math

import numpy as np

from ....state.compile.jit import inner
from ....stream.values import DAY
from ..fetch.item_stats import (
    FIRST_TIME,
    LAST_TIME,
    LONG_FROM,
    LONG_TREND_USERS,
    SHORT_FROM,
    SHORT_TO,
    SHORT_TREND_USERS,
    TREND_USERS,
)
from ..fetch.sample import stats_of
from ..pipeline.feature_table import feature
from ..pipeline.logarithm import quick_log
from ..pipeline.query import Query, column
from ..pipeline.steps import Step

SHORT_TREND = feature("short-trend", -4, 4)
LONG_TREND = feature("long-trend", -4, 4)
"""The share of its users that it gains a second, over its last 12 and 48, against the leaders."""
IDLENESS = feature("idleness", 0, 1)
"""The pause since its last user, against the time that the last 12 took."""
AGE = feature("age", 0, 9, 24 / DAY)
"""The time since its first user; 0 without one."""
IS_UNTRIED = feature("no-users", 0, 1)

_YARDSTICKS = 20


@inner
def _measure(step: Step, query: Query) -> None:
    sample, now = query.sample, query.sample.reader.time
    age, idleness = column(query, AGE), column(query, IDLENESS)
    for row in range(query.candidates.rows):
        stats = stats_of(sample, row)
        if stats[TREND_USERS]:
            age[row] = max(sample.stream_time - stats[FIRST_TIME], 0.0)
            span = max(stats[SHORT_TO], now) - min(stats[SHORT_FROM], now) + 1
            idleness[row] = math.sqrt(abs(now - stats[LAST_TIME]) / span)
        else:
            column(query, IS_UNTRIED)[row] = 1
    _measure_trend(query, SHORT_TREND, SHORT_FROM, SHORT_TREND_USERS)
    _measure_trend(query, LONG_TREND, LONG_FROM, LONG_TREND_USERS)


@inner
def _measure_trend(query: Query, trend: int, start_field: int, most_users: int) -> None:
    values, now, is_untried = (
        column(query, trend),
        query.sample.reader.time,
        column(query, IS_UNTRIED),
    )
    for row in range(len(values)):
        stats = stats_of(query.sample, row)
        span = max(stats[start_field + 1], now) - min(stats[start_field], now) + 1
        values[row] = (min(stats[TREND_USERS], most_users) + 1) / (stats[TREND_USERS] + 1) / span
    for row in range(len(values)):
        values[row] = quick_log(values[row])
    total = count = 0.0
    for row in range(min(query.candidates.leaders, _YARDSTICKS)):
        total, count = total + values[row] * (1 - is_untried[row]), count + 1 - is_untried[row]
    usual = np.float32(total / max(count, 1.0))
    for row in range(len(values)):
        values[row] = (values[row] - usual) * (1 - is_untried[row]) * (count > 0)


class Trends(Step):
    run = _measure
