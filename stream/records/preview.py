"""How a topic's first records would be read."""

from typing import Any

from msgspec import Struct

from ..values import Scale
from .debezium import as_capture
from .decode import RecordDecoder, Records
from .formats import TOMBSTONE, DocumentReader
from .mapping import RecordMapping
from .registry import RegistrySettings
from .rows import Events
from .suggestion import suggest_for_topic

SHOWN_BYTES = 200


class Reading(Struct):
    """A record with no events and no `rejected` is passed over."""

    partition: int
    offset: int
    format: str
    key: Any
    value: Any
    events: Events
    rejected: str | None


class Tally(Struct):
    read: int = 0
    passed_over: int = 0
    rejected: int = 0


class Preview(Struct):
    records: list[Reading]
    tally: Tally
    notices: list[str]
    suggestion: RecordMapping | None = None
    """Given only if it rejects fewer of the records."""
    suggestion_tally: Tally | None = None


def preview(
    sample: list[tuple[int, Records]],
    scale: Scale,
    mapping: RecordMapping,
    registry: RegistrySettings | None,
) -> Preview:
    """`sample` holds records with their partition."""
    shown = _preview(sample, RecordDecoder(scale, mapping, registry))
    if shown.tally.rejected:
        try:
            suggestion = suggest_for_topic([reading.value for reading in shown.records])
        except ValueError:
            return shown
        if suggestion:
            tally = _preview(sample, RecordDecoder(scale, suggestion, registry)).tally
            # Without a mapping, even one that fails is a start, and its error says what is left.
            if tally.rejected < shown.tally.rejected or mapping == RecordMapping() != suggestion:
                shown.suggestion, shown.suggestion_tally = suggestion, tally
    return shown


def _preview(sample: list[tuple[int, Records]], decoder: RecordDecoder) -> Preview:
    readings, tally, reader = [], Tally(), decoder.documents
    for partition, records in sample:
        columns = records.offsets, records.times, records.keys, records.values
        for offset, time_ms, key, value in zip(*columns, strict=True):
            try:
                events, reason = decoder.decode_one(key, value, time_ms), None
            except ValueError as error:
                events, reason = [], str(error)
            tally.read += bool(events)
            tally.rejected += reason is not None
            tally.passed_over += not events and reason is None
            form, document = _described(reader, value)
            readings.append(
                Reading(partition, offset, form, reader.read_key(key), document, events, reason)
            )
    return Preview(readings, tally, decoder.new_notices())


def _described(reader: DocumentReader, value: bytes | None) -> tuple[str, Any]:
    try:
        document = TOMBSTONE if value is None else reader.read(value)
        capture = as_capture(document) if isinstance(document, dict) else None
    except ValueError:
        return "unreadable", repr((value or b"")[:SHOWN_BYTES])
    if document is TOMBSTONE:
        return "tombstone", None
    return f"Debezium {capture.operation}, {reader.format}" if capture else reader.format, document
