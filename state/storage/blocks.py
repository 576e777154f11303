"""The stored form of a state: numbered blocks of bytes, of which a commit writes the changed.

| Kind | Block n holds |
| --- | --- |
| header | The format, settings, clocks, totals, origin and the key of the forgotten users' hashes |
| ratings, interactions, trust | Log entries from 1,024 n on; an erased one is all zeros |
| ratings-rows, and so on | The same entries' rows, once any of them has come from a table |
| ratings-retired, and so on | The log's journal from 1,024 n on |
| deleted, forgotten, receipts | Markers from 1,024 n on |
| users, items, actions | Names by code from 1,024 n on, empty where one was dropped |
| details | Item details by code from 64 n on |
| rejects | The total and the kept records |

Entries, journals and markers are little-endian records, and all else is MessagePack.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import msgspec
import numpy as np
from msgspec import msgpack

from ..data import LOGS, MARKERS, NO_COMPANY, Data
from ..items.catalogue import Catalogue, Details
from ..reading.totals import totals_of
from ..rejects import Rejects
from ..settings import Settings
from ..state import State
from ..tables.log import BLOCK, ROW_ENTRY, Log
from ..tables.markers import MARKER, Markers
from ..tables.vocabulary import Vocabulary
from ..writing.compaction import rebuilt
from . import format_1
from .database import FORMAT, Block, DamagedError
from .overview import Totals

_NAMES = ("users", "items", "actions")
_DETAILS_BLOCK = 64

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


class _Series(NamedTuple):
    """Rows that are only added, or blanked."""

    serial: int
    """That of the rows' holder. If it is replaced, all rows are written again."""
    length: int
    blanked: Sequence[int] | Any
    content: Callable[[slice], bytes]


@dataclass
class Stored:
    """How much of a state is stored. The default is nothing."""

    series: dict[str, tuple[int, int, int]] = field(default_factory=dict)
    """The holder's serial number, the rows and the blanked rows, by kind."""
    data: int = 0
    details: int = 0
    forgets: int = 0
    rejects: int = -1

    @classmethod
    def of(cls, state: State) -> "Stored":
        data = state.data
        series = {
            kind: (one.serial, one.length, len(one.blanked))
            for kind, one in _series_of(data).items()
        }
        purges, rejects = state.rejects.purges, state.rejects.version
        return cls(series, data.serial, data.catalogue.version, purges, rejects)


def changed_blocks(state: State, old: Stored, new: Stored) -> Iterator[Block]:
    """The blocks that bring a store from `old` to `new`, which is how the settled state is now."""
    data = state.data
    order = data.clock, data.partition
    described = state.settings, *order, state.origin, data.secret, _sizes(data)
    totals = totals_of(data)
    yield "header", 0, msgpack.encode(Header(*described, data.interaction_clock, FORMAT, totals))

    for kind, series in _series_of(data).items():
        serial, length, blanked = old.series.get(kind, (-1, 0, 0))
        if serial != new.series[kind][0]:
            length = blanked = 0
            yield kind, 0, None
        numbers = {int(row) // BLOCK for row in series.blanked[blanked:] if row < length}
        if series.length > length:
            numbers.update(range(length // BLOCK, math.ceil(series.length / BLOCK)))
        for number in sorted(numbers):
            rows = slice(number * BLOCK, min((number + 1) * BLOCK, series.length))
            yield kind, number, series.content(rows)

    details, is_same = data.catalogue.details, old.data == new.data
    if not is_same:
        yield "details", 0, None
    edited = data.catalogue.changed_since(old.details) if is_same else details
    for number in {item // _DETAILS_BLOCK for item in edited}:
        items = range(number * _DETAILS_BLOCK, (number + 1) * _DETAILS_BLOCK)
        content = {item: details[item] for item in items if item in details}
        yield "details", number, msgpack.encode(content)
    if old.rejects != new.rejects:
        yield "rejects", 0, state.rejects.encode()


def all_blocks(state: State) -> Iterator[Block]:
    """Call it, and read it to its end, holding the state's lock."""
    state.settle()
    return changed_blocks(state, Stored(), Stored.of(state))


def restore(read: Reader, changes: dict[str, Any]) -> tuple[State, Stored]:
    """The state that these blocks hold, with these changes to its settings, and what is stored."""
    header = msgpack.decode(b"".join(read("header")), type=Header)
    settings, data = header.settings.changed(changes), Data(header.secret)
    for kind in _NAMES:
        if kind in header.sizes:
            names = [name for content in read(kind) for name in msgpack.decode(content)]
            _require_size(header, kind, len(names))
            setattr(data, kind, Vocabulary(names))
    details: dict[int, Details] = {}
    for content in read("details"):
        details |= msgpack.decode(content, type=dict[int, Details])
    _require_size(header, "details", len(details))
    data.catalogue = Catalogue.of(details)
    if header.format == 1:
        for kind, size in format_1.restore_events(data, read).items():
            _require_size(header, kind, size)
    else:
        _restore_events(data, header, read)
    data.catalogue.index_text(data.item_hash)
    data.clock, data.partition = header.clock, header.partition
    data.interaction_clock = header.interaction_clock
    data.seal_first()
    if header.format == 1:
        # It kept ids that no entry mentions, which a forget would not find.
        data = rebuilt(data, now=data.clock)

    state = State(header.settings, data)
    state.origin, state.rejects = header.origin, Rejects.decode(b"".join(read("rejects")))
    stored = Stored.of(state) if header.format == FORMAT else Stored()
    state.configure(settings)
    return state, stored


def _restore_events(data: Data, header: Header, read: Reader) -> None:
    for kind in MARKERS:
        setattr(data, kind, Markers(np.frombuffer(b"".join(read(kind)), MARKER)))
        _require_size(header, kind, getattr(data, kind).length)
    data.resize(NO_COMPANY)
    data.reserve(**{kind: header.sizes[kind] + 1 for kind in LOGS})
    for kind in LOGS:
        log, journal = getattr(data, kind).log, f"{kind}-retired"
        for content in read(kind):
            log.extend(np.frombuffer(content, log.dtype))
        if (rows := f"{kind}-rows") in header.sizes:
            row_entries = np.frombuffer(b"".join(read(rows)), ROW_ENTRY)
            _require_size(header, rows, len(row_entries))
            log.fill(0, row_entries)
        retired = np.frombuffer(b"".join(read(journal)), "<u4")
        _require_size(header, kind, log.length)
        _require_size(header, journal, len(retired))
        log.index(retired)


def _require_size(header: Header, kind: str, size: int) -> None:
    if size != header.sizes[kind]:
        raise DamagedError(f"blocks of {kind} are missing")


def _sizes(data: Data) -> dict[str, int]:
    sizes = {kind: series.length for kind, series in _series_of(data).items()}
    return sizes | {"details": len(data.catalogue.details)}


def _series_of(data: Data) -> dict[str, _Series]:
    series = {kind: _names(data, getattr(data, kind)) for kind in _NAMES}
    series |= {kind: _markers(getattr(data, kind)) for kind in MARKERS}
    for kind in LOGS:
        log = getattr(data, kind).log
        series[kind], series[f"{kind}-retired"] = _entries(data, log), _journal(data, log)
        if log.has_rows:
            series[f"{kind}-rows"] = _entries(data, log, ROW_ENTRY)
    return series


def _names(data: Data, ids: Vocabulary) -> _Series:
    return _Series(data.serial, ids.size, ids.dropped, lambda rows: msgpack.encode(ids.names[rows]))


def _markers(markers: Markers) -> _Series:
    def content(rows: slice) -> bytes:
        return markers.records(rows).tobytes()

    return _Series(markers.serial, markers.length, markers.blanked, content)


def _entries(data: Data, log: Log, dtype: np.dtype[Any] | None = None) -> _Series:
    def content(rows: slice) -> bytes:
        entries = log.entries(rows, dtype)
        entries[log.is_erased[rows] > 0] = 0
        return entries.tobytes()

    return _Series(data.serial, log.length, log.erased[: log.erased_length], content)


def _journal(data: Data, log: Log) -> _Series:
    def content(rows: slice) -> bytes:
        return log.retired[rows].astype("<u4").tobytes()

    return _Series(data.serial, log.retired_length, (), content)
