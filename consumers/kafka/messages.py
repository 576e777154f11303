"""What passes between the follower and its reader process, and what the state keeps of a topic."""

import pickle
from typing import IO, Any

from msgspec import Struct

from ...stream.events import Event
from ...stream.kafka.settings import KafkaSettings
from ...stream.table import Table
from ...stream.values import Scale

Offsets = dict[int, int]
"""By partition, the offset of the next record to read."""


class Trial(Struct):
    """A new state's first records, which show whether its scale and field names fit the topic."""

    records: int = 0
    rejected: int = 0


class Bookmark(Struct):
    """How far a state has read which topic. It is stored in one transaction with the events."""

    topic: str | None = None
    topic_id: str | None = None
    positions: Offsets = {}
    started_at: Offsets = {}
    """Where the first record was already gone when this state began to read."""
    skipped: int = 0
    """Offsets passed over with `--skip-gap`."""
    trial: Trial | None = None


class Job(Struct):
    settings: KafkaSettings
    scale: Scale
    bookmark: Bookmark


class Moved(Struct):
    """The reader has changed the bookmark by other means than reading."""

    bookmark: Bookmark
    notice: str | None


class Notice(Struct):
    """Something to log, while reading goes on."""

    message: str


class BadRecord(Struct):
    row: int
    offset: int
    reason: str
    value: bytes
    time: float


class Batch(Struct):
    """Consecutive records of one partition, decoded."""

    partition: int
    records: int
    events: list[Event | Table]
    bad: list[BadRecord]


class Progress(Struct):
    batches: list[Batch]
    positions: Offsets
    lag: int
    caught_up: bool


class Trouble(Struct):
    """Nothing is being read. Unless it is fatal, that may pass."""

    message: str
    fatal: bool = False


def send(pipe: IO[bytes], message: object) -> None:
    # Pickles only ever cross the private pipes between a process and its own child.
    pipe.write(pickle.dumps(message, pickle.HIGHEST_PROTOCOL))
    pipe.flush()


def receive(pipe: IO[bytes]) -> Any:
    """The next message, or None once the other end is gone."""
    try:
        return pickle.load(pipe)
    except (EOFError, pickle.UnpicklingError):
        return None
