"""Which of the user's own items may be offered again, and how readily."""

import numpy as np

from ....state.compile.jit import brief_kernel, inlined, inner
from ....state.compile.struct import Flags, Floats, Struct
from ....state.data import MOST_ACTIONS
from ....state.reading.profile import Profile, items_of, values_in
from ....state.tables.log import action_of
from ...actions import CARTS, PURCHASES
from ..fetch.events import Events, weight_unless_undone
from ..fetch.own_items import MOST_OWN, is_own
from ..fetch.sample import Sample
from .filters import Filter, bar_item

BARRED, ALLOWED, AS_THE_STREAM = range(3)
REPEATS = {False: BARRED, True: ALLOWED, None: AS_THE_STREAM}
"""By what a query says."""
USUAL_REPEATS = 0.06
"""Where users come back less often than this, the user's own items are held back."""
_ACTION_PRIOR = 0.2
_VOTING_HISTORIES = 48
_MOST_SEARCHED = 16_384


class Repeats(Struct):
    """Each neighbour has one vote, so that no user can make a stream seem to repeat."""

    size: int
    readiness: Floats
    """By local id up to `size`: from 0, barred, to 1, offered without reserve."""
    offers_own: int

    votes: int
    share: float
    immediate_share: float
    """Of the neighbours' events: those whose item came again later, and came again at once."""
    returners: Floats
    """By local id up to `size`: how often the neighbours came back to it."""
    action_share: Floats
    action_repeats: Floats
    """By action: its share of each history, and that of its events which were followed up."""

    def __init__(self) -> None:
        self.allocate(MOST_OWN + 2, "readiness", "returners")
        self.allocate(MOST_ACTIONS, "action_share", "action_repeats")


@inlined
def readiness_of(repeats: Repeats, item: int) -> float:
    return 1.0 if item > repeats.size else float(repeats.readiness[item])


@inner
def set_readiness(repeats: Repeats, sample: Sample, rule: int) -> None:
    """Unless the query says, it follows how often others came back after the same action."""
    own, repeats.size, repeats.offers_own = sample.own, sample.own.size, False
    _count_votes(repeats, sample)
    own_share = 1 - own.chosen / own.events if own.events else 0.0
    overall = (repeats.share * repeats.votes + own_share) / (repeats.votes + 1)
    for item in range(1, own.size + 1):
        action, readiness = own.last_action[item], 1.0
        if is_own(own, item):
            if rule == BARRED or own.is_rated[item] or own.weight[item] < 0:
                readiness = 0.0
            elif rule == AS_THE_STREAM:
                followed_up = repeats.action_repeats[action] + _ACTION_PRIOR * overall
                rate = followed_up / (repeats.action_share[action] + _ACTION_PRIOR)
                readiness = min(rate / USUAL_REPEATS, 1.0) ** 2
            repeats.offers_own |= readiness > 0
        repeats.readiness[item] = readiness


@inner
def _count_votes(repeats: Repeats, sample: Sample) -> None:
    histories, strengths = sample.neighbours.histories, sample.reader.interactions.weights
    items, not_own, share, immediate_share = histories.item, repeats.size + 1, 0.0, 0.0
    action_share, action_repeats = repeats.action_share, repeats.action_repeats
    action_share[:], action_repeats[:], repeats.returners[:not_own] = 0, 0, 0
    repeats.votes = 0
    for nth in range(min(histories.count, _VOTING_HISTORIES)):
        if histories.are_ratings[nth]:
            continue
        start, end = histories.start[nth], histories.start[nth + 1]
        vote, repeats.votes = 1 / (end - start), repeats.votes + 1
        for index in range(start, end):
            place, action = np.uint64(index), action_of(histories.value[np.uint64(index)])
            is_repeated = histories.is_followed_up[place] * (strengths[action] != 0)
            action_share[action] += vote
            action_repeats[action] += vote * is_repeated
            share += vote * is_repeated
            is_next_same = (index + 1 < end) & (items[place] == items[np.uint64(index + 1)])
            immediate_share += vote * is_repeated * is_next_same
            repeats.returners[np.uint64(min(items[place], not_own))] += is_repeated
    repeats.share = share / max(repeats.votes, 1)
    repeats.immediate_share = immediate_share / max(repeats.votes, 1)


@inner
def bar_for_repeats(
    allowed: Filter, sample: Sample, profile: Profile, rule: int, session_steps: int
) -> None:
    """What the ranking must not list, however far back in the profile it lies."""
    events, items = sample.reader.interactions, items_of(profile.interactions)
    values = values_in(profile.interactions)
    bar_seen(allowed, events, profile, rule != BARRED)
    if rule != AS_THE_STREAM:
        return
    for k in range(len(items)):
        action, item = action_of(values[k]), sample.items.local[items[k]]
        if not 0 < item <= sample.own.size:
            # It lies too far back to be among the own items, and would pass for new to the user.
            is_barred = events.weights[action] != 0
        else:
            is_at_hand = k >= len(items) - session_steps and is_own(sample.own, item)
            group = events.group[action] & (CARTS | PURCHASES)
            is_barred = (
                is_at_hand and group != 0 and not _is_followed(profile, k, events.undoes, group)
            )
        if is_barred:
            bar_item(allowed, items[k])


@brief_kernel
def bar_seen(allowed: Filter, events: Events, profile: Profile, allows_repeats: bool) -> None:
    """What the user has rated, disliked or returned; without repeats, all that they have chosen.

    Being shown an item bars nothing.
    """
    for item in items_of(profile.ratings):
        bar_item(allowed, item)
    items, values = items_of(profile.interactions), values_in(profile.interactions)
    for k in range(len(items)):
        action = action_of(values[k])
        strength = events.weights[action]
        is_returned = events.undoes[action] == PURCHASES and not (
            _is_followed(profile, k, events.group, PURCHASES) or _keeps_some(events, profile, k)
        )
        if strength < 0 or is_returned or (strength and not allows_repeats):
            bar_item(allowed, items[k])


@inner
def _keeps_some(events: Events, profile: Profile, place: int) -> bool:
    """Of what they had bought of the item by the return at this place."""
    items, values, undone = items_of(profile.interactions), values_in(profile.interactions), 0
    for earlier in range(place, max(place - _MOST_SEARCHED, -1), -1):
        if items[earlier] == items[place]:
            weight, undone = weight_unless_undone(events, values[earlier], undone)
            if weight and events.group[action_of(values[earlier])] == PURCHASES:
                return True
    return False


@inner
def _is_followed(profile: Profile, place: int, by_action: Flags, group: int) -> bool:
    """By an interaction with the same item, whose action has this group in `by_action`."""
    items, values = items_of(profile.interactions), values_in(profile.interactions)
    for later in range(place + 1, min(len(items), place + _MOST_SEARCHED)):
        if items[later] == items[place] and by_action[action_of(values[later])] == group:
            return True
    return False
