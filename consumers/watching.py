"""Follows chosen pairs' trust and prediction while a model learns a stream."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from msgspec import Struct

from ..methods.recommender import Recommender
from ..stream.replay import batches, size_of
from ..stream.source import Source
from ..stream.values import to_count, to_id


class Observation(Struct):
    """A pair after `events` events. Its trust and counters are the user's as a producer."""

    events: int
    time: float | None
    """Of the newest rating; None in a stream without times."""
    user: str
    item: str
    correct: int
    total: int
    trust: float
    prediction: float


def watch(
    model: Recommender, source: Source, pairs: Sequence[tuple[Any, Any]], points: int = 20
) -> Iterator[Observation]:
    """Teach the model the source in up to `points` equal steps, observing the pairs after each."""
    named = [(to_id(user, "user"), to_id(item, "item")) for user, item in pairs]
    size = -(-len(source) // max(to_count(points, "points"), 1))
    events, is_dated = 0, source.is_dated
    for batch in batches(source, size=size):
        model.ingest(batch)
        events += size_of(batch)
        counts = model.counts()
        for user, item in named if counts.ratings else ():
            correct, total = model.counters(user, item)
            trust, prediction = model.trust(user, item), model.predict_one(user, item)
            time = counts.newest if is_dated else None
            yield Observation(events, time, user, item, correct, total, trust, prediction)


def plot(observations: Sequence[Observation], file: Path) -> None:
    """Trust above and the prediction below, in the format that the file's extension names."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    by_pair: dict[str, list[Observation]] = {}
    for seen in observations:
        by_pair.setdefault(f"user {seen.user}, item {seen.item}", []).append(seen)
    is_dated = all(seen.time is not None for seen in observations)
    # A dollar sign in an id is no formula.
    with rc_context({"text.parse_math": False, "date.converter": "concise"}):
        figure = Figure(figsize=(8, 5), layout="constrained")
        above, below = figure.subplots(2, sharex=True)
        for label, series in by_pair.items():
            places = [
                datetime.fromtimestamp(s.time or 0, UTC) if is_dated else s.events for s in series
            ]
            above.plot(places, [seen.trust for seen in series], marker=".", label=label)
            below.plot(places, [seen.prediction for seen in series], marker=".")
        above.set(ylabel="trust")
        below.set(ylabel="prediction", xlabel="time (UTC)" if is_dated else "events")
        figure.legend(loc="outside right upper", frameon=False)
        figure.savefig(file)
