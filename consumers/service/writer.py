"""Stores the events of a service that has no Kafka."""

import logging
import threading
from collections.abc import Callable
from contextlib import suppress

from ...methods.durable import DurableRecommender
from ...state.writing.recording import Dated
from ...stream.replay import Batch

log = logging.getLogger(__name__)


class LocalWriter:
    """Applies batches from any thread, and commits those that arrive together in one go."""

    def __init__(self, stored: DurableRecommender, before_ingest: Callable[[Batch], None]) -> None:
        self.problem: str | None = None
        """Why the last commit failed, until one succeeds."""
        self._stored = stored
        self._before_ingest = before_ingest
        self._committing = threading.Lock()
        # Batches, counted as they are applied. The settings count as the first.
        self._applied = 1
        self._committed = 0

    def start(self) -> None:
        with suppress(OSError):  # On a full disk it starts read-only.
            self.commit()

    def stop(self) -> None:
        self.commit()

    def publish(self, events: Batch, date: Callable[[Batch], Dated]) -> Dated:
        """Return once the events are visible and durable, or raise `OSError`."""
        if self.problem:
            # Memory must not run ever further ahead of a disk that takes nothing.
            self.commit()
        with self._stored.model.lock:
            dated = date(events)
            batch = self.apply(dated.events)
        # Also with no event left: the original of a repeat may not be stored yet.
        self._commit_through(batch)
        return dated

    def apply(self, events: Batch) -> int:
        """Make the events visible, leaving them to the next commit. Returns the batch's number."""
        model = self._stored.model
        with model.lock:
            self._before_ingest(events)
            self._applied += 1
            model.ingest(events)
            return self._applied

    def commit(self) -> None:
        """Store whatever is applied and not yet stored."""
        self._commit_through(self._applied)

    def _commit_through(self, batch: int) -> None:
        with self._committing:
            if self._committed >= batch:
                return
            applied = self._applied
            try:
                self._stored.commit()
            except OSError as error:
                if not self.problem:
                    log.error("cannot store events", extra={"reason": str(error)})
                self.problem = str(error)
                raise
            if self.problem:
                log.info("storing events again")
            self._committed, self.problem = applied, None
