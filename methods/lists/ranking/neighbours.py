"""The search's third step: the histories of the most similar users, and what they add up to."""

import math

import numpy as np

from ....state.compile.jit import inner
from ....state.compile.struct import Codes, Floats, Ints, Struct
from ....state.data import MOST_ACTIONS
from ....state.log import action_of
from ..best import find_best
from ..histories import (
    COLUMNS,
    MOST_RUNS,
    SLOTS,
    Runs,
    Tally,
    add_run,
    events_of_run,
    prefetch_history,
    time_in,
)
from ..holders import Holders
from ..taste import Taste
from .crowd import Crowd
from .features import Feature
from .regression import Regression, regress

MOST_NEIGHBOURS = MOST_RUNS // 2
EVENT_BUDGET, WIDE_EVENT_BUDGET, RATED_EVENT_BUDGET = 6_000, 14_000, 22_000
SPAN = 200
RETURNS = Feature.NEIGHBOUR_COUNT + 1
"""The tally's column for the neighbours who came back to the item."""
# Finding a history costs about as much as reading this many of its events.
_EVENTS_PER_RUN = 8
_LOOK_AHEAD = 6
_TIMED_RUNS, _VOTING_RUNS = 32, 48
_SHORT_RUN, _SHORT_RUN_DECAY, _LONG_RUN_DECAY = 40, 0.8, 0.9
_SEVERAL_DECAY, _SEVERAL_HALF_RANK = 0.93, 6
_ANCHORS, _ANCHOR_SLOTS = 3, 32
_SITTING_BEFORE, _SITTING_AFTER = 8, 40
# People rate dozens of items in a sitting, so a run of ratings is read whole.
_RATED_SITTING_RUNS = 64
_SITTING_SECONDS, _SITTING_PAUSES = 111.0, 0.43
_EARLIER_IN_SITTING = 0.064
_REGRESSION_VOICE = 0.43


class Neighbours(Struct):
    runs: Runs
    regression: Regression
    chosen: Codes
    keys: Ints
    similarity: Floats
    """By run, as a share of the first's."""
    age: Floats
    """By run: the seconds between its anchor and the query."""
    times: Floats
    several: Floats
    """By slot: 0 but for the user's own items."""

    history_length: float
    simultaneous: float
    votes: int
    repeats: float
    stutter: float
    """Means over the runs: see the features of these names."""
    action_share: Floats
    action_returns: Floats
    """By action: its share of each run, and that of its events which were followed up, summed."""

    def __init__(self, runs: Runs) -> None:
        self.runs, self.regression = runs, Regression()
        self.allocate(MOST_NEIGHBOURS, "chosen")
        self.allocate(SLOTS, "keys", "several")
        self.allocate(MOST_RUNS, "similarity", "age")
        self.allocate(SPAN, "times")
        self.allocate(MOST_ACTIONS, "action_share", "action_returns")


@inner
def add_neighbours(
    near: Neighbours, tally: Tally, taste: Taste, holders: Holders, crowd: Crowd
) -> None:
    runs = near.runs
    budget = WIDE_EVENT_BUDGET if taste.is_broad else EVENT_BUDGET
    _read_runs(near, tally, holders, crowd, RATED_EVENT_BUDGET if taste.ratings else budget)
    _read_times(near, holders)
    _count_repeats(near, tally, holders)
    weight, scale = runs.weight, 1 / crowd.usual_weight
    for place in range(runs.start[runs.count]):
        weight[place] = max(weight[place], 0.0) * scale
    regress(near.regression, runs, near.similarity, tally, taste, holders.workspace)
    _add_runs(near, tally, taste)
    _add_sittings(near, tally, taste, holders)


@inner
def _read_runs(near: Neighbours, tally: Tally, holders: Holders, crowd: Crowd, budget: int) -> None:
    runs, users, lengths = near.runs, crowd.roll.user, 0.0
    similarity, runs.count = crowd.similarity[: crowd.roll.size], 0
    chosen = near.chosen[: find_best(similarity, crowd.best_similarity, near.keys, near.chosen)]
    for number in chosen[:_LOOK_AHEAD]:
        _prefetch(holders, users[number])
    for rank, number in enumerate(chosen):
        _prefetch(holders, users[chosen[min(rank + _LOOK_AHEAD, len(chosen) - 1)]])
        if runs.start[runs.count] + _EVENTS_PER_RUN * runs.count >= budget:
            break
        for events in holders.ratings, holders.interactions:
            if events.pairs.count and events.pairs.by_user.size[users[number]]:
                near.similarity[runs.count] = similarity[number] / crowd.best_similarity
                lengths += math.log(events.pairs.by_user.size[users[number]])
                add_run(runs, tally, events, users[number], crowd.anchor[number], SPAN)
    near.history_length = lengths / max(runs.count, 1)


@inner
def _prefetch(holders: Holders, user: int) -> None:
    for events in holders.ratings, holders.interactions:
        if events.pairs.count:
            prefetch_history(events.pairs, user)


@inner
def _read_times(near: Neighbours, holders: Holders) -> None:
    runs, pairs, tied = near.runs, 0, 0
    for run in range(runs.count):
        near.age[run] = abs(time_in(holders, runs, run, runs.anchor[run]) - holders.time)
    for run in range(min(runs.count, _TIMED_RUNS)):
        anchor = runs.anchor[run]
        beside = anchor - 1 if anchor > runs.start[run] else anchor + 1
        if beside < runs.start[run + 1]:
            pairs += 1
            tied += time_in(holders, runs, run, beside) == time_in(holders, runs, run, anchor)
    near.simultaneous = tied / max(pairs, 1)


@inner
def _count_repeats(near: Neighbours, tally: Tally, holders: Holders) -> None:
    """Each run has one vote, so that no user can make a stream seem to repeat."""
    runs, values, repeats, stutter = near.runs, holders.interactions.pairs.by_user.value, 0.0, 0.0
    slots, returns, sums = runs.slot, runs.returns, tally.sums
    action_share, action_returns = near.action_share, near.action_returns
    action_share[:], action_returns[:] = 0, 0
    near.votes = 0
    for run in range(min(runs.count, _VOTING_RUNS)):
        if runs.are_ratings[run]:
            continue
        start, end, source = runs.start[run], runs.start[run + 1], runs.source[run]
        vote, near.votes = 1 / (end - start), near.votes + 1
        for index in range(start, end):
            place, action = np.uint64(index), action_of(values[np.uint64(source + index)])
            returned = vote * returns[place]
            action_share[action] += vote
            action_returns[action] += returned
            repeats += returned
            stutter += returned * (slots[place] == slots[np.uint64(index + 1)])
            sums[slots[place] * COLUMNS + RETURNS] += returns[place]
    near.repeats, near.stutter = repeats / max(near.votes, 1), stutter / max(near.votes, 1)


@inner
def _add_runs(near: Neighbours, tally: Tally, taste: Taste) -> None:
    runs, regression, sums = near.runs, near.regression, tally.sums
    slots, weight, latest, several = runs.slot, runs.weight, taste.latest, near.several
    for slot in range(1, taste.size + 1):
        several[slot] = _SEVERAL_HALF_RANK / (_SEVERAL_HALF_RANK + taste.rank[slot])
    log_ages, best_fit = 0.0, 0.0
    for run in range(runs.count):
        log_ages, best_fit = (
            log_ages + math.log1p(near.age[run]),
            max(best_fit, regression.fit[run]),
        )
    usual_age = math.exp(log_ages / max(runs.count, 1))
    for run in range(runs.count):
        start, end, similarity = runs.start[run], runs.start[run + 1], near.similarity[run]
        closeness = (regression.fit[run] / best_fit) ** 4 if best_fit else 0.0
        same_era = similarity / (1 + 2 * near.age[run] / usual_age) ** 2
        coefficient, voice = regression.coefficient[run], similarity * math.sqrt(similarity)
        decay = _SHORT_RUN_DECAY if end - start < _SHORT_RUN else _LONG_RUN_DECAY
        since_latest = since_several = 0.0
        for place in range(start, end):
            slot, liking = slots[np.uint64(place)], weight[np.uint64(place)]
            row = slot * COLUMNS
            sums[row + Feature.NEIGHBOURS] += liking * np.float32(similarity)
            sums[row + Feature.CLOSEST_NEIGHBOURS] += liking * np.float32(closeness)
            sums[row + Feature.REGRESSION] += liking * np.float32(coefficient)
            sums[row + Feature.SAME_ERA] += liking * np.float32(same_era)
            sums[row + Feature.FOLLOWS_LATEST] += liking * np.float32(voice * since_latest)
            sums[row + Feature.FOLLOWS_SEVERAL] += liking * np.float32(since_several**2)
            sums[row + Feature.NEIGHBOUR_COUNT] += liking
            since_latest = since_latest * decay + latest[slot]
            since_several = since_several * _SEVERAL_DECAY + several[slot]
    several[: taste.size + 1] = 0


@inner
def _add_sittings(near: Neighbours, tally: Tally, taste: Taste, holders: Holders) -> None:
    """What the closest neighbours did soon after the three newest items that they share."""
    runs, coefficient, similarity = near.runs, near.regression.coefficient, near.similarity
    coefficients = squares = 1e-9
    for run in range(runs.count):
        coefficients, squares = coefficients + abs(coefficient[run]), squares + similarity[run] ** 2
    for run in range(min(runs.count, _RATED_SITTING_RUNS if taste.ratings else _TIMED_RUNS)):
        voice = _REGRESSION_VOICE * max(coefficient[run], 0.0) / coefficients
        voice += (1 - _REGRESSION_VOICE) * similarity[run] ** 2 / squares
        previous = 0
        for _ in range(_ANCHORS):
            slot, anchor = min(taste.size, _ANCHOR_SLOTS) + 1, -1
            for place in range(runs.start[run], runs.start[run + 1]):
                met = runs.slot[np.uint64(place)]
                if (previous < met) & (met < slot) and taste.weight[met] > 0:
                    slot, anchor = met, place
            if anchor < 0:
                break
            _add_sitting(near, tally, holders, run, anchor, voice * taste.recent[slot])
            previous = slot


@inner
def _add_sitting(
    near: Neighbours, tally: Tally, holders: Holders, run: int, anchor: int, voice: float
) -> None:
    runs, gaps, sums = near.runs, near.times, tally.sums
    before, after = (SPAN, SPAN) if runs.are_ratings[run] else (_SITTING_BEFORE, _SITTING_AFTER)
    start = max(runs.start[run], anchor - before)
    size = min(runs.start[run + 1], anchor + after) - start
    pairs = events_of_run(holders, runs, run).pairs
    entries, times = pairs.by_user.entry[runs.source[run] + start :], pairs.log.time
    anchor_time, pause = times[entries[anchor - start]], 0.0
    for step in range(size):
        gaps[step] = times[entries[step]] - anchor_time
    if gaps[0] == gaps[size - 1]:
        return  # As in data without times.
    for step in range(size - 1, -1, -1):
        pause = gaps[step] if gaps[step] > 0 else pause
    seconds = _SITTING_SECONDS + _SITTING_PAUSES * pause
    slots, weight = runs.slot[start:], runs.weight[start:]
    for step in range(size):
        gap = gaps[step]
        side = 1.0 if gap > 0 else _EARLIER_IN_SITTING if gap < 0 else (1 + _EARLIER_IN_SITTING) / 2
        closeness = side * seconds / (seconds + abs(gap))
        sums[slots[step] * COLUMNS + Feature.SAME_SITTING] += voice * weight[step] * closeness
