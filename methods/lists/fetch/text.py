"""A bounded search for the items that are described like a few others, the examples."""

import math

import numpy as np

from ....state.compile.jit import inlined, inner, kernel
from ....state.compile.lanes import LANES, Lanes, lane_sum, lanes_at, put_lanes
from ....state.compile.struct import Codes, Floats, Ints, Singles, Struct
from ....state.items.terms import sample_size
from ....state.reading.workspace import Workspace
from ....state.settings import TIE
from ....state.tables.adjacency import entries_of, others_of, values_of
from ...content.tfidf import TfIdf, cosines, has_terms, idf, inverse_length_of, tf
from ..top_k import find_best
from .local_ids import LocalIds, clear_ids, local_id
from .own_items import OwnItems

MOST_EXAMPLES = 48
NAMED_EXAMPLES = 16
"""Reasons name one of the newest so many."""
OWN_LANES = LANES // 2
"""The newest so many examples are compared one by one, and the older in as many groups."""
ITEM_BUDGET = 2_000
"""The weightiest terms come first, and one with too many items gets a sample of half the rest."""
MOST_FOUND = 2 * ITEM_BUDGET
_MOST_SEARCHED_TERMS = 32
_TERMS_PER_EXAMPLE = 256
_MOST_TERMS = MOST_EXAMPLES * _TERMS_PER_EXAMPLE


class TextQuery(Struct):
    """The weighted sum of the examples' unit vectors."""

    tfidf: TfIdf
    examples: int
    example: Codes
    example_weight: Floats
    example_cosine: Floats
    """Scratch."""

    terms: LocalIds
    by_lane: Singles
    """At `term * LANES`: each lane's part of the sum, times the idf once more."""
    lane_weight: Singles
    """The sum of the sizes of its examples' weights."""
    inverse_length: float
    priority: Floats
    searched: Codes
    keys: Ints

    found: int
    item: Codes
    cosine: Floats
    """What the search met, with the part of each cosine that comes from the terms it read."""

    def __init__(self, workspace: Workspace) -> None:
        self.tfidf, self.terms = workspace.derived(TfIdf, True), LocalIds(_MOST_TERMS)
        self.allocate(MOST_EXAMPLES, "example", "example_weight", "example_cosine")
        self.allocate((_MOST_TERMS + 1) * LANES, "by_lane")
        self.allocate(LANES, "lane_weight")
        self.allocate(_MOST_TERMS + 1, "priority", "keys")
        self.allocate(_MOST_SEARCHED_TERMS, "searched")
        self.allocate(MOST_FOUND, "item", "cosine")

    def prepare(self) -> None:
        """Follow the catalogue's edits."""
        self.tfidf.prepare()
        if len(self.terms.local) <= len(self.tfidf.query):
            self.terms.resize(len(self.tfidf.query) + 1)


@inner
def search_like_own(text: TextQuery, own: OwnItems, items: LocalIds) -> None:
    """The examples are the newest of the user's items that are described. A disliked one repels."""
    text.examples = 0
    if text.tfidf.terms.count:
        for item in range(1, own.size + 1):
            weight = own.recent[item] if own.weight[item] > 0 else max(own.weight[item], -1.0)
            _add_example(text, items.code[item], weight)
    _search(text)


@kernel
def search_like_items(text: TextQuery, items: Codes) -> None:
    text.examples = 0
    for item in items[:NAMED_EXAMPLES]:
        _add_example(text, item, 1.0)
    _search(text)


@inner
def _add_example(text: TextQuery, item: int, weight: float) -> None:
    if weight and text.examples < MOST_EXAMPLES and has_terms(text.tfidf, item):
        text.example[text.examples], text.example_weight[text.examples] = item, weight
        text.examples += 1


@inner
def _search(text: TextQuery) -> None:
    _sum_examples(text)
    tfidf, index, product = text.tfidf, text.tfidf.terms, text.tfidf.product
    priority, highest, squares = text.priority[: text.terms.size], 0.0, 0.0
    for term in range(1, text.terms.size):
        rarity, parts = idf(tfidf, text.terms.code[term]), lanes_at(text.by_lane, term * LANES)
        total = float(lane_sum(parts)) * rarity
        put_lanes(text.by_lane, term * LANES, parts * (rarity * rarity))
        priority[term], squares = total * rarity, squares + total * total
        highest = max(highest, priority[term])
    # Likes and dislikes can cancel, and what rounding leaves of them has no direction.
    text.inverse_length = 1 / math.sqrt(squares) if squares > TIE else 0.0
    budget, found = ITEM_BUDGET if text.inverse_length else 0, 0
    for local in text.searched[: find_best(priority, highest, text.keys, text.searched)]:
        term = text.terms.code[local]
        most = int(index.item_count[term]) if index.item_count[term] <= budget else budget // 2
        budget -= most
        items, frequencies = others_of(index.by_term, term), values_of(index.by_term, term)
        editions = entries_of(index.by_term, term)
        for at in range(sample_size(index, term, most) if most else 0):
            item = items[at]
            if editions[at] == index.edition[item] and found < MOST_FOUND:
                text.item[found], found = item, found + (product[item] == 0)
                product[item] += priority[local] * tf(tfidf, frequencies[at])
    for k in range(found):
        item = text.item[k]
        text.cosine[k] = product[item] * inverse_length_of(tfidf, item) * text.inverse_length
        product[item] = 0.0
    text.found = found


@inner
def _sum_examples(text: TextQuery) -> None:
    """Fill `by_lane`, as yet without the idf."""
    text.by_lane[: text.terms.size * LANES], text.lane_weight[:] = 0, 0
    clear_ids(text.terms)
    by_item = text.tfidf.terms.by_item
    for k in range(text.examples):
        item, lane = text.example[k], k if k < LANES else OWN_LANES + k % OWN_LANES
        scale = text.example_weight[k] * inverse_length_of(text.tfidf, item)
        text.lane_weight[lane] += abs(text.example_weight[k])
        terms, frequencies = others_of(by_item, item), values_of(by_item, item)
        for at in range(min(len(terms), _TERMS_PER_EXAMPLE)):
            text.by_lane[local_id(text.terms, terms[at]) * LANES + lane] += scale * tf(
                text.tfidf, frequencies[at]
            )


@inlined
def weighted_cosines(text: TextQuery, item: int) -> Lanes:
    """For each lane, its examples' cosines with the item, times their weights."""
    by_item, local_of, total = text.tfidf.terms.by_item, text.terms.local, lanes_at(text.by_lane, 0)
    terms, frequencies = others_of(by_item, item), values_of(by_item, item)
    for at in range(len(terms)):
        weights = lanes_at(text.by_lane, int(local_of[terms[at]]) * LANES)
        total += weights * tf(text.tfidf, frequencies[at])
    return total * inverse_length_of(text.tfidf, item)


@inner
def cosine_of(text: TextQuery, item: int) -> float:
    return float(lane_sum(weighted_cosines(text, item))) * text.inverse_length


@kernel
def closest_example(text: TextQuery, item: int) -> tuple[int, float]:
    """The liked example most like the item, among the newest if any is; and their cosine."""
    closest, best = 0, 0.0
    for first in range(0, text.examples, NAMED_EXAMPLES):
        end = min(first + NAMED_EXAMPLES, text.examples)
        cosines(text.tfidf, item, text.example[first:end], text.example_cosine[first:end])
        for k in range(first, end):
            if text.example_weight[k] > 0 and text.example_cosine[k] > best + TIE:
                closest, best = int(text.example[k]), text.example_cosine[k]
        if closest:
            break
    return closest, best


def found_items(text: TextQuery) -> tuple[Codes, Floats]:
    """Those of the last search that have a cosine above 0, with it."""
    kept = np.flatnonzero(text.cosine[: text.found] > TIE)
    return text.item[kept], text.cosine[kept]
