"""What keeps a model equal to a database table, as a topic reports the table's changes.

A row is named by a hash of its primary key, within its topic. `revised` is when the change was
reported. It takes the place of the event's own time in deciding which change wins, so that a row
counts although it is written again with an old date.
"""

from collections.abc import Iterable
from typing import TypeVar

from msgspec import Struct

from .events import Delete, Event, Interaction, Rating, Trust


class RowEvent(Struct, tag_field="type", tag="row", gc=False):
    """What a row stands for. A delete, or trust of zero, reaches only what came from no row."""

    row: int
    revised: float
    event: Rating | Interaction | Trust | Delete
    replaces: bool = False
    """First take back whatever the row stood for."""


class RowDelete(Struct, tag_field="type", tag="delete row", gc=False):
    """Takes back whatever the row stood for."""

    row: int
    revised: float


class Truncate(Struct, tag_field="type", tag="truncate", gc=False):
    """Takes back what all of the topic's rows stood for."""

    revised: float


Mirrored = RowEvent | RowDelete | Truncate

Other = TypeVar("Other")


def plain_events(events: Iterable[Other | Mirrored]) -> list[Other | Event]:
    """With each row's event in place of its wrapping, and without the removals of rows."""
    return [
        event.event if isinstance(event, RowEvent) else event
        for event in events
        if not isinstance(event, RowDelete | Truncate)
    ]
