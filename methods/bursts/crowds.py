"""Whether the new accounts among an item's visitors may put it into other people's lists.

A link is judged by the established visitors of its source, an item that the list starts from. All
tests read a bounded number of visitors. docs/concepts/trust.md says what they stop.
"""

import math

from ...state.compile.jit import inlined, inner, kernel
from ...state.compile.struct import Codes, Floats, Ints
from ...state.reading.workspace import Scratch, Workspace
from ...state.tables.adjacency import entries_of, newest_others, others_of, want_lists
from ...state.tables.pairs import Pairs
from ...stream.values import DAY
from .accounts import Accounts, has_visited, is_new, update_accounts, want_accounts
from .burst import FLOOD, holders_before
from .stretches import HOUR, LEAST_SURPRISE, LONGEST, MONTH, spread_place, surprise_at
from .verdict import low_median

NO_SOURCE = 0
"""In place of an item's code, which is never 0."""
NEWEST = 64
"""A test begins with so many of an item's newest visitors."""
PEERS = 12
"""So many items show how many visitors are usually new."""
LEAST_LINK = 3
"""Fewer new accounts than this are never doubted."""
UNCONFIRMED_LINK, SUDDEN_LINK, NOT_TAKEN_UP = range(1, 4)

# A source's sample is its newest visitors; with few judges among them, also some older judges.
JUDGED_NEWEST, _AMPLE_JUDGES, _OLDER_SAMPLED = 512, 64, 128
_LEAST_JUDGES = 10
# A link is unconfirmed if new accounts take it so many times as often as judges do. Little is lost
# by leaving them out, since the judges remain, so little surprise is needed.
_LINK_EXCESS, _LINK_SURPRISE = 4, 3
# In a run, each member counts 1 and each other visitor -2. It ends where the sum has fallen so far.
_LEAST_RUN, _OUTSIDER, _MOST_FALL = 5, -2, 8
_SUDDEN_PACE, _EARLIER_VISITORS, _LEAST_EARLIER, _SHORTEST = 3, 16, 8, 60
# A run is the spill from a surge at its source, if that has so many times its size and pace.
_SPILL_SIZE, _SPILL_PACE = 5, 10
_LEAST_TAKERS, _TAKERS_SHARE = 3, 0.05


class Crowds(Scratch):
    pairs: Pairs
    accounts: Accounts

    sampled_source: int
    version: int
    stamp: int
    sampled_at: Ints
    """By user: `stamp`, if they are among the source's newest visitors."""
    judges: int
    new: int
    """The sample's established and new accounts."""
    judge: Codes

    run_start: int
    run_end: int
    """Places in the item's list where most visitors are new accounts that came by the source."""
    oldest_member: int
    """The place of the oldest that was looked at. Those before it in the run may be none."""
    source: int
    start: int
    end: int
    """The last verdict: it is on the new accounts at these places who visited this source."""
    surprise: float
    shares: Floats
    """Scratch."""

    def __init__(self, workspace: Workspace) -> None:
        self.pairs, self.accounts = workspace.interactions, workspace.derived(Accounts)
        self.allocate(JUDGED_NEWEST + _OLDER_SAMPLED, "judge")
        self.allocate(PEERS, "shares")

    def resize(self, users: int, items: int) -> None:
        self.grow(users, "sampled_at")


@inner
def is_member(crowds: Crowds, user: int, source: int) -> bool:
    is_linked = source == NO_SOURCE or has_visited(crowds.pairs, user, source)
    return is_linked and is_new(crowds.accounts, user)


@inner
def judge_link(crowds: Crowds, source: int, item: int) -> int:
    """Why the new accounts who visited both are to be left out, or 0 if they count."""
    users, accounts = newest_others(crowds.pairs.by_item, item, JUDGED_NEWEST), crowds.accounts
    if source == item or len(users) < LEAST_LINK:
        return 0
    _sample_source(crowds, source)
    if crowds.judges >= _LEAST_JUDGES:
        new = judges = 0
        for user in users:
            if crowds.sampled_at[user] == crowds.stamp:
                new, judges = new + is_new(accounts, user), judges + (not is_new(accounts, user))
        # That count of judges may be short, but it mostly settles the matter.
        if new < LEAST_LINK or _is_confirmed(crowds, new, judges):
            return 0
        judges = 0
        want_lists(crowds.pairs.by_user, crowds.judge[: crowds.judges])
        for user in crowds.judge[: crowds.judges]:
            judges += has_visited(crowds.pairs, user, item)
        if _is_confirmed(crowds, new, judges):
            return 0
        expected = _expected(crowds, judges)
        if new >= _LINK_EXCESS * expected and surprise_at(new, expected) >= _LINK_SURPRISE:
            # This also allows for chance among the judges, who may be few.
            pooled = (new + judges) / (crowds.new + crowds.judges)
            crowds.surprise = new * math.log(new / crowds.new / pooled)
            crowds.surprise += judges * math.log(max(judges, 1) / crowds.judges / pooled)
            _find_run(crowds, item, source)
            crowds.source, crowds.start, crowds.end = source, 0, crowds.pairs.by_item.size[item]
            return UNCONFIRMED_LINK
    members = _find_run(crowds, item, source)
    return SUDDEN_LINK if members and _is_sudden(crowds, source, item, members) else 0


@inlined
def _expected(crowds: Crowds, judges: int) -> float:
    """How many of the sample's new accounts would take a link that so many of its judges take."""
    return crowds.new * (judges + 0.5) / crowds.judges


@inlined
def _is_confirmed(crowds: Crowds, new: int, judges: int) -> bool:
    return judges > 1 and new < _LINK_EXCESS * _expected(crowds, judges)


@kernel
def usual_new_share(crowds: Crowds, items: Codes) -> float:
    """The share of new accounts among an item's newest visitors: the median of up to `PEERS`.

    It is drawn a little toward a half, and is 1 for an item with too few judges.
    """
    update_accounts(crowds.accounts)
    for k in range(len(items)):
        users, new = newest_others(crowds.pairs.by_item, items[k], NEWEST), 0
        want_accounts(crowds.accounts, users)
        for user in users:
            new += is_new(crowds.accounts, user)
        crowds.shares[k] = (new + 1) / (len(users) + 2) if len(users) - new >= _LEAST_JUDGES else 1
    return min(low_median(crowds.shares[: len(items)]), 1.0)


@inner
def judge_uptake(crowds: Crowds, usual_share: float, item: int) -> int:
    """Where most visitors are established, a run of new accounts counts only if some join it."""
    if 2 * usual_share > 1:
        return 0
    members = _find_run(crowds, item, NO_SOURCE)
    visitors = crowds.run_end - crowds.run_start
    if not members or visitors - members >= max(_LEAST_TAKERS, _TAKERS_SHARE * visitors):
        return 0
    crowds.surprise = surprise_at(members, usual_share * visitors)
    return NOT_TAKEN_UP if crowds.surprise >= LEAST_SURPRISE else 0


@inner
def _sample_source(crowds: Crowds, source: int) -> None:
    accounts, version = crowds.accounts, crowds.accounts.workspace.version
    if crowds.sampled_source == source and crowds.version == version:
        return
    update_accounts(accounts)
    users, stamp, judges = (
        newest_others(crowds.pairs.by_item, source, JUDGED_NEWEST),
        crowds.stamp + 1,
        0,
    )
    older = crowds.pairs.by_item.size[source] - len(users)
    want_accounts(accounts, users)
    for user in users:
        crowds.sampled_at[user], crowds.judge[judges] = stamp, user
        judges += not is_new(accounts, user)
    crowds.new = len(users) - judges
    picks = min(older, _OLDER_SAMPLED) if judges < _AMPLE_JUDGES else 0
    drawn = crowds.judge[judges : judges + picks]
    for pick in range(picks):
        drawn[pick] = others_of(crowds.pairs.by_item, source)[spread_place(pick, picks, older)]
    want_accounts(accounts, drawn)
    for user in drawn:
        crowds.judge[judges] = user
        judges += not is_new(accounts, user)
    crowds.sampled_source, crowds.version, crowds.stamp = source, version, stamp
    crowds.judges = judges


@inner
def _find_run(crowds: Crowds, item: int, source: int) -> int:
    """Take the best run that ends among the newest visitors as the verdict. Returns its members.

    Far back one visitor stands for several, so that a flood takes little longer than a crowd.
    """
    lists, run_end = crowds.pairs.by_item, 0
    newest, end = newest_others(lists, item, NEWEST), int(lists.size[item])
    score = best = members = 0
    want_accounts(crowds.accounts, newest)
    for back in range(1, len(newest) + 1):
        user, place = newest[-back], lists.size[item] - back
        if score <= 0:
            score, end = 0, place + 1
        is_linked = source == NO_SOURCE or crowds.sampled_at[user] == crowds.stamp
        score += 1 if is_linked and is_new(crowds.accounts, user) else _OUTSIDER
        if score > best:
            best, run_end = score, end
    run_start = place = run_end = run_end if best >= _LEAST_RUN else 0
    score = best = passed = 0
    if place:
        want_lists(crowds.pairs.by_user, newest_others(lists, item, 2 * NEWEST))
    while place:
        step = min(1 + (run_end - place) // NEWEST, place)
        if is_member(crowds, others_of(lists, item)[place - 1], source):
            score, passed = score + step, passed + step
        else:
            score += _OUTSIDER * step
        place -= step
        if score > best:
            best, run_start, members = score, place, passed
            crowds.oldest_member = place + step - 1
        elif score <= best - _MOST_FALL * step:
            break
    crowds.source, crowds.start, crowds.end = source, run_start, run_end
    crowds.run_start, crowds.run_end = run_start, run_end
    return members


@inlined
def time_at(pairs: Pairs, item: int, place: int) -> float:
    return float(pairs.log.time[entries_of(pairs.by_item, item)[place]])


@inner
def _is_sudden(crowds: Crowds, source: int, item: int, members: int) -> bool:
    """Whether the run came far faster than the item's earlier visitors, and by another way."""
    pairs, start = crowds.pairs, crowds.run_start
    first = time_at(pairs, item, crowds.oldest_member)
    last = time_at(pairs, item, crowds.run_end - 1)
    # Visits that share one time may be dated by the day.
    duration = last - first + _SHORTEST if last > first else DAY
    earlier, pace = min(start, _EARLIER_VISITORS), 1 / MONTH
    if earlier:
        pace = earlier / (first - time_at(pairs, item, start - earlier) + _SHORTEST)
    crowds.surprise = surprise_at(members, pace * duration)
    is_fast = members >= _SUDDEN_PACE * pace * duration and crowds.surprise >= LEAST_SURPRISE
    if not is_fast or duration > LONGEST:
        return False
    # In a young stream all items are born together. An attacker rides on an older one.
    is_young = start < _LEAST_EARLIER or first - time_at(pairs, item, 0) < HOUR
    if is_young and holders_before(pairs, source, first - DAY, False) < _LEAST_EARLIER:
        return False
    before = holders_before(pairs, source, first, False)
    usual = before * duration / (first - time_at(pairs, source, 0)) if before else 0.0
    during = holders_before(pairs, source, last, True) - before
    if during >= max(_SPILL_SIZE * members, _SPILL_PACE * usual):
        return False
    linked = 0
    for user in others_of(pairs.by_item, item)[start - earlier : start]:
        linked += has_visited(pairs, user, source)
    return 2 * (members / (crowds.run_end - start) - linked / max(earlier, 1)) >= 1


@inner
def flood_times(crowds: Crowds, item: int) -> tuple[float, float]:
    """The start and end of the last verdict's run, if its members are too many to mark."""
    if crowds.run_end - crowds.run_start <= FLOOD:
        return math.inf, -math.inf
    first = time_at(crowds.pairs, item, crowds.oldest_member)
    last = time_at(crowds.pairs, item, crowds.run_end - 1)
    margin = HOUR + 2 * (last - first) / NEWEST
    return first - margin, last + HOUR
