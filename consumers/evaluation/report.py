"""Runs a plan. The report is what `--json` prints."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import compress
from typing import Any

from msgspec import Struct

from ...methods.recommender import Recommender
from ...stream.table import IdColumn
from .contenders import Arena, Progress, silent
from .dataset import Dataset, counts_of
from .inputs import Inputs
from .lists import TopN, TrialScores
from .own_model import OwnModel
from .paper import Paper
from .plan import QUICK_CASES, Plan
from .protocols import Schedule
from .ratings import HoldOutScores, PrequentialScores, SweepPoint
from .shilling import Shilling

QUICK_SAMPLE = 120_000


class DataSummary(Struct):
    name: str
    ratings: int
    interactions: int
    users: int
    items: int
    scale: tuple[float, float]
    order: str
    described_items: int
    trust_statements: int
    sampled_from: int | None
    """The number of ratings and interactions before users were sampled."""


class Report(Struct, omit_defaults=True):
    data: DataSummary
    seed: int
    settings: dict[str, Any]
    left_out: dict[str, str] = {}
    """The usual protocols that the data cannot support, each with what it needs."""
    prequential: list[PrequentialScores] | None = None
    hold_out: list[HoldOutScores] | None = None
    top_n: TopN | None = None
    sweep: list[SweepPoint] | None = None
    shilling: Shilling | None = None
    paper: Paper | None = None
    next_item: TrialScores | None = None
    session: TrialScores | None = None
    next_basket: TrialScores | None = None
    time_split: TrialScores | None = None
    unordered: TrialScores | None = None
    replay: TrialScores | None = None

    def found(self, protocol: str) -> Any:
        return getattr(self, _field_of(protocol))


def growing_report(inputs: Inputs, plan: Plan, progress: Progress = silent) -> Iterator[Report]:
    """Yields the report after each protocol. Whatever would be refused is, before any runs."""
    data = inputs.data
    if not (plan.named_protocols or inputs.has_test):
        if plan.sample is None and not inputs.splits and len(data.ratings) > QUICK_SAMPLE:
            plan = replace(plan, sample=QUICK_SAMPLE)
        if plan.cases is None:
            plan = replace(plan, cases=QUICK_CASES)
    part = data.sampled(plan.sample, plan.seed) if plan.sample else data
    own_models = {
        name: model if isinstance(model, Recommender) else OwnModel(model)
        for name, model in plan.own_models.items()
    }
    arena = Arena(part, plan.settings, plan.seed, progress, own_models)
    runs, left_out = Schedule(arena, plan, inputs).runs()
    report = Report(_summary(part, len(data)), plan.seed, plan.settings, left_out)
    for protocol, run in runs.items():
        setattr(report, _field_of(protocol), run())
        yield report


def _field_of(protocol: str) -> str:
    return protocol.replace("-", "_")


def _summary(data: Dataset, all_events: int) -> DataSummary:
    ratings, interactions = data.ratings, data.interactions
    return DataSummary(
        data.name,
        len(ratings),
        len(interactions),
        _distinct(ratings.users, interactions.users),
        _distinct(ratings.items, interactions.items),
        (data.scale.low, data.scale.high),
        data.order if len(ratings) else data.interaction_order,
        len({item.item for item in data.items}),
        len(data.trust),
        all_events if all_events > len(data) else None,
    )


def _distinct(*columns: IdColumn) -> int:
    return len({name for ids in columns for name in compress(ids.names, counts_of(ids))})
