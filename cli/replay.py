"""`trustream replay`: send a file's events to a topic, a service or a state folder."""

import signal
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..stream.kafka.cluster import Cluster
from ..stream.kafka.settings import Topic
from ..stream.records.mapping import RecordMapping
from . import options
from .asking import connect
from .config import TOPIC_TABLES
from .file_options import FILE_OPTIONS, file_settings, names_a_table
from .groups import with_options
from .kafka_options import WRITING_OPTIONS, cluster_settings, topic_to_write
from .model_options import model_settings
from .output import note, progress, working
from .reading import read_given, summarise

if TYPE_CHECKING:
    from ..methods.durable import DurableRecommender
    from ..stream.replay import Batch
    from ..stream.source import Source

Bounds = tuple[float, float] | None
Read = Callable[[Bounds], "Source"]
Send = Callable[["Batch"], object]
"""Returns once the batch is durable."""

BATCH_SIZES = {"kafka": 20_000, "url": 10_000, "state": 500_000}


@with_options(*FILE_OPTIONS, model_settings, *WRITING_OPTIONS)
def replay(
    context: typer.Context,
    files: Annotated[
        list[str],
        typer.Argument(
            metavar="FILE...",
            help="Files, a folder or a zip; a data set such as ml-100k; - for standard input.",
        ),
    ],
    url: options.Url = None,
    state: options.StateFolder = None,
    speed: Annotated[
        float | None,
        options.option("--speed", "Keep the gaps between events, X times faster.", metavar="X"),
    ] = None,
    rate: Annotated[
        float | None, options.option("--rate", "Send N events a second.", metavar="N")
    ] = None,
    start: options.Start = None,
    end: options.End = None,
    api_key: options.ApiKey = None,
    as_json: options.AsJson = False,
    scale: options.RatingScale = None,
    method: options.Method = None,
) -> None:
    """Send a file's events, in time order, to a state folder, a service or Kafka.

    The whole file is checked before anything is sent. Sending it twice counts nothing twice.

    Examples:
      trustream replay ratings.csv --state model
      trustream replay ml-100k --url http://127.0.0.1:8000 --rate 500
      trustream replay ml-1m --kafka localhost:9092 --topic ratings --speed 86400
      trustream replay reviews.txt --columns user,item,-,rating --state model
      trustream replay orders-*.csv --action purchase --until 2024-01-01 --state model
      trustream replay tracks.jsonl --each lines --field item=lines.sku --state model
    """
    from ..stream.replay import batches, check_pace, size_of

    target = options.one_of(context, "state", "url", "kafka")
    settings = options.given(method=method) | model_settings.of(context)
    if target != "state":
        for name in options.typed(context, *settings):
            context.fail(f"--{name.replace('_', '-')} needs --state; a service takes it in `serve`")
    try:
        check_pace(speed, rate)
    except ValueError as error:
        context.fail(str(error))
    _check_config(context, target)

    def read(scale: Bounds) -> "Source":
        return read_given(context, files, scale, start, end)

    with ExitStack() as stack:
        stored = None
        if target == "state" and state is not None:
            where = str(state)
            source, send, stored = _to_state(stack, state, scale, settings, read)
        elif target == "kafka" and (cluster := cluster_settings.of(context)):
            topic = topic_to_write(context, cluster)
            where = f"topic {topic.name}"
            source, send = _to_kafka(stack, cluster, topic, scale, read)
        else:
            where, (source, send) = str(url), _to_service(stack, str(url), api_key, scale, read)
        # A topic would date many interactions with the same millisecond, and so lose their order.
        now = time.time() if target == "kafka" and len(source.interactions) else None
        due = batches(source, speed=speed, rate=rate, size=BATCH_SIZES[target], undated_from=now)
        sent, began = 0, time.monotonic()
        try:
            with progress(f"Replaying {source.name}", len(source)) as advance:
                for batch in due:
                    with _interrupt_deferred():
                        send(batch)
                        sent += size_of(batch)
                    advance(size_of(batch))
        finally:
            if 0 < sent < len(source):
                note(f"Stopped with {sent:,} of {len(source):,} events safely in {where}.")
        summarise(source, where, time.monotonic() - began, as_json)
        if stored:
            _store_due_fit(stored)


def _check_config(context: typer.Context, target: str) -> None:
    """A file of history seldom has a topic's shape, so only `--topic` gives it that mapping."""
    tables = context.meta.get(TOPIC_TABLES, {})
    if not names_a_table(context):
        if any(tables.values()) and file_settings(context)["mapping"] == RecordMapping():
            note("warning: the file is read by no mapping of --config; --topic NAME chooses one")
    elif target == "kafka" and len(tables) > 1 and not context.params["post_topic"]:
        # The default is named after the first topic, so --topic could send events to no reader.
        raise ValueError("with one --topic of several, name the service's --post-topic too")


def _to_state(
    stack: ExitStack, folder: Path, scale: Bounds, settings: dict[str, Any], read: Read
) -> tuple["Source", Send, "DurableRecommender"]:
    from ..methods.durable import DurableRecommender
    from ..stream.files.scales import USUAL_SCALES

    source = None if folder.exists() else read(scale)
    stored = stack.enter_context(DurableRecommender(folder, scale, **settings))
    if source is None:
        # A scale that ratings or an option have set decides what the file may hold.
        is_set = stored.model.counts().ratings or stored.model.scale != USUAL_SCALES[0]
        source = read(stored.model.scale if is_set else scale)
    if len(source.ratings):
        stored.model.set_params(scale=source.scale)

    def send(batch: "Batch") -> None:
        stored.model.ingest(batch)
        stored.commit()

    return source, send, stored


def _store_due_fit(stored: "DurableRecommender") -> None:
    """Or each command that lists from the folder would have to make it."""
    from ..methods.lists.recommendations import is_ranked

    if is_ranked(stored.model.method, None):
        with working("Fitting the ranking"):
            stored.model.fit_if_due()
        stored.commit()


def _to_service(
    stack: ExitStack, url: str, api_key: str | None, scale: Bounds, read: Read
) -> tuple["Source", Send]:
    from ..stream.values import Scale

    client = stack.enter_context(connect(url, api_key))
    served = client.scale
    if scale and Scale.of(scale) != served:
        raise ValueError(f"the service's scale is {served}; leave --scale out")
    return read(served), client.ingest


def _to_kafka(
    stack: ExitStack, cluster: Cluster, topic: Topic, scale: Bounds, read: Read
) -> tuple["Source", Send]:
    from ..stream.kafka.producer import EventProducer

    producer = stack.enter_context(EventProducer(cluster, topic))
    return read(scale), producer.send


@contextmanager
def _interrupt_deferred() -> Iterator[None]:
    """The first Ctrl-C waits for the end of the block. A second does not."""

    def defer(*_: object) -> None:
        signal.signal(signal.SIGINT, usual)

    usual = signal.signal(signal.SIGINT, defer)
    try:
        yield
    finally:
        interrupted = signal.signal(signal.SIGINT, usual) is not defer
    if interrupted:
        signal.raise_signal(signal.SIGINT)
