"""`Recommender`'s calls, put to a service."""

import math
import sys
from collections.abc import Callable, Hashable, Iterable, Mapping
from itertools import chain
from types import ModuleType
from typing import TYPE_CHECKING, Any, Literal, Self, TypeVar

from ...methods.answers import (
    Counts,
    Explanation,
    ItemDetails,
    PastEvent,
    Prediction,
    Recommendation,
    Suspect,
    Tuning,
    UserExport,
)
from ...methods.shelves.answers import Experiment, NamedShelf, Shown
from ...stream.events import (
    DEFAULT_ACTION,
    RATING_ACTION,
    Delete,
    Event,
    Forget,
    Interaction,
    Item,
    Merge,
    Rating,
    Shelf,
    to_action,
    to_repeats,
)
from ...stream.extras import EXTRAS, RATING_EXTRAS, extras_in
from ...stream.tabular import Rows
from ...stream.values import (
    MAX_RATING,
    Scale,
    refuse_series_of_scores,
    to_count,
    to_id,
    to_json,
    to_number,
)
from ..http.replies import Accepted
from ..kafka.report import Erasure
from ..service.queries import contents, lists, predictions, shelves
from ..service.queries.base import MAX_RESULTS, Answer, Query
from .sender import Sender
from .transport import Transport

if TYPE_CHECKING:
    from ...stream.source import Source
    from ...stream.table import Floats, Table

Context = Mapping[Any, Any]
Ids = Iterable[Hashable]
Entry = TypeVar("Entry")
Place = TypeVar("Place")

# The service checks ratings against its own scale.
_ANY_SCALE = Scale(-MAX_RATING, MAX_RATING)
# Long calls are cut into requests that end well within the service's deadline.
_RESULTS_A_REQUEST = 10_000


class Client:
    """A running service, with the calls and answers of `Recommender`. It is thread-safe.

    A call that learns returns once its events are durable. An event with no time gets this
    machine's, so every request can be repeated: one that fails for a passing reason is,
    for `retry_seconds`, and then raises `ConnectionError`. Bad input raises `ValueError`, a missing
    or read-only key `PermissionError`, and a query past the service's deadline `TimeoutError`.
    """

    def __init__(
        self, url: str, key: str | None = None, *, timeout: float = 120, retry_seconds: float = 15
    ) -> None:
        self._transport = Transport(url, key, timeout, retry_seconds)
        self._sender = Sender(self._transport)
        self.url = self._transport.url

    def __repr__(self) -> str:
        return f"Client({self.url!r})"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._transport.close()

    def ask(self, query: Query[Answer]) -> Answer:
        """The whole answer of the query's route."""
        answer: Answer = self._transport.request(query.route, query.answer_type(), to_json(query))
        return answer

    def status(self) -> dict[str, Any]:
        """The answer of `/v1/status`."""
        status: dict[str, Any] = self._status(dict[str, Any])
        return status

    def fit_report(self) -> Tuning | None:
        summary: contents.Summary = self._status(contents.Summary)
        return summary.fit

    def counts(self) -> Counts:
        counts: Counts = self._status(Counts)
        return counts

    @property
    def scale(self) -> Scale:
        return Scale.of(self._status(contents.Summary).scale)

    @property
    def method(self) -> str:
        return self.ask(contents.MethodsQuery()).default

    def _status(self, part: Any) -> Any:
        return self._transport.request(contents.SummaryQuery.route, part)

    # Learning

    def learn_one(
        self, user: Hashable, item: Hashable, y: float, x: Context | None = None
    ) -> Accepted:
        rating = _columns().python_rating(y, _ANY_SCALE)
        fields = *_pair(user, item), rating, _time_in(x), _id_in(x)
        return self.ingest([Rating(*fields, **extras_in(x, RATING_EXTRAS))])

    def learn_many(
        self,
        users: Any,
        items: Any = None,
        ratings: Any = None,
        timestamps: Any = None,
        **extras: Any,
    ) -> Accepted:
        # Reading a whole frame depends on the scale, as in whether a zero is a rating.
        scale = self.scale if items is None else _ANY_SCALE
        table = _arguments().rating_table(users, items, ratings, timestamps, scale, **extras)
        return self.ingest([table])

    def interact_one(
        self, user: Hashable, item: Hashable, action: str = DEFAULT_ACTION, x: Context | None = None
    ) -> Accepted:
        time, count = _time_in(x), to_repeats(x.get("count") if x else None)
        fields = *_pair(user, item), to_action(action), time, _id_in(x), count
        return self.ingest([Interaction(*fields, **extras_in(x, EXTRAS))])

    def interact_many(
        self,
        users: Any,
        items: Any = None,
        actions: Any = None,
        timestamps: Any = None,
        counts: Any = None,
        ids: Any = None,
        **extras: Any,
    ) -> Accepted:
        table = _arguments().interaction_table(
            users, items, actions, timestamps, counts, ids, **extras
        )
        return self.ingest([table])

    def unlearn_one(self, user: Hashable, item: Hashable, x: Context | None = None) -> Accepted:
        return self.ingest([Delete(*_pair(user, item), _time_in(x), _id_in(x), RATING_ACTION)])

    def delete_item(self, item: Hashable) -> Accepted:
        return self.ingest([Item(to_id(item, "item"), deleted=True)])

    def delete_shelf(self, name: str) -> Accepted:
        return self.ingest([Shelf(to_id(name, "name"), deleted=True)])

    def merge_users(self, user: Hashable, from_: Hashable, x: Context | None = None) -> Accepted:
        ids = to_id(from_, "from"), to_id(user, "user")
        return self.ingest([Merge(*ids, _time_in(x), _id_in(x))])

    def forget_user(self, user: Hashable) -> Accepted:
        return self.ingest([Forget(to_id(user, "user"))])

    def erase(self, user: Hashable) -> Erasure:
        """Forget the user, and have their records removed from compacted Kafka topics."""
        body = to_json({"user": to_id(user, "user")})
        erasure: Erasure = self._transport.request("/v1/erase", Erasure, body)
        return erasure

    def apply(self, events: Iterable[Mapping[str, Any]] | Mapping[str, Any]) -> Accepted:
        return self.ingest(_columns().parse_python_events(events, _ANY_SCALE))

    def ingest(self, events: "Iterable[Event | Table] | Source") -> Accepted:
        from ...stream.replay import batches, each_event
        from ...stream.source import Source

        if isinstance(events, Source):
            events = chain.from_iterable(batches(events, size=sys.maxsize))
        parts = list(events)
        _columns().require_within(_ANY_SCALE, parts)
        bodies = self._sender.bodies_of(list(each_event(parts)))
        if len(bodies) > 1:
            # The service would refuse a later request only after it had taken the first.
            _columns().require_within(self.scale, parts)
        return self._sender.send(bodies)

    # Predicting

    def predict_one(
        self, user: Hashable, item: Hashable, x: Context | None = None, method: str | None = None
    ) -> float:
        return self.estimate(user, item, method, _time_in(x)).rating

    def estimate(
        self, user: Hashable, item: Hashable, method: str | None = None, at: Any = None
    ) -> Prediction:
        return self.ask(predictions.PredictQuery(*_pair(user, item), method, at=_time(at)))

    def explain(
        self,
        user: Hashable,
        item: Hashable,
        method: str | None = None,
        at: Any = None,
        n: int | None = None,
    ) -> Explanation:
        n = MAX_RESULTS if n is None else n
        return self.ask(predictions.ExplainQuery(*_pair(user, item), method, n, at=_time(at)))

    def predict_many(
        self, users: Any, items: Any = None, timestamps: Any = None, method: str | None = None
    ) -> "Floats":
        import numpy as np

        users, items, times = _arguments().asked_pairs(users, items, timestamps)
        ratings = np.empty(len(users))
        for start in range(0, len(users), _RESULTS_A_REQUEST):
            rows = slice(start, start + _RESULTS_A_REQUEST)
            given = None if np.isnan(times[rows]).all() else times[rows].tolist()
            query = predictions.PredictManyQuery(
                list(users[rows]), list(items[rows]), given, method
            )
            ratings[rows] = self.ask(query).ratings
        return ratings

    def rank(self, user: Hashable, items: Ids, x: Context | None = None) -> list[Hashable]:
        if isinstance(items, str) or not isinstance(items, Iterable):
            raise ValueError("items must be a collection of ids")
        items = list(items)
        ratings = self.predict_many([user] * len(items), items, [_time_in(x)] * len(items))
        rating_of = dict(zip(items, ratings.round(9).tolist(), strict=True))
        return sorted(items, key=lambda item: (-rating_of[item], to_id(item)))

    # Lists

    def recommend(
        self,
        user: Hashable | None = None,
        n: int = 10,
        candidates: Ids | None = None,
        exclude: Ids | None = None,
        tags: Iterable[str] | None = None,
        method: str | None = None,
        ratings: Mapping[Any, float] | None = None,
        at: Any = None,
        session: Iterable[Any] | None = None,
        repeats: bool | Literal["only"] | None = None,
        explain: bool = False,
        **options: Any,
    ) -> list[Recommendation]:
        options |= {"session": session, "repeats": repeats, "explain": explain}
        options |= {"user": user, "n": n, "candidates": candidates, "exclude": exclude}
        options |= {"tags": tags, "method": method, "ratings": ratings, "at": at}
        return Rows(self.ask(lists.RecommendQuery(**_list_options(options))).items)

    def recommend_many(self, users: Ids, n: int = 10, **options: Any) -> list[list[Recommendation]]:
        ids, given = _ids(users, "user"), _list_options(options)
        step = min(_RESULTS_A_REQUEST // (to_count(n) + 1) + 1, MAX_RESULTS)
        queries = (
            lists.RecommendManyQuery(ids[start : start + step], n=n, **given)
            for start in range(0, len(ids), step)
        )
        return [Rows(found.items) for query in queries for found in self.ask(query).lists]

    def rerank(
        self, user: Hashable | None, hits: Ids | Mapping[Any, float], **options: Any
    ) -> list[Recommendation]:
        options |= {"user": user, "hits": hits}
        return Rows(self.ask(lists.RerankQuery(**_list_options(options))).items)

    def similar_items(
        self,
        item: Hashable | Ids,
        n: int = 10,
        candidates: Ids | None = None,
        exclude: Ids | None = None,
        tags: Iterable[str] | None = None,
        method: str | None = None,
        at: Any = None,
        **options: Any,
    ) -> list[Recommendation]:
        options |= {"item": item, "n": n, "candidates": candidates, "exclude": exclude}
        options |= {"tags": tags, "method": method, "at": at}
        return Rows(self.ask(lists.SimilarQuery(**_list_options(options))).items)

    def trending(
        self,
        window: str = "all",
        n: int = 10,
        tags: Iterable[str] | None = None,
        at: Any = None,
        **options: Any,
    ) -> list[Recommendation]:
        options |= {"window": window, "n": n, "tags": tags, "at": at}
        return Rows(self.ask(lists.TrendingQuery(**_list_options(options))).items)

    def shelf(self, name: str, user: Hashable | None = None, **options: Any) -> Shown:
        given = _list_options(options | {"user": user})
        found = self.ask(shelves.ShelfQuery(to_id(name, "name"), **given))
        return Shown(found.items, found.variant, found.external)

    def shelves(self) -> list[NamedShelf]:
        return Rows(self.ask(shelves.ShelvesQuery()).shelves)

    def experiment(self, name: str, at: Any = None) -> Experiment:
        found = self.ask(shelves.ExperimentQuery(to_id(name, "name"), at=_time(at)))
        found.variants = Rows(found.variants)
        return found

    # Looking at the state

    def item_similarity(self, i: Hashable, j: Hashable) -> float:
        return self.ask(predictions.SimilarityQuery(items=_ids([i, j], "item"))).similarity

    def user_similarity(self, a: Hashable, b: Hashable) -> float:
        return self.ask(predictions.SimilarityQuery(users=_ids([a, b], "user"))).similarity

    def trust(self, producer: Hashable, item: Hashable) -> float:
        return self._trust(producer, item).trust

    def counters(self, producer: Hashable, item: Hashable) -> tuple[int, int]:
        found = self._trust(producer, item)
        return found.correct, found.total

    def _trust(self, producer: Hashable, item: Hashable) -> predictions.ProducerTrust:
        return self.ask(predictions.TrustQuery(to_id(producer, "producer"), to_id(item, "item")))

    def suspects(self, days: float | None = None) -> list[Suspect]:
        def page(size: int, start: int) -> tuple[list[Suspect], int | None]:
            found = self.ask(contents.SuspectsQuery(days=days, n=size, offset=start))
            return found.suspects, start + size if start + size < found.total else None

        return Rows(_gathered(page, None, 0))

    def history(self, user: Hashable, n: int | None = None, offset: int = 0) -> list[PastEvent]:
        def page(size: int, start: int) -> tuple[list[PastEvent], int | None]:
            found = self.ask(contents.HistoryQuery(to_id(user, "user"), size, start))
            return found.items, found.next

        return Rows(_gathered(page, n, offset))

    def has_rated(self, user: Hashable, item: Hashable) -> bool:
        return self.ratings_of(user, [item]) != [None]

    def ratings_of(self, user: Hashable, items: Ids) -> list[float | None]:
        ids = list(_columns().IdColumn.of(items, "item"))
        return self.ask(contents.RatingsQuery(to_id(user, "user"), ids)).ratings

    def export_user(self, user: Hashable) -> UserExport:
        found = self.ask(contents.ExportQuery(to_id(user, "user")))
        return UserExport(found.user, Rows(found.events), Rows(found.rejected))

    def users(self, n: int | None = None, after: Hashable | None = None) -> list[str]:
        def page(size: int, start: str) -> tuple[list[str], str | None]:
            found = self.ask(contents.UsersQuery(size, start))
            return found.users, found.next

        return _gathered(page, n, "" if after is None else to_id(after, "after"))

    def items(self, n: int | None = None, after: Hashable | None = None) -> list[str]:
        def page(size: int, start: str) -> tuple[list[str], str | None]:
            found = self.ask(contents.ItemsQuery(n=size, after=start))
            return [details.item for details in found.items], found.next

        return _gathered(page, n, "" if after is None else to_id(after, "after"))

    def sample_users(self, n: int = 10) -> list[str]:
        return self.ask(contents.UsersQuery(n)).users

    def item_details(self, item: Hashable) -> ItemDetails:
        return self.ask(contents.ItemQuery(to_id(item, "item")))

    def search_items(self, text: str, n: int = 10, offset: int = 0) -> list[ItemDetails]:
        return Rows(self.ask(contents.ItemsQuery(text, n, offset=offset)).items)


def _columns() -> ModuleType:
    """`Recommender`'s own checks of Python values. They need numpy, which plain queries do not."""
    from ...stream import table

    return table


def _arguments() -> ModuleType:
    from ...methods.calls import arguments

    return arguments


def _gathered(
    page: Callable[[int, Place], tuple[list[Entry], Place | None]], n: int | None, start: Place
) -> list[Entry]:
    """`n` entries, or all, from as many pages as that takes."""
    wanted = math.inf if n is None else to_count(n)
    entries: list[Entry] = []
    place: Place | None = start
    while place is not None and len(entries) < wanted:
        more, place = page(int(min(wanted - len(entries), MAX_RESULTS)), place)
        entries += more
    return entries


def _pair(user: Hashable, item: Hashable) -> tuple[str, str]:
    return to_id(user, "user"), to_id(item, "item")


def _id_in(x: Context | None) -> str | None:
    return None if x is None or x.get("id") is None else to_id(x["id"], "id")


def _time(value: Any) -> float | None:
    seconds = math.nan if value is None else _columns().python_time(value, math.inf)
    return None if math.isnan(seconds) else seconds


def _time_in(x: Context | None) -> float | None:
    if x is not None and not isinstance(x, Mapping):
        raise ValueError('x must be a dict, such as {"timestamp": 881250949}')
    return _time(x.get("timestamp")) if x else None


def _ids(values: Any, name: str) -> list[str | int]:
    """One id counts as a list of one."""
    is_many = isinstance(values, Iterable) and not isinstance(values, str | bytes)
    return [to_id(value, name) for value in (values if is_many else [values])]


def _step(step: Any) -> str | dict[str, str]:
    if isinstance(step, Mapping):
        return {key: to_id(value, key) for key, value in step.items() if value is not None}
    return to_id(step, "a session's item")


def _list_options(options: dict[str, Any]) -> dict[str, Any]:
    """A list's arguments, from the loose forms that Python allows to those of JSON."""
    given = {name: value for name, value in options.items() if value is not None}
    refuse_series_of_scores(given.get("hits"))
    for name, value in given.items():
        match name, value:
            case "hits", Mapping():
                given[name] = {to_id(i, "a hit"): to_number(s, "a score") for i, s in value.items()}
            case "pin", Mapping():
                given[name] = {to_id(i, "item"): to_count(at, "a place") for i, at in value.items()}
            case "user" | "segment", _:
                given[name] = to_id(value, name)
            case "item" | "hits" | "candidates" | "exclude" | "tags", _:
                given[name] = _ids(value, name)
            case "ratings", Mapping():
                rate = _columns().python_rating
                given[name] = {to_id(i, "item"): rate(r, _ANY_SCALE) for i, r in value.items()}
            case "session", Iterable():
                given[name] = list(map(_step, [value] if isinstance(value, str) else value))
            case "at", _:
                given[name] = _time(value)
    return given
