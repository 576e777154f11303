"""What the service allows its callers. Nothing heavy is imported, so `--help` can show these."""

import os
from dataclasses import dataclass

MIB = 2**20
MAX_HEAD_BYTES = 128 * 2**10
MAX_BODY_BYTES = 32 * MIB
MAX_QUERY_VALUES = 1_000_000


def cores() -> int:
    """How many this process may run on."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@dataclass(frozen=True)
class Limits:
    threads: int = cores()
    """How many quick queries run at once, and how many slow ones."""
    query_seconds: float = 30.0
    """From a query's arrival to its answer."""
    send_seconds: float = 30.0
    """For a client to send a request, and to take in an answer."""
    queue: int = 1_000
    """How many quick queries may wait for a thread, and how many posts of events."""
    slow_queue: int = 32
    bytes_in_flight: int = 4 * MAX_BODY_BYTES
    """The bodies of all requests that are not yet answered."""
