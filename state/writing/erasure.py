"""Removing the traces of a write: ids that nothing mentions, and a forgotten user's markers."""

from collections.abc import Collection

import numpy as np

from ..data import Company, Data
from ..hashing import id_hash
from ..tables.markers import Order, find_links, order_at


def last_forget(data: Data, users: Collection[str]) -> float:
    """When one of the users was last forgotten; minus infinity for never."""
    if not (users and data.forgotten.length):
        return -np.inf
    return max(_forgotten_orders(data, users))[0]


def _forgotten_orders(data: Data, users: Collection[str]) -> list[Order]:
    links = np.zeros(len(users), np.uint32)
    find_links(data.forgotten, np.array(list(map(data.forgotten_key, users)), np.int64), links)
    return [order_at(data.forgotten, link) for link in links.tolist()]


def finish_forgetting(data: Data, users: list[str]) -> None:
    """A forget bars all that the user's earlier delete markers did. One pass serves all users."""
    if data.deleted.length:
        data.deleted.blank(
            dict(zip(map(id_hash, users), _forgotten_orders(data, users), strict=True))
        )


def drop_unmentioned(data: Data, old_users: int, old_items: int, company: Company) -> None:
    """Drop the new ids that got no entry, and the ids whose last entries were just erased."""
    users = [np.arange(old_users, data.users.size, dtype=np.uint32)]
    items = [np.arange(old_items, data.items.size, dtype=np.uint32)]
    for lister in data.listers:
        log = lister.pairs.log
        if log.erased_length > log.erased_seen:
            erased = log.erased[log.erased_seen : log.erased_length]
            users.append(log.user[erased])
            (users if log.is_between_users else items).append(log.item[erased])
            log.erased_seen = log.erased_length
    for ids, parts, old_size, mentions in (
        (data.users, users, old_users, data.user_mentions),
        (data.items, items, old_items, data.item_mentions),
    ):
        if len(parts) > 1 or len(parts[0]):
            codes = np.unique(np.concatenate(parts))
            unmentioned = codes[mentions(codes) == 0].tolist()
            if unmentioned and unmentioned[0] < old_size and company.outlast_a_wait(ids.names):
                ids.unshare()
            ids.drop(unmentioned)
            if len(parts) == 1:
                data.take_back_codes(ids, old_size)
    data.has_leftovers = False
