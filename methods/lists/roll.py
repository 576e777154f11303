"""Numbering the users or the items that a query meets, so that its sums lie close together."""

import numpy as np
from numpy.typing import NDArray

from ...state.compile.jit import inlined, inner
from ...state.compile.struct import Codes, Struct

Slots = NDArray[np.uint16]


class Roll(Struct):
    """Numbers users from 1 on."""

    size: int
    """The next number."""
    user: Codes
    number_of: Slots
    """By user; 0 for one who was not met."""

    def __init__(self, most: int) -> None:
        self.allocate(most + 2, "user")

    def resize(self, users: int) -> None:
        self.allocate(users, "number_of")


@inner
def clear_roll(roll: Roll) -> None:
    for number in range(roll.size):
        roll.number_of[roll.user[number]] = 0
    roll.size = 1


@inlined
def enrol(number_of: Slots, met: Codes, size: int, code: int) -> tuple[np.uint32, int]:
    """The code's number, and the next free one. A hot loop keeps `size` in a variable."""
    known = number_of[np.uint64(code)]
    is_new = known == 0
    # A product, since the compiler would make a branch of a choice, and it is often mispredicted.
    number = np.uint32(known | size * is_new)
    number_of[np.uint64(code)], met[np.uint64(size)] = number, code
    return number, size + is_new
