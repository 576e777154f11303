"""The hash by which Kafka's own producers choose partitions, of many keys at once.

kafka-python's takes one key a call, which was a third of the time of sending an event.
"""

import numpy as np
from numpy.typing import NDArray

SEED, MULTIPLIER = np.uint32(0x9747B28C), np.uint32(0x5BD1E995)
WORD_BYTES = 4


def murmur2_of_each(keys: list[bytes]) -> NDArray[np.uint32]:
    sizes = np.fromiter(map(len, keys), np.uint32, len(keys))
    whole_words = sizes // WORD_BYTES
    width = int(whole_words.max(initial=0)) + 1
    # A row for each key, filled up with zeros.
    words = np.array(keys, f"S{width * WORD_BYTES}").view("<u4").reshape(-1, width)
    mixed = words * MULTIPLIER
    mixed = (mixed ^ (mixed >> 24)) * MULTIPLIER

    hashes = SEED ^ sizes
    for column in range(width - 1):
        hashes = np.where(column < whole_words, (hashes * MULTIPLIER) ^ mixed[:, column], hashes)
    rest = words[np.arange(len(keys)), whole_words]
    hashes = np.where(sizes % WORD_BYTES, (hashes ^ rest) * MULTIPLIER, hashes)
    hashes = (hashes ^ (hashes >> 13)) * MULTIPLIER
    return (hashes ^ (hashes >> 15)).astype(np.uint32)
