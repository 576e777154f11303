"""A list's tiers as one pool of boosted entries, which is filled only as far as it is read."""

import math
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from typing import NamedTuple

import numpy as np

from ....state.compile.jit import brief_kernel
from ....state.compile.struct import Codes, Floats, Ints
from ....state.reading.workspace import Scratch, Workspace
from ...deadline import check_deadline
from ...filters.caps import Caps
from ..options import ListOptions
from ..top_k import floor_of_best
from .business import Rules
from .favoured import MAX_RULES, Favoured, rules_and_factor
from .filters import bar_item
from .odds import BANDS, LEAST_RANKED, PLAIN, RANKED, banded, multiplied
from .paging import ROUND, Tier, leaders, rounded

ANY, _PINNED = MAX_RULES, MAX_RULES + 1
"""Parts of the pool, beside the items of each rule."""
# No size depends on the length of the list, and so pages join up.
_FIRST_SIZE, _LONGER = 12, 4
_NO_BAND, _SPARE_BAND = -2, -1


class Entry(NamedTuple):
    """Entries sort best first, and ties by id."""

    minus_score: float
    item: str
    code: int
    parts: int
    """Those that it is in, as bits."""
    tier: int


class Pool(Scratch):
    """A workspace's. It holds until its next list."""

    favoured: Favoured
    pins: Codes
    size: int
    code: Codes
    score: Floats
    parts: Ints
    tier: Ints

    place: Ints
    part_score: Floats
    """Scratch."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self.favoured = workspace, workspace.derived(Favoured)

    def resize(self, users: int, items: int) -> None:
        self.allocate(items, "code", "score", "parts", "tier", "place", "part_score")

    def start(
        self,
        tiers: Iterable[Tier],
        spare: Iterable[Tier],
        options: ListOptions,
        rules: Rules,
        kind: int,
    ) -> None:
        """After the rules are started. `spare` has the items that only a rule asks for."""
        workspace, self.size = self._workspace, 0
        self.pins = np.array([*map(workspace.items.find, rules.pins)], np.uint32)
        self.tiers: list[Tier] = []
        self.caps = Caps(workspace.catalogue, options.max_per) if options.max_per else None
        self._coming, self._spare, self._spare_from = iter(tiers), iter(spare), math.inf
        self._conditions, self._rules, self._kind = options.conditions, rules, kind
        self._titles: dict[str, int] = {}
        # By part: the tier that it has reached, its next round's size there, and the highest
        # plain score that an item of it can have which is not in the pool yet.
        self._reached, self._round = [0] * (_PINNED + 1), [_FIRST_SIZE] * (_PINNED + 1)
        self._highest = [math.inf] * (_PINNED + 1)
        self._least_factor = self._most_factor = 1.0
        for _, by in rules.boosts:
            self._least_factor *= min(by, 1.0)
            self._most_factor *= max(by, 1.0)
        self._fill(ANY)

    def pinned(self) -> list[Entry]:
        pins = len(self._rules.pins)
        entries = list(self._leaders(_PINNED, pins)[0]) if pins else []
        while len(entries) < pins and self._highest[_PINNED] > -math.inf:
            self._fill(_PINNED)
            entries = list(self._leaders(_PINNED, pins)[0])
        for entry in entries:
            self._repeats_title(entry)
        return entries

    def best(self, part: int) -> Iterator[Entry]:
        """Those that are not pinned, best first. One whose title was met before comes last."""
        given, size, last = set(self._rules.pins), _FIRST_SIZE, []
        while True:
            ceiling, to_fill = self._ceiling(part)
            found, has_more = self._leaders(part, size)
            for entry in found:
                if -entry.minus_score < ceiling:
                    has_more = False
                    break
                if entry.item not in given:
                    given.add(entry.item)
                    if self._repeats_title(entry):
                        last.append(entry)
                    else:
                        yield entry
            check_deadline()
            if has_more:
                size *= _LONGER
            elif ceiling > -math.inf:
                self._fill(to_fill)
            else:
                yield from last
                return

    def score_of(self, entry: Entry) -> float:
        """In a list of counts or cosines a spare item has none."""
        return 0.0 if self._kind == PLAIN and entry.tier >= self._spare_from else -entry.minus_score

    def _repeats_title(self, entry: Entry) -> bool:
        if self._kind != RANKED or entry.tier:
            return False
        title = self._workspace.catalogue[entry.code].title
        return bool(title and self._titles.setdefault(title, entry.code) != entry.code)

    def _leaders(self, part: int, n: int) -> tuple[Iterator[Entry], bool]:
        """In order, the part's best `n` or a few more; and whether the pool has others of it."""
        count, has_more = _find_leaders(self, part, n)
        places = self.place[:count]
        codes, scores = self.code[places].tolist(), self.part_score[:count].tolist()
        names = map(self._workspace.items.names.__getitem__, codes)
        columns = scores, names, codes, self.parts[places].tolist(), self.tier[places].tolist()
        return map(Entry._make, sorted(zip(*columns, strict=True))), has_more

    def _ceiling(self, part: int) -> tuple[float, int]:
        """The most that an item of the part can score which is not in the pool, and where it is."""
        ceiling, to_fill = -math.inf, part
        for other in [ANY, *range(len(self._rules.boosts))] if part == ANY else [part]:
            highest, by = self._highest[other], self._most_factor
            if math.isfinite(highest):
                highest = multiplied(
                    self._kind, highest, self._least_factor if other == ANY else by
                )
                # Ties go by id, so they are looked for, unless there are a great many.
                if self._round[other] < ROUND:
                    highest = math.nextafter(highest, math.inf)
            if highest > ceiling:
                ceiling, to_fill = highest, other
        return ceiling, to_fill

    def _fill(self, part: int) -> None:
        """Add the next tier, or the part's next round of one that gives only its best."""
        allowed, nth = self.favoured.allowed, self._reached[part]
        if self.caps and self.size:
            allowed.require(self._conditions + self.caps.conditions())
        left = None if part == ANY else self._left(part)
        tier = self._tier(nth) if left is None or len(left) else None
        if tier is None or (nth >= self._spare_from and not self._is_raised(part)):
            self._highest[part] = -math.inf
        elif tier.again:
            size = self._round[part]
            with nullcontext() if left is None else allowed.only(left):
                items, scores = leaders(self._workspace, *tier.again(size), size)
            self._add(part, nth, np.array(items, np.uint32), np.array(scores, float))
            self._round[part] = min(size * _LONGER, ROUND)
            self._reached[part] += len(items) < size
        else:
            self._add(ANY, nth, np.asarray(tier.items, np.uint32), np.asarray(tier.scores, float))
            self._reached = [nth + 1] * len(self._reached)

    def _tier(self, nth: int) -> Tier | None:
        if nth == len(self.tiers):
            if (tier := next(self._coming, None)) is None:
                tier, self._spare_from = next(self._spare, None), min(self._spare_from, nth)
            self.tiers += [tier] if tier else []
        return self.tiers[nth] if nth < len(self.tiers) else None

    def _left(self, part: int) -> Codes:
        if part == _PINNED:
            return self.pins[self.favoured.allowed.marks(self.pins)]
        return self.favoured.all_allowed(part)

    def _is_raised(self, part: int) -> bool:
        boosts = self._rules.boosts
        return boosts[part].by > 1 if part < len(boosts) else part != ANY

    def _add(self, part: int, nth: int, items: Codes, scores: Floats) -> None:
        is_spare, band = nth >= self._spare_from, BANDS[self.tiers[nth].fallback]
        if self._kind == PLAIN:
            band = _SPARE_BAND if is_spare else _NO_BAND
        lowest = _add_entries(self, items, scores, nth, self._kind, band, is_spare)
        if self._kind == RANKED and not nth:
            self._highest = [LEAST_RANKED] * len(self._highest)
        elif part == ANY:
            self._highest = [min(highest, lowest) for highest in self._highest]
        else:
            self._highest[part] = min(self._highest[part], lowest)


@brief_kernel
def _add_entries(
    pool: Pool, items: Codes, scores: Floats, tier: int, kind: int, band: int, is_spare: bool
) -> float:
    """Later tiers will leave them out. Returns the lowest score before boosts."""
    lowest = np.inf
    for k in range(len(items)):
        item, score, place = items[k], rounded(scores[k]), pool.size
        score = score if band == _NO_BAND else banded(score, band)
        parts, factor = rules_and_factor(pool.favoured, int(item))
        parts |= int(factor > 1 or not is_spare) << ANY
        for pin in pool.pins:
            parts |= int(pin == item) << _PINNED
        pool.code[place], pool.parts[place], pool.tier[place] = item, parts, tier
        pool.score[place], pool.size = multiplied(kind, score, factor), place + 1
        bar_item(pool.favoured.allowed, item)
        lowest = min(lowest, score)
    return lowest


@brief_kernel
def _find_leaders(pool: Pool, part: int, n: int) -> tuple[int, bool]:
    """Their places and negated scores go into the scratch. Also says if the part has others."""
    scores, size, low, high = pool.part_score, 0, np.inf, -np.inf
    for place in range(pool.size):
        if pool.parts[place] >> part & 1:
            score = scores[size] = pool.score[place]
            pool.place[size], size = place, size + 1
            low, high = min(low, score), max(high, score)
    floor, count = floor_of_best(scores[:size], low, high, n), 0
    for k in range(size):
        if scores[k] >= floor:
            pool.place[count], scores[count] = pool.place[k], -scores[k]
            count += 1
    return count, count < size
