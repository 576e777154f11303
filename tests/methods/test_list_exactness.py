"""Whatever led to the current ratings, lists are those of the formulas and of a fresh build."""

import random
from collections import Counter

import pytest
from hypothesis import given, settings

from tests.support.streams import streams
from trustream import Recommender
from trustream.methods.names import METHODS

EVERY = 1_000
SPANS = {"day": 86400, "week": 7 * 86400, "month": 30 * 86400}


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


@settings(max_examples=40)
@given(streams(interactions=True))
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
        for burst in model.suspects():
            for user in burst.users:
                del times[user, burst.item]
        for window, span in rng.sample(sorted(SPANS.items()), 2):
            at = model.counts().newest - rng.choice([0, 0, 20_000, 1_000_000])
            counts = Counter(item for (_, item), time in times.items() if at - span < time <= at)
            assert {r.item: r.score for r in model.trending(window, EVERY, at=at)} == counts
    assert model.state.data is not first_data
