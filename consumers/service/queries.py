"""The questions that a model answers over HTTP: their parameters, limits and results.

Docstrings and descriptions here become the OpenAPI document. Nothing heavy is imported, so the
command line asks a stored model through the same classes.
"""

import random
from typing import TYPE_CHECKING, Annotated, Any, Literal

from msgspec import Meta, Struct

from ...methods.answers import Explanation, ItemDetails, PastRating, Prediction, Recommendation
from ...methods.names import METHODS
from ...stream.events import MAX_TAG_LENGTH, MAX_TAGS, MAX_TITLE_LENGTH
from ...stream.values import MAX_ID_LENGTH, to_id, to_time

if TYPE_CHECKING:
    from ...methods.recommender import Recommender

MAX_RESULTS = 1_000
MAX_LISTED_IDS = 100_000
MAX_INLINE_RATINGS = 10_000

TextId = Annotated[str, Meta(min_length=1, max_length=MAX_ID_LENGTH)]
Id = TextId | int
Ids = Annotated[list[Id], Meta(max_length=MAX_LISTED_IDS)]
Count = Annotated[int, Meta(ge=0, le=MAX_RESULTS, description="The most results to return.")]
Tags = Annotated[
    list[Annotated[str, Meta(max_length=MAX_TAG_LENGTH)]],
    Meta(max_length=MAX_TAGS, description="Keeps only items with any of these tags."),
]
# The model checks the name, with a message that lists the choices.
Method = Annotated[
    str,
    Meta(description="By default the service's own.", extra_json_schema={"enum": list(METHODS)}),
]
Time = Annotated[
    str | float,
    Meta(description="Unix seconds, milliseconds or ISO 8601. By default the newest rating's."),
]


class Query(Struct, kw_only=True, forbid_unknown_fields=True, gc=False):
    def answer(self, model: "Recommender") -> Any:
        raise NotImplementedError


class TimedQuery(Query, kw_only=True):
    at: Time | None = None

    @property
    def time(self) -> float | None:
        try:
            return None if self.at is None else to_time(self.at)
        except ValueError as error:
            raise ValueError(f"at: {error}") from None


class PredictQuery(TimedQuery):
    """Predict a user's rating of an item"""

    user: TextId
    item: TextId
    method: Method | None = None

    def answer(self, model: "Recommender") -> Prediction:
        return model.estimate(self.user, self.item, self.method, self.time)


class ExplainQuery(PredictQuery):
    """A prediction with the terms, users and items behind it"""

    n: Count = 20

    def answer(self, model: "Recommender") -> Explanation:
        return model.explain(self.user, self.item, self.method, self.time, self.n)


class ListQuery(TimedQuery, kw_only=True):
    n: Count = 10
    candidates: Annotated[Ids, Meta(description="Chooses among these items only.")] | None = None
    exclude: Annotated[Ids, Meta(description="Leaves these items out.")] | None = None
    tags: Tags | None = None
    method: Method | None = None


class Recommendations(Struct):
    user: str | None
    method: str
    items: list[Recommendation]


class RecommendQuery(ListQuery):
    """The best items for a user, or for a visitor with no id"""

    user: Id | None = None

    def answer(self, model: "Recommender") -> Recommendations:
        return self._recommend(model, None)

    def _recommend(self, model: "Recommender", ratings: dict[str, float] | None) -> Recommendations:
        user = None if self.user is None else to_id(self.user, "user")
        items = model.recommend(
            user, self.n, self.candidates, self.exclude, self.tags, self.method, ratings, self.time
        )
        return Recommendations(user, self.method or model.method, items)


class SessionQuery(RecommendQuery):
    """The best items, given long filters or ratings that are not to be stored"""

    ratings: Annotated[dict[TextId, float], Meta(max_length=MAX_INLINE_RATINGS)] | None = None

    def answer(self, model: "Recommender") -> Recommendations:
        return self._recommend(model, self.ratings)


class SimilarItems(Struct):
    item: str
    items: list[Recommendation]


class SimilarQuery(ListQuery):
    """The items most like a given one"""

    item: TextId

    def answer(self, model: "Recommender") -> SimilarItems:
        items = model.similar_items(
            self.item, self.n, self.candidates, self.exclude, self.tags, self.method, self.time
        )
        return SimilarItems(self.item, items)


class TrendingItems(Struct):
    window: str
    items: list[Recommendation]


class TrendingQuery(TimedQuery):
    """The most rated items of all time, or of the last day, week or month of stream time"""

    window: Literal["all", "day", "week", "month"] = "all"
    n: Count = 10
    tags: Tags | None = None

    def answer(self, model: "Recommender") -> TrendingItems:
        return TrendingItems(self.window, model.trending(self.window, self.n, self.tags, self.time))


class History(Struct):
    user: str
    items: list[PastRating]


class HistoryQuery(Query):
    """A user's current ratings, newest first"""

    user: TextId
    n: Count = 100

    def answer(self, model: "Recommender") -> History:
        return History(self.user, model.history(self.user, self.n))


class FoundItems(Struct):
    items: list[ItemDetails]


class SearchQuery(Query):
    """Find items by title or id"""

    q: Annotated[str, Meta(max_length=MAX_TITLE_LENGTH)]
    n: Count = 10

    def answer(self, model: "Recommender") -> FoundItems:
        return FoundItems(model.search_items(self.q, self.n))


class Users(Struct):
    users: list[str]


class UsersQuery(Query):
    """Users with ratings, drawn at random"""

    n: Count = 10

    def answer(self, model: "Recommender") -> Users:
        state = model.state
        state.settle()
        codes = state.ratings.by_left.size.nonzero()[0]
        drawn = random.sample(range(len(codes)), min(self.n, len(codes)))
        return Users([state.users.names[code] for code in codes[drawn]])


class Methods(Struct):
    default: str
    methods: tuple[str, ...]


class MethodsQuery(Query):
    """The names that `method` takes"""

    def answer(self, model: "Recommender") -> Methods:
        return Methods(model.method, tuple(METHODS))


class RejectedRecord(Struct):
    topic: str
    partition: int
    offset: int
    reason: str
    record: str
    time: float


class RejectedRecords(Struct):
    total: int
    records: list[RejectedRecord]


class RejectsQuery(Query):
    """Kafka records that could not be applied, newest first"""

    n: Count = 100

    def answer(self, model: "Recommender") -> RejectedRecords:
        rejects = model.state.rejects
        records = [
            RejectedRecord(
                reject.topic,
                reject.partition,
                reject.offset,
                reject.reason,
                reject.record.decode(errors="backslashreplace"),
                reject.time,
            )
            for reject in list(rejects.kept)[::-1][: self.n]
        ]
        return RejectedRecords(rejects.total, records)


QUERIES: dict[str, type[Query]] = {
    "/v1/predict": PredictQuery,
    "/v1/explain": ExplainQuery,
    "/v1/recommend": RecommendQuery,
    "/v1/similar": SimilarQuery,
    "/v1/trending": TrendingQuery,
    "/v1/history": HistoryQuery,
    "/v1/items": SearchQuery,
    "/v1/users": UsersQuery,
    "/v1/methods": MethodsQuery,
    "/v1/rejects": RejectsQuery,
}
