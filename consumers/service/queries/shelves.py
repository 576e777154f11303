"""Queries about named shelves and their experiments."""

from typing import TYPE_CHECKING, Annotated, Any

from msgspec import Meta, Struct, structs

from ....methods.answers import Recommendation
from ....methods.shelves.answers import Experiment, NamedShelf
from .base import Count, Id, Ids, Query, TextId, TimedQuery
from .lists import MAX_CART, MAX_OFFSET, Hits, Session, Where

if TYPE_CHECKING:
    from ....methods.recommender import Recommender


class ShelfItems(Struct):
    """If `external`, there are no items, and the site shows its own shelf."""

    name: str
    variant: str | None
    external: bool
    items: list[Recommendation]


class ShelfQuery(TimedQuery[ShelfItems]):
    """The list of a named shelf, in the user's variant"""

    route = "/v1/shelf"
    name: TextId
    user: Id | None = None
    item: Id | Annotated[list[Id], Meta(min_length=1, max_length=MAX_CART)] | None = None
    hits: Hits | None = None
    session: Session | None = None
    segment: Id | None = None
    where: Where | None = None
    exclude: Ids | None = None
    n: Count | None = None
    offset: Annotated[int, Meta(ge=0, le=MAX_OFFSET)] | None = None
    explain: bool | None = None

    def answer(self, model: "Recommender") -> ShelfItems:
        arguments: dict[str, Any] = structs.asdict(self) | {"at": self.time}
        shown = model.shelf(**arguments)
        return ShelfItems(self.name, shown.variant, shown.external, list(shown))


class Shelves(Struct):
    shelves: list[NamedShelf]


class ShelvesQuery(Query[Shelves]):
    """The shelves that are set"""

    route = "/v1/shelves"

    def answer(self, model: "Recommender") -> Shelves:
        return Shelves(model.shelves())


class ExperimentQuery(TimedQuery[Experiment]):
    """How a shelf's variants have done since it was set"""

    route = "/v1/experiment"
    needs_full_key = True  # It tells the site's revenue.
    name: TextId

    def answer(self, model: "Recommender") -> Experiment:
        return model.experiment(self.name, self.time)
