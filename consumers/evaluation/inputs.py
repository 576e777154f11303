"""Reads the data to evaluate, with a test file or the folds that come with it."""

import os
import re
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from importlib.resources import as_file
from pathlib import Path
from typing import Any

from ...stream.datasets import DATASETS, fetch
from ...stream.files.opening import File
from ...stream.source import Source
from ...stream.sources import read_source
from ...stream.values import Scale
from .dataset import Dataset, Mask
from .plan import Plan
from .splits import Split, given_interactions, given_split

_FOLD = re.compile(r"([^.\d]*\d+)\.base")


@dataclass(frozen=True)
class Inputs:
    source: Source
    data: Dataset
    splits: Sequence[Split] = ()
    """Of ratings: the test file, or the folds."""
    has_test: bool = False
    is_test: Mask | None = None
    """With a test file of interactions, which of the data's rows came from it."""


def read_inputs(given: Any, test: Any, plan: Plan, **reading: Any) -> Inputs:
    """Each is a `Source`, or what `read_source` takes with the options in `reading`."""
    if test is not None and (plan.test_share is not None or plan.sample):
        raise ValueError("--test is held out whole; leave out --test-share and --sample")
    source = _source_of(given, reading)
    data = Dataset.of(source, plan.seed, plan.shuffle)
    data = replace(
        data, items=data.items if plan.content else [], trust=data.trust if plan.trust else []
    )
    if test is not None:
        return _with_test(Inputs(source, data, has_test=True), _source_of(test, reading))
    named = set(plan.named_protocols)
    holds_out = not named or named & {"hold-out", "sweep"}
    is_random = plan.test_share is not None or plan.sample or plan.repeats
    if holds_out and not is_random and isinstance(given, str | os.PathLike):
        return Inputs(source, data, _folds(os.fspath(given), reading | {"scale": data.scale}, plan))
    return Inputs(source, data)


def _source_of(given: Any, reading: dict[str, Any]) -> Source:
    return given if isinstance(given, Source) else read_source(given, **reading)


def _with_test(inputs: Inputs, test: Source) -> Inputs:
    data = inputs.data
    if len(test.interactions) and not len(test.ratings):
        interactions, is_test = given_interactions(data, test.interactions)
        return replace(inputs, data=replace(data, interactions=interactions), is_test=is_test)
    values = test.ratings.ratings
    scale = Scale.of((values.min(initial=data.scale.low), values.max(initial=data.scale.high)))
    split = given_split(test.name, data, test.ratings)
    return replace(inputs, data=replace(data, scale=scale), splits=[split])


def _folds(name: str, reading: dict[str, Any], plan: Plan) -> list[Split]:
    def read(file: File) -> Source:
        with as_file(file) as path:
            return read_source(path, **reading)

    def read_folds(folder: File) -> list[Split]:
        files = {entry.name: entry for entry in folder.iterdir()}
        splits = []
        for found in map(_FOLD.fullmatch, sorted(files)):
            if found and f"{found[1]}.test" in files:
                base, held_out = read(files[found[0]]), read(files[f"{found[1]}.test"])
                training = Dataset.of(base, plan.seed, plan.shuffle)
                splits.append(given_split(found[1], training, held_out.ratings))
        return splits

    path = fetch(name) if name in DATASETS and not Path(name).exists() else Path(name)
    if path.is_dir():
        return read_folds(path)
    if path.is_file() and zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            root = zipfile.Path(archive)
            folders = [root, *(entry for entry in root.iterdir() if entry.is_dir())]
            return [split for folder in folders for split in read_folds(folder)]
    return []
