"""Copying stored positions to a consumer group. Only lag tools depend on that."""

import queue
from collections.abc import Callable
from typing import Any

from kafka import KafkaAdminClient, OffsetAndMetadata, TopicPartition, errors

from ...stream.kafka.client import connect
from ...stream.kafka.settings import DEFAULT_GROUP, KafkaSettings
from .bookmark import Offsets
from .messages import Notice

OUR_MARK = "trustream"


class ForeignGroupError(Exception):
    """The group holds offsets that we did not commit."""


def copy_to_group(
    settings: KafkaSettings,
    topic: str,
    stored: queue.SimpleQueue[Offsets | None],
    tell: Callable[[Notice], None],
) -> None:
    """Commit the newest of the positions that arrive, until None does."""
    admin, warning, ending = None, None, False
    while not ending:
        waiting = [stored.get()] + [stored.get() for _ in range(stored.qsize())]
        ending = waiting[-1] is None
        offsets = {
            TopicPartition(topic, partition): OffsetAndMetadata(offset, OUR_MARK, -1)
            for positions in filter(None, waiting)
            for partition, offset in positions.items()
        }
        if not offsets:
            continue
        try:
            admin = admin or connect(KafkaAdminClient, settings.cluster)
            _commit(admin, settings.group, offsets)
        except (errors.KafkaError, OSError, ForeignGroupError) as error:
            if type(error) is not warning:
                tell(Notice(f"not copying positions to group {settings.group}: {error}"))
            warning = type(error)
            if admin and not isinstance(error, ForeignGroupError):
                admin.close()  # It would keep to the coordinator that it knows.
                admin = None


def _commit(admin: Any, group: str, offsets: dict[Any, Any]) -> None:
    """A broker takes anyone's commit while the group's own application is not running."""
    held = admin.list_group_offsets(group)[group].values()
    # Only the usual group can hold offsets of ours from before they were marked.
    ours = (OUR_MARK, "") if group == DEFAULT_GROUP else (OUR_MARK,)
    if any((offset.metadata or "") not in ours for offset in held):
        raise ForeignGroupError("it holds another application's offsets; give another --group")
    for error in admin.alter_group_offsets(group, offsets).values():
        if error is not errors.NoError:
            raise error()
