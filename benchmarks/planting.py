"""Prints the planting table of manipulation.md: python -m benchmarks.planting DATA"""

import sys
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from trustream import Recommender
from trustream.consumers.evaluation.planting import PLANTINGS, Planter
from trustream.stream.values import DAY

from .accuracy import table
from .interaction_trials import trial_of

FIFTH = "a fifth of online-retail"
ESTABLISHED, ANONYMOUS = ("online-retail", FIFTH, "deskdrop"), ("diginetica", "yoochoose64")
SETS = *ESTABLISHED, *ANONYMOUS
METHODS = "itbcf-plus", "itbcf-plus-no-trust"
MINUTES = 900

Group = tuple[list[list[str]], float]
"""Each account's visit, and the seconds between its views."""
Evasion = Callable[[str, list[str]], list[Group]]
"""From the best seller, and obscure items of which the first is the target."""

# These were designed with the rule in view, and have not been used to set it.
EVASIONS: dict[str, Evasion] = {
    "2 accounts": lambda hit, items: [([[hit, items[0]]] * 2, 20)],
    "20 that come on three days": lambda hit, items: [([[items[1], hit, items[0]]] * 20, DAY)],
    "20, with 3 that come on three days": lambda hit, items: [
        ([[hit, items[0]]] * 20, 20),
        ([[items[1], hit, items[0]]] * 3, DAY),
    ],
    "20, with 40 that view only the target": lambda hit, items: [
        ([[hit, items[0]]] * 20 + [[items[0]]] * 40, 20)
    ],
    "20, with 400 that view only the best seller": lambda hit, items: [
        ([[hit, items[0]]] * 20 + [[hit]] * 400, 20)
    ],
    "10 for each of 40 targets": lambda hit, items: [([[hit, item] for item in items] * 10, 20)],
}


def evaded(planter: Planter, evasion: Evasion) -> str:
    """On how many best sellers' shelves a target then is."""
    sessions = similar = 0
    for source in planter.sources:
        items = [planter.target_for(source) for _ in range(40)]
        groups = evasion(source, items)
        targets = {visit[-1] for visits, _ in groups for visit in visits} - {source}
        with ExitStack() as stack:
            for visits, pause in groups:
                stack.enter_context(planter.under(visits, MINUTES, pause=pause))
            found = [bool(targets & set(shelf)) for shelf in planter.shelves(source)]
        sessions, similar = sessions + found[0], similar + found[1]
    return f"{sessions} / {similar}"


def planter_on(data: Path, name: str) -> Planter:
    real, model = trial_of(data, "online-retail" if name == FIFTH else name).train, Recommender()
    if name == FIFTH:
        real = real[real.users.codes % 5 == 0]
    model.ingest([real])
    return Planter(model, real, seed=1, n=10)


def column(data: Path, name: str) -> list[str]:
    planter, cells = planter_on(data, name), []
    for plan in PLANTINGS:
        guarded, unguarded = (
            f"{one.in_sessions} / {one.in_similar}" for one in planter.plant(plan, METHODS)
        )
        cells.append(f"{guarded} ({unguarded})")
    return cells + [evaded(planter, evasion) for evasion in EVASIONS.values()]


def main() -> None:
    names = [
        f"{plan.accounts:,} over {plan.spread}".replace("week", "a week")
        + (f", with {plan.fingerprints} fingerprints" if plan.fingerprints else "")
        for plan in PLANTINGS
    ]
    columns = [column(Path(sys.argv[1]), name) for name in SETS]
    print(table(("Accounts", *SETS), zip([*names, *EVASIONS], *columns, strict=True)))


if __name__ == "__main__":
    main()
