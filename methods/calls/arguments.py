"""The arguments of a model's calls: River's context, and columns or a whole data frame."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ...stream.extras import EXTRAS, RATING_EXTRAS
from ...stream.replay import AnyTable
from ...stream.source import Source
from ...stream.table import (
    Floats,
    IdColumn,
    InteractionTable,
    RatingTable,
    extra_columns,
    python_time,
    require_equal_lengths,
    time_column,
)
from ...stream.values import Scale, to_id

NO_TIME = float("nan")

Context = Mapping[Any, Any]


def rating_table(
    users: Any, items: Any, ratings: Any, times: Any, scale: Scale, **extras: Any
) -> RatingTable:
    if items is not None:
        if ratings is None:
            raise ValueError("ratings are missing")
        return RatingTable.of(users, items, ratings, times, scale, **extras)
    if isinstance(users, RatingTable):
        return _with_extras(users, extras, RATING_EXTRAS)
    source = _read_frame(users, scale=scale)
    if len(source) > len(source.ratings):
        raise ValueError(
            "the frame holds more than ratings; `ingest(read_source(frame))` takes all"
        )
    return _with_extras(source.ratings, extras, RATING_EXTRAS)


def interaction_table(
    users: Any, items: Any, actions: Any, *others: Any, **extras: Any
) -> InteractionTable:
    if items is not None:
        return InteractionTable.of(users, items, actions, *others, **extras)
    if isinstance(users, InteractionTable):
        return _with_extras(users, extras, EXTRAS)
    source = _read_frame(users, action=actions)
    if len(source) > len(source.interactions):
        raise ValueError(
            "the frame holds more than interactions; `ingest(read_source(frame))` takes all"
        )
    return _with_extras(source.interactions, extras, EXTRAS)


def _with_extras(table: AnyTable, given: dict[str, Any], names: tuple[str, ...]) -> AnyTable:
    return replace(table, extras={**table.extras, **extra_columns(given, names, table.users)})


def asked_pairs(users: Any, items: Any, timestamps: Any) -> tuple[IdColumn, IdColumn, Floats]:
    if items is None:
        source = _read_frame(users)
        table = source.ratings if len(source.ratings) else source.interactions
        if len(table) != len(users):
            raise ValueError("each row of the frame must name a user and an item")
        return table.users, table.items, table.timestamps
    users, items = IdColumn.of(users, "user"), IdColumn.of(items, "item")
    times = time_column(timestamps, len(users), math.inf)
    require_equal_lengths(users=users, items=items, timestamps=times)
    return users, items, times


def _read_frame(frame: Any, **options: Any) -> Source:
    """Its columns may have any of the names that a file's may."""
    from ...stream.sources import read_source  # polars is slow to import.

    if not hasattr(type(frame), "columns"):
        raise ValueError("items are missing: give a column of each, or one data frame")
    return read_source(frame, **options)


def id_or_none(given: Any, name: str) -> str | None:
    return None if given is None else to_id(given, name)


def id_in(x: Context | None) -> str | None:
    """For a context that `time_in` has accepted."""
    return None if x is None else id_or_none(x.get("id"), "id")


def time_or_none(x: Context | None) -> float | None:
    time = time_in(x)
    return None if math.isnan(time) else time


def time_in(x: Context | None, now: float | None = None) -> float:
    if x is None:
        return NO_TIME
    if type(x) is not dict and not isinstance(x, Mapping):
        raise ValueError('x must be a dict, such as {"timestamp": 881250949}')
    return python_time(x.get("timestamp"), now)
