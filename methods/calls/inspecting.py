"""The calls that tell what a model holds."""

from collections.abc import Hashable, Iterable
from typing import Any

from ...stream.table import (
    IdColumn,
    InteractionTable,
    RatingTable,
)
from ...stream.tabular import Rows
from ...stream.values import to_count, to_id, to_number
from .. import inspection
from ..answers import (
    Counts,
    ItemDetails,
    PastEvent,
    RejectedRecord,
    Suspect,
    UserExport,
)
from ..bursts.suspects import all_suspects
from ..filters.summaries import AttributeSummary, attribute_summaries
from ..search import search_items
from .arguments import id_or_none
from .configured import Configured


class Inspecting(Configured):
    def item_similarity(self, i: Hashable, j: Hashable) -> float:
        """By the setting `similarity`, over the users who rated both."""
        return self.state.read(inspection.similarity, to_id(i, "item"), to_id(j, "item"), False)

    def user_similarity(self, a: Hashable, b: Hashable) -> float:
        """By the setting `similarity`, over the items that both rated."""
        return self.state.read(inspection.similarity, to_id(a, "user"), to_id(b, "user"), True)

    def trust(self, producer: Hashable, item: Hashable) -> float:
        """ITBCF trust: the producer's counters pooled over the item and its neighbours."""
        return self.state.read(inspection.trust, to_id(producer, "producer"), to_id(item, "item"))

    def counters(self, producer: Hashable, item: Hashable) -> tuple[int, int]:
        """(correct, total), which is (0, 0) unless the producer rated the item."""
        return self.state.read(
            inspection.counters, to_id(producer, "producer"), to_id(item, "item")
        )

    def suspects(self, days: float | None = None) -> list[Suspect]:
        """Who is withheld, and unusual crowds, newest first: all, or those of the last `days`."""
        if days is not None and (days := to_number(days, "days")) < 0:
            raise ValueError(f"days must be 0 or more, not {days:g}")
        return Rows(self.state.read(all_suspects, days))

    def history(self, user: Hashable, n: int | None = None, offset: int = 0) -> list[PastEvent]:
        """The user's current ratings and interactions, newest first."""
        n, offset = None if n is None else to_count(n), to_count(offset, "offset")
        return self.state.read(inspection.history, to_id(user, "user"), n, offset)

    def has_rated(self, user: Hashable, item: Hashable) -> bool:
        """Whether the user has a current rating of the item."""
        return self.state.read(inspection.has_rated, to_id(user, "user"), to_id(item, "item"))

    def ratings_of(self, user: Hashable, items: Iterable[Hashable]) -> list[float | None]:
        """The user's current rating of each item, or None."""
        ids = list(IdColumn.of(items, "item"))
        return self.state.read(inspection.ratings_of, to_id(user, "user"), ids)

    def export_user(self, user: Hashable) -> UserExport:
        """All that is held about the user: events, with trust both ways, and rejected records."""
        name = to_id(user, "user")
        events = self.state.read(inspection.events_of, name)
        events += inspection.merges_of(self.state.data, name)
        rejected = map(RejectedRecord.of, self.state.rejects.of(name))
        return UserExport(name, Rows(events), Rows(rejected))

    def users(self, n: int | None = None, after: Hashable | None = None) -> list[str]:
        """The users with a rating or an interaction, by id. `after` is the last of a page."""
        return self.state.read(inspection.page_of_ids, True, *_page(n, after))

    def items(self, n: int | None = None, after: Hashable | None = None) -> list[str]:
        """The known items, by id. `after` is the last of a page."""
        return self.state.read(inspection.page_of_ids, False, *_page(n, after))

    def sample_users(self, n: int = 10) -> list[str]:
        """Users drawn at random."""
        return self.state.read(inspection.sample_users, to_count(n), self._rng)

    def attribute_summaries(self) -> list[AttributeSummary]:
        """The tags and attributes of the items that are not hidden, with their types and values."""
        return self.state.read(attribute_summaries)

    def item_details(self, item: Hashable) -> ItemDetails:
        """The item's details, its mean rating and its counts."""
        return self.state.read(inspection.item_details, to_id(item, "item"))

    def search_items(self, text: str, n: int = 10, offset: int = 0) -> list[ItemDetails]:
        """Items with this id or with these words in their title, closest and most popular first."""
        return self.state.read(search_items, text, to_count(n), to_count(offset, "offset"))

    def counts(self) -> Counts:
        """The numbers of events, users and items, and the newest time."""
        return self.state.read(inspection.counts, self.state)

    def current_ratings(self) -> RatingTable:
        """All of them, as columns."""
        return self.state.read(inspection.current_ratings)

    def current_interactions(self) -> InteractionTable:
        """All of them, as columns."""
        return self.state.read(inspection.current_interactions)


def _page(n: Any, after: Any) -> tuple[int | None, str | None]:
    return None if n is None else to_count(n), id_or_none(after, "after")
