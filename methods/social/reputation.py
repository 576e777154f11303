"""Global trust: how well each user predicts all who share an item with them.

It is the mean of their local trust, weighted by shared items where the paper's summary has a plain
mean. So a neighbour with one item counts for little, and no pair of users need be visited.
"""

from ...state.compile.jit import inlined, inner, kernel
from ...state.compile.struct import Codes, Flags, Floats, Ints, Struct
from ...state.derived.cursor import Cursor, is_behind, move_to_end, newly_retired
from ...state.reading.workspace import Workspace
from ...state.settings import TIE
from ...state.tables.adjacency import entries_of, others_of, total_size, values_of

# Deviations are whole numbers, this many to the scale, so that taking one back leaves no drift.
_STEPS = 2**34
# A sorting key is a deviation with its place in the item's list in these low bits.
_PLACE_BITS = 27
# Sorting costs about this many steps of reading a list for each rating.
_SORT_STEPS = 40


class Reputation(Struct):
    """For each user p, the sum of |d(p,i) - d(c,i)| over their items i and its other raters c."""

    unit: int
    """Steps to a hundredth."""
    error: Ints
    pairs: Ints
    """By user: that sum, and its number of terms."""
    mean: Ints
    """By user, in steps, as the sums last saw it."""

    cursor: Cursor

    changed: Codes
    is_changed: Flags
    old_mean: Ints
    own_error: Ints
    keys: Ints

    def __init__(self, workspace: Workspace) -> None:
        self.unit = max(1, _STEPS // int(workspace.high - workspace.low))
        self.cursor = Cursor(workspace.ratings.log)

    def resize(self, users: int) -> None:
        self.grow(users, "error", "pairs", "mean")
        self.allocate(users, "changed", "is_changed", "old_mean", "own_error", "keys")


@kernel
def weigh_globally(
    sums: Reputation, workspace: Workspace, user: int, others: Codes, out: Floats
) -> None:
    """Fill `out` with the global trust of each of the others, and 0 for the user."""
    if is_behind(sums.cursor):
        _catch_up(sums, workspace)
    span = sums.unit * (workspace.high - workspace.low)
    for k in range(len(others)):
        pairs = sums.pairs[others[k]]
        trust = 1 - sums.error[others[k]] / (span * pairs) if pairs else 0.0
        out[k] = trust if trust > TIE and others[k] != user else 0.0


@inlined
def _whole_mean(sums: Reputation, workspace: Workspace, user: int) -> int:
    return int(workspace.ratings.by_user.mean[user] * sums.unit)


@inner
def _catch_up(sums: Reputation, workspace: Workspace) -> None:
    """Correct the sums for the users whose ratings changed, unless sorting each item is quicker."""
    ratings, log = workspace.ratings, workspace.ratings.log
    count, steps = 0, 0
    is_started = sums.cursor.seen > 0
    if is_started:
        for entry in range(sums.cursor.seen, log.length):
            count = _note_change(sums, log.user[entry], count)
        for entry in newly_retired(sums.cursor):
            count = _note_change(sums, log.user[entry], count)
            steps += ratings.by_item.size[log.item[entry]]
    changed = sums.changed[:count]
    for user in changed:
        steps += total_size(ratings.by_item, others_of(ratings.by_user, user))
    if is_started and steps <= _SORT_STEPS * ratings.count:
        _correct(sums, workspace, changed)
    else:
        _sum_by_sorting(sums, workspace)
    for user in changed:
        sums.is_changed[user] = False
    move_to_end(sums.cursor)


@inlined
def _note_change(sums: Reputation, user: int, count: int) -> int:
    if sums.is_changed[user]:
        return count
    sums.is_changed[user], sums.changed[count] = True, user
    return count + 1


@inner
def _correct(sums: Reputation, workspace: Workspace, changed: Codes) -> None:
    """Swap these users' old deviations for the new in everyone's sums; then redo their own."""
    by_user, by_item, log = (
        workspace.ratings.by_user,
        workspace.ratings.by_item,
        workspace.ratings.log,
    )
    for entry in newly_retired(sums.cursor):
        if entry < sums.cursor.seen:
            old = int(log.value[entry]) * sums.unit - sums.mean[log.user[entry]]
            _swap(sums, workspace, log.item[entry], old, 1, 0, 0)
    for user in changed:
        sums.old_mean[user], sums.mean[user] = sums.mean[user], _whole_mean(sums, workspace, user)
    for user in changed:
        items, values = others_of(by_user, user), values_of(by_user, user)
        error = 0
        for k in range(len(items)):
            value, had = (
                int(values[k]) * sums.unit,
                int(entries_of(by_user, user)[k] < sums.cursor.seen),
            )
            old, new = value - sums.old_mean[user], value - sums.mean[user]
            error += _swap(sums, workspace, items[k], old, had, new, 1)
        sums.own_error[user] = error
    for user in changed:
        sums.error[user] = sums.own_error[user]
        sums.pairs[user] = total_size(by_item, others_of(by_user, user)) - by_user.size[user]


@inner
def _swap(
    sums: Reputation, workspace: Workspace, item: int, old: int, had: int, new: int, has: int
) -> int:
    """Update the item's raters' sums for one deviation; returns its new distance from them all.

    `had` and `has` are 0 where there was no old rating, or is no new one.
    """
    by_item = workspace.ratings.by_item
    raters, values = others_of(by_item, item), values_of(by_item, item)
    error, mean, unit, total = sums.error, sums.mean, sums.unit, 0
    for k in range(len(raters)):
        deviation = int(values[k]) * unit - mean[raters[k]]
        distance = has * abs(deviation - new)
        error[raters[k]] += distance - had * abs(deviation - old)
        total += distance
    if has != had:
        for rater in raters:
            sums.pairs[rater] += has - had
    return total


@inner
def _sum_by_sorting(sums: Reputation, workspace: Workspace) -> None:
    """In order, a deviation's distance from all the rest follows from the sum of those below."""
    by_item = workspace.ratings.by_item
    for user in range(len(sums.mean)):
        sums.error[user], sums.pairs[user], sums.mean[user] = (
            0,
            0,
            _whole_mean(sums, workspace, user),
        )
    for item in range(len(by_item.size)):
        raters, values = others_of(by_item, item), values_of(by_item, item)
        keys, size, above, below = sums.keys[: len(raters)], len(raters), 0, 0
        for k in range(size):
            deviation = int(values[k]) * sums.unit - sums.mean[raters[k]]
            keys[k] = (deviation << _PLACE_BITS) + k
            above += deviation
        _shell_sort(keys)
        for k in range(size):
            deviation, rater = keys[k] >> _PLACE_BITS, raters[keys[k] & (2**_PLACE_BITS - 1)]
            sums.error[rater] += above - below + (2 * k - size) * deviation
            sums.pairs[rater] += size - 1
            above, below = above - deviation, below + deviation


@inner
def _shell_sort(keys: Ints) -> None:
    """numba's own sort takes seconds to compile."""
    gap = len(keys)
    while gap > 1:
        gap = gap * 5 // 14 | 1
        for k in range(gap, len(keys)):
            key, place = keys[k], k
            while place >= gap and keys[place - gap] > key:
                keys[place] = keys[place - gap]
                place -= gap
            keys[place] = key
