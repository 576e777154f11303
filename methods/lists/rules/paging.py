"""Cutting a list: the best of each tier in turn, under the caps, for the page that is asked."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from ....state.compile.jit import brief_kernel, inlined
from ....state.compile.struct import Codes, Floats, Ints
from ....state.reading.workspace import Workspace
from ...answers import Recommendation
from ...deadline import check_deadline
from ...filters.caps import Caps
from ..options import ListOptions
from ..top_k import floor_of_best, places_above
from .filters import Filter

# Sums in another order differ in their last bits, which must not decide a tie.
_STEPS_IN_ONE = 1e9
_SLACK = 2 / _STEPS_IN_ONE
# Python sorts this many needless items about as fast as numpy would weed them out.
_SPARE_CONTENDERS = 64
ROUND, _CAPPED_ROUND = 4_096, 64
"""How many entries a tier is asked for at a time. Since these do not depend on the length of
the list, neither does the sample that a tier takes of a great many ties."""

Leaders = tuple[list[int], list[float]]
"""Items, best first, and their rounded scores."""


class Tier(NamedTuple):
    """A list is filled from one tier, and goes on with the next when that runs out."""

    items: Codes
    """Allowed ones, in any order: all that it has, or at least the best n that were asked for."""
    scores: Floats
    reasons: Callable[[Codes], list[str]]
    fallback: str | None = None
    amend: Callable[[Codes, list[Recommendation]], None] | None = None
    """Adds to the finished entries for these items."""
    again: Callable[[int], tuple[Codes, Floats]] | None = None
    """For one that gives only its best, `ROUND` at most: so many more, of those still allowed."""


def tier_of(
    allowed: Filter,
    scores: Floats,
    reasons: Callable[[Codes], list[str]],
    fallback: str | None = None,
) -> Tier:
    """The allowed items that score above 0, from scores by item code."""
    items = np.flatnonzero(scores >= 0.5 / _STEPS_IN_ONE).astype(np.uint32)
    items = items[allowed.marks(items)]
    return Tier(items, scores[items], reasons, fallback)


def take(
    tiers: Iterable[Tier], allowed: Filter, options: ListOptions
) -> Iterator[tuple[Tier, Leaders]]:
    """The leaders of each tier in turn, from the options' offset to their end."""
    workspace, taken = allowed.workspace, 0
    caps = Caps(workspace.catalogue, options.max_per) if options.max_per else None
    for tier in tiers if options.end else ():
        wanted = options.end - taken
        if caps or (tier.again and wanted > ROUND):
            items, scores = _in_rounds(tier, allowed, wanted, caps, options)
        else:
            items, scores = leaders(workspace, tier.items, tier.scores, wanted)
        skipped, taken = max(options.offset - taken, 0), taken + len(items)
        if skipped < len(items):
            yield tier, (items[skipped:], scores[skipped:])
        if taken == options.end:
            return
        allowed.bar(items)


def _in_rounds(
    tier: Tier, allowed: Filter, n: int, caps: Caps | None, options: ListOptions
) -> Leaders:
    """A value that is full joins the filter, so that its other items are never looked at."""
    admitted: dict[int, float] = {}
    items, scores, size = tier.items, tier.scores, _CAPPED_ROUND if caps else ROUND
    while True:
        if tier.again:
            items, scores = tier.again(size)
        else:
            is_left = allowed.marks(items)
            items, scores = items[is_left], scores[is_left]
        best, their_scores = leaders(allowed.workspace, items, scores, size)
        for item, score in zip(best, their_scores, strict=True):
            if len(admitted) < n and (not caps or caps.admit(item)):
                admitted[item] = score
        if caps and len(admitted) < n:
            allowed.require(options.conditions + caps.conditions())
        if len(admitted) == n or len(best) < size:
            return list(admitted), list(admitted.values())
        allowed.bar(best)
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


@inlined
def rounded(score: float) -> float:
    """As `leaders` gives it."""
    return float(np.rint(score * _STEPS_IN_ONE)) / _STEPS_IN_ONE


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


def without_repeated_titles(workspace: Workspace, tier: Tier, options: ListOptions) -> Tier:
    """Of the items that share a title, only the best. The others are left to a later tier."""

    def titles_of(items: list[int]) -> list[str | int]:
        details = workspace.catalogue.of_each(items)
        return [about.title or item for item, about in zip(items, details, strict=True)]

    if not options.max_per:
        titles = titles_of(leaders(workspace, tier.items, tier.scores, options.end)[0])
        if len(set(titles)) == len(titles):
            return tier
    items, _ = leaders(workspace, tier.items, tier.scores, len(tier.items))
    best = dict(zip(titles_of(items[::-1]), items[::-1], strict=True))
    is_kept = np.isin(tier.items, list(best.values()))
    return tier._replace(items=tier.items[is_kept], scores=tier.scores[is_kept])
