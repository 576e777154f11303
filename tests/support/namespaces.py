"""Networks of a test's own. Ray listens on every address that it finds, so it runs only in these.

`run_isolated` gives a command a network with nothing but loopback, and ends all that it started.
Inside, `Network` adds machines. The host's network is never changed.
"""

import functools
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.conftest import unavailable
from tests.support.serving import until
from trustream.state.compile.cache import cache_folder

ROOT = Path(__file__).parents[2]
# When the first process of such a namespace ends, all the others are killed.
_OWN_PROCESSES = ["unshare", "--pid", "--fork", "--kill-child", "--mount-proc"]
_ISOLATED = ["setpriv", "--pdeathsig=KILL", *_OWN_PROCESSES, "--net"]
_ISOLATED += ["--map-root-user"] if os.getuid() else []
# The shell stays, to collect the orphans.
_WITH_LOOPBACK = ["sh", "-c", 'ip link set lo up && "$@"; exit $?', "sh"]
# Ray's nodes would take each other's sockets.
_WITH_OWN_DISK = ["sh", "-c", 'mount -t tmpfs none "$RAY_TMPDIR/ray" && "$@"; exit $?', "sh"]
_MARK = "TRUSTREAM_TEST_NETWORK"


def _network_of(process):
    return str(Path(f"/proc/{process}/ns/net").readlink())


def is_isolated():
    return _MARK in os.environ and os.environ[_MARK] != _network_of("self")


def can_isolate():
    if not all(map(shutil.which, ["setpriv", "unshare", "nsenter", "ip", "ss"])):
        return False
    return not subprocess.run([*_ISOLATED, *_WITH_LOOPBACK, "true"], capture_output=True).returncode


def fetch_kafka():
    """Call it before isolating a broker, which could not download its jars."""
    scripts = ROOT / "scripts"
    version = re.search("^version=(.+)", (scripts / "kafka-broker").read_text(), re.MULTILINE)[1]
    wanted = f"kafka-{version}", f"org.apache.kafka:kafka_2.13:{version}"
    subprocess.run([scripts / "fetch-jars", *wanted], check=True, stdout=subprocess.DEVNULL)


def run_isolated(*command, **options):
    """Ray's token and logs go to a temporary home. The caches of kernels and jars stay in use."""
    # A short path, since those of Ray's sockets may have only 107 bytes.
    with tempfile.TemporaryDirectory(dir="/tmp") as home:
        env = {name: value for name, value in os.environ.items() if not name.startswith("RAY_")}
        env |= dict.fromkeys(["HOME", "TMPDIR", "RAY_TMPDIR"], home) | {
            _MARK: _network_of("self"),
            "NUMBA_CACHE_DIR": str(cache_folder()),
            "XDG_CACHE_HOME": env.get("XDG_CACHE_HOME", str(Path.home() / ".cache")),
            "RAY_USAGE_STATS_ENABLED": "0",
        }
        return subprocess.run([*_ISOLATED, *_WITH_LOOPBACK, *command], env=env, **options)


def isolated(test):
    """Runs the test in a second pytest, through `run_isolated`. Its fixtures run in both."""

    @functools.wraps(test)
    def run(*arguments, **fixtures):
        if is_isolated():
            test(*arguments, **fixtures)
            return
        if not can_isolate():
            unavailable("Ray's tests need iproute2, and the right to make network namespaces")
        name = os.environ["PYTEST_CURRENT_TEST"].removesuffix(" (call)")
        pytest = sys.executable, "-m", "pytest", "-q", "-rP", "-p", "no:cacheprovider"
        assert run_isolated(*pytest, name, cwd=ROOT, timeout=1_800).returncode == 0

    return run


def ip(words, machine=None):
    assert is_isolated()
    subprocess.run([*(machine.enter if machine else []), "ip", *words.split()], check=True)


class Network:
    """A bridge, on which this process has `ADDRESS`. Its default route leads nowhere."""

    ADDRESS = "10.0.0.1"

    def __init__(self):
        self.machines = []
        # Without an address of its own, a bridge would take that of one machine after another.
        ip("link add name bridge0 address 02:00:00:00:00:01 up type bridge")
        ip(f"address add {self.ADDRESS}/24 dev bridge0")
        ip("route add default via 10.0.0.254")

    def add_machine(self):
        self.machines.append(Machine(len(self.machines) + 2))
        return self.machines[-1]


class Machine:
    """Another namespace on the bridge. It shares the files, as over a network file system."""

    def __init__(self, number):
        self.address, self._cable = f"10.0.0.{number}", f"cable{number}"
        self._holder, self._running = subprocess.Popen(["unshare", "--net", "sleep", "inf"]), None
        self.log, holder = Path.home() / f"machine{number}.log", self._holder.pid
        until(lambda: _network_of(holder) != _network_of("self"), "a new namespace")
        self.enter = ["nsenter", f"--net=/proc/{holder}/ns/net"]
        ip(f"link add name {self._cable} up master bridge0 type veth peer name eth0 netns {holder}")
        ip(f"address add {self.address}/24 dev eth0", self)
        ip("link set lo up", self)
        ip("link set eth0 up", self)
        ip("route add default via 10.0.0.254", self)

    def start(self, *command):
        """What it prints goes to `log`."""
        command = [*self.enter, *_OWN_PROCESSES, *_WITH_OWN_DISK, *command]
        with self.log.open("w") as log:
            self._running = subprocess.Popen(command, stdout=log, stderr=log)

    def is_running(self):
        return self._running.poll() is None

    def kill(self):
        """Every process at once."""
        self._running.kill()
        self._running.wait()

    def cut_off(self):
        """Its packets vanish, and neither side is told."""
        ip(f"link set {self._cable} nomaster")

    def reconnect(self):
        ip(f"link set {self._cable} master bridge0")

    def has(self, process):
        return _network_of(process) == _network_of(self._holder.pid)
