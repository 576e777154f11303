"""`trustream history` and `export-user`."""

from typing import Annotated

import typer

from ..consumers.service.queries.contents import ExportQuery, HistoryQuery
from . import options
from .asking import ask
from .output import note, print_json, print_records, spelled_time


def history(
    context: typer.Context,
    user: options.User,
    url: options.Url = None,
    state: options.StateFolder = None,
    n: options.Count = 20,
    offset: Annotated[int, typer.Option(min=0, metavar="N", help="Pass over this many.")] = 0,
    api_key: options.ApiKey = None,
    as_json: options.AsJson = False,
) -> None:
    """List what a user has rated and interacted with, newest first.

    Example:
      trustream history 196 --state model -n 50
    """
    answer = ask(context, HistoryQuery, user=user, n=n, offset=offset)
    if as_json:
        print_json(answer)
        return
    print_records(
        [
            {"time": spelled_time(past["timestamp"])}
            | {field: past[field] for field in ("item", "title", "rating", "action")}
            | {"count": past["count"] if past["count"] > 1 else None}
            for past in answer["items"]
        ],
        digits=2,
    )
    if answer["next"] is not None:
        note(f"There is more: --offset {answer['next']}")
    elif not answer["items"]:
        note("Nothing is held. Check the id and the offset.")


def export_user(
    context: typer.Context,
    user: options.User,
    url: options.Url = None,
    state: options.StateFolder = None,
    api_key: options.ApiKey = None,
) -> None:
    """Print all that is held about a user as JSON: their events, and their rejected records.

    Example:
      trustream export-user 196 --state model > 196.json
    """
    print_json(ask(context, ExportQuery, user=user))
