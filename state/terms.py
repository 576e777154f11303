"""The terms of each item and the items of each term."""

import unicodedata
from collections import Counter
from collections.abc import Iterable
from itertools import chain
from typing import Self

import numpy as np
import regex

from .adjacency import Adjacency, others_of, push
from .compile.jit import kernel
from .compile.struct import Codes, Floats, Struct, Values
from .vocabulary import Vocabulary

TAG_COUNT = 3
"""A tag was chosen to describe the item, so it counts as this many words."""

# Chinese and Japanese are written without spaces, so each of their characters is a word.
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}]"
# The standard library's \w would cut a word at each vowel sign of, say, Hindi.
_WORD = regex.compile(rf"[\p{{L}}\p{{M}}\p{{N}}--{_UNSPACED}]+|{_UNSPACED}", regex.V1)
_STALE_KEPT = 4_096


def terms_of(title: str | None, tags: Iterable[str], text: str | None) -> Counter[str]:
    """Each tag, whole, and each word of the title and text, with how often it counts."""
    words = _WORD.findall(_folded(f"{title or ''} {text or ''}"))
    whole_tags = {" ".join(_folded(tag).split()) for tag in tags} - {""}
    return Counter(words + TAG_COUNT * sorted(whole_tags))


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


class Terms(Struct):
    """In both sets of lists the value is the term's frequency in the item."""

    by_item: Adjacency
    by_term: Adjacency
    """An element counts only if its entry is the item's `edition`: an edit leaves the old ones."""
    edition: Codes
    holders: Values
    log_items: Floats
    """By term: the number of items that have it, and its logarithm."""
    count: int
    stale: int

    def __init__(self) -> None:
        self.by_item, self.by_term, self.vocabulary = Adjacency(), Adjacency(), Vocabulary()

    def fit(self, items: int) -> None:
        self.by_item.fit(items)
        self.grow(items, "edition")

    @property
    def is_wasteful(self) -> bool:
        return self.stale > self.count + _STALE_KEPT

    def replace(self, edited: dict[int, Counter[str]]) -> None:
        """Costs these items' terms."""
        found, items = edited.values(), np.fromiter(edited, np.uint32)
        terms = self.vocabulary.add_list(list(chain.from_iterable(found)))
        frequencies = np.fromiter(chain.from_iterable(map(Counter.values, found)), np.int32)
        _clear(self, items)
        self._add(np.repeat(items, list(map(len, found))), terms, frequencies)

    def renumbered(self, codes: Codes) -> Self:
        """A copy without the waste, in which each item has the code that `codes` gives it."""
        new, lists = type(self)(), self.by_item
        new.fit(len(codes))
        if self.count:
            sizes = lists.size[: lists.reach]
            firsts = lists.start[: lists.reach] - (sizes.cumsum() - sizes)
            places = np.repeat(firsts, sizes) + np.arange(self.count)
            terms = new.vocabulary.add_column(self.vocabulary.column(lists.other[places]))
            new._add(np.repeat(codes[: lists.reach], sizes), terms, lists.value[places])
        return new

    def _add(self, items: Codes, terms: Codes, frequencies: Values) -> None:
        if len(self.holders) < len(self.vocabulary):
            self.grow(2 * len(self.vocabulary), "holders", "log_items")
            self.by_term.fit(len(self.holders))
        self.by_item.reserve(items)
        self.by_term.reserve(terms)
        _push_all(self, items, terms, frequencies)


@kernel
def _clear(index: Terms, items: Codes) -> None:
    lists = index.by_item
    for item in items:
        for term in others_of(lists, item):
            index.holders[term] -= 1
            index.log_items[term] = np.log(max(index.holders[term], 1))
        size = int(lists.size[item])
        index.count, index.stale = index.count - size, index.stale + size
        lists.owners -= int(size > 0)
        lists.size[item] = 0
        index.edition[item] += 1


@kernel
def _push_all(index: Terms, items: Codes, terms: Codes, frequencies: Values) -> None:
    for k in range(len(items)):
        item, term = items[k], terms[k]
        push(index.by_item, item, term, frequencies[k], 0)
        push(index.by_term, term, item, frequencies[k], index.edition[item])
        index.holders[term] += 1
        index.log_items[term] = np.log(index.holders[term])
    index.count += len(items)
