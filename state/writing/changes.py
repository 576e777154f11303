"""The one form in which events reach the tables: an array with a record of numbers for each."""

from collections.abc import Iterable, Iterator
from itertools import groupby, islice
from typing import Any, NamedTuple, get_args

import msgspec
import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from ...stream.actions import usual_name
from ...stream.events import (
    PARTITION_STRIDE,
    RATING_ACTION,
    Delete,
    Event,
    Forget,
    Interaction,
    Item,
    Merge,
    Rating,
    Shelf,
    Trust,
)
from ...stream.mirror import Mirrored, RowDelete, RowEvent, RowItem, RowTable
from ...stream.table import IdColumn, InteractionTable, RatingTable, Table
from ...stream.values import shown
from ..data import Data
from ..hashing import id_hash, id_hashes
from ..settings import UNIT
from ..tables.log import ACTION_BITS
from ..tables.vocabulary import NOBODY

# The kinds of change. Stored markers are hashed with these numbers, so new ones go at the end.
RATE, INTERACT, TRUST, DELETE_RATING, DELETE_ACTION, DELETE_PAIR, FORGET, DESCRIBE = range(8)
WITHDRAW_ROW, TRUNCATE, KEEP_DOCUMENT, DELETE_EXACT = range(8, 12)
KINDS = 12
STORED, SUPERSEDED, REPEATED, EXPIRED = range(4)
"""What becomes of an event."""

ADDS, REPLACES_ROW, REPLACES_LINE = range(3)
"""What a row's change takes back first: nothing, all of the row, or what has the same item."""
# A stored partition also tells the tables of a topic apart. The first has Kafka's partitions, and
# each further one a range of its own from here on.
FURTHER_TABLES, PARTITIONS_A_TABLE = PARTITION_STRIDE // 2, 32

MOST_ACTION_NAMES = 2_000
"""The codes beyond these are kept for the usual names, and for `OTHER_ACTION`."""
OTHER_ACTION = "other"

CHANGE = np.dtype(
    [
        ("entry", "u4"),  # The entry that it became + 1, or 0.
        ("kind", "u1"),
        ("user", "u4"),
        ("item", "u4"),  # Or the trustee.
        ("value", "i8"),  # For a forget, the user's key among the forgotten.
        ("time", "f8"),  # NaN for none.
        ("key", "i8"),  # A hash of the event's id or of its table's row, or 0.
        ("revised", "f8"),  # When its row's change was reported.
        ("partition", "i4"),
        ("is_undated", "u1"),  # The time is not its own.
        ("replaces", "u1"),
        ("if_present", "u1"),  # Only if its row stands for something.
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

AnyEvents = Iterable[Event | Table | Mirrored]

_PIECE = 1 << 18
_NO_TIME = float("nan")
_TABLES, _OF_ROWS = frozenset(get_args(Table | RowTable)), frozenset(get_args(Mirrored))


class Piece(NamedTuple):
    changes: Changes
    events: list[Any] | Table
    """What they were made from."""
    is_of_rows: bool = False


def pieces_of(data: Data, events: AnyEvents, partition: int) -> Iterator[Piece]:
    """Changes of bounded number. It gives new ids their codes: call `Data.resize` after each."""
    run: Any
    for (is_table, is_of_rows, *_), run in groupby(events, _form_of):
        if is_table:
            for table in run:
                yield from _pieces_of_table(data, table, partition)
        else:
            encode = _row_change if is_of_rows else _event_change
            while some := list(islice(run, _PIECE)):
                records = [encode(data, event, partition) for event in some]
                yield Piece(np.array(records, CHANGE), some, is_of_rows)


def _form_of(event: Any) -> tuple[bool, ...]:
    """A piece's merges and shelves are recorded last. So merges have pieces of their own, as do
    forgets, and shelves that are to be dated by the events before them.
    """
    is_dated_by_its_place = type(event) in (Merge, Shelf) and event.timestamp is None
    return (
        type(event) in _TABLES,
        type(event) in _OF_ROWS,
        is_dated_by_its_place,
        type(event) is Forget,
        type(event) is Merge,
    )


def _encoded(data: Data, event: Event) -> tuple[int, int, int, int]:
    """Kind, user, item and value."""
    user_code, item_code = data.users.add, data.items.add
    match event:
        case Rating():
            return RATE, user_code(event.user), item_code(event.item), round(event.rating * UNIT)
        case Interaction():
            value = event.count << ACTION_BITS | action_code(data, event.action)
            return INTERACT, user_code(event.user), item_code(event.item), value
        case Item():
            return DESCRIBE, NOBODY, item_code(event.item), 0
        case Trust():
            return TRUST, user_code(event.user), user_code(event.trustee), round(event.value * UNIT)
        case Forget():
            return FORGET, user_code(event.user), NOBODY, data.forgotten_key(event.user)
        case Delete():
            pair = user_code(event.user), item_code(event.item)
            if event.action is None or event.action == RATING_ACTION:
                return DELETE_RATING if event.action else DELETE_PAIR, *pair, 0
            kind = DELETE_EXACT if event.exact else DELETE_ACTION
            return kind, *pair, action_code(data, event.action)
    return KEEP_DOCUMENT, NOBODY, NOBODY, 0  # Or a merge: no kernel acts on either.


def _event_change(data: Data, event: Event, partition: int) -> tuple[float, ...]:
    time = _NO_TIME if event.timestamp is None else event.timestamp
    key = 0 if event.id is None else id_hash(_identity(event))
    flags = bool(event.undated), ADDS, False
    return 0, *_encoded(data, event), time, key, 0, partition, *flags, STORED


def _identity(event: Event) -> str:
    """An item's updates may all carry its row's id, so only an identical one can be a repeat."""
    if isinstance(event, Item):
        content = replace(event, timestamp=None, undated=None)
        return msgspec.json.encode(content, order="sorted").decode()
    return event.id or ""


def _row_change(data: Data, row: Any, partition: int) -> tuple[float, ...]:
    time = revised = row.revised
    key, flags = getattr(row, "row", 0), (False, REPLACES_ROW, False)
    if isinstance(row, RowEvent):
        what = _encoded(data, row.event)
        time = revised if row.event.timestamp is None else row.event.timestamp
        replaces = (REPLACES_LINE if row.is_line else REPLACES_ROW) if row.replaces else ADDS
        flags = row.is_undated, replaces, row.if_present
    elif isinstance(row, RowDelete) and row.line:
        what = WITHDRAW_ROW, NOBODY, data.items.add(row.line), 0
        flags = False, REPLACES_LINE, False
    elif isinstance(row, RowItem):
        what = DESCRIBE, NOBODY, data.items.add(row.item.item) if row.item else NOBODY, 0
    else:
        what = WITHDRAW_ROW if isinstance(row, RowDelete) else TRUNCATE, NOBODY, NOBODY, 0
    place = _in_table(partition, getattr(row, "source", 0))
    return 0, *what, time, key, revised, place, *flags, STORED


def _in_table(partition: int, source: int) -> int:
    if not source:
        return partition
    first = FURTHER_TABLES + (source - 1) * PARTITIONS_A_TABLE % FURTHER_TABLES
    return partition - partition % PARTITION_STRIDE + first + partition % PARTITIONS_A_TABLE


def _pieces_of_table(data: Data, given: Table | RowTable, partition: int) -> Iterator[Piece]:
    table = given.table if isinstance(given, RowTable) else given
    name = "ratings" if isinstance(table, RatingTable) else "interactions"
    if len(table) > _PIECE and not data.is_dry_run:
        data.reserve(**{name: len(table) + 1})  # It saves growing the log piece by piece.
    users, items = data.users.add_column(table.users), data.items.add_column(table.items)
    for start in range(0, len(table), _PIECE):
        rows = slice(start, start + _PIECE)
        part, changes = table[rows], np.zeros(len(users[rows]), CHANGE)
        changes["user"], changes["item"] = users[rows], items[rows]
        changes["time"], changes["partition"] = part.timestamps, partition
        if isinstance(part, RatingTable):
            changes["value"] = np.rint(part.ratings * UNIT)
        else:
            changes["kind"], changes["is_undated"] = INTERACT, bool(part.undated)
            changes["value"] = part.counts << ACTION_BITS | _action_codes(data, part.actions)
            if part.ids is not None:
                changes["key"] = id_hashes(list(part.ids))
        if isinstance(given, RowTable):
            changes["key"], changes["revised"] = given.rows[rows], given.revised[rows]
            changes["is_undated"] = given.is_undated[rows]
            changes["partition"] = _in_table(partition, given.source)
        yield Piece(changes, part, isinstance(given, RowTable))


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
        rows = np.flatnonzero(np.fromiter(actions, np.bool_, len(actions)))
        codes = _action_codes(data, IdColumn.of(list(filter(None, actions))))
        changes["kind"][rows] = INTERACT
        changes["value"][rows] = changes["value"][rows] << ACTION_BITS | codes
    return changes


def encoded_lone(data: Data, queued: list[Any]) -> tuple[int, int, int, int, float]:
    """Kind, user, item, value and time of a queue's only event."""
    user, item, action, value, time = queued
    user, item = data.users.add(user), data.items.add(item)
    if action is None:
        return RATE, user, item, value, time
    return INTERACT, user, item, value << ACTION_BITS | action_code(data, action), time


def action_code(data: Data, action: str) -> int:
    """Past the limit, which a topic cannot be held to, a new action keeps only its meaning."""
    if action not in data.actions.codes and len(data.actions.codes) >= MOST_ACTION_NAMES:
        action = usual_name(action) or OTHER_ACTION
    return data.actions.add(action)


def _action_codes(data: Data, actions: IdColumn) -> NDArray[np.int32]:
    used = {name: action_code(data, name) for name in actions.uses()}
    return np.array([used.get(name, NOBODY) for name in actions.names], np.int32)[actions.codes]


def require_room_for_actions(data: Data, events: AnyEvents) -> None:
    names: dict[str, Any] = {}
    for event in events:
        if isinstance(event, InteractionTable):
            names |= event.actions.uses()
        elif isinstance(event, Interaction):
            names[event.action] = None
    if not names:
        return
    new = [name for name in names if name not in data.actions.codes]
    for name in new[max(MOST_ACTION_NAMES - len(data.actions.codes), 0) :]:
        if not usual_name(name):
            raise ValueError(
                f"action {shown(name)} is one too many: a model holds {MOST_ACTION_NAMES:,} names."
                " Keep ids and addresses out of them, or delete the events of some"
            )
