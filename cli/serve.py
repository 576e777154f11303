"""`trustream serve`."""

import logging
import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from ..cluster.layout import MOST_SHARDS
from ..consumers.http.limits import Limits
from . import options
from .groups import with_options
from .kafka_options import KAFKA_OPTIONS, following_settings, kafka_settings
from .model_options import model_settings
from .options import option

log = logging.getLogger(__name__)


@with_options(model_settings, *KAFKA_OPTIONS, following_settings)
def serve(
    context: typer.Context,
    state: Annotated[
        Path, option("--state", "The folder that holds the model; made if missing.", metavar="DIR")
    ],
    host: Annotated[
        str, option("--host", "The address to listen on. Any but loopback needs an API key.")
    ] = "127.0.0.1",
    port: Annotated[int, option("--port", "0 takes any free port.", min=0, max=65_535)] = 8000,
    api_keys: Annotated[
        list[str] | None,
        option("--api-key", "A key that allows everything. Repeatable.", "Access", metavar="KEY"),
    ] = None,
    read_keys: Annotated[
        list[str] | None,
        option(
            "--read-key",
            "A key that cannot write, erase or list users. Repeatable.",
            "Access",
            metavar="KEY",
        ),
    ] = None,
    threads: Annotated[
        int,
        option("--threads", "How many queries run at once; by default the cores.", "Limits", min=1),
    ] = Limits.threads,
    query_timeout: Annotated[
        float, option("--query-timeout", "Seconds until a query is stopped.", "Limits", min=0.001)
    ] = Limits.query_seconds,
    send_timeout: Annotated[
        float, option("--send-timeout", "Seconds for sending a request.", "Limits", min=0.001)
    ] = Limits.send_seconds,
    ray: Annotated[
        str | None,
        option(
            "--ray",
            "Split the model over this Ray cluster; local starts one.",
            "Cluster",
            metavar="ADDRESS",
        ),
    ] = None,
    shards: Annotated[
        int | None,
        option(
            "--shards",
            "How many a new state gets; by default 4.",
            "Cluster",
            min=1,
            max=MOST_SHARDS,
        ),
    ] = None,
    log_format: Annotated[
        Literal["text", "json"] | None,
        option("--log-format", "By default text in a terminal, and JSON elsewhere."),
    ] = None,
    log_level: Annotated[
        Literal["info", "warning", "error"], option("--log-level", "The least that is logged.")
    ] = "info",
    scale: options.RatingScale = None,
    method: options.Method = None,
) -> None:
    """Run the service: take events over HTTP or from Kafka, and answer queries.

    A new state takes its scale from --scale (1 to 5 without it) and keeps it.

    Examples:
      trustream serve --state model --scale 0.5 5
      trustream serve --state model --kafka localhost:9092 --topic ratings
      trustream serve --state /shared/model --ray head:6379 --shards 4
      trustream serve --config trustream.toml
      TRUSTREAM_API_KEY=... trustream serve --state model --host 0.0.0.0
    """
    from ..consumers.http.access import Keys
    from ..consumers.service.logs import start_logging
    from ..consumers.service.signals import StopSignal

    settings = options.given(method=method) | model_settings.of(context)
    if shards and not ray:
        context.fail("--shards needs --ray")
    kafka = kafka_settings(context)
    keys = Keys(api_keys or (), read_keys or ())
    keys.require_for(host)
    limits = Limits(threads, query_timeout, send_timeout)
    stop = StopSignal()
    start_logging(log_format == "json" if log_format else not sys.stderr.isatty(), log_level)

    from ..consumers.http.app import Application
    from ..consumers.http.server import listen, running, url_of
    from ..consumers.service.service import Service
    from ..methods.durable import DurableRecommender

    if ray:
        from ..cluster.durable import DurableCluster

        address = None if ray == "local" else ray
        stored: DurableRecommender = DurableCluster(
            state, address, shards, scale, lambda: stop.received, **settings
        )
    else:
        stored = DurableRecommender(state, scale, **settings)
    with stored, listen(host, port) as listener:
        service, url = Service(stored, kafka), url_of(listener)
        details = {"state": state, "scale": str(stored.model.scale), "method": stored.model.method}
        log.info("warming up", extra=details)
        log.info("listening", extra={"url": url})
        with running(service, Application(service, keys, limits), listener, stop.defer):
            log.info("taking events", extra={"ratings": service.status().ratings})
            stop.wait(lambda: service.failure is not None)
    log.info("stored and stopped")
