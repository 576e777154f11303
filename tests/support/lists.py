"""Comparing a model's lists with the oracle's."""

import json
import random

import pytest

from tests.oracles.lists.default_list import DefaultList, Network
from trustream import Recommender
from trustream.methods.lists.pipeline.feature_table import FEATURES
from trustream.methods.lists.pipeline.ranking import Ranking
from trustream.methods.lists.scoring.weights import BUILT_IN

EVERY = 1_000
UNGUARDED = "itbcf-plus-no-trust"


def random_weights(first=7, second=5):
    """Every feature counts, and no refit of the built-in weights changes a test."""
    rng, names = random.Random(0), [feature.name for feature in FEATURES]

    def some(count, deviation):
        return [round(rng.gauss(0, deviation), 3) for _ in range(count)]

    return {
        "first": {name: some(first, 0.1) for name in names},
        "first_bias": some(first, 0.5),
        "second": [some(second, 0.4) for _ in range(first)],
        "second_bias": some(second, 0.5),
        "last": some(second, 0.5),
        "direct": dict(zip(names, some(len(names), 0.05), strict=True)) | {"search-score": 0.6},
    }


FIXED = {"auto_tune": False, "ranking": random_weights()}


def close(value):
    """The ranking adds up in single precision."""
    return pytest.approx(value, abs=1e-6)


def built_from(events, rng, **settings):
    model = Recommender(**{"auto_tune": False} | settings)
    model.apply(rng.sample(events, len(events)))
    return model


def assert_listed(listed, expected, n=EVERY):
    """`expected` has each item's score and fallback."""
    assert {r.item: (r.score, r.fallback) for r in listed} == {
        r.item: (close(expected[r.item].score), expected[r.item].fallback) for r in listed
    }
    best = sorted((entry.score for entry in expected.values()), reverse=True)[:n]
    assert [r.score for r in listed] == close(best)


def assert_same(listed, expected):
    assert [(r.item, r.score, r.fallback, r.reason, r.rating) for r in listed] == [
        (r.item, pytest.approx(r.score), r.fallback, r.reason, close(r.rating)) for r in expected
    ]


def last_features(workspace):
    """Of the workspace's last default list: by candidate, and by name."""
    query, names = workspace.derived(Ranking).query, [feature.name for feature in FEATURES]
    rows = zip(query.candidates.code.tolist(), query.features.by_row().tolist(), strict=False)
    return {workspace.items.names[code]: dict(zip(names, row, strict=True)) for code, row in rows}


def assert_default_list(model, site, user, n=EVERY, session=(), **query):
    """The features are compared first, so that a failure names one. Returns the oracle's list."""
    steps = [{"item": item, "action": action} for item, action in session]
    listed = model.recommend(user, n, session=steps, **query)
    network = Network(FEATURES, model.ranking or json.loads(BUILT_IN.read_text()))
    expected = DefaultList(site, network, user, session, **query)
    features = {} if expected.inputs is None else model.state.read(last_features)
    assert features.keys() == (expected.inputs or {}).keys()
    differing = {
        (name, item): (value, expected.inputs[item][name])
        for item, values in features.items()
        for name, value in values.items()
        if not abs(value - expected.inputs[item][name]) < 1e-4
    }
    assert not differing, differing
    assert_listed(listed, expected.entries, n)
    return expected
