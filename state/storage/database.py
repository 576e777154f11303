"""The SQLite file of a state folder: one table of checksummed blocks."""

import os
import sqlite3
import zlib
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

if TYPE_CHECKING:
    from filelock import FileLock

FORMAT = 3
FILE_NAME = "state.db"
_APPLICATION_ID = int.from_bytes(b"trst")
# SQLite zeroes the pages that it frees, but can leave stale copies of the part of a row that sits
# in a B-tree page. Padding of one page puts all content in overflow pages, which never move.
_PAGE = 1024
_PADDING = bytes(_PAGE)
_NO_ROOM = ("SQLITE_FULL", "SQLITE_IOERR")

Folder = str | os.PathLike[str]
Block = tuple[str, int, bytes | None]
"""Kind, number and content. No content removes the blocks of the kind below that number."""
CLEAR: Block = ("", 0, None)
"""Removes every block."""


class StoreError(OSError):
    """A state folder cannot be read or written."""


class DamagedError(Exception):
    """Blocks are missing or changed."""


class Database:
    """Opened for writing, it holds the folder's lock until it is closed."""

    is_empty: bool
    _connection: sqlite3.Connection

    def __init__(self, folder: Folder, write: bool = False, may_be_empty: bool = False) -> None:
        self.folder, self._lock, self._format = Path(folder), None, 0
        path = self.folder / FILE_NAME
        if self.folder.is_file():
            raise StoreError(f"{self.folder} is a file, and a state is a folder")
        if write:
            self._lock = _lock(self.folder)
            path.touch(0o600)
        elif not path.is_file():
            raise StoreError(f"{self.folder} holds no state; `trustream replay --state` makes one")
        try:
            try:
                self._connect()
            except StoreError as error:
                if not getattr(error.__cause__, "sqlite_errorname", "").startswith(_NO_ROOM):
                    raise
                self._connect(shares_log=False)
            if self.is_empty and not (write or may_be_empty):
                raise StoreError(f"{self.folder} holds no state yet")
        except BaseException:
            self.close()
            raise

    def _connect(self, shares_log: bool = True) -> None:
        """Sharing the write-ahead log takes a file, for which a full disk has no room."""
        path, self._shares_log = self.folder / FILE_NAME, False
        if hasattr(self, "_connection"):
            self._connection.close()
        with self.errors("opened"):
            # Nothing can write to a read-only folder, where SQLite could not share its log.
            frozen = not os.access(self.folder, os.W_OK) and not Path(f"{path}-wal").exists()
            self._connection = sqlite3.connect(
                path.resolve().as_uri() + ("?immutable=1" if frozen else ""),
                uri=True,
                isolation_level=None,
                check_same_thread=False,
            )
            self._connection.execute(
                f"PRAGMA locking_mode = {'NORMAL' if shares_log else 'EXCLUSIVE'}"
            )
            self.is_empty = self._check_format()
            if self._lock:
                self._prepare_writing()
        self._shares_log = shares_log

    def close(self) -> None:
        if hasattr(self, "_connection"):
            self._connection.close()
        if self._lock:
            self._lock.release()

    @contextmanager
    def errors(self, action: str) -> Iterator[None]:
        try:
            yield
        except sqlite3.OperationalError as error:
            raise StoreError(f"the state in {self.folder} cannot be {action}: {error}") from error
        except (sqlite3.DatabaseError, msgspec.DecodeError, DamagedError) as error:
            raise StoreError(
                f"the state in {self.folder} is damaged ({error}); restore a backup"
            ) from error

    @contextmanager
    def transaction(self, action: str) -> Iterator[None]:
        with self.errors(action), self._connection:
            self._connection.execute("BEGIN IMMEDIATE" if self._lock else "BEGIN")
            yield

    def read(self, kind: str) -> Iterator[bytes]:
        """The contents of a kind's blocks in order. Call it inside a transaction."""
        query = "SELECT number, checksum, content FROM blocks WHERE kind = ? ORDER BY number"
        for number, checksum, padded in self._connection.execute(query, (kind,)):
            content = padded[_PAGE:] if isinstance(padded, bytes) else b""
            if zlib.crc32(content) != checksum:
                raise DamagedError(f"block {number} of {kind} fails its checksum")
            yield content

    def write(self, blocks: Iterable[Block]) -> None:
        """Write all of the blocks durably, or none."""
        if not self._shares_log:
            self._connect()
        execute = self._connection.execute
        with self.transaction("written"):
            if self.is_empty:
                execute(f"PRAGMA application_id = {_APPLICATION_ID}")
                execute(
                    "CREATE TABLE IF NOT EXISTS blocks (kind TEXT, number INTEGER,"
                    " checksum INTEGER, content BLOB, PRIMARY KEY (kind, number))"
                )
            if self._format != FORMAT:
                execute(f"PRAGMA user_version = {FORMAT}")
            for kind, number, content in blocks:
                if (kind, number, content) == CLEAR:
                    execute("DELETE FROM blocks")
                elif content is None:
                    execute("DELETE FROM blocks WHERE kind = ? AND number < ?", (kind, number))
                else:
                    row = kind, number, zlib.crc32(content), _PADDING + content
                    execute("REPLACE INTO blocks VALUES (?, ?, ?, ?)", row)
        self.is_empty, self._format = False, FORMAT

    def empty_log(self) -> bool:
        """Clear the write-ahead log of old pages; False while a reader still needs them."""
        execute = self._connection.execute
        with self.errors("written"):
            execute("PRAGMA busy_timeout = 50")
            is_busy = execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
            execute("PRAGMA busy_timeout = 5000")
        return not is_busy

    def blocks(self) -> Iterator[Block]:
        """Every block. Call it inside a transaction."""
        query = "SELECT kind, number FROM blocks ORDER BY kind, number"
        for kind, keys in groupby(self._connection.execute(query).fetchall(), itemgetter(0)):
            for (_, number), content in zip(keys, self.read(kind), strict=True):
                yield kind, number, content

    def _check_format(self) -> bool:
        query = """SELECT application_id, user_version, (SELECT count(*) FROM sqlite_master)
                   FROM pragma_application_id, pragma_user_version"""
        application, version, tables = self._connection.execute(query).fetchone()
        if tables and application != _APPLICATION_ID:
            raise StoreError(f"{self.folder / FILE_NAME} is not a trustream state")
        if version > FORMAT:
            raise StoreError(
                f"the state in {self.folder} has format {version}, and this trustream reads up to"
                f" format {FORMAT}; upgrade trustream"
            )
        self._format = version
        return not tables

    def _prepare_writing(self) -> None:
        self._connection.executescript(
            f"""PRAGMA page_size = {_PAGE}; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;
            PRAGMA fullfsync = ON; PRAGMA checkpoint_fullfsync = ON;
            PRAGMA secure_delete = ON; PRAGMA wal_autocheckpoint = 8192;
            PRAGMA journal_size_limit = {16 * 2**20}"""
        )


def _lock(folder: Path) -> "FileLock":
    from filelock import FileLock, Timeout  # Readers need not wait for it.

    folder.mkdir(0o700, parents=True, exist_ok=True)
    lock = FileLock(folder / "writer.lock", timeout=0, thread_local=False)
    try:
        lock.acquire()
    except Timeout:
        raise StoreError(
            f"the state in {folder} is in use by another writer; stop it, or send it the events"
        ) from None
    return lock


def backup(folder: Folder, destination: Folder) -> None:
    """Copy the last commit to a new state folder, checking every block. A writer may be running."""
    with closing(Database(folder)) as source, closing(Database(destination, write=True)) as copy:
        require_no_state(copy)
        with source.transaction("read"):
            copy.write(source.blocks())


def require_no_state(database: Database) -> None:
    if not database.is_empty:
        raise StoreError(f"{database.folder} already holds a state; name a new folder")
