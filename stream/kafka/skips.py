"""Ranges of a topic's records that are never to be applied."""

import re
from datetime import UTC, datetime
from typing import Self

from msgspec import Struct

from ..values import shown, to_time

_OFFSETS = re.compile(r"(\d{1,9}):(\d{1,18})(?:\.\.(\d{1,18}))?")


class OffsetRange(Struct, frozen=True, tag="offsets"):
    """Both ends are included."""

    partition: int
    first: int
    last: int

    @classmethod
    def parse(cls, text: str) -> Self:
        if match := _OFFSETS.fullmatch(text):
            partition, first, last = int(match[1]), int(match[2]), int(match[3] or match[2])
            if first <= last:
                return cls(partition, first, last)
        raise ValueError(
            f"offsets to skip are PARTITION:FIRST..LAST, such as 0:120..179, not {shown(text)}"
        )

    def __str__(self) -> str:
        return f"{self.partition}:{self.first}..{self.last}"


class TimeRange(Struct, frozen=True, tag="times"):
    """Kafka's times of the records, in Unix milliseconds. `until` is not included."""

    start: int
    until: int

    @classmethod
    def parse(cls, text: str) -> Self:
        start, _, until = text.partition("..")
        if start and until:
            times = cls(*(round(to_time(end, now=float("inf")) * 1000) for end in (start, until)))
            if times.start < times.until:
                return times
        raise ValueError(
            "times to skip are FROM..UNTIL, such as 2026-03-01T10:00Z..2026-03-01T11:30Z, "
            f"not {shown(text)}"
        )

    def __str__(self) -> str:
        ends = (datetime.fromtimestamp(end / 1000, UTC) for end in (self.start, self.until))
        return "..".join(end.isoformat() for end in ends)


Skip = OffsetRange | TimeRange
