"""Running a method over one pair or many, with or without learning each after it is predicted."""

import time as clock
from typing import NamedTuple

import numpy as np

from ..state.changes import Changes, pieces_of
from ..state.compile.jit import inlined, kernel
from ..state.compile.struct import Codes, Flags, Floats, Ints, Struct, Values
from ..state.data import Data
from ..state.listing import ALONE
from ..state.pairs import follow, list_changes
from ..state.profile import Profile
from ..state.recording import record_one, reserve
from ..state.state import State
from ..state.workspace import Workspace, profile_of, query_time
from ..stream.table import IdColumn, RatingTable
from .deadline import slices
from .method import Estimate, Method, estimate, method_named, to_rating
from .threads import side_by_side, threads_allowed

# A further thread starts with no cached rows, which only a long batch pays for.
_LEAST_FOR_A_THREAD = 2_000


class Estimates(NamedTuple):
    rating: Floats
    support: Values
    fallback: Flags
    """Places in `FALLBACKS`; 0 is none."""


class _Pairs(Struct):
    """What to estimate, and the results. With no `users`, all are for one profile."""

    users: Codes
    items: Codes
    times: Floats
    rating: Floats
    support: Values
    fallback: Flags

    def __init__(self, rows: int) -> None:
        self.allocate(rows, "rating", "support", "fallback")

    def estimates(self) -> Estimates:
        return Estimates(self.rating, self.support, self.fallback)


@kernel
def estimate_one(method: Method, profile: Profile, item: int, time: float) -> Estimate:
    return estimate(method, profile, item, query_time(method.workspace, time))


@inlined
def _keep(method: Method, pairs: _Pairs, row: int, found: Estimate) -> None:
    hundredths, pairs.support[row], pairs.fallback[row] = found
    pairs.rating[row] = to_rating(method.workspace, hundredths)


@kernel
def _estimate_rows(method: Method, profile: Profile, pairs: _Pairs, rows: Ints) -> None:
    for row in rows:
        if len(pairs.users):
            profile = profile_of(method.workspace, pairs.users[row])
        _keep(method, pairs, row, estimate_one(method, profile, pairs.items[row], pairs.times[row]))


def estimate_items(method: Method, profile: Profile, items: Codes, time: float) -> Estimates:
    """One profile's rating of each item."""
    pairs, rows = _Pairs(len(items)), np.arange(len(items))
    pairs.items, pairs.times = items, np.full(len(items), time)
    for part in slices(len(items), method.first_slice):
        _estimate_rows(method, profile, pairs, rows[part])
    return pairs.estimates()


def threads_for(rows: int) -> int:
    return threads_allowed(rows // _LEAST_FOR_A_THREAD)


def estimate_many(
    workspaces: list[Workspace], name: str | None, users: IdColumn, items: IdColumn, times: Floats
) -> Estimates:
    pairs, view = _Pairs(len(users)), workspaces[0]
    pairs.users, pairs.items = view.users.find_column(users), view.items.find_column(items)
    pairs.times = times
    # One user's pairs in a row keep that user's sums in the processor's cache.
    order = np.argsort(pairs.users, kind="stable")
    # Most work is done once an item, so the threads share none.
    thread = pairs.items[order] % len(workspaces)

    def work(workspace: Workspace, rows: Ints) -> None:
        method = predictor_named(workspace, name)
        with (
            workspace.user_rows.expecting(pairs.users[rows]),
            workspace.item_rows.expecting(pairs.items[rows]),
        ):
            for part in slices(len(rows), method.first_slice):
                _estimate_rows(method, workspace.stored, pairs, rows[part])

    side_by_side(workspaces, [order[thread == k] for k in range(len(workspaces))], work)
    return pairs.estimates()


def predictor_named(workspace: Workspace, name: str | None) -> Method:
    """`method_named`, for a query that asks for ratings and nothing else."""
    method = method_named(workspace, name)
    if not workspace.ratings.count and workspace.interactions.count:
        raise ValueError(
            "this model has interactions but no ratings, so it predicts none; ask it for a list"
        )
    return method


def estimate_then_learn(state: State, name: str | None, table: RatingTable) -> Estimates:
    """Each pair is estimated from the ratings before it, and then learned. It is one write."""

    def learn(workspace: Workspace, data: Data) -> Estimates:
        pieces = [piece.changes for piece in pieces_of(data, [table], data.partition)]
        if not pieces:
            return _Pairs(0).estimates()
        changes = np.concatenate(pieces).astype(pieces[0].dtype)
        users, items = changes["user"].copy(), changes["item"].copy()
        data.fit(state.readers)
        now = clock.time()
        reserve(data, changes, now)
        # The lists are changed in place, so a query that goes on must be left the old ones.
        is_watched = state.readers.outlast_a_wait()
        for lists, owners in (data.ratings.by_user, users), (data.ratings.by_item, items):
            lists.repack(owners) if is_watched else lists.reserve(owners)
        workspace.follow()
        method, pairs = method_named(workspace, name), _Pairs(len(changes))
        with workspace.user_rows.expecting(users), workspace.item_rows.expecting(items):
            for part in slices(len(changes)):
                _learn_rows(method, data, changes[part], pairs, part.start, now)
        return pairs.estimates()

    return state.write_and_read(learn)


@kernel
def _learn_rows(
    method: Method, data: Data, changes: Changes, pairs: _Pairs, first: int, now: float
) -> None:
    workspace = method.workspace
    for k in range(len(changes)):
        change = changes[k]
        profile = profile_of(workspace, change["user"])
        _keep(
            method, pairs, first + k, estimate_one(method, profile, change["item"], change["time"])
        )
        record_one(data, change, now)
        list_changes(data.rating_lister, ALONE)
        follow(workspace.ratings, data.ratings)
        workspace.version += 1
