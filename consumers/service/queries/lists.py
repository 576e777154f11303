"""Queries whose answer is a list of items."""

from typing import TYPE_CHECKING, Annotated, Any, Literal

from msgspec import Meta, Struct

from ....methods.answers import Recommendation
from ....stream.events import MAX_TAG_LENGTH, MAX_TAGS
from ....stream.values import to_id
from .base import Answer, Count, Id, Ids, Method, TextId, TimedQuery

if TYPE_CHECKING:
    from ....methods.recommender import Recommender

MAX_INLINE_RATINGS = 10_000
MAX_SESSION = 10_000
MAX_CART = 1_000

Tags = Annotated[
    list[Annotated[str, Meta(max_length=MAX_TAG_LENGTH)]],
    Meta(max_length=MAX_TAGS, description="Keeps only items with any of these tags."),
]
InlineRatings = Annotated[
    dict[TextId, float],
    Meta(max_length=MAX_INLINE_RATINGS, description="By item; they count here and are not stored."),
]
Session = Annotated[
    list[Id | dict[Literal["item", "action"], Id]],
    Meta(max_length=MAX_SESSION, description="Oldest first; it counts here and is not stored."),
]
Repeats = Annotated[
    bool, Meta(description="Allows or bars the user's own items. By default the stream decides.")
]
Cart = Annotated[list[Id], Meta(min_length=1, max_length=MAX_CART)]


class ListQuery(TimedQuery[Answer], kw_only=True):
    """Each field is the `Recommender` argument of that name."""

    n: Count = 10
    tags: Tags | None = None

    def arguments(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__struct_fields__} | {"at": self.time}


class Recommendations(Struct):
    user: str | None
    method: str
    items: list[Recommendation]


class RecommendQuery(ListQuery[Recommendations]):
    """The best items for a user, or for a visitor with no id"""

    route = "/v1/recommend"
    user: Id | None = None
    candidates: Annotated[Ids, Meta(description="Chooses among these items only.")] | None = None
    exclude: Annotated[Ids, Meta(description="Leaves these items out.")] | None = None
    method: Method | None = None
    ratings: InlineRatings | None = None
    session: Session | None = None
    repeats: Repeats | None = None
    explain: Annotated[bool, Meta(description="Adds `because` and `parts` to each item.")] = False

    def answer(self, model: "Recommender") -> Recommendations:
        user = None if self.user is None else to_id(self.user, "user")
        items = model.recommend(**self.arguments())
        return Recommendations(user, self.method or model.method, items)


class SimilarItems(Struct):
    item: str | list[str]
    items: list[Recommendation]


class SimilarQuery(ListQuery[SimilarItems]):
    """The items most like a given one, or like several"""

    route = "/v1/similar"
    item: Id | Cart
    candidates: Annotated[Ids, Meta(description="Chooses among these items only.")] | None = None
    exclude: Annotated[Ids, Meta(description="Leaves these items out.")] | None = None
    method: Method | None = None

    def answer(self, model: "Recommender") -> SimilarItems:
        ids = [
            to_id(one, "item")
            for one in (self.item if isinstance(self.item, list) else [self.item])
        ]
        return SimilarItems(
            ids[0] if len(ids) == 1 else ids, model.similar_items(**self.arguments())
        )


class TrendingItems(Struct):
    window: str
    items: list[Recommendation]


class TrendingQuery(ListQuery[TrendingItems]):
    """The most popular items of all time, or of the last day, week or month of stream time"""

    route = "/v1/trending"
    window: Literal["all", "day", "week", "month"] = "all"

    def answer(self, model: "Recommender") -> TrendingItems:
        return TrendingItems(self.window, model.trending(**self.arguments()))
