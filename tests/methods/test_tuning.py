"""The ranking fits itself to a model's events."""

import json
import pickle
import random
import threading
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from tests.support.campaigns import DAY
from trustream import Recommender, generate_shop
from trustream.consumers.evaluation.metrics import ndcg
from trustream.methods.calls import tuning
from trustream.methods.lists.features.own_history import OWN
from trustream.methods.lists.fetch import past
from trustream.methods.lists.pipeline.feature_table import FEATURES
from trustream.methods.lists.scoring import cases, fitting, schedule
from trustream.methods.lists.scoring.examples import Case, Examples, examples_of
from trustream.methods.lists.scoring.schedule import FIRST_COUNT
from trustream.methods.lists.scoring.training import _drawn, gradients
from trustream.methods.lists.scoring.weights import Weights, built_in_weights, layers
from trustream.stream.events import Item

RELEASED_WEIGHTS = Path(__file__).parents[1] / "fixtures/weights-0.2.0.json"


def odd_visits(users=900, seed=0):
    """These visitors end where they began, which the built-in weights do not expect."""
    rng, rows = random.Random(seed), []
    for user in range(users):
        items = rng.sample(range(60), 3)
        for k, item in enumerate([*items, items[0]]):
            rows.append({"user": user, "item": item, "timestamp": 600 * user + 30 * k})
    return [row | {"action": "view"} for row in rows]


def odd_shop(users=900, **settings):
    model = Recommender(**settings)
    model.apply(odd_visits(users))
    return model


def first_for_a_session(model):
    return [model.recommend(session=[k, k + 1, k + 2], n=1)[0].item == str(k) for k in range(20)]


@pytest.fixture(scope="module")
def tuned():
    model = odd_shop()
    model.recommend(1)
    return model


def test_the_first_list_fits_the_ranking_to_the_site(tuned):
    report = tuned.fit_report()
    assert report.kept
    assert report.after > max(report.before, *report.rules.values())
    assert set(report.rules) == {"recent-popularity", "own-frequency", "item-knn"}
    assert sum(first_for_a_session(tuned)) >= 19
    assert sum(first_for_a_session(odd_shop(auto_tune=False))) < 10


def test_without_auto_tune_the_weights_stay_until_tune_is_called():
    model = odd_shop(auto_tune=False)
    model.recommend(1)
    assert (model.fit_report(), model.ranking) == (None, None)
    assert model.tune() == model.fit_report()
    weights = model.ranking
    model.apply(odd_visits(2_000, seed=1))
    model.recommend(1)
    assert model.ranking == weights is not None


def test_a_fit_is_made_once_however_many_threads_find_it_due(monkeypatch):
    model, fits = odd_shop(), []
    monkeypatch.setattr(tuning, "fit", lambda *given: fits.append(1) or fitting.fit(*given))
    threads = [threading.Thread(target=model.recommend, args=[user]) for user in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    model.recommend_many([1, 2])
    model.interact_one("new", 1, "view", {"timestamp": model.counts().newest})
    model.recommend(1)
    assert len(fits) == 1


def test_a_stream_in_order_gives_the_same_weights_however_it_is_batched(tuned):
    model, events = Recommender(), odd_visits()
    for start in range(0, len(events), 450):
        model.apply(events[start : start + 450])
        model.recommend(1)
    assert (model.ranking, model.fit_report()) == (tuned.ranking, tuned.fit_report())
    assert tuned.fit_report().events < len(events)


def test_the_order_of_arrival_does_not_change_a_fit(tuned):
    model, events = Recommender(), odd_visits()
    model.apply(random.Random(0).sample(events, len(events)))
    assert model.recommend(7) == tuned.recommend(7)
    assert model.ranking == tuned.ranking


def test_a_fit_is_due_again_as_the_time_of_an_expiring_stream_passes():
    model = odd_shop(keep_days=30)
    model.recommend(1)
    before = model.fit_report()
    model.interact_one("late", 1, "view", {"timestamp": model.counts().newest + 7 * DAY})
    model.recommend(1)
    assert model.fit_report().as_of > before.as_of


@pytest.mark.parametrize("events", [2_001, 1_999_999, 2_000_001, 2_500_000, 10**8 - 1])
def test_a_milestone_is_never_far_behind(events):
    def log_of(count):
        return SimpleNamespace(count=count, log=SimpleNamespace(newest=0.0))

    settings = Recommender().state.settings
    view = SimpleNamespace(ratings=log_of(0), interactions=log_of(events), settings=settings)
    assert 0 < events - schedule.milestone(view)["count"] <= min(events / 4, 500_000)


@pytest.mark.parametrize("most_tied", [500, 10**6])
@pytest.mark.parametrize("imported_at", [0, 600 * 800])
def test_an_import_with_one_time_does_not_break_a_fit(monkeypatch, most_tied, imported_at):
    monkeypatch.setattr(past, "_MOST_TIED", most_tied)
    monkeypatch.setattr(fitting, "MOST_RECENT", 200)
    model = odd_shop()
    model.interact_many(np.arange(1_500) // 3, np.arange(1_500) % 60, None, [imported_at] * 1_500)
    model.recommend(1)
    assert model.due_fit() is None


@pytest.mark.parametrize("is_rated", [False, True])
def test_a_large_state_is_fitted_on_fewer_cases(monkeypatch, is_rated):
    monkeypatch.setattr(cases, "LARGE_STATE", 10_000)
    monkeypatch.setattr(fitting, "MOST_CASES", 1_200)
    rng, model = np.random.default_rng(0), Recommender()
    pairs = rng.integers(1_000, size=20_000), rng.integers(100, size=20_000)
    values = [5] * 20_000 if is_rated else None
    (model.learn_many if is_rated else model.interact_many)(*pairs, values, 60 * np.arange(20_000))
    report = model.tune()
    assert 400 < report.fitted_on + report.tested_on <= 600


def test_a_fit_leaves_the_queries_their_warm_workspace():
    model = odd_shop()
    warm = model.state.read(lambda workspace: workspace)
    model.recommend(1)
    model.tune()
    assert model.state.read(lambda workspace: workspace) is warm


def test_an_item_that_had_yet_to_arrive_is_in_no_example():
    def sizes(*arrivals):
        model = odd_shop(50)
        items = [(model.history(3)[0].item, "tea", 0), ("other", "pot", 0)]
        items += [("new", "tea", time) for time in arrivals]
        model.ingest([Item(item, title, timestamp=time) for item, title, time in items])

        def read(workspace):
            past.Past(workspace, 0, 9_000)
            case = Case(workspace.profile("3"), 9_000, True, np.array([1], np.uint32))
            return examples_of(workspace, [case], now=600 * 49).sizes[0]

        return model.state.read_apart(read)

    catalogue_after_history = 600 * 50
    assert sizes(20_000) == sizes() == sizes(8_000) - 1 == sizes(catalogue_after_history) - 1


def test_a_forgotten_user_leaves_no_trace_after_the_next_fit():
    model, without = odd_shop(), Recommender()
    model.tune()
    before = model.ranking
    model.forget_user(899)
    without.apply([event for event in odd_visits() if event["user"] != 899])
    assert model.tune() == without.tune()
    assert model.ranking == without.ranking != before


def test_nothing_of_a_user_is_stored_with_a_fit():
    model = Recommender()
    model.apply(event | {"user": f"person-{event['user']}"} for event in odd_visits())
    assert "person" not in json.dumps(model.due_fit())


def test_a_small_stream_keeps_the_built_in_weights():
    model = odd_shop(FIRST_COUNT // 4)
    model.recommend(1)
    assert (model.ranking, model.fit_report()) == (None, None)
    for model in Recommender(), odd_shop(20):
        with pytest.raises(ValueError, match="too few events"):
            model.tune()


def test_a_young_shop_with_large_baskets_is_fitted():
    """Of its 500 orders, 400 are a customer's first."""
    rng, model = np.random.default_rng(0), Recommender()
    orders = np.repeat(np.arange(500), 20)
    items = rng.zipf(1.2, len(orders)) % 300 + 300 * (np.arange(len(orders)) % 20)
    model.interact_many(orders % 400, items, "purchase", 3_600 * orders)
    report = model.tune()
    assert report.fitted_on + report.tested_on > 300


def test_weights_that_are_no_better_are_dropped(monkeypatch):
    worse = built_in_weights()._replace(direct=np.where(np.arange(len(FEATURES)) == OWN, -50, 0))
    monkeypatch.setattr(fitting, "train", lambda *_: worse)
    model = odd_shop()
    report = model.tune()
    assert (report.kept, report.after < report.before, model.ranking) == (False, True, None)


def test_a_few_busy_accounts_cannot_steer_a_fit():
    """They make half of the newest events, and always go on to what nobody else would."""
    shop = generate_shop(12_000).interactions
    honest, later = shop[:10_000], shop[10_000:]
    clean, poisoned = Recommender(auto_tune=False), Recommender()
    times = np.linspace(honest.timestamps[-3_000], honest.timestamps[-1], 3_000)
    poisoned.interact_many(
        [f"bot{k % 5}" for k in range(3_000)], range(10_000, 13_000), None, times
    )

    def hits(model):
        model.ingest([honest])
        first = {event.user: event.item for event in reversed(list(later))}
        lists = model.recommend_many(list(first))
        return sum(
            it in [one.item for one in found]
            for it, found in zip(first.values(), lists, strict=True)
        )

    assert hits(poisoned) >= 0.95 * hits(clean)


@pytest.mark.parametrize("time", [None, 1_000])
def test_events_without_times_are_fitted_too(time):
    """These users buy one of the items that they viewed: the one with the fewest other viewers."""
    rng, model = random.Random(0), Recommender(goal="purchase")
    viewed = [[*rng.sample(range(30), 6), 100 + rng.randrange(300)] for _ in range(3_200)]
    events = [(user, item, "view") for user, items in enumerate(viewed) for item in items]
    events += [(user, items[-1], "purchase") for user, items in enumerate(viewed[:3_000])]
    model.interact_many(*zip(*events, strict=True), time and [time] * len(events))
    firsts = [model.recommend(user, 1, repeats=True)[0].item for user in range(3_000, 3_200)]
    assert np.mean([int(first) >= 100 for first in firsts]) > 0.9
    assert model.fit_report().goal == "purchase"
    assert model.fit_report().after > 0.9


def test_a_new_goal_makes_a_fit_due():
    model = Recommender()
    model.ingest(generate_shop(12_000))
    model.recommend(1)
    for_all = model.fit_report()
    model.goal = "purchase"
    model.recommend(1)
    assert (for_all.goal, model.fit_report().goal) == (None, "purchase")
    assert model.fit_report().fitted_on < for_all.fitted_on


def test_fitted_weights_are_stored_and_can_be_shared(tuned, tmp_path, monkeypatch):
    tuned.save(tmp_path)
    replica = odd_shop(ranking=json.loads(json.dumps(dict(tuned.ranking))))
    monkeypatch.setattr(tuning, "fit", None)
    for other in Recommender.load(tmp_path), pickle.loads(pickle.dumps(tuned)), replica:
        assert other.recommend(7) == tuned.recommend(7)
    assert tuned.clone().ranking is None


def test_weights_that_a_user_set_are_never_replaced():
    own = built_in_weights().to_json()
    model = odd_shop(ranking=own)
    model.recommend(1)
    report = model.tune()
    assert (report.kept, report.after > report.before, model.ranking) == (False, True, own)
    model.ranking = None
    assert sum(first_for_a_session(model)) >= 19


def test_weights_of_other_features_still_rank():
    """Those of release 0.2.0 lack today's newer features; and one of theirs may be gone."""
    released = json.loads(RELEASED_WEIGHTS.read_text())
    released["direct"]["luck"], released["first"]["luck"] = 1.0, [1.0] * 48
    model = Recommender(ranking=released)
    for user in range(30):
        items = ["kettle", "teapot", "cups"] if user % 3 else ["drill", "bits"]
        model.interact_many([user] * len(items), items, None, np.arange(len(items)) + DAY * user)
    assert [model.recommend(session=[it])[0].item for it in ("kettle", "drill")] == [
        "teapot",
        "bits",
    ]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"last": [1.0]}, "'last' must hold 24 numbers"),
        ({"last": [float("nan")] * 24}, "must hold numbers below"),
        ({"second": [[1.0], [1.0, 2.0]]}, "'second' must hold 48 x 24 numbers"),
        ({"first_bias": []}, "must have 1 to 256 units"),
        ({"more": 1}, "not the ranking's weights"),
    ],
)
def test_bad_weights_are_refused(change, message):
    model = Recommender()
    with pytest.raises(ValueError, match=message):
        model.ranking = json.loads(RELEASED_WEIGHTS.read_text()) | change
    assert model.ranking is None


@pytest.mark.parametrize("settings", [{"auto_tune": "no"}, {"goal": ""}, {"goal": 5.5}])
def test_bad_settings_are_refused(settings):
    with pytest.raises(ValueError, match=r"auto_tune|action|goal"):
        Recommender(**settings)


def random_examples(count):
    """Their one feature is a score."""
    rng = np.random.default_rng(0)
    sizes = rng.integers(0, 200, count)
    scores = rng.normal(0, 2, (sizes.sum(), 1)).astype(np.float32).round(1)
    by_row = scores, rng.random(len(scores)) < 0.03, np.zeros(len(scores), np.float32)
    return Examples(*by_row, sizes, np.full(count, 20), np.ones(count))


def test_the_gains_are_the_ndcg_of_the_lists():
    examples, expected = random_examples(100), []
    for case in range(100):
        one = examples.only(np.array([case]))
        wanted = {*np.flatnonzero(one.is_wanted), *range(-20, 0)[one.is_wanted.sum() :]}
        expected.append(ndcg(np.argsort(-one.features[:, 0], kind="stable")[:10], wanted, 10))
    assert examples.gains(examples.features[:, 0]) == pytest.approx(expected)


@pytest.mark.parametrize("guide", [1, -1], ids=["good-guide", "bad-guide"])
def test_thinned_candidates_stand_for_all(guide):
    whole = random_examples(2_000)
    thin = whole.thinned(guide * whole.features[:, 0], 20)
    assert thin.is_wanted.sum() == whole.is_wanted.sum()
    assert thin.sizes.mean() < 24
    total = np.exp(thin.features[:, 0] / 2 + thin.log_stands_for).sum()
    assert total == pytest.approx(np.exp(whole.features[:, 0] / 2).sum(), rel=0.03)


def test_the_gradients_are_those_of_the_loss():
    rng, sizes = np.random.default_rng(0), np.array([5, 1, 9])
    weights = Weights(*(it.astype(float) for it in _drawn(rng, 8, 4, np.ones(len(FEATURES), bool))))
    inputs, offsets = rng.normal(size=(15, len(FEATURES))), rng.normal(size=15)
    targets = rng.random(15) * (rng.random(15) < 0.5)

    def loss(moved):
        cases = np.split(layers(moved, inputs)[2] + offsets, sizes.cumsum()[:-1])
        return -targets @ np.concatenate([it - np.log(np.exp(it).sum()) for it in cases])

    for name, slope in gradients(weights, inputs, offsets, targets, sizes)._asdict().items():
        step = 1e-7 * rng.normal(size=slope.shape)
        moved = weights._replace(**{name: getattr(weights, name) + step})
        assert loss(moved) - loss(weights) == pytest.approx((slope * step).sum(), rel=1e-3)
