"""What the user chose before: the more, the more often, lately and strongly they did."""

import math

from ....state.compile.jit import inner
from ....state.compile.struct import Codes, Floats, Ints
from ..fetch.own_items import MOST_OWN
from ..pipeline.candidates import SEARCH
from ..pipeline.query import Query, add_bonus, nominate
from ..pipeline.steps import Step
from ..rules.filters import is_allowed
from ..rules.repeats import readiness_of
from ..top_k import find_best, highest_of

_NOMINEES = 80
_LEAST_READINESS = 0.5
_WEIGHT, _HALF_AGE = 3.0, 8
_UNTIMED_HALF_AGE = 100


@inner
def _add_own_items(step: "OwnItems", query: Query) -> None:
    own, codes = query.sample.own, query.sample.items.code
    bonuses = step.bonus[: own.size + 1]
    bonuses[:] = 0
    for item in range(1, own.size + 1):
        readiness = readiness_of(query.repeats, item)
        if readiness and own.weight[item] > 0:
            habit = own.habit[item] / own.habit_total / (1 + own.last_age[item] / _HALF_AGE)
            if own.is_untimed:
                habit = own.count[item] / (1 + own.last_age[item] / _UNTIMED_HALF_AGE) / own.events
            bonus = _WEIGHT * math.sqrt(habit * own.weight[item]) * readiness
            add_bonus(query, codes[item], SEARCH, bonus)
            if readiness >= _LEAST_READINESS and is_allowed(query.allowed, codes[item]):
                bonuses[item] = bonus
    for item in step.best[: find_best(bonuses, highest_of(bonuses), step.keys, step.best)]:
        nominate(query, codes[item], SEARCH)


class OwnItems(Step):
    run = _add_own_items

    bonus: Floats
    keys: Ints
    best: Codes

    def __init__(self) -> None:
        self.allocate(MOST_OWN + 1, "bonus", "keys")
        self.allocate(_NOMINEES, "best")
