import pytest

from trustream.stream.records.decode import RecordDecoder, Records
from trustream.stream.records.mapping import RecordMapping
from trustream.stream.records.redaction import FingerprintRedactor
from trustream.stream.values import Scale


def redactor(path):
    return FingerprintRedactor(RecordMapping({"fingerprint": path} if path else {}))


@pytest.mark.parametrize(
    ("path", "record", "kept"),
    [
        (None, '{"fingerprint": "a\\"b", "n": 9}', '{"fingerprint": @, "n": 9}'),
        (None, '[{"fingerprint":77},{"fingerprint":"b"}]', '[{"fingerprint":@},{"fingerprint":@}]'),
        (None, '{"n": 9, "fingerprint": "10.0.', '{"n": 9, "fingerprint": @'),
        (None, '{"fingerprint": {"ip": "a"}, "n": 9}', '{"fingerprint": @'),
        (None, "{'n': 9, 'fingerprint': 'a'}", "{'n': 9, 'fingerprint': @"),
        (None, "n=9&fingerprint=10.0.0.7", "n=9&fingerprint=@"),
        ("client.ip", '{"zip": 1, "client": {"ip": "a"}}', '{"zip": 1, "client": {"ip": @}}'),
        ("payload.ip", '{"payload": "{\\"ip\\": \\"a\\"}"}', '{"payload": "{\\"ip\\": @'),
        ("card || ip", '{"card": "a", "ip": "b"}', '{"card": @, "ip": @}'),
        ("clé", '{"cl\\u00e9": "a"}', '{"cl\\u00e9": @}'),
        ("ip", "\0\0\0\0\1\x1010.0.0.7", "@"),
        (None, "\0\0\0\0\1\x1010.0.0.7", "@"),
        (None, '{"ip": "a"}', '{"ip": "a"}'),
    ],
)
def test_a_record_loses_its_fingerprints(path, record, kept):
    assert redactor(path).record(record.encode()).decode() == kept.replace("@", '"(hidden)"')


@pytest.mark.parametrize("path", ["ip", "abs(ip[0])"])
def test_no_reason_quotes_one(path):
    record = b'{"user": "a", "item": "x", "rating": 3, "ip": ["10.0.0.7"]}'
    decoder = RecordDecoder(Scale(1, 5), RecordMapping({"fingerprint": path}))
    [reason] = decoder.decode(Records([0], [1_000], [None], [record])).rejected.values()
    assert "10.0.0.7" not in redactor(path).reason(reason)
