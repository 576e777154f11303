"""What many people chose lately: in about the last hour, day and week."""

from ....state.compile.jit import inner
from ..fetch.popular_items import RANKED_HALF_LIVES, leaders_of
from ..pipeline.candidates import LEAST_SEARCH_SCORE, POPULAR
from ..pipeline.query import Query, add_bonus, nominate
from ..pipeline.steps import Step

_NOMINEES = 16
"""Of each ranking."""
_YARDSTICKS = 16


@inner
def _add_popular(step: Step, query: Query) -> None:
    for ranking in range(len(RANKED_HALF_LIVES)):
        leaders, count = leaders_of(query.sample.popular, ranking), 0
        # Where the search finds little, these fill up the leaders that features are measured by.
        for item in leaders[:_YARDSTICKS]:
            add_bonus(query, item, POPULAR, LEAST_SEARCH_SCORE / 4)
        for item in leaders:
            count += count < _NOMINEES and nominate(query, item, POPULAR)


class Popularity(Step):
    run = _add_popular
