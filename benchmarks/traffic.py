"""Queries as a site sends them: about the ids in its events, with a write before each."""

import threading
import time
from collections.abc import Callable, Iterator

import numpy as np

from trustream import Recommender

from .measuring import seconds

COLD, WARMING, WARM = 300, 700, 1_000
"""How many queries are timed just after a start, then passed over, and then timed again."""
LONGEST_SECONDS = 6

Query = Callable[[str, str], object]


class Traffic:
    """`asked` are events drawn evenly from a stream, and `arriving` those that follow it."""

    def __init__(self, model: Recommender, asked: np.ndarray, arriving: np.ndarray) -> None:
        self.model, self.asked = model, asked
        self._pairs = iter(zip(map(str, asked["user"]), map(str, asked["item"]), strict=True))
        self._arriving = iter(arriving.tolist())

    def write(self) -> None:
        user, item, value, moment = next(self._arriving)
        if "action" in self.asked.dtype.names:
            self.model.interact_one(str(user), str(item), value, {"timestamp": moment})
        else:
            self.model.learn_one(str(user), str(item), value, {"timestamp": moment})

    def step(self, query: Query) -> None:
        self.write()
        query(*next(self._pairs))

    def times(self, query: Query, count: int, limit: float = LONGEST_SECONDS) -> np.ndarray:
        """The seconds of each write and query. It stops early once `limit` is spent.

        The first, which may wait for a fit, is timed too but spends none of it.
        """

        def steps() -> Iterator[float]:
            yield seconds(self.step, query)
            deadline = time.perf_counter() + limit
            for done in range(1, count):
                if done >= 3 and time.perf_counter() > deadline:
                    return
                yield seconds(self.step, query)

        return np.fromiter(steps(), float)

    def cold_and_warm(self, query: Query) -> dict[str, np.ndarray]:
        cold = self.times(query, COLD)
        self.times(query, WARMING)
        return {"cold": cold, "warm": self.times(query, WARM)}

    def rate(self, query: Query, threads: int, count: int = WARM) -> float:
        """Steps a second, with this many threads taking turns at the traffic."""
        turn = threading.Lock()

        def work() -> None:
            for _ in range(count):
                with turn:
                    self.write()
                    pair = next(self._pairs)
                query(*pair)

        workers = [threading.Thread(target=work) for _ in range(threads)]
        started = time.perf_counter()
        for worker in workers:
            worker.start()
        for worker in workers:
            worker.join()
        return threads * count / (time.perf_counter() - started)
