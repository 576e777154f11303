"""The key and the partition of an event's record, chosen so that compaction changes no answer.

Compaction keeps the last record sent under a key, while a model keeps the newest in time and the
first with an id. So records share a key only if the later one makes the earlier one needless.
"""

import math
import secrets
from collections.abc import Sequence

import msgspec

from ..events import Event, Fit, Forget, Interaction, Item, Key, Rating, Trust
from ..values import MAX_AHEAD
from .murmur import murmur2_of_each

ERASURE_HEADER = ("trustream", b"erase")
"""Marks a tombstone that only removes a forgotten user's record from Kafka, and is no event."""

# Subjects share these by a hash. Sharing one can only cost a record the chance to be compacted.
TIME_SLOTS = 2**16

_to_json = msgspec.json.Encoder().encode


class RecordKeys:
    """One producer's keys. Its records must be handed to Kafka in the order of the calls."""

    def __init__(self) -> None:
        self._own_name = secrets.token_hex(6)
        self._newest = [-math.inf] * TIME_SLOTS

    def key(self, event: Event, sent: float) -> bytes:
        """`sent` is the record's time, which an event with none will take."""
        subject, time = event.key(), event.timestamp
        if isinstance(event, Fit):
            return _to_json(subject)
        if time is None and isinstance(event, Interaction):
            time = sent
        if time is not None and _is_live_edit(event, time, sent) and self._is_newest(subject, time):
            # No other producer has this key, so nothing older can follow under it.
            return _to_json([*subject, self._own_name, *([event.id] if event.id else [])])
        parts: list[object] = [*subject] if time is None else [*subject, float(time)]
        if event.id is not None:
            # A repeat is dropped, so it must not take the place of its original.
            parts.append(secrets.token_hex(8))
        return _to_json(parts)

    def _is_newest(self, subject: Key, time: float) -> bool:
        slot = hash(subject) % TIME_SLOTS
        self._newest[slot] = max(self._newest[slot], time)
        return self._newest[slot] == time


def _is_live_edit(event: Event, time: float, sent: float) -> bool:
    """Dated by a clock just now. Older events come from files, and may be sent again as they are.

    A new replica must see every id that the others know, but an item's may be that of its row.
    """
    replaces = isinstance(event, Item) or (isinstance(event, Rating | Trust) and event.id is None)
    return replaces and time % 1 != 0 and sent - time < MAX_AHEAD


def partitions_of(events: Sequence[Event], partitions: int) -> list[int]:
    """All events about one thing share a partition, in which the later wins a tie in time."""
    if partitions == 1:
        return [0] * len(events)
    hashes = murmur2_of_each([_to_json(event.subject()) for event in events])
    places: list[int] = ((hashes & 0x7FFFFFFF) % partitions).tolist()
    # Ties go to the higher partition, and a forget must win those with earlier records.
    return [
        partitions - 1 if isinstance(event, Forget) else place
        for event, place in zip(events, places, strict=True)
    ]
