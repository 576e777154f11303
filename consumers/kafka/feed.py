"""One followed topic: its reader process, and applying what that reads."""

import logging
import threading
import time
from collections.abc import Callable

from msgspec.structs import replace

from ...methods.recommender import Recommender
from ...stream.events import PARTITION_STRIDE
from ...stream.kafka.settings import KafkaSettings, Topic
from ...stream.mirror import plain_events
from ...stream.replay import Batch
from .bookmark import Bookmark, Offsets
from .committer import Committer
from .messages import Absent, Moved, Notice, Poll, ReadingJob, Run, Trouble
from .positions import CannotFollowError
from .reader_process import ReaderProcess
from .report import TopicStatus
from .trial import TRIAL_RECORDS, Trial

log = logging.getLogger(__name__)

RESTART_SECONDS = 0.5
REJECT_LOG_SECONDS = 10.0
# A reader whose brokers answer reports every second.
STALLED_SECONDS = 5.0
REGISTRY_MODULES = ("httpx", "httpcore", "fastavro", "fastavro._read_py")


class Feed:
    """Its attributes are read without locks. Trouble that may pass holds up no other topic."""

    def __init__(
        self,
        settings: KafkaSettings,
        topic: Topic,
        model: Recommender,
        committer: Committer,
        before_ingest: Callable[[Batch], None],
        stopping: threading.Event,
    ) -> None:
        self.topic = topic
        self.caught_up = False
        """It has reached the topic's end, and has been in touch with the brokers ever since."""
        self.lag: int | None = None
        self.waiting: str | None = None
        self.outage: str | None = None
        """Why there is no reader at work."""
        self.is_absent = False
        self._settings, self._model, self._committer = settings, model, committer
        self._before_ingest, self._stopping = before_ingest, stopping
        self._is_named = topic in settings.topics
        self._first_number = settings.number_of(topic.name) * PARTITION_STRIDE
        self._next_reject_log = 0.0
        self._copied: Bookmark | None = None
        self._new_trial = Trial.of(topic, model.scale, settings.registry is not None)
        is_new, trial = topic.name not in committer.applied, self.bookmark.trial
        if is_new or (trial and trial.deserves(self._new_trial)):
            self._start_over()
        # Started now, so that it loads while the model warms up. It reads nothing without a job.
        self._reader = ReaderProcess(
            REGISTRY_MODULES if settings.registry and self._is_named else ()
        )

    @property
    def bookmark(self) -> Bookmark:
        return self._committer.applied.get(self.topic.name) or Bookmark()

    def follow(self) -> None:
        """Until told to stop. A `CannotFollowError` says why it cannot go on."""
        while not self._stopping.is_set():
            self._reader.tell(
                ReadingJob(self._settings, self.topic, self._model.scale, self.bookmark)
            )
            for message in self._reader.messages():
                self.outage = None
                with self._model.lock:
                    if not self._stopping.is_set():
                        self._handle(message)
            status = self._reader.close()
            if self._stopping.is_set():
                return
            self.outage = self.waiting or f"the reader process ended with status {status}"
            self._pause(self.outage)
            if not self._stopping.wait(RESTART_SECONDS):
                self._reader = ReaderProcess()
        self._reader.close()

    def tend(self) -> None:
        """Replace a reader that has gone silent, and pass it newly stored positions."""
        self._reader.kill_if_silent()
        stored = self._committer.durable.get(self.topic.name)
        # Without a lag there is no reader at work, and an idle one expects its job first.
        if self.lag is None or self.is_absent:
            self._copied = None
        elif stored and stored is not self._copied:
            self._reader.tell(stored.positions)
            self._copied = stored

    def close(self) -> None:
        self._reader.tell(self._stored_positions())
        self._reader.close()

    def why_not_ready(self) -> str | None:
        """Anyone may ask for this, so it names no topic and no address."""
        if self.waiting:
            return "not reading from Kafka; /v1/status says why"
        if (trial := self.bookmark.trial) and trial.has_only_rejects():
            return f"all {trial.rejected:,} records of a topic were rejected; /v1/rejects says why"
        return None

    def status(self) -> TopicStatus:
        bookmark = self.bookmark
        is_stalled = self.lag is not None and self._reader.silent_seconds() > STALLED_SECONDS
        return TopicStatus(
            caught_up=self.caught_up and not self._stopping.is_set(),
            lag=None if is_stalled else self.lag,
            positions=bookmark.positions,
            stored_positions=self._stored_positions(),
            started_at=bookmark.started_at,
            skipped=bookmark.skipped,
            skips=list(map(str, bookmark.skips)),
            rejected=bookmark.rejected,
            passed_over=bookmark.passed_over,
            waiting="the brokers are not answering" if is_stalled else self.waiting,
        )

    def _stored_positions(self) -> Offsets:
        stored = self._committer.durable.get(self.topic.name)
        return stored.positions if stored else {}

    def _mark(self, bookmark: Bookmark) -> None:
        self._committer.mark(self.topic.name, bookmark)

    def _start_over(self) -> None:
        self._model.rejects.drop_topic(self.topic.name, self.bookmark.rejected)
        trial = self._new_trial if self._is_named else None
        self._mark(Bookmark(skips=self.bookmark.skips, trial=trial))

    def _handle(self, message: object) -> None:
        ours = self.bookmark
        match message:
            case Poll(runs, positions, epochs, lag, caught_up):
                if positions != ours.positions:
                    self._apply(runs, replace(ours, positions=positions, epochs=epochs))
                if caught_up and not self.caught_up:
                    log.info("caught up with the topic", extra={"topic": self.topic.name})
                self.lag, self.caught_up, self.waiting = lag, caught_up, None
                self.is_absent = False
            case Moved(bookmark, notice):
                if notice:
                    log.warning("%s", notice)
                counts = {"rejected": ours.rejected, "passed_over": ours.passed_over}
                self._mark(replace(bookmark, trial=ours.trial, **counts))
            case Notice(text):
                log.warning("%s", text)
            case Trouble(text, fatal=True):
                raise CannotFollowError(text)
            case Absent() if not self._is_named and not ours.has_read:
                # The topic for posts is made by the first of them.
                self.lag, self.caught_up, self.waiting, self.is_absent = 0, True, None, True
            case Trouble(text):
                self.is_absent = isinstance(message, Absent)
                self._pause(text)

    def _pause(self, reason: str) -> None:
        if reason != self.waiting:
            log.warning("not reading: %s", reason, extra={"topic": self.topic.name})
        self.caught_up, self.lag, self.waiting = False, None, reason

    def _apply(self, runs: list[Run], bookmark: Bookmark) -> None:
        for run in runs:
            bookmark.trial = bookmark.trial and self._judge(bookmark.trial, run)
            bookmark.rejected += len(run.rejects)
            bookmark.passed_over += run.passed_over
        # Rejects go first, so that a forget in the same poll purges them.
        for run in runs:
            self._keep_rejects(run)
        for run in runs:
            self._before_ingest(plain_events(run.events))
            self._model.ingest(run.events, self._first_number + run.partition)
        self._mark(bookmark)

    def _keep_rejects(self, run: Run) -> None:
        for reject in run.rejects.values():
            self._model.keep_reject(reject)
            if time.monotonic() > self._next_reject_log:
                self._next_reject_log = time.monotonic() + REJECT_LOG_SECONDS
                # A reason may quote the record, and a forget cannot reach into the log.
                facts = {"topic": reject.topic, "partition": run.partition, "offset": reject.offset}
                facts["rejected"] = self._model.rejects.total
                log.warning("rejected a record; `trustream rejects` says why", extra=facts)

    def _judge(self, trial: Trial, run: Run) -> Trial | None:
        """The trial after these records, or None once the topic has passed it."""
        trial = trial.after(run.records, run.passed_over, run.rejects)
        if not trial.has_failed():
            return trial if trial.records < TRIAL_RECORDS else None
        last = run.rejects[max(run.rejects)]
        self._start_over()
        is_scale_fixed = self._committer.keep_folder_free() and self._model.counts().ratings > 0
        raise CannotFollowError(
            f"{trial.rejected:,} of the first {trial.records:,} records of topic "
            f"{self.topic.name} were rejected, the last because: {last.reason}. No "
            "position was kept. Check --scale and --field (as in --field user=userId; `trustream "
            "peek` suggests them) and start again"
            + ("; another scale needs a new --state folder" if is_scale_fixed else "")
        )
