"""What a file, a data set or the generator holds."""

from dataclasses import dataclass, field

from .events import Event, Item, Trust
from .table import RatingTable
from .values import Scale


@dataclass(frozen=True)
class Source:
    name: str
    ratings: RatingTable
    """In the order of the file."""
    scale: Scale
    others: list[tuple[int, Event]] = field(default_factory=list, repr=False)
    """Every event that is not a rating, in order, with the number of ratings before it."""

    @property
    def items(self) -> list[Item]:
        return [event for _, event in self.others if isinstance(event, Item)]

    @property
    def trust(self) -> list[Trust]:
        return [event for _, event in self.others if isinstance(event, Trust)]

    def __len__(self) -> int:
        """The number of events of every type."""
        return len(self.ratings) + len(self.others)
