"""The paper's co-rating sums and correct/total counters, added up over the shards."""

import numpy as np

from ..state.compile.struct import Floats
from ..state.derived.sums import WIDE
from . import shard_reads
from .remote_workspace import RemoteWorkspace


def row_of_sums(side: str, workspace: RemoteWorkspace, owner: int, _: float) -> int:
    """Open the row of one of the "users" or "items", as the spare row. Returns its length."""
    if workspace.fetched.get(side, (None,))[0] != owner:
        workspace.fetched[side] = owner, _fetch_row(side, workspace, owner)
    return int(workspace.fetched[side][1])


def _fetch_row(side: str, workspace: RemoteWorkspace, owner: int) -> int:
    is_by_user = side == "users"
    rows = workspace.user_rows if is_by_user else workspace.item_rows
    span = rows.own.span(owner)
    links, values = rows.own.other[span], rows.own.value[span]
    held = workspace.held_by_shard("items" if is_by_user else "users", links)
    args = {shard: (is_by_user, theirs, values[at]) for shard, (at, theirs) in held.items()}
    parts = [
        (getattr(workspace.facts[shard], side).front_codes(partners), words)
        for shard, (partners, words) in workspace.ask(shard_reads.row_of_sums, args).items()
    ]
    ids = np.unique(np.concatenate([links[:0], *(partners for partners, _ in parts)]))
    rows.base += len(rows.position)
    rows.spare_ids[: len(ids)], rows.position[ids] = ids, rows.base + np.arange(len(ids))
    sums = rows.spare_words[: WIDE * len(ids)].reshape(-1, WIDE)
    sums[:] = 0
    for partners, words in parts:
        sums[rows.position[partners] - rows.base] += words
    return len(ids)


def pooled_counters(workspace: RemoteWorkspace, count: int, _: float) -> int:
    """Fill `Counters.pooled`, for the producers and items that `pool_trust` has left there."""
    counters = workspace.counters
    producers, items = counters.singled[:count], np.flatnonzero(counters.wanted).astype(np.uint32)
    overlaps = counters.wanted[items]
    counters.wanted[items], counters.pooled[producers] = 0, 0
    users = workspace.held_by_shard("users", producers)
    args = {
        shard: (users[shard][1], theirs, overlaps[rows], _means_for(workspace, shard))
        for shard, (rows, theirs) in workspace.held_by_shard("items", items).items()
        if shard in users
    }
    for shard, pooled in workspace.ask(shard_reads.pooled_counters, args).items():
        counters.pooled[producers[users[shard][0]]] += pooled
    return 0


def _means_for(workspace: RemoteWorkspace, shard: int) -> Floats | None:
    """The users' means by the shard's codes; None if it has had them since the last write."""
    if ("means", shard) in workspace.fetched:
        return None
    workspace.fetched["means", shard], users = True, workspace.facts[shard].users
    codes = users.front_codes(np.arange(len(users.to_front), dtype=np.uint32))
    return workspace.ratings.by_user.mean.take(codes, mode="clip")
