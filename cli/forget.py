"""`trustream forget`."""

from collections.abc import Iterator
from pathlib import Path

import msgspec
import typer

from ..consumers.kafka.report import Erasure
from ..stream.events import Forget
from ..stream.values import MAX_RATING, Scale, to_id
from . import options
from .asking import connect, write_to_folder
from .groups import with_options
from .kafka_options import KAFKA_OPTIONS, kafka_settings
from .output import print_json, say, working

# The service reads its compacted topics whole before it answers.
SEARCH_SECONDS = 3_600


@with_options(*KAFKA_OPTIONS)
def forget(
    context: typer.Context,
    user: options.User,
    url: options.Url = None,
    state: options.StateFolder = None,
    api_key: options.ApiKey = None,
    scale: options.RatingScale = None,
    as_json: options.AsJson = False,
) -> None:
    """Erase a user: their ratings, interactions and trust, and their records in Kafka.

    Through a service or --kafka, every replica forgets them, and their records in compacted topics
    get tombstones. Give --kafka the topics and mappings that the service has. It can be repeated.

    Examples:
      trustream forget 196 --state model
      trustream forget 196 --url http://127.0.0.1:8000
      trustream forget 196 --kafka localhost:9092 --topic ratings
      trustream forget 196 --config trustream.toml
    """
    user, target = to_id(user, "user"), options.one_of(context, "state", "url", "kafka")
    with working("Forgetting"):
        if target == "state" and state:
            erasure = _in_folder(state, user)
        elif target == "kafka" and (settings := kafka_settings(context)):
            from ..consumers.kafka.erasure import erase, require_topics

            require_topics(settings)
            erasure = erase(settings, Scale.of(scale or (-MAX_RATING, MAX_RATING)), user).report
        else:
            with connect(str(url), api_key, timeout=SEARCH_SECONDS) as client:
                erasure = client.erase(user)
    if as_json:
        print_json(msgspec.to_builtins(erasure))
        return
    say(f"Forgot user {user}.")
    for line in _about_kafka(erasure):
        say(line)


def _in_folder(folder: Path, user: str) -> Erasure:
    from ..consumers.kafka.bookmark import read_bookmarks

    origin = write_to_folder(folder, Forget(user))
    return Erasure(not_reached=sorted(read_bookmarks(origin)))


def _about_kafka(erasure: Erasure) -> Iterator[str]:
    for topic, count in erasure.tombstones.items():
        yield f"Topic {topic}: {count:,} tombstones; the records go at its next compaction."
    for topic, count in erasure.left.items():
        yield f"Topic {topic}: {count:,} records are another system's; delete them at their source."
    for topic in erasure.not_compacted:
        yield f"Topic {topic} is not compacted: the user's records stay until retention drops them."
    for topic in erasure.not_reached:
        yield f"Topic {topic} and its other replicas still hold the user: forget with --kafka too."
