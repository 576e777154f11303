"""Cutting a list: which items may be in it, and which of them lead."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple, Self

import numpy as np

from ...state.compile.jit import inlined, inner, kernel
from ...state.compile.struct import Codes, Flags, Floats
from ...state.profile import Profile, items_of
from ...state.workspace import Workspace, is_known
from ...stream.events import MAX_TAG_LENGTH
from ...stream.values import shown, to_id, to_text

# Sums in another order differ in their last bits, which must not decide a tie.
_STEPS_IN_ONE = 1e9

Leaders = tuple[list[int], list[float]]
"""Items, best first, and their rounded scores."""


class Source(NamedTuple):
    """One way to score items for a list."""

    scores: Floats
    """By item code. It offers the items that score above `least`."""
    reasons: Callable[[Codes], list[str]]
    fallback: str | None = None
    least: float = 0.0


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

    def allowed(self, workspace: Workspace, profile: Profile | None = None) -> Flags:
        """By item code: it is known, not hidden, not rated by the user, and passes the filters."""
        allowed, catalogue = np.empty(len(workspace.items), np.uint8), workspace.catalogue
        _mark_open(workspace, allowed)
        if profile:
            allowed[items_of(profile.ratings)] = 0
        if self.exclude:
            allowed[list(map(workspace.items.find, self.exclude))] = 0
        if self.candidates is not None:
            _keep_only(allowed, map(workspace.items.find, self.candidates))
        if self.tags:
            tagged = (catalogue.tagged.get(tag.casefold(), ()) for tag in self.tags)
            _keep_only(allowed, set().union(*tagged))
        return allowed


def _checked(values: Any, name: str, check: Callable[[Any], str]) -> list[str] | None:
    if values is None:
        return None
    if isinstance(values, str):
        return [check(values)]
    if not isinstance(values, Iterable) or isinstance(values, bytes):
        raise ValueError(f"{name} must be a list, not {shown(values)}")
    return list(map(check, values))


def _keep_only(allowed: Flags, items: Iterable[int]) -> None:
    kept = np.zeros_like(allowed)
    kept[np.fromiter(items, np.intp)] = 1
    allowed &= kept


@kernel
def _mark_open(workspace: Workspace, marks: Flags) -> None:
    hidden = workspace.catalogue.hidden
    for item in range(len(marks)):
        marks[item] = is_known(workspace, item) & (hidden[item] == 0)


def take(
    workspace: Workspace, sources: Iterable[Source], allowed: Flags, n: int
) -> Iterator[tuple[Source, Leaders]]:
    """The leaders of each source in turn, until there are `n`. They leave `allowed`."""
    for source in sources:
        items, _ = best = leaders(workspace, source.scores, source.least, allowed, n)
        yield source, best
        n -= len(items)
        if not n:
            return
        allowed[items] = 0


def leaders(workspace: Workspace, given: Floats, least: float, allowed: Flags, n: int) -> Leaders:
    """The best `n` allowed items that score above `least`; ties go by id."""
    if not n:
        return [], []
    scores, items = np.empty(len(allowed)), np.empty(len(allowed), np.uint32)
    heap = np.empty(min(n, len(allowed)), np.uint32)
    count = _contenders(given, least, allowed, scores, items, heap)
    found = items[:count].tolist()
    score_of = dict(zip(found, scores[:count].tolist(), strict=True))
    found.sort(key=workspace.items.names.__getitem__)
    best = sorted(found, key=score_of.__getitem__, reverse=True)[:n]
    return best, [score_of[item] for item in best]


@kernel
def _contenders(
    given: Floats, least: float, allowed: Flags, scores: Floats, items: Codes, heap: Codes
) -> int:
    """Gather the best `len(heap)` items and all that tie with the last; returns how many."""
    for item in range(len(allowed)):
        score = np.rint(given[item] * _STEPS_IN_ONE) / _STEPS_IN_ONE
        scores[item] = score if (allowed[item] > 0) & (score > least) else -np.inf
    cut, count = scores[heap[top(scores, scores, heap) - 1]], 0
    for item in range(len(scores)):
        if scores[item] >= cut and scores[item] > -np.inf:
            scores[count], items[count] = scores[item], item
            count += 1
    return count


@inner
def top(scores: Floats, ties: Floats, best: Codes) -> int:
    """Fill `best` with the places of the highest (score, tie), highest first; returns how many."""
    size = min(len(best), len(scores))
    for k in range(size):
        best[k] = len(scores) - 1 - k
    for k in range(size // 2 - 1, -1, -1):
        _sink(scores, ties, best, k, size)
    # Backwards, since lists that are ranked by time mostly run from old to new.
    for place in range(len(scores) - size - 1, -1, -1):
        if scores[place] >= scores[best[0]] and _is_below(scores, ties, best[0], np.uint32(place)):
            best[0] = place
            _sink(scores, ties, best, 0, size)
    for end in range(size - 1, 0, -1):
        best[0], best[end] = best[end], best[0]
        _sink(scores, ties, best, 0, end)
    return size


@inlined
def _sink(scores: Floats, ties: Floats, heap: Codes, parent: int, size: int) -> None:
    """Restore a heap that has its lowest at the root."""
    sinking = heap[parent]
    while 2 * parent + 1 < size:
        child = 2 * parent + 1
        child += _is_below(scores, ties, heap[min(child + 1, size - 1)], heap[child])
        if not _is_below(scores, ties, heap[child], sinking):
            break
        heap[parent], parent = heap[child], child
    heap[parent] = sinking


@inlined
def _is_below(scores: Floats, ties: Floats, a: np.uint32, b: np.uint32) -> bool:
    return bool((scores[a] < scores[b]) | ((scores[a] == scores[b]) & (ties[a] < ties[b])))
