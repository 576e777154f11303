"""A logarithm and its inverse that a loop can take of many numbers at once.

The C library's prevent that, and a list takes thousands of them.
"""

import math

import numpy as np

from ....state.compile.jit import inlined

_MANTISSA_BITS, _EXPONENT_BIAS = 23, 127
_ROOT_HALF_BITS = int(np.float32(math.sqrt(0.5)).view(np.int32))
_LOG_2 = np.float32(math.log(2))
_SERIES = tuple(np.float32(2 / power) for power in (1, 3, 5, 7))
_INVERSES = tuple(np.float32(1 / power) for power in (5, 4, 3, 2, 1))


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


@inlined
def quick_exp(number: np.float32) -> np.float32:
    """Of a number up to 0, to about five digits. Below -80 it is that of -80."""
    # exp(number) = 2^whole x exp(rest), where the rest lies within log(2) / 2 of 0.
    number = max(number, np.float32(-80))
    whole = np.int32(number / _LOG_2 - np.float32(0.5))
    rest, series = np.float32(number - np.float32(whole) * _LOG_2), np.float32(1)
    for inverse in _INVERSES:
        series = np.float32(1) + series * rest * inverse
    return np.float32(
        series * np.int32((whole + _EXPONENT_BIAS) << _MANTISSA_BITS).view(np.float32)
    )
