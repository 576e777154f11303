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
from ...state.items.catalogue import Details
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
_FALSE, _TRUE = FIRST_HASH, FIRST_HASH + 1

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
        require_attribute(self._workspace, name)
        if (column := self._columns.get(name)) is None:
            column = _Column(len(self.cells), catalogue.version, list(catalogue.details))
            self.grow(len(self.cells) + self.room, "cells", fill=MISSING)
            self.grow(len(self.cells), "marks")
            self.grow(len(self._columns) + 1, "has_lists")
            self._columns[name] = column
        elif column.version != catalogue.version:
            column.unwritten += catalogue.changed_since(column.version)
            column.version = catalogue.version
        while column.unwritten:
            check_deadline()
            self._write(name, column.start, column.unwritten[-_ITEMS_AT_ONCE:])
            del column.unwritten[-_ITEMS_AT_ONCE:]
        return column.start

    def _write(self, name: str, start: int, items: list[int]) -> None:
        details, sizes, keys = self._workspace.catalogue.details, [], []
        for item in items:
            value = attribute_of(details[item], name)
            if value is None:
                sizes.append(_IS_MISSING)
            elif isinstance(value, tuple) or _is_long(value):
                elements = _keys_of_list(name, elements_of(value))
                sizes.append(len(elements))
                keys += elements
            else:
                sizes.append(_IS_ONE_VALUE)
                keys.append(key_of(as_compared(name, value)))
        if (needed := self.used + len(keys) + len(items)) > len(self.elements):
            self.grow(2 * needed, "elements")
        columns = np.array(items, np.uint32), np.array(sizes, np.int64), np.array(keys, np.int64)
        _write_cells(self, start, *columns)


def require_attribute(workspace: Workspace, name: str) -> None:
    uses = workspace.catalogue.field_uses
    if name != TAGS and (name not in uses or name in ITEM_FIELDS or not name):
        known = [TAGS, *(field for field in uses if field not in ITEM_FIELDS)]
        raise ValueError(f"no item has the attribute {shown(name)}{suggestion(name, known)}")


def attribute_of(details: Details, name: str) -> Attribute | None:
    return (details.tags or None) if name == TAGS else details.attributes.get(name)


def elements_of(value: Attribute | None) -> Sequence[Scalar]:
    return value if isinstance(value, tuple) else () if value is None else (value,)


def key_of(value: Scalar) -> int:
    """Equal values have equal keys, though a boolean is no number."""
    if isinstance(value, str):
        return _TRUE + 1 + hash(value) % (_HASHES - 2)
    if isinstance(value, bool):
        return _TRUE if value else _FALSE
    return key_of(f"\0{int(value)}") if _is_long(value) else ordered_key(value)


def ordered_key(number: float) -> int:
    bits: int = _unpack_integer(_pack_float(abs(number)))[0]
    return -bits if number < 0 else bits


def _is_long(value: Scalar) -> bool:
    """As a float it would equal its neighbours, so it has a hash as well as an ordered key."""
    return not isinstance(value, str) and abs(value) >= INEXACT_FROM[8]


def _keys_of_list(name: str, values: Iterable[Scalar]) -> list[int]:
    keys = []
    for value in values:
        keys.append(key_of(as_compared(name, value)))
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
