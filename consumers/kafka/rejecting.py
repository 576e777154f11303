"""Keeping the records that could not be applied."""

import logging
import time

from ...methods.recommender import Recommender
from ...state.rejects import Reject
from .messages import Run

log = logging.getLogger(__name__)

LOG_SECONDS = 10.0


class RejectKeeper:
    def __init__(self, model: Recommender, topic: str) -> None:
        self._model, self._topic = model, topic
        self._next_log = 0.0

    def keep(self, run: Run) -> None:
        rejects = self._model.rejects
        for bad in run.bad:
            place = self._topic, run.partition, bad.offset
            self._model.keep_reject(Reject(*place, bad.reason, bad.value, bad.time, bad.users))
        if run.bad and time.monotonic() > self._next_log:
            self._next_log = time.monotonic() + LOG_SECONDS
            # A reason may quote the record, and a forget cannot reach into the log.
            where = {"partition": run.partition, "offset": run.bad[0].offset}
            log.warning(
                "rejected a record; `trustream rejects` says why",
                extra={"topic": self._topic, **where, "rejected": rejects.total},
            )

    def take_back(self, count: int) -> None:
        """Drop this topic's rejects, since its records are to be read again."""
        self._model.rejects.drop_topic(self._topic, count)
