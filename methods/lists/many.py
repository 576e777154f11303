"""Many users' lists at once, on all cores."""

from collections.abc import Callable, Iterable
from itertools import chain, zip_longest
from typing import Any

from ...state.reading.workspace import Workspace, want_user
from ...state.state import State
from ...stream.values import shown, to_id
from ..answers import Recommendation
from ..deadline import check_deadline
from ..threads import side_by_side, threads_allowed

Listed = list[Recommendation]

# A further thread may have to build its indexes first, which only a long batch pays for.
_LEAST_FOR_A_THREAD = 100
_FETCHED_AT_ONCE = 1_000
"""On a cluster, so many users' histories come in one round."""


def lists_for(
    state: State, users: Any, list_for: Callable[[Workspace, str], Listed]
) -> list[Listed]:
    """In the order of `users`, and all from one view."""
    if not isinstance(users, Iterable) or isinstance(users, str | bytes):
        raise ValueError(f"users must be a list, not {shown(users)}")
    ids = [to_id(user, "user") for user in users]
    threads = threads_allowed(len(ids) // _LEAST_FOR_A_THREAD)

    def work(workspace: Workspace, part: list[str]) -> list[Listed]:
        found = []
        for nth, user in enumerate(part):
            check_deadline()
            if workspace.is_remote and not nth % _FETCHED_AT_ONCE:
                for coming in part[nth : nth + _FETCHED_AT_ONCE]:
                    want_user(workspace, workspace.users.find(coming))
            found.append(list_for(workspace, user))
        return found

    # Dealt in turn, since users who come together often have histories of one size.
    parts = [ids[thread::threads] for thread in range(threads)]
    found = state.read_together(threads, lambda workspaces: side_by_side(workspaces, parts, work))
    return list(chain.from_iterable(zip_longest(*found)))[: len(ids)]
