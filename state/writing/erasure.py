"""Removing the traces of a write: ids that nothing mentions, and a forgotten user's markers."""

from collections.abc import Collection

import numpy as np

from ..compile.struct import Codes
from ..data import Data
from ..hashing import id_hash
from ..tables.blocks import BLOCK
from ..tables.markers import Order, order_at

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


def unmentioned(data: Data, kind: str, codes: Codes) -> list[int]:
    """Those of these users or items that have no details, and no entry but erased ones."""
    logs = data.ratings.log, data.interactions.log, data.trust.log
    if kind == "users":
        counts = [logs[-1].item_mentions, *(log.user_mentions for log in logs)]
    else:
        counts = [log.item_mentions for log in logs[:-1]]
    found, names = codes[sum(count[codes] for count in counts) == 0], getattr(data, kind).names
    described = (data.catalogue.details, data.edited) if kind == "items" else ((), ())
    return [
        k for k in found.tolist() if names[k] and k not in described[0] and k not in described[1]
    ]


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
    data.has_leftovers = data.interaction_lister.has_unused_action = False
    return {kind: codes for kind, codes in gone.items() if codes}
