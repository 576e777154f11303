"""The key and the partition of an event's record, chosen so that compaction changes no answer.

Compaction keeps the last record sent under a key, while a model keeps the newest in time and the
first with an id. So records share a key only if the later one makes the earlier one needless.
"""

import secrets

import msgspec
from kafka.partitioner.default import murmur2

from ..events import Delete, Event, Forget, Interaction, Item, Rating, Trust

ERASURE_HEADER = ("trustream", b"erase")
"""Marks a tombstone that only removes a forgotten user's record from Kafka, and is no event."""

# An item's details change often, so those dated just now replace one another as untimed ones do.
PRESENT_SECONDS = 1.0

_to_json = msgspec.json.Encoder().encode


def record_key(event: Event, sent: float) -> bytes:
    """`sent` is the record's time, which an event with none will take."""
    parts: list[object] = list(_subject(event))
    time = event.timestamp
    if isinstance(event, Interaction):
        time = sent if time is None else time
    elif time == sent // 1:
        time = sent  # A time in whole seconds is read as its record's, within that second.
    elif isinstance(event, Item) and time is not None and 0 <= sent - time < PRESENT_SECONDS:
        time = None
    if time is not None:
        parts.append(float(time))
    if event.id is not None:
        # A repeat is dropped, so it must not take the place of its original.
        parts.append(secrets.token_hex(8))
    return _to_json(parts)


def partition_of(event: Event, partitions: int) -> int:
    """All events about one thing share a partition, in which the later wins a tie in time."""
    match event:
        case Forget():
            # Ties go to the higher partition, and a forget must win those with earlier records.
            return partitions - 1
        case Rating() | Interaction() | Delete():
            thing: tuple[str, ...] = ("rating", event.user, event.item)
        case Trust():
            thing = ("trust", event.user, event.trustee)
        case Item():
            thing = ("item", event.item)
    return int(murmur2(_to_json(thing)) & 0x7FFFFFFF) % partitions if partitions > 1 else 0


def _subject(event: Event) -> tuple[str | None, ...]:
    match event:
        case Rating():
            return ("rating", event.user, event.item)
        case Interaction():
            return ("interaction", event.user, event.item, event.action)
        case Delete():
            return ("delete", event.user, event.item, event.action)
        case Forget():
            return ("forget", event.user)
        case Trust():
            return ("trust", event.user, event.trustee)
        case Item():
            return ("item", event.item, *_details_set(event))


def _details_set(event: Item) -> list[str]:
    """Their names, so that compaction keeps the records that set others."""
    names = []
    for name, value in msgspec.to_builtins(event).items():
        if isinstance(value, dict):
            names += [f"{name}.{inner}" for inner in sorted(value)]
        elif name not in ("type", "item", "timestamp", "id"):
            names.append(name)
    return names
