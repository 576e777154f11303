"""Leaving out the ranges of records that an operator has named."""

from collections.abc import Sequence

from ...stream.events import Forget
from ...stream.kafka.settings import Topic
from ...stream.kafka.skips import OffsetRange, Skip, TimeRange
from ...stream.records.decode import RecordDecoder, Records
from .bookmark import Bookmark
from .positions import CannotFollowError
from .survey import Surveyor, TopicView


def with_given(
    bookmark: Bookmark, topic: Topic, view: TopicView, surveyor: Surveyor
) -> tuple[Skip, ...]:
    """The stored ranges and the new ones, which must lie ahead of the bookmark."""
    new = [skip for skip in dict.fromkeys(topic.skips) if skip not in bookmark.skips]
    for skip in new:
        what = f"cannot skip {skip} of topic {topic.name}"
        if isinstance(skip, OffsetRange):
            if skip.last >= view.end.get(skip.partition, 0):
                raise CannotFollowError(f"{what}: the topic has no such offset yet")
            firsts = {skip.partition: skip.first}
        else:
            found = surveyor.first_from(skip.start)
            firsts = {p: offset for p, (offset, time) in found.items() if time < skip.until}
        for partition, first in firsts.items():
            if bookmark.positions[partition] > max(first, bookmark.started_at.get(partition, 0)):
                raise CannotFollowError(
                    f"{what}: this state has already read offset {first} of partition {partition}. "
                    "Give the range to an older backup, or to a new --state folder"
                )
    kept = (skip for skip in bookmark.skips if skip in topic.skips or not topic.clear_skips)
    return (*kept, *new)


def without_skipped(
    skips: Sequence[Skip], partition: int, records: Records, decoder: RecordDecoder
) -> Records:
    """A range of times takes in other people's records too, so its forgets are still read."""
    offsets = [s for s in skips if isinstance(s, OffsetRange) and s.partition == partition]
    times = [skip for skip in skips if isinstance(skip, TimeRange)]
    kept = Records()
    for row, (offset, time) in enumerate(zip(records.offsets, records.times, strict=True)):
        if any(skip.first <= offset <= skip.last for skip in offsets):
            continue
        is_in_times = any(skip.start <= time < skip.until for skip in times)
        if not is_in_times or Forget in map(type, decoder.events_in(records, row)):
            kept.append(offset, time, records.keys[row], records.values[row])
    return kept
