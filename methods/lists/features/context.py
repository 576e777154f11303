"""The user, and the stream as their neighbours show it. These are the same for all candidates."""

import math

from ....state.compile.jit import inner
from ....stream.values import DAY
from ..pipeline.feature_table import feature
from ..pipeline.query import Query, column
from ..pipeline.steps import Step
from ..rules.repeats import USUAL_REPEATS

ITEMS = feature("profile-items", 0, 7)
BASKETS = feature("profile-moments", 0, 7)
LAST_BASKET = feature("last-basket", 0, 6)
"""Logarithms of numbers."""
REPEATS = feature("profile-repeats", 0, 0.8)
RATED = feature("profile-rated", 0, 1)
"""Shares of the user's events."""
IS_UNTIMED = feature("profile-untimed", 0, 1)
IS_NEW = feature("profile-empty", 0, 1)
HOURS_AWAY = feature("hours-away", 0, 8, 24 / DAY)
"""The time since the user was last here."""
SESSION_ITEMS = feature("session-items", 0, 3.5, 1)
"""Those of the session at hand, if the user has earlier sessions."""
IS_PAST = feature("asked-in-the-past", 0, 1)

NEIGHBOURS_FOUND = feature("neighbours-found", 0, 6, 1)
BEST_OVERLAP = feature("best-overlap", 0, 2)
HISTORY_LENGTH = feature("history-length", 0.5, 5.7)
STREAM_BASKETS = feature("simultaneous", 0, 1)
STREAM_REPEATS = feature("stream-repeats", 0, 0.35)
STREAM_STUTTER = feature("stream-stutter", 0, 0.25)
"""How often the neighbours' events share a time, repeat an item, and repeat it at once."""


@inner
def _measure(step: Step, query: Query) -> None:
    sample, own, near = query.sample, query.sample.own, query.sample.neighbours
    column(query, IS_PAST)[:] = sample.is_past
    if not own.events:
        column(query, IS_NEW)[:] = 1
        return
    column(query, ITEMS)[:] = math.log(own.chosen)
    column(query, BASKETS)[:] = math.log(own.baskets)
    column(query, LAST_BASKET)[:] = math.log(own.last_basket)
    column(query, RATED)[:] = own.ratings / own.events
    column(query, IS_UNTIMED)[:] = own.is_untimed
    column(query, HOURS_AWAY)[:] = max(sample.reader.time - own.event_time[0], 0.0)
    column(query, SESSION_ITEMS)[:] = own.session_size * own.has_earlier_sessions
    column(query, NEIGHBOURS_FOUND)[:] = near.histories.count
    column(query, BEST_OVERLAP)[:] = sample.overlap.best_share
    column(query, HISTORY_LENGTH)[:] = near.log_length
    column(query, STREAM_BASKETS)[:] = near.basket_share
    if query.repeats.offers_own:
        column(query, REPEATS)[:] = 1 - own.chosen / own.events
        column(query, STREAM_REPEATS)[:] = max(query.repeats.share, USUAL_REPEATS)
        column(query, STREAM_STUTTER)[:] = query.repeats.immediate_share


class Context(Step):
    run = _measure
