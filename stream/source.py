"""What a file, a data set or the generator holds."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from .events import Event, Item, Trust
from .table import InteractionTable, RatingTable
from .values import Scale


@dataclass(frozen=True)
class Reading:
    """How a file was understood."""

    columns: dict[str, str] = field(default_factory=dict)
    """The column that each field came from."""
    unused: list[str] = field(default_factory=list)
    rows: dict[str, int] = field(default_factory=dict)
    """How many rows were `passed_over`, `without_count`, `without_user`, `without_details` or
    `resent`, and so left out; taken `by_session` for want of a user; `cancelled`, and taken as
    returns; or `repeated` or `variants`, and joined with another."""
    skipped: list[str] = field(default_factory=list, repr=False)
    """The place and cause of each bad row that `skip_bad` passed over."""
    notes: list[str] = field(default_factory=list)
    """What else the user should know of it, in sentences."""
    options: list[str] = field(default_factory=list, repr=False)
    """The arguments of a command that read a topic of such records in the same way."""


@dataclass(frozen=True)
class Source:
    name: str
    ratings: RatingTable
    """In the order of the file."""
    scale: Scale
    others: list[tuple[int, Event]] = field(default_factory=list, repr=False)
    """Every other event, in order, with the number of ratings and interactions before it."""
    interactions: InteractionTable = field(default_factory=lambda: InteractionTable.of([], []))
    """In the order of the file."""
    is_interaction: NDArray[np.bool_] | None = field(default=None, repr=False)
    """How the file mixes ratings and interactions, row by row. None puts the ratings first."""
    reading: Reading = field(default_factory=Reading)

    @property
    def items(self) -> list[Item]:
        return [event for _, event in self.others if isinstance(event, Item)]

    @property
    def trust(self) -> list[Trust]:
        return [event for _, event in self.others if isinstance(event, Trust)]

    @property
    def is_dated(self) -> bool:
        """Whether any rating or interaction has a time."""
        return not all(np.isnan(t.timestamps).all() for t in (self.ratings, self.interactions))

    def __len__(self) -> int:
        """The number of events of every type."""
        return len(self.ratings) + len(self.interactions) + len(self.others)
