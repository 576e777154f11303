import os
import shutil
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.broker import Broker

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
