"""The limited chance that a new item gets."""

import math

from tests.oracles.lists.features import stream_time
from tests.oracles.lists.item_stats import ItemStats
from tests.oracles.lists.site import DAY, best_items

NEW_SECONDS, ENOUGH_USERS = 30 * DAY, 20


def new_items(reader, text, popular, profile=None):
    """The chances of at most two that the search of descriptions found."""
    site, now, added_at = reader.site, stream_time(reader), reader.site.world.added_at
    # What came with the first description of an item that had users is a catalogue being loaded.
    loaded = [
        added_at(item)
        for item in popular["week"]
        if (it := ItemStats(site, item)).first < added_at(item) and it.users >= ENOUGH_USERS
    ]
    since, chances = max([now - NEW_SECONDS, *loaded]), {}
    young = {
        it: cosine for it, cosine in text.found.items() if it in site.shown and added_at(it) > since
    }
    for item in best_items(young, 8):
        stats = ItemStats(site, item)
        age = max(now - min(added_at(item), stats.first), 0) / NEW_SECONDS
        is_met = profile and (item in profile.own or profile.impressions.get(item, 0) >= 3)
        if not is_met and stats.users < ENOUGH_USERS and age <= 1:
            neglect = stats.passed_over / (stats.users + 1) / 100
            cosine = max(text.cosine(item), text.closest_liked(item))
            chances[item] = cosine * (1 - 0.3 * age) / (1 + neglect)
    return dict([(item, chance) for item, chance in chances.items() if chance >= 0.4][:2])


def lifted(scores, chances, leading):
    """Each new item goes just behind the fourth to eighth of the leading scores."""
    distinct, scores = sorted({round(it, 12) for it in leading}, reverse=True) or [0], dict(scores)
    for nth, (item, chance) in enumerate(chances.items(), 1):
        ahead = 4 + math.floor((1 - min(chance, 1)) / 0.6 * 4 + 0.5)
        if item in scores:
            scores[item] = max(scores[item], distinct[:ahead][-1] * (1 - 1e-5 * nth))
    return scores
