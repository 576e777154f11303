"""A forget concerns every shard, so the front end decides its time, and whom it has erased."""

import numpy as np

from ..state.compile.jit import kernel
from ..state.compile.struct import Codes, Floats, Values
from ..state.data import IS_MERGED, Data
from ..state.tables.markers import mark
from ..state.writing.changes import CHANGE, FORGET, INTERACT, RATE, Changes
from ..state.writing.ownership import forgotten_at
from ..state.writing.precedence import ANY_OF_USER, latest_entry, user_key
from ..state.writing.time_rule import FROM_A_TOPIC, PRESENT_SECONDS
from ..stream.merges import ERASED, path_of

Orders = tuple[Floats, Values]
"""Times and partitions."""


def are_of_now(changes: Changes, now: float) -> bool:
    """Whether they are forgets that must be put after all that their users have done."""
    is_earlier = changes["time"] < now - PRESENT_SECONDS
    return bool(changes["kind"][0] == FORGET and now != FROM_A_TOPIC and not is_earlier.all())


def latest_orders(data: Data, users: list[str]) -> Orders:
    """On a shard: of each user's latest event."""
    changes = np.zeros(len(users), CHANGE)
    changes["kind"], changes["user"] = FORGET, list(map(data.users.find, users))
    _find_latest(data, changes)
    return changes["time"].copy(), changes["partition"].copy()


def announce_rivals(data: Data, users: Codes, stored: list[Orders], earlier: list[Changes]) -> None:
    """Tell the time rule of these users' events: on each shard, and `earlier` in this write."""
    rivals = [(users, *orders) for orders in stored]
    for changes in earlier:
        own = changes[np.isin(changes["kind"], (RATE, INTERACT)) & np.isin(changes["user"], users)]
        rivals.append((own["user"], own["time"], own["partition"]))
    for theirs, times, partitions in rivals:
        data.announced.reserve(len(theirs))
        _announce(data, theirs.copy(), times.copy(), partitions.copy())


def late_users(data: Data, changes: Changes) -> list[str]:
    """The senders of those events that an earlier forget bars."""
    has_erasures = data.forgotten.length or data.merges.count
    if data.is_dry_run or changes["kind"][0] == FORGET or not has_erasures:
        return []
    users, names = changes["user"], data.users.names
    may_be = (data.forgotten_link[users] > 0) | (data.merge_roles[users] & IS_MERGED > 0)
    sent = changes[may_be & ~np.isnan(changes["time"])][["user", "time"]].tolist()
    return sorted({names[user] for user, time in sent if is_erased(data, names[user], time)})


def is_erased(data: Data, sender: str, time: float) -> bool:
    path = path_of(sender, time, lambda name: data.identity(name).links)
    return ERASED in path or any(time <= forgotten_at(data, name) for name in path)


@kernel
def _find_latest(data: Data, changes: Changes) -> None:
    for k in range(len(changes)):
        change = changes[k]
        change["time"], change["partition"] = latest_entry(data, change)


@kernel
def _announce(data: Data, users: Codes, times: Floats, partitions: Values) -> None:
    for k in range(len(users)):
        if times[k] > -np.inf:
            order = float(times[k]), int(partitions[k])
            mark(data.announced, user_key(data, users[k], ANY_OF_USER), 0, order)
