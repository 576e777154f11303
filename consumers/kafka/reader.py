"""The poll loop: reads every partition, decodes, and keeps checking that the topic is the same."""

import time
from collections.abc import Callable
from typing import NoReturn

from kafka import errors
from msgspec.structs import replace

from ...state.rejects import Reject
from ...stream.events import Shelf
from ...stream.kafka.client import connect
from ...stream.records.decode import RecordDecoder, Records
from ...stream.records.naming import UserFinder
from ...stream.records.redaction import FingerprintRedactor
from . import skipping
from .columns import READING_OPTIONS, ColumnConsumer
from .messages import Absent, Moved, Notice, Poll, ReadingJob, Run, Trouble
from .positions import CannotFollowError, past_dropped_deletes, place
from .survey import Surveyor, TopicView
from .tombstones import DeleteKeeper
from .wrapping import is_wrapped

# A survey holds records up for some milliseconds, so it is rarer while they flow.
IDLE_SURVEY_SECONDS = 1.0
BUSY_SURVEY_SECONDS = 5.0
STALL_SECONDS = 30.0
ABSENT_SECONDS = 0.3
RETRY_SECONDS = 1.0
# Fetches name a topic, not its id. It cannot be re-created and refilled within a pause this short.
SAFE_PAUSE_SECONDS = 0.05


def _check_shelf(shelf: Shelf) -> None:
    """Without the data, so that every replica rejects the same ones."""
    from ...methods.shelves.options import check_shelf  # Few topics need what it imports.

    check_shelf(shelf)


class Reader:
    def __init__(self, job: ReadingJob, tell: Callable[[object], None]) -> None:
        settings, self._topic, self._bookmark = job.settings, job.topic, job.bookmark
        self._is_optional = job.topic not in settings.topics
        self._tell = tell
        registry = None if self._is_optional else settings.registry
        self._decoder = RecordDecoder(job.scale, job.topic.mapping, registry, _check_shelf)
        self._decoder.sources.extend(job.bookmark.sources)
        self._finder = UserFinder(job.topic.mapping, self._decoder.documents)
        self._redactor = FingerprintRedactor(job.topic.mapping)
        self._surveyor = Surveyor(settings.cluster, job.topic.name)
        self._consumer = connect(ColumnConsumer, settings.cluster, **READING_OPTIONS)
        self._keeper = DeleteKeeper(settings, job.topic, self._decoder, self._surveyor)
        self._view = TopicView(None, {}, {}, {})
        self._caught_up = False
        self._moved_at = self._surveyed_at = 0.0
        self._viewed_at, self._complete_at = 0.0, job.bookmark.complete_at
        """Unix times: of the view, and of the last view whose end has been reached."""
        self._tombstone_seconds: float | None = None
        self._waiting_since: dict[tuple[int, int], float] = {}

    def run(self) -> NoReturn:
        self._await_topic()
        self._survey()
        while True:
            flowing = self._poll()
            interval = BUSY_SURVEY_SECONDS if flowing else IDLE_SURVEY_SECONDS
            if time.monotonic() > self._surveyed_at + interval:
                self._survey()

    def _await_topic(self) -> None:
        while True:
            try:
                self._surveyor.topic_id()
                return
            except errors.UnknownTopicOrPartitionError:
                self._tell(Absent(f"topic {self._topic.name} does not exist; waiting for it"))
            except errors.TopicAuthorizationFailedError:
                # Kafka says the same whether or not it exists, and nobody may ever post.
                if not self._is_optional:
                    raise
                self._tell(Absent(f"the account needs Read on topic {self._topic.name}, for posts"))
            time.sleep(ABSENT_SECONDS)

    def _poll(self) -> bool:
        try:
            polled = self._consumer.poll(timeout_ms=250)
        except errors.OffsetOutOfRangeError:
            self._survey()
            return False
        except errors.LogTruncationError as error:
            before = self._bookmark.topic_id
            self._survey()  # A re-created topic can look the same, and has its own message.
            if self._bookmark.topic_id != before:
                return False
            raise CannotFollowError(
                f"Kafka has lost records that this state has read ({error}). To agree with the "
                "topic again, start with a new --state folder or from an older backup"
            ) from None
        positions = self._consumer.positions()
        if positions == self._bookmark.positions:
            return False
        paused = time.monotonic() > self._moved_at + SAFE_PAUSE_SECONDS
        if paused and self._surveyor.topic_id() != self._bookmark.topic_id:
            raise ConnectionError(f"topic {self._topic.name} has been re-created")
        self._moved_at = time.monotonic()
        runs = [
            self._decode_patiently(place.partition, fetched.records)
            for place, fetches in polled.items()
            for fetched in fetches
        ]
        self._note_kind_of_topic()
        self._check_for_dropped_deletes()
        self._bookmark.positions, self._bookmark.epochs = positions, self._consumer.epochs()
        self._report(runs)
        return True

    def _note_kind_of_topic(self) -> None:
        bookmark, sources = self._bookmark, tuple(self._decoder.sources)
        has_deletes = bookmark.has_deletes or self._decoder.has_seen_deletes
        if (bookmark.sources, bookmark.has_deletes) != (sources, has_deletes):
            bookmark.sources, bookmark.has_deletes = sources, has_deletes
            bookmark.complete_at = self._complete_at
            self._tell(Moved(bookmark, None))

    def _check_for_dropped_deletes(self) -> None:
        """Compaction drops a delete in the end. Where nothing was read before it, that is fine."""
        bookmark, compacted = self._bookmark, +self._consumer.compacted
        self._consumer.compacted.clear()
        begun = bookmark.started_at
        missed = {p: n for p, n in compacted.items() if bookmark.positions[p] > begun.get(p, 0)}
        if missed and bookmark.has_deletes:
            self._tombstone_seconds = self._surveyor.tombstone_seconds()
            if time.time() > self._complete_at + self._tombstone_seconds:
                moved = past_dropped_deletes(bookmark, self._topic, missed)
                self._bookmark = moved.bookmark
                self._tell(moved)

    def _note_completeness(self) -> None:
        """It is stored only now and then, so that an idle topic causes few commits."""
        self._complete_at, bookmark = self._viewed_at, self._bookmark
        if bookmark.has_deletes:
            self._tombstone_seconds = self._tombstone_seconds or self._surveyor.tombstone_seconds()
            if self._complete_at > bookmark.complete_at + self._tombstone_seconds / 100:
                bookmark.complete_at = self._complete_at
                self._tell(Moved(bookmark, None))

    def _decode_patiently(self, partition: int, records: Records) -> Run:
        """Waits for a schema registry that is down, or for the right to keep a delete."""
        while True:
            try:
                return self._decode(partition, records)
            except ConnectionError as error:
                self._tell(Trouble(str(error)))
                self._caught_up = False
                time.sleep(RETRY_SECONDS)

    def _decode(self, partition: int, records: Records) -> Run:
        count = len(records.offsets)
        if self._bookmark.is_wrapped is None and (first := next(filter(None, records.values), b"")):
            self._bookmark.is_wrapped = is_wrapped(first)
            self._tell(Moved(self._bookmark, None))
        if skips := self._bookmark.skips:
            records = skipping.without_skipped(skips, partition, records, self._decoder)
        decoded = self._decoder.decode(records)
        for notice in decoded.notices:
            self._tell(Notice(f"topic {self._topic.name}: {notice}"))
        self._keeper.keep(partition, records, decoded.events)
        rejects = {}
        for row, reason in decoded.rejected.items():
            key, value, moment = records.keys[row], records.values[row], records.times[row] / 1000
            content = self._redactor.record(self._decoder.documents.as_json(value or key or b""))
            why, users = self._redactor.reason(reason), self._finder.users_in(key, value)
            position = self._topic.name, partition, records.offsets[row]
            rejects[row] = Reject(*position, why, content, moment, users)
        passed_over = decoded.passed + count - len(records.offsets)
        return Run(partition, count, passed_over, decoded.events, rejects)

    def _report(self, runs: list[Run]) -> None:
        positions, fetched_ends = self._bookmark.positions, self._consumer.high_watermarks()
        self._caught_up = self._caught_up or not self._behind()
        ends = sum(max(end, fetched_ends[p], positions[p]) for p, end in self._view.end.items())
        lag = ends - sum(positions.values())
        self._tell(Poll(runs, positions, self._bookmark.epochs, lag, self._caught_up))
        if not self._behind():
            self._note_completeness()

    def _behind(self) -> list[tuple[int, int]]:
        """Each partition, with its position, that had records to give at the last survey."""
        readable = self._view.committed_end
        return [(p, at) for p, at in self._bookmark.positions.items() if at < readable[p]]

    def _survey(self) -> None:
        """Notice a lost broker, a re-created topic, a gap, new partitions and a stall."""
        self._viewed_at, self._view = time.time(), self._surveyor.view()
        self._surveyed_at = now = time.monotonic()
        moved = place(self._bookmark, self._view, self._topic)
        is_first = not self._consumer.assignment()
        if not moved.bookmark.has_read:
            self._complete_at = self._viewed_at  # It lacks no delete, having nothing to delete.
        if is_first:
            skips = skipping.with_given(moved.bookmark, self._topic, self._view, self._surveyor)
            moved.bookmark = replace(moved.bookmark, skips=skips)
        if moved.bookmark != self._bookmark or is_first:
            self._bookmark = bookmark = moved.bookmark
            self._tell(moved)
            self._consumer.read_from(self._topic.name, bookmark.positions, bookmark.epochs)
        self._waiting_since = {at: self._waiting_since.get(at, now) for at in self._behind()}
        for (partition, position), since in self._waiting_since.items():
            if now > since + STALL_SECONDS:
                raise ConnectionError(f"partition {partition} has stalled at offset {position}")
        self._report([])
