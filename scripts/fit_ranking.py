"""Fit the ranking's built-in weights, and write them to methods/lists/scoring/weights.json.

    python -m scripts.fit_ranking DATA_FOLDER [--leave-out [NAME ...]] [--cache FOLDER]

`ranking_lessons.py` says what they are fitted on. With --leave-out it writes nothing: it fits them
without the named data sets, or each third in turn, and reports what a default model then scores.
"""

import argparse
from collections.abc import Mapping, Sequence
from copy import deepcopy
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.interaction_scores import scores_on
from benchmarks.interaction_trials import BENCHMARKS
from trustream.consumers.evaluation.contenders import Arena
from trustream.consumers.evaluation.dataset import Dataset
from trustream.consumers.evaluation.lists import top_n
from trustream.methods.lists.scoring import weights
from trustream.methods.lists.scoring.examples import Examples
from trustream.methods.lists.scoring.training import Schedule, train
from trustream.methods.names import DEFAULT_METHOD
from trustream.stream.sources import read_source

from .ranking_lessons import LESSONS, training

LAYERS = 64, 32
SCHEDULE = Schedule(epochs=8, rate=0.007, pull=0.1, noise=0.12)
# Ratings with real times are scarce, as are events in no order, and sparse sets' hits.
TWICE = ("ml-latest-small", "gowalla", "amazon-beauty", "amazon-sports")
RATED = ("ml-latest-small", "ml-1m-untimed")
LEFT_OUT_CASES = 3_000
THIRDS = (
    ("taobao", "amazon-beauty", "ml-latest-small", "deskdrop"),
    ("gowalla", "tafeng", "diginetica", "amazon-sports"),
    ("online-retail", "citeulike-t", "ml-1m-sequences", "ml-1m-untimed", "yoochoose64"),
)


def examples_for(data: Path, name: str, cache: Path | None) -> Examples:
    kept = cache and cache / f"{name}.npz"
    if kept and kept.exists():
        return Examples(**np.load(kept))
    parts = [lesson(data) for lesson in LESSONS[name]]
    examples = Examples.joined([part.only(part.instructive()) for part in parts])
    training.cache_clear()
    print(f"{name}: {len(examples.sizes):,} cases", flush=True)
    if kept:
        np.savez(kept, **examples._asdict())
    return examples


def fitted(examples: Mapping[str, Examples]) -> weights.Weights:
    times = np.concatenate(
        [np.full(len(part.sizes), 1 + (name in TWICE)) for name, part in examples.items()]
    )
    cases = np.repeat(np.arange(len(times)), times)
    with threadpool_limits(1, "blas"):
        return train(Examples.joined(list(examples.values())), cases, LAYERS, SCHEDULE)


def default_scores(data: Path, folder: str) -> dict[str, float]:
    """The default's nDCG on each benchmark that reads this folder."""
    if folder in RATED:
        arena = Arena(Dataset.of(read_source(data / folder)))
        return {folder: top_n(arena, [DEFAULT_METHOD], 10).scores[0].ndcg}
    return {
        name: next(scores_on(data, name, [DEFAULT_METHOD], LEFT_OUT_CASES))[1].ndcg
        for name, benchmark in BENCHMARKS.items()
        if benchmark.folder == folder and "one-time" not in name and "no-text" not in name
    }


def use_as_built_in(new: weights.Weights) -> None:
    """For the models that this process goes on to make."""
    for part, values in zip(weights.built_in_weights(), new, strict=True):
        part[:] = values


def report_leaving_out(data: Path, examples: Mapping[str, Examples], names: Sequence[str]) -> None:
    shipped = deepcopy(weights.built_in_weights())
    with_them = {name: default_scores(data, name) for name in names}
    use_as_built_in(fitted({name: part for name, part in examples.items() if name not in names}))
    for name, with_it in with_them.items():
        for benchmark, score in default_scores(data, name).items():
            figures = f"{with_it[benchmark]:.4f} | {score:.4f} | {score / with_it[benchmark]:.0%}"
            print(f"| {benchmark} | {figures} |", flush=True)
    use_as_built_in(shipped)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder that holds the data sets")
    parser.add_argument("--leave-out", nargs="*", metavar="NAME", help="by default, each third")
    parser.add_argument("--cache", type=Path, help="keeps features; empty it if the stages change")
    given = parser.parse_args()
    examples = {name: examples_for(given.data, name, given.cache) for name in LESSONS}
    if given.leave_out is None:
        weights.BUILT_IN.write_text(weights.as_text(fitted(examples).to_json()))
    else:
        for names in [given.leave_out] if given.leave_out else THIRDS:
            report_leaving_out(given.data, examples, names)


if __name__ == "__main__":
    main()
