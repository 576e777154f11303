"""Reads whatever a user names: files, a folder, a zip, a data set, standard input or a frame."""

import glob
import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import msgspec

from .datasets import DATASETS, fetch
from .files.folders import in_natural_order, read_all
from .files.options import Options
from .files.reader import Part, read_frame
from .records.mapping import RecordMapping
from .source import Source
from .values import Scale, shown


def read_source(
    source: str | os.PathLike[str] | Any,
    *,
    scale: tuple[float, float] | None = None,
    columns: str | None = None,
    mapping: Mapping[str, Any] | RecordMapping | None = None,
    date_format: str | None = None,
    encoding: str | None = None,
    timezone: str | None = None,
    unrated: float | str | Sequence[float | str] = (),
    action: str | None = None,
    skip_bad: bool = False,
    report: Callable[[str], None] = lambda progress: None,
) -> Source:
    """Read and check every event; a `ValueError` names the file, the line and the cause.

    `source` is a path, a pattern such as `logs/*.csv`, a list of those, a data set's name, or a
    data frame of pandas or polars. Without a `scale`, the ratings imply one. `mapping` has the keys
    of a topic's. `report` is told of progress, in words. The other keywords are the command line's
    options of those names.
    """
    if not isinstance(mapping, RecordMapping):
        mapping = msgspec.convert(mapping or {}, RecordMapping)
    mapping = msgspec.structs.replace(mapping, timezone=timezone or mapping.timezone)
    markers = list(map(str, unrated if isinstance(unrated, list | tuple) else [unrated]))
    bounds = scale and Scale.of(scale)
    options = Options(
        bounds, columns, mapping, date_format, encoding, markers, action, skip_bad, report
    )
    if hasattr(type(source), "columns"):
        return read_frame(source, options)
    given: Any = source if isinstance(source, list | tuple) and source else [source]
    if not all(isinstance(one, str | os.PathLike) for one in given):
        raise ValueError(f"expected a path or a data frame, not {shown(source)}")
    names = list(dict.fromkeys(map(os.fspath, given)))
    with ExitStack() as stack:
        parts = list(dict.fromkeys(part for name in names for part in _find(name, stack, report)))
        name = parts[0].name if len(parts) == 1 else names[0] + " and others" * (len(names) > 1)
        return read_all(parts, name, options, stack)


def _find(name: str, stack: ExitStack, report: Callable[[str], None]) -> list[Part]:
    path = Path(name)
    if name in DATASETS and not path.exists():
        report(f"Fetching {name} from GroupLens, under its terms of use")
        return [Part(fetch(name), name)]
    if name != "-" and not (name and path.exists()):
        matches = sorted(glob.glob(name, recursive=True), key=in_natural_order)  # noqa: PTH207
        if not matches:
            raise FileNotFoundError(
                f"there is no file {name!r}; give a path, or a data set: {', '.join(DATASETS)}"
            )
        return [Part(Path(match), match) for match in matches]
    if name != "-" and (path.is_file() or path.is_dir()):
        return [Part(path, name)]
    # A pipe cannot be read twice, as zip and Parquet need.
    pipe = sys.stdin.buffer if name == "-" else stack.enter_context(path.open("rb"))
    path = Path(stack.enter_context(tempfile.TemporaryDirectory()), "input")
    with path.open("wb") as copy:
        shutil.copyfileobj(pipe, copy)
    return [Part(path, "standard input" if name == "-" else name)]
