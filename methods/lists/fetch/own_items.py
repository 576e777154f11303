"""Round 1: the user's own items from new to old, with what they did with each."""

import math

import numpy as np

from ....state.compile.jit import inlined, inner
from ....state.compile.prefetch import prefetch_each
from ....state.compile.struct import Codes, Flags, Floats, Ints, Struct
from ....state.reading.profile import History, Profile, time_at
from ....state.tables.adjacency import copy
from ....state.tables.log import action_of
from .events import Events, combined, user_count, weight_of, weight_unless_undone
from .local_ids import MOST_ITEMS, LocalIds, clear_ids, local_id
from .reader import Reader

MOST_OWN = 1_024
MOST_SEEDS = 64
MOST_REPEATS = 20
"""More events than this for one item count for no more."""
SESSION_PAUSE = 30 * 60
"""A longer pause, in seconds, ends a session."""
UNTIMED_SECONDS = 1e-4
"""Events that came without times are closer than this, in an order that may mean nothing."""
_MOST_EVENTS = 16_384
"""Of each kind."""
_MOST_ONLY_SHOWN = 256
"""Impressions bring in no further item once there are this many, or they would be all there is."""
_HALF_RANK, _UNTIMED_HALF_RANK = 7.0, 100.0
_LATEST_HALF_RANK = 1.5
_HALF_HABIT_AGE = 20


class OwnItems(Struct):
    """They take the first local ids, up to `size`; last come those that the user was only shown.

    A basket is all that the user did at one time, be it one click. An age is a number of baskets
    before the last.
    """

    size: int
    chosen: int
    """How many of them have an event that counts."""
    events: int
    ratings: int
    baskets: int
    last_basket: int
    """Its number of items."""
    session_size: int
    """The first so many items are of the session at hand."""
    has_earlier_sessions: int
    is_untimed: int
    """The baskets are apart only by their order of arrival."""
    is_broad: int
    """It has ratings or no order, so that its latest items tell less and a search reads more."""
    habit_total: float

    event_item: Codes
    event_age: Ints
    event_time: Floats
    event_weight: Floats
    """By event that counts, from new to old."""

    weight: Floats
    """By local id. The positive ones average 1."""
    count: Ints
    impressions: Ints
    """Since the user last did anything with it."""
    is_rated: Flags
    undone: Ints
    last_action: Codes
    last_age: Ints
    first_age: Ints
    habit: Floats
    """The item's events, with a slow decay by age."""
    rank: Floats
    """Among the liked items; those of one basket share the middle of their ranks."""
    recent: Floats
    latest: Floats
    """The weight, with a slow and a fast decay by rank. 0 unless the item is liked."""

    seeds: int
    seed: Codes
    """The newest liked items that have users, from which searches start."""
    seed_total: float
    """The sum of their `recent`."""
    old_code: Codes
    """Scratch."""

    def __init__(self) -> None:
        self.allocate(MOST_OWN * MOST_REPEATS, "event_item", "event_age", "event_time")
        self.allocate(MOST_OWN * MOST_REPEATS, "event_weight")
        self.allocate(MOST_OWN + 1, "weight", "count", "impressions", "is_rated", "undone")
        self.allocate(
            MOST_OWN + 1, "last_action", "last_age", "habit", "rank", "recent", "old_code"
        )
        self.allocate(MOST_OWN + 1, "first_age")
        self.allocate(MOST_ITEMS, "latest")
        self.allocate(MOST_SEEDS, "seed")


@inlined
def is_own(own: OwnItems, item: int) -> bool:
    """Whether the user did more with the item of this local id than be shown it."""
    return bool(item <= own.size and own.count[item] > 0)


@inner
def clear_own_items(own: OwnItems) -> None:
    own.latest[: own.size + 1] = 0
    own.size = own.chosen = own.events = own.ratings = own.baskets = own.last_basket = 0
    own.habit_total = 0.0


@inner
def read_own_items(own: OwnItems, items: LocalIds, reader: Reader, profile: Profile) -> None:
    """Starts the local ids of items anew."""
    rated, done = profile.ratings, profile.interactions
    for history in rated, done:
        end = history.start + history.size
        prefetch_each(history.time, history.entry[end - min(history.size, MOST_OWN) : end])
    clear_ids(items)
    _read_events(own, items, reader, profile)
    if reader.interactions.has_neutral_actions:
        _number_chosen_first(own, items)
        _read_events(own, items, reader, profile)
    _find_session(own, reader.time)
    own.is_broad = own.ratings > 0 or own.is_untimed or own.last_basket == own.chosen > 1
    _rank(own)
    _choose_seeds(own, items, reader)


@inner
def _number_chosen_first(own: OwnItems, items: LocalIds) -> None:
    """By their newest events that count: being shown an item must not make it the latest."""
    copy(items.code[: items.size], own.old_code)
    clear_ids(items)
    for item in own.event_item[: own.events]:
        local_id(items, own.old_code[item])
    for code in own.old_code[1 : own.size + 1]:
        local_id(items, code)


@inner
def _read_events(own: OwnItems, items: LocalIds, reader: Reader, profile: Profile) -> None:
    """Items that have local ids keep them."""
    rated, done = profile.ratings, profile.interactions
    clear_own_items(own)
    while own.size + 1 < items.size:
        _add_item(own)
    rating, interaction = rated.size - 1, done.size - 1
    rating_time, interaction_time = _time_of(rated, rating), _time_of(done, interaction)
    while max(rating_time, interaction_time) > -np.inf:
        time, events = max(rating_time, interaction_time), own.events
        while rating_time == time:
            _note(own, items, reader.ratings, rated, rating, time)
            rating, rating_time = rating - 1, _time_of(rated, rating - 1)
        while interaction_time == time:
            _note(own, items, reader.interactions, done, interaction, time)
            interaction, interaction_time = interaction - 1, _time_of(done, interaction - 1)
        if own.events > events:
            own.habit_total += _habit_at(own.baskets)
            own.baskets += 1


@inlined
def _add_item(own: OwnItems) -> None:
    own.size = item = own.size + 1
    own.count[item] = own.impressions[item] = own.is_rated[item] = own.undone[item] = 0
    own.weight[item], own.habit[item], own.last_age[item] = 0.0, 0.0, 0


@inlined
def _time_of(history: History, place: int) -> float:
    return time_at(history, place) if place >= max(history.size - _MOST_EVENTS, 0) else -np.inf


@inlined
def _habit_at(age: int) -> float:
    return 1 / (1 + age / _HALF_HABIT_AGE)


@inner
def _note(
    own: OwnItems, items: LocalIds, events: Events, history: History, place: int, time: float
) -> None:
    code, value = history.item[history.start + place], history.value[history.start + place]
    weight = weight_of(events.weights, events.are_ratings, events.low, value)
    is_impression = not (events.are_ratings or weight or events.undoes[action_of(value)])
    if not items.local[code] and own.size >= (_MOST_ONLY_SHOWN if is_impression else MOST_OWN):
        return
    item, age = local_id(items, code), own.baskets
    if item > own.size:
        _add_item(own)
    if events.are_ratings:
        own.weight[item], own.is_rated[item] = weight, True
    else:
        own.impressions[item] += is_impression and not own.count[item]
        weight, own.undone[item] = weight_unless_undone(events, value, own.undone[item])
        if not weight:
            return
        if not own.is_rated[item]:
            own.weight[item] = combined(own.weight[item], weight)
    if not own.count[item]:
        own.last_age[item], own.last_action[item] = age, action_of(value)
        own.chosen, own.last_basket = own.chosen + 1, own.last_basket + (age == 0)
    elif age == own.last_age[item] and not events.are_ratings and weight == own.weight[item]:
        own.last_action[item] = action_of(value)  # Of those at one time, the strongest.
    if own.count[item] < MOST_REPEATS:
        own.event_item[own.events], own.event_age[own.events] = item, age
        own.event_time[own.events], own.event_weight[own.events] = time, weight
        own.events, own.ratings = own.events + 1, own.ratings + events.are_ratings
        own.count[item], own.first_age[item] = own.count[item] + 1, age
        own.habit[item] += _habit_at(age)


@inner
def _find_session(own: OwnItems, now: float) -> None:
    """Also whether the events have times at all."""
    instants, later, is_in_session, own.session_size = 0, now, True, 0
    for event in range(own.events):
        pause = later - own.event_time[event]
        instants += event > 0 and 0 < pause < UNTIMED_SECONDS
        is_in_session &= pause <= SESSION_PAUSE
        if is_in_session:
            own.session_size = max(own.session_size, int(own.event_item[event]))
        later = own.event_time[event]
    own.is_untimed = instants > 0 and 2 * instants >= own.baskets - 1
    own.has_earlier_sessions = not is_in_session


@inner
def _rank(own: OwnItems) -> None:
    """Also scales the weights."""
    first, liked, total = 1, 0, 0.0
    while first <= own.size:
        end, earlier = first, liked
        while end <= own.size and own.last_age[end] == own.last_age[first]:
            liked, total = liked + (own.weight[end] > 0), total + max(own.weight[end], 0.0)
            end += 1
        own.rank[first:end] = earlier + max(liked - earlier - 1, 0) / 2
        first = end
    for item in range(1, own.size + 1):
        if own.weight[item] > 0:
            own.weight[item] *= liked / total


@inner
def _choose_seeds(own: OwnItems, items: LocalIds, reader: Reader) -> None:
    own.seeds, own.seed_total = 0, 0.0
    for item in range(1, own.size + 1):
        is_seed = own.weight[item] > 0 and user_count(reader.workspace, items.code[item]) > 0
        if is_seed and own.seeds < MOST_SEEDS:
            own.seed[own.seeds] = item
            own.seeds += 1
    half_rank = _UNTIMED_HALF_RANK if own.is_untimed else _HALF_RANK
    first_rank = own.rank[own.seed[0]] if own.seeds else 0.0
    for item in range(1, own.size + 1):
        weight, rank = max(own.weight[item], 0.0), own.rank[item]
        if weight and item <= own.session_size and own.has_earlier_sessions and not own.ratings:
            weight = max(weight, 1.0)  # Or old purchases would drown what is being looked at now.
        if own.count[item] > 1:
            weight *= 1 + math.log(own.count[item]) / 2
        nearness = 1 / (1 + max(rank - first_rank, 0.0) / _LATEST_HALF_RANK)
        own.recent[item] = weight * (half_rank + first_rank) / (half_rank + rank)
        own.latest[item] = weight * nearness * math.sqrt(nearness)
    for item in own.seed[: own.seeds]:
        own.seed_total += own.recent[item]
