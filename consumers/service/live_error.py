"""How well the service predicts the ratings that it is about to learn."""

import logging
import math
import time
from typing import Any

from msgspec import Struct
from river import drift, metrics, stats, utils

from ...methods.recommender import Recommender
from ...stream.events import Rating

log = logging.getLogger(__name__)

WINDOW = 2_000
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
    def __init__(self, model: Recommender) -> None:
        self._model = model
        self._errors, self._baseline_errors = _RollingErrors(), _RollingErrors()
        self._mean_rating = stats.Mean()
        self._detector = drift.ADWIN(delta=DRIFT_DELTA)
        self._scored = self._drifts = 0
        self._last_drift: Drift | None = None

    def report(self) -> LiveErrorReport:
        own, baseline = self._errors.get(), self._baseline_errors.get()
        window = min(self._scored, WINDOW)
        return LiveErrorReport(
            own.mae, own.rmse, baseline, window, self._scored, self._drifts, self._last_drift
        )

    def score(self, event: Rating) -> None:
        model = self._model
        if model.has_rated(event.user, event.item):
            return  # A repeat would be predicted from itself.
        try:
            prediction = model.estimate(event.user, event.item, at=event.timestamp).rating
        except ValueError:
            return  # The first rating in a stream of interactions cannot be predicted.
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
