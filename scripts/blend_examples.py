"""Examples for fitting `itbcf-plus`, read with the product's own kernel.

Four data sets are too few to learn from as they are: a gate would recognise each and its heavy
users. So every run takes a random part of one, and changes its scale, its times and its protocol.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from trustream import Recommender
from trustream.consumers.evaluation.attacks import Attacker
from trustream.methods.blend.features import SIGNAL_COUNT, TERM_COUNT
from trustream.methods.blend.method import Blend, find_evidence
from trustream.methods.method import method_named
from trustream.state.reading.workspace import Workspace
from trustream.state.settings import UNIT
from trustream.stream.events import Event, Forget, Trust
from trustream.stream.replay import in_time_order
from trustream.stream.sources import read_source
from trustream.stream.table import IdColumn, RatingTable
from trustream.stream.values import DAY, Scale

EXAMPLE = np.dtype(
    [
        ("signals", "f4", SIGNAL_COUNT),
        ("terms", "f4", TERM_COUNT),
        *((name, "f4") for name in ("rating", "mean", "spread")),
    ]
)
"""`mean` and `spread` are in the units of the rating."""
Examples = NDArray[Any]

ROWS_A_RUN = 6_000
ATTACKS_A_RUN, ROWS_AN_ATTACK, MOST_ATTACKERS = 10, 20, 150
ATTACK_FILLERS = ("random", "average", "bandwagon")
MADE_UP_RUNS = 500
STEADY_SHARE = 0.01
DRIVE_BY_RUNS, DRIVE_BY_ITEMS = 0.3, 0.25


@dataclass(frozen=True)
class DataSet:
    ratings: RatingTable
    scale: Scale
    details: list[Event]
    """Items and trust statements."""


# Each data set's folder, and for each of its runs the most users that it takes.
RUNS = {
    "ml-latest-small": [700] * 56,
    "ml-1m-untimed": [1_500] * 20 + [7_000] * 12,
    "filmtrust": [1_600] * 10,
    "ciaodvd": [18_000] * 16,
}


def read_data_sets(folder: Path) -> Iterator[DataSet]:
    for name in RUNS:
        columns = "user,item,-,-,rating,timestamp" if name == "ciaodvd" else None
        source = read_source(folder / name, columns=columns)
        ratings = replace(source.ratings, timestamps=np.nan_to_num(source.ratings.timestamps))
        yield DataSet(ratings, source.scale, [*source.items, *source.trust])


def collect(data_sets: list[DataSet]) -> tuple[Examples, Examples, Examples]:
    """Rated pairs; and other pairs before, and after, a shilling attack on their item."""
    rng, real, before, after = np.random.default_rng(0), [], [], []
    for data, runs in zip(data_sets, RUNS.values(), strict=True):
        for number, most_users in enumerate(runs):
            run = Run(_variant(data, most_users, rng), rng)
            real.append(run.hold_out() if number % 2 else run.prequential())
            for clean, attacked in run.attacks() if number % 2 else ():
                before.append(clean)
                after.append(attacked)
    for _ in range(MADE_UP_RUNS):
        real.append(Run(made_up_world(rng), rng).hold_out())
    return np.concatenate(real), np.concatenate(before), np.concatenate(after)


def made_up_world(rng: Generator) -> DataSet:
    """A small world that is denser, and has clearer tastes, than any of the real data sets."""
    users, items = np.exp(rng.uniform(np.log(4), np.log(60), 2)).astype(int)
    tastes, steps = rng.integers(1, 5), rng.choice([1, 4, 9, 400])
    liking = rng.normal(size=(users, tastes)) @ rng.normal(size=(tastes, items)) / np.sqrt(tastes)
    for shape in ((users, 1), (1, items), (users, items)):
        liking += rng.normal(0, rng.uniform(0, 1), shape)
    share = np.clip(rng.uniform(0.4, 0.7) + liking * rng.uniform(0.15, 0.4), 0, 1)
    rated = rng.permutation(np.argwhere(rng.random(share.shape) < rng.uniform(0.5, 1.3))).T
    ratings, scale = 1 + 4 * np.rint(share[*rated] * steps) / steps, Scale(1, 5)
    table = RatingTable.of(*rated, ratings, np.zeros(len(ratings)), scale)
    return DataSet(table, scale, [])


def _variant(data: DataSet, most_users: int, rng: Generator) -> DataSet:
    table, scale = data.ratings, data.scale
    users, items = table.users.codes, table.items.codes
    user_share = min(most_users / len(table.users.names), 1) * min(rng.uniform(0.3, 1.4), 1)
    # Thinning the items evenly makes the data sparser, and dropping the rare ones denser.
    item_share, least = min(rng.uniform(0.15, 1.6), 1), rng.choice([0, 0, 3, 12])
    table = table[
        (rng.random(users.max() + 1) < user_share)[users]
        & (rng.random(items.max() + 1) < item_share)[items]
        & (np.bincount(items) >= least)[items]
    ]
    table = table[rng.permutation(len(table))]
    ratings, times = table.ratings, table.timestamps
    if rng.random() < 0.5:
        ratings, scale = np.ceil(ratings), Scale(np.ceil(scale.low), scale.high)
    # Some people give everything the same rating, whichever that is.
    is_steady = (rng.random(users.max() + 1) < STEADY_SHARE)[table.users.codes]
    steady = rng.choice(np.unique(ratings), users.max() + 1)[table.users.codes]
    times = rng.choice([times, times // DAY * DAY, 0 * times], p=[0.8, 0.1, 0.1])
    table = replace(table, ratings=np.where(is_steady, steady, ratings), timestamps=times)
    if rng.random() < DRIVE_BY_RUNS:
        table = _with_drive_by_raters(table, rng)
    return DataSet(table, scale, data.details if rng.random() < 0.6 else [])


def _with_drive_by_raters(table: RatingTable, rng: Generator) -> RatingTable:
    """Some items get many of their ratings from accounts that rate nothing else, as shops' do."""
    users, items = table.users, len(table.items.names)
    share = (rng.random(items) < DRIVE_BY_ITEMS) * rng.uniform(0.3, 1, items)
    rows = np.flatnonzero(rng.random(len(table)) < share[table.items.codes])
    codes = users.codes.copy()
    codes[rows] = len(users.names) + np.arange(len(rows))
    return replace(table, users=IdColumn(codes, [*users.names, *map("once-{}".format, rows)]))


class Run:
    """A fresh model to read examples from. `attacks` follows `hold_out`, which trains it."""

    def __init__(self, data: DataSet, rng: Generator) -> None:
        self.data, self.table, self.rng = data, data.ratings, rng
        # Without the guard, so that the gate also learns to doubt attacks that show no burst.
        self.model = Recommender(data.scale, "itbcf-plus-no-trust")
        self.model.ingest(data.details)

    def prequential(self) -> Examples:
        table, read = in_time_order(self.table), []
        asked = self._sample(table)
        asked[1:100] = True  # A model that has only just started.
        asked[0] = False
        columns = table.users, table.items, table.ratings.tolist(), table.timestamps.tolist()
        for user, item, rating, time, is_asked in zip(*columns, asked.tolist(), strict=True):
            if is_asked:
                read.append(self.model.state.read(_features, user, item, time))
            self.model.learn_one(user, item, rating, {"timestamp": time})
        return _labelled(read, table[asked])

    def hold_out(self) -> Examples:
        split = max(len(self.table) // 5, 1)
        test, self.table = self.table[:split], in_time_order(self.table[split:])
        self.model.ingest([self.table])
        test = test[self._sample(test)]
        if self.rng.random() < 0.35:  # The default query time.
            test = replace(test, timestamps=np.full(len(test), self.table.timestamps.max()))
        return self._ask(test)

    def attacks(self) -> Iterator[tuple[Examples, Examples]]:
        """Push one item after another with made-up users, and take them out again."""
        table, scale, rng = self.table, self.data.scale, self.rng
        users, attacker = np.unique(table.users.codes), Attacker(table, scale, rng)
        for target in rng.choice(np.flatnonzero(attacker.counts >= 5), ATTACKS_A_RUN):
            accounts = 1 + int(rng.uniform(0.05, 1) * min(len(users) / 10, MOST_ATTACKERS))
            fake = attacker.attack(rng.choice(ATTACK_FILLERS), target, scale.high, accounts, 0)
            asked = RatingTable(
                IdColumn(rng.choice(users, ROWS_AN_ATTACK), table.users.names),
                IdColumn(np.full(ROWS_AN_ATTACK, target, np.int32), table.items.names),
                np.zeros(ROWS_AN_ATTACK),
                np.full(ROWS_AN_ATTACK, table.timestamps.max()),
            )
            clean = self._ask(asked)
            self.model.ingest([fake])
            yield clean, self._ask(asked)
            self.model.ingest([Forget(user) for user in fake.users.names])

    def _sample(self, table: RatingTable) -> NDArray[np.bool_]:
        """Heavy users get less than their share, and the few who state trust get more."""
        counts = np.bincount(table.users.codes)
        odds = 1 / (counts[table.users.codes] + 3 * np.append(counts[counts > 1], 1).mean())
        trusters = {event.user for event in self.data.details if isinstance(event, Trust)}
        is_truster = np.array([user in trusters for user in table.users.names])
        odds[is_truster[table.users.codes]] *= 3
        return self.rng.random(len(table)) < odds * ROWS_A_RUN / odds.sum()

    def _ask(self, table: RatingTable) -> Examples:
        pairs = zip(table.users, table.items, table.timestamps.tolist(), strict=True)
        return _labelled([self.model.state.read(_features, *pair) for pair in pairs], table)


def _features(workspace: Workspace, user: str, item: str, time: float) -> NDArray[np.float64]:
    method = method_named(workspace, None)
    assert isinstance(method, Blend)
    evidence = method.evidence
    find_evidence(
        method.reader, evidence, workspace.profile(user), workspace.items.find(item), time
    )
    return np.concatenate([evidence.signals, evidence.terms, [evidence.mean, evidence.spread]])


def _labelled(read: list[NDArray[np.float64]], table: RatingTable) -> Examples:
    rows, examples = np.array(read), np.zeros(len(read), EXAMPLE)
    examples["signals"], examples["terms"] = rows[:, :SIGNAL_COUNT], rows[:, SIGNAL_COUNT:-2]
    examples["mean"], examples["spread"] = rows[:, -2:].T / UNIT
    examples["rating"] = table.ratings
    return examples
