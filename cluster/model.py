"""The public model over several machines."""

import atexit
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, NoReturn, Self

import numpy as np
from msgspec import structs

from ..methods.answers import Counts, ShardStatus
from ..methods.estimates import Estimates
from ..methods.recommender import Recommender
from ..state.data import KeptDocument
from ..state.reading.totals import totals_of
from ..state.settings import Settings
from ..state.storage.database import Folder
from ..state.storage.overview import CLUSTER
from ..state.storage.store import Store
from ..stream.table import RatingTable
from . import shard_reads
from .actors import Actors
from .backlog import Backlog
from .errors import ShardError
from .layout import backlog_folder, checked_count
from .remote_workspace import RemoteWorkspace
from .scans import require_served
from .sharded_state import ShardedState
from .shards import Shards

DEFAULT_SHARDS = 4
_GLANCE_SECONDS = 0.2
_MOST_BACKLOG_BYTES = 32 * 2**20
"""A commit that finds more has the shards store it."""


class Cluster(Recommender):
    """A `Recommender` whose ratings and interactions are split over Ray actors, by item.

    It gives the answers of one machine. A query waits up to two minutes for a missing shard, and
    then raises `OSError`. Close it, or use it in a `with`.

    Parameters
    ----------
    shards
        How many: by default those that the folder has, or 4.
    address
        Of a Ray cluster. None starts one on this machine.
    state
        A folder that every node reaches at this path. Without one nothing is stored, and a shard
        that is killed ends the model.
    settings
        Those of a `Recommender`. They replace the stored ones.
    """

    state: ShardedState

    def __init__(
        self,
        shards: int | None = None,
        address: str | None = None,
        state: Folder | None = None,
        **settings: Any,
    ) -> None:
        self._folder = None if state is None else Path(state).resolve()
        self._store: Store | None = None
        self._closing = ExitStack()
        try:
            self._open(shards if shards is None else checked_count(shards), address, settings)
        except BaseException:
            self._closing.close()
            raise

    def _open(self, count: int | None, address: str | None, settings: dict[str, Any]) -> None:
        if self._folder:
            self._store = Store(self._folder)
            self._closing.callback(self._store.close)
        self.is_new = not self._store or self._store.database.is_empty
        if self._store and not self.is_new:
            front = self._store.load({}, part=CLUSTER)
        else:
            front = Recommender(**settings).state
            front.origin[CLUSTER] = {"shards": count or DEFAULT_SHARDS, "writes": 0}
        stored_count = front.origin[CLUSTER]["shards"]
        if count not in (None, stored_count):
            raise ValueError(
                f"the state has {stored_count} shards, not {count}; see `trustream reshard`"
            )
        require_served(settings.get("method", front.settings.method))
        backlog = Backlog(
            self._folder and backlog_folder(self._folder), front.origin[CLUSTER]["writes"]
        )
        self._closing.callback(backlog.close)
        actors = self._start_actors(stored_count, address)
        self._closing.callback(actors.close)
        state = ShardedState(front.settings, front.data, Shards(actors, self._folder, backlog))
        state.origin, state.rejects = front.origin, front.rejects
        self._closing.callback(state.stop)
        atexit.register(state.stop)  # Before Ray's own, which must find no call under way.
        self._closing.callback(atexit.unregister, state.stop)
        self._adopt(state)
        state.start()
        self.set_params(**settings)

    def _start_actors(self, count: int, address: str | None) -> Actors:
        return Actors(count, address)

    def warm_up(
        self,
        every_method: bool = True,
        report: Callable[[str], None] = lambda step: None,
        with_lists: bool = True,
    ) -> None:
        super().warm_up(every_method, report, with_lists)
        report("Warming up the shards")
        self.state.read(RemoteWorkspace.ask_all, shard_reads.warm_up, self.get_params())

    def commit(self) -> None:
        """Make all events so far durable. Until then the front end keeps a copy of them."""
        if not self._store:
            raise ValueError("a cluster without a `state` folder stores nothing")
        backlog = self.state.shards.backlog
        self._commit(with_shards=backlog.has_forget or backlog.size > _MOST_BACKLOG_BYTES)

    def _commit(self, with_shards: bool) -> None:
        assert self._store
        state, shards = self.state, self.state.shards
        with self.lock:
            state.settle()
            shards.backlog.store()
            state.origin[CLUSTER] = {"shards": shards.count, "writes": shards.backlog.writes}
            self._store.commit(state)
            # The events are safe now. What is left only frees the backlog, and can wait.
            if with_shards and not shards.problem:
                with suppress(ShardError):
                    is_purged = shards.commit() and self._store.database.empty_log()
                    shards.backlog.has_forget |= not is_purged

    def finish_purge(self) -> None:
        """Complete an erasure that a missing shard or a reader of the folder held up."""
        if not self._store or self._store.database.is_empty:
            return
        self._store.finish_purge()
        backlog = self.state.shards.backlog
        if backlog.has_forget and not self.state.shards.problem:
            with self.lock:
                if self.origin[CLUSTER]["writes"] == backlog.writes:  # It stores no new event.
                    self._commit(with_shards=True)

    def close(self, commit: bool = True) -> None:
        """Commit, if there is a folder, and end the shards."""
        with self._closing:
            store = self._store
            try:
                if store and commit:
                    self._commit(with_shards=True)
            finally:
                self._store = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    # These three need no shard, so that a service can report while one is missing.

    def shard_status(self) -> list[ShardStatus]:
        """Each shard's numbers of events, as of its last write."""
        directory = self.state.shards.directory
        counts = (
            [[it.count for it in facts.totals] for facts in directory.shards] if directory else []
        )
        return [ShardStatus(shard, *its) for shard, its in enumerate(counts)]

    def counts(self) -> Counts:
        state = self.state
        if state.patience:
            state.wait_for_shards(state.patience)
        if state.queue:
            with self.lock:
                state.settle()
        totals = state.totals
        # A write holds this lock until it gives up on a silent shard.
        if state.readers.lock.acquire(timeout=_GLANCE_SECONDS):
            try:
                totals = totals_of(state.readers.view)
            finally:
                state.readers.lock.release()
        cached = sum(getattr(it, "cached_bytes", 0) for it in state.readers.workspaces.copy())
        return Counts(**structs.asdict(totals), cache_bytes=cached, cache_hits=0, cache_misses=0)

    def settings_and_fit(self) -> tuple[Settings, KeptDocument | None]:
        return self.state.settings, self.state.readers.view.fit

    def estimate_many(
        self,
        users: Any,
        items: Any = None,
        timestamps: Any = None,
        method: str | None = None,
        ratings: Any = None,
    ) -> Estimates:
        if ratings is None:
            return super().estimate_many(users, items, timestamps, method)
        table = RatingTable.of(users, items, ratings, timestamps, self.scale)
        found = [Estimates.empty(0)]
        for row in range(len(table)):
            one = table[row : row + 1]
            found.append(super().estimate_many(one.users, one.items, one.timestamps, method))
            self.ingest([one])
        return Estimates(*map(np.concatenate, zip(*found, strict=True)))

    def _refuse_copy(*args: Any, **keywords: Any) -> NoReturn:
        raise ValueError(
            "a cluster is not saved, loaded or copied whole: give it a `state` folder, and use"
            " `trustream backup` or `trustream reshard` on that"
        )

    save = load = clone = __getstate__ = _refuse_copy
