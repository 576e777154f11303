"""Clients that send slowly, stop halfway or send too much cost the service little, and not long."""

import gc
import json
import socket
import tracemalloc
from contextlib import ExitStack

import pytest

from tests.support.serving import PATIENCE, Rig, until
from trustream.consumers.http.limits import MAX_HEAD_BYTES, MIB, Limits

RATING = {"user": "a", "item": "x", "rating": 3}


def upload(length, path="/v1/events"):
    return f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {length}\r\n\r\n".encode()


def everything_from(peer):
    """All that the service sends until it hangs up."""
    peer.settimeout(PATIENCE)
    return b"".join(iter(lambda: peer.recv(65_536), b""))


@pytest.fixture(scope="module")
def impatient(tmp_path_factory):
    with Rig(tmp_path_factory.mktemp("state"), Limits(send_seconds=0.5)) as rig:
        rig.start()
        yield rig


@pytest.mark.parametrize(
    ("sent", "statuses"),
    [
        (b"", []),
        (b"\r\n", [408]),
        (b"GET /healthz HTTP/1.1\r\nHo", [408]),
        (b"not HTTP\r\n\r\n", [400]),
        pytest.param(b"GET /%s HTTP/1.1\r\n\r\n" % (b"x" * 70_000), [400], id="a long URL"),
        (upload(1_000) + b"[{", [408]),
        (upload(1_000, "/nowhere") + b"[{", [404]),
        (b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\nGET /hea", [200]),
    ],
)
def test_a_request_that_stalls_is_hung_up_on(impatient, sent, statuses):
    with impatient.connect() as peer:
        peer.sendall(sent)
        answers = everything_from(peer).split(b"HTTP/1.1 ")[1:]
    assert [int(answer[:3]) for answer in answers] == statuses
    if statuses == [408]:
        assert "0.5 s" in json.loads(answers[0].partition(b"\r\n\r\n")[2])["error"]


def test_a_trickle_of_bytes_does_not_buy_more_time(impatient):
    def is_hung_up_on():
        try:
            peer.sendall(b" ")
        except ConnectionError:
            return True

    with impatient.connect() as peer:
        peer.sendall(upload(MIB))
        until(is_hung_up_on, patience=30)


def test_the_time_to_send_does_not_cut_a_slow_answer_short(impatient):
    committing = impatient.gate(impatient.stored, "commit")
    posting = impatient.post("a")
    until(lambda: committing.calls)
    with impatient.connect() as later:
        everything_from(later)
    committing.opened.set()
    assert posting.result().is_success


def test_an_answer_that_is_never_read_is_dropped(impatient):
    def is_hung_up_on():
        try:
            peer.send(b"GET /openapi.json HTTP/1.1\r\nHost: localhost\r\n\r\n" * 20)
        except ConnectionError:
            return True

    with impatient.connect() as peer:
        peer.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4_096)
        until(is_hung_up_on, patience=60)


def test_headers_cannot_grow_without_end(tmp_path):
    with Rig(tmp_path) as rig:
        rig.start()
        with rig.connect() as peer:
            peer.sendall(b"GET / HTTP/1.1\r\nName: ".ljust(MAX_HEAD_BYTES + 1, b"x"))
            assert everything_from(peer).startswith(b"HTTP/1.1 431")


def test_stalled_uploads_hold_bounded_memory_and_shut_out_no_small_request(tmp_path):
    large = json.dumps([RATING] * 10_000)
    with Rig(tmp_path, Limits(bytes_in_flight=2 * MIB, send_seconds=PATIENCE)) as rig:
        rig.start()
        bodies = rig.application.routes.bodies
        with ExitStack() as stalled:
            for _ in range(2):
                stalled.enter_context(rig.connect()).sendall(upload(2 * MIB) + b" " * MIB)
            until(lambda: bodies.bytes_held == 2 * MIB)
            for _ in range(5):
                refused = rig.client.post("/v1/events", content=large)
                assert (refused.status_code, refused.headers["retry-after"]) == (503, "1")
            assert bodies.bytes_held == 2 * MIB
            assert rig.post("a").result().is_success
        until(lambda: bodies.bytes_held == 0)
        assert rig.client.post("/v1/events", content=large).is_success


def test_a_stop_does_not_wait_for_a_stalled_upload(tmp_path):
    with Rig(tmp_path, Limits(send_seconds=PATIENCE)) as rig:
        rig.start()
        with rig.connect() as peer:
            peer.sendall(upload(1_000) + b"[")
            until(lambda: rig.application.routes.bodies.bytes_held)
            rig.close()
            assert everything_from(peer).startswith(b"HTTP/1.1 503")


@pytest.mark.parametrize(
    ("path", "text"),
    [("/v1/events", b'[{"user":1}]'), ("/v1/predict", b'{"user":1,"item":1,"method":"x"}')],
)
def test_a_refused_body_is_freed_without_the_garbage_collector(tmp_path, path, text):
    body = text + b" " * (4 * MIB)
    with Rig(tmp_path) as rig:
        rig.start()
        rig.callback(gc.enable)
        rig.callback(tracemalloc.stop)
        gc.disable()
        tracemalloc.start()
        for _ in range(5):
            assert rig.client.post(path, content=body).status_code == 400
        assert tracemalloc.get_traced_memory()[0] < 3 * len(body)
