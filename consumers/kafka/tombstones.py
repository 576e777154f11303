"""Making a tombstone's delete last on a compacted topic.

Compaction removes a rating only if the tombstone has its very key bytes and partition, and later
drops the tombstone in any case. A new replica would then learn a rating that the others have
deleted. So each tombstone is written back as a delete event, which compaction keeps.
"""

from contextlib import suppress

from ...stream.events import Delete, Event
from ...stream.kafka.producer import EventProducer, create_post_topic
from ...stream.kafka.settings import KafkaSettings, Topic
from ...stream.records.decode import RecordDecoder, Records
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

    def keep(self, partition: int, records: Records) -> None:
        """Call it before the position moves past the records. After an `OSError`, call it again."""
        deletes = self._deletes(records) if None in records.values else []
        if not deletes or not self._surveyor.may_be_compacted():
            return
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

    def _deletes(self, records: Records) -> list[Event]:
        deletes: list[Event] = []
        for key, value, time in zip(records.keys, records.values, records.times, strict=True):
            # Kafka Connect's keys are objects, and its tombstones do meet their records.
            if value is None and key and key.lstrip().startswith(b"["):
                with suppress(ValueError):
                    events = self._decoder.decode_one(key, None, time)
                    deletes += (event for event in events if isinstance(event, Delete))
        return deletes
