"""Which items a list may hold."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from numpy.typing import NDArray

from ....state.compile.jit import inlined, kernel
from ....state.compile.struct import Codes, Ints
from ....state.reading.workspace import Scratch, Workspace, is_known
from ...deadline import slices
from ...filters.columns import require_attribute
from ...filters.conditions import All, Condition
from ...filters.predicate import STRETCH, Predicate, passes, shortlist
from ..options import ListOptions

# A filter that allows more items than this finds its popular ones sooner by walking down from
# the most popular. The count is projected once this many more than its share have been found.
_MOST_GATHERED, _EARLY_MARGIN = 2_048, 64
_FIRST_STRETCHES = 128


class Filter(Scratch):
    """Which items the query under way may list. Starting one costs only the items that it names."""

    workspace: Workspace
    stamp: int
    barred: Ints
    named: Ints
    """By item: the stamp of the last query that barred it, and of the last that named it."""
    is_restricted: int
    choices: Codes
    """If it is restricted, no other items than these are allowed."""
    predicate: Predicate
    gathered: Codes
    nominees: Codes
    nominated_at: int
    """The stamp of the query that has the ranking score the `nominees`."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace, self.predicate = workspace, Predicate(workspace)
        self.allocate(_MOST_GATHERED + _EARLY_MARGIN + STRETCH, "gathered")

    def resize(self, users: int, items: int) -> None:
        self.allocate(items, "barred", "named")

    def start(self, conditions: list[Condition]) -> None:
        self.stamp, self.is_restricted = self.stamp + 1, False
        self.is_narrowed = bool(conditions)
        """The query has conditions, or has barred or named items."""
        self.require(conditions)

    def require(self, conditions: list[Condition]) -> None:
        """In place of the earlier ones, which they must imply."""
        self.predicate.take(All(conditions) if conditions else None)
        self._may_be_narrow = bool(conditions)

    def bar(self, items: Codes | list[int]) -> None:
        self.barred[items], self.is_narrowed = self.stamp, True

    def restrict(self, items: Codes) -> None:
        self.is_restricted, self.is_narrowed, self.choices = True, True, items
        self.named[items] = self.stamp

    @contextmanager
    def only(self, items: Codes) -> Iterator[None]:
        """For a while, allow no more than these allowed items."""
        was_restricted, choices = self.is_restricted, self.choices
        if was_restricted:
            self.named[choices] = 0
        self.restrict(items)
        yield
        self.named[items], self.is_restricted = 0, False
        if was_restricted:
            self.restrict(choices)

    def nominate(self, items: Codes) -> None:
        """Have the default ranking score these known items, even if no source finds them."""
        self.nominees, self.nominated_at = items, self.stamp

    def restrict_if_narrow(self) -> None:
        """If the conditions allow few items, find them. It changes no answer, only its cost."""
        if self.is_restricted or not self._may_be_narrow:
            return
        self._may_be_narrow, size, count = False, len(self.workspace.items), 0
        for part in slices(-(-size // STRETCH), _FIRST_STRETCHES):
            count = _gather(self, part.start * STRETCH, part.stop * STRETCH, size, count)
            if count < 0:
                return
        self.restrict(self.gathered[:count])
        self.predicate.take(None)

    def marks(self, items: Codes) -> NDArray[np.bool_]:
        marks = np.empty(len(items), np.bool_)
        _mark_allowed(self, items, marks)
        return marks

    def all_allowed(self) -> Codes:
        """Unless it is restricted, this passes over every item."""
        everything = np.arange(len(self.workspace.items), dtype=np.uint32)
        items = self.choices if self.is_restricted else everything
        return items[self.marks(items)]


@inlined
def is_allowed(allowed: Filter, item: int) -> bool:
    """For a known item."""
    if allowed.is_restricted and allowed.named[item] != allowed.stamp:
        return False
    if not passes(allowed.predicate, item) or allowed.barred[item] == allowed.stamp:
        return False
    return not allowed.workspace.catalogue.hidden[item]


@inlined
def bar_item(allowed: Filter, item: int) -> None:
    allowed.barred[item] = allowed.stamp


@kernel
def _gather(allowed: Filter, start: int, end: int, size: int, count: int) -> int:
    """Add the items of this range that pass; returns how many there are, or -1 for too many."""
    predicate, gathered = allowed.predicate, allowed.gathered
    for first in range(start, min(end, size), STRETCH):
        may_pass, kept = shortlist(predicate, first, min(STRETCH, size - first)), count
        for word, eight in enumerate(may_pass.view(np.uint64)):
            if eight:
                for k in range(8 * word, 8 * word + 8):
                    gathered[count] = first + k
                    count += may_pass[k]
        for item in gathered[kept:count]:
            gathered[kept] = item
            kept += passes(predicate, item)
        count = kept
        if count > _EARLY_MARGIN + _MOST_GATHERED * min(first + STRETCH, size) // size:
            return -1
    return count


@kernel
def _mark_allowed(allowed: Filter, items: Codes, marks: NDArray[np.bool_]) -> None:
    for k in range(len(items)):
        marks[k] = is_allowed(allowed, items[k]) and is_known(allowed.workspace, items[k])


def filter_for(workspace: Workspace, options: ListOptions) -> Filter:
    """The workspace's filter, started for this query."""
    allowed, find = workspace.derived(Filter), workspace.items.find
    allowed.start(options.conditions)
    for name in options.max_per:
        require_attribute(workspace, name)
    if options.exclude:
        allowed.bar(list(map(find, options.exclude)))
    if options.candidates is not None:
        allowed.restrict(np.fromiter(set(map(find, options.candidates)), np.uint32))
    return allowed
