"""A real Apache Kafka broker, started through scripts/kafka-broker."""

import json
import os
import random
import signal
import socket
import subprocess
import time
import uuid
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer, OffsetSpec, TopicPartition, errors

from tests.support.serving import until

SCRIPT = Path(__file__).parent.parents[1] / "scripts" / "kafka-broker"
# The first start downloads Kafka.
START_SECONDS = 600
# A short session lets a killed broker register again at once.
QUICK_RESTART = ("broker.session.timeout.ms=3000", "broker.heartbeat.interval.ms=500")
COMPACTED = {"cleanup_policy": "compact", "min_cleanable_dirty_ratio": 0, "segment_ms": 100}
"""For `Broker.topic`. With `delete_retention_ms=0` tombstones go at their second compaction."""


def free_ports(count):
    """The first of some consecutive ports, below those that the system hands to clients."""
    while True:
        first = random.SystemRandom().randrange(20_000, 32_000)
        with ExitStack() as held, suppress(OSError):
            for port in range(first, first + count):
                held.enter_context(socket.create_server(("127.0.0.1", port)))
            return first


class Broker:
    """Its topics live in `folder`, so they outlast a restart."""

    def __init__(self, folder, *settings, port=None):
        self.folder, self.settings, self.port = Path(folder), settings, port or free_ports(2)
        self.address = f"127.0.0.1:{self.port}"
        self.admin = self._process = None

    def start(self):
        self.launch()
        self.wait_ready()

    def launch(self):
        with (self.folder / "broker.log").open("a") as output:
            self._process = subprocess.Popen(
                [SCRIPT, str(self.port), *QUICK_RESTART, *self.settings],
                env=os.environ
                | {"KAFKA_DATA": str(self.folder / "data"), "TMPDIR": str(self.folder)},
                stdout=output,
                stderr=output,
                start_new_session=True,
            )

    def wait_ready(self, brokers=1):
        """Until it knows of this many brokers: an admin client keeps those that it first met."""

        def answers():
            assert self._process.poll() is None, (self.folder / "broker.log").read_text()
            with suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
                return True

        until(answers, "the broker", START_SECONDS)
        self.admin = until(lambda: self._admin_that_knows(brokers), "all brokers", START_SECONDS)

    def _admin_that_knows(self, brokers):
        admin = KafkaAdminClient(bootstrap_servers=self.address, bootstrap_timeout_ms=120_000)
        if brokers == 1 or len(admin._manager.cluster.brokers()) >= brokers:
            return admin
        admin.close()
        return None

    def send_signal(self, number):
        os.killpg(self._process.pid, number)

    def kill(self):
        if self.admin:
            self.admin.close()
        if self._process:
            with suppress(ProcessLookupError):
                self.send_signal(signal.SIGKILL)
            self._process.wait()
        self.admin = self._process = None

    def __enter__(self):
        try:
            self.start()
        except BaseException:
            self.kill()
            raise
        return self

    def __exit__(self, *exception):
        self.kill()

    def topic(self, partitions=1, name=None, replicas=1, **configs):
        """Create a topic. In the names of `configs`, underscores stand for dots."""
        name = name or f"test-{uuid.uuid4().hex[:12]}"
        configs = {key.replace("_", "."): str(value) for key, value in configs.items()}
        wanted = {"num_partitions": partitions, "replication_factor": replicas, "configs": configs}
        self.admin.create_topics({name: wanted}, wait_for_metadata=True)
        return name

    def recreate(self, topic):
        self.admin.delete_topics([topic])
        until(lambda: topic not in self.admin.list_topics())
        self.topic(name=topic)

    def producer(self, **options):
        return KafkaProducer(bootstrap_servers=self.address, **options)

    def write(self, topic, values, partition=0, key=None, timestamp_ms=None, **options):
        """Write as someone else's producer would: bytes and None as they are, the rest as JSON."""
        with self.producer(linger_ms=10, **options) as producer:
            sent = [
                producer.send(topic, as_bytes(value), as_bytes(key), None, partition, timestamp_ms)
                for value in values
            ]
            producer.flush()
            for delivery in sent:
                delivery.get()

    def read(self, topic):
        """Every record, as kafka-python's own consumer gives it."""
        with KafkaConsumer(bootstrap_servers=self.address, fetch_max_wait_ms=20) as consumer:
            partitions = [TopicPartition(topic, p) for p in consumer.partitions_for_topic(topic)]
            consumer.assign(partitions)
            consumer.seek_to_beginning()
            ends, records = consumer.end_offsets(partitions), []
            while any(consumer.position(partition) < end for partition, end in ends.items()):
                for polled in consumer.poll(100).values():
                    records += polled
            return records

    def ends(self, topic):
        """The offset after each partition's last record."""
        partitions = self.admin.describe_topics([topic])[0]["partitions"]
        places = [TopicPartition(topic, number) for number in range(len(partitions))]
        found = self.admin.list_partition_offsets(dict.fromkeys(places, OffsetSpec.LATEST))
        return [found[place].offset for place in places]

    def compact(self, topic, is_done):
        """Keep the cleaner at work until `is_done(records)`, and return those records.

        It never touches the newest segment, so each round adds details of an item, `filler`.
        """
        filler = as_bytes({"type": "item", "item": "filler"})
        with self.producer() as producer:

            def done():
                time.sleep(0.15)
                for partition in producer.partitions_for(topic):
                    producer.send(topic, filler, b"filler", None, partition).get()
                records = [record for record in self.read(topic) if record.key != b"filler"]
                return is_done(records) and [records]

            return until(done, "compaction", 120)[0]

    def group_offsets(self, group, topic):
        with suppress(errors.KafkaError):
            offsets = self.admin.list_group_offsets(group)[group]
            return {at.partition: to.offset for at, to in offsets.items() if at.topic == topic}


@contextmanager
def cluster_of(count, folder):
    """Brokers that are also the controllers, with ids from 1 and Kafka's usual timeouts."""
    first = free_ports(2 * count)
    ports = dict(enumerate(range(first, first + 2 * count, 2), 1))
    shared = [
        "controller.quorum.voters=" + ",".join(f"{n}@127.0.0.1:{p + 1}" for n, p in ports.items()),
        f"offsets.topic.replication.factor={count}",
        "broker.session.timeout.ms=9000",
        "broker.heartbeat.interval.ms=2000",
    ]
    with ExitStack() as stack:
        brokers = []
        for node, port in ports.items():
            (own := Path(folder, f"broker-{node}")).mkdir()
            brokers.append(Broker(own, *shared, f"node.id={node}", port=port))
            stack.callback(brokers[-1].kill)
            brokers[-1].launch()
        for broker in brokers:
            broker.wait_ready(count)
        until(lambda: len(brokers[0].admin.describe_cluster()["brokers"]) == count)
        yield brokers


def as_bytes(value):
    return value if value is None or isinstance(value, bytes) else json.dumps(value).encode()
