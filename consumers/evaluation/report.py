"""Runs a plan. The report is what `--json` prints."""

from collections.abc import Iterator, Sequence

import numpy as np
from msgspec import Struct

from .contenders import Arena, Progress, silent
from .dataset import Dataset, counts_of
from .lists import TopN, top_n
from .paper import Paper, paper
from .plan import PROTOCOLS, SWEPT_SETTINGS, Plan
from .ratings import (
    HoldOutScores,
    PrequentialScores,
    SweepPoint,
    hold_out,
    prequential,
    sweep,
    with_setting,
)
from .shilling import Shilling, shilling
from .splits import Split, random_split

_PAPER_SEEDS = 10
_TARGETS = 10


class DataSummary(Struct):
    name: str
    ratings: int
    users: int
    items: int
    scale: tuple[float, float]
    order: str
    described_items: int
    trust_statements: int
    sampled_from: int | None


class Report(Struct, omit_defaults=True):
    data: DataSummary
    seed: int
    settings: dict[str, float | str]
    prequential: list[PrequentialScores] | None = None
    hold_out: list[HoldOutScores] | None = None
    top_n: TopN | None = None
    sweep: list[SweepPoint] | None = None
    shilling: Shilling | None = None
    paper: Paper | None = None


def evaluate(
    data: Dataset,
    plan: Plan,
    splits: Sequence[Split] = (),
    sample: int | None = None,
    progress: Progress = silent,
) -> Iterator[Report]:
    """Yields the report as it grows, after each protocol.

    Hold-outs use the `splits`, or else random ones. `sample` bounds the number of ratings.
    """
    part = data.sampled(sample, plan.seed) if sample else data
    arena = Arena(part, plan.settings, plan.seed, progress)
    _check_settings(arena, plan)
    if plan.holds_out and not splits:
        splits = [random_split(part.ratings, plan.test_share, seed) for seed in plan.seeds(1)]

    report = Report(_summary(part, len(data.ratings)), plan.seed, plan.settings)
    for protocol in sorted(set(plan.protocols), key=PROTOCOLS.index):
        methods = plan.methods_for(protocol)
        match protocol:
            case "prequential":
                report.prequential = prequential(arena, methods)
            case "hold-out":
                report.hold_out = hold_out(arena, methods, splits)
            case "top-n":
                report.top_n = top_n(arena, methods, plan.n, plan.relevant)
            case "sweep":
                report.sweep = []
                for setting, values in (plan.sweeps or dict.fromkeys(SWEPT_SETTINGS, ())).items():
                    report.sweep += sweep(arena, methods, splits, setting, values)
            case "shilling":
                report.shilling = shilling(arena, methods, plan.n, plan.repeats or _TARGETS)
            case "paper":
                report.paper = paper(arena, plan.seeds(_PAPER_SEEDS))
        yield report


def _check_settings(arena: Arena, plan: Plan) -> None:
    """A bad value must not wait for the work before it."""
    arena.new_model()
    for setting, values in plan.sweeps.items():
        for value in values:
            with_setting(arena, setting, value).new_model()
    if plan.relevant is not None:
        arena.data.scale.rating(plan.relevant)


def _summary(data: Dataset, all_ratings: int) -> DataSummary:
    ratings = data.ratings
    return DataSummary(
        data.name,
        len(ratings),
        int(np.count_nonzero(counts_of(ratings.users))),
        int(np.count_nonzero(counts_of(ratings.items))),
        (data.scale.low, data.scale.high),
        data.order,
        len({item.item for item in data.items}),
        len(data.trust),
        all_ratings if all_ratings > len(ratings) else None,
    )
