"""Decides which protocols run, and makes each one ready, so that none is refused late."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

from .contenders import Arena
from .inputs import Inputs
from .lists import score_trial, top_n, top_n_cases
from .own_model import OwnModel
from .paper import check_paper, paper
from .plan import INTERACTION_PROTOCOLS, PROTOCOLS, SWEPT_SETTINGS, Plan, UnsuitedDataError
from .ratings import SweepPoint, hold_out, prequential, sweep, with_setting
from .shilling import SLOW_ATTACKS, check_shilling, shilling
from .simple_rules import without_idle_rules
from .splits import Split, random_split
from .trials import Splitter, Trial, comes_in_baskets

Run = Callable[[], Any]

_PAPER_SEEDS = 10
_TARGETS = 5


@dataclass(frozen=True)
class Schedule:
    arena: Arena
    plan: Plan
    inputs: Inputs

    def runs(self) -> tuple[dict[str, Run], dict[str, str]]:
        """By protocol, the work to do; and what the usual ones that are left out would need."""
        self._check_settings()
        named, runs, left_out = self._named(), {}, {}
        for protocol in sorted(set(named or self._usual()), key=PROTOCOLS.index):
            try:
                runs[protocol] = self._prepared(protocol)
            except UnsuitedDataError as error:
                left_out[protocol] = str(error)
        if left_out and (named or not runs):
            raise ValueError(
                "; ".join(f"the protocol {name} {needs}" for name, needs in left_out.items())
            )
        tried = {name for protocol in runs for name in self.plan.methods_for(protocol)}
        for name in sorted(set(self.plan.methods) - tried):
            raise ValueError(f"{name} cannot take part in {', '.join(runs)}")
        return runs, left_out

    def _named(self) -> tuple[str, ...]:
        """A test file names the protocol that holds it out."""
        named = self.plan.named_protocols
        if self.inputs.is_test is not None:
            if set(named) - {"unordered"}:
                raise ValueError("a test file of interactions goes with the protocol unordered")
            return ("unordered",)
        if self.inputs.has_test and "sweep" not in named:
            return (*named, "hold-out")
        return named

    def _usual(self) -> list[str]:
        data = self.arena.data
        usual = ["prequential", "hold-out", "top-n"] if len(data.ratings) else []
        if not len(data.interactions):
            return usual
        if data.interaction_order == "shuffled":
            return [*usual, "unordered"]
        if data.interaction_order == "file":
            return [*usual, "next-item"]
        if comes_in_baskets(data.interactions):
            return [*usual, "next-basket", "time-split", "replay"]
        return [*usual, "next-item", "session", "time-split", "replay"]

    def _prepared(self, protocol: str) -> Run:
        arena, plan, methods = self.arena, self.plan, self._methods(protocol)
        if protocol in INTERACTION_PROTOCOLS:
            trial = self._trial(protocol)
            if not plan.methods:
                methods = without_idle_rules(methods, trial)
            return partial(score_trial, arena, methods, trial, plan.n, plan.cases_for(protocol))
        if protocol == "shilling":
            check_shilling(arena.data)
            targets = plan.repeats or _TARGETS
            return partial(shilling, arena, methods, plan.n, targets, slow_attacks=SLOW_ATTACKS)
        if len(arena.data.ratings) < 2:
            raise UnsuitedDataError(f"needs ratings, and {arena.data.name} has too few")
        match protocol:
            case "prequential":
                return partial(prequential, arena, methods)
            case "hold-out":
                return partial(hold_out, arena, methods, self._splits)
            case "top-n":
                top_n_cases(arena.data, plan.relevant)
                return partial(top_n, arena, methods, plan.n, plan.relevant)
            case "sweep":
                return partial(self._sweeps, methods, self._splits)
        check_paper(arena.data, plan.seeds(_PAPER_SEEDS))
        return partial(paper, arena, plan.seeds(_PAPER_SEEDS))

    def _methods(self, protocol: str) -> Sequence[str]:
        methods = self.plan.methods_for(protocol)
        if not methods and protocol != "paper":
            kind = "interactions" if protocol in INTERACTION_PROTOCOLS else "ratings"
            raise UnsuitedDataError(f"needs a method that learns from {kind}")
        for name, own in self.arena.own_models.items():
            if isinstance(own, OwnModel) and (calls := own.lacks(protocol)):
                raise UnsuitedDataError(f"needs {name} to have {calls}")
        return methods

    def _trial(self, protocol: str) -> Trial:
        events, order = self.arena.data.interactions, self.arena.data.interaction_order
        if not len(events):
            raise UnsuitedDataError(f"needs interactions, and {self.arena.data.name} has none")
        splitter = Splitter(events, self.arena.is_liked(events), self.plan.seen)
        if self.inputs.is_test is not None:
            return splitter.for_users(self.inputs.is_test, "a user who is in both files")
        if protocol == "unordered":
            return splitter.unordered(self.plan.share_tested, self.plan.seed)
        if protocol == "next-item":
            if order == "shuffled":
                raise UnsuitedDataError("needs times, or --no-shuffle to go by the file's order")
            return splitter.next_item()
        if order != "time":
            raise UnsuitedDataError("needs times")
        if protocol == "next-basket":
            return splitter.next_basket()
        split = {"session": splitter.session, "replay": splitter.replay}
        return split.get(protocol, splitter.time_split)(self.plan.share_tested)

    @cached_property
    def _splits(self) -> Sequence[Split]:
        ratings, share = self.arena.data.ratings, self.plan.share_tested
        return self.inputs.splits or [
            random_split(ratings, share, seed) for seed in self.plan.seeds(1)
        ]

    def _sweeps(self, methods: Sequence[str], splits: Sequence[Split]) -> list[SweepPoint]:
        return [
            point
            for setting, values in (self.plan.sweeps or dict.fromkeys(SWEPT_SETTINGS, ())).items()
            for point in sweep(self.arena, methods, splits, setting, values)
        ]

    def _check_settings(self) -> None:
        self.arena.new_model()
        for setting, values in self.plan.sweeps.items():
            for value in values:
                with_setting(self.arena, setting, value).new_model()
        if self.plan.relevant is not None:
            self.arena.data.scale.rating(self.plan.relevant)
