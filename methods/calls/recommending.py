"""The calls that make lists."""

import math
from collections.abc import Hashable, Iterable, Mapping
from typing import Any

from ...state.reading.workspace import Workspace
from ...state.settings import require_choice
from ...stream.table import (
    python_time,
)
from ..answers import (
    Recommendation,
)
from ..lists import recommendations
from ..lists.fetch.windows import SPANS
from ..lists.many import lists_for
from ..lists.options import ListOptions
from ..lists.scoring.schedule import is_due
from ..lists.visitor import Visitor, cart_of
from .arguments import id_or_none
from .tuning import SelfTuning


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
        repeats: bool | None = None,
        explain: bool = False,
        *,
        where: Mapping[str, Any] | None = None,
        max_per: Mapping[str, int] | None = None,
        offset: int = 0,
    ) -> list[Recommendation]:
        """The best `n` items that the user has not rated, and that pass the filters.

        `ratings`, by item, and a `session` of items, oldest first, count for this answer alone.
        With them `user` may be None. `repeats` allows or bars the items that the user has
        interacted with; by default they are offered as often as others come back.
        """
        options = ListOptions.of(n, offset, candidates, exclude, tags, where, max_per)
        visitor = Visitor.of(user, ratings, session, repeats, self.scale)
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
        repeats: bool | None = None,
        where: Mapping[str, Any] | None = None,
        max_per: Mapping[str, int] | None = None,
        offset: int = 0,
    ) -> list[list[Recommendation]]:
        """`recommend` for each user, on all cores. All the lists see the same events."""
        options = ListOptions.of(n, offset, candidates, exclude, tags, where, max_per)
        visitor, time = Visitor.of(None, None, None, repeats, self.scale), python_time(at, math.inf)
        if not self.fits_in_background and recommendations.is_ranked(self.method, method):
            self.fit_if_due()
        return lists_for(
            self.state,
            users,
            lambda workspace, user: recommendations.recommend(
                workspace, visitor._replace(user=user), options, method, time, False
            ),
        )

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
    ) -> list[Recommendation]:
        """The `n` items most like this one, or like these. No similarity depends on `at`."""
        options = ListOptions.of(n, offset, candidates, exclude, tags, where, max_per)
        python_time(at, math.inf)
        cart, user = cart_of(item), id_or_none(user, "user")
        return self.state.read(recommendations.similar_items, cart, user, options, method)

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
    ) -> list[Recommendation]:
        """The most chosen items of all time, or of the "day", "week" or "month" up to `at`."""
        require_choice(window, "window", tuple(SPANS))
        options = ListOptions.of(n, offset, candidates, exclude, tags, where, max_per)
        user, time = id_or_none(user, "user"), python_time(at, math.inf)
        return self.state.read(recommendations.trending, window, user, options, time)


def _recommend_unless_due(workspace: Workspace, *query: Any) -> list[Recommendation] | None:
    return None if is_due(workspace) else recommendations.recommend(workspace, *query)
