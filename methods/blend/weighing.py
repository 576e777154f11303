"""The weight that each view gives to a side's ratings. A weight of 1 is that of a plain rating."""

from ...state.compile.jit import inlined, inner
from ...state.compile.struct import Flags, Floats
from . import features
from .side import Side, squash, weights_of

# Each view's weight is a scale times a power of some measure. The power says how few are heard.
_SIMILAR_SCALE, _SIMILAR_POWER = 30, 3
_CO_RATED_SCALE, _RECENT_CO_RATED_SCALE = 5, 10
_CLOSE_ITEMS_SCALE, _CLOSE_ITEMS_POWER = 5, 4
_CLOSE_USERS_SCALE, _CLOSE_USERS_POWER = 2, 2
_LIKE_ITEMS_SCALE, _LIKE_ITEMS_POWER = 4, 2
_SIMILARITY_IN_CLOSENESS = 0.7
# A rater counts half with this many times the foreseeable overlap.
_HALF_PLAUSIBLE, _PLAUSIBLE_POWER = 1.25, 4

# The seconds from the query's time at which a rating counts half.
_HALF_NEAR = 300.0
_HALF_AGES = (
    (features.LAST_SECONDS, 8.0),
    (features.LAST_MINUTE, 60.0),
    (features.THIS_SITTING, 1_000.0),
    (features.THIS_SEASON, 5_000_000.0),
)


@inlined
def _similar(similarity: float) -> float:
    return float(_SIMILAR_SCALE * max(similarity, 0.0) ** _SIMILAR_POWER)


@inlined
def _closeness(affinity: float, similarity: float) -> float:
    return max(affinity + _SIMILARITY_IN_CLOSENESS * similarity, 0.0)


@inner
def weigh_by_age(rated: Side, age: Floats) -> None:
    """The views that no item changes. `age` is in seconds, and is left holding the nearness."""
    for view, half in _HALF_AGES:
        weight = weights_of(rated, view)
        for k in range(len(weight)):
            weight[k] = squash(half * half, age[k] * age[k])
    for k in range(rated.size):
        age[k] = squash(_HALF_NEAR, age[k])


@inner
def weigh_items(rated: Side, nearness: Floats) -> None:
    size, similarity, affinity = rated.size, rated.similarity, rated.affinity
    weight = weights_of(rated, features.SIMILAR_ITEMS)
    for k in range(size):
        weight[k] = _similar(similarity[k])
    weight = weights_of(rated, features.CO_RATED)
    for k in range(size):
        weight[k] = _CO_RATED_SCALE * affinity[k] ** 2
    weight = weights_of(rated, features.CLOSE_ITEMS)
    for k in range(size):
        weight[k] = (
            _CLOSE_ITEMS_SCALE * _closeness(affinity[k], similarity[k]) ** _CLOSE_ITEMS_POWER
        )
    weight = weights_of(rated, features.RECENT_CO_RATED)
    for k in range(size):
        weight[k] = _RECENT_CO_RATED_SCALE * affinity[k] ** 2 * nearness[k]


@inner
def weigh_like_items(rated: Side, item: int, cosine: Floats, fade: float) -> None:
    weight, items = weights_of(rated, features.LIKE_ITEMS), rated.fetched.partner
    for k in range(len(weight)):
        weight[k] = (items[k] != item) * fade * _LIKE_ITEMS_SCALE * cosine[k] ** _LIKE_ITEMS_POWER


@inner
def weigh_users(raters: Side) -> None:
    size, similarity, affinity = raters.size, raters.similarity, raters.affinity
    weight = weights_of(raters, features.SIMILAR_USERS)
    for k in range(size):
        weight[k] = _similar(similarity[k])
    weight = weights_of(raters, features.CLOSE_USERS)
    for k in range(size):
        weight[k] = (
            _CLOSE_USERS_SCALE * _closeness(affinity[k], similarity[k]) ** _CLOSE_USERS_POWER
        )


@inner
def weigh_plausible(raters: Side, is_compared: Flags, rated: Side, all_ratings: int) -> None:
    """Real users choose items roughly by popularity, so their overlap with this one is foreseeable.

    A profile filled at random falls short of it, which shows even in data without times.
    """
    weight = weights_of(raters, features.PLAUSIBLE)
    sizes, overlap = raters.fetched.partner_size, raters.fetched.overlap
    chance = rated.fetched.partner_sizes / all_ratings
    crowding = chance / max(rated.size, 1)
    for k in range(len(weight)):
        room = 1 + chance + crowding * sizes[k]
        met, foreseen = (overlap[k] + 1) * room, _HALF_PLAUSIBLE * (chance * sizes[k] + room)
        weight[k] = is_compared[k] * squash(met**_PLAUSIBLE_POWER, foreseen**_PLAUSIBLE_POWER)
