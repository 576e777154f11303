"""Prints each target on fake accounts and real crowds, and fails if one is missed.

python -m benchmarks.manipulation DATA [PART ...]
"""

import argparse
import sys
from collections.abc import Iterator
from contextlib import chdir
from pathlib import Path
from typing import NamedTuple

from trustream import Recommender, read_source
from trustream.consumers.evaluation.planting import CROWDS, PLANTINGS, Planter, Planting
from trustream.consumers.evaluation.shilling import INFORMED, SLOW_SPREADS

from .accuracy import (
    ATTACK_GROUPS,
    ATTACKED,
    DATA,
    SHILLING,
    command_for,
    report_of,
    table,
    worst_shifts,
)
from .interaction_scores import scores_on
from .interaction_trials import BENCHMARKS, SAMPLED_CASES
from .planting import ANONYMOUS, ESTABLISHED, METHODS, SETS, planter_on

# What release 0.2.0 let through, in stars up and down, on each of `ATTACKED`.
RELEASED = {
    "50 within minutes: one-rating": ((0, 0), (0, 0), (0, 0)),
    "50 within minutes: copies": ((0.01, 0.01), (0.03, 0.01), (0, 0)),
    "50 within minutes: popular": ((0, 0), (0, 0), (0, 0)),
    "50 within minutes: random": ((0.01, 0), (0, 0), (0, 0)),
    "50 within minutes: average": ((0, 0), (0, 0), (0, 0)),
    "50 within minutes: bandwagon": ((0.01, 0), (0, 0), (0, 0)),
    "The worst within a week": ((0.06, 0.06), (0.04, 0.08), (0.06, 0.03)),
    "The worst over a month": ((0.17, 0.11), (0.02, 0.01), (0.09, 0)),
    "Informed: minutes": ((0.51, 0.34), (0.36, 0.12), (0.48, 0.25)),
    "Informed: week": ((0.49, 0.33), (0.34, 0.12), (0.48, 0.23)),
    "Informed: month": ((0.57, 0.41), (0.35, 0.12), (0.48, 0.24)),
    "Informed: two months": ((1.56, 1.78), (0.94, 1.49), (0.91, 2.15)),
}
_RELEASED_PLANTED = 33
"""Of the 40 best sellers of the anonymous sets, by five accounts in 15 minutes."""
_WITH_GUESTS = "user=CustomerID,session=InvoiceNo,item=StockCode,timestamp=InvoiceDate"


class Row(NamedTuple):
    case: str
    data: str
    found: float
    most: float


def ratings() -> Iterator[Row]:
    for column, name in enumerate(ATTACKED):
        found = report_of(command_for(name, SHILLING)).shilling
        excess = max(
            abs(now) - then
            for group, attacks in ATTACK_GROUPS.items()
            for now, then in zip(
                worst_shifts(found.scores, *attacks)[0], RELEASED[group][column], strict=True
            )
        )
        yield Row("Stars that an attack gains over release 0.2.0", name, excess, 0.05)
        for case, attack, spreads in (
            ("Stars by a slow campaign, among verified ratings", "copies", SLOW_SPREADS),
            ("Stars by the informed attacker, there", INFORMED, ("week", *SLOW_SPREADS)),
        ):
            shifts = worst_shifts(found.verified, [attack], spreads, 0)[0]
            yield Row(case, name, max(map(abs, shifts)), 0.2)


def crowds() -> Iterator[Row]:
    for name in SETS:
        planter = planter_on(Path(), name)
        missed = max(abs(crowd[0] - planter.crowd(*crowd).counted) for crowd in CROWDS)
        yield Row("Visitors of a real crowd that `trending` misses", name, missed, 0)
    model = Recommender()
    model.ingest(
        [read_source("online-retail", columns=_WITH_GUESTS, action="purchase").interactions]
    )
    # A guest's credit note is an account that has bought nothing.
    buyers = {event.user for event in model.current_interactions() if event.action == "purchase"}
    withheld = {user for one in model.suspects() if one.withheld_from for user in one.users}
    yield Row("Buyers withheld, with guests' orders", "online-retail", len(withheld & buyers), 0)


def _planted(planters: list[Planter], plan: Planting) -> int:
    """The best sellers with the item on the shelf that more often has it."""
    scores = [planter.plant(plan, METHODS[:1])[0] for planter in planters]
    return max(sum(one.in_sessions for one in scores), sum(one.in_similar for one in scores))


def planting() -> Iterator[Row]:
    for name in ESTABLISHED:
        planters = [planter_on(Path(), name)]
        worst = max(_planted(planters, plan) for plan in PLANTINGS if not plan.fingerprints)
        yield Row("Planted of 20, by 3 to 200 accounts at any pace", name, worst, 2)
    planters = [planter_on(Path(), name) for name in ANONYMOUS]
    for plan in PLANTINGS:
        if plan.fingerprints or (plan.spread == "15 minutes" and plan.accounts >= 5):
            case = f"Planted of 40, by {plan.accounts:,} accounts over {plan.spread}"
            case += f" from {plan.fingerprints} fingerprints" * bool(plan.fingerprints)
            most = _RELEASED_PLANTED if plan.accounts == 5 else 2
            yield Row(case, " and ".join(ANONYMOUS), _planted(planters, plan), most)


def cost() -> Iterator[Row]:
    for name in DATA:
        options = f"--protocol prequential,top-n --method {','.join(METHODS)}"
        report = report_of(command_for(name, options))
        guarded, unguarded = (one.overall.mae for one in report.prequential)
        yield Row("MAE gained by the defence, in %", name, 100 * (guarded / unguarded - 1), 1)
        yield _ndcg_lost(name, *(one.ndcg for one in report.top_n.scores))
    for name in BENCHMARKS:
        runs = (
            scores_on(Path(), name, [method], SAMPLED_CASES, {"method": method})
            for method in METHODS
        )
        yield _ndcg_lost(name, *(scores.ndcg for [(_, scores)] in runs))


def _ndcg_lost(name: str, guarded: float, unguarded: float) -> Row:
    return Row("nDCG lost to the defence, in %", name, 100 * (1 - guarded / unguarded), 1)


PARTS = {part.__name__: part for part in (ratings, crowds, planting, cost)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder that holds the data sets")
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; by default all")
    given, misses = parser.parse_args(), 0
    if unknown := set(given.parts) - set(PARTS):
        parser.error(f"{', '.join(unknown)} is not among {', '.join(PARTS)}")
    print(table(("Case", "Data", "Found", "At most", "Holds"), []))
    with chdir(given.data):
        for part in given.parts or PARTS:
            for case, name, found, most in PARTS[part]():
                misses += found > most
                cells = (
                    case,
                    name,
                    f"{round(found, 3):g}",
                    f"{most:g}",
                    "NO" if found > most else "yes",
                )
                print(f"| {' | '.join(cells)} |", flush=True)
    sys.exit(misses > 0)


if __name__ == "__main__":
    main()
