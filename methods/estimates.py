"""Running a method over one pair or many, with or without learning each after it is predicted."""

import time as clock
from typing import NamedTuple, Self

import numpy as np

from ..state.compile.jit import inlined, kernel
from ..state.compile.struct import Codes, Flags, Floats, Ints, Values
from ..state.data import Data
from ..state.reading.profile import Profile
from ..state.reading.workspace import Workspace, profile_of, query_time
from ..state.state import State
from ..state.tables.pairs import follow
from ..state.writing.changes import Changes
from ..state.writing.effects import record_one
from ..state.writing.list_updates import IN_PLACE
from ..state.writing.lister import gather, update_lists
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

    @classmethod
    def empty(cls, rows: int) -> Self:
        return cls(np.empty(rows), np.empty(rows, np.int32), np.empty(rows, np.uint8))

    def part(self, rows: slice) -> Self:
        return type(self)(self.rating[rows], self.support[rows], self.fallback[rows])


@kernel
def estimate_one(method: Method, profile: Profile, item: int, time: float) -> Estimate:
    """Reads the method's workspace, and writes only its scratch and caches."""
    return estimate(method, profile, item, query_time(method.workspace, time))


@inlined
def _rated(method: Method, profile: Profile, item: int, time: float) -> Estimate:
    """`estimate_one`, with a rating on the scale in place of its hundredths."""
    hundredths, support, fallback = estimate_one(method, profile, item, time)
    return to_rating(method.workspace, hundredths), support, fallback


@kernel
def _estimate_rows(
    method: Method,
    users: Codes,
    items: Codes,
    times: Floats,
    rows: Ints,
    rating: Floats,
    support: Values,
    fallback: Flags,
) -> None:
    """Writes the estimate of each of these rows in the last three arrays."""
    for row in rows:
        profile = profile_of(method.workspace, users[row])
        rating[row], support[row], fallback[row] = _rated(method, profile, items[row], times[row])


@kernel
def _estimate_items(
    method: Method,
    profile: Profile,
    items: Codes,
    time: float,
    rating: Floats,
    support: Values,
    fallback: Flags,
) -> None:
    """Writes the profile's estimate of each item in the last three arrays."""
    for k, item in enumerate(items):
        rating[k], support[k], fallback[k] = _rated(method, profile, item, time)


def estimate_items(method: Method, profile: Profile, items: Codes, time: float) -> Estimates:
    """One profile's rating of each item."""
    found = Estimates.empty(len(items))
    for part in slices(len(items), method.first_slice):
        _estimate_items(method, profile, items[part], time, *found.part(part))
    return found


def threads_for(rows: int) -> int:
    return threads_allowed(rows // _LEAST_FOR_A_THREAD)


def estimate_many(
    workspaces: list[Workspace], name: str | None, users: IdColumn, items: IdColumn, times: Floats
) -> Estimates:
    found, view = Estimates.empty(len(users)), workspaces[0]
    user_codes, item_codes = view.users.find_column(users), view.items.find_column(items)
    asked = user_codes, item_codes, np.require(times, float, ["C", "W"])
    # One user's pairs in a row keep that user's sums in the processor's cache.
    order = np.argsort(user_codes, kind="stable")
    # Most work is done once an item, so the threads share none.
    thread = item_codes[order] % len(workspaces)

    def work(workspace: Workspace, rows: Ints) -> None:
        method = predictor_named(workspace, name)
        with (
            workspace.user_rows.expecting(user_codes[rows]),
            workspace.item_rows.expecting(item_codes[rows]),
        ):
            for part in slices(len(rows), method.first_slice):
                workspace.trim()
                _estimate_rows(method, *asked, rows[part], *found)

    side_by_side(workspaces, [order[thread == k] for k in range(len(workspaces))], work)
    return found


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

    def learn(workspace: Workspace, data: Data, changes: Changes) -> Estimates:
        users, items, now = changes["user"], changes["item"], clock.time()
        method, found = method_named(workspace, name), Estimates.empty(len(changes))
        with workspace.user_rows.expecting(users), workspace.item_rows.expecting(items):
            for part in slices(len(changes)):
                _learn_rows(method, data, changes[part], now, *found.part(part))
        return found

    return state.write_and_read(table, learn) if len(table) else Estimates.empty(0)


@kernel
def _learn_rows(
    method: Method,
    data: Data,
    changes: Changes,
    now: float,
    rating: Floats,
    support: Values,
    fallback: Flags,
) -> None:
    """Writes each estimate, and then its rating: in the data, and in the method's workspace."""
    workspace = method.workspace
    for k in range(len(changes)):
        change = changes[k]
        profile = profile_of(workspace, change["user"])
        rating[k], support[k], fallback[k] = _rated(method, profile, change["item"], change["time"])
        record_one(data, change, now)
        gather(data.rating_lister)
        update_lists(data.rating_lister, IN_PLACE)
        follow(workspace.ratings, data.ratings)
        workspace.version += 1
