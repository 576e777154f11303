"""`trustream reshard`."""

from pathlib import Path
from typing import Annotated

import typer

from ..cluster.layout import MOST_SHARDS
from .options import option
from .output import say, working


def reshard(
    destination: Annotated[Path, typer.Argument(help="A new or empty folder.")],
    state: Annotated[Path, option("--state", "The folder that holds the model.", metavar="DIR")],
    shards: Annotated[
        int, option("--shards", "How many. 1 is the state of one machine.", min=1, max=MOST_SHARDS)
    ] = 1,
) -> None:
    """Copy a state into one that is split over another number of shards, or into one piece.

    The copy has the Kafka positions, so a service goes on from where the original was.

    Examples:
      trustream reshard --state model --shards 6 /shared/model
      trustream reshard --state /shared/model model
    """
    from ..cluster import reshard

    with working("Resharding"):
        reshard.reshard(state, destination, shards)
    say(f"Copied {state} to {destination}, " + (f"in {shards} shards" if shards > 1 else "whole"))
