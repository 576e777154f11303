"""Reading a cluster's folder as of one commit, while it may be running; and backing it up."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from ..state.storage.database import FILE_NAME, Database, StoreError, require_no_state
from ..state.storage.overview import CLUSTER, SHARD, read_header
from .backlog import covered_by, stored_parcels
from .layout import backlog_folder, shard_folder
from .parcels import Parcel

_TRIES = 5


class Commit(NamedTuple):
    """The databases are in a transaction."""

    front: Database
    shards: list[Database | None]
    """None for one that has stored nothing yet."""
    backlog: Database | None
    parcels: list[Parcel]


@contextmanager
def last_commit(folder: Path) -> Iterator[Commit]:
    with closing(Database(folder)) as database, database.transaction("read"):
        count = read_header(database).origin[CLUSTER]["shards"]
    for _ in range(_TRIES):
        with ExitStack() as stack:
            # In this order, no shard is ahead of the front end, nor that of the backlog.
            shards = [_begin(stack, shard_folder(folder, shard)) for shard in range(count)]
            stored = [read_header(it).origin[SHARD] if it else 0 for it in shards]
            front = _begin(stack, folder)
            assert front
            writes = read_header(front).origin[CLUSTER]["writes"]
            backlog = _begin(stack, backlog_folder(folder))
            parcels = stored_parcels(backlog, writes) if backlog else []
            behind = [it for it in range(count) if stored[it] not in covered_by(parcels, writes)]
            if not behind:
                yield Commit(front, shards, backlog, parcels)
                return
    raise StoreError(f"{shard_folder(folder, behind[0])} lacks some of its events")


def _begin(stack: ExitStack, folder: Path) -> Database | None:
    if not (folder / FILE_NAME).is_file():
        return None
    database = stack.enter_context(closing(Database(folder, may_be_empty=True)))
    stack.enter_context(database.transaction("read"))
    return None if database.is_empty else database


def backup(folder: Path, destination: Path) -> None:
    """The front end's comes last, so that a copy which was broken off holds no state."""
    with closing(Database(destination, write=True)) as front, last_commit(folder) as commit:
        require_no_state(front)
        parts = {shard_folder(destination, shard): it for shard, it in enumerate(commit.shards)}
        for place, source in (parts | {backlog_folder(destination): commit.backlog}).items():
            if source:
                with closing(Database(place, write=True)) as copy:
                    require_no_state(copy)
                    copy.write(source.blocks())
        front.write(commit.front.blocks())
