"""The HTTP rows of the speed table. Users and items are drawn from the ratings, as traffic is."""

import multiprocessing
import re
import select
import socket
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from itertools import cycle
from multiprocessing.connection import Connection
from urllib.parse import urlencode

import msgspec
import numpy as np

from trustream.consumers.http.app import Application
from trustream.consumers.http.limits import Limits
from trustream.consumers.http.server import listen, running
from trustream.consumers.service.queries.base import MAX_LISTED_IDS
from trustream.consumers.service.service import Service
from trustream.methods.durable import DurableRecommender
from trustream.stream.events import Rating
from trustream.stream.source import Source

HOST = "127.0.0.1"
CONNECTIONS = 8
PREDICTIONS, LISTS = 10_000, 2_000
BATCH, EDITS = 10_000, 20_000
SLOW_METHOD = "profile-cb"

_LENGTH = re.compile(rb"content-length: (\d+)")


def lists_by_threads(source: Source, repeats: int = 5) -> tuple[float, float]:
    """Median top 10s a second, from a service with `--threads 1` and from one with 2."""
    traffic, one, two = _Traffic(source), [], []
    with _server(source, threads=1) as single, _server(source, threads=2) as double:
        for _ in range(repeats + 1):
            requests = traffic.lists(LISTS)
            one.append(_rate(single, requests))
            two.append(_rate(double, requests))
    return statistics.median(one[1:]), statistics.median(two[1:])


def predict_p99_beside_a_slow_query(
    source: Source, is_bulk: bool = False, repeats: int = 3
) -> tuple[float, float]:
    """The median 99th percentile of `GET /v1/predict`, in seconds: idle, and beside a slow query.

    That is a list by the slowest method or, with `is_bulk`, its prediction of many pairs.
    Another is sent whenever it ends.
    """
    traffic, idle, beside = _Traffic(source), [], []
    slow_query = traffic.slow_bulk if is_bulk else traffic.slow_list
    with _server(source) as port:
        for _ in range(repeats + 1):
            idle.append(_p99(port, traffic.predictions(PREDICTIONS)))
            beside.append(_p99(port, traffic.predictions(PREDICTIONS), slow_query))
            time.sleep(0.2)  # Until the service has seen that its client is gone.
    return statistics.median(idle[1:]), statistics.median(beside[1:])


class _Traffic:
    def __init__(self, source: Source) -> None:
        self._ratings, self._chance = source.ratings, np.random.default_rng(0)

    def predictions(self, count: int) -> list[bytes]:
        pairs = zip(self._drawn(count).users, self._drawn(count).items, strict=True)
        queries = (urlencode({"user": user, "item": item}) for user, item in pairs)
        return [_request(f"GET /v1/predict?{query}") for query in queries]

    def lists(self, count: int) -> list[bytes]:
        queries = (urlencode({"user": user}) for user in self._drawn(count).users)
        return [_request(f"GET /v1/recommend?{query}") for query in queries]

    def edits(self, count: int) -> list[Rating]:
        return list(self._drawn(count))

    def slow_list(self) -> bytes:
        (user,) = self._drawn(1).users
        return _request(f"GET /v1/recommend?{urlencode({'user': user, 'method': SLOW_METHOD})}")

    def slow_bulk(self) -> bytes:
        users, items = self._drawn(MAX_LISTED_IDS).users, self._drawn(MAX_LISTED_IDS).items
        query = {"users": list(users), "items": list(items), "method": SLOW_METHOD}
        return _request("POST /v1/predict-many", msgspec.json.encode(query))

    def _drawn(self, count: int):
        return self._ratings[self._chance.integers(len(self._ratings), size=count)]


def _request(line: str, body: bytes = b"") -> bytes:
    length = f"Content-Length: {len(body)}\r\n" if body else ""
    return f"{line} HTTP/1.1\r\nHost: {HOST}\r\n{length}\r\n".encode() + body


def _posts(source: Source) -> list[bytes]:
    starts = range(0, len(source.ratings), BATCH)
    bodies = (msgspec.json.encode(list(source.ratings[at : at + BATCH])) for at in starts)
    return [_request("POST /v1/events", body) for body in bodies]


def _rate(port: int, requests: Sequence[bytes], connections: int = CONNECTIONS) -> float:
    """Requests a second, with one under way on each connection.

    Bare sockets: a usual Python client is slower than the server, and would hide any difference.
    """
    with ExitStack() as stack:
        peers = [
            stack.enter_context(socket.create_connection((HOST, port))) for _ in range(connections)
        ]
        start = time.perf_counter()
        for number in range(len(requests) + connections):
            peer = peers[number % connections]
            if number >= connections:
                _await_success(peer)
            if number < len(requests):
                peer.sendall(requests[number])
        return len(requests) / (time.perf_counter() - start)


def _p99(
    port: int, requests: Sequence[bytes], slow_query: Callable[[], bytes] | None = None
) -> float:
    """One client asks again as soon as it has an answer."""
    delays = []
    with (
        socket.create_connection((HOST, port)) as peer,
        socket.create_connection((HOST, port)) as patient,
    ):
        if slow_query:
            patient.sendall(slow_query())
        for request in requests:
            if slow_query and select.select([patient], [], [], 0)[0]:
                _await_success(patient)
                patient.sendall(slow_query())
            start = time.perf_counter()
            peer.sendall(request)
            _await_success(peer)
            delays.append(time.perf_counter() - start)
    return float(np.quantile(delays, 0.99))


def _await_success(peer: socket.socket) -> None:
    response, size = b"", None
    while size is None or len(response) < size:
        if not (more := peer.recv(65_536)):
            raise ConnectionError("the server hung up")
        response += more
        if size is None and (head := response.find(b"\r\n\r\n")) >= 0:
            size = head + 4 + int(_LENGTH.search(response)[1])
    if not response.startswith(b"HTTP/1.1 200"):
        raise RuntimeError(response.decode())


@contextmanager
def _server(
    source: Source, threads: int = Limits.threads, has_writes: bool = True
) -> Iterator[int]:
    """The port of a service that has taken the source's ratings."""
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    edits = _Traffic(source).edits(EDITS if has_writes else 0)
    process = context.Process(target=_serve, args=(theirs, source.scale, threads, edits))
    process.start()
    theirs.close()
    with closing(ours):
        port = ours.recv()
        _rate(port, _posts(source), connections=1)
        yield port
    process.join()


class _WritingApplication(Application):
    """Gives a rating again, a moment later, before each query: a post would add a disk's wait."""

    def __init__(self, service: Service, limits: Limits, edits: list[Rating]) -> None:
        super().__init__(service, limits=limits)
        self._model, self._edits = service.model, enumerate(cycle(edits), 1)

    async def __call__(self, scope, receive, send) -> None:
        if scope["method"] == "GET":
            number, edit = next(self._edits)
            moment = {"timestamp": edit.timestamp and edit.timestamp + number * 1e-6}
            self._model.learn_one(edit.user, edit.item, edit.rating, moment)
        await super().__call__(scope, receive, send)


def _serve(
    parent: Connection, scale: tuple[float, float], threads: int, edits: list[Rating]
) -> None:
    """What `trustream serve` runs, until the parent hangs up."""

    with (
        tempfile.TemporaryDirectory() as folder,
        DurableRecommender(folder, scale) as stored,
        listen(HOST, 0) as listener,
    ):
        service, limits = Service(stored), Limits(threads)
        if edits:
            application = _WritingApplication(service, limits, edits)
        else:
            application = Application(service, limits=limits)
        with running(service, application, listener):
            parent.send(listener.getsockname()[1])
            parent.poll(None)
