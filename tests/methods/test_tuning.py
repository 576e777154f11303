"""`tune`, and the fit that it shares with the script for the defaults."""

import json
import random
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from benchmarks.interaction_trials import BENCHMARKS
from scripts import fit_ranking
from trustream import Recommender, generate_shop
from trustream.consumers.evaluation.dataset import Dataset
from trustream.consumers.evaluation.splits import last_fifth
from trustream.methods import tuning
from trustream.methods.lists.ranking.constants import Constants, default_constants
from trustream.methods.lists.ranking.features import FEATURES, Feature
from trustream.methods.lists.ranking.fitting import Examples, _drawn, _gradients, layers
from trustream.stream.sources import read_source
from trustream.stream.table import IdColumn


def odd_shop(users=3_600):
    """Its visitors end where they began, which the built-in constants do not expect."""
    model, rng, rows = Recommender(), random.Random(0), []
    for user in range(users):
        items = rng.sample(range(60), 3)
        rows += [(user, item, 600 * user + 30 * k) for k, item in enumerate([*items, items[0]])]
    users, items, times = zip(*rows, strict=True)
    model.interact_many(users, items, "view", times)
    return model


@pytest.fixture(scope="module")
def tuned():
    model = odd_shop()
    return model, model.tune()


def test_tuning_keeps_constants_that_are_better(tuned):
    model, found = tuned
    assert found.kept
    assert found.after > found.before
    assert model.recommend(session=[1, 2, 3])[0].item == "1"
    assert model.recommend(session=[1, 2, 3]) != odd_shop().recommend(session=[1, 2, 3])


def test_constants_that_are_no_better_are_dropped(tuned, monkeypatch):
    model = tuned[0].clone(include_attributes=True)
    worse = default_constants()._replace(last=-default_constants().last)
    monkeypatch.setattr(tuning, "fit", lambda *_: worse)
    found = model.tune()
    assert (found.kept, found.before) == (False, tuned[1].after)
    assert model.ranking == tuned[0].ranking


def test_the_constants_are_a_setting_that_is_stored_and_can_be_shared(tuned, tmp_path):
    model, _ = tuned
    model.save(tmp_path)
    replica = odd_shop()
    replica.ranking = json.loads(json.dumps(dict(model.ranking)))
    for other in Recommender.load(tmp_path), replica:
        assert other.recommend(7) == model.recommend(7)
    replica.ranking = None
    assert replica.recommend(7) == odd_shop().recommend(7)


def test_interactions_without_times_are_refused(tuned):
    model, events = Recommender(), tuned[0].current_interactions()
    model.interact_many(events.users, events.items)
    with pytest.raises(ValueError, match="needs times"):
        model.tune()


def test_too_few_events_are_refused():
    for model in Recommender(), odd_shop(50):
        with pytest.raises(ValueError, match="too few events"):
            model.tune()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"last": [1.0]}, "'last' must hold 24 numbers"),
        ({"last": [float("nan")] * 24}, "must hold numbers below"),
        ({"second": [[1.0], [1.0, 2.0]]}, "'second' must hold 48 x 24 numbers"),
        ({"direct": {"luck": 1}}, "fitted for other features"),
        ({"more": 1}, "not the ranking's constants"),
    ],
)
def test_bad_constants_are_refused(change, message):
    model = Recommender()
    with pytest.raises(ValueError, match=message):
        model.ranking = default_constants().to_json() | change
    assert model.ranking is None


def test_the_fit_of_tune_sees_no_test_event(tuned):
    """Other items in the newest tenth change the test's score, and not one fitted constant."""
    model, events = Recommender(), tuned[0].current_interactions()
    items, first = events.items.codes.copy(), int(tuning.TEST_FROM * len(events))
    items[first:] = (items[first:] + 1) % 60
    model.ingest([replace(events, items=IdColumn(items, events.items.names))])
    assert model.tune().after != tuned[1].after
    assert model.ranking == tuned[0].ranking


@pytest.mark.parametrize("name", ["amazon-beauty", "diginetica", "gowalla", "online-retail"])
def test_the_fit_of_the_defaults_sees_no_test_case(name, monkeypatch):
    """Every lesson starts from `training`, which must pass on nothing of a benchmark's test."""
    train = generate_shop(3_000).interactions

    class Untouchable:
        def __getattr__(self, _):
            raise AssertionError("the fit read the test cases")

    trial = fit_ranking.Trial(train, Untouchable(), True)
    monkeypatch.setitem(BENCHMARKS, name, BENCHMARKS[name]._replace(trial=lambda _: trial))
    for lesson in fit_ranking.LESSONS[name]:
        assert len(lesson(Path(name)).wanted)


def test_the_fit_of_the_defaults_sees_no_test_rating(data, monkeypatch):
    seen = set()

    def note(train, scale, asks, most):
        seen.update(zip(train.users, train.items, strict=True))
        seen.update((asker.user, item) for asker, _, wanted in asks for item in wanted)

    monkeypatch.setattr(fit_ranking, "examples_after", note)
    for lesson in fit_ranking.LESSONS["ml-latest-small"]:
        lesson(data / "ml-latest-small")
    test = last_fifth(Dataset.of(read_source(data / "ml-latest-small")).ratings).test
    assert seen
    assert seen.isdisjoint(zip(test.users, test.items, strict=True))
    assert "ml-100k" not in fit_ranking.LESSONS


def test_the_gradients_are_those_of_the_loss():
    rng = np.random.default_rng(0)
    constants = Constants(*(it.astype(float) for it in _drawn(rng, np.ones(FEATURES, bool))))
    inputs, is_wanted = rng.normal(size=(32, 5, FEATURES)), rng.random((32, 5)) < 0.3
    batch = Examples(inputs, np.ones((32, 5), bool), is_wanted, np.full(32, 3))

    def loss(moved):
        scores = layers(moved, inputs)[2]
        logs = scores - np.log(np.exp(scores).sum(axis=1, keepdims=True))
        return -((logs * is_wanted).sum(axis=1) / batch.ideal_gains()).mean()

    for name, gradient in _gradients(constants, inputs, batch)._asdict().items():
        step = 1e-7 * rng.normal(size=gradient.shape)
        moved = constants._replace(**{name: getattr(constants, name) + step})
        assert loss(moved) - loss(constants) == pytest.approx((gradient * step).sum(), rel=1e-3)


def test_the_manual_names_every_feature():
    page = (Path(__file__).parents[2] / "docs/reference/recommendations.md").read_text("utf-8")
    assert [feature.label for feature in Feature if f"`{feature.label}`" not in page] == []
