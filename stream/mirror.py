"""What keeps a model equal to a database table, as a topic reports the table's changes.

A row is named by a hash of its primary key, within its topic. `revised` is when the change was
reported. It takes the place of the event's own time in deciding which change wins, so that a row
counts although it is written again with an old date. Where several tables are routed to one topic,
`source` numbers them, so that a truncate takes only its own rows.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from .events import Delete, Interaction, Item, Rating, Trust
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
    source: int = 0
    is_line: bool = False
    """The lines of an order share its number, so this replaces only what has its item."""
    if_present: bool = False
    """It counts only if the row stands for something now."""


class RowItem(Struct, tag_field="type", tag="item row", gc=False):
    """A row's item, which may be deleted or not known. An item lasts while any row has it.

    `row` is 0 where the item's id is the row's key.
    """

    row: int
    revised: float
    item: Item | None
    source: int = 0
    if_present: bool = False


class RowTable(Struct, gc=False):
    """Many `RowEvent`s that replace nothing, as columns."""

    rows: NDArray[np.int64]
    revised: Floats
    table: Table
    is_undated: NDArray[np.bool_]
    source: int = 0


class RowDelete(Struct, tag_field="type", tag="delete row", gc=False):
    """Takes back whatever the row stood for."""

    row: int
    revised: float
    line: str | None = None
    """Or only what has this item."""


class Truncate(Struct, tag_field="type", tag="truncate", gc=False):
    """Takes back what all of a table's rows stood for."""

    revised: float
    source: int = 0


Mirrored = RowEvent | RowItem | RowTable | RowDelete | Truncate


def plain_events(events: Iterable[Any]) -> list[Any]:
    """With the rows' events and tables in place of their wrapping, and without removals of rows."""
    return [plain for event in events if (plain := _unwrapped(event)) is not None]


def _unwrapped(event: object) -> object:
    if isinstance(event, RowEvent):
        return event.event
    if isinstance(event, RowItem | RowTable):
        return event.item if isinstance(event, RowItem) else event.table
    return None if isinstance(event, RowDelete | Truncate) else event
