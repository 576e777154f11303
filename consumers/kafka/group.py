"""Copying stored positions to a consumer group. Only lag tools depend on that."""

import queue
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from kafka import KafkaAdminClient, OffsetAndMetadata, TopicPartition, errors

from ...stream.kafka.client import connect
from ...stream.kafka.settings import DEFAULT_GROUP, KafkaSettings
from .bookmark import Offsets
from .messages import Notice

OUR_MARK = "trustream"
RETRY_SECONDS = 1.0
# A new cluster takes a moment to make its topic of offsets.
FAILURES_TO_WARN = 5


class ForeignGroupError(Exception):
    """The group holds offsets that we did not commit."""


def copy_to_group(
    settings: KafkaSettings,
    topic: str,
    stored: queue.SimpleQueue[Offsets | None],
    tell: Callable[[Notice], None],
) -> None:
    """Commit the newest of the positions that arrive, until None does."""
    admin, failures, ending = None, 0, False
    unsent: Offsets = {}
    while not ending:
        with suppress(queue.Empty):
            waiting = [stored.get(timeout=RETRY_SECONDS)]
            waiting += [stored.get() for _ in range(stored.qsize())]
            ending, unsent = waiting[-1] is None, next(filter(None, reversed(waiting)), unsent)
        if not unsent:
            continue
        try:
            admin = admin or connect(KafkaAdminClient, settings.cluster)
            _commit(admin, settings.group, topic, unsent)
            unsent, failures = {}, 0
        except (errors.AuthorizationError, ForeignGroupError) as error:
            tell(Notice(f"not copying positions to group {settings.group}: {error}"))
            while not ending:
                ending = stored.get() is None
        except (errors.KafkaError, OSError) as error:
            failures += 1
            if failures == FAILURES_TO_WARN:
                tell(Notice(f"cannot copy positions to group {settings.group} for now: {error}"))
            if admin:
                admin.close()  # It would keep to the coordinator that it knows.
            admin = None


def _commit(admin: Any, group: str, topic: str, positions: Offsets) -> None:
    """A broker takes anyone's commit while the group's own application is not running."""
    held = admin.list_group_offsets(group)[group].values()
    # Only the usual group can hold offsets of ours from before they were marked.
    ours = (OUR_MARK, "") if group == DEFAULT_GROUP else (OUR_MARK,)
    if any((offset.metadata or "") not in ours for offset in held):
        raise ForeignGroupError("it holds another application's offsets; give another --group")
    offsets = {
        TopicPartition(topic, partition): OffsetAndMetadata(offset, OUR_MARK, -1)
        for partition, offset in positions.items()
    }
    for error in admin.alter_group_offsets(group, offsets).values():
        if error is not errors.NoError:
            raise error()
