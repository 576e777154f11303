"""A shard: an ordinary state with the events of some items. It takes one call at a time."""

from collections.abc import Callable, Collection, Iterable
from itertools import groupby
from operator import attrgetter
from typing import Any, NamedTuple, Self

from ..state.data import Data
from ..state.reading.workspace import Workspace
from ..state.settings import Settings
from ..state.state import State, Write
from ..state.storage.overview import SHARD
from ..state.storage.store import Store
from ..state.writing.changes import Changes
from ..state.writing.recording import without_effect
from ..state.writing.sealing import seal_new
from .errors import LostShardError, ShardError, SnapshotGoneError
from .forgets import Orders, latest_orders
from .parcels import Parcel, record_parcel
from .reports import Position, Report, position_of, report_of

_LONG_AGO = 1e-9
"""As the start of a query, it tells the writer to copy what that reads and not to wait for it."""


class Question(NamedTuple):
    read: Callable[..., Any]
    """A function of a shard's workspace and the `args`."""
    args: tuple[Any, ...]


class ShardState(State):
    @classmethod
    def of(cls, stored: State) -> Self:
        state = cls(stored.settings, stored.data)
        state.origin = stored.origin
        return state

    def take(self, parcels: Iterable[Parcel]) -> None:
        """Write by write, passing over those that it has."""
        for write, some in groupby(parcels, attrgetter("write")):
            if write > self.origin[SHARD]:
                self._take_write(list(some))

    def _take_write(self, parcels: list[Parcel]) -> None:
        def work(write: Write) -> None:
            for parcel in parcels:
                record_parcel(write.data, parcel)
                write.forgotten += parcel.forgotten
            if write.forgotten:
                write.forgotten += write.data.merges.erased_names()

        self._mend()
        self._transact(work)
        self.origin[SHARD] = parcels[0].write

    def judge(self, parcels: list[Parcel]) -> list[Changes]:
        def work(write: Write) -> list[Changes]:
            with without_effect(write.data):
                return [record_parcel(write.data, parcel) for parcel in parcels]

        self._mend()
        return self._transact(work)


class Shard:
    """The front end numbers its snapshots. One query reads the same number on every shard."""

    def __init__(self) -> None:
        self._opened: ShardState | None = None
        self._store: Store | None = None
        self._snapshots: dict[int, Workspace] = {}
        self._reported: tuple[int, Position, dict[int, str]] | None = None
        """The data's generation, its position and its segments, as of the last report."""

    @property
    def _state(self) -> ShardState:
        if self._opened is None:
            raise ShardError("was restarted, and has yet to load its events")
        return self._opened

    def open(self, folder: str | None, settings: Settings, secret: bytes, writes: range) -> int:
        """Returns the number of its last write, which must be one of `writes`."""
        if self._opened is None:
            try:
                store = Store(folder) if folder else None
            except OSError as error:  # As while its forerunner lives on, on a node that is cut off.
                raise ShardError(f"cannot open its folder: {error}") from error
            try:
                is_stored = store and not store.database.is_empty
                state = (
                    ShardState.of(store.load({}, SHARD))
                    if store and is_stored
                    else new_state(settings, secret)
                )
                if state.data.secret != secret or state.origin[SHARD] not in writes:
                    raise LostShardError(
                        f"lacks its events: every node must reach {folder}, and that must be whole"
                        if folder
                        else "was restarted: a cluster without a `state` folder keeps nothing"
                    )
            except BaseException:
                if store:
                    store.close()
                raise
            self._opened, self._store = state, store
        return int(self._state.origin[SHARD])

    def advance(
        self, parcels: list[Parcel], settings: Settings | None, snapshot: int, kept: Collection[int]
    ) -> Report | None:
        """Take the parcels, and let go of all but the `kept` snapshots.

        Reports what has changed; or None if its codes have, so that only `report_all` will do.
        """
        state = self._state
        for number in self._snapshots.keys() - kept:
            workspace = self._snapshots.pop(number)
            workspace.is_sound, workspace.reading_since = True, 0.0
        state.take(parcels)
        if settings:
            state.configure(settings)
        self._take(snapshot, lambda taken: state.readers.take(state.settings, taken))
        if not self._reported or self._reported[0] != state.data.generation:
            return None
        return self._report(*self._reported[1:])

    def report_all(self) -> Report:
        return self._report(None, None)

    def judge(self, parcels: list[Parcel]) -> list[Changes]:
        """What `advance` would make of each."""
        return self._state.judge(parcels)

    def latest_orders(self, users: list[str]) -> Orders:
        return latest_orders(self._state.data, users)

    def copy_snapshot(self, original: int, copy: int) -> None:
        """For a query that will change it."""
        state, source = self._state, self._snapshot(original)
        self._take(copy, lambda taken: state.readers.take_apart(state.settings, taken, source))

    def read(self, queries: list[tuple[int, list[Question]]]) -> list[list[Any] | Exception]:
        """For several queries, each with its snapshot. One's failure is not another's."""
        answers: list[list[Any] | Exception] = []
        self._state.readers.note_thread()
        for snapshot, questions in queries:
            try:
                answers.append([read(self._snapshot(snapshot), *args) for read, args in questions])
            except Exception as error:
                answers.append(error)
        return answers

    def commit(self) -> bool:
        """False while a reader of the folder keeps a forgotten user in it."""
        state = self._state
        assert self._store
        self._store.commit(state)
        return self._store.finish_purge()

    def close(self) -> None:
        if self._store:
            self._store.close()

    def _snapshot(self, number: int) -> Workspace:
        if number not in self._snapshots:
            raise SnapshotGoneError("a shard was restarted during the query")
        return self._snapshots[number]

    def _take(self, number: int, take: Callable[[list[Workspace]], None]) -> None:
        taken: list[Workspace] = []
        take(taken)
        self._snapshots[number], taken[0].reading_since = taken[0], _LONG_AGO

    def _report(self, position: Position | None, segments: dict[int, str] | None) -> Report:
        data = self._state.data
        self._reported = data.generation, position_of(data), data.segments
        return report_of(data, position, data.segments is not segments)


def new_state(settings: Settings, secret: bytes) -> ShardState:
    seal_new(data := Data(secret))
    state = ShardState(settings, data)
    state.origin = {SHARD: 0}
    return state
