"""Items that are described like the user's own."""

from ....state.compile.jit import inlined, inner
from ....state.compile.struct import Codes, Floats, Ints
from ..fetch.sample import Sample
from ..fetch.text import MOST_FOUND, cosine_of
from ..pipeline.candidates import CONTENT
from ..pipeline.query import Query, add_bonus, nominate
from ..pipeline.steps import Step
from ..rules.filters import is_allowed
from ..top_k import find_best_items

_NOMINEES = 24
_MOST_COMPARED, _COMPARED_NOMINEES = 8_192, 64
"""If a query names its candidates, and no more than this many, each is compared in full."""
_FEW_USERS = 40
_LEAST_THINNESS = 0.2
_SEARCH_WEIGHT = 4.0


@inlined
def thinness_of(sample: Sample) -> float:
    """0 where many users share an item with the profile, and more as they get fewer."""
    return max(_FEW_USERS / (_FEW_USERS + sample.overlap.users.size - 1) - _LEAST_THINNESS, 0.0)


@inner
def _add_described(step: "Content", query: Query) -> None:
    text, allowed = query.sample.text, query.allowed
    if not text.found:
        return
    items, cosines, hashes = text.item[: text.found], step.cosine, allowed.workspace.item_hash
    best, thinness = step.best[:_NOMINEES], thinness_of(query.sample)
    if thinness:
        found = text.cosine[: text.found]
        for place in best[: find_best_items(items, found, hashes, step.keys, best)]:
            gain = _SEARCH_WEIGHT * thinness * max(cosine_of(text, items[place]), 0.0)
            add_bonus(query, items[place], CONTENT, gain)
    if allowed.is_restricted and len(allowed.choices) <= _MOST_COMPARED:
        items, best = allowed.choices, step.best
        for k in range(len(items)):
            cosines[k] = max(cosine_of(text, items[k]), 0.0) * is_allowed(allowed, items[k])
    else:
        for k in range(len(items)):
            cosines[k] = text.cosine[k] * is_allowed(allowed, items[k])
    for place in best[: find_best_items(items, cosines[: len(items)], hashes, step.keys, best)]:
        nominate(query, items[place], CONTENT)


class Content(Step):
    run = _add_described

    cosine: Floats
    keys: Ints
    best: Codes

    def __init__(self) -> None:
        self.allocate(max(MOST_FOUND, _MOST_COMPARED), "cosine", "keys")
        self.allocate(_COMPARED_NOMINEES, "best")
