"""Reclaiming the space of what is gone. Queries go on reading the old arrays meanwhile."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..compile.jit import brief_kernel
from ..compile.struct import Codes, zeros
from ..data import GENERATIONS, LOGS, MARKERS, Data
from ..items.details import Details
from ..reading.pool import Readers
from ..reading.view import View
from ..tables.blocks import BLOCK
from ..tables.log import EXTRA_ENTRIES, ROW_ENTRY, Log
from ..tables.markers import Markers
from ..tables.vocabulary import Vocabulary
from .erasure import expire_deleted_items, unmentioned
from .merging import expire_merges
from .sealing import seal, seal_new

_PIECE = 1 << 18
# A gone id wastes as much memory as this many retired entries, or more.
_ENTRIES_AN_ID = 4
_LEAST_WASTE = 2 * BLOCK
_LIVE_PER_EXPIRED = 8


def is_cut_due(data: Data, readers: Readers) -> bool:
    """A long query, such as a fit, puts it off, as it would keep the old log in memory too."""
    expired = BLOCK * data.interactions.log.dead_blocks
    enough = max(data.interactions.count // _LIVE_PER_EXPIRED, _LEAST_WASTE)
    return expired >= 2 * enough or (expired >= enough and readers.wait_for(lambda query: True))


def is_wasteful(data: Data) -> bool:
    """Whether more is gone than is left, so that rebuilding costs O(1) an event over time."""
    ids = len(data.users.codes) + len(data.items.codes)
    return _is_wasteful(data, ids, data.users.size + data.items.size - ids)


@brief_kernel
def _is_wasteful(data: Data, ids: int, dropped: int) -> bool:
    """Reads only counts."""
    left, gone = ids, _ENTRIES_AN_ID * dropped
    for pairs in (data.ratings, data.interactions, data.trust):
        left += pairs.count
        gone += pairs.log.retired_length
        gone += _ENTRIES_AN_ID * (pairs.by_user.emptied + pairs.by_item.emptied)
    return gone > max(left, _LEAST_WASTE)


def tidy_markers(data: Data, now: float) -> None:
    for name, since in _kept_since(data, now).items():
        if name != "forgotten":  # Users are linked to its rows.
            setattr(data, name, getattr(data, name).tidied(since))


def _kept_since(data: Data, now: float) -> dict[str, float]:
    horizon = data.sealed_interaction_clock - data.keep_seconds
    since = {"expiring": horizon, "receipts": min(data.sealed_clock, now)}
    return dict.fromkeys(MARKERS, -np.inf) | since


class ExpiredCut:
    """Cuts the expired blocks off the interactions' log, and frees the ids that only they had.

    Codes stay as they are, so the lists need no sorting and a store only deletes those blocks.
    """

    def __init__(self, data: Data) -> None:
        """It takes the larger arrays, so that a lack of memory shows before anything changes."""
        self._data, old = data, data.interactions.log
        self._log, self._cut = Log(accumulates=True), BLOCK * old.dead_blocks
        self._log.resize(*data.room)
        self._log.reserve((old.length - self._cut) * (_LIVE_PER_EXPIRED + 2) // _LIVE_PER_EXPIRED)
        self._sides = data.interaction_lister.users, data.interaction_lister.items
        self._entries = [zeros(len(side.lists.entry), np.dtype(np.uint32)) for side in self._sides]

    def make(self, readers: Readers) -> None:
        data, log, cut = self._data, self._log, self._cut
        old, lister = data.interactions.log, data.interaction_lister
        data.before_growing()
        is_erased = old.is_erased[cut : old.length] > 0
        old.drop_indexes()
        log.note_extras_of(old)  # Also if no entry is left, so that a store cuts them too.
        for start in range(cut, old.length, _PIECE):
            copy_entries(old, log, slice(start, min(start + _PIECE, old.length)))
        log.user[: log.length][is_erased] = 0
        journal = old.retired[: old.retired_length]
        log.index(journal[journal >= cut] - cut)
        log.sealed_length, log.sealed_retired = log.length, log.retired_length
        log.first_block = old.first_block + old.dead_blocks
        log.first_journal_block = old.first_journal_block + old.retired_length // BLOCK + 1
        log.rewritten = {n - old.dead_blocks for n in old.rewritten if n >= old.dead_blocks}
        del old, journal

        data.interactions.log = log
        data.keep_segments_of(~is_erased)
        expire_merges(data)
        for side in self._sides:
            lists, entries = side.lists, self._entries.pop(0)
            np.subtract(lists.entry[: lists.top], cut, out=entries[: lists.top])
            side.log, lists.entry, lists.emptied = log, entries, 0
        lister.is_newest = lister.is_newest[cut:].copy()
        lister.listed = lister.walked = log.length
        lister.retired_listed = log.retired_length
        data.generation, data.layout = next(GENERATIONS), data.layout + 1
        every = {k: np.arange(len(getattr(data, k)), dtype=np.uint32) for k in ("users", "items")}
        expire_deleted_items(data, every["items"])
        gone = {kind: unmentioned(data, kind, codes) for kind, codes in every.items()}
        for kind, codes in gone.items():  # Now, while queries still have warm workspaces.
            getattr(data, kind).free_dropped_codes()
            getattr(data, kind).free += codes
        seal(data, readers, gone)
        log.fill_slots()


def rebuilt(old: Data, shown: Data | View, details: dict[int, Details] | None, now: float) -> Data:
    """New data from what is sealed and live in the old, which it leaves as it is. O(the data).

    Of the old it reads only the columns and markers, so all else may be half updated. Names and
    documents are those of `shown`. With `details`, its catalogue is not trusted either.
    """
    live = {name: _sealed_liveness(getattr(old, name).log) for name in LOGS}
    has_user = np.zeros(len(shown.users.names), np.bool_)
    has_item = np.zeros(len(shown.items.names), np.bool_)
    has_item[list(shown.catalogue.details if details is None else details)] = True
    for name, is_live in live.items():
        log = getattr(old, name).log
        has_user[log.user[: len(is_live)][is_live]] = True
        (has_user if log.is_between_users else has_item)[log.item[: len(is_live)][is_live]] = True

    new = Data(old.secret)
    new.merges = old.merges
    new.users, user_codes = _renumbered(shown.users, has_user)
    new.items, item_codes = _renumbered(shown.items, has_item)
    new.actions, new.documents = Vocabulary(shown.actions.names.copy()), shown.documents
    new.clock, new.interaction_clock = old.sealed_clock, old.sealed_interaction_clock
    new.partition, new.keep_seconds = old.partition, old.keep_seconds
    new.last_stamp, new.last_late_stamp = old.last_stamp, old.last_late_stamp
    for name, since in _kept_since(old, now).items():
        setattr(new, name, Markers(getattr(old, name).current(since)))
    if details is None:
        new.catalogue = shown.catalogue.renumbered(item_codes)
    else:
        new.edited = {int(item_codes[item]): about for item, about in details.items()}
    new.resize()
    new.reserve(**{name: int(is_live.sum()) + 1 for name, is_live in live.items()})
    for name, is_live in live.items():
        source, log = getattr(old, name).log, getattr(new, name).log
        for start in range(0, len(is_live), _PIECE):
            copy_entries(source, log, start + np.flatnonzero(is_live[start : start + _PIECE]))
        others = user_codes if log.is_between_users else item_codes
        for column, codes in (log.user, user_codes), (log.item, others):
            column[: log.length] = codes[column[: log.length]]
        log.index(np.empty(0, np.uint32))
    new.segments = old.segments | shown.segments
    new.keep_segments_of(np.ones(new.interactions.log.length, np.bool_))
    seal_new(new)
    return new


def copy_entries(source: Log, log: Log, chosen: Any) -> None:
    if source.has_rows:
        log.fill(log.length, source.entries(chosen, ROW_ENTRY))
    for extra in filter(source.has, EXTRA_ENTRIES):
        log.note_extra(extra)
        log.fill(log.length, source.entries(chosen, EXTRA_ENTRIES[extra]))
    log.extend(source.entries(chosen))


def _sealed_liveness(log: Log) -> NDArray[np.bool_]:
    return log.liveness(log.sealed_length, log.sealed_retired)


def _renumbered(ids: Vocabulary, is_kept: NDArray[Any]) -> tuple[Vocabulary, Codes]:
    """The vocabulary of the kept ids, and each old code's new one."""
    is_kept[0] = True
    names = list(map(ids.names.__getitem__, np.flatnonzero(is_kept).tolist()))
    return Vocabulary(names), ((is_kept.cumsum() - 1) * is_kept).astype(np.uint32)
