"""Sends events so that sending them again changes nothing."""

import secrets
import threading
import time
from collections.abc import Iterator, Sequence

from msgspec.structs import astuple, replace

from ...stream.events import Event, Item, Shelf, dated_at
from ...stream.values import to_json
from ..http.replies import Accepted
from .transport import Transport

REQUEST_EVENTS, REQUEST_BYTES = 50_000, 8 * 2**20
TICK_SECONDS = 1e-6


class Sender:
    def __init__(self, transport: Transport) -> None:
        self._transport = transport
        self._dating, self._latest = threading.Lock(), 0.0

    def bodies_of(self, events: Sequence[Event]) -> list[bytes]:
        """One for each request. An event with a time is already safe to repeat, and is kept.

        So is a shelf, which a time of ours would make a change although it is the same.
        """
        # Drawn for each call, so that processes forked from one client share no ids.
        prefix = secrets.token_urlsafe(12)
        with self._dating:
            dated = [
                replace(dated_at(event, self._now()), id=_id_of(event, f"{prefix}{number}"))
                if event.timestamp is None and not isinstance(event, Shelf)
                else event
                for number, event in enumerate(events)
            ]
        return list(_encoded(dated))

    def send(self, bodies: Sequence[bytes]) -> Accepted:
        answers = [self._transport.request("/v1/events", Accepted, body) for body in bodies]
        return Accepted(*map(sum, zip(*map(astuple, answers), strict=True)))

    def _now(self) -> float:
        """Always later than the last, so that events take effect in the order of the calls."""
        self._latest = max(time.time(), self._latest + TICK_SECONDS)
        return self._latest


def _id_of(event: Event, new: str) -> str | None:
    """Kafka must keep every id, so one on each change of a price would keep them all for good."""
    return event.id if event.id or isinstance(event, Item) else new


def _encoded(events: Sequence[Event]) -> Iterator[bytes]:
    if len(events) <= REQUEST_EVENTS:
        body = to_json(events)
        if len(body) <= REQUEST_BYTES or len(events) == 1:
            yield body
            return
    yield from _encoded(events[: len(events) // 2])
    yield from _encoded(events[len(events) // 2 :])
