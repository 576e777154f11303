"""Records for a decoder, without a broker."""

import json

from trustream.stream.records.decode import RecordDecoder, Records
from trustream.stream.records.mapping import RecordMapping
from trustream.stream.replay import each_event
from trustream.stream.values import Scale

SCALE, NOW = Scale(0.5, 5), 1_750_000_000


def as_bytes(value):
    return value if value is None or isinstance(value, bytes) else json.dumps(value).encode()


def records(values, time_ms=NOW * 1000, key=None):
    count = len(values)
    keys, values = [as_bytes(key)] * count, list(map(as_bytes, values))
    return Records(list(range(count)), [time_ms] * count, keys, values)


def decoded(*values, registry=None, key=None, **mapping):
    """With tables taken apart into events."""
    decoder = RecordDecoder(SCALE, RecordMapping(**mapping), registry)
    result = decoder.decode(records(values, key=key))
    return result._replace(events=list(each_event(result.events)))


def events_of(*values, **options):
    result = decoded(*values, **options)
    assert not result.rejected
    return result.events


def reason_for(value, **options):
    result = decoded(value, **options)
    assert not result.events
    return result.rejected[0]
