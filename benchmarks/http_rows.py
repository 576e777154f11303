"""The HTTP rows of the speed table."""

import multiprocessing
import socket
import statistics
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from multiprocessing.connection import Connection
from urllib.parse import urlencode

import msgspec
import numpy as np
from litestar import asgi, get
from litestar.types import Receive, Scope, Send

from trustream.consumers.http.app import Application
from trustream.consumers.http.server import listen, running
from trustream.consumers.service.service import Service
from trustream.methods.durable import DurableRecommender
from trustream.stream.source import Source

HOST = "127.0.0.1"
CONNECTIONS = 8
REQUESTS = 10_000
BATCH = 10_000


def predict_against_empty(
    source: Source, method: str | None = None, repeats: int = 5, bare: bool = False
) -> tuple[float, float]:
    """Median requests a second: of an empty route, and of `GET /v1/predict`, on one server.

    The two take turns. Every round asks for new random pairs; the first only fills the cache.
    The empty route is an ordinary one of the framework. With `bare` it skips the framework's
    request and response objects, which makes it the harder peer. Predict also skips the router.
    """
    chance, users, items = np.random.default_rng(0), source.ratings.users, source.ratings.items
    empty, predicted = [], []
    with _server(source, method) as port:
        _rate(port, _posts(source), connections=1)
        for _ in range(repeats + 1):
            pairs = zip(
                *(chance.choice(ids.names, REQUESTS) for ids in (users, items)), strict=True
            )
            queries = (urlencode({"user": user, "item": item}) for user, item in pairs)
            empty.append(_rate(port, [_request("GET /bare" if bare else "GET /empty")] * REQUESTS))
            predicted.append(_rate(port, [_request(f"GET /v1/predict?{q}") for q in queries]))
    return statistics.median(empty[1:]), statistics.median(predicted[1:])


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


def _await_success(peer: socket.socket) -> None:
    response = b""
    # Every body here is one flat JSON object, and no header ends in a brace.
    while not response.endswith(b"}"):
        if not (more := peer.recv(65_536)):
            raise ConnectionError("the server hung up")
        response += more
    if not response.startswith(b"HTTP/1.1 200"):
        raise RuntimeError(response.decode())


@contextmanager
def _server(source: Source, method: str | None = None) -> Iterator[int]:
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    process = context.Process(target=_serve, args=(theirs, source.scale, method))
    process.start()
    theirs.close()
    with closing(ours):
        yield ours.recv()
    process.join()


def _serve(parent: Connection, scale: tuple[float, float], method: str | None) -> None:
    """What `trustream serve` runs, and the two empty routes, until the parent hangs up."""

    @get("/empty")
    async def empty() -> dict[str, str]:
        return {}

    @asgi("/bare", copy_scope=False)
    async def bare(scope: Scope, receive: Receive, send: Send) -> None:
        headers = [(b"content-type", b"application/json"), (b"content-length", b"2")]
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        await send({"type": "http.response.body", "body": b"{}", "more_body": False})

    with (
        tempfile.TemporaryDirectory() as folder,
        DurableRecommender(folder, scale, method=method) as stored,
        listen(HOST, 0) as listener,
    ):
        service = Service(stored)
        application = Application(service)
        application.router.register(empty)
        application.router.register(bare)
        with running(service, application, listener):
            parent.send(listener.getsockname()[1])
            parent.poll(None)
