"""A fit's view of a cluster: each shard turns a copy of its snapshot back, and reports the change.

Importing this registers it for a `RemoteWorkspace`.
"""

from typing import Any

import numpy as np

from ..methods.lists.fetch.past import Entries, Past, newest_times, past_of
from ..state.compile.struct import Codes, Floats
from ..state.tables.pairs import Pairs
from . import shard_reads
from .directory import take_changes
from .remote_workspace import RemoteWorkspace
from .reports import kinds_of


class RemotePast(Past):
    _workspace: RemoteWorkspace

    def __init__(self, workspace: RemoteWorkspace, reach: int, until: float) -> None:
        workspace.discard()
        self._workspace, self._found_at = workspace, [-1]
        workspace.shards.copy_snapshot(workspace.snapshots)
        self._follow(workspace.ask_all(shard_reads.start_past, reach, until))

    @property
    def newest(self) -> list[Entries]:  # type: ignore[override]
        workspace = self._workspace
        if self._found_at != (
            now := [workspace.version, *(it.clearings for it in workspace.caches)]
        ):
            self._found_at, self._newest = now, list(map(self._within_reach, range(2)))
        return self._newest

    def rewind(self, time: float) -> None:
        if any(pairs.log.newest >= time for pairs in kinds_of(self._workspace)):
            self._follow(self._workspace.ask_all(shard_reads.rewind, time))

    def hide(self, pairs: Pairs, entries: Codes) -> None:
        workspace, kind = self._workspace, kinds_of(self._workspace).index(pairs)
        shards, theirs = workspace.caches[kind].on_shards(entries)
        args = {shard: (kind, theirs[shards == shard]) for shard in range(len(workspace.facts))}
        self._follow(list(workspace.ask(shard_reads.hide, args).values()))

    def _follow(self, changes: list[Any]) -> None:
        workspace = self._workspace
        workspace.facts, touched = take_changes(workspace, workspace.facts, changes)
        for kind, users, items in touched:
            workspace.caches[kind].note_changed(users, items)
        workspace.forget_fetched()
        workspace.version += 1

    def _within_reach(self, kind: int) -> Entries:
        workspace, cache = self._workspace, self._workspace.caches[kind]
        parts = workspace.ask_all(shard_reads.within_reach, kind)
        columns = cache.joined(workspace.facts, dict(enumerate(parts)))
        times, since = columns["time"], _whole_since(workspace, kind, [it["time"] for it in parts])
        order = times.argsort(kind="stable")[np.count_nonzero(times < since) :]
        return Entries(cache.add(columns, order), times[order])


past_of.register(RemoteWorkspace, RemotePast)


@newest_times.register
def _newest_times(workspace: RemoteWorkspace, count: int) -> Floats:
    by_kind, kept = zip(*workspace.ask_all(shard_reads.newest_times, count), strict=True), []
    for kind, parts in enumerate(by_kind):
        times = np.concatenate(parts)
        kept.append(times[times >= _whole_since(workspace, kind, list(parts))])
    return np.sort(np.concatenate(kept))


def _whole_since(workspace: RemoteWorkspace, kind: int, newest: list[Floats]) -> float:
    """From which time on the shards' newest events, in order, are all that there are."""
    pairs = zip(workspace.facts, newest, strict=True)
    cut_short = (times for facts, times in pairs if len(times) < facts.totals[kind].count)
    return max((float(times[0]) for times in cut_short if len(times)), default=-np.inf)
