"""Kafka's record batches to columns, a field of all records at once.

A record is: length, attributes, time delta, offset delta, key, value, headers. Each number is a
zigzag varint, and the key and the value stand after their lengths, of which -1 means null.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from kafka.record.util import decode_varint
from numpy.typing import NDArray

from ...stream.kafka.keys import ERASURE_HEADER
from ...stream.records.decode import Records

Integers = NDArray[np.int64]

MORE_BYTES, PAYLOAD_BITS = 0x80, 0x7F
_ERASURE_MARK = b"".join(
    bytes([2 * len(part)]) + part for part in (ERASURE_HEADER[0].encode(), ERASURE_HEADER[1])
)


def add_batches(batches: Sequence[Any], first_wanted: int, records: Records) -> None:
    """All records from that offset on, but the tombstones of an erasure."""
    if not batches:
        return
    data = b"".join(map(_body, batches))
    counts = [batch.records_count for batch in batches]
    base_offsets, base_times, broker_times = np.repeat(list(map(_bases, batches)), counts, 0).T
    octets = np.frombuffer(data, np.uint8)

    sizes, starts = _varints(octets, np.fromiter(_record_starts(data, sum(counts)), np.int64))
    time_deltas, at = _varints(octets, starts + 1)
    offset_deltas, at = _varints(octets, at)
    key_sizes, keys_at = _varints(octets, at)
    value_sizes, values_at = _varints(octets, keys_at + key_sizes.clip(0))

    offsets = base_offsets + offset_deltas
    wanted = offsets >= first_wanted
    for row in np.flatnonzero(value_sizes < 0).tolist():
        wanted[row] &= _ERASURE_MARK not in data[values_at[row] : starts[row] + sizes[row]]
    times = np.where(broker_times > 0, broker_times, base_times + time_deltas)
    records.offsets += offsets[wanted].tolist()
    records.times += times[wanted].tolist()
    records.keys += _slices(data, keys_at[wanted], key_sizes[wanted])
    records.values += _slices(data, values_at[wanted], value_sizes[wanted])


def _body(batch: Any) -> memoryview:
    batch._maybe_uncompress()
    return memoryview(batch._buffer)[batch._pos :]


def _bases(batch: Any) -> tuple[int, int, int]:
    broker_time = batch.max_timestamp if batch.timestamp_type == batch.LOG_APPEND_TIME else 0
    return batch.base_offset, batch.first_timestamp, broker_time


def _record_starts(data: bytes, count: int) -> list[int]:
    """Only this must go record by record, since each one's length says where the next is."""
    starts, at = [], 0
    for _ in range(count):
        starts.append(at)
        size, at = decode_varint(data, at)
        at += size
    return starts


def _varints(octets: NDArray[np.uint8], at: Integers) -> tuple[Integers, Integers]:
    """The number at each place, and where the next field starts."""
    values, goes_on, shift = np.zeros(len(at), np.int64), np.ones(len(at), np.bool_), 0
    while goes_on.any():
        octet = octets[at] * goes_on
        values |= (octet & PAYLOAD_BITS).astype(np.int64) << shift
        at, goes_on, shift = at + goes_on, octet >= MORE_BYTES, shift + 7
    return (values >> 1) ^ -(values & 1), at


def _slices(data: bytes, starts: Integers, sizes: Integers) -> list[bytes | None]:
    bounds = zip(starts.tolist(), (starts + sizes).tolist(), strict=True)
    return [data[start:end] if start <= end else None for start, end in bounds]
