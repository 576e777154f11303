"""New data from what is sealed and live in the old: without the waste, or a broken-off write."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..compile.struct import Codes
from ..data import LOGS, NO_COMPANY, Data
from ..items.catalogue import Catalogue, Details
from ..tables.log import ROW_ENTRY, Log
from ..tables.markers import Markers
from ..tables.vocabulary import Vocabulary

_PIECE = 1 << 20


def rebuilt(old: Data, now: float, details: dict[int, Details] | None = None) -> Data:
    """O(the data). It changes nothing in the old, which queries may go on reading.

    Only the columns, names and details are read, so all else may be half updated. With `details`,
    the old catalogue is not trusted either.
    """
    live = {name: _sealed_liveness(getattr(old, name).log) for name in LOGS}
    has_user = np.zeros(len(old.users.names), np.bool_)
    has_item = np.zeros(len(old.items.names), np.bool_)
    has_item[list(old.catalogue.details if details is None else details)] = True
    for name, is_live in live.items():
        log = getattr(old, name).log
        has_user[log.user[: len(is_live)][is_live]] = True
        (has_user if log.is_between_users else has_item)[log.item[: len(is_live)][is_live]] = True

    new = Data(old.secret)
    new.users, user_codes = _renumbered(old.users, has_user)
    new.items, item_codes = _renumbered(old.items, has_item)
    new.actions = Vocabulary(old.actions.names.copy())
    new.clock, new.interaction_clock = old.sealed_clock, old.sealed_interaction_clock
    new.partition = old.partition
    new.last_stamp, new.last_late_stamp = old.last_stamp, old.last_late_stamp
    new.deleted, new.forgotten = Markers(old.deleted.current()), Markers(old.forgotten.current())
    new.receipts = Markers(old.receipts.current(since=min(new.clock, now)))
    if details is None:
        new.catalogue = old.catalogue.renumbered(item_codes)
    else:
        new.catalogue = Catalogue.of({int(item_codes[item]): it for item, it in details.items()})
    new.resize(NO_COMPANY)
    new.catalogue.index_text(new.item_hash)
    new.reserve(**{name: int(is_live.sum()) + 1 for name, is_live in live.items()})
    for name, is_live in live.items():
        source, log = getattr(old, name).log, getattr(new, name).log
        for start in range(0, len(is_live), _PIECE):
            chosen = start + np.flatnonzero(is_live[start : start + _PIECE])
            if source.has_rows:
                log.fill(log.length, source.entries(chosen, ROW_ENTRY))
            entries = source.entries(chosen)
            entries["user"] = user_codes[entries["user"]]
            entries["item"] = (user_codes if log.is_between_users else item_codes)[entries["item"]]
            log.extend(entries)
        log.index(np.empty(0, np.uint32))
    new.seal_first()
    return new


def _sealed_liveness(log: Log) -> NDArray[np.bool_]:
    return log.liveness(log.sealed_length, log.sealed_retired)


def _renumbered(ids: Vocabulary, is_kept: NDArray[Any]) -> tuple[Vocabulary, Codes]:
    """The vocabulary of the kept ids, and each old code's new one."""
    is_kept[0] = True
    names = list(map(ids.names.__getitem__, np.flatnonzero(is_kept).tolist()))
    return Vocabulary(names), ((is_kept.cumsum() - 1) * is_kept).astype(np.uint32)
