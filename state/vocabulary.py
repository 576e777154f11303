"""Between ids and the small integers that index the arrays."""

from collections.abc import Callable, Iterable
from itertools import repeat

import numpy as np

from ..stream.table import IdColumn
from .compile.struct import Codes

NOBODY = 0
"""The code of every unknown id. It has no events."""


class Vocabulary:
    """The writer's only grows, but for `drop`. A reader's shares its names, up to its own size."""

    def __init__(self, names: list[str] | None = None) -> None:
        self.names = names or [""]
        """By code. An id that was dropped leaves an empty name, until the data is rebuilt."""
        self.codes = {name: code for code, name in enumerate(self.names) if name}
        self.size = len(self.names)
        self.dropped: list[int] = []

    def __len__(self) -> int:
        return self.size

    def share(self, source: "Vocabulary") -> None:
        self.names, self.codes, self.size = source.names, source.codes, source.size

    def find(self, name: str) -> int:
        code = self.codes.get(name, NOBODY)
        return code if code < self.size else NOBODY

    def add(self, name: str) -> int:
        code = self.codes.get(name)
        if code is None:
            code = self.codes[name] = self.size
            self.names.append(name)
            self.size = code + 1
        return code

    def drop(self, codes: Iterable[int]) -> None:
        for code in codes:
            if self.codes.pop(self.names[code], None):
                self.names[code] = ""
                self.dropped.append(code)

    def trim(self, first: int) -> None:
        """Take back the dropped codes at the end, from `first` on."""
        while self.size > first and not self.names[-1]:
            self.size -= 1
            del self.names[-1], self.dropped[-1]

    def unshare(self) -> None:
        """Leave the present names to the readers that have them."""
        self.names, self.codes = self.names.copy(), self.codes.copy()

    def find_column(self, ids: IdColumn) -> Codes:
        return self._translate(ids, self.find)

    def add_column(self, ids: IdColumn) -> Codes:
        return self._translate(ids, self.add)

    def add_list(self, names: list[str]) -> Codes:
        for name in dict.fromkeys(names):
            self.add(name)
        return np.fromiter(map(self.codes.__getitem__, names), np.uint32, len(names))

    def column(self, codes: Codes) -> IdColumn:
        """The ids of these codes. It holds no other names, which may be forgotten later."""
        column = IdColumn.of(codes)
        return IdColumn(column.codes, [self.names[int(code)] for code in column.names])

    def _translate(self, ids: IdColumn, code_of: Callable[[str], int]) -> Codes:
        # A slice of a table keeps all of the table's names; only those that it uses may be added.
        is_used = np.zeros(len(ids.names), np.bool_)
        is_used[ids.codes] = True
        used = np.flatnonzero(is_used)
        codes = np.empty(len(ids.names), np.uint32)
        names = list(map(ids.names.__getitem__, used.tolist()))
        known = np.fromiter(map(self.codes.get, names, repeat(self.size)), np.uint32, len(names))
        for place in np.flatnonzero(known >= self.size).tolist():
            known[place] = code_of(names[place])
        codes[used] = known
        return codes[ids.codes]
