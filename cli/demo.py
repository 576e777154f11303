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

from . import options
from .file_options import file_settings
from .lists import print_list
from .output import print_table, progress, say, working
from .predict import print_explanation

if TYPE_CHECKING:
    from socket import socket

    from ..consumers.service.service import Service
    from ..consumers.service.signals import StopSignal
    from ..methods.recommender import Recommender
    from ..stream.replay import Batch
    from ..stream.source import Source

HOST, USUAL_PORT = "127.0.0.1", 8000
GENERATED_RATINGS = 100_000
# The rest of the generated stream trickles in afterwards, so that the page stays alive.
GENERATED_AT_ONCE = 0.5
TRICKLE_SECONDS = 0.2
# A batch is predicted before any of it is learned, so small ones are the fairer test.
SMALLEST_BATCH, MOST_BATCHES = 10, 10_000
REPORTS = 5


def demo(
    context: typer.Context,
    file: Annotated[
        str | None,
        typer.Argument(
            metavar="[FILE]",
            help="A file, folder or zip, or a data set such as ml-100k. Else generated films.",
        ),
    ] = None,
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
      trustream demo ml-100k
      trustream demo ratings.csv
    """
    from ..consumers.service.logs import start_logging
    from ..consumers.service.signals import StopSignal

    stop = StopSignal()
    start_logging(as_json=False, level="error")
    with ExitStack() as stack:
        with working("Loading") as report:
            from ..consumers.http.app import Application
            from ..consumers.http.server import running, url_of
            from ..consumers.service.service import Service
            from ..methods.durable import DurableRecommender
            from ..stream.replay import batches
            from ..stream.sources import read_source
            from ..stream.synthetic.generator import generate

            if file is None:
                source, label = (
                    generate(GENERATED_RATINGS),
                    "Generated data: no film or user is real",
                )
            else:
                reading = file_settings.of(context)
                source = read_source(file, scale=scale, report=report, **reading)
                label = Path(source.name).name or source.name
            listener = stack.enter_context(_listen(port))
            folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="trustream-demo-"))
            stored = DurableRecommender(folder, scale or source.scale, method=method)
            service = Service(stack.enter_context(stored), label=label, scoring_share=1)
            report("Warming up. The first run compiles the kernels, and later runs reuse them")
            stack.enter_context(running(service, Application(service), listener, stop.defer))

        url = url_of(listener)
        say(f"{label}. Scale {service.model.scale}, method {service.model.method}.")
        say(f"Watch it at {url}/")
        size = max(SMALLEST_BATCH, len(source) // MOST_BATCHES)
        stream = batches(source, size=size)
        at_once = len(source) if file else round(len(source) * GENERATED_AT_ONCE)
        _replay(service, source, islice(stream, -(-at_once // size)), at_once, stop)
        if stop.received:
            return
        user = _tour(service.model)
        say()
        if sys.stdout.isatty() if keep_serving is None else keep_serving:
            say(
                f"Open {url}/#{urlencode({'user': user})} and rate something. Ctrl-C ends the demo."
            )
            _trickle(service, stream, stop)
        else:
            say(f"Done. In a terminal, or with --stay, the page stays up at {url}/")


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
    say("Each rating is predicted before it is learned. Mean absolute error, latest ratings:")
    sent = 0
    with progress(f"Replaying {source.name}", total) as advance:
        for batch in stream:
            if stop.received:
                return
            service.apply(batch)
            advance(size := size_of(batch))
            sent += size
            if sent * REPORTS // total > (sent - size) * REPORTS // total:
                _print_error(service)


def _print_error(service: "Service") -> None:
    status = service.status()
    own, baseline = status.live_error.mae, status.live_error.baseline.mae
    if own is not None and baseline is not None:
        say(
            f"{status.ratings:12,} ratings   {status.method} {own:.3f}   item's mean {baseline:.3f}"
        )


def _tour(model: "Recommender") -> str:
    """Print a top 10 and an explanation for a fairly active user, and return that user."""
    import numpy as np

    users = model.current_ratings().users
    if not len(users):
        return ""
    by_activity = np.bincount(users.codes).argsort(kind="stable")
    user = users.names[int(by_activity[len(by_activity) * 3 // 4])]
    history = model.history(user)
    liked = sorted(history, key=lambda past: -(past.rating or 0))[:3]
    say()
    rows = ((past.title or past.item, past.rating) for past in liked)
    title = f"User {user} has {len(history):,} ratings. Among the best:"
    print_table(["item", "rating"], rows, title, digits=2)
    if best := model.recommend(user):
        say()
        say(f"Top {len(best)} for user {user}:")
        print_list({"items": msgspec.to_builtins(best)})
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
