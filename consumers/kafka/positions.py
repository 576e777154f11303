"""Whether a bookmark still fits its topic, and where reading goes on."""

from msgspec.structs import replace

from ...stream.kafka.settings import Topic
from ...stream.kafka.skips import TimeRange
from .bookmark import Bookmark
from .messages import Moved
from .survey import TopicView


class CannotFollowError(Exception):
    """Reading on would give wrong answers; someone has to decide."""


def different_topic(difference: str) -> CannotFollowError:
    return CannotFollowError(
        f"{difference}. To learn from it alone, start with a new --state folder. To keep this "
        "state and add the whole topic to it, start once with --switch-topic"
    )


def place(bookmark: Bookmark, view: TopicView, topic: Topic) -> Moved:
    """The bookmark with a valid position in every partition, and what to log about the change."""
    if not bookmark.positions:
        return _begin(bookmark, view, topic.name)
    if difference := _difference(bookmark, view, topic.name):
        if bookmark.has_read and not topic.switch_topic:
            raise different_topic(difference)
        times = tuple(skip for skip in bookmark.skips if isinstance(skip, TimeRange))
        begun = _begin(Bookmark(skips=times, trial=bookmark.trial), view, topic.name).bookmark
        return Moved(begun, f"{difference}; keeping the state and reading from the start")
    wanted = {partition: bookmark.positions.get(partition, 0) for partition in view.first}
    gaps = {p: range(wanted[p], first) for p, first in view.first.items() if wanted[p] < first}
    positions = wanted | {partition: gap.stop for partition, gap in gaps.items()}
    if not gaps:
        return Moved(replace(bookmark, topic_id=view.topic_id, positions=positions), None)
    lost = sum(map(len, gaps.values()))
    message = f"there is a gap of {lost:,} unread records in topic {topic.name}: " + "; ".join(
        f"partition {partition} was read up to offset {gap.start} and now starts at {gap.stop}"
        for partition, gap in gaps.items()
    )
    if not topic.skip_gap:
        raise CannotFollowError(
            f"{message}. Restore a newer backup, or go on without them with --skip-gap"
        )
    epochs = {p: epoch for p, epoch in bookmark.epochs.items() if p not in gaps}
    moved = replace(bookmark, positions=positions, epochs=epochs, skipped=bookmark.skipped + lost)
    return Moved(moved, f"{message}; skipping it")


def past_dropped_deletes(bookmark: Bookmark, topic: Topic, compacted: dict[int, int]) -> Moved:
    """For offsets that compaction has emptied since so long ago that a delete may be among them."""
    lost = sum(compacted.values())
    message = (
        f"there is a gap of {lost:,} unread records in topic {topic.name}, partition "
        f"{', '.join(map(str, compacted))}: they were compacted, and this state had been away for "
        "longer than delete.retention.ms, so deletes may be among them"
    )
    if not topic.skip_gap:
        raise CannotFollowError(
            f"{message}. Start with a new --state folder, or go on without them with --skip-gap"
        )
    return Moved(replace(bookmark, skipped=bookmark.skipped + lost), f"{message}; skipping it")


def _begin(bookmark: Bookmark, view: TopicView, topic: str) -> Moved:
    started_at = {partition: first for partition, first in view.first.items() if first > 0}
    notice = f"topic {topic} no longer has its oldest records: " + "; ".join(
        f"partition {partition} starts at offset {first}" for partition, first in started_at.items()
    )
    begun = replace(
        bookmark, topic_id=view.topic_id, positions=dict(view.first), started_at=started_at
    )
    return Moved(begun, notice if started_at else None)


def _difference(bookmark: Bookmark, view: TopicView, topic: str) -> str | None:
    different = f"topic {topic} is a different one from the one this state has read"
    if bookmark.topic_id and bookmark.topic_id != view.topic_id:
        return f"{different}: it was re-created, or is on another cluster"
    for partition, position in bookmark.positions.items():
        if position > (end := view.end.get(partition, 0)):
            return f"{different}: partition {partition} was read up to {position} but ends at {end}"
    return None
