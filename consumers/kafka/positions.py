"""Whether a bookmark still fits its topic, and where reading goes on."""

from typing import NamedTuple

from msgspec.structs import replace

from ...stream.kafka.settings import KafkaSettings
from .messages import Bookmark, Moved, Offsets


class CannotFollowError(Exception):
    """Reading on would give wrong answers; someone has to decide."""


class TopicView(NamedTuple):
    """A topic as the brokers describe it now. Brokers before 2.8 give it no id."""

    topic_id: str | None
    first: Offsets
    committed_end: Offsets
    """Where the oldest open transaction begins, if there is one; reading waits there."""
    end: Offsets


def place(bookmark: Bookmark, view: TopicView, settings: KafkaSettings) -> Moved:
    """The bookmark with a valid position in every partition, and what to log about the change."""
    if bookmark.topic is None:
        return _begin(bookmark, view, settings.topic)
    if difference := _difference(bookmark, view, settings.topic):
        if settings.switch_topic or not any(bookmark.positions.values()):
            begun = _begin(bookmark, view, settings.topic).bookmark
            return Moved(begun, f"{difference}; keeping the state and reading from the start")
        raise CannotFollowError(
            f"{difference}. To learn from it alone, start with a new --state folder. To keep this "
            "state and add the whole topic to it, start once with --switch-topic"
        )
    wanted = {partition: bookmark.positions.get(partition, 0) for partition in view.first}
    gaps = {p: range(wanted[p], first) for p, first in view.first.items() if wanted[p] < first}
    positions = wanted | {partition: gap.stop for partition, gap in gaps.items()}
    if not gaps:
        return Moved(replace(bookmark, topic_id=view.topic_id, positions=positions), None)
    lost = sum(map(len, gaps.values()))
    message = f"there is a gap of {lost:,} unread records in topic {settings.topic}: " + "; ".join(
        f"partition {partition} was read up to offset {gap.start} and now starts at {gap.stop}"
        for partition, gap in gaps.items()
    )
    if not settings.skip_gap:
        raise CannotFollowError(
            f"{message}. Restore a newer backup, or go on without them with --skip-gap"
        )
    skipped = bookmark.skipped + lost
    return Moved(replace(bookmark, positions=positions, skipped=skipped), f"{message}; skipping it")


def _begin(bookmark: Bookmark, view: TopicView, topic: str) -> Moved:
    started_at = {partition: first for partition, first in view.first.items() if first > 0}
    notice = f"topic {topic} no longer has its oldest records: " + "; ".join(
        f"partition {partition} starts at offset {first}" for partition, first in started_at.items()
    )
    begun = Bookmark(topic, view.topic_id, dict(view.first), started_at, trial=bookmark.trial)
    return Moved(begun, notice if started_at else None)


def _difference(bookmark: Bookmark, view: TopicView, topic: str) -> str | None:
    if bookmark.topic != topic:
        return f"topic {topic} is a different one from {bookmark.topic}, which this state has read"
    different = f"topic {topic} is a different one from the one this state has read"
    if bookmark.topic_id and bookmark.topic_id != view.topic_id:
        return f"{different}: it was re-created, or is on another cluster"
    for partition, position in bookmark.positions.items():
        if position > (end := view.end.get(partition, 0)):
            return f"{different}: partition {partition} was read up to {position} but ends at {end}"
    return None
