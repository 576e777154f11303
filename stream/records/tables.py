"""Many ratings or interactions, checked at once as columns.

This path only ever accepts: whatever it cannot take goes through `parse_event`, so the verdicts do
not depend on how events are batched. It stays because a record costs a third of what it does one
by one: 1.3 against 4.2 µs for flat JSON, 4.5 against 11 for Avro, and 8 against 29 for Debezium.
"""

import time
from collections.abc import Callable, Iterator
from itertools import groupby, repeat
from typing import Any, TypeVar

import numpy as np

from ..events import DEFAULT_ACTION, Interaction, Rating, to_repeats
from ..extras import EXTRAS, RATING_EXTRAS
from ..table import (
    Floats,
    IdColumn,
    InteractionTable,
    RatingTable,
    Table,
    extra_columns,
    extras_of,
    in_seconds,
    out_of_range,
    rating_column,
)
from ..values import Scale, to_time

# Fewer events than this are quicker one by one than as columns.
TABLE_FROM = 24

Kind = TypeVar("Kind")
Column = Callable[[str], list[Any] | None]
"""Gives every event's value of a field, or None if no event has that field."""


def column_reader(documents: list[Any]) -> Column | None:
    if not all(issubclass(kind, dict) for kind in set(map(type, documents))):
        return None
    names = set().union(*documents)
    return lambda name: list(map(dict.get, documents, repeat(name))) if name in names else None


def as_table(column: Column, scale: Scale, now: float | Floats | None) -> Table | None:
    """The events as one table, if they are all good and all of one kind."""
    try:
        users, items, ratings, kinds = map(column, ("user", "item", "rating", "type"))
        if users is None or items is None:
            return None
        if ratings is not None and _all_are(kinds, "rating"):
            if column("id") or not set(map(type, ratings)) <= {int, float}:
                return None
            with np.errstate(over="ignore"):
                values = rating_column(_floats(ratings), scale)
            times = _times(column("timestamp"), now, len(users))
            user_ids, given = IdColumn.of(users), {name: column(name) for name in RATING_EXTRAS}
            extras = extra_columns(given, RATING_EXTRAS, user_ids)
            return RatingTable(user_ids, IdColumn.of(items), values, times, extras)
        actions, counts = column("action"), column("count")
        if column("id") and (column("undated") or None in (column("timestamp") or [None])):
            return None
        if ratings is None and _all_are(kinds, "interaction") and (actions or kinds):
            table = InteractionTable.of(
                users,
                items,
                actions or DEFAULT_ACTION,
                counts=counts and list(map(to_repeats, counts)),
                ids=column("id"),
                **{name: column(name) for name in EXTRAS},
            )
            table.timestamps[:] = _times(column("timestamp"), now, len(users))
            return table
    except (ValueError, OverflowError):
        pass
    return None


def _floats(numbers: list[Any]) -> Floats:
    return np.fromiter(numbers, np.float64, len(numbers))


def _all_are(kinds: list[Any] | None, kind: str) -> bool:
    return kinds is None or kinds.count(kind) == len(kinds)


def _times(given: list[Any] | None, now: float | Floats | None, rows: int) -> Floats:
    nows: Floats = np.full(rows, np.nan if now is None else now, np.float64)
    if given is None:
        return nows
    seconds = np.full(rows, np.nan)
    if set(map(type, given)) <= {int, float}:
        seconds = in_seconds(_floats(given))
    doubtful = np.isnan(seconds) | out_of_range(seconds, time.time() if now is None else nows)
    for row in np.flatnonzero(doubtful).tolist():
        if given[row] is None:
            seconds[row] = nows[row]
        else:
            seconds[row] = to_time(given[row], None if now is None else float(nows[row]))
    return seconds


def gather_tables(events: list[Kind]) -> Iterator[Kind | Table]:
    """Turn long runs of one kind into tables. A service spends 0.8 µs on a row, 4 on an event."""
    for kind, group in groupby(events, _table_kind):
        run: list[Any] = list(group)
        if kind is None or len(run) < TABLE_FROM:
            yield from run
            continue
        users = IdColumn.of([event.user for event in run])
        items = IdColumn.of([event.item for event in run])
        times = np.array([event.timestamp for event in run], np.float64)
        extras = extras_of(run)
        if isinstance(run[0], Rating):
            ratings = np.array([event.rating for event in run])
            yield RatingTable(users, items, ratings, times, extras)
        else:
            actions = IdColumn.of([event.action for event in run])
            counts = np.array([event.count for event in run], np.int32)
            ids = None if run[0].id is None else IdColumn.of([event.id for event in run])
            yield InteractionTable(
                users, items, actions, times, counts, ids, run[0].undated, extras
            )


def _table_kind(event: object) -> tuple[type, bool, bool | None] | None:
    """Events can share a table if this is equal. A table has ids for all its rows or for none."""
    if isinstance(event, Interaction) or (isinstance(event, Rating) and event.id is None):
        return type(event), event.id is None, event.undated
    return None
