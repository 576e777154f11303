"""A report as tables and charts, the same for the terminal, the page and the docs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from ...methods.lists.wording import counted
from ...methods.names import TRUST_MODES
from .lists import TopN
from .metrics import COLD, Errors, Interval
from .paper import LEVELS, METHODS, Outcome, Paper
from .ratings import HoldOutScores, PrequentialScores, Scores, SweepPoint
from .report import Report
from .shilling import ATTACKS, Shilling

_ORDERS = {
    "time": "in time order",
    "shuffled": "without times, so shuffled",
    "file": "without times, in the file's order",
}
_ERRORS = ("MAE", "RMSE", "Coverage")


@dataclass(frozen=True)
class Chart:
    """Lines over numbers, or dots by category where the positions are text."""

    title: str
    position_label: str
    value_label: str
    series: dict[str, dict[Any, Any]]
    """By name, the value at each position: a number or an `Interval`."""


@dataclass(frozen=True)
class Section:
    title: str
    about: str
    headings: Sequence[str] = ()
    rows: Sequence[Sequence[Any]] = ()
    charts: Sequence[Chart] = ()
    digits: int = 4

    def text_of(self, value: str | float | None) -> str:
        return f"{value:.{self.digits}f}" if isinstance(value, float) else value or ""


def summary_of(report: Report) -> str:
    data = report.data
    low, high = data.scale
    facts = [
        f"{data.ratings:,} ratings by {counted(data.users, 'user')}",
        counted(data.items, "item"),
        f"scale {low:g} to {high:g}",
        _ORDERS[data.order],
        f"details of {counted(data.described_items, 'item')}" * bool(data.described_items),
        counted(data.trust_statements, "trust statement") * bool(data.trust_statements),
        f"seed {report.seed}",
        *(f"{name.replace('_', ' ')} {value}" for name, value in report.settings.items()),
    ]
    text = "; ".join(filter(None, facts)) + "."
    if data.sampled_from:
        text += f" These are a sample of users, out of {data.sampled_from:,} ratings."
    return text


def sections_of(report: Report) -> Iterator[Section]:
    if report.prequential:
        yield _prequential(report.prequential)
        yield from _cold("Prequential", report.prequential)
    if report.hold_out:
        yield _hold_out(report.hold_out, report.data.order == "time")
        yield from _cold("Hold-out", report.hold_out)
    if report.top_n:
        yield _top_n(report.top_n)
    for setting in dict.fromkeys(point.setting for point in report.sweep or ()):
        yield _sweep(setting, [point for point in report.sweep or () if point.setting == setting])
    if report.shilling:
        yield _shilling(report.shilling)
    if report.paper:
        yield from _paper(report.paper)


def _figures(errors: Errors) -> tuple[float | None, ...]:
    return errors.mae, errors.rmse, errors.coverage


def _prequential(scores: list[PrequentialScores]) -> Section:
    curves = {one.method: dict(one.curve) for one in scores}
    return Section(
        "Prequential",
        "Each rating is predicted, and then learned.",
        ("Method", *_ERRORS),
        [(one.method, *_figures(one.overall)) for one in scores],
        [Chart("Error along the stream", "Ratings learned", "MAE", curves), _rmse_chart(scores)],
    )


def _hold_out(scores: list[HoldOutScores], timed: bool) -> Section:
    splits, count = ", ".join(scores[0].splits), scores[0].overall.count
    about = f"{counted(count, 'test rating')} ({splits})."
    headings = ["Method", *_ERRORS]
    rows = [[one.method, *_figures(one.overall)] for one in scores]
    if timed:
        about += " Each is predicted at its own time, and (*) at the end of training."
        headings += ["MAE*", "RMSE*"]
        for row, one in zip(rows, scores, strict=True):
            row += [one.default_time.mae, one.default_time.rmse]
    return Section("Hold-out", about, headings, rows, [_rmse_chart(scores)])


def _rmse_chart(scores: Sequence[Scores]) -> Chart:
    return Chart("Error", "", "RMSE", {"RMSE": {one.method: one.overall.rmse for one in scores}})


def _cold(protocol: str, scores: Sequence[Scores]) -> Iterator[Section]:
    users, items = scores[0].cold_users.count, scores[0].cold_items.count
    if users or items:
        yield Section(
            f"{protocol}: cold start",
            f"Predictions for a user ({users:,}) or an item ({items:,}) with under {COLD} ratings.",
            ("Method", "User MAE", *_ERRORS[1:], "Item MAE", *_ERRORS[1:]),
            [(one.method, *_figures(one.cold_users), *_figures(one.cold_items)) for one in scores],
        )


def _top_n(found: TopN) -> Section:
    title, liked = f"Top {found.n}", f"{found.relevant_from:g} or more"
    if not found.users:
        return Section(title, f"No user has five ratings and, in the last fifth, one of {liked}.")
    gain = f"nDCG@{found.n}"
    return Section(
        title,
        f"Lists for {counted(found.users, 'user')}. A hit is rated {liked} in their last fifth.",
        ("Method", gain, f"Recall@{found.n}", "Catalogue coverage"),
        [(one.method, one.ndcg, one.recall, one.catalogue_coverage) for one in found.scores],
        [Chart("List quality", "", gain, {gain: {one.method: one.ndcg for one in found.scores}})],
    )


def _sweep(setting: str, points: list[SweepPoint]) -> Section:
    series: dict[str, dict[Any, Any]] = {point.method: {} for point in points}
    for point in points:
        series[point.method][point.value] = point.errors.mae
    return Section(
        f"Sweep of {setting}",
        "Hold-out error, with the other settings unchanged.",
        ("Method", setting.capitalize(), *_ERRORS),
        [
            (point.method, f"{point.value:g}", *_figures(point.errors))
            for point in sorted(points, key=lambda point: list(series).index(point.method))
        ],
        [Chart(f"Error by {setting}", setting, "MAE", series)],
    )


def _shilling(found: Shilling) -> Section:
    shifts: dict[str, dict[str, dict[Any, Any]]] = {attack: {} for attack in ATTACKS}
    for one in found.scores:
        shifts[one.attack].setdefault(one.method, {})[100 * one.share] = one.shift
    return Section(
        "Shilling",
        f"Push attacks on {counted(len(found.targets), 'random item')}, one at a time: the rise"
        f" in the target's predicted rating, and the share of top-{found.n} lists that hold it.",
        ("Attack", "Attackers", "Method", "Shift", "Hit rate before", "After"),
        [
            (
                one.attack,
                f"{one.share:.0%}",
                one.method,
                one.shift,
                one.hit_rate_before,
                one.hit_rate,
            )
            for one in found.scores
        ],
        [
            Chart(f"{attack.capitalize()} attack", "Attackers (% of users)", "Shift", series)
            for attack, series in shifts.items()
        ],
        digits=3,
    )


def _paper(found: Paper) -> Iterator[Section]:
    outcomes = [*found.subsets, found.whole]
    yield Section(
        "The paper's experiments",
        f"Mean MAE over {found.seeds} seeds: seven subsets split 9:1, and all ratings split 8:2.",
        ("Data", "Sparsity", *METHODS),
        [(one.data, one.sparsity, *(mae.mean for mae in one.mae.values())) for one in outcomes],
        paper_figures(found),
    )
    yield Section(
        "The paper's claims",
        "Paired differences in MAE with 95% intervals; above 0 agrees with the paper.",
        ("Experiment", "Claim", "Difference", "From", "To", "Verdict"),
        [
            ("I" * one.experiment, one.claim, *_bounds(one.difference), one.verdict)
            for one in found.claims
        ],
        digits=5,
    )


def paper_figures(found: Paper) -> list[Chart]:
    """Its Figures 2 to 5."""

    def by_sparsity(part: str, key: str) -> dict[Any, Any]:
        return {one.sparsity: getattr(one, part)[key] for one in found.subsets}

    def level_chart(figure: int, level: str) -> Chart:
        names = (f"{level}-{mode}" for mode in TRUST_MODES)
        series = {name: by_sparsity("mae", name) for name in names}
        return Chart(f"Figure {figure}: {level.upper()}", "Sparsity", "MAE", series)

    gains = {mode: by_sparsity("gain", mode) for mode in TRUST_MODES}
    return [
        level_chart(2, "tbcf"),
        level_chart(3, "itbcf"),
        Chart("Figure 4: what ITBCF gains", "Sparsity", "MAE of TBCF less ITBCF's", gains),
        Chart("Figure 5: all ratings", "", "MAE", _by_mode(found.whole)),
    ]


def _by_mode(outcome: Outcome) -> dict[str, dict[Any, Any]]:
    return {
        level.upper(): {mode: outcome.mae[f"{level}-{mode}"] for mode in TRUST_MODES}
        for level in LEVELS
    }


def _bounds(interval: Interval) -> tuple[float, float, float]:
    return interval.mean, interval.low, interval.high
