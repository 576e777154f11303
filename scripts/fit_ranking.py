"""Fit the default ranking's constants, and write them to methods/lists/ranking/constants.json.

    python -m scripts.fit_ranking DATA_FOLDER [--leave-out] [--cache FOLDER]

It never reads MovieLens 100K. From every other data set it first drops the test cases on which
accuracy is reported, and then holds out cases of the same kind from what is left.
With --leave-out it writes nothing, and reports what each data set loses if the fit goes without it.
"""

import argparse
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.interaction_trials import BENCHMARKS, MINUTE, trial_of
from trustream import Recommender
from trustream.consumers.evaluation.dataset import Dataset
from trustream.consumers.evaluation.lists import relevant_items
from trustream.consumers.evaluation.splits import last_fifth
from trustream.consumers.evaluation.trials import Splitter, Trial
from trustream.methods.lists.asking import Asker
from trustream.methods.lists.ranking.constants import DEFAULTS, as_text, default_constants
from trustream.methods.lists.ranking.examples import Case, examples_of
from trustream.methods.lists.ranking.fitting import Examples, fit, gains
from trustream.methods.lists.recommendations import profile_for
from trustream.state.reading.workspace import Workspace, query_time
from trustream.stream.sources import read_source
from trustream.stream.table import InteractionTable, RatingTable, Table
from trustream.stream.values import Scale

Ask = tuple[Asker, float, set[str]]
"""Whom for, when, and the right answers."""
Lesson = Callable[[Path], Examples]

HELD_OUT_SESSIONS, HELD_OUT_UNORDERED = 0.08, 0.17
PAGE_SIZES, SECONDS_A_PAGE = (1, 3, 2, 5), 30
MOVIELENS_CASES, LEFT_OUT_CASES = 300, 3_000
# Real ratings with real times are scarce, and so are large sets of events in no order.
TWICE = ("ml-latest-small", "gowalla")


def examples_after(train: Table, scale: Scale, asks: list[Ask], most: int) -> Examples:
    def cases(workspace: Workspace) -> Iterator[Case]:
        for place in np.random.default_rng(0).permutation(len(asks)):
            asker, time, wanted = asks[place]
            time = query_time(workspace, time)
            yield Case(profile_for(workspace, asker, time), time, asker.repeats, wanted)

    model = Recommender(scale)
    model.ingest([train])
    return model.state.read(lambda workspace: examples_of(workspace, cases(workspace), most))


def of_trial(trial: Trial, most: int) -> Examples:
    asks = []
    for question, wanted, _ in trial.cases:
        session = [] if question.user else [(item, "view") for item in question.history]
        asker = Asker(question.user, {}, session, trial.allows_seen)
        asks.append((asker, np.nan if question.at is None else question.at, wanted))
    return examples_after(trial.train, Scale(1, 5), asks, most)


def splitter(events: InteractionTable, seen: bool) -> Splitter:
    return Splitter(events, np.ones(len(events), np.bool_), seen)


def timed(trial: Trial, time: float) -> Trial:
    """With one time for all events; or with none, which leaves only their order."""
    cases = [case._replace(question=case.question._replace(at=None)) for case in trial.cases]
    train = replace(trial.train, timestamps=np.full(len(trial.train), time))
    return replace(trial, train=train, cases=cases)


def training(folder: Path) -> Splitter:
    """A benchmark without its test."""
    trial = BENCHMARKS[folder.name].trial(folder)
    return splitter(trial.train, trial.allows_seen)


def sequences(most: int, folder: Path, untimed: bool = False) -> Examples:
    trial = training(folder).next_item()
    return of_trial(timed(trial, np.nan) if untimed else trial, most)


def sessions(most: int, folder: Path) -> Examples:
    return of_trial(training(folder).session(HELD_OUT_SESSIONS), most)


def unordered(most: int, time: float, seed: int, folder: Path) -> Examples:
    events = training(folder).events if folder.name in BENCHMARKS else plays(folder)
    return of_trial(timed(splitter(events, False).unordered(HELD_OUT_UNORDERED, seed), time), most)


def plays(folder: Path) -> InteractionTable:
    return read_source(folder / "user_artists.dat.gz", columns="count=weight").interactions


def baskets(most: int, depth: int, folder: Path) -> Examples:
    trial = training(folder).next_basket()
    for _ in range(depth - 1):
        trial = splitter(trial.train, True).next_basket()
    return of_trial(trial, most)


def of_ratings(ratings: RatingTable, scale: Scale, fifths: int, most: int) -> Examples:
    """Holds out each user's last fifth, so many times over."""
    for _ in range(fifths):
        split = last_fifth(ratings)
        assert split
        ratings = split.train
    last_time = np.full(len(ratings.users.names), np.nan)
    np.fmax.at(last_time, ratings.users.codes, ratings.timestamps)
    liked = relevant_items(split, scale.low + 0.75 * (scale.high - scale.low))
    asks = [
        (Asker(ratings.users.names[user], {}, [], False), float(last_time[user]), wanted)
        for user, wanted in liked.items()
    ]
    return examples_after(ratings, scale, asks, most)


def rated(most: int, fifths: int, folder: Path, columns: str | None = None) -> Examples:
    """The last fifth is the test, so the fit's cases come from those before it."""
    data = Dataset.of(read_source(folder, columns=columns))
    return of_ratings(data.ratings, data.scale, 1 + fifths, most)


def movielens_in_order(parts: int, part: int, fifths: int, folder: Path) -> Examples:
    """A part of MovieLens 1M's users, so that the fit meets communities of several sizes."""
    both = rated_in_order(folder).filter(pl.col("user").cast(int) % parts == part)
    # People rate a page of films at a time, so pages of several sizes share a time.
    times = both["time"] // (MINUTE * PAGE_SIZES[part % len(PAGE_SIZES)]) * SECONDS_A_PAGE
    table = RatingTable.of(both["user"], both["item"], both["rating"], times, Scale(1, 5))
    return of_ratings(table, Scale(1, 5), fifths, MOVIELENS_CASES)


@cache
def rated_in_order(folder: Path) -> pl.DataFrame:
    """The ratings of one copy of MovieLens 1M, with the times of the other. Its test has none."""
    rated = read_source(folder.with_name("ml-1m-untimed")).ratings
    ratings = pl.DataFrame(
        {"user": rated.users.codes, "item": rated.items.codes, "rating": rated.ratings}
    ).filter(pl.len().over("item") >= 5)
    trial = BENCHMARKS[folder.name].trial(folder)
    rows = [*zip(trial.train.users, trial.train.items, trial.train.timestamps, strict=True)]
    rows += [(question.user, *wanted, None) for question, wanted, _ in trial.cases]
    order = pl.DataFrame(rows, ["user", "item", "time"], orient="row")
    both = matched(order).join(matched(ratings), ["user_key", "item_key"])
    return both.drop_nulls().sort("time", "user")


def matched(pairs: pl.DataFrame) -> pl.DataFrame:
    """The copies number users and items differently, so each gets a key from its neighbours'."""
    pairs = pairs.with_columns(user_key=pl.lit(1, pl.UInt64))
    for own, other in 3 * [("item", "user"), ("user", "item")]:
        key = (pl.col(f"{other}_key").hash() // 2**20).sum().over(own)
        pairs = pairs.with_columns(key.alias(f"{own}_key"))
    return pairs


LESSONS: dict[str, list[Lesson]] = {
    "amazon-beauty": [partial(sequences, 16_000), partial(sequences, 4_000, untimed=True)],
    "amazon-sports": [partial(sequences, 16_000), partial(sequences, 4_000, untimed=True)],
    "ml-1m-sequences": [
        partial(sequences, 6_040),
        partial(sequences, 1_500, untimed=True),
        *(partial(movielens_in_order, 4, part, 1) for part in range(4)),
        *(partial(movielens_in_order, 7, part, 2) for part in range(7)),
    ],
    "diginetica": [partial(sessions, 12_000)],
    "yoochoose64": [partial(sessions, 7_000)],
    "gowalla": [partial(unordered, 10_000, 0.0, 0), partial(unordered, 10_000, np.nan, 1)],
    "lastfm-plays": [partial(unordered, 600, 0.0, 0), partial(unordered, 600, np.nan, 1)],
    "online-retail": [partial(baskets, 2_000, depth) for depth in (1, 2)],
    "ml-latest-small": [partial(rated, 700, fifths) for fifths in (1, 2, 3, 4, 5)],
    "ml-1m-untimed": [partial(rated, 2_500, 1)],
    "filmtrust": [partial(rated, 800, 1)],
    "ciaodvd": [partial(rated, 2_500, 1, columns="user,item,-,-,rating,timestamp")],
}


def examples_for(folder: Path, store: Path | None) -> Examples:
    kept = store and store / f"{folder.name}.npz"
    if kept and kept.exists():
        return Examples(**np.load(kept))
    examples = Examples.joined([lesson(folder).instructive() for lesson in LESSONS[folder.name]])
    print(f"{folder.name}: {len(examples.wanted):,} cases", flush=True)
    if kept:
        np.savez(kept, **examples._asdict())
    return examples


def report_leaving_out(data: Path, examples: dict[str, Examples]) -> None:
    whole = default_constants()
    for name in BENCHMARKS.keys() & examples.keys():
        without = fit(Examples.joined([part for one, part in examples.items() if one != name]))
        test = of_trial(trial_of(data, name), LEFT_OUT_CASES)
        scores = (f"{gains(constants, test).mean():.4f}" for constants in (whole, without))
        print(f"{name}: nDCG@10 with it and without it", *scores, flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder that holds the data sets")
    parser.add_argument("--leave-out", action="store_true", help="leave out each data set in turn")
    parser.add_argument("--cache", type=Path, help="keeps features; empty it if the search changes")
    given = parser.parse_args()
    examples = {name: examples_for(given.data / name, given.cache) for name in LESSONS}
    examples |= {name: Examples.joined(2 * [examples[name]]) for name in TWICE}
    if given.leave_out:
        report_leaving_out(given.data, examples)
    else:
        DEFAULTS.write_text(as_text(fit(Examples.joined(list(examples.values()))).to_json()))


if __name__ == "__main__":
    main()
