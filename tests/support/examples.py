"""Follows a page of the manual as its reader would, in one shell."""

import os
import re
import shlex
import signal
import subprocess
import sys
from contextlib import AbstractContextManager
from functools import partial
from itertools import count, groupby
from pathlib import Path
from typing import NamedTuple

from tests.support.serving import until

ROOT = Path(__file__).parents[2]
GUIDES = ROOT / "docs" / "guides"


class Block(NamedTuple):
    language: str
    text: str


def blocks_in(page, ports=None):
    """Its fenced blocks. `ports` maps the page's port numbers to those to use."""
    text = page.read_text("utf-8")
    text = re.sub(r"\b\d{4}\b", lambda port: str((ports or {}).get(int(port[0]), port[0])), text)
    return [Block(*found) for found in re.findall(r"^```(\w*)\n(.*?)^```", text, re.S | re.M)]


class Shell(AbstractContextManager):
    """Keeps variables, functions and jobs between blocks. Leaving it kills what still runs."""

    def __init__(self, folder):
        self._folder, self._numbers = Path(folder), count()
        self._bash = subprocess.Popen(
            ["bash", "-Eu", "-o", "pipefail"],
            cwd=folder,
            env=os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )

    def __exit__(self, *_):
        os.killpg(self._bash.pid, signal.SIGKILL)
        self._bash.communicate()

    def run(self, commands):
        """What they print, or None if any of them fails."""
        script = self._folder / f".block-{next(self._numbers)}"
        script.write_text(commands, "utf-8")
        quoted = shlex.quote(str(script))
        line = f"failed=; trap failed=1 ERR; . {quoted} </dev/null >{quoted}.out; echo $failed"
        print(line, file=self._bash.stdin, flush=True)
        has_succeeded = self._bash.stdout.readline() == "\n"
        output = script.with_suffix(".out").read_text("utf-8")
        print(commands, output, sep="")
        return output if has_succeeded else None

    def shows(self, commands, shown):
        output = self.run(commands) or ""
        return all(line in output for line in shown.splitlines())


def follow(blocks, folder):
    """Run the blocks, of which neighbours in Python are one program.

    A text block is what the commands before it print. They are repeated until they do, since a
    service may still be catching up.
    """
    steps = _steps(blocks)
    assert steps
    with Shell(folder) as shell:
        for commands, shown in steps:
            if shown:
                until(partial(shell.shows, commands, shown), shown)
            else:
                assert shell.run(commands) is not None, commands


def _steps(blocks):
    steps = []
    for language, neighbours in groupby(blocks, lambda block: block.language):
        texts = [block.text for block in neighbours]
        if language == "text":
            steps[-1] = steps[-1][0], "".join(texts)
        elif language == "python":
            steps.append((f"python - <<'PROGRAM'\n{''.join(texts)}PROGRAM\n", None))
        else:
            assert language == "sh", f"nothing runs a block of {language!r}"
            steps += [(text, None) for text in texts]
    return steps
