"""The default list: the ranked candidates with their reasons, and what follows if they run out."""

from collections.abc import Iterator

import numpy as np

from ...state.compile.struct import Codes
from ...state.reading.profile import Profile
from ...state.reading.workspace import Workspace
from ..answers import Recommendation
from .fetch.circle import CircleLikes, liked_by_near_circle
from .fetch.neighbours import MOSTLY
from .fetch.text import closest_example
from .options import ListOptions
from .pipeline.candidates import CONTENT, POPULAR, SEARCH, TRUST, keep_allowed
from .pipeline.ranking import Ranking
from .reasons.explanations import because, parts_by_item
from .reasons.links import Links
from .reasons.wording import did_before
from .rules.odds import multiply_squeezed
from .rules.paging import Tier, without_repeated_titles
from .rules.repeats import REPEATS, bar_seen
from .scoring.schedule import FIRST_COUNT
from .scoring.weights import Weights, popular_weights, weights_in_use
from .segments import Taste
from .tiers import described_reason, described_tier, trusted_reason, trusted_tier
from .trending import liked_now, popular_reason

_FALLBACKS = {SEARCH: None, TRUST: "trust", CONTENT: "content", POPULAR: "popular"}
_MOST_TRUSTED = 128
_NO_LIKES = CircleLikes(np.empty(0, np.uint32), np.empty(0), np.empty(0, np.int32))


def gets_plain_popular(workspace: Workspace, profile: Profile) -> bool:
    is_known = profile.ratings.size or profile.interactions.size
    return not (is_known or workspace.trust.by_user.size[profile.user]) and _goes_by_counts(
        workspace
    )


def _goes_by_counts(workspace: Workspace) -> bool:
    """Whether someone who has liked nothing yet is better served by counts than by the network.

    So it is where events are few, or are ratings: what is rated just now need not be good.
    """
    return workspace.interactions.count <= max(workspace.ratings.count, FIRST_COUNT)


def rank(
    workspace: Workspace,
    profile: Profile,
    repeats: bool | None,
    weights: Weights,
    sample_share: float,
    session_steps: int = 0,
) -> tuple[Ranking, CircleLikes]:
    """Run the stages. The workspace's reader and filter must be started."""
    ranking, likes = workspace.derived(Ranking), _NO_LIKES
    sample = ranking.query.sample
    # A share is found for lists that may offer anything. Others lean harder on the sample.
    is_open = repeats is not False and not ranking.query.allowed.is_narrowed
    sample.reader.sample_share = sample_share if is_open else 1.0
    if workspace.trust.count and workspace.trust.by_user.size[profile.user]:
        likes = liked_by_near_circle(workspace, profile)
    if len(likes.items) or len(sample.trusted_item):
        sample.trusted_item = likes.items[:_MOST_TRUSTED]
        sample.trusted_score = likes.scores[:_MOST_TRUSTED]
    ranking.rank(weights, profile, REPEATS[repeats], session_steps)
    own = sample.own
    if (
        not own.seeds
        and _goes_by_counts(workspace)
        and not (own.weight[1 : own.size + 1] > 0).any()
    ):
        ranking.rank(popular_weights(), profile, REPEATS[repeats], session_steps)
    return ranking, likes


class DefaultList:
    """One query's."""

    def __init__(
        self,
        workspace: Workspace,
        profile: Profile,
        repeats: bool | None,
        session_steps: int,
        taste: Taste | None = None,
    ) -> None:
        self._taste = taste
        self._workspace, self._profile, self._repeats = workspace, profile, repeats
        in_use = weights_in_use(workspace)
        self._ranking, self._likes = rank(workspace, profile, repeats, *in_use, session_steps)
        self._sample, self._links = self._ranking.query.sample, workspace.derived(Links)
        self._origins: list[int] = []

    def tiers(self, options: ListOptions, explain: bool) -> Iterator[Tier]:
        """Each is computed only when it is asked for."""
        workspace, ranking, sample = self._workspace, self._ranking, self._sample
        allowed, chosen = ranking.query.allowed, ranking.query.candidates
        amend, has_text = self._explain if explain else self._mark, workspace.catalogue.terms.count
        # The candidates take the upper half of the scores from 0 to 1.
        items, scores = (
            ranking.listed_item[: ranking.listed],
            ranking.listed_score[: ranking.listed],
        )
        if self._taste:
            multiply_squeezed(scores, self._taste.lifts(items))
        ranked = Tier(items, (1 + scores) / 2, self._reasons, None, amend)
        if self._taste:
            ranked = self._taste.explained(ranked)
        if has_text and not (options.rules or options.is_each_wanted):
            ranked = without_repeated_titles(workspace, ranked, options)
        yield ranked

        keep_allowed(chosen, sample.items, allowed)
        rest = np.flatnonzero(chosen.rest[: sample.items.size])
        rest = rest[chosen.origin[rest] == SEARCH]
        scores = chosen.rest[rest] / (chosen.rest[rest] + chosen.best_search_score)
        yield Tier(sample.items.code[rest], scores, self._reasons, None, amend)

        # Left to the stream, repeats are the ranking's to offer, and not the fallbacks'.
        bar_seen(allowed, sample.reader.interactions, self._profile, bool(self._repeats))
        if len(self._likes.items):
            yield trusted_tier(allowed, self._likes, "trust")
        if has_text:
            yield described_tier(allowed, "content")
        yield liked_now(allowed, sample.reader.time, options.end)

    def _reasons(self, items: Codes) -> list[str]:
        sample, own, links = self._sample, self._sample.own, self._links
        links.find(items, own.recent[: own.size + 1], sample.overlap.usual_weight)
        local_ids = list(map(sample.items.local.item, items.tolist()))
        self._origins = list(map(self._ranking.query.candidates.origin.item, local_ids))
        own_size, is_ordered, reasons = own.size, sample.neighbours.basket_share < MOSTLY, []
        for place, local in enumerate(local_ids):
            if local <= own_size and own.weight[local] > 0:
                reasons.append(self._own_reason(local))
            elif self._origins[place] == SEARCH and links.has_users(place):
                reasons.append(links.reason(place, is_ordered))
            else:
                reasons.append(self._other_reason(int(items[place]), self._origins[place]))
        return reasons

    def _own_reason(self, local: int) -> str:
        own = self._sample.own
        if own.first_age[local] > own.last_age[local]:
            return "You came back to this before"
        if own.is_rated[local]:
            return "You rated this before"
        return did_before(self._sample.reader.interactions.participle.item(own.last_action[local]))

    def _other_reason(self, item: int, origin: int) -> str:
        if origin == CONTENT:
            return described_reason(self._sample.text, item)
        if origin == TRUST:
            return trusted_reason(self._likes, item)
        if origin == POPULAR:
            return popular_reason(self._workspace, item, self._sample.reader.time)
        is_rated = self._workspace.ratings.by_item.size[item]
        return f"{'Rated' if is_rated else 'Chosen'} by similar users"

    def _mark(self, items: Codes, entries: list[Recommendation]) -> None:
        for entry, origin in zip(entries, self._origins, strict=True):
            entry.fallback = _FALLBACKS[origin]

    def _explain(self, items: Codes, entries: list[Recommendation]) -> None:
        self._mark(items, entries)
        parts = parts_by_item(self._ranking)
        for place, (item, entry) in enumerate(zip(items.tolist(), entries, strict=True)):
            shares = self._links.shares(place)
            if self._origins[place] == CONTENT:
                shares = [(*closest_example(self._sample.text, item), 1.0)]
            entry.because = because(self._workspace, self._profile, shares)
            entry.parts = parts.get(item, [])
