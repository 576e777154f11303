"""Accounts that share a fingerprint count for an item as one, unless it is a proxy's."""

import logging

from ...state.compile.jit import inlined, inner, kernel
from ...state.compile.struct import Codes, Flags, Ints
from ...state.derived.cursor import Cursor, move_to_end, newly_retired
from ...state.reading.workspace import Scratch, Workspace
from ...state.tables.fetcher import IS_PROXY, fetch
from ...state.tables.log import Log
from .accounts import READ_EVENTS, purchase_behind
from .burst import FLOOD, KEPT, SHARED

# A proxy has this share of all current events, and at least so many.
_PROXY_SHARE, _LEAST_PROXY_EVENTS = 0.2, 100
BUCKETS, _MOST_TRACKED = 2**16, 16


class Fingerprints(Scratch):
    """Counts events. Replicas' hashes differ, so no verdict may rest on a shared bucket."""

    workspace: Workspace
    ratings: Cursor
    interactions: Cursor
    tracked: Ints
    tracked_events: Ints
    """The fingerprints that might be proxies, each with its exact count. The unused are 0."""
    bucket_events: Ints
    """Those of all other fingerprints, by their low bits."""
    raters_differ: Flags
    visitors_differ: Flags
    """By item: no fingerprint was found twice among its newest, and it has had no event since."""
    seen: Ints
    """Scratch: a hash table of one item's fingerprints."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.ratings = Cursor(workspace.ratings.log)
        self.interactions = Cursor(workspace.interactions.log)
        self.logged: set[int] = set()
        self.allocate(_MOST_TRACKED, "tracked", "tracked_events")
        self.allocate(BUCKETS, "bucket_events")
        self.allocate(2 * FLOOD, "seen")

    def resize(self, users: int, items: int) -> None:
        self.grow(items, "raters_differ", "visitors_differ")


def warn_of_proxies(workspace: Workspace) -> None:
    """Log the fingerprints that queries have ignored, unless they were the last to be logged."""
    prints = workspace.derived(Fingerprints)
    is_proxy = prints.tracked_events >= _proxy_events(prints)
    proxies = set(prints.tracked[is_proxy].tolist())
    if proxies and proxies != prints.logged:
        total = workspace.ratings.count + workspace.interactions.count
        logging.getLogger("trustream").warning(
            "Ignoring %d fingerprint(s) with %.0f%% of all events: a proxy's address, perhaps."
            " Send the visitor's own.",
            len(proxies),
            100 * prints.tracked_events[is_proxy].sum() / total,
        )
    prints.logged = proxies


@inner
def may_share(prints: Fingerprints, are_ratings: bool, item: int) -> bool:
    """False only if no two of the item's newest raters, or visitors, have one fingerprint."""
    return (
        _catch_up(prints)
        and not (prints.raters_differ if are_ratings else prints.visitors_differ)[item]
    )


@kernel
def _proxy_events(prints: Fingerprints) -> float:
    """How many make a proxy."""
    _catch_up(prints)
    total = prints.workspace.ratings.count + prints.workspace.interactions.count
    return float(max(_PROXY_SHARE * total, _LEAST_PROXY_EVENTS))


@inner
def _catch_up(prints: Fingerprints) -> bool:
    """Follow the logs, if they have any fingerprint. Returns whether they have."""
    if not (prints.ratings.log.has_fingerprint or prints.interactions.log.has_fingerprint):
        return False
    for cursor in prints.ratings, prints.interactions:
        for entry in range(cursor.seen, cursor.log.length):
            _count(prints, cursor.log, entry, 1)
        for entry in newly_retired(cursor):
            _count(prints, cursor.log, entry, -1)
        move_to_end(cursor)
    return True


@inner
def _count(prints: Fingerprints, log: Log, entry: int, change: int) -> None:
    prints.raters_differ[log.item[entry]] = prints.visitors_differ[log.item[entry]] = False
    fingerprint = log.fingerprint[entry] if log.has_fingerprint else 0
    if not fingerprint:
        return
    slot = _slot_of(prints, fingerprint)
    if slot >= 0:
        prints.tracked_events[slot] += change
    else:
        prints.bucket_events[fingerprint % BUCKETS] += change


@inlined
def _slot_of(prints: Fingerprints, fingerprint: int) -> int:
    slot = -1
    for k in range(_MOST_TRACKED):
        slot = k if prints.tracked[k] == fingerprint else slot
    return slot


@kernel
def events_with(prints: Fingerprints, fingerprint: int) -> int:
    _catch_up(prints)
    slot = _slot_of(prints, fingerprint)
    return int(prints.tracked_events[slot if slot >= 0 else _track(prints, fingerprint)])


def busy_buckets(prints: Fingerprints, least: float) -> set[int]:
    """Every fingerprint that has so many events leaves one of these remainders by `BUCKETS`."""
    _proxy_events(prints)
    tracked = prints.tracked[prints.tracked_events >= least] % BUCKETS
    return {*tracked.tolist(), *(prints.bucket_events >= least).nonzero()[0].tolist()}


@inner
def _is_proxy(prints: Fingerprints, fingerprint: int, proxy_events: float) -> bool:
    if prints.workspace.is_remote:
        return fetch(prints.workspace.fetcher, IS_PROXY, fingerprint, proxy_events) > 0
    slot = _slot_of(prints, fingerprint)
    if slot < 0 and prints.bucket_events[fingerprint % BUCKETS] >= proxy_events:
        slot = _track(prints, fingerprint)
    return bool(slot >= 0 and prints.tracked_events[slot] >= proxy_events)


@inner
def _track(prints: Fingerprints, fingerprint: int) -> int:
    """It takes the slot with the fewest events. This reads the logs whole, about once a proxy."""
    slot = events = 0
    for k in range(_MOST_TRACKED):
        slot = k if prints.tracked_events[k] < prints.tracked_events[slot] else slot
    for log in prints.ratings.log, prints.interactions.log:
        if log.has_fingerprint:
            for entry in range(log.length):
                events += log.fingerprint[entry] == fingerprint
            for entry in log.retired[: log.retired_length]:
                events -= log.fingerprint[entry] == fingerprint
    prints.bucket_events[prints.tracked[slot] % BUCKETS] += prints.tracked_events[slot]
    prints.bucket_events[fingerprint % BUCKETS] -= events
    prints.tracked[slot], prints.tracked_events[slot] = fingerprint, events
    return slot


@inlined
def _fingerprint_of(workspace: Workspace, is_rating: bool, entry: int) -> int:
    """A rating with none has that of the purchase which verifies it: only there is a card known."""
    ratings, interactions = workspace.ratings.log, workspace.interactions.log
    if is_rating and ratings.has_fingerprint and ratings.fingerprint[entry]:
        return int(ratings.fingerprint[entry])
    if not interactions.has_fingerprint:
        return 0
    interaction = purchase_behind(workspace, entry) if is_rating else int(entry)
    return int(interactions.fingerprint[interaction]) if interaction >= 0 else 0


@inner
def mark_shared(
    prints: Fingerprints, are_ratings: bool, item: int, entries: Codes, marks: Flags
) -> None:
    """Of the item's newest entries, mark all but the newest with each fingerprint."""
    workspace, proxy_events, size, all_differ = prints.workspace, _proxy_events(prints), 2, True
    while size < 2 * len(entries):
        size *= 2
    seen = prints.seen[:size]
    seen[:] = 0
    for k in range(len(entries) - 1, -1, -1):
        fingerprint = _fingerprint_of(workspace, are_ratings, entries[k])
        if not fingerprint:
            continue
        slot = fingerprint & (size - 1)
        while seen[slot] and seen[slot] != fingerprint:
            slot = (slot + 1) & (size - 1)
        if seen[slot]:
            all_differ = False
            if marks[k] == KEPT and not _is_proxy(prints, fingerprint, proxy_events):
                marks[k] = SHARED
        seen[slot] = fingerprint
    if not are_ratings:
        prints.visitors_differ[item] = all_differ
        return
    # In a long history, the delete of any event may bring an older purchase within reach.
    for entry in entries:
        all_differ &= (
            workspace.interactions.by_user.size[workspace.ratings.log.user[entry]] <= READ_EVENTS
        )
    prints.raters_differ[item] = all_differ
