"""The terms of each item and the items of each term, following the catalogue's edits."""

import unicodedata
from collections import Counter
from itertools import chain
from weakref import WeakKeyDictionary

import numpy as np
import regex

from ...state.adjacency import others_of
from ...state.catalogue import Catalogue, Details
from ...state.compile.jit import kernel
from ...state.compile.struct import Codes, Floats, Struct, Values
from ...state.log import DELETED, write
from ...state.pairs import Pairs
from ...state.state import State
from ...state.vocabulary import Vocabulary

TAG_COUNT = 3
"""A tag was chosen to describe the item, so it counts as this many words."""

# Chinese and Japanese are written without spaces, so each of their characters is a word.
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}]"
# The standard library's \w would cut a word at each vowel sign of, say, Hindi.
_WORD = regex.compile(rf"[\p{{L}}\p{{M}}\p{{N}}--{_UNSPACED}]+|{_UNSPACED}", regex.V1)
_ITEMS_AT_ONCE = 4_096
_UNUSED_TERMS_KEPT = 4_096


def terms_of(details: Details) -> Counter[str]:
    """Each tag, whole, and each word of the title and text, with how often it counts."""
    words = _WORD.findall(_folded(f"{details.title or ''} {details.text or ''}"))
    tags = {" ".join(_folded(tag).split()) for tag in details.tags} - {""}
    return Counter(words + TAG_COUNT * sorted(tags))


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


class Terms(Struct):
    counts: Pairs
    """Left is the item, right the term, and the value its frequency in the item."""
    log_items: Floats
    """By term: the logarithm of the number of items that have it."""
    version: int
    """The catalogue's, when it was last read."""

    def __init__(self) -> None:
        self.counts, self.vocabulary = Pairs(), Vocabulary()

    def follow(self, state: State) -> None:
        """Costs the terms of the items that were edited since the last call."""
        self._fit(state.room[1])
        edited = state.catalogue.changed_since(self.version)
        for start in range(0, len(edited), _ITEMS_AT_ONCE):
            self._index(state, edited[start : start + _ITEMS_AT_ONCE])
        self.version = state.catalogue.version

    @property
    def is_wasteful(self) -> bool:
        return len(self.vocabulary) > 2 * self.counts.by_right.owners + _UNUSED_TERMS_KEPT

    def _fit(self, items: int) -> None:
        terms = len(self.log_items)
        if terms < len(self.vocabulary) or len(self.counts.by_left.size) < items:
            terms = max(terms, 2 * len(self.vocabulary))
            self.grow(terms, "log_items")
            self.counts.fit(items, terms)

    def _index(self, state: State, edited: list[int]) -> None:
        found = [terms_of(state.catalogue[item]) for item in edited]
        terms = self.vocabulary.add_list(list(chain.from_iterable(found)))
        frequencies = np.fromiter(chain.from_iterable(map(Counter.values, found)), np.int32)
        items, counts = np.array(edited, np.uint32), self.counts
        self._fit(state.room[1])
        first = counts.log.length
        counts.log.reserve(len(terms) + int(counts.by_left.size[items].sum()))
        _replace(counts, items, np.repeat(items, list(map(len, found))), terms, frequencies)
        touched = counts.log.right[first : counts.log.length].copy()
        counts.compact_if_wasteful()
        counts.settle()
        self.log_items[touched] = np.log(np.maximum(counts.by_right.size[touched], 1))


# A state and its twins have one catalogue, and so one index.
_INDEXES: WeakKeyDictionary[Catalogue, Terms] = WeakKeyDictionary()


def current_terms(state: State) -> Terms:
    terms = _INDEXES.get(state.catalogue)
    if terms is None or terms.is_wasteful:
        terms = _INDEXES[state.catalogue] = Terms()
    terms.follow(state)
    return terms


@kernel
def _replace(counts: Pairs, edited: Codes, items: Codes, terms: Codes, frequencies: Values) -> None:
    for item in edited:
        for term in others_of(counts.by_left, item):
            write(counts.log, item, term, DELETED, 0.0, 0)
    for k in range(len(items)):
        write(counts.log, items[k], terms[k], frequencies[k], 0.0, 0)
