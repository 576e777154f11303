"""What a state folder holds, read from its header without loading the events or any kernel."""

from contextlib import closing

import msgspec

from ..rejects import Rejects
from ..settings import Settings
from .database import Database, Folder


class Totals(msgspec.Struct):
    ratings: int
    users: int
    items: int
    trust_statements: int
    interactions: int
    newest: float | None


class Overview(msgspec.Struct):
    """A part of the header, and the number of rejected records."""

    settings: Settings
    totals: Totals | None = None
    """None in a state that was stored before headers had them."""
    rejected: int = 0


def read_overview(folder: Folder) -> Overview:
    """Of the folder's last commit. A writer may be running."""
    with closing(Database(folder)) as database, database.transaction("read"):
        overview = msgspec.msgpack.decode(b"".join(database.read("header")), type=Overview)
        overview.rejected = Rejects.decode(b"".join(database.read("rejects"))).total
    return overview
