"""Examples for fitting `itbcf-plus`, read with the product's own kernel.

Four data sets are too few to learn from as they are: a gate would recognise each and its heavy
users. So every run takes a random part of one, and changes its scale, its times and its protocol.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from zlib import crc32

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from trustream import Recommender
from trustream.consumers.evaluation.shilling import ATTACKS, attack_profiles
from trustream.methods.blend.evidence import SIGNALS, TERMS, Evidence, gather
from trustream.stream.events import Event, Trust
from trustream.stream.replay import in_time_order
from trustream.stream.sources import read_source
from trustream.stream.table import IdColumn, RatingTable
from trustream.stream.values import DAY, Scale

EXAMPLE = np.dtype(
    [
        ("signals", "f4", SIGNALS),
        ("terms", "f4", len(TERMS)),
        *((name, "f4") for name in ("rating", "mean", "spread")),
        ("data_set", "u1"),
        ("user", "u4"),
    ]
)
"""`mean` and `spread` are in the units of the rating. `user` is a hash of the id."""
Examples = NDArray[Any]

ROWS_A_RUN = 6_000
ATTACKS_A_RUN, ROWS_AN_ATTACK, MOST_ATTACKERS = 10, 20, 150
MADE_UP_RUNS = 500
STEADY_SHARE = 0.01


@dataclass(frozen=True)
class DataSet:
    number: int
    ratings: RatingTable
    scale: Scale
    details: list[Event]
    """Items and trust statements."""


@dataclass(frozen=True)
class TrustForm:
    """The form of trust that weighs the user neighbours."""

    level: str | None
    epsilon: float = 0.45
    """As a share of the scale."""


# Each data set's folder, how many runs it gets, and the most users that a run takes.
RUNS = {
    "ml-latest-small": (56, 700),
    "ml-1m-untimed": (20, 1_500),
    "filmtrust": (10, 1_600),
    "ciaodvd": (16, 18_000),
}


def read_data_sets(folder: Path) -> Iterator[DataSet]:
    for number, name in enumerate(RUNS):
        columns = "user,item,-,-,rating,timestamp" if name == "ciaodvd" else None
        source = read_source(folder / name, columns=columns)
        ratings = replace(source.ratings, timestamps=np.nan_to_num(source.ratings.timestamps))
        yield DataSet(number, ratings, source.scale, [*source.items, *source.trust])


def collect(data_sets: list[DataSet], trust: TrustForm) -> tuple[Examples, Examples, Examples]:
    """Rated pairs; and other pairs before, and after, a shilling attack on their item."""
    rng, real, before, after = np.random.default_rng(0), [], [], []
    for data, (runs, most_users) in zip(data_sets, RUNS.values(), strict=True):
        for number in range(runs):
            run = Run(_variant(data, most_users, rng), trust, rng)
            real.append(run.hold_out() if number % 2 else run.prequential())
            for _ in range(ATTACKS_A_RUN * (number % 2)):
                clean, attacked = run.attack()
                before.append(clean)
                after.append(attacked)
    for _ in range(MADE_UP_RUNS):
        real.append(Run(made_up_world(rng), trust, rng).hold_out())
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
    return DataSet(len(RUNS), table, scale, [])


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
    return DataSet(data.number, table, scale, data.details if rng.random() < 0.6 else [])


class Run:
    """A fresh model to read examples from. `attack` follows `hold_out`, which trains it."""

    def __init__(self, data: DataSet, trust: TrustForm, rng: Generator) -> None:
        self.data, self.table, self.rng = data, data.ratings, rng
        epsilon = trust.epsilon * (data.scale.high - data.scale.low)
        self.model = Recommender(data.scale, epsilon=epsilon)
        self.model.ingest(data.details)
        self.state = self.model.state
        self.evidence, self.room = Evidence(self.state, trust.level), (0, 0)

    def prequential(self) -> Examples:
        table = in_time_order(self.table)
        columns, learned, examples = self.state.encode(table), 0, []
        asked = self._sample(table)
        asked[1:100] = True  # A model that has only just started.
        asked[0] = False
        for row in np.flatnonzero(asked):
            self.state.record(tuple(column[learned:row] for column in columns), 0)
            examples.append(self._read(columns[0][row], columns[1][row], columns[3][row]))
            learned = row
        return self._labelled(examples, table[asked])

    def hold_out(self) -> Examples:
        split = max(len(self.table) // 5, 1)
        test, self.table = self.table[:split], in_time_order(self.table[split:])
        self.model.ingest([self.table])
        test = test[self._sample(test)]
        if self.rng.random() < 0.35:  # The default query time.
            test = replace(test, timestamps=np.full(len(test), self.table.timestamps.max()))
        return self._ask(test)

    def attack(self) -> tuple[Examples, Examples]:
        """Push one item with made-up users, and take them out again."""
        table, rng = self.table, self.rng
        users, now = np.unique(table.users.codes), table.timestamps.max()
        target = rng.choice(np.flatnonzero(np.bincount(table.items.codes) >= 5))
        share = rng.uniform(0.005, 0.1) * min(MOST_ATTACKERS / (0.1 * len(users)), 1)
        profiles = attack_profiles(table, self.data.scale, rng.choice(ATTACKS), share, target, rng)
        asked = RatingTable(
            IdColumn(rng.choice(users, ROWS_AN_ATTACK), table.users.names),
            IdColumn(np.full(ROWS_AN_ATTACK, target, np.int32), table.items.names),
            np.zeros(ROWS_AN_ATTACK),
            np.full(ROWS_AN_ATTACK, now),
        )
        clean = self._ask(asked)
        # The ids repeat from attack to attack, and a forgotten user's earlier times are barred.
        self.model.learn_many(profiles.users, profiles.items, profiles.ratings)
        attacked = self._ask(asked)
        for attacker in profiles.users.names:
            self.model.forget_user(attacker)
        return clean, attacked

    def _sample(self, table: RatingTable) -> NDArray[np.bool_]:
        """Heavy users get less than their share, and the few who state trust get more."""
        counts = np.bincount(table.users.codes)
        odds = 1 / (counts[table.users.codes] + 3 * counts[counts > 0].mean())
        trusters = {event.user for event in self.data.details if isinstance(event, Trust)}
        is_truster = np.array([user in trusters for user in table.users.names])
        odds[is_truster[table.users.codes]] *= 3
        return self.rng.random(len(table)) < odds * ROWS_A_RUN / odds.sum()

    def _ask(self, table: RatingTable) -> Examples:
        users, items, _, times = self.state.encode(table)
        return self._labelled(list(map(self._read, users, items, times)), table)

    def _read(self, user: int, item: int, time: float) -> NDArray[np.float64]:
        state, evidence = self.state, self.evidence
        state.settle()
        if self.room != state.room:
            self.room = state.room
            evidence.fit(*state.room)
            evidence.tfidf.prepare()
        gather(evidence, int(user), int(item), float(time))
        return np.concatenate([evidence.signals, evidence.terms, [evidence.mean, evidence.spread]])

    def _labelled(self, read: list[NDArray[np.float64]], table: RatingTable) -> Examples:
        rows, examples = np.array(read), np.zeros(len(read), EXAMPLE)
        examples["signals"], examples["terms"] = rows[:, :SIGNALS], rows[:, SIGNALS:-2]
        examples["mean"], examples["spread"] = rows[:, -2:].T / 100
        examples["rating"], examples["data_set"] = table.ratings, self.data.number
        examples["user"] = [crc32(user.encode()) for user in table.users]
        return examples
