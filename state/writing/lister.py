"""From what a log has gained and lost to the changes that each side's lists must take."""

import math

from ..compile.jit import inner
from ..compile.struct import Codes, Flags, Ints, Struct, zeros
from ..tables.adjacency import COLUMNS, HEADERS, entries_of, expect_push, others_of
from ..tables.log import ACTION_BITS, action_of, is_live
from ..tables.pairs import Pairs
from .list_updates import Listing, has_room_for, update

_USUAL_CHANGES = 4_096
_USERS_AHEAD = 4


class Lister(Struct):
    """The writer's means of bringing the lists of its pairs up to their log."""

    pairs: Pairs
    users: Listing
    items: Listing
    listed: int
    retired_listed: int
    action_uses: Ints
    """By action: the live interactions."""
    has_unused_action: int

    touched: Codes
    touched_count: int
    """The users whose interactions changed."""
    is_newest: Flags
    """By entry: it is its user's newest for the item, and so is in `by_item`."""
    met: Ints
    walk: int
    """By item: the last walk through a user's list that met it, + 1 if its newest may change."""
    walked: int
    """`is_newest` was last right when this many entries were listed."""
    has_lost: int
    """Since then a newest entry has retired."""

    def __init__(self, pairs: Pairs) -> None:
        self.pairs = pairs
        self.users = Listing(pairs.log, pairs.by_user, True)
        self.items = Listing(pairs.log, pairs.by_item, False)
        self.allocate(2**ACTION_BITS, "action_uses")
        self.shrink()

    def twin_with(self, pairs: Pairs) -> None:
        self.users.twin, self.items.twin = pairs.by_user, pairs.by_item

    def resize(
        self, user_hash: Ints, item_hash: Ints, action_hash: Ints, action_stage: Ints
    ) -> None:
        """The hashes are as long as any array by code must be."""
        pairs, users, items = self.pairs, len(user_hash), len(item_hash)
        pairs.log.resize(users, items)
        pairs.by_user.resize(users)
        pairs.by_item.resize(items)
        self.grow(items, "met")
        self.users.other_hash, self.items.other_hash = item_hash, user_hash
        self.users.action_hash = self.items.action_hash = action_hash
        self.users.action_stage = self.items.action_stage = action_stage

    def make_room(self) -> None:
        """Meet whatever need `gather`, `reserve_room` or `update_lists` stopped for."""
        log = self.pairs.log
        changes = log.length - self.listed + log.retired_length - self.retired_listed
        if changes > len(self.touched):
            self._resize(changes)
        if log.accumulates and len(self.is_newest) < log.length:
            self.grow(len(log.user), "is_newest")
        for listing in (self.users, self.items):
            if listing.unplaced >= 0:
                listing.lists.repack(listing.owners[: listing.unplaced])
                listing.unplaced = -1

    def changes_lists_of(self, view: Pairs) -> bool:
        """Whether the gathered changes concern the very columns that this view reads."""
        is_users = self.users.has_work and view.by_user.other is self.pairs.by_user.other
        is_items = self.items.has_work or self.touched_count > 0
        return is_users or (is_items and view.by_item.other is self.pairs.by_item.other)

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
def gather(lister: Lister) -> bool:
    """Note what the log has gained and lost. After False, call `make_room` and then this again."""
    log, users = lister.pairs.log, lister.users
    changes = log.length - lister.listed + log.retired_length - lister.retired_listed
    if changes > len(lister.touched) or (log.accumulates and len(lister.is_newest) < log.length):
        return False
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
    return True


@inner
def reserve_room(lister: Lister) -> bool:
    """Make room on both sides for the gathered entries. It changes nothing that a reader sees."""
    added = lister.users.added[: lister.users.added_count]
    lister.items.unplaced = -1
    return has_room_for(lister.users, added) and has_room_for(lister.items, added)


@inner
def update_lists(lister: Lister, most_copied: int) -> bool:
    """Put the gathered changes in the lists, or stop as `update` does."""
    lister.items.unplaced = -1
    if not update(lister.users, most_copied):
        return False
    if lister.touched_count:
        _find_newest(lister)
    return update(lister.items, most_copied)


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
        action = action_of(log.value[entry])
        lister.action_uses[action] += sign
        lister.has_unused_action |= lister.action_uses[action] == 0
        user, is_touched = log.user[entry], pairs.by_user.must_move
        if not is_touched[user]:
            is_touched[user], lister.touched[lister.touched_count] = True, user
            lister.touched_count += 1
        if lister.is_newest[entry]:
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
def _find_newest(lister: Lister) -> None:
    """An item lists each touched user by their newest entry for it. O(those users' lists)."""
    by_user, touched = lister.pairs.by_user, lister.touched[: lister.touched_count]
    for k in range(len(touched)):
        if k + _USERS_AHEAD < len(touched):
            expect_push(by_user, touched[k + _USERS_AHEAD])
        _walk(lister, touched[k])
    # In the order of the log, which mostly saves sorting them.
    for entry in range(lister.walked, lister.listed):
        if lister.is_newest[entry]:
            _note(lister.items, entry, True)
    lister.walked, lister.touched_count, lister.has_lost = lister.listed, 0, False


@inner
def _walk(lister: Lister, user: int) -> None:
    """Bring `is_newest` up to date for the user, and note its changes for the older entries."""
    by_user, met, was_newest = lister.pairs.by_user, lister.met, lister.is_newest
    items, entries = others_of(by_user, user), entries_of(by_user, user)
    lister.walk += 2
    unchanged, in_doubt = lister.walk, lister.walk + 1
    for k in range(len(items) - 1, -1, -1):
        item, entry = items[k], entries[k]
        is_newest, is_new = met[item] < unchanged, entry >= lister.walked
        if is_newest:
            met[item] = in_doubt if is_new or lister.has_lost else unchanged
        if met[item] == in_doubt and is_newest != (was_newest[entry] > 0):
            was_newest[entry] = is_newest
            if not is_new:
                _note(lister.items, entry, is_newest)
