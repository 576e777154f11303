"""The stored form of a state: numbered blocks of bytes, of which a commit writes the changed.

| Kind | Its nth block holds |
| --- | --- |
| header | The format, settings, clocks, totals, origin, segments, and the key of the forgotten |
| ratings, interactions, trust | Log entries from 1,024 n on; an erased one is all zeros |
| ratings-rows, and so on | The same entries' rows, once any of them has come from a table |
| ratings-verified, and so on | One further field of those entries, once any of them has it |
| ratings-retired, and so on | The log's journal from 1,024 n on |
| deleted, expiring, forgotten, receipts | Markers from 1,024 n on |
| users, items, actions | Names by code from 1,024 n on, empty where one was dropped |
| details | Item details by code from 64 n on |
| documents | The subject, time and content of each, as JSON |
| merges | The merged ids whose keyed hash leaves the remainder n |
| rejects | The total and the kept records |

Entries, journals and markers are little-endian records, and all else is MessagePack. A kind's
blocks are numbered from where the header says, so that expired ones can go from its start.
Format 2 is this without that, the further fields, `expiring`, `documents` and `merges`.
"""

import math
import weakref
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import msgspec
import numpy as np
from msgspec import msgpack

from ...stream.events import Key
from ..data import LOGS, MARKERS, NAMES, Data, KeptDocument
from ..items.details import Details
from ..reading.totals import totals_of
from ..rejects import Rejects
from ..settings import Settings
from ..state import State
from ..tables.blocks import BLOCK
from ..tables.log import EXTRA_ENTRIES, ROW_ENTRY, Log
from ..tables.markers import MARKER, Markers
from ..tables.merges import Identity, Merges
from ..tables.vocabulary import Vocabulary
from ..writing.sealing import seal_new
from . import format_1
from .database import CLEAR, FORMAT, Block, DamagedError
from .overview import Totals

_DETAILS_BLOCK = 64
_OPTIONAL_ENTRIES = {"rows": ROW_ENTRY, **EXTRA_ENTRIES}

Reader = Callable[[str], Iterable[bytes]]
"""Gives the contents of a kind's blocks in order."""


class Header(msgspec.Struct):
    settings: Settings
    clock: float
    partition: int
    origin: dict[str, Any] = msgspec.field(name="source")
    secret: bytes = msgspec.field(name="key")
    sizes: dict[str, int]
    """How many entries, ids and so on there are, by kind: a missing block shows."""
    interaction_clock: float = -np.inf
    format: int = 1
    totals: Totals | None = None
    first_blocks: dict[str, int] = {}
    segments: dict[int, str] = {}


class _Series(NamedTuple):
    """The rows of one kind."""

    first_block: int
    length: int
    rewritten: set[int]
    content: Callable[[slice], bytes]


@dataclass
class Stored:
    """How much of a state is stored. The default is nothing."""

    data: Callable[[], Data | None] = lambda: None
    """A weak reference. Data that was rebuilt is written whole."""
    rows: dict[str, tuple[int, int]] = field(default_factory=dict)
    """The first block and the length, by kind."""
    details: int = 0
    documents: dict[Key, KeptDocument] = field(default_factory=dict)
    forgets: int = 0
    rejects: int = -1
    due: dict[str, set[int]] = field(default_factory=lambda: defaultdict(set))
    """By kind, the numbers of the stored blocks that have changed since."""

    @classmethod
    def of(cls, state: State) -> "Stored":
        data, rejects = state.data, state.rejects
        rows = {kind: series[:2] for kind, series in _series_of(data).items()}
        held = data.catalogue.version, data.documents, rejects.purges, rejects.version
        return cls(weakref.ref(data), rows, *held)

    def take_note(self, data: Data) -> None:
        """Take over the tables' notes of changed blocks, so that a failed commit loses none."""
        every = _series_of(data)
        for kind, series in every.items():
            self.due[kind].update(series.first_block + number for number in series.rewritten)
        self.due["merges"] |= data.merges.rewritten
        for series in every.values():
            series.rewritten.clear()
        data.merges.rewritten.clear()


def changed_blocks(state: State, old: Stored) -> Iterator[Block]:
    """The blocks that bring a store from `old` to the settled state. Hold the state's lock."""
    data, every = state.data, _series_of(state.data)
    if old.data() is not data:
        old = Stored()
        old.due["merges"] = set(data.merges.buckets)
        yield CLEAR
    details = data.catalogue.details
    sizes = {kind: series.length for kind, series in every.items()}
    sizes |= {"details": len(details), "documents": len(data.documents)}
    sizes["merges"] = data.merges.count
    first_blocks = {kind: series.first_block for kind, series in every.items()}
    described = state.settings, data.clock, data.partition, state.origin, data.secret, sizes
    header = Header(*described, data.interaction_clock, FORMAT, totals_of(data), first_blocks)
    header.segments = data.segments
    yield "header", 0, msgpack.encode(header)

    for kind, (first, length, _, content_of) in every.items():
        old_first, old_length = old.rows.get(kind, (first, 0))
        if first > old_first:
            yield kind, first, None
        numbers = {number - first for number in old.due[kind] if number >= first}
        if length > (stored := max(old_length - BLOCK * (first - old_first), 0)):
            numbers.update(range(stored // BLOCK, math.ceil(length / BLOCK)))
        for number in sorted(numbers):
            rows = slice(number * BLOCK, min((number + 1) * BLOCK, length))
            yield kind, first + number, content_of(rows)

    for number in {item // _DETAILS_BLOCK for item in data.catalogue.changed_since(old.details)}:
        items = range(number * _DETAILS_BLOCK, (number + 1) * _DETAILS_BLOCK)
        content = {item: details[item] for item in items if item in details}
        yield "details", number, msgpack.encode(content)
    if old.documents is not data.documents:
        yield "documents", 0, msgspec.json.encode(list(data.documents.items()))
    for number in sorted(old.due["merges"]):
        yield "merges", number, msgpack.encode(data.merges.buckets[number])
    if old.rejects != state.rejects.version:
        yield "rejects", 0, state.rejects.encode()


def all_blocks(state: State) -> Iterator[Block]:
    """Call it, and read it to its end, holding the state's lock."""
    state.settle()
    return changed_blocks(state, Stored())


def restore(read: Reader, changes: dict[str, Any]) -> tuple[State, Stored]:
    """The state that these blocks hold, with these changes to its settings, and what is stored."""
    header = msgpack.decode(b"".join(read("header")), type=Header)
    settings, data = header.settings.changed(changes), Data(header.secret)
    for kind in NAMES:
        if kind in header.sizes:
            names = [name for content in read(kind) for name in msgpack.decode(content)]
            _require_size(header, kind, len(names))
            setattr(data, kind, Vocabulary(names))
    for content in read("details"):
        data.edited |= msgpack.decode(content, type=dict[int, Details])
    _require_size(header, "details", len(data.edited))
    for content in read("documents"):
        data.documents = dict(msgspec.json.decode(content, type=list[tuple[Key, KeptDocument]]))
    _require_size(header, "documents", len(data.documents))
    buckets = (msgpack.decode(content, type=dict[int, Identity]) for content in read("merges"))
    data.merges = Merges(pair for bucket in buckets for pair in bucket.items())
    data.merges.rewritten.clear()
    _require_size(header, "merges", data.merges.count)
    if header.format == 1:
        for kind, size in format_1.restore_events(data, read).items():
            _require_size(header, kind, size)
    else:
        _restore_events(data, header, read)
    data.clock, data.partition = header.clock, header.partition
    data.interaction_clock, data.segments = header.interaction_clock, header.segments
    seal_new(data)

    state = State(header.settings, data)
    state.origin, state.rejects = header.origin, Rejects.decode(b"".join(read("rejects")))
    stored = Stored() if header.format == 1 else Stored.of(state)
    state.configure(settings)
    return state, stored


def _restore_events(data: Data, header: Header, read: Reader) -> None:
    for kind in MARKERS:
        setattr(data, kind, markers := Markers(np.frombuffer(b"".join(read(kind)), MARKER)))
        markers.first_block = header.first_blocks.get(kind, 0)
        _require_size(header, kind, markers.length)
    data.resize()
    data.reserve(**{kind: header.sizes[kind] + 1 for kind in LOGS})
    for kind in LOGS:
        log, journal = getattr(data, kind).log, f"{kind}-retired"
        log.first_block = header.first_blocks.get(kind, 0)
        log.first_journal_block = header.first_blocks.get(journal, 0)
        for content in read(kind):
            log.extend(np.frombuffer(content, log.dtype))
        for name, dtype in _OPTIONAL_ENTRIES.items():
            if (part := f"{kind}-{name}") in header.sizes:
                records = np.frombuffer(b"".join(read(part)), dtype)
                _require_size(header, part, len(records))
                log.fill(0, records)
                log.note_extra(name)
        retired = np.frombuffer(b"".join(read(journal)), "<u4")
        _require_size(header, kind, log.length)
        _require_size(header, journal, len(retired))
        log.index(retired)


def _require_size(header: Header, kind: str, size: int) -> None:
    if size != header.sizes.get(kind, 0):
        raise DamagedError(f"blocks of {kind} are missing")


def _series_of(data: Data) -> dict[str, _Series]:
    series = {}
    for kind in NAMES:
        ids = getattr(data, kind)
        series[kind] = _Series(0, ids.size, ids.rewritten, partial(_names, ids))
    for kind in MARKERS:
        one = getattr(data, kind)
        series[kind] = _Series(one.first_block, one.length, one.rewritten, partial(_markers, one))
    for kind in LOGS:
        log = getattr(data, kind).log
        entries = log.first_block, log.length, log.rewritten
        series[kind] = _Series(*entries, partial(_entries, log, log.dtype))
        for name in filter(log.has, _OPTIONAL_ENTRIES):
            content = partial(_entries, log, _OPTIONAL_ENTRIES[name])
            series[f"{kind}-{name}"] = _Series(*entries, content)
        journal = log.first_journal_block, log.retired_length
        series[f"{kind}-retired"] = _Series(*journal, set(), partial(_journal, log))
    return series


def _names(ids: Vocabulary, rows: slice) -> bytes:
    return msgpack.encode(ids.names[rows])


def _markers(markers: Markers, rows: slice) -> bytes:
    return markers.records(rows).tobytes()


def _entries(log: Log, dtype: np.dtype[Any], rows: slice) -> bytes:
    entries = log.entries(rows, dtype)
    entries[log.is_erased[rows] > 0] = 0
    return entries.tobytes()


def _journal(log: Log, rows: slice) -> bytes:
    return log.retired[rows].astype("<u4").tobytes()
