"""`trustream export`."""

import sys
import tempfile
from pathlib import Path
from typing import Annotated, Literal, get_args

import typer

from . import options
from .asking import load
from .output import say, working

Format = Literal["csv", "jsonl", "parquet"]


def export(
    context: typer.Context,
    state: Annotated[
        Path, options.option("--state", "The model's folder, in use or not.", metavar="DIR")
    ],
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="Where to write; - for standard output.")
    ] = Path("-"),
    form: Annotated[
        Format | None, typer.Option("--format", help="By default the file's extension, or csv.")
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace the file if it exists.")] = False,
) -> None:
    """Write the current ratings and interactions, in time order, as `replay` reads them.

    Examples:
      trustream export ratings.parquet --state model
      trustream export --state model --format jsonl | gzip > ratings.jsonl.gz
    """
    from ..stream.files.export import write_tables

    piped = file == Path("-")
    chosen = form or file.suffix.lower().removeprefix(".") or "csv"
    if chosen not in get_args(Format):
        context.fail(f"Name a .csv, .jsonl or .parquet file, or pass --format for {file}")
    if not piped and file.exists() and not (force and file.is_file()):
        raise FileExistsError(f"{file} exists; choose another name, or --force to replace a file")
    if not file.parent.is_dir():
        raise FileNotFoundError(f"there is no folder {file.parent}; create it first")
    with working(f"Loading {state}"):
        model = load(state)
        tables = ratings, interactions = model.current_ratings(), model.current_interactions()
    if piped:
        write_tables(tables, sys.stdout.buffer, chosen)
        return
    # The file appears only once it is whole.
    with working(f"Writing {file}"), tempfile.TemporaryDirectory(dir=file.parent) as folder:
        draft = Path(folder, file.name)
        with draft.open("wb") as out:
            write_tables(tables, out, chosen)
        draft.replace(file)
    also = f" and {len(interactions):,} interactions" if len(interactions) else ""
    say(f"Wrote {len(ratings):,} ratings{also} to {file}.")
