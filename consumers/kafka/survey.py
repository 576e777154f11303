"""Asking the brokers about a topic, patiently enough to ride out a change of leader."""

import time
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

from kafka import KafkaAdminClient, OffsetSpec, TopicPartition, errors
from kafka.admin import ConfigResource

from ...stream.kafka.client import connect
from ...stream.kafka.cluster import Cluster
from .bookmark import Offsets

Answer = TypeVar("Answer")

# Both count from the first failure. While some broker answers, the cluster is electing a leader.
GRACE_SECONDS = 3.0
ELECTION_SECONDS = 25.0
RETRY_SECONDS = 0.2


class TopicView(NamedTuple):
    """A topic as the brokers describe it now. Brokers before 2.8 give it no id."""

    topic_id: str | None
    first: Offsets
    committed_end: Offsets
    """Where the oldest open transaction begins, if there is one; reading waits there."""
    end: Offsets


class Surveyor:
    def __init__(self, cluster: Cluster, topic: str) -> None:
        self._admin, self._topic = connect(KafkaAdminClient, cluster), topic

    def topic_id(self) -> str | None:
        """Raises `UnknownTopicOrPartitionError` at once if there is no such topic."""
        topic_id: str | None = self._describe().get("topic_id")
        return topic_id

    def view(self) -> TopicView:
        def look(topic: dict[str, Any]) -> TopicView:
            def offsets(*question: Any) -> Offsets:
                return {p: found.offset for p, found in self._list(topic, *question).items()}

            return TopicView(
                topic.get("topic_id"),
                first=offsets(OffsetSpec.EARLIEST),
                committed_end=offsets(OffsetSpec.LATEST, "read_committed"),
                end=offsets(OffsetSpec.LATEST),
            )

        return self._ask_leaders(look)

    def first_from(self, time_ms: int) -> dict[int, tuple[int, int]]:
        """The offset and time of each partition's first record that is not older, if it has one."""
        found = self._ask_leaders(lambda topic: self._list(topic, max(time_ms, 0)))
        return {p: (each.offset, each.timestamp) for p, each in found.items() if each.offset >= 0}

    def may_be_compacted(self) -> bool:
        """True also if we may not see the topic's configuration."""
        return "compact" in self._setting("cleanup.policy", "compact")

    def tombstone_seconds(self) -> float:
        """How long compaction keeps a tombstone at least; Kafka's default if we may not see it."""
        return int(self._setting("delete.retention.ms", "86400000")) / 1000

    def record_bytes(self) -> int:
        """The most that the topic takes at once; Kafka's default if we may not see it."""
        return int(self._setting("max.message.bytes", "1048588"))

    def _setting(self, name: str, default: str) -> str:
        wanted = [ConfigResource("topic", self._topic, [name])]
        found = self._ask_leaders(lambda _: self._admin.describe_configs(wanted, False, "all"))
        setting = found["topic"][self._topic].get(name)
        return default if setting is None else str(setting["value"])

    def close(self) -> None:
        self._admin.close()

    def _list(self, topic: dict[str, Any], which: Any, *isolation: str) -> dict[int, Any]:
        numbers = sorted(each["partition_index"] for each in topic["partitions"])
        places = [TopicPartition(self._topic, number) for number in numbers]
        found = self._admin.list_partition_offsets(dict.fromkeys(places, which), *isolation)
        return {place.partition: found[place] for place in places}

    def _ask_leaders(self, question: Callable[[dict[str, Any]], Answer]) -> Answer:
        patience = _Patience(ELECTION_SECONDS)
        while True:
            topic = self._describe()
            try:
                return question(topic)
            except errors.KafkaError as error:
                patience.wait_or_raise(error)

    def _describe(self) -> dict[str, Any]:
        patience = _Patience(GRACE_SECONDS)
        while True:
            try:
                topic: dict[str, Any] = self._admin.describe_topics([self._topic])[0]
                break
            except errors.KafkaError as error:
                patience.wait_or_raise(error)
        if topic["error_code"]:
            raise errors.for_code(topic["error_code"])(self._topic)
        return topic


class _Patience:
    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._deadline: float | None = None

    def wait_or_raise(self, error: Exception) -> None:
        self._deadline = self._deadline or time.monotonic() + self._seconds
        if time.monotonic() > self._deadline or isinstance(error, errors.AuthorizationError):
            raise error
        time.sleep(RETRY_SECONDS)
