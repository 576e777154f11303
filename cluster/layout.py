"""A cluster's folder. It is the front end's state folder, and has the others inside it."""

from pathlib import Path
from typing import Any

MOST_SHARDS = 256


def shard_folder(folder: Path, shard: int) -> Path:
    return folder / f"shard-{shard}"


def backlog_folder(folder: Path) -> Path:
    return folder / "backlog"


def checked_count(shards: Any) -> int:
    if type(shards) is not int or not 1 <= shards <= MOST_SHARDS:
        raise ValueError(f"shards must be a whole number from 1 to {MOST_SHARDS}, not {shards!r}")
    return shards
