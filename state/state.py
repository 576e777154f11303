"""Everything a model knows: one writer changes it, all or nothing, while any number read it."""

import math
import threading
import time
import weakref
from collections.abc import Callable, Iterable
from itertools import groupby
from typing import Any, TypeVar

import numpy as np

from ..stream.events import Event, Forget, Item
from ..stream.mirror import Mirrored, RowDelete, RowEvent, RowTable, Truncate
from ..stream.table import InteractionTable, RatingTable, Table
from .data import NO_COMPANY, Data
from .items.catalogue import Details, ReadAhead
from .reading.pool import Readers
from .reading.stopped import QueryStoppedError
from .reading.workspace import Workspace
from .rejects import Reject, Rejects
from .settings import Settings
from .writing.changes import (
    CHANGE,
    QUEUED_FIELDS,
    TAKEN,
    Piece,
    Queued,
    changes_of_queue,
    encoded_lone,
    pieces_of,
)
from .writing.compaction import rebuilt
from .writing.effects import FROM_A_TOPIC, SEALED, UNRECORDED, record, record_and_seal
from .writing.erasure import drop_unmentioned, finish_forgetting, last_forget
from .writing.intake import Dated, dated, item_order
from .writing.table_rows import after_truncate, record_row_table, record_rows, truncate

Answer = TypeVar("Answer")

# Markers, and the waste that lone events leave, are looked over once in this many writes.
_WRITES_A_TIDYING = 64
_LONGEST_QUEUE = QUEUED_FIELDS * 65_536


class _Write:
    """A write under way: what it takes to finish it, or to go back to before it."""

    __slots__ = "data", "forgotten", "layout", "old_details", "queued", "seals", "sizes"

    def __init__(self, data: Data, queued: int = 0) -> None:
        self.data, self.seals, self.layout, self.queued = data, data.seals, data.layout, queued
        self.sizes = data.users.size, data.items.size
        self.old_details: dict[int, Details | None] = {}
        self.forgotten: list[str] = []

    @property
    def is_sealed(self) -> bool:
        return self.data.seals > self.seals


class State:
    """Thread-safe. An exception anywhere, KeyboardInterrupt included, leaves it whole.

    A write only adds to the logs, and is sealed in one step at its end. If it is broken off, the
    next call rebuilds the data from what was sealed.
    """

    def __init__(self, settings: Settings, data: Data | None = None) -> None:
        self.settings, self.data = settings, data or Data()
        self.data.resize(NO_COMPANY)
        self.lock = threading.RLock()
        """The writer's. A query holds it only to bring its view up to date."""
        self.readers, self.rejects = Readers(), Rejects()
        self.data.before_growing = self.readers.let_go
        self.origin: dict[str, Any] = {}
        """Where the events came from and how far they were read; stored with them."""
        self.queue: list[Any] = []
        """The fields of the `Queued` events that are not yet written."""
        self._queued_at = math.inf
        """When the first of them came, or earlier."""
        self._lone_change = np.zeros(1, CHANGE)
        self._unfinished: _Write | None = None
        self._writes = 0
        weakref.finalize(self, self.readers.release)

    # Reading

    def read(self, query: Callable[..., Answer], *args: Any) -> Answer:
        """`query(workspace, *args)`, on a view that has every event so far."""
        return self.read_together(1, lambda workspaces: query(workspaces[0], *args))

    def read_together(self, threads: int, query: Callable[[list[Workspace]], Answer]) -> Answer:
        """Give the query a workspace for each of its threads, all with the same view."""
        taken: list[Workspace] = []
        is_sound = False
        try:
            with self.lock:
                self.settle()
                while len(taken) < threads:
                    self._take_workspace(taken)
            answer = query(taken)
            is_sound = True
        except (ValueError, QueryStoppedError):
            is_sound = True  # A refusal, made between two whole steps.
            raise
        finally:
            for workspace in taken:
                workspace.is_sound, workspace.reading_since = is_sound, 0.0
        return answer

    def _take_workspace(self, taken: list[Workspace]) -> None:
        workspace = self.readers.free_workspace(self.data, self.settings)
        taken.append(workspace)
        workspace.is_sound, workspace.reading_since = False, workspace.taken_at
        if workspace.writes != self._writes:
            workspace.follow()
            workspace.writes = self._writes

    # Writing

    def enqueue(self, event: Queued) -> None:
        """Take a checked event without the lock. It is written before any other call goes on."""
        if not self.queue:
            self._queued_at = time.time()
        self.queue.extend(event)
        if len(self.queue) >= _LONGEST_QUEUE:
            with self.lock:
                self.settle()

    def settle(self) -> None:
        """Make the data whole and current. Call it holding the lock."""
        if self.queue and not self._unfinished:
            try:
                self.data.queued_since = self._queued_at
                if len(self.queue) == QUEUED_FIELDS:
                    self._write_lone_event()
                else:
                    self._transact(self._take_queue)
            finally:
                self.data.queued_since = math.inf
        if self._unfinished:
            self._recover(self._unfinished)
            self.settle()

    def apply(
        self,
        events: Iterable[Event | Table | Mirrored],
        partition: int | None = None,
        ahead: ReadAhead | None = None,
    ) -> None:
        """Apply checked events in order. Each partition's must come in the order of its offsets."""
        self.write(lambda data: self._apply(data, events, partition, ahead))

    def date(self, events: Iterable[Event | Table], now: float) -> Dated:
        def work(data: Data) -> Dated:
            pieces = list(pieces_of(data, events, data.partition))
            data.resize(self.readers)
            return dated(data, pieces, now)

        return self.write(work)

    def write(self, work: Callable[[Data], Answer]) -> Answer:
        with self.lock:
            self.settle()
            return self._transact(work)

    def write_and_read(self, work: Callable[[Workspace, Data], Answer]) -> Answer:
        """One write that also asks. It must bring the workspace up to date as it goes."""

        def with_workspace(data: Data) -> Answer:
            # Under the lock no query can take it, so it need not be marked as in use.
            workspace = self.readers.free_workspace(data, self.settings)
            workspace.is_sound = False
            answer = work(workspace, data)
            workspace.is_sound = True
            return answer

        return self.write(with_workspace)

    def configure(self, settings: Settings) -> None:
        with self.lock:
            self.settle()
            settings.require_fit(self.settings, has_ratings=self.data.ratings.count > 0)
            self.settings = settings
            self.readers.drop_stale(self.data, settings)
            self._transact(lambda data: None)  # A shorter `keep_days` takes effect.

    def keep_reject(self, reject: Reject) -> None:
        with self.lock:
            self.settle()
            self.rejects.add(reject, lambda users: last_forget(self.data, users))

    def _take_queue(self, data: Data) -> None:
        queued = self.queue[:]
        assert self._unfinished
        self._unfinished.queued = len(queued)
        changes = changes_of_queue(data, queued)
        data.resize(self.readers)
        record(data, changes, time.time())

    def _write_lone_event(self) -> None:
        """What `_transact` would do, in a third of the time: queries often come between events."""
        data, space, now = self.data, self._lone_change, time.time()
        self._writes += 1
        write = self._unfinished = _Write(data, QUEUED_FIELDS)
        encoded = encoded_lone(data, self.queue)
        data.resize(self.readers)
        company, keep_seconds = self.readers.presence(data), self.settings.keep_seconds
        reached = record_and_seal(data, space, encoded, now, company, keep_seconds)
        if reached == SEALED and data.layout == write.layout and self._writes % _WRITES_A_TIDYING:
            self._finish(write)
            return
        if reached == UNRECORDED:
            record(data, space, now)
        self._conclude(write)

    def _apply(
        self,
        data: Data,
        events: Iterable[Event | Table | Mirrored],
        partition: int | None,
        ahead: ReadAhead | None,
    ) -> None:
        now = time.time() if partition is None else FROM_A_TOPIC
        partition = data.partition if partition is None else partition
        data.partition = max(data.partition, partition)
        run: Any
        for kind, run in groupby(events, _kind_of_run):
            if kind is RowEvent:
                record_rows(data, list(run), partition, self.readers)
            elif kind is RowTable:
                for rows in run:
                    record_row_table(data, rows, partition, self.readers)
            elif kind is Truncate:
                deletes = truncate(data, max(event.revised for event in run), partition)
                self._apply_events(data, deletes, partition, now, ahead)
            elif now == FROM_A_TOPIC and data.deleted.length:
                self._apply_events(
                    data, after_truncate(data, run, partition), partition, now, ahead
                )
            else:
                self._apply_events(data, run, partition, now, ahead)

    def _apply_events(
        self,
        data: Data,
        events: Iterable[Event | Table],
        partition: int,
        now: float,
        ahead: ReadAhead | None,
    ) -> None:
        for piece in pieces_of(data, _making_room(data, events), partition):
            data.resize(self.readers)
            record(data, piece.changes, now)
            if isinstance(piece.events, list):
                self._take_the_rest(data, piece, now, ahead)

    def _take_the_rest(self, data: Data, piece: Piece, now: float, ahead: ReadAhead | None) -> None:
        """What kernels cannot do: item details, and noting whom to finish forgetting."""
        write, catalogue = self._unfinished, None
        assert write
        for place, event in enumerate(piece.events):
            if isinstance(event, Forget):
                write.forgotten.append(event.user)
            elif isinstance(event, Item):
                _, _, item, _, moment, _, partition, outcome = piece.changes[place].item()
                if outcome == TAKEN or event.id == data.catalogue[item].event_id:
                    catalogue = catalogue or data.own_catalogue(self.readers)
                    write.old_details.setdefault(item, catalogue.details.get(item))
                    order = item_order(data, item, event, (moment, partition), now)
                    catalogue.update(item, event, order)
        if catalogue:
            catalogue.index_text(data.item_hash, ahead)

    def _transact(self, work: Callable[[Data], Answer]) -> Answer:
        self._writes += 1
        write = self._unfinished = _Write(self.data)
        answer = work(self.data)
        self._conclude(write)
        return answer

    def _conclude(self, write: _Write) -> None:
        data = write.data
        try:
            data.seal(self.readers, self.settings.keep_seconds)
            if data.has_leftovers:
                drop_unmentioned(data, *write.sizes, self.readers)
            self._finish(write)
            self._tidy(write.layout)
        except MemoryError:
            # Once the events are taken, an error would have the caller send them a second time.
            if not write.is_sealed:
                raise

    def _finish(self, write: _Write) -> None:
        """The steps that follow the seal. They can be repeated."""
        # One statement, so that no interrupt comes between its halves.
        self.queue[: write.queued], write.queued = [], 0
        if write.forgotten:
            finish_forgetting(self.data, write.forgotten)
            self.rejects.purge(write.forgotten)
        self._unfinished = None

    def _recover(self, write: _Write) -> None:
        if self.data is write.data:
            details = None
            if not write.is_sealed:
                write.queued, write.forgotten = 0, []
                details = _details_before(write)
            # Memory may be what was lacking, so first free all that rebuilding does not read.
            self.readers.drop_free()
            write.data.abandon()
            self._replace_data(rebuilt(write.data, time.time(), details))
        self._finish(write)

    def _tidy(self, old_layout: int) -> None:
        data = self.data
        if data.is_wasteful:
            self._replace_data(rebuilt(data, time.time()))
            return
        if data.layout != old_layout:
            self.readers.follow_new_arrays(data)
        if data.layout != old_layout or not self._writes % _WRITES_A_TIDYING:
            self._unfinished = _Write(data)
            data.deleted = data.deleted.tidied()
            data.receipts = data.receipts.tidied(since=min(data.clock, time.time()))
            self._unfinished = None

    def _replace_data(self, data: Data) -> None:
        data.before_growing = self.readers.let_go
        self.data = data
        self.readers.drop_stale(data, self.settings)


def _kind_of_run(event: object) -> type | None:
    if isinstance(event, RowEvent | RowDelete):
        return RowEvent
    return type(event) if isinstance(event, RowTable | Truncate) else None


def _making_room(data: Data, events: Iterable[Event | Table]) -> Iterable[Event | Table]:
    """Room for a whole table at once saves growing the log piece by piece."""
    for event in events:
        if isinstance(event, RatingTable | InteractionTable):
            name = "ratings" if isinstance(event, RatingTable) else "interactions"
            log = getattr(data, name).log
            if log.length + len(event) >= len(log.user):
                data.reserve(**{name: len(event) + 1})
        yield event


def _details_before(write: _Write) -> dict[int, Details] | None:
    """The details as they were, or None if the catalogue was not touched."""
    if not write.old_details:
        return None
    details = write.data.catalogue.details | write.old_details
    return {item: about for item, about in details.items() if about is not None}
