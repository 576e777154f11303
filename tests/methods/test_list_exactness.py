"""Whatever led to the current events, lists are those of the formulas and of a fresh build."""

import pickle
import random
from collections import Counter

import pytest
from hypothesis import given, settings

from tests.oracles.lists import SPANS, banded
from tests.oracles.ranking import RankingOracle
from tests.oracles.world import World
from tests.support.streams import ACTIONS, streams
from trustream import Recommender
from trustream.methods.lists.pipeline.feature_table import FEATURES
from trustream.methods.names import METHODS, SOCIAL_METHODS

EVERY = 1_000
RANGES = {feature.name: (feature.low, feature.high) for feature in FEATURES}
UNGUARDED = "itbcf-plus-no-trust"


def close(value):
    """The ranking adds up in single precision."""
    return pytest.approx(value, abs=1e-6)


def assert_listed(listed, expected, n=EVERY):
    """`expected` has each item's score and fallback."""
    assert {r.item: (r.score, r.fallback) for r in listed} == {
        r.item: (close(expected[r.item][0]), expected[r.item][1]) for r in listed
    }
    best = sorted((score for score, _ in expected.values()), reverse=True)[:n]
    assert [r.score for r in listed] == close(best)


def assert_same(listed, expected):
    assert [(r.item, r.score, r.fallback, r.reason, r.rating) for r in listed] == [
        (r.item, pytest.approx(r.score), r.fallback, r.reason, close(r.rating)) for r in expected
    ]


def built_from(events, rng, **model_settings):
    model = Recommender(**model_settings)
    model.apply(rng.sample(events, len(events)))
    return model


def steps(session):
    return [{"item": item, "action": action} for item, action in session]


@settings(max_examples=60)
@given(streams(interactions=True))
def test_lists_equal_the_oracle_all_along_a_stream(stream):
    rng = random.Random(0)
    for model, world in stream.checkpoints():
        if rng.random() < 0.3:
            model = pickle.loads(pickle.dumps(model))
        oracle, has_bursts = RankingOracle(world, RANGES, **stream.settings), model.suspects()
        for user, item in rng.sample(stream.pairs(), 4):
            at, repeats = rng.choice([None, 0, 100_000, 3_000_000]), rng.choice([None, True, False])
            # A session follows the stored events, so it needs a time after theirs.
            session = [
                (rng.choice(stream.items), rng.choice(ACTIONS))
                for _ in range(rng.randrange(3) if at is None else 0)
            ]
            query = {"at": at, "repeats": repeats, "session": steps(session), "method": UNGUARDED}
            expected = oracle.recommend(user, session, repeats, at)
            assert_listed(model.recommend(user, EVERY, **query), expected)
            if not has_bursts:
                assert_other_lists(
                    model, oracle, user, [item, *rng.sample(stream.items, 1)], at, rng
                )


def assert_other_lists(model, oracle, user, items, at, rng):
    cart, now = items[: rng.choice([1, 2])], oracle.newest if at is None else at
    assert_listed(model.similar_items(cart, EVERY), oracle.similar(cart))
    for window in SPANS:
        counts = oracle.counts(window, now)
        expected = {item: (counts[item], None) for item in counts.keys() & oracle.shown}
        assert_listed(model.trending(window, EVERY, at=at), expected)
    method, taste = rng.choice(["content", *SOCIAL_METHODS]), oracle.taste(user)
    if method in SOCIAL_METHODS:
        first = oracle.circle(user, method)
    elif oracle.history["done", user]:
        first = oracle.described_like(oracle.models(taste))[1]
    else:
        first = {item: oracle.profile_cosine(user, item) for item in oracle.items}
    sources = [(None, first), ("popular", oracle.liked_now(now, user))]
    expected = banded(sources, oracle.shown - taste.own.keys())
    assert_listed(model.recommend(user, EVERY, method=method, at=at), expected)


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


def crowded_stream(rng, moments, rated_share):
    """More holders, neighbours, events and items than any step of a search reads."""
    items, events = [f"i{number}" for number in range(300)], {}
    odds = [1 / (number + 2) for number in range(len(items))]
    for user in range(700):
        size = 1_100 if user == 0 else 260 if user < 12 else rng.randrange(3, 30)
        for item in ["i0", *rng.choices(items, odds, k=size)]:
            is_rated = user % 2 and rng.random() < rated_share
            what = (
                {"rating": rng.choice([1, 4, 5])} if is_rated else {"action": rng.choice(ACTIONS)}
            )
            time = 100 * rng.randrange(moments)
            events[user, item, time] = {"user": f"u{user}", "item": item, "timestamp": time, **what}
    return list(events.values())


@pytest.mark.parametrize(("moments", "rated_share"), [(1, 0), (5, 0.5), (100_000, 0)])
def test_where_the_bounds_bite_lists_do_not_depend_on_arrival(moments, rated_share, tmp_path):
    rng, keep_days = random.Random(moments), 100
    events = crowded_stream(rng, moments, rated_share)
    model = built_from(events, rng, keep_days=keep_days)
    forgets = [{"type": "forget", "user": f"u{user}"} for user in range(20, 700, 30)]
    model.apply(forgets)
    model.save(tmp_path)
    horizon = max(event["timestamp"] for event in events) - keep_days * SPANS["day"]
    kept = [event for event in events if "rating" in event or event["timestamp"] >= horizon]
    world = World.after(kept + forgets)
    oracle = RankingOracle(world, RANGES)
    others = Recommender.load(tmp_path), built_from(world.events(), rng)
    for user, at in ("u1", None), ("u2", None), ("u500", None), ("u502", 50 * moments):
        listed = model.recommend(user, 20, method=UNGUARDED, at=at)
        assert_listed(listed, oracle.recommend(user, at=at), 20)
        for other in others:
            assert_same(other.recommend(user, 20, at=at), model.recommend(user, 20, at=at))
    for cart in ["i0"], ["i1", "i40"]:
        if not model.suspects():
            assert_listed(model.similar_items(cart, 20), oracle.similar(cart), 20)
        assert_same(others[1].similar_items(cart, 20), model.similar_items(cart, 20))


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
        for window, span in rng.sample(sorted(SPANS.items())[1:], 2):
            at = model.counts().newest - rng.choice([0, 0, 20_000, 1_000_000])
            counts = Counter(item for (_, item), time in times.items() if at - span < time <= at)
            assert {r.item: r.score for r in model.trending(window, EVERY, at=at)} == counts
    assert model.state.data is not first_data
