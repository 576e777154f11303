"""Forgetting a user through Kafka, and having compaction remove their records from it."""

import time
from bisect import insort
from collections.abc import Iterator
from contextlib import closing, suppress
from typing import NamedTuple

from kafka import errors

from ...stream.events import Delete, Document, Event, Forget, Item, Merge, Trust
from ...stream.kafka.client import as_os_error
from ...stream.kafka.producer import EventProducer, RecordKey, create_post_topic
from ...stream.kafka.settings import KafkaSettings, Topic
from ...stream.merges import Link, path_of
from ...stream.records.decode import RecordDecoder, Records
from ...stream.records.naming import UserFinder
from ...stream.values import MAX_AHEAD, Scale
from .bookmark import Offsets
from .report import Erasure
from .scan import NoSuchTopicError, scan
from .survey import Surveyor
from .wrapping import REGISTRY_FRAME, is_connect_key, is_wrapped, not_ours

# Times are compared as floats of seconds, which tell microseconds apart.
JUST_AFTER_SECONDS = 1e-5


class Erased(NamedTuple):
    report: Erasure
    ends: Offsets
    """A replica has forgotten the user once it has read this far in the topic for posts."""


def topic_for_posts(settings: KafkaSettings, is_registered: bool = False) -> Topic:
    """The one that a service with these settings writes to. It is created if it is ours alone."""
    topic = settings.for_posts(is_wrapped=is_registered)
    if topic in settings.topics:
        with suppress(NoSuchTopicError), closing(scan(settings.cluster, topic.name)) as runs:
            first = next((value for _, run in runs for value in run.values if value), b"")
            topic = settings.for_posts(is_wrapped(first))
            if is_wrapped(first) and topic in settings.topics:
                raise not_ours(topic.name)
    if topic not in settings.topics:
        create_post_topic(settings.cluster, topic.name)
    return topic


def require_topics(settings: KafkaSettings) -> None:
    """Or a misspelt name would make a topic, and a forget that no replica reads."""
    for topic in settings.topics:
        next(scan(settings.cluster, topic.name, since=time.time() + MAX_AHEAD), None)


def erase(settings: KafkaSettings, scale: Scale, user: str) -> Erased:
    """It can be repeated, and should be after an error."""
    posts, report, now = topic_for_posts(settings), Erasure(), time.time()
    with EventProducer(settings.cluster, posts) as producer:
        # First, so that the replicas need not wait for the search.
        ends = producer.send([Forget(user, now)])
        topics = [*settings.topics, *([] if posts in settings.topics else [posts])]
        person, known = _Person(user), -1
        # A merge makes earlier records theirs, so look again until no further one is found.
        while known < (found := sum(link.time <= now for _, link in person.merges)):
            known = found
            searches = [_Search(settings, topic, scale, person).run(now) for topic in topics]
        forgotten_at = now
        if (newest := max(search.newest for search in searches)) >= now:
            # Or the replicas would keep an event dated ahead, whose record is about to go.
            forgotten_at = newest + JUST_AFTER_SECONDS
            ends |= producer.send([Forget(user, forgotten_at)])
        producer.send([event for search in searches for event in search.events_to_rescue()])
        for search in searches:
            name = search.topic.name
            if search.exists and not search.is_compacted:
                report.not_compacted.append(name)
            if search.not_ours:
                report.left[name] = search.not_ours
            if search.keys:
                with EventProducer(settings.cluster, Topic(name)) as eraser:
                    eraser.erase(search.keys)
                producer.send(list(search.events_written_meanwhile(forgotten_at)))
                report.tombstones[name] = len(search.keys)
    return Erased(report, ends)


class _Person:
    """A user, and the ids that were merged into them as far as the topics have shown."""

    def __init__(self, user: str) -> None:
        self.user, self.ids = user, {user: user.encode()}
        self.merges: set[tuple[str, Link]] = set()
        self._links: dict[str, list[Link]] = {}

    def note(self, merge: Merge) -> None:
        link = Link(merge.timestamp or 0.0, merge.user)
        is_about_them = merge.from_ in self.ids or merge.user in self.ids
        if is_about_them and (merge.from_, link) not in self.merges:
            self.merges.add((merge.from_, link))
            self.ids[merge.from_] = merge.from_.encode()
            insort(self._links.setdefault(merge.from_, []), link)

    def has(self, sender: str, time: float | None) -> bool:
        """Whether what this id did at that time is theirs, or was."""
        return self.user in path_of(sender, time or 0.0, lambda name: self._links.get(name, ()))


class _Search:
    """Finds one topic's records about a user."""

    def __init__(
        self, settings: KafkaSettings, topic: Topic, scale: Scale, person: _Person
    ) -> None:
        self.topic, self.exists, self.is_compacted = topic, True, False
        self.keys: dict[RecordKey, list[Event]] = {}
        """The keys whose last record is about the user, with its events about others."""
        self.not_ours = 0
        self.newest = 0.0
        self._read_to: Offsets = {}
        self._cluster, self._person = settings.cluster, person
        self._decoder = RecordDecoder(scale, topic.mapping, settings.registry)
        self._finder = UserFinder(topic.mapping, self._decoder.documents)

    def run(self, now: float) -> "_Search":
        try:
            with closing(Surveyor(self._cluster, self.topic.name)) as surveyor:
                self.is_compacted = surveyor.may_be_compacted()
        except errors.UnknownTopicOrPartitionError:
            self.exists = False
            return self
        except errors.KafkaError as error:
            raise as_os_error(error, self._cluster, f"Read on topic {self.topic.name}") from None
        # Where nothing can be removed, only an event dated ahead matters.
        since = None if self.is_compacted else now - MAX_AHEAD
        for partition, records in scan(self._cluster, self.topic.name, since):
            for key, value, events in self._about_the_user(partition, records):
                self._note(partition, key, value, events)
            if records.offsets:
                self._read_to[partition] = records.offsets[-1] + 1
        return self

    def events_to_rescue(self) -> Iterator[Event]:
        for events in self.keys.values():
            yield from events

    def events_written_meanwhile(self, forgotten_at: float) -> Iterator[Event]:
        """Those under the erased keys since the search, which a tombstone may have followed."""
        for partition, records in scan(self._cluster, self.topic.name, read_to=self._read_to):
            for row, key in enumerate(records.keys):
                if key and records.values[row] and RecordKey(partition, key) in self.keys:
                    for event in self._decoder.events_in(records, row):
                        if not self._is_theirs(event) or (event.timestamp or 0) > forgotten_at:
                            yield event

    def _about_the_user(
        self, partition: int, records: Records
    ) -> Iterator[tuple[bytes | None, bytes | None, list[Event]]]:
        for row, (key, value) in enumerate(zip(records.keys, records.values, strict=True)):
            # Compaction removes the earlier record under this key, and must not remove this one.
            if self.keys and key is not None:
                self.keys.pop(RecordKey(partition, key), None)
            if not self._may_mention(value or key or b""):
                continue
            events = self._decoder.events_in(records, row)
            for event in events:
                if isinstance(event, Merge):
                    self._person.note(event)
            if any(self._is_theirs(event) and not isinstance(event, Forget) for event in events):
                yield key, value, events
            elif not events and value:
                named = self._finder.users_in(key, value)
                if any(self._person.has(user, records.times[row] / 1000) for user in named):
                    yield key, value, []

    def _may_mention(self, content: bytes) -> bool:
        is_plain_text = b"\\" not in content and not content.startswith(REGISTRY_FRAME)
        return not is_plain_text or any(map(content.__contains__, self._person.ids.values()))

    def _is_theirs(self, event: Event) -> bool:
        if isinstance(event, Trust):
            return self._person.user in (event.user, event.trustee)
        if isinstance(event, Merge) and event.from_ == self._person.user:
            return True
        # A merged id's removals stay, since they may also cover what is somebody else's.
        if isinstance(event, Delete | Forget):
            return event.user == self._person.user
        if isinstance(event, Item | Document):
            return False
        return self._person.has(event.user, event.timestamp)

    def _note(
        self, partition: int, key: bytes | None, value: bytes | None, events: list[Event]
    ) -> None:
        times = (event.timestamp or 0.0 for event in events if self._is_theirs(event))
        self.newest = max(self.newest, *times, 0.0)
        if not self.is_compacted:
            return
        # To the other readers of Kafka Connect's topics, a tombstone would be a deleted row.
        is_row = self.topic.mapping.rows or (self.topic.is_mapped and is_connect_key(key or b""))
        if key is None or is_row or is_wrapped(value or b""):
            self.not_ours += 1
        else:
            others = [event for event in events if not self._is_theirs(event)]
            # Or a later merge of that id would give its late events to somebody else.
            others += [
                Merge(event.from_, timestamp=event.timestamp, erased=True)
                for event in events
                if isinstance(event, Merge) and self._person.has(event.user, event.timestamp)
            ]
            self.keys[RecordKey(partition, key)] = others
