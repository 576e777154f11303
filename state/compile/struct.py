"""Python objects whose fields kernels can use.

A `Struct` reaches a kernel as one pointer to a table of its fields, however many arrays it holds.
That keeps calls quick and argument lists short, and costs no reference counting. Python owns the
arrays: it allocates and replaces them, and a kernel must not return a view of one.

With numba's own StructRef, a small function that reads two arrays takes 10 ns a call instead of 3,
and each class's constructor and accessors must be compiled before Python can use them.
"""

import copy
import ctypes
import inspect
import logging
import mmap
from contextlib import suppress
from operator import attrgetter
from typing import Any, ClassVar, Self, TypeVar, get_args, get_type_hints

import numpy as np
from llvmlite import ir
from numba import from_dtype, types
from numba.core import cgutils
from numba.core.imputils import lower_getattr_generic, lower_setattr_generic
from numba.core.typing.templates import AttributeTemplate, infer_getattr
from numba.extending import NativeValue, models, register_model, unbox
from numba.np.numpy_support import as_dtype
from numpy.typing import NDArray

from .fingerprint import fingerprint

# Unsigned, so that indexing with them needs no check for negative values.
Codes = NDArray[np.uint32]
Values = NDArray[np.int32]
Ints = NDArray[np.int64]
Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
Flags = NDArray[np.uint8]

_STRETCH = 1 << 18
LINE_BYTES = 64
"""Of a line of the processor's cache."""
_LEAST_MAPPED = 1 << 20
_C_TYPES = {types.float64: ctypes.c_double}

Scalar = TypeVar("Scalar", bound=np.generic)


class Struct:
    """Fields annotated `int`, `float`, a flat `NDArray[...]` or a `Struct` are seen by kernels.

    Numbers start at zero and arrays empty. Kernels can set numbers and the arrays' elements.
    """

    _numba_type_: ClassVar["_StructType"]
    _empty_arrays: ClassVar[dict[str, NDArray[Any]]]
    _numbers_type: ClassVar[type[ctypes.Structure]]

    def __init_subclass__(cls, like_parent: bool = False) -> None:
        """Kernels take one that is `like_parent` for its parent, and are not compiled again."""
        if like_parent:
            return
        fields: dict[str, tuple[int, Any]] = {}
        for name, hint in get_type_hints(cls).items():
            if (field_type := _field_type(hint)) is not None:
                slot = 2 * len(fields)
                fields[name] = slot, field_type
                kind = _number if hint in (int, float) else _Reference
                setattr(cls, name, kind(name, slot, field_type))
        cls._numba_type_ = _StructType(cls, fields)
        kinds = {name: _C_TYPES.get(kind, ctypes.c_int64) for name, (_, kind) in fields.items()}
        words = [word for pair in kinds.items() for word in (pair, ("", ctypes.c_int64))]
        cls._numbers_type = type("Numbers", (ctypes.Structure,), {"_fields_": words})
        cls._empty_arrays = {
            name: np.empty(0, as_dtype(field_type.dtype))
            for name, (_, field_type) in fields.items()
            if isinstance(field_type, types.Array)
        }

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        self = super().__new__(cls)
        table = np.zeros(2 * len(cls._numba_type_.fields), np.int64)
        vars(self).update(cls._empty_arrays, _numbers=cls._numbers_type.from_buffer(table.data))
        vars(self).update(_address=table.ctypes.data, _int64=table.data)
        return self

    def grow(self, length: int, *names: str, fill: float = 0) -> None:
        """Lengthen the named arrays, keeping what they hold."""
        for name in names:
            if len(old := getattr(self, name)) != length:
                setattr(self, name, lengthened(old, length, fill))

    def duplicate(self) -> Self:
        """A copy of all that kernels see, to any depth, and of nothing else."""
        new = type(self).__new__(type(self))
        for name in self._numba_type_.fields:
            value = getattr(self, name)
            if isinstance(value, Struct):
                setattr(new, name, value.duplicate())
            elif not isinstance(value, _Reference):  # That is a struct which was never set.
                setattr(new, name, copy.copy(value))
        return new

    def allocate(self, length: int, *names: str) -> None:
        """Replace the named arrays with zeros."""
        for name in names:
            setattr(self, name, zeros(length, getattr(self, name).dtype))


def lengthened(old: NDArray[Scalar], length: int, fill: float = 0) -> NDArray[Scalar]:
    """A longer copy. Stretches of zeros are not written, so that they take no memory."""
    new = zeros(length, old.dtype)
    if fill:
        new[:] = fill
    for start in range(0, len(old), _STRETCH):
        stretch = old[start : start + _STRETCH]
        if fill or stretch.any():
            new[start : start + len(stretch)] = stretch
    return new


def zeros(length: int, dtype: np.dtype[Scalar]) -> NDArray[Scalar]:
    """A large one takes memory only as it is written to, and gives it back when it is freed.

    numpy's own come from the C heap up to 32 MB, which does neither. Each starts on a line of the
    processor's cache, so that no vector read from it spans two.
    """
    size = length * dtype.itemsize
    if size < _LEAST_MAPPED:
        padded = np.zeros(size + LINE_BYTES, np.uint8)
        return np.frombuffer(padded, dtype, length, -padded.ctypes.data % LINE_BYTES)
    try:
        pages = mmap.mmap(-1, size, access=mmap.ACCESS_COPY)
    except OSError as error:
        raise MemoryError(f"no room for {size:,} bytes") from error
    with suppress(AttributeError, OSError):  # Only some systems have huge pages.
        pages.madvise(mmap.MADV_HUGEPAGE)
    return np.frombuffer(pages, dtype, length)


def reserved(length: int, dtype: type[Scalar]) -> NDArray[Scalar]:
    """`zeros`, for a cache: far fewer of them, where there is not the memory."""
    try:
        return zeros(length, np.dtype(dtype))
    except MemoryError as error:
        if not length:
            raise
        logging.getLogger("trustream").warning("The cache is cut, as there is %s.", error)
        return reserved(length // 16, dtype)


_CLASSES: dict[str, type] = {}


def _field_type(hint: Any) -> Any:
    if hint in (int, float):
        return types.int64 if hint is int else types.float64
    if getattr(hint, "__name__", "") in ("ndarray", "NDArray") and get_args(hint):
        dtype = get_args(hint)[-1]
        return types.Array(from_dtype(np.dtype((get_args(dtype) or [dtype])[0])), 1, "C")
    return getattr(hint, "_numba_type_", None)


def _number(name: str, slot: int, field_type: Any) -> property:
    """Reading it runs no Python: a small write reads over a dozen."""
    convert = int if field_type is types.int64 else float

    def write(struct: Any, value: float) -> None:
        setattr(struct._numbers, name, convert(value))

    return property(attrgetter(f"_numbers.{name}"), write)


class _Reference:
    """Having no `__get__`, it leaves reading to the instance's dictionary."""

    def __init__(self, name: str, slot: int, field_type: Any) -> None:
        self.name, self.slot = name, slot
        self.dtype = as_dtype(field_type.dtype) if isinstance(field_type, types.Array) else None

    def __set__(self, struct: Struct, value: Any) -> None:
        fields = vars(struct)
        if self.dtype is not None:
            if value.dtype != self.dtype or not value.flags.c_contiguous:
                raise TypeError(f"{self.name} must be a contiguous {self.dtype} array")
            # No call comes between the three stores, so no interrupt can part them.
            address, length = value.ctypes.data, len(value)
            fields["_int64"][self.slot], fields["_int64"][self.slot + 1] = address, length
        else:
            fields["_int64"][self.slot] = value._address
        fields[self.name] = value


class _StructType(types.Type):  # type: ignore[misc]
    def __init__(self, python_class: type, fields: dict[str, tuple[int, Any]]) -> None:
        # A kernel may be compiled for a class that its own file does not import.
        source = fingerprint(inspect.getfile(python_class))
        super().__init__(f"{python_class.__module__}.{python_class.__name__}.{source}")
        self.fields, _CLASSES[self.name] = fields, python_class

    @property
    def python_class(self) -> type:
        """Not an attribute, since the kernel cache pickles types and outlives classes."""
        return _CLASSES[self.name]


register_model(_StructType)(models.OpaqueModel)


@infer_getattr
class _StructAttributes(AttributeTemplate):  # type: ignore[misc]
    key = _StructType

    def generic_resolve(self, struct_type: _StructType, name: str) -> Any:
        return struct_type.fields[name][1] if name in struct_type.fields else None


def _slot(builder: Any, table: Any, slot: int, value_type: Any) -> Any:
    words = builder.bitcast(table, ir.IntType(64).as_pointer())
    return builder.bitcast(cgutils.gep_inbounds(builder, words, slot), value_type.as_pointer())


def _load_fixed(builder: Any, place: Any) -> Any:
    """No kernel replaces an array or a struct, so a loop need not look one up again."""
    loaded = builder.load(place)
    loaded.set_metadata("invariant.load", builder.module.add_metadata([]))
    return loaded


def _get_field(context: Any, builder: Any, struct_type: _StructType, table: Any, name: str) -> Any:
    slot, field_type = struct_type.fields[name]
    if not isinstance(field_type, types.Array):
        place = _slot(builder, table, slot, context.get_value_type(field_type))
        is_number = isinstance(field_type, types.Number)
        return builder.load(place) if is_number else _load_fixed(builder, place)
    element, word = context.get_data_type(field_type.dtype), ir.IntType(64)
    itemsize = word(as_dtype(field_type.dtype).itemsize)
    data = _load_fixed(builder, _slot(builder, table, slot, element.as_pointer()))
    length = _load_fixed(builder, _slot(builder, table, slot + 1, word))
    position_of = context.data_model_manager[field_type].get_field_position
    array = context.get_constant_null(field_type)
    for part, value in ("data", data), ("nitems", length), ("itemsize", itemsize):
        array = builder.insert_value(array, value, position_of(part))
    for part, value in ("shape", length), ("strides", itemsize):
        array = builder.insert_value(array, value, [position_of(part), 0])
    return array


def _set_field(context: Any, builder: Any, signature: Any, args: Any, name: str) -> None:
    slot, field_type = signature.args[0].fields[name]
    if not isinstance(field_type, types.Number):
        raise TypeError(f"a kernel cannot replace {name}")
    value = context.cast(builder, args[1], signature.args[1], field_type)
    builder.store(value, _slot(builder, args[0], slot, value.type))


def _unbox(struct_type: _StructType, struct: Any, unboxer: Any) -> Any:
    address = unboxer.pyapi.object_getattr_string(struct, "_address")
    table = unboxer.pyapi.long_as_voidptr(address)
    unboxer.pyapi.decref(address)
    return NativeValue(table)


lower_getattr_generic(_StructType)(_get_field)
lower_setattr_generic(_StructType)(_set_field)
unbox(_StructType)(_unbox)
