"""The tiers of a list that come from descriptions and from trust."""

import numpy as np

from ...state.compile.jit import kernel
from ...state.compile.struct import Codes
from ...state.reading.profile import Profile
from ..answers import Recommendation
from .fetch.circle import CircleLikes
from .fetch.sample import Sample, start_sample
from .fetch.text import TextQuery, closest_example, found_items, search_like_items, search_like_own
from .reasons.wording import counted, title_of
from .rules.filters import Filter
from .rules.new_items import NewItems, find_new_items_for_anyone, lift_new_items
from .rules.paging import Tier


def described_like_own(allowed: Filter, profile: Profile) -> Tier:
    sample = allowed.workspace.derived(Sample)
    sample.text.prepare()
    _search_like_profile(sample, profile)
    return described_tier(allowed, None)


@kernel
def _search_like_profile(sample: Sample, profile: Profile) -> None:
    start_sample(sample, profile)
    search_like_own(sample.text, sample.own, sample.items)


def search_described(allowed: Filter, items: Codes) -> None:
    text = allowed.workspace.derived(Sample).text
    text.prepare()
    search_like_items(text, items)


def described_tier(allowed: Filter, fallback: str | None) -> Tier:
    """What the last search of descriptions found."""
    text = allowed.workspace.derived(Sample).text
    items, cosines = found_items(text)
    kept = allowed.marks(items)

    def reasons(listed: Codes) -> list[str]:
        return [described_reason(text, item) for item in listed.tolist()]

    return Tier(items[kept], cosines[kept], reasons, fallback)


def described_reason(text: TextQuery, item: int) -> str:
    return f"Described like {title_of(text.tfidf.workspace, closest_example(text, item)[0])}"


def with_new_items(tier: Tier, allowed: Filter) -> Tier:
    """Give the new items that the last search of descriptions found their places in the tier."""
    workspace, new = allowed.workspace, allowed.workspace.derived(NewItems)
    find_new_items_for_anyone(new, sample := workspace.derived(Sample))
    if not (new.count and len(tier.items)):
        return tier
    added = new.item[: new.count]
    added = added[allowed.marks(added) & ~np.isin(added, tier.items)]
    items, scores = np.append(tier.items, added), np.append(tier.scores, np.zeros(len(added)))
    lift_new_items(new, tier.scores, items, scores)

    def reasons(listed: Codes) -> list[str]:
        is_added = np.isin(listed, added)
        others = iter(tier.reasons(listed[~is_added]))
        pairs = zip(listed.tolist(), is_added, strict=True)
        return [described_reason(sample.text, item) if it else next(others) for item, it in pairs]

    def amend(listed: Codes, entries: list[Recommendation]) -> None:
        for place in np.flatnonzero(np.isin(listed, added)):
            entries[place].fallback = "content"

    return Tier(items, scores, reasons, None, amend)


def trusted_tier(allowed: Filter, likes: CircleLikes, fallback: str | None) -> Tier:
    def reasons(listed: Codes) -> list[str]:
        return [trusted_reason(likes, item) for item in listed.tolist()]

    kept = allowed.marks(likes.items)
    return Tier(likes.items[kept], likes.scores[kept], reasons, fallback)


def trusted_reason(likes: CircleLikes, item: int) -> str:
    count = int(likes.users[(likes.items == item).argmax()])
    return f"Liked by {counted(count, 'trusted user')}" if count else "Rated by trusted users"
