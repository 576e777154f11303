"""Committing a state to its folder, and saving or loading one whole."""

import threading
from collections.abc import Generator
from contextlib import closing
from typing import Any

from ..state import State
from .blocks import Stored, all_blocks, changed_blocks, restore
from .database import Block, Database, Folder, StoreError
from .overview import CLUSTER, SHARD, read_header

_NOT_THE_PART = {
    None: "holds the state of one machine; `trustream reshard` splits it for a cluster",
    CLUSTER: "holds a cluster's state: serve it with --ray, or join it with `trustream reshard`",
    SHARD: "holds only one shard of a cluster; name the folder above it",
}


class Store:
    """The one writer of a state folder."""

    def __init__(self, folder: Folder) -> None:
        self.database = Database(folder, write=True)
        self._stored = Stored()
        self._committing = threading.Lock()
        # A crash may have come between a forget's commit and its purge.
        self._must_purge = True

    def load(self, changes: dict[str, Any], part: str | None = None) -> State:
        state, self._stored = _read(self.database, changes, part)
        return state

    def commit(self, state: State) -> None:
        """Store what has changed, all or nothing. Call it without holding the state's lock."""
        stored = self._stored

        def changes() -> Generator[Block, None, None]:
            nonlocal stored
            with state.lock:
                state.settle()
                self._stored.take_note(state.data)
                yield from changed_blocks(state, self._stored)
                stored = Stored.of(state)

        with self._committing, closing(changes()) as blocks:
            # 1. Hand SQLite the events and positions together. 2. While it syncs, writes go on.
            self.database.write(blocks)
            self._must_purge |= stored.forgets != self._stored.forgets
            self._stored = stored
        # 3. Rid the write-ahead log of forgotten users.
        self.finish_purge()

    def finish_purge(self) -> bool:
        """False while a reader needs the log: call it again."""
        with self._committing:
            if self._must_purge:
                self._must_purge = not self.database.empty_log()
            return not self._must_purge

    def close(self) -> None:
        with self._committing:
            self.database.close()


def save(state: State, folder: Folder) -> None:
    """Replace the folder's state, all or nothing."""
    with closing(Database(folder, write=True)) as database, state.lock:
        database.write(all_blocks(state))
        database.empty_log()


def load(folder: Folder, changes: dict[str, Any], part: str | None = None) -> State:
    """The folder's last commit. A writer may be running."""
    with closing(Database(folder)) as database:
        return _read(database, changes, part)[0]


def _read(database: Database, changes: dict[str, Any], part: str | None) -> tuple[State, Stored]:
    """`part` says what of a cluster it must be. Taken for a whole model, one would mislead."""
    with database.transaction("read"):
        origin = read_header(database).origin
        if (found := next(filter(origin.__contains__, (CLUSTER, SHARD)), None)) != part:
            raise StoreError(f"{database.folder} {_NOT_THE_PART[found]}")
        return restore(database.read, changes)
