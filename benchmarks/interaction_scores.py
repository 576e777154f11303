"""Scores the default ranking, the simple rules and other peers on public interactions."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from trustream.consumers.evaluation.contenders import Arena
from trustream.consumers.evaluation.dataset import Dataset
from trustream.consumers.evaluation.listers import Lister, lister_named
from trustream.consumers.evaluation.lists import ListScores, Scoreboard, lists_of
from trustream.consumers.evaluation.simple_rules import without_idle_rules
from trustream.stream.source import Source
from trustream.stream.table import RatingTable
from trustream.stream.values import Scale

from .interaction_trials import BENCHMARKS, trial_of
from .special_rules import SPECIAL_RULES


def scores_on(
    data: Path,
    name: str,
    methods: Sequence[str],
    cases: int | None = None,
    settings: Mapping[str, Any] | None = None,
    skip_idle: bool = False,
) -> Iterator[tuple[int, ListScores]]:
    """The number of cases asked and each method's scores, on the benchmark of this name.

    `data` holds the data sets. `cases` replaces the size of the benchmark's sample, and 0 asks
    all. `settings` are arguments of `Recommender`, beside the benchmark's own. `skip_idle`
    leaves out the rules that would only repeat `popular`.
    """
    benchmark, trial = BENCHMARKS[name], trial_of(data, name)
    if most := benchmark.cases if cases is None else cases:
        trial = trial.sampled(most, seed=0)
    scale = Scale(1, 5)
    source = Source(name, RatingTable.of([], [], [], None, scale), scale, interactions=trial.train)
    arena = Arena(Dataset.of(source), {**benchmark.settings, **(settings or {})})
    board = Scoreboard.of(arena, trial, benchmark.n)
    for method in without_idle_rules(methods, trial) if skip_idle else methods:
        if method in SPECIAL_RULES:
            lister = Lister(SPECIAL_RULES[method](trial).listed)
        else:
            lister = lister_named(method, arena, trial)
        yield len(trial.cases), board.add(method, lists_of(lister, trial, benchmark.n))
