"""Where a command writes a table: a file, which appears only once it is whole, or a pipe."""

import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Annotated, Literal, get_args

import typer

PIPE = Path("-")

Format = Literal["csv", "jsonl", "parquet"]
File = Annotated[Path, typer.Argument(metavar="FILE", help="Where to write; - is standard output.")]
Form = Annotated[
    Format | None, typer.Option("--format", help="By default the file's extension, or csv.")
]
Force = Annotated[bool, typer.Option("--force", help="Replace the file if it exists.")]


def checked_format(context: typer.Context, file: Path, form: Format | None, force: bool) -> str:
    """Call it before the work, so that none is done for a file that cannot be written."""
    chosen = form or file.suffix.lower().removeprefix(".") or "csv"
    if chosen not in get_args(Format):
        context.fail(f"Name a .csv, .jsonl or .parquet file, or pass --format for {file}")
    if file != PIPE and file.exists() and not (force and file.is_file()):
        raise FileExistsError(f"{file} exists; choose another name, or --force to replace a file")
    if not file.parent.is_dir():
        raise FileNotFoundError(f"there is no folder {file.parent}; create it first")
    return chosen


@contextmanager
def writing(file: Path) -> Iterator[IO[bytes]]:
    if file == PIPE:
        yield sys.stdout.buffer
        return
    with tempfile.TemporaryDirectory(dir=file.parent) as folder:
        draft = Path(folder, file.name)
        with draft.open("wb") as out:
            yield out
        draft.replace(file)
