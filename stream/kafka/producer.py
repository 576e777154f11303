"""Writing events to a topic: one a record, every delivery checked."""

import math
import threading
import time
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice, repeat
from typing import Any, NamedTuple, Self

import msgspec
from kafka import KafkaAdminClient, KafkaProducer, errors

from ..events import Document, Event, Interaction, Rating
from ..fingerprints import published_fingerprint
from ..replay import Batch, each_event
from ..table import Table
from ..values import DAY, shown
from .client import REQUEST_SECONDS, as_os_error, connect
from .cluster import Cluster
from .keys import ERASURE_HEADER, RecordKeys, partitions_of
from .settings import Topic

# kafka-python buffers without limit, so a long send waits for each chunk but the newest two.
CHUNK_RECORDS = 2_000
# Just under a broker's default limit. Only an item's details can come near it.
MAX_RECORD_BYTES = 1_000_000
_BATCH_BYTES = 256 * 1024
# Kafka's headers, and what `RecordKeys` adds to an event's key.
_FRAME_BYTES = 200
# Nothing expires, and an erased record is gone within about a day.
POST_TOPIC_CONFIG = {"cleanup.policy": "compact", "max.compaction.lag.ms": str(int(DAY * 1000))}

_TOO_LARGE = (errors.MessageSizeTooLargeError, errors.RecordListTooLargeError)
_to_json = msgspec.json.Encoder().encode


class RecordKey(NamedTuple):
    """What compaction goes by."""

    partition: int
    key: bytes


def create_post_topic(cluster: Cluster, name: str) -> None:
    """Unless it exists. A broker would create it with a retention of seven days."""
    with connect(KafkaAdminClient, cluster) as admin:
        try:
            if admin.describe_topics([name])[0]["error_code"]:
                with suppress(errors.TopicAlreadyExistsError):
                    admin.create_topics({name: {"configs": POST_TOPIC_CONFIG}})
        except errors.KafkaError as error:
            needed = f"Create, Write and Read on topic {name}, for posts (or give --post-topic)"
            raise as_os_error(error, cluster, needed) from None


class EventProducer:
    """A thread-safe producer, which retries for `patience` seconds while a broker is away.

    After any error, close it: an idempotent producer may refuse all further records.
    """

    def __init__(
        self,
        cluster: Cluster,
        topic: Topic,
        patience: float = 120,
        most_bytes: int = MAX_RECORD_BYTES,
    ) -> None:
        """`most_bytes` is the topic's limit on a record, or on a batch of them."""
        if (renames := topic.mapping.renames) is None:
            raise ValueError(f"the mapping of topic {topic.name} is for reading only")
        self._cluster, self._topic, self._renames = cluster, topic.name, renames
        self._patience, self._most_bytes = patience, min(most_bytes, MAX_RECORD_BYTES)
        self._keys, self._handing_over = RecordKeys(), threading.Lock()
        self._producer = connect(
            KafkaProducer,
            cluster,
            enable_idempotence=True,
            delivery_timeout_ms=int(patience * 1000),
            max_block_ms=REQUEST_SECONDS * 1000,
            batch_size=min(most_bytes, _BATCH_BYTES),
            metrics_enabled=False,
        )

    def send(self, events: Batch, partition: int | None = None) -> dict[int, int]:
        """Return, once all are delivered, the offset after the last record in each partition.

        After a `ValueError` none is in the topic, and after an `OSError` some may be. Sending them
        again is safe.
        """
        for event in events:
            if not isinstance(event, Table) and self._size_of(event) > self._most_bytes:
                raise ValueError(
                    f"the event about {shown(event.subject()[-1])} is over {self._most_bytes:,} "
                    f"bytes, which is too large for topic {self._topic}"
                )
        chunks = _chunks(each_event(events))
        return self._deliver(self._hand_over(chunk, partition) for chunk in chunks)

    def erase(self, keys: Iterable[RecordKey]) -> None:
        """Have compaction remove the records under these keys."""
        send, headers = self._producer.send, [ERASURE_HEADER]
        self._deliver(
            [send(self._topic, None, key, headers, partition) for partition, key in chunk]
            for chunk in _chunks(iter(keys))
        )

    def _deliver(self, chunks: Iterable[list[Any]]) -> dict[int, int]:
        ends: dict[int, int] = {}
        unconfirmed: deque[list[Any]] = deque()
        try:
            for deliveries in chunks:
                unconfirmed.append(deliveries)
                if len(unconfirmed) > 2:
                    self._confirm(unconfirmed.popleft(), ends)
            for deliveries in unconfirmed:
                self._confirm(deliveries, ends)
        except _TOO_LARGE:
            raise OSError(
                f"an event is too large for topic {self._topic}: shorten it, or raise the topic's "
                "max.message.bytes. The events beside it may have been written"
            ) from None
        except errors.KafkaError as error:
            raise as_os_error(error, self._cluster, f"Write on topic {self._topic}") from None
        return ends

    def _hand_over(self, events: list[Event], partition: int | None) -> list[Any]:
        partitions, send = self._partitions(), self._producer.send
        places = partitions_of(events, partitions) if partition is None else repeat(partition)
        deliveries = []
        with self._handing_over:
            # Rounded up, or a consumer would take an event stamped now to be ahead of its record.
            now = math.ceil(time.time() * 1000)
            for event, place in zip(events, places, strict=False):
                key = self._keys.key(event, now / 1000)
                deliveries.append(send(self._topic, self._value(event), key, None, place, now))
        return deliveries

    def _confirm(self, deliveries: list[Any], ends: dict[int, int]) -> None:
        """Not by `flush`, which returns normally after a failed delivery, and can hang for good."""
        for delivery in deliveries:
            record = delivery.value or delivery.get(self._patience)
            ends[record.partition] = record.offset + 1

    def _value(self, event: Event) -> bytes:
        if isinstance(event, (Rating, Interaction)) and event.fingerprint:
            hashed = published_fingerprint(event.fingerprint)
            event = msgspec.structs.replace(event, fingerprint=hashed)
        if not (names := self._renames) or isinstance(event, Document):
            return _to_json(event)
        fields = msgspec.to_builtins(event)
        return _to_json({names.get(name, name): value for name, value in fields.items()})

    def _size_of(self, event: Event) -> int:
        return len(self._value(event)) + len(_to_json(event.key())) + _FRAME_BYTES

    def _partitions(self) -> int:
        try:
            partitions = len(self._producer.partitions_for(self._topic))
        except errors.KafkaTimeoutError:
            raise ConnectionError(
                f"Kafka at {self._cluster.servers} has no topic {self._topic} and did "
                "not create it: check the name, or create it with kafka-topics.sh --create"
            ) from None
        # Or each refresh of the partitions would bring a deleted topic back.
        self._producer._metadata.config["allow_auto_create_topics"] = False
        return partitions

    def close(self) -> None:
        try:
            self._producer.close(timeout=1)
        except errors.KafkaTimeoutError:
            # With records undelivered, `close` gives up and leaves its thread retrying them.
            self._producer._sender.force_close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def _chunks(values: Iterator[Any]) -> Iterator[list[Any]]:
    while chunk := list(islice(values, CHUNK_RECORDS)):
        yield chunk
