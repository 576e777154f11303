"""Opening kafka-python clients, with errors that say what went wrong."""

import logging
from collections.abc import Callable
from typing import Any

from kafka import errors

from .kafka_settings import KafkaSettings

REQUEST_SECONDS = 10


class _LastComplaint(logging.Handler):
    """kafka-python only logs why it could not connect (refused, a bad certificate)."""

    cause = "no answer"

    def emit(self, record: logging.LogRecord) -> None:
        if str(record.msg).startswith("Connection failed"):
            self.cause = record.getMessage().removeprefix("Connection failed: ")


def connect(client: Callable[..., Any], settings: KafkaSettings, **options: Any) -> Any:
    """A connected producer, consumer or admin client."""
    complaint, log = _LastComplaint(), logging.getLogger("kafka.net.manager")
    log.addHandler(complaint)
    try:
        return client(
            **settings.client_options(),
            bootstrap_timeout_ms=REQUEST_SECONDS * 1000,
            request_timeout_ms=REQUEST_SECONDS * 1000,
            reconnect_backoff_max_ms=1000,
            **options,
        )
    except errors.KafkaTimeoutError:
        raise ConnectionError(
            f"cannot reach Kafka at {settings.servers}: {complaint.cause}"
        ) from None
    except errors.KafkaError as error:
        raise as_os_error(error, settings) from None
    finally:
        log.removeHandler(complaint)


def as_os_error(error: Exception, settings: KafkaSettings) -> OSError:
    """A `PermissionError` where trying again cannot help, and otherwise a `ConnectionError`."""
    if isinstance(error, errors.SaslAuthenticationFailedError | errors.AuthorizationError):
        return PermissionError(f"Kafka at {settings.servers} refused access: {error}")
    return ConnectionError(f"Kafka at {settings.servers}, topic {settings.topic}: {error}")
