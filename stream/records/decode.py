"""Kafka records to checked events."""

import re
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np

from ..events import ALL_TYPES, RATING_ACTION, Delete, Event, Forget, Rating, Shelf, parse_event
from ..mirror import Mirrored, RowTable, plain_events
from ..table import Floats, RatingTable, Table
from ..values import Scale, to_id
from .debezium import MARKERS, Capture, as_capture, flattened, new_rows
from .foreign import SIGNS, refuse_foreign
from .formats import TOMBSTONE, DocumentReader
from .items import item_fields
from .logical_types import TypedRow
from .mapper import Mapper
from .mapping import RecordMapping
from .paths import as_object
from .registry import RegistrySettings
from .rows import KEY, BadRowError, Events, RowReader
from .tables import TABLE_FROM, as_table, column_reader, gather_tables

MAX_NOTICES = 100
# A tombstone comes right after its delete, but other partitions' records may be read in between.
REMEMBERED_DELETES = 10_000
# Ours hold a time in whole seconds. Without one, such a key is another producer's.
_OUR_KEY = re.compile(rb'\[".*,\d+\.0[,\]]')
_DOCUMENT_KEYS = b'["fit"]', b'["shelf",'
"""Our producer writes these records as they are, whatever the topic's mapping."""
_STRUCTURED_KEY = (b"{", b"\0")


@dataclass
class Records:
    """Records of one partition, as columns. Times are Unix milliseconds, or negative for none."""

    offsets: list[int] = field(default_factory=list)
    times: list[int] = field(default_factory=list)
    keys: list[bytes | None] = field(default_factory=list)
    values: list[bytes | None] = field(default_factory=list)

    def append(self, offset: int, time: int, key: bytes | None, value: bytes | None) -> None:
        self.offsets.append(offset)
        self.times.append(time)
        self.keys.append(key)
        self.values.append(value)

    def seconds(self) -> Floats:
        return np.fromiter(self.times, np.int64, len(self.times)) / 1000


class Decoded(NamedTuple):
    events: list[Event | Table | Mirrored]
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
        check_shelf: Callable[[Shelf], None] = lambda shelf: None,
    ) -> None:
        self._check_shelf = check_shelf
        self._scale, self._mapping = scale, mapping or RecordMapping()
        self._mapper = Mapper(self._mapping, self._notify)
        # Proto3 cannot tell a field that is not set from zero, which is no user, time or count.
        never_zero = ("user", "session", "item", "trustee", "timestamp", "count", "id", "action")
        fields = (*never_zero, *["rating"] * (not scale.low <= 0 <= scale.high))
        unset = frozenset(name for field in fields for name in self._mapper.columns_of(field))
        self.documents = DocumentReader(registry, unset)
        self._rows = RowReader(scale, self._mapping, self._mapper)
        self._deleted_keys: OrderedDict[bytes | None, None] = OrderedDict()
        self._tombstoned_at: OrderedDict[bytes | None, float] = OrderedDict()
        self._has_seen_rows = self._has_seen_tombstones = False
        self._notices: dict[str, None] = {}
        self._notices_given = 0

    def decode(self, records: Records) -> Decoded:
        may_be_table = len(records.times) >= TABLE_FROM and min(records.times) >= 0
        documents = self.documents.read_all(records.values)
        if may_be_table and (table := self._as_table(documents, records)):
            return Decoded([table], {}, 0, [])
        events: Events = []
        rejected, passed = {}, 0
        for row, document in enumerate(documents):
            try:
                found = self._events(records.keys[row], document, records.times[row])
                for event in found:
                    if type(event) is Shelf:
                        self._check_shelf(event)
            except ValueError as error:
                rejected[row] = str(error)
                events += error.events if isinstance(error, BadRowError) else []
            else:
                events += found
                passed += not found
        return Decoded(list(gather_tables(events)), rejected, passed, self.new_notices())

    def decode_one(self, key: bytes | None, value: bytes | None, time_ms: int) -> Events:
        """All the events of a record, or a `ValueError` and none."""
        return self._events(key, self.documents.read_all([value])[0], time_ms)

    def events_in(self, records: Records, row: int) -> list[Event]:
        """One record's plain events, of which a bad record has none."""
        key, value, time_ms = records.keys[row], records.values[row], records.times[row]
        try:
            return plain_events(self.decode_one(key, value, time_ms))
        except ValueError:
            return []

    @property
    def sources(self) -> list[str]:
        """The tables that rows have come from. To go on where another left off, extend it."""
        return self._rows.sources

    @property
    def has_seen_deletes(self) -> bool:
        """Whether the topic is of a kind whose deletes are tombstones, or are followed by them."""
        return self._has_seen_rows or self._has_seen_tombstones

    def new_notices(self) -> list[str]:
        """Warnings about the topic, each of which is given once."""
        notices = list(self._notices)[self._notices_given :]
        self._notices_given = len(self._notices)
        return notices

    def _notify(self, message: str) -> None:
        if len(self._notices) < MAX_NOTICES:
            self._notices[message] = None

    def _as_table(self, documents: list[Any], records: Records) -> Table | RowTable | None:
        theirs, nows = column_reader(documents), records.seconds()
        if theirs is None or TypedRow in map(type, documents):
            return None
        if any(map(theirs, SIGNS)):
            try:
                list(map(refuse_foreign, documents))
            except ValueError:
                return None
        if any(map(theirs, MARKERS)):
            return self._as_rows(documents, records.keys, nows)
        if KEY in self._mapper.mentions or self._may_hold_rows(records.keys):
            return None
        column = self._mapper.columns(theirs, documents)
        table = column and as_table(column, self._scale, nows)
        if isinstance(table, RatingTable):
            _date_within_the_second(table, records.keys, nows)
        return table

    def _as_rows(
        self, envelopes: list[Any], keys: list[bytes | None], nows: Floats
    ) -> RowTable | None:
        rows = new_rows(envelopes)
        if not rows or not all(key and key.startswith(_STRUCTURED_KEY) for key in keys):
            return None
        table = self._rows.as_table(envelopes, rows, self.documents.read_all(keys), nows)
        if table:
            self._has_seen_rows = True
            for key in self._deleted_keys.keys() & keys:
                del self._deleted_keys[key]
        return table

    def _may_hold_rows(self, keys: list[bytes | None]) -> bool:
        if self._mapping.rows or self._mapper.is_plain:
            return self._mapping.rows
        return any(map(bytes.startswith, filter(None, keys), repeat(_STRUCTURED_KEY)))

    def _events(self, key: bytes | None, document: Any, time_ms: int) -> Events:
        now = time_ms / 1000 if time_ms >= 0 else None
        if key and key.startswith(_DOCUMENT_KEYS):
            return [parse_event(document, self._scale, now, ALL_TYPES)]
        if isinstance(document := as_object(document), dict):
            refuse_foreign(document)
            capture = as_capture(document)
            if capture is None and not self._may_hold_rows([key]):
                return self._mapped(document, key, now)
            columns = self.documents.read_key(key)
            if capture is None and not self._rows.keys.is_row(columns, document):
                return self._mapped(document, key, now)
            capture = capture or flattened(document)
            self._note_deletion(key, capture.operation == "delete")
            # A tombstone has only Kafka's time, which is later than the connector's by its lag.
            if capture.seen_at and capture.seen_at < self._tombstoned_at.get(key, 0):
                capture = capture._replace(seen_at=self._tombstoned_at[key])
            return self._rows.events(capture, columns, now)
        if isinstance(document, ValueError):
            raise document
        # A flattened delete can be JSON's null in place of a real tombstone.
        if document is TOMBSTONE or (document is None and key and key.startswith(b"{")):
            return self._tombstone(key, now)
        if not isinstance(document, list):
            return self._mapped(document, key, now)
        events: Events = []
        for position, element in enumerate(document):
            try:
                events += self._mapped(element, key, now)
            except ValueError as error:
                raise ValueError(f"event {position}: {error}") from None
        return events

    def _mapped(self, record: Any, key: bytes | None, now: float | None) -> Events:
        mapper = self._mapper
        if not isinstance(record, dict) or (mapper.is_plain and not self._mapping.timezone):
            return [_within_the_second(parse_event(record, self._scale, now), key, now)]
        if KEY in mapper.mentions:
            record = record | {KEY: self.documents.read_key(key)}
        if "payload" in mapper.mentions and "payload" not in record:
            record = record | {"payload": record}  # The wrapper that the path expects is gone.
        events: Events = []
        for fields in mapper.events(record):
            if fields.get("type") == "item" and mapper.is_ours(record):
                fields = mapper.without_lacking(fields, record)
            elif fields.get("type") == "item":
                fields = item_fields(fields, record, self._mapping, mapper)
            events.append(_within_the_second(mapper.parsed(fields, self._scale, now), key, now))
        return events

    def _note_deletion(self, key: bytes | None, is_deleted: bool) -> None:
        self._has_seen_rows = True
        self._deleted_keys.pop(key, None)
        if is_deleted:
            _remember(self._deleted_keys, key, None)

    def _tombstone(self, key: bytes | None, now: float | None) -> Events:
        columns = self.documents.read_key(key)
        match columns:
            case ["rating", user, item]:
                self._has_seen_tombstones = True
                return [Delete(to_id(user, "user"), to_id(item, "item"), now, action=RATING_ACTION)]
        if key in self._deleted_keys:
            return []
        is_item = self._mapping.is_for_items and KEY in self._mapper.mentions
        if key and (self._has_seen_rows or is_item or self._rows.keys.is_row(columns, None)):
            self._has_seen_tombstones = True
            _remember(self._tombstoned_at, key, now or 0)
            return self._rows.events(Capture("delete", None, None), columns, now)
        raise ValueError(
            'a tombstone whose key is not ["rating", user, item]; if each key names a row of a '
            "table, add --rows"
        )


def _remember(latest: OrderedDict[bytes | None, Any], key: bytes | None, value: Any) -> None:
    latest[key] = value
    latest.move_to_end(key)
    if len(latest) > REMEMBERED_DELETES:
        latest.popitem(last=False)


def _within_the_second(event: Event, key: bytes | None, now: float | None) -> Event:
    """A time in whole seconds stands for any moment in that second, and the record's says which.

    Otherwise an edit would lose to an untimed event of the same second. Our own posts were dated
    when they came in.
    """
    is_its_second = now is not None and event.timestamp == now // 1
    if is_its_second and isinstance(event, Rating | Delete | Forget) and not _is_ours(key):
        event.timestamp = now
    return event


def _date_within_the_second(table: RatingTable, keys: list[bytes | None], nows: Floats) -> None:
    rows = np.flatnonzero(table.timestamps == nows // 1).tolist()
    rows = [row for row in rows if not _is_ours(keys[row])]
    table.timestamps[rows] = nows[rows]


def _is_ours(key: bytes | None) -> bool:
    return key is not None and _OUR_KEY.match(key) is not None
