"""Making a tombstone's delete last on a compacted topic.

Compaction removes a rating only if the tombstone has its very key bytes and partition, and later
drops the tombstone in any case. A new replica would then learn a rating that the others have
deleted. So each tombstone is written back as a delete event, which compaction keeps.

Compaction also removes a rating that is dated after its tombstone, by a clock that runs ahead.
The delete then takes that rating's time.
"""

from collections import OrderedDict, defaultdict
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from ...stream.events import Delete, Event, Rating
from ...stream.kafka.producer import EventProducer, create_post_topic
from ...stream.kafka.settings import KafkaSettings, Topic
from ...stream.records.decode import RecordDecoder, Records
from ...stream.table import RatingTable
from .survey import Surveyor

# Well under the silence after which the follower replaces its reader.
WRITE_SECONDS = 25.0


class DeleteKeeper:
    def __init__(
        self, settings: KafkaSettings, topic: Topic, decoder: RecordDecoder, surveyor: Surveyor
    ) -> None:
        self._cluster, self._decoder, self._surveyor = settings.cluster, decoder, surveyor
        self._topic = topic
        self._target = topic if topic.mapping.renames is not None else settings.for_posts()
        self._producer: EventProducer | None = None
        self._ahead: dict[int, OrderedDict[tuple[str, str], float]] = defaultdict(OrderedDict)
        """By partition, the times of ratings that are dated after its latest record."""

    def keep(self, partition: int, records: Records, events: Sequence[object]) -> None:
        """Call it before the position moves past the records. After an `OSError`, call it again."""
        ahead = self._ahead[partition]
        deletes = self._deletes(records, ahead) if not all(records.values) else []
        if deletes and self._surveyor.may_be_compacted():
            self._write(deletes, partition)
        latest = max(records.times, default=0) / 1000
        ahead.update(_ratings_after(latest, events))
        # They were added in about the order in which they pass.
        while ahead and next(iter(ahead.values())) <= latest:
            ahead.popitem(last=False)

    def _write(self, deletes: list[Event], partition: int) -> None:
        is_same_topic = self._target is self._topic
        try:
            if not self._producer:
                create_post_topic(self._cluster, self._target.name)
                self._producer = EventProducer(self._cluster, self._target, WRITE_SECONDS)
            self._producer.send(deletes, partition if is_same_topic else None)
        except OSError as error:
            if self._producer:
                self._producer.close()
            self._producer = None
            raise ConnectionError(
                f"topic {self._topic.name} is compacted and has tombstones, which must be written "
                f"back as deletes to last: {error}"
            ) from None

    def _deletes(self, records: Records, ahead: dict[tuple[str, str], float]) -> list[Event]:
        deletes: list[Event] = []
        last_row: dict[bytes, int] = {}
        events_in = self._decoder.events_in
        for row, (key, value) in enumerate(zip(records.keys, records.values, strict=True)):
            # Kafka Connect's keys are objects, and its tombstones do meet their records.
            if not key or not key.lstrip().startswith(b"["):
                continue
            if value is not None:
                last_row[key] = row
                continue
            for delete in events_in(records, row):
                if isinstance(delete, Delete):
                    removed = events_in(records, last_row[key]) if key in last_row else []
                    times = [event.timestamp for event in (delete, *removed)]
                    times.append(ahead.get((delete.user, delete.item)))
                    latest = max(filter(None, times), default=None)
                    deletes.append(replace(delete, timestamp=latest))
        return deletes


def _ratings_after(
    time: float, events: Sequence[object]
) -> Iterator[tuple[tuple[str, str], float]]:
    for part in events:
        for event in part[part.timestamps > time] if isinstance(part, RatingTable) else [part]:
            if isinstance(event, Rating) and event.timestamp and event.timestamp > time:
                yield (event.user, event.item), event.timestamp
