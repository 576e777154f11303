"""Reading the events of format 1, whose logs held their deletes and had no journal."""

from collections.abc import Callable, Iterable

import numpy as np
from msgspec import msgpack

from ..data import Data, key_of_digest
from ..tables.log import ENTRY
from ..tables.markers import MARKER, Markers, Order
from ..writing.changes import CHANGE, DELETE_RATING, RATE, TRUST
from ..writing.recording import record_changes
from ..writing.time_rule import FROM_A_TOPIC

_DELETED = -(2**31)


def restore_events(data: Data, read: Callable[[str], Iterable[bytes]]) -> dict[str, int]:
    """Replay the stored entries into data that has their ids. Returns the rows read, by kind."""
    forgotten = [
        (key_of_digest(digest), 0, *order)
        for content in read("forgotten")
        for digest, order in msgpack.decode(content, type=list[tuple[bytes, Order]])
    ]
    data.forgotten = Markers(np.array(forgotten, MARKER))
    data.resize()
    sizes = {"forgotten": len(forgotten), "ratings": 0, "trust": 0}
    for kind, setting, deleting in (("ratings", RATE, DELETE_RATING), ("trust", TRUST, TRUST)):
        for content in read(kind):
            entries = np.frombuffer(content, ENTRY)
            sizes[kind] += len(entries)
            entries = entries[entries["user"] != 0]  # The others were erased.
            changes, is_delete = np.zeros(len(entries), CHANGE), entries["value"] == _DELETED
            for name in ENTRY.names or ():
                changes[name] = entries[name]
            changes["kind"] = np.where(is_delete, deleting, setting)
            changes["value"][is_delete] = 0
            record_changes(data, changes, FROM_A_TOPIC)
    return sizes
