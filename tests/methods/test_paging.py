"""Paging through the ids of a model that keeps changing."""

import random

from trustream import Recommender
from trustream.methods import inspection


def test_pages_follow_every_write(monkeypatch):
    monkeypatch.setattr(inspection, "_IDS_IN_A_RUN", 7)
    monkeypatch.setattr(inspection, "_MERGED_AT_ONCE", 3)
    model, source, rated = Recommender(), random.Random(0), set()
    for _ in range(400):
        user, item = str(source.randrange(60)), str(source.randrange(40))
        if source.random() < 0.3:
            model.forget_user(user)
            rated = {pair for pair in rated if pair[0] != user}
        else:
            model.learn_one(user, item, 3)
            rated.add((user, item))
        after, n = str(source.randrange(60)), source.randrange(9)
        for side, page in enumerate((model.users, model.items)):
            ids = sorted({pair[side] for pair in rated})
            assert page() == ids
            assert page(n, after) == [name for name in ids if name > after][:n]


def test_a_write_between_two_pages_does_not_have_all_ids_sorted_again(monkeypatch):
    def counting(names):
        sizes.append(len(names))
        return sorted(names)

    model, sizes = Recommender(), []
    model.learn_many(range(1_000), [1] * 1_000, [3] * 1_000)
    monkeypatch.setattr(inspection, "_IDS_IN_A_RUN", 100)
    monkeypatch.setattr(inspection, "sorted", counting, raising=False)
    assert model.users(2) == ["0", "1"]
    assert max(sizes) == 100
    sizes.clear()
    model.learn_one("1!", 1, 3)
    assert model.users(2, after="1") == ["1!", "10"]
    assert sum(sizes) <= 100
