"""`content` and the trust methods equal their definitions, whatever led to the current data."""

import random

import pytest
from hypothesis import given, settings

from tests.social_oracle import ContentOracle, TrustOracle
from tests.streams import streams
from tests.test_exactness import close
from trustream.methods.method import method_named
from trustream.methods.names import SOCIAL_METHODS


def assert_trust_matches(model, oracle, users, items, methods=SOCIAL_METHODS):
    state = model.state
    for method in methods:
        for user in users:
            weights = oracle.weights(user, method)
            expected = [oracle.trusted(user, item, weights) for item in items]
            found = model.predict_many([user] * len(items), items, method=method)
            assert found == pytest.approx(expected, abs=1e-8 * model.scale.high), method
            members, values = method_named(state, method).circle(state.users.find(user))
            names = [state.users.names[member] for member in members]
            assert dict(zip(names, values, strict=True)) == close(weights), method


def assert_content_matches(model, oracle, users, items):
    content, codes = method_named(model.state, "content"), list(map(model.state.items.find, items))
    for user in users:
        found = model.predict_many([user] * len(items), items, method="content")
        assert found == close([oracle.content(user, item) for item in items])
        scores = content.scores_for(model.state.users.find(user))
        assert scores[codes] == close([oracle.profile_cosine(user, item) for item in items])
    for item, code in zip(items, codes, strict=True):
        expected = [oracle.likeness(item, other) for other in items]
        assert content.scores_like(code)[codes] == close(expected)


@settings(max_examples=100)
@given(streams())
def test_answers_equal_the_oracles_all_along_a_stream(stream):
    rng, items = random.Random(0), [*stream.items, "none"]
    for model, world in stream.checkpoints():
        users = [stream.users[0], rng.choice([*stream.users, "nobody"]), stream.users[0]]
        assert_trust_matches(model, TrustOracle(world, **stream.settings), users, items)
        assert_content_matches(model, ContentOracle(world, **stream.settings), users, items)
