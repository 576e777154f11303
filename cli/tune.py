"""`trustream tune`."""

from pathlib import Path
from typing import Annotated, Any

import msgspec
import typer

from ..methods.answers import Tuning
from .model_options import AutoTune, Goal
from .options import AsJson, option
from .output import print_json, print_table, say, working

_RULES = {
    "recent-popularity": "What is popular now",
    "own-frequency": "What the user has chosen most often",
    "item-knn": "What goes with the user's items",
}


def tune(
    state: Annotated[Path, option("--state", "The folder that holds the model.", metavar="DIR")],
    export: Annotated[
        Path | None,
        option("--export", "Write the weights in use to a file, and fit nothing.", metavar="FILE"),
    ] = None,
    imported: Annotated[
        Path | None,
        option("--import", "Use the weights in a file. No fit replaces them.", metavar="FILE"),
    ] = None,
    reset: Annotated[bool, option("--reset", "Drop imported and fitted weights.")] = False,
    auto_tune: AutoTune = None,
    goal: Goal = None,
    as_json: AsJson = False,
) -> None:
    """Fit the ranking to a state's events now, and compare it with simple rules.

    A service fits by itself. While it writes the state, only --export works.

    Examples:
      trustream tune --state model --goal purchase
      trustream tune --state model --export ranking.json
      trustream tune --state replica --import ranking.json
      trustream tune --state model --reset --no-auto-tune
    """
    if sum(map(bool, (export, imported, reset))) > 1:
        raise typer.BadParameter("give only one of --export, --import and --reset")
    if export:
        _export(state, export)
        return

    from ..methods.durable import DurableRecommender
    from ..state.storage.overview import read_overview

    read_overview(state)  # Refuses a folder with no state, where a writer would start one.
    weights = _read(imported) if imported else None
    with DurableRecommender(state, auto_tune=auto_tune, goal=goal) as durable:
        model, report = durable.model, None
        if imported or reset:
            model.ranking = weights
        else:
            with working("Fitting the ranking"):
                report = model.tune()
        durable.commit()
        are_set, fits_itself = model.get_params()["ranking"] is not None, model.auto_tune
    if report and as_json:
        print_json(msgspec.to_builtins(report))
    elif report:
        _print_report(report, are_set)
    elif imported:
        say(f"{state} now uses the weights in {imported}, and no fit replaces them.")
    else:
        until = ", until it next fits itself; --no-auto-tune keeps them" if fits_itself else ""
        say(f"{state} now uses the built-in weights{until}.")


def _export(state: Path, file: Path) -> None:
    from ..methods.lists.scoring.weights import as_text, built_in_weights
    from ..methods.recommender import Recommender

    model = Recommender.load(state)
    file.write_text(as_text(dict(model.ranking or built_in_weights().to_json())))
    kind = "imported" if model.get_params()["ranking"] else "fitted"
    say(f"Wrote the {kind if model.ranking else 'built-in'} weights to {file}.")


def _print_report(report: Tuning, are_set: bool) -> None:
    present = "imported" if are_set else "built-in"
    scores = {
        "The ranking, with fitted weights": report.after,
        f"The ranking, with the {present} weights": report.before,
    } | {f"Simple rule: {_RULES.get(name, name)}": score for name, score in report.rules.items()}
    goal = f", with the goal {report.goal}" if report.goal else ""
    say(f"Fitted on {report.fitted_on:,} cases{goal}, and tested on {report.tested_on:,} others.")
    print_table(["", "nDCG@10"], sorted(scores.items(), key=lambda row: -row[1]))
    say("A score is 1 if what the user chose always came first, and 0 if never in the first ten.")
    if report.kept:
        say("The fitted weights are now in use.")
    elif are_set:
        say("The imported weights stay in use. --reset drops them.")
    else:
        say("Fitting did not clearly help, so the built-in weights are in use.")


def _read(path: Path) -> dict[str, Any]:
    try:
        return msgspec.json.decode(path.read_bytes(), type=dict[str, Any])
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise ValueError(f"{path} does not hold the ranking's weights: {error}") from None
