"""A block of JSON objects, which can be read a key at once."""

from collections.abc import Iterable
from contextlib import suppress
from copy import copy
from functools import cached_property
from itertools import chain, compress, repeat
from operator import attrgetter
from typing import Any, Self

import msgspec
import numpy as np
import polars as pl
from numpy.typing import NDArray

Record = dict[str, Any]

# A struct has a place for every key, which is wasteful where objects have few of many.
_MOST_SHARED_KEYS = 64
_decode_object = msgspec.json.Decoder(dict).decode


class Objects:
    """`lines` has each one's line, or its number in a document."""

    def __init__(self, lines: NDArray[np.int64], records: list[Any]) -> None:
        self.lines, self._records = lines, records

    def at(self, place: int) -> Record:
        record: Record = self._records[place]
        return record

    def names(self, chosen: pl.Series) -> Iterable[str]:
        """The keys of the chosen ones, in order. It may add those that were known."""
        return dict.fromkeys(chain.from_iterable(map(self.at, chosen.arg_true().to_list())))

    def values(self, key: str) -> list[Any] | None:
        """None stands for a list of Nones."""
        return list(map(dict.get, self._records, repeat(key))) if key in self._keys else None

    def only(self, chosen: pl.Series) -> Self:
        some = copy(self)
        some.lines = self.lines[chosen.to_numpy()]
        some._records = list(compress(self._records, chosen.to_list()))
        return some

    def with_fields(self, fields: Record) -> "Objects":
        return Objects(self.lines, [fields | self.at(at) for at in range(len(self.lines))])

    @cached_property
    def _keys(self) -> set[str]:
        return set().union(*self._records)


class _AlikeLines(Objects):
    """Each has only known keys and those of the first. As structs they are read twice as fast."""

    def __init__(self, lines: NDArray[np.int64], text: str, first: Record, keys: list[str]) -> None:
        self._text, self._first, self._first_line = text, first, int(lines[0])
        self._fields = {key: f"field_{place}" for place, key in enumerate(keys)}
        shape = msgspec.defstruct(
            "Line",
            [(field, Any, None) for field in self._fields.values()],
            rename=dict(zip(self._fields.values(), keys, strict=True)),
            forbid_unknown_fields=True,
            gc=False,
        )
        super().__init__(lines, msgspec.json.Decoder(shape).decode_lines(text))
        # Then every line end stands between two objects, and no line has two.
        if not len(self._records) == len(lines) == text.count("}\n{") + 1:
            raise ValueError("the objects are not one a line")

    def at(self, place: int) -> Record:
        """From its text, since a struct does not tell a null from a key that is absent."""
        number = int(self.lines[place]) - self._first_line
        return _decode_object(self._texts[number]) if number else self._first

    def names(self, chosen: pl.Series) -> Iterable[str]:
        return self._fields if chosen[0] else super().names(chosen)

    def values(self, key: str) -> list[Any] | None:
        field = self._fields.get(key)
        return list(map(attrgetter(field), self._records)) if field else None

    @cached_property
    def _texts(self) -> list[str]:
        return self._text.split("\n")


def one_a_line(text: str, lines: range, known_keys: Iterable[str]) -> Objects:
    """Raises `msgspec.DecodeError` unless each line is one object."""
    numbers = np.arange(lines.start, lines.stop, dtype=np.int64)
    first = _decode_object(text[: text.index("\n")])
    keys = list(dict.fromkeys([*first, *known_keys]))
    if len(keys) <= _MOST_SHARED_KEYS:
        with suppress(ValueError):
            return _AlikeLines(numbers, text, first, keys)
    return Objects(numbers, list(map(_decode_object, text.split("\n")[:-1])))
