"""Puts a query to a service or to a state folder. Both give the answer of the HTTP route."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
import typer

from ..consumers.service.queries.base import Query
from ..state.compile.garbage import kept_until_exit
from . import options
from .output import working

if TYPE_CHECKING:
    from ..consumers.client.client import Client
    from ..methods.recommender import Recommender

Answer = dict[str, Any]


def load(folder: Path) -> "Recommender":
    with kept_until_exit():
        from ..methods.recommender import Recommender

        return Recommender.load(folder)


def connect(url: str, api_key: str | None, **patience: float) -> "Client":
    """While keys are being replaced, the service's variable holds several: the first is used."""
    from ..consumers.client.client import Client

    return Client(url, next(iter((api_key or "").split()), None), **patience)


def service_of(context: typer.Context, is_patient: bool = False) -> "Client | None":
    """None for a folder. The command must have the parameters `url`, `state` and `api_key`."""
    if options.one_of(context, "url", "state") == "state":
        return None
    patience = {} if is_patient else {"retry_seconds": 0}
    return connect(context.params["url"], context.params["api_key"], **patience)


def ask(
    context: typer.Context,
    kind: type[Query[Any]],
    /,
    **question: Any,
) -> Answer:
    query = kind(**options.given(**question))
    if client := service_of(context):
        with client:
            return dict(msgspec.to_builtins(client.ask(query)))
    # The model checks the values. The service's limits on size do not apply to a folder.
    folder = Path(context.params["state"])
    with working(f"Loading {folder}"):
        return dict(msgspec.to_builtins(query.answer(load(folder))))
