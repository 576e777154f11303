"""How often the item that a user turns to next was in their list."""

from collections import deque

from msgspec import Struct

from ...methods.actions import strength_of
from ...methods.recommender import Recommender
from ...stream.events import Interaction

LIST_LENGTH = 10
WINDOW = 2_000


class LiveHitsReport(Struct):
    """Over the last `window` interactions scored. The baseline lists the most popular items."""

    hit_rate: float | None
    baseline_hit_rate: float | None
    window: int
    scored: int


class LiveHits:
    def __init__(self, model: Recommender) -> None:
        self._model = model
        self._hits = deque[tuple[bool, bool]](maxlen=WINDOW)
        self._scored = 0

    def score(self, event: Interaction) -> None:
        if self._is_next_step(event):
            self._hits.append((self._is_listed(event, None), self._is_listed(event, "popular")))
            self._scored += 1

    def report(self) -> LiveHitsReport:
        if not (hits := self._hits.copy()):
            return LiveHitsReport(None, None, 0, 0)
        own, baseline = (sum(column) / len(hits) for column in zip(*hits, strict=True))
        return LiveHitsReport(own, baseline, len(hits), self._scored)

    def _is_next_step(self, event: Interaction) -> bool:
        """A first event follows nothing, and a late or resent one would be listed from itself."""
        if strength_of(event.action, self._model.actions) <= 0:
            return False
        for latest in self._model.history(event.user, 1):
            if event.timestamp == latest.timestamp:
                return event.item != latest.item
            return event.timestamp is None or event.timestamp > latest.timestamp
        return False

    def _is_listed(self, event: Interaction, method: str | None) -> bool:
        listed = self._model.recommend(event.user, LIST_LENGTH, method=method, at=event.timestamp)
        return any(entry.item == event.item for entry in listed)
