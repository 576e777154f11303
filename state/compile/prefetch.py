"""A hint that lets a kernel wait for many memory reads at once.

Without it `predict_then_learn` takes about a tenth longer.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, type_callable
from numpy.typing import NDArray

from .jit import inlined
from .struct import LINE_BYTES, Codes


def prefetch(array: NDArray[Any], index: int) -> None:
    """Start loading `array[index]` into the processor's cache. Any index is safe."""


@inlined
def prefetch_span(array: NDArray[Any], start: int, end: int) -> None:
    for index in range(start, end, LINE_BYTES // array.itemsize):
        prefetch(array, index)
    prefetch(array, end - 1)


@inlined
def prefetch_each(array: NDArray[Any], indexes: Codes) -> None:
    """Ahead of a loop that reads these: it takes a quarter of the time when they are far apart."""
    for k in range(len(indexes)):
        prefetch(array, indexes[k])


def _lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, args[0])
    index = context.cast(builder, args[1], signature.args[1], types.intp)
    address = builder.bitcast(builder.gep(array.data, [index]), cgutils.voidptr_t)
    kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
    function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    for_reading, keep_close, as_data = map(cgutils.int32_t, (0, 3, 1))
    builder.call(function, [address, for_reading, keep_close, as_data])
    return context.get_dummy_value()


type_callable(prefetch)(lambda context: lambda array, index: types.none)
lower_builtin(prefetch, types.Array, types.Integer)(_lower)
