import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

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
