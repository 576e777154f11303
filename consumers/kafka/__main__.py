"""A child process, which keeps polling and decoding away from the service's GIL.

It holds nothing worth saving. At most trouble it says why and exits, and the follower starts
another from the positions applied so far. It ends when its input closes, so it never outlives the
service.
"""

import gc
import os
import queue
import sys
import threading
import traceback
from contextlib import suppress
from importlib import import_module

from kafka import errors

from ...stream.kafka.client import as_os_error
from .bookmark import Offsets
from .erasure import erase
from .group import copy_to_group
from .messages import ErasingJob, ReadingJob, Trouble, receive, send
from .positions import CannotFollowError
from .reader import Reader

LAST_COMMIT_SECONDS = 2.0
# A poll's documents are many and hold no cycles, so a search for those is seldom worth its time.
OBJECTS_BETWEEN_COLLECTIONS = 200_000


def tell(message: object) -> None:
    with suppress(BrokenPipeError):
        send(sys.stdout.buffer, message)


def read(job: ReadingJob) -> None:
    try:
        Reader(job, tell).run()
    except errors.KafkaError as error:
        cause = as_os_error(error, job.settings.cluster, f"Read on topic {job.topic.name}")
        tell(Trouble(str(cause), fatal=isinstance(cause, PermissionError)))
    except OSError as error:
        tell(Trouble(str(error), fatal=isinstance(error, PermissionError)))
    except CannotFollowError as error:
        tell(Trouble(str(error), fatal=True))
    except Exception:
        tell(Trouble(f"the Kafka reader crashed: {traceback.format_exc()}", fatal=True))
    os._exit(1)


def erase_user(job: ErasingJob) -> None:
    try:
        tell(erase(job.settings, job.scale, job.user))
    except (OSError, ValueError) as error:
        tell(error)
    except Exception:
        traceback.print_exc()
    os._exit(0)


def main() -> None:
    for module in sys.argv[1:]:
        with suppress(ImportError):  # The record that needs it says what to install.
            import_module(module)
    gc.freeze()
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    job = receive(sys.stdin.buffer)
    if isinstance(job, ErasingJob):
        threading.Thread(target=erase_user, args=(job,)).start()
        receive(sys.stdin.buffer)
    elif isinstance(job, ReadingJob):
        stored: queue.SimpleQueue[Offsets | None] = queue.SimpleQueue()
        arguments = job.settings, job.topic.name, stored, tell
        copying = threading.Thread(target=copy_to_group, args=arguments)
        copying.start()
        threading.Thread(target=read, args=(job,)).start()
        while (positions := receive(sys.stdin.buffer)) is not None:
            stored.put(positions)
        stored.put(None)
        copying.join(LAST_COMMIT_SECONDS)
    os._exit(0)


if __name__ == "__main__":
    main()
