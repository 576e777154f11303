"""Finding items by their titles, whatever the case, accents and punctuation."""

import heapq
import unicodedata

import numpy as np
import regex

from ..state.compile.jit import kernel
from ..state.compile.struct import Flags, Ints, Struct
from ..state.reading.workspace import Workspace, is_known
from ..stream.events import MAX_TITLE_LENGTH
from ..stream.tabular import Rows
from ..stream.values import to_text
from .answers import ItemDetails
from .deadline import check_deadline, slices
from .inspection import item_details

_NO_MATCH, _INSIDE_WORDS, _STARTS_OF_WORDS, _WHOLE_WORDS, _WHOLE_TITLE, _ID = range(6)
"""How closely an item matches. Closer matches come first."""
_SPACE = ord(" ")

_UNSAID = regex.compile(r"[\u0300-\u036f'`\u2018\u2019\u02bc]+")
_OWN_STROKES = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "æ": "ae", "œ": "oe", "\u0131": "i"})
_WORD = regex.compile(r"[\p{L}\p{M}\p{N}]+")
_COMPOUND = regex.compile(r"(?<![\p{L}\p{M}\p{N}])[\p{L}\p{M}\p{N}]++(?:[^\s(][\p{L}\p{M}\p{N}]+)+")
_ARTICLES = frozenset(("the", "a", "an"))
_FIRST_SLICE = 256


class _Titles(Struct):
    """By item code: the words of its title, or else of its id, and a hash of its bare name."""

    letters: Flags
    """UTF-8, with a space before and after each word. An edit leaves the old title here."""
    start: Ints
    size: Ints
    name: Ints

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._version = workspace, workspace.catalogue.version
        self._items = self._used = self._stale = 0

    def follow(self) -> None:
        """Costs the items that are new or edited. A stopped query's work is kept."""
        catalogue, items = self._workspace.catalogue, len(self._workspace.items)
        self.grow(self._workspace.room[1], "start", "size", "name")
        if 2 * self._stale > self._used:
            self._items = self._used = self._stale = 0
            self.size[:] = 0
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
        spelt = [_spaced_words(title).encode() for title in titles]
        letters, sizes = np.frombuffer(b"".join(spelt), np.uint8), np.array(list(map(len, spelt)))
        if (end := self._used + len(letters)) > len(self.letters):
            self.grow(2 * end, "letters")
        self._stale += int(self.size[items].sum())
        self.start[items], self.size[items] = self._used + sizes.cumsum() - sizes, sizes
        self.letters[self._used : end], self._used = letters, end
        self.name[items] = [_name_of(title.partition(" (")[0]) for title in titles]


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
    words = dict.fromkeys(_WORD.findall(_folded(text)))
    is_searchable = words or not text.strip()
    closeness = np.full(len(workspace.items), _WHOLE_WORDS if is_searchable else _NO_MATCH)
    # The longest is likely to leave the fewest items for the others.
    for word in sorted(words, key=len, reverse=True):
        check_deadline()
        _match(titles, np.frombuffer(bytearray(word.encode()), np.uint8), closeness)
    if words:
        closeness[titles.name[: len(closeness)] == _name_of(_folded(text))] = _WHOLE_TITLE
    closeness[workspace.items.find(text)] = _ID
    best = _leaders(workspace, closeness, offset + n)
    return Rows(item_details(workspace, workspace.items.names[item]) for item in best[offset:])


@kernel
def _match(titles: _Titles, word: Flags, closeness: Ints) -> None:
    """Lower each item's closeness to that of this word's best place in its title."""
    for item in range(len(closeness)):
        if closeness[item] == _NO_MATCH:
            continue
        title, best = titles.letters[titles.start[item] :][: titles.size[item]], _NO_MATCH
        for first in range(1, len(title) - len(word)):
            length = 0
            while length < len(word) and title[first + length] == word[length]:
                length += 1
            if length < len(word):
                continue
            if title[first - 1] != _SPACE:
                best = max(best, _INSIDE_WORDS)
            else:
                is_whole = title[first + length] == _SPACE
                best = max(best, _WHOLE_WORDS if is_whole else _STARTS_OF_WORDS)
        closeness[item] = min(closeness[item], best)


@kernel
def _hide_unlisted(workspace: Workspace, closeness: Ints) -> None:
    """Writes "no match" in `closeness` for the hidden and the unknown items."""
    for item in range(len(closeness)):
        if closeness[item] and (workspace.catalogue.hidden[item] or not is_known(workspace, item)):
            closeness[item] = _NO_MATCH


def _leaders(workspace: Workspace, closeness: Ints, n: int) -> list[int]:
    """By closeness, then by users, then by id."""
    _hide_unlisted(workspace, closeness)
    ids, items = workspace.items.names, np.flatnonzero(closeness)
    users = workspace.ratings.by_item.size[items] + workspace.interactions.by_item.size[items]
    ranks = closeness[items] << 32 | users
    if 0 < n < len(items):
        leads = ranks >= np.partition(ranks, -n)[-n]
        items, ranks = items[leads], ranks[leads]
    codes = items.tolist()
    ranked = zip((-ranks).tolist(), map(ids.__getitem__, codes), codes, strict=True)
    return [item for *_, item in heapq.nsmallest(n, ranked)]
