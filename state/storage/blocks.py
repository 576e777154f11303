"""The stored form of a state: numbered blocks of bytes, of which a commit writes the changed.

| Kind | Block n holds |
| --- | --- |
| header | Settings, clock, source, the key of the forgotten users' hashes; MessagePack |
| ratings, trust | Log entries from 1,024 n on, as little-endian `ENTRY` records |
| users, items | Ids by code from 1,024 n on, empty where nothing mentions one; MessagePack |
| details | Item details by code from 64 n on; MessagePack |
| forgotten | Hashes with their time and partition from 1,024 n on; MessagePack |
| rejects | The total and the kept records; MessagePack |
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import msgspec
import numpy as np
from msgspec import msgpack
from numpy.typing import NDArray

from ..catalogue import Details
from ..forgotten import Forgotten, Order
from ..log import BLOCK, ERASED, PairLog
from ..rejects import Rejects
from ..settings import Settings
from ..state import State
from ..vocabulary import Vocabulary
from .database import Block, DamagedError, StoreError

ENTRY = np.dtype(
    [("left", "<u4"), ("right", "<u4"), ("value", "<i4"), ("time", "<f8"), ("partition", "<i4")]
)
_FIELDS = ("left", "right", "value", "time", "partition")
_DETAILS_BLOCK = 64

Reader = Callable[[str], Iterable[bytes]]
"""Gives the contents of a kind's blocks in order."""


class Header(msgspec.Struct):
    settings: Settings
    clock: float
    partition: int
    source: dict[str, Any]
    key: bytes
    sizes: dict[str, int]
    """How many entries, ids and so on there are, by kind: a missing block shows."""


@dataclass
class Progress:
    """How much of a state is stored. The default is nothing."""

    logs: dict[str, tuple[int, int, int]] = field(default_factory=dict)
    """Epoch, length and number of erasures, by kind."""
    named: dict[str, NDArray[np.bool_]] = field(default_factory=dict)
    details: int = 0
    forgotten: int = 0
    forgets: int = 0
    rejects: int = -1

    @classmethod
    def of(cls, state: State) -> "Progress":
        users, items = len(state.users), len(state.items)
        has_ratings = state.ratings.log.right_mentions[:items] > 0
        return cls(
            {kind: (log.epoch, log.length, len(log.erased_blocks)) for kind, log in _logs(state)},
            {
                "users": state.user_mentions(slice(users)) > 0,
                "items": has_ratings | (state.catalogue.described[:items] > 0),
            },
            state.catalogue.version,
            len(state.forgotten.history),
            state.forgotten.requests,
            state.rejects.version,
        )


def changed_blocks(state: State, old: Progress, new: Progress) -> Iterator[Block]:
    """The blocks that bring a store from `old` to `new`, which is the state's progress now."""
    if not all(log.is_whole for _, log in _logs(state)):
        raise StoreError("the state was left incomplete by an error; restart from the last commit")
    order, key = (state.clock, state.partition), state.forgotten.key
    header = Header(state.settings, *order, state.source, key, _sizes(state))
    yield "header", 0, msgpack.encode(header)

    for kind, log in _logs(state):
        epoch, length, erasures = old.logs.get(kind, (-1, 0, 0))
        if epoch != log.epoch:
            length = erasures = 0
            yield kind, 0, None
        for number in sorted({*_covering(length, log.length), *log.erased_blocks[erasures:]}):
            yield kind, number, _entries(log, _span(number, log.length))

    for kind, vocabulary in (("users", state.users), ("items", state.items)):
        named, before = new.named[kind], old.named.get(kind, np.zeros(0, np.bool_))
        changed = np.flatnonzero(named[: len(before)] != before) // BLOCK
        for number in sorted({*changed.tolist(), *_covering(len(before), len(named))}):
            span = _span(number, len(named))
            names = zip(vocabulary.names[span], named[span].tolist(), strict=True)
            yield kind, number, msgpack.encode([name if keep else "" for name, keep in names])

    details = state.catalogue.details
    for number in {item // _DETAILS_BLOCK for item in state.catalogue.changed_since(old.details)}:
        items = range(number * _DETAILS_BLOCK, (number + 1) * _DETAILS_BLOCK)
        content = {item: details[item] for item in items if item in details}
        yield "details", number, msgpack.encode(content)

    history = state.forgotten.history
    for number in _covering(old.forgotten, new.forgotten):
        yield "forgotten", number, msgpack.encode(history[_span(number, len(history))])
    if old.rejects != new.rejects:
        yield "rejects", 0, state.rejects.encode()


def all_blocks(state: State) -> Iterator[Block]:
    state.flush()
    return changed_blocks(state, Progress(), Progress.of(state))


def restore(read: Reader, changes: dict[str, Any]) -> State:
    """Build the state that these blocks hold, with these changes to its settings."""
    header = msgpack.decode(b"".join(read("header")), type=Header)
    state = State(header.settings.changed(changes))
    state.clock, state.partition, state.source = header.clock, header.partition, header.source
    state.forgotten = Forgotten(header.key)
    for content in read("forgotten"):
        for digest, order in msgpack.decode(content, type=list[tuple[bytes, Order]]):
            state.forgotten.put(digest, order)
    state.rejects = Rejects.decode(b"".join(read("rejects")))
    state.users, state.items = (
        Vocabulary([name for content in read(kind) for name in msgpack.decode(content)])
        for kind in ("users", "items")
    )
    if (len(state.users), len(state.items)) != (header.sizes["users"], header.sizes["items"]):
        raise DamagedError("ids are missing")
    state.fit()
    for content in read("details"):
        for item, details in msgpack.decode(content, type=dict[int, Details]).items():
            state.catalogue.put(item, details)
    for kind, log in _logs(state):
        _restore_log(log, header.sizes[kind], read(kind))
    if _sizes(state) != header.sizes:
        raise DamagedError("blocks are missing")
    for _, log in _logs(state):
        log.reindex()
    return state


def _logs(state: State) -> tuple[tuple[str, PairLog], ...]:
    return ("ratings", state.ratings.log), ("trust", state.trust.log)


def _sizes(state: State) -> dict[str, int]:
    return {
        **{kind: log.length for kind, log in _logs(state)},
        "users": len(state.users),
        "items": len(state.items),
        "details": len(state.catalogue.details),
        "forgotten": len(state.forgotten.history),
    }


def _covering(start: int, end: int) -> range:
    return range(start // BLOCK, (end - 1) // BLOCK + 1) if end > start else range(0)


def _span(number: int, length: int) -> slice:
    return slice(number * BLOCK, min((number + 1) * BLOCK, length))


def _entries(log: PairLog, span: slice) -> bytes:
    """An erased entry is all zeros, which no other is: code 0 is nobody's."""
    entries = np.empty(span.stop - span.start, ENTRY)
    for name in _FIELDS:
        entries[name] = getattr(log, name)[span]
    entries[log.status[span] == ERASED] = 0
    return entries.tobytes()


def _restore_log(log: PairLog, length: int, contents: Iterable[bytes]) -> None:
    log.clear(length)
    for content in contents:
        entries = np.frombuffer(content, ENTRY)
        span = slice(log.length, log.length + len(entries))
        for name in _FIELDS:
            getattr(log, name)[span] = entries[name]
        log.length = span.stop
    log.status[:length][log.left[:length] == 0] = ERASED
