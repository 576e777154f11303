"""When to commit: at once for a caller who waits, soon after a lull, and else every second."""

import logging
import threading
import time

from ...methods.durable import DurableRecommender
from .bookmark import Bookmark, Bookmarks, Offsets, read_bookmarks, write_bookmarks

log = logging.getLogger(__name__)

COMMIT_SECONDS = 1.0
LULL_SECONDS = 0.1
TRIAL_LULL_SECONDS = 0.5


class Committer:
    """Holds the bookmarks as applied and as stored. Kafka itself keeps what lies between them."""

    def __init__(self, stored: DurableRecommender) -> None:
        self._stored, self._is_folder_free = stored, stored.is_new
        self.applied = read_bookmarks(stored.model.origin)
        # An equal copy, so that the first commit is due: the settings may have changed.
        self.durable: Bookmarks = dict(self.applied)
        self.problem: str | None = None
        self.is_worth_storing = True
        self._applied_at = self._tried_at = time.monotonic()
        self._awaited: list[tuple[str, Offsets]] = []
        self._changed = threading.Condition()

    def mark(self, topic: str, bookmark: Bookmark | None) -> None:
        """Call this under the same hold of the model's lock that applied the events."""
        bookmarks = {name: other for name, other in self.applied.items() if name != topic}
        if bookmark:
            bookmarks[topic] = bookmark
        write_bookmarks(self._stored.model.origin, bookmarks)
        with self._changed:
            self.applied, self._applied_at = bookmarks, time.monotonic()
            if self._awaited:
                self._changed.notify_all()

    def keep_folder_free(self) -> bool:
        """Store no more if nothing is stored yet. Returns whether it is too late for that."""
        self.is_worth_storing = not self._is_folder_free
        return self.is_worth_storing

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
        for awaited in self._awaited:
            if _covers(self.applied, *awaited) and not _covers(self.durable, *awaited):
                return True
        # The first commit fixes the scale, which may be about to prove wrong.
        if self._is_folder_free:
            bookmarks = self.applied.values()
            if not any(bookmark.has_read for bookmark in bookmarks):
                return False
            if any(bookmark.trial and bookmark.trial.rejected for bookmark in bookmarks):
                return lull > TRIAL_LULL_SECONDS
        return overdue or lull > LULL_SECONDS

    def commit(self) -> None:
        applied, self._tried_at = self.applied, time.monotonic()
        if not self.is_worth_storing:
            return
        try:
            self._stored.commit()
        except OSError as error:
            self.problem = str(error)
            raise
        with self._changed:
            self.durable, self.problem, self._is_folder_free = applied, None, False
            self._changed.notify_all()

    def wait_for(self, topic: str, offsets: Offsets, timeout: float) -> bool:
        """Wait until everything before these offsets is applied and stored."""
        awaited = topic, offsets
        with self._changed:
            self._awaited.append(awaited)
            self._changed.notify_all()
            try:
                return self._changed.wait_for(
                    # Just after --switch-topic, the durable positions are the old topic's.
                    lambda: _covers(self.applied, *awaited) and _covers(self.durable, *awaited),
                    timeout,
                )
            finally:
                self._awaited.remove(awaited)


def _covers(bookmarks: Bookmarks, topic: str, offsets: Offsets) -> bool:
    positions = bookmarks[topic].positions if topic in bookmarks else {}
    return all(positions.get(partition, 0) >= offset for partition, offset in offsets.items())
