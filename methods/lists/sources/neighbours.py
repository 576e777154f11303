"""What the most similar users chose."""

import math

import numpy as np

from ....state.compile.jit import inner, summing
from ....state.compile.lanes import LANES, Lanes
from ....state.compile.struct import Floats, Singles
from ..fetch.local_ids import MOST_ITEMS
from ..fetch.neighbours import MOST_SHARED, SPAN, timed_places
from ..pipeline.query import Query
from ..pipeline.scores import Score, add_gains, only, scores, sums_of_block
from ..pipeline.steps import Step
from .regression import Regression, regress

(
    NEIGHBOURS,
    CLOSEST,
    REGRESSION,
    SESSION,
    SAME_ERA,
    COUNT,
    FOLLOWS_LATEST,
    FOLLOWS_SEVERAL,
    TIME_PROXIMITY,
) = scores(
    # The neighbours who like it: by similarity, by their fit to the whole profile, by the
    # regression, by their share of the latest items, by their nearness in time, and counted.
    Score("neighbours", 0.4, is_support=True),
    Score("closest-neighbours", 0.35),
    Score("regression", 0.8, low=-2.5),
    Score("session-neighbours", 0),
    Score("same-era", 0),
    Score("neighbour-count", 0, is_share=False, high=6, spread=1),
    # In their histories, how closely it follows the user's latest items, and several of them.
    Score("follows-latest", 0.5),
    Score("follows-several", 0.25),
    # How soon, in seconds, it came after an item that they share with the user.
    Score("same-sitting", 0.15),
)

_SHORT_HISTORY, _SHORT_DECAY, _LONG_DECAY = 40, 0.8, 0.9
_SEVERAL_DECAY, _SEVERAL_HALF_RANK = 0.93, 6
_NEAR_SECONDS, _NEAR_PAUSES = 111.0, 0.43
_EARLIER = 0.064
_REGRESSION_VOICE = 0.43


@inner
def _add_neighbours(step: "Neighbours", query: Query) -> None:
    sample, near, regression = query.sample, query.sample.neighbours, step.regression
    own, count, log_ages, best_fit = sample.own, near.histories.count, 0.0, 0.0
    regress(regression, sample)
    for item in range(1, own.size + 1):
        step.several[item] = _SEVERAL_HALF_RANK / (_SEVERAL_HALF_RANK + own.rank[item])
        step.several[item] *= own.count[item] > 0
        step.latest[item] = own.latest[item]
    for nth in range(count):
        log_ages += math.log1p(near.age[nth])
        best_fit = max(best_fit, regression.fit[nth])
    usual_age = math.exp(log_ages / max(count, 1))
    for nth in range(count):
        similarity, user = near.similarity[nth], near.user[nth]
        gains = only(COUNT) + only(NEIGHBOURS) * similarity
        gains += only(CLOSEST) * ((regression.fit[nth] / best_fit) ** 4 if best_fit else 0.0)
        gains += only(REGRESSION) * regression.coefficient[nth]
        gains += only(SAME_ERA) * (similarity / (1 + 2 * near.age[nth] / usual_age) ** 2)
        latest = sample.overlap.latest_share[user]
        gains += only(SESSION) * (latest**3 * sample.overlap.damping[user])
        _add_history(step, query, nth, gains)
    step.several[: own.size + 1], step.latest[: own.size + 1] = 0, 0
    _add_time_proximity(step, query)


@summing
def _add_history(step: "Neighbours", query: Query, nth: int, gains: Lanes) -> None:
    """Each event adds these gains, and two for how closely it follows the user's own items."""
    near, sums = query.sample.neighbours, sums_of_block(query.scores, NEIGHBOURS)
    histories, similarity = near.histories, near.similarity[nth]
    start, end = histories.start[nth], histories.start[nth + 1]
    after_latest = only(FOLLOWS_LATEST) * (similarity * math.sqrt(similarity))
    decay = np.float32(_SHORT_DECAY if end - start < _SHORT_HISTORY else _LONG_DECAY)
    since_latest = since_several = np.float32(0)
    for place in range(start, end):
        item, liking = histories.item[np.uint64(place)], histories.weight[np.uint64(place)]
        follows = gains + after_latest * since_latest
        follows += only(FOLLOWS_SEVERAL) * (since_several * since_several)
        add_gains(sums, item, follows * liking)
        since_latest = since_latest * decay + step.latest[item]
        since_several = since_several * np.float32(_SEVERAL_DECAY) + step.several[item]


@inner
def _add_time_proximity(step: "Neighbours", query: Query) -> None:
    near, own = query.sample.neighbours, query.sample.own
    histories, coefficient = near.histories, step.regression.coefficient
    sums = sums_of_block(query.scores, TIME_PROXIMITY)[TIME_PROXIMITY % LANES :]
    coefficients = squares = 1e-9
    for nth in range(histories.count):
        coefficients += abs(coefficient[nth])
        squares += near.similarity[nth] ** 2
    for nth in range(near.timed):
        voice = _REGRESSION_VOICE * max(coefficient[nth], 0.0) / coefficients
        voice += (1 - _REGRESSION_VOICE) * near.similarity[nth] ** 2 / squares
        start, first, last = histories.start[nth], SPAN, 0
        step.closeness[: histories.start[nth + 1] - start] = 0
        for shared in range(near.shared_count[nth]):
            low, high = timed_places(near, nth, shared)
            place = near.shared_place[nth * MOST_SHARED + shared]
            weight = voice * own.recent[histories.item[place]]
            _add_closeness(near.time[low:high], place - low, weight, step.closeness[low - start :])
            first, last = min(first, low - start), max(last, high - start)
        for k in range(first, last):
            at = np.uint64(start + k)
            gain = histories.weight[at] * step.closeness[np.uint64(k)]
            sums[np.uint64(int(histories.item[at]) * LANES)] += gain


@inner
def _add_closeness(times: Floats, anchor: int, weight: float, closeness: Singles) -> None:
    anchor_time, pause = times[anchor], 0.0
    if times[0] == times[-1]:
        return  # As in data without times.
    for time in times[anchor:]:
        if time > anchor_time:
            pause = time - anchor_time
            break
    seconds = np.float32(_NEAR_SECONDS + _NEAR_PAUSES * pause)
    later, earlier = np.float32(weight * seconds), np.float32(weight * seconds * _EARLIER)
    for k in range(len(times)):
        gap = np.float32(times[k] - anchor_time)
        gain = later if gap > 0 else earlier if gap < 0 else (later + earlier) / np.float32(2)
        closeness[k] += gain / (seconds + abs(gap))


class Neighbours(Step):
    run = _add_neighbours

    regression: Regression
    several: Singles
    latest: Singles
    """By local id: 0 but for the user's own items."""
    closeness: Singles

    def __init__(self) -> None:
        self.regression = Regression()
        self.allocate(MOST_ITEMS, "several", "latest")
        self.allocate(SPAN, "closeness")
