"""The form in which a write reaches a shard, and waits in the backlog until that has stored it."""

import math
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from ..state.compile.jit import kernel
from ..state.compile.struct import Floats, Ints
from ..state.data import Data
from ..state.tables.log import ACTION_BITS, EXTRA_ENTRIES
from ..state.tables.vocabulary import Vocabulary
from ..state.writing.changes import (
    CHANGE,
    DELETE_ACTION,
    DELETE_EXACT,
    FORGET,
    INTERACT,
    Changes,
    action_code,
)
from ..state.writing.effects import has_room_for, record_events, record_one
from ..state.writing.extra_columns import StoredExtras, record_extras
from ..state.writing.merging import follow_merges
from ..state.writing.recording import record, record_changes
from ..stream.events import Merge
from ..stream.table import IdColumn

ACTION_MASK = (1 << ACTION_BITS) - 1
CLOCKS = 3
"""`Data.clock`, `interaction_clock` and `last_stamp`, by which an event with no time gets one."""


class Parcel(msgspec.Struct):
    """One shard's part of some changes. Every write has at least one for each shard."""

    write: int
    """Its number, from 1."""
    shard: int
    keep_seconds: float
    interaction_clock: float
    """The whole model's, after these changes, so that all shards expire the same."""
    has_ratings: bool
    now: float = math.inf
    queued_since: float = math.inf

    changes: bytes = b""
    """`CHANGE` records, whose users and items are places in the next two."""
    users: list[str] = []
    items: list[str] = []
    actions: dict[int, str] = {}
    clocks: bytes = b""
    """If any change has no time: the whole model's `CLOCKS` before each."""
    extras: dict[str, bytes] = {}
    segments: dict[int, str] = {}
    merges: list[Merge] = []
    late_users: list[str] = []
    """Those of its senders whose events a forget had already erased. No file may keep them."""

    @property
    def forgotten(self) -> list[str]:
        """Forgets have parcels of their own, and name no item."""
        return self.late_users if self.items or self.merges else self.users


def owners_of(item_hashes: Ints, shards: int) -> Ints:
    """A shard has all the ratings and interactions of its items."""
    return item_hashes % shards


def pack(parcel: Parcel, data: Data, changes: Changes, clocks: Floats) -> None:
    """Put these changes in it, with names for the front end's codes. It writes over them."""
    parcel.users = _numbered_anew(changes["user"], data.users)
    if changes["kind"][0] != FORGET:
        parcel.items = _numbered_anew(changes["item"], data.items)
    actions = np.flatnonzero(np.bincount(changes["value"][_has_action(changes)] & ACTION_MASK))
    parcel.actions = {code: data.actions.names[code] for code in actions.tolist()}
    parcel.changes = changes.tobytes()
    if np.isnan(changes["time"]).any():
        parcel.clocks = clocks.tobytes()


def record_parcel(data: Data, parcel: Parcel) -> Changes:
    """On its shard. Returns the changes, with their times and outcomes."""
    changes, clocks = _unpacked(data, parcel), np.frombuffer(parcel.clocks).copy()

    def record_with_clocks(data: Data, rest: Changes, now: float) -> int:
        return _record_with_clocks(data, rest, now, clocks[-CLOCKS * len(rest) :])

    data.has_ratings_elsewhere = parcel.has_ratings
    if len(changes):
        data.queued_since = parcel.queued_since
        record_changes(
            data, changes, parcel.now, record_with_clocks if len(clocks) else record_events
        )
        data.queued_since = np.inf
    if data.is_dry_run:
        return changes
    columns = {
        name: np.frombuffer(values, EXTRA_ENTRIES[name][0])
        for name, values in parcel.extras.items()
    }
    record_extras(data, changes, StoredExtras(columns, parcel.segments))
    if data.merges.count:
        follow_merges(data, changes, columns)
    for _ in record(data, parcel.merges, 0, parcel.now):
        pass
    data.interaction_clock = max(data.interaction_clock, parcel.interaction_clock)
    data.keep_seconds = parcel.keep_seconds
    return changes


def _numbered_anew(codes: NDArray[Any], ids: Vocabulary) -> list[str]:
    used, codes[:] = np.unique(codes, return_inverse=True)
    return list(map(ids.names.__getitem__, used.tolist()))


def _has_action(changes: Changes) -> NDArray[np.bool_]:
    kinds = changes["kind"]
    found: NDArray[np.bool_] = (
        (kinds == INTERACT) | (kinds == DELETE_ACTION) | (kinds == DELETE_EXACT)
    )
    return found


def _unpacked(data: Data, parcel: Parcel) -> Changes:
    changes = np.frombuffer(parcel.changes, CHANGE).copy()
    for field, ids, names in ("user", data.users, parcel.users), ("item", data.items, parcel.items):
        if names:
            changes[field] = ids.add_column(IdColumn(changes[field].astype(np.int32), names))
    if parcel.actions:
        codes = np.zeros(max(parcel.actions) + 1, np.int64)
        codes[list(parcel.actions)] = [action_code(data, name) for name in parcel.actions.values()]
        has_action = _has_action(changes)
        changes["value"][has_action] = with_actions(changes["value"][has_action], codes)
    return changes


def with_actions(values: NDArray[Any], codes: NDArray[Any]) -> NDArray[Any]:
    """Interactions' values, with each action's code replaced by the one that it has in `codes`."""
    replaced: NDArray[Any] = values & ~ACTION_MASK | codes[values & ACTION_MASK]
    return replaced


@kernel
def _record_with_clocks(data: Data, changes: Changes, now: float, clocks: Floats) -> int:
    """`record_events`, as if the shard had seen the other shards' changes too."""
    for k in range(len(changes)):
        if not has_room_for(data, changes[k]):
            return k
        data.clock = max(data.clock, clocks[CLOCKS * k])
        data.interaction_clock = max(data.interaction_clock, clocks[CLOCKS * k + 1])
        data.last_stamp = max(data.last_stamp, clocks[CLOCKS * k + 2])
        record_one(data, changes[k], now)
    return len(changes)
