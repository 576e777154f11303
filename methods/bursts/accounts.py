"""What an account has cost: whether it is established, and whether a rating of its is verified."""

from ...state.compile.jit import inlined, inner
from ...state.compile.struct import Codes, Flags
from ...state.derived.cursor import Cursor, is_behind, move_to_end, newly_retired
from ...state.reading.workspace import Scratch, Workspace, want_user
from ...state.tables.adjacency import entries_of, others_of, values_of, want_list
from ...state.tables.log import action_of
from ...state.tables.pairs import Pairs
from ...stream.values import DAY

READ_EVENTS = 1_024
"""A purchase, a verified event or an item is looked for among so many of a user's newest."""
_UNKNOWN, _NEW, _ESTABLISHED = range(3)


class Accounts(Scratch):
    workspace: Workspace
    ratings: Cursor
    interactions: Cursor
    status: Flags
    """By user. It is found when it is first asked for, and kept until their events change."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.ratings = Cursor(workspace.ratings.log)
        self.interactions = Cursor(workspace.interactions.log)
        for cursor in self.ratings, self.interactions:
            move_to_end(cursor)

    def resize(self, users: int, items: int) -> None:
        self.grow(users, "status")


@inner
def update_accounts(accounts: Accounts) -> None:
    """Call it before `is_new`."""
    for cursor in accounts.ratings, accounts.interactions:
        if is_behind(cursor):
            for entry in range(cursor.seen, cursor.log.length):
                accounts.status[cursor.log.user[entry]] = _UNKNOWN
            for entry in newly_retired(cursor):
                accounts.status[cursor.log.user[entry]] = _UNKNOWN
            move_to_end(cursor)


@inlined
def is_unjudged(accounts: Accounts, user: int) -> bool:
    return bool(accounts.status[user] == _UNKNOWN)


@inner
def want_accounts(accounts: Accounts, users: Codes) -> None:
    """On a cluster: the histories by which `is_new` is about to judge these users."""
    for user in users[: len(users) if accounts.workspace.is_remote else 0]:
        want_user(accounts.workspace, user * is_unjudged(accounts, user))


@inlined
def is_new(accounts: Accounts, user: int) -> bool:
    """Not established: it has bought nothing, has no verified event, and came on under 3 days."""
    if is_unjudged(accounts, user):
        accounts.status[user] = _ESTABLISHED if is_established(accounts.workspace, user) else _NEW
    return bool(accounts.status[user] == _NEW)


@inner
def is_established(workspace: Workspace, user: int) -> bool:
    if workspace.has_purchases:
        for value in values_of(workspace.interactions.by_user, user)[-READ_EVENTS:]:
            if workspace.is_purchase[action_of(value)]:
                return True
    for pairs in workspace.interactions, workspace.ratings:
        if pairs.count and (_came_on_three_days(pairs, user) or _has_verified_event(pairs, user)):
            return True
    return False


@inner
def _came_on_three_days(pairs: Pairs, user: int) -> bool:
    entries, times = entries_of(pairs.by_user, user), pairs.log.time
    low, high = 0, len(entries) - 1
    if high <= 1:
        return False
    first, last = times[entries[low]] // DAY, times[entries[high]] // DAY
    while last - first > 1 and high - low > 1:
        middle = (low + high) // 2
        day = times[entries[middle]] // DAY
        if first < day < last:
            return True
        low, high = (middle, high) if day == first else (low, middle)
    return False


@inner
def _has_verified_event(pairs: Pairs, user: int) -> bool:
    if pairs.log.has_verified:
        for entry in entries_of(pairs.by_user, user)[-READ_EVENTS:]:
            if pairs.log.verified[entry]:
                return True
    return False


@inner
def has_visited(pairs: Pairs, user: int, item: int) -> bool:
    found = False
    for other in others_of(pairs.by_user, user)[-READ_EVENTS:]:
        found |= other == item
    return found


@inlined
def may_be_verified(workspace: Workspace, item: int) -> bool:
    """False only if none of the item's ratings is."""
    may_be_bought = workspace.has_purchases and workspace.interactions.by_item.size[item]
    return bool(workspace.ratings.log.has_verified or may_be_bought)


@inner
def want_purchases(workspace: Workspace, entries: Codes) -> None:
    """On a cluster: what `purchase_behind` will read for these ratings."""
    for entry in entries[: len(entries) if workspace.is_remote and workspace.has_purchases else 0]:
        want_list(workspace.interactions.by_user, workspace.ratings.log.user[entry])


@inner
def purchase_behind(workspace: Workspace, entry: int) -> int:
    """The entry of the newest purchase of a rating's item by its user, or -1."""
    log, lists = workspace.ratings.log, workspace.interactions.by_user
    if workspace.has_purchases:
        user, item = log.user[entry], log.item[entry]
        items, values = others_of(lists, user), values_of(lists, user)
        for place in range(len(items) - 1, max(len(items) - READ_EVENTS, 0) - 1, -1):
            if items[place] == item and workspace.is_purchase[action_of(values[place])]:
                return int(entries_of(lists, user)[place])
    return -1


@inner
def is_verified(workspace: Workspace, entry: int) -> bool:
    """A rating that says so, or whose user bought the item."""
    log = workspace.ratings.log
    return bool(log.has_verified and log.verified[entry]) or purchase_behind(workspace, entry) >= 0
