"""Memory follows the current events, not the ids that are gone."""

import gc
import mmap
import sys
import tracemalloc
import weakref
from pathlib import Path

import numpy as np
import pytest

from trustream import Recommender
from trustream.state.compile.struct import zeros
from trustream.state.tables.adjacency import Adjacency

GONE = 20_000


def come_and_go(model, kind, start, users):
    for first in range(start, users, 2_000):
        names = [f"visitor-{number}" for number in range(first, min(first + 2_000, users))]
        model.learn_many(names, ["x"] * len(names), [4] * len(names), [100] * len(names))
        model.apply([{"type": kind, "user": name, "item": "x", "timestamp": 200} for name in names])
        model.recommend("a")


@pytest.mark.parametrize("kind", ["delete", "forget"])
def test_a_gone_user_leaves_tens_of_bytes_that_keep_late_events_out(kind):
    come_and_go(Recommender(), kind, 0, 4_000)  # Loads the kernels.
    model = Recommender()
    model.learn_one("a", "x", 3)
    tracemalloc.start()
    left = []
    for start, end in (0, 4_000), (4_000, 4_000 + GONE):
        come_and_go(model, kind, start, end)
        gc.collect()
        left.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert left[1] - left[0] < 100 * GONE
    model.learn_one("visitor-7", "x", 5, {"timestamp": 150})
    assert model.users() == ["a"]


def test_text_is_indexed_as_it_arrives():
    model = Recommender()
    model.apply({"type": "item", "item": "x", "text": "green tea"})
    assert model.state.data.catalogue.terms.count == 2


def test_an_idle_workspace_does_not_keep_replaced_columns_through_a_write(monkeypatch):
    def repack(lists, owners):
        old = weakref.ref(lists.other)
        usual(lists, owners)
        were_freed.append(old() is None)

    model, usual, were_freed = Recommender(), Adjacency.repack, []
    model.learn_many(["a", "b"], ["x", "x"], [1, 2])
    before = model.predict_one("a", "x", method="user-cf")
    monkeypatch.setattr(Adjacency, "repack", repack)
    model.learn_many(range(20_000), range(20_000), [3] * 20_000)
    assert were_freed == [True, True]
    assert model.predict_one("a", "x", method="user-cf") == before


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_unwritten_arrays_take_no_memory_even_where_others_were_freed():
    def resident():
        return int(Path("/proc/self/statm").read_text().split()[1]) * mmap.PAGESIZE

    length, before = 1 << 20, resident()
    for _ in range(3):
        written = [zeros(length, np.dtype(float)) for _ in range(10)]
        for array in written:
            array[:] = 1
        unwritten = [zeros(length, np.dtype(float)) for _ in range(10)]
        del written, array
    assert resident() - before < sum(array.nbytes for array in unwritten) / 4
