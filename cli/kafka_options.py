"""The Kafka options that `serve` and `replay` share, gathered into one `KafkaSettings`."""

import os
from functools import partial
from inspect import Parameter
from pathlib import Path
from typing import Any

from ..stream.kafka.settings import SASL_MECHANISMS, KafkaSettings
from .groups import Decorator, grouped, member

_option = partial(member, "Kafka")


def _file(flag: str, text: str) -> Parameter:
    return _option(flag, Path | None, None, text, exists=True, dir_okay=False)


# By the field of KafkaSettings that each one fills.
_CONNECTING = {
    "servers": _option(
        "--kafka", str | None, None, "Brokers, with commas between them.", metavar="HOST:PORT"
    ),
    "topic": _option("--topic", str, KafkaSettings.topic, "The topic of events.", metavar="NAME"),
    "fields": _option(
        "--field",
        list[str] | None,
        None,
        "The topic's name for a field, as in user=userId. Repeat it for more.",
        metavar="OURS=THEIRS",
    ),
    "tls": _option("--kafka-tls", bool, False, "Use TLS. --kafka-ca and --kafka-cert imply it."),
    "ca_file": _file("--kafka-ca", "Trust these PEM certificates instead of the system's."),
    "cert_file": _file("--kafka-cert", "This client's PEM certificate."),
    "key_file": _file("--kafka-key", "The certificate's private key."),
    "username": _option(
        "--kafka-user", str | None, None, "Log in with the password in TRUSTREAM_KAFKA_PASSWORD."
    ),
    "sasl_mechanism": _option(
        "--kafka-sasl", str, KafkaSettings.sasl_mechanism, f"One of {', '.join(SASL_MECHANISMS)}."
    ),
}
_FOLLOWING = {
    "group": _option(
        "--group", str, KafkaSettings.group, "The consumer group that lag tools see.", metavar="ID"
    ),
    "skip_gap": _option(
        "--skip-gap", bool, False, "Go on although retention has dropped unread records."
    ),
    "switch_topic": _option(
        "--switch-topic",
        bool,
        False,
        "If the topic is not the one this state has read, keep the state and read it whole.",
    ),
}


def with_kafka_options(*, following: bool) -> Decorator:
    """Turn a command's parameter `kafka: KafkaSettings | None` into the options that fill it."""
    return grouped("kafka", _CONNECTING | _FOLLOWING if following else _CONNECTING, _settings)


def _settings(fields: list[str] | None, **given: Any) -> KafkaSettings | None:
    if given["servers"] is None:
        return None
    # No option takes the password: other users of the machine can read a command line.
    password = os.environ.get("TRUSTREAM_KAFKA_PASSWORD")
    pairs = (pair.partition("=") for pair in fields or ())
    names = {ours: theirs for ours, _, theirs in pairs}
    return KafkaSettings(fields=names, password=password, **given)
