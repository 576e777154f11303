"""Kill the service, and its broker, at random moments while ratings arrive; then compare.

    python -m scripts.faults ml-100k [--kills 100] [--broker-restarts 5] [--freezes 3] [--seed 0]

It runs once through Kafka and once with clients that post. Nothing acknowledged is ever sent again,
so a lost event shows as a difference from a model that learned the same ratings undisturbed.
Then it freezes one broker of three at a time, under two replicas that take posts.
"""

import argparse
import random
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import msgspec
import numpy as np

from scripts.frozen_broker import with_frozen_brokers
from tests.support.broker import Broker
from tests.support.following import producing
from tests.support.serving import Served
from trustream import Recommender
from trustream.stream.replay import in_time_order
from trustream.stream.sources import read_source

ROUND_SECONDS = 1.0
BATCHES_A_ROUND = 40
CLIENTS = 3
SHARE_KILLED_WHILE_STARTING = 0.2
PREDICTIONS = 300


class Trial:
    """The ratings in rounds, with one kill in each."""

    def __init__(self, source, kills, seed, folder):
        self.ratings, self.scale = in_time_order(source.ratings), source.scale
        self.state, self.random = Path(folder, "state"), random.Random(seed)
        self.rounds = [
            [self.ratings[rows] for rows in np.array_split(of_round, BATCHES_A_ROUND)]
            for of_round in np.array_split(np.arange(len(self.ratings)), kills)
        ]
        self.start_seconds = None
        self.killed_while_starting = 0

    def serve(self, *arguments):
        return Served(self.state, "--scale", *self.scale, *arguments, wait=False)

    def run_and_kill(self, begin_sending, *arguments):
        started = time.monotonic()
        with self.serve(*arguments) as service:
            if self.start_seconds and self.random.random() < SHARE_KILLED_WHILE_STARTING:
                self.killed_while_starting += 1
                sending = begin_sending(None)
                time.sleep(self.random.uniform(0, self.start_seconds))
            else:
                service.wait_ready()
                self.start_seconds = time.monotonic() - started
                sending = begin_sending(service.url)
                time.sleep(self.random.uniform(0, ROUND_SECONDS))
            assert service.process.poll() is None, service.log()
            service.kill()
        return sending

    def compare(self, service):
        """Stop the service, check its ratings and answers, and say what was found."""
        undisturbed = Recommender(scale=self.scale)
        undisturbed.learn_many(*self.ratings.columns())
        worst = 0.0
        for method in (undisturbed.method, "itbcf-cb"):
            for _ in range(PREDICTIONS):
                user = self.random.choice(self.ratings.users.names)
                item = self.random.choice(self.ratings.items.names)
                answer = service.get("/v1/predict", user=user, item=item, method=method)["rating"]
                worst = max(worst, abs(answer - undisturbed.predict_one(user, item, method=method)))
        assert service.stop() == 0, service.log()
        expected, stored = (
            set(map(msgspec.structs.astuple, model.current_ratings()))
            for model in (undisturbed, Recommender.load(self.state))
        )
        report = (
            f"{len(self.rounds)} kills ({self.killed_while_starting} while starting): "
            f"{len(stored):,} ratings stored, {len(expected - stored)} lost, "
            f"{len(stored - expected)} unexpected; "
            f"{2 * PREDICTIONS} predictions differ by at most {worst:.1e}"
        )
        assert stored == expected, report
        assert worst < 1e-9, report
        return report


def through_kafka(source, kills, broker_restarts, seed, folder):
    trial = Trial(source, kills, seed, folder)
    restarts = set(trial.random.sample(range(kills), broker_restarts))
    with Broker(folder) as broker:
        topic = broker.topic(3)
        arguments = "--kafka", broker.address, "--topic", topic

        def replay(batches, restart):
            for number, batch in enumerate(batches):
                sending = threads.submit(producer.send, [batch])
                if number == restart:
                    broker.kill()
                    broker.start()
                sending.result()
                time.sleep(ROUND_SECONDS / BATCHES_A_ROUND)

        with (
            producing(broker.address, topic) as producer,
            ThreadPoolExecutor(2) as threads,
        ):
            for number, batches in enumerate(trial.rounds):
                # A rating applied twice leaves no trace, but a bad record counted twice does.
                broker.write(topic, [b"bad"], partition=number % 3)
                restart = trial.random.randrange(BATCHES_A_ROUND) if number in restarts else None

                def begin(_url, work=(replay, batches, restart)):
                    sending = threads.submit(*work)
                    if work[-1] is not None:
                        sending.result()  # The service has to ride this out before its own kill.
                    return sending

                trial.run_and_kill(begin, *arguments).result()
        with trial.serve(*arguments) as service:
            service.wait_ready()
            status = service.get("/v1/status")
            positions = status["kafka"]["positions"]
            # The service also writes its fits of the ranking to the topic.
            records = sum(
                record.offset < positions[str(record.partition)] and record.key != b'["fit"]'
                for record in broker.read(topic)
            )
            assert (records, status["rejected"]) == (len(trial.ratings) + kills, kills), status
            return (
                f"Kafka, {broker_restarts} broker restarts, {trial.compare(service)}; "
                f"{status['rejected']} of {kills} bad records counted"
            )


def over_http(source, kills, seed, folder):
    trial = Trial(source, kills, seed, folder)
    unacknowledged = [[] for _ in range(CLIENTS)]

    def post(url, batches, pause):
        with httpx.Client(base_url=url, trust_env=False, timeout=60) as client:
            while batches:
                try:
                    answer = client.post("/v1/events", json=msgspec.to_builtins(list(batches[0])))
                except httpx.TransportError:
                    return
                assert answer.is_success, answer.text
                del batches[0]
                time.sleep(pause)

    def begin(url, pause=ROUND_SECONDS * CLIENTS / BATCHES_A_ROUND / 2):
        return [threads.submit(post, url, own, pause) for own in unacknowledged if url]

    with ThreadPoolExecutor(CLIENTS) as threads:
        for batches in trial.rounds:
            for client, own in enumerate(unacknowledged):
                own += batches[client::CLIENTS]
            for posting in trial.run_and_kill(begin):
                posting.result()
        with trial.serve() as service:
            service.wait_ready()
            for posting in begin(service.url, pause=0):
                posting.result()
            return f"HTTP, {CLIENTS} clients, {trial.compare(service)}"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("source", help="a data set or a file of ratings with timestamps")
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--broker-restarts", type=int, default=5)
    parser.add_argument("--freezes", type=int, default=3)
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    source = read_source(given.source)
    with tempfile.TemporaryDirectory() as folder:
        print(
            through_kafka(source, given.kills, given.broker_restarts, given.seed, folder),
            flush=True,
        )
    with tempfile.TemporaryDirectory() as folder:
        print(over_http(source, given.kills, given.seed, folder), flush=True)
    if given.freezes:
        with tempfile.TemporaryDirectory() as folder:
            print(*with_frozen_brokers(given.freezes, folder), sep="\n")


if __name__ == "__main__":
    main()
