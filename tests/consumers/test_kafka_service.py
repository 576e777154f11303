"""The commands as real processes, around a real broker."""

import csv
import json
import os
import resource
import select
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from scripts import faults
from tests.support.following import rating, ratings
from tests.support.serving import PATIENCE, Served, until
from trustream.stream.synthetic.generator import generate

pytestmark = pytest.mark.slow


def command(*arguments):
    return [sys.executable, "-m", "trustream", *map(str, arguments)]


def run(*arguments):
    return subprocess.run(command(*arguments), check=True, stdout=subprocess.PIPE, text=True).stdout


def kafka(broker, topic):
    return "--kafka", broker.address, "--topic", topic


def count(service):
    return service.get("/v1/status")["ratings"]


def test_movielens_through_three_partitions_gives_the_reference_values(broker, data, tmp_path):
    with (data.parent / "expected" / "ml-100k-u1-predictions.csv").open() as file:
        expected = list(csv.DictReader(file))

    def check(service):
        for row in expected:
            pair = {"user": row["user"], "item": row["item"]}
            for method in row.keys() - pair.keys():
                answer = service.get("/v1/predict", **pair, method=method)
                assert answer["rating"] == pytest.approx(float(row[method]), abs=1e-8), answer

    source = kafka(broker, broker.topic(3))
    with Served(tmp_path, *source) as service:
        # Paced so that it outlasts the query; the second replay repeats it and sends the rest.
        slow = command("replay", data / "ml-100k" / "u1.base", *source, "--rate", 500)
        with subprocess.Popen(slow) as replay:
            try:
                until(lambda: count(service))
                during = json.loads(run("predict", 1, 6, "--url", service.url, "--json"))
                assert 1 <= during["rating"] <= 5
                assert replay.poll() is None
            finally:
                replay.kill()
        run("replay", data / "ml-100k" / "u1.base", *source)
        until(lambda: count(service) == 80_000)
        assert all(service.get("/v1/status")["kafka"]["positions"].values())
        check(service)
        assert service.stop() == 0
    with Served(tmp_path, *source) as service:
        check(service)


def test_after_a_kill_or_a_lost_folder_the_group_is_never_resumed_from(broker, tmp_path):
    topic, state = broker.topic(), tmp_path / "state"
    broker.write(topic, [*ratings(3), b"\x1b[2Jbad\xff"])
    for start in ("first", "after the kill", "without the folder"):
        if start == "without the folder":
            shutil.rmtree(state)
        with Served(state, *kafka(broker, topic), "--group", topic) as service:
            status = service.get("/v1/status")
            assert (status["ratings"], status["rejected"]) == (3, 1)
            until(lambda: broker.group_offsets(topic, topic) == {0: 4})
            until(lambda s=service: s.get("/v1/status")["kafka"]["stored_positions"])
    listed = json.loads(run("rejects", "--state", state, "--json"))
    [record] = listed["records"]
    assert (listed["rejected"], record["topic"], record["offset"]) == (1, topic, 3)
    table = run("rejects", "--state", state)
    assert "not valid JSON" in table
    assert r"\x1b[2Jbad\xff" in table


def test_replicas_agree_and_one_can_start_from_a_backup(broker, tmp_path):
    topic = broker.topic(2)
    for partition, item in enumerate("xy"):
        broker.write(topic, ratings(5, item), partition)

    def replica(name):
        return Served(tmp_path / name, *kafka(broker, topic))

    with replica("first") as first, replica("second") as second:
        assert count(first) == count(second) == 10
        first.post(rating("u1", "z", 5))
        assert count(first) == 11
        run("backup", "--state", first.state, tmp_path / "third")
        second.post([rating("u2", "z", 1), rating("u3", "w", 2)])
        with replica("third") as third:
            assert third.get("/v1/status")["events"] == 2
            until(lambda: count(first) == 13)
            answers = [s.get("/v1/predict", user="u3", item="z") for s in (first, second, third)]
            assert answers[0] == answers[1] == answers[2]


def test_a_user_forgotten_through_kafka_is_in_no_answer_and_no_file(broker, tmp_path):
    secret, source = "someone-to-forget", kafka(broker, broker.topic(3, cleanup_policy="compact"))
    own = [rating("a", "x", 5), rating("a", "y", 1)]
    with Served(tmp_path / "state", *source) as service:
        service.post([*own, *(rating(secret, *pair) for pair in [("x", 5), ("y", 2), ("z", 5)])])
        broker.write(source[-1], [rating(secret, "x", 99)], key=b"bad")
        until(lambda: service.get("/v1/status")["rejected"])
        assert service.get("/v1/predict", user="a", item="z", method="user-cf")["support"] == 1
        assert f"Topic {source[-1]}: 4 tombstones" in run("forget", secret, "--url", service.url)
        assert not any(secret.encode() in file.read_bytes() for file in service.state.iterdir())
        assert secret not in service.log()
    with Served(tmp_path / "state", *source) as service:
        answer = service.get("/v1/predict", user="a", item="z", method="user-cf")
        assert (count(service), answer["rating"], answer["support"]) == (2, 3, 0)


def test_the_service_exits_and_says_why_when_it_cannot_follow(broker, tmp_path):
    topic = broker.topic()
    broker.write(topic, [{"userId": n, "movieId": 1, "rating": 3} for n in range(1_000)])
    with Served(tmp_path, *kafka(broker, topic), wait=False) as service:
        assert service.wait_exit() == 1
        assert "user is missing" in service.log()
    names = "--field", "user=userId", "--field", "item=movieId"
    with Served(tmp_path, *kafka(broker, topic), *names) as service:
        assert count(service) == 1_000
        broker.recreate(topic)
        assert service.wait_exit() == 1
        assert "is a different one" in service.log()


def test_a_full_disk_is_reported_and_survived(broker, tmp_path):
    topic = broker.topic()
    with Served(tmp_path, *kafka(broker, topic)) as service:
        service.post(rating("a", "y"))
        usual = resource.prlimit(service.process.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(service.process.pid, resource.RLIMIT_FSIZE, (1, usual[1]))
        broker.write(topic, ratings(50))
        until(lambda: service.get("/v1/status")["read_only"])
        assert service.client.get("/healthz").is_success
        assert service.get("/v1/status")["kafka"]["stored_positions"] == {"0": 1}
        assert service.client.post("/v1/events", json=rating("b", "y")).status_code == 503
        resource.prlimit(service.process.pid, resource.RLIMIT_FSIZE, usual)
        until(lambda: not service.get("/v1/status")["read_only"])
        assert service.get("/v1/status")["kafka"]["stored_positions"] == {"0": 51}


def test_the_reader_does_not_outlive_a_killed_service(broker, tmp_path):
    with Served(tmp_path, *kafka(broker, broker.topic())) as service:
        pid = service.process.pid
        [child] = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        ending = os.pidfd_open(int(child))
    assert select.select([ending], [], [], PATIENCE)[0]
    os.close(ending)


def test_the_fault_script_in_short_through_kafka(kafka_tools, tmp_path):
    report = faults.through_kafka(generate(4_000), 4, broker_restarts=1, seed=0, folder=tmp_path)
    assert "0 lost, 0 unexpected" in report


def test_posts_outlast_a_frozen_broker_of_three(kafka_tools, tmp_path):
    [freeze] = faults.with_frozen_brokers(1, tmp_path)
    assert freeze.acknowledged > 0
    assert freeze.lost == 0
    assert freeze.longest_wait < freeze.election + 20


def test_the_fault_script_in_short_over_http(tmp_path):
    assert "0 lost, 0 unexpected" in faults.over_http(generate(4_000), 4, seed=0, folder=tmp_path)
