"""Scores the default ranking, before and after `tune`, and its peers on public interactions."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from trustream.consumers.evaluation.contenders import Arena
from trustream.consumers.evaluation.dataset import Dataset
from trustream.consumers.evaluation.listers import asking, lister_named
from trustream.consumers.evaluation.lists import ListScores, Scoreboard, lists_of
from trustream.methods.names import DEFAULT_METHOD
from trustream.methods.tuning import UntimedError
from trustream.stream.source import Source
from trustream.stream.table import RatingTable
from trustream.stream.values import Scale

from .interaction_trials import BENCHMARKS

TUNED = "tuned"


def scores_on(
    folder: Path, methods: Sequence[str], cases: int | None = None
) -> Iterator[tuple[int, ListScores]]:
    """The number of cases asked and each method's scores, for the data set in this folder."""
    benchmark = BENCHMARKS[folder.name]
    trial = benchmark.trial(folder)
    trial = trial.sampled(cases, seed=0) if cases else trial
    scale = Scale(1, 5)
    no_ratings = RatingTable.of([], [], [], None, scale)
    arena = Arena(Dataset.of(Source(folder.name, no_ratings, scale, interactions=trial.train)))
    board = Scoreboard.of(arena, trial, benchmark.n)
    for name in methods:
        if name == TUNED:
            model = arena.taught(arena.new_model(DEFAULT_METHOD), trial.train)
            with suppress(UntimedError):  # The defaults then stand.
                model.tune()
            lister = asking(model, trial.allows_seen)
        else:
            lister = lister_named(name, arena, trial)
        yield len(trial.cases), board.add(name, lists_of(lister, trial, benchmark.n))
