"""Which row a change is about. A connector's key is usually the primary key, but need not be."""

import re
from collections.abc import Collection
from hashlib import blake2b
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .debezium import Row
from .logical_types import Typed, TypedRow
from .mapper import Mapper
from .mapping import RecordMapping
from .names import simplified

_STRUCT_FIELD = re.compile(r"[{,](\w+)=")
_ROW_ID = re.compile(r"(review|rating)?_?id", re.IGNORECASE)
_ORDER = re.compile(r"(order|invoice|transaction|basket|cart|session)(id|no|number)?")
_LINE = re.compile(r"id|(order|invoice)?(line|lineitem|detail)(id|no|number)?|orderitemid|position")


class RowKeys:
    """A row is known by a number: a hash of its key."""

    def __init__(self, mapping: RecordMapping, mapper: Mapper) -> None:
        self._mapping, self._is_plain = mapping, mapper.is_plain
        self._user_columns = mapper.columns_of("user")
        self._item_columns = mapper.columns_of("item") | mapper.columns_of("trustee")
        self._may_have_lines = not (mapping.each or mapping.is_for_items)
        self.id_columns = self._user_columns | self._item_columns

    def is_row(self, key: Any, document: Row | None) -> bool:
        """Whether a record with no sign of Debezium in it, or a tombstone, is about a row.

        Events are often keyed by what many of them share, such as a session. Taken for rows, they
        would replace each other.
        """
        if self._mapping.rows or isinstance(key, TypedRow):
            return True
        if self._is_plain or not isinstance(key, dict) or not key:
            return False
        if document is not None and not key.items() <= document.items():
            return False
        if self._mapping.is_for_items or any(map(_ROW_ID.fullmatch, key)):
            return True
        is_pair = not self._user_columns.isdisjoint(key) and not self._item_columns.isdisjoint(key)
        return is_pair and "rating" in self._mapping.fields

    def is_the_item(self, key: Any) -> bool:
        return isinstance(key, dict) and key.keys() <= self._item_columns

    def is_an_order(self, key: Any, row: Row) -> bool:
        """Whether the lines of an order, which have no numbers of their own, may share the key."""
        return self._names_an_order(key, row) and not self._line_in(row)

    def number_of(self, key: Any, row: Row) -> int | None:
        """None where the key does not name one row: the table has none, or is keyed otherwise."""
        columns = self._columns_in(key, row)
        if key is None or (columns and self._is_shared(columns)):
            return None
        plain = sorted(key.items()) if isinstance(key, dict) else key
        line = self._line_in(row) if self._names_an_order(key, row) else None
        return number_from((plain, line) if line else plain)

    def numbers_of(self, keys: list[Any], row: Row) -> NDArray[np.int64] | None:
        """`number_of` each key, where all have the same columns and name one row."""
        if set(map(type, keys)) - {dict, Typed, TypedRow} or len(set(map(tuple, keys))) > 1:
            return None
        first = keys[0]
        if not first or self.number_of(first, row) != number_from(sorted(first.items())):
            return None
        return np.array([number_from(sorted(key.items())) for key in keys], np.int64)

    def _names_an_order(self, key: Any, row: Row) -> bool:
        columns = self._columns_in(key, row) if self._may_have_lines else ()
        return len(columns) == 1 and bool(_ORDER.fullmatch(simplified(columns[0])))

    def _line_in(self, row: Row) -> list[Any]:
        names = (name for name in row if name not in self.id_columns)
        return [row[name] for name in names if _LINE.fullmatch(simplified(name))][:1]

    def _columns_in(self, key: Any, row: Row) -> list[str]:
        """Those that a key was made of, also if it is one bare value or Kafka Connect's text."""
        if isinstance(key, dict):
            return list(key)
        if isinstance(key, str) and key.startswith("Struct{"):
            return _STRUCT_FIELD.findall(key)
        ids = (name for name in row if name in self.id_columns or name.lower().endswith("id"))
        return [name for name in ids if str(row[name]) == str(key)]

    def _is_shared(self, columns: Collection[str]) -> bool:
        """Such as the user alone, by which a connector may be told to partition its records."""
        is_one_side = set(columns) <= self._user_columns or set(columns) <= self._item_columns
        return is_one_side and not (self._mapping.rows or self._mapping.each)


def number_from(value: Any) -> int:
    """63 bits, and never zero."""
    return int.from_bytes(blake2b(ascii(value).encode(), digest_size=8).digest()) >> 1 or 1
