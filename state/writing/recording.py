"""The one way in: events become changes, and each is judged and takes its effect."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ...stream.events import Event, dated_at
from ...stream.table import InteractionTable, Table
from ..data import Data
from ..tables.markers import Markers
from .changes import (
    DELETE_ACTION,
    DELETE_PAIR,
    DESCRIBE,
    EXPIRED,
    FORGET,
    INTERACT,
    KEEP_DOCUMENT,
    QUEUED_FIELDS,
    STORED,
    SUPERSEDED,
    TRUNCATE,
    AnyEvents,
    Changes,
    Piece,
    changes_of_queue,
    encoded_lone,
    pieces_of,
)
from .descriptions import record_descriptions
from .effects import record_events, record_lone, reserve
from .extra_columns import extras_in, record_extras, with_published_fingerprints
from .merging import follow_merges, put_forgets_after_merges, record_merges
from .table_rows import record_rows

# Superseded, these still remove whatever is older than they are.
_REMOVE_MANY = (DELETE_ACTION, DELETE_PAIR, FORGET)
_MARKS_A_CHANGE = 4
_DESCRIPTIONS = frozenset((DESCRIBE, KEEP_DOCUMENT, TRUNCATE))


class Dated(NamedTuple):
    events: list[Event | Table]
    outcomes: list[int]
    """How many of those that were sent are stored, superseded, repeated and expired."""


Record = Callable[[Data, AnyEvents, int, float], Iterable[Piece]]
RecordSome = Callable[[Data, Changes, float], int]
"""A kernel that records changes, and returns how many there was room for."""


def record(data: Data, events: AnyEvents, partition: int, now: float) -> Iterator[Piece]:
    """Write the logs and markers, and yield each piece with its times and outcomes."""
    for piece in pieces_of(data, events, partition):
        _record_piece(data, piece, now)
        record_details(data, piece, now)
        yield piece


def record_details(data: Data, piece: Piece, now: float) -> None:
    """What no kernel can: items, documents and merges."""
    if isinstance(piece.events, list):
        kinds = piece.changes["kind"].tobytes()
        if not _DESCRIPTIONS.isdisjoint(kinds):
            record_descriptions(data, piece, now)
        if KEEP_DOCUMENT in kinds:
            record_merges(data, piece, now)


def record_queue(data: Data, queued: list[Any], space: Changes, since: float, now: float) -> None:
    """The events have waited `since` then. `space` has room for one change.

    River predicts before each event that it teaches. As columns, that step takes 52 µs and not 13.
    """
    if len(queued) == QUEUED_FIELDS and not (data.merges.count and data.merge_role_of(queued[0])):
        encoded = encoded_lone(data, queued)
        data.resize()
        if record_lone(data, space, encoded, since, now):
            return
    data.queued_since = since
    _record_piece(data, Piece(changes_of_queue(data, queued), []), now)
    data.queued_since = np.inf


def _record_piece(data: Data, piece: Piece, now: float) -> None:
    if has_merges := data.merges.count and not data.is_dry_run:
        data.resize()
        put_forgets_after_merges(data, piece.changes, now)
    record_changes(data, piece.changes, now, record_rows if piece.is_of_rows else record_events)
    extras = {} if data.is_dry_run else record_extras(data, piece.changes, extras_in(data, piece))
    if has_merges:
        follow_merges(data, piece.changes, extras)


def record_changes(
    data: Data, changes: Changes, now: float, record_some: RecordSome = record_events
) -> None:
    data.resize()
    if data.is_dry_run:
        data.announced.reserve(_MARKS_A_CHANGE * len(changes))
    while (done := record_some(data, changes, now)) < len(changes):
        changes = changes[done:]
        reserve(data, changes, now)


@contextmanager
def without_effect(data: Data) -> Iterator[None]:
    data.is_dry_run = data.has_leftovers = True
    documents = data.documents
    try:
        yield
    finally:
        data.is_dry_run, data.announced, data.edited = False, Markers(), {}
        data.documents = documents


def dry_run(data: Data, events: AnyEvents, now: float, record: Record) -> Dated:
    """A service's intake: the events with the times under which every replica will take them.

    None takes effect. Those that would have none are left out, since on a compacted topic they
    would displace the newer record. Expired ones stay in, for a replica that keeps more days.
    """
    with without_effect(data):
        pieces = list(record(data, events, data.partition, now))
    kept: list[Event | Table] = []
    for changes, given, _ in pieces:
        is_kept = changes["outcome"] == STORED
        if isinstance(given, list):
            found = (changes[name].tolist() for name in ("kind", "time", "outcome"))
            for event, kind, time, outcome in zip(given, *found, strict=True):
                if outcome == STORED or (outcome == SUPERSEDED and kind in _REMOVE_MANY):
                    kept.append(dated_at(event, time))
        elif isinstance(given, InteractionTable) and given.ids and np.isnan(given.timestamps).any():
            rows = zip(given[is_kept], changes["time"][is_kept].tolist(), strict=True)
            kept += [dated_at(event, time) for event, time in rows]
        else:
            kept.append(replace(given, timestamps=changes["time"].copy())[is_kept])
    kept = [with_published_fingerprints(event, data.secret) for event in kept]
    return Dated(kept, _outcomes(data, [piece.changes for piece in pieces]))


def _outcomes(data: Data, pieces: list[Changes]) -> list[int]:
    counts, newest, added = np.zeros(EXPIRED + 1, int), data.interaction_clock, []
    for changes in pieces:
        counts += np.bincount(changes["outcome"], minlength=len(counts))
        added.append(
            changes["time"][(changes["kind"] == INTERACT) & (changes["outcome"] == STORED)]
        )
        newest = added[-1].max(initial=newest)
    counts[EXPIRED] = sum(np.count_nonzero(times < newest - data.keep_seconds) for times in added)
    counts[STORED] -= counts[EXPIRED]
    return list(counts.tolist())
