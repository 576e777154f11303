"""Writing events to a topic: one a record, keyed by what it is about, every delivery checked."""

import math
import time
from collections import deque
from itertools import islice
from typing import Any, Self

import msgspec
from kafka import KafkaProducer, errors
from kafka.partitioner.default import murmur2

from ..events import ITEM_FIELDS, Delete, Event, Forget, Item, Rating, Trust
from ..replay import Batch, each_event
from ..values import shown
from .client import REQUEST_SECONDS, as_os_error, connect
from .settings import KafkaSettings

# kafka-python buffers without limit, so a long send waits for each chunk but the newest two.
CHUNK_RECORDS = 2_000
# Just under a broker's default limit. Only an item's details can come near it.
MAX_RECORD_BYTES = 1_000_000

_to_json = msgspec.json.Encoder().encode


def record_key(event: Event) -> tuple[str, ...]:
    """Records share a key only if the later one makes the earlier one needless."""
    match event:
        case Rating() | Delete():
            return ("rating", event.user, event.item)
        case Forget():
            return ("forget", event.user)
        case Trust():
            return ("trust", event.user, event.trustee)
        case Item():
            given = (name for name in ITEM_FIELDS if getattr(event, name) is not None)
            return ("item", event.item, *given)


def _partition_of(key: tuple[str, ...], partitions: int) -> int:
    if key[0] == "forget":
        # Ties in time go to the higher partition, and a forget must win those with earlier records.
        return partitions - 1
    # Kafka's usual choice, so that another producer's tombstone meets its rating. All the keys of
    # one item go together, which keeps its changes in order.
    placed_by = _to_json(key[:2] if key[0] == "item" else key)
    return int(murmur2(placed_by) & 0x7FFFFFFF) % partitions


class EventProducer:
    """A thread-safe producer, which retries for `patience` seconds while a broker is away."""

    def __init__(self, settings: KafkaSettings, patience: float = 120) -> None:
        self._settings, self._patience = settings, patience
        self._producer = connect(
            KafkaProducer,
            settings,
            enable_idempotence=True,
            delivery_timeout_ms=int(patience * 1000),
            max_block_ms=REQUEST_SECONDS * 1000,
            batch_size=256 * 1024,
            metrics_enabled=False,
        )

    def send(self, events: Batch) -> dict[int, int]:
        """Return, once all are delivered, the offset after the last record in each partition.

        After an `OSError` some of the events may be in the topic. Sending them again is safe.
        """
        for event in events:
            if isinstance(event, Item) and len(self._value(event)) > MAX_RECORD_BYTES:
                raise ValueError(f"item {shown(event.item)} is over {MAX_RECORD_BYTES:,} bytes")
        ends: dict[int, int] = {}
        unconfirmed: deque[list[Any]] = deque()
        remaining = each_event(events)
        try:
            while chunk := list(islice(remaining, CHUNK_RECORDS)):
                unconfirmed.append(self._hand_over(chunk))
                if len(unconfirmed) > 2:
                    self._confirm(unconfirmed.popleft(), ends)
            for deliveries in unconfirmed:
                self._confirm(deliveries, ends)
        except errors.KafkaError as error:
            raise as_os_error(error, self._settings) from None
        return ends

    def _hand_over(self, events: list[Event]) -> list[Any]:
        topic, partitions, send = self._settings.topic, self._partitions(), self._producer.send
        # Rounded up, or a consumer would take an event stamped just now to be ahead of its record.
        now = math.ceil(time.time() * 1000)
        deliveries = []
        for event in events:
            key = record_key(event)
            partition = _partition_of(key, partitions)
            deliveries.append(send(topic, self._value(event), _to_json(key), None, partition, now))
        return deliveries

    def _confirm(self, deliveries: list[Any], ends: dict[int, int]) -> None:
        """Not by `flush`, which returns normally after a failed delivery, and can hang for good."""
        for delivery in deliveries:
            record = delivery.value or delivery.get(self._patience)
            ends[record.partition] = record.offset + 1

    def _value(self, event: Event) -> bytes:
        if not (names := self._settings.fields):
            return _to_json(event)
        fields = msgspec.to_builtins(event)
        return _to_json({names.get(name, name): value for name, value in fields.items()})

    def _partitions(self) -> int:
        try:
            return len(self._producer.partitions_for(self._settings.topic))
        except errors.KafkaTimeoutError:
            raise ConnectionError(
                f"Kafka at {self._settings.servers} has no topic {self._settings.topic} and did "
                "not create it: check the name, or create it with kafka-topics.sh --create"
            ) from None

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
