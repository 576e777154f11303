"""Calling Python from a kernel, by the address of a `Callback`."""

import ctypes
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import lower_builtin, type_callable

Callback = ctypes.CFUNCTYPE(ctypes.c_int64)


def call_back(address: int) -> int:
    return int(Callback(address)())


def _lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    kind = ir.FunctionType(ir.IntType(64), [])
    return builder.call(builder.inttoptr(args[0], kind.as_pointer()), [])


type_callable(call_back)(lambda context: lambda address: types.int64)
lower_builtin(call_back, types.int64)(_lower)
