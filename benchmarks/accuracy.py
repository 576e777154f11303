"""Rewrites the measured parts of the docs from the commands that they show.

python -m benchmarks.accuracy DATA_FOLDER [PART ...]
python -m benchmarks.accuracy DATA_FOLDER interactions [--only NAMES] [--peers]
"""

import argparse
import re
import subprocess
import sys
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import chdir
from pathlib import Path

import msgspec

from trustream.consumers.evaluation.attacks import FILLERS
from trustream.consumers.evaluation.metrics import Errors
from trustream.consumers.evaluation.plan import INTERACTION_PEERS
from trustream.consumers.evaluation.plots import svg_of
from trustream.consumers.evaluation.report import Report
from trustream.consumers.evaluation.sections import Section, paper_figures, sections_of
from trustream.consumers.evaluation.shilling import (
    INFORMED,
    PATIENT_SPREADS,
    AttackScores,
    Shilling,
)
from trustream.methods.names import DEFAULT_METHOD, SOCIAL_METHODS

from .interaction_scores import scores_on
from .interaction_trials import BENCHMARKS, PUBLISHED_SPLITS
from .special_rules import SPECIAL_RULES

DOCS = Path(__file__).resolve().parents[1] / "docs" / "reference"
DATA = {
    "MovieLens 100K": "ml-100k",
    "latest-small": "ml-latest-small",
    "MovieLens 1M": "ml-1m-untimed",
    "FilmTrust": "filmtrust",
    "CiaoDVD": "ciaodvd --columns user,item,-,-,rating,timestamp",
}
PEERS = "biases,river-baseline,river-biased-mf"

Run = Callable[[str, str], Report]
"""Takes a name in `DATA`, and the rest of the command."""


def prequential(run: Run) -> str:
    columns = {}
    for name in DATA:
        fewer = f" --method {DEFAULT_METHOD},{PEERS}" * (name == "MovieLens 1M")
        scores = run(name, f"--protocol prequential{fewer}").prequential or ()
        columns[name] = {one.method: both(one.overall) for one in scores}
    return by_method(columns)


def hold_out(run: Run) -> str:
    methods = f"{DEFAULT_METHOD},itbcf-cb,user-cf,item-cf,{PEERS}"
    return tables(run("MovieLens 100K", f"--protocol hold-out --method {methods}"))[0]


def top_n(run: Run) -> str:
    rows = []
    for name in DATA:
        methods = f"{DEFAULT_METHOD},als,popular" + ",river-biased-mf,itbcf-cb" * ("100K" in name)
        [section] = sections_of(run(name, f"--protocol top-n --method {methods}"))
        rows += [(name, *map(section.text_of, row)) for row in section.rows]
    return table(("Data", *section.headings), rows)


def cold_start(run: Run, names: Sequence[str], side: str) -> str:
    """The default with and without trust statements or content."""
    options = f"--protocol prequential,hold-out --test-share 0.2 --method {DEFAULT_METHOD}"
    rows = []
    for name in names:
        on, off = run(name, options), run(name, f"{options} --no-{side}")
        for protocol in "prequential", "hold_out":
            for switch, report in ("on", on), ("off", off):
                [one] = getattr(report, protocol)
                cold = map(with_coverage, (one.cold_users, one.cold_items))
                rows.append((name, protocol.replace("_", "-"), switch, both(one.overall), *cold))
    return table(("Data", "Protocol", side.capitalize(), "All", "Cold users", "Cold items"), rows)


def trust(run: Run) -> str:
    return cold_start(run, ("FilmTrust", "CiaoDVD"), "trust")


def content(run: Run) -> str:
    return cold_start(run, ("MovieLens 100K", "latest-small"), "content")


def other_methods(run: Run) -> str:
    social = ",".join(SOCIAL_METHODS)
    rows = []
    for name, more in ("FilmTrust", social), ("CiaoDVD", social), ("latest-small", "content"):
        options = f"--protocol hold-out --method user-cf,{more}"
        for one in run(name, options).hold_out or ():
            groups = one.overall, one.cold_users, one.cold_items
            rows.append((name, one.method, *map(with_coverage, groups)))
    return table(("Data", "Method", "All", "Cold users", "Cold items"), rows)


ATTACKED = "MovieLens 100K", "latest-small", "CiaoDVD"
SHILLING = f"--protocol shilling --repeats 10 --method {DEFAULT_METHOD},{DEFAULT_METHOD}-no-trust"
ATTACK_GROUPS = {
    **{f"50 within minutes: {kind}": ([kind], ["minutes"], 50) for kind in FILLERS},
    "The worst within a week": (FILLERS, ["minutes", "week"], 0),
    "The worst over a month": (FILLERS, ["month"], 0),
    **{f"Informed: {spread}": ([INFORMED], [spread], 0) for spread in PATIENT_SPREADS},
}


def worst_shifts(
    scores: Iterable[AttackScores], attacks: Sequence[str], spreads: Collection[str], size: int
) -> list[list[float]]:
    """For each method, the largest push and nuke: of `size` accounts, or with 0 of any."""
    shifts: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for one in scores:
        if one.attack in attacks and one.spread in spreads and size in (0, one.accounts):
            shifts[one.method][one.direction].append(one.shift)
    return [[max(some, key=abs) for some in by_aim.values()] for by_aim in shifts.values()]


def shilling(run: Run) -> str:
    found = [run(name, SHILLING).shilling for name in ATTACKED]

    def worst(scores: Shilling, attacks: Sequence[str], spreads: Sequence[str], size: int) -> str:
        guarded, unguarded = (
            " / ".join(f"{shift:+.2f}" for shift in shifts)
            for shifts in worst_shifts(scores.scores, attacks, spreads, size)
        )
        return guarded if INFORMED in attacks else f"{guarded} ({unguarded})"

    def listed(scores: Shilling) -> str:
        pushes = (one for one in scores.scores if one.hit_rate is not None)
        guarded, unguarded = (one for one in pushes if one.attack == "copies")
        return f"{guarded.hit_rate_before:.1%} to {guarded.hit_rate:.1%} ({unguarded.hit_rate:.1%})"

    rows = [(name, *(worst(one, *case) for one in found)) for name, case in ATTACK_GROUPS.items()]
    rows.append(("Top 10s with the target, under 50 copies", *map(listed, found)))
    rows.append(("Real ratings withheld", *(f"{one.withheld:,}" for one in found)))
    return table(("Attack", *ATTACKED), rows)


def paper(run: Run) -> str:
    report = run("MovieLens 100K", "--protocol paper --repeats 50")
    images = []
    for number, chart in enumerate(paper_figures(report.paper), 2):
        (DOCS / "figures" / f"paper-{number}.svg").write_text(svg_of(chart))
        images.append(f"![{chart.title}](figures/paper-{number}.svg)")
    errors, claims = tables(report)
    return "\n\n".join([errors, "\n".join(images), claims])


def epsilon(run: Run) -> str:
    columns: dict[str, dict[str, str]] = {}
    for point in run("MovieLens 100K", "--sweep epsilon").sweep or ():
        columns.setdefault(f"{point.value:g}", {})[point.method] = f"{point.errors.mae:.4f}"
    return by_method(columns)


PARTS = {
    part.__name__.replace("_", "-"): part
    for part in (
        prequential,
        hold_out,
        top_n,
        trust,
        content,
        other_methods,
        shilling,
        paper,
        epsilon,
    )
}


def both(errors: Errors) -> str:
    return f"{errors.mae:.4f} / {errors.rmse:.4f}" if errors.count else "none"


def with_coverage(errors: Errors) -> str:
    return both(errors) + (f" ({errors.coverage:.0%})" if errors.count else "")


def by_method(columns: dict[str, dict[str, str]]) -> str:
    methods = next(iter(columns.values()))
    rows = [(name, *(cells.get(name, "") for cells in columns.values())) for name in methods]
    return table(("Method", *columns), rows)


def tables(report: Report) -> list[str]:
    def of(section: Section) -> str:
        return table(section.headings, ([*map(section.text_of, row)] for row in section.rows))

    return list(map(of, sections_of(report)))


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = headings, ["---"] * len(headings), *rows
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def command_for(name: str, options: str) -> str:
    return f"trustream evaluate {DATA[name]} {options}"


def report_of(command: str) -> Report:
    answer = subprocess.check_output([sys.executable, "-m", *command.split(), "--json"])
    return msgspec.json.decode(answer, type=Report)


def rewrite(part: str) -> None:
    commands = []

    def run(name: str, options: str) -> Report:
        commands.append(command_for(name, options))
        print(commands[-1], flush=True)
        return report_of(commands[-1])

    results = PARTS[part](run)
    print(results, flush=True)
    _write(part, commands, results)


def figures_on(
    name: str, methods: Sequence[str], cases: int | None = None, skip_idle: bool = False
) -> tuple[int, dict[str, list[float]]]:
    """The number of cases, and each method's figures, which are printed as they come."""
    figures = {}
    for asked, scores in scores_on(Path(), name, methods, cases, skip_idle=skip_idle):
        found = [getattr(scores, field) for field in BENCHMARKS[name].measures.values()]
        figures[scores.method] = found
        told = f"{name}, {asked:,} cases, {scores.method}: {_measures_of(name)} {_cell(found)}"
        print(told, flush=True)
    return asked, figures


def rewrite_row(name: str, with_peers: bool) -> None:
    """One benchmark's row. The peers' cells stay as they are, if it has them."""
    part = "interactions" if name in PUBLISHED_SPLITS else "kinds-of-site"
    written = _place(part).findall((DOCS / "accuracy.md").read_text("utf-8"))[0].splitlines()
    lines = (line.strip("| ").split(" | ") for line in written)
    rows = {cells[0]: cells for cells in lines if cells[0] in BENCHMARKS}
    with_peers = with_peers or name not in rows
    peers = dict.fromkeys([*INTERACTION_PEERS, *BENCHMARKS[name].rules] if with_peers else [])
    asked, figures = figures_on(name, [DEFAULT_METHOD, *peers], skip_idle=True)
    row = [name, f"{asked:,}", _measures_of(name), _cell(figures.pop(DEFAULT_METHOD))]
    if with_peers:
        als = figures.pop("als")
        best = max(figures, key=lambda rule: figures[rule][-1])
        row += [f"{_cell(figures[best])} (`{best}`)", _cell(figures["popular"]), _cell(als)]
    rows[name] = row + rows.get(name, [])[len(row) :]
    print(f"| {' | '.join(rows[name])} |", flush=True)
    headings = "Data", "Cases", "Measures", DEFAULT_METHOD, "Best simple rule", "popular", "als"
    results = table(headings, (rows[one] for one in BENCHMARKS if one in rows))
    _write(part, ["python -m benchmarks.accuracy DATA interactions --peers"], results)


def _measures_of(name: str) -> str:
    return " / ".join(f"{measure}@{BENCHMARKS[name].n}" for measure in BENCHMARKS[name].measures)


def _cell(figures: Iterable[float]) -> str:
    return " / ".join(f"{figure:.4f}" for figure in figures)


def _place(part: str) -> re.Pattern[str]:
    return re.compile(rf"(?<=<!-- measured: {part} -->\n).*?(?=<!-- end -->)", re.DOTALL)


def _write(part: str, commands: Sequence[str], results: str) -> None:
    text = "\n".join(["```sh", *commands, "```", "", results, "", ""])
    for page in DOCS / "accuracy.md", DOCS / "manipulation.md", DOCS / "paper.md":
        page.write_text(_place(part).sub(text, page.read_text("utf-8"), count=1), "utf-8")


def _names(text: str) -> list[str]:
    return text.split(",")


def main() -> None:
    parts = [*PARTS, "interactions"]
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder that holds the data sets")
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; by default all")
    rows = parser.add_argument_group("for `interactions`")
    rows.add_argument("--only", type=_names, help=f"any of {','.join(BENCHMARKS)}")
    rows.add_argument("--peers", action="store_true", help="rerun the peers too")
    trying = parser.add_argument_group("to print figures of `interactions`, leaving the docs alone")
    trying.add_argument("--methods", type=_names, help=f"{DEFAULT_METHOD} or its peers")
    trying.add_argument("--cases", type=int, help="how many random test cases to ask; 0 for all")
    given = parser.parse_args()
    methods = [DEFAULT_METHOD, *INTERACTION_PEERS, *SPECIAL_RULES]
    for names, known in (given.parts, parts), (given.only, BENCHMARKS), (given.methods, methods):
        if unknown := set(names or ()) - set(known):
            parser.error(f"{', '.join(unknown)} is not among {', '.join(known)}")
    with chdir(given.data):
        for part in given.parts or parts:
            if part in PARTS:
                rewrite(part)
                continue
            for name in given.only or BENCHMARKS:
                if given.methods or given.cases is not None:
                    usual = [DEFAULT_METHOD, *BENCHMARKS[name].rules]
                    figures_on(name, given.methods or usual, given.cases)
                else:
                    rewrite_row(name, given.peers)


if __name__ == "__main__":
    main()
