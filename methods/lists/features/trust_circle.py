"""How much those whom the user trusts like the candidate."""

from ....state.compile.jit import inner
from ..pipeline.feature_table import feature
from ..pipeline.query import Query, column
from ..pipeline.steps import Step

TRUSTED = feature("trusted-users", 0, 1)
"""Against the item that they like most."""
TRUSTED_ALONE = feature("trusted-users-alone", 0, 2, prior=4, is_fitted=False)
"""1 more than that, for a user who has said whom they trust and nothing else."""


@inner
def _measure(step: Step, query: Query) -> None:
    sample, chosen = query.sample, query.candidates
    for place, item in enumerate(sample.trusted_item):
        share = sample.trusted_score[place] / sample.trusted_score[0]
        for row in range(chosen.rows):
            if chosen.code[row] == item:
                column(query, TRUSTED)[row] = share
                column(query, TRUSTED_ALONE)[row] = (1 + share) * (sample.own.events == 0)


class TrustCircle(Step):
    run = _measure
