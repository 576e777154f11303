"""The items that the query itself wants scored: a search engine's hits, or those of a rule."""

from ....state.compile.jit import inner
from ..pipeline.candidates import POPULAR
from ..pipeline.query import Query, nominate
from ..pipeline.steps import Step

MOST_ASKED_FOR = 160
"""So many find room among the nominees, and leave some for the other sources."""


@inner
def _add_asked_for(step: Step, query: Query) -> None:
    allowed = query.allowed
    if allowed.nominated_at == allowed.stamp:
        for item in allowed.nominees[:MOST_ASKED_FOR]:
            nominate(query, item, POPULAR)


class AskedFor(Step):
    run = _add_asked_for
