"""`trustream evaluate`."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from . import options
from .file_options import file_settings
from .model_options import model_settings
from .output import note, print_json, print_table, progress, say, working

if TYPE_CHECKING:
    from ..consumers.evaluation.report import Report

QUICK_SAMPLE = 120_000


def _flag(name: str, help: str, panel: str = "Protocols", **details: Any) -> Any:
    return typer.Option(name, help=help, rich_help_panel=panel, **details)


def evaluate(
    context: typer.Context,
    file: options.SourceName,
    protocols: Annotated[
        list[str] | None,
        _flag(
            "--protocol",
            "Any of prequential, hold-out, top-n (by default these three), sweep, shilling, paper.",
            metavar="NAMES",
        ),
    ] = None,
    methods: Annotated[
        list[str] | None,
        _flag(
            "--method",
            "Any methods, and the peers biases, river-baseline and river-biased-mf.",
            metavar="NAMES",
        ),
    ] = None,
    test: Annotated[
        str | None, _flag("--test", "Hold out this file, and train on FILE.", metavar="FILE")
    ] = None,
    test_share: Annotated[
        float | None,
        _flag("--test-share", "Hold out this share at random. By default FILE's folds, or 0.2."),
    ] = None,
    repeats: Annotated[
        int | None,
        _flag(
            "--repeats",
            "Random hold-outs (1), items to attack (10), or seeds for the paper (10).",
            min=1,
            max=1000,
            metavar="N",
        ),
    ] = None,
    seed: Annotated[
        int, _flag("--seed", "Decides every random choice.", min=0, max=10**9, metavar="N")
    ] = 0,
    n: Annotated[int, _flag("-n", "The length of a list.", min=1, max=10_000, metavar="N")] = 10,
    relevant: Annotated[
        float | None,
        _flag("--relevant", "The least rating that is a hit. By default the scale's top quarter."),
    ] = None,
    sweeps: Annotated[
        list[str] | None,
        _flag(
            "--sweep",
            "Vary epsilon, item-threshold or trust-threshold, as in epsilon=0.5,1,1.8.",
            metavar="SETTING[=VALUES]",
        ),
    ] = None,
    as_json: options.AsJson = False,
    html: Annotated[
        Path | None, typer.Option(help="Also write a report with plots.", metavar="FILE")
    ] = None,
    sample: Annotated[
        int | None,
        _flag(
            "--sample",
            f"Keep random users with about N ratings in all; 0 keeps all. By default "
            f"{QUICK_SAMPLE:,}, unless a protocol is named.",
            "Data",
            min=0,
            metavar="N",
        ),
    ] = None,
    trust: Annotated[bool, _flag("--trust/--no-trust", "Use trust statements.", "Data")] = True,
    content: Annotated[bool, _flag("--content/--no-content", "Use item details.", "Data")] = True,
    shuffle: Annotated[
        bool, _flag("--shuffle/--no-shuffle", "Shuffle ratings that have no times.", "Data")
    ] = True,
    scale: options.RatingScale = None,
) -> None:
    """Measure the methods' accuracy on a file, beside biases, popularity and River's models.

    Examples:
      trustream evaluate ratings.csv --html report.html
      trustream evaluate train.csv --test test.csv --method itbcf-plus,user-cf --json
      trustream evaluate ml-100k --sweep epsilon --sweep trust-threshold=0.1,0.5,0.9
      trustream evaluate ml-100k --protocol paper,shilling
    """
    from ..consumers.evaluation.plan import USUAL_PROTOCOLS, Plan, parse_sweep

    if test is not None and (test_share is not None or sample):
        context.fail("--test is held out whole; leave out --test-share and --sample")
    named = _names(protocols) + ("sweep",) * bool(sweeps)
    if test is not None and not {"hold-out", "sweep"} & set(named):
        named += ("hold-out",)
    if html and (html.is_dir() or html.suffix.lower() not in (".html", ".htm")):
        context.fail("--html needs the name of a file that ends in .html")
    if html and not html.parent.is_dir():
        raise FileNotFoundError(f"there is no folder {html.parent}; create it first")
    plan = Plan(
        named or USUAL_PROTOCOLS,
        _names(methods),
        model_settings.of(context),
        dict(map(parse_sweep, sweeps or ())),
        **options.given(seed=seed, repeats=repeats, test_share=test_share, n=n, relevant=relevant),
    )

    with working(f"Reading {file}") as tell:
        from ..consumers.evaluation import report
        from ..consumers.evaluation.inputs import read_inputs
        from ..stream.files.reader import Options
        from ..stream.values import Scale

        reading = Options(scale and Scale.of(scale), report=tell, **file_settings.of(context))
        folds = plan.holds_out and test_share is None and not (sample or repeats)
        data, splits = read_inputs(file, test, reading, seed, shuffle, folds)
    data = replace(data, items=data.items if content else [], trust=data.trust if trust else [])
    if sample is None and not (named or splits) and len(data.ratings) > QUICK_SAMPLE:
        sample = QUICK_SAMPLE
        note(f"Sampling about {sample:,} ratings for a quick look; --sample 0 keeps them all.")
    growing = report.evaluate(data, plan, splits, sample, progress)
    *_, found = growing if as_json else _printed(growing)
    if as_json:
        print_json(found)
    if html:
        _write_page(found, html)


def _names(lists: list[str] | None) -> tuple[str, ...]:
    """An option may be repeated, and may hold several names between commas."""
    return tuple(name.strip() for names in lists or () for name in names.split(","))


def _printed(growing: Iterator["Report"]) -> Iterator["Report"]:
    """Each table is printed as soon as it is known."""
    from ..consumers.evaluation.sections import sections_of, summary_of

    printed = 0
    for report in growing:
        if not printed:
            say(f"{report.data.name}: {summary_of(report)}")
        for section in list(sections_of(report))[printed:]:
            say()
            say(f"{section.title}. {section.about}")
            if section.rows:
                print_table(section.headings, section.rows, digits=section.digits)
            printed += 1
        yield report


def _write_page(report: "Report", file: Path) -> None:
    with working(f"Writing {file}"):
        from ..consumers.evaluation.page import page_of

        file.write_text(page_of(report), "utf-8", "replace")
    note(f"Wrote {file}.")
