"""A fair, limited chance for a new item, which too few people have met to earn a place by itself.

One that is described much like what the user liked lately is lifted to the lower half of the first
ten. Its chance fades with its age and as people pass it over, and ends once it has its own users.
"""

import numpy as np

from ....state.compile.jit import inlined, inner, kernel
from ....state.compile.struct import Codes, Floats, Ints, Struct
from ....state.reading.workspace import Workspace
from ....stream.values import DAY
from ..fetch.item_stats import FIRST_TIME, PASSED_OVER, USERS, current_stats, prefetch_stats
from ..fetch.own_items import clear_own_items, is_own
from ..fetch.popular_items import RANKED_HALF_LIVES, leaders_of, update_popular
from ..fetch.sample import Sample, read_totals
from ..fetch.text import closest_example, cosine_of
from ..top_k import find_best_items

MOST_NEW_ITEMS = 2
NEW_SECONDS = 30 * DAY
ENOUGH_USERS = 20
_COMPARED = 8
_LEAST_CHANCE = 0.4
"""An item's chance is its cosine, less what has faded."""
_FADE_BY_AGE = 0.3
# Being passed over by so many, for each who chose it and one more, halves its chance.
_HALF_PASSED_OVER = 100
_MOST_OWN_IMPRESSIONS = 3
_BEST_PLACE, _WORST_PLACE = 4, 8
"""How many items stay ahead of one with a chance of 1, and of one with the least."""
_GAP = 1e-5


class NewItems(Struct):
    count: int
    item: Codes
    chance: Floats

    young_item: Codes
    young_cosine: Floats
    compared: Codes
    keys: Ints

    def __init__(self, workspace: Workspace) -> None:
        found = len(workspace.derived(Sample).text.item)
        self.allocate(MOST_NEW_ITEMS, "item", "chance")
        self.allocate(found, "young_item", "young_cosine", "keys")
        self.allocate(_COMPARED, "compared")


@kernel
def find_new_items_for_anyone(new: NewItems, sample: Sample) -> None:
    """For a list that is about items, and for which no profile was read."""
    clear_own_items(sample.own)
    read_totals(sample)
    update_popular(sample.popular, sample.reader)
    find_new_items(new, sample)


@kernel
def find_new_items(new: NewItems, sample: Sample) -> None:
    """Among those that the sample's search of descriptions found."""
    text, workspace, young, new.count = sample.text, sample.reader.workspace, 0, 0
    if not text.found:
        return
    added_at, hidden = workspace.catalogue.added_at, workspace.catalogue.hidden
    since = max(sample.stream_time - NEW_SECONDS, _catalogue_loaded_at(sample))
    for k in range(text.found):
        new.young_item[young], new.young_cosine[young] = text.item[k], text.cosine[k]
        young += added_at[text.item[k]] > since and not hidden[text.item[k]]
    items, cosines = new.young_item[:young], new.young_cosine[:young]
    best = new.compared
    best = best[: find_best_items(items, cosines, workspace.item_hash, new.keys, best)]
    for place in best:
        prefetch_stats(sample.popular.stats, sample.reader, items[place])
    for place in best:
        chance = _chance_of(sample, items[place])
        if chance >= _LEAST_CHANCE and new.count < MOST_NEW_ITEMS:
            new.item[new.count], new.chance[new.count] = items[place], chance
            new.count += 1


@inner
def _catalogue_loaded_at(sample: Sample) -> float:
    """The last time that a popular item was first described although it had users already.

    What came with it is a catalogue being loaded, dead stock and all, and not a new arrival.
    """
    popular, loaded_at = sample.popular, -np.inf
    leaders = leaders_of(popular, len(RANKED_HALF_LIVES) - 1)
    for item in leaders:
        prefetch_stats(popular.stats, sample.reader, item)
    for item in leaders:
        added_at = sample.reader.workspace.catalogue.added_at[item]
        if added_at > loaded_at:
            stats = current_stats(popular.stats, sample.reader, item)
            if stats[FIRST_TIME] < added_at and stats[USERS] >= ENOUGH_USERS:
                loaded_at = added_at
    return loaded_at


@inner
def _chance_of(sample: Sample, code: int) -> float:
    stats, own = current_stats(sample.popular.stats, sample.reader, code), sample.own
    born = min(sample.reader.workspace.catalogue.added_at[code], stats[FIRST_TIME])
    age = max(sample.stream_time - born, 0.0) / NEW_SECONDS
    item = int(sample.items.local[code])
    if 0 < item <= own.size and (
        is_own(own, item) or own.impressions[item] >= _MOST_OWN_IMPRESSIONS
    ):
        return 0.0
    if stats[USERS] >= ENOUGH_USERS or age > 1:
        return 0.0
    neglect = stats[PASSED_OVER] / (stats[USERS] + 1) / _HALF_PASSED_OVER
    cosine = max(cosine_of(sample.text, code), closest_example(sample.text, code)[1])
    return float(cosine * (1 - _FADE_BY_AGE * age) / (1 + neglect))


@kernel
def lift_new_items(new: NewItems, leading: Floats, items: Codes, scores: Floats) -> None:
    """Raise their `scores`, which are above 0, to their places among the `leading` ones."""
    for nth in range(new.count):
        share = (1 - min(new.chance[nth], 1.0)) / (1 - _LEAST_CHANCE)
        ahead = _BEST_PLACE + int(share * (_WORST_PLACE - _BEST_PLACE) + 0.5)
        least = _nth_best(leading, ahead) * (1 - _GAP * (nth + 1))
        for place in range(len(items)):
            if items[place] == new.item[nth]:
                scores[place] = max(scores[place], least)


@inlined
def _nth_best(scores: Floats, n: int) -> float:
    """Or the worst, if there are fewer; 0 if there is none. Equal scores count once."""
    found = np.inf
    for _ in range(n):
        below = -np.inf
        for score in scores:
            below = score if below < score < found else below
        found = below if below > -np.inf else found
    return found if len(scores) else 0.0
