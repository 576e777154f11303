"""Keeps a stored recommender equal to some Kafka topics.

The order that makes each event count once:
1. A poll's events and the positions after them enter the model under one hold of its lock.
2. The store commits both in one transaction, and a restart reads on from there.
3. Only then do the positions go to the consumer group, from which nothing is ever resumed.
"""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress

from kafka import errors
from msgspec import structs

from ...methods.durable import DurableRecommender
from ...stream.kafka.client import client_settings
from ...stream.kafka.producer import MAX_RECORD_BYTES, EventProducer, create_post_topic
from ...stream.kafka.settings import KafkaSettings, Topic
from ...stream.replay import Batch
from .bookmark import Offsets
from .committer import Committer
from .feed import Feed
from .messages import ErasingJob
from .positions import CannotFollowError, different_topic
from .reader_process import ReaderProcess
from .report import Erasure, FollowerStatus
from .survey import Surveyor
from .wrapping import not_ours

log = logging.getLogger(__name__)

# Longer than a cluster takes to replace a leader, so that a post is then slow and does not fail.
PUBLISH_SECONDS = 25.0
GLANCE_SECONDS = 0.02


class Follower:
    """Follows every partition of every topic, from `start` to `stop`. Reading it takes no lock.

    `before_ingest` is called with the model's lock held, just before the model takes the events.
    """

    def __init__(
        self,
        stored: DurableRecommender,
        settings: KafkaSettings,
        before_ingest: Callable[[Batch], None] = lambda events: None,
    ) -> None:
        client_settings(settings.cluster)  # A bad one is refused now, and not by each reader.
        self.failure: str | None = None
        """Why it has stopped for good, and how to go on."""
        self._model, self._settings, self._before_ingest = stored.model, settings, before_ingest
        self._committer = Committer(stored)
        self._producer: EventProducer | None = None
        self._opening, self._stopping = threading.Lock(), threading.Event()
        self._storing = self._thread(self._store)
        self._following: list[threading.Thread] = []
        self._feeds: dict[str, Feed] = {}
        for topic in settings.followed(self._is_wrapped()):
            self._add_feed(topic)

    @property
    def problem(self) -> str | None:
        """Why the state cannot be stored just now."""
        return self._committer.problem

    @property
    def caught_up(self) -> bool:
        return self.status().caught_up

    def why_not_ready(self) -> str | None:
        reasons = (feed.why_not_ready() for feed in self._feeds.values())
        reason = next(filter(None, reasons), None)
        return reason or (None if self.caught_up else "catching up with Kafka")

    def start(self) -> None:
        self._guard(self._leave_other_topics)
        for thread in (*self._following, self._storing):
            thread.start()

    def stop(self) -> None:
        """Store what has been applied and end the readers. An `OSError` if storing fails."""
        self._stopping.set()
        if self._storing.is_alive():
            self._storing.join()
        try:
            with self._model.lock:
                pass  # Waits out the last poll to be applied.
            self._committer.commit()
        finally:
            for feed in self._feeds.values():
                feed.close()
            for thread in filter(threading.Thread.is_alive, self._following):
                thread.join()
            if self._producer:
                self._producer.close()

    def status(self) -> FollowerStatus:
        topics = {name: feed.status() for name, feed in self._feeds.items()}
        each, first = topics.values(), min(topic.name for topic in self._settings.topics)
        posts = self._post_topic().name
        lags = [status.lag for status in each if status.lag is not None]
        overall = structs.replace(
            topics[first],
            caught_up=posts in topics and all(status.caught_up for status in each),
            lag=sum(lags) if len(lags) == len(each) and not self.failure else None,
            skipped=sum(status.skipped for status in each),
            rejected=sum(status.rejected for status in each),
            passed_over=sum(status.passed_over for status in each),
            waiting=next((status.waiting for status in each if status.waiting), None),
        )
        return FollowerStatus(
            **structs.asdict(overall),
            topic=first,
            post_topic=posts,
            group=self._settings.group,
            problem=self.problem,
            failure=self.failure,
            topics=topics,
        )

    def publish(self, events: Batch) -> None:
        """Write events to the topic for posts, and return once they are durable and visible here.

        After an `OSError` they may or may not be in the topic, and publishing them again is safe.
        """
        feed = self._feed_for_posts()
        with self._opening:
            producer = self._producer = self._producer or self._open_producer(feed.topic)
        read = feed.bookmark.positions
        try:
            ends = producer.send(events)
        except OSError:
            with self._opening:
                if self._producer is producer:
                    self._producer = None
            producer.close()
            raise
        if any(end <= read.get(partition, 0) for partition, end in ends.items()):
            raise OSError(f"topic {feed.topic.name} is not the one that this state has read")
        self.wait_until_stored(feed.topic.name, ends)

    def erase(self, user: str) -> Erasure:
        """Forget a user, and tombstone their records. It reads every compacted topic whole."""
        feed, child = self._feed_for_posts(), ReaderProcess()
        try:
            child.tell(ErasingJob(self._settings, self._model.scale, user))
            outcome = next(child.messages(), OSError("the erasure ended without an answer"))
        finally:
            child.close()
        if isinstance(outcome, Exception):
            raise outcome
        self.wait_until_stored(feed.topic.name, outcome.ends)
        report: Erasure = outcome.report
        return report

    def wait_until_stored(
        self, topic: str, offsets: Offsets, timeout: float = PUBLISH_SECONDS
    ) -> None:
        if not self._committer.wait_for(topic, offsets, timeout):
            feed = self._feeds[topic]
            reason = self.failure or self.problem or feed.waiting or f"the lag is {feed.lag}"
            raise TimeoutError(f"the events are in the topic, but not yet stored here: {reason}")

    def _is_wrapped(self) -> bool:
        bookmark = self._committer.applied.get(self._settings.for_posts().name)
        return bool(bookmark and bookmark.is_wrapped)

    def _post_topic(self) -> Topic:
        return self._settings.for_posts(self._is_wrapped())

    def _feed_for_posts(self) -> Feed:
        """Waits until it is known whose records the topic holds."""
        deadline = time.monotonic() + PUBLISH_SECONDS
        while time.monotonic() < deadline:
            topic = self._post_topic()
            feed = self._feeds.get(topic.name)
            if reason := self.failure or self.problem or (feed and feed.outage):
                raise OSError(reason)
            has_looked = feed and (feed.bookmark.has_read or feed.caught_up or feed.is_absent)
            if feed and has_looked and topic == self._post_topic():
                if feed.bookmark.is_wrapped and topic in self._settings.topics:
                    raise not_ours(topic.name)
                return feed
            time.sleep(GLANCE_SECONDS)
        raise TimeoutError(
            f"no events can be taken yet: {self.status().waiting or 'Kafka is slow'}"
        )

    def _open_producer(self, topic: Topic) -> EventProducer:
        cluster = self._settings.cluster
        if topic not in self._settings.topics:
            create_post_topic(cluster, topic.name)
        most_bytes = MAX_RECORD_BYTES
        with suppress(errors.KafkaError), closing(Surveyor(cluster, topic.name)) as surveyor:
            most_bytes = surveyor.record_bytes()
        return EventProducer(cluster, topic, PUBLISH_SECONDS, most_bytes)

    def _add_feed(self, topic: Topic) -> None:
        shared = self._model, self._committer, self._before_ingest, self._stopping
        with self._model.lock:
            feed = Feed(self._settings, topic, *shared)
        self._feeds = self._feeds | {topic.name: feed}
        self._following.append(self._thread(feed.follow))

    def _leave_other_topics(self) -> None:
        """A new replica with these settings would lack what was read from them."""
        may_switch = any(topic.switch_topic for topic in self._settings.topics)
        for name in sorted(self._committer.applied.keys() - self._feeds.keys()):
            if self._committer.applied[name].has_read and not may_switch:
                raise different_topic(
                    f"topic {', '.join(self._feeds)} is a different one from {name}, which this "
                    f"state has read (to go on with that too, name it in --topic or --post-topic)"
                )
            with self._model.lock:
                self._committer.mark(name, None)

    def _store(self) -> None:
        while not self._stopping.is_set():
            self._committer.commit_if_due()
            for feed in self._feeds.values():
                feed.tend()
            if (posts := self._post_topic()).name not in self._feeds:
                self._add_feed(posts)
                self._following[-1].start()

    def _thread(self, work: Callable[[], None]) -> threading.Thread:
        return threading.Thread(target=self._guard, args=[work], daemon=True)

    def _guard(self, work: Callable[[], None]) -> None:
        try:
            work()
        except Exception as error:
            expected = isinstance(error, CannotFollowError)
            if not expected:
                self._committer.is_worth_storing = False  # Half a poll may have been applied.
            self.failure = str(error) if expected else f"the Kafka consumer crashed: {error!r}"
            self._stopping.set()
            log.error("%s", self.failure, exc_info=not expected)
