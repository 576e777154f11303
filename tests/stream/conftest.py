import pytest

from trustream.stream.sources import read_source


@pytest.fixture
def read(tmp_path):
    """Reads text or bytes as a file."""

    def read(content, name="input.csv", **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_source(path, **options)

    return read
