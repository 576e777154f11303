"""Items as TF-IDF vectors, and cosines between them.

They follow equations 1.2 to 1.5 of the chapter "Trust-aware Recommender Systems", with N + 1 for
the number of items, so that two items with the same tag are alike even in a catalogue of two.
Hidden items count, so that hiding one changes no prediction.
"""

import math

import numpy as np

from ...state.compile.jit import inlined, inner, kernel
from ...state.compile.struct import Codes, Floats, Ints, Struct
from ...state.items.terms import Terms, sample_size
from ...state.reading.workspace import Workspace
from ...state.settings import TIE
from ...state.tables.adjacency import entries_of, others_of, values_of

MOST_READ = 8_192
"""The elements of the terms' lists that a bounded search reads, about."""
_EVERY_ITEM = 2**32
_DAMPED = 1 + np.log(np.arange(256).clip(1))


class TfIdf(Struct):
    """Call `prepare` before a query. Equation 1.3's largest frequency cancels in every cosine."""

    workspace: Workspace
    is_damped: int
    """A frequency f counts as 1 + log f. Lists are a tenth better for it on abstracts."""
    terms: Terms
    version: int
    """Grows with each edit of the terms."""
    log_described: float

    inverse_length: Floats
    measured: Ints
    """By item: the `version` when its length was found. Any edit moves every length."""

    query_size: int
    query_terms: Codes
    query: Floats
    """By term: the vector that items are compared with. Zero between calls."""
    in_query: Ints
    """By term; zero between calls."""

    found: Codes
    cosine: Floats
    """The items that a search of the whole catalogue met, and their cosines."""
    product: Floats
    is_found: Ints
    """Both by item, and zero between calls."""

    def __init__(self, workspace: Workspace, is_damped: bool = False) -> None:
        self.workspace, self.is_damped = workspace, is_damped
        self._prepared: tuple[Terms, int, int] | None = None

    def prepare(self) -> None:
        """Follow the catalogue's edits. O(1) without any."""
        catalogue = self.workspace.catalogue
        current = catalogue.terms, catalogue.terms.version, self.workspace.room[1]
        if current == self._prepared:
            return
        self._prepared, self.terms, self.version = current, catalogue.terms, self.version + 1
        self.log_described = math.log(self.terms.by_item.owners + 1)
        if len(self.measured) < (items := self.workspace.room[1]):
            self.allocate(items + 1, "inverse_length", "measured", "found", "cosine")
            self.allocate(items, "product", "is_found")
        if len(self.query) < (terms := len(self.terms.log_items)):
            self.allocate(terms, "query_terms", "query", "in_query")

    def scores(self, items: Codes, weights: Floats) -> Floats:
        """By item code, the cosine with the weighted sum of these items' unit vectors."""
        scores = np.zeros(len(self.workspace.items))
        if self.terms.count:
            count = search(self, items, weights)
            scores[self.found[:count]] = self.cosine[:count]
        return scores


@inlined
def has_terms(tfidf: TfIdf, item: int) -> bool:
    return bool(tfidf.terms.by_item.size[item])


@inlined
def tf(tfidf: TfIdf, frequency: int) -> float:
    return float(_DAMPED[min(frequency, len(_DAMPED) - 1)] if tfidf.is_damped else frequency)


@inlined
def idf(tfidf: TfIdf, term: int) -> float:
    return float(tfidf.log_described - tfidf.terms.log_items[term])


@inner
def _measure(tfidf: TfIdf, item: int) -> None:
    by_item = tfidf.terms.by_item
    terms, frequencies, squares = others_of(by_item, item), values_of(by_item, item), 0.0
    for k in range(len(terms)):
        squares += (tf(tfidf, frequencies[k]) * idf(tfidf, terms[k])) ** 2
    tfidf.inverse_length[item] = 1 / math.sqrt(squares) if squares else 0.0
    tfidf.measured[item] = tfidf.version


@inlined
def inverse_length_of(tfidf: TfIdf, item: int) -> float:
    if tfidf.measured[item] != tfidf.version:
        _measure(tfidf, item)
    return float(tfidf.inverse_length[item])


@inner
def cosines(tfidf: TfIdf, item: int, others: Codes, out: Floats) -> None:
    """Fill `out` with the item's cosine with each of the others. Costs the terms of them all."""
    by_item, query = tfidf.terms.by_item, tfidf.query
    own, own_frequencies = others_of(by_item, item), values_of(by_item, item)
    scale = inverse_length_of(tfidf, item)
    for k in range(len(own)):
        query[own[k]] = scale * tf(tfidf, own_frequencies[k]) * idf(tfidf, own[k]) ** 2
    for j in range(len(others)):
        terms, frequencies = others_of(by_item, others[j]), values_of(by_item, others[j])
        product = 0.0
        for k in range(len(terms)):
            product += query[terms[k]] * tf(tfidf, frequencies[k])
        out[j] = product * inverse_length_of(tfidf, others[j])
    for term in own:
        query[term] = 0.0


@inner
def like_items(tfidf: TfIdf, item: int) -> tuple[Codes, Floats]:
    """The items that share a term with this one, itself too, with the cosines.

    Its cost is bounded: a common term counts for a sample of its items alone. Valid until the
    next search.
    """
    _add_to_query(tfidf, item, 1.0)
    count = _search(tfidf, _fair_share(tfidf))
    return tfidf.found[:count], tfidf.cosine[:count]


@kernel
def search(tfidf: TfIdf, items: Codes, weights: Floats) -> int:
    """Compare the weighted sum of the items with every item; returns how many were `found`."""
    for k in range(len(items)):
        _add_to_query(tfidf, items[k], weights[k])
    return _search(tfidf, _EVERY_ITEM)


@inner
def _fair_share(tfidf: TfIdf) -> int:
    """The most items a term, as a power of two, that keep the query's terms within `MOST_READ`."""
    share = MOST_READ
    while share > 1:
        read = 0
        for term in tfidf.query_terms[: tfidf.query_size]:
            read += min(tfidf.terms.item_count[term], share)
        if read <= MOST_READ:
            break
        share //= 2
    return share


@inner
def _add_to_query(tfidf: TfIdf, item: int, weight: float) -> None:
    by_item, scale = tfidf.terms.by_item, weight * inverse_length_of(tfidf, item)
    terms, frequencies = others_of(by_item, item), values_of(by_item, item)
    for k in range(len(terms)):
        term = terms[k]
        tfidf.query[term] += scale * tf(tfidf, frequencies[k]) * idf(tfidf, term)
        if not tfidf.in_query[term]:
            tfidf.in_query[term], tfidf.query_terms[tfidf.query_size] = 1, term
            tfidf.query_size += 1


@inner
def _search(tfidf: TfIdf, most_a_term: int) -> int:
    by_term, query = tfidf.terms.by_term, tfidf.query
    found, product, is_found = tfidf.found, tfidf.product, tfidf.is_found
    count, squares = 0, 0.0
    for term in tfidf.query_terms[: tfidf.query_size]:
        items, frequencies = others_of(by_term, term), values_of(by_term, term)
        weight = query[term] * idf(tfidf, term)
        squares += query[term] ** 2
        query[term], tfidf.in_query[term] = 0.0, 0
        editions = entries_of(by_term, term)
        for k in range(sample_size(tfidf.terms, term, most_a_term)):
            if editions[k] != tfidf.terms.edition[items[k]]:
                continue
            found[count] = items[k]
            count += not is_found[items[k]]
            is_found[items[k]] = 1
            product[items[k]] += weight * tf(tfidf, frequencies[k])
    tfidf.query_size = 0
    # Likes and dislikes can cancel, and what rounding leaves of them has no direction.
    scale = 1 / math.sqrt(squares) if squares > TIE**2 else 0.0
    for k in range(count):
        item = found[k]
        tfidf.cosine[k] = scale * product[item] * inverse_length_of(tfidf, item)
        product[item], is_found[item] = 0.0, 0
    return count
