"""A report as tables and charts, the same for the terminal, the page and the docs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from msgspec.structs import astuple

from ...methods.lists.reasons.wording import counted
from ...methods.names import DEFAULT_METHOD, TRUST_MODES
from . import glossary
from .lists import ListScores, TopN, TrialScores
from .metrics import COLD, Errors, Interval, Lead
from .paper import LEVELS, METHODS, Outcome, Paper
from .plan import INTERACTION_PROTOCOLS
from .ratings import HoldOutScores, PrequentialScores, Scores, SweepPoint, rmse_of
from .report import Report
from .shilling import ACCOUNTS, USUAL_ACCOUNTS, USUAL_SPREAD, AttackScores, Shilling
from .trials import LEAST_BASKETS

_ORDERS = {
    "time": "in time order",
    "shuffled": "without times, so shuffled",
    "file": "without times, in the file's order",
}
_ERRORS = ("MAE", "RMSE", "Coverage")
_TRIALS = {
    "next-item": "Each user's last interaction is held out.",
    "session": "Each step of the newest sessions is found from the steps before it.",
    "next-basket": f"The last basket of each user who has {LEAST_BASKETS} or more is held out.",
    "time-split": "All that follows one moment is held out.",
    "unordered": "Some of each user's items are held out.",
    "replay": "The newest interactions are learned in order, and each case is asked at its own"
    " time, knowing all that came before it.",
}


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
    ranked_by: str | None = None
    """The heading of the column that sorts the rows, best first."""
    verdict: str = ""
    """Which method is best, and by how much."""
    meanings: Sequence[str] = ()

    def text_of(self, value: str | float | None) -> str:
        if isinstance(value, int):
            return f"{value:,}"
        return f"{value:.{self.digits}f}" if isinstance(value, float) else value or ""


def summary_of(report: Report) -> str:
    data = report.data
    low, high = data.scale
    kinds = (data.ratings, "rating"), (data.interactions, "interaction")
    events = " and ".join(counted(count, kind) for count, kind in kinds if count)
    facts = [
        f"{events} by {counted(data.users, 'user')}",
        counted(data.items, "item"),
        f"scale {low:g} to {high:g}" if data.ratings else "",
        _ORDERS[data.order],
        f"details of {counted(data.described_items, 'item')}" if data.described_items else "",
        counted(data.trust_statements, "trust statement") if data.trust_statements else "",
        f"seed {report.seed}",
        *(f"{name.replace('_', ' ')} {value}" for name, value in report.settings.items()),
    ]
    text = "; ".join(filter(None, facts)) + "."
    if data.sampled_from:
        text += f" These are a sample of users, out of {data.sampled_from:,} events;"
        text += " --sample 0 keeps them all."
    return text + "".join(f" Left out: {name} {needs}." for name, needs in report.left_out.items())


def sections_of(report: Report) -> Iterator[Section]:
    """In the order in which the protocols run. Each name is explained where it first stands."""
    explained: set[str] = set()
    for section in _sections(report):
        meanings = [line for line in _meanings_of(section) if line not in explained]
        explained.update(meanings)
        yield replace(section, meanings=meanings)


def _meanings_of(section: Section) -> list[str]:
    measures = dict.fromkeys(heading.partition("@")[0] for heading in section.headings)
    methods = dict.fromkeys([*section.headings, *(cell for row in section.rows for cell in row)])
    return [
        f"{name}: {meanings[name]}."
        for names, meanings in ((methods, glossary.METHODS), (measures, glossary.MEASURES))
        for name in names
        if name in meanings
    ]


def _sections(report: Report) -> Iterator[Section]:
    if report.prequential:
        ranked = sorted(report.prequential, key=rmse_of)
        yield _prequential(ranked)
        yield from _cold("Prequential", ranked)
    if report.hold_out:
        held_out = sorted(report.hold_out, key=rmse_of)
        yield _hold_out(held_out, report.data.order == "time")
        yield from _cold("Hold-out", held_out)
    if report.top_n:
        yield _top_n(report.top_n)
    for setting in dict.fromkeys(point.setting for point in report.sweep or ()):
        yield _sweep(setting, [point for point in report.sweep or () if point.setting == setting])
    if report.shilling:
        yield from _manipulation(report.shilling)
    if report.paper:
        yield from _paper(report.paper)
    for protocol in INTERACTION_PROTOCOLS:
        if found := report.found(protocol):
            yield _trial(protocol, found)


def _verdict(best: str, lead: Lead | None, measure: str) -> str:
    if lead is None:
        return ""
    if not lead.by:
        return f"{best} and {lead.over} are level in {measure}."
    text = f"Best: {best}, ahead of {lead.over} by {lead.by:.4f} in {measure}"
    if lead.interval is None:
        return f"{text}. One user is too few for an interval."
    text += f" (95% interval {lead.interval.low:.4f} to {lead.interval.high:.4f})."
    return text if lead.interval.low > 0 else f"{text} That lead could be chance."


def _figures(errors: Errors) -> tuple[float | None, ...]:
    return errors.mae, errors.rmse, errors.coverage


def _prequential(scores: list[PrequentialScores]) -> Section:
    curves = {one.method: dict(one.curve) for one in scores}
    return Section(
        "Prequential",
        "Each rating is predicted, and then learned.",
        ("Method", *_ERRORS),
        [(one.method, *_figures(one.overall)) for one in scores],
        [Chart("Error along the stream", "Ratings learned", "MAE", curves)],
        ranked_by="RMSE",
        verdict=_verdict(scores[0].method, scores[0].lead, "RMSE"),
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
    verdict = _verdict(scores[0].method, scores[0].lead, "RMSE")
    return Section("Hold-out", about, headings, rows, ranked_by="RMSE", verdict=verdict)


def _cold(protocol: str, scores: Sequence[Scores]) -> Iterator[Section]:
    for side, each in ("users", "a user"), ("items", "an item"):
        errors: dict[str, Errors] = {one.method: getattr(one, f"cold_{side}") for one in scores}
        if count := errors[scores[0].method].count:
            ranked = sorted(errors, key=lambda method: errors[method].rmse or 0)
            yield Section(
                f"{protocol}: cold {side}",
                f"Only the {counted(count, 'prediction')} for {each} with under {COLD} ratings.",
                ("Method", *_ERRORS),
                [(method, *_figures(errors[method])) for method in ranked],
            )


def _top_n(found: TopN) -> Section:
    about = (
        f"Lists for {counted(found.users, 'user')}."
        f" A right item is rated {found.relevant_from:g} or more in their last fifth."
    )
    return _lists(f"Top {found.n}", about, found.scores, found.n, {"Recall": "recall"})


def _trial(protocol: str, found: TrialScores) -> Section:
    about = f"{_TRIALS[protocol]} {counted(found.cases, 'case')}"
    if found.sampled_from:
        about += f" (of {found.sampled_from:,}; --cases 0 asks them all)"
    about += f", after learning {counted(found.learned, 'interaction')}."
    about += f" Items that the user has seen are {'allowed' if found.allows_seen else 'barred'}."
    if found.half_life_hours:
        about += f" The half-life of recent-popular is {_duration(found.half_life_hours)}."
    if found.trained_once:
        about += " Trained once, and then told only each user's own items: "
        about += f"{', '.join(found.trained_once)}."
    has_one_answer = protocol in ("next-item", "session", "replay")
    more = {"Hit rate": "hit_rate"} | ({"MRR": "mrr"} if has_one_answer else {"Recall": "recall"})
    section = _lists(protocol.replace("-", " ").capitalize(), about, found.scores, found.n, more)
    if not found.curves:
        return section
    curves = {row[0]: dict(enumerate(found.curves[row[0]], 1)) for row in section.rows}
    chart = Chart("Along the replay", "Part of the cases, oldest first", f"nDCG@{found.n}", curves)
    return replace(section, charts=[chart])


def _duration(hours: float) -> str:
    if hours < 1:
        return counted(round(60 * hours), "minute")
    return counted(round(hours), "hour") if hours < 24 else counted(round(hours / 24), "day")


def _lists(
    title: str, about: str, scores: list[ListScores], n: int, more: dict[str, str]
) -> Section:
    """`more` gives the fields to show beside nDCG, by heading."""
    scores, gain = sorted(scores, key=lambda one: -one.ndcg), f"nDCG@{n}"
    fields = "method", "ndcg", *more.values(), "catalogue_coverage"
    return Section(
        title,
        about,
        ("Method", gain, *(f"{name}@{n}" for name in more), "Catalogue coverage"),
        [[getattr(one, field) for field in fields] for one in scores],
        ranked_by=gain,
        verdict=_verdict(scores[0].method, scores[0].lead, gain),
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


def _manipulation(found: Shilling) -> Iterator[Section]:
    if found.scores:
        yield _shilling(found)
    if found.verified:
        yield Section(
            "Slow campaigns",
            "The same shift, where every real rating is verified and the made-up ones are not.",
            ("Attack", "Aim", "Accounts", "Over", "Method", "Shift"),
            [astuple(one)[:6] for one in found.verified],
            digits=3,
        )
    if found.planting:
        yield Section(
            "Planting",
            "New accounts view a best seller and then an obscure item. The figures count the best"
            f" sellers whose top {found.n} then holds it: for a session, and of similar items.",
            ("Accounts", "Over", "Fingerprints", "Method", "Tried", "Session", "Similar"),
            list(map(astuple, found.planting)),
        )
        yield Section(
            "Real crowds",
            "New visitors come to one obscure item. Trending should count them all.",
            ("Visitors", "Over", "Action", "Counted"),
            list(map(astuple, found.crowds)),
        )


def _shilling(found: Shilling) -> Section:
    groups: dict[tuple[str, str, str], list[AttackScores]] = {}
    curves: dict[str, dict[str, dict[Any, Any]]] = {}
    for one in found.scores:
        groups.setdefault((one.attack, one.direction, one.method), []).append(one)
        if (one.attack, one.direction) == ("copies", "push"):
            curves.setdefault(one.spread, {}).setdefault(one.method, {})[one.accounts] = one.shift

    def worst(scores: list[AttackScores], *spreads: str) -> float | None:
        return max((one.shift for one in scores if one.spread in spreads), key=abs, default=None)

    rows = []
    for names, scores in groups.items():
        usual = [one for one in scores if one.accounts == USUAL_ACCOUNTS]
        shifts = (
            worst(scores, "minutes", "week"),
            worst(scores, "month"),
            worst(scores, "two months"),
        )
        hits = [(one.hit_rate_before, one.hit_rate) for one in usual if one.spread == USUAL_SPREAD]
        rows.append((*names, worst(usual, USUAL_SPREAD), *shifts, *(hits or [(None, None)])[0]))
    return Section(
        "Shilling",
        f"Made-up accounts push {counted(len(found.targets['push']), 'item')} and nuke"
        f" {len(found.targets['nuke'])}, one at a time. The figures are the shift in the item's"
        f" predicted rating, in quarters of the scale: for {USUAL_ACCOUNTS} accounts within"
        f" minutes, and the worst of {min(ACCOUNTS)} to {max(ACCOUNTS)} over each length of time."
        f" Listed is the share of top-{found.n} lists that hold it. {DEFAULT_METHOD} discounts"
        f" {counted(found.withheld, 'real rating')}.",
        (
            *("Attack", "Aim", "Method", f"{USUAL_ACCOUNTS} at once"),
            *("Week", "Month", "Two months", "Listed before", "After"),
        ),
        rows,
        [
            Chart(f"Copies that push: {spread}", "Accounts", "Shift", series)
            for spread, series in curves.items()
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
