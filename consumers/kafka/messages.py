"""What passes between the follower and its child processes."""

import pickle
from typing import IO, Any

from msgspec import Struct

from ...state.rejects import Reject
from ...stream.events import Event
from ...stream.kafka.settings import KafkaSettings, Topic
from ...stream.mirror import Mirrored
from ...stream.table import Table
from ...stream.values import Scale
from .bookmark import Bookmark, Offsets


class ReadingJob(Struct):
    settings: KafkaSettings
    topic: Topic
    scale: Scale
    bookmark: Bookmark


class ErasingJob(Struct):
    settings: KafkaSettings
    scale: Scale
    user: str


class Moved(Struct):
    """The reader has changed the bookmark by other means than reading."""

    bookmark: Bookmark
    notice: str | None


class Notice(Struct):
    """Something to log, while reading goes on."""

    message: str


class Run(Struct):
    """Consecutive records of one partition, decoded."""

    partition: int
    records: int
    passed_over: int
    events: list[Event | Table | Mirrored]
    rejects: dict[int, Reject]
    """By row."""


class Poll(Struct):
    """What was read, if anything, and where that leaves the reader."""

    runs: list[Run]
    positions: Offsets
    epochs: dict[int, int]
    lag: int
    caught_up: bool


class Trouble(Struct):
    """Nothing is being read. Unless it is fatal, that may pass."""

    message: str
    fatal: bool = False


class Absent(Trouble):
    """The topic does not exist, or we may not see it."""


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
