"""A Ray cluster, started as the manual says, inside `run_isolated`."""

import os
import secrets
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from tests.support.namespaces import Network, is_isolated
from tests.support.serving import until
from trustream.cluster.layout import shard_folder

HEAD = f"{Network.ADDRESS}:6379"
_START = [sys.executable, "-u", "-m", "ray.scripts.scripts", "start", "--disable-usage-stats"]
_START += ["--object-store-memory=200000000"]


def start_head(cpus):
    """Makes the network and the token too. With no CPUs it takes no shards."""
    network = Network()
    os.environ |= {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex(32)}
    head = "--head", "--include-dashboard=false", f"--node-ip-address={Network.ADDRESS}"
    subprocess.run([*_START, *head, f"--num-cpus={cpus}"], check=True, stdout=subprocess.DEVNULL)
    return network


def start_worker(machine):
    worker = f"--address={HEAD}", f"--node-ip-address={machine.address}"
    machine.start(*_START, *worker, "--num-cpus=1", "--block")

    def has_joined():
        assert machine.is_running(), machine.log.read_text()
        return "Ray runtime started" in machine.log.read_text()

    until(has_joined, "a worker")


def process_of_shard(state, shard):
    """The id of the one that has the shard's folder open."""
    return until(lambda: _process_with(shard_folder(Path(state), shard) / "state.db"), "the shard")


def _process_with(file):
    assert is_isolated()  # So /proc has only the test's own processes.
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if any(link.resolve() == file for link in (process / "fd").iterdir()):
                return int(process.name)
    return None
