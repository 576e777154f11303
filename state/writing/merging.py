"""Merges: recording one, erasing those of a forgotten user, and finding what a write has touched.

Every event is first recorded under the id that sent it, so its repeats, edits and deletes work as
ever. `ownership.py` then gives the entries of the ids concerned to their owners.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ...stream.events import Merge
from ...stream.merges import ERASED, Link, next_link
from ..data import IS_MERGED, Data, has_ratings
from ..hashing import id_hash
from .changes import FORGET, INTERACT, RATE, REPEATED, STORED, TRUST, Changes, Piece
from .ownership import forgotten_at, reassign, sent_of
from .time_rule import TICK

ExtraColumns = dict[str, Any]


def put_forgets_after_merges(data: Data, changes: Changes, now: float) -> None:
    """A forget with no time is dated to the start of this second, which a merge may be after."""
    if data.clock >= np.floor(now):
        is_undated = (changes["kind"] == FORGET) & np.isnan(changes["time"])
        changes["time"][is_undated & (data.merge_roles[changes["user"]] > 0)] = data.clock + TICK


def follow_merges(data: Data, changes: Changes, extras: ExtraColumns) -> None:
    """Call it once the changes are recorded. O(the entries of the users concerned)."""
    roles, kinds = data.merge_roles[changes["user"]], changes["kind"]
    # Most of what users do once they have logged in needs nothing.
    is_plain = (kinds == INTERACT) & (changes["outcome"] == STORED) & (roles & IS_MERGED == 0)
    items: dict[str, set[int]] = {}
    refused: dict[str, list[Any]] = {}
    forgotten = set()
    for row in np.flatnonzero((roles > 0) & ~is_plain & (kinds != TRUST)).tolist():
        change = changes[row]
        user, is_addition = data.users.names[change["user"]], kinds[row] in (RATE, INTERACT)
        if kinds[row] == FORGET:
            forgotten.add(user)
        elif not _is_after_its_merges(data, user, change):
            items.setdefault(user, set()).add(int(change["item"]))
            if is_addition and change["outcome"] != STORED:
                own_extras = {name: column[row].item() for name, column in extras.items()}
                refused.setdefault(user, []).append(sent_of(data, user, change, own_extras))
    for user, item in _overruled(data):
        items.setdefault(user, set()).add(item)
    for user in sorted(items.keys() | forgotten):
        reassign(data, user, None if user in forgotten else items[user], refused)
    for user in sorted(forgotten):
        for name in [user, *data.merges.merged_into.get(user, ())]:
            _erase_links(data, name)


def _is_after_its_merges(data: Data, user: str, change: Any) -> bool:
    is_new = change["kind"] == INTERACT and change["outcome"] == STORED and not change["key"]
    return bool(is_new and not next_link(data.identity(user).links, change["time"]))


def _overruled(data: Data) -> Iterator[tuple[str, int]]:
    """The pairs of which this write has retired an entry that another id had sent."""
    for log in (data.ratings.log, data.interactions.log):
        retired = log.retired[log.sealed_retired : log.retired_length]
        for entry in retired[(log.sender[retired] != 0) & (log.is_erased[retired] == 0)].tolist():
            if not log.revised[entry]:
                yield data.users.names[log.user[entry]], int(log.item[entry])


def record_merges(data: Data, piece: Piece, now: float) -> None:
    """It writes their changes' times and outcomes."""
    for change, event in zip(piece.changes, piece.events, strict=True):
        if isinstance(event, Merge):
            change["time"], change["outcome"] = _record_merge(data, event, now)


def _record_merge(data: Data, event: Merge, now: float) -> tuple[float, int]:
    old, time = data.identity(event.from_), event.timestamp
    key = id_hash(event.id) if event.id and (time is None or event.undated) else 0
    if time is None:
        time = max(now, data.last_stamp) if data.is_dry_run else data.clock
        time = max(time, old.links[-1].time + TICK) if old.links else time
    link = Link(time, ERASED if event.erased else event.user, key)
    is_resent = key and any(known[1:] == link[1:] for known in old.links)
    if is_resent or link in old.links or event.user == event.from_:
        return time, REPEATED
    if data.is_dry_run:
        return time, STORED
    # What follows with no time is no longer merged.
    data.clock = max(data.clock, time + TICK * (event.timestamp is None))
    links = tuple(sorted((*old.links, link)))
    data.set_identity(event.from_, old._replace(links=links))
    if not _erase_links(data, event.from_, since=time):
        is_latest = not old.links or old.links[-1].time < time
        reassign(data, event.from_, _items_of(data, event.from_) if is_latest else None)
    return time, STORED


def _items_of(data: Data, user: str) -> set[int]:
    items = {data.items.add(sent.item) for sent in data.identity(user).hidden}
    data.resize()
    for log in (data.ratings.log, data.interactions.log):
        if log.length:
            items.update(log.item[log.entries_of(data.users.find(user))].tolist())
    return items


def _erase_links(data: Data, name: str, since: float = -np.inf) -> bool:
    """Leave of a link to a forgotten user only its time, to bar late events. True on a change."""
    old, forgotten = data.identity(name), forgotten_at(data, name)
    links = {
        Link(link.time, ERASED) if link.time >= since and _ends_forgotten(data, link) else link
        for link in old.links
        if link.time > forgotten
    }
    if links == set(old.links):
        return False
    # First, while the links still say where the entries are.
    reassign(data, name, None)
    data.set_identity(name, data.identity(name)._replace(links=tuple(sorted(links))))
    for source in list(data.merges.merged_into.get(name, ())):
        _erase_links(data, source)
    return True


def _ends_forgotten(data: Data, link: Link) -> bool:
    if link.user == ERASED or link.time <= forgotten_at(data, link.user):
        return True
    following = next_link(data.identity(link.user).links, link.time)
    return following is not None and following.user == ERASED


def expire_merges(data: Data) -> None:
    """Ratings never expire, so where there are any, neither does what says whose they are."""
    for key, old in data.merges.identities().items():
        since = -np.inf if has_ratings(data) else data.horizon
        links = tuple(link for link in old.links if link.time >= since)
        hidden = tuple(it for it in old.hidden if not it.action or it.time >= data.horizon)
        data.merges[key] = old._replace(links=links, hidden=hidden)
