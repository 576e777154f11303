"""Finding items by their titles, whatever the case, accents and punctuation."""

import heapq
import unicodedata

import numpy as np
import regex
from numpy.dtypes import StringDType

from ..state.compile.struct import Ints, lengthened
from ..state.workspace import Workspace
from ..stream.events import MAX_TITLE_LENGTH
from ..stream.values import to_text
from .answers import ItemDetails
from .deadline import check_deadline, slices
from .inspection import item_details

_INSIDE_WORDS, _STARTS_OF_WORDS, _WHOLE_WORDS, _WHOLE_TITLE, _ID = range(5)
"""How closely an item matches. Closer matches come first."""
_PATTERNS = {_INSIDE_WORDS: "{}", _STARTS_OF_WORDS: " {}", _WHOLE_WORDS: " {} "}

_UNSAID = regex.compile(r"[\u0300-\u036f'`\u2018\u2019\u02bc]+")
_OWN_STROKES = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "æ": "ae", "œ": "oe", "\u0131": "i"})
_WORD = regex.compile(r"[\p{L}\p{M}\p{N}]+")
_COMPOUND = regex.compile(r"(?<![\p{L}\p{M}\p{N}])[\p{L}\p{M}\p{N}]++(?:[^\s(][\p{L}\p{M}\p{N}]+)+")
_ARTICLES = frozenset(("the", "a", "an"))
_FIRST_SLICE = 256


class _Titles:
    """By item code: the words of its title, or else of its id, and those of its bare name."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._version, self._items = workspace, workspace.catalogue.version, 0
        self.words = np.zeros(0, StringDType())
        self.names = np.zeros(0, np.int64)
        """Hashes."""

    def follow(self) -> None:
        """Costs the items that are new or edited. A stopped query's work is kept."""
        catalogue, items = self._workspace.catalogue, len(self._workspace.items)
        if (more := self._workspace.room[1] - len(self.words)) > 0:
            self.words = np.concatenate([self.words, np.zeros(more, self.words.dtype)])
            self.names = lengthened(self.names, len(self.words))
        edited = [item for item in catalogue.changed_since(self._version) if item < self._items]
        for part in slices(len(edited), _FIRST_SLICE):
            self._read(edited[part])
        self._version, new = catalogue.version, range(self._items, items)
        for part in slices(len(new), _FIRST_SLICE):
            self._read(list(new[part]))
            self._items = new[part].stop

    def _read(self, items: list[int]) -> None:
        catalogue, ids = self._workspace.catalogue, self._workspace.items.names
        titles = [_folded(catalogue[item].title or ids[item]) for item in items]
        self.words[items] = list(map(_spaced_words, titles))
        self.names[items] = [_name_of(title.partition(" (")[0]) for title in titles]


def _folded(text: str) -> str:
    if not text.isascii():
        text = unicodedata.normalize("NFKD", text.casefold()).translate(_OWN_STROKES)
    return _UNSAID.sub("", text.lower())


def _spaced_words(title: str) -> str:
    """With each compound also as one word, so that "spiderman" finds "Spider-Man"."""
    joined = ["".join(_WORD.findall(compound)) for compound in _COMPOUND.findall(title)]
    return " ".join(["", *_WORD.findall(title), *joined, ""])


def _name_of(title: str) -> int:
    """Without an article, which some catalogues move to the end, as in "Matrix, The"."""
    words = _WORD.findall(title)
    if len(words) > 1 and words[0] in _ARTICLES:
        del words[0]
    elif len(words) > 1 and words[-1] in _ARTICLES:
        del words[-1]
    return hash("".join(words))


def search_items(workspace: Workspace, text: str, n: int, offset: int) -> list[ItemDetails]:
    text, titles = to_text(text, "text", MAX_TITLE_LENGTH), workspace.derived(_Titles)
    titles.follow()
    closeness = np.full(len(workspace.items), -1)
    if (words := _WORD.findall(_folded(text))) or not text.strip():
        items = np.arange(len(closeness))
        for match, pattern in _PATTERNS.items():
            items = _having(titles, items, [pattern.format(word) for word in words])
            closeness[items] = match
    if words:
        closeness[titles.names[: len(closeness)] == _name_of(_folded(text))] = _WHOLE_TITLE
    closeness[workspace.items.find(text)] = _ID
    best = _leaders(workspace, closeness, offset + n)
    return [item_details(workspace, workspace.items.names[item]) for item in best[offset:]]


def _having(titles: _Titles, items: Ints, patterns: list[str]) -> Ints:
    """The longest is looked for first, since it is likely to leave the fewest items."""
    for pattern in sorted(set(patterns), key=len, reverse=True):
        check_deadline()
        is_all = len(items) and items[-1] == len(items) - 1
        words = titles.words[: len(items)] if is_all else titles.words[items]
        items = items[np.strings.find(words, pattern) >= 0]
    return items


def _leaders(workspace: Workspace, closeness: Ints, n: int) -> list[int]:
    """By closeness, then by users, then by id."""
    catalogue, ids, items = (
        workspace.catalogue,
        workspace.items.names,
        np.flatnonzero(closeness >= 0),
    )
    users = workspace.ratings.by_item.size[items] + workspace.interactions.by_item.size[items]
    is_shown = (users + catalogue.described[items] > 0) & (catalogue.hidden[items] == 0)
    items, ranks = items[is_shown], (closeness[items] << 32 | users)[is_shown]
    if 0 < n < len(items):
        leads = ranks >= np.partition(ranks, -n)[-n]
        items, ranks = items[leads], ranks[leads]
    codes = items.tolist()
    ranked = zip((-ranks).tolist(), map(ids.__getitem__, codes), codes, strict=True)
    return [item for *_, item in heapq.nsmallest(n, ranked)]
