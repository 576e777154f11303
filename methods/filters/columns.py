"""Attributes as columns of integers, made for those that filters name and kept up with edits.

A number's key sorts as the number does. Above all numbers come the keys of other values, which
are hashes, and above those the cells that stand for lists.
"""

import struct
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from ...state.compile.jit import brief_kernel, inlined
from ...state.compile.struct import Codes, Flags, Ints, Struct
from ...state.hashing import mix
from ...state.items.details import Details
from ...state.reading.workspace import Workspace
from ...stream.attributes import Attribute, Scalar
from ...stream.events import ITEM_FIELDS
from ...stream.values import INEXACT_FROM, shown
from ..deadline import check_deadline
from .conditions import TAGS, as_compared, suggestion

FIRST_HASH = 0x7FF0 << 48
_HASHES = 1 << 51
FIRST_LIST = FIRST_HASH + _HASHES
LAST_CELL = 2**63 - 1
MISSING = -LAST_CELL
# The kinds of value, as bits. A time is a number, and databases write booleans as 0 and 1.
_TEXT, _BOOLEAN, _ZERO_OR_ONE, _OTHER_NUMBER = 1, 2, 4, 8
_NUMBER = _ZERO_OR_ONE | _OTHER_NUMBER
_WORDS = {_TEXT: "text", _BOOLEAN: "booleans", _NUMBER: "numbers or times"}
_MIXTURES = np.arange(16)

_MOST_COLUMNS = 64
_STALE_KEPT = 4_096
_ITEMS_AT_ONCE = 2_048
_IS_ONE_VALUE, _IS_MISSING = -1, -2
_pack_float, _unpack_integer = struct.Struct("d").pack, struct.Struct("q").unpack


@dataclass(slots=True)
class _Column:
    start: int
    version: int
    """The catalogue's, which the column has reached but for the `unwritten` items."""
    unwritten: list[int]
    kinds: Flags
    """By item, the kinds of its values."""
    mixtures: Ints
    """How many items have each combination of kinds."""
    held: int = 0
    """The kinds that any item has."""


class Columns(Struct):
    """A workspace's. Item i's cell of a column is at the column's start + i."""

    cells: Ints
    marks: Ints
    """Beside a list's cell, the `marks_of` all its elements, which rule most lists out unread."""
    elements: Ints
    """For each list its length and then its keys. Its cell is `FIRST_LIST` + its place here."""
    has_lists: Flags
    """By column: whether any cell has been a list."""
    room: int
    """The length of each column."""
    used: int
    stale: int

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._forget()

    def _forget(self) -> None:
        self.room = self._workspace.room[1]
        self._columns: dict[str, _Column] = {}
        self.allocate(0, "cells", "marks", "elements", "has_lists")
        self.used = self.stale = 0

    def tidy(self) -> None:
        """Call it before a query takes any column's start."""
        is_wasteful = 2 * self.stale > self.used + _STALE_KEPT or len(self._columns) > _MOST_COLUMNS
        if is_wasteful or self.room != self._workspace.room[1]:
            self._forget()

    def start_of(self, name: str) -> int:
        """Costs the items edited since the column was last used: all of them, at first."""
        catalogue = self._workspace.catalogue
        if (column := self._columns.get(name)) is None:
            kinds, mixtures = np.zeros(self.room, np.uint8), np.zeros_like(_MIXTURES)
            described = list(catalogue.details)
            column = _Column(len(self.cells), catalogue.version, described, kinds, mixtures)
            self.grow(len(self.cells) + self.room, "cells", fill=MISSING)
            self.grow(len(self.cells), "marks")
            self.grow(len(self._columns) + 1, "has_lists")
            self._columns[name] = column
        elif column.version != catalogue.version:
            column.unwritten += catalogue.changed_since(column.version)
            column.version = catalogue.version
        while column.unwritten:
            check_deadline()
            self._write(name, column, column.unwritten[-_ITEMS_AT_ONCE:])
            del column.unwritten[-_ITEMS_AT_ONCE:]
        return column.start

    def require_kind(self, name: str, operands: Sequence[Scalar]) -> None:
        """After `start_of`. A test that no value could pass is a mistake, not an empty shelf."""
        held = self._columns[name].held
        if held and operands and not any(_fits(operand, held) for operand in operands):
            kinds = ", and ".join(word for kind, word in _WORDS.items() if held & kind)
            raise ValueError(
                f"where: {shown(name)} holds {kinds}, so {shown(operands[0])} can match no item"
            )

    def _write(self, name: str, column: _Column, items: list[int]) -> None:
        catalogue, sizes, keys, kinds = self._workspace.catalogue, [], [], []
        items = list(dict.fromkeys(items))
        for item in items:
            value = attribute_of(catalogue[item], name)
            if value is None:
                sizes.append(_IS_MISSING)
                kinds.append(0)
            elif isinstance(value, tuple) or _is_long(value):
                values = [as_compared(name, element) for element in elements_of(value)]
                elements = _keys_of_list(values)
                sizes.append(len(elements))
                keys += elements
                kinds.append(sum(set(map(_kind_of, values))))
            else:
                sizes.append(_IS_ONE_VALUE)
                keys.append(key_of(value := as_compared(name, value)))
                kinds.append(_kind_of(value))
        column.mixtures += np.bincount(kinds, minlength=len(_MIXTURES))
        column.mixtures -= np.bincount(column.kinds[items], minlength=len(_MIXTURES))
        column.kinds[items] = kinds
        column.held = int(np.bitwise_or.reduce(_MIXTURES[column.mixtures > 0]))
        if (needed := self.used + len(keys) + len(items)) > len(self.elements):
            self.grow(2 * needed, "elements")
        columns = np.array(items, np.uint32), np.array(sizes, np.int64), np.array(keys, np.int64)
        _write_cells(self, column.start, *columns)


def require_attribute(workspace: Workspace, name: str, is_needed: bool = True) -> None:
    """One that no item has ever had is a mistake, if items need it or it looks misspelt."""
    uses = workspace.catalogue.field_uses
    if name != TAGS and (name not in uses or name in ITEM_FIELDS or not name):
        hint = suggestion(name, [TAGS, *(field for field in uses if field not in ITEM_FIELDS)])
        if is_needed or hint or name in ITEM_FIELDS:
            raise ValueError(f"no item has the attribute {shown(name)}{hint}")


def _kind_of(value: Scalar) -> int:
    if isinstance(value, str | bool):
        return _TEXT if isinstance(value, str) else _BOOLEAN
    return _ZERO_OR_ONE if value in (0, 1) else _OTHER_NUMBER


def _fits(operand: Scalar, held: int) -> bool:
    """`true` is 1 in a column of 0 and 1, but in one of prices or counts it is a mistake."""
    kind = _kind_of(operand)
    if kind == _BOOLEAN:
        return bool(held & _BOOLEAN) or held & _NUMBER == _ZERO_OR_ONE
    return bool(held & {_TEXT: _TEXT, _ZERO_OR_ONE: _BOOLEAN | _NUMBER}.get(kind, _NUMBER))


def attribute_of(details: Details, name: str) -> Attribute | None:
    return (details.tags or None) if name == TAGS else details.attributes.get(name)


def elements_of(value: Attribute | None) -> Sequence[Scalar]:
    return value if isinstance(value, tuple) else () if value is None else (value,)


def key_of(value: Scalar) -> int:
    """Equal values have equal keys, and `true` is 1."""
    if isinstance(value, str):
        return FIRST_HASH + hash(value) % _HASHES
    return key_of(f"\0{int(value)}") if _is_long(value) else ordered_key(value)


def ordered_key(number: float) -> int:
    bits: int = _unpack_integer(_pack_float(abs(number)))[0]
    return -bits if number < 0 else bits


def _is_long(value: Scalar) -> bool:
    """As a float it would equal its neighbours, so it has a hash as well as an ordered key."""
    return not isinstance(value, str) and abs(value) >= INEXACT_FROM[8]


def _keys_of_list(values: Iterable[Scalar]) -> list[int]:
    keys = []
    for value in values:
        keys.append(key_of(value))
        if not isinstance(value, str) and _is_long(value):
            keys.append(ordered_key(value))
    return keys


@inlined
def marks_of(key: int) -> int:
    """Three bits of 63, chosen by the key."""
    stirred = mix(key, 0)
    return 1 << stirred % 63 | 1 << (stirred >> 20) % 63 | 1 << (stirred >> 40) % 63


@brief_kernel
def _write_cells(columns: Columns, start: int, items: Codes, sizes: Ints, keys: Ints) -> None:
    cells, elements, taken = columns.cells, columns.elements, 0
    for k in range(len(items)):
        place, size = start + items[k], sizes[k]
        if cells[place] >= FIRST_LIST:
            columns.stale += elements[cells[place] - FIRST_LIST] + 1
        columns.marks[place] = 0
        if size == _IS_MISSING:
            cells[place] = MISSING
        elif size == _IS_ONE_VALUE:
            cells[place] = keys[taken]
            taken += 1
        else:
            cells[place], elements[columns.used] = FIRST_LIST + columns.used, size
            columns.has_lists[start // columns.room] = True
            for j in range(size):
                elements[columns.used + 1 + j] = keys[taken + j]
                columns.marks[place] |= marks_of(keys[taken + j])
            columns.used, taken = columns.used + 1 + size, taken + size
