"""A front end's state: ids, items, trust and documents, with the other events on its shards.

A write is recorded here, added to the backlog, delivered to the shards, and sealed with what they
report. New queries wait for that; those under way go on with their snapshots. While a shard is
missing, writes stay in the backlog and no query runs, so no answer ever leaves a shard out.
"""

import logging
import math
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from typing import TypeVar

from ..state.data import Data
from ..state.reading.pool import Readers
from ..state.reading.totals import totals_of
from ..state.reading.workspace import Workspace
from ..state.settings import Settings
from ..state.state import State, Write
from ..state.tables.fetcher import FetchError
from ..state.writing.changes import AnyEvents, Piece, changes_of_queue, pieces_of
from ..state.writing.recording import Dated
from ..state.writing.sealing import mark_sealed, seal
from ..state.writing.time_rule import PRESENT_SECONDS
from ..stream.events import Forget
from . import remote_past, scans  # noqa: F401  (They register their functions.)
from .errors import LostShardError, NoRoomError, ShardError
from .remote_workspace import RemoteWorkspace
from .rounds import run_round
from .routing import Router, require_routable
from .shards import Shards

log = logging.getLogger(__name__)

Answer = TypeVar("Answer")

PATIENCE_SECONDS = 120.0
_GLANCE_SECONDS = 0.5
_MOST_UNDELIVERED_BYTES = 256 * 2**20
"""With a larger backlog, writes wait for a missing shard too."""
_ALL_THERE = "all shards are back"
_REBUILT = ShardError("the front end is catching up with the shards")


class ShardedState(State):
    def __init__(self, settings: Settings, data: Data | None, shards: Shards) -> None:
        new_workspace = partial(RemoteWorkspace, shards=shards, run_round=run_round)
        super().__init__(settings, data, Readers(new_workspace))
        self.shards = shards
        self.patience = PATIENCE_SECONDS
        """How long a query waits for a missing shard."""
        self.is_stopping: Callable[[], bool] = lambda: False
        """Once it is, nothing waits for a missing shard."""
        self.totals = totals_of(self.data)
        """As of the last write. Reading them takes no lock."""
        self._router: Router | None = None
        self._closing = threading.Event()
        self._watcher = threading.Thread(target=self._watch, name="shards", daemon=True)

    # Missing shards

    @property
    def problem(self) -> ShardError | None:
        """What keeps queries from running, unless the write under way will mend it."""
        problem = self.shards.problem
        return None if problem is _REBUILT else problem

    def start(self) -> None:
        self.wait_for_shards(PATIENCE_SECONDS)
        self._watcher.start()

    def stop(self) -> None:
        self._closing.set()
        if self._watcher.is_alive():
            self._watcher.join()
        self.shards.problem = LostShardError("the cluster is closed")

    def wait_for_shards(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while self.shards.problem and not self._closing.is_set():
            if self.problem and (time.monotonic() >= deadline or self.is_stopping()):
                break
            self._catch_up()
            if isinstance(self.shards.problem, LostShardError):
                break
            if self.shards.problem:
                self._closing.wait(_GLANCE_SECONDS)
        self.shards.current_directory()

    def _catch_up(self) -> None:
        try:
            # These may take long, so they come before the lock, and writes go on meanwhile.
            self.shards.actors.require_all()
            self.shards.load(self.settings, self.data.secret)
        except ShardError as error:
            self.shards.problem = self.shards.problem and error
            return
        with self.lock:
            if self.shards.problem:
                self._mend()
                self._transact(lambda write: None, may_open=True)

    def _watch(self) -> None:
        logged = _ALL_THERE
        while not self._closing.wait(_GLANCE_SECONDS):
            if (news := str(self.problem or _ALL_THERE)) != logged:
                log.warning("%s", logged := news)
            with suppress(ShardError, MemoryError):
                self._catch_up() if self.shards.problem else self.shards.check()

    # Reading

    def read_together(
        self, threads: int, query: Callable[[list[Workspace]], Answer], is_apart: bool = False
    ) -> Answer:
        deadline = time.monotonic() + self.patience
        while True:
            self.wait_for_shards(deadline - time.monotonic())
            try:
                return super().read_together(threads, partial(_with_causes, query), is_apart)
            except NoRoomError:
                self.shards.doublings += 1
            except ShardError:
                if time.monotonic() >= deadline:
                    raise

    # Writing

    def apply(self, events: AnyEvents, partition: int | None = None) -> None:
        require_routable(events := list(events))
        backlog = self.shards.backlog
        # A forget that is dated now comes after the user's events on every shard.
        forgets = (it for it in events if type(it) is Forget and partition is None)
        must_ask = any(
            (it.timestamp or math.inf) >= time.time() - 2 * PRESENT_SECONDS for it in forgets
        )
        if must_ask or not backlog.is_stored or backlog.size > _MOST_UNDELIVERED_BYTES:
            try:
                self.wait_for_shards(self.patience if partition is None else math.inf)
            except ShardError:
                if not self.is_stopping():  # Else the last poll must be taken whole.
                    raise
        super().apply(events, partition)

    def date(self, events: AnyEvents, now: float) -> Dated:
        self.wait_for_shards(self.patience)
        return super().date(events, now)

    def configure(self, settings: Settings) -> None:
        scans.require_served(settings.method)
        with self.lock:
            self.wait_for_shards(self.patience)
            super().configure(settings)
            self.apply([])  # It tells the shards of `keep_days` in its place among the writes.

    def _record(self, data: Data, events: AnyEvents, partition: int, now: float) -> Iterable[Piece]:
        router = Router(0, self.shards) if data.is_dry_run else self._router_of_write()
        pieces = (router.route(data, it, now) for it in pieces_of(data, events, partition))
        if not data.is_dry_run:
            return pieces
        judged = list(pieces)
        router.take_verdicts(self.shards.judge(router.parcels))
        return judged

    def _record_queue(self, write: Write) -> None:
        if queued := self.queue[:]:
            data, write.queued, write.data.queued_since = write.data, len(queued), self._queued_at
            self._router_of_write().route(
                data, Piece(changes_of_queue(data, queued), []), time.time()
            )
            data.queued_since = math.inf

    def _router_of_write(self) -> Router:
        self._router = self._router or Router(self.shards.backlog.writes + 1, self.shards)
        return self._router

    def _transact(self, work: Callable[[Write], Answer], may_open: bool = False) -> Answer:
        gone: dict[str, list[int]] = {}
        interrupts: list[BaseException] = []
        in_backlog: list[tuple[Write, Answer]] = []

        def record_and_deliver(write: Write) -> Answer:
            self._router = None
            answer, write.data.has_leftovers = work(write), True
            if self._router:
                self.shards.backlog.add(self._router.finish(write.data))
                in_backlog.append((write, answer))
            if may_open or (self._router and not self.shards.problem):
                try:
                    gone.update(self.shards.deliver(write.data, self.settings, self._being_read()))
                except BaseException as error:  # The write is in the backlog, so it must be sealed.
                    interrupts.extend([] if isinstance(error, ShardError) else [error])
            return answer

        with self.readers.lock:
            data = self.data
            try:
                answer = super()._transact(record_and_deliver)
            except BaseException as error:
                if not in_backlog or in_backlog[0][0].is_sealed:
                    raise
                # The shards have their parts, so the front end must keep its own.
                mark_sealed(data)
                self.readers.is_torn, answer = True, in_backlog[0][1]
                if not isinstance(error, MemoryError):
                    raise
                return answer
            if gone and self.data is data:
                seal(data, self.readers, gone)
            if self.shards.problem is _REBUILT and not may_open:
                self._transact(lambda write: None, may_open=True)
            if not self.readers.is_torn:
                self.totals = totals_of(self.readers.view)
        if interrupts:
            raise interrupts[0]
        return answer

    def _adopt(self, data: Data) -> None:
        """Data that was rebuilt has no headers of the shards' lists."""
        if hasattr(self, "shards") and data is not self.data:
            self.shards.problem = self.shards.problem or _REBUILT
        super()._adopt(data)

    def _being_read(self) -> set[int]:
        busy = (
            it
            for it in self.readers.workspaces
            if isinstance(it, RemoteWorkspace) and not it.is_free
        )
        return {snapshot for workspace in busy for snapshot in workspace.snapshots}


def _with_causes(query: Callable[[list[Workspace]], Answer], workspaces: list[Workspace]) -> Answer:
    try:
        return query(workspaces)
    except FetchError:
        causes = (it.failure for it in workspaces if isinstance(it, RemoteWorkspace))
        cause = next(filter(None, causes))
        for workspace in workspaces:
            workspace.discard()  # A kernel has stopped halfway.
        raise cause from None
