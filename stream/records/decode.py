"""Kafka records to checked events."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ..events import RATING_ACTION, Delete, Event, parse_event
from ..table import Table
from ..values import Scale, to_id
from .changes import MARKERS, Change, as_change, flattened
from .formats import TOMBSTONE, DocumentReader
from .items import item_fields
from .mapper import Mapper
from .mapping import RecordMapping
from .registry import RegistrySettings
from .rows import KEY, RowReader
from .tables import TABLE_FROM, as_table, column_reader, gather_tables

MAX_NOTICES = 100
# A tombstone comes right after its delete, but other partitions' records may be read in between.
REMEMBERED_DELETES = 10_000
_STRUCTURED_KEY = (b"{", b"\0")


@dataclass
class Records:
    """Records of one partition, as columns. Times are Unix milliseconds, or negative for none."""

    offsets: list[int] = field(default_factory=list)
    times: list[int] = field(default_factory=list)
    keys: list[bytes | None] = field(default_factory=list)
    values: list[bytes | None] = field(default_factory=list)


class Decoded(NamedTuple):
    events: list[Event | Table]
    rejected: dict[int, str]
    """Why each bad record, by its row, gave no events."""
    passed: int
    """How many records were passed over: good ones that stand for no event."""
    notices: list[str]


class RecordDecoder:
    """Raises `RegistryDownError` or `PermissionError` where a schema cannot be had for now."""

    def __init__(
        self,
        scale: Scale,
        mapping: RecordMapping | None = None,
        registry: RegistrySettings | None = None,
    ) -> None:
        self._scale, self._mapping = scale, mapping or RecordMapping()
        self.documents = DocumentReader(registry)
        self._mapper = Mapper(self._mapping, self._notify)
        self._rows = RowReader(scale, self._mapping, self._mapper, self._notify)
        self._deleted_keys: dict[bytes | None, None] = {}
        self._notices: dict[str, None] = {}
        self._notices_given = 0

    def decode(self, records: Records) -> Decoded:
        documents = self.documents.read_all(records.values)
        if len(documents) >= TABLE_FROM and (table := self._as_table(documents, records)):
            return Decoded([table], {}, 0, [])
        events: list[Event] = []
        rejected, passed = {}, 0
        for row, document in enumerate(documents):
            try:
                found = self._events(records.keys[row], document, records.times[row])
            except ValueError as error:
                rejected[row] = str(error)
            else:
                events += found
                passed += not found
        return Decoded(list(gather_tables(events)), rejected, passed, self.new_notices())

    def decode_one(self, key: bytes | None, value: bytes | None, time_ms: int) -> list[Event]:
        """All the events of a record, or a `ValueError` and none."""
        return self._events(key, self.documents.read_all([value])[0], time_ms)

    def new_notices(self) -> list[str]:
        """Warnings about the topic, each of which is given once."""
        notices = list(self._notices)[self._notices_given :]
        self._notices_given = len(self._notices)
        return notices

    def _notify(self, message: str) -> None:
        if len(self._notices) < MAX_NOTICES:
            self._notices[message] = None

    def _as_table(self, documents: list[Any], records: Records) -> Table | None:
        theirs = column_reader(documents)
        if theirs is None or min(records.times) < 0 or any(map(theirs, MARKERS)):
            return None
        if KEY in self._mapper.mentions or self._may_hold_rows(records.keys):
            return None
        column = self._mapper.columns(theirs, documents)
        return column and as_table(column, self._scale, np.array(records.times) / 1000)

    def _may_hold_rows(self, keys: list[bytes | None]) -> bool:
        if self._mapper.is_plain:
            return False
        return any(key.startswith(_STRUCTURED_KEY) for key in keys if key)

    def _events(self, key: bytes | None, document: Any, time_ms: int) -> list[Event]:
        now = time_ms / 1000 if time_ms >= 0 else None
        if isinstance(document, dict):
            change = None if MARKERS.isdisjoint(document) else as_change(document)
            if change is None and key and self._is_row(document, key):
                change = flattened(document)
            if change is None:
                return self._mapped(document, key, now)
            if change.operation == "delete":
                self._remember_delete(key)
            else:
                self._deleted_keys.pop(key, None)
            return self._rows.events(change, lambda: self.documents.read_key(key), now)
        if isinstance(document, ValueError):
            raise document
        if document is TOMBSTONE:
            return self._tombstone(key, now)
        if not isinstance(document, list):
            return self._mapped(document, key, now)
        events: list[Event] = []
        for position, element in enumerate(document):
            try:
                events += self._mapped(element, key, now)
            except ValueError as error:
                raise ValueError(f"event {position}: {error}") from None
        return events

    def _is_row(self, document: dict[str, Any], key: bytes) -> bool:
        return self._may_hold_rows([key]) and self._rows.names_its_row(
            document, self.documents.read_key(key)
        )

    def _mapped(self, record: Any, key: bytes | None, now: float | None) -> list[Event]:
        mapper = self._mapper
        if not isinstance(record, dict) or (mapper.is_plain and not self._mapping.timezone):
            return [parse_event(record, self._scale, now)]
        if KEY in mapper.mentions:
            record = record | {KEY: self.documents.read_key(key)}
        if "payload" in mapper.mentions and "payload" not in record:
            record = record | {"payload": record}  # The wrapper that the path expects is gone.
        events = []
        for fields in mapper.events(record):
            if fields.get("type") == "item" and mapper.is_ours(record):
                fields = {
                    name: value
                    for name, value in fields.items()
                    if value is not None or not mapper.lacks(record, name)
                }
            elif fields.get("type") == "item":
                fields = item_fields(fields, record, self._mapping, mapper)
            events.append(mapper.parsed(fields, self._scale, now))
        return events

    def _remember_delete(self, key: bytes | None) -> None:
        self._deleted_keys[key] = None
        if len(self._deleted_keys) > REMEMBERED_DELETES:
            del self._deleted_keys[next(iter(self._deleted_keys))]

    def _tombstone(self, key: bytes | None, now: float | None) -> list[Event]:
        columns = self.documents.read_key(key)
        match columns:
            case ["rating", user, item]:
                return [Delete(to_id(user, "user"), to_id(item, "item"), now, action=RATING_ACTION)]
        if not isinstance(columns, dict) and KEY not in self._mapper.mentions:
            raise ValueError(
                'a tombstone whose key is not ["rating", user, item]; if the key is an id, map it, '
                f"as in --field item={KEY}"
            )
        if key in self._deleted_keys:
            return []
        return self._rows.events(Change("delete", None, None), lambda: columns, now)
