"""Counts of events by item that fade with time, and the half-life that predicts best."""

import numpy as np

from ...stream.table import Floats, InteractionTable

_HOUR, _DAY = 3_600.0, 86_400.0
HALF_LIVES = (np.inf, 42 * _DAY, 14 * _DAY, 4 * _DAY, _DAY, 4 * _HOUR, _HOUR, _HOUR / 4)
"""In seconds. The first of equals is chosen."""
_CHECKED_SHARE = 0.2
_CHECKS = 500
_TOP = 10


class DecayedCounts:
    """Of events in time order. It is quick when asked in time order too."""

    def __init__(self, events: InteractionTable, half_life: float) -> None:
        self._items, self._times = events.items.codes, events.timestamps
        self._half_life = half_life
        self._counts = np.zeros(len(events.items.names))
        self._counted, self._newest = 0, -np.inf

    def extend(self, events: InteractionTable) -> None:
        """After this it cannot be asked for an earlier time."""
        self.at(np.inf)
        self._items, self._times, self._counted = events.items.codes, events.timestamps, 0

    def at(self, time: float) -> Floats:
        """By code, of the events up to this time, as the counts stood at the newest of them."""
        end = int(np.searchsorted(self._times, time, "right"))
        if end < self._counted:
            self._counts[:], self._counted, self._newest = 0, 0, -np.inf
        if end > self._counted:
            rows, newest = slice(self._counted, end), self._times[end - 1]
            if self._newest > -np.inf:
                self._counts *= 0.5 ** ((newest - self._newest) / self._half_life)
            weights = 0.5 ** ((newest - self._times[rows]) / self._half_life)
            np.add.at(self._counts, self._items[rows], weights)
            self._counted, self._newest = end, newest
        return self._counts


def best_half_life(events: InteractionTable, at_own_time: bool) -> float:
    """The one whose top 10 best foretells the newest of these events, which are in time order.

    Each is foretold from just before it, or else all from before the first of them.
    """
    first = int((1 - _CHECKED_SHARE) * len(events))
    checked = events[first :: max((len(events) - first) // _CHECKS, 1) if at_own_time else 1]
    if not len(checked):
        return np.inf
    before = np.nextafter(checked.timestamps, -np.inf)
    items = checked.items.codes
    moments = [*zip(before, items[:, None], strict=True)] if at_own_time else [(before[0], items)]

    def gain(half_life: float) -> float:
        counts, total = DecayedCounts(events, half_life), 0.0
        for time, wanted in moments:
            scores = counts.at(time)
            top = np.sort(np.partition(scores, -min(_TOP + 1, len(scores)))[-_TOP - 1 :])
            # An item stands behind all that tie with it.
            places = len(top) - np.searchsorted(top, scores[wanted])
            total += np.sum(1 / np.log2(1 + places[places <= _TOP]))
        return total

    return max(HALF_LIVES, key=gain)
