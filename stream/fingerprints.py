"""A fingerprint's hashes. Verdicts ask only which are equal, so replicas need share no key.

| Form | Where | Key, unless `KEY_VARIABLE` gives one |
| --- | --- | --- |
| `digest:` | Records that we write to a topic | None, since each replica must get the same |
| `hash:` | A state, and its exports | The state's own random secret |

The second is a permutation of the first. So a service can turn what it exported back into a digest,
and an event that is put back shares its fingerprint on every replica.
"""

import os
import re
from collections.abc import Iterable
from hashlib import blake2b

KEY_VARIABLE = "TRUSTREAM_FINGERPRINT_KEY"
_HASHED = re.compile(r"(digest|hash):([0-7][0-9a-f]{15})")
_ROUNDS = range(4)
_HALVES = 2**32 - 1, 2**63 - 2**32


def published_fingerprint(fingerprint: str, secret: bytes = b"") -> str:
    return f"digest:{_digest(fingerprint, secret):016x}"


def stored_fingerprint(fingerprint: str, secret: bytes) -> int:
    """63 bits and never 0. It is the same for a fingerprint and for its other two forms."""
    return _permuted(_digest(fingerprint, secret), _key(secret), _ROUNDS) or 1


def exported_fingerprint(stored: int) -> str:
    return f"hash:{stored:016x}"


def _digest(fingerprint: str, secret: bytes) -> int:
    if not (hashed := _HASHED.fullmatch(fingerprint)):
        return _keyed_hash(fingerprint, _key(b""))
    number = int(hashed[2], 16)
    return number if hashed[1] == "digest" else _permuted(number, _key(secret), reversed(_ROUNDS))


def _permuted(number: int, key: bytes, rounds: Iterable[int]) -> int:
    """A Feistel network, which the same rounds undo in reverse order."""
    for step in rounds:
        half = _HALVES[step % 2]
        number ^= _keyed_hash(f"{step} {number & ~half}", key) & half
    return number


def _key(default: bytes) -> bytes:
    return blake2b(os.fsencode(os.getenv(KEY_VARIABLE, "")) or default).digest()


def _keyed_hash(text: str, key: bytes) -> int:
    return int.from_bytes(blake2b(text.encode(), key=key, digest_size=8).digest()) >> 1
