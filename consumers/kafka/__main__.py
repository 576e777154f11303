"""The reader process, which keeps polling and decoding away from the service's GIL.

It holds nothing worth saving. At any trouble it says why and exits, and the follower starts another
from the positions applied so far. It ends when its input closes, so it never outlives the service.
"""

import os
import queue
import sys
import threading
import traceback
from contextlib import suppress

from kafka import KafkaConsumer, OffsetAndMetadata, TopicPartition, errors

from ...stream.kafka.client import REQUEST_SECONDS, as_os_error, connect
from ...stream.kafka.settings import KafkaSettings
from .messages import Job, Notice, Offsets, Trouble, receive, send
from .positions import CannotFollowError
from .reader import Reader

LAST_COMMIT_SECONDS = 2.0


def tell(message: object) -> None:
    with suppress(BrokenPipeError):
        send(sys.stdout.buffer, message)


def read(job: Job) -> None:
    try:
        Reader(job, tell).run()
    except (errors.KafkaError, OSError) as error:
        cause = error if isinstance(error, OSError) else as_os_error(error, job.settings)
        tell(Trouble(str(cause), fatal=isinstance(cause, PermissionError)))
    except CannotFollowError as error:
        tell(Trouble(str(error), fatal=True))
    except Exception:
        tell(Trouble(f"the Kafka reader crashed: {traceback.format_exc()}", fatal=True))
    os._exit(1)


def copy_to_group(settings: KafkaSettings, stored: queue.SimpleQueue[Offsets | None]) -> None:
    """Commit the newest stored positions to the group. Only lag tools depend on that."""
    consumer, warned, ending = None, False, False
    while not ending:
        waiting = [stored.get()] + [stored.get() for _ in range(stored.qsize())]
        ending = waiting[-1] is None
        offsets = {
            TopicPartition(settings.topic, partition): OffsetAndMetadata(offset)
            for positions in filter(None, waiting)
            for partition, offset in positions.items()
        }
        if not offsets:
            continue
        try:
            consumer = consumer or connect(
                KafkaConsumer, settings, group_id=settings.group, enable_auto_commit=False
            )
            consumer.commit(offsets, timeout_ms=REQUEST_SECONDS * 1000)
        except (errors.KafkaError, OSError) as error:
            if not warned:
                tell(Notice(f"cannot commit offsets to group {settings.group}: {error}"))
            warned = True


def main() -> None:
    if not isinstance(job := receive(sys.stdin.buffer), Job):
        return
    stored: queue.SimpleQueue[Offsets | None] = queue.SimpleQueue()
    copying = threading.Thread(target=copy_to_group, args=(job.settings, stored))
    copying.start()
    threading.Thread(target=read, args=(job,)).start()
    while (positions := receive(sys.stdin.buffer)) is not None:
        stored.put(positions)
    stored.put(None)
    copying.join(LAST_COMMIT_SECONDS)
    os._exit(0)


if __name__ == "__main__":
    main()
