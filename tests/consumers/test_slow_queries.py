"""A slow query holds nothing up, and ends with its client, its deadline or the service."""

import errno
import json
import os
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor, as_completed

import pytest

from tests.support.serving import PATIENCE, Rig, Served, until
from trustream import Client, Recommender, generate
from trustream.consumers.http.limits import Limits
from trustream.methods.deadline import check_deadline

PREDICT = "/v1/predict?user=a&item=x"
SLOW = "/v1/trending"


class EndlessQuery:
    """Stands in for `trending`, and runs in slices until it is stopped or let go."""

    def __init__(self, rig):
        self.lanes, self.is_let_go = [], False
        rig.stored.model.trending = self
        rig.callback(self.let_go)

    def __call__(self, **options):
        self.lanes.append(lane := threading.current_thread().name.partition("_")[0])
        try:
            while not self.is_let_go:
                time.sleep(0.002)
                check_deadline()
        finally:
            self.lanes.remove(lane)
        return []

    def let_go(self):
        self.is_let_go = True

    def wait_until_slow(self, count):
        until(lambda: self.lanes == ["slow queries"] * count)


@pytest.fixture
def start(tmp_path):
    rigs = []

    def start(**limits):
        rigs.append(rig := Rig(tmp_path, Limits(**{"query_seconds": PATIENCE} | limits)))
        rig.start()
        return rig, EndlessQuery(rig)

    yield start
    for rig in rigs:
        rig.close()


@pytest.mark.parametrize("threads", [1, 2])
def test_more_slow_queries_than_threads_hold_up_nothing_else(start, threads):
    rig, endless = start(threads=threads)
    slow = [rig.pool.submit(rig.client.get, SLOW) for _ in range(threads + 2)]
    endless.wait_until_slow(threads)
    for path in ("/healthz", "/readyz", "/metrics", "/v1/status", PREDICT, "/v1/recommend"):
        assert rig.client.get(path).is_success
    assert rig.post("a").result().is_success
    assert not any(query.done() for query in slow)
    endless.let_go()
    assert all(query.result().is_success for query in slow)


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere a thread has no priority of its own")
def test_only_slow_queries_run_at_a_lower_priority(start):
    rig, endless = start(threads=1)
    usual, earlier = os.getpriority(os.PRIO_PROCESS, 0), set(threading.enumerate())
    rig.pool.submit(rig.client.get, SLOW)
    endless.wait_until_slow(1)
    niceness = {
        thread.name.partition("_")[0]: os.getpriority(os.PRIO_PROCESS, thread.native_id)
        for thread in set(threading.enumerate()) - earlier
    }
    assert (niceness["queries"], niceness["slow queries"]) == (usual, min(usual + 10, 19))


def test_slow_queries_are_answered_where_priorities_cannot_be_set(start, monkeypatch):
    def refuse(*arguments):
        raise OSError(errno.ENOSYS, "Function not implemented")

    monkeypatch.setattr(os, "setpriority", refuse, raising=False)
    rig, endless = start(threads=1)
    slow = rig.pool.submit(rig.client.get, SLOW)
    endless.wait_until_slow(1)
    endless.let_go()
    assert slow.result().is_success


def test_queries_run_side_by_side_on_as_many_threads_as_asked(start):
    rig, _ = start(threads=3)
    estimating = rig.gate(rig.stored.model, "estimate")
    queries = [rig.pool.submit(rig.client.get, PREDICT) for _ in range(5)]
    until(lambda: estimating.calls >= 3)
    # Even queries that never come to the end of a slice leave these alone.
    assert all(rig.client.get(path).is_success for path in ("/healthz", "/metrics"))
    assert rig.post().result().is_success
    assert estimating.calls == 3
    estimating.opened.set()
    assert all(query.result().is_success for query in queries)


@pytest.mark.parametrize("verb", ["GET", "POST"])
def test_a_query_stops_when_its_client_has_gone(start, verb):
    rig, endless = start()
    body = "{}" if verb == "POST" else ""
    with rig.connect() as peer:
        head = f"{verb} {SLOW} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}\r\n\r\n"
        peer.sendall((head + body).encode())
        endless.wait_until_slow(1)
    endless.wait_until_slow(0)


def test_a_query_stops_at_its_deadline_and_says_how_to_move_that(start):
    rig, endless = start(query_seconds=0.2)
    with Client(rig.url) as client, pytest.raises(TimeoutError, match=r"0\.2 s.*--query-timeout"):
        client.trending()
    endless.wait_until_slow(0)


def test_a_full_queue_of_slow_queries_answers_at_once(start):
    rig, endless = start(threads=1, slow_queue=1)
    queries = [rig.pool.submit(rig.client.get, SLOW) for _ in range(3)]
    refused = next(as_completed(queries)).result()
    assert (refused.status_code, refused.headers["retry-after"]) == (503, "1")
    assert rig.client.get(PREDICT).is_success
    endless.let_go()
    assert sorted(query.result().status_code for query in queries) == [200, 200, 503]


def test_a_full_queue_of_quick_queries_answers_at_once(start):
    rig, _ = start(threads=1, queue=2)
    estimating = rig.gate(rig.stored.model, "estimate")
    queries = [rig.pool.submit(rig.client.get, PREDICT) for _ in range(4)]
    assert next(as_completed(queries)).result().status_code == 503
    estimating.opened.set()
    assert sorted(query.result().status_code for query in queries) == [200, 200, 200, 503]
    assert rig.client.get(PREDICT).is_success


def test_a_real_slow_query_neither_holds_up_others_nor_delays_sigterm(tmp_path):
    model = Recommender()
    model.ingest([ratings := generate(200_000).ratings])
    model.save(tmp_path)
    # With no cache, this takes minutes.
    pairs = {"users": list(ratings.users[:100_000]), "items": list(ratings.items[100_000:])}
    body = json.dumps(pairs | {"method": "profile-cb"})
    with Served(tmp_path, "--threads", 1, "--cache-mb", 0) as served, ThreadPoolExecutor() as pool:
        slow = pool.submit(served.client.post, "/v1/predict-many", content=body)
        until(lambda: "trustream_slow_queries 1.0" in served.client.get("/metrics").text)
        assert served.get("/v1/recommend", user="1")["items"]
        served.post({"user": "new", "item": "1", "rating": 3})
        assert served.stop() == 0
        assert slow.result().json()["error"] == "the service is stopping"
    assert Recommender.load(tmp_path).has_rated("new", "1")
