"""Whether an unusual stretch is a burst, who its members are, and how far they are trusted.

The rows before the stretch are the independent users: earlier bursts have been taken out of them.
"""

import math

from ...state.compile.jit import inner
from ...state.compile.struct import Codes, Floats, Struct
from ...state.reading.workspace import Workspace, want_user
from ...state.settings import TIE, UNIT
from ...stream.values import DAY
from .accounts import is_established
from .burst import LEAST_WITHHELD, Bursts, is_member, joined_at, takes_side
from .companions import Companions, find_excess, is_busy_all_over
from .stretches import (
    HOUR,
    LEAST_DISSENT,
    MONTH,
    MOST_ROWS,
    WEEK,
    Sample,
    count_in,
    dissent_of,
    duration_of,
    is_crowd,
    mean_in,
    rows_until,
    span_of,
    usual_pace,
)

_FLAGRANT_DISSENT = 4.0**2
_NEWCOMER_SHARE = 2 / 3
_BOMB_SHARE = 0.8
# Accounts made together: most joined within some slack of their median, and few others did.
_COHORT_SLACKS, _COHORT_SHARE, _OTHERS_SHARE = (15.0 * DAY, 1.0 * DAY, HOUR), 0.8, 0.25
# Newcomers are alike if more of them than usual have one other item, by this share.
_IN_COMMON = 0.5
# Each later day that sides with a burst, beyond those against and a few, vouches for some members.
_CHANCE_VOTES, _MEMBERS_A_VOTE = 2, 5
# Among thousands of items, fewer honest raters than this often agree by chance over some days.
_LEAST_OVER_DAYS = 5


class BurstTest(Struct):
    """The stretch of `sample` from `start` to `end`, to be described after the last of `bursts`."""

    sample: Sample
    bursts: Bursts
    companions: Companions
    reach: float
    """A rating confirms another that is less than this far off, in hundredths."""
    item: int
    start: int
    end: int
    suspect_count: int
    suspects: Codes
    """The stretch's users who take its side."""
    joined: Floats
    member_time: Floats

    def __init__(self, workspace: Workspace) -> None:
        self.sample, self.bursts = Sample((workspace.high - workspace.low) / 4), Bursts(workspace)
        self.companions = Companions(workspace.ratings)
        self.reach = (workspace.settings.tolerance - TIE) * UNIT
        self.allocate(MOST_ROWS, "suspects", "joined", "member_time")


@inner
def add_if_burst(test: BurstTest, start: int, end: int) -> bool:
    """Add the stretch to the bursts, if it is one."""
    sample, bursts, new = test.sample, test.bursts, test.bursts.count
    test.start, test.end = start, end
    usual, dissent = sample.mean_before[start], dissent_of(sample, start, end)
    gap = mean_in(sample, start, end) - usual
    bursts.side[new] = math.copysign(1.0, gap) if dissent >= LEAST_DISSENT else 0.0
    bursts.threshold[new] = usual + gap / 2
    test.suspect_count = 0
    for user in sample.user[start:end]:
        want_user(bursts.workspace, user)
    for row in range(start, end):
        if takes_side(bursts, new, sample.value[row]):
            test.suspects[test.suspect_count] = sample.user[row]
            test.joined[test.suspect_count] = joined_at(bursts.workspace, sample.user[row])
            test.suspect_count += 1
    if not _are_dependent(test, dissent >= _FLAGRANT_DISSENT):
        return False

    # Where a row stands for many users, the first and last members lie beyond the stretch.
    heaviest = 1.0
    for row in range(start, end):
        heaviest = max(heaviest, sample.weight[row])
    margin = 2 * (heaviest - 1) * span_of(sample, start, end) / count_in(sample, start, end)
    bursts.start[new], bursts.end[new] = sample.time[start] - margin, sample.time[end - 1] + margin
    is_burst = _set_trust(test)
    bursts.count += is_burst
    return is_burst


@inner
def _share_joined(test: BurstTest, joined_from: float, joined_to: float) -> float:
    """Name the times between which members joined, and say how many of the suspects did."""
    bursts, count = test.bursts, 0
    bursts.joined_from[bursts.count], bursts.joined_to[bursts.count] = joined_from, joined_to
    for joined in test.joined[: test.suspect_count]:
        count += joined_from <= joined <= joined_to
    return count / test.suspect_count


@inner
def _are_dependent(test: BurstTest, is_flagrant: bool) -> bool:
    sample, start = test.sample, test.start
    age = sample.time[start] - sample.time[0]
    lately = sample.time[start] - min(max(age / 2, HOUR), WEEK)
    if _share_joined(test, lately, math.inf) < _NEWCOMER_SHARE:
        return is_flagrant and (_is_bomb(test) or _is_cohort(test))
    return is_flagrant or _is_campaign(test)


@inner
def _is_campaign(test: BurstTest) -> bool:
    """Whether newcomers came for this item, and not as part of a general surge."""
    sample, companions, item = test.sample, test.companions, test.item
    start, end, suspects = test.start, test.end, test.suspects[: test.suspect_count]
    common = math.inf
    if is_crowd(sample, start, end):
        common = _IN_COMMON
        find_excess(companions, item, suspects, sample.user[:start])
    return not is_busy_all_over(companions, item, sample, start, end, suspects, common)


@inner
def _is_bomb(test: BurstTest) -> bool:
    """Regular users who rush to praise an item make a hit. Those who rush to sink it do not."""
    sample, bursts, start, end = test.sample, test.bursts, test.start, test.end
    at_bottom = 0
    for value in sample.value[start:end]:
        at_bottom += value <= bursts.workspace.low + sample.quarter / 2
    _share_joined(test, -math.inf, math.inf)
    is_sudden_fall = bursts.side[bursts.count] < 0 and span_of(sample, start, end) <= WEEK
    return is_sudden_fall and at_bottom / (end - start) >= _BOMB_SHARE


@inner
def low_median(values: Floats) -> float:
    median = math.inf
    for value in values:
        no_higher = 0
        for other in values:
            no_higher += other <= value
        if 2 * no_higher >= len(values):
            median = min(median, value)
    return median


@inner
def _is_cohort(test: BurstTest) -> bool:
    """Accounts that were made together and left to age."""
    sample, start = test.sample, test.start
    median, span = (
        low_median(test.joined[: test.suspect_count]),
        span_of(sample, start, test.end),
    )
    for user in sample.user[:start]:
        want_user(test.bursts.workspace, user)
    for slack in _COHORT_SLACKS:
        joined_from, joined_to, others = median - span - slack, median + span + slack, 0
        if _share_joined(test, joined_from, joined_to) < _COHORT_SHARE:
            return False
        for user in sample.user[:start]:
            others += joined_from <= joined_at(test.bursts.workspace, user) <= joined_to
        if others / start <= _OTHERS_SHARE:
            return True
    return False


@inner
def _set_trust(test: BurstTest) -> bool:
    """trust = (correct / total * expected + vouched for) / members. False if few are left out."""
    sample, bursts, start, end = test.sample, test.bursts, test.start, test.end
    new, rows, members, given = bursts.count, 0, 0.0, 0.0
    for row in range(start, end):
        if is_member(bursts, new, sample.user[row], sample.time[row], sample.value[row]):
            test.member_time[rows] = sample.time[row]
            rows, members, given = rows + 1, members + sample.weight[row], given + sample.value[row]
    if members < _LEAST_OVER_DAYS and _may_be_chance(test):
        return False
    believed = usual_pace(sample, start) * duration_of(sample, start, end)
    correct = 0
    for value in sample.value[:start]:
        correct += abs(value - given / rows) < test.reach
    believed *= correct / start
    if bursts.side[new]:
        believed += _MEMBERS_A_VOTE * max(_later_votes(test) - _CHANCE_VOTES, 0)
    bursts.trust[new] = believed / members
    spared = int(bursts.trust[new] * rows + TIE)
    if rows - spared < LEAST_WITHHELD:
        return False
    bursts.cutoff[new] = test.member_time[spared] if spared else bursts.start[new]
    return True


@inner
def _may_be_chance(test: BurstTest) -> bool:
    """The suspects came over more than a day, and are not all new accounts."""
    if span_of(test.sample, test.start, test.end) > DAY:
        for user in test.suspects[: test.suspect_count]:
            if is_established(test.bursts.workspace, user):
                return True
    return False


@inner
def _later_votes(test: BurstTest) -> int:
    """The days that side with the stretch less those that do not, from a month after its start."""
    sample, bursts, votes, last_day = test.sample, test.bursts, 0, -math.inf
    for row in range(
        max(rows_until(sample, sample.time[test.start] + MONTH), test.end), sample.size
    ):
        day = sample.time[row] // DAY
        if day != last_day:
            votes += 1 if takes_side(bursts, bursts.count, sample.value[row]) else -1
            last_day = day
    return votes
