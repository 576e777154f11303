"""Reads the data to evaluate, with a test file or the folds that come with it."""

import re
import zipfile
from dataclasses import replace
from pathlib import Path

from ...stream.datasets import DATASETS, fetch
from ...stream.files.opening import File
from ...stream.files.reader import Options, read_file
from ...stream.sources import read_source
from ...stream.values import Scale
from .dataset import Dataset
from .splits import Split, given_split

_FOLD = re.compile(r"([^.\d]*\d+)\.base")


def read_inputs(
    name: str, test: str | None, options: Options, seed: int, shuffle: bool, folds: bool
) -> tuple[Dataset, list[Split]]:
    """The data and its given splits: the `test` file, or else, with `folds`, any that it has."""
    data = Dataset.of(read_source(name, **vars(options)), seed, shuffle)
    if test is not None:
        held_out = read_source(test, **vars(options))
        values = held_out.ratings.ratings
        scale = Scale.of((values.min(initial=data.scale.low), values.max(initial=data.scale.high)))
        return replace(data, scale=scale), [given_split(held_out.name, data, held_out.ratings)]

    def read_folds(folder: File) -> list[Split]:
        files = {entry.name: entry for entry in folder.iterdir()}
        splits = []
        for found in map(_FOLD.fullmatch, sorted(files)):
            if found and f"{found[1]}.test" in files:
                base, held_out = (
                    read_file(files[file], f"{name}/{file}", replace(options, scale=data.scale))
                    for file in (found[0], f"{found[1]}.test")
                )
                splits.append(
                    given_split(found[1], Dataset.of(base, seed, shuffle), held_out.ratings)
                )
        return splits

    path = fetch(name) if name in DATASETS and not Path(name).exists() else Path(name)
    if folds and path.is_dir():
        return data, read_folds(path)
    if folds and path.is_file() and zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            root = zipfile.Path(archive)
            folders = [root, *(entry for entry in root.iterdir() if entry.is_dir())]
            return data, [split for folder in folders for split in read_folds(folder)]
    return data, []
