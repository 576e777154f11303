"""Splitting a stored state over another number of shards, or joining it for one machine.

It needs no Ray, and holds one old shard and one new one in memory at a time.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np

from ..state.data import MARKERS, Data
from ..state.hashing import id_hashes
from ..state.settings import Settings
from ..state.state import State
from ..state.storage import store
from ..state.storage.blocks import all_blocks, restore
from ..state.storage.database import Database, require_no_state
from ..state.storage.overview import CLUSTER, SHARD, read_overview
from ..state.tables.markers import MARKER, Markers
from ..state.writing.changes import action_code
from ..state.writing.compaction import copy_entries
from ..state.writing.sealing import seal, seal_new
from .directory import Directory
from .folders import Commit, last_commit
from .layout import shard_folder
from .parcels import owners_of, with_actions
from .reports import report_of
from .shard import ShardState, new_state

_PIECE = 1 << 18


def reshard(folder: Path, destination: Path, shards: int) -> None:
    """One shard is the state of one machine."""
    with ExitStack() as stack:
        new = stack.enter_context(closing(Database(destination, write=True)))
        require_no_state(new)
        if CLUSTER in read_overview(folder).origin:
            commit = stack.enter_context(last_commit(folder))
            front = restore(commit.front.read, {})[0]
            state = _resharded(front, lambda: _shards_of(commit, front), destination, shards)
        else:
            front = store.load(folder, {})
            state = _resharded(front, lambda: [front.data], destination, shards)
        new.write(all_blocks(state))


def _shards_of(commit: Commit, front: State) -> Iterator[Data]:
    for shard, database in enumerate(commit.shards):
        state = (
            ShardState.of(restore(database.read, {})[0])
            if database
            else new_state(front.settings, front.data.secret)
        )
        state.take(parcel for parcel in commit.parcels if parcel.shard == shard)
        yield state.data


def _resharded(
    front: State, sources: Callable[[], Iterable[Data]], destination: Path, shards: int
) -> State:
    """It stores the shards, and returns the state for the folder itself."""
    origin = {name: value for name, value in front.origin.items() if name != CLUSTER}
    data = _with_all_but_pairs(front.data)
    if shards == 1:
        _add_pairs(data, sources(), 0, 1)
        state = _state_of(data, front.settings, origin)
    else:
        reports = []
        for shard in range(shards):
            _add_pairs(part := _empty_like(front.data), sources(), shard, shards)
            store.save(
                _state_of(part, front.settings, {SHARD: 0}), shard_folder(destination, shard)
            )
            reports.append(report_of(part, None, True))
        state = _state_of(data, front.settings, origin | {CLUSTER: {"shards": shards, "writes": 0}})
        Directory(data, shards).follow(reports)  # For the totals that `status` shows.
        seal(data, state.readers)
    state.rejects = front.rejects
    return state


def _state_of(data: Data, settings: Settings, origin: dict[str, Any]) -> State:
    data.resize()
    for lister in data.listers:
        lister.pairs.log.index(np.empty(0, np.uint32))
    seal_new(data)
    state = State(settings, data)
    state.origin = origin
    return state


def _empty_like(front: Data) -> Data:
    data = Data(front.secret)
    data.clock, data.interaction_clock = front.clock, front.interaction_clock
    data.partition = front.partition
    _add_markers(data, front)
    for key, identity in front.merges.identities().items():
        data.merges[key] = identity._replace(hidden=())
    return data


def _with_all_but_pairs(front: Data) -> Data:
    data = _empty_like(front)
    data.documents = front.documents
    for item, details in front.catalogue.details.items():
        data.edited[data.items.add(front.items.names[item])] = details
    _add_entries(data, front, "trust", 0, 1)
    return data


def _add_pairs(data: Data, sources: Iterable[Data], shard: int, shards: int) -> None:
    """The ratings and interactions that belong to this one of so many shards."""
    for source in sources:
        for name in "ratings", "interactions":
            _add_entries(data, source, name, shard, shards)
        _add_markers(data, source)
        data.segments = data.segments | source.segments
        for key, identity in source.merges.identities().items():
            owners = owners_of(id_hashes([sent.item for sent in identity.hidden]), shards)
            if own := list(compress(identity.hidden, owners == shard)):
                known = data.merges[key]
                data.merges[key] = known._replace(name=identity.name, hidden=(*known.hidden, *own))
    data.keep_segments_of(np.ones(data.interactions.log.length, np.bool_))


def _add_markers(data: Data, source: Data) -> None:
    """A marker does not say which item it is about, so every shard gets all."""
    for name in MARKERS:
        both = np.concatenate([getattr(it, name).current() for it in (data, source)], dtype=MARKER)
        setattr(data, name, Markers(Markers(np.sort(both, order=["time", "partition"])).current()))


def _add_entries(data: Data, source: Data, name: str, shard: int, shards: int) -> None:
    old, log = getattr(source, name).log, getattr(data, name).log
    entries = np.flatnonzero(old.liveness(old.length, old.retired_length))
    others, old_others = (
        (data.users, source.users) if old.is_between_users else (data.items, source.items)
    )
    if shards > 1:
        entries = entries[owners_of(source.item_hash[old.item[entries]], shards) == shard]
    data.reserve(**{name: len(entries) + 1})
    actions = np.array(
        [action_code(data, it) if it and old.accumulates else 0 for it in source.actions.names]
    )
    for start in range(0, len(entries), _PIECE):
        first = log.length
        copy_entries(old, log, entries[start : start + _PIECE])
        new = slice(first, log.length)
        log.user[new] = data.users.add_column(source.users.column(log.user[new]))
        log.item[new] = others.add_column(old_others.column(log.item[new]))
        if log.accumulates:
            log.value[new] = with_actions(log.value[new], actions)
