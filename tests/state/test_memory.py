"""Memory follows the current events, not the ids that are gone."""

import gc
import tracemalloc

import pytest

from trustream import Recommender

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
