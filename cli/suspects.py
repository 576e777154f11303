"""`trustream suspects` and `remove-burst`."""

import sys
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import msgspec
import typer

from ..consumers.service.queries.bursts import deletes_for
from ..consumers.service.queries.contents import SuspectsQuery
from ..methods.answers import Suspect
from ..stream.events import Delete
from ..stream.values import to_id, to_time
from . import options
from .asking import ask, connect, load
from .groups import with_options
from .kafka_options import KAFKA_OPTIONS, kafka_settings
from .output import note, print_bursts, print_json, say, working

if TYPE_CHECKING:
    from ..consumers.client.client import Client
    from ..methods.recommender import Recommender

Send = Callable[[Sequence[Delete]], object]


def suspects(
    context: typer.Context,
    url: options.Url = None,
    state: options.StateFolder = None,
    item: Annotated[str | None, typer.Option(metavar="ID", help="Only this item's.")] = None,
    days: Annotated[
        float | None, typer.Option(min=0, metavar="N", help="Only those of the stream's last days.")
    ] = None,
    n: options.Count = 100,
    api_key: options.ApiKey = None,
    as_json: options.AsJson = False,
) -> None:
    """List who is withheld from what and why, and unusual crowds that count, newest first.

    Examples:
      trustream suspects --state model
      trustream suspects --url http://127.0.0.1:8000 --days 7 --json
    """
    answer = ask(context, SuspectsQuery, item=item, days=days, n=n)
    if as_json:
        print_json(answer)
    elif answer["total"]:
        print_bursts(answer["suspects"], f"{answer['total']:,} found")
    else:
        say("Nothing is suspect.")


@with_options(*KAFKA_OPTIONS)
def remove_burst(
    context: typer.Context,
    item: options.Item,
    url: options.Url = None,
    state: options.StateFolder = None,
    start: Annotated[
        str | None,
        typer.Option(metavar="TIME", help="Only the one that starts then, withheld or not."),
    ] = None,
    is_confirmed: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False,
    api_key: options.ApiKey = None,
) -> None:
    """Delete the ratings or interactions that `suspects` lists as withheld for an item.

    They are found in --url or --state, and ordinary deletes go there, or to --kafka if it is given.

    Examples:
      trustream remove-burst 50 --url http://127.0.0.1:8000
      trustream remove-burst 50 --state model --kafka localhost:9092 --topic ratings --yes
    """
    with ExitStack() as stack:
        with working("Searching"):
            model, send = _open(stack, context)
            bursts = _chosen(model.suspects(), to_id(item, "item"), start)
            deletes = [delete for burst in bursts for delete in deletes_for(burst, model)]
        print_bursts(msgspec.to_builtins(bursts))
        if not is_confirmed:
            if not sys.stdin.isatty():
                context.fail("Nothing was deleted; with no terminal to ask in, pass --yes")
            if not typer.confirm("Delete these for good?", err=True):
                note("Nothing was deleted.")
                return
        send(deletes)
    say(f"Sent {len(deletes):,} deletes for item {item}.")


def _open(stack: ExitStack, context: typer.Context) -> tuple["Client | Recommender", Send]:
    """Where the bursts are found, and what makes deletes durable."""
    given, kafka = context.params, kafka_settings(context)
    model: Client | Recommender
    if options.one_of(context, "url", "state") == "url":
        model = stack.enter_context(connect(given["url"], given["api_key"]))
        if not kafka:
            return model, model.ingest
    elif kafka:
        model = load(Path(given["state"]))
    else:
        return _open_folder(stack, Path(given["state"]))

    from ..consumers.kafka.erasure import topic_for_posts
    from ..stream.kafka.producer import EventProducer

    return model, stack.enter_context(EventProducer(kafka.cluster, topic_for_posts(kafka))).send


def _open_folder(stack: ExitStack, folder: Path) -> tuple["Recommender", Send]:
    from ..consumers.kafka.bookmark import read_bookmarks
    from ..methods.durable import DurableRecommender

    stored = stack.enter_context(DurableRecommender(folder)) if folder.is_dir() else None
    if stored is None or stored.is_new:
        raise ValueError(f"there is no state in {folder}")
    if topics := sorted(read_bookmarks(stored.model.origin)):
        raise ValueError(
            f"{folder} follows {', '.join(topics)}; pass --kafka, so that every replica deletes"
        )

    def send(deletes: Sequence[Delete]) -> None:
        stored.model.ingest(deletes)
        stored.commit()

    return stored.model, send


def _chosen(bursts: list[Suspect], item: str, start: str | None) -> list[Suspect]:
    chosen = [burst for burst in bursts if burst.item == item]
    if start is None:
        chosen = [burst for burst in chosen if burst.withheld_from]
    else:
        # `suspects` shows whole seconds.
        second = to_time(start.removesuffix(" UTC")) // 1
        chosen = [burst for burst in chosen if burst.start // 1 == second]
    if not chosen:
        raise ValueError(f"no such burst of item {item} is being discounted; see `suspects`")
    return chosen
