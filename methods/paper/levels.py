"""A producer's trust for an item, at the paper's three levels (equations 4 and 5)."""

import numpy as np

from ...state.compile.jit import inner, kernel
from ...state.compile.struct import Codes, Floats, Ints, Struct, Values
from ...state.derived.counters import pool_trust
from ...state.derived.rows import slot_of
from ...state.derived.similarity import row_similarities, similarities
from ...state.derived.sums import overlap_at
from ...state.reading.workspace import Workspace
from ...state.settings import TIE
from ...state.tables.adjacency import others_of
from ..names import TRUST_LEVELS

_TBCF = TRUST_LEVELS.index("tbcf")
_MEMO_LENGTH = 1 << 20


class TrustLevel(Struct):
    """Remembers each item's trust values until the next write, or until its memo is full."""

    workspace: Workspace
    level: int
    threshold: float
    """The least similarity of an item that trust is pooled over."""

    pool_size: int
    pool: Codes
    pool_similarity: Floats
    pool_overlap: Values

    memo: Floats
    memo_start: int
    memo_end: int
    memo_version: int
    memo_place: Ints
    """By item. Places only grow; those before `memo_start` are forgotten."""

    def __init__(self, workspace: Workspace, level: str) -> None:
        self.workspace, self.level = workspace, TRUST_LEVELS.index(level)
        self.threshold = workspace.settings.item_threshold - TIE if level == "itbcf" else -np.inf

    def resize(self, users: int, items: int) -> None:
        self.allocate(items, "pool", "pool_similarity", "pool_overlap")
        self.memo = np.empty(max(users, min(users * items, _MEMO_LENGTH)))
        self.memo_place = np.full(items, -1)

    def of_raters(self, item: int) -> Floats:
        values = np.empty(self.workspace.ratings.by_item.size[item])
        _fill_trust(self, item, values)
        return values

    def of_producer(self, producer: int, item: int) -> float:
        """The producer need not have rated the item."""
        workspace, by_user = self.workspace, self.workspace.ratings.by_user
        items = by_user.other[by_user.span(producer)]
        similarity, overlap = np.empty(len(items)), np.empty(len(items), np.int32)
        similarities(
            workspace.item_rows, item, items, workspace.min_overlap, 0, similarity, overlap
        )
        pool, value = items[(similarity >= self.threshold) | (items == item)], np.empty(1)
        producers = np.array([producer], np.uint32)
        pool_trust(workspace.counters, producers, pool, np.ones(len(pool), np.int32), value)
        return float(value[0])

    def pool_of(self, item: int) -> dict[int, float]:
        """The items that trust is pooled over, with their similarity to this one."""
        if self.level == _TBCF:
            return {item: 1.0}
        _find_pool(self, item)
        used = slice(self.pool_size)
        return dict(zip(self.pool[used].tolist(), self.pool_similarity[used].tolist(), strict=True))


@kernel
def _find_pool(trust: TrustLevel, item: int) -> None:
    """Fill the pool with N(item): the item, and those like it that share a rater with it."""
    workspace, pool, overlap = trust.workspace, trust.pool, trust.pool_overlap
    similarity, threshold, size = trust.pool_similarity, trust.threshold, 0
    ids, sums = row_similarities(workspace.item_rows, item, workspace.min_overlap, similarity)
    if workspace.ratings.by_item.size[item]:
        similarity[slot_of(workspace.item_rows, item)] = 1.0
    for slot in range(len(ids)):
        pool[np.uint64(size)] = slot
        size += similarity[slot] >= threshold
    trust.pool_size = 0
    for k in range(size):
        slot, kept = pool[k], trust.pool_size
        pool[kept], similarity[kept] = ids[slot], similarity[slot]
        overlap[kept] = overlap_at(sums, slot)
        trust.pool_size += overlap[kept] > 0


@inner
def trust_of_raters(trust: TrustLevel, item: int) -> Floats:
    """The trust of each rater of the item, in the order of its list."""
    workspace = trust.workspace
    raters = others_of(workspace.ratings.by_item, item)
    is_full = trust.memo_end - trust.memo_start + len(raters) > len(trust.memo)
    if trust.memo_version != workspace.version or is_full:
        trust.memo_start, trust.memo_version = trust.memo_end, workspace.version
    is_known = trust.memo_place[item] >= trust.memo_start
    if not is_known:
        trust.memo_place[item] = trust.memo_end
        trust.memo_end += len(raters) + 1
    start = trust.memo_place[item] - trust.memo_start
    values = trust.memo[start : start + len(raters)]
    if not is_known:
        _fill_trust(trust, item, values)
    return values


@kernel
def _fill_trust(trust: TrustLevel, item: int, values: Floats) -> None:
    """Writes in `values` the trust of each of the item's raters, from their counters."""
    raters = others_of(trust.workspace.ratings.by_item, item)
    if trust.level == _TBCF:
        trust.pool_size, trust.pool[0], trust.pool_overlap[0] = 1, item, len(raters)
    else:
        _find_pool(trust, item)
    pool_trust(
        trust.workspace.counters, raters, trust.pool[: trust.pool_size], trust.pool_overlap, values
    )
