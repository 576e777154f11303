"""Between ids and the small integers that index the arrays."""

from collections.abc import Callable

import numpy as np

from ..stream.table import IdColumn
from .compile.struct import Codes

NOBODY = 0
"""The code of every unknown id. It has no ratings, except while it stands for a visitor."""


class Vocabulary:
    def __init__(self, names: list[str] | None = None) -> None:
        self.names = names or [""]
        """By code. An id that was dropped leaves an empty name, and its code is not used again."""
        self.codes = {name: code for code, name in enumerate(self.names) if name}

    def __len__(self) -> int:
        return len(self.names)

    def find(self, name: str) -> int:
        return self.codes.get(name, NOBODY)

    def add(self, name: str) -> int:
        code = self.codes.get(name)
        if code is None:
            code = self.codes[name] = len(self.names)
            self.names.append(name)
        return code

    def drop(self, name: str) -> None:
        self.names[self.codes.pop(name)] = ""

    def find_column(self, ids: IdColumn) -> Codes:
        return self._translate(ids, self.find)

    def add_column(self, ids: IdColumn) -> Codes:
        return self._translate(ids, self.add)

    def add_list(self, names: list[str]) -> Codes:
        for name in dict.fromkeys(names):
            self.add(name)
        return np.fromiter(map(self.codes.__getitem__, names), np.uint32, len(names))

    @staticmethod
    def _translate(ids: IdColumn, code_of: Callable[[str], int]) -> Codes:
        # A slice of a table keeps all of the table's names; only those that it uses may be added.
        is_used = np.zeros(len(ids.names), np.bool_)
        is_used[ids.codes] = True
        used = np.flatnonzero(is_used)
        codes = np.empty(len(ids.names), np.uint32)
        codes[used] = [code_of(ids.names[code]) for code in used.tolist()]
        return codes[ids.codes]
