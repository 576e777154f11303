"""A write on the front end, which keeps items, trust and documents, and routes the rest.

All that decides a rating's or an interaction's fate concerns its item: edits, deletes and repeats.
So each shard judges its own. Forgets and merges go to every shard.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..state.compile.jit import kernel
from ..state.compile.struct import Floats, Ints
from ..state.data import Data, has_ratings
from ..state.tables.markers import Markers
from ..state.writing.changes import (
    DELETE_ACTION,
    DELETE_EXACT,
    DELETE_PAIR,
    DELETE_RATING,
    FORGET,
    INTERACT,
    KINDS,
    RATE,
    REPEATED,
    STORED,
    SUPERSEDED,
    Changes,
    Piece,
)
from ..state.writing.effects import advance_clocks, has_room_for, record_one
from ..state.writing.extra_columns import extras_in
from ..state.writing.merging import follow_merges, put_forgets_after_merges
from ..state.writing.recording import RecordSome, record_changes, record_details
from ..state.writing.table_rows import record_rows
from ..state.writing.time_rule import PRESENT_SECONDS, give_time
from ..stream.events import Merge, Trust, dated_at
from ..stream.mirror import RowEvent, RowTable
from .forgets import announce_rivals, are_of_now, is_erased, late_users
from .parcels import CLOCKS, Parcel, owners_of, pack
from .shards import Shards

_IS_ROUTED = np.isin(
    np.arange(KINDS), (RATE, INTERACT, DELETE_RATING, DELETE_ACTION, DELETE_PAIR, DELETE_EXACT)
)


def require_routable(events: Iterable[Any]) -> None:
    """A row that changes its item would have to move between shards."""
    for event in events:
        if type(event) is RowTable or (type(event) is RowEvent and type(event.event) is not Trust):
            raise ValueError(
                "a cluster cannot follow a table of ratings or interactions row by row, as a"
                " change stream or --rows does; send them as events, or serve without --ray"
            )


class Router:
    """One write's."""

    def __init__(self, write: int, shards: Shards) -> None:
        self.parcels: list[Parcel] = []
        self._write, self._shards = write, shards
        self._routed: list[Changes] = []
        self._sources: list[tuple[Changes, Ints]] = []
        """In a dry run, by parcel: its piece's changes, and which of them it has."""

    def route(self, data: Data, piece: Piece, now: float) -> Piece:
        """Record what the front end keeps of the piece, and pack the rest."""
        changes, clocks = piece.changes, np.empty((len(piece.changes), CLOCKS))

        def record_own(data: Data, rest: Changes, now: float) -> int:
            return _record_own(data, rest, now, clocks[-len(rest) :].ravel())

        if has_merges := data.merges.count and not data.is_dry_run:
            data.resize()
            put_forgets_after_merges(data, changes, now)
        given = changes.copy()
        if are_of_now(changes, now):
            self._record_forgets(data, changes, given, now, record_own)
        else:
            record_changes(data, changes, now, record_rows if piece.is_of_rows else record_own)
        self._routed.append(changes)
        if has_merges:
            follow_merges(data, changes[changes["kind"] == FORGET], {})
        record_details(data, piece, now)
        if not piece.is_of_rows:
            self._pack_changes(data, piece, given, clocks, now)
            self._pack_merges(data, piece, now)
        return piece

    def finish(self, data: Data) -> list[Parcel]:
        """With one more for each shard that has none, or none with the final clock."""
        last_clocks = {parcel.shard: parcel.interaction_clock for parcel in self.parcels}
        for shard in range(self._shards.count):
            if last_clocks.get(shard) != data.interaction_clock:
                self._add(data, shard, np.inf)
        return self.parcels

    def take_verdicts(self, judged: list[Changes]) -> None:
        """Write the times and outcomes that a dry run's parcels got into their pieces."""
        for (changes, rows), theirs in zip(self._sources, judged, strict=True):
            times, outcomes = theirs["time"], theirs["outcome"]
            if theirs["kind"][0] == FORGET:  # Every shard has judged it, by its own events.
                own, times = changes["outcome"][rows], np.maximum(times, changes["time"][rows])
                outcomes = np.where((outcomes == REPEATED) | (own == SUPERSEDED), own, outcomes)
            changes["time"][rows], changes["outcome"][rows] = times, outcomes

    def _record_forgets(
        self, data: Data, changes: Changes, given: Changes, now: float, record_own: RecordSome
    ) -> None:
        """After their users' events on all shards. `given` gets the times that follow from that."""
        data.resize()
        users = [data.users.names[user] for user in changes["user"].tolist()]
        announce_rivals(data, changes["user"], self._shards.latest_orders(users), self._routed)
        record_changes(data, changes, now, record_own)
        if not data.is_dry_run:
            data.announced = Markers()
        is_recent = changes["time"] >= now - PRESENT_SECONDS
        given[is_recent] = changes[is_recent]

    def _add(self, data: Data, shard: int, now: float) -> Parcel:
        context = (
            data.keep_seconds,
            data.interaction_clock,
            has_ratings(data),
            now,
            data.queued_since,
        )
        self.parcels.append(Parcel(self._write, shard, *context))
        return self.parcels[-1]

    def _pack_changes(
        self, data: Data, piece: Piece, given: Changes, clocks: Floats, now: float
    ) -> None:
        is_routed, is_for_all = _IS_ROUTED[given["kind"]], given["kind"] == FORGET
        # A trust statement has a user's code in place of an item's.
        owners = owners_of(data.item_hash[given["item"] * is_routed], self._shards.count)
        extras = extras_in(data, piece)
        for shard in range(self._shards.count):
            rows: NDArray[Any] = np.flatnonzero(is_routed & (owners == shard) | is_for_all)
            if len(rows):
                parcel = self._add(data, shard, now)
                pack(parcel, data, given[rows], clocks[rows])
                parcel.late_users = late_users(data, given[rows])
                parcel.extras = {name: it[rows].tobytes() for name, it in extras.columns.items()}
                parcel.segments = extras.segments
                if data.is_dry_run:
                    self._sources.append((piece.changes, rows))

    def _pack_merges(self, data: Data, piece: Piece, now: float) -> None:
        events = piece.events
        if isinstance(events, list) and events and type(events[0]) is Merge and not data.is_dry_run:
            dated = zip(events, piece.changes[["time", "outcome"]].tolist(), strict=True)
            merges = [
                dated_at(event, time) for event, (time, outcome) in dated if outcome == STORED
            ]
            late = [it.from_ for it in merges if is_erased(data, it.from_, it.timestamp or 0.0)]
            for shard in range(self._shards.count):
                parcel = self._add(data, shard, now)
                parcel.merges, parcel.late_users = merges, late


@kernel
def _record_own(data: Data, changes: Changes, now: float, clocks: Floats) -> int:
    """`record_events`, in which routed changes only move the clocks. It writes `clocks`."""
    for k in range(len(changes)):
        change = changes[k]
        if not has_room_for(data, change):
            return k
        clocks[CLOCKS * k], clocks[CLOCKS * k + 1] = data.clock, data.interaction_clock
        clocks[CLOCKS * k + 2] = data.last_stamp
        if not _IS_ROUTED[change["kind"]]:
            record_one(data, change, now)
            continue
        if np.isnan(change["time"]):
            give_time(data, change, now)
        if not data.is_dry_run:
            advance_clocks(data, change)
    return len(changes)
