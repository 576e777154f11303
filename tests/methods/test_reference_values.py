"""The paper's methods on MovieLens 100K, against an independent dense computation."""

import csv

import numpy as np
import pytest

from trustream import Recommender
from trustream.methods.names import PAPER_METHODS


def ratings_in(data, name):
    return np.loadtxt(data / "ml-100k" / name, dtype=np.int64)


def expected_in(data, name):
    with (data.parent / "expected" / name).open() as file:
        return list(csv.DictReader(file))


def at_once(model, rows):
    model.learn_many(*rows.T)


def one_by_one(model, rows):
    for number, (user, item, rating, time) in enumerate(rows.tolist()):
        model.learn_one(user, item, rating, {"timestamp": time})
        if number % 37 == 0:
            model.predict_one(user, item, method="itbcf-cb")


def in_batches(model, rows):
    for batch in np.array_split(rows, 23):
        model.learn_many(*batch.T)
        model.predict_many(batch[:300, 0], batch[:300, 1], method="itbcf-cb")


def predicting_first(model, rows):
    model.predict_then_learn(*rows.T, method="itbcf-cb")


@pytest.mark.parametrize("shuffled", [False, True])
@pytest.mark.parametrize("feed", [at_once, one_by_one, in_batches, predicting_first])
def test_predictions_on_fold_u1(data, feed, shuffled):
    rows, model = ratings_in(data, "u1.base"), Recommender()
    feed(model, np.random.default_rng(0).permutation(rows) if shuffled else rows)
    expected = expected_in(data, "ml-100k-u1-predictions.csv")
    users, items = ([row[name] for row in expected] for name in ("user", "item"))
    for method in PAPER_METHODS:
        values = [float(row[method]) for row in expected]
        assert model.predict_many(users, items, method=method) == pytest.approx(values, abs=1e-8)


def test_mean_absolute_error_on_every_fold(data):
    for expected in expected_in(data, "ml-100k-mae.csv"):
        model, test = Recommender(), ratings_in(data, f"{expected['fold']}.test")
        at_once(model, ratings_in(data, f"{expected['fold']}.base"))
        for method in PAPER_METHODS:
            errors = model.predict_many(test[:, 0], test[:, 1], method=method) - test[:, 2]
            assert f"{np.abs(errors).mean():.6f}" == expected[method], (expected["fold"], method)
