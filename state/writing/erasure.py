"""Removing the traces of a write: ids that nothing mentions, and a forgotten user's markers."""

from collections.abc import Collection

import numpy as np

from ..compile.struct import Codes
from ..data import Data
from ..hashing import id_hash
from ..items.details import Details
from ..tables.blocks import BLOCK
from ..tables.markers import Order, mark, order_at

_VIEW = 1
"""The code of the default action, which every model knows."""


def last_forget(data: Data, users: Collection[str]) -> float:
    """When one of the users was last forgotten; minus infinity for never."""
    if not (users and data.forgotten.length):
        return -np.inf
    return max(_forgotten_orders(data, list(users)))[0]


def _forgotten_orders(data: Data, users: list[str]) -> list[Order]:
    return [order_at(data.forgotten, link) for link in data.forgotten_links(users).tolist()]


def finish_forgetting(data: Data, users: list[str]) -> None:
    """A forget bars all that the user's earlier delete markers did. One pass serves all users."""
    for markers in (data.deleted, data.expiring):
        if markers.length:
            markers.blank(
                dict(zip(map(id_hash, users), _forgotten_orders(data, users), strict=True))
            )


def without_entries(data: Data, kind: str, codes: Codes) -> list[int]:
    """Those of these users or items that have no entry but erased ones."""
    logs = data.ratings.log, data.interactions.log, data.trust.log
    if kind == "users":
        counts = [logs[-1].item_mentions, *(log.user_mentions for log in logs)]
    else:
        counts = [log.item_mentions for log in logs[:-1]]
    found, names = codes[sum(count[codes] for count in counts) == 0], getattr(data, kind).names
    return [code for code in found.tolist() if names[code]]


def unmentioned(data: Data, kind: str, codes: Codes) -> list[int]:
    found = without_entries(data, kind, codes)
    return found if kind == "users" else [k for k in found if data.details_of(k).is_empty]


def expire_deleted_items(data: Data, items: Codes) -> None:
    """Of one that was deleted before the horizon and has no entry, leave only a marker.

    One stays whole for each attribute, so that a filter which names it goes on working.
    """
    named: set[str] = set()
    for item in without_entries(data, "items", items):
        details = data.catalogue[item]
        if not named.issuperset(details.lost_attributes):
            named.update(details.lost_attributes)
        elif details.deleted and details.deleted[0] < data.horizon and not details.written:
            data.deleted.reserve(1)
            mark(data.deleted, int(data.item_hash[item]), details.lost_own_fields, details.deleted)
            data.edited[item] = Details()


def _drop_erased_segments(data: Data, codes: Codes) -> None:
    """Those that only forgotten users had. A look at the newest entries mostly settles it."""
    log = data.interactions.log
    newest = slice(max(log.length - 8 * BLOCK, 0), log.length)
    if not np.isin(codes[codes > 0], log.segment[newest][log.is_erased[newest] == 0]).all():
        data.keep_segments_of(log.is_erased[: log.length] == 0)


def find_leftovers(data: Data) -> dict[str, list[int]]:
    """By vocabulary, the codes whose last mention the write has taken. Readers may know them.

    New ids that got no mention are known to no reader, and are dropped at once.
    """
    data.has_leftovers = False
    suspects: dict[str, list[Codes]] = {"users": [], "items": []}
    for lister in data.listers:
        log = lister.pairs.log
        if log.erased_length > log.erased_seen:
            erased = log.erased[log.erased_seen : log.erased_length]
            suspects["users"].append(log.user[erased])
            suspects["users" if log.is_between_users else "items"].append(log.item[erased])
            log.rewritten.update(np.unique(erased // BLOCK).tolist())
            log.erased_seen = log.erased_length
            if log.has_segment and log.segment[erased].any():
                _drop_erased_segments(data, np.unique(log.segment[erased]))
    gone = {}
    for kind, parts in suspects.items():
        if (ids := getattr(data, kind)).new:
            ids.drop(unused := unmentioned(data, kind, np.array(ids.new)))
            ids.free += reversed(unused)
        if parts:
            gone[kind] = unmentioned(data, kind, np.unique(np.concatenate(parts)))
    if data.actions.new or data.interaction_lister.has_unused_action:
        uses = data.interaction_lister.action_uses
        gone["actions"] = [k for k in data.actions.codes.values() if not uses[k] and k != _VIEW]
        data.interaction_lister.has_unused_action = False
    return {kind: codes for kind, codes in gone.items() if codes}
