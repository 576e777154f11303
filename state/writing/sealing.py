"""The end of a write: bring the lists and the catalogue up to the logs, and show them to queries.

Until then a write only adds to the logs, which disturbs no query. A brief write now keeps new
queries out for a moment and changes things in place. A long one, or one that meets a long query,
changes copies, and keeps queries out only to show them. One of a few events tries one kernel first.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

from ..compile.jit import brief_kernel, inner, kernel
from ..data import GENERATIONS, Data
from ..items.catalogue import NewTerms
from ..reading.pool import Readers
from ..reading.view import View
from ..tables.log import retire_before
from .erasure import find_leftovers
from .list_updates import A_LITTLE, ANY_AMOUNT, IN_PLACE
from .lister import Lister, gather, reserve_room, update_lists

# Either takes some tens of milliseconds at most, for which new queries wait.
_BRIEF_CHANGES, _BRIEF_EDITS = 32_768, 1_024
_DROPS_AN_EDIT = 16
_FEW_CHANGES, _FEW_EXPIRED = 16, 1_024
_UNLISTED, _HALF_LISTED, _SEALED = range(3)
"""How far `_seal_few` got."""

Gone = dict[str, list[int]]


def seal_if_small(data: Data, readers: Readers) -> bool:
    """`seal` in one kernel, for a few changes that leave no id behind. False if that is still due.

    An event and a prediction take 13 µs so and 20 without it, and an edit 23 for 34.
    """
    may_leave_ids = (data.users.new or data.items.new) and data.has_leftovers
    if may_leave_ids or data.actions.new or data.edited:
        return False
    with readers.lock:
        was_torn, readers.is_torn = readers.is_torn, True
        reached = _seal_few(data, IN_PLACE if readers.are_idle() else A_LITTLE)
        if reached == _SEALED:
            readers.show(data)
        else:
            readers.is_torn = was_torn or reached == _HALF_LISTED
    return reached == _SEALED


def seal(data: Data, readers: Readers, gone: Gone | None = None) -> None:
    """Make the write whole in one step. `gone` has codes to drop besides those that it leaves."""
    _with_room(data, _gather_all)
    gone = find_leftovers(data) | (gone or {})
    terms = data.catalogue.terms_of(data.edited) if data.edited else ()
    edits = len(data.edited) + sum(map(len, gone.values())) // _DROPS_AN_EDIT
    is_brief = data.gathered <= _BRIEF_CHANGES and edits <= _BRIEF_EDITS
    if is_brief := is_brief and (not edits or data.catalogue.is_quick_to_take(data.edited)):
        terms = list(terms)
        _with_room(data, _reserve_all)
        if not readers.are_idle():
            _update_all(data, A_LITTLE)
    _show(data, readers, gone, terms, may_keep_out=is_brief or not readers.is_shared)
    for lister in data.listers:
        lister.shrink()


def _show(data: Data, readers: Readers, gone: Gone, terms: NewTerms, may_keep_out: bool) -> None:
    if may_keep_out:
        with readers.lock:
            if readers.wait_for(partial(_would_disturb, data, gone)):
                readers.is_torn = True
                _with_room(data, _update_all, IN_PLACE)
                mark_sealed(data)
                _edit(data, gone, terms, readers.view)
                readers.show(data)
                return
    _with_room(data, _update_all, ANY_AMOUNT)
    if data.edited:
        data.catalogue = data.catalogue.copy()
    for kind in gone:
        setattr(data, kind, getattr(data, kind).copy())
    _edit(data, gone, terms, readers.view)
    with readers.lock:
        readers.is_torn = True
        mark_sealed(data)
        readers.show(data)


def seal_new(data: Data) -> None:
    """For data whose logs were filled and indexed. Slots come last, for a lower peak."""
    data.resize()
    seal(data, Readers())
    finish(data)
    for lister in data.listers:
        lister.pairs.log.fill_slots()


def finish(data: Data) -> None:
    """Forget what only the sealed write needed."""
    data.edited, data.merges.replaced = {}, {}
    for ids in (data.users, data.items, data.actions):
        if ids.new:
            ids.new, ids.hashed = ids.new[:0], 0


def _with_room(data: Data, step: Callable[..., bool], *args: Any) -> None:
    while not step(data, *args):
        for lister in data.listers:
            if max(lister.users.unplaced, lister.items.unplaced) >= 0:
                data.layout += 1
                data.before_growing()
            lister.make_room()


def _would_disturb(data: Data, gone: Gone, view: View) -> bool:
    return (
        any(map(Lister.changes_lists_of, data.listers, view.all_pairs))
        or (bool(data.edited) and view.catalogue is data.catalogue)
        or any(getattr(view, kind).names is getattr(data, kind).names for kind in gone)
    )


def _edit(data: Data, gone: Gone, terms: NewTerms, shown: View) -> None:
    if data.edited:
        data.catalogue.update(data.edited, terms, data.item_hash)
    for kind, codes in gone.items():
        getattr(data, kind).drop(codes)
    # Actions have few codes, so those are given out again at once.
    if "actions" in gone:
        data.actions.free_dropped_codes()
    if any(code < shown.actions.size and data.actions.names[code] for code in data.actions.new):
        data.generation = next(GENERATIONS)


@inner
def _expire(data: Data, most: int) -> bool:
    return retire_before(data.interactions.log, data.interaction_clock - data.keep_seconds, most)


@kernel
def _gather_all(data: Data) -> bool:
    """Retires the expired entries, and writes what the logs have gained and lost in the listers."""
    is_done, data.gathered = _expire(data, ANY_AMOUNT), 0
    for lister in (data.rating_lister, data.interaction_lister, data.trust_lister):
        is_done &= gather(lister)
        data.gathered += lister.users.added_count + lister.users.removed_count
    return is_done


@kernel
def _reserve_all(data: Data) -> bool:
    """Moves the lists that the gathered entries would overfill."""
    is_done = True
    for lister in (data.rating_lister, data.interaction_lister, data.trust_lister):
        is_done &= reserve_room(lister)
    return is_done


@kernel
def _update_all(data: Data, most_copied: int) -> bool:
    """Writes the gathered changes in the lists."""
    is_done = True
    for lister in (data.rating_lister, data.interaction_lister, data.trust_lister):
        is_done &= update_lists(lister, most_copied)
    return is_done


@brief_kernel
def mark_sealed(data: Data) -> None:
    """Writes the lengths and clocks that a recovery goes back to."""
    for log in (data.ratings.log, data.interactions.log, data.trust.log):
        log.sealed_length, log.sealed_retired = log.length, log.retired_length
    for markers in (data.deleted, data.expiring, data.forgotten, data.receipts):
        markers.sealed_length = markers.length
    data.sealed_clock, data.sealed_interaction_clock = data.clock, data.interaction_clock
    data.seals += 1


@brief_kernel
def _seal_few(data: Data, most_copied: int) -> int:
    """Writes the lists, as far as that goes without Python."""
    for log in (data.ratings.log, data.interactions.log, data.trust.log):
        changes = log.length - log.sealed_length + log.retired_length - log.sealed_retired
        if changes > _FEW_CHANGES or log.erased_length > log.erased_seen:
            return _UNLISTED
    is_prepared = _expire(data, _FEW_EXPIRED) and _gather_all(data) and _reserve_all(data)
    if not is_prepared or data.interaction_lister.has_unused_action:
        return _UNLISTED
    if not _update_all(data, most_copied):
        return _HALF_LISTED if most_copied == IN_PLACE else _UNLISTED
    data.has_leftovers = False
    mark_sealed(data)
    return _SEALED
