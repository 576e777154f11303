"""Events in the form that kernels take: one record of numbers each, in pieces of bounded size."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import msgspec
import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from ...stream.events import RATING_ACTION, Delete, Event, Forget, Interaction, Item, Rating
from ...stream.table import IdColumn, InteractionTable, RatingTable, Table
from ..data import Data
from ..hashing import id_hash, id_hashes
from ..settings import UNIT
from ..tables.log import ACTION_BITS
from ..tables.vocabulary import NOBODY

RATE, INTERACT, TRUST, DELETE_RATING, DELETE_ACTION, DELETE_PAIR, FORGET, DESCRIBE = range(8)
WITHDRAW_ROW = DESCRIBE + 1
TAKEN, SUPERSEDED, REPEAT = range(3)

CHANGE = np.dtype(
    [
        ("kind", "u1"),
        ("user", "u4"),
        ("item", "u4"),  # Or the trustee.
        ("value", "i8"),  # For a forget, the user's key among the forgotten.
        ("time", "f8"),  # NaN for none.
        ("key", "i8"),  # A hash of the event's id, or 0.
        ("partition", "i4"),
        ("outcome", "u1"),
    ],
    align=True,
)
Changes = NDArray[Any]
Change = Any
"""One record. Writing to a field writes to the array."""

Queued = tuple[str, str, str | None, int, float]
"""An event without an id: user, item, action and count or None and hundredths, time or NaN."""
QUEUED_FIELDS = 5

_PIECE = 1 << 18
_NO_TIME = float("nan")


class Piece(NamedTuple):
    changes: Changes
    events: list[Event] | Table
    """What they were made from."""


def pieces_of(data: Data, events: Iterable[Event | Table], partition: int) -> Iterator[Piece]:
    """Give new ids their codes. Call `Data.fit` before a kernel takes a piece."""
    run: list[Event] = []
    for event in events:
        is_table = isinstance(event, RatingTable | InteractionTable)
        if run and (is_table or len(run) == _PIECE):
            yield _piece_of_run(data, run, partition)
            run = []
        if isinstance(event, RatingTable | InteractionTable):
            yield from _pieces_of_table(data, event, partition)
        else:
            run.append(event)
    if run:
        yield _piece_of_run(data, run, partition)


def changes_of_queue(data: Data, queued: list[Any]) -> Changes:
    """`queued` has the fields of one `Queued` after another."""
    users, items, actions, numbers, times = (queued[k::QUEUED_FIELDS] for k in range(QUEUED_FIELDS))
    changes = np.zeros(len(users), CHANGE)
    changes["user"] = data.users.add_column(IdColumn.of(users))
    changes["item"] = data.items.add_column(IdColumn.of(items))
    changes["value"] = np.fromiter(numbers, np.int64, len(numbers))
    changes["time"] = np.fromiter(times, np.float64, len(times))
    changes["partition"] = data.partition
    if any(actions):
        code_of = {action: action and data.action_code(action) for action in dict.fromkeys(actions)}
        rows = np.flatnonzero(np.fromiter(actions, np.bool_, len(actions)))
        codes = np.fromiter(map(code_of.__getitem__, filter(None, actions)), np.int64, len(rows))
        changes["kind"][rows] = INTERACT
        changes["value"][rows] = changes["value"][rows] << ACTION_BITS | codes
    return changes


def encoded_lone(data: Data, queued: list[Any]) -> tuple[int, int, int, int, float]:
    """Kind, user, item, value and time of the first in the queue."""
    user, item, action, value, time = queued[:QUEUED_FIELDS]
    user, item = data.users.add(user), data.items.add(item)
    if action is None:
        return RATE, user, item, value, time
    return INTERACT, user, item, value << ACTION_BITS | data.action_code(action), time


def _piece_of_run(data: Data, run: list[Event], partition: int) -> Piece:
    records = [
        (
            *encoded(data, event),
            _NO_TIME if event.timestamp is None else event.timestamp,
            0 if event.id is None else id_hash(_identity(event)),
            partition,
            TAKEN,
        )
        for event in run
    ]
    return Piece(np.array(records, CHANGE), run)


def _identity(event: Event) -> str:
    """An item's updates may all carry its row's id, so only an identical one can be a repeat."""
    if isinstance(event, Item):
        return msgspec.json.encode(replace(event, timestamp=None), order="sorted").decode()
    return event.id or ""


def encoded(data: Data, event: Event) -> tuple[int, int, int, int]:
    """Kind, user, item and value."""
    if isinstance(event, Item):
        return DESCRIBE, NOBODY, data.items.add(event.item), 0
    user = data.users.add(event.user)
    if isinstance(event, Rating):
        return RATE, user, data.items.add(event.item), round(event.rating * UNIT)
    if isinstance(event, Interaction):
        value = event.count << ACTION_BITS | data.action_code(event.action)
        return INTERACT, user, data.items.add(event.item), value
    if isinstance(event, Forget):
        return FORGET, user, NOBODY, data.forgotten_key(event.user)
    if not isinstance(event, Delete):
        return TRUST, user, data.users.add(event.trustee), round(event.value * UNIT)
    item = data.items.add(event.item)
    if event.action is None:
        return DELETE_PAIR, user, item, 0
    if event.action == RATING_ACTION:
        return DELETE_RATING, user, item, 0
    return DELETE_ACTION, user, item, data.action_code(event.action)


def _pieces_of_table(data: Data, table: Table, partition: int) -> Iterator[Piece]:
    users, items = data.users.add_column(table.users), data.items.add_column(table.items)
    for start in range(0, len(table), _PIECE):
        rows = slice(start, start + _PIECE)
        part, changes = table[rows], np.zeros(len(users[rows]), CHANGE)
        changes["user"], changes["item"] = users[rows], items[rows]
        changes["time"], changes["partition"] = part.timestamps, partition
        if isinstance(part, RatingTable):
            changes["value"] = np.rint(part.ratings * UNIT)
        else:
            actions = np.array(list(map(data.action_code, part.actions.names)), np.int32)
            changes["kind"] = INTERACT
            changes["value"] = part.counts << ACTION_BITS | actions[part.actions.codes]
            if part.ids is not None:
                changes["key"] = id_hashes(list(part.ids))
        yield Piece(changes, part)
