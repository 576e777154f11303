"""A profile as lists use it: its items from new to old, with what the user did with each."""

import math

import numpy as np

from ...state.compile.jit import inlined, inner
from ...state.compile.prefetch import prefetch_each
from ...state.compile.struct import Codes, Flags, Floats, Ints, Struct
from ...state.reading.profile import History, Profile, time_at
from ...state.reading.workspace import Workspace
from ...state.tables.log import action_of
from .events import Events, combined, holder_count, weight_of
from .histories import SLOTS, Tally, clear_tally, meet
from .holders import Holders

MOST_OWN = 1_024
MOST_SEEDS = 64
MOST_REPEATS = 20
"""More events than this for one item count for no more."""
_MOST_EVENTS = 16_384
"""Of each kind."""
_HALF_RANK, _UNTIMED_HALF_RANK = 7.0, 100.0
# Events that came without times are a microsecond apart, in an order that may mean nothing.
_UNTIMED_SECONDS = 1e-4
_LATEST_HALF_RANK = 1.5
_LATELY_DECAY = 0.75
_HALF_HABIT_AGE = 20


class Taste(Struct):
    """The user's own items take the tally's first slots, up to `size`.

    A moment is all that they did at one time, and an age is a number of moments before the last.
    """

    size: int
    events: int
    ratings: int
    moments: int
    last_basket: int
    is_untimed: int
    """The moments are apart only by their order of arrival."""
    is_broad: int
    """It has ratings or no order, so that its latest items tell less and a search reads more."""
    lately_total: float
    habit_total: float

    weight: Floats
    """By slot. The positive ones average 1."""
    count: Ints
    is_rated: Flags
    last_action: Codes
    last_age: Ints
    first_age: Ints
    lately: Floats
    habit: Floats
    """The item's events, with a fast and a slow decay by age."""
    rank: Floats
    """Among the liked items; those of one moment share the middle of their ranks."""
    recent: Floats
    latest: Floats
    """By slot: the weight, with a slow and a fast decay by rank. 0 unless the item is liked."""

    seeds: int
    seed: Codes
    """The slots of the newest liked items that somebody holds, from which searches start."""
    recent_total: float

    def __init__(self, workspace: Workspace) -> None:
        self.allocate(MOST_OWN + 1, "weight", "count", "is_rated", "last_action", "rank")
        self.allocate(MOST_OWN + 1, "last_age", "first_age", "lately", "habit", "recent")
        self.allocate(SLOTS, "latest")
        self.allocate(MOST_SEEDS, "seed")


@inner
def read_taste(taste: Taste, tally: Tally, holders: Holders, profile: Profile) -> None:
    """Starts the tally anew."""
    for history in profile.ratings, profile.interactions:
        end = history.start + history.size
        prefetch_each(history.time, history.entry[end - min(history.size, MOST_OWN) : end])
    clear_tally(tally)
    taste.latest[: taste.size + 1] = 0
    taste.size = taste.events = taste.ratings = taste.moments = taste.last_basket = 0
    taste.lately_total = taste.habit_total = 0.0
    rated, done = profile.ratings, profile.interactions
    rating, interaction, lately = rated.size - 1, done.size - 1, 1.0
    rating_time, interaction_time = _time_of(rated, rating), _time_of(done, interaction)
    instants = 0
    while max(rating_time, interaction_time) > -np.inf:
        moment = max(rating_time, interaction_time)
        while rating_time == moment:
            _note(taste, tally, holders.ratings, rated, rating, lately)
            rating, rating_time = rating - 1, _time_of(rated, rating - 1)
        while interaction_time == moment:
            _note(taste, tally, holders.interactions, done, interaction, lately)
            interaction, interaction_time = interaction - 1, _time_of(done, interaction - 1)
        instants += moment - max(rating_time, interaction_time) < _UNTIMED_SECONDS
        taste.lately_total += lately
        taste.habit_total += _habit_at(taste.moments)
        taste.moments += 1
        lately = lately * _LATELY_DECAY if taste.moments < MOST_OWN else 0.0
    taste.is_untimed = instants > 0 and 2 * instants >= taste.moments - 1
    taste.is_broad = taste.ratings > 0 or taste.is_untimed or taste.last_basket == taste.size > 1
    _rank(taste)
    _choose_seeds(taste, tally, holders.workspace)


@inlined
def _time_of(history: History, place: int) -> float:
    return time_at(history, place) if place >= max(history.size - _MOST_EVENTS, 0) else -np.inf


@inlined
def _habit_at(age: int) -> float:
    return 1 / (1 + age / _HALF_HABIT_AGE)


@inner
def _note(
    taste: Taste, tally: Tally, events: Events, history: History, place: int, lately: float
) -> None:
    item, value = history.item[history.start + place], history.value[history.start + place]
    if taste.size == MOST_OWN and not tally.slot_of[item]:
        return
    slot, age = int(meet(tally, item)), taste.moments
    weight = weight_of(events.weights, events.are_ratings, events.low, value)
    if slot > taste.size:
        taste.size, taste.last_age[slot], taste.last_action[slot] = slot, age, action_of(value)
        taste.weight[slot], taste.count[slot], taste.is_rated[slot] = weight, 0, False
        taste.lately[slot] = taste.habit[slot] = 0.0
        taste.last_basket += age == 0
    if events.are_ratings:
        taste.weight[slot], taste.is_rated[slot] = weight, True
    elif not taste.is_rated[slot]:
        taste.weight[slot] = combined(taste.weight[slot], weight)
    if taste.count[slot] < MOST_REPEATS:
        taste.events, taste.ratings = taste.events + 1, taste.ratings + events.are_ratings
        taste.count[slot], taste.first_age[slot] = taste.count[slot] + 1, age
        taste.lately[slot] += lately
        taste.habit[slot] += _habit_at(age)


@inner
def _rank(taste: Taste) -> None:
    """Also scales the weights."""
    first, liked, total = 1, 0, 0.0
    while first <= taste.size:
        end, earlier = first, liked
        while end <= taste.size and taste.last_age[end] == taste.last_age[first]:
            liked, total = liked + (taste.weight[end] > 0), total + max(taste.weight[end], 0.0)
            end += 1
        taste.rank[first:end] = earlier + max(liked - earlier - 1, 0) / 2
        first = end
    for slot in range(1, taste.size + 1):
        if taste.weight[slot] > 0:
            taste.weight[slot] *= liked / total


@inner
def _choose_seeds(taste: Taste, tally: Tally, workspace: Workspace) -> None:
    taste.seeds, taste.recent_total = 0, 0.0
    for slot in range(1, taste.size + 1):
        is_seed = taste.weight[slot] > 0 and holder_count(workspace, tally.item[slot]) > 0
        if is_seed and taste.seeds < MOST_SEEDS:
            taste.seed[taste.seeds] = slot
            taste.seeds += 1
    half_rank = _UNTIMED_HALF_RANK if taste.is_untimed else _HALF_RANK
    first_rank = taste.rank[taste.seed[0]] if taste.seeds else 0.0
    for slot in range(1, taste.size + 1):
        weight, rank = max(taste.weight[slot], 0.0), taste.rank[slot]
        if taste.count[slot] > 1:
            weight *= 1 + math.log(taste.count[slot]) / 2
        nearness = 1 / (1 + max(rank - first_rank, 0.0) / _LATEST_HALF_RANK)
        taste.recent[slot] = weight * (half_rank + first_rank) / (half_rank + rank)
        taste.latest[slot] = weight * nearness * math.sqrt(nearness)
    for slot in taste.seed[: taste.seeds]:
        taste.recent_total += taste.recent[slot]
