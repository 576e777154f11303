"""The order and pace of a replay, on a clock that the test moves."""

import pytest

from trustream.stream.events import Delete, Item, Rating
from trustream.stream.replay import TICK, batches, each_event, in_time_order
from trustream.stream.source import Source
from trustream.stream.table import RatingTable
from trustream.stream.values import Scale

SCALE = Scale(1, 5)


def source_of(times, others=()):
    count = len(times)
    table = RatingTable.of(["a"] * count, list(range(count)), [3] * count, times, SCALE)
    return Source("test", table, SCALE, list(others))


class Clock:
    """Oversleeps every time, as a busy machine does."""

    LATE = 0.003
    now = 1000.0

    def sleep(self, seconds):
        self.now += seconds + self.LATE


def arrivals(source, work=0.0, **pace):
    clock, times = Clock(), []
    for batch in batches(source, clock=lambda: clock.now, sleep=clock.sleep, **pace):
        times += [clock.now - Clock.now for _ in each_event(batch)]
        clock.now += work
    return times


@pytest.mark.parametrize("size", [1, 2, 100])
def test_events_come_in_time_order_and_ties_in_file_order(size):
    others = [(0, Item("0", "Title")), (1, Delete("a", "0")), (4, Delete("a", "1", 10))]
    source = source_of([30, 10, None, 20], others)
    assert [event for batch in batches(source, size=size) for event in each_event(batch)] == [
        Item("0", "Title", timestamp=10),
        Rating("a", "1", 3, 10),
        Delete("a", "1", 10),
        Rating("a", "3", 3, 20),
        Rating("a", "0", 3, 30),
        Delete("a", "0", 30),
        Rating("a", "2", 3, 30),
    ]
    assert list(in_time_order(source.ratings).items) == ["1", "3", "0", "2"]


def test_a_file_with_no_times_keeps_its_order_and_gets_none():
    (batch,) = batches(source_of([None] * 50))
    assert list(each_event(batch)) == [Rating("a", str(n), 3) for n in range(50)]


@pytest.mark.parametrize("pace", [{"rate": 100}, {"speed": 6000}])
@pytest.mark.parametrize("work", [0, 0.004, 0.05])
def test_no_event_is_early_and_delays_do_not_add_up(pace, work):
    times = arrivals(source_of([60 * n for n in range(3000)]), work, **pace)
    delays = [time - n / 100 for n, time in enumerate(times)]
    assert len(delays) == 3000
    assert -1e-9 < min(delays) <= max(delays) < work + TICK + Clock.LATE + 1e-9


def test_speed_keeps_uneven_gaps():
    assert arrivals(source_of([0, 10, 10, 5000]), speed=10) == pytest.approx(
        [0, 1, 1, 500], abs=0.01
    )


def test_a_sleep_that_returns_true_ends_the_replay():
    assert len(list(batches(source_of([0, 3600]), speed=1, sleep=lambda seconds: True))) == 1


@pytest.mark.parametrize(
    ("pace", "message"),
    [
        ({"speed": 1}, "no timestamps"),
        ({"speed": 1, "rate": 1}, "not both"),
        ({"rate": 0}, "above 0"),
        ({"speed": float("nan")}, "above 0"),
    ],
)
def test_a_pace_that_cannot_be_kept_is_refused_at_once(pace, message):
    with pytest.raises(ValueError, match=message):
        batches(source_of([None]), **pace)
