"""Stores hold these hashes, so they may depend neither on the compiler nor on the caller."""

import random

from trustream.state.compile.jit import kernel
from trustream.state.hashing import mix, mix_in


@kernel
def compiled(first, second):
    return mix(first, second), mix_in(mix(first, second), 3), mix(first & 0xFFFF, 102)


def test_kernels_and_python_mix_alike():
    source = random.Random(0)
    for _ in range(200):
        first, second = (source.randrange(-(2**63), 2**63) for _ in range(2))
        mixed = mix(first, second)
        assert compiled(first, second) == (mixed, mix_in(mixed, 3), mix(first & 0xFFFF, 102))


def test_the_values_are_those_that_format_2_holds():
    assert [compiled(2**62 + first, 77)[:2] for first in (1, 2)] == [
        (-4771948431754894299, -4674380121759612658),
        (-6032926525922892925, -4214994274726664288),
    ]
