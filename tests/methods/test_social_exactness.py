"""`content` and the trust methods equal their definitions, whatever led to the current data."""

import random
from itertools import product

import pytest
from hypothesis import given

from tests.methods.test_exactness import close
from tests.oracles.social import ContentOracle, TrustOracle
from tests.oracles.world import World
from tests.support.streams import examples, random_event, streams
from trustream import Recommender
from trustream.methods.method import method_named
from trustream.methods.names import SOCIAL_METHODS


def assert_trust_matches(model, oracle, users, items, methods=SOCIAL_METHODS):
    for method in methods:
        for user in users:
            weights = oracle.weights(user, method)
            expected = [oracle.trusted(user, item, weights) for item in items]
            found = model.predict_many([user] * len(items), items, method=method)
            assert found == pytest.approx(expected, abs=1e-8 * model.scale.high), method
            assert model.state.read(circle_of, method, user) == close(weights), method


def circle_of(workspace, method, user):
    members, values = method_named(workspace, method).circle(workspace.profile(user))
    return dict(zip(map(workspace.users.names.__getitem__, members), values, strict=True))


def assert_content_matches(model, oracle, users, items):
    content, codes = (
        model.state.read(method_named, "content"),
        list(map(model.state.data.items.find, items)),
    )
    for user in users:
        found = model.predict_many([user] * len(items), items, method="content")
        assert found == close([oracle.content(user, item) for item in items])
        scores = model.state.read(lambda view, name: content.scores_for(view.profile(name)), user)
        assert scores[codes] == close([oracle.profile_cosine(user, item) for item in items])
    for item, code in zip(items, codes, strict=True):
        expected = [oracle.likeness(item, other) for other in items]
        assert content.scores_like(code)[codes] == close(expected)


@examples(100)
@given(streams())
def test_answers_equal_the_oracles_all_along_a_stream(stream):
    rng, items = random.Random(0), [*stream.items, "none"]
    for model, world in stream.checkpoints():
        users = [stream.users[0], rng.choice([*stream.users, "nobody"]), stream.users[0]]
        assert_trust_matches(model, TrustOracle(world, **stream.settings), users, items)
        assert_content_matches(model, ContentOracle(world, **stream.settings), users, items)


def sparse_events(rng, count, values):
    """More users than relays, and so few shared items that trust needs several steps."""
    users, items = [f"u{n}" for n in range(70)], [f"i{n}" for n in range(40)]
    return users, items, [random_event(rng, users, items, values, 1) for _ in range(count)]


@pytest.mark.parametrize("values", [[1, 2, 3, 4, 5], [1, 5]], ids=["stars", "many ties"])
@pytest.mark.parametrize(
    "options",
    [
        {"horizon": 2, "min_overlap": 1},
        {"horizon": 3, "paths": "most-confident", "cache_mb": 0},
        {"horizon": 4},
    ],
    ids=str,
)
def test_the_choice_of_relays_depends_on_no_order(values, options):
    rng = random.Random(1)
    users, items, events = sparse_events(rng, 900, values)
    world = World.after(events)
    streamed, shuffled = Recommender(**options), Recommender(**options)
    streamed.apply(events)
    shuffled.apply(rng.sample(world.events(), len(world.events())))
    for model in (streamed, shuffled):
        assert_trust_matches(model, TrustOracle(world, **options), users[:12], items)


def test_a_long_stream_stays_exact_through_growth_and_compaction():
    rng, model, events = random.Random(2), Recommender(), []
    first_data = model.state.data
    users, items = [f"u{n}" for n in range(80)], [f"i{n}" for n in range(70)]
    for step in range(9_000):
        known = 4 + step**2 // 1_000_000
        event = random_event(rng, users[:known], items[:known], [1, 2, 3, 4, 5], 1)
        events.append(event | {"timestamp": step + rng.randrange(50)})
        model.apply(events[-1:])
        for method in rng.sample(["content", *SOCIAL_METHODS], 2):
            model.predict_one(users[0], rng.choice(items[:known]), method=method)
        if step % 1_500 == 1_499:
            world = World.after(events)
            assert_trust_matches(model, TrustOracle(world), users[:2], items[:known])
            assert_content_matches(model, ContentOracle(world), users[:2], items[:known])
    assert model.state.data is not first_data


def test_content_stays_exact_and_small_while_every_word_is_replaced():
    model, items = Recommender(), list("vwxyz")
    events = [{"user": "a", "item": item, "rating": n + 1} for n, item in enumerate(items)]
    model.apply(events)
    for edit in range(150):
        text = " ".join(f"w{40 * edit + n}" for n in range(100))
        events.append({"type": "item", "item": items[edit % 5], "text": text})
        model.apply(events[-1:])
        assert_content_matches(model, ContentOracle(World.after(events)), ["a"], items)
    assert model.state.data.catalogue.terms.distinct < 5_000


@pytest.mark.parametrize("method", ["content", *SOCIAL_METHODS])
def test_a_long_batch_equals_predicting_and_learning_one_by_one(method):
    rng = random.Random(3)
    users, items, events = sparse_events(rng, 900, [1, 2, 3, 4, 5])
    rows = [(rng.choice(users), rng.choice(items), rng.randint(1, 5)) for _ in range(4_500)]
    batched, single, expected = Recommender(method=method), Recommender(method=method), []
    for model in (batched, single):
        model.apply(events)
    for user, item, rating in rows:
        expected.append(single.predict_one(user, item))
        single.learn_one(user, item, rating)
    assert batched.predict_then_learn(*zip(*rows, strict=True)) == close(expected)


@pytest.mark.parametrize("method", ["content", *SOCIAL_METHODS])
def test_explanations_add_up_and_survive_saving(method, tmp_path):
    users, items, events = sparse_events(random.Random(5), 900, [1, 2, 3, 4, 5])
    model = Recommender(method=method, horizon=3, paths="most-confident")
    model.apply(events)
    model.save(tmp_path)
    loaded, fallbacks = Recommender.load(tmp_path), set()
    for user, item in product([*users[:8], "nobody"], [*items, "none"]):
        why, again = model.explain(user, item), loaded.explain(user, item)
        assert sum(part.value for part in why.parts) == close(why.rating)
        assert (again.rating, again.support) == (close(why.rating), why.support)
        voices = why.producers + why.neighbours
        assert len(voices) == why.support
        assert sum(voice.weight for voice in voices) == close(0 if why.fallback else 1)
        fallbacks.add(why.fallback)
    assert fallbacks >= {None, "user-mean", "global-mean"}
