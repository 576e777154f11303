"""The Python interface: small cases with known results, bad input, River, and threads."""

import copy
import doctest
import pickle
import subprocess
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest
from river import checks, evaluate, metrics

from tests.oracles.paper import Oracle
from trustream import RatingRegressor, Recommender
from trustream.methods import recommender
from trustream.methods.names import METHODS, PAPER_METHODS
from trustream.stream.events import Forget, Rating, parse_events
from trustream.stream.synthetic.generator import generate


def rate(user, item, rating, timestamp=None):
    return {"user": user, "item": item, "rating": rating, "timestamp": timestamp}


def stored(model):
    return {(row.user, row.item): row.rating for row in model.current_ratings()}


@pytest.fixture(scope="module")
def table():
    return generate(6_000, users=120, items=150).ratings


@pytest.mark.parametrize("seven", [7, 7.0, np.int64(7), np.uint8(7), np.str_("7")])
def test_a_number_and_its_text_are_one_id(seven):
    model = Recommender()
    model.learn_one(seven, "x", 4)
    model.apply([rate(seven, "y", 2)])
    model.learn_many([seven, "007"], ["z", "z"], [3, 5])
    assert stored(model) == {("7", "x"): 4, ("7", "y"): 2, ("7", "z"): 3, ("007", "z"): 5}
    known, unknown = model.estimate("7", "x"), model.estimate("07", "w")
    assert (known.user_known, known.item_known) == (True, True)
    assert (unknown.user_known, unknown.item_known) == (False, False)
    assert (len(model.state.data.users.codes), len(model.state.data.items.codes)) == (2, 3)


@pytest.mark.parametrize("order", [1, -1])
def test_repeats_and_late_ratings_leave_the_newest(order):
    model, pair = Recommender(), [rate("a", "x", 2, 1), rate("a", "x", 5, 2)]
    model.apply([rate("a", "y", 1), rate("b", "x", 4), rate("b", "y", 2), *pair])
    assert model.user_similarity("a", "b") == pytest.approx(1)
    model.apply(pair[::order])
    assert stored(model) == {("a", "x"): 5, ("a", "y"): 1, ("b", "x"): 4, ("b", "y"): 2}
    assert model.user_similarity("a", "b") == pytest.approx(1)
    assert model.counters("a", "x") == (1, 1)


def test_a_tie_in_time_goes_to_the_higher_partition_in_any_order():
    events = [([Rating("a", "x", 2, 5), Forget("b", 5)], 2), ([Rating(*"ax", 4, 5)], 1)]
    events.append(([Rating(*"bx", 4, 5)], 1))
    for order in (1, -1):
        model = Recommender()
        for batch, partition in events[::order]:
            model.ingest(batch, partition)
        assert stored(model) == {("a", "x"): 2}
        model.unlearn_one("a", "x")
        assert stored(model) == {}


@pytest.mark.parametrize("method", PAPER_METHODS)
def test_zero_is_a_rating_and_has_no_similarity(method):
    model = Recommender(scale=(0, 5), method=method)
    model.learn_many(list("aabbb"), list("xyxyz"), [0, 0, 1, 5, 4])
    answer = model.estimate("a", "z")
    assert (answer.rating, answer.support, answer.fallback) == (0, 0, "user-mean")
    assert (model.counts().ratings, model.user_similarity("a", "b")) == (5, 0)


def test_a_million_additions_and_removals_leave_no_drift():
    model = Recommender(scale=(0, 1), method="itbcf-cb")
    model.learn_many(["a"] * 5 + ["b"] * 6, [*"vwxyz", *"uvwxyz"], [0.7] * 5 + [0.1, 0.9] * 3)
    before = model.predict_one("a", "u")
    changes = [rate("a", "u", 0.33), {"type": "delete", "user": "a", "item": "u"}]
    add, remove = parse_events(changes, model.scale)
    for _ in range(5_000):
        model.ingest([add, remove] * 199 + [add])
        assert model.user_similarity("a", "b") > 0
        model.ingest([remove])
        assert model.user_similarity("a", "b") == 0
    assert model.predict_one("a", "u") == before == 0.7
    assert model.state.data.ratings.log.length < 3_000


@pytest.mark.parametrize("item", ["user", "0"], ids=["an-item-each", "one-item"])
def test_a_hundred_thousand_users_stay_small(item):
    program = f"""
import resource, trustream
model = trustream.Recommender()
model.warm_up()
before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
for user in range(100_000):
    model.learn_one(user, {item}, 1 + user % 5)
for user in range(0, 100_000, 1_000):
    assert model.predict_one(user, {item}, method="itbcf-cb") == 1
    model.predict_one(user, 0)
    model.learn_one(user, {item}, 1)
print(*model.counters(0, 0), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before)
"""
    output = subprocess.check_output([sys.executable, "-c", program], text=True)
    correct, total, grown = map(int, output.split())
    assert correct == total == (0 if item == "user" else 99_999)
    assert grown / (2**20 if sys.platform == "darwin" else 2**10) < 150


def test_fallbacks_are_named():
    model = Recommender(method="itbcf-cb")
    answers = [model.estimate("a", "x")]
    model.learn_many(list("aabbbb"), list("xywxyz"), [2, 2, 5, 5, 5, 5])
    answers += [model.estimate(*pair) for pair in (("a", "new"), ("new", "x"), ("new", "new"))]
    assert [(answer.rating, answer.fallback) for answer in answers] == [
        (3, "scale-middle"),
        (2, "user-mean"),
        (3.5, "item-mean"),
        (4, "global-mean"),
    ]


@pytest.mark.parametrize("method", METHODS)
def test_every_method_answers_when_empty_and_explains_itself(method, table):
    model = Recommender(method=method)
    assert 1 <= model.predict_one("1", "1") <= 5
    model.learn_many(*table.columns())
    for user, item in [*zip(table.users[:40], table.items[40:80], strict=True), ("new", "new")]:
        explanation = model.explain(user, item)
        assert explanation.rating == model.predict_one(user, item)
        assert sum(part.value for part in explanation.parts) == pytest.approx(explanation.rating)


def test_an_explanation_lists_the_producers_and_the_pooled_items(table):
    model = Recommender(method="itbcf-cb")
    model.learn_many(*table.columns())
    oracle, item = Oracle(stored(model)), min(set(table.items), key=list(table.items).count)
    explanation = next(e for user in table.users if (e := model.explain(user, item)).support > 1)
    user = explanation.user
    weights = {
        p: w for p in oracle.of_item[item] if (w := oracle.weight(user, p, item, "itbcf-cb"))
    }
    assert [p.user for p in explanation.producers] == sorted(weights, key=weights.get, reverse=True)
    for producer in explanation.producers:
        assert producer.rating == oracle.ratings[producer.user, item]
        assert producer.similarity == pytest.approx(oracle.user_similarity(user, producer.user))
        assert producer.trust == pytest.approx(oracle.trust(producer.user, item))
        assert producer.weight == pytest.approx(weights[producer.user] / sum(weights.values()))
    pool = {other for other in oracle.of_item if oracle.is_neighbour(item, other)} - {item}
    assert {neighbour.item for neighbour in explanation.neighbours} == pool != set()
    assert len(model.explain(user, item, n=1).producers) == 1


@pytest.mark.parametrize("method", METHODS)
def test_long_batches_on_two_threads_equal_single_calls(method, table):
    batched, single, expected = Recommender(method=method), Recommender(method=method), []
    for row in table:
        expected.append(single.predict_one(row.user, row.item, {"timestamp": row.timestamp}))
        single.learn_one(row.user, row.item, row.rating, {"timestamp": row.timestamp})
    assert batched.predict_then_learn(*table.columns()) == pytest.approx(expected, abs=1e-8)
    users, items = list(table.users), list(table.items)[::-1]
    expected = list(map(single.predict_one, users[::20], items[::20]))
    assert batched.predict_many(users, items)[::20] == pytest.approx(expected, abs=1e-8)


MOMENT = datetime(1998, 1, 2, 3, 4, 5, tzinfo=UTC)
SECONDS = int(MOMENT.timestamp())


@pytest.mark.parametrize(
    "time",
    [
        SECONDS,
        SECONDS * 1000,
        SECONDS * 10**9,
        "1998-01-02T04:04:05+01:00",
        MOMENT,
        MOMENT.replace(tzinfo=None),
    ],
)
@pytest.mark.parametrize("column", [list, tuple, np.array, pd.Series, pl.Series])
def test_columns_and_times_in_every_form(column, time):
    model = Recommender()
    model.learn_many(column([1, 2]), column(["007", "y"]), column([1.234, 5.0]), column([time] * 2))
    model.learn_one(3, "z", 2, {"timestamp": time})
    assert [(row.user, row.item, row.rating, row.timestamp) for row in model.current_ratings()] == [
        ("1", "007", 1.23, SECONDS),
        ("2", "y", 5, SECONDS),
        ("3", "z", 2, SECONDS),
    ]


@pytest.mark.parametrize(
    ("field", "value", "cause"),
    [
        ("rating", 5.01, "outside the scale 1 to 5"),
        ("rating", float("nan"), "finite number"),
        ("rating", 10**400, "too large"),
        ("rating", "4", "finite number"),
        ("rating", None, "finite number"),
        ("rating", [4], "finite number"),
        ("user", "", "empty"),
        ("user", None, "text or a whole number"),
        ("user", True, "text or a whole number"),
        ("user", 1.5, "text or a whole number"),
        ("user", float("nan"), "text or a whole number"),
        ("user", 1e17, "lost digits"),
        ("item", "x" * 257, "longer than 256"),
        ("item", "\ud800", "not valid Unicode"),
        ("timestamp", 4e9, "minutes ahead"),
        ("timestamp", "yesterday", "ISO 8601"),
        ("timestamp", float("inf"), "finite number"),
    ],
)
def test_bad_input_is_refused_whole(field, value, cause):
    model, good = Recommender(), rate(1, "x", 4, 1)
    bad = good | {field: value}
    columns = [[good[name], bad[name]] for name in good]
    for call in (
        lambda: model.learn_one(bad["user"], bad["item"], bad["rating"], bad),
        lambda: model.learn_many(*columns),
        lambda: model.predict_then_learn(*columns),
        lambda: model.apply([good, bad]),
    ):
        with pytest.raises(ValueError, match=cause):
            call()
    assert stored(model) == {}


@pytest.mark.parametrize(
    "setting",
    [
        {"scale": (5, 1)},
        {"scale": 5},
        {"method": "best"},
        {"epsilon": 0},
        {"item_threshold": 2},
        {"trust_threshold": float("nan")},
        {"min_overlap": 1.5},
        {"cache_mb": -1},
        {"similarity": "jaccard"},
    ],
)
def test_a_bad_setting_is_named(setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        Recommender(**setting)


@pytest.mark.parametrize("bad", [Rating("b", "x", 9), generate(200).ratings, rate("b", "x", 2)])
def test_ingest_refuses_what_was_not_parsed_for_its_scale(bad):
    model = Recommender(scale=(1, 3))
    with pytest.raises(ValueError, match=r"outside the scale|not a parsed event"):
        model.ingest([Rating("a", "x", 2), bad])
    assert stored(model) == {}


def test_columns_of_different_lengths_are_refused():
    with pytest.raises(ValueError, match="2 users, 1 items"):
        Recommender().learn_many([1, 2], [1], [3, 3])


def test_rivers_estimator_checks():
    checks.check_estimator(Recommender(**next(Recommender._unit_test_params())))


def test_rivers_progressive_validation(table):
    rows = table[:500]
    stream = [({"user": r.user, "item": r.item, "timestamp": r.timestamp}, r.rating) for r in rows]
    score = evaluate.progressive_val_score(stream, RatingRegressor(Recommender()), metrics.MAE())
    errors = Recommender().predict_then_learn(*rows.columns()) - rows.ratings
    assert score.get() == pytest.approx(np.abs(errors).mean())


def test_rank_orders_by_prediction_and_keeps_the_callers_ids():
    model = Recommender(method="itbcf-cb")
    model.learn_many(list("abcd"), [1, 2, 3, 4], [2, 5, 4, 4])
    assert model.rank("new", {4, 3, 2, 1}) == [2, 3, 4, 1]
    assert model.rank("new", set()) == []


def test_copies_are_independent():
    model = Recommender(scale=(0, 10), epsilon=2)
    model.learn_one("a", "x", 7)
    for twin in (copy.deepcopy(model), pickle.loads(pickle.dumps(model))):
        twin.learn_one("b", "x", 9)
        assert (twin.epsilon, twin.counters("a", "x")) == (2, (1, 1))
    assert stored(model) == {("a", "x"): 7}
    assert stored(model.clone()) == {}


def test_a_dropped_model_frees_its_cache_at_once(table):
    model = Recommender()
    model.learn_many(*table.columns())
    model.recommend("1")
    state = weakref.ref(model.state)
    del model
    assert state() is None


def test_the_docstring_example():
    assert doctest.testmod(recommender) == (0, 4)


def test_threads_never_see_half_a_batch(table):
    model = Recommender(method="itbcf-cb", cache_mb=0.5)

    def write_balanced_batches():
        for step in range(400):
            shift = step % 3
            model.apply([rate("even", "low", 3 - shift), rate("even", "high", 3 + shift)])

    def write_singly(rows):
        for row in rows:
            model.learn_one(row.user, row.item, row.rating)

    def read():
        for user, item in zip(table.users[:400], table.items[:400], strict=True):
            assert model.predict_one("even", "unseen") == 3
            assert 1 <= model.explain(user, item).rating <= 5

    model.learn_many(["even"] * 2, ["low", "high"], [3, 3])
    with ThreadPoolExecutor(5) as pool:
        jobs = [pool.submit(job) for job in (read, read, write_balanced_batches)]
        jobs += [pool.submit(write_singly, table[half::2]) for half in (0, 1)]
    for job in jobs:
        job.result()
    assert model.counts().ratings == len(table) + 2
