"""Everything a model knows: one writer changes it, all or nothing, while any number read it.

A write records its events (`writing/recording.py`), and is then sealed and shown to queries in one
step (`writing/sealing.py`). A query takes a workspace (`reading/pool.py`) that sees the last such
write, so it never waits for the one under way.
"""

import math
import threading
import time
import weakref
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any, TypeVar

import numpy as np

from ..stream.events import Forget
from ..stream.table import RatingTable
from .data import Data
from .reading.pool import Readers
from .reading.stopped import QueryStoppedError
from .reading.workspace import Workspace
from .rejects import Reject, Rejects
from .settings import Settings
from .writing.changes import (
    CHANGE,
    QUEUED_FIELDS,
    AnyEvents,
    Changes,
    Piece,
    Queued,
    pieces_of,
    require_room_for_actions,
)
from .writing.compaction import ExpiredCut, is_cut_due, is_wasteful, rebuilt, tidy_markers
from .writing.effects import reserve
from .writing.erasure import finish_forgetting, last_forget
from .writing.extra_columns import require_room_for_segments
from .writing.merging import follow_merges
from .writing.recording import Dated, dry_run, record, record_queue
from .writing.sealing import finish, seal, seal_if_small, seal_new
from .writing.time_rule import FROM_A_TOPIC

Answer = TypeVar("Answer")

# Waste is looked for once in this many small writes, and after any larger one.
_SMALL = 64
_LONGEST_QUEUE = QUEUED_FIELDS * 65_536
# Queries wait for a `write_and_read` of up to this many ratings.
_BRIEF_RATINGS = 64


class Write:
    """A write under way: what it takes to finish it, or to go back to before it."""

    __slots__ = "data", "forgotten", "layout", "queued", "seals"

    def __init__(self, data: Data) -> None:
        self.data, self.seals, self.layout, self.queued = data, data.seals, data.layout, 0
        self.forgotten: list[str] = []

    @property
    def is_sealed(self) -> bool:
        return self.data.seals > self.seals


class State:
    """Thread-safe. An exception anywhere, KeyboardInterrupt included, leaves it whole.

    After a write was broken off, the next one first rebuilds the data from what was sealed.
    """

    def __init__(
        self, settings: Settings, data: Data | None = None, readers: Readers | None = None
    ) -> None:
        if data is None:
            seal_new(data := Data())
        data.keep_seconds, self.settings = settings.keep_seconds, settings
        self.lock = threading.RLock()
        """The writer's."""
        self.readers, self.rejects = readers or Readers(), Rejects()
        self.origin: dict[str, Any] = {}
        """Where the events came from and how far they were read; stored with them."""
        self.queue: list[Any] = []
        """The fields of the `Queued` events that are not yet written."""
        self._queued_at = math.inf
        """When the first of them came, or earlier."""
        self._lone_change = np.zeros(1, CHANGE)
        self._unfinished: Write | None = None
        self._adopt(data)
        weakref.finalize(self, self.readers.release)

    # Reading

    def read(self, query: Callable[..., Answer], *args: Any) -> Answer:
        """`query(workspace, *args)`, on a view that has every event so far."""
        return self.read_together(1, lambda workspaces: query(workspaces[0], *args))

    def read_apart(self, query: Callable[..., Answer], *args: Any) -> Answer:
        """`read` in a new workspace that no other query will get, so theirs stay warm."""
        return self.read_together(1, lambda workspaces: query(workspaces[0], *args), is_apart=True)

    def read_together(
        self, threads: int, query: Callable[[list[Workspace]], Answer], is_apart: bool = False
    ) -> Answer:
        """Give the query a workspace for each of its threads, all with the same view."""
        readers, is_sound = self.readers, False
        taken: list[Workspace] = []
        readers.note_thread()
        try:
            must_settle = bool(self.queue)
            while not taken:
                if must_settle:
                    with self.lock:
                        self.settle()
                with readers.lock:
                    must_settle = readers.is_torn
                    while not must_settle and len(taken) < threads:
                        (readers.take_apart if is_apart else readers.take)(self.settings, taken)
            answer = query(taken)
            is_sound = True
        except (ValueError, QueryStoppedError):
            is_sound = True  # A refusal, made between two whole steps.
            raise
        finally:
            for workspace in taken:
                workspace.is_sound, workspace.reading_since = is_sound, 0.0
        return answer

    # Writing

    def apply(self, events: AnyEvents, partition: int | None = None) -> None:
        """Apply checked events in order. Each partition's must come in the order of its offsets."""
        events = list(events)

        def work(write: Write) -> None:
            self._record_queue(write)
            data, now = write.data, time.time() if partition is None else FROM_A_TOPIC
            write.forgotten = [event.user for event in events if isinstance(event, Forget)]
            data.partition = max(data.partition, partition or 0)
            for _ in self._record(
                data, events, data.partition if partition is None else partition, now
            ):
                pass
            if write.forgotten:
                write.forgotten += data.merges.erased_names()

        with self.lock:
            self._mend()
            if partition is None:
                require_room_for_actions(self.data, events)
                require_room_for_segments(self.data, events)
            self._transact(work)

    def date(self, events: AnyEvents, now: float) -> Dated:
        """What `apply` would make of the events in a service. None takes effect."""
        events = list(events)
        with self.lock:
            self.settle()
            require_room_for_actions(self.data, events)
            require_room_for_segments(self.data, events)
            return self._transact(lambda write: dry_run(write.data, events, now, self._record))

    def enqueue(self, event: Queued) -> None:
        """Take a checked event without the lock. It is written before any other call goes on."""
        if not self.queue:
            self._queued_at = time.time()
        self.queue.extend(event)
        if len(self.queue) >= _LONGEST_QUEUE:
            with self.lock:
                self.settle()

    def write_and_read(
        self, table: RatingTable, work: Callable[[Workspace, Data, Changes], Answer]
    ) -> Answer:
        """One write that asks between its ratings. `work` records and lists each, in place."""

        def prepared(write: Write) -> Answer:
            data, readers = write.data, self.readers
            pieces = [piece.changes for piece in pieces_of(data, [table], data.partition)]
            changes = np.concatenate(pieces, dtype=CHANGE)
            data.resize()
            reserve(data, changes, time.time())
            with readers.lock:
                may_wait = len(changes) <= _BRIEF_RATINGS or not readers.is_shared
                is_alone = may_wait and readers.wait_for(lambda workspace: True)
                readers.is_torn |= is_alone
                readers.take(self.settings, taken, data)
            for lists, side in (data.ratings.by_user, "user"), (data.ratings.by_item, "item"):
                # Other queries keep the old lists.
                (lists.reserve if is_alone else lists.repack)(changes[side].copy())
            data.layout += 1
            taken[0].follow(data)
            answer = work(taken[0], data, changes)
            if data.merges.count:
                follow_merges(data, changes, {})
            return answer

        taken: list[Workspace] = []
        with self.lock:
            self.settle()
            try:
                answer = self._transact(prepared)
                taken[0].is_sound = True
            finally:
                for workspace in taken:
                    workspace.reading_since = 0.0
        return answer

    def configure(self, settings: Settings) -> None:
        with self.lock:
            self.settle()
            settings.require_fit(self.settings, has_ratings=self.data.ratings.count > 0)
            with self.readers.lock:
                self.settings, self.data.keep_seconds = settings, settings.keep_seconds
                self.readers.drop_stale(settings)
            self._transact(lambda write: None)  # A shorter `keep_days` takes effect.

    def keep_reject(self, reject: Reject) -> None:
        with self.lock:
            self.settle()
            self.rejects.add(reject, lambda users: last_forget(self.data, users))

    def settle(self) -> None:
        """Make the data whole, and write the queue. Call it holding the lock."""
        self._mend()
        if self.queue:
            self._transact(self._record_queue)
            if self._unfinished:
                self._recover(self._unfinished)

    def _mend(self) -> None:
        self.readers.note_thread()
        if self._unfinished:
            self._recover(self._unfinished)

    def _record(self, data: Data, events: AnyEvents, partition: int, now: float) -> Iterable[Piece]:
        return record(data, events, partition, now)

    def _record_queue(self, write: Write) -> None:
        if queued := self.queue[:]:
            write.queued = len(queued)
            record_queue(write.data, queued, self._lone_change, self._queued_at, time.time())

    def _transact(self, work: Callable[[Write], Answer]) -> Answer:
        """`work` records the events. They are then sealed, and space is reclaimed."""
        data = self.data
        write = self._unfinished = Write(data)
        answer = work(write)
        try:
            if not seal_if_small(data, self.readers):
                seal(data, self.readers)
            self._finish(write)
            if data.gathered > _SMALL or data.layout != write.layout or not write.seals % _SMALL:
                self._tidy()
        except MemoryError:
            # Once the events are taken, an error would have the caller send them a second time.
            if not write.is_sealed:
                raise
        return answer

    def _finish(self, write: Write) -> None:
        """The steps that follow the seal. They can be repeated."""
        # One statement, so that no interrupt comes between its halves.
        self.queue[: write.queued], write.queued = [], 0
        if write.forgotten:
            finish_forgetting(self.data, write.forgotten)
            self.rejects.purge(write.forgotten)
        finish(self.data)
        self._unfinished = None

    def _tidy(self) -> None:
        """Reclaim space, if enough is wasted and there is the memory to do it."""
        data = self.data
        with suppress(MemoryError):
            if is_cut_due(data, self.readers):
                cut = ExpiredCut(data)
                self._unfinished = write = Write(data)
                cut.make(self.readers)
                self._finish(write)
            elif is_wasteful(data):
                new = rebuilt(data, data, None, time.time())
                self._unfinished = write = Write(data)
                self._adopt(new)
                self._finish(write)
            tidy_markers(self.data, time.time())

    def _recover(self, write: Write) -> None:
        data = self.data
        if data is write.data:
            shown = data if write.is_sealed else self.readers.view
            details = shown.catalogue.details | (data.edited if write.is_sealed else {})
            if not write.is_sealed:
                write.queued, write.forgotten = 0, []
                data.merges = data.merges.before_the_write()
            # Memory may be what was lacking, so first free all that rebuilding does not read.
            self.readers.before_growing()
            self.readers.drop_free()
            for lister in data.listers:
                lister.abandon()
            data = rebuilt(data, shown, details, time.time())
        self._adopt(data)
        self._finish(write)

    def _adopt(self, data: Data) -> None:
        data.before_growing, self.data = self.readers.before_growing, data
        with self.readers.lock:
            self.readers.show(data)
