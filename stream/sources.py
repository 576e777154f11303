"""Reads whatever a user names: a file, a folder, a zip, a data set or standard input."""

import os
import shutil
import sys
import tempfile
import zipfile
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from .datasets import DATASETS, fetch
from .files.folders import read_any
from .files.opening import errors_naming
from .files.reader import Options
from .source import Source
from .values import Scale


def read_source(
    source: str | os.PathLike[str],
    *,
    scale: tuple[float, float] | None = None,
    columns: str | None = None,
    date_format: str | None = None,
    encoding: str | None = None,
    report: Callable[[str], None] = lambda progress: None,
) -> Source:
    """Read and check every event; a `ValueError` names the file, the line and the cause.

    Without a `scale`, the ratings imply one. `columns`, `date_format` and `encoding` are the
    command line's options of those names. `report` is told of progress, in words.
    """
    options = Options(scale and Scale.of(scale), columns, date_format, encoding, report)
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
