"""Finding the best few of many scores, in linear time."""

import numpy as np

from ...state.compile.jit import inner
from ...state.compile.struct import Codes, Floats, Ints

# Sums in another order differ in their last bits, which must not decide a tie.
STEPS = 2**30
_PLACE_BITS = 20
_LAST_PLACE = 2**_PLACE_BITS - 1
_HALVINGS = 10
_ITEM_STEPS, _HASH_BITS, _SPARE_BITS = 2**16, 45, 18


@inner
def highest_of(scores: Floats) -> float:
    """Or 0. Floats above 0 are in the order of their bits, and a maximum of integers vectorises."""
    highest = 0
    for place in range(len(scores)):
        highest = max(highest, int(np.float64(scores[place]).view(np.int64)))
    return float(np.int64(highest).view(np.float64))


@inner
def find_best(scores: Floats, highest: float, keys: Ints, best: Codes) -> int:
    """Fill `best` with the places of the highest scores above 0, in order; returns how many.

    Scores are compared in steps of `highest / STEPS`, and of equal ones the first wins.
    """
    # Those that tie with the last of the best must stay in.
    floor = floor_of_best(scores, 0.0, highest, len(best)) - 2 * highest / STEPS
    count = places_above(scores, max(floor, 0.0), keys)
    scale = STEPS / highest if highest else 0.0
    for k in range(count):
        keys[k] = int(scores[np.uint64(keys[k])] * scale + 0.5) << _PLACE_BITS | (
            _LAST_PLACE - keys[k]
        )
    size = min(count, len(best))
    _move_highest_first(keys[:count], size)
    for place in range(size):
        key, rank = keys[place], 0
        for other in range(size):
            rank += keys[other] > key
        best[rank] = _LAST_PLACE - (key & _LAST_PLACE)
    return size


@inner
def find_best_items(items: Codes, scores: Floats, hashes: Ints, keys: Ints, best: Codes) -> int:
    """`find_best` for items in an order that means nothing: ties go by their ids' `hashes`."""
    highest = highest_of(scores)
    floor = floor_of_best(scores, 0.0, highest, len(best)) - 2 * highest / _ITEM_STEPS
    count, size = places_above(scores, max(floor, 0.0), keys), 0
    scale = _ITEM_STEPS / highest if highest else 0.0
    for k in range(count):
        # The keys of the best so far take the room of the places that have been read.
        place = keys[k]
        key = int(scores[place] * scale + 0.5) << _HASH_BITS | hashes[items[place]] >> _SPARE_BITS
        if size < len(best) or key > keys[size - 1]:
            size = min(size + 1, len(best))
            rank = size - 1
            while rank and keys[rank - 1] < key:
                keys[rank], best[rank] = keys[rank - 1], best[rank - 1]
                rank -= 1
            keys[rank], best[rank] = key, place
    return size


@inner
def floor_of_best(scores: Floats, low: float, high: float, size: int) -> float:
    """`low`, or a score that the best `size` are above and not many others. Counting vectorises."""
    above = len(scores)
    for _ in range(_HALVINGS):
        if above <= size + size // 4:
            break
        middle, count = (low + high) / 2, 0
        for place in range(len(scores)):
            count += scores[place] > middle
        low, high, above = (middle, high, count) if count >= size else (low, middle, above)
    return low


@inner
def places_above(scores: Floats, floor: float, places: Ints) -> int:
    """Returns how many there are."""
    count = 0
    for place in range(len(scores)):
        places[np.uint64(count)] = place
        count += scores[place] > floor
    return count


@inner
def lowest_of_best(keys: Ints, size: int) -> int:
    """Moves the `size` highest keys to the front, and returns the lowest of them; 0 for none."""
    _move_highest_first(keys, size)
    lowest = keys[0] if size else 0
    for key in keys[:size]:
        lowest = min(lowest, key)
    return int(lowest)


@inner
def _move_highest_first(keys: Ints, size: int) -> None:
    """Quickselect, without a branch in its loop. The keys must be distinct."""
    start, end = 0, len(keys)
    while start < size < end:
        middle = (start + end) // 2
        pivot, keys[middle], split = keys[middle], keys[end - 1], start
        for place in range(start, end - 1):
            key = keys[np.uint64(place)]
            keys[np.uint64(place)], keys[np.uint64(split)] = keys[np.uint64(split)], key
            split += key > pivot
        keys[end - 1] = keys[split]
        keys[split] = pivot
        start, end = (split + 1, end) if split < size else (start, split)
