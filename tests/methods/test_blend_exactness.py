"""`itbcf-plus` is a function of what the events leave, and of nothing that comes later."""

import random

import numpy as np
import pytest
from hypothesis import given, settings

from tests.oracles.blend import BlendOracle
from tests.oracles.world import World
from tests.support.streams import random_event, streams
from trustream import Recommender
from trustream.stream.synthetic.generator import generate


def close(value):
    return pytest.approx(value, abs=1e-7)


@settings(max_examples=80)
@given(streams())
def test_predictions_equal_the_oracle_all_along_a_stream(stream):
    rng = random.Random(0)
    for model, world in stream.checkpoints():
        oracle = BlendOracle(world, **stream.settings)
        for user, item in rng.sample(stream.pairs(), 8):
            method = rng.choice(["itbcf-plus", "itbcf-plus-no-trust"])
            at = rng.choice([None, 0, 30, 100_000])
            explanation = model.explain(user, item, method, at)
            assert explanation.rating == close(oracle.blend(user, item, method, at))
            assert sum(part.value for part in explanation.parts) == close(explanation.rating)
            assert explanation.support == len(explanation.producers)


@settings(max_examples=40)
@given(streams())
def test_answers_equal_a_fresh_build_from_what_is_left(stream):
    *_, (model, world) = stream.checkpoints()
    fresh = Recommender(**stream.settings)
    fresh.apply(world.events())
    for pair in stream.pairs():
        found, expected = model.estimate(*pair), fresh.estimate(*pair)
        assert found.rating == close(expected.rating)
        assert (found.fallback, found.support) == (expected.fallback, expected.support)


def test_long_lists_equal_the_oracle_as_trust_and_content_fade_out():
    rng = random.Random(1)
    users, items = [f"u{n}" for n in range(130)], [f"i{n}" for n in range(70)]
    events = [
        random_event(
            rng, users[: rng.choice([4, 130])], items[: rng.choice([2, 70])], [1, 2, 4, 5], 9
        )
        for _ in range(3_000)
    ]
    events = [event for event in events if event.get("type") not in ("forget", "delete")]
    model, oracle = Recommender(), BlendOracle(World.after(events))
    model.apply(events)
    assert len(oracle.of_user["u0"]) > 50 > len(oracle.of_user["u9"])
    assert len(oracle.of_item["i0"]) > 100 > len(oracle.of_item["i9"])
    for user in ("u0", "u9", "u99"):
        for item in ("i0", "i9", "i69"):
            assert model.predict_one(user, item) == close(oracle.blend(user, item))


@pytest.mark.parametrize("rows", [300, 6_000], ids=["one thread", "two threads"])
def test_no_prediction_sees_its_own_or_a_later_event(rows):
    source = generate(rows, users=60, items=400)
    table = source.ratings
    predictions = Recommender(source.scale).predict_then_learn(*table.columns())
    assert np.ptp(predictions) > 1
    for row in range(0, len(table), len(table) // 12):
        earlier, asked = Recommender(source.scale), table[row : row + 1]
        earlier.learn_many(*table[:row].columns())
        expected = earlier.predict_many(asked.users, asked.items, asked.timestamps)
        assert predictions[row] == close(expected[0])


@pytest.mark.parametrize("values", [[1, 2, 3, 4, 5], [1, 2.33, 4.99]], ids=["stars", "any values"])
def test_predictions_equal_the_oracle_where_every_bound_bites(values):
    rng, items = random.Random(2), [f"i{n}" for n in range(5_200)]
    histories = {
        f"u{n}": ["hit", *rng.sample(items[:400], rng.choice([5, 280]))] for n in range(760)
    }
    histories |= {"heavy": items[:1_300], "robot": ["hit", *items]}
    events = [
        {
            "user": user,
            "item": item,
            "rating": rng.choice(values),
            "timestamp": rng.randrange(10**6),
        }
        for user, rated in histories.items()
        for item in rated
    ]
    model, oracle = Recommender(), BlendOracle(World.after(events))
    model.apply(events)
    rated, raters, compared, kept = oracle.sides("heavy", "hit", True)
    assert len(rated) < 1_300
    assert len(compared) < len(raters) < kept
    # Enough items for one user that what is remembered of the raters has to be dropped.
    asked = ["hit", *items[:40], "i1299", "hit"]
    for user in ("heavy", "u1"):
        together = model.predict_many([user] * len(asked), asked)
        assert together == close([model.predict_one(user, item) for item in asked])
        assert together[-2:] == close([oracle.blend(user, item) for item in asked[-2:]])
    explained = model.explain("heavy", "hit")
    assert {one.user for one in explained.producers} <= compared
    assert all(one.rating == oracle.ratings[one.user, "hit"] for one in explained.producers)
    assert all(one.rating == oracle.ratings["heavy", one.item] for one in explained.neighbours)


def test_an_item_with_a_great_many_raters_is_read_from_its_newest():
    rng, items = random.Random(3), [f"i{n}" for n in range(30)]
    events = [
        {"user": f"u{n}", "item": item, "rating": rng.randint(1, 5), "timestamp": 3_600 * n}
        for n in range(4_500)
        for item in ["hit", *rng.sample(items, 2)]
    ]
    events += [{"user": "ann", "item": item, "rating": rng.randint(1, 5)} for item in items[:20]]
    events = [{"timestamp": 0, **event} for event in events]
    model, oracle = Recommender(), BlendOracle(World.after(events))
    model.apply(rng.sample(events, len(events)))
    assert model.predict_one("ann", "hit") == close(oracle.blend("ann", "hit"))
    heard = [int(one.user[1:]) for one in model.explain("ann", "hit").producers]
    assert 4_500 - 4_096 <= min(heard) < 1_000
