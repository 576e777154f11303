"""What queries and memory suffer while a large state expires, grows, forgets, commits and fits."""

import tempfile
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from trustream.consumers.service.background_fit import BackgroundFit
from trustream.methods.durable import DurableRecommender
from trustream.stream.synthetic.shop import Shop

from .measuring import duration, in_new_process, peak_bytes, seconds

HEADER = ("With 10 million interactions under `keep_days`", "Longest query", "Longest write")
LIVE, BATCH, FORGETS = 10_000_000, 10_000, 20_000
TURNOVER = 0.6
"""The share of the events that expires while it is watched: enough for several cuts of the log."""
KEEP_DAYS, PAUSE_SECONDS = 30, 0.002


def upkeep() -> Iterator[tuple[str, ...]]:
    phases, longest_commit, peak = in_new_process(_measure, LIVE)
    for phase, (query, write) in phases.items():
        yield phase, duration(query), duration(write) if write else ""
    yield "The longest commit of 100,000 events", "", duration(longest_commit)
    yield f"Peak memory: {peak / 1e9:.2f} GB", "", ""


def _batches(live: int) -> Iterator[tuple[np.ndarray, ...]]:
    """A shop at an even pace. Its customers drift, so that old ids go and new ones come."""
    total, sent = int(live * (1 + TURNOVER)), 0
    for table in Shop(total, live // 50).pieces(10 * BATCH):
        numbers = sent + np.arange(len(table))
        users = np.array(table.users.names, np.int64)[table.users.codes]
        users += (users + numbers) // live * live
        times = 1.7e9 + numbers * (KEEP_DAYS * 86_400 / live)
        yield users, table.items, table.actions, times
        sent += len(table)


def _measure(live: int) -> tuple[dict[str, list[float]], float, int]:
    """By phase, the longest list from another thread and the longest write.

    The ranking is fitted in the background whenever that is due, as in a service.
    """
    phases: dict[str, list[float]] = {}
    phase, users, commits, is_over = [0.0, 0.0], [1], [], threading.Event()

    def ask() -> None:
        while not is_over.wait(PAUSE_SECONDS):
            during, taken = phase, seconds(model.recommend, np.random.choice(users).item())
            during[0] = max(during[0], taken)

    def write(work, *args) -> None:
        phase[1] = max(phase[1], seconds(work, *args))

    with (
        tempfile.TemporaryDirectory() as folder,
        DurableRecommender(folder, keep_days=KEEP_DAYS) as stored,
        ThreadPoolExecutor(1) as thread,
    ):
        model, sent = stored.model, 0
        model.warm_up(every_method=False)
        fitting = BackgroundFit(model, model.ingest, lambda: 0, is_over)
        fitting.thread.start()
        asking = thread.submit(ask)
        try:
            for columns in _batches(live):
                name = "Growing from nothing" if sent < live else "Expiring, with commits"
                phase, users = phases.setdefault(name, [0.0, 0.0]), columns[0]
                for start in range(0, len(users), BATCH):
                    write(model.interact_many, *(one[start : start + BATCH] for one in columns))
                commits.append(seconds(stored.commit))
                sent += len(users)
            forgets = [{"type": "forget", "user": user} for user in model.sample_users(FORGETS)]
            phase = phases[f"{FORGETS:,} forgets at once, and their commit"] = [0.0, 0.0]
            write(lambda: (model.apply(forgets), stored.commit()))
            phase = phases["A fit"] = [0.0, 0.0]
            model.tune()
            phase = phases["No writes"] = [0.0, 0.0]
            time.sleep(3)
        finally:
            is_over.set()
            fitting.thread.join()
        asking.result()
    return phases, max(commits), peak_bytes()
