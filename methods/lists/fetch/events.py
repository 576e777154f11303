"""Ratings and interactions in one form: each event has a weight, negative for a dislike."""

import math
from collections.abc import Sequence

import numpy as np

from ....state.compile.jit import inlined, inner
from ....state.compile.struct import Flags, Floats, Struct
from ....state.data import MOST_ACTIONS
from ....state.reading.workspace import Workspace
from ....state.tables.adjacency import start_of
from ....state.tables.fetcher import RATERS_UP_TO, VISITORS_UP_TO, fetch, want
from ....state.tables.log import action_of, count_of
from ....state.tables.pairs import Pairs
from ....state.tables.vocabulary import NOBODY
from ...actions import PARTICIPLES, PURCHASES, meaning_of
from ...bursts.guard import Guard, guard_of

NEUTRAL_RATING = 0.4
"""A rating at this share of the scale is neither praise nor a dislike."""
TOP_RATING_WEIGHT = 4.0
"""In views."""
_MIDDLE_RATING_WEIGHT = TOP_RATING_WEIGHT * math.sqrt((0.5 - NEUTRAL_RATING) / (1 - NEUTRAL_RATING))
# More than single precision adds to a weight, and less than a hundredth does on the widest scale.
_ROUNDING = 5e-7
LEAST_LIKED_RATING_WEIGHT = _MIDDLE_RATING_WEIGHT * (1 + _ROUNDING)
"""A reason calls only a rating above the middle of the scale a liking."""
_WEIGHT_PER_LOG_COUNT = 0.25
_BLOCK = 64
_RETURNED_UNIT = 8
"""Above the bits of the actions' groups."""


class Events(Struct):
    """The ratings, or the interactions."""

    pairs: Pairs
    guard: Guard
    has_suspects: int
    """This query has found users to leave out."""
    flood_start: float
    flood_end: float
    """It found too many to mark between these times, so nobody then counts."""
    are_ratings: int
    low: int
    weights: Floats
    """By a rating's hundredths above `low`, or by action."""

    group: Flags
    undoes: Flags
    participle: Flags
    """By action: see `actions.Meaning`. A participle is a place in `PARTICIPLES`."""
    has_neutral_actions: int
    """Some action may have the strength 0, or undo another. It only spares work: it stays set
    when such events are gone, so no answer may depend on it."""


def rating_events(workspace: Workspace) -> Events:
    events, steps = Events(), int(workspace.high - workspace.low)
    events.pairs, events.are_ratings, events.low = workspace.ratings, True, int(workspace.low)
    events.guard = guard_of(workspace, workspace.ratings)
    above = np.arange(steps + 1) / steps - NEUTRAL_RATING
    praise = TOP_RATING_WEIGHT * np.sqrt(np.abs(above) / (1 - NEUTRAL_RATING))
    events.weights = np.where(above > 0, praise, above / NEUTRAL_RATING)
    return events


class ActionTable:
    """Keeps the meanings in the workspace's `Events` of interactions up with its actions."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._known = workspace, 0
        self.events = Events()
        self.events.pairs = workspace.interactions
        self.events.guard = guard_of(workspace, workspace.interactions)
        self.events.allocate(MOST_ACTIONS, "weights", "group", "undoes", "participle")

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
        events, meaning = self.events, meaning_of(name, self._workspace.settings.actions)
        events.weights[code], events.group[code] = meaning.strength, meaning.group
        events.undoes[code] = meaning.undoes
        events.participle[code] = PARTICIPLES.index(meaning.participle)
        events.has_neutral_actions |= meaning.strength == 0 or meaning.undoes != 0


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
def weight_unless_undone(events: Events, value: int, undone: int) -> tuple[float, int]:
    """For one user's interactions with one item, read from new to old.

    `undone` has what the later ones cancel: the groups as bits, and above those the returned units
    that no purchase has accounted for yet. Returns it too, as it is after this one.
    """
    action, units = action_of(value), int(count_of(value)) * _RETURNED_UNIT
    is_undone = (events.group[action] & undone) != 0
    if events.group[action] == PURCHASES:
        is_undone = units <= undone
        undone = undone - units if is_undone else undone % _RETURNED_UNIT
    undoes = int(events.undoes[action])
    undone = undone + units if undoes == PURCHASES else undone | undoes
    return 0.0 if is_undone else weight_of(events.weights, False, 0, value), undone


@inlined
def combined(later: float, earlier: float) -> float:
    """One user's weight for an item: the strongest. Only a stronger action undoes a dislike."""
    return later if (later < 0) | (later > abs(earlier)) else earlier


@inner
def last_place_of(pairs: Pairs, item: int, start: int, end: int) -> int:
    """The last index from `start` to before `end` in the `by_user` columns with the item, or -1."""
    others = pairs.by_user.other
    while end > start:
        block, steps = others[max(end - _BLOCK, start) : end], np.uint32(0)
        for step in range(len(block)):  # Vectorises, as a loop with an exit would not.
            steps = max(steps, np.uint32((step + 1) * (block[step] == np.uint32(item))))
        end -= len(block)
        if steps:
            return int(end + steps - 1)
    return -1


@inner
def choice_in_history(events: Events, user: int, item: int) -> tuple[float, float]:
    """The user's weight for the item, and the time of their newest event for it that has one.

    An item's list has only each user's newest event, but an impression replaces no purchase.
    """
    lists, weight, time, undone = events.pairs.by_user, 0.0, -np.inf, 0
    start = start_of(lists, user)
    place = last_place_of(events.pairs, item, start, start + lists.size[user])
    while place >= 0:
        earlier, undone = weight_unless_undone(events, lists.value[place], undone)
        weight = combined(weight, earlier)
        if earlier:
            time = max(time, events.pairs.log.time[lists.entry[place]])
        place = last_place_of(events.pairs, item, start, place)
    return weight, time


@inner
def users_up_to(pairs: Pairs, item: int, time: float) -> int:
    """How many of the item's users have this time or an earlier one."""
    first, low, high = pairs.by_item.start[item], 0, int(pairs.by_item.size[item])
    entries, times = pairs.by_item.entry, pairs.log.time
    if _is_unknown(pairs, item, time):
        if pairs.asked_time[item] != time:
            fetch(pairs.by_item.fetcher, _question_for(pairs), item, time)
        return int(pairs.users_by_then[item])
    if time >= pairs.log.newest or not high or times[entries[first + high - 1]] <= time:
        return high
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if times[entries[first + middle]] <= time else (low, middle)
    return low


@inlined
def want_users_up_to(pairs: Pairs, item: int, time: float) -> None:
    if _is_unknown(pairs, item, time) and pairs.asked_time[item] != time:
        want(pairs.by_item.fetcher, _question_for(pairs), item, time)


@inlined
def _is_unknown(pairs: Pairs, item: int, time: float) -> bool:
    """Then the item's shard searches its list, which spares fetching all of that."""
    return bool(pairs.by_item.remote and time < pairs.log.newest and pairs.by_item.missing[item])


@inlined
def _question_for(pairs: Pairs) -> int:
    return VISITORS_UP_TO if pairs.log.accumulates else RATERS_UP_TO


@inlined
def around(place: int, most: int, size: int) -> tuple[int, int]:
    """The start and end of `most` places out of `size`, centred on this one where they can be."""
    end = min(size, max(place + most // 2, most))
    return max(end - most, 0), end


@inlined
def user_count(workspace: Workspace, item: int) -> int:
    """An item's users are those who rated it, and those who interacted with it."""
    return int(workspace.ratings.by_item.size[item] + workspace.interactions.by_item.size[item])
