"""Following a log: what it has gained and lost since something derived from it last looked."""

from ..compile.jit import inlined
from ..compile.struct import Codes, Struct
from ..tables.log import Log


class Cursor(Struct):
    """The entries from `seen` to the log's length are new, and some may have retired already."""

    log: Log
    seen: int
    retired_seen: int

    def __init__(self, log: Log) -> None:
        self.log = log


@inlined
def is_behind(cursor: Cursor) -> bool:
    return cursor.seen < cursor.log.length or cursor.retired_seen < cursor.log.retired_length


@inlined
def newly_retired(cursor: Cursor) -> Codes:
    """Only those below `seen` were live when the cursor last moved."""
    return cursor.log.retired[cursor.retired_seen : cursor.log.retired_length]


@inlined
def move_to_end(cursor: Cursor) -> None:
    cursor.seen, cursor.retired_seen = cursor.log.length, cursor.log.retired_length
