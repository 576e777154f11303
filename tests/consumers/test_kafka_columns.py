"""Our unpacking of fetched bytes, on what a current broker and producer will not make."""

from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st
from kafka import IsolationLevel, TopicPartition, errors
from kafka.record import MemoryRecords, MemoryRecordsBuilder

from trustream.consumers.kafka.columns import _PartitionColumns

contents = st.none() | st.binary(max_size=200)
records = st.lists(st.tuples(st.integers(1, 2**50), contents, contents), min_size=1, max_size=80)


def batch_of(written, magic=2, headers=None):
    builder = MemoryRecordsBuilder(magic, compression_type=0, batch_size=2**20)
    for record in written:
        builder.append(*record, headers)
    builder.close()
    return bytes(builder.buffer())


def unpacked(batch, first=0):
    options = {"isolation_level": IsolationLevel.READ_COMMITTED}
    part = _PartitionColumns(first, TopicPartition("t", 0), MemoryRecords(batch), **options)
    part.compacted = Counter()
    [(_, columns)] = part.take()
    assert columns.offsets == list(range(first, part.next_fetch_offset))
    return list(zip(columns.times, columns.keys, columns.values, strict=True))


@given(records, st.sampled_from([1, 2]), st.data())
def test_what_was_written_is_read_from_any_offset_in_either_format(written, magic, data):
    first = data.draw(st.integers(0, len(written) - 1))
    assert unpacked(batch_of(written, magic), first) == written[first:]


def test_a_records_length_may_take_any_number_of_bytes():
    sizes = [*range(50, 70), *range(8_170, 8_200), 2**20 // 2, 3]
    written = [(7, None, b"\xff" * size) for size in sizes]
    assert unpacked(batch_of(written)) == written


def test_a_header_name_need_not_be_utf8():
    class Latin(str):
        def encode(self, _):
            return b"\xe9"

    written = [(1, b"key", b"value")] * 2
    assert unpacked(batch_of(written, headers=[(Latin("é"), b"")])) == written


def test_a_changed_byte_fails_the_checksum():
    with pytest.raises(errors.CorruptRecordError):
        unpacked(batch_of([(1, b"key", b"value")]).replace(b"value", b"valve"))
