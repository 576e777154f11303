"""Numbering the users or the items that a query meets, so that its sums lie close together."""

import numpy as np
from numpy.typing import NDArray

from ....state.compile.jit import inlined, inner
from ....state.compile.struct import Codes, Struct

Locals = NDArray[np.uint16]

MOST_ITEMS = 2**15
"""More than the items that one query can meet."""


class LocalIds(Struct):
    """Local ids run from 1, in the order of meeting. 0 stands for all that were not met."""

    size: int
    """The next local id."""
    code: Codes
    """By local id: the state's code."""
    local: Locals
    """By the state's code."""

    def __init__(self, most: int) -> None:
        self.allocate(most + 2, "code")

    def resize(self, codes: int) -> None:
        self.allocate(codes, "local")


@inner
def clear_ids(ids: LocalIds) -> None:
    local = ids.local
    for code in ids.code[: ids.size]:
        local[code] = 0
    ids.size = 1


@inlined
def local_id(ids: LocalIds, code: int) -> int:
    """It is given one if it has none yet."""
    local, ids.size = assign(ids.local, ids.code, ids.size, code)
    return int(local)


@inlined
def assign(local_of: Locals, code_of: Codes, size: int, code: int) -> tuple[np.uint32, int]:
    """`local_id` for a hot loop, which keeps `size` in a variable. Also returns the new size."""
    known = local_of[np.uint64(code)]
    is_new = known == 0
    # A product, since the compiler would make a branch of a choice, and it is often mispredicted.
    local = np.uint32(known | size * is_new)
    local_of[np.uint64(code)], code_of[np.uint64(size)] = local, code
    return local, size + is_new
