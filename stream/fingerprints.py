"""A fingerprint's hashes. Verdicts ask only which are equal, so replicas need share no key.

| Form | Where | Key, unless `KEY_VARIABLE` gives one |
| --- | --- | --- |
| `digest:` | Records that we write to a topic | None, since each replica must get the same |
| `hash:` | A state, and its exports | The state's own random secret |
"""

import os
import re
from hashlib import blake2b

KEY_VARIABLE = "TRUSTREAM_FINGERPRINT_KEY"
_HASHED = re.compile(r"(digest|hash):([0-7][0-9a-f]{15})")


def published_fingerprint(fingerprint: str) -> str:
    if _HASHED.fullmatch(fingerprint):
        return fingerprint
    return f"digest:{_keyed_hash(fingerprint, b''):016x}"


def stored_fingerprint(fingerprint: str, secret: bytes) -> int:
    """63 bits and never 0. It is the same for a fingerprint and for its published form."""
    if (hashed := _HASHED.fullmatch(fingerprint)) and hashed[1] == "hash":
        return int(hashed[2], 16) or 1
    return _keyed_hash(published_fingerprint(fingerprint), secret) or 1


def exported_fingerprint(stored: int) -> str:
    return f"hash:{stored:016x}"


def _keyed_hash(text: str, default_key: bytes) -> int:
    key = blake2b(os.fsencode(os.getenv(KEY_VARIABLE, "")) or default_key).digest()
    return int.from_bytes(blake2b(text.encode(), key=key, digest_size=8).digest()) >> 1
