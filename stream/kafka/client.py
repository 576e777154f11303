"""Opening kafka-python clients, with errors that say what went wrong."""

import logging
from collections.abc import Callable
from typing import Any

from kafka import errors

from .settings import KafkaSettings

REQUEST_SECONDS = 10

_REFUSALS = (
    errors.AuthorizationError,
    errors.SaslAuthenticationFailedError,
    errors.UnsupportedSaslMechanismError,
)


class _LastComplaint(logging.Handler):
    """kafka-python only logs why it could not connect (a bad certificate, a wrong password)."""

    cause: object = "no answer"

    def emit(self, record: logging.LogRecord) -> None:
        match record.args:
            case (_, Exception() as error, _) if record.msg.startswith("Bootstrap connection"):
                self.cause = error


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
        if isinstance(complaint.cause, _REFUSALS):
            raise as_os_error(complaint.cause, settings) from None
        message = f"cannot reach Kafka at {settings.servers}: {complaint.cause}"
        if "disconnected" in message:
            # A broker hangs up after a failed login, and kafka-python may drop its last answer.
            message += "; check the TLS and SASL options and the password"
        raise ConnectionError(message) from None
    except errors.KafkaError as error:
        raise as_os_error(error, settings) from None
    finally:
        log.removeHandler(complaint)


def as_os_error(error: Exception, settings: KafkaSettings) -> OSError:
    """A `PermissionError` where trying again cannot help, and otherwise a `ConnectionError`."""
    if isinstance(error, _REFUSALS):
        return PermissionError(f"Kafka at {settings.servers} refused access: {error}")
    if isinstance(error, errors.NodeNotReadyError | errors.KafkaConnectionError):
        return ConnectionError(f"lost the connection to Kafka at {settings.servers}")
    return ConnectionError(f"Kafka at {settings.servers}, topic {settings.topic}: {error}")
