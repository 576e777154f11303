"""Whole processes beside those of the last release, taken from the repository's history."""

import atexit
import os
import shutil
import subprocess
import sys
import tempfile
import time
from functools import cache
from pathlib import Path

from .measuring import side_by_side
from .workloads import as_rows, movielens

RELEASE, RELEASE_NAME = "1e60c78", "release 0.2.0"
ROOT = Path(__file__).parent.parent
COMMAND = sys.executable, "-m", "trustream"


@cache
def environments() -> tuple[Path, list[dict[str, str]]]:
    """A scratch folder, and the environments that run this version and the release.

    Both are installed, as users have them: a working copy may have no bytecode.
    """
    folder = Path(tempfile.mkdtemp())
    atexit.register(shutil.rmtree, folder)
    archive = ["git", "archive", "-o", folder / "release.tar", RELEASE]
    subprocess.run(archive, cwd=ROOT, check=True)
    shutil.unpack_archive(folder / "release.tar", folder / "theirs")
    shutil.copytree(ROOT, folder / "ours", ignore=shutil.ignore_patterns(".*", "build"))
    return folder, [_installed(folder / name) for name in ("ours", "theirs")]


def _installed(source: Path) -> dict[str, str]:
    install = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target"]
    subprocess.run([*install, f"{source}-installed", source], check=True)
    places = {"PYTHONPATH": f"{source}-installed", "NUMBA_CACHE_DIR": f"{source}-kernels"}
    return os.environ | places


def first_demo(folder: Path, environment: dict[str, str]) -> float:
    """Seconds until the first list, with no kernel compiled."""
    started, environment = time.perf_counter(), environment | {"PYTHONUNBUFFERED": "1"}
    command = [*COMMAND, "demo", "--exit", "--port", "0"]
    with subprocess.Popen(
        command, cwd=folder, env=environment, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as demo:
        [listed] = [time.perf_counter() for line in demo.stdout if line.startswith(b"Top ")]
    return listed - started


def commands(folder: Path, versions: list[dict[str, str]]) -> dict[str, list[float]]:
    """Our seconds and the release's for each command, on a state of MovieLens 100K."""
    lines = (",".join(map(str, row)) for row in as_rows(movielens("ml-100k")).tolist())
    (folder / "ratings.csv").write_text("\n".join(["user,item,rating,timestamp", *lines]))

    def run(version: int, *arguments: str) -> None:
        command = [*COMMAND, *arguments, "--state", f"state-{version}"]
        subprocess.run(command, cwd=folder, env=versions[version], check=True, capture_output=True)

    found = {}
    for version in (0, 1):
        run(version, "replay", "ratings.csv")
    for arguments in (["predict", "196", "302"], ["status"]):
        works = [
            lambda version=version, asked=arguments: run(version, *asked) for version in (0, 1)
        ]
        found[arguments[0]] = side_by_side(*works)
    return found
