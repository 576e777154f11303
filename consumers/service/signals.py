"""SIGTERM and Ctrl-C as a request to stop."""

import signal
import time
from collections.abc import Callable
from types import FrameType

POLL_SECONDS = 0.1


class StopSignal:
    """Until `defer` is called there is nothing to store, so a signal ends the program at once."""

    def __init__(self) -> None:
        self.received = False
        self._deferred = False
        signal.signal(signal.SIGTERM, self._receive)
        signal.signal(signal.SIGINT, self._receive)

    def defer(self) -> None:
        self._deferred = True

    def wait(self, or_until: Callable[[], bool]) -> None:
        while not (self.received or or_until()):
            time.sleep(POLL_SECONDS)

    def _receive(self, number: int, frame: FrameType | None) -> None:
        self.received = True
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # A second Ctrl-C does not wait.
        if not self._deferred:
            raise SystemExit
