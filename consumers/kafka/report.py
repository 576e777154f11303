"""What a follower tells about itself and about an erasure."""

from msgspec import Struct

from .bookmark import Offsets


class TopicStatus(Struct):
    caught_up: bool
    lag: int | None
    """Offsets not yet read; null while the brokers cannot be asked."""
    positions: Offsets
    stored_positions: Offsets
    started_at: Offsets
    """Partitions whose oldest records were gone before this state began, with its first offset."""
    skipped: int
    """Offsets missed with `--skip-gap`."""
    skips: list[str]
    """The stored ranges of offsets and times that are not read."""
    rejected: int
    passed_over: int
    """Records that the mapping or a stored range leaves out on purpose."""
    waiting: str | None
    """Why nothing is being read just now."""


class FollowerStatus(TopicStatus):
    """Counts are over all topics. Positions and ranges are those of `topic`, the first by name."""

    topic: str
    post_topic: str
    group: str
    problem: str | None
    failure: str | None
    topics: dict[str, TopicStatus]


class Erasure(Struct):
    """What becomes of a forgotten user's records in Kafka, by topic."""

    tombstones: dict[str, int] = {}
    """Keys whose records go at the next compaction."""
    left: dict[str, int] = {}
    """Records in a compacted topic that only their own producer may remove."""
    not_compacted: list[str] = []
    """Topics in which records stay until retention drops them."""
    not_reached: list[str] = []
    """Topics that a state folder follows, when the user was forgotten in that folder alone."""
