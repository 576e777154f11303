"""`trustream rejects`."""

from pathlib import Path
from typing import Annotated

import msgspec
import typer

from .options import AsJson, option
from .output import print_json, print_table, say

SHOWN_CHARACTERS = 100


def rejects(
    state: Annotated[Path, option("--state", "The folder that holds the model.", metavar="DIR")],
    n: Annotated[
        int | None, typer.Option("-n", min=1, help="List only this many, the latest.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """List the Kafka records that were rejected, with their positions and reasons.

    Examples:
      trustream rejects --state model -n 20
    """
    from ..methods.answers import RejectedRecord
    from ..state.storage.overview import read_overview

    stored = read_overview(state)
    total, kept = stored.rejected, stored.kept_rejects
    listed = [msgspec.structs.asdict(RejectedRecord.of(one)) for one in (kept[-n:] if n else kept)]
    if as_json:
        print_json({"rejected": total, "records": listed})
    elif listed:
        columns = ("topic", "partition", "offset", "reason")
        print_table(
            [*columns, "record"],
            (
                [*map(str, map(row.get, columns)), row["record"][:SHOWN_CHARACTERS]]
                for row in listed
            ),
            title=f"{total:,} rejected, {len(listed):,} listed",
        )
    else:
        say(f"{total:,} rejected")
