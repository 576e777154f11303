"""Committing a state to its folder, and saving or loading one whole."""

import threading
from collections.abc import Generator
from contextlib import closing
from typing import Any

from ..state import State
from .blocks import Stored, all_blocks, changed_blocks, restore
from .database import Block, Database, Folder


class Store:
    """The one writer of a state folder."""

    def __init__(self, folder: Folder) -> None:
        self.database = Database(folder, write=True)
        self._stored = Stored()
        self._committing = threading.Lock()
        # A crash may have come between a forget's commit and its purge.
        self._must_purge = True

    def load(self, changes: dict[str, Any]) -> State:
        state, self._stored = _read(self.database, changes)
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

    def finish_purge(self) -> None:
        """It gives up while a reader needs the log, to be called again."""
        with self._committing:
            if self._must_purge:
                self._must_purge = not self.database.empty_log()

    def close(self) -> None:
        with self._committing:
            self.database.close()


def save(state: State, folder: Folder) -> None:
    """Replace the folder's state, all or nothing."""
    with closing(Database(folder, write=True)) as database, state.lock:
        database.write(all_blocks(state))
        database.empty_log()


def load(folder: Folder, changes: dict[str, Any]) -> State:
    """The folder's last commit. A writer may be running."""
    with closing(Database(folder)) as database:
        return _read(database, changes)[0]


def _read(database: Database, changes: dict[str, Any]) -> tuple[State, Stored]:
    with database.transaction("read"):
        return restore(database.read, changes)
