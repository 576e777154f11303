"""Ratings and interactions in one form: each event has a weight, negative for a dislike."""

import math
from collections.abc import Sequence

import numpy as np

from ...state.compile.jit import inlined, inner
from ...state.compile.struct import Floats, Struct
from ...state.data import MOST_ACTIONS
from ...state.reading.workspace import Workspace
from ...state.tables.adjacency import others_of, values_of
from ...state.tables.log import action_of, count_of
from ...state.tables.pairs import Pairs
from ...state.tables.vocabulary import NOBODY
from ..actions import strength_of
from ..bursts.guard import Guard, guard_of

NEUTRAL_RATING = 0.4
"""A rating at this share of the scale is neither praise nor a dislike."""
TOP_RATING_WEIGHT = 4.0
"""In views."""
_MIDDLE_RATING_WEIGHT = TOP_RATING_WEIGHT * math.sqrt((0.5 - NEUTRAL_RATING) / (1 - NEUTRAL_RATING))
# More than single precision adds to a weight, and less than a hundredth does on the widest scale.
_ROUNDING = 5e-7
_WEIGHT_PER_LOG_COUNT = 0.25
_LOOKED_BACK_EVENTS = 256


class Events(Struct):
    """The ratings, or the interactions."""

    pairs: Pairs
    guard: Guard
    has_suspects: int
    """This query has found users whom a burst discredits."""
    are_ratings: int
    weights: Floats
    """By a rating's hundredths above `low`, or by action."""
    has_neutral_actions: int
    """Some action may have the strength 0, as an impression does."""
    low: int
    liked_above: float
    """The weight that an event must pass for a reason to call it liked."""


def rating_events(workspace: Workspace) -> Events:
    events, steps = Events(), int(workspace.high - workspace.low)
    events.pairs, events.are_ratings, events.low = workspace.ratings, True, int(workspace.low)
    events.guard = guard_of(workspace, workspace.ratings)
    above = np.arange(steps + 1) / steps - NEUTRAL_RATING
    praise = TOP_RATING_WEIGHT * np.sqrt(np.abs(above) / (1 - NEUTRAL_RATING))
    events.weights = np.where(above > 0, praise, above / NEUTRAL_RATING)
    events.liked_above = _MIDDLE_RATING_WEIGHT * (1 + _ROUNDING)
    return events


class Strengths:
    """Keeps the weights of the workspace's interactions up with its actions."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._known = workspace, 0
        self.has_dislikes = False
        self.events = Events()
        self.events.pairs = workspace.interactions
        self.events.guard = guard_of(workspace, workspace.interactions)
        self.events.allocate(MOST_ACTIONS, "weights")

    def follow(self) -> None:
        actions = self._workspace.actions
        for code in range(self._known, len(actions)):
            self._set(code, actions.names[code])
        self._known = len(actions)

    def codes_of(self, names: Sequence[str]) -> list[int]:
        """For a session. An action that was never stored borrows a spare code for this query."""
        actions, spare = self._workspace.actions, iter(range(self._known, MOST_ACTIONS))
        codes = {name: actions.find(name) or next(spare, NOBODY) for name in dict.fromkeys(names)}
        for name, code in codes.items():
            if code >= self._known:
                self._set(code, name)
        return [codes[name] for name in names]

    def _set(self, code: int, name: str) -> None:
        self.events.weights[code] = strength = strength_of(name, self._workspace.settings.actions)
        self.has_dislikes |= strength < 0
        self.events.has_neutral_actions |= strength == 0


@inlined
def weight_of(weights: Floats, are_ratings: int, low: int, value: int) -> float:
    """Takes the fields of `Events`, which a hot loop has read beforehand."""
    if are_ratings:
        return float(weights[np.uint32(value - low)])
    strength, count = float(weights[action_of(value)]), count_of(value)
    if count == 1:
        return strength
    # A repeat adds no more than that of a view, or one event could outweigh hundreds of users.
    return strength + max(min(strength, 1.0), -1.0) * _WEIGHT_PER_LOG_COUNT * math.log(count)


@inlined
def combined(later: float, earlier: float) -> float:
    """One user's weight for an item: the strongest. Only a stronger action undoes a dislike."""
    return later if (later < 0) | (later > abs(earlier)) else earlier


@inner
def weight_in_history(events: Events, user: int, item: int) -> float:
    """The user's weight for the item, from their newest events."""
    items, values = others_of(events.pairs.by_user, user), values_of(events.pairs.by_user, user)
    weight = 0.0
    for place in range(len(items) - 1, max(len(items) - _LOOKED_BACK_EVENTS, 0) - 1, -1):
        if items[place] == item:
            earlier = weight_of(events.weights, events.are_ratings, events.low, values[place])
            weight = combined(weight, earlier)
    return weight


@inner
def holders_up_to(pairs: Pairs, item: int, time: float) -> int:
    """How many of the item's holders have this time or an earlier one."""
    first, low, high = pairs.by_item.start[item], 0, int(pairs.by_item.size[item])
    entries, times = pairs.by_item.entry, pairs.log.time
    if time >= pairs.log.newest or not high or times[entries[first + high - 1]] <= time:
        return high
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if times[entries[first + middle]] <= time else (low, middle)
    return low


@inner
def holders_between(pairs: Pairs, item: int, start: float, end: float) -> int:
    before = holders_up_to(pairs, item, start) if start > -np.inf else 0
    return holders_up_to(pairs, item, end) - before


@inlined
def around(place: int, most: int, size: int) -> tuple[int, int]:
    """The start and end of `most` places out of `size`, centred on this one where they can be."""
    end = min(size, max(place + most // 2, most))
    return max(end - most, 0), end


@inlined
def holder_count(workspace: Workspace, item: int) -> int:
    return int(workspace.ratings.by_item.size[item] + workspace.interactions.by_item.size[item])
