"""Between ids and the small integers that index the arrays."""

import copy
from array import array
from collections.abc import Callable, Iterable
from itertools import compress, repeat
from operator import not_
from typing import Self

import numpy as np

from ...stream.table import IdColumn
from ..compile.struct import Codes
from .blocks import BLOCK, Blocks

NOBODY = 0
"""The code of every unknown id. It has no events."""


class Vocabulary(Blocks):
    """A reader's shares the writer's names, up to its own size."""

    def __init__(self, names: list[str] | None = None) -> None:
        super().__init__()
        self.names = names or [""]
        """By code. An id that was dropped leaves an empty name."""
        self.codes = {name: code for code, name in enumerate(self.names) if name}
        self.size = len(self.names)
        self.new = array("I", self.codes.values())
        """The codes that the write under way has given out."""
        self.hashed = 0
        """How many of those `Data.resize` has seen to."""
        self.free_dropped_codes()

    def __len__(self) -> int:
        return self.size

    def share(self, source: "Vocabulary") -> None:
        self.names, self.codes, self.size = source.names, source.codes, source.size

    def find(self, name: str) -> int:
        code = self.codes.get(name, NOBODY)
        return code if code < self.size else NOBODY

    def add(self, name: str) -> int:
        if name not in self.codes:
            self._add_new([name])
        return self.codes[name]

    def _add_new(self, names: list[str]) -> None:
        codes = [self.free.pop() for _ in range(min(len(names), len(self.free)))]
        for code, name in zip(codes, names, strict=False):
            self.names[code] = name
            self.rewritten.add(code // BLOCK)
        self.names += names[len(codes) :]
        codes += range(self.size, len(self.names))
        self.codes.update(zip(names, codes, strict=True))
        self.new.extend(codes)
        self.size = len(self.names)

    def drop(self, codes: Iterable[int]) -> None:
        for code in codes:
            self.codes.pop(self.names[code], None)
            self.names[code] = ""
            self.rewritten.add(code // BLOCK)

    def free_dropped_codes(self) -> None:
        """Give them to new ids. No workspace that knew the old ones may be used again."""
        self.free = list(compress(range(self.size), map(not_, self.names)))[:NOBODY:-1]

    def copy(self) -> Self:
        """One that leaves the present names to the readers that have them."""
        new = copy.copy(self)
        new.names, new.codes = self.names.copy(), self.codes.copy()
        return new

    def find_column(self, ids: IdColumn) -> Codes:
        return _translated(ids, self._find_all)

    def add_column(self, ids: IdColumn) -> Codes:
        return _translated(ids, self._add_distinct)

    def column(self, codes: Codes) -> IdColumn:
        """The ids of these codes. It holds no other names, which may be forgotten later."""
        column = IdColumn.of(codes)
        return IdColumn(column.codes, [self.names[int(code)] for code in column.names])

    def _find_all(self, names: list[str]) -> Codes:
        codes = np.fromiter(map(self.codes.get, names, repeat(NOBODY)), np.uint32, len(names))
        codes[codes >= self.size] = NOBODY
        return codes

    def _add_distinct(self, names: list[str]) -> Codes:
        codes = self._find_all(names)
        unknown = np.flatnonzero(codes == NOBODY)
        self._add_new(list(map(names.__getitem__, unknown.tolist())))
        codes[unknown] = self.new[len(self.new) - len(unknown) :]
        return codes


def _translated(ids: IdColumn, codes_of: Callable[[list[str]], Codes]) -> Codes:
    # A slice of a table keeps all of the table's names; only those that it uses may be added.
    is_used = np.zeros(len(ids.names), np.bool_)
    is_used[ids.codes] = True
    used = np.flatnonzero(is_used)
    codes = np.empty(len(ids.names), np.uint32)
    codes[used] = codes_of(list(map(ids.names.__getitem__, used.tolist())))
    return codes[ids.codes]
