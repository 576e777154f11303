"""Hashes that are the same in every process, and the size of the tables that they index."""

from collections.abc import Sequence
from hashlib import blake2b

import numpy as np
from numpy.typing import NDArray

from .compile.jit import inlined
from .compile.wrapping import wrapped_product

MOST_LOAD = 0.8
_SMALLEST_TABLE = 256
_NAMES_AT_ONCE = 4_096
_BITS_63 = 2**63 - 1
_SPREADER, _STIRRER = 0x2545F4914F6CDD1D, 0x5851F42D4C957F2D


def id_hash(name: str) -> int:
    """63 bits of an id's hash. It settles ties, where codes would go by order of arrival."""
    return int.from_bytes(blake2b(name.encode(), digest_size=8).digest()) >> 1


def segment_code(name: str) -> int:
    """What the log has for a segment: 32 bits of a hash, and never 0."""
    return id_hash(name) >> 31 or 1


def id_hashes(names: Sequence[str]) -> NDArray[np.int64]:
    """`id_hash` each, in half the time."""
    hashes, fresh = np.empty(len(names), np.int64), blake2b(digest_size=8).copy
    for start in range(0, len(names), _NAMES_AT_ONCE):
        digests = []
        for name in names[start : start + _NAMES_AT_ONCE]:
            hashed = fresh()
            hashed.update(name.encode())
            digests.append(hashed.digest())
        hashes[start : start + len(digests)] = np.frombuffer(b"".join(digests), ">u8") >> 1
    return hashes


@inlined
def mix(first: int, second: int) -> int:
    """64 well-stirred bits from two integers, as a signed one. Stores hold its values."""
    return _stirred((wrapped_product(first, _SPREADER) ^ int(second)) & _BITS_63)


@inlined
def mix_in(mixed: int, further: int) -> int:
    """For a hash and a further integer. In a key that is stored, neither can replace the other."""
    return _stirred(wrapped_product(mixed, _SPREADER) ^ (int(further) & _BITS_63))


@inlined
def _stirred(bits: int) -> int:
    bits = wrapped_product(bits ^ _top_bits(bits, 33), _STIRRER)
    return bits ^ _top_bits(bits, 32)


@inlined
def _top_bits(bits: int, count: int) -> int:
    return (bits >> (64 - count)) & ((1 << count) - 1)


def table_length(rows: int) -> int:
    """The power of two that holds this many rows under the highest load."""
    return 1 << int(max(rows, _SMALLEST_TABLE) / MOST_LOAD).bit_length()
