"""What the runs say of the listed items: who liked each, with which of the user's items."""

from itertools import starmap

import msgspec
import numpy as np

from ...state.compile.jit import brief_kernel, inlined, inner
from ...state.compile.struct import Codes, Flags, Floats, Ints, Struct, Values
from ...state.reading.workspace import Workspace
from ...state.tables.log import action_of
from ..actions import participle_of
from .events import Events, weight_of
from .histories import MOST_EVENTS, SLOTS, Runs, Tally, events_of_run
from .holders import Holders

LINKABLE = 32
"""Only the items in the first slots, which are the user's newest, are named in reasons."""
_BY_RATING = -1
_FIELDS = 6
_ITEM, _FANS, _AFTER, _ACTION, _ALL_FANS, _SLOT = range(_FIELDS)
_RANKS, _IN_RUN = 3, 2
_BITS = (1 << np.arange(LINKABLE)).astype(np.uint32)


class Link(msgspec.Struct, gc=False):
    item: int
    """The user's item that tells most, or 0."""
    fans: int
    """The runs that like both, or without such an item those that like the listed one."""
    after: int
    """How many of them have the listed item later."""
    action: int
    """The strongest action that several of the listed item's fans took; -1 if they rated it."""
    all_fans: int
    slot: int
    """The listed item's, in the tally."""


class Links(Struct):
    bit: Codes
    """By slot: the bit of an item that may be named."""
    row_of: Values
    """By slot: 1 + the item's place in the list, or 0."""
    matters: Flags
    """By slot: it has a bit or a row."""
    places: Codes
    """Those of one run whose items matter, and then those of its listed items."""
    earlier: Codes
    """For each of the latter, the bits of the items before it."""
    weight: Floats
    """By bit: how much the item matters to the user; 0 if it must not be named."""

    both: Values
    after: Values
    """At `row * LINKABLE + bit`. Row 0 of `both` counts all runs."""
    telling: Floats
    strongest: Floats
    """At `_RANKS * row`: the two highest weights among the item's fans, and that in this run."""
    actions: Ints
    found: Ints
    """At `place * _FIELDS`: a `Link`."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.runs, self.tally = workspace.derived(Runs), workspace.derived(Tally)
        self.holders = workspace.derived(Holders)
        self.allocate(SLOTS, "bit", "row_of", "matters")
        self.allocate(MOST_EVENTS, "places", "earlier")
        self.allocate(LINKABLE, "weight")

    def of(self, items: Codes, weights: Floats, unit: float) -> list[Link]:
        """`weights` is by slot, for the user's items. The runs' weights are in this `unit`."""
        rows = len(items) + 1
        if len(self.actions) < _RANKS * rows:
            self.allocate(rows * LINKABLE, "both", "after", "telling")
            self.allocate(_RANKS * rows, "strongest", "actions")
            self.allocate(rows * _FIELDS, "found")
        _find(self, self.runs, self.tally, self.holders, items, weights, unit)
        fields = self.found[: len(items) * _FIELDS].reshape(-1, _FIELDS)
        return list(starmap(Link, fields.tolist()))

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


@brief_kernel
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
    links.strongest[: _RANKS * rows], links.actions[: _RANKS * rows] = 0, _BY_RATING
    links.found[: rows * _FIELDS] = 0
    for slot in range(1, LINKABLE + 1):
        may_be_named = slot < len(weights) and weights[slot] > 0 and not hidden[tally.item[slot]]
        links.weight[slot - 1] = weights[slot] if may_be_named else 0.0
        links.bit[slot], links.matters[slot] = int(may_be_named) << (slot - 1), may_be_named
    for place in range(len(items)):
        slot = tally.slot_of[items[place]]
        links.row_of[slot], links.matters[slot] = place + 1, True
    for run in range(runs.count):
        _count_run(links, runs, holders, run, unit)
    for place in range(len(items)):
        slot = tally.slot_of[items[place]]
        links.row_of[slot] = links.matters[slot] = 0
        _choose(links, tally, place, slot)


@inner
def _count_run(links: Links, runs: Runs, holders: Holders, run: int, unit: float) -> None:
    events, slots, weight = events_of_run(holders, runs, run), runs.slot, runs.weight
    bit, row_of, least = links.bit, links.row_of, events.liked_above / unit
    liked = earlier = count = listed = 0
    for place in range(runs.start[run], runs.start[run + 1]):
        links.places[np.uint64(count)] = place
        count += int(links.matters[slots[np.uint64(place)]])
    for place in links.places[:count]:
        slot, at = slots[place], np.uint64(listed)
        liked |= int(bit[slot]) * (weight[place] > least)
        links.places[at], links.earlier[at] = place, earlier
        earlier, listed = earlier | int(bit[slot]), listed + (row_of[slot] > 0)
    count_bits(liked, links.both, 0)
    for k, place in enumerate(links.places[:listed]):
        row, is_fan = row_of[slots[place]], weight[place] > least
        count_bits(liked * is_fan, links.both, row)
        count_bits(liked * is_fan & links.earlier[k], links.after, row)
        links.found[(row - 1) * _FIELDS + _ALL_FANS] += is_fan
        if holders.workspace.interactions.count:
            _note_action(links, events, runs.value[place], row)
            if is_fan:
                _rank_action(links, row)
            if not runs.returns[place]:
                links.strongest[_RANKS * row + _IN_RUN] = 0.0


@inlined
def count_bits(bits: int, counts: Values, row: int) -> None:
    """Add each of `LINKABLE` bits to its count in this row."""
    first, low_bits = np.uint32(row * LINKABLE), np.uint32(bits)
    for bit in range(LINKABLE):
        counts[first + bit] += (low_bits & _BITS[bit]) != 0


@inlined
def _note_action(links: Links, events: Events, value: int, row: int) -> None:
    weight = weight_of(events.weights, events.are_ratings, events.low, value)
    cell = _RANKS * row + _IN_RUN
    if weight > links.strongest[cell]:
        links.strongest[cell] = weight
        links.actions[cell] = _BY_RATING if events.are_ratings else action_of(value)


@inlined
def _rank_action(links: Links, row: int) -> None:
    """That of this run's fan, against the two strongest so far."""
    strongest, actions, first = links.strongest, links.actions, _RANKS * row
    strength, action = strongest[first + _IN_RUN], actions[first + _IN_RUN]
    if strength > strongest[first]:
        strongest[first + 1], actions[first + 1] = strongest[first], actions[first]
        strongest[first], actions[first] = strength, action
    elif strength > strongest[first + 1]:
        strongest[first + 1], actions[first + 1] = strength, action


@inner
def _choose(links: Links, tally: Tally, place: int, slot: int) -> None:
    row, found, best = place + 1, links.found[place * _FIELDS :], 0.0
    first, second = _RANKS * row, _RANKS * row + 1
    found[_FANS], found[_SLOT] = found[_ALL_FANS], slot
    found[_ACTION] = links.actions[second if links.strongest[second] else first]
    for bit in range(LINKABLE):
        cell = row * LINKABLE + bit
        count = links.both[cell] if bit + 1 != slot else 0
        links.telling[cell] = links.weight[bit] * count * count / max(links.both[bit], 1)
        if links.telling[cell] > best:
            best = links.telling[cell]
            found[_ITEM], found[_FANS] = tally.item[bit + 1], count
            found[_AFTER] = links.after[cell]
