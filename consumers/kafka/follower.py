"""Keeps a stored recommender equal to a Kafka topic.

The order that makes each event count once:
1. A poll's events and the positions after them enter the model under one hold of its lock.
2. The store commits both in one transaction, and a restart reads on from there.
3. Only then do the positions go to the consumer group, from which nothing is ever resumed.
"""

import logging
import re
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress

import msgspec
from msgspec.structs import replace

from ...methods.durable import DurableRecommender
from ...state.forgotten import Forgotten
from ...state.rejects import MAX_RECORD_BYTES, Reject
from ...stream.events import Event, Forget
from ...stream.kafka.producer import EventProducer
from ...stream.kafka.settings import KafkaSettings
from ...stream.table import RatingTable
from .committer import Committer
from .messages import Batch, Bookmark, Job, Moved, Notice, Offsets, Progress, Trial, Trouble
from .positions import CannotFollowError
from .reader_process import ReaderProcess

log = logging.getLogger(__name__)

Events = Sequence[Event | RatingTable]

TRIAL_RECORDS = 1_000
RESTART_SECONDS = 0.5
PUBLISH_SECONDS = 15.0
REJECT_LOG_SECONDS = 10.0

_JSON_TEXT_OR_INTEGER = re.compile(rb'"(?:[^"\\]|\\.)*"|-?\d+')


class FollowerStatus(msgspec.Struct):
    topic: str
    group: str
    caught_up: bool
    lag: int | None
    """Offsets not yet read; null while the brokers cannot be asked."""
    positions: Offsets
    stored_positions: Offsets
    started_at: Offsets
    """Partitions whose oldest records were gone before this state began, with its first offset."""
    skipped: int
    """Offsets passed over with `--skip-gap`."""
    waiting: str | None
    """Why nothing is being read just now."""
    problem: str | None
    failure: str | None


class Follower:
    """Follows every partition, from `start` to `stop`. Its attributes are read without locks.

    `before_ingest` is called with the model's lock held, just before the model takes the events.
    """

    def __init__(
        self,
        stored: DurableRecommender,
        settings: KafkaSettings,
        before_ingest: Callable[[Events], None] = lambda events: None,
    ) -> None:
        self.caught_up = False
        """It has reached the topic's end, and has been in touch with the brokers ever since."""
        self.failure: str | None = None
        """Why it has stopped for good, and how to go on."""
        self._model, self._settings, self._before_ingest = stored.model, settings, before_ingest
        self._committer = Committer(stored)
        if stored.is_new:
            self._committer.mark(Bookmark(trial=Trial()))
        self._lag: int | None = None
        self._waiting: str | None = None
        self._outage: str | None = None
        self._next_reject_log = 0.0
        self._worth_storing = True
        self._producer: EventProducer | None = None
        self._opening, self._stopping = threading.Lock(), threading.Event()
        # Started now, so that it loads while the model warms up. It reads nothing without a job.
        self._reader = ReaderProcess()
        self._following = threading.Thread(target=self._guard, args=[self._follow], daemon=True)
        self._storing = threading.Thread(target=self._guard, args=[self._store], daemon=True)

    @property
    def problem(self) -> str | None:
        """Why the state cannot be stored just now."""
        return self._committer.problem

    def start(self) -> None:
        self._following.start()
        self._storing.start()

    def stop(self) -> None:
        """Store what has been applied and end the reader. An `OSError` if storing fails."""
        self._stopping.set()
        self.caught_up = False
        if self._storing.is_alive():
            self._storing.join()
        try:
            with self._model.lock:  # Waits out the last poll to be applied.
                worth_storing = self._worth_storing
            if worth_storing:
                self._committer.commit()
            self._reader.tell(self._stored_positions())
        finally:
            self._reader.close()
            if self._following.is_alive():
                self._following.join()
            if self._producer:
                self._producer.close()

    def status(self) -> FollowerStatus:
        bookmark = self._committer.applied
        return FollowerStatus(
            topic=self._settings.topic,
            group=self._settings.group,
            caught_up=self.caught_up,
            lag=self._lag,
            positions=bookmark.positions,
            stored_positions=self._stored_positions(),
            started_at=bookmark.started_at,
            skipped=bookmark.skipped,
            waiting=self._waiting,
            problem=self.problem,
            failure=self.failure,
        )

    def publish(self, events: Events, arrived: float | None = None) -> None:
        """Write events to the topic, and return once they are durable and visible here.

        `arrived` is the time that was given to the events that came without one. After an
        `OSError` they may or may not be in the topic, and publishing them again is safe.
        """
        if reason := self.failure or self.problem or self._outage:
            raise OSError(reason)
        with self._opening:
            producer = self._producer or EventProducer(self._settings, PUBLISH_SECONDS)
            self._producer = producer
        read = self._committer.applied.positions
        try:
            ends = producer.send(_keeping_order(events, arrived))
        except OSError:
            # After some errors an idempotent producer refuses all further sends.
            with self._opening:
                if self._producer is producer:
                    self._producer = None
            producer.close()
            raise
        if any(end <= read.get(partition, 0) for partition, end in ends.items()):
            raise OSError(f"topic {self._settings.topic} is not the one that this state has read")
        self.wait_until_stored(ends)

    def wait_until_stored(self, offsets: Offsets, timeout: float = PUBLISH_SECONDS) -> None:
        if not self._committer.wait_for(offsets, timeout):
            reason = self.failure or self.problem or self._waiting or f"the lag is {self._lag}"
            raise TimeoutError(f"the events are in the topic, but not yet stored here: {reason}")

    def _stored_positions(self) -> Offsets:
        durable = self._committer.durable
        return durable.positions if durable else {}

    def _guard(self, work: Callable[[], None]) -> None:
        try:
            work()
        except Exception as error:
            expected = isinstance(error, CannotFollowError)
            self._worth_storing &= expected  # A crash may have left half a poll applied.
            self.failure = str(error) if expected else f"the Kafka consumer crashed: {error!r}"
            self.caught_up, self._lag = False, None
            self._stopping.set()
            log.error("%s", self.failure, exc_info=not expected)

    def _store(self) -> None:
        copied = None
        while not self._stopping.is_set():
            self._committer.commit_if_due()
            reader, durable = self._reader, self._committer.durable
            reader.kill_if_silent()
            # Without a lag there is no reader at work, and an idle one expects its job first.
            if self._lag is None:
                copied = None
            elif durable is not copied:
                reader.tell(self._stored_positions())
                copied = durable

    def _follow(self) -> None:
        while True:
            self._reader.tell(Job(self._settings, self._model.scale, self._committer.applied))
            for message in self._reader.messages():
                self._outage = None
                with self._model.lock:
                    if not self._stopping.is_set():
                        self._handle(message)
            status = self._reader.close()
            if self._stopping.is_set():
                return
            self._outage = self._waiting or f"the reader process ended with status {status}"
            self._pause(self._outage)
            if self._stopping.wait(RESTART_SECONDS):
                return
            self._reader = ReaderProcess()
            if self._stopping.is_set():
                self._reader.close()

    def _handle(self, message: object) -> None:
        match message:
            case Progress(batches, positions, lag, caught_up):
                if positions != self._committer.applied.positions:
                    self._apply(batches, positions)
                if caught_up and not self.caught_up:
                    log.info("caught up with the topic", extra={"topic": self._settings.topic})
                self._lag, self.caught_up, self._waiting = lag, caught_up, None
            case Moved(bookmark, notice):
                if notice:
                    log.warning("%s", notice)
                self._committer.mark(replace(bookmark, trial=self._committer.applied.trial))
            case Notice(text):
                log.warning("%s", text)
            case Trouble(text, fatal=True):
                raise CannotFollowError(text)
            case Trouble(text):
                self._pause(text)

    def _pause(self, reason: str) -> None:
        if reason != self._waiting:
            log.warning("not reading: %s", reason)
        self.caught_up, self._lag, self._waiting = False, None, reason

    def _apply(self, batches: list[Batch], positions: Offsets) -> None:
        trial = self._committer.applied.trial
        for batch in batches:
            trial = trial and self._judge(trial, batch)
        # Rejects go first, so that a forget in the same poll purges them.
        for batch in batches:
            self._keep_rejects(batch)
        for batch in batches:
            self._before_ingest(batch.events)
            self._model.ingest(batch.events, batch.partition)
        self._committer.mark(replace(self._committer.applied, positions=positions, trial=trial))

    def _judge(self, trial: Trial, batch: Batch) -> Trial | None:
        """The trial after this batch, or None once the state has passed it."""
        counted = min(batch.records, TRIAL_RECORDS - trial.records)
        bad = [record for record in batch.bad if record.row < counted]
        trial = Trial(trial.records + counted, trial.rejected + len(bad))
        if trial.rejected <= TRIAL_RECORDS / 2:
            return trial if trial.records < TRIAL_RECORDS else None
        # If nothing is stored yet, the folder stays free for another scale.
        self._worth_storing = self._committer.durable is not None
        self._committer.mark(Bookmark(trial=Trial()))
        self._model.state.rejects.clear()
        raise CannotFollowError(
            f"{trial.rejected:,} of the first {trial.records:,} records of topic "
            f"{self._settings.topic} were rejected, the last because: {bad[-1].reason}. No "
            "position was kept. Check --scale and --field (as in --field user=userId) and start "
            f"again{' with a new --state folder' if self._committer.durable else ''}"
        )

    def _keep_rejects(self, batch: Batch) -> None:
        topic, rejects = self._settings.topic, self._model.state.rejects
        for bad in batch.bad:
            reject = Reject(topic, batch.partition, bad.offset, bad.reason, bad.value, bad.time)
            if _predates_a_forget(reject, self._model.state.forgotten):
                reject = replace(reject, reason="a bad record of a forgotten user", record=b"")
            rejects.add(reject)
        if batch.bad and time.monotonic() > self._next_reject_log:
            self._next_reject_log = time.monotonic() + REJECT_LOG_SECONDS
            # A reason may quote the record, and a forget cannot reach into the log.
            where = {"partition": batch.partition, "offset": batch.bad[0].offset}
            log.warning(
                "rejected a record; `trustream rejects` says why",
                extra={"topic": topic, **where, "rejected": rejects.total},
            )


def _predates_a_forget(reject: Reject, forgotten: Forgotten) -> bool:
    """Another partition's forget may be read first. Only its hash is left, so try each value."""
    if not forgotten:
        return False
    for token in set(_JSON_TEXT_OR_INTEGER.findall(reject.record[:MAX_RECORD_BYTES])):
        with suppress(ValueError):
            order = forgotten.when(str(msgspec.json.decode(token)))
            if order and reject.time <= order[0]:
                return True
    return False


def _keeping_order(events: Events, arrived: float | None) -> Events:
    """Space events that arrived together a microsecond apart, if a forget is among them.

    It lands in the last partition, where it would win a tie with the ratings that follow it.
    """
    if arrived is None or not any(isinstance(event, Forget) for event in events):
        return events
    return [
        replace(event, timestamp=arrived + index * 1e-6)
        if not isinstance(event, RatingTable) and event.timestamp == arrived
        else event
        for index, event in enumerate(events)
    ]
