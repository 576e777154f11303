"""The Kafka options that commands share, gathered into one `KafkaSettings`."""

import os
from pathlib import Path
from typing import Annotated, Any

from ..stream.kafka.settings import SASL_MECHANISMS, KafkaSettings
from .groups import OptionGroup
from .options import option


def _option(flag: str, text: str, **details: Any) -> Any:
    return option(flag, text, "Kafka", **details)


def _file(flag: str, text: str) -> Any:
    return _option(flag, text, exists=True, dir_okay=False)


@OptionGroup
def kafka_settings(
    kafka: Annotated[
        str | None, _option("--kafka", "Brokers, with commas between them.", metavar="HOST:PORT")
    ] = None,
    topic: Annotated[
        str, _option("--topic", "The topic of events.", metavar="NAME")
    ] = KafkaSettings.topic,
    fields: Annotated[
        list[str] | None,
        _option(
            "--field",
            "The topic's name for a field, as in user=userId. Repeat it for more.",
            metavar="OURS=THEIRS",
        ),
    ] = None,
    tls: Annotated[
        bool, _option("--kafka-tls", "Use TLS. --kafka-ca and --kafka-cert imply it.")
    ] = False,
    ca_file: Annotated[
        Path | None, _file("--kafka-ca", "Trust these PEM certificates instead of the system's.")
    ] = None,
    cert_file: Annotated[
        Path | None, _file("--kafka-cert", "This client's PEM certificate.")
    ] = None,
    key_file: Annotated[Path | None, _file("--kafka-key", "The certificate's private key.")] = None,
    username: Annotated[
        str | None, _option("--kafka-user", "Log in with the password in TRUSTREAM_KAFKA_PASSWORD.")
    ] = None,
    sasl_mechanism: Annotated[
        str, _option("--kafka-sasl", f"One of {', '.join(SASL_MECHANISMS)}.")
    ] = KafkaSettings.sasl_mechanism,
) -> KafkaSettings | None:
    if kafka is None:
        return None
    pairs = (pair.partition("=") for pair in fields or ())
    return KafkaSettings(
        servers=kafka,
        topic=topic,
        fields={ours: theirs for ours, _, theirs in pairs},
        tls=tls,
        ca_file=ca_file,
        cert_file=cert_file,
        key_file=key_file,
        username=username,
        # No option takes the password: other users of the machine can read a command line.
        password=os.environ.get("TRUSTREAM_KAFKA_PASSWORD"),
        sasl_mechanism=sasl_mechanism,
    )


@OptionGroup
def following_settings(
    group: Annotated[
        str, _option("--group", "The consumer group that lag tools see.", metavar="ID")
    ] = KafkaSettings.group,
    skip_gap: Annotated[
        bool, _option("--skip-gap", "Go on although retention has dropped unread records.")
    ] = False,
    switch_topic: Annotated[
        bool,
        _option(
            "--switch-topic",
            "If the topic is not the one this state has read, keep the state and read it whole.",
        ),
    ] = False,
) -> dict[str, Any]:
    """The fields of `KafkaSettings` that only a reader of the topic needs."""
    return {"group": group, "skip_gap": skip_gap, "switch_topic": switch_topic}
