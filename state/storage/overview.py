"""What a state folder holds, read from its header without loading the events or any kernel."""

from contextlib import closing
from typing import Any

import msgspec

from ..rejects import Reject, Rejects
from ..settings import Settings
from .database import Database, Folder

CLUSTER = "cluster"
"""Where the `origin` of a cluster's front end has its numbers of "shards" and of "writes"."""
SHARD = "shard"
"""Where the `origin` of a shard has the number of its last write."""

_Documents = list[tuple[tuple[Any, ...], tuple[float, dict[str, Any]]]]


class Totals(msgspec.Struct):
    ratings: int
    users: int
    items: int
    trust_statements: int
    interactions: int
    newest: float | None


class Overview(msgspec.Struct):
    """A part of the header, the rejected records, and the ranking's last fit."""

    settings: Settings
    totals: Totals | None = None
    """None in a state that was stored before headers had them."""
    origin: dict[str, Any] = msgspec.field(name="source", default={})
    rejected: int = 0
    kept_rejects: list[Reject] = []
    fit: tuple[float, dict[str, Any]] | None = None
    """Its time and its content."""


def read_header(database: Database) -> Overview:
    """Call it inside a transaction."""
    return msgspec.msgpack.decode(b"".join(database.read("header")), type=Overview)


def read_overview(folder: Folder) -> Overview:
    """Of the folder's last commit. A writer may be running."""
    with closing(Database(folder)) as database, database.transaction("read"):
        overview = read_header(database)
        rejects = Rejects.decode(b"".join(database.read("rejects")))
        overview.rejected, overview.kept_rejects = rejects.total, rejects.kept
        for documents in database.read("documents"):
            overview.fit = dict(msgspec.json.decode(documents, type=_Documents)).get(("fit",))
    return overview
