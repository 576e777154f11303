"""Giving pins and quotas their places among a list's boosted entries.

Each place is decided by the places before it alone, and so pages join up.
"""

import math
from collections.abc import Callable, Iterator
from itertools import count

from ...answers import Part, Recommendation
from ...filters.caps import Caps
from .business import Rules
from .pool import ANY, Entry

Placed = tuple[Entry, int | None]
"""With the number of the quota that gave it its place, if one did."""
_SLACK = 1e-6


def arranged(
    best: Callable[[int], Iterator[Entry]],
    pinned: list[Entry],
    rules: Rules,
    end: int,
    caps: Caps | None = None,
) -> list[Placed]:
    """`best` gives the entries that are not pinned, of one rule or of `ANY`, best first."""
    placed: list[Placed] = []
    met: set[str] = set()

    def admits(entry: Entry) -> bool:
        """An item is admitted once, and then counts for the caps."""
        if entry.item in met:
            return False
        met.add(entry.item)
        return not caps or caps.admit(entry.code)

    def for_quotas() -> Placed | None:
        """The best entry that is left may meet one anyway."""
        for nth in quotas.due(len(placed) + 1):
            if head and quotas.takes(nth, head) and admits(head):
                return head, None
            if entry := next(filter(admits, by_quota[nth]), None):
                return entry, nth
        return None

    waiting = {rules.pins[entry.item]: entry for entry in pinned}
    for place in sorted(waiting):
        admits(waiting[place])
    quotas, others = _Quotas(rules), best(ANY)
    by_quota, head = [best(part) for part in quotas.parts], next(others, None)
    while (place := len(placed) + 1) <= end:
        while head and head.item in met:
            head = next(others, None)
        if place in waiting:
            placed.append((waiting.pop(place), None))
        elif place >= quotas.first_due and (chosen := for_quotas()):
            placed.append(chosen)
        elif head:
            if not admits(head):
                continue
            placed.append((head, None))
        elif waiting:
            placed.append((waiting.pop(min(waiting)), None))
        else:
            break
        if placed[-1][0].parts & quotas.bits:
            quotas.count(placed[-1][0])
    return placed


def name_rules(shown: Recommendation, placed: Placed, rules: Rules) -> None:
    """In the reason, and in the explanation if there is one."""
    (entry, quota), by = placed, 1.0
    for nth, boost in enumerate(rules.boosts):
        if (boost.by > 1) == entry.parts >> nth & 1:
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


class _Quotas:
    """Each needs its share of every start of the list, to the nearest whole."""

    def __init__(self, rules: Rules) -> None:
        self.parts = range(len(rules.boosts), len(rules.boosts) + len(rules.quotas))
        self.bits = (1 << self.parts.stop) - (1 << self.parts.start)
        self._shares = [share for _, share in rules.quotas]
        self._due_at = [0.5 / share - _SLACK for share in self._shares]
        self.first_due = min(self._due_at, default=math.inf)

    def takes(self, nth: int, entry: Entry) -> bool:
        return bool(entry.parts >> self.parts[nth] & 1)

    def count(self, entry: Entry) -> None:
        for nth, share in enumerate(self._shares):
            self._due_at[nth] += self.takes(nth, entry) / share
        self.first_due = min(self._due_at)

    def due(self, place: int) -> list[int]:
        """Those that need this place, the most overdue first."""
        return [nth for at, nth in sorted(zip(self._due_at, count())) if at <= place]
