"""The part of the fault script that freezes one broker of three, as a paused JVM would."""

import itertools
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path
from typing import NamedTuple

from kafka.net.compat import KafkaNetClient
from kafka.protocol.metadata import MetadataRequest

from tests.support.broker import cluster_of
from tests.support.following import producing, rating
from tests.support.serving import Served, until
from trustream.stream.events import Item

BROKERS = 3
EVENTS_A_POST = 20
PAUSE_SECONDS = 0.1


class Freeze(NamedTuple):
    broker: int
    election: float
    """Seconds until another broker names new leaders."""
    longest_wait: float
    """The most seconds that a client went without an acknowledgement."""
    unready: float
    """The most seconds for which a replica failed /readyz."""
    acknowledged: int
    failed: int
    lost: int

    def __str__(self):
        return (
            f"Broker {self.broker} of {BROKERS} frozen: new leaders after {self.election:.1f} s; "
            f"posts waited up to {self.longest_wait:.1f} s; unready for {self.unready:.1f} s; "
            f"{self.acknowledged} posts acknowledged, {self.failed} sent again, "
            f"{self.lost} events lost"
        )


class Site:
    """Keeps posting to one replica, each post until it is acknowledged, and watches /readyz."""

    users = itertools.count()

    def __init__(self, replica, threads):
        self.acknowledged_at, self.failed, self.unready = [time.monotonic()], 0, 0.0
        self._client, self._stopping = replica.client, threading.Event()
        self._work = [threads.submit(self._post), threads.submit(self._watch)]

    def await_posts(self, count):
        wanted = len(self.acknowledged_at) + count
        until(lambda: len(self.acknowledged_at) >= wanted, "posts")

    def close(self):
        self._stopping.set()
        for work in self._work:
            work.result()

    def _post(self):
        while not self._stopping.wait(PAUSE_SECONDS):
            user = next(self.users)
            events = [rating(user, item) for item in range(EVENTS_A_POST)]
            while (answer := self._client.post("/v1/events", json=events)).status_code == 503:
                self.failed += 1
                time.sleep(PAUSE_SECONDS)
            assert answer.is_success, answer.text
            self.acknowledged_at.append(time.monotonic())

    def _watch(self):
        while not self._stopping.wait(PAUSE_SECONDS):
            self.unready += PAUSE_SECONDS * (not self._client.get("/readyz").is_success)


def partitions_as_seen_by(broker, node, topic):
    """Asks this broker alone, where an admin client might ask the frozen one."""
    with closing(KafkaNetClient(bootstrap_servers=broker.address)) as client:
        client.check_version()
        request = MetadataRequest(topics=[MetadataRequest.MetadataRequestTopic(name=topic)])
        return client.send_and_receive(node, request).topics[0].partitions


def with_frozen_brokers(freezes, folder):
    """Freeze the brokers in turn, of which one is the active controller."""
    with ExitStack() as stack:
        brokers = dict(enumerate(stack.enter_context(cluster_of(BROKERS, folder)), 1))
        topic = brokers[1].topic(2 * BROKERS, replicas=BROKERS, min_insync_replicas=2)
        servers = ",".join(broker.address for broker in brokers.values())
        replicas = [
            stack.enter_context(Served(Path(folder, name), "--kafka", servers, "--topic", topic))
            for name in ("first", "second")
        ]
        nodes = itertools.islice(itertools.cycle(brokers), freezes)
        return [_freeze(node, brokers, servers, topic, replicas) for node in nodes]


def _freeze(node, brokers, servers, topic, replicas):
    witness = node % BROKERS + 1

    def partitions():
        time.sleep(PAUSE_SECONDS)
        return partitions_as_seen_by(brokers[witness], witness, topic)

    def held():
        return [replica.get("/v1/status")["ratings"] for replica in replicas]

    until(lambda: all(len(each.isr_nodes) == BROKERS for each in partitions()), "three replicas")
    brokers[witness].admin.elect_leaders(0, [topic], raise_errors=False)
    until(lambda: any(each.leader_id == node for each in partitions()), "its preferred leaders")
    before = max(held())
    with ThreadPoolExecutor(2 * len(replicas) + 1) as threads, ExitStack() as stack:
        sites = [stack.enter_context(closing(Site(replica, threads))) for replica in replicas]
        for site in sites:
            site.await_posts(5)
        brokers[node].send_signal(signal.SIGSTOP)
        stack.callback(brokers[node].send_signal, signal.SIGCONT)
        frozen_at = time.monotonic()
        connecting = threads.submit(_connect_and_send, servers, topic)
        until(lambda: all(node not in each.isr_nodes for each in partitions()), "new leaders")
        election = time.monotonic() - frozen_at
        for site in sites:
            site.await_posts(20)
        connecting.result()
    acknowledged = sum(len(site.acknowledged_at) - 1 for site in sites)
    for replica in replicas:
        # Its answer to a post that reaches every partition shows that it has read all before it.
        replica.post([{"type": "item", "item": item} for item in range(200)])
    return Freeze(
        node,
        election,
        max(b - a for site in sites for a, b in itertools.pairwise(site.acknowledged_at)),
        max(site.unready for site in sites),
        acknowledged,
        sum(site.failed for site in sites),
        lost=before + acknowledged * EVENTS_A_POST - min(held()),
    )


def _connect_and_send(servers, topic):
    """A client that starts during the freeze may try the frozen broker first."""
    with producing(servers, topic) as producer:
        producer.send([Item("any")])
