"""An item's counts by age and by action, from a few of its users. Kept until it changes."""

import math

import numpy as np

from ....state.compile.jit import inlined, inner
from ....state.compile.prefetch import prefetch_span
from ....state.compile.struct import Codes, Floats, Struct, Values
from ....state.tables.adjacency import copy, others_of, values_of, want_list
from ....state.tables.fetcher import ITEM_STATS, fetch, want
from ....state.tables.log import action_of
from ....stream.values import DAY
from ...actions import PURCHASES
from ...bursts.guard import (
    Guard,
    find_withheld,
    keep_all,
    kept_before,
    kept_mean,
    kept_place,
    kept_time,
    withhold_suspects,
)
from ...bursts.stretches import spread_place
from .events import Events, around, choice_in_history, user_count, users_up_to
from .reader import Reader

HALF_LIVES = {
    "15-minutes": DAY / 96,
    "hour": DAY / 24,
    "6-hours": DAY / 4,
    "day": DAY,
    "week": 7 * DAY,
    "6-weeks": 42 * DAY,
}
DECAY_RATES = math.log(2) / np.array(list(HALF_LIVES.values()))
SHORT_TREND_USERS, LONG_TREND_USERS = 12, 48

# The fields of a row.
(
    ITEM,
    USERS,  # Less those who disliked it or were only shown it.
    PASSED_OVER,  # Those.
    FIRST_TIME,
    LAST_TIME,
    RATINGS,
    MEAN_RATING,
    SAMPLED,  # So many visitors who chose it give the next two.
    BUYERS,
    STRENGTH,
    TREND_USERS,  # The size of the list that the next four come from.
    SHORT_FROM,
    SHORT_TO,
    LONG_FROM,
    LONG_TO,
    DECAYED,  # One for each half-life: its users, each decayed up to `LAST_TIME`.
) = range(16)
FIELDS = DECAYED + len(HALF_LIVES)

_CACHED_ITEMS = 2**16
_RECENT_VISITORS, _SAMPLED_VISITORS, _LOOKED_UP_VISITORS = 1_024, 256, 64
"""Of so many, some are read: fewer where their histories have to be looked into."""
# Further back, one user's time stands for a group that is this share of all the newer users.
_GROUP_SHARE = 0.5
_NEGLIGIBLE_DECAY = 16


class ItemStats(Struct):
    """A cache of rows, by the low bits of the item's code. `popular_items` keeps it current."""

    rows: Floats

    def __init__(self) -> None:
        self.allocate(_CACHED_ITEMS * FIELDS, "rows")

    def put(self, rows: Floats) -> None:
        """Rows that were measured elsewhere. Of two for one place, the last stays."""
        self.rows.reshape(-1, FIELDS)[rows[:, ITEM].astype(int) % _CACHED_ITEMS] = rows


@inlined
def _cached(stats: ItemStats, item: int) -> Floats:
    start = item % _CACHED_ITEMS * FIELDS
    return stats.rows[start : start + FIELDS]


@inlined
def prefetch_stats(stats: ItemStats, reader: Reader, item: int) -> None:
    if reader.workspace.is_remote and _cached(stats, item)[ITEM] != item:
        want(reader.workspace.fetcher, ITEM_STATS, item, 0.0)
    prefetch_span(_cached(stats, item), 0, FIELDS)


@inlined
def drop_stats(stats: ItemStats, item: int) -> None:
    _cached(stats, item)[ITEM] = 0


@inner
def current_stats(stats: ItemStats, reader: Reader, item: int) -> Floats:
    """Of all the item's users. The row is valid until the next call."""
    row = _cached(stats, item)
    if row[ITEM] != item and reader.workspace.is_remote and user_count(reader.workspace, item):
        fetch(reader.workspace.fetcher, ITEM_STATS, item, 0.0)
    if row[ITEM] != item:
        _measure(row, reader, item, np.inf, False)
    return row


@inner
def want_lists_for_stats(stats: ItemStats, reader: Reader, items: Codes) -> None:
    """On a cluster: those that `read_stats` will need for a query about an earlier time."""
    for item in items[: len(items) if reader.workspace.is_remote else 0]:
        if current_stats(stats, reader, item)[LAST_TIME] > reader.time:
            want_list(reader.ratings.pairs.by_item, item)
            want_list(reader.interactions.pairs.by_item, item)


@inner
def read_stats(row: Floats, stats: ItemStats, reader: Reader, item: int, is_suspect: bool) -> None:
    """Fill the row as of the query's time, and for a suspect item without its withheld users."""
    copy(current_stats(stats, reader, item), row)
    if is_suspect or row[LAST_TIME] > reader.time:
        _measure(row, reader, item, reader.time, is_suspect)


@inlined
def decayed_users(row: Floats, half_life: int, time: float) -> float:
    age = max(time - row[LAST_TIME], 0.0)
    return float(row[DECAYED + half_life] * _decay(DECAY_RATES[half_life] * age))


@inlined
def _decay(exponent: float) -> float:
    return math.exp(-exponent) if exponent < _NEGLIGIBLE_DECAY else 0.0


@inner
def _measure(row: Floats, reader: Reader, item: int, time: float, is_suspect: bool) -> None:
    row[:] = 0
    row[FIRST_TIME], row[LAST_TIME] = np.inf, -np.inf
    for events in reader.ratings, reader.interactions:
        guard = events.guard
        if is_suspect:
            find_withheld(guard, item)
            if events.has_suspects and not events.are_ratings:
                withhold_suspects(guard)
        else:
            keep_all(guard, item)
        if not guard.kept:
            continue
        end = users_up_to(events.pairs, item, time)
        place, share = kept_before(guard, end), 1.0
        if events.are_ratings:
            row[RATINGS], row[MEAN_RATING] = guard.kept, kept_mean(guard)
        else:
            share = _sample_visitors(row, events, item, place)
        row[USERS] += guard.kept * share
        row[PASSED_OVER] += guard.kept * (1 - share)
        row[FIRST_TIME] = min(row[FIRST_TIME], kept_time(guard, 0))
        _add_decayed(row, guard, place, share)
        if guard.kept >= row[TREND_USERS]:
            row[TREND_USERS] = guard.kept
            row[SHORT_FROM], row[SHORT_TO] = _times_around(guard, place, SHORT_TREND_USERS)
            row[LONG_FROM], row[LONG_TO] = _times_around(guard, place, LONG_TREND_USERS)
    row[ITEM] = item


@inner
def _sample_visitors(row: Floats, events: Events, item: int, end: int) -> float:
    """Add up what the kept users just before this one did. Returns the share who chose the item."""
    users, values = others_of(events.pairs.by_item, item), values_of(events.pairs.by_item, item)
    start, end = around(end - _RECENT_VISITORS // 2, _RECENT_VISITORS, events.guard.kept)
    picks = min(end - start, _SAMPLED_VISITORS)
    if events.has_neutral_actions and _has_neutral(events, values, start, end):
        picks = min(picks, _LOOKED_UP_VISITORS)
    for pick in range(picks):
        place = kept_place(events.guard, start + spread_place(pick, picks, end - start))
        action = action_of(values[place])
        strength = events.weights[action] or choice_in_history(events, users[place], item)[0]
        if strength > 0:
            row[SAMPLED] += 1
            row[BUYERS] += events.group[action] == PURCHASES
            row[STRENGTH] += strength
    return float(row[SAMPLED] / picks)


@inner
def _has_neutral(events: Events, values: Values, start: int, end: int) -> bool:
    picks = min(end - start, _SAMPLED_VISITORS)
    for pick in range(picks):
        place = kept_place(events.guard, start + spread_place(pick, picks, end - start))
        if not events.weights[action_of(values[place])]:
            return True
    return False


@inner
def _add_decayed(row: Floats, guard: Guard, end: int, share: float) -> None:
    """The kept users before `end`: the newest one by one, and the older in growing groups."""
    last = kept_time(guard, max(end - 1, 0))
    if last > row[LAST_TIME]:
        for half_life in range(len(DECAY_RATES)):
            row[DECAYED + half_life] = decayed_users(row, half_life, last)
        row[LAST_TIME] = last
    newer = 0
    while newer < end:
        size = group_size(newer, end)
        age = row[LAST_TIME] - kept_time(guard, end - 1 - newer - size // 2)
        for half_life in range(len(DECAY_RATES)):
            row[DECAYED + half_life] += share * size * _decay(DECAY_RATES[half_life] * age)
        newer += size


@inlined
def group_size(newer: int, users: int) -> int:
    """Of the group that comes after so many newer users. Its middle one's time stands for it."""
    return min(max(int(newer * _GROUP_SHARE), 1), users - newer)


@inner
def _times_around(guard: Guard, place: int, users: int) -> tuple[float, float]:
    start, end = around(place, users, guard.kept)
    return kept_time(guard, start), kept_time(guard, end - 1)
