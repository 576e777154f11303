"""`trustream export`."""

from pathlib import Path
from typing import Annotated

import typer

from . import options
from .asking import load
from .output import say, working
from .writing import PIPE, File, Force, Form, checked_format, writing


def export(
    context: typer.Context,
    state: Annotated[
        Path, options.option("--state", "The model's folder, in use or not.", metavar="DIR")
    ],
    file: File = PIPE,
    form: Form = None,
    force: Force = False,
) -> None:
    """Write the current ratings and interactions, in time order, as `replay` reads them.

    Examples:
      trustream export ratings.parquet --state model
      trustream export --state model --format jsonl | gzip > ratings.jsonl.gz
    """
    from ..stream.files.export import write_tables

    chosen = checked_format(context, file, form, force)
    with working(f"Loading {state}"):
        model = load(state)
        tables = ratings, interactions = model.current_ratings(), model.current_interactions()
    with working(f"Writing {file}"), writing(file) as out:
        write_tables(tables, out, chosen)
    if file != PIPE:
        also = f" and {len(interactions):,} interactions" if len(interactions) else ""
        say(f"Wrote {len(ratings):,} ratings{also} to {file}.")
