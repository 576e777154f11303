"""The three sources of direct trust between two users, and whom each links."""

from ...state.adjacency import others_of, total_size, values_of
from ...state.compile.jit import inlined, inner
from ...state.compile.struct import Codes, Floats, Struct, Values
from ...state.derived.rows import ABSENT
from ...state.derived.similarity import row_similarities, similarities
from ...state.derived.sums import overlap_at
from ...state.settings import TIE, UNIT
from ...state.state import State

STATED, SIMILARITY, ACCURACY = range(3)


class Edges(Struct):
    """The edges from one truster: the first `count` of `trustee` and the three arrays after it."""

    state: State
    kind: int

    count: int
    trustee: Codes
    trust: Floats
    confidence: Floats
    shared: Values
    """How many items both rated; 1 for a statement."""

    error: Floats
    overlap: Values
    """Both by user, and zero between calls."""

    def __init__(self, state: State, kind: int) -> None:
        self.state, self.kind = state, kind

    def fit(self, users: int) -> None:
        self.allocate(users + 1, "trustee", "trust", "confidence", "shared", "error", "overlap")


@inner
def find_edges(edges: Edges, truster: int, wanted: Codes) -> None:
    """Find at least the edges to the wanted users; every edge if none is named."""
    state = edges.state
    edges.count = 0
    if edges.kind == STATED:
        _stated(edges, truster)
    elif edges.kind == SIMILARITY:
        _similar(edges, truster, wanted)
    else:
        by_user, by_item = state.ratings.by_left, state.ratings.by_right
        through_items = total_size(by_item, others_of(by_user, truster))
        if 0 < total_size(by_user, wanted) < through_items:
            _accurate_among(edges, truster, wanted)
        else:
            _accurate(edges, truster)


@inner
def _stated(edges: Edges, truster: int) -> None:
    """A statement's value is its confidence, so that values multiply along a path."""
    statements = edges.state.trust.by_left
    trustees, values = others_of(statements, truster), values_of(statements, truster)
    for k in range(len(trustees)):
        edges.trustee[k], edges.confidence[k] = trustees[k], values[k] / UNIT
        edges.trust[k], edges.shared[k] = 1.0, 1
    edges.count = len(trustees)


@inlined
def _link(edges: Edges, trustee: int, trust: float, shared: int, rated: int) -> None:
    """Keep an edge that rests on enough of the truster's `rated` items and says something."""
    k = edges.count
    edges.trustee[k], edges.trust[k], edges.shared[k] = trustee, trust, shared
    edges.confidence[k] = shared / rated
    edges.count = k + ((shared >= edges.state.min_overlap) & (abs(trust) > TIE))


@inner
def _similar(edges: Edges, truster: int, wanted: Codes) -> None:
    state, trust, shared = edges.state, edges.trust, edges.shared
    rated = state.ratings.by_left.size[truster]
    if len(wanted):
        similarities(state.user_rows, truster, wanted, state.min_overlap, 0, trust, shared)
        for k in range(len(wanted)):
            _link(edges, wanted[k], trust[k], shared[k], rated)
    else:
        users, sums = row_similarities(state.user_rows, truster, state.min_overlap, trust)
        for slot in range(len(users)):
            _link(edges, users[slot], trust[slot], overlap_at(sums, slot), rated)


@inlined
def _accuracy(state: State, error: float, shared: int) -> float:
    """One minus the mean of |d(a,i) - d(b,i)| over the shared items, as a share of the scale."""
    return 1 - error / (max(shared, 1) * (state.high - state.low))


@inner
def _accurate(edges: Edges, truster: int) -> None:
    """Reads the lists of the truster's items."""
    state, error, overlap, met = edges.state, edges.error, edges.overlap, edges.trustee
    by_user, by_item = state.ratings.by_left, state.ratings.by_right
    items, own, mean = others_of(by_user, truster), values_of(by_user, truster), by_user.mean
    count = 0
    for j in range(len(items)):
        deviation = own[j] - mean[truster]
        raters, values = others_of(by_item, items[j]), values_of(by_item, items[j])
        for k in range(len(raters)):
            rater = raters[k]
            met[count] = rater
            count += overlap[rater] == 0
            overlap[rater] += 1
            error[rater] += abs(values[k] - mean[rater] - deviation)
    for k in range(count):
        rater = met[k]
        shared = overlap[rater]
        _link(edges, rater, _accuracy(state, error[rater], shared), shared, len(items))
        error[rater], overlap[rater] = 0.0, 0


@inner
def _accurate_among(edges: Edges, truster: int, wanted: Codes) -> None:
    """Reads the lists of the wanted users."""
    state = edges.state
    by_user, probe = state.ratings.by_left, state.user_rows.probe
    items, own = others_of(by_user, truster), values_of(by_user, truster)
    for j in range(len(items)):
        probe[items[j]] = own[j]
    for user in wanted:
        theirs, values = others_of(by_user, user), values_of(by_user, user)
        offset, error, shared = by_user.mean[truster] - by_user.mean[user], 0.0, 0
        for k in range(len(theirs)):
            is_shared = probe[theirs[k]] != ABSENT
            error += is_shared * abs(values[k] + offset - probe[theirs[k]])
            shared += is_shared
        _link(edges, user, _accuracy(state, error, shared), shared, len(items))
    for j in range(len(items)):
        probe[items[j]] = ABSENT
