"""The search's third step: the histories of the most similar users, and what they add up to."""

import math

import numpy as np

from ....state.compile.jit import inner, summing
from ....state.compile.lanes import Lanes
from ....state.compile.prefetch import prefetch
from ....state.compile.struct import Codes, Floats, Ints, Singles, Struct
from ....state.data import MOST_ACTIONS
from ....state.tables.log import action_of
from ..best import find_best
from ..histories import (
    COLUMNS,
    LOOK_AHEAD,
    MOST_RUNS,
    SLOTS,
    Runs,
    Tally,
    add_to_sums,
    anchor_index,
    events_of_run,
    place_run,
    prefetch_header,
    prefetch_history,
    read_run,
    time_in,
)
from ..holders import Holders
from ..taste import Taste
from .crowd import Crowd
from .features import Feature, only
from .regression import Regression, regress
from .sittings import Sittings, add_sittings

MOST_NEIGHBOURS = MOST_RUNS // 2
EVENT_BUDGET, WIDE_EVENT_BUDGET, RATED_EVENT_BUDGET = 6_000, 14_000, 22_000
SPAN = 200
RETURNS = Feature.NEIGHBOUR_COUNT + 1
"""The tally's column for the neighbours who came back to the item."""
# Finding a history costs about as much as reading this many of its events.
_EVENTS_PER_RUN = 8
_TIMED_RUNS, _VOTING_RUNS = 32, 48
_SHORT_RUN, _SHORT_RUN_DECAY, _LONG_RUN_DECAY = 40, 0.8, 0.9
_SEVERAL_DECAY, _SEVERAL_HALF_RANK = 0.93, 6


class Neighbours(Struct):
    runs: Runs
    regression: Regression
    sittings: Sittings
    chosen: Codes
    keys: Ints
    similarity: Floats
    """By run, as a share of the first's."""
    age: Floats
    """By run: the seconds between its anchor and the query."""
    several: Singles
    latest: Singles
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
        self.runs, self.regression, self.sittings = runs, Regression(), Sittings(SPAN)
        self.allocate(MOST_NEIGHBOURS, "chosen")
        self.allocate(SLOTS, "keys", "several", "latest")
        self.allocate(MOST_RUNS, "similarity", "age")
        self.allocate(MOST_ACTIONS, "action_share", "action_returns")


@inner
def add_neighbours(
    near: Neighbours, tally: Tally, taste: Taste, holders: Holders, crowd: Crowd
) -> None:
    runs = near.runs
    budget = WIDE_EVENT_BUDGET if taste.is_broad else EVENT_BUDGET
    _place_runs(near, holders, crowd, RATED_EVENT_BUDGET if taste.ratings else budget)
    _read_runs(near, tally, holders)
    _read_times(near, holders)
    _count_repeats(near, tally)
    weight, scale = runs.weight, np.float32(1 / crowd.usual_weight)
    for place in range(runs.start[runs.count]):
        weight[place] = max(weight[place], np.float32(0)) * scale
    regress(near.regression, runs, near.similarity, tally, taste, holders.workspace)
    _add_runs(near, tally, taste)
    add_sittings(
        near.sittings, runs, near.regression.coefficient, near.similarity, tally, taste, holders
    )


@inner
def _place_runs(near: Neighbours, holders: Holders, crowd: Crowd, budget: int) -> None:
    runs, users, lengths = near.runs, crowd.roll.user, 0.0
    similarity, runs.count = crowd.similarity[: crowd.roll.size], 0
    chosen = near.chosen[: find_best(similarity, crowd.best_similarity, near.keys, near.chosen)]
    for rank, number in enumerate(chosen):
        if runs.start[runs.count] + _EVENTS_PER_RUN * runs.count >= budget:
            break
        for events in holders.ratings, holders.interactions:
            pairs, user = events.pairs, users[number]
            if pairs.count:
                prefetch_header(pairs, users[chosen[min(rank + 2 * LOOK_AHEAD, len(chosen) - 1)]])
                prefetch_history(pairs, users[chosen[min(rank + LOOK_AHEAD, len(chosen) - 1)]])
            if pairs.count and pairs.by_user.size[user]:
                near.similarity[runs.count] = similarity[number] / crowd.best_similarity
                lengths += math.log(pairs.by_user.size[user])
                place_run(runs, events, user, crowd.anchor[number], SPAN)
                prefetch(pairs.by_user.entry, anchor_index(runs, runs.count - 1))
    near.history_length = lengths / max(runs.count, 1)


@inner
def _read_runs(near: Neighbours, tally: Tally, holders: Holders) -> None:
    runs = near.runs
    for run in range(runs.count):
        pairs = events_of_run(holders, runs, run).pairs
        prefetch(pairs.log.time, pairs.by_user.entry[anchor_index(runs, run)])
        read_run(runs, tally, holders, run)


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
def _count_repeats(near: Neighbours, tally: Tally) -> None:
    """Each run has one vote, so that no user can make a stream seem to repeat."""
    runs, repeats, stutter = near.runs, 0.0, 0.0
    slots, returns, sums = runs.slot, runs.returns, tally.sums
    action_share, action_returns = near.action_share, near.action_returns
    action_share[:], action_returns[:] = 0, 0
    near.votes = 0
    for run in range(min(runs.count, _VOTING_RUNS)):
        if runs.are_ratings[run]:
            continue
        start, end = runs.start[run], runs.start[run + 1]
        vote, near.votes = 1 / (end - start), near.votes + 1
        for index in range(start, end):
            place, action = np.uint64(index), action_of(runs.value[np.uint64(index)])
            returned = vote * returns[place]
            action_share[action] += vote
            action_returns[action] += returned
            repeats += returned
            stutter += returned * (slots[place] == slots[np.uint64(index + 1)])
            sums[int(slots[place]) * COLUMNS + RETURNS] += returns[place]
    near.repeats, near.stutter = repeats / max(near.votes, 1), stutter / max(near.votes, 1)


@inner
def _add_runs(near: Neighbours, tally: Tally, taste: Taste) -> None:
    runs, regression, log_ages, best_fit = near.runs, near.regression, 0.0, 0.0
    for slot in range(1, taste.size + 1):
        near.several[slot] = _SEVERAL_HALF_RANK / (_SEVERAL_HALF_RANK + taste.rank[slot])
        near.latest[slot] = taste.latest[slot]
    for run in range(runs.count):
        log_ages += math.log1p(near.age[run])
        best_fit = max(best_fit, regression.fit[run])
    usual_age = math.exp(log_ages / max(runs.count, 1))
    for run in range(runs.count):
        similarity = near.similarity[run]
        closeness = (regression.fit[run] / best_fit) ** 4 if best_fit else 0.0
        gains = only(Feature.NEIGHBOUR_COUNT) + only(Feature.NEIGHBOURS) * similarity
        gains += only(Feature.CLOSEST_NEIGHBOURS) * closeness
        gains += only(Feature.REGRESSION) * regression.coefficient[run]
        gains += only(Feature.SAME_ERA) * (similarity / (1 + 2 * near.age[run] / usual_age) ** 2)
        _add_run(near, tally, run, gains)
    near.several[: taste.size + 1], near.latest[: taste.size + 1] = 0, 0


@summing
def _add_run(near: Neighbours, tally: Tally, run: int, gains: Lanes) -> None:
    """Each event adds these gains, and two for how closely it follows the user's own items."""
    runs, similarity = near.runs, near.similarity[run]
    start, end = runs.start[run], runs.start[run + 1]
    after_latest = only(Feature.FOLLOWS_LATEST) * (similarity * math.sqrt(similarity))
    after_several = only(Feature.FOLLOWS_SEVERAL)
    decay = np.float32(_SHORT_RUN_DECAY if end - start < _SHORT_RUN else _LONG_RUN_DECAY)
    since_latest = since_several = np.float32(0)
    for place in range(start, end):
        slot, liking = runs.slot[np.uint64(place)], runs.weight[np.uint64(place)]
        follows = gains + after_latest * since_latest
        follows += after_several * (since_several * since_several)
        add_to_sums(tally, slot, follows * liking)
        since_latest = since_latest * decay + near.latest[slot]
        since_several = since_several * np.float32(_SEVERAL_DECAY) + near.several[slot]
