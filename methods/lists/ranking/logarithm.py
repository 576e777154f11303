"""A logarithm that a loop can take of many numbers at once, which the C library's prevents."""

import math

import numpy as np

from ....state.compile.jit import inlined

_MANTISSA_BITS = 23
_ROOT_HALF_BITS = int(np.float32(math.sqrt(0.5)).view(np.int32))
_LOG_2 = np.float32(math.log(2))
_SERIES = tuple(np.float32(2 / power) for power in (1, 3, 5, 7))


@inlined
def quick_log(number: np.float32) -> np.float32:
    """Of a finite number above 0, in single precision."""
    # number = 2^exponent x rest, where the rest lies between the roots of 1/2 and of 2.
    bits = np.float32(number).view(np.int32)
    exponent = np.int32(np.int32(bits - _ROOT_HALF_BITS) >> _MANTISSA_BITS)
    rest = np.int32(bits - (exponent << _MANTISSA_BITS)).view(np.float32)
    # log(rest) = 2 (z + z^3/3 + z^5/5 + ...)
    z = (rest - np.float32(1)) / (rest + np.float32(1))
    first, third, fifth, seventh = _SERIES
    series = z * (first + z * z * (third + z * z * (fifth + z * z * seventh)))
    return np.float32(np.float32(exponent) * _LOG_2 + series)
