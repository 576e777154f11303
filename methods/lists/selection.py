"""Cutting a list: which items may be in it, and which of them lead."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ...state.compile.jit import inlined, kernel
from ...state.compile.struct import Codes, Floats, Ints, Struct
from ...state.workspace import Workspace, is_known
from ...stream.events import MAX_TAG_LENGTH
from ...stream.values import shown, to_id, to_text
from ..answers import Recommendation

# Sums in another order differ in their last bits, which must not decide a tie.
_STEPS_IN_ONE = 1e9

Leaders = tuple[list[int], list[float]]
"""Items, best first, and their rounded scores."""


class Source(NamedTuple):
    """One way to fill a list."""

    items: Codes
    """Allowed ones, in any order: all that it has, or at least the best n that were asked for."""
    scores: Floats
    reasons: Callable[[Codes], list[str]]
    fallback: str | None = None
    amend: Callable[[Codes, list[Recommendation]], None] | None = None
    """Adds to the finished entries for these items."""


class Selection(Struct):
    """Which items the query under way may list. Starting one costs only the items that it names."""

    workspace: Workspace
    stamp: int
    barred: Ints
    named: Ints
    """By item: the stamp of the last query that barred it, and of the last that named it."""
    is_restricted: int
    choices: Codes
    """If it is restricted, no other items than these are allowed."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace

    def start(self) -> None:
        self.stamp, self.is_restricted = self.stamp + 1, False
        if len(self.barred) < self.workspace.room[1]:
            self.allocate(self.workspace.room[1], "barred", "named")

    def bar(self, items: Codes | list[int]) -> None:
        self.barred[items] = self.stamp

    def restrict(self, items: set[int]) -> None:
        self.is_restricted, self.choices = True, np.fromiter(items, np.uint32, len(items))
        self.named[self.choices] = self.stamp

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
    is_named = not selection.is_restricted or selection.named[item] == selection.stamp
    is_barred = selection.barred[item] == selection.stamp
    return bool(is_named and not is_barred and not selection.workspace.catalogue.hidden[item])


@kernel
def _mark_allowed(selection: Selection, items: Codes, marks: NDArray[np.bool_]) -> None:
    for k in range(len(items)):
        marks[k] = is_known(selection.workspace, items[k]) and is_allowed(selection, items[k])


class Filters(NamedTuple):
    """What a caller asks of a list's items, checked. None is no restriction."""

    candidates: list[str] | None
    exclude: list[str] | None
    tags: list[str] | None

    @classmethod
    def of(cls, candidates: Any, exclude: Any, tags: Any) -> Self:
        return cls(
            _checked(candidates, "candidates", lambda item: to_id(item, "a candidate")),
            _checked(exclude, "exclude", lambda item: to_id(item, "an excluded item")),
            _checked(tags, "tags", lambda tag: to_text(tag, "a tag", MAX_TAG_LENGTH)),
        )

    def selection(self, workspace: Workspace) -> Selection:
        """The workspace's selection, started for this query."""
        selection, find = workspace.derived(Selection), workspace.items.find
        selection.start()
        if self.exclude:
            selection.bar(list(map(find, self.exclude)))
        kept = [] if self.candidates is None else [set(map(find, self.candidates))]
        if self.tags:
            tagged = workspace.catalogue.tagged
            kept.append(set().union(*(tagged.get(tag.casefold(), ()) for tag in self.tags)))
        if kept:
            selection.restrict(set.intersection(*kept))
        return selection


def _checked(values: Any, name: str, check: Callable[[Any], str]) -> list[str] | None:
    if values is None:
        return None
    if isinstance(values, str):
        return [check(values)]
    if not isinstance(values, Iterable) or isinstance(values, bytes):
        raise ValueError(f"{name} must be a list, not {shown(values)}")
    return list(map(check, values))


def offer(
    selection: Selection,
    scores: Floats,
    reasons: Callable[[Codes], list[str]],
    fallback: str | None = None,
) -> Source:
    """A source of the allowed items that score above 0, from scores by item code."""
    items = np.flatnonzero(scores >= 0.5 / _STEPS_IN_ONE).astype(np.uint32)
    items = items[selection.allowed(items)]
    return Source(items, scores[items], reasons, fallback)


def take(
    sources: Iterable[Source], selection: Selection, n: int
) -> Iterator[tuple[Source, Leaders]]:
    """The leaders of each source in turn, until there are `n`. They are then barred."""
    for source in sources if n else ():
        items, _ = best = leaders(selection.workspace, source.items, source.scores, n)
        if items:
            yield source, best
        n -= len(items)
        if not n:
            return
        selection.bar(items)


def leaders(workspace: Workspace, items: Codes, scores: Floats, n: int) -> Leaders:
    """The best `n`; ties go by id."""
    scores = np.rint(scores * _STEPS_IN_ONE) / _STEPS_IN_ONE
    if 0 < n < len(items):
        contenders = (scores >= np.sort(scores)[-n]).nonzero()
        items, scores = items[contenders], scores[contenders]
    score_of = dict(zip(items.tolist(), scores.tolist(), strict=True))
    by_id = sorted(score_of, key=workspace.items.names.__getitem__)
    best = sorted(by_id, key=score_of.__getitem__, reverse=True)[:n]
    return best, [score_of[item] for item in best]
