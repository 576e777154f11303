"""The three sources of direct trust between two users, and whom each links."""

import sys

from ...state.compile.jit import inlined, inner
from ...state.compile.struct import Codes, Floats, Struct, Values
from ...state.derived.rows import ABSENT
from ...state.derived.similarity import profile_similarities, row_similarities
from ...state.derived.sums import overlap_at
from ...state.reading.profile import Profile, items_of, values_in
from ...state.reading.workspace import Workspace
from ...state.settings import TIE, UNIT
from ...state.tables.adjacency import others_of, total_size, values_of

STATED, SIMILARITY, ACCURACY = range(3)


class Edges(Struct):
    """The edges from one truster: the first `count` of `trustee` and the three arrays after it."""

    workspace: Workspace
    kind: int
    most_statements: int
    """Only this many of a truster's newest statements are edges."""

    count: int
    trustee: Codes
    trust: Floats
    confidence: Floats
    shared: Values
    """How many items both rated; 1 for a statement."""

    error: Floats
    overlap: Values
    """Both by user, and zero between calls."""

    def __init__(self, workspace: Workspace, kind: int) -> None:
        self.workspace, self.kind, self.most_statements = workspace, kind, sys.maxsize

    def resize(self, users: int) -> None:
        self.allocate(users + 1, "trustee", "trust", "confidence", "shared", "error", "overlap")


@inner
def find_edges(edges: Edges, truster: Profile, wanted: Codes) -> None:
    """Find at least the edges to the wanted users; every edge if none is named."""
    workspace = edges.workspace
    edges.count = 0
    if edges.kind == STATED:
        _stated(edges, truster)
    elif edges.kind == SIMILARITY:
        _similar(edges, truster, wanted)
    else:
        by_user, by_item = workspace.ratings.by_user, workspace.ratings.by_item
        through_items = total_size(by_item, items_of(truster.ratings))
        if 0 < total_size(by_user, wanted) < through_items:
            _accurate_among(edges, truster, wanted)
        else:
            _accurate(edges, truster)


@inlined
def statements_of(edges: Edges, user: int) -> tuple[Codes, Values]:
    """The trustees and values of the user's statements that are edges."""
    statements = edges.workspace.trust.by_user
    first = max(int(statements.size[user]) - edges.most_statements, 0)
    return others_of(statements, user)[first:], values_of(statements, user)[first:]


@inner
def _stated(edges: Edges, truster: Profile) -> None:
    """A statement's value is its confidence, so that values multiply along a path."""
    trustees, values = statements_of(edges, truster.user)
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
    edges.count = k + ((shared >= edges.workspace.min_overlap) & (abs(trust) > TIE))


@inner
def _similar(edges: Edges, truster: Profile, wanted: Codes) -> None:
    workspace, trust, shared = edges.workspace, edges.trust, edges.shared
    rated = truster.ratings.size
    if not len(wanted) and not truster.has_stored_ratings:
        wanted = workspace.user_rows.every_id  # A visitor has no row.
    if len(wanted):
        profile_similarities(
            workspace.user_rows, truster, wanted, workspace.min_overlap, 0, trust, shared
        )
        for k in range(len(wanted)):
            _link(edges, wanted[k], trust[k], shared[k], rated)
    else:
        users, sums = row_similarities(
            workspace.user_rows, truster.user, workspace.min_overlap, trust
        )
        for slot in range(len(users)):
            _link(edges, users[slot], trust[slot], overlap_at(sums, slot), rated)


@inlined
def _accuracy(workspace: Workspace, error: float, shared: int) -> float:
    """One minus the mean of |d(a,i) - d(b,i)| over the shared items, as a share of the scale."""
    return 1 - error / (max(shared, 1) * (workspace.high - workspace.low))


@inner
def _accurate(edges: Edges, truster: Profile) -> None:
    """Reads the lists of the truster's items."""
    workspace, error, overlap, met = edges.workspace, edges.error, edges.overlap, edges.trustee
    by_user, by_item = workspace.ratings.by_user, workspace.ratings.by_item
    items, own, mean = items_of(truster.ratings), values_in(truster.ratings), by_user.mean
    count = 0
    for j in range(len(items)):
        deviation = own[j] - truster.ratings.mean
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
        _link(edges, rater, _accuracy(workspace, error[rater], shared), shared, len(items))
        error[rater], overlap[rater] = 0.0, 0


@inner
def _accurate_among(edges: Edges, truster: Profile, wanted: Codes) -> None:
    """Reads the lists of the wanted users."""
    workspace = edges.workspace
    by_user, probe = workspace.ratings.by_user, workspace.user_rows.probe
    items, own = items_of(truster.ratings), values_in(truster.ratings)
    for j in range(len(items)):
        probe[items[j]] = own[j]
    for user in wanted:
        theirs, values = others_of(by_user, user), values_of(by_user, user)
        offset, error, shared = truster.ratings.mean - by_user.mean[user], 0.0, 0
        for k in range(len(theirs)):
            is_shared = probe[theirs[k]] != ABSENT
            error += is_shared * abs(values[k] + offset - probe[theirs[k]])
            shared += is_shared
        _link(edges, user, _accuracy(workspace, error, shared), shared, len(items))
    for j in range(len(items)):
        probe[items[j]] = ABSENT
