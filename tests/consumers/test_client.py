"""`Client` beside a `Recommender` that gets the same calls."""

import inspect
import json
import subprocess
import sys
import time
from datetime import datetime

import httpx
import numpy as np
import pandas as pd
import pytest

from tests.support.serving import Rig, Served
from trustream import Client, Recommender, generate, read_source
from trustream.consumers.client import client as client_module
from trustream.consumers.client import sender

SOURCE = generate(3_000, users=60, items=150)
TAG = SOURCE.items[0].tags[0]
AT = float(SOURCE.ratings.timestamps[1_500])
FRAME = pd.DataFrame({"user": "framed", "item": [7, 8], "rating": [2, 5], "timestamp": AT})


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    with Rig(tmp_path_factory.mktemp("state"), auto_tune=False) as rig, Client(rig.url) as client:
        rig.start()
        model = Recommender(auto_tune=False)
        for learner in (client, model):
            learner.ingest(SOURCE.items)
            learner.learn_many(*SOURCE.ratings.columns())
            learner.learn_many(["keen"] * 2_100, range(2_100), [3] * 2_100, np.arange(2_100) + 1e9)
            learner.learn_one(np.int64(1), 7.0, np.float32(4.5), {"timestamp": AT})
            learner.apply({"type": "trust", "user": 1, "trustee": 2, "timestamp": AT})
            learner.unlearn_one("keen", 3, {"timestamp": AT})
            learner.interact_one("shopper", 7, "Cart", {"timestamp": AT, "count": 2})
            learner.interact_many(["shopper"] * 2, [8, 9], None, [AT + 1, AT + 2], ids=["a", "a"])
            learner.learn_many(FRAME)
            learner.interact_many(FRAME.drop(columns="rating"))
            learner.ingest(read_source(FRAME.assign(user="reader"), scale=(1, 5)))
            learner.forget_user(3)
        yield client, model


@pytest.fixture
def rig(tmp_path):
    with Rig(tmp_path) as rig:
        rig.start()
        yield rig


CALLS = {
    "predict_one": lambda m: m.predict_one(1, np.int32(9), {"timestamp": datetime(2024, 1, 1)}),
    "estimate": lambda m: m.estimate("nobody", 9.0, "user-cf", pd.Timestamp("2024-01-01")),
    "explain": lambda m: m.explain(1, 9),
    "predict_many": lambda m: m.predict_many(pd.Series([1, 2, 4]), ["7", "8", "x"]).tolist(),
    "timed predict_many": lambda m: m.predict_many([1, 2], [7, 8], [AT, None]).tolist(),
    "rank": lambda m: m.rank(1, [9, "8", 7, "unknown"]),
    "recommend": lambda m: m.recommend(1, 5, range(100), {9}, TAG, at=AT),
    "inline": lambda m: m.recommend(ratings={np.int64(1): np.float64(5), 2: 1}),
    "no candidates": lambda m: m.recommend(1, candidates=[]),
    "similar_items": lambda m: m.similar_items(7, n=3, exclude=np.arange(5)),
    "trending": lambda m: m.trending("month", 4, at=AT),
    "similarities": lambda m: (m.item_similarity(1, 2), m.user_similarity(1, 2)),
    "trust": lambda m: (m.trust(1, 7), m.counters(1, 7)),
    "history": lambda m: (m.history("keen"), m.history("keen", 1_001), m.history(3)),
    "frames": lambda m: (m.predict_many(FRAME).tolist(), m.history("framed"), m.history("reader")),
    "printing": lambda m: (repr(m.recommend(1)), repr(m.history("shopper"))),
    "has_rated": lambda m: (m.has_rated("keen", 2), m.has_rated("keen", 3)),
    "ratings_of": lambda m: m.ratings_of(3, [*m.items(40), "unknown"]),
    "pages": lambda m: (m.users(), m.users(3, 20), m.items(), m.history("keen", 5, 2_098)),
    "export": lambda m: (m.export_user(2)[:-1], m.export_user("shopper")),
    "items": lambda m: (m.item_details(7), m.search_items("the", 3)),
    "settings": lambda m: (m.scale, m.method, m.counts().ratings),
}


@pytest.mark.parametrize("name", CALLS)
def test_it_answers_as_a_recommender_does(pair, name, monkeypatch):
    monkeypatch.setattr(client_module, "_RESULTS_A_REQUEST", 2)
    client, model = pair
    assert CALLS[name](client) == CALLS[name](model)


def test_its_calls_take_the_recommenders_arguments_in_their_order():
    def names(call):
        return [*inspect.signature(call).parameters]

    for name, call in inspect.getmembers(Client, inspect.isfunction):
        if not name.startswith("_") and hasattr(Recommender, name):
            own = [parameter for parameter in names(call) if parameter != "options"]
            assert names(getattr(Recommender, name))[: len(own)] == own, name


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda client: client.learn_one("a", "x", 9), "outside the scale"),
        (lambda client: client.learn_many(["a"] * 9, range(9), [3] * 8 + [9]), "outside the scale"),
        (lambda client: client.learn_one("", "x", 3), "user is empty"),
        (lambda client: client.ingest([{"user": "a"}]), "not a parsed event"),
        (lambda client: client.recommend("a", method="best"), "method must be"),
        (lambda client: client.recommend("a", n=object()), "cannot be sent"),
    ],
)
def test_bad_input_raises_and_changes_nothing(pair, call, words, monkeypatch):
    monkeypatch.setattr(sender, "REQUEST_EVENTS", 2)
    with pytest.raises(ValueError, match=words):
        call(pair[0])
    assert pair[0].history("a") == []


def test_a_repeat_after_a_lost_answer_does_not_undo_a_later_edit(rig, monkeypatch):
    sent, handle = [], httpx.HTTPTransport.handle_request

    def lose_the_first_answer(http, request):
        response = handle(http, request)
        if request.headers["user-agent"] != "trustream":
            return response
        sent.append(request.content)
        if len(sent) == 1:
            rig.client.post("/v1/events", json={"user": "a", "item": "x", "rating": 5})
            raise httpx.ReadError("lost")
        return response

    with Client(rig.url) as client:
        with monkeypatch.context() as patched:
            patched.setattr(httpx.HTTPTransport, "handle_request", lose_the_first_answer)
            client.learn_one("a", "x", 1)
        assert [past.rating for past in client.history("a")] == [5]
    assert sent[0] == sent[-1]
    assert {"id", "timestamp"} < json.loads(sent[0])[0].keys()


def test_calls_take_effect_in_order_although_the_clock_is_set_back(rig, monkeypatch):
    class SlippingClock:
        time = iter(time.time() - np.arange(10.0)).__next__

    monkeypatch.setattr(sender, "time", SlippingClock)
    with Client(rig.url) as client:
        client.learn_one("a", "x", 1)
        client.forget_user("a")
        client.learn_many(["a", "a"], ["y", "y"], [2, 4])
        assert [(past.item, past.rating) for past in client.history("a")] == [("y", 4)]


def test_it_waits_out_a_restart_of_the_service_and_says_when_a_key_is_wrong(tmp_path):
    with Served(tmp_path, key="key") as first:
        url, client = first.url, Client(first.url, "key", retry_seconds=300)
        client.learn_one("a", "x", 3)
        with pytest.raises(PermissionError, match="needs its API key"):
            Client(url, "wrong").counts()
    with pytest.raises(ConnectionError, match="no answer from"):
        Client(url, retry_seconds=0.2).counts()
    with Served(tmp_path, "--port", url.rpartition(":")[2], key="key", wait=False):
        client.learn_one("b", "x", 4)
        assert client.counts().ratings == 2


def test_a_query_loads_nothing_heavy(rig):
    program = (
        "import sys, trustream; trustream.Client(sys.argv[1]).recommend(1); print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", program, rig.url], text=True).split()
    assert "httpx" in loaded
    assert not {"numpy", "numba", "river", "polars", "kafka", "litestar"} & set(loaded)
