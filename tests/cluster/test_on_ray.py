"""Real Ray, which each test starts in a network namespace of its own."""

import csv
import json
import os
import random
import re
import signal
import subprocess
import sys

import pytest

from scripts import cluster_faults
from tests.support.answers import assert_same, assert_same_answers
from tests.support.broker import Broker
from tests.support.namespaces import Network, fetch_kafka, isolated
from tests.support.ray_nodes import HEAD, process_of_shard, start_head
from tests.support.serving import PATIENCE, Served, until
from tests.support.shards import LocalCluster
from tests.support.streams import feed, random_event, random_interaction, with_logins
from trustream import Cluster, Recommender
from trustream.cluster.errors import LostShardError

USERS, ITEMS = [f"u{number}" for number in range(10)], [f"i{number}" for number in range(12)]
DAY = 86_400


@pytest.fixture
def kafka_jars(kafka_tools):
    fetch_kafka()


def batches_of(rng, count):
    """Edits, deletes, forgets and late events, over twelve days."""
    return [
        [random_event(rng, USERS, ITEMS, [1, 2, 3, 4, 5], DAY) for _ in range(40)]
        + [random_interaction(rng, USERS, ITEMS, DAY) for _ in range(40)]
        for _ in range(count)
    ]


def assert_alike(cluster, machine, rng):
    for call in "current_ratings", "current_interactions":
        assert_same(cluster, machine, call)
    assert_same_answers(cluster, machine, USERS, ITEMS, rng)


def trustream(*arguments, **env):
    command = [sys.executable, "-m", "trustream", *map(str, arguments)]
    env = {name: value for name, value in (os.environ | env).items() if value is not None}
    return subprocess.run(command, env=env, capture_output=True, text=True, timeout=PATIENCE)


def output_of(*arguments):
    done = trustream(*arguments)
    assert done.returncode == 0, done.stderr
    return done.stdout


@isolated
def test_one_two_and_three_shards_give_one_machines_answers():
    start_head(cpus=1)
    for shards in 1, 2, 3:
        rng, machine = random.Random(shards), Recommender()
        with Cluster(shards, HEAD) as cluster:
            for way, batch in enumerate(with_logins(rng, batches_of(rng, 4), USERS, ITEMS, DAY)):
                for model in machine, cluster:
                    feed(model, batch, way)
                assert_alike(cluster, machine, rng)
            before, late = machine.counts().interactions, batches_of(rng, 1)[0]
            for model in machine, cluster:
                model.set_params(keep_days=4)
            assert 0 < machine.counts().interactions < before
            for model in machine, cluster:
                model.apply(late)
            assert_alike(cluster, machine, rng)


@isolated
def test_a_local_start_stays_on_loopback_and_a_killed_shard_needs_its_folder(tmp_path):
    Network()
    rng, machine = random.Random(0), Recommender()
    stored, committed, neither = (
        [event for event in batch if event.get("type") != "forget" and "timestamp" in event]
        for batch in batches_of(rng, 3)
    )
    with Cluster(2, state=tmp_path) as cluster:
        listening = subprocess.check_output(["ss", "-Hlntu"], text=True).splitlines()
        hosts = {line.split()[4].rpartition(":")[0] for line in listening}
        assert hosts
        assert hosts <= {"127.0.0.1", "[::ffff:127.0.0.1]", "[::1]"}

        for batch in stored, committed, neither:
            for model in machine, cluster:
                model.apply(batch)
            if batch is not neither:
                cluster.commit()  # The first has the shards store their events.
        os.kill(process_of_shard(tmp_path, 1), signal.SIGKILL)
        assert_alike(cluster, machine, rng)

        def ray_workers():
            found = subprocess.check_output(["ss", "-Hlntp"], text=True)
            return set(map(int, re.findall(r'"ray::ShardActor",pid=(\d+)', found)))

        others = ray_workers()
        with Cluster(1) as forgetful:
            forgetful.apply(stored)
            os.kill((ray_workers() - others).pop(), signal.SIGKILL)
            with pytest.raises(LostShardError, match=r"shard 0 was restarted.*`state` folder"):
                until(lambda: forgetful.history("u1") is None)


@isolated
def test_joining_needs_a_head_and_its_token_and_leaving_starts_no_other_ray(tmp_path):
    def refusal(**env):
        done = trustream("serve", "--state", tmp_path, "--ray", HEAD, RAY_AUTH_TOKEN=None, **env)
        assert done.returncode == 1
        assert "Traceback" not in done.stderr
        return done.stderr.splitlines()[-1]

    start_head(cpus=1)
    assert "no token" in refusal(RAY_AUTH_MODE=None)
    assert "InvalidAuthToken" in refusal(RAY_AUTH_MODE="disabled")
    with pytest.raises(ConnectionError, match="Connection refused"):
        Cluster(1, "127.0.0.1:1")
    with pytest.raises(ValueError, match="HOST:PORT"):
        Cluster(1, Network.ADDRESS)

    with Cluster(1, HEAD) as cluster:
        ray = sys.modules["ray"]
        cluster.state.stop()  # So that no call is under way.
        ray.shutdown()
        with pytest.raises(LostShardError, match="shut down"):
            cluster.state.shards.check()
    assert not ray.is_initialized()


def test_without_ray_the_error_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    monkeypatch.setattr(os, "environ", os.environ.copy())
    with pytest.raises(ValueError, match=r"pip install 'trustream\[ray\]'"):
        Cluster(1)


@pytest.mark.slow
@isolated
def test_movielens_through_the_broker_gives_the_reference_values(kafka_jars, data, tmp_path):
    with (data.parent / "expected" / "ml-100k-u1-predictions.csv").open() as file:
        expected = random.Random(0).sample(list(csv.DictReader(file)), 40)
    state, copy = tmp_path / "state", tmp_path / "copy"
    with Broker(tmp_path) as broker:
        source = "--kafka", broker.address, "--topic", broker.topic(3)
        with Served(state, "--ray", "local", "--shards", 3, *source) as service:
            output_of("replay", data / "ml-100k" / "u1.base", *source)
            until(lambda: service.get("/v1/status")["ratings"] == 80_000)
            for row in expected:
                pair = {"user": row["user"], "item": row["item"]}
                answer = service.get("/v1/predict", **pair, method="itbcf-cb")
                assert answer["rating"] == pytest.approx(float(row["itbcf-cb"]), abs=1e-8), answer

            status = json.loads(output_of("status", "--url", service.url, "--json"))
            counts = [shard["ratings"] for shard in status["shards"]]
            assert (len(counts), sum(counts), all(counts)) == (3, 80_000, True)
            metrics = service.client.get("/metrics").text
            for shard, count in enumerate(counts):
                assert f'trustream_shard_events{{shard="{shard}"}} {count}.0' in metrics

            service.post([{"user": "new", "item": "1", "rating": 5}])  # So all is committed.
            output_of("backup", "--state", state, copy)
            assert service.stop() == 0, service.log()
            assert service.log_records()[-1]["message"] == "stored and stopped"
    for folder in state, copy:
        with LocalCluster(state=folder) as cluster:
            assert cluster.counts().ratings == 80_001


@pytest.mark.slow
@isolated
def test_nothing_is_lost_as_shards_nodes_and_the_front_end_fail(kafka_jars, tmp_path):
    report = cluster_faults.withstand(["shard", "brief-cut", "front-end", "node"], tmp_path)
    assert "none lost or counted twice" in report


@pytest.mark.slow
@isolated
def test_nor_is_a_post_without_kafka(tmp_path):
    report = cluster_faults.withstand(["shard", "front-end"], tmp_path, with_kafka=False)
    assert "none lost or counted twice" in report
