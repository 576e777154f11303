"""One user's word does not put an item ahead of those that many have chosen.

The network has learned that a brand-new item is often about to take off. But anyone can make one.
"""

from ....state.compile.jit import inner
from ....state.compile.struct import Floats
from ..fetch.item_stats import USERS
from ..fetch.own_items import is_own
from ..fetch.sample import stats_of
from ..pipeline.query import Query

_PENALTY = 2.5
"""Off the logarithm of its odds."""
_MANY_USERS = 20


@inner
def lower_items_of_one_user(query: Query, scores: Floats) -> None:
    sample, chosen, most = query.sample, query.candidates, 0.0
    for row in range(chosen.leaders):
        most = max(most, stats_of(sample, row)[USERS])
    for row in range(chosen.rows if most >= _MANY_USERS else 0):
        is_lone = round(stats_of(sample, row)[USERS]) == 1 and not is_own(
            sample.own, chosen.item[row]
        )
        scores[row] -= _PENALTY * is_lone
