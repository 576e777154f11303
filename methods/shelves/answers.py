"""What the calls about shelves return."""

from collections.abc import Iterable
from typing import Any

from ...stream.tabular import Row, Rows
from ..answers import Recommendation


class Shown(Rows[Recommendation]):
    """A shelf's list. If it is `external`, it is empty, and the site shows its own."""

    def __init__(
        self, items: Iterable[Recommendation], variant: str | None = None, external: bool = False
    ) -> None:
        super().__init__(items)
        self.variant, self.external = variant, external


class NamedShelf(Row):
    """A shelf as it was set. With `"type": "shelf"` it is an event that sets it again."""

    name: str
    list: str
    options: dict[str, Any]
    variants: dict[str, dict[str, Any]] | None
    goal: str
    metric: str
    since: float
    """When it was last changed, which is when its experiment began."""


class Difference(Row):
    """A variant's figure less the control's. The interval holds however often it is looked at."""

    estimate: float
    low: float
    high: float


class VariantResult(Row):
    name: str
    share: float
    users: int
    converted: int
    conversion: float | None
    revenue: float
    """All of it, less returns."""
    revenue_per_user: float | None
    """With each user's revenue cut to the experiment's `revenue_cap`."""
    conversion_difference: Difference | None = None
    revenue_difference: Difference | None = None
    """None for the control, and with too little data."""


class Experiment(Row):
    shelf: str
    since: float
    goal: str
    metric: str
    status: str
    """One of "too-little-data", "undecided", "decided" and "uneven-split"."""
    verdict: str
    """The same in a sentence."""
    winner: str | None
    revenue_cap: float | None
    variants: list[VariantResult]
    """The first is the control."""
