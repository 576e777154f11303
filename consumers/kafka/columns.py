"""kafka-python's consumer, with our own step from fetched bytes to records.

The library builds several objects a record, which is most of a poll's time. It also fails
for good on two things that a topic may hold: a transaction marker that compaction has emptied, and
a header name that is not UTF-8. This uses its internals, which is why its version is held.
"""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from kafka import KafkaConsumer, OffsetAndMetadata, TopicPartition, errors
from kafka.consumer.fetcher import Fetcher

from ...stream.records.decode import Records
from .bookmark import Offsets
from .unpacking import add_batches

NO_EPOCH = -1
READING_OPTIONS = {
    "enable_auto_commit": False,
    "auto_offset_reset": "none",
    "fetch_max_bytes": 4 * 1024 * 1024,
    "fetch_max_wait_ms": 100,
    "retry_backoff_ms": 20,
    "metrics_enabled": False,
}


class Fetched(NamedTuple):
    """All that one fetch brought from one partition. `offset` is that of the last record."""

    offset: int
    records: Records


class ColumnConsumer(KafkaConsumer):  # type: ignore[misc]
    """Reads committed records only. Its polls return `Fetched` in place of single records.

    The tombstones of an erasure are left out, as transaction markers are.
    """

    def __init__(self, **options: Any) -> None:
        super().__init__(isolation_level="read_committed", **options)
        self._fetcher.PartitionRecords = self._unpack
        self.compacted: Counter[int] = Counter()
        """By partition, the offsets passed whose records compaction had removed."""
        # Given as an option this is ignored, and a deleted topic would come back empty.
        self._cluster.config["allow_auto_create_topics"] = False

    def _unpack(self, offset: int, partition: Any, *arguments: Any, **options: Any) -> Any:
        columns = _PartitionColumns(offset, partition, *arguments, **options)
        columns.compacted = self.compacted
        # The library would forget the epoch at each fetch that brings nothing.
        columns.leader_epoch = self._subscription.assignment[partition].position.leader_epoch
        return columns

    def read_from(self, topic: str, positions: Offsets, epochs: dict[int, int]) -> None:
        """A poll raises `LogTruncationError` if an epoch now ends before its position."""
        self.assign([TopicPartition(topic, partition) for partition in positions])
        for place, state in self._subscription.assignment.items():
            epoch = epochs.get(place.partition, NO_EPOCH)
            state.seek(OffsetAndMetadata(positions[place.partition], "", epoch))
        # Left to the poll, finding the leaders would wait out a pause of 100 ms meant for retries.
        with suppress(errors.KafkaError):
            self._manager.run(self._cluster.refresh_metadata)

    def epochs(self) -> dict[int, int]:
        """By partition, the leader epoch of the record before the position, where it is known."""
        return {
            place.partition: state.position.leader_epoch
            for place, state in self._subscription.assignment.items()
            if state.position.leader_epoch != NO_EPOCH
        }

    def positions(self) -> Offsets:
        """Not the last offsets plus one: compaction and transactions leave offsets unused."""
        assigned = self._subscription.assignment
        return {place.partition: state.position.offset for place, state in assigned.items()}

    def high_watermarks(self) -> Offsets:
        assigned = self._subscription.assignment
        return {place.partition: state.highwater or 0 for place, state in assigned.items()}


class _PartitionColumns(Fetcher.PartitionRecords):  # type: ignore[misc]
    compacted: Counter[int]
    next_fetch_offset: int

    def _unpack_records(self, partition: Any, batches: Any, *_: Any) -> Iterator[Fetched]:
        records = Records()
        committed: list[Any] = []
        for batch in batches:
            if not batch.validate_crc():
                raise errors.CorruptRecordError(f"{partition} at offset {batch.base_offset}")
            if batch.magic < 2:
                add_batches(committed, self.fetch_offset, records)
                committed.clear()
                self._add_old_format(batch, records)
                continue
            passed = batch.next_offset - min(self.next_fetch_offset, batch.base_offset)
            self.compacted[partition.partition] += passed - batch.records_count
            if self._is_committed_data(batch):
                committed.append(batch)
            self.leader_epoch, self.next_fetch_offset = batch.leader_epoch, batch.next_offset
        add_batches(committed, self.fetch_offset, records)
        if records.offsets:
            yield Fetched(records.offsets[-1], records)
        self.drain()

    def _is_committed_data(self, batch: Any) -> bool:
        self._consume_aborted_transactions_up_to(batch.last_offset)
        if not batch.is_control_batch:
            return not self._is_batch_aborted(batch)
        if any(marker.abort for marker in batch):
            self.aborted_producer_ids.discard(batch.producer_id)
        return False

    def _add_old_format(self, batch: Any, records: Records) -> None:
        for record in batch:
            if record.offset >= self.fetch_offset:
                records.append(record.offset, record.timestamp or -1, record.key, record.value)
                self.next_fetch_offset = record.offset + 1
