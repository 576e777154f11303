"""A list's tiers as one pool of boosted entries, which is filled only as far as it is read."""

import math
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from itertools import chain
from typing import NamedTuple

import numpy as np

from ....state.compile.struct import Codes, Floats, Ints
from ...deadline import check_deadline
from ...filters.caps import Caps
from ..options import ListOptions
from .business import Rules
from .favoured import MAX_RULES, Favoured
from .filters import Filter
from .odds import BANDS, LEAST_RANKED, PLAIN, RANKED, multiplied
from .paging import ROUND, Tier, leaders, rounded

ANY, _PINNED = MAX_RULES, MAX_RULES + 1
"""Parts of the pool, beside the items of each rule."""
# No size depends on the length of the list, and so pages join up.
_FIRST_SIZE, _LONGER = 16, 4


class Entry(NamedTuple):
    item: str
    code: int
    score: float
    rules: int
    """Those that favour it, as bits."""
    tier: int


class _Batch(NamedTuple):
    tier: int
    items: Codes
    scores: Floats
    rules: Ints


class Pool:
    """`spare` is for the items that only a rule asks for. The rules are started."""

    def __init__(
        self,
        tiers: Iterable[Tier],
        spare: Iterable[Tier],
        allowed: Filter,
        options: ListOptions,
        rules: Rules,
        kind: int,
    ) -> None:
        workspace = self._workspace = allowed.workspace
        self.tiers: list[Tier] = []
        self.caps = Caps(workspace.catalogue, options.max_per) if options.max_per else None
        self._coming = chain(((tier, False) for tier in tiers), ((tier, True) for tier in spare))
        self._spare_from = math.inf
        self._allowed, self._favoured = allowed, workspace.derived(Favoured)
        self._conditions, self._rules, self._kind = options.conditions, rules, kind
        self._pins = np.fromiter(map(workspace.items.find, rules.pins), np.uint32)
        self._titles: dict[str, int] = {}
        self._batches: list[_Batch] = []
        parts = [ANY, *range(self._favoured.rules), _PINNED]
        # By part: the tier that it has reached, its next round's size there, and the highest
        # plain score that an item of it can have which is not in the pool yet.
        self._reached, self._size = dict.fromkeys(parts, 0), dict.fromkeys(parts, _FIRST_SIZE)
        self._highest = dict.fromkeys(parts, math.inf)
        self._least_factor = math.prod(min(by, 1.0) for _, by in rules.boosts)
        self._most_factor = math.prod(max(by, 1.0) for _, by in rules.boosts)
        self._fill(ANY)

    def pinned(self) -> list[Entry]:
        while len(self._pins) and self._highest[_PINNED] > -math.inf:
            self._fill(_PINNED)
        entries = [
            self._entry(batch, int(place))
            for batch in self._batches
            for pin in self._pins.tolist()
            for place in (batch.items == pin).nonzero()[0]
        ]
        for entry in entries:
            self._repeats_title(entry)
        return entries

    def best(self, part: int) -> Iterator[Entry]:
        """Those that are not pinned, best first. One whose title was met before comes last."""
        waiting = []
        for entry in self._by_score(part):
            if entry.item in self._rules.pins:
                continue
            if self._repeats_title(entry):
                waiting.append(entry)
            else:
                yield entry
        yield from waiting

    def score_of(self, entry: Entry) -> float:
        """In a list of counts or cosines a spare item has none."""
        return 0.0 if self._kind == PLAIN and entry.tier >= self._spare_from else entry.score

    def _repeats_title(self, entry: Entry) -> bool:
        if self._kind != RANKED or entry.tier:
            return False
        title = self._workspace.catalogue[entry.code].title
        return bool(title and self._titles.setdefault(title, entry.code) != entry.code)

    def _by_score(self, part: int) -> Iterator[Entry]:
        given: set[int] = set()
        size = _FIRST_SIZE
        while True:
            ceiling, to_fill = self._ceiling(part)
            found, floor = self._leaders(part, size)
            for _, _, batch, place in found:
                entry = self._entry(self._batches[batch], place)
                if entry.score < max(ceiling, floor):
                    break
                if entry.code not in given:
                    given.add(entry.code)
                    yield entry
            check_deadline()
            if floor > ceiling:
                size *= _LONGER
            elif ceiling > -math.inf:
                self._fill(to_fill)
            else:
                return

    def _leaders(self, part: int, n: int) -> tuple[list[tuple[float, str, int, int]], float]:
        """In order, the best `n` of each batch. Also a score that none of the others reaches."""
        names, floor = self._workspace.items.names, -math.inf
        found: list[tuple[float, str, int, int]] = []
        for nth, (_, items, scores, bits) in enumerate(self._batches):
            places = (bits & 1 << part).nonzero()[0]
            scores = scores[places]
            if len(places) > n:
                least = np.partition(scores, -n)[-n]
                is_kept, floor = scores >= least, max(floor, float(least))
                places, scores = places[is_kept], scores[is_kept]
            columns = scores.tolist(), items[places].tolist(), places.tolist()
            found += [(-s, names[code], nth, at) for s, code, at in zip(*columns, strict=True)]
        return sorted(found), floor

    def _entry(self, batch: _Batch, place: int) -> Entry:
        tier, items, scores, bits = batch
        code = items.item(place)
        name = self._workspace.items.names[code]
        return Entry(name, code, scores.item(place), bits.item(place), tier)

    def _ceiling(self, part: int) -> tuple[float, int]:
        """The most that an item of the part can score which is not in the pool, and where it is."""
        if part == ANY:
            factors = dict.fromkeys(range(len(self._rules.boosts)), self._most_factor)
            factors = {ANY: self._least_factor} | factors
        else:
            factors = {part: self._most_factor}
        ceiling, to_fill = -math.inf, part
        for other, factor in factors.items():
            highest = self._highest[other]
            if math.isfinite(highest):
                highest = multiplied(self._kind, highest, factor)
            if highest > ceiling:
                ceiling, to_fill = highest, other
        return ceiling, to_fill

    def _fill(self, part: int) -> None:
        """Add the next tier, or the part's next round of one that gives only its best."""
        allowed, nth = self._allowed, self._reached[part]
        if self.caps and self._batches:
            allowed.require(self._conditions + self.caps.conditions())
        left = None if part == ANY else self._left(part)
        tier = self._tier(nth) if left is None or len(left) else None
        if tier is None or (nth >= self._spare_from and not self._is_raised(part)):
            self._highest[part] = -math.inf
        elif tier.again:
            size = self._size[part]
            with nullcontext() if left is None else allowed.only(left):
                items, scores = leaders(self._workspace, *tier.again(size), size)
            self._add(part, nth, np.array(items, np.uint32), np.array(scores))
            self._size[part] = min(size * _LONGER, ROUND)
            self._reached[part] += len(items) < size
        else:
            self._add(ANY, nth, tier.items.astype(np.uint32), rounded(tier.scores))
            self._reached = dict.fromkeys(self._reached, nth + 1)

    def _tier(self, nth: int) -> Tier | None:
        if nth == len(self.tiers) and (coming := next(self._coming, None)):
            self.tiers.append(coming[0])
            if coming[1]:
                self._spare_from = min(self._spare_from, nth)
        return self.tiers[nth] if nth < len(self.tiers) else None

    def _left(self, part: int) -> Codes:
        if part == _PINNED:
            return self._pins[self._allowed.marks(self._pins)]
        return self._favoured.all_allowed(part)

    def _is_raised(self, part: int) -> bool:
        boosts = self._rules.boosts
        return boosts[part].by > 1 if part < len(boosts) else part != ANY

    def _add(self, part: int, nth: int, items: Codes, scores: Floats) -> None:
        is_spare = nth >= self._spare_from
        if self._kind != PLAIN or is_spare:
            band = -1 if self._kind == PLAIN else BANDS[self.tiers[nth].fallback]
            scores = band + scores / (1 + scores)
        is_ranking = self._kind == RANKED and not nth
        lowest = LEAST_RANKED if is_ranking else float(scores.min(initial=math.inf))
        for other in self._highest if part == ANY else [part]:
            self._highest[other] = min(self._highest[other], lowest)
        bits = self._favoured.weigh(self._kind, items, scores)
        if is_spare:
            raising = sum(1 << k for k, (_, by) in enumerate(self._rules.boosts) if by > 1)
            bits[bits & raising > 0] |= 1 << ANY
        else:
            bits |= 1 << ANY
        self._batches.append(_Batch(nth, items, scores, bits))
        self._allowed.bar(items)
