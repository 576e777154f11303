"""Keeping the records that could not be applied."""

import logging
import re
import time
from contextlib import suppress

import msgspec
from msgspec.structs import replace

from ...methods.recommender import Recommender
from ...state.forgotten import Forgotten
from ...state.rejects import MAX_RECORD_BYTES, Reject
from .messages import Run

log = logging.getLogger(__name__)

LOG_SECONDS = 10.0

_JSON_TEXT_OR_INTEGER = re.compile(rb'"(?:[^"\\]|\\.)*"|-?\d+')


class RejectKeeper:
    def __init__(self, model: Recommender, topic: str) -> None:
        self._model, self._topic = model, topic
        self._next_log = 0.0

    def keep(self, run: Run) -> None:
        rejects = self._model.state.rejects
        for bad in run.bad:
            reject = Reject(self._topic, run.partition, bad.offset, bad.reason, bad.value, bad.time)
            if _predates_a_forget(reject, self._model.state.forgotten):
                reject = replace(reject, reason="a bad record of a forgotten user", record=b"")
            rejects.add(reject)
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
        self._model.state.rejects.drop_topic(self._topic, count)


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
