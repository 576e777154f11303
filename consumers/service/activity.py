"""The last few minutes of a service, one sample a second."""

import time
from collections import deque
from typing import Any

from msgspec import Struct

SAMPLE_SECONDS = 1.0
KEPT_SAMPLES = 300
RATE_SAMPLES = 5


class Sample(Struct):
    time: float
    events_per_second: float
    lag: int | None
    mae: float | None
    baseline_mae: float | None
    hit_rate: float | None
    baseline_hit_rate: float | None


class Activity:
    def __init__(self) -> None:
        self._samples: deque[Sample] = deque(maxlen=KEPT_SAMPLES)
        self._events, self._clock = 0, time.monotonic()

    def record(self, events: int, **measures: Any) -> None:
        """Add a sample. `events` is the count since the start; `measures` are its other fields."""
        clock = time.monotonic()
        rate = (events - self._events) / (clock - self._clock)
        self._events, self._clock = events, clock
        self._samples.append(Sample(time.time(), round(rate, 1), **measures))

    def samples(self) -> list[Sample]:
        return list(self._samples)

    def events_per_second(self) -> float:
        recent = self.samples()[-RATE_SAMPLES:]
        return round(sum(sample.events_per_second for sample in recent) / max(len(recent), 1), 1)
