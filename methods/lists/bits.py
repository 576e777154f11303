"""Counting, over many sets of up to 32 members, how often each member occurs."""

import numpy as np

from ...state.compile.jit import inlined
from ...state.compile.struct import Values

MEMBERS = 32
_BITS = (1 << np.arange(MEMBERS)).astype(np.uint32)


@inlined
def count_bits(bits: int, counts: Values, row: int) -> None:
    """Add each of the set's bits to its count, in this row of `MEMBERS` counts."""
    first, low_bits = np.uint32(row * MEMBERS), np.uint32(bits)
    for bit in range(MEMBERS):
        counts[first + bit] += (low_bits & _BITS[bit]) != 0
