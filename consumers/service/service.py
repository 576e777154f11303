"""A stored model that takes events, from Kafka or directly, and reports on itself."""

import contextlib
import logging
import threading
import time
from importlib.metadata import version

from msgspec import structs

from ...methods.answers import ShardStatus
from ...methods.durable import DurableRecommender
from ...state.writing.recording import Dated
from ...stream.events import Fit, Forget
from ...stream.kafka.settings import KafkaSettings
from ...stream.replay import Batch, size_of
from ..kafka.follower import Follower
from ..kafka.report import Erasure, FollowerStatus
from .activity import SAMPLE_SECONDS, Activity
from .background_fit import BackgroundFit
from .live_error import LiveErrorReport
from .live_hits import LiveHitsReport
from .live_scoring import TIME_SHARE, LiveScoring
from .queries.contents import Summary, SummaryQuery
from .suspect_count import SuspectCount
from .writer import LocalWriter

log = logging.getLogger(__name__)

VERSION = version("trustream")
TICK_SECONDS = 1e-6
OUT_OF_MEMORY = "the service is out of memory; restart it with more, or with a lower --cache-mb"


class Status(Summary):
    """`events` counts those applied since the start; `lag` the Kafka records not yet applied.

    `suspects` counts the bursts of the stream's last week that are being discounted.
    `problem` says why it is unhealthy, lacks a shard, or is `read_only`.
    """

    events: int
    events_per_second: float
    lag: int | None
    live_error: LiveErrorReport
    live_hits: LiveHitsReport
    suspects: int | None
    kafka: FollowerStatus | None
    shards: list[ShardStatus]
    ready: bool
    read_only: bool
    problem: str | None
    label: str | None
    version: str
    uptime_seconds: float


class Service:
    """Queries may come before `start` has returned; events wait for it.

    `label` names the data on the page. `scoring_share` is the time that live scoring may take.
    """

    def __init__(
        self,
        stored: DurableRecommender,
        kafka: KafkaSettings | None = None,
        label: str | None = None,
        scoring_share: float = TIME_SHARE,
    ) -> None:
        self.model = stored.model
        self.events = 0
        self.activity = Activity()
        self._stored, self._label = stored, label
        self._started_at = time.monotonic()
        self._latest_arrival = 0.0
        self._live = LiveScoring(self.model, scoring_share)
        self._follower = kafka and Follower(stored, kafka, self._before_ingest)
        self._intake = self._follower or LocalWriter(stored, self._before_ingest)
        self._started = self._doubts_memory = self._lacks_memory = False
        self._start_is_over, self._stopping = threading.Event(), threading.Event()
        self._suspects = SuspectCount(self.model, self._stopping)
        self._fitting = BackgroundFit(self.model, self.publish, self._lag, self._stopping)
        self._watcher = threading.Thread(target=self._watch, name="watcher", daemon=True)

    def start(self) -> None:
        self._intake.start()
        self._watcher.start()
        self._suspects.thread.start()
        self._fitting.thread.start()
        self._started = True
        self._start_is_over.set()

    def prepare_to_stop(self) -> None:
        """Stop being ready, and turn away the events that wait for a start that never came."""
        self._stopping.set()
        self._start_is_over.set()

    def is_stopping(self) -> bool:
        return self._stopping.is_set()

    def stop(self) -> None:
        """Store what is not yet stored."""
        self.prepare_to_stop()
        if self._started:
            self._watcher.join()
            self._suspects.thread.join()
            self._fitting.wait_for_end()
            self._intake.stop()

    def publish(self, events: Batch) -> list[int]:
        """Date the events, and return once they are durable and visible, or raise `OSError`.

        Returns how many of them were stored, superseded, repeated and expired.
        """
        self._start_is_over.wait()
        if not self._started:
            raise OSError("the service is stopping")
        if problem := self._stored.problem:  # Before the lock, which may be held until it passes.
            raise OSError(problem)
        if isinstance(self._intake, LocalWriter):
            return self._intake.publish(events, self._date).outcomes
        dated = self._date(events)
        if dated.events:
            self._intake.publish(dated.events)
        return dated.outcomes

    def _date(self, events: Batch) -> Dated:
        with self.model.lock:
            # Never backwards: a later event must win although the clock was set back.
            self._latest_arrival = max(time.time(), self._latest_arrival + TICK_SECONDS)
            return self.model.date(events, self._latest_arrival)

    def erase(self, user: str) -> Erasure:
        """Forget the user, and tombstone their records in compacted topics. That may take long."""
        self.publish([Forget(user)])
        return self._follower.erase(user) if self._follower else Erasure()

    def apply(self, events: Batch) -> None:
        """Without Kafka: take events that need no acknowledgement. They are stored shortly."""
        assert isinstance(self._intake, LocalWriter)
        self._intake.apply(events)

    @property
    def failure(self) -> str | None:
        """What has stopped the intake of events for good."""
        return self._follower.failure if self._follower else None

    def why_unhealthy(self) -> str | None:
        """A full disk is no reason: a restart would not help. This never waits for the model."""
        return self.failure or (OUT_OF_MEMORY if self._lacks_memory else None)

    def check_memory_soon(self) -> None:
        """A request has run out of it, which may have been that request's fault alone."""
        self._doubts_memory = True

    def _check_memory(self) -> None:
        """Try the least of writes and a list."""
        try:
            self._doubts_memory = False
            self.model.ingest([])
            self.model.recommend()
            self._lacks_memory = False
        except MemoryError:
            self._doubts_memory = self._lacks_memory = True

    def why_not_ready(self) -> str | None:
        if self._stopping.is_set():
            return "stopping"
        if not self._started:
            return "warming up"
        if self.why_unhealthy():
            return "unhealthy"
        if problem := self._stored.problem:
            return problem.partition(":")[0]  # Anyone may ask, and the rest may name a folder.
        return self._follower.why_not_ready() if self._follower else None

    def status(self) -> Status:
        kafka = self._follower.status() if self._follower else None
        return Status(
            **structs.asdict(SummaryQuery().answer(self.model)),
            events=self.events,
            events_per_second=self.activity.events_per_second(),
            lag=kafka.lag if kafka else 0,
            live_error=self._live.error.report(),
            live_hits=self._live.hits.report(),
            suspects=self._suspects.latest,
            kafka=kafka,
            shards=self._stored.shard_status(),
            ready=self.why_not_ready() is None,
            read_only=self._intake.problem is not None,
            problem=self.why_unhealthy() or self._stored.problem or self._intake.problem,
            label=self._label,
            version=VERSION,
            uptime_seconds=round(time.monotonic() - self._started_at, 1),
        )

    def _lag(self) -> int | None:
        """None unless it has caught up with its topics."""
        if not self._follower:
            return 0
        kafka = self._follower.status()
        return kafka.lag if kafka.caught_up else None

    def _before_ingest(self, events: Batch) -> None:
        self._live.observe(events, is_backlog=bool(self._follower and not self._follower.caught_up))
        self.events += size_of(events) - sum(type(event) is Fit for event in events)

    def _watch(self) -> None:
        while not self._stopping.wait(SAMPLE_SECONDS):
            if self._doubts_memory:
                with contextlib.suppress(OSError):
                    self._check_memory()
            # What a full disk or a reader held up is done now, with no request needed.
            with contextlib.suppress(OSError, MemoryError):
                if isinstance(self._intake, LocalWriter):
                    self._intake.commit()
                self._stored.finish_purge()
            error, hits = self._live.error.report(), self._live.hits.report()
            self.activity.record(
                self.events,
                lag=self._follower.status().lag if self._follower else 0,
                mae=error.mae,
                baseline_mae=error.baseline.mae,
                hit_rate=hits.hit_rate,
                baseline_hit_rate=hits.baseline_hit_rate,
            )
