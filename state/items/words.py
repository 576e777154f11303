"""Reading the terms of an item's title, tags and text. A term is known by a hash of its letters."""

import sys
import unicodedata
from collections.abc import Iterable, Iterator
from functools import lru_cache

import numpy as np
import regex

from ..compile.jit import inlined, kernel
from ..compile.struct import Codes, Flags, Ints, Struct
from ..hashing import mix, table_length

TAG_COUNT = 3
"""A tag was chosen to describe the item, so it counts as this many words."""

Description = tuple[str | None, tuple[str, ...], str | None]
"""Title, tags and text."""
TermCounts = Ints
"""For each term of an item, its hash and then how often it counts."""

_UNSEEN, _BREAK, _LETTER, _WORD = range(4)
# Chinese and Japanese are written without spaces, so each of their characters is a word.
_UNSPACED = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}]")
# The standard library's \w would cut a word at each vowel sign of, say, Hindi.
_IN_A_WORD = regex.compile(r"[\p{L}\p{M}\p{N}]")
_ROLES = np.zeros(sys.maxunicode + 1, np.uint8)
"""By code point, filled in as characters are met."""

# No folded tag or text holds a capital, so capitals can end them.
_END_OF_TAG, _END_OF_TAGS, _END_OF_ITEM = "ABC"
_TAG_END, _TAGS_END, _ITEM_END = map(ord, (_END_OF_TAG, _END_OF_TAGS, _END_OF_ITEM))
_CHARACTERS_AT_ONCE = 1 << 19
_TAGS_REMEMBERED = 4_096


class _Tally(Struct):
    counts: TermCounts
    length: int
    first: int
    """Where the counts of the item being read begin."""
    places: Codes
    """A hash table of places in `counts`, + 1. Those before `first` are free."""


def count_terms(descriptions: Iterable[Description]) -> Iterator[TermCounts]:
    """Each tag, whole, and each word of the title and text, for each item."""
    lines, characters = [], 0
    for title, tags, text in descriptions:
        whole_tags = "".join(sorted(set(map(_whole_tag, tags))))
        words = _folded(f"{title or ''} {text or ''}")
        lines.append(f"{whole_tags}{_END_OF_TAGS}{words}{_END_OF_ITEM}")
        characters += len(lines[-1])
        if characters >= _CHARACTERS_AT_ONCE:
            yield from _counted(lines)
            lines, characters = [], 0
    if lines:
        yield from _counted(lines)


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


@lru_cache(_TAGS_REMEMBERED)
def _whole_tag(tag: str) -> str:
    words = _folded(tag).split()
    return " ".join(words) + _END_OF_TAG if words else ""


def _counted(lines: list[str]) -> Iterator[TermCounts]:
    characters = np.frombuffer("".join(lines).encode("utf-32-le"), np.uint32)
    unseen = characters[_ROLES.take(characters) == _UNSEEN]
    for point in np.flatnonzero(np.bincount(unseen)).tolist():
        _ROLES[point] = _role_of(chr(point))
    tally, ends = _Tally(), np.zeros(len(lines) + 1, np.int64)
    tally.counts = np.empty(2 * len(characters), np.int64)
    tally.allocate(table_length(max(map(len, lines))), "places")
    _read(characters, _ROLES, tally, ends)
    counts, bounds = tally.counts[: tally.length].copy(), ends.tolist()
    return map(counts.__getitem__, map(slice, bounds, bounds[1:]))


def _role_of(character: str) -> int:
    if _UNSPACED.match(character):
        return _WORD
    return _LETTER if _IN_A_WORD.match(character) else _BREAK


@kernel
def _read(characters: Codes, roles: Flags, tally: _Tally, ends: Ints) -> None:
    """Writes each item's terms in the tally, and in `ends` where they end."""
    key, item, is_tag = 0, 0, True
    for character in characters:
        point = int(character)
        if is_tag:
            if point == _TAG_END:
                _count(tally, key, TAG_COUNT)
            is_tag = point != _TAGS_END
            key = mix(key, point) if is_tag and point != _TAG_END else 0
        elif roles[point] == _LETTER and point != _ITEM_END:
            key = mix(key, point)
        else:
            if key:
                _count(tally, key, 1)
            key = 0
            if roles[point] == _WORD:
                _count(tally, mix(0, point), 1)
            elif point == _ITEM_END:
                item, is_tag = item + 1, True
                ends[item] = tally.first = tally.length


@inlined
def _count(tally: _Tally, key: int, times: int) -> None:
    counts, places, mask = tally.counts, tally.places, len(tally.places) - 1
    slot = key & mask
    while places[slot] > tally.first:
        if counts[int(places[slot]) - 1] == key:
            counts[places[slot]] += times
            return
        slot = (slot + 1) & mask
    counts[tally.length], counts[tally.length + 1] = key, times
    places[slot] = tally.length + 1
    tally.length += 2
