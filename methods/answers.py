"""What queries return. The HTTP routes and `--json` print these as they are."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Self

from msgspec.structs import asdict

from ..stream.attributes import Attribute
from ..stream.events import Event
from ..stream.tabular import Row

if TYPE_CHECKING:
    from ..state.rejects import Reject


class Prediction(Row):
    user: str
    item: str
    rating: float
    method: str
    fallback: str | None
    """What the answer rests on where the method had too little to go on, such as "user-mean"."""
    support: int
    """How many neighbours had a say."""
    user_known: bool
    item_known: bool


class Producer(Row):
    """A user whose rating of the item went into a prediction."""

    user: str
    rating: float
    similarity: float
    trust: float | None
    weight: float
    """This producer's share of all the weight, from 0 to 1."""


class Neighbour(Row):
    """An item that bears on the one asked about."""

    item: str
    title: str | None
    similarity: float
    rating: float | None = None
    """The user's own rating of it, where that is what counted."""
    weight: float | None = None


class Part(Row):
    name: str
    value: float


class Suspect(Row):
    """Accounts whose ratings of an item, or interactions with it, are in doubt."""

    item: str
    title: str | None
    kind: str
    """Either "ratings" or "interactions"."""
    start: float
    end: float
    users: list[str]
    trust: float
    """The share of the burst that counts all the same."""
    rating: float | None
    """The mean of the withheld ratings."""
    shift: float | None
    """How far they would move the item's mean."""
    cause: str = "burst"
    """Or unverified, fingerprint, unconfirmed-link, sudden-link, not-taken-up or crowd."""
    withheld_from: tuple[str, ...] = ()
    """Any of "ratings", "lists" and "trending". With none, it is listed for a person to judge."""
    reason: str = ""
    source: str | None = None
    """For a link, the other item that the accounts visited."""


class Explanation(Prediction):
    parts: list[Part]
    """Terms that add up to the predicted rating."""
    producers: list[Producer]
    neighbours: list[Neighbour]
    withheld: list[Suspect]
    """The item's ratings that were left out."""


class Recommendation(Row):
    item: str
    score: float
    """Orders the list; it is not a rating."""
    rating: float | None
    """The predicted rating for the user, or the item's mean in similar and trending lists."""
    title: str | None
    tags: tuple[str, ...]
    reason: str
    fallback: str | None = None
    attributes: dict[str, Attribute] = {}
    because: list[Neighbour] | None = None
    """With `explain`: the user's items that put it there."""
    parts: list[Part] | None = None
    """With `explain`: what lifts it above the ranking's average candidate, or lowers it."""


class Tuning(Row):
    """What a fit of the ranking found. The scores are nDCG@10 on cases that it did not see."""

    fitted_on: int
    tested_on: int
    """Numbers of cases."""
    before: float
    """With the built-in weights, or with those that the user set."""
    after: float
    kept: bool
    rules: dict[str, float]
    """The simple rules' scores on the same cases."""
    as_of: float
    events: int
    """The time of the newest event that it knew, and how many it knew."""
    goal: str | None


class ItemDetails(Row):
    item: str
    title: str | None
    tags: tuple[str, ...]
    hidden: bool
    ratings: int
    """Those behind the mean. It leaves out those that are withheld."""
    mean: float | None
    visitors: int = 0
    """The users who have interacted with it."""
    attributes: dict[str, Attribute] = {}
    deleted: bool = False
    withheld_ratings: int = 0
    withheld_visitors: int = 0


class PastEvent(Row):
    """A rating, or else an interaction, which has an action."""

    item: str
    title: str | None
    rating: float | None
    timestamp: float
    action: str | None = None
    count: int = 1


class RejectedRecord(Row):
    topic: str
    partition: int
    offset: int
    reason: str
    record: str
    time: float

    @classmethod
    def of(cls, reject: "Reject") -> Self:
        text = reject.record.decode(errors="backslashreplace")
        return cls(reject.topic, reject.partition, reject.offset, reject.reason, text, reject.time)


class UserExport(Row):
    """All that is held about a user. It iterates, and becomes a frame, as its events.

    It is no list, because polars would read every event of one by the fields of the first.
    """

    user: str
    events: list[Event]
    rejected: list[RejectedRecord]

    def __iter__(self) -> Iterator[Event]:
        return iter(self.events)

    def __len__(self) -> int:
        return len(self.events)

    def __getitem__(self, place: Any) -> Any:
        return self.events[place]

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        import polars as pl  # It is slow to import.

        frame = pl.DataFrame(list(map(asdict, self.events)), infer_schema_length=None)
        return frame.__arrow_c_stream__(requested_schema)


class ShardStatus(Row):
    shard: int
    ratings: int
    interactions: int


class Counts(Row):
    ratings: int
    users: int
    items: int
    trust_statements: int
    cache_bytes: int
    cache_hits: int
    cache_misses: int
    interactions: int
    newest: float | None
    """The stream's own date: the time of the newest current rating or interaction."""
