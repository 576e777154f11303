"""The calls that make lists."""

import math
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any, Literal

from ...state.reading.workspace import Workspace
from ...state.settings import require_choice
from ...stream.extras import to_segment
from ...stream.table import (
    python_time,
)
from ..answers import (
    Recommendation,
)
from ..lists import recommendations, reranking
from ..lists.fetch.windows import SPANS
from ..lists.many import lists_for
from ..lists.options import ListOptions
from ..lists.rules.business import Rules
from ..lists.scoring.schedule import is_due
from ..lists.visitor import Visitor, cart_of
from .arguments import id_or_none
from .tuning import SelfTuning

RuleList = Sequence[Mapping[str, Any]] | Mapping[str, Any]


class Recommending(SelfTuning):
    def recommend(
        self,
        user: Hashable | None = None,
        n: int = 10,
        candidates: Iterable[Hashable] | None = None,
        exclude: Iterable[Hashable] | None = None,
        tags: Iterable[str] | None = None,
        method: str | None = None,
        ratings: Mapping[Any, float] | None = None,
        at: Any = None,
        session: Iterable[Any] | None = None,
        repeats: bool | Literal["only"] | None = None,
        explain: bool = False,
        *,
        where: Mapping[str, Any] | None = None,
        max_per: Mapping[str, int] | None = None,
        offset: int = 0,
        boost: RuleList | None = None,
        pin: Mapping[Any, int] | None = None,
        quota: RuleList | None = None,
        segment: str | None = None,
    ) -> list[Recommendation]:
        """The best `n` items that the user has not rated, and that pass the filters.

        `ratings`, by item, and a `session` of items, oldest first, count for this answer alone.
        With them `user` may be None. `repeats` allows or bars the items that the user has
        interacted with; by default they are offered as often as others come back, and "only" lists
        nothing but what they have bought.
        """
        options = ListOptions.of(
            n, offset, candidates, exclude, tags, where, max_per, boost, pin, quota
        )
        visitor = Visitor.of(user, ratings, session, repeats, self.scale, segment)
        time = python_time(at, math.inf)
        query = visitor, options, method, time, explain
        if not self.fits_in_background and recommendations.is_ranked(self.method, method):
            listed = self.state.read(_recommend_unless_due, *query)
            if listed is not None:
                return listed
            self.fit_if_due()
        return self.state.read(recommendations.recommend, *query)

    def recommend_many(
        self,
        users: Iterable[Hashable],
        n: int = 10,
        *,
        candidates: Iterable[Hashable] | None = None,
        exclude: Iterable[Hashable] | None = None,
        tags: Iterable[str] | None = None,
        method: str | None = None,
        at: Any = None,
        repeats: bool | Literal["only"] | None = None,
        where: Mapping[str, Any] | None = None,
        max_per: Mapping[str, int] | None = None,
        offset: int = 0,
        boost: RuleList | None = None,
        pin: Mapping[Any, int] | None = None,
        quota: RuleList | None = None,
        segment: str | None = None,
    ) -> list[list[Recommendation]]:
        """`recommend` for each user, on all cores. All the lists see the same events."""
        options = ListOptions.of(
            n, offset, candidates, exclude, tags, where, max_per, boost, pin, quota
        )
        visitor = Visitor.of(None, None, None, repeats, self.scale, segment)
        time = python_time(at, math.inf)
        if not self.fits_in_background and recommendations.is_ranked(self.method, method):
            self.fit_if_due()
        return lists_for(
            self.state,
            users,
            lambda workspace, user: recommendations.recommend(
                workspace, visitor._replace(user=user), options, method, time, False
            ),
        )

    def rerank(
        self,
        user: Hashable | None,
        hits: Iterable[Hashable] | Mapping[Any, float],
        *,
        session: Iterable[Any] | None = None,
        segment: str | None = None,
        at: Any = None,
        explain: bool = False,
        boost: RuleList | None = None,
        pin: Mapping[Any, int] | None = None,
        quota: RuleList | None = None,
    ) -> list[Recommendation]:
        """A search engine's hits, best first or with their scores, in the order for this user.

        No hit is dropped. Those that are hidden, or that the user disliked, come last.
        """
        visitor = Visitor.of(user, None, session, True, self.scale, segment)
        relevance, time = reranking.relevance_of(hits), python_time(at, math.inf)
        rules = Rules.of(boost, pin, quota, len(relevance))
        if not self.fits_in_background:
            self.fit_if_due()
        return self.state.read(reranking.rerank, visitor, relevance, rules, time, explain)

    def similar_items(
        self,
        item: Hashable | Iterable[Hashable],
        n: int = 10,
        candidates: Iterable[Hashable] | None = None,
        exclude: Iterable[Hashable] | None = None,
        tags: Iterable[str] | None = None,
        method: str | None = None,
        at: Any = None,
        *,
        where: Mapping[str, Any] | None = None,
        max_per: Mapping[str, int] | None = None,
        offset: int = 0,
        user: Hashable | None = None,
        kind: str | None = None,
        boost: RuleList | None = None,
        pin: Mapping[Any, int] | None = None,
        quota: RuleList | None = None,
    ) -> list[Recommendation]:
        """The `n` items most like this one, or like these. No similarity depends on `at`.

        The `kind` "together" lists what goes with them, and "alternatives" what could replace them.
        """
        if kind is not None:
            require_choice(kind, "kind", recommendations.KINDS)
            if method is not None:
                raise ValueError("give kind or method, not both")
        options = ListOptions.of(
            n, offset, candidates, exclude, tags, where, max_per, boost, pin, quota
        )
        python_time(at, math.inf)
        cart, user = cart_of(item), id_or_none(user, "user")
        return self.state.read(recommendations.similar_items, cart, user, options, method, kind)

    def trending(
        self,
        window: str = "all",
        n: int = 10,
        tags: Iterable[str] | None = None,
        at: Any = None,
        *,
        where: Mapping[str, Any] | None = None,
        max_per: Mapping[str, int] | None = None,
        offset: int = 0,
        candidates: Iterable[Hashable] | None = None,
        exclude: Iterable[Hashable] | None = None,
        user: Hashable | None = None,
        boost: RuleList | None = None,
        pin: Mapping[Any, int] | None = None,
        quota: RuleList | None = None,
        segment: str | None = None,
    ) -> list[Recommendation]:
        """The most chosen of "all" time, or of the "hour", "day", "week" or "month" to `at`."""
        require_choice(window, "window", tuple(SPANS))
        options = ListOptions.of(
            n, offset, candidates, exclude, tags, where, max_per, boost, pin, quota
        )
        user, time = id_or_none(user, "user"), python_time(at, math.inf)
        segment = None if segment is None else to_segment(segment)
        return self.state.read(recommendations.trending, window, user, options, time, segment)


def _recommend_unless_due(workspace: Workspace, *query: Any) -> list[Recommendation] | None:
    return None if is_due(workspace) else recommendations.recommend(workspace, *query)
