import os
import re
import signal
import subprocess
import sys

import httpx
import pytest

from tests.support.serving import PATIENCE, until

DEMO = [sys.executable, "-m", "trustream", "demo", "--port", "0"]


def test_outside_a_terminal_it_shows_everything_and_ends(tmp_path):
    env = os.environ | {"TMPDIR": str(tmp_path)}
    run = subprocess.run(DEMO, capture_output=True, text=True, cwd=tmp_path, env=env, check=True)
    assert "Generated data" in run.stdout
    own, baseline = re.findall(r"ratings +\S+ ([\d.]+) +item's mean ([\d.]+)", run.stdout)[-1]
    assert float(own) < float(baseline)
    assert re.search(r"Top 10 for user .*\n10 .*Users who had a say", run.stdout, re.DOTALL)
    assert list(tmp_path.iterdir()) == []


def test_in_a_terminal_it_serves_a_file_until_ctrl_c(tmp_path):
    ratings = tmp_path / "mine.csv"
    ratings.write_text("user,item,rating\nann,x,9\nann,y,2\nbob,x,8\nbob,y,1\nbob,z,10\n")
    screen, terminal = os.openpty()
    process = subprocess.Popen([*DEMO, ratings], stdout=terminal)
    os.close(terminal)
    try:
        with os.fdopen(screen) as output:
            url = next(line for line in output if "Ctrl-C" in line).split()[1].partition("/#")[0]
            with httpx.Client(base_url=url, trust_env=False) as client:
                until(lambda: client.get("/v1/activity").json()["samples"])
                status = client.get("/v1/status").json()
            assert (status["ratings"], status["label"], status["scale"][1]) == (5, "mine.csv", 10)
            process.send_signal(signal.SIGINT)
            assert process.wait(PATIENCE) == 0
    finally:
        process.kill()


@pytest.mark.slow
def test_the_shop_shows_lists_that_beat_popularity():
    shown = subprocess.check_output([*DEMO, "--shop"], text=True)
    own, popular = re.findall(r"interactions +trustream ([\d.]+)% +popular ([\d.]+)%", shown)[-1]
    assert float(own) > float(popular)
    assert re.search(r"Actions: view .* purchase .*Top 10 for user .*\n10 ", shown, re.DOTALL)
