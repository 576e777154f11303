"""Counting, for each of many numbers, the others that lie within a distance of it."""

import math

import numpy as np

from ..compile.jit import inlined, inner
from ..compile.struct import Floats, Struct, Values

# Up to here comparing every pair, eight at a time, beats bucketing.
_FEW = 160
BLOCK = 32


class Buckets(Struct):
    ends: Values
    lowest: Floats
    highest: Floats
    ordered: Floats

    def resize(self, numbers: int) -> None:
        self.allocate(numbers + 2, "ends", "lowest", "highest", "ordered")


@inlined
def padded(buffer: Floats, size: int) -> Floats:
    """The first numbers, and after them some that are near to none, up to whole blocks.

    A vector loop over them then has no remainder, which would cost more than the rest.
    """
    for k in range(BLOCK):
        buffer[np.uint64(size + k)] = math.inf
    return buffer[: (size + BLOCK - 1) // BLOCK * BLOCK]


@inlined
def count_near(numbers: Floats, centre: float, distance: float) -> int:
    """How many of the `padded` numbers, besides `centre`, are less than `distance` from it."""
    count = 0
    for k in range(len(numbers) // BLOCK * BLOCK):  # Shows the compiler that none is left over.
        count += abs(numbers[k] - centre) < distance
    return max(count - 1, 0)


@inner
def count_all_near(numbers: Floats, distance: float, counts: Values, buckets: Buckets) -> None:
    """`count_near` for as many of `numbers` as there are `counts`, in linear time."""
    size = len(counts)
    if size <= _FEW:
        for k in range(size):
            counts[k] = count_near(numbers, numbers[k], distance)
        return
    low = high = numbers[0]
    for k in range(size):
        low, high = min(low, numbers[k]), max(high, numbers[k])
    density = (size - 1) / max(high - low, 1e-6)

    ends, lowest, highest, ordered = buckets.ends, buckets.lowest, buckets.highest, buckets.ordered
    for bucket in range(size + 2):
        ends[bucket], lowest[bucket], highest[bucket] = 0, high, low
    for k in range(size):
        ends[_bucket(numbers[k], low, density, size) + 2] += 1
    for bucket in range(size + 1):
        ends[bucket + 1] += ends[bucket]
    for k in range(size):
        number = numbers[k]
        bucket = _bucket(number, low, density, size)
        ordered[ends[bucket + 1]] = number
        ends[bucket + 1] += 1
        lowest[bucket], highest[bucket] = min(lowest[bucket], number), max(highest[bucket], number)

    for k in range(size):
        top, bottom = numbers[k] + distance, numbers[k] - distance
        below_top = _count_below(buckets, _bucket(top, low, density, size), top)
        below_bottom = _count_below(buckets, _bucket(bottom, low, density, size), bottom)
        counts[k] = max(below_top - below_bottom - 1, 0)


@inlined
def _bucket(number: float, low: float, density: float, size: int) -> int:
    return int(min(max((number - low) * density, 0.0), size - 1.0))


@inlined
def _count_below(buckets: Buckets, bucket: int, limit: float) -> int:
    first, end = buckets.ends[bucket], buckets.ends[bucket + 1]
    above_all = limit > buckets.highest[bucket]
    count = int(first + above_all * (end - first))
    # A bucket of equal numbers, however full, is settled without reading it.
    if (limit > buckets.lowest[bucket]) & (not above_all):
        for place in range(first, end):
            count += buckets.ordered[place] < limit
    return count
