"""What keeps a model equal to a database table, as a topic reports the table's changes.

A row is named by a hash of its primary key, within its topic. `revised` is when the change was
reported. It takes the place of the event's own time in deciding which change wins, so that a row
counts although it is written again with an old date.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from .events import Delete, Interaction, Rating, Trust
from .table import Floats, Table


class RowEvent(Struct, tag_field="type", tag="row", gc=False):
    """What a row stands for. A delete, or trust of zero, reaches only what came from no row."""

    row: int
    revised: float
    event: Rating | Interaction | Trust | Delete
    replaces: bool = False
    """First take back whatever the row stood for."""
    is_undated: bool = False
    """The event's time is only that of an update or a snapshot: the row may be any older."""


class RowTable(Struct, gc=False):
    """Many `RowEvent`s that replace nothing, as columns."""

    rows: NDArray[np.int64]
    revised: Floats
    table: Table
    is_undated: NDArray[np.bool_]


class RowDelete(Struct, tag_field="type", tag="delete row", gc=False):
    """Takes back whatever the row stood for."""

    row: int
    revised: float


class Truncate(Struct, tag_field="type", tag="truncate", gc=False):
    """Takes back what all of the topic's rows stood for."""

    revised: float


Mirrored = RowEvent | RowTable | RowDelete | Truncate


def plain_events(events: Iterable[Any]) -> list[Any]:
    """With the rows' events and tables in place of their wrapping, and without removals of rows."""
    return [_unwrapped(event) for event in events if not isinstance(event, RowDelete | Truncate)]


def _unwrapped(event: object) -> object:
    if isinstance(event, RowEvent):
        return event.event
    return event.table if isinstance(event, RowTable) else event
