"""Between ids and the small integers that index the arrays."""

from collections.abc import Callable, Iterable
from itertools import count, repeat

import numpy as np

from ...stream.table import IdColumn
from ..compile.struct import Codes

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
        codes[unknown] = np.arange(self.size, self.size + len(unknown))
        self._extend(list(map(names.__getitem__, unknown.tolist())))
        return codes

    def _extend(self, new: list[str]) -> None:
        self.names.extend(new)
        self.codes.update(zip(new, count(self.size)))
        self.size += len(new)


def _translated(ids: IdColumn, codes_of: Callable[[list[str]], Codes]) -> Codes:
    # A slice of a table keeps all of the table's names; only those that it uses may be added.
    is_used = np.zeros(len(ids.names), np.bool_)
    is_used[ids.codes] = True
    used = np.flatnonzero(is_used)
    codes = np.empty(len(ids.names), np.uint32)
    codes[used] = codes_of(list(map(ids.names.__getitem__, used.tolist())))
    return codes[ids.codes]
