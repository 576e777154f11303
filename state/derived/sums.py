"""How a row holds the six sums of each partner: n, x, y, xx, yy and xy, x being the row's own.

Stars and half stars are small multiples of one step. Counted in that step, three sums fit in a
64-bit word, so a partner takes two words and an update two additions. A row whose sums could
outgrow that has a step of 0, and six words a partner. Both forms are exact.
"""

import numpy as np

from ..compile.jit import inlined
from ..compile.struct import Ints
from ..tables.pairs import Pairs

PACKED, WIDE = 2, 6
_BITS = 21
_MASK = (1 << _BITS) - 1

RowSums = tuple[Ints, int]
"""A row's words and its step."""
Sums = tuple[float, float, float, float, float, float]
"""In hundredths."""


@inlined
def step_for(ratings: Pairs, size: int) -> int:
    """The step for the row of an owner with this many ratings."""
    step = max(ratings.step, 1)
    most = max(ratings.highest // step, 1)
    return step if ratings.lowest >= 0 and int(size) * most * most <= _MASK else 0


@inlined
def words_for(step: int) -> int:
    return PACKED if step else WIDE


@inlined
def reciprocal_of(step: int) -> int:
    """Multiplying a multiple of the step by this and dropping 32 bits divides it by the step."""
    return (1 << 32) // step + 1 if step else 0


@inlined
def in_steps(value: int, reciprocal: int) -> int:
    return (value * reciprocal) >> 32


@inlined
def accumulate(words: Ints, reciprocal: int, slot: int, sign: int, x: int, y: int) -> None:
    if reciprocal:
        x, y = in_steps(x, reciprocal), in_steps(y, reciprocal)
        words[np.uint64(2 * slot)] += sign * (1 + (x << _BITS) + (y << 2 * _BITS))
        words[np.uint64(2 * slot + 1)] += sign * (x * x + (y * y << _BITS) + (x * y << 2 * _BITS))
    else:
        for field, term in enumerate((1, x, y, x * x, y * y, x * y)):
            words[np.uint64(WIDE * slot + field)] += sign * term


@inlined
def level_word(y: int) -> int:
    """n, y and yy, in steps. Ratings that share an x, their level, are added up one word each."""
    return 1 + (y << _BITS) + (y * y << 2 * _BITS)


@inlined
def add_level(words: Ints, x: int, by_slot: Ints) -> None:
    """Add each slot's sum of `level_word`s to a packed row."""
    for slot in range(len(by_slot)):
        n, y, yy = by_slot[slot] & _MASK, by_slot[slot] >> _BITS & _MASK, by_slot[slot] >> 2 * _BITS
        words[2 * slot] += n + (n * x << _BITS) + (y << 2 * _BITS)
        words[2 * slot + 1] += n * x * x + (yy << _BITS) + (x * y << 2 * _BITS)


@inlined
def overlap_at(sums: RowSums, slot: int) -> int:
    words, step = sums
    return int(words[np.uint64(2 * slot)] & _MASK if step else words[np.uint64(WIDE * slot)])


@inlined
def sums_at(sums: RowSums, slot: int) -> Sums:
    words, step = sums
    return packed_sums_at(words, step, slot) if step else wide_sums_at(words, slot)


@inlined
def packed_sums_at(words: Ints, step: int, slot: int) -> Sums:
    plain, products = words[2 * slot], words[2 * slot + 1]
    unit = float(step)
    return (
        float(plain & _MASK),
        unit * (plain >> _BITS & _MASK),
        unit * (plain >> 2 * _BITS),
        unit * unit * (products & _MASK),
        unit * unit * (products >> _BITS & _MASK),
        unit * unit * (products >> 2 * _BITS),
    )


@inlined
def wide_sums_at(words: Ints, slot: int) -> Sums:
    at = WIDE * slot
    n, x, y = float(words[at]), float(words[at + 1]), float(words[at + 2])
    return n, x, y, float(words[at + 3]), float(words[at + 4]), float(words[at + 5])
