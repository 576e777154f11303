"""The follower's handle on one reader process."""

import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import IO, Any, cast

from .messages import receive, send

# A healthy reader reports every few seconds, and one that meets a timeout says so and exits.
SILENCE_SECONDS = 60.0
EXIT_SECONDS = 3.0


class ReaderProcess:
    def __init__(self, modules: Sequence[str] = ()) -> None:
        """It imports these `modules` too while it waits for its job."""
        # In a session of its own, Ctrl-C reaches only the service, which then stops it in order.
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __package__, *modules],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,
        )
        self._input = cast(IO[bytes], self._process.stdin)
        self._writing = threading.Lock()
        self._listening_since: float | None = None

    def tell(self, message: object) -> None:
        """A reader that is gone needs no message, and `messages` ends when it goes."""
        with self._writing, suppress(OSError, ValueError):
            send(self._input, message)

    def messages(self) -> Iterator[Any]:
        with cast(IO[bytes], self._process.stdout) as output:
            while True:
                self._listening_since = time.monotonic()
                message = receive(output)
                self._listening_since = None
                if message is None:
                    return
                yield message

    def silent_seconds(self) -> float:
        """How long its next message has been waited for."""
        since = self._listening_since
        return 0.0 if since is None else time.monotonic() - since

    def kill_if_silent(self) -> None:
        if self.silent_seconds() > SILENCE_SECONDS:
            self._process.kill()

    def close(self) -> int:
        """End the process, and return its exit status."""
        with self._writing, suppress(OSError):
            self._input.close()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(EXIT_SECONDS)
        self._process.kill()
        return self._process.wait()
