"""Whatever led to the current ratings, lists are those of the formulas and of a fresh build."""

import random
from collections import Counter

import pytest
from hypothesis import given, settings

from tests.oracles.ranking import LIMITS, SPANS, ListOracle, best_first
from tests.oracles.world import World
from tests.support.streams import streams
from trustream import Recommender
from trustream.methods.lists.ranking import Ranking
from trustream.methods.names import METHODS, SOCIAL_METHODS
from trustream.state.workspace import Workspace

EVERY = 1_000


def close(value):
    return pytest.approx(value, abs=1e-7)


def assert_listed(listed, expected):
    assert [(r.item, r.score, r.fallback) for r in listed] == [
        (item, close(score), fallback) for item, score, fallback in expected
    ]


def assert_same(listed, expected):
    assert_listed(listed, [(r.item, r.score, r.fallback) for r in expected])
    assert [(r.reason, r.rating) for r in listed] == [(r.reason, close(r.rating)) for r in expected]


def built_from(events, rng, **model_settings):
    model = Recommender(**model_settings)
    model.apply(rng.sample(events, len(events)))
    return model


@settings(max_examples=60)
@given(streams())
def test_lists_equal_the_oracle_all_along_a_stream(stream):
    rng = random.Random(0)
    for model, world in stream.checkpoints():
        oracle = ListOracle(world, **stream.settings)
        for user, item in rng.sample(stream.pairs(), 4):
            at = rng.choice([None, 0, 100_000, 3_000_000])
            for method in (None, rng.choice(["content", *SOCIAL_METHODS])):
                listed = model.recommend(user, EVERY, method=method, at=at)
                assert_listed(listed, oracle.recommend(user, method, at))
            assert_listed(model.similar_items(item, EVERY), oracle.similar(item))
            assert model.predict_one(user, item, method="popular") == close(
                oracle.shrunk_mean(item)
            )
            for window in ("all", *SPANS):
                counts = oracle.counts(window, oracle.newest if at is None else at)
                expected = [(i, counts[i], None) for i in best_first(counts) if i in oracle.shown]
                assert_listed(model.trending(window, EVERY, at=at), expected)


@settings(max_examples=40)
@given(streams())
def test_lists_equal_those_of_a_fresh_build_in_another_order(stream):
    rng = random.Random(0)
    for model, world in stream.checkpoints():
        fresh = built_from(world.events(), rng, **stream.settings)
        for user, item in rng.sample(stream.pairs(), 4):
            for method in (None, rng.choice(METHODS)):
                query = {"n": rng.choice([1, 2, 10]), "method": method}
                inline = rng.choice([None, {item: stream.settings["scale"][1]}])
                assert_same(
                    model.recommend(user, ratings=inline, **query),
                    fresh.recommend(user, ratings=inline, **query),
                )
                assert_same(model.similar_items(item, **query), fresh.similar_items(item, **query))


@pytest.mark.parametrize("moments", [1, 4, 1_000])
@pytest.mark.parametrize(
    "limits",
    [
        LIMITS,
        {"rater_budget": 150, "fewest_neighbours": 3, "neighbour_budget": 60, "budget_by_item": 1},
    ],
)
def test_cuts_among_ties_do_not_depend_on_arrival(moments, limits):
    """More users and items than a list draws on, and with one moment most of them tie."""
    rng = random.Random(moments)
    events = [
        {"user": user, "item": item, "rating": rng.choice([1, 5, 5]), "timestamp": time}
        for user in map(str, range(400))
        for item in ["hit", *map(str, rng.sample(range(120), 90 if len(user) == 1 else 2))]
        for time in [100 * rng.randrange(moments)]
    ]
    oracle = ListOracle(World.after(events), limits)
    for _ in range(2):
        model = built_from(events, rng)
        for name, limit in limits.items():
            setattr(model.state.read(Workspace.derived, Ranking).near.constants, name, limit)
        for user in ("0", "1", "200", "201", "202"):
            assert_listed(model.recommend(user, 20), oracle.recommend(user)[:20])


def test_windows_follow_a_long_stream_with_late_events_edits_and_compaction():
    rng, model = random.Random(3), Recommender()
    first_data = model.state.data
    for step in range(120):
        events = []
        for _ in range(150):
            pair = str(rng.randrange(150)), str(rng.randrange(30))
            late = rng.choice([0, 3_600, 2_000_000 if step % 40 > 25 else 0])
            time = 40_000 * step - rng.randrange(late + 1)
            change = {"rating": rng.randint(1, 5)} if rng.random() < 0.85 else {"type": "delete"}
            events.append({"user": pair[0], "item": pair[1], "timestamp": time} | change)
        model.apply(events)
        if step % 9 == 0:
            model.forget_user(rng.randrange(150))
        times = {(r.user, r.item): r.timestamp for r in model.current_ratings()}
        for window, span in rng.sample(sorted(SPANS.items()), 2):
            at = max(times.values()) - rng.choice([0, 0, 20_000, 1_000_000])
            counts = Counter(item for (_, item), time in times.items() if at - span < time <= at)
            assert {r.item: r.score for r in model.trending(window, EVERY, at=at)} == counts
    assert model.state.data is not first_data
