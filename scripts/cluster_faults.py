"""Break a Ray cluster while `serve --ray` takes events and answers queries; then compare.

    python -m scripts.cluster_faults [--rounds 3] [--seed 0] [--without-kafka] [FAULT ...]

The head and two workers run in network namespaces of their own, which needs Linux and iproute2.
Nothing acknowledged is sent again, so a lost event shows as a difference from one machine's model.
"""

import argparse
import itertools
import os
import random
import signal
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import httpx

from tests.support.answers import assert_same, assert_same_answers
from tests.support.broker import Broker
from tests.support.namespaces import fetch_kafka, is_isolated, run_isolated
from tests.support.ray_nodes import HEAD, process_of_shard, start_head, start_worker
from tests.support.serving import PATIENCE, Served, until
from trustream import Cluster, Recommender

SHARDS, PORT = 3, 8000
ITEMS = [f"i{number}" for number in range(60)]
ITEMS_A_USER = 12
"""Enough for nearly every user to have some on each shard."""
PAUSE_SECONDS = 0.05
# A forget has the shards store their events, so they come back from both folder and backlog.
USERS_BETWEEN_FORGETS = 40


def events_of(user):
    """Half ratings, half views. Their times are given, so that posting them again is safe."""
    rng = random.Random(user)
    kinds = itertools.cycle([{"action": "view"}, None])
    return [
        {"user": user, "item": item, "timestamp": 1e9 + rng.uniform(0, 1e6)}
        | (next(kinds) or {"rating": rng.randint(1, 5)})
        for item in rng.sample(ITEMS, ITEMS_A_USER)
    ]


@contextmanager
def timed(what):
    began = time.monotonic()
    yield
    print(f"  {time.monotonic() - began:5.1f} s  {what}", flush=True)


class Load:
    """Clients that never pause for a fault. Each write brings a new user."""

    def __init__(self, broker, topic):
        self.broker, self.topic = broker, topic
        self.client = httpx.Client(
            base_url=f"http://127.0.0.1:{PORT}", trust_env=False, timeout=PATIENCE
        )
        self.posted, self.produced, self.statuses = [], [], Counter()
        self.slowest_status = 0.0
        self._stopping, self._clients = threading.Event(), []

    @contextmanager
    def running(self):
        work = [self._post, self._query, self._watch, *([self._produce] if self.broker else [])]
        with self.client, ThreadPoolExecutor(len(work)) as threads:
            self._clients = [threads.submit(each) for each in work]
            try:
                yield
            finally:
                self._stopping.set()
        self.check()

    def check(self):
        for client in self._clients:
            if client.done():
                client.result()

    def wait_for_progress(self):
        """Until some more posts were acknowledged, and some more queries answered."""
        posts, answers = len(self.posted) + 10, self.statuses[200] + 10

        def has_progressed():
            self.check()
            return len(self.posted) >= posts and self.statuses[200] >= answers

        until(has_progressed, "posts and answers")

    def _numbers(self):
        return itertools.takewhile(
            lambda _: not self._stopping.wait(PAUSE_SECONDS), itertools.count()
        )

    def _ask(self, method, path, **options):
        """None while the front end is away."""
        with suppress(httpx.NetworkError, httpx.RemoteProtocolError):
            answer = self.client.request(method, path, **options)
            assert answer.status_code in (200, 503, 504), answer.text
            return answer

    def _post(self):
        for number in self._numbers():
            events = events_of(f"p{number}")
            if number % USERS_BETWEEN_FORGETS == 5:
                events.append({"type": "forget", "user": "nobody", "timestamp": 1e9 + number})

            def is_acknowledged(events=events):
                answer = self._ask("POST", "/v1/events", json=events)
                return answer and answer.is_success

            until(is_acknowledged, "an acknowledgement")
            self.posted.append(f"p{number}")

    def _produce(self):
        for number in self._numbers():
            # An event applied twice leaves no trace, but a bad record counted twice does.
            self.broker.write(self.topic, [*events_of(f"k{number}"), b"bad"], number % 3)
            self.produced.append(f"k{number}")

    def _query(self):
        rng = random.Random(0)
        for _ in self._numbers():
            if not self.posted:
                continue
            user = rng.choice([self.posted[-1], rng.choice(self.posted)])
            own = {event["item"] for event in events_of(user)}
            path = rng.choice(["/v1/history", "/v1/history", "/v1/recommend"])
            if answer := self._ask("GET", path, params={"user": user}):
                self.statuses[answer.status_code] += 1
                if answer.is_success and path == "/v1/history":
                    assert {it["item"] for it in answer.json()["items"]} == own, answer.text

    def _watch(self):
        for _ in self._numbers():
            began = time.monotonic()
            if answer := self._ask("GET", "/v1/status"):
                assert answer.is_success, answer.text
                self.slowest_status = max(self.slowest_status, time.monotonic() - began)


class Trial(ExitStack):
    """Each fault returns when its cause is gone."""

    def __init__(self, folder, with_kafka, seed):
        super().__init__()
        self.state, self.random = Path(folder, "state"), random.Random(seed)
        self.network = start_head(cpus=0)
        for _ in range(2):
            start_worker(self.network.add_machine())
        self._arguments = ["--ray", HEAD, "--shards", SHARDS, "--port", PORT, "--no-auto-tune"]
        self.load = Load(None, None)
        if with_kafka:
            broker = self.enter_context(Broker(folder))
            self.load = Load(broker, broker.topic(3))
            self._arguments += ["--kafka", broker.address, "--topic", self.load.topic]
        self._serve()

    def _serve(self):
        self.service = self.enter_context(Served(self.state, *self._arguments))

    def _some_shard(self):
        return process_of_shard(self.state, self.random.randrange(SHARDS))

    def _some_node(self):
        """One with shards, and their numbers."""
        processes = [process_of_shard(self.state, shard) for shard in range(SHARDS)]
        chosen = self.random.choice(processes)
        node = next(it for it in self.network.machines if it.has(chosen))
        return node, [shard for shard, process in enumerate(processes) if node.has(process)]

    def _wait_until_missed(self, shards):
        def is_named():
            answer = self.service.client.get("/readyz")
            return answer.status_code == 503 and any(f"shard {n} " in answer.text for n in shards)

        with timed("/readyz named a shard"):
            until(is_named, f"/readyz to name one of the shards {shards}")

    def kill_shard(self):
        os.kill(self._some_shard(), signal.SIGKILL)

    def kill_front_end(self):
        self.service.kill()
        self._serve()

    def kill_node(self):
        """Its shards move to the other, and then it comes back empty."""
        node, shards = self._some_node()
        node.kill()
        self._wait_until_missed(shards)
        self.service.wait_ready()
        start_worker(node)

    def cut_node_briefly(self):
        node, shards = self._some_node()
        node.cut_off()
        self._wait_until_missed(shards)
        node.reconnect()
        self.service.wait_ready()
        if not node.is_running():  # Ray may have given it up meanwhile.
            start_worker(node)

    def cut_node_until_replaced(self):
        """Ray starts its shards elsewhere, where they wait for the old ones' locks."""
        node, shards = self._some_node()
        node.cut_off()
        self._wait_until_missed(shards)
        with timed("a new shard found its folder locked"):
            until(lambda: "in use" in str(self.service.get("/v1/status")["problem"]), "a lock")
        self._bring_back(node)

    def cut_node_for_long(self):
        """Its shards give up on the head, and end. That frees their folders."""
        node, shards = self._some_node()
        node.cut_off()
        self._wait_until_missed(shards)
        with timed("ready without the node"):
            self.service.wait_ready()
        self._bring_back(node)

    def _bring_back(self, node):
        """It ends as it learns that Ray has given it up."""
        node.reconnect()
        until(lambda: not node.is_running(), "the end of the node")
        start_worker(node)

    def stop_without_a_shard(self):
        """SIGTERM must store the backlog, and not wait for the shard."""
        node, shards = self._some_node()
        node.cut_off()
        self._wait_until_missed(shards)
        with timed("stopped"):
            assert self.service.stop() == 0, self.service.log()
        node.kill()
        node.reconnect()
        start_worker(node)
        self._serve()

    def compare(self):
        """Stop the service, check its events and answers, and say what was found."""
        load, machine = self.load, Recommender(auto_tune=False)
        users = load.posted + load.produced
        machine.apply([event for user in users for event in events_of(user)])

        def has_all():
            status = self.service.get("/v1/status")
            events = status["ratings"] + status["interactions"]
            return status["ready"] and events >= len(users) * ITEMS_A_USER and not status["lag"]

        until(has_all, "all events")
        assert self.service.stop() == 0, self.service.log()
        with Cluster(address=HEAD, state=self.state) as cluster:
            assert cluster.rejects.total == len(load.produced)
            for call in "current_ratings", "current_interactions":
                assert_same(cluster, machine, call)
            assert_same_answers(cluster, machine, users, ITEMS, self.random)
        return (
            f"{len(load.posted) * ITEMS_A_USER:,} events posted and "
            f"{len(load.produced) * ITEMS_A_USER:,} produced, none lost or counted twice; "
            f"queries by status {dict(load.statuses)}; "
            f"the slowest /v1/status took {load.slowest_status:.1f} s"
        )


FAULTS = {
    "shard": Trial.kill_shard,
    "front-end": Trial.kill_front_end,
    "brief-cut": Trial.cut_node_briefly,
    "node": Trial.kill_node,
    "cut": Trial.cut_node_until_replaced,
    "long-cut": Trial.cut_node_for_long,
    "stop": Trial.stop_without_a_shard,
}


def withstand(faults, folder, with_kafka=True, seed=0):
    """Raises `AssertionError` for any wrong answer, and returns a report."""
    with Trial(folder, with_kafka, seed) as trial:
        with trial.load.running():
            trial.load.wait_for_progress()
            for fault in faults:
                print(fault, flush=True)
                with timed("in all, with ten more posts"):
                    FAULTS[fault](trial)
                    trial.load.wait_for_progress()
        return trial.compare()


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("faults", nargs="*", metavar="FAULT", help=f"of {', '.join(FAULTS)}")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--without-kafka", action="store_true")
    given = parser.parse_args()
    if unknown := set(given.faults) - FAULTS.keys():
        parser.error(f"no such fault: {', '.join(unknown)}")
    if not is_isolated():
        if not given.without_kafka:
            fetch_kafka()
        sys.exit(run_isolated(sys.executable, *sys.orig_argv[1:]).returncode)
    faults = (given.faults or list(FAULTS)) * given.rounds
    with tempfile.TemporaryDirectory() as folder:
        print(withstand(faults, folder, not given.without_kafka, given.seed))


if __name__ == "__main__":
    main()
