"""The poll loop: reads every partition, decodes, and keeps checking that the topic is the same."""

import time
from collections.abc import Callable
from typing import Any, NoReturn

from kafka import KafkaAdminClient, OffsetSpec, TopicPartition, errors

from ...stream.kafka.client import connect
from ...stream.records.decode import RecordDecoder, Records
from ...stream.records.mapping import RecordMapping
from .columns import ColumnConsumer
from .messages import BadRecord, Batch, Job, Offsets, Progress, Trouble
from .positions import CannotFollowError, TopicView, place

# A survey holds records up for some milliseconds, so it is rarer while they flow.
IDLE_SURVEY_SECONDS = 1.0
BUSY_SURVEY_SECONDS = 5.0
# Rides out a change of leader without calling it trouble.
GRACE_SECONDS = 3.0
STALL_SECONDS = 30.0
# Fetches name a topic, not its id. It cannot be re-created and refilled within a pause this short.
SAFE_PAUSE_SECONDS = 0.05


class Reader:
    def __init__(self, job: Job, tell: Callable[[object], None]) -> None:
        self._settings, self._bookmark, self._tell = job.settings, job.bookmark, tell
        self._decoder = RecordDecoder(job.scale, RecordMapping(dict(job.settings.fields)))
        self._admin = connect(KafkaAdminClient, job.settings)
        self._consumer = connect(
            ColumnConsumer,
            job.settings,
            enable_auto_commit=False,
            auto_offset_reset="none",
            fetch_max_bytes=4 * 1024 * 1024,
            fetch_max_wait_ms=100,
            retry_backoff_ms=20,
            metrics_enabled=False,
        )
        self._view = TopicView(None, {}, {}, {})
        self._caught_up = False
        self._moved_at = self._surveyed_at = 0.0
        self._waiting_since: dict[tuple[int, int], float] = {}

    def run(self) -> NoReturn:
        self._await_topic()
        self._survey()
        while True:
            flowing = self._poll()
            interval = BUSY_SURVEY_SECONDS if flowing else IDLE_SURVEY_SECONDS
            if time.monotonic() > self._surveyed_at + interval:
                self._survey()

    def _await_topic(self) -> None:
        while True:
            try:
                self._describe()
                return
            except errors.UnknownTopicOrPartitionError:
                self._tell(Trouble(f"topic {self._settings.topic} does not exist; waiting for it"))
                time.sleep(0.2)

    def _poll(self) -> bool:
        try:
            polled = self._consumer.poll(timeout_ms=250)
        except errors.OffsetOutOfRangeError:
            self._survey()
            return False
        except errors.LogTruncationError as error:
            self._survey()  # A re-created topic can look the same, and has its own message.
            raise CannotFollowError(
                f"Kafka has lost records that this state has read ({error}). To agree with the "
                "topic again, start with a new --state folder or from an older backup"
            ) from None
        positions = self._consumer.positions()
        if positions == self._bookmark.positions:
            return False
        paused = time.monotonic() > self._moved_at + SAFE_PAUSE_SECONDS
        if paused and self._describe().get("topic_id") != self._bookmark.topic_id:
            raise ConnectionError(f"topic {self._settings.topic} has been re-created")
        self._bookmark.positions, self._moved_at = positions, time.monotonic()
        self._report(
            [
                self._decode(source.partition, fetched.records)
                for source, fetches in polled.items()
                for fetched in fetches
            ]
        )
        return True

    def _decode(self, partition: int, records: Records) -> Batch:
        events, reasons, *_ = self._decoder.decode(records)
        bad = []
        for row, reason in reasons.items():
            content = records.values[row] or records.keys[row] or b""
            bad.append(
                BadRecord(row, records.offsets[row], reason, content, records.times[row] / 1000)
            )
        return Batch(partition, len(records.offsets), events, bad)

    def _report(self, batches: list[Batch]) -> None:
        positions, fetched_ends = self._bookmark.positions, self._consumer.high_watermarks()
        self._caught_up = self._caught_up or not self._behind()
        lag = sum(max(end, fetched_ends[p], positions[p]) for p, end in self._view.end.items())
        self._tell(Progress(batches, positions, lag - sum(positions.values()), self._caught_up))

    def _behind(self) -> list[tuple[int, int]]:
        """Each partition, with its position, that had records to give at the last survey."""
        readable = self._view.committed_end
        return [(p, at) for p, at in self._bookmark.positions.items() if at < readable[p]]

    def _survey(self) -> None:
        """Notice a lost broker, a re-created topic, a gap, new partitions and a stall."""
        self._view = self._look_patiently()
        self._surveyed_at = now = time.monotonic()
        moved = place(self._bookmark, self._view, self._settings)
        if moved.bookmark != self._bookmark or not self._consumer.assignment():
            self._bookmark = moved.bookmark
            self._tell(moved)
            self._consumer.assign([self._partition(p) for p in self._bookmark.positions])
            for partition, position in self._bookmark.positions.items():
                self._consumer.seek(self._partition(partition), position)
        self._waiting_since = {at: self._waiting_since.get(at, now) for at in self._behind()}
        for (partition, position), since in self._waiting_since.items():
            if now > since + STALL_SECONDS:
                raise ConnectionError(f"partition {partition} has stalled at offset {position}")
        self._report([])

    def _look_patiently(self) -> TopicView:
        deadline = time.monotonic() + GRACE_SECONDS
        while True:
            try:
                return self._look()
            except errors.KafkaError:
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.2)

    def _look(self) -> TopicView:
        topic = self._describe()
        partitions = [self._partition(each["partition_index"]) for each in topic["partitions"]]

        def offsets(which: Any, isolation: str = "read_uncommitted") -> Offsets:
            found = self._admin.list_partition_offsets(dict.fromkeys(partitions, which), isolation)
            return {each.partition: found[each].offset for each in sorted(partitions)}

        return TopicView(
            topic.get("topic_id"),
            first=offsets(OffsetSpec.EARLIEST),
            committed_end=offsets(OffsetSpec.LATEST, "read_committed"),
            end=offsets(OffsetSpec.LATEST),
        )

    def _describe(self) -> dict[str, Any]:
        topic: dict[str, Any] = self._admin.describe_topics([self._settings.topic])[0]
        if topic["error_code"]:
            raise errors.for_code(topic["error_code"])(self._settings.topic)
        return topic

    def _partition(self, number: int) -> Any:
        return TopicPartition(self._settings.topic, number)
