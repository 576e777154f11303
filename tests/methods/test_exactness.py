"""Whatever led to the current ratings, the answers are those of the definitions."""

import random

import pytest
from hypothesis import given

from tests.oracles.paper import Oracle
from tests.oracles.world import World
from tests.support.streams import examples, random_event, streams
from trustream import Recommender
from trustream.methods.names import PAPER_METHODS


def close(value):
    return pytest.approx(value, abs=1e-8)


def assert_matches(model, oracle, pairs, methods=PAPER_METHODS):
    users, items = zip(*pairs, strict=True)
    for method in methods:
        expected = [oracle.predict(user, item, method) for user, item in pairs]
        assert model.predict_many(users, items, method=method) == close(expected), method
    for user, item in pairs:
        assert model.counters(user, item) == oracle.counters(user, item)
        assert model.trust(user, item) == close(oracle.trust(user, item))
    for (a, i), (b, j) in zip(pairs, reversed(pairs), strict=True):
        assert model.user_similarity(a, b) == close(oracle.user_similarity(a, b, oracle.cosine))
        assert model.item_similarity(i, j) == close(oracle.item_similarity(i, j, oracle.cosine))


@examples(120)
@given(streams())
def test_answers_equal_the_oracle_all_along_a_stream(stream):
    rng = random.Random(0)
    for model, world in stream.checkpoints():
        # Asking about only some pairs leaves rows and counters behind by different amounts.
        pairs = rng.sample(stream.pairs(), 9)
        assert_matches(model, Oracle(world.ratings, **stream.settings), pairs)
        current = {(r.user, r.item): (r.rating, r.timestamp) for r in model.current_ratings()}
        assert current == {pair: (r, world.times[pair]) for pair, r in world.ratings.items()}
        counts = model.counts()
        assert (counts.ratings, counts.trust_statements) == (len(world.ratings), len(world.trust))
        assert counts.users == len({user for user, _ in world.ratings})
        assert counts.items == len({item for _, item in world.ratings})
        assert counts.newest == max(world.times.values(), default=None)


@pytest.mark.parametrize("cache_mb", [0.05, 16])
def test_a_long_stream_stays_exact_through_growth_and_compaction(cache_mb):
    rng, model, events = random.Random(1), Recommender(cache_mb=cache_mb), []
    first_data = model.state.data
    users, items = [f"u{n}" for n in range(90)], [f"i{n}" for n in range(70)]
    for step in range(16_000):
        known = 5 + step // 60
        event = random_event(rng, users[:known], items[:known], [1, 2, 3, 4, 5], 1)
        event["timestamp"] = step + rng.randrange(50)
        events.append(event)
        model.apply([event])
        model.predict_one(rng.choice(users[:known]), rng.choice(items[:known]), method="itbcf-cb")
        if step % 2_000 == 1_999:
            pairs = [(rng.choice(users[:known]), rng.choice(items[:known])) for _ in range(4)]
            oracle = Oracle(World.after(events).ratings)
            assert_matches(model, oracle, pairs, ["itbcf-cb", "tbcf-wt", "item-cf"])
    assert model.state.data is not first_data
    assert model.counts().cache_bytes <= cache_mb * 2**20


@pytest.mark.parametrize("values", [[1, 2, 3, 4, 5], [1, 1.01, 2.2, 2.8, 4.99]])
def test_counters_of_an_item_with_many_raters(values):
    rng = random.Random(2)
    ratings = {(str(user), item): rng.choice(values) for user in range(400) for item in "xyz"}
    model = Recommender(epsilon=1)
    model.learn_many(*zip(*ratings, strict=True), ratings.values())
    oracle = Oracle(ratings, epsilon=1)
    for user in map(str, range(400)):
        assert model.counters(user, "x") == oracle.counters(user, "x")
