"""Sixteen single-precision numbers that a kernel holds in registers and works on at once.

In Python they are a numpy array. In a kernel they have `+`, `*` and `/`, among themselves or with
a number on the right, and the functions here. numba vectorises only along a loop, and not across
the row of sums that one step of a loop adds to.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from .struct import Singles

LANES = 16
Lanes = Singles


def lanes_at(array: Singles, start: int) -> Lanes:
    return array[start : start + LANES].copy()


def put_lanes(array: Singles, start: int, lanes: Lanes) -> None:
    array[start : start + LANES] = lanes


def larger(lanes: Lanes, others: Lanes | float) -> Lanes:
    return np.maximum(lanes, others, dtype=np.float32)


def lane_sum(lanes: Lanes) -> float:
    return float(lanes.sum())


class _LanesType(types.Type):  # type: ignore[misc]
    pass


_TYPE, _VECTOR = _LanesType("lanes"), ir.VectorType(ir.FloatType(), LANES)
_MAY_FUSE = ("contract",)


@register_model(_LanesType)
class _Model(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, lanes_type: _LanesType) -> None:
        super().__init__(manager, lanes_type, _VECTOR)


def _is_singles(array: Any) -> bool:
    return bool(array.dtype == types.float32 and array.layout == "C")


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, args[0])
    start = context.cast(builder, args[1], signature.args[1], types.intp)
    if context.enable_boundscheck:
        for index in start, builder.add(start, start.type(LANES - 1)):
            cgutils.do_boundscheck(context, builder, index, array.nitems)
    return builder.bitcast(builder.gep(array.data, [start]), _VECTOR.as_pointer())


def _load(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return builder.load(_address(context, builder, signature, args), align=4)


def _store(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    builder.store(args[2], _address(context, builder, signature, args), align=4)
    return context.get_dummy_value()


def _sum(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    kind = ir.FunctionType(ir.FloatType(), [ir.FloatType(), _VECTOR])
    name = f"llvm.vector.reduce.fadd.v{LANES}f32"
    reduce = cgutils.get_or_insert_function(builder.module, kind, name)
    return builder.call(reduce, [ir.FloatType()(-0.0), args[0]], fastmath=("reassoc",))


def _in_every_lane(context: Any, builder: Any, number: Any, number_type: Any) -> Any:
    single = context.cast(builder, number, number_type, types.float32)
    first = builder.insert_element(_VECTOR(ir.Undefined), single, cgutils.int32_t(0))
    return builder.shuffle_vector(first, first, ir.VectorType(cgutils.int32_t, LANES)(None))


def _define(function: Callable[..., Any], build: Callable[[Any, Any, Any], Any]) -> None:
    """A function of lanes, and of other lanes or a number."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        lanes, others = args
        if signature.args[1] != _TYPE:
            others = _in_every_lane(context, builder, others, signature.args[1])
        return build(builder, lanes, others)

    type_callable(function)(lambda context: lambda lanes, others: _TYPE if lanes == _TYPE else None)
    lower_builtin(function, _LanesType, types.Any)(lower)


type_callable(lanes_at)(lambda _: lambda array, start: _TYPE if _is_singles(array) else None)
type_callable(put_lanes)(
    lambda _: lambda array, start, lanes: types.none if _is_singles(array) else None
)
type_callable(lane_sum)(lambda _: lambda lanes: types.float32)
lower_builtin(lanes_at, types.Array, types.Integer)(_load)
lower_builtin(put_lanes, types.Array, types.Integer, _LanesType)(_store)
lower_builtin(lane_sum, _LanesType)(_sum)
_define(operator.add, lambda builder, a, b: builder.fadd(a, b, flags=_MAY_FUSE))
_define(operator.iadd, lambda builder, a, b: builder.fadd(a, b, flags=_MAY_FUSE))
_define(operator.mul, lambda builder, a, b: builder.fmul(a, b, flags=_MAY_FUSE))
_define(operator.truediv, lambda builder, a, b: builder.fdiv(a, b))
_define(larger, lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
