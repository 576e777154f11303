"""Fits the ranking when that is due, on a thread of its own, and shares the result."""

import logging
import threading
import time
from collections.abc import Callable, Mapping
from typing import Any

from ...methods.calls.tuning import FitProgress
from ...methods.deadline import limited
from ...methods.recommender import Recommender
from ...stream.replay import Batch

log = logging.getLogger(__name__)

GLANCE_SECONDS = 1.0
FIRST_RETRY_SECONDS, LAST_RETRY_SECONDS = 10.0, 3_600.0
TURN_SECONDS = 0.002
"""A fit works for this long, and then rests for as long."""
TIME_SHARE = 0.25
"""The most of the time that is spent in fits, when one milestone follows another."""
STOP_SECONDS = 1.0
BACKLOG_SHARE = 0.1
"""A lag of more than this share of the model's events would soon outdate a fit."""

Milestone = Mapping[str, Any]


class BackgroundFit:
    """Each replica fits a milestone at most once, and never replaces the fit of a later one.

    So replicas that lag differently, or that disagree on the goal, settle on the last one written.
    `lag` gives the records not yet applied, or None unless the service has caught up.
    """

    def __init__(
        self,
        model: Recommender,
        publish: Callable[[Batch], object],
        lag: Callable[[], int | None],
        stopping: threading.Event,
    ) -> None:
        model.fits_in_background = True
        self._model, self._publish, self._lag, self._stopping = model, publish, lag, stopping
        self._made: dict[str, Any] | None = None
        """The content of this replica's last fit."""
        self._is_shared = False
        self._turn_began = 0.0
        self.thread = threading.Thread(target=self._keep_fitting, name="fitting", daemon=True)

    def wait_for_end(self) -> None:
        """Only briefly: neither compiling nor a silent broker can be interrupted."""
        self.thread.join(STOP_SECONDS)

    def fit_if_due(self) -> None:
        wanted = self._wanted(self._model.fit_progress())
        if wanted is None:
            return
        if not self._made or self._made["milestone"] != wanted:
            self._turn_began = time.monotonic()
            with limited(None, self._take_turns):
                self._made, self._is_shared = self._model.due_fit(), False
        # Another replica may have been quicker.
        if self._made and not self._stopping.is_set() and self._is_news():
            self._share(self._made)

    def _keep_fitting(self) -> None:
        pause, retry = GLANCE_SECONDS, FIRST_RETRY_SECONDS
        while not self._stopping.wait(pause):
            began = time.monotonic()
            try:
                self.fit_if_due()
            except Exception as error:
                if self._stopping.is_set():
                    return
                is_bug = not isinstance(error, OSError | MemoryError)
                message = "the ranking keeps its weights, and the fit is tried again in %g s: %s"
                log.warning(message, retry, error, exc_info=is_bug)
                pause, retry = retry, min(2 * retry, LAST_RETRY_SECONDS)
            else:
                rest = (time.monotonic() - began) * (1 / TIME_SHARE - 1)
                pause, retry = max(rest, GLANCE_SECONDS), FIRST_RETRY_SECONDS

    def _wanted(self, progress: FitProgress) -> Milestone | None:
        """The milestone that this replica should fit now."""
        lag = self._lag()
        if lag is None or lag > BACKLOG_SHARE * progress.events or not progress.is_due:
            return None
        return None if _is_behind(progress.reached, progress.fitted) else progress.reached

    def _is_news(self) -> bool:
        assert self._made
        made, stored = self._made["milestone"], self._model.fit_progress().fitted
        if stored is None or _has_passed(made, stored):
            return True
        return not (self._is_shared or made == stored or _is_behind(made, stored))

    def _share(self, content: dict[str, Any]) -> None:
        event = self._model.fit_event(content)
        try:
            self._publish([event])
        except PermissionError as error:
            log.warning("this replica keeps its fit of the ranking to itself: %s", error)
            self._model.ingest([event])
        self._is_shared = True
        if self._is_news():
            raise OSError("its record was written, but not applied")
        if report := content.get("report"):
            facts = {name: report[name] for name in ("before", "after", "kept")}
            log.info("fitted the ranking", extra=facts)

    def _take_turns(self) -> bool:
        """Rest between a fit's steps, and say whether to stop.

        A lower priority would not do: a thread that waits for a core may be holding Python's lock.
        """
        if time.monotonic() - self._turn_began > TURN_SECONDS:
            self._stopping.wait(TURN_SECONDS)
            self._turn_began = time.monotonic()
        return self._stopping.is_set()


def _has_passed(one: Milestone, other: Milestone) -> bool:
    """By time first, since expiry takes a count back."""
    return bool((one["time"], one["count"]) > (other["time"], other["count"]))


def _is_behind(reached: Milestone, stored: Milestone | None) -> bool:
    """Whether the stored fit knew later events than these, and no fewer."""
    if stored is None or reached["count"] > stored["count"]:
        return False
    return bool(reached["time"] < stored["time"])
