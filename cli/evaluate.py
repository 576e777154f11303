"""`trustream evaluate`."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from . import options
from .file_options import FILE_OPTIONS, file_settings
from .groups import with_options
from .model_options import model_settings
from .output import note, print_json, print_table, progress, say, working
from .reading import describe

if TYPE_CHECKING:
    from ..consumers.evaluation.report import Report


def _flag(name: str, help: str, panel: str = "Protocols", **details: Any) -> Any:
    return typer.Option(name, help=help, rich_help_panel=panel, **details)


@with_options(*FILE_OPTIONS, model_settings)
def evaluate(
    context: typer.Context,
    file: options.SourceName,
    protocols: Annotated[
        list[str] | None,
        _flag(
            "--protocol",
            "For ratings: prequential, hold-out, top-n, sweep, shilling, paper. For interactions: "
            "next-item, session, next-basket, time-split, unordered, replay. By default the "
            "usual ones for the data.",
            metavar="NAMES",
        ),
    ] = None,
    methods: Annotated[
        list[str] | None,
        _flag(
            "--method",
            "Any methods, and the peers biases, river-baseline and river-biased-mf; "
            "for interactions, popular, recent-popular, own-frequent, own-decayed, item-knn "
            "and als.",
            metavar="NAMES",
        ),
    ] = None,
    test: Annotated[
        str | None, _flag("--test", "Hold out this file, and train on FILE.", metavar="FILE")
    ] = None,
    test_share: Annotated[
        float | None,
        _flag("--test-share", "Hold out this share. By default FILE's folds, or 0.2."),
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
    seen: Annotated[
        bool | None,
        _flag(
            "--seen/--no-seen",
            "Allow items that a user has interacted with. By default, if the data has repeats.",
            show_default=False,
        ),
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
        Path | None, typer.Option(help="Also write the report as a page.", metavar="FILE")
    ] = None,
    sample: Annotated[
        int | None,
        _flag(
            "--sample",
            "Keep random users with about N events in all; 0 keeps all. By default "
            "120,000 ratings, unless a protocol is named.",
            "Data",
            min=0,
            metavar="N",
        ),
    ] = None,
    cases: Annotated[
        int | None,
        _flag(
            "--cases",
            "For interactions, ask N random test cases; 0 asks all. By default 5,000, "
            "unless a protocol other than replay is named.",
            "Data",
            min=0,
            metavar="N",
        ),
    ] = None,
    trust: Annotated[bool, _flag("--trust/--no-trust", "Use trust statements.", "Data")] = True,
    content: Annotated[bool, _flag("--content/--no-content", "Use item details.", "Data")] = True,
    shuffle: Annotated[
        bool, _flag("--shuffle/--no-shuffle", "Shuffle events that have no times.", "Data")
    ] = True,
    scale: options.RatingScale = None,
) -> None:
    """Measure accuracy on a file of ratings or interactions, beside simple rules and other peers.

    Examples:
      trustream evaluate ratings.csv --html report.html
      trustream evaluate clicks.csv --protocol replay
      trustream evaluate clicks.csv --protocol session -n 20
      trustream evaluate train.csv --test test.csv --method itbcf-plus,user-cf --json
      trustream evaluate ml-100k --sweep epsilon --sweep trust-threshold=0.1,0.5,0.9
      trustream evaluate ml-100k --protocol paper,shilling
    """
    from ..consumers.evaluation.plan import Plan, parse_sweep

    if html and (html.is_dir() or html.suffix.lower() not in (".html", ".htm")):
        context.fail("--html needs the name of a file that ends in .html")
    if html and not html.parent.is_dir():
        raise FileNotFoundError(f"there is no folder {html.parent}; create it first")
    plan = Plan(
        _names(protocols),
        _names(methods),
        model_settings.of(context),
        dict(map(parse_sweep, sweeps or ())),
        seed=seed,
        repeats=repeats,
        test_share=test_share,
        n=n,
        relevant=relevant,
        seen=seen,
        sample=sample,
        cases=cases,
        trust=trust,
        content=content,
        shuffle=shuffle,
    )

    with working(f"Reading {file}") as tell:
        from ..consumers.evaluation.inputs import read_inputs
        from ..consumers.evaluation.report import growing_report

        inputs = read_inputs(file, test, plan, scale=scale, report=tell, **file_settings(context))
    growing = growing_report(inputs, plan, progress)
    growing = _told_first(describe(inputs.source), growing)
    *_, found = growing if as_json else _printed(growing)
    if as_json:
        print_json(found)
        if found.data.sampled_from and sample is None:
            note("This is a quick look at a sample of users; --sample 0 keeps them all.")
    if html:
        _write_page(found, html)


def _names(lists: list[str] | None) -> tuple[str, ...]:
    """An option may be repeated, and may hold several names between commas."""
    return tuple(name.strip() for names in lists or () for name in names.split(","))


def _told_first(lines: Iterator[str], growing: Iterator["Report"]) -> Iterator["Report"]:
    """How the file was read is told with the first result, so that a refusal stands alone."""
    for report in growing:
        for line in lines:
            note(line)
        yield report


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
            for line in filter(None, (section.verdict, *section.meanings)):
                say(line)
            printed += 1
        yield report


def _write_page(report: "Report", file: Path) -> None:
    with working(f"Writing {file}"):
        from ..consumers.evaluation.page import page_of

        file.write_text(page_of(report), "utf-8", "replace")
    note(f"Wrote {file}.")
