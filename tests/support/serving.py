"""A real service on a free loopback port: `trustream serve`, or the same in this process."""

import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import httpx
import msgspec

from trustream.consumers.http.access import NO_KEYS
from trustream.consumers.http.app import DEFAULT_LIMITS, Application
from trustream.consumers.http.server import listen, running, url_of
from trustream.consumers.service.service import Service
from trustream.methods.durable import DurableRecommender

# The first start compiles.
PATIENCE = 300


def until(condition, what="the condition", patience=PATIENCE):
    """The condition's first true value."""
    deadline = time.monotonic() + patience
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.02)
    return value


class Served:
    """With `wait`, it is ready on return. Leaving a `with` block kills what still runs."""

    def __init__(self, state, *arguments, env=None, wait=True, key=None):
        self.state = Path(state)
        self._folder = tempfile.TemporaryDirectory()
        self._log = Path(self._folder.name) / "log"
        self._client = None
        self._headers = {"Authorization": f"Bearer {key}"} if key else {}
        env = os.environ | (env or {}) | ({"TRUSTREAM_API_KEY": key} if key else {})
        command = [sys.executable, "-m", "trustream", "serve", "--state", state]
        command += [] if "--port" in arguments else ["--port", 0]
        with self._log.open("wb") as log:
            self.process = subprocess.Popen(
                [*map(str, command), *map(str, arguments)], stdout=log, stderr=log, env=env
            )
        try:
            if wait:
                self.wait_ready()
        except BaseException:
            self.kill()
            raise

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()
        self._final_log = self.log()
        self._folder.cleanup()
        if self._client:
            self._client.close()

    def log(self):
        return self._log.read_text() if self._log.exists() else self._final_log

    def log_records(self):
        lines = self.log().splitlines(keepends=True)
        return [json.loads(line) for line in lines if line[0] == "{" and line[-1] == "\n"]

    @property
    def url(self):
        def announced():
            self._require_running()
            return next((line["url"] for line in self.log_records() if "url" in line), None)

        return str(self._client.base_url) if self._client else until(announced, "the address")

    @property
    def client(self):
        if self._client is None:
            self._client = httpx.Client(
                base_url=self.url, headers=self._headers, timeout=PATIENCE, trust_env=False
            )
        return self._client

    def get(self, path, **parameters):
        """The decoded answer, which must be a success."""
        return _decoded(self.client.get(path, params=parameters))

    def post(self, events):
        return _decoded(self.client.post("/v1/events", json=events))

    def wait_ready(self):
        def ready():
            self._require_running()
            try:
                return self.client.get("/readyz").is_success
            except httpx.TransportError:
                return False

        until(ready, "/readyz")

    def kill(self):
        self.process.kill()
        self.process.wait()

    def stop(self):
        """Send SIGTERM, and return the exit status."""
        self.process.send_signal(signal.SIGTERM)
        return self.wait_exit()

    def wait_exit(self):
        return self.process.wait(PATIENCE)

    def _require_running(self):
        assert self.process.poll() is None, f"the service has ended:\n{self.log()}"


class Gate:
    """Stands in for a method, and holds each call until it is opened."""

    def __init__(self, owner, name):
        self.calls, self.opened, self._method = 0, threading.Event(), getattr(owner, name)
        setattr(owner, name, self)

    def __call__(self, *arguments, **options):
        self.calls += 1
        assert self.opened.wait(PATIENCE)
        return self._method(*arguments, **options)


class Rig(ExitStack):
    """A service in this process, where a test can hold up its model and its disk."""

    def __init__(
        self,
        folder,
        limits=DEFAULT_LIMITS,
        scale=None,
        kafka=None,
        keys=NO_KEYS,
        port=0,
        **settings,
    ):
        super().__init__()
        self.stored = self.enter_context(DurableRecommender(folder, scale, **settings))
        self.service, self.pool = Service(self.stored, kafka), ThreadPoolExecutor(20)
        listener = self.enter_context(listen("127.0.0.1", port))
        self.url = url_of(listener)
        self.client = self.enter_context(
            httpx.Client(base_url=self.url, timeout=PATIENCE, trust_env=False)
        )
        self.application = Application(self.service, keys, limits)
        self.running = running(self.service, self.application, listener)
        self._address = listener.getsockname()

    def connect(self):
        return socket.create_connection(self._address)

    def start(self):
        self.enter_context(self.running)

    def gate(self, owner, name):
        gate = Gate(owner, name)
        self.callback(gate.opened.set)
        return gate

    def post(self, *users):
        events = [{"user": user, "item": "x", "rating": 3} for user in users]
        return self.pool.submit(self.client.post, "/v1/events", json=events)


def _decoded(response):
    assert response.is_success, f"{response.status_code}: {response.text}"
    return response.json()


def accounted(**outcomes):
    """The answer to a post whose events had these outcomes."""
    none = dict.fromkeys(["stored", "superseded", "repeated", "expired"], 0)
    return {"accepted": sum(outcomes.values())} | none | outcomes


def rating_events(table):
    return [
        {
            "user": event.user,
            "item": event.item,
            "rating": event.rating,
            "timestamp": event.timestamp,
        }
        for event in table
    ]


def as_json(answer):
    """What an answer from Python looks like after a trip over HTTP."""
    return msgspec.json.decode(msgspec.json.encode(answer))
