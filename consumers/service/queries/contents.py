"""Queries about what a model holds."""

import random
from typing import TYPE_CHECKING, Annotated

from msgspec import Meta, Struct, structs

from ....methods.answers import Counts, ItemDetails, PastEvent
from ....methods.names import METHODS
from ....stream.events import MAX_TITLE_LENGTH
from ....stream.values import to_id
from .base import Count, Id, Offset, Query

if TYPE_CHECKING:
    from ....methods.recommender import Recommender


class Summary(Counts):
    rejected: int
    method: str
    scale: tuple[float, float]


class SummaryQuery(Query[Summary]):
    """The part of a service's status that a state folder has too"""

    route = "/v1/status"

    def answer(self, model: "Recommender") -> Summary:
        return Summary(
            **structs.asdict(model.counts()),
            rejected=model.rejects.total,
            method=model.method,
            scale=(model.scale.low, model.scale.high),
        )


class History(Struct):
    """`next` is the `offset` of the next page, or null on the last."""

    user: str
    items: list[PastEvent]
    next: int | None


class HistoryQuery(Query[History]):
    """What a user has rated and interacted with, newest first"""

    route = "/v1/history"
    user: Id
    n: Count = 100
    offset: Offset = 0

    def answer(self, model: "Recommender") -> History:
        end = self.offset + self.n
        past = model.history(self.user, end + 1)
        following = end if len(past) > end else None
        return History(to_id(self.user, "user"), past[self.offset : end], following)


class ItemQuery(Query[ItemDetails]):
    """What is known of one item"""

    route = "/v1/item"
    item: Id

    def answer(self, model: "Recommender") -> ItemDetails:
        return model.item_details(self.item)


class FoundItems(Struct):
    items: list[ItemDetails]


class ItemsQuery(Query[FoundItems]):
    """Find items by title or id"""

    route = "/v1/items"
    q: Annotated[str, Meta(max_length=MAX_TITLE_LENGTH)]
    n: Count = 10

    def answer(self, model: "Recommender") -> FoundItems:
        return FoundItems(model.search_items(self.q, self.n))


class Users(Struct):
    users: list[str]


class UsersQuery(Query[Users]):
    """Users with ratings, drawn at random"""

    route = "/v1/users"
    lists_users = True
    n: Count = 10

    def answer(self, model: "Recommender") -> Users:
        state = model.state
        with model.lock:
            state.settle()
            codes = state.ratings.by_left.size.nonzero()[0]
        drawn = random.sample(range(len(codes)), min(self.n, len(codes)))
        return Users([state.users.names[code] for code in codes[drawn]])


class Methods(Struct):
    default: str
    methods: tuple[str, ...]


class MethodsQuery(Query[Methods]):
    """The names that `method` takes"""

    route = "/v1/methods"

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


class RejectsQuery(Query[RejectedRecords]):
    """Kafka records that could not be applied, newest first"""

    route = "/v1/rejects"
    lists_users = True
    n: Count = 100

    def answer(self, model: "Recommender") -> RejectedRecords:
        rejects = model.rejects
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
