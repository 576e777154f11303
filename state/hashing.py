"""Hashes that are the same in every process, and the size of the tables that they index."""

from hashlib import blake2b

from .compile.jit import inlined

MOST_LOAD = 0.8
_SMALLEST_TABLE = 256
_BITS_63 = 2**63 - 1


def lot_of(name: str) -> int:
    """63 bits of an id's hash. It settles ties, where codes would go by order of arrival."""
    return int.from_bytes(blake2b(name.encode(), digest_size=8).digest()) >> 1


@inlined
def mix(first: int, second: int) -> int:
    """63 well-stirred bits from two integers."""
    mixed = (int(first) * 0x2545F4914F6CDD1D ^ int(second)) & _BITS_63
    mixed = ((mixed ^ mixed >> 31) * 0x5851F42D4C957F2D) & _BITS_63
    return mixed ^ mixed >> 32


def table_length(rows: int) -> int:
    """The power of two that holds this many rows under the highest load."""
    return 1 << int(max(rows, _SMALLEST_TABLE) / MOST_LOAD).bit_length()
