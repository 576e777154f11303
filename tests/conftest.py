import gc
import json
import os
import shutil
import sys
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import HealthCheck, settings

from tests.support.broker import Broker
from trustream.cli.main import main

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=HealthCheck
)
settings.load_profile("seeded")


def unavailable(reason):
    """Skips a test on a developer's machine; in CI everything must be there."""
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


@pytest.fixture(scope="session")
def data():
    """The folder of public rating data. Reference values are in `expected/` beside it."""
    folder = os.environ.get("TRUSTREAM_TEST_DATA")
    if not folder or not Path(folder).is_dir():
        unavailable("TRUSTREAM_TEST_DATA does not name the folder of rating data")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def kafka_tools():
    for tool in ("java", "mvn"):
        if not shutil.which(tool):
            unavailable(f"a Kafka broker needs Java 17 and Maven, and there is no `{tool}`")


@pytest.fixture(scope="session")
def broker(kafka_tools, tmp_path_factory):
    """One broker for every test that leaves it running. Its cleaner compacts without delay."""
    with Broker(tmp_path_factory.mktemp("broker"), "log.cleaner.backoff.ms=200") as running:
        yield running


class Result(NamedTuple):
    code: int
    out: str
    err: str

    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def run(capsys, monkeypatch, tmp_path):
    """Runs a command in this process, which has the kernels loaded, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["trustream", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        gc.unfreeze()  # A command expects its process to end.
        return Result(ended.value.code or 0, *capsys.readouterr())

    return run


def chromium(playwright):
    paths = map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])
    if not (path := next(filter(None, paths), None)):
        unavailable("there is no Chromium on PATH")
    quiet = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-sync"]
    return playwright.chromium.launch(executable_path=path, args=quiet)


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield chromium(playwright)
