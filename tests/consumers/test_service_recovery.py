"""A service without Kafka is killed, stopped, starved of disk and copied."""

import random
import resource
import signal
import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from urllib.parse import urlsplit

import httpx
import pytest

from tests.conftest import unavailable
from tests.support.serving import Served, as_json, rating_events, until
from trustream import Recommender
from trustream.state.storage.database import FILE_NAME
from trustream.stream.synthetic.generator import generate

EVENTS = rating_events(generate(4_000, users=80, items=200).ratings)
PAIRS = [(str(user), str(3 * user)) for user in range(1, 30)]


def assert_answers_as_a_model_of(events, served, pairs=PAIRS):
    model = Recommender()
    model.apply(events)
    assert served.get("/v1/status")["ratings"] == model.counts().ratings
    for user, item in pairs:
        expected = as_json(model.estimate(user, item))
        assert served.get("/v1/predict", user=user, item=item) == pytest.approx(expected, abs=1e-9)


def stored_pairs(folder):
    return {(event.user, event.item) for event in Recommender.load(folder).current_ratings()}


def pairs_of(events):
    return {(event["user"], event["item"]) for event in events}


def is_in_a_file(text, folder):
    return any(text.encode() in file.read_bytes() for file in folder.iterdir())


def test_kill_9_loses_nothing_acknowledged_and_splits_no_batch(tmp_path):
    batches = [EVENTS[start : start + 10] for start in range(0, len(EVENTS), 10)]
    acknowledged, chance = set(), random.Random(1)

    def post(number):
        try:
            served.post(batches[number])
        except httpx.TransportError:
            return
        acknowledged.add(number)

    for goal in (20, 120, 220, len(batches)):
        with Served(tmp_path) as served, ThreadPoolExecutor(4) as pool:
            posts = pool.map(post, sorted(set(range(len(batches))) - acknowledged))
            until(lambda goal=goal: len(acknowledged) >= goal)
            time.sleep(chance.random() / 100)
            served.kill()
            list(posts)
        stored = stored_pairs(tmp_path)
        for number, batch in enumerate(batches):
            assert len(pairs_of(batch) & stored) in ((10,) if number in acknowledged else (0, 10))
    with Served(tmp_path) as served:
        assert_answers_as_a_model_of(EVENTS, served)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_ends_it_cleanly_and_the_scale_is_kept(tmp_path, number):
    with Served(tmp_path, "--scale", 0, 10) as served:
        served.process.send_signal(number)
        assert served.wait_exit() == 0
        assert served.log_records()[-1]["message"] == "stored and stopped"
    assert Recommender.load(tmp_path).scale == (0, 10)


def test_a_second_writer_and_a_taken_port_are_refused_in_one_line(tmp_path):
    with Served(tmp_path / "state") as first:
        same_port = [tmp_path / "other", "--port", urlsplit(first.url).port]
        for arguments, words in [([first.state], str(first.state)), (same_port, "--port")]:
            with Served(*arguments, wait=False) as second:
                assert second.wait_exit() == 1
                (line,) = second.log().splitlines()
                assert words in line
        assert first.post(EVENTS[0])["accepted"] == 1


def is_up_and_read_only(served):
    answers = [served.client.get(path) for path in ("/healthz", "/readyz", "/v1/recommend?user=1")]
    return all(one.is_success for one in answers) and served.get("/v1/status")["read_only"]


def test_a_full_disk_leaves_it_up_and_read_only_until_there_is_room(tmp_path):
    if not hasattr(resource, "prlimit"):
        unavailable("only Linux can limit the file size of a running process")
    with Served(tmp_path) as served:
        served.post(EVENTS[:1_000])
        usual = resource.prlimit(served.process.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(served.process.pid, resource.RLIMIT_FSIZE, (4_096, usual[1]))
        for events in (EVENTS[1_000:2_000], EVENTS[2_000:]):
            response = served.client.post("/v1/events", json=events)
            assert response.status_code == 503
        assert is_up_and_read_only(served)
        status = served.get("/v1/status")
        assert status["problem"] == response.json()["error"]
        assert status["ratings"] == 2_000
        assert stored_pairs(tmp_path) == pairs_of(EVENTS[:1_000])

        resource.prlimit(served.process.pid, resource.RLIMIT_FSIZE, usual)
        until(lambda: not served.get("/v1/status")["read_only"])
        served.post(EVENTS[1_000:])
    with Served(tmp_path) as served:
        assert_answers_as_a_model_of(EVENTS, served)


@pytest.mark.parametrize("was_killed", [False, True])
def test_it_starts_on_a_full_disk(tmp_path, was_killed):
    if not hasattr(resource, "prlimit"):
        unavailable("only Linux can limit the file size of a running process")
    with Served(tmp_path) as served:
        served.post(EVENTS[:1_000])
        served.kill() if was_killed else served.stop()
    with Served(tmp_path, wait=False) as served:
        usual = resource.prlimit(served.process.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(served.process.pid, resource.RLIMIT_FSIZE, (8_192, usual[1]))
        served.wait_ready()
        assert is_up_and_read_only(served)
        assert served.client.post("/v1/events", json=EVENTS[1_000:]).status_code == 503
        assert_answers_as_a_model_of(EVENTS[:1_000], served)

        resource.prlimit(served.process.pid, resource.RLIMIT_FSIZE, usual)
        served.post(EVENTS[1_000:])
        assert stored_pairs(tmp_path) == pairs_of(EVENTS)


def cap_memory(process, spare_megabytes):
    """Returns the limits as they were."""
    if not hasattr(resource, "prlimit"):
        unavailable("only Linux can limit the memory of a running process")
    used = int(Path(f"/proc/{process.pid}/statm").read_text().split()[0]) * resource.getpagesize()
    usual = resource.prlimit(process.pid, resource.RLIMIT_AS)
    resource.prlimit(process.pid, resource.RLIMIT_AS, (used + spare_megabytes * 2**20, usual[1]))
    return usual


def test_under_a_memory_cap_lists_go_on_and_health_tells_the_truth(tmp_path):
    def views(first):
        return [{"user": first + k, "item": k % 900, "action": "view"} for k in range(20_000)]

    # One arena, so that the cap meets the model's arrays and not a new thread's heap.
    with Served(tmp_path, "--no-auto-tune", env={"MALLOC_ARENA_MAX": "1"}) as served:
        served.post(views(0))
        assert len(served.get("/v1/recommend", user=1)["items"]) == 10
        usual, taken = cap_memory(served.process, 60), 20_000
        while (answer := served.client.post("/v1/events", json=views(taken))).is_success:
            taken += 20_000
        assert (answer.status_code, "memory" in answer.text) == (503, True)

        def is_consistent():
            """Either it works, or it asks to be restarted."""
            works = served.client.get("/v1/recommend?user=1").is_success
            works &= served.client.post(
                "/v1/events", json=views(0)[0] | {"timestamp": 1}
            ).is_success
            return works == served.client.get("/healthz").is_success

        until(is_consistent, patience=60)
        resource.prlimit(served.process.pid, resource.RLIMIT_AS, usual)
        until(lambda: served.client.get("/healthz").is_success)
        assert served.get("/v1/status")["users"] in (taken, taken + 20_000)
        assert served.post(views(10**7))["stored"] == 20_000


def test_a_cache_larger_than_the_memory_costs_no_answer(tmp_path):
    with Served(tmp_path, "--no-auto-tune", "--cache-mb", 2**20, wait=False) as served:
        cap_memory(served.process, 8_000)
        served.wait_ready()
        served.post(EVENTS)
        assert_answers_as_a_model_of(EVENTS, served)


def test_a_backup_taken_during_posts_starts_a_new_service(tmp_path):
    with Served(tmp_path / "state") as served:
        served.post(EVENTS[:1_000])
        command = ["backup", "--state", served.state, tmp_path / "copy"]
        copying, sent = subprocess.Popen([sys.executable, "-m", "trustream", *command]), 1_000
        while copying.poll() is None:
            sent += served.post(EVENTS[sent : sent + 10])["accepted"]
        assert copying.returncode == 0
    with Served(tmp_path / "copy") as copy:
        count = copy.get("/v1/status")["ratings"]
        assert 1_000 <= count <= sent
        assert_answers_as_a_model_of(EVENTS[:count], copy)


def test_a_forgotten_user_is_in_no_answer_and_no_file(tmp_path):
    def ratings(user, **by_item):
        return [
            {"user": user, "item": i, "rating": r, "timestamp": 1e9} for i, r in by_item.items()
        ]

    own, other = ratings("a", x=5, y=1, w=3), ratings("the-only-neighbour", x=5, y=1, w=2, z=5)
    with Served(tmp_path) as served:
        served.post([*own, *other])
        assert served.get("/v1/predict", user="a", item="z", method="user-cf")["support"] == 1
        assert is_in_a_file("the-only-neighbour", tmp_path)
        served.post({"type": "forget", "user": "the-only-neighbour"})
        assert not is_in_a_file("the-only-neighbour", tmp_path)
    assert "the-only-neighbour" not in served.log()
    with Served(tmp_path) as served:
        served.post(other)
        assert_answers_as_a_model_of(own, served, [("a", "z"), ("the-only-neighbour", "x")])
        assert not is_in_a_file("the-only-neighbour", tmp_path)


def test_a_reader_only_delays_the_purge(tmp_path):
    with Served(tmp_path) as served:
        served.post({"user": "to-be-forgotten", "item": "x", "rating": 3})
        with closing(sqlite3.connect(tmp_path / FILE_NAME)) as reader:
            reader.execute("BEGIN").execute("SELECT * FROM sqlite_master").fetchall()
            served.post({"type": "forget", "user": "to-be-forgotten"})
        until(lambda: not is_in_a_file("to-be-forgotten", tmp_path), "the purge", patience=30)


def test_posts_win_over_stored_ratings_that_are_dated_ahead(tmp_path):
    model, ahead = Recommender(), time.time() + 240
    for user in ("changes", "deletes", "is-forgotten"):
        model.learn_one(user, "x", 1, {"timestamp": ahead})
    model.save(tmp_path)
    with Served(tmp_path) as served:
        served.post({"user": "changes", "item": "x", "rating": 5})
        served.post({"type": "delete", "user": "deletes", "item": "x"})
        served.post({"type": "forget", "user": "is-forgotten"})
        assert served.get("/v1/status")["ratings"] == 1
        assert served.get("/v1/history", user="changes")["items"][0]["rating"] == 5
        assert not is_in_a_file("is-forgotten", tmp_path)
