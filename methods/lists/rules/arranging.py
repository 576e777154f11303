"""Giving pins and quotas their places among a list's boosted entries.

Each place is decided by the places before it alone, and so pages join up.
"""

import math
from collections.abc import Callable, Iterator

from ...answers import Part, Recommendation
from ...filters.caps import Caps
from .business import Rules
from .pool import ANY, Entry

Placed = tuple[Entry, int | None]
"""With the number of the quota that gave it its place, if one did."""


def arranged(
    best: Callable[[int], Iterator[Entry]],
    pinned: list[Entry],
    rules: Rules,
    end: int,
    caps: Caps | None = None,
) -> list[Placed]:
    """`best` gives the entries that are not pinned, of one rule or of `ANY`, best first."""
    shelf, first_quota = _Shelf(rules, caps), len(rules.boosts)
    waiting = {rules.pins[entry.item]: entry for entry in pinned}
    for place in sorted(waiting):
        shelf.admits(waiting[place])
    others = best(ANY)
    by_quota = [filter(shelf.admits, best(first_quota + nth)) for nth in range(len(rules.quotas))]

    def for_quota(nth: int) -> Placed | None:
        """The best entry that is left may meet it anyway."""
        if head and head.rules >> (first_quota + nth) & 1 and shelf.admits(head):
            return head, None
        entry = next(by_quota[nth], None)
        return entry and (entry, nth)

    head = next(others, None)
    while len(shelf.placed) < end:
        while head and head.item in shelf.met:
            head = next(others, None)
        if pin := waiting.pop(len(shelf.placed) + 1, None):
            shelf.add(pin, None)
        elif by_quota and (placed := next(filter(None, map(for_quota, shelf.quotas_due())), None)):
            shelf.add(*placed)
        elif head:
            if shelf.admits(head):
                shelf.add(head, None)
        elif waiting:
            shelf.add(waiting.pop(min(waiting)), None)
        else:
            break
    return shelf.placed


def name_rules(shown: Recommendation, placed: Placed, rules: Rules) -> None:
    """In the reason, and in the explanation if there is one."""
    (entry, quota), by = placed, 1.0
    for nth, boost in enumerate(rules.boosts):
        if (boost.by > 1) == entry.rules >> nth & 1:
            by *= boost.by
    if by != 1:
        _mark(shown, "boost", f"{'boosted' if by > 1 else 'buried'} by {by:g}", by)
    if quota is not None:
        _mark(shown, "quota", f"in a quota of {100 * rules.quotas[quota].share:g}%")
    elif entry.item in rules.pins:
        _mark(shown, "pin", f"pinned to place {rules.pins[entry.item]}")


def _mark(shown: Recommendation, rule: str, text: str, by: float = 1.0) -> None:
    shown.reason += f"; {text}"
    if shown.parts is not None:
        shown.parts = [Part(rule, math.log(by)), *shown.parts]


class _Shelf:
    """The list so far, and what its caps and quotas have counted."""

    def __init__(self, rules: Rules, caps: Caps | None) -> None:
        self.placed: list[Placed] = []
        self.met: set[str] = set()
        self._rules, self._caps, self._counts = rules, caps, [0] * len(rules.quotas)

    def admits(self, entry: Entry) -> bool:
        """An item is admitted once, and then counts for the caps."""
        if entry.item in self.met:
            return False
        self.met.add(entry.item)
        return not self._caps or self._caps.admit(entry.code)

    def add(self, entry: Entry, quota: int | None) -> None:
        self.placed.append((entry, quota))
        if its_quotas := entry.rules >> len(self._rules.boosts):
            for nth in range(len(self._counts)):
                self._counts[nth] += its_quotas >> nth & 1

    def quotas_due(self) -> list[int]:
        """Those that need the next place, for their share of the places to the nearest whole."""
        due, place = [], len(self.placed) + 1
        for nth, (_, share) in enumerate(self._rules.quotas):
            due_at = (self._counts[nth] + 0.5) / share
            if due_at < place + 1e-9:
                due.append((due_at, nth))
        return [nth for _, nth in sorted(due)] if due else []
