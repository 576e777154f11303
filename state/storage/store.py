"""Keeping a state in a folder."""

import threading
from contextlib import AbstractContextManager, closing
from typing import Any

from ..state import State
from .blocks import Progress, all_blocks, changed_blocks, restore
from .database import Database, Folder


class Store:
    """The one writer of a state folder."""

    def __init__(self, folder: Folder) -> None:
        self.database = Database(folder, write=True)
        self._stored = Progress()
        self._committing = threading.Lock()
        # A crash may have come between a forget's commit and its purge.
        self._must_purge = True

    def load(self, changes: dict[str, Any]) -> State:
        state = _read(self.database, changes)
        self._stored = Progress.of(state)
        return state

    def commit(self, state: State, lock: AbstractContextManager[Any]) -> None:
        """Store what has changed, all or nothing. `lock` guards the state, and must not be held."""
        with self._committing:
            # 1. Copy the changes, so that queries go on while the disk is busy.
            with lock:
                state.flush()
                progress = Progress.of(state)
                blocks = list(changed_blocks(state, self._stored, progress))
            # 2. Write them, events and positions together.
            self.database.write(blocks)
            self._must_purge |= progress.forgets != self._stored.forgets
            self._stored = progress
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
    with closing(Database(folder, write=True)) as database:
        database.write(all_blocks(state), replace=True)
        database.empty_log()


def load(folder: Folder, changes: dict[str, Any]) -> State:
    """The folder's last commit. A writer may be running."""
    with closing(Database(folder)) as database:
        return _read(database, changes)


def _read(database: Database, changes: dict[str, Any]) -> State:
    with database.transaction("read"):
        return restore(database.read, changes)
