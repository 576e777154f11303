"""The topics that a service follows, and the one that takes its posts."""

import re
import zlib
from dataclasses import dataclass, field, replace

from ..records.mapping import RecordMapping
from ..records.registry import RegistrySettings
from ..values import shown
from .cluster import Cluster
from .skips import Skip

DEFAULT_TOPIC = "ratings"
DEFAULT_GROUP = "trustream"
MAX_NAME_LENGTH = 249
MAX_TOPIC_NUMBER = 2**15 - 1

_NAME = re.compile(rf"[A-Za-z0-9._-]{{1,{MAX_NAME_LENGTH}}}")


@dataclass(frozen=True)
class Topic:
    name: str
    mapping: RecordMapping = field(default_factory=RecordMapping)
    skip_gap: bool = False
    """Go on when retention has dropped records that were never read."""
    switch_topic: bool = False
    """When this is not the topic that the state has read, read it from its start."""
    skips: tuple[Skip, ...] = ()
    """These are added to those that the state has stored."""
    clear_skips: bool = False

    def __post_init__(self) -> None:
        if not _NAME.fullmatch(self.name) or self.name in (".", ".."):
            raise ValueError(
                f"a topic's name is up to 249 of A-Z a-z 0-9 . _ -, not {shown(self.name)}"
            )

    @property
    def is_mapped(self) -> bool:
        return self.mapping != RecordMapping()


@dataclass(frozen=True)
class KafkaSettings:
    cluster: Cluster
    topics: tuple[Topic, ...] = (Topic(DEFAULT_TOPIC),)
    post_topic: str | None = None
    registry: RegistrySettings | None = None
    group: str = DEFAULT_GROUP
    """Stored positions are copied to this consumer group for lag tools, and never read back."""
    post_skips: tuple[Skip, ...] = ()
    """For the topic that takes posts, where it is none of `topics`."""

    def __post_init__(self) -> None:
        names = [topic.name for topic in self.topics]
        if not names or len(set(names)) < len(names):
            raise ValueError("give at least one topic, and each only once")
        if not self.group:
            raise ValueError("the consumer group's name is empty")
        if self.for_posts().mapping.renames is None:
            raise ValueError(
                f"posts cannot go to topic {self.post_topic}, since its mapping does more than "
                "rename fields; give another --post-topic"
            )

    def for_posts(self, is_wrapped: bool = False) -> Topic:
        """The topic that our own events are written to. A mapped one may be someone else's.

        `is_wrapped` says that the only topic turned out to be Debezium's or a registry's.
        """
        first = min(self.topics, key=lambda topic: topic.name)
        is_ours = len(self.topics) == 1 and not (first.is_mapped or self.registry or is_wrapped)
        usual = first.name if is_ours else f"trustream.{first.name}"[:MAX_NAME_LENGTH]
        name = self.post_topic or usual
        unnamed = replace(first, name=name, mapping=RecordMapping(), skips=self.post_skips)
        return next((topic for topic in self.topics if topic.name == name), unnamed)

    def followed(self, is_wrapped: bool = False) -> list[Topic]:
        posts = self.for_posts(is_wrapped)
        return [*self.topics, posts] if posts not in self.topics else list(self.topics)

    def number_of(self, name: str) -> int:
        """Orders the topics for ties in time, alike on every replica and after adding a topic."""
        numbers = {self.for_posts().name: 0}
        for other in sorted({name, *(topic.name for topic in self.topics)} - set(numbers)):
            number = zlib.crc32(other.encode()) % MAX_TOPIC_NUMBER + 1
            while number in numbers.values():
                number = number % MAX_TOPIC_NUMBER + 1
            numbers[other] = number
        return numbers[name]
