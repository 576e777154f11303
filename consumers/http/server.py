"""Runs a service behind uvicorn, from the first socket to the last commit."""

import gc
import logging
import os
import socket
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, cast

import uvicorn

from ..service.service import Service
from .app import Application
from .connection import Connection

log = logging.getLogger(__name__)

GRACE_SECONDS = 20
# Python's default lets the Kafka consumer keep a query waiting for 5 ms at each turn.
SWITCH_SECONDS = 0.0005
# With Python's 700, a large post's objects grow old, and set off a search of the whole heap.
OBJECTS_BETWEEN_COLLECTIONS = 20_000


def listen(host: str, port: int) -> socket.socket:
    """A listening socket. Port 0 takes any free one."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "no such address"
        raise OSError(
            f"cannot listen on {host} port {port}: {cause}; choose another with --host or --port"
        ) from None


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


@contextmanager
def running(
    service: Service,
    application: Application,
    listener: socket.socket,
    when_warm: Callable[[], None] = lambda: None,
    report: Callable[[str], None] = log.info,
    with_lists: bool = True,
) -> Iterator[None]:
    """Answer health checks at once, and enter the block when the service takes events.

    Leaving it finishes the requests under way, stores the state, and raises the service's failure.
    """
    usual_switch, usual_collection = sys.getswitchinterval(), gc.get_threshold()
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    sys.setswitchinterval(SWITCH_SECONDS)
    server = uvicorn.Server(
        uvicorn.Config(
            application,
            interface="asgi3",
            http=cast(Any, partial(Connection, send_seconds=application.limits.send_seconds)),
            lifespan="off",
            ws="none",
            log_config=None,
            # URLs hold user ids, which forgetting could not purge from a log.
            access_log=False,
            proxy_headers=False,
            server_header=False,
            headers=[("x-content-type-options", "nosniff")],
            timeout_keep_alive=75,
            timeout_graceful_shutdown=GRACE_SECONDS,
        )
    )
    thread = threading.Thread(target=server.run, args=([listener],), name="http", daemon=True)
    thread.start()
    try:
        service.model.warm_up(every_method=False, report=report, with_lists=with_lists)
        when_warm()
        service.start()
        yield
    finally:
        service.prepare_to_stop()
        server.should_exit = True
        thread.join()
        application.routes.close()
        sys.setswitchinterval(usual_switch)
        gc.set_threshold(*usual_collection)
        service.stop()
    if service.failure:
        raise OSError(service.failure)
