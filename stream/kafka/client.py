"""Opening kafka-python clients, with errors that say what went wrong."""

import logging
from difflib import get_close_matches
from typing import Any

import msgspec
from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer, errors

from ..values import shown
from .cluster import MSK_IAM, OAUTH, Cluster
from .failover import FailoverClient
from .tokens import Tokens

REQUEST_SECONDS = 10

_REFUSALS = (
    errors.AuthorizationError,
    errors.SaslAuthenticationFailedError,
    errors.UnsupportedSaslMechanismError,
)
_DEFAULTS = (
    KafkaAdminClient.DEFAULT_CONFIG | KafkaConsumer.DEFAULT_CONFIG | KafkaProducer.DEFAULT_CONFIG
)
# With other values events would be lost or counted twice, or the value is a Python object.
_FIXED = {
    *("acks", "retries", "enable_idempotence", "transactional_id", "partitioner"),
    *("group_id", "enable_auto_commit", "auto_offset_reset", "isolation_level"),
    *("key_serializer", "value_serializer", "key_deserializer", "value_deserializer"),
    *("kafka_client", "selector", "ssl_context", "sasl_oauth_token_provider"),
}


class _LastComplaint(logging.Handler):
    """kafka-python only logs why it could not connect (a bad certificate, a wrong password)."""

    cause: object = "no answer"

    def emit(self, record: logging.LogRecord) -> None:
        match record.args:
            case (_, Exception() as error, _) if record.msg.startswith("Bootstrap connection"):
                self.cause = error


def connect(client: Any, cluster: Cluster, **options: Any) -> Any:
    """A connected producer, consumer or admin client."""
    given = client_settings(cluster)
    options = _usual_options(cluster) | options
    options |= {name: value for name, value in given.items() if name in client.DEFAULT_CONFIG}
    if client is KafkaProducer and "delivery_timeout_ms" not in given:
        options["delivery_timeout_ms"] = max(
            options["delivery_timeout_ms"],
            options["request_timeout_ms"] + options.get("linger_ms", 0),
        )
    opened: list[FailoverClient] = []

    def network_client(**settings: Any) -> FailoverClient:
        opened.append(FailoverClient(**settings))
        return opened[0]

    complaint, log = _LastComplaint(), logging.getLogger("kafka.net.manager")
    log.addHandler(complaint)
    try:
        return client(**options, kafka_client=network_client)
    except errors.KafkaError as error:
        # The library leaves the thread and the sockets of a client that failed to connect.
        for network in opened:
            network._net.stop()
            network.close()
        if isinstance(error, errors.KafkaTimeoutError):
            raise _unreachable(complaint.cause, cluster) from None
        raise as_os_error(error, cluster) from None
    finally:
        log.removeHandler(complaint)


def _usual_options(cluster: Cluster) -> dict[str, Any]:
    protocol = "SSL" if cluster.uses_tls else "PLAINTEXT"
    tokens = Tokens(cluster) if cluster.sasl_mechanism == OAUTH else None
    if tokens:
        tokens.token()  # Here its errors reach the caller.
    return {
        "bootstrap_servers": cluster.addresses,
        "client_id": "trustream",
        "security_protocol": f"SASL_{protocol}" if cluster.uses_sasl else protocol,
        "ssl_cafile": cluster.ca_file,
        "ssl_certfile": cluster.cert_file,
        "ssl_keyfile": cluster.key_file,
        "ssl_password": cluster.key_password or "",
        "sasl_mechanism": cluster.sasl_mechanism if cluster.uses_sasl else None,
        "sasl_plain_username": cluster.username,
        "sasl_plain_password": cluster.password,
        "sasl_oauth_token_provider": tokens,
        "bootstrap_timeout_ms": REQUEST_SECONDS * 1000,
        "request_timeout_ms": REQUEST_SECONDS * 1000,
        "reconnect_backoff_max_ms": 1000,
    }


def client_settings(cluster: Cluster) -> dict[str, Any]:
    """The settings that the user gave, under the library's names and in its types."""
    settings: dict[str, Any] = {}
    for given, text in cluster.client_settings.items():
        name = given.replace(".", "_")
        if name in _FIXED:
            raise ValueError(f"the Kafka setting {given} cannot be changed")
        if name not in _DEFAULTS:
            hint = "".join(f"; try {near}" for near in get_close_matches(name, _DEFAULTS, 1))
            raise ValueError(f"kafka-python has no setting {shown(given)}{hint}")
        try:
            settings[name] = _typed(name, text)
        except ValueError:
            raise ValueError(f"the Kafka setting {given} cannot be {shown(text)}") from None
    return settings


def _typed(name: str, text: str) -> Any:
    if name == "api_version":
        return tuple(map(int, text.split(".")))
    if name.endswith(("_ms", "_bytes")):
        return int(text)
    if isinstance(_DEFAULTS[name], bool | int | float | list):
        return msgspec.json.decode(text, type=type(_DEFAULTS[name]))
    return text


def _unreachable(cause: object, cluster: Cluster) -> OSError:
    if isinstance(cause, _REFUSALS):
        return as_os_error(cause, cluster)
    message = f"cannot reach Kafka at {cluster.servers}: {cause}"
    if "disconnected" in message:
        # A broker hangs up after a failed login, and kafka-python may drop its last answer.
        message += "; check the TLS and SASL options and the password"
    elif cluster.sasl_mechanism == MSK_IAM and isinstance(cause, AttributeError):
        message = f"cannot log in to Kafka at {cluster.servers}: there are no AWS credentials"
    return ConnectionError(message)


def as_os_error(error: Exception, cluster: Cluster, needed: str | None = None) -> OSError:
    """A `PermissionError` where trying again cannot help, and otherwise a `ConnectionError`.

    `needed` is the permission that the request needed, such as "Write on topic ratings".
    """
    where = f"Kafka at {cluster.servers}"
    # An idempotent producer reports a refusal as a plain error that quotes it.
    is_unauthorized = "AuthorizationFailedError" in f"{error!r}"
    if is_unauthorized and needed:
        return PermissionError(f"{where} refused access: the account needs {needed}")
    if is_unauthorized or isinstance(error, _REFUSALS):
        return PermissionError(f"{where} refused access: {error}")
    if isinstance(error, errors.NodeNotReadyError | errors.KafkaConnectionError):
        return ConnectionError(f"lost the connection to {where}")
    return ConnectionError(f"{where}: {error}")
