"""Picking a list's best items from scores of any shape."""

from types import SimpleNamespace

import numpy as np
import pytest

from trustream.methods.lists.rules.paging import leaders

ITEMS = 20_000
SHAPES = {
    "even": np.linspace(-1, 1, ITEMS),
    "long tail": 1 / np.arange(1.0, ITEMS + 1) ** 2,
    "ties": np.arange(ITEMS) // 150 / 10,
}


class Names(list):
    look_ups = 0

    def __getitem__(self, code):
        self.look_ups += 1
        return super().__getitem__(code)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("n", [1, 10, 300])
def test_the_best_are_found_without_a_look_at_the_ids_of_the_rest(shape, n):
    scores, ids = np.random.default_rng(0).permutation(SHAPES[shape]), list(map(str, range(ITEMS)))
    names = Names(ids)
    workspace = SimpleNamespace(items=SimpleNamespace(names=names))
    best, _ = leaders(workspace, np.arange(ITEMS, dtype=np.uint32), scores, n)
    assert best == sorted(range(ITEMS), key=lambda item: (-round(scores[item], 9), ids[item]))[:n]
    assert names.look_ups <= n + 150
