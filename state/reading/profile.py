"""Whom a query is for. A stored user, a visitor's inline ratings and a session are one case."""

from collections.abc import Sequence

import numpy as np

from ..compile.jit import inlined
from ..compile.struct import Codes, Floats, Struct, Values
from ..tables.adjacency import Adjacency, start_of
from ..tables.pairs import Pairs

_LEAST_ROOM = 64


class History(Struct):
    """Ratings or interactions, from old to new: `start` to `start + size` of the three columns."""

    start: int
    size: int
    item: Codes
    value: Values
    entry: Codes
    time: Floats
    """By entry."""
    mean: float

    def share(self, pairs: Pairs) -> None:
        """Read the stored lists in place."""
        lists, self.time = pairs.by_user, pairs.log.time
        self.item, self.value, self.entry = lists.other, lists.value, lists.entry

    def columns(self) -> tuple[Codes, Values, Floats]:
        """Items, values and times."""
        span = slice(self.start, self.start + self.size)
        return self.item[span], self.value[span], self.time[self.entry[span]]

    def fill(
        self, stored: "History", items: Sequence[int], values: Sequence[int], times: Sequence[float]
    ) -> None:
        """Hold a copy of the stored history, and these after it."""
        first, size = stored.size, stored.size + len(items)
        if size > len(self.item):
            self.allocate(max(2 * size, _LEAST_ROOM), "item", "value", "time")
            self.entry = np.arange(len(self.item), dtype=np.uint32)
        if first:
            self.item[:first], self.value[:first], self.time[:first] = stored.columns()
        if items:
            self.item[first:size], self.value[first:size] = items, values
            self.time[first:size] = times
        self.size, self.mean = size, (stored.mean * first + sum(values)) / max(size, 1)


class Profile(Struct):
    user: int
    """The code of the user, who is never their own neighbour; NOBODY for a visitor."""
    has_stored_ratings: int
    """The ratings are just those stored for the user, so that cached sums apply to them."""
    ratings: History
    interactions: History

    def __init__(self) -> None:
        self.ratings, self.interactions = History(), History()


@inlined
def items_of(history: History) -> Codes:
    return history.item[history.start : history.start + history.size]


@inlined
def values_in(history: History) -> Values:
    return history.value[history.start : history.start + history.size]


@inlined
def time_at(history: History, place: int) -> float:
    return float(history.time[history.entry[history.start + place]])


@inlined
def point_at(history: History, lists: Adjacency, user: int) -> None:
    """For a history that shares these lists."""
    history.start, history.size, history.mean = (
        start_of(lists, user),
        lists.size[user],
        lists.mean[user],
    )
