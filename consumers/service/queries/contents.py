"""Queries about what a model holds."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any, Literal

from msgspec import Meta, Struct, convert, structs

from ....methods.answers import (
    Counts,
    ItemDetails,
    PastEvent,
    RejectedRecord,
    Suspect,
    Tuning,
    UserExport,
)
from ....methods.names import METHODS
from ....state.settings import Settings
from ....stream.events import MAX_TITLE_LENGTH
from ....stream.values import MAX_ID_LENGTH, to_id
from .base import Count, Id, Ids, Offset, Query

if TYPE_CHECKING:
    from ....methods.recommender import Recommender

After = Annotated[
    str,
    Meta(
        max_length=MAX_ID_LENGTH,
        description="Pages through all, by id: empty for the first page, and then its `next`.",
    ),
]


class Summary(Counts):
    """`weights` says which the ranking uses. `fit` reports on its last fit, made at `fitted_at`."""

    rejected: int
    method: str
    scale: tuple[float, float]
    weights: Literal["built-in", "fitted", "imported"]
    fit: Tuning | None
    fitted_at: float | None


def ranking_facts(settings: Settings, fit: tuple[float, dict[str, Any]] | None) -> dict[str, Any]:
    """The fields of a `Summary` that follow from the stored fit's time and content."""
    time, content = fit or (None, {})
    unless_set = "fitted" if "weights" in content else "built-in"
    report = convert(content.get("report"), Tuning | None)
    return {
        "weights": unless_set if settings.ranking is None else "imported",
        "fit": report,
        "fitted_at": report and time,
    }


class SummaryQuery(Query[Summary]):
    """The part of a service's status that a state folder has too"""

    route = "/v1/status"

    def answer(self, model: "Recommender") -> Summary:
        return Summary(
            **structs.asdict(model.counts()),
            rejected=model.rejects.total,
            method=model.method,
            scale=(model.scale.low, model.scale.high),
            **ranking_facts(*model.settings_and_fit()),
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
        past = model.history(self.user, self.n + 1, self.offset)
        following = end if len(past) > self.n else None
        return History(to_id(self.user, "user"), past[: self.n], following)


class OwnRatings(Struct):
    user: str
    ratings: list[float | None]


class RatingsQuery(Query[OwnRatings]):
    """A user's current rating of each of the items, or null"""

    route = "/v1/ratings"
    user: Id
    items: Ids

    def answer(self, model: "Recommender") -> OwnRatings:
        return OwnRatings(to_id(self.user, "user"), model.ratings_of(self.user, self.items))


class ExportQuery(Query[UserExport]):
    """All that is held about a user: events, with trust both ways, and rejected records"""

    route = "/v1/export"
    needs_full_key = True
    user: Id

    def answer(self, model: "Recommender") -> UserExport:
        return model.export_user(self.user)


class ItemQuery(Query[ItemDetails]):
    """What is known of one item"""

    route = "/v1/item"
    item: Id

    def answer(self, model: "Recommender") -> ItemDetails:
        return model.item_details(self.item)


class FoundItems(Struct):
    """With `after`, `next` is the `after` of the next page, or null on the last."""

    items: list[ItemDetails]
    next: str | None = None


class ItemsQuery(Query[FoundItems]):
    """Find items by title or id, or page through all of them"""

    route = "/v1/items"
    q: Annotated[str, Meta(max_length=MAX_TITLE_LENGTH)] | None = None
    n: Count = 10
    after: After | None = None
    offset: Offset = 0

    def answer(self, model: "Recommender") -> FoundItems:
        if self.q is None:
            if self.offset:
                raise ValueError("offset needs q; page through all items with after")
            items, following = _page(model.items, self.n, self.after)
            return FoundItems(list(map(model.item_details, items)), following)
        if self.after is not None:
            raise ValueError("give q or after, not both")
        return FoundItems(model.search_items(self.q, self.n, self.offset))


class Users(Struct):
    """With `after`, `next` is the `after` of the next page, or null on the last."""

    users: list[str]
    next: str | None = None


class UsersQuery(Query[Users]):
    """Draw users at random, or page through all of them"""

    route = "/v1/users"
    needs_full_key = True
    n: Count = 10
    after: After | None = None

    def answer(self, model: "Recommender") -> Users:
        if self.after is None:
            return Users(model.sample_users(self.n))
        return Users(*_page(model.users, self.n, self.after))


def _page(
    ids_after: Callable[[int, str | None], list[str]], n: int, after: str | None
) -> tuple[list[str], str | None]:
    """The ids, and where the next page begins."""
    ids = ids_after(n + 1, after or None)
    if len(ids) <= n:
        return ids, None
    return ids[:n], ids[n - 1] if n else after or ""


class Suspects(Struct):
    total: int
    suspects: list[Suspect]


class SuspectsQuery(Query[Suspects]):
    """Who is withheld from what and why, and unusual crowds that count, newest first"""

    route = "/v1/suspects"
    needs_full_key = True
    item: Id | None = None
    days: Annotated[float, Meta(ge=0, description="Only those of the last days.")] | None = None
    n: Count = 100
    offset: Offset = 0

    def answer(self, model: "Recommender") -> Suspects:
        found = model.suspects(self.days)
        if self.item is not None:
            found = [suspect for suspect in found if suspect.item == to_id(self.item, "item")]
        return Suspects(len(found), found[self.offset :][: self.n])


class Methods(Struct):
    default: str
    methods: tuple[str, ...]


class MethodsQuery(Query[Methods]):
    """The names that `method` takes"""

    route = "/v1/methods"

    def answer(self, model: "Recommender") -> Methods:
        return Methods(model.method, tuple(METHODS))


class RejectedRecords(Struct):
    total: int
    records: list[RejectedRecord]


class RejectsQuery(Query[RejectedRecords]):
    """Kafka records that could not be applied, newest first"""

    route = "/v1/rejects"
    needs_full_key = True
    n: Count = 100
    offset: Offset = 0

    def answer(self, model: "Recommender") -> RejectedRecords:
        rejects = model.rejects
        records = list(map(RejectedRecord.of, rejects.kept[::-1][self.offset :][: self.n]))
        return RejectedRecords(rejects.total, records)
