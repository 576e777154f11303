"""The Kafka options that commands share, gathered into one `KafkaSettings`."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import typer

from ..stream.kafka.cluster import SASL_MECHANISMS, Cluster
from ..stream.kafka.settings import DEFAULT_GROUP, DEFAULT_TOPIC, KafkaSettings, Topic
from ..stream.records.mapping import RecordMapping
from . import config
from .groups import OptionGroup
from .mapping_options import mapping_settings, pairs, registry_settings
from .options import option
from .topic_options import Reading, topics_from


def _option(flag: str, text: str, metavar: str | None = None, **details: Any) -> Any:
    return option(flag, text, "Kafka", metavar=metavar, **details)


def _file(flag: str, text: str, **details: Any) -> Any:
    return _option(flag, text, "FILE", exists=True, dir_okay=False, **details)


def _path(given: Path | str | None) -> Path | None:
    return Path(given) if given else None


@OptionGroup
def cluster_settings(
    kafka: Annotated[
        str | None, _option("--kafka", "Brokers, with commas between them.", "HOST:PORT")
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
    key_file: Annotated[
        Path | None,
        _file("--kafka-key", "Its private key. A password goes in TRUSTREAM_KAFKA_KEY_PASSWORD."),
    ] = None,
    username: Annotated[
        str | None,
        _option("--kafka-user", "Log in with the password in TRUSTREAM_KAFKA_PASSWORD.", "NAME"),
    ] = None,
    sasl_mechanism: Annotated[
        str, _option("--kafka-sasl", f"One of {', '.join(SASL_MECHANISMS)}.", "NAME")
    ] = Cluster.sasl_mechanism,
    token_url: Annotated[
        str | None, _option("--kafka-token-url", "For OAUTHBEARER: who gives tokens.", "URL")
    ] = None,
    token_scope: Annotated[
        str | None, _option("--kafka-token-scope", "The scope to ask it for.", "SCOPE")
    ] = None,
    token_file: Annotated[
        Path | None, _file("--kafka-token-file", "Or a file that holds the current token.")
    ] = None,
    token_extensions: Annotated[
        list[str] | None,
        _option("--kafka-token-extension", "Sent with it, as logicalCluster=lkc-1.", "NAME=VALUE"),
    ] = None,
    client_settings: Annotated[
        list[str] | None,
        _option("--kafka-setting", "Any setting of kafka-python. Repeat it.", "NAME=VALUE"),
    ] = None,
) -> Cluster | None:
    if kafka is None:
        return None
    return Cluster(
        servers=kafka,
        tls=tls,
        ca_file=_path(ca_file),
        cert_file=_path(cert_file),
        key_file=_path(key_file),
        # No option takes a password: other users of the machine can read a command line.
        key_password=os.environ.get("TRUSTREAM_KAFKA_KEY_PASSWORD"),
        sasl_mechanism=sasl_mechanism,
        username=username,
        password=os.environ.get("TRUSTREAM_KAFKA_PASSWORD"),
        token_url=token_url,
        token_scope=token_scope,
        token_file=_path(token_file),
        token_extensions=pairs("--kafka-token-extension", token_extensions),
        client_settings=pairs("--kafka-setting", client_settings),
    )


class _Names(NamedTuple):
    topics: list[str]
    post_topic: str | None


@OptionGroup
def topic_names(
    config_file: Annotated[
        Path | None,
        _file(
            "--config",
            "A TOML file of these options, with a mapping for each topic.",
            is_eager=True,
            callback=config.load,
        ),
    ] = None,
    topics: Annotated[
        list[str] | None,
        _option("--topic", f"A topic; {DEFAULT_TOPIC} by default. Repeat it for more.", "NAME"),
    ] = None,
    post_topic: Annotated[
        str | None,
        _option("--post-topic", "Where our own events go, beside others' topics.", "NAME"),
    ] = None,
) -> _Names:
    return _Names(list(topics or ()), post_topic)


@OptionGroup
def following_settings(
    group: Annotated[
        str, _option("--group", "The consumer group that lag tools see.", "ID")
    ] = DEFAULT_GROUP,
    skip_gap: Annotated[
        bool, _option("--skip-gap", "Go on although retention has dropped unread records.")
    ] = False,
    switch_topic: Annotated[
        bool,
        _option(
            "--switch-topic",
            "If a topic is not the one this state has read, keep the state and read it whole.",
        ),
    ] = False,
    skip_offsets: Annotated[
        list[str] | None,
        _option(
            "--skip-offsets", "Never read these. It is stored.", "[TOPIC=]PARTITION:FIRST..LAST"
        ),
    ] = None,
    skip_times: Annotated[
        list[str] | None,
        _option("--skip-times", "Never read records of then. It is stored.", "[TOPIC=]FROM..UNTIL"),
    ] = None,
    clear_skips: Annotated[
        bool, _option("--clear-skips", "Drop the stored ranges that are not given again.")
    ] = False,
) -> tuple[str, Reading]:
    ranges = list(skip_offsets or ()), list(skip_times or ())
    return group, Reading(skip_gap, switch_topic, *ranges, clear_skips)


KAFKA_OPTIONS: tuple[OptionGroup[Any], ...] = (
    cluster_settings,
    topic_names,
    mapping_settings,
    registry_settings,
)
"""For a command that reads topics. One that follows them adds `following_settings`."""
WRITING_OPTIONS: tuple[OptionGroup[Any], ...] = (cluster_settings, topic_names)


def kafka_settings(context: typer.Context) -> KafkaSettings | None:
    """For a command with `KAFKA_OPTIONS`. None without `--kafka`."""
    if not (cluster := cluster_settings.of(context)):
        if context.meta.get(config.TOPIC_TABLES):
            raise ValueError('the topics need brokers: add kafka = "HOST:PORT" to the file')
        return None
    follows = following_settings.names[0] in context.params
    group, reading = following_settings.of(context) if follows else (DEFAULT_GROUP, Reading())
    names, tables = topic_names.of(context), context.meta.get(config.TOPIC_TABLES, {})
    topics = topics_from(names.topics, tables, mapping_settings.of(context), reading)
    registry = registry_settings.of(context)
    settings = KafkaSettings(cluster, topics, names.post_topic, registry, group)
    posts = settings.for_posts(is_wrapped=True).name
    reading.check_topics([*(topic.name for topic in topics), posts])
    return replace(settings, post_skips=reading.skips(posts, is_named=False))


def topic_to_write(context: typer.Context, cluster: Cluster) -> Topic:
    """For a command with `WRITING_OPTIONS`: the topic named, or else the one that takes posts."""
    from ..consumers.kafka.erasure import topic_for_posts

    names, tables = topic_names.of(context), context.meta.get(config.TOPIC_TABLES, {})
    topics = topics_from(names.topics, tables, RecordMapping(), Reading())
    if len(topics) == 1 and not tables and not names.post_topic:
        return topics[0]
    settings = KafkaSettings(cluster, topics, names.post_topic)
    return topic_for_posts(settings, is_registered=context.meta.get(config.HAS_REGISTRY, False))
