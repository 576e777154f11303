"""The user's own past with the candidate. An age is in baskets, unless it says otherwise."""

import math

from ....state.compile.jit import inner
from ....state.compile.struct import Ints
from ....stream.values import DAY
from ..fetch.own_items import MOST_OWN, OwnItems, is_own
from ..pipeline.feature_table import feature
from ..pipeline.query import Query, column
from ..pipeline.scores import sum_at
from ..pipeline.steps import Step
from ..sources.neighbours import COUNT

OWN = feature("own", 0, 1)
TIMES = feature("own-count", 0, 3.5)
STRENGTH = feature("own-strength", -2, 2)
IS_LAST = feature("own-is-last", 0, 1)
IS_IN_SESSION = feature("own-in-session", 0, 1)
LAST_AGE = feature("own-last-age", 0, 4.5, 1)
FIRST_AGE = feature("own-first-age", 0, 4.5, 1)
HOURS_SINCE = feature("own-hours-since", 0, 9, 24 / DAY)
LATELY = feature("own-lately", 0, 1)
FREQUENCY = feature("own-frequency", 0, 3.1, 20)
HABIT = feature("own-habit", 0, 3.1, 20)
"""Its share of the user's baskets, with a fast, a medium and a slow decay by age."""
THIS_WEEK = feature("own-this-week", 0, 3, 2)
"""The user's events for it, with a half-life of a week."""
WEAK, MEDIUM, STRONG = (
    feature(f"own-{it}-actions", 0, 3, 1) for it in ("weak", "medium", "strong")
)
"""How many were like a view, a cart and a purchase. All are 0 if the user does only one kind."""
OTHERS_RETURN = feature("others-return", 0, 2.5, 5)
"""How often the neighbours came back to it."""
SELDOM_REPEATED = feature("seldom-repeated", -20, 0, prior=1, is_fitted=False)
"""The logarithm of its readiness: see `rules.repeats`."""
IGNORED = feature("shown-before", 0, 4, prior=-1.5, is_fitted=False)
"""The logarithm of how often the user was shown it since they last did anything with it."""

_LATELY_DECAY, _FREQUENCY_DECAY = 0.75, 0.9
_WEEKLY_DECAY = math.log(2) / (7 * DAY)
_MEDIUM_FROM, _STRONG_FROM = 2.5, 4.5
_USUAL_RETURNS, _RETURNS_PRIOR = 0.15, 2
_TINY = 1e-12


@inner
def _measure(step: "OwnHistory", query: Query) -> None:
    chosen, own, found = query.candidates, query.sample.own, False
    step.row[: own.size + 1] = -1
    for row in range(chosen.rows):
        item = chosen.item[row]
        if item <= own.size:
            column(query, IGNORED)[row] = math.log(max(own.impressions[item], 1))
        if is_own(own, item):
            step.row[item], found = row, True
            _measure_item(query, row, item)
    if found:
        _add_events(step, query)


@inner
def _measure_item(query: Query, row: int, item: int) -> None:
    own, repeats = query.sample.own, query.repeats
    column(query, OWN)[row], column(query, IS_LAST)[row] = 1, own.last_age[item] == 0
    column(query, IS_IN_SESSION)[row] = item <= own.session_size
    column(query, TIMES)[row] = math.log(own.count[item])
    column(query, STRENGTH)[row] = math.log(own.weight[item] + _TINY)
    column(query, LAST_AGE)[row] = own.last_age[item]
    column(query, HABIT)[row] = own.habit[item] / own.habit_total
    column(query, SELDOM_REPEATED)[row] = math.log(repeats.readiness[item])
    voting_share = repeats.votes / max(query.sample.neighbours.histories.count, 1)
    voters = sum_at(query.scores, COUNT, item) * voting_share
    returners = repeats.returners[item] + _USUAL_RETURNS * _RETURNS_PRIOR
    column(query, OTHERS_RETURN)[row] = returners / (voters + _RETURNS_PRIOR)


@inner
def _add_events(step: "OwnHistory", query: Query) -> None:
    own, now = query.sample.own, query.sample.reader.time
    lately = (1 - _LATELY_DECAY) / (1 - _LATELY_DECAY**own.baskets)
    frequency = (1 - _FREQUENCY_DECAY) / (1 - _FREQUENCY_DECAY**own.baskets)
    has_kinds, age = _has_several_kinds(own), 0
    for event in range(own.events):
        if own.event_age[event] > age:
            age = own.event_age[event]
            lately, frequency = lately * _LATELY_DECAY, frequency * _FREQUENCY_DECAY
        item = own.event_item[event]
        row, seconds = step.row[item], max(now - own.event_time[event], 0.0)
        if row < 0:
            continue
        column(query, FIRST_AGE)[row] = age
        column(query, LATELY)[row] += lately
        column(query, FREQUENCY)[row] += frequency
        column(query, THIS_WEEK)[row] += math.exp(-_WEEKLY_DECAY * seconds)
        column(query, WEAK + _kind_of(own.event_weight[event]))[row] += has_kinds
        if age == own.last_age[item]:
            column(query, HOURS_SINCE)[row] = seconds


@inner
def _kind_of(weight: float) -> int:
    return int(weight >= _MEDIUM_FROM) + int(weight >= _STRONG_FROM)


@inner
def _has_several_kinds(own: OwnItems) -> bool:
    for weight in own.event_weight[: own.events]:
        if _kind_of(weight) != _kind_of(own.event_weight[0]):
            return True
    return False


class OwnHistory(Step):
    run = _measure

    row: Ints
    """By own item; -1 for one that is no candidate."""

    def __init__(self) -> None:
        self.allocate(MOST_OWN + 1, "row")
