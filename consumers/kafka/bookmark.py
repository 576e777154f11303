"""What a state keeps of each topic that it reads."""

from typing import Any

import msgspec
from msgspec import Struct

from ...stream.kafka.skips import Skip
from .trial import Trial

Offsets = dict[int, int]
"""By partition, the offset of the next record to read."""


class Bookmark(Struct):
    """How far a state has read a topic. It is stored in one transaction with the events."""

    topic_id: str | None = None
    positions: Offsets = {}
    epochs: dict[int, int] = {}
    """The leader epoch before each position, by which Kafka tells that it has lost records."""
    started_at: Offsets = {}
    """Where the first record was already gone when this state began to read."""
    skipped: int = 0
    """Offsets passed over with `--skip-gap`."""
    skips: tuple[Skip, ...] = ()
    is_wrapped: bool | None = None
    """Whether its first record was Debezium's, Kafka Connect's or a schema registry's."""
    rejected: int = 0
    passed_over: int = 0
    trial: Trial | None = None
    sources: tuple[str, ...] = ()
    """The tables whose rows it has had, in the order by which the state knows them."""
    has_deletes: bool = False
    """Whether it has had a table's rows or a tombstone, so that compaction may drop a delete."""
    complete_at: float = 0.0
    """The Unix time up to which all that was written had been read, or somewhat earlier."""

    @property
    def has_read(self) -> bool:
        return any(
            at > self.started_at.get(partition, 0) for partition, at in self.positions.items()
        )


Bookmarks = dict[str, Bookmark]


def read_bookmarks(origin: dict[str, Any]) -> Bookmarks:
    stored = origin.get("topics", {})
    if "topics" not in origin and origin.get("topic"):
        # Format 1 had room for one topic, and counted its rejects during the trial only.
        trial = origin.get("trial")
        known = {"rejected": trial["rejected"] if trial else 0}
        if not trial or trial["rejected"] < trial["records"]:
            known["is_wrapped"] = False  # It has read plain events, and posts must stay with them.
        stored = {origin["topic"]: origin | known}
    return msgspec.convert(stored, Bookmarks, str_keys=True)


def write_bookmarks(origin: dict[str, Any], bookmarks: Bookmarks) -> None:
    for format_1_key in ("topic", *Bookmark.__struct_fields__):
        origin.pop(format_1_key, None)
    origin["topics"] = msgspec.to_builtins(bookmarks, str_keys=True)
