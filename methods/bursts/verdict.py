"""Whether an unusual stretch is a burst, who its members are, and how far they are trusted.

The rows before the stretch are the independent holders: earlier bursts have been taken out of them.
"""

import math

from ...state.compile.jit import inner
from ...state.compile.struct import Codes, Floats, Struct
from ...state.pairs import Pairs
from ...state.settings import TIE, UNIT
from ...state.workspace import Workspace
from ...stream.values import DAY
from .burst import LEAST_WITHHELD, Bursts, is_member, joined_at, takes_side
from .company import COMPARED_HOLDERS, Company, is_busy_all_over, most_in_common
from .scan import (
    HOUR,
    LEAST_DISSENT,
    MONTH,
    MOST_ROWS,
    WEEK,
    Scan,
    count_in,
    dissent_of,
    duration_of,
    mean_in,
    rows_until,
    span_of,
    spread_place,
    usual_pace,
)

_FLAGRANT_DISSENT = 4.0**2
_NEWCOMER_SHARE = 2 / 3
_BOMB_SHARE = 0.8
# Accounts made together: most joined within some slack of their median, and few others did.
_COHORT_SLACKS, _COHORT_SHARE, _OTHERS_SHARE = (15.0 * DAY, 1.0 * DAY, HOUR), 0.8, 0.25
# Newcomers' interactions are suspect if more of them than usual share an item, by this much.
_LEAST_TO_COMPARE, _IN_COMMON, _IN_COMMON_AT_LAUNCH = 8, 0.5, 0.75
# Each later day that sides with a burst, beyond those against and a few, vouches for some members.
_CHANCE_VOTES, _MEMBERS_A_VOTE = 2, 5


class Trial(Struct):
    """The stretch of `scan` from `start` to `end`, to be described after the last of `bursts`."""

    scan: Scan
    bursts: Bursts
    company: Company
    reach: float
    """A rating confirms another that is less than this far off, in hundredths."""
    item: int
    start: int
    end: int
    accused_count: int
    accused: Codes
    """The stretch's holders who take its side."""
    joined: Floats
    member_time: Floats

    def __init__(self, workspace: Workspace, pairs: Pairs) -> None:
        quarter = (workspace.high - workspace.low) / 4 if pairs is workspace.ratings else 0
        self.scan, self.bursts, self.company = Scan(quarter), Bursts(workspace), Company(pairs)
        self.reach = (workspace.settings.tolerance - TIE) * UNIT
        self.allocate(MOST_ROWS, "accused", "joined", "member_time")


@inner
def convict(trial: Trial, start: int, end: int) -> bool:
    """Add the stretch to the bursts, if it is one."""
    scan, bursts, new = trial.scan, trial.bursts, trial.bursts.count
    trial.start, trial.end = start, end
    usual, dissent = scan.mean_before[start], dissent_of(scan, start, end)
    gap = mean_in(scan, start, end) - usual
    bursts.side[new] = math.copysign(1.0, gap) if dissent >= LEAST_DISSENT else 0.0
    bursts.threshold[new] = usual + gap / 2
    trial.accused_count = 0
    for row in range(start, end):
        if takes_side(bursts, new, scan.value[row]):
            trial.accused[trial.accused_count] = scan.user[row]
            trial.joined[trial.accused_count] = joined_at(bursts.workspace, scan.user[row])
            trial.accused_count += 1
    if not _are_dependent(trial, dissent >= _FLAGRANT_DISSENT):
        return False

    # Where a row stands for many holders, the first and last members lie beyond the stretch.
    heaviest = 1.0
    for row in range(start, end):
        heaviest = max(heaviest, scan.weight[row])
    margin = 2 * (heaviest - 1) * span_of(scan, start, end) / count_in(scan, start, end)
    bursts.start[new], bursts.end[new] = scan.time[start] - margin, scan.time[end - 1] + margin
    is_burst = _set_trust(trial)
    bursts.count += is_burst
    return is_burst


@inner
def _share_joined(trial: Trial, joined_from: float, joined_to: float) -> float:
    """Name the times between which members joined, and say how many of the accused did."""
    bursts, count = trial.bursts, 0
    bursts.joined_from[bursts.count], bursts.joined_to[bursts.count] = joined_from, joined_to
    for joined in trial.joined[: trial.accused_count]:
        count += joined_from <= joined <= joined_to
    return count / trial.accused_count


@inner
def _are_dependent(trial: Trial, is_flagrant: bool) -> bool:
    scan, start = trial.scan, trial.start
    age = scan.time[start] - scan.time[0]
    lately = scan.time[start] - min(max(age / 2, HOUR), WEEK)
    if _share_joined(trial, lately, math.inf) < _NEWCOMER_SHARE:
        return is_flagrant and (_is_bomb(trial) or _is_cohort(trial))
    if is_flagrant:
        return True
    company, item, accused = trial.company, trial.item, trial.accused[: trial.accused_count]
    # Where most visitors are anonymous, being new is usual, and doing the same thing is not.
    common = math.inf
    if not scan.quarter and start < _LEAST_TO_COMPARE:
        if most_in_common(company, item, accused, scan.user[:0]) < _IN_COMMON_AT_LAUNCH:
            return False
    elif not scan.quarter:
        common = _IN_COMMON
        are_alike = most_in_common(company, item, accused, scan.user[:start]) >= common
        if not (are_alike or _had_regulars(trial)):
            return False
    return not is_busy_all_over(company, item, scan, start, trial.end, accused, common)


@inner
def _is_bomb(trial: Trial) -> bool:
    """Regular users who rush to praise an item make a hit. Those who rush to sink it do not."""
    scan, bursts, start, end = trial.scan, trial.bursts, trial.start, trial.end
    at_bottom = 0
    for value in scan.value[start:end]:
        at_bottom += value <= bursts.workspace.low + scan.quarter / 2
    _share_joined(trial, -math.inf, math.inf)
    is_sudden_fall = bursts.side[bursts.count] < 0 and span_of(scan, start, end) <= WEEK
    return is_sudden_fall and at_bottom / (end - start) >= _BOMB_SHARE


@inner
def _low_median(values: Floats) -> float:
    median = math.inf
    for value in values:
        no_higher = 0
        for other in values:
            no_higher += other <= value
        if 2 * no_higher >= len(values):
            median = min(median, value)
    return median


@inner
def _is_cohort(trial: Trial) -> bool:
    """Accounts that were made together and left to age."""
    scan, start = trial.scan, trial.start
    median, span = _low_median(trial.joined[: trial.accused_count]), span_of(scan, start, trial.end)
    for slack in _COHORT_SLACKS:
        joined_from, joined_to, others = median - span - slack, median + span + slack, 0
        if _share_joined(trial, joined_from, joined_to) < _COHORT_SHARE:
            return False
        for user in scan.user[:start]:
            others += joined_from <= joined_at(trial.bursts.workspace, user) <= joined_to
        if others / start <= _OTHERS_SHARE:
            return True
    return False


@inner
def _had_regulars(trial: Trial) -> bool:
    """Whether most of the earlier holders came to the item over a day after they joined."""
    scan, picks, regulars = trial.scan, min(trial.start, COMPARED_HOLDERS), 0
    for pick in range(picks):
        row = spread_place(pick, picks, trial.start)
        regulars += joined_at(trial.bursts.workspace, scan.user[row]) < scan.time[row] - DAY
    return 2 * regulars > picks


@inner
def _set_trust(trial: Trial) -> bool:
    """trust = (correct / total * expected + vouched for) / members. False if few are left out."""
    scan, bursts, start, end = trial.scan, trial.bursts, trial.start, trial.end
    new, rows, members, given = bursts.count, 0, 0.0, 0.0
    for row in range(start, end):
        if is_member(bursts, new, scan.user[row], scan.time[row], scan.value[row]):
            trial.member_time[rows] = scan.time[row]
            rows, members, given = rows + 1, members + scan.weight[row], given + scan.value[row]
    believed = usual_pace(scan, start) * duration_of(scan, start, end)
    if scan.quarter:
        correct = 0
        for value in scan.value[:start]:
            correct += abs(value - given / rows) < trial.reach
        believed *= correct / start
    if bursts.side[new]:
        believed += _MEMBERS_A_VOTE * max(_later_votes(trial) - _CHANCE_VOTES, 0)
    bursts.trust[new] = believed / members
    spared = int(bursts.trust[new] * rows + TIE)
    if rows - spared < LEAST_WITHHELD:
        return False
    bursts.cutoff[new] = trial.member_time[spared] if spared else bursts.start[new]
    return True


@inner
def _later_votes(trial: Trial) -> int:
    """The days that side with the stretch less those that do not, from a month after its start."""
    scan, bursts, votes, last_day = trial.scan, trial.bursts, 0, -math.inf
    for row in range(max(rows_until(scan, scan.time[trial.start] + MONTH), trial.end), scan.size):
        day = scan.time[row] // DAY
        if day != last_day:
            votes += 1 if takes_side(bursts, bursts.count, scan.value[row]) else -1
            last_day = day
    return votes
