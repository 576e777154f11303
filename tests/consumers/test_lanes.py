"""A lane answers every job, however brief and long ones follow each other."""

import asyncio
import random
import threading
import time
from functools import partial

import pytest

from tests.support.serving import PATIENCE
from trustream.consumers.http import lanes


def on_a_lane(threads, use):
    lane = lanes.Lane("jobs", threads, queue=1_000)
    try:
        asyncio.run(asyncio.wait_for(use(lane), PATIENCE))
    finally:
        lane.close()
    assert lane.unfinished == 0


@pytest.mark.parametrize("threads", [1, 2, 5])
def test_every_job_gets_its_own_outcome(threads):
    def job(number, seconds):
        if seconds:
            time.sleep(seconds)
        return number

    async def ask_in_turn(lane, chance):
        for number in range(200):
            seconds = chance.choice([0] * 9 + [0.0004])
            assert await lane.run(partial(job, number, seconds)) == number

    async def use(lane):
        await asyncio.gather(*(ask_in_turn(lane, random.Random(seed)) for seed in range(6)))

    on_a_lane(threads, use)


def test_a_job_that_sticks_after_brief_ones_holds_up_none_before_or_behind_it(monkeypatch):
    monkeypatch.setattr(lanes, "BRIEF_SECONDS", 0.1)
    let_go = threading.Event()

    async def use(lane):
        await lane.run(int)
        before, stuck, behind = lane.run(int), lane.run(let_go.wait), lane.run(int)
        await asyncio.gather(before, behind)
        assert not stuck.done()
        let_go.set()
        await stuck

    on_a_lane(2, use)


def test_brief_jobs_share_one_thread(monkeypatch):
    monkeypatch.setattr(lanes, "BRIEF_SECONDS", PATIENCE)

    async def use(lane):
        await lane.run(int)
        assert len(set(await asyncio.gather(*map(lane.run, [threading.get_ident] * 50)))) == 1

    on_a_lane(4, use)
