"""Accounts that share a fingerprint count for an item as one, unless it is a proxy's."""

import logging

import numpy as np

from ...state.compile.jit import inlined, inner, kernel
from ...state.compile.struct import Codes, Flags, Ints, Struct
from ...state.derived.cursor import Cursor, move_to_end, newly_retired
from ...state.reading.workspace import Workspace
from ...state.tables.log import Log
from .burst import FLOOD, KEPT, SHARED

# A proxy has this share of all current events, and at least so many.
_PROXY_SHARE, _LEAST_PROXY_EVENTS = 0.2, 100
_BUCKETS = 2**16


class Fingerprints(Struct):
    workspace: Workspace
    ratings: Cursor
    interactions: Cursor
    events: Ints
    """By a fingerprint's low bits. The few that share them add little to a proxy's share."""
    seen: Ints
    """Scratch: a hash table of one item's fingerprints."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.ratings = Cursor(workspace.ratings.log)
        self.interactions = Cursor(workspace.interactions.log)
        self.logged: list[int] = []
        self.allocate(_BUCKETS, "events")
        self.allocate(2 * FLOOD, "seen")


def warn_of_proxies(workspace: Workspace) -> None:
    """Log the fingerprints that are ignored, if they are not those that were last logged."""
    prints = workspace.derived(Fingerprints)
    proxies = np.flatnonzero(prints.events >= _count_events(prints)).tolist()
    if proxies and proxies != prints.logged:
        total = workspace.ratings.count + workspace.interactions.count
        logging.getLogger("trustream").warning(
            "Ignoring %d fingerprint(s) with %.0f%% of all events: a proxy's address, perhaps."
            " Send the visitor's own.",
            len(proxies),
            100 * prints.events[proxies].sum() / total,
        )
    prints.logged = proxies


@kernel
def _count_events(prints: Fingerprints) -> float:
    """Bring `events` up to the logs. Returns how many make a proxy."""
    for cursor in prints.ratings, prints.interactions:
        if cursor.log.has_fingerprint:
            for entry in range(cursor.seen, cursor.log.length):
                _count(prints, cursor.log.fingerprint[entry], 1)
            for entry in newly_retired(cursor):
                _count(prints, cursor.log.fingerprint[entry], -1)
            move_to_end(cursor)
    total = prints.workspace.ratings.count + prints.workspace.interactions.count
    return float(max(_PROXY_SHARE * total, _LEAST_PROXY_EVENTS))


@inlined
def _count(prints: Fingerprints, fingerprint: int, change: int) -> None:
    prints.events[fingerprint % _BUCKETS] += change * (fingerprint != 0)


@inner
def mark_shared(prints: Fingerprints, log: Log, entries: Codes, marks: Flags) -> bool:
    """Mark all but the newest of the entries with one fingerprint.

    Returns whether any fingerprint occurs twice, be it a proxy's.
    """
    proxy_events, size, has_repeats = _count_events(prints), 2, False
    while size < 2 * len(entries):
        size *= 2
    seen = prints.seen[:size]
    seen[:] = 0
    for k in range(len(entries) - 1, -1, -1):
        fingerprint = log.fingerprint[entries[k]]
        if not fingerprint:
            continue
        slot = fingerprint & (size - 1)
        while seen[slot] and seen[slot] != fingerprint:
            slot = (slot + 1) & (size - 1)
        if seen[slot]:
            has_repeats = True
            if marks[k] == KEPT and prints.events[fingerprint % _BUCKETS] < proxy_events:
                marks[k] = SHARED
        seen[slot] = fingerprint
    return has_repeats
