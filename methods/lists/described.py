"""A bounded search for the items that are described like a few others."""

import math

import numpy as np

from ...state.compile.jit import inner, kernel
from ...state.compile.struct import Codes, Floats, Ints, Struct
from ...state.items.terms import sample_size
from ...state.reading.profile import Profile
from ...state.reading.workspace import Workspace
from ...state.settings import TIE
from ...state.tables.adjacency import entries_of, others_of, values_of
from ..content.tfidf import TfIdf, cosines, has_terms, idf, inverse_length_of
from .best import find_best, lowest_of_best
from .events import holder_count
from .histories import Tally
from .holders import Holders
from .selection import Offer, Selection
from .taste import Taste, read_taste
from .wording import title_of

MOST_MODELS = 16
ITEM_BUDGET = 2_000
"""The weightiest terms come first, and one with too many items gets a sample of half the rest."""
_MOST_FOUND = 2 * ITEM_BUDGET
_MOST_TERMS = 32
_TERMS_PER_MODEL = 256
_COSINE_STEPS, _LOT_BITS = 2**20, 40


class Likeness(Struct):
    """Compares items with the weighted sum of some others, the models."""

    tfidf: TfIdf
    models: int
    model: Codes
    model_weight: Floats
    model_cosine: Floats

    terms: int
    term: Codes
    query: Floats
    """By term: the unit vector of the sum, times the idf once more."""
    priority: Floats
    chosen_terms: Codes
    keys: Ints

    found: int
    item: Codes
    cosine: Floats
    """What the search met, with the part of each cosine that comes from the terms it read."""

    def __init__(self, workspace: Workspace) -> None:
        self.tfidf = workspace.derived(TfIdf)
        self.allocate(MOST_MODELS, "model", "model_weight", "model_cosine")
        self.allocate(MOST_MODELS * _TERMS_PER_MODEL, "term", "priority", "keys")
        self.allocate(_MOST_TERMS, "chosen_terms")
        self.allocate(_MOST_FOUND, "item", "cosine")


def likeness_for(workspace: Workspace) -> Likeness:
    likeness = workspace.derived(Likeness)
    likeness.tfidf.prepare()
    if len(likeness.query) < len(likeness.tfidf.query):
        likeness.allocate(len(likeness.tfidf.query), "query")
    return likeness


@inner
def model_on_taste(likeness: Likeness, taste: Taste, tally: Tally) -> None:
    """The newest of the user's items that have a description. A disliked one repels."""
    likeness.models = 0
    if likeness.tfidf.terms.count:
        for slot in range(1, taste.size + 1):
            weight = taste.recent[slot] if taste.weight[slot] > 0 else max(taste.weight[slot], -1.0)
            _add_model(likeness, tally.item[slot], weight)
    _make_query(likeness)


@inner
def _add_model(likeness: Likeness, item: int, weight: float) -> None:
    if weight and likeness.models < MOST_MODELS and has_terms(likeness.tfidf, item):
        likeness.model[likeness.models], likeness.model_weight[likeness.models] = item, weight
        likeness.models += 1


@inner
def _make_query(likeness: Likeness) -> None:
    tfidf, query, is_in, squares = likeness.tfidf, likeness.query, likeness.tfidf.in_query, 0.0
    for term in likeness.term[: likeness.terms]:
        query[term] = 0.0
    likeness.terms = 0
    for k in range(likeness.models):
        item, by_item = likeness.model[k], tfidf.terms.by_item
        scale = likeness.model_weight[k] * inverse_length_of(tfidf, item)
        terms, frequencies = others_of(by_item, item), values_of(by_item, item)
        for at in range(min(len(terms), _TERMS_PER_MODEL)):
            query[terms[at]] += scale * frequencies[at] * idf(tfidf, terms[at])
            if not is_in[terms[at]]:
                is_in[terms[at]], likeness.term[likeness.terms] = 1, terms[at]
                likeness.terms += 1
    for term in likeness.term[: likeness.terms]:
        is_in[term], squares = 0, squares + query[term] ** 2
    # Likes and dislikes can cancel, and what rounding leaves of them has no direction.
    scale = 1 / math.sqrt(squares) if squares > TIE**2 else 0.0
    for term in likeness.term[: likeness.terms]:
        query[term] *= scale * idf(tfidf, term)


@inner
def cosine_of(likeness: Likeness, item: int) -> float:
    by_item, product = likeness.tfidf.terms.by_item, 0.0
    terms, frequencies = others_of(by_item, item), values_of(by_item, item)
    for at in range(len(terms)):
        product += likeness.query[terms[at]] * frequencies[at]
    return product * inverse_length_of(likeness.tfidf, item)


@kernel
def closest_model(likeness: Likeness, item: int) -> tuple[int, float]:
    """The liked model that is most like the item, and their cosine."""
    closest, best = 0, 0.0
    cosines(likeness.tfidf, item, likeness.model[: likeness.models], likeness.model_cosine)
    for k in range(likeness.models):
        if likeness.model_weight[k] > 0 and likeness.model_cosine[k] > best + TIE:
            closest, best = int(likeness.model[k]), likeness.model_cosine[k]
    return closest, best


@inner
def search_described(likeness: Likeness, only_unheld: bool) -> None:
    tfidf, index, product = likeness.tfidf, likeness.tfidf.terms, likeness.tfidf.product
    priority, highest, budget, found = likeness.priority[: likeness.terms], 0.0, ITEM_BUDGET, 0
    for k in range(likeness.terms):
        priority[k] = likeness.query[likeness.term[k]]
        highest = max(highest, priority[k])
    chosen = likeness.chosen_terms
    for k in chosen[: find_best(priority, highest, likeness.keys, chosen)]:
        term = likeness.term[k]
        most = int(index.item_count[term]) if index.item_count[term] <= budget else budget // 2
        if not most:
            continue
        budget -= most
        items, frequencies = others_of(index.by_term, term), values_of(index.by_term, term)
        editions = entries_of(index.by_term, term)
        for at in range(sample_size(index, term, most)):
            item = items[at]
            if only_unheld and holder_count(tfidf.workspace, item):
                continue
            if editions[at] == index.edition[item] and found < _MOST_FOUND:
                likeness.item[found], found = item, found + (product[item] == 0)
                product[item] += priority[k] * frequencies[at]
    for k in range(found):
        item = likeness.item[k]
        likeness.cosine[k], product[item] = product[item] * inverse_length_of(tfidf, item), 0.0
    likeness.found = found


@inner
def most_alike(likeness: Likeness, are_held: bool, best: Codes) -> int:
    """Fill `best` with the closest found items that somebody holds, or nobody; returns how many.

    The index is in the order of arrival, so ties go by the items' lots.
    """
    workspace, keys, count = likeness.tfidf.workspace, likeness.keys, 0
    for k in range(likeness.found):
        if (holder_count(workspace, likeness.item[k]) > 0) == are_held:
            keys[count], count = _key(likeness, k), count + 1
    size = min(count, len(best))
    lowest = lowest_of_best(keys[:count], size)
    for k in range(likeness.found):
        key = _key(likeness, k)
        if key >= lowest and (holder_count(workspace, likeness.item[k]) > 0) == are_held:
            rank = 0
            for other in keys[:size]:
                rank += other > key
            best[rank] = likeness.item[k]
    return size


@inner
def _key(likeness: Likeness, k: int) -> int:
    lot = likeness.tfidf.workspace.item_hash[likeness.item[k]] >> (63 - _LOT_BITS)
    return int(int(likeness.cosine[k] * _COSINE_STEPS + 0.5) << _LOT_BITS | lot)


@kernel
def _search_like_taste(
    likeness: Likeness, taste: Taste, tally: Tally, holders: Holders, profile: Profile
) -> None:
    read_taste(taste, tally, holders, profile)
    model_on_taste(likeness, taste, tally)
    search_described(likeness, False)


@kernel
def _search_like_items(likeness: Likeness, items: Codes) -> None:
    likeness.models = 0
    for item in items:
        _add_model(likeness, item, 1.0)
    _make_query(likeness)
    search_described(likeness, False)


def described_like_taste(selection: Selection, profile: Profile, fallback: str | None) -> Offer:
    workspace, likeness = selection.workspace, likeness_for(selection.workspace)
    taste, holders = workspace.derived(Taste), workspace.derived(Holders)
    _search_like_taste(likeness, taste, workspace.derived(Tally), holders, profile)
    return _source(likeness, selection, fallback)


def described_like_items(selection: Selection, items: Codes, fallback: str | None) -> Offer:
    likeness = likeness_for(selection.workspace)
    _search_like_items(likeness, items)
    return _source(likeness, selection, fallback)


def _source(likeness: Likeness, selection: Selection, fallback: str | None) -> Offer:
    items, scores = likeness.item[: likeness.found], likeness.cosine[: likeness.found]
    kept = np.flatnonzero(selection.allowed(items) & (scores > TIE))

    def reasons(listed: Codes) -> list[str]:
        return [described_reason(likeness, item) for item in listed.tolist()]

    return Offer(items[kept], scores[kept], reasons, fallback)


def described_reason(likeness: Likeness, item: int) -> str:
    closest, _ = closest_model(likeness, item)
    return f"Described like {title_of(likeness.tfidf.workspace, closest)}"
