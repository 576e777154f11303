"""How far the candidate is described like the user's items: cosines of TF-IDF vectors."""

from ....state.compile.jit import inner
from ....state.compile.lanes import LANES
from ..fetch.own_items import is_own
from ..pipeline.feature_table import feature
from ..pipeline.query import Query, column
from ..pipeline.steps import Step
from ..sources.content import thinness_of

IS_DESCRIBED = feature("profile-described", 0, 1)
LIKE_PROFILE = feature("like-the-profile", -1, 3.1, 20)
LIKE_CLOSEST = feature("like-the-closest", 0, 3.1, 20)
LIKE_LATEST = feature("like-the-latest", -1, 3.1, 20)
"""With the sum of the user's items, with the closest of them, and with the newest few.

They are 0 for the user's own items, which would match themselves.
"""
WHERE_THIN = feature("described-alike", -1, 1, prior=15)
"""The first of those, where few users share an item with the profile: the more, the fewer."""

_LATEST = 3


@inner
def _measure(step: Step, query: Query) -> None:
    sample, text, chosen = query.sample, query.sample.text, query.candidates
    if not text.examples:
        return
    column(query, IS_DESCRIBED)[:] = 1
    latest, latest_weight = min(text.examples, _LATEST), 0.0
    for lane in range(latest):
        latest_weight += text.lane_weight[lane]
    for row in range(chosen.rows):
        if is_own(sample.own, chosen.item[row]):
            continue
        by_lane, total, closest = sample.candidate_cosines[row * LANES :], 0.0, 0.0
        for lane in range(min(text.examples, LANES)):
            total += by_lane[lane]
            closest = max(closest, by_lane[lane] / text.lane_weight[lane])
            if lane + 1 == latest:
                column(query, LIKE_LATEST)[row] = total / latest_weight
        cosine = total * text.inverse_length
        column(query, LIKE_PROFILE)[row], column(query, LIKE_CLOSEST)[row] = cosine, closest
        column(query, WHERE_THIN)[row] = cosine * thinness_of(sample)


class Content(Step):
    run = _measure
