"""A log together with its lists for both sides: the writer's, or a reader's view of them."""

from ..compile.jit import inlined, inner
from ..compile.prefetch import prefetch
from ..compile.struct import Floats, Struct, Values
from .adjacency import (
    COLUMNS,
    Adjacency,
    copy_header,
    expect_header,
    expect_push,
)
from .log import COLUMNS as LOG_COLUMNS
from .log import Log


class Pairs(Struct):
    """What queries read. Interactions' `by_item` has each user once, with their newest entry."""

    log: Log
    by_user: Adjacency
    by_item: Adjacency

    count: int
    total: int
    squares: float
    step: int
    """Every value so far is a multiple of it, between `lowest` and `highest`."""
    lowest: int
    highest: int

    asked_time: Floats
    users_by_then: Values
    """On a cluster, by item: the last time that `users_up_to` fetched, and its answer."""

    def __init__(self, log: Log) -> None:
        self.log, self.by_user, self.by_item = log, Adjacency(), Adjacency()

    def share(self, source: "Pairs") -> None:
        """Become a view of the source as it is now. O(ids), and only if it has new arrays."""
        log, theirs = self.log, source.log
        log.accumulates = theirs.accumulates
        log.note_extras_of(theirs)
        for name in LOG_COLUMNS:
            setattr(log, name, getattr(theirs, name))
        has_users = self.by_user.share(source.by_user)
        has_items = self.by_item.share(source.by_item)
        if has_users and has_items:  # `follow` has no header left to copy.
            log.length, log.retired_length = theirs.length, theirs.retired_length

    def let_go(self) -> None:
        """Drop the columns that a view shares. It cannot be read until it has shared again."""
        self.log.allocate(0, *LOG_COLUMNS)
        for lists in (self.by_user, self.by_item):
            lists.allocate(0, *COLUMNS)


@inlined
def expect_entry(pairs: Pairs, user: int, item: int) -> None:
    """Say that this pair will soon be added, so that the waits for memory overlap."""
    log = pairs.log
    prefetch(log.user_mentions, user)
    prefetch(log.item_mentions, item)
    prefetch(log.last_by_user, user)
    for lists, owner in (pairs.by_user, user), (pairs.by_item, item):
        expect_header(lists, owner, not log.accumulates)
        prefetch(lists.capacity, owner)
    expect_push(pairs.by_user, user)
    expect_push(pairs.by_item, item)


@inner
def follow(view: Pairs, source: Pairs) -> None:
    """Bring a view that has the source's arrays up to date. O(the changes since it last was)."""
    log, seen = source.log, view.log
    changes = log.length - seen.length + log.retired_length - seen.retired_length
    if changes > (source.by_user.reach + source.by_item.reach) // 2:
        for user in range(source.by_user.reach):
            copy_header(source.by_user, view.by_user, user, not log.accumulates)
        for item in range(source.by_item.reach):
            copy_header(source.by_item, view.by_item, item, not log.accumulates)
    else:
        for entry in range(seen.length, log.length):
            _copy_headers(view, source, entry)
        for entry in log.retired[seen.retired_length : log.retired_length]:
            _copy_headers(view, source, entry)
    seen.length, seen.retired_length, seen.newest = log.length, log.retired_length, log.newest
    for own, lists in (view.by_user, source.by_user), (view.by_item, source.by_item):
        own.owners, own.common, own.reach = lists.owners, lists.common, lists.reach
        lists.is_private = False
    view.count, view.total, view.squares = source.count, source.total, source.squares
    view.step, view.lowest, view.highest = source.step, source.lowest, source.highest


@inner
def _copy_headers(view: Pairs, source: Pairs, entry: int) -> None:
    log = source.log
    copy_header(source.by_user, view.by_user, log.user[entry], not log.accumulates)
    copy_header(source.by_item, view.by_item, log.item[entry], not log.accumulates)
