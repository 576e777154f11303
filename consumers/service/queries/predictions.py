"""Queries about predicted ratings, and the trust and similarities behind them."""

from typing import TYPE_CHECKING, Annotated

from msgspec import Meta, Struct

from ....methods.answers import Explanation, Prediction
from ....stream.values import to_id
from .base import MAX_LISTED_IDS, Count, Id, Ids, Method, Query, Time, TimedQuery

if TYPE_CHECKING:
    from ....methods.recommender import Recommender


class PredictQuery(TimedQuery[Prediction]):
    """Predict a user's rating of an item"""

    route = "/v1/predict"
    user: Id
    item: Id
    method: Method | None = None

    def answer(self, model: "Recommender") -> Prediction:
        return model.estimate(self.user, self.item, self.method, self.time)


class ExplainQuery(TimedQuery[Explanation]):
    """A prediction with the terms, users and items behind it"""

    route = "/v1/explain"
    user: Id
    item: Id
    method: Method | None = None
    n: Count = 20

    def answer(self, model: "Recommender") -> Explanation:
        return model.explain(self.user, self.item, self.method, self.time, self.n)

    def answer_naming_nobody(self, model: "Recommender") -> Explanation:
        explanation = self.answer(model)
        explanation.producers = []
        for suspect in explanation.withheld:
            suspect.users = []
        return explanation


class PredictedRatings(Struct):
    method: str
    ratings: list[float]


class PredictManyQuery(Query[PredictedRatings]):
    """Predict a rating for each pair: the first user and the first item, and so on"""

    route = "/v1/predict-many"
    is_bulk = True
    users: Ids
    items: Ids
    timestamps: Annotated[list[Time | None], Meta(max_length=MAX_LISTED_IDS)] | None = None
    method: Method | None = None

    def answer(self, model: "Recommender") -> PredictedRatings:
        ratings = model.predict_many(self.users, self.items, self.timestamps, self.method)
        return PredictedRatings(self.method or model.method, ratings.tolist())


class ProducerTrust(Struct):
    """`trust` is pooled over the item and its neighbours; the counters are the item's own."""

    producer: str
    item: str
    trust: float
    correct: int
    total: int


class TrustQuery(Query[ProducerTrust]):
    """How far a user's rating of an item has been borne out by its other raters"""

    route = "/v1/trust"
    producer: Id
    item: Id

    def answer(self, model: "Recommender") -> ProducerTrust:
        pair = to_id(self.producer, "producer"), to_id(self.item, "item")
        return ProducerTrust(*pair, model.trust(*pair), *model.counters(*pair))


Pair = Annotated[list[Id], Meta(min_length=2, max_length=2)]


class Similarity(Struct):
    similarity: float


class SimilarityQuery(Query[Similarity]):
    """The similarity of two users or of two items"""

    route = "/v1/similarity"
    users: Pair | None = None
    items: Pair | None = None

    def answer(self, model: "Recommender") -> Similarity:
        if self.users and not self.items:
            return Similarity(model.user_similarity(*self.users))
        if self.items and not self.users:
            return Similarity(model.item_similarity(*self.items))
        raise ValueError("give either two users or two items")
