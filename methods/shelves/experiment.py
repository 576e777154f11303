"""An experiment's result, from the current events since its shelf was set."""

import numpy as np

from ...state.reading.view import View
from ...stream.table import Floats
from ...stream.tabular import Rows
from ...stream.values import shown
from . import statistics
from .answers import Experiment, NamedShelf, VariantResult
from .definitions import assigned, shelf_named, variants_of
from .outcomes import Outcomes, outcomes_between

CAP_QUANTILE = 0.99
"""Of the revenues of those who have any. The largest is always cut to the next."""


def experiment(view: View, name: str, end: float) -> Experiment:
    shelf = shelf_named(view, name)
    if not shelf.variants:
        raise ValueError(f"shelf {shown(name)} has no variants to compare")
    outcomes = outcomes_between(view, shelf.since, end, shelf.goal)
    return result_of(shelf, assigned(shelf, outcomes.hashes), outcomes)


def result_of(shelf: NamedShelf, places: np.ndarray, outcomes: Outcomes) -> Experiment:
    """`places` has each user's variant."""
    variants, earned = variants_of(shelf), outcomes.revenue[outcomes.revenue > 0]
    cap = float(np.quantile(earned, CAP_QUANTILE, method="lower")) if len(earned) else None
    groups = [places == place for place in range(len(variants))]
    samples = {
        "conversion": [outcomes.converted[group].astype(np.float64) for group in groups],
        "revenue": [outcomes.revenue[group].clip(max=cap or 0) for group in groups],
    }
    found = {
        metric: statistics.differences(values) if statistics.has_enough(values) else {}
        for metric, values in samples.items()
    }
    results = Rows(
        VariantResult(
            str(variant.name),
            variant.share,
            users=len(samples["conversion"][place]),
            converted=int(samples["conversion"][place].sum()),
            conversion=_mean(samples["conversion"][place]),
            revenue=float(outcomes.revenue[groups[place]].sum()),
            revenue_per_user=_mean(samples["revenue"][place]),
            conversion_difference=found["conversion"].get((place, 0)),
            revenue_difference=found["revenue"].get((place, 0)),
        )
        for place, variant in enumerate(variants)
    )
    leader = (
        statistics.leader(deciding, len(variants)) if (deciding := found[shelf.metric]) else None
    )
    status, verdict = _verdict(shelf, results, bool(deciding), leader)
    winner = results[leader].name if status == "decided" and leader is not None else None
    about = shelf.name, shelf.since, shelf.goal, shelf.metric
    return Experiment(*about, status, verdict, winner, cap, results)


def _mean(values: Floats) -> float | None:
    return float(values.mean()) if len(values) else None


def _verdict(
    shelf: NamedShelf, results: list[VariantResult], has_enough: bool, leader: int | None
) -> tuple[str, str]:
    is_revenue = shelf.metric == "revenue"
    measure = "revenue per user" if is_revenue else "conversion"
    if statistics.is_split_uneven([it.users for it in results], [it.share for it in results]):
        return "uneven-split", (
            "The users are not split as set, so no result can be trusted. Check that the site "
            "sends views as well as purchases, alike for every variant, and with the id that it "
            "asks the shelf with."
        )
    if not has_enough:
        success = "revenue" if is_revenue else f"the action {shelf.goal}"
        return "too-little-data", (
            f"Too little data: each variant needs {statistics.LEAST_USERS} users, and about "
            f"{statistics.LEAST_SUCCESSES} with {success}."
        )
    if leader is None:
        return "undecided", f"No variant has surely the highest {measure} yet."
    return "decided", f"{results[leader].name} has the highest {measure}."
