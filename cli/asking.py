"""Puts a query to a service or to a state folder. Both give the answer of the HTTP route."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
import typer

from ..consumers.service.queries.base import Query
from ..state.compile.garbage import kept_until_exit
from ..stream.events import Event
from . import options
from .groups import OptionGroup
from .output import print_json, working

if TYPE_CHECKING:
    from ..consumers.client.client import Client
    from ..methods.recommender import Recommender

Answer = dict[str, Any]


@OptionGroup
def where_to_ask(
    url: options.Url = None, state: options.StateFolder = None, api_key: options.ApiKey = None
) -> None:
    """The options that `service_of` reads."""


@OptionGroup
def json_wanted(as_json: options.AsJson = False) -> bool:
    return as_json


def show(context: typer.Context, answer: Answer, print_text: Callable[[Answer], None]) -> None:
    """The command must take `json_wanted`."""
    (print_json if json_wanted.of(context) else print_text)(answer)


def load(folder: Path) -> "Recommender":
    with kept_until_exit():
        from ..methods.recommender import Recommender

        return Recommender.load(folder)


def connect(url: str, api_key: str | None, **patience: float) -> "Client":
    """While keys are being replaced, the service's variable holds several: the first is used."""
    from ..consumers.client.client import Client

    return Client(url, next(iter((api_key or "").split()), None), **patience)


def service_of(context: typer.Context, is_patient: bool = False) -> "Client | None":
    """None for a folder. The command must take `where_to_ask`, or the same options."""
    if options.one_of(context, "url", "state") == "state":
        return None
    patience = {} if is_patient else {"retry_seconds": 0}
    return connect(context.params["url"], context.params["api_key"], **patience)


@contextmanager
def asking(context: typer.Context) -> Iterator[Callable[[Query[Any]], Any]]:
    """For several queries, which then load a folder once."""
    if client := service_of(context):
        with client:
            yield client.ask
        return
    # The model checks the values. The service's limits on size do not apply to a folder.
    folder = Path(context.params["state"])
    with working(f"Loading {folder}"):
        model = load(folder)
        yield lambda query: query.answer(model)


def send(context: typer.Context, event: Event) -> None:
    """Have the service or the folder take an event, which is dated now."""
    if client := service_of(context):
        with client:
            client.ingest([event])
    else:
        write_to_folder(Path(context.params["state"]), event)


def write_to_folder(folder: Path, event: Event) -> dict[str, Any]:
    """Returns the state's `origin`."""
    from ..methods.durable import DurableRecommender

    if not folder.is_dir():
        raise ValueError(f"there is no state in {folder}")
    with DurableRecommender(folder) as stored:
        if stored.is_new:
            raise ValueError(f"there is no state in {folder}")
        stored.model.ingest(stored.model.date([event], time.time()).events)
        stored.commit()
        return stored.model.origin


def ask(context: typer.Context, kind: type[Query[Any]], /, **question: Any) -> Answer:
    query = kind(**options.given(**question))
    with asking(context) as answer_to:
        return dict(msgspec.to_builtins(answer_to(query)))
