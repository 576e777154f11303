"""For `similar_items`: the histories of a few items' newest users, and their items' counts."""

from ....state.compile.jit import inner
from ....state.compile.struct import Codes, Flags, Floats, Ints, Struct
from ....state.reading.workspace import Workspace
from ...bursts.guard import kept_squares
from .histories import (
    LOOK_AHEAD,
    clear_histories,
    plan_history,
    prefetch_header,
    prefetch_history,
    read_history,
)
from .item_users import ItemUsers, read_active_users
from .local_ids import MOST_ITEMS, clear_ids, local_id
from .reader import events_of, kept_ratings, kept_visitors
from .sample import Sample

MOST_ASKED = 16
"""Of a cart, so many of the last items are searched from. They share the budgets."""
USER_BUDGET = 300
EVENT_BUDGET = 12_000
SPAN = 100


class CoUsers(Struct):
    """The asked items take the first local ids. The histories are the sample's."""

    sample: Sample
    asked: int
    first_history: Ints
    """By asked item, from 0, and one more for the end of the last one's."""
    are_whole: Flags
    """By asked item: none of its histories is cut short."""

    raters: Floats
    mean: Floats
    squares: Floats
    """Of the ratings' distances from the bottom of the scale."""
    visitors: Floats
    """By local id."""
    kept_raters: Floats
    kept_mean: Floats
    kept_squares: Floats
    kept_visitors: Floats
    """The same for the asked items, from 0, without their withheld users."""
    users: ItemUsers
    """Scratch."""

    def __init__(self, workspace: Workspace) -> None:
        self.sample, self.users = workspace.derived(Sample), ItemUsers(1, USER_BUDGET)
        self.allocate(MOST_ASKED + 1, "first_history", "are_whole")
        self.allocate(MOST_ASKED, "kept_raters", "kept_mean", "kept_squares", "kept_visitors")
        self.allocate(MOST_ITEMS, "raters", "mean", "squares", "visitors")


@inner
def fetch_co_users(found: CoUsers, asked: Codes) -> None:
    reader, items, histories = (
        found.sample.reader,
        found.sample.items,
        found.sample.neighbours.histories,
    )
    clear_histories(histories, items)
    clear_ids(items)
    found.asked = len(asked)
    for item in asked:
        local_id(items, item)
    for nth, item in enumerate(asked):
        found.are_whole[nth] = _plan(
            found, item, USER_BUDGET // len(asked), EVENT_BUDGET // len(asked)
        )
        found.first_history[nth + 1] = histories.count
    for nth in range(histories.count):
        read_history(histories, items, reader, nth)
    _read_counts(found, reader.workspace)
    for nth, item in enumerate(asked):
        found.kept_raters[nth], found.kept_mean[nth] = kept_ratings(reader, item)
        found.kept_squares[nth] = found.squares[nth + 1]
        if found.kept_raters[nth] < found.raters[nth + 1]:
            found.kept_squares[nth] = kept_squares(reader.ratings.guard, reader.workspace.low)
        found.kept_visitors[nth] = kept_visitors(reader, item)


@inner
def _plan(found: CoUsers, item: int, most_users: int, most_events: int) -> bool:
    """Raters and visitors each get their share of the events. False if a history is cut short."""
    reader, histories, users = found.sample.reader, found.sample.neighbours.histories, found.users
    users.count = 0
    read_active_users(users, reader, item, most_users)
    count, raters = users.start[1], users.first_visitor[0]
    first, are_whole = histories.start[histories.count], True
    for row in range(count):
        prefetch_header(events_of(reader, row < raters).pairs, users.user[row])
    for row in range(count):
        events, user = events_of(reader, row < raters), users.user[row]
        budget = most_events * raters // count if events.are_ratings else most_events
        if histories.start[histories.count] - first < budget:
            ahead = min(row + LOOK_AHEAD, count - 1)
            prefetch_history(events_of(reader, ahead < raters).pairs, users.user[ahead])
            plan_history(histories, events, user, item, SPAN)
            are_whole &= events.pairs.by_user.size[user] <= SPAN
    return are_whole


@inner
def _read_counts(found: CoUsers, workspace: Workspace) -> None:
    items, rated, low = found.sample.items, workspace.ratings.by_item, workspace.low
    found.raters[: items.size], found.visitors[: items.size] = 0, 0
    for local in range(1, items.size if workspace.interactions.count else 0):
        found.visitors[local] = workspace.interactions.by_item.size[items.code[local]]
    for local in range(1, items.size if workspace.ratings.count else 0):
        item = items.code[local]
        found.raters[local], found.mean[local] = rated.size[item], rated.mean[item]
        squares = rated.squares[item] - 2 * low * rated.total[item]
        found.squares[local] = squares + low**2 * rated.size[item]
