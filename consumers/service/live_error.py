"""How well the service predicts the ratings that it is about to learn."""

import logging
import math
import random
import time
from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate
from typing import Any

from msgspec import Struct
from river import drift, metrics, stats, utils

from ...methods.recommender import Recommender
from ...stream.events import Rating
from ...stream.replay import Batch
from ...stream.table import RatingTable

log = logging.getLogger(__name__)

WINDOW = 2_000
# Scoring may take this share of the time, and save up this many seconds of it while idle.
TIME_SHARE = 0.03
MOST_SAVED_SECONDS = 0.05
# Errors come in runs, a user at a time, which River's default of 0.002 often takes for drift.
DRIFT_DELTA = 1e-9


class Errors(Struct):
    mae: float | None
    rmse: float | None


class Drift(Struct):
    """The last lasting change in the error that ADWIN found, for better or worse."""

    time: float
    mae_before: float
    mae_after: float


class LiveErrorReport(Errors):
    """Over the last `window` ratings scored. The baseline predicts each item's mean."""

    baseline: Errors
    window: int
    scored: int
    drifts: int
    last_drift: Drift | None


class _RollingErrors:
    def __init__(self) -> None:
        self._absolute: Any = utils.Rolling(metrics.MAE, window_size=WINDOW)
        self._squared: Any = utils.Rolling(metrics.MSE, window_size=WINDOW)

    def update(self, rating: float, prediction: float) -> None:
        self._absolute.update(rating, prediction)
        self._squared.update(rating, prediction)

    def get(self) -> Errors:
        if not self._absolute.window:
            return Errors(None, None)
        # Rounding can leave a rolling mean of zeros just below zero.
        return Errors(max(self._absolute.get(), 0.0), math.sqrt(max(self._squared.get(), 0.0)))


class LiveError:
    """Scores ratings before the model learns them: all while there is time, else a random sample.

    It is used under the model's lock, and keeps no ids.
    """

    def __init__(self, model: Recommender, time_share: float = TIME_SHARE) -> None:
        self._model = model
        self._time_share = time_share
        self._seconds_left = MOST_SAVED_SECONDS
        self._last_call = time.perf_counter()
        self._random = random.Random(0)
        self._errors, self._baseline_errors = _RollingErrors(), _RollingErrors()
        self._mean_rating = stats.Mean()
        self._detector = drift.ADWIN(delta=DRIFT_DELTA)
        self._scored = self._drifts = 0
        self._last_drift: Drift | None = None

    def observe(self, events: Batch) -> None:
        start = time.perf_counter()
        earned = (start - self._last_call) * self._time_share
        self._last_call = start
        self._seconds_left = min(self._seconds_left + earned, MOST_SAVED_SECONDS)
        if self._seconds_left <= 0:
            return
        deadline = start + self._seconds_left
        for rating in ratings_in_random_order(events, self._random):
            self._score(rating)
            if time.perf_counter() >= deadline:
                break
        self._seconds_left = deadline - time.perf_counter()

    def report(self) -> LiveErrorReport:
        own, baseline = self._errors.get(), self._baseline_errors.get()
        window = min(self._scored, WINDOW)
        return LiveErrorReport(
            own.mae, own.rmse, baseline, window, self._scored, self._drifts, self._last_drift
        )

    def _score(self, event: Rating) -> None:
        model = self._model
        if model.has_rated(event.user, event.item):
            return  # A repeat would be predicted from itself.
        # A Kafka record may be dated far ahead of this clock, where no query may be.
        at = None if event.timestamp is None else min(event.timestamp, time.time())
        prediction = model.estimate(event.user, event.item, at=at).rating
        baseline = model.item_details(event.item).mean
        if baseline is None:
            baseline = self._mean_rating.get() if self._scored else sum(model.scale) / 2
        self._errors.update(event.rating, prediction)
        self._baseline_errors.update(event.rating, baseline)
        self._mean_rating.update(event.rating)
        self._scored += 1
        self._watch_for_drift(abs(event.rating - prediction))

    def _watch_for_drift(self, error: float) -> None:
        # ADWIN's bound assumes values from 0 to 1.
        span = self._model.scale.high - self._model.scale.low
        before = self._detector.estimation * span
        self._detector.update(error / span)
        if self._detector.drift_detected:
            after = self._detector.estimation * span
            self._drifts += 1
            self._last_drift = Drift(time.time(), before, after)
            log.log(
                logging.WARNING if after > before else logging.INFO,
                "the live error has drifted",
                extra={"mae_before": round(before, 3), "mae_after": round(after, 3)},
            )


def ratings_in_random_order(events: Batch, source: random.Random) -> Iterator[Rating]:
    """A lazy Fisher-Yates shuffle, so that a few draws from a large table cost little."""
    parts = [part for part in events if isinstance(part, Rating | RatingTable)]
    starts = [0, *accumulate(1 if isinstance(part, Rating) else len(part) for part in parts)]
    swapped: dict[int, int] = {}
    for last in reversed(range(starts[-1])):
        drawn = source.randint(0, last)
        position, swapped[drawn] = swapped.get(drawn, drawn), swapped.get(last, last)
        index = bisect_right(starts, position) - 1
        part, row = parts[index], position - starts[index]
        if isinstance(part, Rating):
            yield part
        else:
            yield from part[row : row + 1]
