"""Lists on the public interaction sets, beside those of the last release."""

import os
import pickle
import statistics
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from . import timed_lists
from .interaction_trials import one_for_each_set, trial_of
from .measuring import duration, figure, on_cores
from .release_rows import RELEASE_NAME, environments

HEADER = ("A top 10", "Ours", f"A plain one of {RELEASE_NAME}", "Ratio")
STEPS, ROUNDS = 2_500, 3
SHELF_SITE = "online-retail"
SHELF = {
    "type": "shelf",
    "name": "home",
    "options": {
        "boost": [{"where": {"number": {"$lt": 600}}, "by": 2}],
        "pin": {"22423": 1},
        "quota": [{"where": {"number": {"$gte": 1_000, "$lt": 1_100}}, "share": 0.2}],
    },
}


def real_lists() -> Iterator[tuple[str, ...]]:
    """On the sets in the folder that TRUSTREAM_TEST_DATA names."""
    if not (data := os.environ.get("TRUSTREAM_TEST_DATA")):
        return
    for name in one_for_each_set():
        site = _site(Path(data), name)
        yield name, *_compared(site, site)
        if name == SHELF_SITE:
            site["items"] = _numbered(site["learned"][1])
            cells = _compared(site | {"shelf": SHELF}, site)
            yield f"{name}, a shelf with a boost, a pin and a quota", *cells


def _site(data: Path, name: str) -> dict:
    """The set's last events arrive one by one, and those who ask are drawn from all events."""
    trial = trial_of(data, name)
    table = trial.train[np.argsort(trial.train.timestamps, kind="stable")]
    columns = [np.array(ids.names, object)[ids.codes] for ids in (table.users, table.items)]
    columns.append(np.array(table.actions.names, object)[table.actions.codes])
    columns.append(np.where(np.isnan(table.timestamps), None, table.timestamps))
    return {
        "items": [{"type": "item", "item": one.item, "text": one.text} for one in trial.items],
        "learned": [column[:-STEPS].tolist() for column in columns],
        "arriving": list(zip(*(column[-STEPS:] for column in columns), strict=True)),
        "askers": np.random.default_rng(0).choice(columns[0], STEPS).tolist(),
    }


def _numbered(items: list[str]) -> list[dict]:
    numbered = enumerate(dict.fromkeys(items))
    return [{"type": "item", "item": item, "number": number} for number, item in numbered]


def _compared(*sites: dict) -> list[str]:
    """Our site and the release's. The versions take turns, on one core."""
    folder, versions = environments()

    def seconds(version: dict[str, str], site: dict) -> float:
        (folder / "site").write_bytes(pickle.dumps(site))
        command = sys.executable, timed_lists.__file__, "site"
        with on_cores(1):
            return float(subprocess.check_output(command, cwd=folder, env=version))

    rounds = [list(map(seconds, versions, sites)) for _ in range(ROUNDS)]
    ours, theirs = map(statistics.median, zip(*rounds, strict=True))
    return [duration(ours), duration(theirs), f"{figure(theirs / ours)}x the speed"]
