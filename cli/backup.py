"""`trustream backup`."""

from pathlib import Path
from typing import Annotated

import typer

from .options import option
from .output import say


def backup(
    destination: Annotated[Path, typer.Argument(help="A new or empty folder.")],
    state: Annotated[Path, option("--state", "The folder that holds the model.", metavar="DIR")],
) -> None:
    """Copy a state, with its Kafka positions, even while a service writes to it.

    The copy is a state folder like any other.

    Examples:
      trustream backup --state model backups/monday
    """
    from ..state.storage import database, overview

    if overview.CLUSTER in overview.read_overview(state).origin:
        from ..cluster import folders

        folders.backup(state, destination)
    else:
        database.backup(state, destination)
    say(f"Copied {state} to {destination}")
