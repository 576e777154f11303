"""`trustream watch`."""

import csv
from datetime import UTC, datetime
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from . import options
from .file_options import FILE_OPTIONS
from .groups import with_options
from .model_options import model_settings
from .output import note, print_json, print_table, working
from .reading import read_given, span_of

if TYPE_CHECKING:
    from ..consumers.watching import Observation

PLOT_SUFFIXES = (".svg", ".png", ".pdf")


@with_options(*FILE_OPTIONS, model_settings)
def watch(
    context: typer.Context,
    file: options.SourceName,
    pairs: Annotated[
        list[str], typer.Option("--pair", metavar="USER,ITEM", help="A pair to follow. Repeatable.")
    ],
    points: Annotated[
        int, typer.Option(min=1, max=100_000, metavar="N", help="How often to look.")
    ] = 20,
    start: Annotated[
        str | None,
        typer.Option("--from", metavar="TIME", help="Learn what is before this without looking."),
    ] = None,
    end: options.End = None,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also draw it, as .svg, .png or .pdf.")
    ] = None,
    as_json: options.AsJson = False,
    scale: options.RatingScale = None,
    method: options.Method = None,
) -> None:
    """Replay a file in memory, and follow some pairs' trust and predicted rating through it.

    Trust and the counters are those of the user as a producer for the item.

    Examples:
      trustream watch ml-100k --pair 13,50 --pair 405,50 --method itbcf-cb
      trustream watch ratings.csv --pair 7,242 --from 1998-01-01 --plot trust.svg
    """
    named = list(map(_pair, pairs))
    if plot and (plot.suffix.lower() not in PLOT_SUFFIXES or not plot.parent.is_dir()):
        context.fail("--plot needs a .svg, .png or .pdf file in a folder that exists")
    if plot and not find_spec("matplotlib"):
        context.fail("--plot needs matplotlib: pip install 'trustream[plots]'")
    first, last = span_of(context, start, end)
    source = read_given(context, file, scale)
    if not len(source.ratings):
        raise ValueError(f"{file} has no ratings, and trust is counted on ratings")
    for side, ids in enumerate((source.ratings.users, source.ratings.items)):
        for absent in sorted({pair[side] for pair in named} - set(ids.names)):
            note(f"warning: {file} has no rating {('by user', 'of item')[side]} {absent}")

    with working(f"Replaying {file}"):
        from ..consumers import watching
        from ..methods.recommender import Recommender
        from ..stream.replay import batches, between

        watched = between(source, first, last)
        if not len(watched.ratings):
            raise ValueError(f"{file} has no ratings in the span of --from and --until")
        settings = options.given(method=method) | model_settings.of(context)
        model = Recommender(scale=source.scale, **settings)
        for batch in () if first is None else batches(between(source, None, first)):
            model.ingest(batch)
        observations = list(watching.watch(model, watched, named, points))
        if plot:
            watching.plot(observations, plot)
    if as_json:
        print_json({"method": model.method, "observations": observations})
    else:
        _print_observations(observations)


def _pair(text: str) -> tuple[str, str]:
    """An id that holds a comma goes in double quotes."""
    match next(csv.reader([text], skipinitialspace=True), []):
        case [user, item] if user and item:
            return user, item
    raise typer.BadParameter(f"{text!r} is not like 196,242", param_hint="--pair")


def _print_observations(observations: list["Observation"]) -> None:
    def date(seen: "Observation") -> str:
        return (
            "" if seen.time is None else f"{datetime.fromtimestamp(seen.time, UTC):%Y-%m-%d %H:%M}"
        )

    print_table(
        ["user", "item", "events", "time (UTC)", "correct", "total", "trust", "prediction"],
        (
            (s.user, s.item, s.events, date(s), s.correct, s.total, s.trust, s.prediction)
            for s in sorted(observations, key=lambda seen: (seen.user, seen.item))
        ),
    )
