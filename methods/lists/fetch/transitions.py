"""Round 3, first part: the steps that others took just before and after the newest seeds."""

import numpy as np

from ....state.compile.jit import inlined, inner
from ....state.compile.prefetch import prefetch
from ....state.compile.struct import Ints, Singles, Struct
from ....state.tables.pairs import Pairs
from .events import Events, weight_of
from .histories import prefetch_header, prefetch_history, recent_place_of
from .item_users import ItemUsers, find_local_ids, read_active_users
from .local_ids import LocalIds, Locals, assign
from .own_items import OwnItems
from .reader import Reader, events_of, share_of

USERS_BY_SEED = (250, 80, 40, 40, 30, 30, 30)
STEPS_BEFORE, STEPS_AFTER = 5, 7
_MOST_ROWS = sum(USERS_BY_SEED) + len(USERS_BY_SEED)
_EVENTS_A_STEP = 12
"""Impressions are no steps. So many events are passed, on average, to find one."""


class Transitions(Struct):
    """`users` has a list for each of the newest seeds, and the other arrays follow its rows."""

    users: ItemUsers
    start: Ints
    middle: Ints
    """A row's steps go back from the seed from `start` on, and forward from `middle` on."""

    item: Locals
    weight: Singles
    """By step; 0 for a dislike."""
    anchor: Ints
    """Scratch, by row: the index of the seed in the state's `by_user` columns."""

    def __init__(self) -> None:
        self.users = ItemUsers(len(USERS_BY_SEED), _MOST_ROWS)
        self.allocate(_MOST_ROWS + 1, "start", "middle", "anchor")
        self.allocate(_MOST_ROWS * (STEPS_BEFORE + STEPS_AFTER) + 1, "item", "weight")


@inner
def read_transitions(
    steps: Transitions, own: OwnItems, items: LocalIds, overlapping: LocalIds, reader: Reader
) -> None:
    users, users.count = steps.users, 0
    for seed in range(min(own.seeds, len(USERS_BY_SEED))):
        code = items.code[own.seed[seed]]
        read_active_users(users, reader, code, share_of(reader, USERS_BY_SEED[seed]))
        for row in range(users.start[seed], users.start[seed + 1]):
            prefetch_header(
                events_of(reader, row < users.first_visitor[seed]).pairs, users.user[row]
            )
    for seed in range(users.count):
        code = items.code[own.seed[seed]]
        first, middle, end = users.start[seed], users.first_visitor[seed], users.start[seed + 1]
        for are_ratings in True, False:
            events = events_of(reader, are_ratings)
            rows = (first, middle) if are_ratings else (middle, end)
            _find_anchors(steps, events.pairs, code, rows[0], rows[1])
            for row in range(rows[0], rows[1]):
                _read_row(steps, items, events, row)
    find_local_ids(users, overlapping)


@inner
def _find_anchors(steps: Transitions, pairs: Pairs, item: int, first: int, end: int) -> None:
    """Each pass asks for the memory that the next one reads, so that the waits overlap."""
    users = steps.users.user
    for row in range(first, end):
        prefetch_history(pairs, users[row])
    for row in range(first, end):
        steps.anchor[row] = anchor = recent_place_of(pairs, users[row], item)
        prefetch(pairs.by_user.value, anchor - STEPS_BEFORE)
        prefetch(pairs.by_user.value, anchor + STEPS_AFTER)
        prefetch(pairs.by_user.other, anchor - STEPS_BEFORE)


@inlined
def _read_row(steps: Transitions, items: LocalIds, events: Events, row: int) -> None:
    lists, user, anchor = events.pairs.by_user, steps.users.user[row], steps.anchor[row]
    before = anchor - lists.start[user]
    after = lists.size[user] - before - 1
    if anchor < 0:
        before = after = 0
    middle = _walk(steps, items, events, steps.start[row], anchor, -1, before, STEPS_BEFORE)
    steps.middle[row] = middle
    steps.start[row + 1] = _walk(steps, items, events, middle, anchor, 1, after, STEPS_AFTER)


@inlined
def _walk(
    steps: Transitions,
    items: LocalIds,
    events: Events,
    step: int,
    anchor: int,
    direction: int,
    available: int,
    most: int,
) -> int:
    """Write up to `most` steps from `step` on, out of so many events. Returns the next free one."""
    others, values = events.pairs.by_user.other, events.pairs.by_user.value
    weights, are_ratings, low = events.weights, events.are_ratings, events.low
    size, end, skips = items.size, step + most, events.has_neutral_actions
    for distance in range(1, min(available, most * _EVENTS_A_STEP if skips else most) + 1):
        at = np.uint64(anchor + direction * distance)
        weight = weight_of(weights, are_ratings, low, values[at])
        if skips and (not weight or step == end):
            continue
        steps.item[np.uint64(step)], size = assign(items.local, items.code, size, others[at])
        steps.weight[np.uint64(step)], step = max(weight, 0.0), step + 1
    items.size = size
    return step
