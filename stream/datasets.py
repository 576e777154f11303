"""MovieLens by name: downloaded from GroupLens once, and checked against its published MD5."""

import os
import re
from pathlib import Path
from urllib.request import urlopen

import platformdirs

DATASETS = (
    "ml-100k",
    "ml-1m",
    "ml-10m",
    "ml-20m",
    "ml-25m",
    "ml-32m",
    "ml-latest-small",
    "ml-latest",
)
GROUPLENS = "https://files.grouplens.org/datasets/movielens"
TIMEOUT = 30


def fetch(name: str) -> Path:
    """The data set's zip. It enters the cache only whole and checked."""
    cache = os.environ.get("TRUSTREAM_DATA_DIR") or platformdirs.user_cache_dir("trustream")
    path = Path(cache, f"{name}.zip")
    if path.exists():
        return path
    import pooch

    url = f"{os.environ.get('TRUSTREAM_DATA_URL', GROUPLENS).rstrip('/')}/{path.name}"
    pooch.get_logger().setLevel("WARNING")
    try:
        with urlopen(f"{url}.md5", timeout=TIMEOUT) as answer:
            checksum = re.search(rb"\b[0-9a-f]{32}\b", answer.read(1000))
        if checksum is None:
            raise ValueError(f"{url}.md5 holds no checksum")
        download = pooch.HTTPDownloader(timeout=TIMEOUT)
        pooch.retrieve(url, f"md5:{checksum[0].decode()}", path.name, cache, downloader=download)
    except (OSError, ValueError) as error:
        raise OSError(
            f"could not download {name} ({error}); try again, or get {url} and give its path"
        ) from None
    return path
