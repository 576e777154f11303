"""Applying `boost`, `pin` and `quota` to any list.

No score depends on a filter. So the list is asked for once for each set of items that the boosts
treat alike, and the answers are merged. Each place is decided by the places before it alone, and
so pages join up.
"""

import heapq
import math
from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import NDArray

from ....state.reading.workspace import Workspace
from ....stream.tabular import Rows
from ...answers import Part, Recommendation
from ...deadline import check_deadline
from ...filters.caps import Caps
from ...filters.conditions import Condition, Not
from ..options import ListOptions
from .business import Boost, Rules
from .filters import Filter
from .odds import Multiply

Ask = Callable[[ListOptions], list[Recommendation]]
Entries = Iterator[Recommendation]
_LONGER = 4


def apply_rules(
    workspace: Workspace, ask: Ask, multiply: Multiply, options: ListOptions, rules: Rules
) -> list[Recommendation]:
    """`ask` makes the plain list, and `multiply` suits its scores."""
    whole = options._replace(offset=0)
    unpinned = whole._replace(exclude=[*(options.exclude or ()), *rules.pins])
    groups = _groups(workspace, options.conditions, rules.boosts)

    def best(where: list[Condition]) -> Entries:
        streams = []
        for conditions, by in groups:
            is_promoted = by > 1 or bool(where)
            narrowed = unpinned._replace(conditions=conditions + where, is_promoted=is_promoted)
            streams.append(_boosted(_entries(ask, narrowed), by, multiply))
        return heapq.merge(*streams, key=lambda entry: (-entry.score, entry.item))

    named = rules.pins.keys() & (rules.pins if options.candidates is None else options.candidates)
    of_pins = whole._replace(end=len(named), candidates=[*named], max_per={}, is_promoted=True)
    return arranged(workspace, best, ask(of_pins) if named else [], options, rules)


def arranged(
    workspace: Workspace,
    best: Callable[[list[Condition]], Entries],
    pinned: list[Recommendation],
    options: ListOptions,
    rules: Rules,
) -> list[Recommendation]:
    """`best` gives the entries that are not pinned and meet some conditions, best first."""
    shelf = _Shelf(workspace, options, rules)
    waiting = {rules.pins[entry.item]: entry for entry in pinned}
    for place, entry in sorted(waiting.items()):
        shelf.admits(entry)
        mark(entry, "pin", f"pinned to place {place}")
    others = best([])
    by_quota = [filter(shelf.admits, best([quota.where])) for quota in rules.quotas]
    head = next(others, None)

    def for_quota(nth: int) -> Recommendation | None:
        """The best entry that is left may meet it anyway, which spares asking for more."""
        where, share = rules.quotas[nth]
        if head and meeting(workspace, [where], [head.item])[0] and shelf.admits(head):
            return head
        if entry := next(by_quota[nth], None):
            mark(entry, "quota", f"in a quota of {100 * share:g}%")
        return entry

    while len(shelf.entries) < options.end:
        while head and head.item in shelf.met:
            head = next(others, None)
        chosen = waiting.pop(len(shelf.entries) + 1, None)
        chosen = chosen or next(filter(None, map(for_quota, shelf.quotas_due())), None)
        if chosen:
            shelf.entries.append(chosen)
        elif head:
            shelf.entries += [head] if shelf.admits(head) else []
        elif waiting:
            shelf.entries.append(waiting.pop(min(waiting)))
        else:
            break
    return Rows(shelf.entries[options.offset :])


def meeting(workspace: Workspace, where: list[Condition], items: list[str]) -> NDArray[np.bool_]:
    """Which of the items do. A hidden or an unknown one never does."""
    allowed = workspace.derived(Filter)
    allowed.start(where)
    return allowed.marks(np.fromiter(map(workspace.items.find, items), np.uint32))


def mark(entry: Recommendation, rule: str, text: str, by: float = 1.0) -> None:
    """Have the entry's reason, and its explanation if it has one, name the rule."""
    entry.reason += f"; {text}"
    if entry.parts is not None:
        entry.parts = [Part(rule, math.log(by)), *entry.parts]


def mark_boost(entry: Recommendation, by: float) -> None:
    mark(entry, "boost", f"{'boosted' if by > 1 else 'buried'} by {by:g}", by)


class _Shelf:
    """The list so far, and what its caps and quotas have counted."""

    def __init__(self, workspace: Workspace, options: ListOptions, rules: Rules) -> None:
        self.entries: list[Recommendation] = []
        self._workspace, self._quotas = workspace, rules.quotas
        self._caps = Caps(workspace.catalogue, options.max_per)
        self._has_caps = bool(options.max_per)
        self.met: set[str] = set()
        # By quota: how many of the entries it has looked at, and how many of those are its own.
        self._looked_at, self._counts = [0] * len(rules.quotas), [0] * len(rules.quotas)
        for quota in rules.quotas:
            meeting(workspace, [quota.where], [])  # A misspelt filter fails at any length.

    def admits(self, entry: Recommendation) -> bool:
        """An item is admitted once, and then counts for the caps."""
        if entry.item in self.met:
            return False
        self.met.add(entry.item)
        return not self._has_caps or self._caps.admit(self._workspace.items.find(entry.item))

    def quotas_due(self) -> list[int]:
        """Those that need the next place, for their share of the places to the nearest whole."""
        due = []
        for nth, (where, share) in enumerate(self._quotas):
            needed = int(round(share * (len(self.entries) + 1), 9) + 0.5)
            if self._counts[nth] < needed:
                new = [entry.item for entry in self.entries[self._looked_at[nth] :]]
                self._counts[nth] += int(meeting(self._workspace, [where], new).sum())
                self._looked_at[nth] = len(self.entries)
            if self._counts[nth] < needed:
                due.append(((self._counts[nth] + 0.5) / share, nth))
        return [nth for _, nth in sorted(due)]


def _groups(
    workspace: Workspace, conditions: list[Condition], boosts: list[Boost]
) -> list[tuple[list[Condition], float]]:
    """The sets of items that meet the same boosts: the conditions of each, and its factor."""
    groups = [(conditions, 1.0)]
    for nth, (where, by) in enumerate(boosts):
        meeting(workspace, [where], [])
        inside = [([*group, where], factor * by) for group, factor in groups]
        groups = [([*group, Not(where)], factor) for group, factor in groups] + inside
        if nth:
            groups = [group for group in groups if not _is_empty(workspace, group[0])]
    return groups


def _is_empty(workspace: Workspace, conditions: list[Condition]) -> bool:
    check_deadline()
    allowed = workspace.derived(Filter)
    allowed.start(conditions)
    allowed.restrict_if_narrow()
    return bool(allowed.is_restricted) and not len(allowed.choices)


def _entries(ask: Ask, options: ListOptions) -> Entries:
    """The whole list, asked for page by page as it is needed."""
    while True:
        check_deadline()
        page = ask(options)
        yield from page
        if len(page) < options.end - options.offset:
            return
        options = options._replace(offset=options.end, end=options.end * _LONGER)


def _boosted(entries: Entries, by: float, multiply: Multiply) -> Entries:
    for entry in entries:
        if by != 1:
            entry.score = round(multiply(entry.score, by), 9)
            mark_boost(entry, by)
        yield entry
