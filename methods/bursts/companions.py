"""What else the raters in a stretch have done: it tells a campaign from a busy day."""

from ...state.compile.jit import inner
from ...state.compile.struct import Codes, Struct, Values
from ...state.tables.adjacency import entries_of, others_of, want_list
from ...state.tables.pairs import Pairs
from .burst import holders_before
from .stretches import Sample, count_in, duration_of, spread_place

# Whether other items were as busy is asked of this many raters, and items of each.
_ASKED_RATERS, _ASKED_ITEMS = 8, 4
_BUSY_HASTE, _BUSY_STEEPNESS, _BUSY_OUTSIDERS = 2, 3, 2
_SPILL_HASTE, _SPILL_OUTSIDERS = 10, 5
# What raters have in common is asked of this many, and of each one's newest events.
_COMPARED_RATERS, _COMPARED_EVENTS = 16, 64


class Companions(Struct):
    pairs: Pairs
    excess: Values
    """By item: the share of a stretch's raters who have it, less that of the earlier ones."""
    whole: int
    """The unit of those shares."""
    last_rater: Codes
    met: Codes
    met_count: int
    """The items whose `excess` and `last_rater` are not 0."""

    def __init__(self, pairs: Pairs) -> None:
        self.pairs, self.whole = pairs, 1
        self.allocate(2 * _COMPARED_RATERS * _COMPARED_EVENTS, "met")

    def resize(self, items: int) -> None:
        self.grow(items, "excess", "last_rater")


@inner
def is_busy_all_over(
    companions: Companions,
    item: int,
    sample: Sample,
    start: int,
    end: int,
    users: Codes,
    common: float,
) -> bool:
    """Whether most of these users' other items had such a stretch too, as in a bulk import.

    An item with an `excess` of `common` or more is busy through these very users. It clears them
    only if they are a small part of a surge of its own.
    """
    first, last, count = sample.time[start], sample.time[end - 1], count_in(sample, start, end)
    steepness, duration = count / (sample.count_before[start] + 1), duration_of(sample, start, end)
    pairs, raters, asked, busy = companions.pairs, min(len(users), _ASKED_RATERS), 0, 0
    _want_asked_items(pairs, users, raters)
    for rater in range(raters):
        items = others_of(pairs.by_user, users[spread_place(rater, raters, len(users))])
        picks = min(len(items), _ASKED_ITEMS)
        for pick in range(picks):
            other = items[spread_place(pick, picks, len(items))]
            if other == item:
                continue
            before = holders_before(pairs, other, first, False)
            inside = holders_before(pairs, other, last, True) - before - 1
            age = first - pairs.log.time[entries_of(pairs.by_item, other)[0]]
            expected = before / age * duration if before else 0.0
            if companions.excess[other] < common * companions.whole:
                is_as_steep = _BUSY_STEEPNESS * inside / (before + 1) >= steepness
                is_wide = inside >= _BUSY_OUTSIDERS * count
                asked += 1
                busy += inside >= _BUSY_HASTE * expected and (is_as_steep or is_wide)
            elif inside >= max(_SPILL_OUTSIDERS * count, _SPILL_HASTE * expected):
                return True
    return asked > 0 and 2 * busy >= asked


@inner
def _want_asked_items(pairs: Pairs, users: Codes, raters: int) -> None:
    for rater in range(raters if pairs.by_item.remote else 0):
        items = others_of(pairs.by_user, users[spread_place(rater, raters, len(users))])
        picks = min(len(items), _ASKED_ITEMS)
        for pick in range(picks):
            want_list(pairs.by_item, items[spread_place(pick, picks, len(items))])


@inner
def find_excess(companions: Companions, item: int, users: Codes, earlier: Codes) -> None:
    """Fill `excess`."""
    for other in companions.met[: companions.met_count]:
        companions.excess[other] = companions.last_rater[other] = 0
    now, then = min(len(users), _COMPARED_RATERS), max(min(len(earlier), _COMPARED_RATERS), 1)
    companions.whole, companions.met_count = now * then, 0
    _tally(companions, item, users, then)
    _tally(companions, item, earlier, -now)


@inner
def _tally(companions: Companions, item: int, users: Codes, weight: int) -> None:
    raters = min(len(users), _COMPARED_RATERS)
    for rater in range(raters):
        want_list(companions.pairs.by_user, users[spread_place(rater, raters, len(users))])
    for rater in range(raters):
        user = users[spread_place(rater, raters, len(users))]
        for other in others_of(companions.pairs.by_user, user)[-_COMPARED_EVENTS:]:
            if other != item and companions.last_rater[other] != user:
                _meet(companions, user, other, weight)


@inner
def _meet(companions: Companions, user: int, other: int, weight: int) -> None:
    companions.excess[other] += weight
    companions.last_rater[other], companions.met[companions.met_count] = user, other
    companions.met_count += 1
