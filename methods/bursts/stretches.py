"""Finding the stretches of an item's ratings that break with what came before them.

This reads the one list and nothing else. Who the raters are is for `verdict` to ask.
"""

import math

import numpy as np

from ...state.compile.jit import inlined, inner
from ...state.compile.prefetch import prefetch, prefetch_span
from ...state.compile.struct import Codes, Flags, Floats, Struct
from ...state.tables.adjacency import entries_of, others_of, values_of
from ...state.tables.pairs import Pairs
from ...stream.values import DAY

HOUR, WEEK, MONTH = DAY / 24, 7 * DAY, 30 * DAY
MOST_ROWS, _END_ROWS = 256, 64
"""Of a longer list, a sample has the oldest and the newest raters, and some from in between."""
LEAST_ROWS = 4
"""Stretches of this many rows are tried, and of twice as many, and so on."""
LONGEST = 40 * DAY
"""What goes on for longer is a lasting change."""
LEAST_DISSENT = 2.5**2
_LEAST_EARLIER = 3
_LEAST_HASTE = 1.25
LEAST_SURPRISE = 10
# An item's variance starts from this many ratings, a quarter of the scale from its mean.
_PRIOR_RATINGS = 10
# Honest periods differ by this share of the variance, however many ratings they have.
_DRIFT = 0.02
# The loose test must not round away what the real one finds.
_NOISE_OF_MEAN = 0.999 / np.maximum(np.arange(MOST_ROWS), 1)
# A crowd is unusual whatever it says: so many, at so many times the usual pace.
_RATING_CROWD, _RATING_CROWD_HASTE, _RATINGS_BEFORE_CROWD = 20, 8, 10
# Within an hour fewer raters make one, unless they share one time, as in an import.
_SUDDEN_CROWD = 8


class Sample(Struct):
    """Some of an item's raters, oldest first. A stretch is the rows from `start` to `end`."""

    quarter: float
    """Of the scale, in hundredths."""
    size: int
    grain: float
    """The shortest step between two times, in whole seconds: data may be dated by the day."""
    place: Codes
    """In the item's list, until a row is moved."""
    user: Codes
    time: Floats
    value: Floats
    weight: Floats
    """How many raters the row stands for."""
    least_pace: Floats
    """The pace of a stretch that was found innocent is usual within it."""

    count_before: Floats
    total_before: Floats
    mean_before: Floats
    variance_before: Floats
    pace_before: Floats
    """Raters a second, over the item's life."""
    may_end: Flags
    """By end: some stretch could be unusual. Quick to fill, and saves most of the real tests."""

    def __init__(self, quarter: float) -> None:
        self.quarter = quarter
        self.allocate(MOST_ROWS + 1, "user", "time", "value", "weight", "least_pace", "may_end")
        self.allocate(MOST_ROWS + 1, "place", "count_before", "total_before")
        self.allocate(MOST_ROWS + 1, "mean_before", "variance_before", "pace_before")


@inlined
def spread_place(k: int, picks: int, length: int) -> int:
    """Where the k-th of some picks lies, when they are spread evenly over a list."""
    return k * length // picks


@inlined
def _place_of_row(row: int, raters: int) -> int:
    if row < _END_ROWS:
        return row
    if row >= MOST_ROWS - _END_ROWS:
        return raters - (MOST_ROWS - row)
    between = MOST_ROWS - 2 * _END_ROWS
    return _END_ROWS + spread_place(row - _END_ROWS, between, raters - 2 * _END_ROWS)


@inner
def prefetch_sample(pairs: Pairs, item: int) -> None:
    """Ask for the entries, which `read_sample` needs before it can ask for their times."""
    start, size = pairs.by_item.start[item], pairs.by_item.size[item]
    prefetch_span(pairs.by_item.entry, start, start + min(size, 2 * MOST_ROWS))
    prefetch_span(pairs.by_item.entry, start + max(size - _END_ROWS, 0), start + size)


@inner
def read_sample(sample: Sample, pairs: Pairs, item: int) -> None:
    """All but the users, whom most samples never need."""
    entries, values = entries_of(pairs.by_item, item), values_of(pairs.by_item, item)
    place, time = sample.place, sample.time
    sample.size = size = min(len(entries), MOST_ROWS)
    for row in range(size + 1):
        place[row] = row if size == len(entries) else _place_of_row(row, len(entries))
    for row in range(size):
        prefetch(pairs.log.time, entries[place[row]])
    for row in range(size):
        sample.weight[row], sample.value[row] = place[row + 1] - place[row], values[place[row]]
    for row in range(size):
        time[row] = pairs.log.time[entries[place[row]]]
    sample.least_pace[:size] = 0.0
    grain, later = int(DAY), time[1:]
    for row in range(size - 1):
        step = later[row] - time[row]
        grain = min(grain, int(step if step > 0 else DAY))
    sample.grain = max(grain, 1)


@inner
def read_users(sample: Sample, pairs: Pairs, item: int) -> None:
    users = others_of(pairs.by_item, item)
    for row in range(sample.size):
        sample.user[row] = users[sample.place[row]]


@inner
def sum_up_earlier(sample: Sample) -> bool:
    """Fill in what came before each row. False if no stretch can be unusual."""
    size, time, value, weight = sample.size, sample.time, sample.value, sample.weight
    counts, totals, means = sample.count_before, sample.total_before, sample.mean_before
    variances, paces = sample.variance_before, sample.pace_before
    count = total = squares = 0.0
    for row in range(size):
        counts[row], totals[row], variances[row] = count, total, squares
        count, total, squares = count + weight[row], total + value[row], squares + value[row] ** 2
    counts[size], totals[size] = count, total
    prior, born, grain = _PRIOR_RATINGS * max(sample.quarter, 1) ** 2, time[0], sample.grain
    for row in range(size):
        means[row] = totals[row] / max(row, 1)
        scatter = variances[row] - totals[row] * means[row]
        variances[row] = (scatter + prior) / (row + _PRIOR_RATINGS)
        paces[row] = counts[row] / max(time[row] - born, grain)
    paces[0] = 1 / MONTH
    return _mark_ends(sample)


@inner
def _mark_ends(sample: Sample) -> bool:
    """`is_unusual` in a looser form, with no branch or logarithm, so that it vectorises."""
    size, grain, rows, marks = sample.size, sample.grain, LEAST_ROWS, 0
    time, counts, totals = sample.time, sample.count_before, sample.total_before
    means, variances, paces = sample.mean_before, sample.variance_before, sample.pace_before
    born = time[0]
    sample.may_end[: size + 1] = False
    while rows <= size:
        last_time, last_count = time[rows - 1 :], counts[rows - 1 :]
        end_total, may_end, own_noise = totals[rows:], sample.may_end[rows:], 1 / rows + _DRIFT
        for start in range(size - rows + 1):
            span, count = last_time[start] - time[start], last_count[start] - counts[start] + 1
            expected = paces[start] * (span + grain)
            square = (end_total[start] - totals[start] - rows * means[start]) ** 2
            error = rows**2 * variances[start] * (own_noise + _NOISE_OF_MEAN[start])
            least = _SUDDEN_CROWD if span <= HOUR else _RATING_CROWD
            is_many = (count >= least) & (count >= _RATING_CROWD_HASTE * expected)
            is_hasty = (span <= LONGEST) & (count >= _LEAST_HASTE * expected)
            is_settled = (start >= _LEAST_EARLIER) & (time[start] - born >= span + grain)
            # Twice the surprise at the count is at most (count - expected)^2 / expected.
            lacking = 2 * LEAST_SURPRISE * expected - (count - expected) ** 2
            dissents = (square >= LEAST_DISSENT * error) & (square * expected >= lacking * error)
            may_end[start] |= is_settled & is_hasty & (dissents | is_many)
            marks += is_settled & is_hasty & (dissents | is_many)
        rows *= 2
    return marks > 0


@inner
def rows_until(sample: Sample, time: float) -> int:
    """How many rows are no later than this."""
    low, high = 0, sample.size
    while low < high:
        middle = (low + high) // 2
        if sample.time[middle] <= time:
            low = middle + 1
        else:
            high = middle
    return low


@inner
def usual_pace(sample: Sample, start: int) -> float:
    """Raters a second before this row: over the item's life, or the last month if that is more."""
    if not start:
        return float(sample.pace_before[0])
    month = min(rows_until(sample, sample.time[start] - MONTH), start)
    recent = (sample.count_before[start] - sample.count_before[month]) / MONTH
    return float(max(sample.pace_before[start], recent, sample.least_pace[start]))


@inlined
def count_in(sample: Sample, start: int, end: int) -> float:
    return float(sample.count_before[end - 1] - sample.count_before[start] + 1)


@inlined
def span_of(sample: Sample, start: int, end: int) -> float:
    return float(sample.time[end - 1] - sample.time[start])


@inlined
def duration_of(sample: Sample, start: int, end: int) -> float:
    return span_of(sample, start, end) + sample.grain


@inlined
def mean_in(sample: Sample, start: int, end: int) -> float:
    return float((sample.total_before[end] - sample.total_before[start]) / (end - start))


@inner
def dissent_of(sample: Sample, start: int, end: int) -> float:
    """The squared distance from the earlier rows' mean, in standard errors."""
    gap = mean_in(sample, start, end) - sample.mean_before[start]
    noise = 1 / (end - start) + 1 / max(start, 1) + _DRIFT
    return float(gap**2 / sample.variance_before[start] / noise)


@inlined
def surprise_at(count: float, expected: float) -> float:
    """Poisson's log-likelihood ratio for more arrivals than expected."""
    return count * math.log(count / expected) - count + expected if count > expected else 0.0


@inner
def is_crowd(sample: Sample, start: int, end: int) -> bool:
    count = count_in(sample, start, end)
    expected = usual_pace(sample, start) * duration_of(sample, start, end)
    age = sample.time[start] - sample.time[0]
    is_settled = sample.count_before[start] >= _RATINGS_BEFORE_CROWD and age >= WEEK
    least = _SUDDEN_CROWD if 0 < span_of(sample, start, end) <= HOUR else _RATING_CROWD
    return bool(is_settled and count >= max(least, _RATING_CROWD_HASTE * expected))


@inner
def is_unusual(sample: Sample, start: int, end: int) -> bool:
    count, duration = count_in(sample, start, end), duration_of(sample, start, end)
    age = sample.time[start] - sample.time[0]
    is_launch = start < _LEAST_EARLIER or age < duration
    if is_launch or span_of(sample, start, end) > LONGEST:
        return False
    expected, dissent = usual_pace(sample, start) * duration, dissent_of(sample, start, end)
    if (
        count < _LEAST_HASTE * expected
        or surprise_at(count, expected) + dissent / 2 < LEAST_SURPRISE
    ):
        return False
    return dissent >= LEAST_DISSENT or is_crowd(sample, start, end)


@inner
def unusual_start(sample: Sample, first: int, end: int) -> int:
    """Where the shortest unusual stretch with this end starts, from row `first` on; else -1."""
    rows = LEAST_ROWS
    while end - rows >= first:
        if is_unusual(sample, end - rows, end):
            return end - rows
        rows *= 2
    return -1


Usual = tuple[float, float, float]
"""Pace, mean and variance."""


@inlined
def _oddity(sample: Sample, start: int, end: int, usual: Usual) -> float:
    """The log-likelihood ratio of a stretch's own pace and mean against the usual ones."""
    pace, mean, variance = usual
    haste = surprise_at(count_in(sample, start, end), pace * duration_of(sample, start, end))
    return haste + (end - start) * (mean_in(sample, start, end) - mean) ** 2 / variance / 2


@inner
def _oddest_end(sample: Sample, start: int, soonest: int, latest: int, usual: Usual) -> int:
    best, most = soonest, -1.0
    for end in range(soonest, latest + 1):
        oddity = _oddity(sample, start, end, usual)
        if oddity > most:
            best, most = end, oddity
    return best


@inner
def _oddest_start(sample: Sample, earliest: int, end: int, usual: Usual) -> int:
    best, most = earliest, -1.0
    for start in range(earliest, end - LEAST_ROWS + 1):
        oddity = _oddity(sample, start, end, usual)
        if oddity > most:
            best, most = start, oddity
    return best


@inner
def whole_stretch(sample: Sample, first: int, seed_start: int, seed_end: int) -> tuple[int, int]:
    """The oddest stretch that has the last row of an unusual one: its best end, then its start."""
    pace, now = usual_pace(sample, seed_start), sample.time[seed_end - 1]
    usual = pace, sample.mean_before[seed_start], sample.variance_before[seed_start]
    earliest = max(rows_until(sample, now - 2 * LONGEST), first)
    start = end = rows_until(sample, now + 2 * LONGEST)
    # A stretch that starts after the seed is a later one, and will have its own turn.
    while start >= seed_end:
        end = _oddest_end(sample, seed_start, seed_end, start, usual)
        start = _oddest_start(sample, earliest, end, usual)
    return start, end


@inner
def accept_as_usual(sample: Sample, start: int, end: int) -> None:
    pace = count_in(sample, start, end) / duration_of(sample, start, end)
    for row in range(start, end):
        sample.least_pace[row] = max(sample.least_pace[row], pace)


@inlined
def move_row(sample: Sample, row: int, to: int) -> None:
    sample.user[to], sample.time[to], sample.value[to] = (
        sample.user[row],
        sample.time[row],
        sample.value[row],
    )
    sample.weight[to], sample.least_pace[to] = sample.weight[row], sample.least_pace[row]
