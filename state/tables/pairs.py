"""A log together with its lists for both sides: the writer's, or a reader's view of them."""

import math

from ..compile.jit import inlined, inner
from ..compile.prefetch import prefetch
from ..compile.struct import Codes, Flags, Ints, Struct, zeros
from ..writing.list_updates import DONE, Listing, update
from .adjacency import (
    COLUMNS,
    HEADERS,
    Adjacency,
    copy_header,
    entries_of,
    expect_header,
    expect_push,
    others_of,
)
from .log import COLUMNS as LOG_COLUMNS
from .log import Log, is_live

NEEDS_SPACE = 3
"""Beside the needs of `listing.update`: the changes do not fit in the listings."""
_USUAL_CHANGES = 4_096
_USERS_AHEAD = 4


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

    def __init__(self, log: Log) -> None:
        self.log, self.by_user, self.by_item = log, Adjacency(), Adjacency()

    def share(self, source: "Pairs") -> None:
        """Become a view of the source as it is now. O(ids), and only if it has new arrays."""
        log, theirs = self.log, source.log
        log.accumulates = theirs.accumulates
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
    if log.length - seen.length > source.by_user.reach + source.by_item.reach:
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


class Lister(Struct):
    """The writer's means of bringing the lists of its pairs up to their log."""

    pairs: Pairs
    users: Listing
    items: Listing
    listed: int
    retired_listed: int
    need: int
    """Why `list_changes` last stopped."""

    touched: Codes
    touched_count: int
    """The users whose interactions changed."""
    is_holding: Flags
    """By entry: it is in `by_item`."""
    met: Ints
    walk: int
    """By item: the last walk through a user's list that met it, + 1 if its holder may change."""
    walked: int
    """`is_holding` was last right when this many entries were listed."""
    has_lost: int
    """Since then a holding entry has retired."""

    def __init__(self, pairs: Pairs) -> None:
        self.pairs = pairs
        self.users = Listing(pairs.log, pairs.by_user, True)
        self.items = Listing(pairs.log, pairs.by_item, False)
        self.shrink()

    def twin_with(self, pairs: Pairs) -> None:
        self.users.twin, self.items.twin = pairs.by_user, pairs.by_item

    def resize(self, user_hash: Ints, item_hash: Ints, action_hash: Ints) -> None:
        """The hashes are as long as any array by code must be."""
        pairs, users, items = self.pairs, len(user_hash), len(item_hash)
        pairs.log.resize(users, items)
        pairs.by_user.resize(users)
        pairs.by_item.resize(items)
        self.grow(items, "met")
        self.users.other_hash, self.items.other_hash = item_hash, user_hash
        self.users.action_hash = self.items.action_hash = action_hash

    def make_space(self) -> None:
        log = self.pairs.log
        changes = log.length - self.listed + log.retired_length - self.retired_listed
        if changes > len(self.touched):
            self._resize(changes)
        if log.accumulates and len(self.is_holding) < log.length:
            self.grow(len(log.user), "is_holding")

    def make_room(self) -> None:
        """Repack the side that `list_changes` stopped at."""
        is_users_turn = self.users.added_count or self.users.removed_count
        listing = self.users if is_users_turn else self.items
        listing.lists.repack(listing.owners[: listing.added_count])

    def shrink(self) -> None:
        if len(self.touched) != _USUAL_CHANGES:
            self._resize(_USUAL_CHANGES)

    def abandon(self) -> None:
        self.pairs.log.drop_indexes()
        for lists in (self.pairs.by_user, self.pairs.by_item):
            lists.allocate(0, *COLUMNS, *HEADERS)
        self._resize(0)

    def _resize(self, changes: int) -> None:
        owners = zeros(changes, self.touched.dtype)
        self.users.resize(owners)
        self.items.resize(owners)
        self.allocate(changes, "touched")


@inner
def list_changes(lister: Lister, company: int) -> bool:
    """Apply what the log has gained. After False, meet the `need` and call it again."""
    log, lister.need = lister.pairs.log, DONE
    changes = log.length - lister.listed + log.retired_length - lister.retired_listed
    if changes > len(lister.touched) or (log.accumulates and len(lister.is_holding) < log.length):
        lister.need = NEEDS_SPACE
        return False
    if changes:
        _gather(lister)
    if lister.users.added_count + lister.users.removed_count:
        lister.need = update(lister.users, company)
    if lister.need == DONE and lister.touched_count:
        _find_holders(lister)
    if lister.need == DONE and lister.items.added_count + lister.items.removed_count:
        lister.need = update(lister.items, company)
    return lister.need == DONE


@inner
def _gather(lister: Lister) -> None:
    log, users = lister.pairs.log, lister.users
    for entry in log.retired[lister.retired_listed : log.retired_length]:
        if entry < lister.listed:
            _note(users, entry, False)
            _account(lister, entry, -1)
    for entry in range(lister.listed, log.length):
        if is_live(log, entry):
            _note(users, entry, True)
            _account(lister, entry, 1)
    lister.listed, lister.retired_listed = log.length, log.retired_length
    for user in lister.touched[: lister.touched_count]:
        lister.pairs.by_user.must_move[user] = False


@inner
def _note(listing: Listing, entry: int, is_added: bool) -> None:
    if is_added:
        listing.added[listing.added_count] = entry
        listing.added_count += 1
    else:
        listing.removed[listing.removed_count] = entry
        listing.removed_count += 1


@inner
def _account(lister: Lister, entry: int, sign: int) -> None:
    """Count an entry in or out, and pass it on to the items' side."""
    pairs, log = lister.pairs, lister.pairs.log
    pairs.count += sign
    if log.accumulates:
        user, is_touched = log.user[entry], pairs.by_user.must_move
        if not is_touched[user]:
            is_touched[user], lister.touched[lister.touched_count] = True, user
            lister.touched_count += 1
        if lister.is_holding[entry]:
            _note(lister.items, entry, False)
            lister.has_lost = True
        return
    _note(lister.items, entry, sign > 0)
    value = int(log.value[entry])
    pairs.total += sign * value
    pairs.squares += sign * value * value
    pairs.lowest, pairs.highest = min(pairs.lowest, value), max(pairs.highest, value)
    if not pairs.step or value % pairs.step:
        pairs.step = math.gcd(pairs.step, value)


@inner
def _find_holders(lister: Lister) -> None:
    """Each touched user holds an item by their newest entry for it. O(those users' lists)."""
    by_user, touched = lister.pairs.by_user, lister.touched[: lister.touched_count]
    for k in range(len(touched)):
        if k + _USERS_AHEAD < len(touched):
            expect_push(by_user, touched[k + _USERS_AHEAD])
        _walk(lister, touched[k])
    # In the order of the log, which mostly saves sorting them.
    for entry in range(lister.walked, lister.listed):
        if lister.is_holding[entry]:
            _note(lister.items, entry, True)
    lister.walked, lister.touched_count, lister.has_lost = lister.listed, 0, False


@inner
def _walk(lister: Lister, user: int) -> None:
    """Bring `is_holding` up to date for the user, and note its changes for the older entries."""
    by_user, met, is_holding = lister.pairs.by_user, lister.met, lister.is_holding
    items, entries = others_of(by_user, user), entries_of(by_user, user)
    lister.walk += 2
    unchanged, in_doubt = lister.walk, lister.walk + 1
    for k in range(len(items) - 1, -1, -1):
        item, entry = items[k], entries[k]
        is_newest, is_new = met[item] < unchanged, entry >= lister.walked
        if is_newest:
            met[item] = in_doubt if is_new or lister.has_lost else unchanged
        if met[item] == in_doubt and is_newest != (is_holding[entry] > 0):
            is_holding[entry] = is_newest
            if not is_new:
                _note(lister.items, entry, is_newest)
