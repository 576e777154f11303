"""The shards as Ray actors. Ray places them, carries their calls and restarts them."""

import os
import pickle
import signal
import socket
import threading
from collections.abc import Callable
from typing import Any

from .errors import LostShardError, ShardError
from .shard import Shard

SLOW_SECONDS, SILENT_SECONDS = 1.0, 10.0
"""A shard that is slow is asked whether it is there, and is missing if it stays silent."""
# Above zero, so that a head with no CPUs gets none; but low, since a shard mostly waits.
_CPUS_A_SHARD = 0.1
_CPUS_A_TASK = 0.5
"""So that one for each CPU still fits beside the shards."""
_NO_PLACE = f": Ray has yet to start it, on a node with {_CPUS_A_SHARD} CPUs to spare"


class ShardActor:
    def __init__(self) -> None:
        self._shard = Shard()

    def call(self, request: bytes) -> bytes:
        """In bytes, since Ray takes longer over each small array than pickle does over all."""
        method, args = pickle.loads(request)
        try:
            return pickle.dumps(getattr(self._shard, method)(*args), pickle.HIGHEST_PROTOCOL)
        except (OSError, MemoryError) as error:
            return pickle.dumps(error)

    def ping(self) -> None:
        """It runs beside the other calls."""


def answer_of(shard: int, reply: bytes) -> Any:
    answer = pickle.loads(reply)
    if isinstance(answer, Exception):
        kind = LostShardError if isinstance(answer, LostShardError) else ShardError
        what = answer if isinstance(answer, ShardError) else f"has failed: {answer!r}"
        raise kind(f"shard {shard} {what}")
    return answer


class Actors:
    """They end with this process."""

    _open = 0
    """How many use a Ray that was started or joined here."""

    def __init__(self, count: int, address: str | None) -> None:
        self.count, self._ray = count, _import_ray(is_local=address is None)
        self._uses_own_ray = Actors._open > 0 or not self._ray.is_initialized()
        if not self._ray.is_initialized():
            self._connect(address)
        Actors._open += self._uses_own_ray
        self._kind = self._ray.remote(
            num_cpus=_CPUS_A_SHARD,
            max_restarts=-1,
            scheduling_strategy="SPREAD",
            concurrency_groups={"pings": 1},
        )(ShardActor)
        self._actors = [self._kind.remote() for _ in range(count)]
        self._have_answered: set[int] = set()
        self._is_closed = False

    def call(self, method: str, args: dict[int, tuple[Any, ...]]) -> dict[int, Any]:
        """Call a method of `Shard` on these shards at once."""
        self._require_ray()
        requests = {
            shard: pickle.dumps((method, it), pickle.HIGHEST_PROTOCOL) for shard, it in args.items()
        }
        calls = {shard: self._actors[shard].call.remote(it) for shard, it in requests.items()}
        return {shard: self._answer(shard, call) for shard, call in calls.items()}

    def require_all(self) -> None:
        for shard in range(self.count):
            self._require(shard)

    def cpus(self) -> int:
        return int(self._ray.cluster_resources().get("CPU", 0))

    def run_tasks(self, function: Callable[..., None], arguments: list[tuple[Any, ...]]) -> None:
        """Each in a process of its own, on any node. These actors may be among the arguments."""
        task = self._ray.remote(num_cpus=_CPUS_A_TASK, scheduling_strategy="SPREAD")(function)
        try:
            self._ray.get([task.remote(*args) for args in arguments])
        except self._ray.exceptions.RayError as error:
            raise ShardError(
                f"a part of the work has failed: {getattr(error, 'cause', error)}"
            ) from error

    def close(self) -> None:
        self._is_closed = True
        for actor in self._actors if self._ray.is_initialized() else []:
            self._ray.kill(actor)
        Actors._open -= self._uses_own_ray
        if self._uses_own_ray and not Actors._open:
            self._ray.shutdown()

    def _connect(self, address: str | None) -> None:
        if address:
            _require_head(address)
        on_termination = signal.getsignal(signal.SIGTERM)
        local = {"include_dashboard": False} if address is None else {}
        try:
            self._ray.init(
                address or "local", log_to_driver=False, configure_logging=False, **local
            )
        except self._ray.exceptions.RayError as error:
            raise ConnectionError(f"cannot join Ray at {address}: {error}") from error
        finally:
            # Ray's own would end the process before it has stored anything.
            if threading.current_thread() is threading.main_thread():
                signal.signal(signal.SIGTERM, on_termination)

    def _answer(self, shard: int, call: Any) -> Any:
        errors = self._ray.exceptions
        while True:
            self._require_ray()
            try:
                return answer_of(shard, self._ray.get(call, timeout=SLOW_SECONDS))
            except errors.GetTimeoutError:
                self._require(shard)
            except errors.RayTaskError as error:
                raise ShardError(f"shard {shard} has failed: {error.cause!r}") from error
            except errors.RayError as error:
                raise ShardError(f"shard {shard} is missing") from error

    def _require_ray(self) -> None:
        """Any call to a Ray that was shut down would start a new one, on this machine."""
        if self._is_closed or not self._ray.is_initialized():
            raise LostShardError("the cluster is closed, or its Ray was shut down")

    def _require(self, shard: int) -> None:
        self._require_ray()
        ping = self._actors[shard].ping.options(concurrency_group="pings").remote()
        try:
            self._ray.get(ping, timeout=SILENT_SECONDS)
        except self._ray.exceptions.RayError as error:
            if getattr(error, "actor_init_failed", False):
                self._actors[shard] = self._kind.remote()  # Ray does not try such a one again.
                cause = str(error).strip().splitlines()[-1]
                raise LostShardError(
                    f"shard {shard} cannot start: every node needs this trustream ({cause})"
                ) from error
            hint = "" if shard in self._have_answered else _NO_PLACE
            raise ShardError(f"shard {shard} is missing{hint}") from error
        self._have_answered.add(shard)


def _require_head(address: str) -> None:
    """Ray itself would keep trying for many minutes."""
    if address == "auto":
        return
    host, _, port = address.rpartition(":")
    if not (host and port.isdecimal() and int(port) < 65_536) or "/" in host:
        raise ValueError(f"a Ray address is the head's HOST:PORT, or auto; not {address!r}")
    try:
        socket.create_connection((host.strip("[]"), int(port)), SILENT_SECONDS).close()
    except OSError as error:
        cause = error.strerror or error
        raise ConnectionError(f"cannot join Ray at {address}: {cause}") from error


def _import_ray(is_local: bool) -> Any:
    """Ray reads these settings as it is imported."""
    os.environ.setdefault("RAY_AUTH_MODE", "token")
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    if is_local:  # Despite its name, this keeps Ray on the loopback address on every system.
        os.environ.setdefault("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
    try:
        import ray
    except ModuleNotFoundError:
        raise ValueError("a cluster needs Ray: pip install 'trustream[ray]'") from None
    return ray
