"""Reads whatever a user names: a file, a folder, a zip, a data set, standard input or a frame."""

import os
import shutil
import sys
import tempfile
import zipfile
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from .datasets import DATASETS, fetch
from .files.folders import read_any
from .files.opening import errors_naming
from .files.reader import Options, read_frame
from .source import Source
from .values import Scale, shown


def read_source(
    source: str | os.PathLike[str] | Any,
    *,
    scale: tuple[float, float] | None = None,
    columns: str | None = None,
    date_format: str | None = None,
    encoding: str | None = None,
    timezone: str | None = None,
    unrated: float | str | Sequence[float | str] = (),
    action: str | None = None,
    skip_bad: bool = False,
    report: Callable[[str], None] = lambda progress: None,
) -> Source:
    """Read and check every event; a `ValueError` names the file, the line and the cause.

    `source` is a path, a data set's name, or a data frame of pandas or polars. Without a `scale`,
    the ratings imply one. `report` is told of progress, in words. The other keywords are the
    command line's options of those names.
    """
    markers = list(map(str, unrated if isinstance(unrated, list | tuple) else [unrated]))
    bounds = scale and Scale.of(scale)
    options = Options(
        bounds, columns, date_format, encoding, report, timezone, markers, action, skip_bad
    )
    if not isinstance(source, str | os.PathLike):
        if not hasattr(type(source), "columns"):
            raise ValueError(f"expected a path or a data frame, not {shown(source)}")
        return read_frame(source, options)
    name = os.fspath(source)
    path = Path(name)
    if name in DATASETS and not path.exists():
        report(f"Fetching {name} from GroupLens, under its terms of use")
        path = fetch(name)
    elif name != "-" and not (name and path.exists()):
        raise FileNotFoundError(
            f"there is no file {name!r}; give a path, or a data set: {', '.join(DATASETS)}"
        )
    with ExitStack() as stack:
        if name == "-" or not (path.is_file() or path.is_dir()):
            # A pipe cannot be read twice, as zip and Parquet need.
            pipe = sys.stdin.buffer if name == "-" else stack.enter_context(path.open("rb"))
            name = "standard input" if name == "-" else name
            path = Path(stack.enter_context(tempfile.TemporaryDirectory()), "input")
            with path.open("wb") as copy:
                shutil.copyfileobj(pipe, copy)
        if _is_zip(path):
            with errors_naming(name):
                archive = stack.enter_context(zipfile.ZipFile(path))
            return read_any(zipfile.Path(archive), name, options)
        return read_any(path, name, options)


def _is_zip(path: Path) -> bool:
    """By its start, so that a zip cut short is reported as one."""
    if path.is_dir():
        return False
    with path.open("rb") as file:
        return file.read(4) == b"PK\x03\x04"
