"""What the user has said about a file."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from ..records.mapping import RecordMapping
from ..values import Scale


@dataclass(frozen=True)
class Options:
    """The keywords of `read_source`."""

    scale: Scale | None = None
    columns: str | None = None
    mapping: RecordMapping = field(default_factory=RecordMapping)
    date_format: str | None = None
    encoding: str | None = None
    unrated: Sequence[str] = ()
    action: str | None = None
    skip_bad: bool = False
    report: Callable[[str], None] = lambda _: None
