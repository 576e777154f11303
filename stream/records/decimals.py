"""Decimals in records that have no schema, which Kafka Connect writes as base64 with no scale."""

import re

from ..attributes import is_amount_name
from .conversion import is_number
from .debezium import Row
from .mapper import Mapper
from .mapping import RecordMapping

# Up to eight bytes. Six, which need no padding, are left out: many a word has eight letters.
_SHORT_BASE64 = re.compile(r"[A-Za-z\d+/]{4}|([A-Za-z\d+/]{4}){0,2}[A-Za-z\d+/]{2}[A-Za-z\d+/=]=")
_NO_WORD = re.compile(r".*[+/=].*|(?=.*[a-z])A.*[A-Z].*")
_AMOUNTS = ("rating", "count", "value")


class DecimalCheck:
    """A column is taken for decimals by a value that is no word, until one is no base64."""

    def __init__(self, mapping: RecordMapping, mapper: Mapper) -> None:
        ours = {"user", "session", "item", "trustee", *_AMOUNTS}
        if mapping.is_for_items:
            ours = {"item", *mapping.fields} - {"title", "tags", "text"}
        self._field_of = {column: name for name in ours for column in mapper.picked_for(name)}
        self._wanted = mapping.attributes if mapping.is_for_items else []
        self._mentions = mapper.mentions
        self._is_decimal: dict[str, bool] = {}

    def refuse(self, row: Row) -> None:
        for column, value in row.items():
            is_open = type(value) is str and self._is_decimal.get(column) is not False
            if is_open and (ours := self._field_for(column)):
                self._note(column, value, ours)
                if self._is_decimal.get(column):
                    raise ValueError(
                        f"{column} looks like a decimal in base64, with no schema to give its "
                        "scale: set decimal.handling.mode=double on the connector, or give its "
                        f"digits after the point, as in --field '{ours}=decimal({column}, `2`)'. "
                        f"If it is text, map to_string({column})"
                    )

    def is_clear(self, row: Row) -> bool:
        """Whether other rows of its table need no look."""
        texts = {name: it for name, it in row.items() if type(it) is str and self._field_for(name)}
        for column, value in texts.items():
            self._note(column, value, self._field_for(column))
        return all(self._is_decimal.get(column) is False for column in texts)

    def _field_for(self, column: str) -> str:
        """Empty if the column is not read as it stands."""
        is_kept = column not in self._mentions and (self._wanted is None or column in self._wanted)
        return self._field_of.get(column, column if is_kept else "")

    def _note(self, column: str, value: str, ours: str) -> None:
        if not _SHORT_BASE64.fullmatch(value) or is_number(value):
            self._is_decimal[column] = False
        elif ours in _AMOUNTS or is_amount_name(ours) or _NO_WORD.fullmatch(value):
            self._is_decimal.setdefault(column, True)
