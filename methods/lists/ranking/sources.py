"""The default ranking as the first sources of a list, with its reasons and explanations."""

from collections.abc import Iterator

import numpy as np

from ....state.compile.struct import Codes, Floats
from ....state.reading.profile import Profile
from ....state.reading.workspace import Workspace
from ....state.settings import UNIT
from ...answers import Neighbour, Part, Recommendation
from ..aversion import PENALTY
from ..described import closest_model, described_reason
from ..histories import COLUMNS
from ..links import Link, Links
from ..selection import Offer, Selection
from ..wording import counted, title_of
from .candidates import ALLOWED, AS_THE_STREAM, BARRED, DESCRIBED, keep_allowed
from .features import FEATURES, Feature
from .fitting import contributions
from .search import rank, search_for

REPEATS = {False: BARRED, True: ALLOWED, None: AS_THE_STREAM}
_MOST_BECAUSE = 5
_OFTEN = 3
_MOSTLY = 2 / 3


class Ranked:
    """One query's search."""

    def __init__(self, selection: Selection, profile: Profile, repeats: bool | None) -> None:
        self.workspace: Workspace = selection.workspace
        self.search, self._profile = search_for(self.workspace), profile
        self._links = self.workspace.derived(Links)
        self._selection = selection
        self._by_content: list[int] = []
        rank(self.search, profile, selection, REPEATS[repeats])

    def sources(self, explain: bool) -> Iterator[Offer]:
        """Scores are between 0 and 1: the candidates' in the upper half."""
        search, chosen, amend = self.search, self.search.chosen, self._mark_content
        if explain:
            amend = self._explain
        scores = (1 + search.offered_score[: search.offered]) / 2
        yield Offer(search.offered_item[: search.offered], scores, self._reasons, None, amend)
        keep_allowed(chosen, search.tally, self._selection)
        slots = np.flatnonzero(chosen.rough[: search.tally.size])
        scores = chosen.rough[slots] / (chosen.rough[slots] + chosen.best_rough)
        yield Offer(search.tally.item[slots], scores, self._reasons, None, amend)

    def _reasons(self, items: Codes) -> list[str]:
        search, taste = self.search, self.search.taste
        links = self._links.of(items, taste.recent[: taste.size + 1], search.crowd.usual_weight)
        own, is_ordered, reasons = taste.size, search.near.simultaneous < _MOSTLY, []
        self._by_content = []
        for item, link in zip(items.tolist(), links, strict=True):
            slot = link.slot
            if 0 < slot <= own and taste.weight[slot] > 0:
                reasons.append(self._own_reason(slot))
            elif link.fans:
                reasons.append(self._linked_reason(link, is_ordered))
            elif not slot or self._is_only_described(slot):
                self._by_content.append(len(reasons))
                reasons.append(described_reason(search.content.likeness, item))
            else:
                is_rated = self.workspace.ratings.by_item.size[item]
                reasons.append(f"{'Rated' if is_rated else 'Chosen'} by similar users")
        return reasons

    def _own_reason(self, slot: int) -> str:
        count = self.search.taste.count[slot]
        return "You came back to this before" if count > 1 else "You chose this before"

    def _linked_reason(self, link: Link, is_ordered: bool) -> str:
        done, users = self._links.participle(link), counted(link.fans, "similar user")
        if not link.item:
            return f"{(done or 'liked').capitalize()} by {users}"
        title = title_of(self.workspace, link.item)
        if done is None:
            return f"Liked by {users} who also liked {title}"
        often = "Often" if link.fans >= _OFTEN else "Sometimes"
        is_later = is_ordered and link.after >= _MOSTLY * link.fans
        return f"{often} {done} {'after' if is_later else 'with'} {title}"

    def _is_only_described(self, slot: int) -> bool:
        return not self.search.tally.sums[slot * COLUMNS : slot * COLUMNS + DESCRIBED].any()

    def _mark_content(self, items: Codes, entries: list[Recommendation]) -> None:
        for place in self._by_content:
            entries[place].fallback = "content"

    def _explain(self, items: Codes, entries: list[Recommendation]) -> None:
        self._mark_content(items, entries)
        chosen, terms = self.search.chosen, self._terms()
        row_of = {item: row for row, item in enumerate(chosen.item[: chosen.rows].tolist())}
        for place, (item, entry) in enumerate(zip(items.tolist(), entries, strict=True)):
            entry.because = self._because(place, item)
            parts = [
                Part(name, float(term[row_of[item]])) for name, term in terms if item in row_of
            ]
            entry.parts = sorted((part for part in parts if part.value), key=lambda it: -it.value)

    def _terms(self) -> list[tuple[str, Floats]]:
        """By row, each term of the score, less what it is for the average leader."""
        search, chosen = self.search, self.search.chosen
        if not chosen.rows:
            return []
        features = chosen.features[: chosen.rows * FEATURES].reshape(-1, FEATURES)
        usual = features[: chosen.leaders].mean(axis=0, dtype=float)
        terms = contributions(search.network.constants, features, usual).T
        return [
            *((feature.label, terms[feature]) for feature in Feature),
            ("seldom-repeated", search.held_back),
            ("described-alike", search.described),
            ("like-a-dislike", -PENALTY * search.aversion.degree),
        ]

    def _because(self, place: int, item: int) -> list[Neighbour]:
        workspace, shares = self.workspace, self._links.shares(place)
        if place in self._by_content:
            shares = [(*closest_model(self.search.content.likeness, item), 1.0)]
        rated, values, _ = self._profile.ratings.columns()
        rating_of = dict(zip(rated.tolist(), (values / UNIT).tolist(), strict=True))
        names, details = workspace.items.names, workspace.catalogue
        return [
            Neighbour(names[own], details[own].title, similarity, rating_of.get(own), weight)
            for own, similarity, weight in shares[:_MOST_BECAUSE]
            if not details[own].hidden
        ]
