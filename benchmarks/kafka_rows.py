"""The speed measurements that need a broker, each with its peer beside it.

Every function takes a running broker and ratings, makes its own topics, and gives the medians of
several rounds.
"""

import http.client
import json
import multiprocessing
import os
import shutil
import statistics
import tempfile
import time
from contextlib import closing, contextmanager
from dataclasses import replace
from typing import NamedTuple
from urllib.parse import urlencode, urlsplit

import numpy as np
from kafka import KafkaConsumer, TopicPartition

from tests.support.following import settings_for
from tests.support.registry import SmallRegistry
from tests.support.serving import Served, until
from trustream.consumers.service.service import Service
from trustream.methods.durable import DurableRecommender
from trustream.stream.kafka.producer import EventProducer
from trustream.stream.replay import batches, each_event, in_time_order

from .record_forms import FORMS

PARTITIONS = 3
RATE = 5_000
# A paced run lasts SECONDS, of which the first is not counted.
SECONDS = 5
INGEST_ROUNDS, PACED_ROUNDS = 5, 3


class Figures(NamedTuple):
    peer: float
    product: float


def ingest_rate(broker, source, form="flat JSON"):
    """Events a second from a full topic: a bare poll loop that only decodes them, and a service
    that also stores them and then makes 1,000 predictions. Each side has one core, beside the
    broker. Both clocks include connecting, and neither includes imports.
    """
    ratings = in_time_order(source.ratings)
    with _topic_in(form, broker) as (settings, write, decode):
        ends = write(ratings)

        def measure():
            with _one_core(), tempfile.TemporaryDirectory() as folder:
                peer = _bare_rate(settings, len(ratings), decode)
                return peer, len(ratings) / _seconds_to_reach(ends, folder, settings, source)

        return _medians(measure, INGEST_ROUNDS)


def backlog_rate(broker, source):
    """The same for a restart: the state holds the older half, and the newer half is waiting."""
    ratings = in_time_order(source.ratings)
    older, newer = ratings[: len(ratings) // 2], ratings[len(ratings) // 2 :]
    with (
        _topic_in("flat JSON", broker) as (settings, write, decode),
        tempfile.TemporaryDirectory() as stopped,
    ):
        starts = write(older)
        _seconds_to_reach(starts, stopped, settings, source)
        ends = write(newer)

        def measure():
            with _one_core(), tempfile.TemporaryDirectory() as folder:
                shutil.copytree(stopped, folder, dirs_exist_ok=True)
                peer = _bare_rate(settings, len(newer), decode, starts)
                return peer, len(newer) / _seconds_to_reach(ends, folder, settings, source)

        return _medians(measure, INGEST_ROUNDS)


def predict_p99_while_ingesting(broker, source):
    """Seconds for `GET /v1/predict` at the 99th percentile: idle, and at 5,000 events a second.

    The service starts with all but the ratings of the paced run. The idle figure is taken after
    that run, on all the ratings.
    """
    return _medians(lambda: _p99_idle_and_ingesting(broker, source), PACED_ROUNDS)


def _p99_idle_and_ingesting(broker, source):
    settings = settings_for(broker.address, broker.topic(PARTITIONS))
    ratings = in_time_order(source.ratings)
    with EventProducer(settings.cluster, settings.for_posts()) as producer:
        producer.send([ratings[: -RATE * SECONDS]])
    pairs = _random_pairs(source, 20_000)
    arguments = (
        "--scale",
        *source.scale,
        "--kafka",
        settings.cluster.servers,
        "--topic",
        settings.topics[0].name,
    )
    with tempfile.TemporaryDirectory() as folder, Served(folder, *arguments) as service:
        _predict_p99(service.url, pairs, 2)
        with _paced(settings, replace(source, ratings=ratings[-RATE * SECONDS :], others=[])):
            _predict_p99(service.url, pairs, 1)
            busy = _predict_p99(service.url, pairs, SECONDS - 1)
        until(lambda: service.get("/v1/status")["events"] == len(ratings))
        _predict_p99(service.url, pairs, 1)
        return Figures(_predict_p99(service.url, pairs, SECONDS - 1), busy)


def produce_to_visible_p99(broker, source):
    """Seconds at the 99th percentile from just before `send`, at 5,000 events a second, until a
    bare poll returns the record, and until the service's model holds the rating.
    """
    return _medians(lambda: _delays_p99(broker, source), PACED_ROUNDS)


def _delays_p99(broker, source):
    stream = replace(source, ratings=in_time_order(source.ratings)[: RATE * SECONDS], others=[])

    settings = settings_for(broker.address, broker.topic(PARTITIONS))
    with _bare_consumer(settings) as consumer, _paced(settings, stream):
        polls = _poll(consumer, len(stream))
    peer = [seen - json.loads(value)["timestamp"] for seen, values in polls for value in values]

    settings, ingests = settings_for(broker.address, broker.topic(PARTITIONS)), []
    with tempfile.TemporaryDirectory() as folder, _service(folder, settings, source) as service:
        ingest = service.model.ingest

        def timed_ingest(events, *others):
            ingest(events, *others)
            ingests.append((time.time(), events))

        service.model.ingest = timed_ingest
        service.start()
        with _paced(settings, stream):
            pass
        until(lambda: service.events == len(stream))
    product = [seen - event.timestamp for seen, events in ingests for event in each_event(events)]
    return Figures(*(float(np.quantile(delays[RATE:], 0.99)) for delays in (peer, product)))


def _medians(measure, rounds):
    figures = [measure() for _ in range(rounds)]
    return Figures(*map(statistics.median, zip(*figures, strict=True)))


@contextmanager
def _topic_in(form, broker):
    """A new topic's settings, and functions that write ratings to it and decode a value."""
    name = broker.topic(PARTITIONS)
    with SmallRegistry() as registry, broker.producer(linger_ms=50, batch_size=2**18) as producer:
        encode, decode, reading = FORMS[form](name, registry)

        def write(ratings):
            for number, rating in enumerate(ratings):
                producer.send(name, *encode(number, rating), None, number % PARTITIONS)
            producer.flush()
            return dict(enumerate(broker.ends(name)))

        yield settings_for(broker.address, name, **reading), write, decode


@contextmanager
def _one_core():
    """For this thread, and for the threads and processes that it starts."""
    usual = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(usual)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, usual)


def _bare_rate(settings, count, decode, starts=None):
    start, left = time.perf_counter(), count
    with _bare_consumer(settings) as consumer:
        for partition, offset in (starts or {}).items():
            consumer.seek(TopicPartition(settings.topics[0].name, partition), offset)
        while left > 0:
            for records in consumer.poll(1_000).values():
                left -= len([decode(record.value) for record in records])
        return count / (time.perf_counter() - start)


def _seconds_to_reach(ends, folder, settings, source):
    users, items = zip(*_random_pairs(source, 1_000), strict=True)
    with _service(folder, settings, source) as service:
        start = time.perf_counter()
        service.start()
        service._follower.wait_until_stored(settings.topics[0].name, ends, timeout=600)
        service.model.predict_many(users, items)
        seconds = time.perf_counter() - start
        assert (service.model.rejects.total, service.status().kafka.passed_over) == (0, 0)
        return seconds


def _random_pairs(source, count):
    """Drawn from the events, as traffic is."""
    draws = np.random.default_rng(0).integers(len(source.ratings), size=(2, count))
    return list(zip(source.ratings.users[draws[0]], source.ratings.items[draws[1]], strict=True))


def _bare_consumer(settings):
    consumer = KafkaConsumer(bootstrap_servers=settings.cluster.servers)
    consumer.assign(
        [TopicPartition(settings.topics[0].name, number) for number in range(PARTITIONS)]
    )
    consumer.seek_to_beginning()
    # As our reader does. Otherwise the first poll waits 100 ms before it asks for the leaders.
    consumer._manager.run(consumer._cluster.refresh_metadata)
    return consumer


def _poll(consumer, count):
    polls = []
    while count > 0:
        for records in consumer.poll(1_000).values():
            polls.append((time.time(), [record.value for record in records]))
            count -= len(records)
    return polls


@contextmanager
def _service(folder, settings, source):
    with DurableRecommender(folder, source.scale) as stored:
        service = Service(stored, settings)
        stored.model.warm_up()
        time.sleep(2)  # For the reader process to finish its imports, as it does in `serve`.
        try:
            yield service
        finally:
            service.stop()


@contextmanager
def _paced(settings, source):
    """Another process sends the ratings at RATE, each stamped with its time of sending."""
    processes = multiprocessing.get_context("spawn")
    begun = processes.Event()
    sender = processes.Process(target=_send_paced, args=(settings, source, begun))
    sender.start()
    try:
        assert begun.wait(120), "the producer did not start"
        yield
    finally:
        sender.join()
    assert sender.exitcode == 0


def _send_paced(settings, source, begun):
    with EventProducer(settings.cluster, settings.for_posts()) as producer:
        begun.set()
        for [table] in batches(source, rate=RATE):
            producer.send([replace(table, timestamps=np.full(len(table), time.time()))])


def _predict_p99(url, pairs, seconds):
    """One client asks again as soon as it has an answer."""
    delays, end = [], time.perf_counter() + seconds
    with closing(http.client.HTTPConnection(urlsplit(url).netloc)) as connection:
        while time.perf_counter() < end:
            user, item = pairs[len(delays) % len(pairs)]
            path = "/v1/predict?" + urlencode({"user": user, "item": item})
            start = time.perf_counter()
            connection.request("GET", path)
            answer = connection.getresponse()
            answer.read()
            delays.append(time.perf_counter() - start)
            assert answer.status == 200
    return float(np.quantile(delays, 0.99))
