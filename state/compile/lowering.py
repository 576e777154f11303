"""Shorter ways to LLVM code for what kernels do on nearly every line."""

import operator
from typing import Any

from numba import types
from numba.core.lowering import Lower
from numba.cpython.builtins import do_minmax
from numba.extending import lower_builtin, type_callable


class KernelLowering(Lower):  # type: ignore[misc]
    """It reaches an element of a flat array in a few instructions, where numba writes fifty."""

    def lower_getitem(self, wanted: Any, step: Any, array: Any, index: Any, signature: Any) -> Any:
        if not self._is_plain(array, index):
            return super().lower_getitem(wanted, step, array, index, signature)
        element = self.builder.load(self._address(array, index))
        return self.context.cast(self.builder, element, self.typeof(array.name).dtype, wanted)

    def lower_setitem(self, array: Any, index: Any, value: Any, signature: Any) -> None:
        if not self._is_plain(array, index):
            super().lower_setitem(array, index, value, signature)
            return
        element = self._cast_var(value, self.typeof(array.name).dtype)
        self.builder.store(element, self._address(array, index))

    def getvar(self, name: str) -> Any:
        """numba makes room for the variables that it deletes, and kernels delete none."""
        self._alloca_var(name, self.typeof(name))
        return super().getvar(name)

    def _is_plain(self, array: Any, index: Any) -> bool:
        kind = self.typeof(array.name)
        return (
            isinstance(kind, types.Array)
            and (kind.ndim, kind.layout, kind.aligned) == (1, "C", True)
            and isinstance(kind.dtype, types.Number)
            and isinstance(self.typeof(index.name), types.Integer)
            and not self.context.enable_boundscheck
        )

    def _address(self, array: Any, index: Any) -> Any:
        builder, parts = self.builder, self.loadvar(array.name)
        position_of = self.context.data_model_manager[self.typeof(array.name)].get_field_position
        place = self._cast_var(index, types.intp)
        if self.typeof(index.name).signed:
            length = builder.extract_value(parts, [position_of("shape"), 0])
            is_from_end = builder.icmp_signed("<", place, place.type(0))
            place = builder.select(is_from_end, builder.add(place, length), place)
        return builder.gep(builder.extract_value(parts, position_of("data")), [place])


def _smaller() -> None: ...


def _larger() -> None: ...


def _whole() -> None: ...


STAND_INS = {("min", 2): _smaller, ("max", 2): _larger, ("int", 1): _whole}
"""By builtin and number of arguments. numba would compile a function for every mix of types."""


def _type_of_extreme(context: Any) -> Any:
    return lambda first, second: context.unify_types(*map(types.unliteral, (first, second)))


def _type_of_whole(context: Any) -> Any:
    return lambda kind: types.unliteral(kind) if isinstance(kind, types.Integer) else types.intp


def _lower_extreme(comparison: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return do_minmax(context, builder, signature.args, args, comparison)

    return lower


def _lower_whole(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return context.cast(builder, args[0], signature.args[0], signature.return_type)


for _extreme, _comparison in (_smaller, operator.lt), (_larger, operator.gt):
    type_callable(_extreme)(_type_of_extreme)
    lower_builtin(_extreme, types.Any, types.Any)(_lower_extreme(_comparison))
type_callable(_whole)(_type_of_whole)
lower_builtin(_whole, types.Any)(_lower_whole)
