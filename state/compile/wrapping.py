"""Multiplication that may overflow. With `*`, LLVM takes it that none does, and drops masks."""

from typing import Any

from numba import types
from numba.extending import lower_builtin, type_callable


def wrapped_product(first: int, second: int) -> int:
    """The low 64 bits, as a signed integer."""
    return (int(first) * int(second) + 2**63) % 2**64 - 2**63


def _lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    given = zip(args, signature.args, strict=True)
    return builder.mul(*(context.cast(builder, value, kind, types.int64) for value, kind in given))


type_callable(wrapped_product)(lambda context: lambda first, second: types.int64)
lower_builtin(wrapped_product, types.Integer, types.Integer)(_lower)
