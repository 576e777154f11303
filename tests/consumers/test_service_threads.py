"""The service in this process, where a test can hold up its model and its disk."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import httpx
import pytest

from tests.support.serving import PATIENCE, until
from trustream.consumers.http.app import Application
from trustream.consumers.http.scheduler import MANY_EVENTS, QUICK_RUNS_NEEDED
from trustream.consumers.http.server import listen, running, url_of
from trustream.consumers.service.service import Service
from trustream.methods.durable import DurableRecommender

PREDICT = "/v1/predict?user=a&item=x"


class Gate:
    """Stands in for a method, and holds each call until it is opened."""

    def __init__(self, owner, name):
        self.calls, self.opened, self._method = 0, threading.Event(), getattr(owner, name)
        setattr(owner, name, self)

    def __call__(self, *arguments):
        self.calls += 1
        assert self.opened.wait(PATIENCE)
        return self._method(*arguments)


class Rig(ExitStack):
    def __init__(self, folder):
        super().__init__()
        self.stored = self.enter_context(DurableRecommender(folder))
        self.service, self.pool = Service(self.stored), ThreadPoolExecutor(10)
        listener = self.enter_context(listen("127.0.0.1", 0))
        self.client = self.enter_context(
            httpx.Client(base_url=url_of(listener), timeout=PATIENCE, trust_env=False)
        )
        self.running = running(self.service, Application(self.service), listener)

    def start(self):
        self.enter_context(self.running)

    def gate(self, owner, name):
        gate = Gate(owner, name)
        self.callback(gate.opened.set)
        return gate

    def post(self, *users):
        events = [{"user": user, "item": "x", "rating": 3} for user in users]
        return self.pool.submit(self.client.post, "/v1/events", json=events)


@pytest.fixture
def rig(tmp_path):
    with Rig(tmp_path) as rig:
        yield rig


def test_it_is_healthy_but_not_ready_until_warm(rig):
    warming = rig.gate(rig.stored.model, "warm_up")
    starting = rig.pool.submit(rig.start)
    early = rig.post("a")
    assert rig.client.get("/healthz").status_code == 200
    assert rig.client.get("/readyz").json()["error"] == "warming up"
    warming.opened.set()
    starting.result()
    assert early.result().is_success
    assert rig.client.head("/readyz").status_code == 200


@pytest.mark.parametrize("after_many_events", [False, True])
def test_a_query_that_may_be_slow_does_not_hold_up_health(rig, after_many_events):
    rig.start()
    if after_many_events:
        for _ in range(2 * QUICK_RUNS_NEEDED):
            rig.client.get(PREDICT)
        rig.post(*range(MANY_EVENTS)).result()
    estimating = rig.gate(rig.stored.model, "estimate")
    query = rig.pool.submit(rig.client.get, PREDICT)
    until(lambda: estimating.calls)
    assert rig.client.get("/healthz").is_success
    assert not query.done()
    estimating.opened.set()
    assert query.result().is_success


def test_quick_queries_behind_a_busy_model_do_not_hold_up_health(rig):
    rig.start()
    for _ in range(2 * QUICK_RUNS_NEEDED):
        rig.client.get(PREDICT)
    with rig.stored.model.lock:
        queries = [rig.pool.submit(rig.client.get, PREDICT) for _ in range(5)]
        assert all(rig.client.get("/healthz").is_success for _ in range(20))
        assert not any(query.done() for query in queries)
    assert all(query.result().is_success for query in queries)


def test_posts_wait_for_a_commit_and_share_one_while_queries_go_on(rig):
    rig.start()
    committing = rig.gate(rig.stored, "commit")
    posts = [rig.post(user) for user in "abcdefgh"]
    until(lambda: rig.client.get("/v1/status").json()["ratings"] == 8)
    assert rig.client.get("/healthz").is_success
    assert not any(post.done() for post in posts)
    committing.opened.set()
    assert all(post.result().is_success for post in posts)
    assert committing.calls <= 2


def test_a_model_that_fails_midway_is_not_stored(rig, tmp_path):
    def ingest_and_fail(events):
        ingest(events)
        raise MemoryError

    rig.start()
    ingest, rig.stored.model.ingest = rig.stored.model.ingest, ingest_and_fail
    assert rig.post("a").result().status_code == 503
    assert rig.client.get("/healthz").status_code == 503
    with pytest.raises(OSError, match="MemoryError"):
        rig.close()
    with DurableRecommender(tmp_path) as stored:
        assert stored.model.counts().ratings == 0
