"""What those whom the user trusts have liked."""

from ....state.compile.jit import inner
from ..pipeline.candidates import TRUST
from ..pipeline.query import Query, nominate
from ..pipeline.steps import Step

_NOMINEES = 24


@inner
def _add_trusted(step: Step, query: Query) -> None:
    count = 0
    for item in query.sample.trusted_item:
        count += count < _NOMINEES and nominate(query, item, TRUST)


class TrustCircle(Step):
    run = _add_trusted
