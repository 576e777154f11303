"""Merges, shelves and experiments, in any order and through restarts, rebuilding and erasure."""

import pickle
import random

import pytest
from hypothesis import given

from tests.oracles.world import kind_of
from tests.support.lists import FIXED, assert_same
from tests.support.streams import examples, streams
from trustream import Recommender
from trustream.methods.durable import DurableRecommender

STREAMS = streams(interactions=True, logins=True)


def newest_shelf(events):
    shelves = [event for event in events if kind_of(event) == "shelf"]
    newest = max(shelves, key=lambda event: event["timestamp"], default={"deleted": True})
    return None if newest.get("deleted") else newest


def assert_experiment(model, world, shelf):
    """A user is in the variant of the id that sent their first event since the shelf was set."""
    alone, by_user = Recommender(), {}
    alone.apply(shelf)
    events = [world.sent["interaction", *key] for key in world.interactions]
    for event in sorted(events, key=lambda event: event["timestamp"]):
        if event["timestamp"] > shelf["timestamp"]:
            by_user.setdefault(event["user"], []).append(event)
    expected = {name: [0, 0, 0] for name in shelf["variants"]}
    for user, own in by_user.items():
        variant = alone.shelf("home", own[0]["sender"]).variant
        assert model.shelf("home", user).variant == variant
        revenue = sum(event["revenue"] for event in own if event["action"] == "purchase")
        for place, value in enumerate([1, revenue > 0, revenue]):
            expected[variant][place] += value
    found = model.experiment("home").variants
    assert {it.name: [it.users, it.converted, it.revenue] for it in found} == expected


def assert_same_shelves(model, other, user, item, items):
    assert model.shelves() == other.shelves()
    asks = [
        lambda it: it.similar_items(item, kind="together"),
        lambda it: it.rerank(user, items, segment="DE"),
        lambda it: it.recommend(user, repeats="only"),
        lambda it: it.shelf("home", user, segment="FR") if it.shelves() else [],
    ]
    for ask in asks:
        assert_same(ask(model), ask(other))


@examples(20)
@given(STREAMS)
def test_they_equal_the_oracle_a_restarted_model_and_another_order(tmp_path_factory, stream):
    rng, folder, taken = random.Random(0), tmp_path_factory.mktemp("state"), []
    stream.settings |= FIXED
    for batch, (model, world) in zip(stream.batches, stream.checkpoints(), strict=True):
        taken += batch
        with DurableRecommender(folder, **stream.settings) as stored:
            stored.model.apply(batch)
            stored.commit()
        reordered = Recommender(**stream.settings)
        shuffled = rng.sample(taken, len(taken))
        reordered.apply(sorted(shuffled, key=lambda event: kind_of(event) == "forget"))
        shelf = newest_shelf(taken)
        assert [it.options for it in model.shelves()] == ([shelf["options"]] if shelf else [])
        for other in Recommender.load(folder), pickle.loads(pickle.dumps(model)), reordered:
            assert_same_shelves(model, other, *rng.choice(stream.pairs()), stream.items)
            if shelf:
                assert_experiment(other, world, shelf)


@pytest.mark.parametrize("is_rebuilt", [False, True])
def test_an_erased_buyer_and_their_cookie_leave_the_experiment_and_the_files(tmp_path, is_rebuilt):
    variants = {"old": {"external": True}, "new": {}}
    with DurableRecommender(tmp_path, auto_tune=False) as stored:
        model = stored.model
        model.apply({"type": "shelf", "name": "home", "variants": variants, "timestamp": 1})
        model.interact_many(range(9), ["tea"] * 9, "purchase", range(2, 11), revenue=5)
        model.interact_one("cookie-1", "tea", "view", {"timestamp": 11})
        model.merge_users(0, "cookie-1", {"timestamp": 12})
        before = model.experiment("home")
        model.interact_one("her-cookie", "jam", "purchase", {"revenue": 70, "segment": "Andorra"})
        model.merge_users("ann-the-buyer", "her-cookie")
        assert sum(it.revenue for it in model.experiment("home").variants) == 115
        stored.commit()
        if is_rebuilt:
            model.interact_many(["ann-the-buyer"] * 3_000, range(3_000))
        model.forget_user("ann-the-buyer")
        stored.commit()
        content = b"".join(path.read_bytes() for path in tmp_path.iterdir())
        assert not any(name in content for name in (b"her-cookie", b"ann-the-buyer"))
        for one in model, Recommender.load(tmp_path):
            assert one.experiment("home") == before
            assert one.trending(segment="Andorra") == one.trending()
