"""Judging by a topic's first records whether the scale and the mapping fit it."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Self

import msgspec

from ...stream.values import Scale

if TYPE_CHECKING:  # It loads numpy, which a client that reads a status can do without.
    from ...stream.kafka.settings import Topic

TRIAL_RECORDS = 1_000
# One stray record in a new topic should not keep the service from taking its first posts.
UNREADY_FROM_RECORDS = 5


class Trial(msgspec.Struct):
    records: int = 0
    rejected: int = 0
    terms: str = ""
    """The mapping and the scale that they were read with, as JSON."""

    @classmethod
    def of(cls, topic: "Topic", scale: Scale, has_registry: bool) -> Self:
        terms = msgspec.json.encode([topic.mapping, scale, has_registry], order="sorted")
        return cls(terms=terms.decode())

    def after(self, records: int, passed_over: int, bad_rows: Iterable[int]) -> "Trial":
        """Records that were passed over do not count."""
        counted = min(records - passed_over, TRIAL_RECORDS - self.records)
        rejected = sum(row < counted + passed_over for row in bad_rows)
        return Trial(self.records + counted, self.rejected + rejected, self.terms)

    def has_failed(self) -> bool:
        return self.rejected > TRIAL_RECORDS / 2

    def has_only_rejects(self) -> bool:
        return self.rejected >= max(self.records, UNREADY_FROM_RECORDS)

    def deserves(self, another: "Trial") -> bool:
        """Its early rejects may be good records, on terms that have changed since."""
        return self.rejected > 0 and self.terms not in ("", another.terms)
