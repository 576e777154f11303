"""What one machine finds by passing over its log. Here each shard does, and the parts are joined.

Importing this registers them for a `RemoteWorkspace`.
"""

from dataclasses import fields, replace
from typing import Any

import numpy as np

from ..methods import inspection
from ..methods.lists.fetch.reader import Reader
from ..methods.lists.fetch.windows import Window, new_window
from ..methods.lists.rules.bought import has_events
from ..methods.lists.segments import MOST_EVENTS, Counts, Segment, new_segment
from ..methods.method import Method, new_method
from ..methods.names import SOCIAL_METHODS
from ..methods.shelves.outcomes import Outcomes, outcomes_between
from ..stream.table import IdColumn, Table
from . import shard_reads
from .remote_workspace import RemoteWorkspace


class _ShardedWindow(Window, like_parent=True):
    def _count(self, start: float, end: float) -> None:
        workspace, before = self.workspace, self.counts.copy()
        assert isinstance(workspace, RemoteWorkspace)
        parts = workspace.ask_all(shard_reads.window_counts, self.span, end)
        self.start, self.end, self.counts[:] = start, end, 0
        for facts, (items, counts) in zip(workspace.facts, parts, strict=True):
            self.counts[facts.items.front_codes(items)] = counts
        changed = np.flatnonzero(self.counts != before)
        self.stale, self.stale_item[: len(changed)] = len(changed), changed


class _ShardedSegment(Segment):
    _workspace: RemoteWorkspace

    def events(self) -> int:
        """As of the last `counts`."""
        return self._size

    def counts(self, start: float, end: float) -> Counts:
        workspace, key = self._workspace, (Segment, self.name)
        if workspace.fetched.get(key, (None,))[0] != (start, end):
            workspace.fetched[key] = (start, end), self._fetch(start, end)
        counts: Counts = workspace.fetched[key][1]
        return counts

    def _fetch(self, start: float, end: float) -> Counts:
        """The first round finds where the newest events begin, and the second counts them."""
        workspace = self._workspace
        answers = workspace.ask_all(shard_reads.segment_times, self.name, start, end)
        parts, cuts, sizes = zip(*answers, strict=True)
        times, start, self._size = np.sort(np.concatenate(parts)), max(start, *cuts), sum(sizes)
        if len(times) > MOST_EVENTS:
            start = max(start, float(np.nextafter(times[-MOST_EVENTS], -np.inf)))
        counted = workspace.ask_all(shard_reads.segment_counts, self.name, start, end)
        pairs = zip(workspace.facts, counted, strict=True)
        items = np.concatenate([facts.items.front_codes(part.items) for facts, part in pairs])
        order, users = items.argsort(), np.concatenate([part.users for part in counted])
        return Counts(items[order], users[order], start, end)


new_window.register(RemoteWorkspace, _ShardedWindow)
new_segment.register(RemoteWorkspace, _ShardedSegment)


@has_events.register
def _has_events(workspace: RemoteWorkspace, groups: int) -> bool:
    return bool(
        (workspace.derived(Reader).interactions.group[workspace.used_actions] & groups).any()
    )


@outcomes_between.register
def _outcomes(workspace: RemoteWorkspace, start: float, end: float, goal: str) -> Outcomes:
    parts = workspace.ask_all(shard_reads.outcomes, start, end, goal)
    pairs = zip(workspace.facts, parts, strict=True)
    users = np.concatenate([facts.users.front_codes(part.users) for facts, part in pairs])
    first_times = np.concatenate([part.first_times for part in parts])
    hashes, converted, revenue = map(
        np.concatenate, zip(*(it.outcomes for it in parts), strict=True)
    )
    order = np.lexsort((hashes, first_times, users))
    _, firsts, places = np.unique(users[order], return_index=True, return_inverse=True)
    return Outcomes(
        hashes[order[firsts]],
        np.bincount(places, converted[order]) > 0,
        np.bincount(places, revenue[order]).astype(np.float64),
    )


def require_served(method: str) -> None:
    if method in SOCIAL_METHODS:
        raise ValueError(f"method {method} passes over all ratings, and does not run on a cluster")


@new_method.register
def _new_method(workspace: RemoteWorkspace, name: str) -> Method:
    require_served(name)
    return new_method.dispatch(object)(workspace, name)


@inspection.current_ratings.register
def _current_ratings(workspace: RemoteWorkspace) -> Any:
    return _joined(workspace.ask_all(inspection.current_ratings))


@inspection.current_interactions.register
def _current_interactions(workspace: RemoteWorkspace) -> Any:
    return _joined(workspace.ask_all(inspection.current_interactions))


def _joined(tables: list[Table]) -> Table:
    """In order of time."""

    def column(parts: list[Any]) -> Any:
        """A table that lacks a further field has None for it."""
        model = next(part for part in parts if part is not None)
        blanks = (np.zeros(len(table), np.int32) for table in tables)
        pairs = list(zip(parts, blanks, strict=True))
        if isinstance(model, IdColumn):
            return IdColumn.merging(
                [name for it, blank in pairs for name in it or [""] * len(blank)]
            )
        return np.concatenate(
            [blank.astype(model.dtype) if it is None else it for it, blank in pairs]
        )

    first, extras = tables[0], {name for table in tables for name in table.extras}
    names = [it.name for it in fields(first) if it.name not in ("ids", "undated", "extras")]
    whole: Table = replace(
        first,
        **{name: column([getattr(table, name) for table in tables]) for name in names},
        extras={name: column([table.extras.get(name) for table in tables]) for name in extras},
    )
    return whole[whole.timestamps.argsort(kind="stable")]
