"""`trustream demo`: a throwaway service, fed from a file or the generator, with a short tour."""

import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated
from urllib.parse import urlencode

import msgspec
import typer

from ..state.compile.garbage import kept_until_exit
from . import options
from .file_options import FILE_OPTIONS
from .groups import with_options
from .lists import print_list
from .output import print_table, progress, say, working
from .predict import print_explanation
from .reading import describe, read_given

if TYPE_CHECKING:
    from socket import socket

    from ..consumers.service.service import Service
    from ..consumers.service.signals import StopSignal
    from ..methods.answers import Recommendation
    from ..methods.recommender import Recommender
    from ..stream.replay import Batch
    from ..stream.source import Source
    from ..stream.table import IdColumn

HOST, USUAL_PORT = "127.0.0.1", 8000
GENERATED_RATINGS = GENERATED_INTERACTIONS = 100_000
# To score an interaction takes two lists, so only a sample of them is scored.
SCORING_SHARE_OF_INTERACTIONS = 0.7
# The rest of the generated stream trickles in afterwards, so that the page stays alive.
GENERATED_AT_ONCE = 0.5
TRICKLE_SECONDS = 0.2
# A batch is predicted before any of it is learned, so small ones are the fairer test.
SMALLEST_BATCH, MOST_BATCHES = 10, 10_000
REPORTS = 5


@with_options(*FILE_OPTIONS)
def demo(
    context: typer.Context,
    file: Annotated[
        str | None,
        typer.Argument(
            metavar="[FILE]",
            help="A file, folder or zip, or a data set such as ml-100k. Else generated films.",
        ),
    ] = None,
    shop: Annotated[
        bool, typer.Option("--shop", help="A generated shop's views, carts and purchases.")
    ] = False,
    port: Annotated[
        int | None,
        options.option("--port", f"By default {USUAL_PORT}, or a free one.", min=0, max=65_535),
    ] = None,
    keep_serving: Annotated[
        bool | None,
        typer.Option("--stay/--exit", help="Keep serving until Ctrl-C. By default in a terminal."),
    ] = None,
    scale: options.RatingScale = None,
    method: options.Method = None,
) -> None:
    """Watch a service learn from a stream, then explore it in a browser. Nothing is kept.

    Examples:
      trustream demo
      trustream demo --shop
      trustream demo ml-100k
      trustream demo ratings.csv
    """
    from ..consumers.service.logs import start_logging
    from ..consumers.service.signals import StopSignal

    if shop and file is not None:
        context.fail("--shop generates its own events; leave FILE out")
    stop = StopSignal()
    start_logging(as_json=False, level="error")
    with ExitStack() as stack:
        source, label = _generated(shop) if file is None else _read(context, file, scale)
        with working("Loading") as report:
            with kept_until_exit():
                from ..consumers.http.app import Application
                from ..consumers.http.server import running, url_of
                from ..consumers.service.service import Service
                from ..methods.durable import DurableRecommender
                from ..stream.replay import batches

            listener = stack.enter_context(_listen(port))
            folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="trustream-demo-"))
            stored = DurableRecommender(folder, scale or source.scale, method=method)
            share = 1 if _is_rated(source) else SCORING_SHARE_OF_INTERACTIONS
            service = Service(stack.enter_context(stored), label=label, scoring_share=share)
            # Ratings are replayed with predictions alone, while another process compiles the lists.
            application, with_lists = Application(service), not _is_rated(source)
            stack.enter_context(
                running(service, application, listener, stop.defer, report, with_lists)
            )

        url = url_of(listener)
        rated = f" Scale {service.model.scale}, method {service.model.method}."
        say(f"{label}.{rated if len(source.ratings) else ''}")
        for line in describe(source):
            say(line)
        say(f"Watch it at {url}/#view=stream")
        size = max(SMALLEST_BATCH, len(source) // MOST_BATCHES)
        stream = batches(source, size=size)
        at_once = len(source) if file else round(len(source) * GENERATED_AT_ONCE)
        _replay(service, source, islice(stream, -(-at_once // size)), at_once, stop)
        if stop.received:
            return
        user = (_tour_of_ratings if _is_rated(source) else _tour_of_interactions)(service.model)
        say()
        if sys.stdout.isatty() if keep_serving is None else keep_serving:
            with working("Loading") as report:
                service.model.warm_up(every_method=False, report=report)
            say(f"Open {url}/#{urlencode({'user': user})} and try it out. Ctrl-C ends the demo.")
            _trickle(service, stream, stop)
        else:
            say(f"Done. In a terminal, or with --stay, the page stays up at {url}/")


def _generated(shop: bool) -> tuple["Source", str]:
    with working("Generating"):
        from ..stream.synthetic.generator import generate
        from ..stream.synthetic.shop import generate_shop

        if shop:
            return generate_shop(GENERATED_INTERACTIONS), "Generated data: no item or user is real"
        return generate(GENERATED_RATINGS), "Generated data: no film or user is real"


def _read(
    context: typer.Context, file: str, scale: tuple[float, float] | None
) -> tuple["Source", str]:
    source = read_given(context, file, scale)
    return source, Path(source.name).name or source.name


def _is_rated(source: "Source") -> bool:
    return len(source.ratings) >= len(source.interactions)


def _listen(port: int | None) -> "socket":
    from ..consumers.http.server import listen

    try:
        return listen(HOST, USUAL_PORT if port is None else port)
    except OSError:
        if port is not None:
            raise
        return listen(HOST, 0)


def _replay(
    service: "Service", source: "Source", stream: Iterator["Batch"], total: int, stop: "StopSignal"
) -> None:
    from ..stream.replay import size_of

    say()
    if _is_rated(source):
        say("Each rating is predicted before it is learned. Mean absolute error, latest ratings:")
    else:
        say(
            "A list is made before an interaction is learned. How often its item was in the top 10:"
        )
    sent = 0
    with progress(f"Replaying {source.name}", total) as advance:
        for batch in stream:
            if stop.received:
                return
            service.apply(batch)
            advance(size := size_of(batch))
            sent += size
            if sent * REPORTS // total > (sent - size) * REPORTS // total:
                (_print_error if _is_rated(source) else _print_hits)(service)


def _print_error(service: "Service") -> None:
    status = service.status()
    own, baseline = status.live_error.mae, status.live_error.baseline.mae
    if own is not None and baseline is not None:
        say(
            f"{status.ratings:12,} ratings   {status.method} {own:.3f}   item's mean {baseline:.3f}"
        )


def _print_hits(service: "Service") -> None:
    status = service.status()
    own, baseline = status.live_hits.hit_rate, status.live_hits.baseline_hit_rate
    if own is not None and baseline is not None:
        say(
            f"{status.interactions:12,} interactions   trustream {own:.1%}   popular {baseline:.1%}"
        )


def _fairly_active(users: "IdColumn") -> str:
    uses = users.uses()
    return sorted(uses, key=uses.__getitem__)[len(uses) * 3 // 4] if uses else ""


def _print_top(model: "Recommender", user: str) -> list["Recommendation"]:
    with working("Making a list"):
        best = model.recommend(user)
    if best:
        say()
        say(f"Top {len(best)} for user {user}:")
        print_list({"items": msgspec.to_builtins(best)})
    return best


def _tour_of_interactions(model: "Recommender") -> str:
    """Print the latest steps and a top 10 of a fairly active user, and return that user."""
    if user := _fairly_active(model.current_interactions().users):
        history = model.history(user)
        say()
        rows = ((past.title or past.item, past.action or past.rating) for past in history[:10])
        print_table(
            ["item", "action"], rows, f"User {user} has {len(history):,} events. The latest:"
        )
        _print_top(model, user)
    return user


def _tour_of_ratings(model: "Recommender") -> str:
    """Print a top 10 and an explanation for a fairly active user, and return that user."""
    if not (user := _fairly_active(model.current_ratings().users)):
        return ""
    history = model.history(user)
    liked = sorted(history, key=lambda past: -(past.rating or 0))[:3]
    say()
    rows = ((past.title or past.item, past.rating) for past in liked)
    title = f"User {user} has {len(history):,} ratings. Among the best:"
    print_table(["item", "rating"], rows, title, digits=2)
    best = _print_top(model, user)
    subject = best[0] if best else liked[0]
    say()
    say(f"Why {subject.title or f'item {subject.item}'} is predicted as it is:")
    print_explanation(msgspec.to_builtins(model.explain(user, subject.item, n=3)))
    return user


def _trickle(service: "Service", stream: Iterator["Batch"], stop: "StopSignal") -> None:
    for batch in stream:
        time.sleep(TRICKLE_SECONDS)
        if stop.received:
            return
        service.apply(batch)
    stop.wait(lambda: service.failure is not None)
