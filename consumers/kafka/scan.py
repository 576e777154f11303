"""Reading a topic once, up to where it ends now."""

import time
from collections.abc import Generator, Iterator
from contextlib import closing

from kafka import TopicPartition, errors

from ...stream.kafka.client import as_os_error, connect
from ...stream.kafka.cluster import Cluster
from ...stream.records.decode import Records
from .bookmark import Offsets
from .columns import READING_OPTIONS, ColumnConsumer
from .survey import Surveyor

STALL_SECONDS = 30.0


class NoSuchTopicError(OSError):
    pass


def scan(
    cluster: Cluster, topic: str, since: float | None = None, read_to: Offsets | None = None
) -> Generator[tuple[int, Records]]:
    """Each partition's committed records in order, from its start or from a Unix time.

    `read_to` has the offsets at which an earlier scan ended, from which this one goes on.
    """
    try:
        with closing(Surveyor(cluster, topic)) as surveyor:
            view = surveyor.view()
            starts = view.first | (read_to or {})
            if since is not None:
                found = surveyor.first_from(int(since * 1000))
                starts = {partition: offset for partition, (offset, _) in found.items()}
        unread = {p: end for p, end in view.committed_end.items() if starts.get(p, end) < end}
        if not unread:
            return
        with connect(ColumnConsumer, cluster, **READING_OPTIONS) as consumer:
            consumer.read_from(topic, {partition: starts[partition] for partition in unread}, {})
            yield from _read_to(consumer, topic, unread)
    except errors.UnknownTopicOrPartitionError:
        raise NoSuchTopicError(f"Kafka at {cluster.servers} has no topic {topic}") from None
    except errors.KafkaError as error:
        raise as_os_error(error, cluster, f"Read on topic {topic}") from None


def _read_to(
    consumer: ColumnConsumer, topic: str, ends: dict[int, int]
) -> Iterator[tuple[int, Records]]:
    positions, moved_at = consumer.positions(), time.monotonic()
    while any(positions[partition] < end for partition, end in ends.items()):
        for place, fetches in consumer.poll(timeout_ms=250).items():
            yield from ((place.partition, fetched.records) for fetched in fetches)
        if consumer.positions() != positions:
            positions, moved_at = consumer.positions(), time.monotonic()
        elif time.monotonic() > moved_at + STALL_SECONDS:
            raise ConnectionError(f"topic {topic} gives no more records, short of its end")
        finished = (partition for partition, end in ends.items() if positions[partition] >= end)
        consumer.pause(*(TopicPartition(topic, partition) for partition in finished))
