"""Puts a question to a service or to a state folder. Both give the answer of the HTTP route."""

from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
import typer

from . import options
from .output import working

if TYPE_CHECKING:
    from ..methods.recommender import Recommender

Answer = dict[str, Any]


def load(folder: Path) -> "Recommender":
    from ..methods.recommender import Recommender

    return Recommender.load(folder)


def ask(context: typer.Context, route: str, **question: Any) -> Answer:
    """The command must have the parameters `url`, `state` and `api_key`."""
    question, where = options.given(**question), context.params
    if options.one_of(context, "url", "state") == "url":
        from ..stream.client import Client

        with closing(Client(where["url"], where["api_key"])) as client:
            if route == "/v1/recommend":
                return client.post(route, question)
            return client.get(route, **question)
    with working(f"Loading {where['state']}"):
        return dict(msgspec.to_builtins(_ask_folder(Path(where["state"]), route, question)))


def _ask_folder(folder: Path, route: str, question: dict[str, Any]) -> Any:
    from ..consumers.service.queries import QUERIES, SessionQuery

    if route == "/v1/status":
        model = load(folder)
        rest = {"rejected": model.state.rejects.total, "method": model.method, "scale": model.scale}
        return msgspec.structs.asdict(model.counts()) | rest
    # The model checks the values. The service's limits on size do not apply to a folder.
    query = SessionQuery if route == "/v1/recommend" else QUERIES[route]
    return query(**question).answer(load(folder))
