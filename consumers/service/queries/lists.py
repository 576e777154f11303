"""Queries whose answer is a list of items."""

from typing import TYPE_CHECKING, Annotated, Any, Literal

from msgspec import Meta, Struct

from ....methods.answers import Recommendation
from ....stream.events import MAX_TAG_LENGTH, MAX_TAGS
from ....stream.values import to_id
from .base import MAX_RESULTS, Answer, Count, Id, Ids, Method, TextId, TimedQuery

if TYPE_CHECKING:
    from ....methods.recommender import Recommender

MAX_INLINE_EVENTS = 10_000
MAX_OFFSET = 100_000
MAX_CART = 1_000
MAX_RESULTS_IN_ALL = 100_000

Tags = Annotated[
    list[Annotated[str, Meta(max_length=MAX_TAG_LENGTH)]],
    Meta(max_length=MAX_TAGS, description="Keeps only items with any of these tags."),
]
Where = Annotated[
    dict[str, Any],
    Meta(description='A filter on the items\' attributes, such as {"price": {"$lt": 50}}.'),
]
MaxPer = Annotated[
    dict[str, int],
    Meta(description='How many results may share an attribute\'s value, such as {"brand": 2}.'),
]
InlineRatings = Annotated[
    dict[TextId, float],
    Meta(max_length=MAX_INLINE_EVENTS, description="By item; they count here and are not stored."),
]
Session = Annotated[
    list[Id | dict[Literal["item", "action"], Id]],
    Meta(max_length=MAX_INLINE_EVENTS, description="The visit so far, oldest first; not stored."),
]
Repeats = Annotated[
    bool | Literal["only"],
    Meta(description="Whether to list what they have interacted with, or only what they bought."),
]
Boost = Annotated[
    list[dict[str, Any]] | dict[str, Any],
    Meta(description='Multiplies odds, as in [{"where": {"sale": true}, "by": 2}].'),
]
Pin = Annotated[dict[str, int], Meta(description='Places from 1, as in {"sku7": 1}.')]
Quota = Annotated[
    list[dict[str, Any]] | dict[str, Any],
    Meta(description='Least shares of the list, as in [{"where": {"new": true}, "share": 0.2}].'),
]
Hits = Annotated[list[Id] | dict[str, float], Meta(description="Best first, or with scores.")]
Segment = Annotated[Id, Meta(description="A country, say. What is popular there counts for more.")]
Explain = Annotated[bool, Meta(description="Fills `because` and `parts`.")]
Viewer = Annotated[Id, Meta(description="Leaves out what this user has rated or interacted with.")]


class RuledQuery(TimedQuery[Answer], kw_only=True):
    """Each field is the `Recommender` argument of that name."""

    boost: Boost | None = None
    pin: Pin | None = None
    quota: Quota | None = None

    def arguments(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__struct_fields__} | {"at": self.time}


class ListQuery(RuledQuery[Answer], kw_only=True):
    n: Count = 10
    offset: Annotated[int, Meta(ge=0, le=MAX_OFFSET, description="Passes over this many.")] = 0
    where: Where | None = None
    candidates: Annotated[Ids, Meta(description="Chooses among these items only.")] | None = None
    exclude: Annotated[Ids, Meta(description="Leaves these items out.")] | None = None
    tags: Tags | None = None
    max_per: MaxPer | None = None


class Recommendations(Struct):
    user: str | None
    method: str
    items: list[Recommendation]


class RecommendQuery(ListQuery[Recommendations]):
    """The best items for a user, or for a visitor with no id"""

    route = "/v1/recommend"
    user: Id | None = None
    method: Method | None = None
    ratings: InlineRatings | None = None
    session: Session | None = None
    repeats: Repeats | None = None
    explain: Explain = False
    segment: Segment | None = None

    def answer(self, model: "Recommender") -> Recommendations:
        user = None if self.user is None else to_id(self.user, "user")
        items = model.recommend(**self.arguments())
        return Recommendations(user, self.method or model.method, items)


class ManyRecommendations(Struct):
    lists: list[Recommendations]


class RecommendManyQuery(ListQuery[ManyRecommendations]):
    """The best items for each of these users"""

    route = "/v1/recommend-many"
    is_bulk = True
    users: Annotated[list[Id], Meta(max_length=MAX_RESULTS)]
    method: Method | None = None
    repeats: Repeats | None = None
    segment: Segment | None = None

    def answer(self, model: "Recommender") -> ManyRecommendations:
        if len(self.users) * self.n > MAX_RESULTS_IN_ALL:
            raise ValueError(f"ask for at most {MAX_RESULTS_IN_ALL:,} results: users times n")
        method = self.method or model.method
        found = zip(self.users, model.recommend_many(**self.arguments()), strict=True)
        return ManyRecommendations(
            [Recommendations(to_id(user, "user"), method, items) for user, items in found]
        )


class RerankedItems(Struct):
    items: list[Recommendation]


class RerankQuery(RuledQuery[RerankedItems]):
    """A search engine's hits, in the order for a user"""

    route = "/v1/rerank"
    hits: Hits
    user: Id | None = None
    session: Session | None = None
    segment: Segment | None = None
    explain: Explain = False

    def answer(self, model: "Recommender") -> RerankedItems:
        return RerankedItems(model.rerank(**self.arguments()))


class SimilarItems(Struct):
    """`item` is a list if several were given."""

    item: str | list[str]
    items: list[Recommendation]


class SimilarQuery(ListQuery[SimilarItems]):
    """The items most like a given one, or like several, such as a cart"""

    route = "/v1/similar"
    item: Id | Annotated[list[Id], Meta(min_length=1, max_length=MAX_CART)]
    user: Viewer | None = None
    method: Method | None = None
    kind: Literal["together", "alternatives"] | None = None

    def answer(self, model: "Recommender") -> SimilarItems:
        given = self.item if isinstance(self.item, list) else [self.item]
        ids = [to_id(item, "item") for item in given]
        return SimilarItems(
            ids[0] if len(ids) == 1 else ids, model.similar_items(**self.arguments())
        )


class TrendingItems(Struct):
    window: str
    items: list[Recommendation]


class TrendingQuery(ListQuery[TrendingItems]):
    """The most popular items of all time, or of the stream's last hour, day, week or month"""

    route = "/v1/trending"
    window: Literal["all", "hour", "day", "week", "month"] = "all"
    segment: Segment | None = None
    user: Viewer | None = None

    def answer(self, model: "Recommender") -> TrendingItems:
        return TrendingItems(self.window, model.trending(**self.arguments()))
