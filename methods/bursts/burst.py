"""The bursts found in one item's list, each as a description that its members fit."""

import math

from ...state.compile.jit import inlined, inner
from ...state.compile.struct import Floats, Struct
from ...state.reading.workspace import Workspace
from ...state.tables.adjacency import entries_of
from ...state.tables.pairs import Pairs
from .stretches import MOST_ROWS

FLOOD = 4_096
"""So many of an item's newest users are judged one by one. Of a larger burst nobody is kept."""
KEPT, IN_BURST, SHARED, UNVERIFIED, SUSPECT = range(5)
"""The marks that say why one of an item's users is withheld."""
LEAST_WITHHELD = 3
MOST_BURSTS = MOST_ROWS // LEAST_WITHHELD + 1


class Bursts(Struct):
    """The arrays are by burst. The place after the last is that of one still being judged."""

    workspace: Workspace
    count: int
    start: Floats
    end: Floats
    side: Floats
    threshold: Floats
    """Members rate at or above it if `side` is 1, at or below it if -1, and anyhow if 0."""
    joined_from: Floats
    joined_to: Floats
    trust: Floats
    cutoff: Floats
    """The first members, a share `trust` of them, count. From this time on they are withheld."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.allocate(MOST_BURSTS, "start", "end", "side", "threshold")
        self.allocate(MOST_BURSTS, "joined_from", "joined_to", "trust", "cutoff")


@inlined
def _first_time(pairs: Pairs, user: int) -> float:
    entries = entries_of(pairs.by_user, user)
    return float(pairs.log.time[entries[0]]) if len(entries) else math.inf


@inner
def joined_at(workspace: Workspace, user: int) -> float:
    """The time of the user's oldest current rating or interaction."""
    return min(_first_time(workspace.ratings, user), _first_time(workspace.interactions, user))


@inlined
def takes_side(bursts: Bursts, burst: int, value: float) -> bool:
    return bool(bursts.side[burst] * (value - bursts.threshold[burst]) >= 0)


@inner
def is_member(bursts: Bursts, burst: int, user: int, time: float, value: float) -> bool:
    if not (bursts.start[burst] <= time <= bursts.end[burst] and takes_side(bursts, burst, value)):
        return False
    joined = joined_at(bursts.workspace, user)
    return bool(bursts.joined_from[burst] <= joined <= bursts.joined_to[burst])


@inner
def holders_before(pairs: Pairs, item: int, time: float, or_at: bool) -> int:
    entries, times = entries_of(pairs.by_item, item), pairs.log.time
    low, high = 0, len(entries)
    while low < high:
        middle = (low + high) // 2
        if times[entries[middle]] < time or (or_at and times[entries[middle]] == time):
            low = middle + 1
        else:
            high = middle
    return low
