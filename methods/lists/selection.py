"""Cutting a list: which items may be in it, and which of them lead."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...state.compile.jit import brief_kernel, inlined, kernel
from ...state.compile.struct import Codes, Floats, Ints
from ...state.reading.profile import History, items_of
from ...state.reading.workspace import Scratch, Workspace, is_known
from ..answers import Recommendation
from ..deadline import check_deadline, slices
from ..filters.caps import Caps
from ..filters.columns import require_attribute
from ..filters.conditions import All, Condition
from ..filters.predicate import STRETCH, Predicate, passes, shortlist
from .best import floor_of_best, places_above
from .options import ListOptions

# Sums in another order differ in their last bits, which must not decide a tie.
_STEPS_IN_ONE = 1e9
_SLACK = 2 / _STEPS_IN_ONE
# Python sorts this many needless items about as fast as numpy would weed them out.
_SPARE_CONTENDERS = 64
# A filter that allows more items than this finds its popular ones sooner by walking down from
# the most popular. The count is projected once this many more than its share have been found.
_MOST_GATHERED, _EARLY_MARGIN = 2_048, 64
_FIRST_STRETCHES = 128
ROUND, _CAPPED_ROUND = 4_096, 64
"""How many entries a source is asked for at a time. Since these do not depend on the length of
the list, neither does the sample that a source takes of a great many ties."""

Leaders = tuple[list[int], list[float]]
"""Items, best first, and their rounded scores."""


class Offer(NamedTuple):
    """One way to fill a list."""

    items: Codes
    """Allowed ones, in any order: all that it has, or at least the best n that were asked for."""
    scores: Floats
    reasons: Callable[[Codes], list[str]]
    fallback: str | None = None
    amend: Callable[[Codes, list[Recommendation]], None] | None = None
    """Adds to the finished entries for these items."""
    again: Callable[[int], tuple[Codes, Floats]] | None = None
    """For one that gives only its best, `ROUND` at most: so many more, of those still allowed."""


class Selection(Scratch):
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

    def __init__(self, workspace: Workspace) -> None:
        self.workspace, self.predicate = workspace, Predicate(workspace)
        self.allocate(_MOST_GATHERED + _EARLY_MARGIN + STRETCH, "gathered")

    def resize(self, users: int, items: int) -> None:
        self.allocate(items, "barred", "named")

    def start(self, conditions: list[Condition]) -> None:
        self.stamp, self.is_restricted = self.stamp + 1, False
        self.require(conditions)

    def require(self, conditions: list[Condition]) -> None:
        """In place of the earlier ones, which they must imply."""
        self.predicate.take(All(conditions) if conditions else None)
        self._may_be_narrow = bool(conditions)

    def bar(self, items: Codes | list[int]) -> None:
        self.barred[items] = self.stamp

    def restrict(self, items: Codes) -> None:
        self.is_restricted, self.choices = True, items
        self.named[items] = self.stamp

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

    def allowed(self, items: Codes) -> NDArray[np.bool_]:
        marks = np.empty(len(items), np.bool_)
        _mark_allowed(self, items, marks)
        return marks

    def all_allowed(self) -> Codes:
        """Unless the selection is restricted, this passes over every item."""
        everything = np.arange(len(self.workspace.items), dtype=np.uint32)
        items = self.choices if self.is_restricted else everything
        return items[self.allowed(items)]


@inlined
def is_allowed(selection: Selection, item: int) -> bool:
    """For a known item."""
    if selection.is_restricted and selection.named[item] != selection.stamp:
        return False
    if not passes(selection.predicate, item) or selection.barred[item] == selection.stamp:
        return False
    return not selection.workspace.catalogue.hidden[item]


@brief_kernel
def bar_history(selection: Selection, history: History) -> None:
    for item in items_of(history):
        selection.barred[item] = selection.stamp


@kernel
def _gather(selection: Selection, start: int, end: int, size: int, count: int) -> int:
    """Add the items of this range that pass; returns how many there are, or -1 for too many."""
    predicate, gathered = selection.predicate, selection.gathered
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
def _mark_allowed(selection: Selection, items: Codes, marks: NDArray[np.bool_]) -> None:
    for k in range(len(items)):
        marks[k] = is_allowed(selection, items[k]) and is_known(selection.workspace, items[k])


def selection_for(workspace: Workspace, options: ListOptions) -> Selection:
    """The workspace's selection, started for this query."""
    selection, find = workspace.derived(Selection), workspace.items.find
    selection.start(options.conditions)
    for name in options.max_per:
        require_attribute(workspace, name)
    if options.exclude:
        selection.bar(list(map(find, options.exclude)))
    if options.candidates is not None:
        selection.restrict(np.fromiter(set(map(find, options.candidates)), np.uint32))
    return selection


def offer(
    selection: Selection,
    scores: Floats,
    reasons: Callable[[Codes], list[str]],
    fallback: str | None = None,
) -> Offer:
    """A source of the allowed items that score above 0, from scores by item code."""
    items = np.flatnonzero(scores >= 0.5 / _STEPS_IN_ONE).astype(np.uint32)
    items = items[selection.allowed(items)]
    return Offer(items, scores[items], reasons, fallback)


def take(
    sources: Iterable[Offer], selection: Selection, options: ListOptions
) -> Iterator[tuple[Offer, Leaders]]:
    """The leaders of each source in turn, from the options' offset to their end."""
    workspace, taken = selection.workspace, 0
    caps = Caps(workspace.catalogue, options.max_per) if options.max_per else None
    for source in sources if options.end else ():
        wanted = options.end - taken
        if caps or (source.again and wanted > ROUND):
            items, scores = _in_rounds(source, selection, wanted, caps, options)
        else:
            items, scores = leaders(workspace, source.items, source.scores, wanted)
        skipped, taken = max(options.offset - taken, 0), taken + len(items)
        if skipped < len(items):
            yield source, (items[skipped:], scores[skipped:])
        if taken == options.end:
            return
        selection.bar(items)


def _in_rounds(
    source: Offer, selection: Selection, n: int, caps: Caps | None, options: ListOptions
) -> Leaders:
    """A value that is full joins the filter, so that its other items are never looked at."""
    admitted: dict[int, float] = {}
    items, scores, size = source.items, source.scores, _CAPPED_ROUND if caps else ROUND
    while True:
        if source.again:
            items, scores = source.again(size)
        else:
            is_left = selection.allowed(items)
            items, scores = items[is_left], scores[is_left]
        best, their_scores = leaders(selection.workspace, items, scores, size)
        for item, score in zip(best, their_scores, strict=True):
            if len(admitted) < n and (not caps or caps.admit(item)):
                admitted[item] = score
        if caps and len(admitted) < n:
            selection.require(options.conditions + caps.conditions())
        if len(admitted) == n or len(best) < size:
            return list(admitted), list(admitted.values())
        selection.bar(best)
        check_deadline()


def leaders(workspace: Workspace, items: Codes, scores: Floats, n: int) -> Leaders:
    """The best `n`; ties go by id."""
    places, steps = np.empty(len(items), np.int64), np.empty(len(items))
    count = _find_contenders(scores, min(n, len(items)), places, steps)
    places, steps = places[:count], steps[:count]
    if count > n + _SPARE_CONTENDERS:
        # Halving the range of scores cannot part those in a long tail.
        is_kept = steps <= np.partition(steps, n - 1)[n - 1]
        places, steps = places[is_kept], steps[is_kept]
    codes = items[places].tolist()
    names = map(workspace.items.names.__getitem__, codes)
    best = sorted(zip(steps.tolist(), names, codes, strict=True))[:n]
    return [item for _, _, item in best], [-step / _STEPS_IN_ONE for step, _, _ in best]


@brief_kernel
def _find_contenders(scores: Floats, n: int, places: Ints, steps: Floats) -> int:
    """The places of the best `n` and a few more, with their scores in whole steps below 0.

    numpy's sort would give up the GIL, and a list would wait longer to get it back.
    """
    low, high = np.inf, -np.inf
    for score in scores:
        low, high = min(low, score), max(high, score)
    # Lower still, since those just below may round to a tie.
    floor = floor_of_best(scores, low, high, n) - _SLACK * (1 + abs(high))
    count = places_above(scores, floor, places)
    for k in range(count):
        steps[k] = np.rint(scores[places[k]] * -_STEPS_IN_ONE)
    return count
