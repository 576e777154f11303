"""What the runs say of the listed items: who liked each, with which of the user's items."""

from typing import NamedTuple

import numpy as np

from ...state.compile.jit import inlined, inner, kernel
from ...state.compile.struct import Codes, Floats, Ints, Struct, Values
from ...state.log import action_of
from ...state.workspace import Workspace
from ..actions import participle_of
from .events import weight_of
from .histories import SLOTS, Runs, Tally, events_of_run
from .holders import Holders

LINKABLE = 32
"""Only the items in the first slots, which are the user's newest, are named in reasons."""
_BY_RATING = -1
_FIELDS = 5


class Link(NamedTuple):
    item: int
    """The user's item that tells most, or 0."""
    fans: int
    """The runs that like both, or without such an item those that like the listed one."""
    after: int
    """How many of them have the listed item later."""
    action: int
    """The strongest action that several of the listed item's fans took; -1 if they rated it."""
    all_fans: int


class Links(Struct):
    bit: Codes
    """By slot: the bit of an item that may be named."""
    row_of: Values
    """By slot: 1 + the item's place in the list. Both are zero between calls."""
    weight: Floats
    """By bit: how much the item matters to the user; 0 if it must not be named."""

    both: Values
    after: Values
    """At `row * LINKABLE + bit`. Row 0 of `both` counts all runs."""
    telling: Floats
    strongest: Floats
    """At `2 * row`: the two highest weights among the item's fans."""
    actions: Ints
    found: Ints
    """At `place * _FIELDS`: a `Link`."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.runs, self.tally = workspace.derived(Runs), workspace.derived(Tally)
        self.holders = workspace.derived(Holders)
        self.allocate(SLOTS, "bit", "row_of")
        self.allocate(LINKABLE, "weight")

    def of(self, items: Codes, weights: Floats, unit: float) -> list[Link]:
        """`weights` is by slot, for the user's items. The runs' weights are in this `unit`."""
        rows = len(items) + 1
        if len(self.actions) < 2 * rows:
            self.allocate(rows * LINKABLE, "both", "after", "telling")
            self.allocate(2 * rows, "strongest", "actions")
            self.allocate(rows * _FIELDS, "found")
        _find(self, self.runs, self.tally, self.holders, items, weights, unit)
        fields = self.found[: len(items) * _FIELDS].reshape(-1, _FIELDS)
        return list(map(Link._make, fields.tolist()))

    def shares(self, place: int) -> list[tuple[int, float, float]]:
        """For a listed item, the user's items that bear on it, most telling first.

        With each: the share of its fans who like the listed item, and its share of the telling.
        """
        row = slice((place + 1) * LINKABLE, (place + 2) * LINKABLE)
        telling, both, items = self.telling[row], self.both[row], self.tally.item[1:]
        bits = np.argsort(-telling, kind="stable")[: np.count_nonzero(telling)].tolist()
        return [
            (
                int(items[bit]),
                float(both[bit] / self.both[bit]),
                float(telling[bit] / telling.sum()),
            )
            for bit in bits
        ]

    def participle(self, link: Link) -> str | None:
        """Such as "bought". None if its fans rated it."""
        is_rated = link.action == _BY_RATING
        return None if is_rated else participle_of(self.workspace.actions.names[link.action])


@kernel
def _find(
    links: Links,
    runs: Runs,
    tally: Tally,
    holders: Holders,
    items: Codes,
    weights: Floats,
    unit: float,
) -> None:
    rows, hidden = len(items) + 1, holders.workspace.catalogue.hidden
    links.both[: rows * LINKABLE], links.after[: rows * LINKABLE] = 0, 0
    links.strongest[: 2 * rows], links.actions[: 2 * rows], links.found[: rows * _FIELDS] = 0, 0, 0
    for slot in range(1, LINKABLE + 1):
        may_be_named = slot < len(weights) and weights[slot] > 0 and not hidden[tally.item[slot]]
        links.weight[slot - 1] = weights[slot] if may_be_named else 0.0
        links.bit[slot] = int(may_be_named) << (slot - 1)
    for place in range(len(items)):
        links.row_of[tally.slot_of[items[place]]] = place + 1
    for run in range(runs.count):
        _count_run(links, runs, holders, run, unit)
    for place in range(len(items)):
        slot = tally.slot_of[items[place]]
        links.row_of[slot] = 0
        _choose(links, tally, place, slot)


@inner
def _count_run(links: Links, runs: Runs, holders: Holders, run: int, unit: float) -> None:
    events, slots, weight = events_of_run(holders, runs, run), runs.slot, runs.weight
    bit, row_of, least = links.bit, links.row_of, events.liked_above / unit
    liked = earlier = 0
    for place in range(runs.start[run], runs.start[run + 1]):
        liked |= bit[slots[np.uint64(place)]] * (weight[np.uint64(place)] > least)
    _count_bits(liked, links.both)
    for place in range(runs.start[run], runs.start[run + 1]):
        slot = slots[np.uint64(place)]
        row = row_of[slot]
        if row and weight[place] > least:
            _count_bits(liked, links.both[row * LINKABLE :])
            _count_bits(liked & earlier, links.after[row * LINKABLE :])
            links.found[row * _FIELDS - 1] += 1
            _note_action(links, runs, holders, run, place, row)
        earlier |= bit[slot]


@inlined
def _count_bits(bits: int, counts: Values) -> None:
    for bit in range(LINKABLE):
        counts[bit] += bits >> bit & 1


@inner
def _note_action(links: Links, runs: Runs, holders: Holders, run: int, last: int, row: int) -> None:
    events, action, strength = events_of_run(holders, runs, run), _BY_RATING, 0.0
    values = events.pairs.by_user.value[runs.source[run] + runs.start[run] :]
    slots = runs.slot[runs.start[run] : last + 1]
    for step in range(len(slots) - 1, -1, -1):
        if slots[step] == slots[-1]:
            weight = weight_of(events.weights, events.are_ratings, events.low, values[step])
            if weight > strength:
                action = _BY_RATING if events.are_ratings else action_of(values[step])
                strength = weight
            if events.are_ratings:
                break
    strongest, actions = links.strongest[2 * row :], links.actions[2 * row :]
    if strength > strongest[0]:
        strongest[1], actions[1] = strongest[0], actions[0]
        strongest[0], actions[0] = strength, action
    elif strength > strongest[1]:
        strongest[1], actions[1] = strength, action


@inner
def _choose(links: Links, tally: Tally, place: int, slot: int) -> None:
    row, found, best = place + 1, links.found[place * _FIELDS :], 0.0
    found[1] = found[4]
    found[3] = links.actions[2 * row + 1 if links.strongest[2 * row + 1] else 2 * row]
    for bit in range(LINKABLE):
        cell = row * LINKABLE + bit
        count = links.both[cell] if bit + 1 != slot else 0
        links.telling[cell] = links.weight[bit] * count * count / max(links.both[bit], 1)
        if links.telling[cell] > best:
            best = links.telling[cell]
            found[0], found[1], found[2] = tally.item[bit + 1], count, links.after[cell]
