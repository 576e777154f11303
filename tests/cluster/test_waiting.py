"""What must not wait for a shard that is silent, loading or missing."""

import threading
from concurrent.futures import ThreadPoolExecutor

from tests.support.serving import PATIENCE, Gate, until
from tests.support.shards import LocalCluster
from trustream.cluster import sharded_state
from trustream.stream.events import Rating


def test_counts_do_not_wait_for_a_write_to_a_silent_shard():
    with LocalCluster(2) as cluster, ThreadPoolExecutor(2) as threads:
        cluster.ingest([Rating("ann", "x", 3, 1)])
        gate = Gate(cluster.state.shards, "deliver")
        try:
            threads.submit(cluster.ingest, [Rating("bob", "x", 3, 2)])
            until(lambda: gate.calls)
            assert threads.submit(cluster.counts).result(PATIENCE).ratings == 1
        finally:
            gate.opened.set()


def test_writes_go_on_while_a_shard_loads(tmp_path):
    with LocalCluster(2, state=tmp_path) as cluster, ThreadPoolExecutor(1) as threads:
        gate = Gate(cluster.state.shards, "load")
        try:
            cluster.actors.restart(1)
            until(lambda: gate.calls)
            threads.submit(cluster.ingest, [Rating("ann", "x", 3, 1)]).result(PATIENCE)
        finally:
            gate.opened.set()
        assert cluster.has_rated("ann", "x")


def test_a_stop_ends_the_wait_of_a_full_backlog_and_loses_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(sharded_state, "_MOST_UNDELIVERED_BYTES", -1)
    stopping = threading.Event()
    with LocalCluster(2, state=tmp_path) as cluster, ThreadPoolExecutor(1) as threads:
        cluster.state.is_stopping = stopping.is_set
        cluster.actors.down.add(1)
        until(lambda: cluster.state.problem)
        gate = Gate(cluster.state, "wait_for_shards")
        gate.opened.set()
        poll = threads.submit(cluster.ingest, [Rating("ann", "x", 3, 1)], 0)
        until(lambda: gate.calls)
        assert not poll.done()
        stopping.set()
        poll.result(PATIENCE)
    with LocalCluster(state=tmp_path) as cluster:
        assert cluster.has_rated("ann", "x")
