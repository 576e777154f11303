"""Writes the events' further fields beside their entries. A write with none only looks."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from ...stream.events import Interaction, Rating
from ...stream.extras import MAX_SEGMENTS
from ...stream.fingerprints import published_fingerprint, stored_fingerprint
from ...stream.mirror import plain_events
from ...stream.table import IdColumn, InteractionTable, Table, extras_of
from ...stream.values import shown
from ..data import Data
from ..hashing import segment_code
from ..tables.log import EXTRA_ENTRIES
from .changes import INTERACT, RATE, AnyEvents, Changes, Piece


class StoredExtras(NamedTuple):
    columns: dict[str, NDArray[Any]]
    """By name and change."""
    segments: dict[int, str]
    """Names by `segment_code`."""


def extras_in(data: Data, piece: Piece) -> StoredExtras:
    changes, given = piece.changes, piece.events
    if isinstance(given, list):
        events = plain_events(given) if piece.is_of_rows else given
        extras = extras_of([event for event in events if type(event) in (Rating, Interaction)])
    else:
        extras = given.extras
    stored = {}
    for name, column in extras.items():
        is_pair = (changes["kind"] == RATE) | (changes["kind"] == INTERACT)
        values = stored[name] = np.zeros(len(changes), EXTRA_ENTRIES[name][0])
        values[is_pair] = _as_stored(name, column, data.secret)
    names = extras["segment"].uses() if "segment" in extras else {}
    return StoredExtras(stored, {segment_code(name): name for name in names if name})


def record_extras(data: Data, changes: Changes, extras: StoredExtras) -> dict[str, NDArray[Any]]:
    """Call it once the changes are recorded. Returns the columns."""
    for name, values in extras.columns.items():
        for kind, log in (RATE, data.ratings.log), (INTERACT, data.interactions.log):
            rows = (changes["kind"] == kind) & (changes["entry"] > 0) & (values != 0)
            if rows.any():
                # No query sees these entries before the seal.
                getattr(log, name)[changes["entry"][rows] - 1] = values[rows]
                data.note_extra(log, name)
                if name == "segment":
                    _name_segments(
                        data, map(extras.segments.__getitem__, dict.fromkeys(values[rows].tolist()))
                    )
    return extras.columns


def _as_stored(name: str, column: Any, secret: bytes) -> NDArray[Any]:
    if not isinstance(column, IdColumn):
        return np.asarray(column)
    number_of = segment_code if name == "segment" else partial(stored_fingerprint, secret=secret)
    used, places = np.unique(column.codes, return_inverse=True)
    texts = map(column.names.__getitem__, used.tolist())
    return np.array([number_of(it) if it else 0 for it in texts], EXTRA_ENTRIES[name][0])[places]


def _name_segments(data: Data, names: Iterable[str]) -> None:
    """Past the limit, which a topic cannot be held to, a new segment stays without a name."""
    new = [name for name in names if segment_code(name) not in data.segments]
    if new := new[: MAX_SEGMENTS - len(data.segments)]:
        data.segments = data.segments | {segment_code(name): name for name in new}


def require_room_for_segments(data: Data, events: AnyEvents) -> None:
    names: dict[str, Any] = {}
    for event in events:
        if isinstance(event, InteractionTable) and "segment" in event.extras:
            names |= event.extras["segment"].uses()
        elif isinstance(event, Interaction) and event.segment:
            names[event.segment] = None
    new = [name for name in names if name and segment_code(name) not in data.segments]
    log = data.interactions.log
    has_them_all = log.length >= data.interactions.count  # A cluster's are on its shards.
    if has_them_all and len(new) + len(data.segments) > MAX_SEGMENTS:
        data.keep_segments_of(log.liveness(log.length, log.retired_length))
        new = [name for name in names if name and segment_code(name) not in data.segments]
    for name in new[MAX_SEGMENTS - len(data.segments) :]:
        raise ValueError(
            f"segment {shown(name)} is one too many: a model holds {MAX_SEGMENTS:,}. A segment is "
            "a large group, such as a country; leave out a field that holds something else"
        )


def with_published_fingerprints(event: Any, secret: bytes) -> Any:
    """An event or a table for a topic, whose readers could not match this state's own hashes."""
    if isinstance(event, Rating | Interaction) and event.fingerprint:
        published = published_fingerprint(event.fingerprint, secret)
        return msgspec.structs.replace(event, fingerprint=published)
    if isinstance(event, Table) and (given := event.extras.get("fingerprint")):
        names = IdColumn.merging([it and published_fingerprint(it, secret) for it in given.names])
        return replace(event, extras={**event.extras, "fingerprint": names[given.codes]})
    return event
