"""When to commit: at once for a caller who waits, soon after a lull, and else every second."""

import logging
import threading
import time

import msgspec
from msgspec.structs import replace

from ...methods.durable import DurableRecommender
from .messages import Bookmark, Offsets

log = logging.getLogger(__name__)

COMMIT_SECONDS = 1.0
LULL_SECONDS = 0.1
TRIAL_LULL_SECONDS = 0.5


class Committer:
    """Holds the bookmark as applied and as stored. Kafka itself keeps what lies between them."""

    def __init__(self, stored: DurableRecommender) -> None:
        self._stored = stored
        self.applied = msgspec.convert(stored.model.state.source, Bookmark, str_keys=True)
        # An equal copy, so that the first commit is due: the settings may have changed.
        self.durable = None if stored.is_new else replace(self.applied)
        self.problem: str | None = None
        self._applied_at = self._tried_at = time.monotonic()
        self._awaited: list[Offsets] = []
        self._changed = threading.Condition()

    def mark(self, bookmark: Bookmark) -> None:
        """Call this under the same hold of the model's lock that applied the events."""
        self._stored.model.state.source |= msgspec.to_builtins(bookmark, str_keys=True)
        with self._changed:
            self.applied, self._applied_at = bookmark, time.monotonic()
            if self._awaited:
                self._changed.notify_all()

    def commit_if_due(self) -> None:
        """Blocks for a moment, so that it can be called in a loop."""
        with self._changed:
            due = self._changed.wait_for(self._is_due, LULL_SECONDS / 2)
        if not due:
            return
        problem = self.problem
        try:
            self.commit()
        except OSError as error:
            if not problem:
                log.error("cannot store the state, and will keep trying: %s", error)

    def _is_due(self) -> bool:
        if self.applied is self.durable and not self.problem:
            return False
        now = time.monotonic()
        overdue, lull = now > self._tried_at + COMMIT_SECONDS, now - self._applied_at
        if self.problem:
            return overdue
        if any(_covers(self.applied, o) and not _covers(self.durable, o) for o in self._awaited):
            return True
        if (trial := self.applied.trial) and (trial.rejected or not trial.records):
            # The first commit fixes the scale, which may be about to prove wrong.
            return trial.records > 0 and lull > TRIAL_LULL_SECONDS
        return overdue or lull > LULL_SECONDS

    def commit(self) -> None:
        applied, self._tried_at = self.applied, time.monotonic()
        try:
            self._stored.commit()
        except OSError as error:
            self.problem = str(error)
            raise
        with self._changed:
            self.durable, self.problem = applied, None
            self._changed.notify_all()

    def wait_for(self, offsets: Offsets, timeout: float) -> bool:
        """Wait until everything before these offsets is applied and stored."""
        with self._changed:
            self._awaited.append(offsets)
            self._changed.notify_all()
            try:
                return self._changed.wait_for(
                    # Just after --switch-topic, the durable positions are the old topic's.
                    lambda: _covers(self.applied, offsets) and _covers(self.durable, offsets),
                    timeout,
                )
            finally:
                self._awaited.remove(offsets)


def _covers(bookmark: Bookmark | None, offsets: Offsets) -> bool:
    positions = bookmark.positions if bookmark else {}
    return all(positions.get(partition, 0) >= offset for partition, offset in offsets.items())
