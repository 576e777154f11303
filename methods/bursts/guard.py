"""The guard: tells queries which of an item's users to leave out, whoever asks.

These are bursts of ratings, accounts that share a fingerprint, and unconfirmed unverified ratings.
"""

import numpy as np

from ...state.compile.jit import inlined, inner, kernel
from ...state.compile.struct import Codes, Flags, Ints
from ...state.derived.cursor import Cursor, is_behind, move_to_end, newly_retired
from ...state.hashing import mix
from ...state.reading.workspace import Scratch, Workspace, want_user
from ...state.tables.adjacency import (
    entries_of,
    newest_entries_of,
    newest_others,
    others_of,
    start_of_newest,
    values_of,
    want_newest,
)
from ...state.tables.fetcher import IS_QUIET, fetch, want
from ...state.tables.pairs import Pairs
from .accounts import is_verified, may_be_verified, want_purchases
from .burst import (
    FLOOD,
    IN_BURST,
    KEPT,
    LEAST_WITHHELD,
    MOST_BURSTS,
    SUSPECT,
    Bursts,
    holders_before,
    is_member,
)
from .fingerprints import Fingerprints, mark_shared, may_share
from .stretches import (
    LEAST_ROWS,
    Sample,
    accept_as_usual,
    is_unusual,
    move_row,
    read_sample,
    read_users,
    spread_place,
    sum_up_earlier,
    unusual_start,
    whole_stretch,
)
from .unverified import mark_unverified
from .verdict import BurstTest, add_if_burst

_NOTABLE_SHARE = 1 / 8


class Guard(Scratch):
    """Over the ratings or the interactions. All but `marked` is about the item last examined."""

    pairs: Pairs
    are_ratings: int
    fingerprints: Fingerprints
    burst_test: BurstTest
    bursts: Bursts
    cursor: Cursor
    is_quiet: Flags
    """By item: its list has no unusual stretch. Other items' verdicts rest on more than that."""
    clean_at: Ints
    """By item: the last version of the workspace in which it was found to have nobody withheld."""

    item: int
    first: Ints
    last: Ints
    """By burst: its users from the cutoff on are those from `first` to before `last`."""
    runs: int
    run_start: Codes
    run_end: Codes
    """The users that are kept, as runs of places in the item's list."""
    kept: int
    places: Codes
    first_mark: int
    marks: Flags
    """Why each user from the place `first_mark` on is withheld. `mark_bursts` begins them."""
    is_judge: Flags
    """Scratch."""

    stamp: int
    marked: Ints
    """By user: the `stamp` of the last query that found them suspect."""

    def __init__(self, workspace: Workspace, pairs: Pairs) -> None:
        self.pairs, self.burst_test, self.cursor = pairs, BurstTest(workspace), Cursor(pairs.log)
        self.are_ratings = pairs is workspace.ratings
        self.fingerprints = workspace.derived(Fingerprints)
        self.bursts, self.stamp = self.burst_test.bursts, 1
        move_to_end(self.cursor)
        self.allocate(MOST_BURSTS, "first", "last")
        self.allocate((MOST_BURSTS + 1) * (FLOOD // 2 + 1), "run_start", "run_end")
        self.allocate(FLOOD, "places", "marks", "is_judge")

    def resize(self, users: int, items: int) -> None:
        self.grow(users, "marked")
        self.grow(items, "is_quiet", "clean_at")
        self.burst_test.companions.resize(items * self.are_ratings)


def guard_of(workspace: Workspace, pairs: Pairs) -> Guard:
    """The workspace's guard over its ratings or its interactions."""
    return workspace.derived(Guard, pairs)


@inner
def catch_up(guard: Guard) -> None:
    """Forget what was noted of items if their lists have changed."""
    cursor, items, is_quiet = guard.cursor, guard.pairs.log.item, guard.is_quiet
    if not is_behind(cursor):
        return
    retired = newly_retired(cursor)
    if cursor.log.length - cursor.seen + len(retired) > len(is_quiet):
        is_quiet[:] = False
    else:
        for entry in range(cursor.seen, cursor.log.length):
            is_quiet[items[entry]] = False
        for entry in retired:
            is_quiet[items[entry]] = False
    move_to_end(cursor)


@inner
def keep_all(guard: Guard, item: int) -> None:
    """In place of `find_withheld`, for a method that believes everyone."""
    guard.item, guard.bursts.count, guard.runs = item, 0, 1
    guard.run_start[0] = 0
    guard.run_end[0] = guard.kept = guard.pairs.by_item.size[item]


@inlined
def withheld_count(guard: Guard) -> int:
    return int(guard.pairs.by_item.size[guard.item] - guard.kept)


@kernel
def find_withheld(guard: Guard, item: int) -> int:
    """How many of the item's users are withheld. The cost is bounded, whatever the item's size."""
    catch_up(guard)
    keep_all(guard, item)
    workspace = guard.bursts.workspace
    if guard.clean_at[item] == workspace.version:
        return 0
    if _may_be_quiet(guard, item):
        fetch(workspace.fetcher, IS_QUIET, item, 0.0)
    if guard.are_ratings and guard.kept >= LEAST_ROWS and not guard.is_quiet[item]:
        guard.is_quiet[item] = not _find_bursts(guard.burst_test, guard.pairs, item)
        if guard.bursts.count:
            _find_runs(guard)
    _judge_newest(guard, guard.are_ratings > 0 and may_be_verified(workspace, item))
    if not (withheld_count(guard) or guard.bursts.count):
        guard.clean_at[item] = workspace.version
    return withheld_count(guard)


@inlined
def _may_be_quiet(guard: Guard, item: int) -> bool:
    """On a cluster: the item's shard can tell, which mostly spares fetching all of its list."""
    lists = guard.pairs.by_item
    if not (lists.remote and guard.are_ratings and lists.size[item] >= LEAST_ROWS):
        return False
    return bool(lists.missing[item] and not guard.is_quiet[item])


@kernel
def want_withheld(guard: Guard, items: Codes) -> None:
    """On a cluster: what `find_withheld` will first read of these items."""
    workspace = guard.bursts.workspace
    if not workspace.is_remote:
        return
    catch_up(guard)
    has_prints = workspace.ratings.log.has_fingerprint or workspace.interactions.log.has_fingerprint
    for item in items:
        if _may_be_quiet(guard, item):
            want(workspace.fetcher, IS_QUIET, item, 0.0)
        if has_prints or (guard.are_ratings and may_be_verified(workspace, item)):
            want_newest(guard.pairs.by_item, item, FLOOD)


@inner
def has_unusual_stretch(sample: Sample, pairs: Pairs, item: int) -> bool:
    """Whether `_find_bursts` would try any. It reads the one list and nothing else."""
    read_sample(sample, pairs, item)
    for end in range(LEAST_ROWS, sample.size + 1 if sum_up_earlier(sample) else 0):
        if sample.may_end[end] and unusual_start(sample, 0, end) >= 0:
            return True
    return False


@kernel
def find_shared(guard: Guard, item: int) -> int:
    """`find_withheld` for counts, where a crowd counts: only a shared fingerprint withholds."""
    catch_up(guard)
    keep_all(guard, item)
    _judge_newest(guard, False)
    return withheld_count(guard)


@inner
def _judge_newest(guard: Guard, asks_verified: bool) -> None:
    workspace, item, are_ratings = guard.bursts.workspace, guard.item, guard.are_ratings > 0
    asks_shared = may_share(guard.fingerprints, are_ratings, item)
    if not (asks_shared or asks_verified):
        return
    marks, entries = mark_bursts(guard), newest_entries_of(guard.pairs.by_item, item, FLOOD)
    if are_ratings:
        want_purchases(workspace, entries)
    if asks_shared:
        mark_shared(guard.fingerprints, are_ratings, item, entries, marks)
    if asks_verified:
        mark_unverified(workspace, entries, marks, guard.is_judge)
    _keep_unmarked(guard, marks, guard.first_mark)


@inner
def mark_bursts(guard: Guard) -> Flags:
    """Begin `marks` anew, with all who are withheld so far."""
    size = int(guard.pairs.by_item.size[guard.item])
    guard.first_mark = first = max(size - FLOOD, 0)
    marks = guard.marks[: size - first]
    marks[:] = IN_BURST
    for run in range(guard.runs):
        start, end = int(guard.run_start[run]) - first, int(guard.run_end[run]) - first
        marks[max(start, 0) : max(end, 0)] = KEPT
    return marks


@inner
def _keep_unmarked(guard: Guard, marks: Flags, older_end: int) -> None:
    """Make the runs those before the place `older_end`, and then those of the marks."""
    runs, guard.runs, guard.kept = guard.runs, 0, 0
    for run in range(runs):
        if guard.run_start[run] < older_end:
            _keep(guard, int(guard.run_start[run]), min(int(guard.run_end[run]), older_end))
    for k in range(len(marks)):
        if marks[k] == KEPT:
            _keep(guard, guard.first_mark + k, guard.first_mark + k + 1)


@kernel
def withhold_suspects(guard: Guard) -> None:
    """Also withhold this query's suspects. If they flood the newest users, none older is kept."""
    marks, users, count = (
        mark_bursts(guard),
        newest_others(guard.pairs.by_item, guard.item, FLOOD),
        0,
    )
    for k in range(len(marks)):
        if is_suspect(guard, users[k]):
            marks[k], count = SUSPECT, count + 1
    _keep_unmarked(guard, marks, 0 if 2 * count > FLOOD else guard.first_mark)


@inner
def is_notable(guard: Guard) -> bool:
    """Whether enough is withheld to matter to a list: not the odd household, say."""
    size = min(guard.pairs.by_item.size[guard.item], FLOOD)
    return withheld_count(guard) >= (1 if guard.bursts.count else least_notable(size))


@inlined
def least_notable(users: int) -> float:
    return max(float(LEAST_WITHHELD - 1), _NOTABLE_SHARE * users)


@inner
def _find_bursts(test: BurstTest, pairs: Pairs, item: int) -> bool:
    """From old to new, so that no burst confirms a later one. False if no stretch was unusual."""
    sample, first, seed_end, was_tried = test.sample, 0, LEAST_ROWS, False
    test.item = item
    read_sample(sample, pairs, item)
    if not sum_up_earlier(sample):
        return False
    read_users(sample, pairs, item)
    while seed_end <= sample.size:
        seed_start = unusual_start(sample, first, seed_end) if sample.may_end[seed_end] else -1
        if seed_start >= 0:
            start, end = whole_stretch(sample, first, seed_start, seed_end)
            if is_unusual(sample, start, end) and add_if_burst(test, start, end):
                _drop_members(test)
                seed_end = start
            else:
                accept_as_usual(sample, start, end)
                first = start
            was_tried = True
        seed_end += 1
    return was_tried


@inner
def _drop_members(test: BurstTest) -> None:
    sample, bursts, size = test.sample, test.bursts, 0
    for row in range(sample.size):
        if not is_member(
            bursts, bursts.count - 1, sample.user[row], sample.time[row], sample.value[row]
        ):
            move_row(sample, row, size)
            size += 1
    sample.size = size
    sum_up_earlier(sample)


@inner
def is_withheld_by(guard: Guard, burst: int, place: int) -> bool:
    lists, item = guard.pairs.by_item, guard.item
    if not guard.first[burst] <= place < guard.last[burst]:
        return False
    user, value = others_of(lists, item)[place], float(values_of(lists, item)[place])
    entry, bursts = entries_of(lists, item)[place], guard.bursts
    is_in_burst = is_member(bursts, burst, user, guard.pairs.log.time[entry], value)
    return is_in_burst and not is_verified(bursts.workspace, entry)


@inner
def _find_runs(guard: Guard) -> None:
    bursts, first, last, size = guard.bursts, guard.first, guard.last, guard.kept
    for burst in range(bursts.count):
        first[burst] = holders_before(guard.pairs, guard.item, bursts.cutoff[burst], False)
        last[burst] = holders_before(guard.pairs, guard.item, bursts.end[burst], True)
        for user in others_of(guard.pairs.by_item, guard.item)[first[burst] : last[burst]][:FLOOD]:
            want_user(bursts.workspace, user)
    guard.runs = guard.kept = place = 0
    while place < size:
        kept_until, withheld_until = size, place
        for burst in range(bursts.count):
            if place < last[burst]:
                kept_until = min(kept_until, max(first[burst], place + 1))
            if first[burst] <= place and last[burst] - first[burst] > FLOOD:
                withheld_until = max(withheld_until, last[burst])
            elif is_withheld_by(guard, burst, place):
                withheld_until = max(withheld_until, place + 1)
        if withheld_until == place:
            _keep(guard, place, kept_until)
        place = kept_until if withheld_until == place else withheld_until


@inlined
def _keep(guard: Guard, start: int, end: int) -> None:
    if not guard.runs or guard.run_end[guard.runs - 1] != start:
        guard.run_start[guard.runs] = start
        guard.runs += 1
    guard.run_end[guard.runs - 1] = end
    guard.kept += end - start


@inner
def kept_places(guard: Guard, most: int) -> Codes:
    """The places of the kept users in the item's list, or of `most` spread evenly over them."""
    picks, places, run, passed = min(guard.kept, most), guard.places, 0, 0
    if picks == guard.pairs.by_item.size[guard.item]:
        for pick in range(picks):
            places[pick] = pick
        return places[:picks]
    for pick in range(picks):
        nth = spread_place(pick, picks, guard.kept)
        while nth - passed >= guard.run_end[run] - guard.run_start[run]:
            passed, run = passed + int(guard.run_end[run] - guard.run_start[run]), run + 1
        places[pick] = guard.run_start[run] + nth - passed
    return places[:picks]


@inlined
def salted(id_hash: int, salt: int) -> int:
    """63 bits to draw by. An id that is crafted to be drawn under one salt is not under another."""
    return mix(id_hash, salt) & (2**63 - 1)


@inlined
def start_of_drawn(guard: Guard) -> int:
    """Where the item's list starts, for one who reads only the newest `FLOOD` kept users."""
    return start_of_newest(guard.pairs.by_item, guard.item, FLOOD + withheld_count(guard))


@inner
def drawn_places(guard: Guard, salt: int, highest: int) -> Codes:
    """The places of those among the newest `FLOOD` kept users whose draw is at most `highest`."""
    first, users, places = start_of_drawn(guard), guard.pairs.by_item.other, guard.places
    too_old, count, hashes = max(guard.kept - FLOOD, 0), 0, guard.bursts.workspace.user_hash
    for run in range(guard.runs):
        start, end = int(guard.run_start[run]), int(guard.run_end[run])
        for place in range(start + too_old, end):
            places[np.uint64(count)] = place
            count += salted(hashes[users[np.uint64(first + place)]], salt) <= highest
        too_old = max(too_old - (end - start), 0)
    return places[:count]


@inner
def kept_before(guard: Guard, place: int) -> int:
    """How many of the users before this place in the item's list are kept."""
    count = 0
    for run in range(guard.runs):
        count += max(min(int(guard.run_end[run]), place) - int(guard.run_start[run]), 0)
    return count


@inner
def before_floods(guard: Guard, end: int) -> int:
    """Moves the end of some places in the item's list back, until the last is in no flood."""
    for burst in range(guard.bursts.count - 1, -1, -1):
        first, last = guard.first[burst], guard.last[burst]
        if first < end <= last and last - first > FLOOD:
            end = int(first)
    return end


@inlined
def kept_place(guard: Guard, nth: int) -> int:
    """The place in the item's list of the kept user who has `nth` kept ones before them."""
    run = 0
    while nth >= guard.run_end[run] - guard.run_start[run]:
        nth, run = nth - int(guard.run_end[run] - guard.run_start[run]), run + 1
    return int(guard.run_start[run]) + nth


@inner
def kept_time(guard: Guard, nth: int) -> float:
    entry = entries_of(guard.pairs.by_item, guard.item)[kept_place(guard, nth)]
    return float(guard.pairs.log.time[entry])


@kernel
def kept_count(guard: Guard) -> int:
    return guard.kept


@kernel
def kept_mean(guard: Guard) -> float:
    """In hundredths. If some are withheld, it is that of at most `FLOOD` ratings."""
    if not withheld_count(guard):
        return float(guard.pairs.by_item.mean[guard.item])
    values, places, total = values_of(guard.pairs.by_item, guard.item), kept_places(guard, FLOOD), 0
    for place in places:
        total += int(values[place])
    return total / max(len(places), 1)


@inner
def kept_squares(guard: Guard, origin: float) -> float:
    """The kept ratings' sum of squares about `origin`, from the same ratings as `kept_mean`."""
    values, places = values_of(guard.pairs.by_item, guard.item), kept_places(guard, FLOOD)
    squares = 0.0
    for place in places:
        squares += (values[place] - origin) ** 2
    return squares * guard.kept / max(len(places), 1)


@kernel
def withheld_between(guard: Guard, start: float, end: float) -> int:
    """How many of the withheld users have a time after `start` and up to `end`."""
    if not withheld_count(guard):
        return 0
    first = holders_before(guard.pairs, guard.item, start, True)
    last = holders_before(guard.pairs, guard.item, end, True)
    return last - first - (kept_before(guard, last) - kept_before(guard, first))


@kernel
def clear_suspects(guard: Guard) -> None:
    guard.stamp += 1


@kernel
def mark_withheld(guard: Guard) -> None:
    """Make suspects of the withheld users: of the newest `FLOOD` between any two kept ones."""
    users, start = others_of(guard.pairs.by_item, guard.item), 0
    for run in range(guard.runs + 1):
        end = int(guard.run_start[run]) if run < guard.runs else len(users)
        for user in users[max(start, end - FLOOD) : end]:
            mark_suspect(guard, user)
        start = int(guard.run_end[run])


@inlined
def mark_suspect(guard: Guard, user: int) -> None:
    guard.marked[user] = guard.stamp


@inlined
def is_suspect(guard: Guard, user: int) -> bool:
    return bool(guard.marked[user] == guard.stamp)
